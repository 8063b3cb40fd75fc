"""Expected speeds, against published measurements, hand arithmetic, and what must hold far from any measurement."""

from itertools import pairwise

import pytest

from scraper.plan.core.step_time import CONSTANTS
from tests.estimate.samples import decoder_config
from tests.plan.samples import (
    DEEPSEEK_V3,
    GPT_OSS_20B,
    LLAMA_8B,
    LLAMA_70B,
    QWEN3_NEXT,
    QWEN_7B,
    size_record,
    whole_record,
)

LLAMA_2_7B = whole_record(decoder_config("llama", 4096, 32, 32, 32, 32_000, intermediate_size=11_008))
USER, TOTAL, PROMPT = "tokens_per_second_per_user", "tokens_per_second", "prompt_tokens_per_second"
WAIT = "time_to_first_token_seconds"
REQUEST = {"input_tokens": 2000, "output_tokens": 500}


def speed_of(record, **options):
    return size_record(record, **REQUEST | options).speed


def expected(record, figure, **options):
    return getattr(speed_of(record, **options), figure).expected


def served(gpu, tp=1, pp=1, dp=1, **options):
    return {"engine": "vllm", "gpu": gpu, "tp": tp, "pp": pp, "dp": dp, "gpus": tp * pp * dp} | options


def bench(gpu, quant, prompt=1, output=128, **options):
    return {
        "engine": "llama.cpp",
        "gpu": gpu,
        "quant": quant,
        "input_tokens": prompt,
        "output_tokens": output,
    } | options


INFERENCE_MAX = {"quant": "fp8", "cache_bits": 8, "input_tokens": 922, "output_tokens": 922}
# Their sources are in scripts/accuracy/manifest/speed.jsonl.
PUBLISHED = [
    (LLAMA_2_7B, bench("RTX 4090", "Q4_0"), USER, 186.21),
    (LLAMA_2_7B, bench("RTX 4090", "Q4_0", 512), PROMPT, 11_992.7),
    (LLAMA_2_7B, bench("M1 16GB", "Q8_0"), USER, 7.91),
    (LLAMA_2_7B, bench("cpu", "Q4_0", ram_gb=64, ram_bandwidth_gbs=102.4), USER, 18.27),
    (LLAMA_8B, bench("M1 Max 64GB", "Q4_K_M"), USER, 46.2),
    (LLAMA_8B, bench("RX 7900 XTX", "Q4_K_M"), USER, 105.81),
    (QWEN_7B, bench("DGX Spark", "Q8_0", 8192, 32), USER, 27.03),
    (GPT_OSS_20B, bench("M2 Ultra 192GB", "mxfp4", 32_768, 32), USER, 98.25),
    (LLAMA_70B, served("B200", users=64, **INFERENCE_MAX), TOTAL, 2619.14),
    (LLAMA_70B, served("H100", 4, users=16, **INFERENCE_MAX), USER, 75.89),
    (LLAMA_70B, served("H100", 2, users=32, **INFERENCE_MAX), WAIT, 0.2727),
    (LLAMA_70B, served("MI300X", 8, users=4, **INFERENCE_MAX), USER, 118.16),
]


@pytest.mark.parametrize(("record", "options", "figure", "measured"), PUBLISHED)
def test_a_published_measurement_is_near_and_in_the_range(record, options, figure, measured):
    estimate = getattr(speed_of(record, **options), figure)
    assert estimate.low <= measured <= estimate.high
    if figure == WAIT:  # this run's lengths vary, so its requests don't come in the waves that we plan for
        assert measured <= estimate.expected
    else:
        assert estimate.expected == pytest.approx(measured, rel=0.25)


def test_even_the_fast_end_reads_every_weight_for_each_token():
    # 69.5 billion weights of 2 bytes, without the embedding, at 800 GB/s.
    estimate = speed_of(LLAMA_70B, **bench("M2 Ultra 192GB", "F16")).tokens_per_second_per_user
    assert 0.75 * 800 / 139 < estimate.expected < estimate.high <= 800 / 139


def test_the_prompts_alone_cap_what_200_users_get_from_two_h200s():
    # A request takes 2,500 tokens of 137 GFLOPs. Two GPUs do 3,958 TFLOPS in FP8: 11.6 requests, or 5,780 tokens.
    speed = speed_of(LLAMA_70B, **served("H200", 2, quant="fp8", users=200))
    assert speed.tokens_per_second.high < 5780
    assert speed.tokens_per_second_per_user.expected < 5780 / 200


DEPLOYMENTS = [
    (LLAMA_8B, served("L4")),
    (LLAMA_8B, served("H100", pp=4)),
    (LLAMA_70B, served("RTX 4090", 8, quant="fp8")),
    (LLAMA_70B, served("H100", 16)),
    (QWEN3_NEXT, served("MI300X", 2)),
    (DEEPSEEK_V3, served("H200", dp=16)),
    (LLAMA_8B, {"gpu": "M4 Max 64GB", "quant": "Q4_K_M", "pp": 1, "gpus": 1}),
    (GPT_OSS_20B, {"gpu": "RTX 3060", "gpus": 1, "engine": "llama.cpp", "ram_gb": 64, "cpu_moe_layers": 20}),
]


@pytest.mark.parametrize(("record", "options"), DEPLOYMENTS)
def test_more_users_each_wait_longer_and_together_get_more(record, options):
    speeds = [speed_of(record, users=users, **options) for users in (1, 2, 3, 5, 9, 17, 32, 33, 100, 1000, 10_000)]
    for fewer, more in pairwise(speeds):
        assert more.tokens_per_second_per_user.expected <= fewer.tokens_per_second_per_user.expected * 1.000001
        assert more.tokens_per_second.expected >= fewer.tokens_per_second.expected * 0.99
        assert more.time_to_first_token_seconds.expected >= fewer.time_to_first_token_seconds.expected


@pytest.mark.parametrize(("record", "options"), DEPLOYMENTS)
@pytest.mark.parametrize("users", [1, 4])
def test_longer_prompts_are_never_faster(record, options, users):
    speeds = [speed_of(record, users=users, input_tokens=tokens, **options) for tokens in (1, 31, 32, 513, 2049, 4000)]
    for shorter, longer in pairwise(speeds):
        assert longer.tokens_per_second_per_user.expected <= shorter.tokens_per_second_per_user.expected
        assert longer.time_to_first_token_seconds.expected > shorter.time_to_first_token_seconds.expected


@pytest.mark.parametrize(("record", "options"), DEPLOYMENTS)
@pytest.mark.parametrize("users", [1, 4])
def test_no_expected_figure_beats_the_roofline(record, options, users):
    sizing = size_record(record, users=users, input_tokens=2000, output_tokens=1, **options)
    assert sizing.speed.tokens_per_second_per_user.expected < sizing.bounds.max_tokens_per_second_per_sequence
    if "ram_gb" not in options:  # whose bound leaves the prompt on the CPU
        assert sizing.speed.time_to_first_token_seconds.expected > sizing.bounds.min_time_to_first_token_alone_seconds


def test_more_bandwidth_is_faster_but_less_than_in_proportion():
    slow, fast = (expected(LLAMA_8B, USER, **served("H100", gpu_bandwidth_gbs=gbs)) for gbs in (2000, 4000))
    assert 1.3 < fast / slow < 2


def test_users_beyond_the_cache_wait_for_whole_requests():
    options = served("RTX 4090")
    room = size_record(LLAMA_8B, **REQUEST, **options).plan.max_batch
    full, crowded = (speed_of(LLAMA_8B, users=users, **options) for users in (room, 3 * room))
    request = full.time_to_first_token_seconds.expected + 500 / full.tokens_per_second_per_user.expected
    assert crowded.tokens_per_second.expected == pytest.approx(full.tokens_per_second.expected)
    assert crowded.time_to_first_token_seconds.expected == pytest.approx(
        full.time_to_first_token_seconds.expected + 2 * request
    )
    assert (full.limit, crowded.limit) == ("bandwidth", "cache")


def test_replicas_multiply_the_throughput():
    one = speed_of(LLAMA_8B, **served("H100", users=20))
    four = speed_of(LLAMA_8B, **served("H100", users=80) | {"gpus": 4})
    assert four.tokens_per_second.expected == pytest.approx(4 * one.tokens_per_second.expected)
    assert four.time_to_first_token_seconds == one.time_to_first_token_seconds


def test_tensor_parallelism_gains_less_over_pcie_and_loses_across_machines():
    def gain(gpu, narrow, wide):
        return expected(LLAMA_8B, PROMPT, **served(gpu, wide)) / expected(LLAMA_8B, PROMPT, **served(gpu, narrow))

    assert gain("H100 PCIe", 1, 4) < 1.5 < 2 < gain("H100 SXM", 1, 4) < 4
    assert gain("H100 SXM", 8, 16) < 1


def test_a_pipeline_does_not_speed_up_one_answer():
    assert expected(LLAMA_8B, USER, **served("H100", pp=4)) <= expected(LLAMA_8B, USER, **served("H100"))


@pytest.mark.parametrize(
    ("options", "limit"),
    [
        (served("H100"), "bandwidth"),
        (served("A100", users=64, input_tokens=4000, output_tokens=50), "arithmetic"),
        (served("RTX 4090", 8, users=100), "links"),
    ],
)
def test_it_names_the_limit(options, limit):
    assert speed_of(LLAMA_8B, **options).limit == limit


def test_each_layer_in_ram_costs_speed_and_the_gpu_still_reads_the_prompt():
    machine = bench("RTX 4090", "Q4_K_M", 2000, gpus=1, ram_gb=64)
    speeds = [speed_of(LLAMA_8B, gpu_layers=layers, **machine) for layers in (33, 24, 8, 1)]
    on_cpu = speed_of(LLAMA_8B, **bench("cpu", "Q4_K_M", 2000, ram_gb=64))
    rates = [speed.tokens_per_second_per_user.expected for speed in (*speeds, on_cpu)]
    assert rates == sorted(rates, reverse=True)
    assert speeds[-1].prompt_tokens_per_second.expected > 10 * on_cpu.prompt_tokens_per_second.expected


def test_a_layout_that_was_hardly_measured_has_a_wider_range():
    usual, unusual = (speed_of(LLAMA_70B, **served("H100", tp)).tokens_per_second_per_user for tp in (8, 16))
    assert unusual.expected / unusual.low > 1.1 * usual.expected / usual.low


def test_what_a_custom_gpu_leaves_unknown_is_null_with_a_reason():
    bare = size_record(LLAMA_8B, gpu_memory_gb=48)
    assert bare.speed is None
    assert "--gpu-bandwidth-gbs" in bare.unknown["speed"]
    no_peak = size_record(LLAMA_8B, gpu_memory_gb=48, gpu_bandwidth_gbs=900)
    assert no_peak.speed.tokens_per_second_per_user.expected < 900 / 15
    assert no_peak.speed.time_to_first_token_seconds is no_peak.speed.prompt_tokens_per_second is None
    assert "--gpu-tflops" in no_peak.unknown["first_token"]


def test_no_constant_claims_more_than_the_hardware_has():
    shares = [value for table in CONSTANTS.values() for name, value in table.items() if name.endswith("_share")]
    assert shares
    assert all(0 < share <= 1 for share in shares)


@pytest.mark.parametrize(("cores", "decoding", "prompt"), [(1, 4.12, 8.51), (2, 7.31, 17.32), (4, 11.19, 32.39)])
def test_few_cores_limit_a_cpu(cores, decoding, prompt):
    """Qwen3-4B on so many threads of a Xeon E5-1620 v4, from scripts/accuracy/manifest/host.jsonl."""
    config = decoder_config("qwen3", 2560, 36, 32, 8, 151_936, intermediate_size=9728, head_dim=128)
    record = whole_record(config | {"tie_word_embeddings": True})
    speed = speed_of(record, **bench("cpu", "Q4_K_M", 512, ram_gb=64, ram_bandwidth_gbs=76.8, cpu_cores=cores))
    found = speed.tokens_per_second_per_user.expected, speed.prompt_tokens_per_second.expected
    assert found == pytest.approx((decoding, prompt), rel=0.25)


def test_the_range_is_wider_where_the_rams_bandwidth_is_assumed():
    stated, assumed = (
        speed_of(LLAMA_8B, **bench("cpu", "Q4_K_M", ram_gb=64, ram_bandwidth_gbs=gbs)).tokens_per_second_per_user
        for gbs in (70, None)
    )
    assert (assumed.low < stated.low, assumed.expected, assumed.high > stated.high) == (True, stated.expected, True)
