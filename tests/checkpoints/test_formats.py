"""Each format stores one linear layer of 256 inputs and 64 outputs."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scraper.checkpoints import count_weights, describe_quantization
from scraper.common.errors import BadInputError
from tests.checkpoints.headers import count, header

LAYER = 256 * 64


def method(name, **more):
    return {"quantization_config": {"quant_method": name, **more}}


def compressed(*groups):
    return method(
        "compressed-tensors",
        config_groups={
            f"group_{number}": {"targets": [target], "weights": {"num_bits": bits, "group_size": size}}
            for number, (target, bits, size) in enumerate(groups)
        },
    )


def layer(tensors, module="model.up"):
    return {f"{module}{ending}": description for ending, description in tensors.items()}


def gptq(bits):
    return {
        ".qweight": f"I32 {8 * bits}x64",
        ".qzeros": f"I32 2x{2 * bits}",
        ".scales": "F16 2x64",
        ".g_idx": "I32 256",
    }


def packed(bits, groups=2):
    return {".weight_packed": f"I32 64x{8 * bits}", ".weight_scale": f"BF16 64x{groups}", ".weight_shape": "I64 2"}


def mlx(bits):
    return {".weight": f"U32 64x{8 * bits}", ".scales": "F16 64x4", ".biases": "F16 64x4"}


BNB_STATE = {
    ".weight.absmax": "U8 256",
    ".weight.nested_absmax": "F32 1",
    ".weight.quant_map": "F32 16",
    ".weight.quant_state.bitsandbytes__nf4": "U8 170",
}
NVFP4 = {".weight": "U8 64x128", ".weight_scale": "F8_E4M3 64x16", ".weight_scale_2": "F32", ".input_scale": "F32"}
MLX = {"quantization": {"bits": 4, "group_size": 64}}
FORMATS = {
    "gptq": (gptq(4), method("gptq", bits=4)),
    "gptq at 3 bits": (gptq(3), method("gptq", bits=3)),
    "gptq with an overridden width": (gptq(8), method("gptq", bits=4)),
    "gptq declared only in a side file": (gptq(4), {}),
    "auto-round": (gptq(2), method("auto-round", bits=4)),
    "awq": ({".qweight": "I32 256x8", ".qzeros": "I32 2x8", ".scales": "F16 2x64"}, method("AWQ")),
    "awq with a scaled activation": (gptq(4) | {".act.scales": "F16 64"}, method("awq")),
    "w4a16": (packed(4) | {".weight_zero_point": "I32 8x2"}, compressed(("Linear", 4, 128))),
    "w3a16": (packed(3), compressed(("Linear", 3, 128))),
    "w4a16 declared in text_config": (packed(4), {"text_config": compressed(("Linear", 4, 128))}),
    "width by scales": (packed(8), compressed(("Linear", 4, 128), ("renamed.up", 8, 128))),
    "width by pattern": (packed(8, 1), compressed(("Linear", 4, None), (r"re:.*\.(up|down)$", 8, None))),
    "width by name": (packed(8, 1), compressed(("re:.*", 4, None), ("model.up", 8, None))),
    "width by class": (packed(4, 1), compressed(("Linear", 4, None), ("re:up", 8, None))),
    "mxfp6": ({".weight_packed": "U8 64x192", ".weight_scale": "U8 64x8"}, compressed(("Linear", 6, 32))),
    "w4a8, one weight a byte": ({".weight": "I8 64x256", ".weight_scale": "F32 64x2"}, compressed(("Linear", 4, 128))),
    "nf4": ({".weight": "U8 8192x1"} | BNB_STATE, method("bitsandbytes")),
    "nf4 stored as BF16": ({".weight": "BF16 4096x1"} | BNB_STATE, method("bitsandbytes")),
    "int8": ({".weight": "I8 64x256", ".SCB": "F32 64", ".weight_format": "U8"}, method("bitsandbytes")),
    "mlx": (mlx(4), MLX),
    "mlx with an override": (mlx(6), {"quantization": MLX["quantization"] | {"model.up": {"bits": 6}}}),
    "mlx converted from fp8": (mlx(4), MLX | method("fp8")),
    "block fp8": ({".weight": "F8_E4M3 64x256", ".weight_scale_inv": "F32 1x2", ".k_scale": "F32"}, method("fp8")),
    "fp8 with fused experts": ({"": "F8_E4M3 2x32x256", "_scale": "F32 2x32"}, method("fbgemm_fp8")),
    "fp8 in Mistral's names": ({".weight": "F8_E4M3 64x256", ".qscale_weight": "BF16", ".qscale_act": "BF16"}, {}),
    "fp4 experts": (
        {".experts.0.w1.weight": "I8 64x128", ".experts.0.w1.scale": "F8_E8M0 64x8"},
        method("fp8") | {"expert_dtype": "fp4"},
    ),
    "mxfp4": ({"_blocks": "U8 2x32x8x16", "_scales": "U8 2x32x8"}, method("mxfp4")),
    "nvfp4": (NVFP4, method("modelopt", quant_algo="NVFP4")),
}


@pytest.mark.parametrize(("tensors", "config"), FORMATS.values(), ids=FORMATS)
def test_a_quantised_layer_counts_as_the_original(tensors, config):
    untouched = {"model.up.bias": "F16 64", "norm.weight": "F16 256", "norm.scale": "F16 5", "hc_ffn_scale": "F32 3"}
    assert count(layer(tensors) | untouched, config).total == LAYER + 64 + 256 + 5 + 3


def test_modelopt_may_be_declared_only_in_its_side_file():
    assert count(layer(NVFP4), {}, {"quantization": {"quant_algo": "NVFP4"}}).total == LAYER


def test_a_weight_and_its_scales_may_lie_in_different_shards():
    shards = {name: header({name: description}) for name, description in layer(gptq(4)).items()}
    assert count_weights(shards, method("gptq")).total == LAYER


def test_bytes_are_those_stored_not_the_count_times_the_container():
    assert count(layer(mlx(4)), MLX).bytes == LAYER // 2 + 2 * 256 * 2


@pytest.mark.parametrize(
    ("tensors", "config", "cause"),
    [
        ({".W_q": "F16 32x256"}, method("hqq"), "quantised as hqq"),
        ({".weight": "F16 64x256"}, {"quantization_config": {"scheme": "new"}}, "quantised as unknown"),
        (NVFP4, {}, "stored as U8"),
        (NVFP4, method("modelopt", quant_algo="W2A16"), "stored as U8"),
        ({".weight": "I8 64x128"}, method("fp8"), "stored as I8"),
        ({".qweight": "I32 32x64"}, method("gptq", bits=4), "stored as I32"),
        ({".compressed": "BF16 64x128", ".bitmask": "U8 64x32"}, compressed(), "bitmask is stored as U8"),
        (packed(4, 1), compressed(("a", 4, None), ("b", 8, None)), "stored as I32"),
        (packed(4, 1), compressed(("Linear", 4, None), ("re:(?!a)", 8, None)), "matched safely"),
        (packed(4), compressed(*[("Linear", 4, 128)] * 65), "more than 64 groups"),
        (mlx(8), MLX, "stored as U32"),
    ],
)
def test_a_format_that_no_rule_explains_gives_no_count(tensors, config, cause):
    with pytest.raises(BadInputError, match=cause):
        count(layer(tensors), config)


def test_a_pattern_that_would_backtrack_for_ever_is_just_a_mismatch():
    config = compressed(("Linear", 4, None), ("re:(a+)+b", 8, None))
    assert count(layer(packed(4, 1), module="a" * 200), config).total == LAYER


@pytest.mark.parametrize(
    ("config", "side_file", "expected"),
    [
        ({}, None, None),
        ({"quantization_config": None}, {"quantization": {"quant_algo": None}}, None),
        (method("awq", bits=4), None, ("awq", 4)),
        (method("exl2", bits=4.25), None, ("exl2", 4.25)),
        (method("aqlm"), None, ("aqlm", None)),
        (method("bitsandbytes", load_in_4bit=True), None, ("bitsandbytes", 4)),
        ({"quantization_config": {"load_in_8bit": True}}, None, ("bitsandbytes", 8)),
        (method("mxfp4"), None, ("mxfp4", 4)),
        (method("fp8") | {"expert_dtype": "fp4"}, None, ("fp8", 4)),
        ({"text_config": compressed(("Linear", 4, 32))}, None, ("compressed-tensors", 4)),
        (compressed(("a", 4, 32), ("b", 8, 32)), None, ("compressed-tensors", None)),
        (MLX, None, ("mlx", 4)),
        ({"quantization": {"qformat_weight": "fp8_e4m3"}}, None, ("fp8", 8)),
        ({}, {"quantization": {"quant_algo": "W4A16_AWQ"}}, ("modelopt", 4)),
    ],
)
def test_describes_format_and_bits(config, side_file, expected):
    described = describe_quantization(config, side_file)
    assert (described and (described.format, described.bits)) == expected


KEYS = st.sampled_from(
    [
        "quantization",
        "quant_method",
        "quant_algo",
        "bits",
        "group_size",
        "config_groups",
        "weights",
        "num_bits",
        "targets",
        "model.up",
    ]
)
VALUES = st.recursive(
    st.sampled_from([None, True, 0, -1, 4, 10**400, float("nan"), "", "mlx", "compressed-tensors", "re:(", "\ud800"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.sampled_from(list(FORMATS.values())), st.dictionaries(KEYS, VALUES, max_size=3))
def test_odd_settings_raise_nothing_but_bad_input(case, damage):
    tensors, config = case
    config = config | {"quantization_config": config.get("quantization_config", {}) | damage}
    described = describe_quantization(config, damage)
    assert described is None or described.model_dump_json()
    try:
        assert count(layer(tensors), config, damage).total > 0
    except BadInputError as error:
        assert str(error).isprintable()
