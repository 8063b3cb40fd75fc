"""Segment Anything's image encoder, which document readers use for its high resolution."""

from scraper.resolve.encoders.parts import patch_positions, patches
from scraper.resolve.encoders.tensors import Weights, layer_norm, position_table
from scraper.resolve.encoders.traits import Encoder, Layer, Sizes, vit_sizes
from scraper.resolve.parts.base import linear, tensor, when
from scraper.schema.roles import Role

_KERNEL_2D = 3 * 3


def _relative_positions(sizes: Sizes) -> Weights:
    """Each layer has a table for rows and one for columns, across its window or across the whole image."""
    own, layers = sizes.own, sizes.own.size("num_hidden_layers")
    side = own.size("image_size") // own.size("patch_size")
    if not side:
        own.reject("patch_size", own.get("patch_size"), "at most the image's size")
    everywhere = len({index for index in own.integers("global_attn_indexes") or () if 0 <= index < layers})
    offsets = everywhere * (2 * side - 1) + (layers - everywhere) * (2 * (own.count("window_size") or side) - 1)
    return position_table(2, offsets, sizes.head_dim)


def _layer(sizes: Sizes) -> Weights:
    return Layer(qkv_bias="qkv_bias", mlp_key="mlp_dim" if sizes.own.get("mlp_dim") else "mlp_ratio")(sizes)


def _neck(sizes: Sizes) -> Weights:
    channels = sizes.own.size("output_channels")
    first = linear(Role.ENCODER, sizes.width, channels, name="neck 1")
    return first + linear(Role.ENCODER, _KERNEL_2D * channels, channels, name="neck 2") + 2 * layer_norm(channels)


def downsampler(sizes: Sizes, outputs: int | None = None) -> Weights:
    channels = sizes.own.size("output_channels")
    first = linear(Role.ENCODER, _KERNEL_2D * channels, 2 * channels, name="downsample 1")
    return first + linear(Role.ENCODER, _KERNEL_2D * 2 * channels, outputs or 4 * channels, name="downsample 2")


def got_projector(sizes: Sizes) -> Weights:
    text = sizes.text_width
    return downsampler(sizes, text) + linear(Role.ENCODER, text, text, bias=True, name="projector")


def hybrid_projector(sizes: Sizes) -> Weights:
    """DeepSeek-VL gives this encoder half of the decoder's width, and mixes it with the other encoder's half."""
    text, channels = sizes.text_width, 4 * sizes.own.size("output_channels")
    half = linear(Role.ENCODER, channels, text // 2, bias=True, name="projector")
    mix = linear(Role.ENCODER, text, text, bias=True, name="mix")
    return _neck(sizes) + downsampler(sizes) + tensor("neck scale", 1) + half + mix


SAM = Encoder(
    vit_sizes(768, 3072, 12, 12, image_size=1024, patch_size=16, output_channels=256, window_size=14, mlp_ratio=4)
    | {"global_attn_indexes": [2, 5, 8, 11], "qkv_bias": True, "use_abs_pos": True, "use_rel_pos": True},
    (patches(bias=True), when("use_abs_pos", patch_positions), when("use_rel_pos", _relative_positions), _neck),
    _layer,
)
GOT = SAM.with_defaults(mlp_dim=3072)
