"""The parts with which Qwen's Omni models speak: a talker that writes audio codes, and a vocoder that plays them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from scraper.resolve.encoders.tensors import Weights, attention, chain, gated_mlp, layer_norm, rms_norm, stacked, stages
from scraper.resolve.encoders.traits import Encoder, Layer, Sizes, vit_sizes
from scraper.resolve.parts.base import linear, tensor
from scraper.schema.roles import Role

_QWEN2_LAYER = Layer(rms_norm, output_bias=False, mlp_bias=False, gated=True, grouped=True, free_head_dim=True)
_QWEN3_LAYER = replace(_QWEN2_LAYER, qkv_bias=False, head_norms=True)
_DIT = vit_sizes(1024, 2048, 22, 16, head_dim=64, ff_mult=2, emb_dim=512, num_embeds=8193, mel_dim=80)
_BIGVGAN = {"mel_dim": 80, "upsample_initial_channel": 1536}
_BIGVGAN_STAGES = {"resblock_kernel_sizes": [3, 7, 11], "upsample_kernel_sizes": [11, 7, 4, 4, 4, 4]}
_TALKER = vit_sizes(1024, 2048, 20, 16, num_key_value_heads=2, head_dim=64, vocab_size=3072, num_experts=128)
_PREDICTOR = vit_sizes(1024, 3072, 5, 16, num_key_value_heads=8, head_dim=128, vocab_size=2048, num_code_groups=32)
# Qwen2.5-Omni's encoder of a voice: what it holds, and the width that it adds to each frame.
_SPEAKER_PARAMETERS, _SPEAKER_WIDTH = 1_729_280, 128 + 192


def _convolution(inputs: int, outputs: int, kernel: int, bias: bool = True) -> Weights:
    return linear(Role.ENCODER, kernel * inputs, outputs, bias, name="convolution")


def _snakes(count: int, channels: int) -> Weights:
    return tensor("activations", count, 2, channels)


def _inner(sizes: Sizes, key: str, defaults: Mapping[str, Any]) -> Sizes:
    return replace(sizes, own=sizes.own.section(key, defaults))


def _qwen2_5_ends(sizes: Sizes) -> Weights:
    codes, inputs, width = sizes.own.size("vocab_size"), sizes.own.size("embedding_size"), sizes.width
    projection = linear(Role.ENCODER, inputs, width, bias=True, name="input")
    return (
        tensor("codes", codes, inputs) + projection + rms_norm(width) + linear(Role.ENCODER, width, codes, name="head")
    )


def _diffusion_transformer(outer: Sizes) -> Weights:
    sizes = _inner(outer, "dit_config", _DIT)
    own, width = sizes.own, sizes.width
    inner, mels, code = sizes.heads * own.size("head_dim"), own.size("mel_dim"), own.size("emb_dim")
    layer = attention("attention", width, inner, inner, bias=True)
    layer += chain("mlp", width, width * own.size("ff_mult"), width, bias=True)
    layer += linear(Role.ENCODER, width, 6 * width, bias=True, name="modulation")
    return [
        *chain("time", 256, width, width, bias=True),
        *tensor("codes", own.size("num_embeds") + 1, code),
        *tensor("speaker encoder", _SPEAKER_PARAMETERS, role=Role.ENCODER),
        *linear(Role.ENCODER, mels + code + _SPEAKER_WIDTH, width, bias=True, name="input"),
        *stacked(own.size("num_hidden_layers"), layer),
        *linear(Role.ENCODER, width, 2 * width + mels, bias=True, name="last modulation and output"),
    ]


def _bigvgan(sizes: Sizes) -> Weights:
    own = sizes.own.section("bigvgan_config", _BIGVGAN | _BIGVGAN_STAGES)
    channels = own.size("upsample_initial_channel")
    weights = _convolution(own.size("mel_dim"), channels, 7)
    for upsampling in stages(own, "upsample_kernel_sizes"):
        weights += _convolution(channels, channels // 2, upsampling)
        channels //= 2
        for kernel in stages(own, "resblock_kernel_sizes"):
            weights += stacked(6, _convolution(channels, channels, kernel)) + _snakes(6, channels)
    return weights + _snakes(1, channels) + _convolution(channels, 1, 7, bias=False)


def _qwen3_talker(outer: Sizes) -> Weights:
    """Its layers have experts, and a shared one in place of the MLP."""
    sizes = _inner(outer, "text_config", _TALKER)
    own, width = sizes.own, sizes.width
    experts = own.size("num_local_experts", own.size("num_experts"))
    expert_width = own.size("moe_intermediate_size", 384)
    shared = own.overlaid({"intermediate_size": own.size("shared_expert_intermediate_size", expert_width)})
    layer = _QWEN3_LAYER(replace(sizes, own=shared)) + linear(Role.ENCODER, width, experts + 1, name="router")
    layer += stacked(experts, gated_mlp("experts", width, expert_width, width))
    inputs = chain("input", outer.own.size("thinker_hidden_size"), own.size("intermediate_size"), width, bias=True)
    ends = stacked(2, inputs + tensor("codes and head", own.size("vocab_size"), width)) + rms_norm(width)
    return stacked(own.size("num_hidden_layers"), layer) + ends


def _code_predictor(outer: Sizes) -> Weights:
    """The talker writes a frame's first code, and this writes the others."""
    sizes = _inner(outer, "code_predictor_config", _PREDICTOR)
    own = sizes.own
    tables = tensor("codes and heads", 2, own.size("num_code_groups") - 1, own.size("vocab_size"), sizes.width)
    return stacked(own.size("num_hidden_layers"), _QWEN3_LAYER(sizes)) + tables + rms_norm(sizes.width)


def _code_to_wave(sizes: Sizes) -> Weights:
    own, width, channels = sizes.own, sizes.width, sizes.own.size("decoder_dim")
    weights = tensor("codes", own.size("num_quantizers"), own.size("codebook_size"), width) + rms_norm(width)
    for factor in stages(own, "upsampling_ratios"):
        weights += _convolution(width, width, factor) + _convolution(1, width, 7) + layer_norm(width)
        weights += chain("mlp", width, 4 * width, width, bias=True) + tensor("scale", width)
    weights += _convolution(width, channels, 7)
    for rate in stages(own, "upsample_rates"):
        weights += _snakes(1, channels) + _convolution(channels, channels // 2, 2 * rate)
        channels //= 2
        weights += stacked(
            3, _convolution(channels, channels, 7) + _convolution(channels, channels, 1) + _snakes(2, channels)
        )
    return weights + _snakes(1, channels) + _convolution(channels, 1, 7)


QWEN2_5_TALKER = Encoder(
    vit_sizes(3584, 18944, 28, 28, num_key_value_heads=4, head_dim=128, vocab_size=8448, embedding_size=3584),
    (_qwen2_5_ends,),
    _QWEN2_LAYER,
)
TOKEN_TO_WAVE = Encoder({}, (_diffusion_transformer, _bigvgan), layer=None)
QWEN3_TALKER = Encoder({"thinker_hidden_size": 2048}, (_qwen3_talker, _code_predictor), layer=None)
CODE_TO_WAVE = Encoder(
    vit_sizes(1024, 3072, 8, 16, num_key_value_heads=16, codebook_size=2048, num_quantizers=16, decoder_dim=1536)
    | {"upsample_rates": [8, 5, 4, 3], "upsampling_ratios": [2, 2]},
    (_code_to_wave,),
    replace(_QWEN2_LAYER, norms=4, qkv_bias=False, free_head_dim=False),  # two of the four are scales
)
