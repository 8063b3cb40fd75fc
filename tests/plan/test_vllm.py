"""vLLM's rules, against figures from its start-up logs and its source."""

import shlex

import pytest

from scraper.common.errors import UsageError
from scraper.plan.devices.catalog import find_gpu
from scraper.schema.quantization import Quantization
from tests.estimate.samples import decoder_config
from tests.plan import samples
from tests.plan.samples import GIB, size_record, whole_record

H100 = find_gpu("h100")


def plan_of(record, gpu="h100", **options):
    return size_record(record, gpu=find_gpu(gpu), **options).plan


# From the logs of llm-d-incubation/llm-d-planner: vLLM 0.19 on H100s, at a context of 8,192.
@pytest.mark.parametrize(
    ("record", "options", "weights_gib", "tokens"),
    [
        (samples.LLAMA_8B, {"tp": 1}, 14.99, 476_016),
        (samples.LLAMA_8B, {"tp": 4}, 3.77, 2_209_792),
        (samples.LLAMA_8B, {"pp": 2}, 7.51, 1_075_312),
        (samples.LLAMA_8B, {"tp": 1, "cache_bits": 8}, 14.99, 952_032),
        (samples.LLAMA_8B, {"tp": 1, "quant": "int4"}, 5.38, 554_704),
        (samples.LLAMA_70B, {"tp": 2, "quant": "fp8"}, 33.88, 244_304),
        (samples.QWEN_7B, {"tp": 2}, 7.12, 2_390_592),
    ],
)
def test_weights_and_capacity_are_those_logged(record, options, weights_gib, tokens):
    plan = plan_of(record, **{"utilization": 0.95} | options)
    assert plan.weight_bytes_per_gpu / GIB == pytest.approx(weights_gib, rel=0.03)
    assert 8192 * plan.cache_bytes_per_gpu / plan.sequence_bytes_per_gpu == pytest.approx(tokens, rel=0.03)


def test_a_latent_cache_is_copied_by_tp_and_shared_out_by_dp():
    by_tp, by_dp = (plan_of(samples.DEEPSEEK_V3, "b300", **layout) for layout in ({"tp": 16}, {"dp": 16}))
    assert by_tp.sequence_bytes_per_gpu == by_dp.sequence_bytes_per_gpu == 8192 * 61 * 576 * 2
    assert by_tp.weight_bytes_per_gpu / GIB == pytest.approx(40.47, rel=0.03)  # both as logged
    assert by_dp.weight_bytes_per_gpu / GIB == pytest.approx(58.02, rel=0.05)
    assert by_dp.max_batch > 10 * by_tp.max_batch


def test_key_value_heads_are_copied_beyond_their_number():
    sizes = [plan_of(samples.LLAMA_70B, tp=tp).sequence_bytes_per_gpu for tp in (4, 8, 16)]
    assert sizes == [8192 * 80 * 2 * 128 * 2 * heads for heads in (2, 1, 1)]


def test_the_key_and_value_matrices_are_copied_beyond_their_heads_too():
    # vLLM's QKVParallelLinear gives a GPU at least one of the 8 heads: two matrices of 8,192 x 128 in 80 layers.
    one_head = 80 * 2 * 8192 * 128 * 2
    at_4, at_8, at_16 = (plan_of(samples.LLAMA_70B, tp=tp).weight_bytes_per_gpu for tp in (4, 8, 16))
    # Were everything divided again, the second doubling would save half as much as the first.
    assert (at_4 - at_8) / 2 - (at_8 - at_16) == pytest.approx(one_head / 2, rel=0.001)


def test_a_hybrid_rounds_its_blocks_up_to_a_state_and_keeps_two():
    # A layer's state is 2,146,304 bytes and a token 2,048, so a block is 1,056 tokens.
    plan = plan_of(samples.QWEN3_NEXT, "b300", tp=1)
    assert plan.sequence_bytes_per_gpu == 1056 * 2048 * (12 * 8 + 36 * 2)


def test_a_hybrid_starts_with_no_more_slots_than_it_has_states():
    plan = plan_of(samples.QWEN3_NEXT, tp=4)
    words = shlex.split(plan.command)
    blocks = plan.cache_bytes_per_gpu // (12 * 2_146_304 // 4)
    assert 1 <= int(words[words.index("--max-num-seqs") + 1]) <= min(blocks, 1023)


def test_the_last_stage_holds_a_tied_head_again():
    layers, table = 2 * 31 * 412_898_560, 2 * 262_208 * 5376
    assert plan_of(samples.GEMMA_3_27B, pp=2).weight_bytes_per_gpu == pytest.approx(layers + table, rel=0.002)


@pytest.mark.parametrize(
    ("record", "options", "rule"),
    [
        (samples.DEEPSEEK_V3, {"tp": 6}, "128 attention heads"),
        (samples.QWEN_7B, {"tp": 7}, "4 key-value heads"),
        (samples.QWEN3_14B, {"tp": 5}, "8 key-value heads"),
        (whole_record(decoder_config("llama", 5120, 2, 40, 10, 32_064, intermediate_size=1280)), {"tp": 5}, "vocab"),
        (whole_record(decoder_config("llama", 1024, 2, 8, 8, 32_000, intermediate_size=1001)), {"tp": 2}, "1,001"),
        (samples.LLAMA_8B, {"pp": 33}, "has 32"),
        (samples.LLAMA_8B, {"tp": 2, "quant": "Q4_K_M"}, "by layers"),
        (samples.LLAMA_8B, {"tp": 2, "gpu_count": 3}, "multiple"),
        (samples.first_release(samples.DEEPSEEK_V3), {"tp": 6}, "128 attention heads"),
    ],
)
def test_an_invalid_layout_names_its_rule(record, options, rule):
    with pytest.raises(UsageError, match=rule):
        plan_of(record, **options)


def test_a_headroom_replaces_the_overhead():
    bare, padded = (plan_of(samples.LLAMA_8B, headroom=share) for share in (0, 0.25))
    assert bare.overhead_bytes_per_gpu == 0
    assert bare.weight_bytes_per_gpu + bare.cache_bytes_per_gpu == pytest.approx(0.9 * 79.19 * GIB, rel=0.001)
    held = padded.weight_bytes_per_gpu + padded.cache_bytes_per_gpu
    assert padded.overhead_bytes_per_gpu == pytest.approx(held / 4)


def test_more_users_than_the_default_slots_get_more_and_a_given_limit_holds():
    assert "--max-num-seqs 1500" in plan_of(samples.LLAMA_8B, context=128, batch=1500).command
    limited = plan_of(samples.LLAMA_8B, batch=20, max_num_seqs=8, tp=1)
    assert (limited.replicas, limited.max_batch) == (3, 24)


@pytest.mark.parametrize(
    ("quantization", "gpu", "warning"),
    [
        (samples.FP8, "a100", "no FP8 arithmetic"),
        (Quantization(format="nvfp4", bits=4), "h100", "no FP4 arithmetic"),
        (Quantization(format="mxfp4", bits=4), "t4", "compute capability 8.0"),
        (Quantization(format="mlx", bits=4), "h100", "can't load mlx"),
        (Quantization(format="bitnet", bits=2), "h100", "can't load bitnet"),
        (Quantization(format="bitsandbytes", bits=4), "h100", "can't load bitsandbytes"),
        (samples.FP8, "m3 ultra", "llama.cpp doesn't load"),
        (None, "t4", "no BF16 arithmetic"),
        (samples.FP8, "h100", None),
    ],
)
def test_a_format_that_the_gpu_lacks_is_warned_of(quantization, gpu, warning):
    config = decoder_config("llama", 2048, 8, 16, 8, 32_000, intermediate_size=8192)
    warnings = size_record(whole_record(config, quantization=quantization), gpu=find_gpu(gpu)).warnings
    assert warning in warnings[0] if warning else warnings == []


@pytest.mark.parametrize(("sliding", "full", "paid_sliding", "paid_full"), [(12, 10, 12, 12), (15, 10, 20, 10)])
def test_kinds_of_layer_within_half_of_each_other_form_one_group_each(sliding, full, paid_sliding, paid_full):
    """From 1.5 times as many, the groups are as large as the rarer kind: v1/core/kv_cache_planning.py."""
    kinds = ["sliding_attention"] * sliding + ["full_attention"] * full
    config = decoder_config("gemma3_text", 1024, len(kinds), 8, 8, 32_000, head_dim=128, intermediate_size=4096)
    record = whole_record(config | {"layer_types": kinds, "sliding_window": 1024})
    assert plan_of(record, context=1024).sequence_bytes_per_gpu == 1024 * 4096 * (paid_sliding + paid_full)


@pytest.mark.parametrize("text_only", [False, True])
def test_a_checkpoint_without_its_encoders_is_started_without_them(text_only):
    text = decoder_config("llama", 4096, 32, 32, 8, 128_256, intermediate_size=14_336)
    vision = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = {"model_type": "llava", "text_config": text, "vision_config": vision}
    command = plan_of(whole_record(config | {"language_model_only": True}), text_only=text_only).command
    assert command.count("--language-model-only") == 1
    assert ("--language-model-only" in plan_of(whole_record(config), text_only=text_only).command) == text_only
