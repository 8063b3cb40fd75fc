"""Plans for a person's own machine: RAM, mixed cards, a Mac's limit and no GPU. Most cases are users' reports."""

import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scraper.common.errors import UsageError
from scraper.schema.gguf import Variant
from scraper.schema.quantization import Quantization
from tests.estimate import samples as configs
from tests.estimate.samples import decoder_config
from tests.plan import samples
from tests.plan.samples import GIB, size_record, whole_record

GPT_OSS_120B = whole_record(configs.GPT_OSS_120B, quantization=Quantization(format="mxfp4", bits=4))
QWEN3_30B = whole_record(
    decoder_config(
        *("qwen3_moe", 2048, 48, 32, 4, 151_936),
        head_dim=128,
        intermediate_size=6144,
        moe_intermediate_size=768,
        num_experts=128,
        num_experts_per_tok=8,
    )
)
HYBRID_9B = whole_record(
    decoder_config(
        *("qwen3_5_text", 4096, 32, 16, 4, 248_320),
        head_dim=256,
        full_attention_interval=4,
        intermediate_size=12_288,
        linear_conv_kernel_dim=4,
        linear_key_head_dim=128,
        linear_value_head_dim=128,
        linear_num_key_heads=16,
        linear_num_value_heads=32,
    ),
    variants=[Variant(name="Q4_K_M", bytes=5_680_529_408, files=["model-Q4_K_M.gguf"])],
    projector_bytes=round(0.85 * GIB),
)


def option(plan, flag):
    words = shlex.split(plan.command)
    return words[words.index(flag) + 1] if flag in words else None


def test_experts_go_to_ram_before_layers_and_as_few_as_possible():
    sizing = size_record(GPT_OSS_120B, gpu="RTX 3090", ram_gb=64)
    plan, (card, host) = sizing.plan, sizing.plan.devices
    count = int(option(plan, "--n-cpu-moe"))
    # People run it with 24 to 26, at about 30 tokens a second.
    assert (plan.engine, option(plan, "--n-gpu-layers"), 23 <= count <= 27) == ("llama.cpp", "all", True)
    assert 22 < sizing.speed.tokens_per_second_per_user.expected < 42
    # A layer has 128 experts of three 2,880 x 2,880 matrices at 4.25 bits.
    assert host.weight_bytes == pytest.approx(count * 128 * 3 * 2880**2 * 4.25 / 8, rel=0.03)
    assert min(card.free_bytes, host.free_bytes) >= 0
    assert not size_record(GPT_OSS_120B, gpu="RTX 3090", ram_gb=64, cpu_moe_layers=count - 1).plan.fits


def test_a_35b_mixture_with_all_its_experts_in_ram_takes_about_3_gb_of_the_card():
    """A user saw 2.9 GB in use on an RTX 5080. The plan also keeps llama.cpp's margin of 1 GiB free."""
    sizes = {"num_hidden_layers": 40, "vocab_size": 248_320, "num_experts": 256, "num_experts_per_tok": 8}
    record = whole_record(configs.QWEN3_NEXT_80B | sizes)  # the dimensions of Qwen3.6-35B-A3B
    plan = size_record(record, gpu="RTX 5080", ram_gb=64, quant="Q4_K_M", cpu_moe_layers=40).plan
    card = plan.devices[0]
    assert plan.fits
    assert 2.9e9 <= card.weight_bytes + card.cache_bytes + card.overhead_bytes <= 2.9e9 + GIB


def test_a_dense_model_keeps_whole_layers_in_ram_with_their_cache():
    def plan(**options):
        return size_record(samples.LLAMA_70B, gpu="RTX 4090", ram_gb=64, quant="Q4_K_M", **options).plan

    on_gpu = int(option(plan(), "--n-gpu-layers"))
    assert plan().devices[-1].cache_bytes == (81 - on_gpu) * 8192 * 4096
    assert (plan(gpu_layers=on_gpu).fits, plan(gpu_layers=on_gpu + 1).fits) == (True, False)


def test_the_system_keeps_some_of_the_ram():
    """A file of 39.6 GiB and a cache of 2.5 would fill 43 GB to the brim."""
    assert [bool(size_record(samples.LLAMA_70B, gpu="cpu", ram_gb=ram, quant="Q4_K_M").plan) for ram in (43, 64)] == [
        False,
        True,
    ]


def test_speed_on_the_cpu_follows_the_rams_bandwidth():
    usual, doubled = (
        size_record(samples.LLAMA_8B, gpu="cpu", ram_gb=16, quant="Q4_K_M", ram_bandwidth_gbs=rate)
        for rate in (None, 140)
    )
    assert (usual.plan.gpus, option(usual.plan, "--n-gpu-layers"), len(usual.plan.devices)) == (0, "0", 1)
    assert usual.speed.tokens_per_second_per_user.expected < 70 / 4.6
    assert (
        1.6 < doubled.speed.tokens_per_second_per_user.expected / usual.speed.tokens_per_second_per_user.expected <= 2
    )
    assert [any("70 GB/s" in note for note in each.notes) for each in (usual, doubled)] == [True, False]


def test_a_miss_says_how_much_ram_would_do_and_that_much_does():
    (advice,) = size_record(GPT_OSS_120B, gpu="RTX 4090", gpus=1).suggestions
    assert "--ram-gb 48" in advice
    assert "tokens a second" in advice
    assert [size_record(GPT_OSS_120B, gpu="RTX 4090", ram_gb=ram).fit.fits for ram in (32, 48)] == [False, True]


def test_a_miss_says_which_precision_or_context_would_fit():
    by_precision, by_context = size_record(samples.LLAMA_8B, gpu="RTX 4090", gpus=1, context="128k").suggestions[:2]
    quant, context = (
        text.split(flag)[1].split()[0] for text, flag in ((by_precision, "--quant"), (by_context, "--context"))
    )
    assert size_record(samples.LLAMA_8B, gpu="RTX 4090", gpus=1, context="128k", quant=quant).fit.fits
    assert size_record(samples.LLAMA_8B, gpu="RTX 4090", gpus=1, context=context.rstrip(".")).fit.fits


def test_one_user_gets_one_server_over_both_cards():
    plan = size_record(samples.LLAMA_8B, gpu="2x3090", quant="Q4_K_M").plan
    assert (plan.pp, plan.replicas) == (2, 1)


def test_different_cards_each_hold_what_they_have_room_for():
    sizing = size_record(samples.LLAMA_70B, gpu="RTX 5090 + RTX 5080", quant="Q4_K_M", context=4096)
    large, small = map(int, option(sizing.plan, "--tensor-split").split(","))
    assert (large + small, [device.name for device in sizing.plan.devices]) == (81, ["RTX 5090", "RTX 5080"])
    assert 2 <= large / small <= 2.4
    assert sizing.plan.devices[0].cache_bytes == large * 4096 * 4096
    # 48 GB in all: the 50 GB of Q5_K_M would fit two of the larger card.
    assert not size_record(samples.LLAMA_70B, gpu="RTX 5090 + RTX 5080", quant="Q5_K_M").fit.fits


@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    st.sampled_from([samples.LLAMA_70B, samples.GEMMA_3_27B, QWEN3_30B, samples.QWEN3_NEXT]),
    st.sampled_from(["RTX 4060", "2x3090", "RTX 4060 + RTX 5090", "RTX 3090 + RTX 4060 + RTX 4060", "cpu"]),
    st.integers(1, 4),
    st.integers(1, 40_000),
)
def test_every_weight_lies_on_one_device_and_none_is_overfull(record, gpu, users, context):
    sizing = size_record(record, gpu=gpu, ram_gb=256, quant="Q4_K_M", users=users, context=context)
    devices = sizing.plan.devices
    assert all(device.free_bytes >= 0 for device in devices)
    # Only a tied embedding is held twice.
    tied = 262_208 * 5376 * 6.5625 / 8 if record is samples.GEMMA_3_27B else 0
    assert -10 <= sum(device.weight_bytes for device in devices) - sizing.weight_bytes <= tied + 10


def test_a_card_is_not_charged_the_embedding_or_a_projector_that_it_has_no_room_for():
    plan = size_record(HYBRID_9B, gpu="RTX 4060", gpus=1, quant="Q4_K_M", context=4096, text_only=True).plan
    assert plan.weight_bytes_per_gpu == pytest.approx(5_680_529_408 - 248_320 * 4096 * 4.5 / 8, rel=0.005)
    assert "--no-mmproj" in plan.command.split()
    short, long = (size_record(HYBRID_9B, gpu="RTX 4060", quant="Q4_K_M", context=size).plan for size in (4096, 20_000))
    assert (short.gpus, long.gpus, "--no-mmproj-offload" in long.command) == (1, 1, True)


def test_a_mac_that_needs_a_higher_limit_gets_the_line_that_raises_it():
    sizing = size_record(QWEN3_30B, gpu="M4 Pro 24GB", quant="Q4_K_M", context=4096)
    (warning,) = (text for text in sizing.warnings if "sysctl iogpu.wired_limit_mb=" in text)
    limit_mib = int(warning.split("wired_limit_mb=")[1].split("`")[0])
    assert sizing.plan.fits
    assert 17.76 * 1024 < limit_mib < 22 * 1024
    assert not any("sysctl" in text for text in size_record(samples.LLAMA_8B, gpu="M4 Pro 24GB", quant="Q8_0").warnings)


def test_a_higher_limit_comes_before_a_second_mac():
    # A file of 14.6 GiB, a margin of 1 and 1.25 for each user: one is within 17.76 GiB, and two are within 20.
    one, two = (size_record(samples.QWEN3_14B, gpu="M4 Pro 24GB", quant="Q8_0", users=users) for users in (1, 2))
    assert [(each.plan.gpus, "sysctl" in " ".join(each.warnings)) for each in (one, two)] == [(1, False), (1, True)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gpu": "cpu"}, "--ram-gb"),
        ({"gpu": "cpu", "ram_gb": 16, "pp": 2}, "there is none"),
        ({"gpu": "2x4090", "gpus": 3}, "names 2 GPUs"),
        ({"gpu": "4090 + 3090", "gpu_memory_gb": 20}, "one kind of GPU"),
        ({"gpu": "4090 + 3090", "pp": 1}, "all 2 of these cards"),
        ({"gpu": "4090", "ram_gb": -4}, "--ram-gb"),
        ({"ram_gb": 64}, "needs a GPU"),
    ],
)
def test_hardware_that_makes_no_sense_is_named(options, message):
    with pytest.raises(UsageError, match=message):
        size_record(samples.LLAMA_8B, **options)


def test_a_macs_ram_picks_its_model():
    assert size_record(samples.LLAMA_8B, gpu="M4 Max", ram_gb=128).gpu.name == "M4 Max 128GB"
    with pytest.raises(UsageError, match="one memory"):
        size_record(samples.LLAMA_8B, gpu="M4 Max 64GB", ram_gb=128)


@pytest.mark.parametrize("quant", [None, "Q8_0"])
def test_a_model_is_never_split_over_laptops(quant):
    assert size_record(samples.GEMMA_3_27B, gpu="RTX 4060 Laptop", quant=quant).plan is None


def test_cards_that_share_the_ram_run_one_server():
    plan = size_record(samples.LLAMA_70B, gpu="2x4060", ram_gb=64, users=2, quant="Q4_K_M").plan
    assert (plan.pp, plan.replicas) == (2, 1)
