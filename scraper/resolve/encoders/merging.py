"""Vision encoders that descend from Qwen2-VL's, which end by merging neighbouring patches into one token."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from scraper.resolve.encoders.parts import RGB, norm, patch_positions, patches, positions, rms, vector
from scraper.resolve.encoders.tensors import Weights, chain, gated_mlp, layer_norm, rms_norm, stacked
from scraper.resolve.encoders.traits import Encoder, Layer, Part, Sizes, vit_sizes
from scraper.resolve.parts.base import linear, tensor
from scraper.schema.roles import Role

_SPELLINGS = {
    "num_hidden_layers": ("num_hidden_layers", "depth"),
    "num_attention_heads": ("num_attention_heads", "num_heads"),
}
_VIDEO_PATCHES = patches(bias=False, frames="temporal_patch_size", channels="in_channels")
_BIASED_VIDEO_PATCHES = patches(bias=True, frames="temporal_patch_size", channels="in_channels")
_IMAGE_PATCHES = patches(bias=False, channels="in_channels")
_GATED_LAYER = Layer(rms_norm, gated=True)


def merged_width(sizes: Sizes) -> int:
    return sizes.width * sizes.area("spatial_merge_size")


def _encoder(sizes: dict[str, Any], parts: tuple[Part, ...], layer: Layer | None = None) -> Encoder:
    defaults = {"patch_size": 14, "temporal_patch_size": 2, "spatial_merge_size": 2, "out_hidden_size": 3584} | sizes
    return Encoder(defaults, parts, layer or Layer(), _SPELLINGS, expects={"in_chans": RGB})


def _merger(sizes: Sizes) -> Weights:
    return chain("merger", merged_width(sizes), merged_width(sizes), sizes.own.size("out_hidden_size"), bias=True)


def _deepstack_mergers(sizes: Sizes) -> Weights:
    taps = sizes.own.integers("deepstack_visual_indexes") or []
    return stacked(len(taps), layer_norm(merged_width(sizes)) + _merger(sizes))


def _glm_merger(inner: Callable[[Sizes], int]) -> Part:
    def part(sizes: Sizes) -> Weights:
        out = sizes.own.size("out_hidden_size")
        merge = [
            *linear(Role.ENCODER, merged_width(sizes), out, bias=True, name="downsample"),
            *linear(Role.ENCODER, out, out, name="merger"),
        ]
        return merge + layer_norm(out) + gated_mlp("merger", out, inner(sizes), out)

    return part


def _class_rotation(sizes: Sizes) -> Weights:
    return tensor("class position", sizes.head_dim // 2)


# Its hidden_size is the width that it hands over; its own is embed_dim.
QWEN2 = replace(
    _encoder(
        {"embed_dim": 1280, "hidden_size": 3584, "depth": 32, "num_heads": 16, "mlp_ratio": 4},
        (_VIDEO_PATCHES, norm, _merger),
        Layer(mlp_key="mlp_ratio"),
    ),
    spellings=_SPELLINGS | {"hidden_size": ("embed_dim",), "out_hidden_size": ("hidden_size",)},
)
QWEN2_5 = _encoder(vit_sizes(3584, 3420, 32, 16), (_VIDEO_PATCHES, rms, _merger), _GATED_LAYER)
EXAONE = replace(QWEN2_5, layer=replace(_GATED_LAYER, grouped=True)).with_defaults(num_key_value_heads=8)
QWEN3_5 = _encoder(
    vit_sizes(1152, 4304, 27, 16, patch_size=16, num_position_embeddings=2304),
    (_BIASED_VIDEO_PATCHES, positions("num_position_embeddings"), norm, _merger),
)
QWEN3 = replace(QWEN3_5, parts=(*QWEN3_5.parts, _deepstack_mergers)).with_defaults(deepstack_visual_indexes=[8, 16, 24])
QWEN4 = QWEN3_5.with_defaults(out_hidden_size=2048)
RICE = replace(
    _encoder(
        vit_sizes(1024, 4096, 24, 16, out_hidden_size=4096),
        (_IMAGE_PATCHES, vector("class token"), _class_rotation, norm, norm, _merger),
    ),
    spellings=_SPELLINGS | {"out_hidden_size": ("text_hidden_size", "out_hidden_size")},
)
ERNIE = replace(
    _encoder(vit_sizes(1280, 5120, 32, 16, temporal_merge_size=2), (_IMAGE_PATCHES, norm)),
    expects={"in_chans": RGB, "embed_dim": 1280, "mlp_ratio": 4},
)
GLM4V = _encoder(
    vit_sizes(1536, 13696, 24, 12, image_size=336, out_hidden_size=4096),
    (_BIASED_VIDEO_PATCHES, patch_positions, rms, rms, _glm_merger(lambda sizes: sizes.own.size("intermediate_size"))),
    replace(_GATED_LAYER, qkv_bias="attention_bias", output_bias=False, mlp_bias=False, mlp_key="out_hidden_size"),
)


def _later_glm(merger_width: Callable[[Sizes], int]) -> Encoder:
    bias = "attention_bias"
    return _encoder(
        vit_sizes(1024, 4096, 24, 16, out_hidden_size=1536, attention_bias=True, projection_intermediate_size=10240),
        (_BIASED_VIDEO_PATCHES, rms, _glm_merger(merger_width)),
        replace(_GATED_LAYER, qkv_bias=bias, output_bias=bias, mlp_bias=bias, head_norms=True),
    )


GLM_OCR = _later_glm(lambda sizes: sizes.own.size("out_hidden_size") * sizes.own.size("in_channels", RGB))
GLM5 = _later_glm(lambda sizes: sizes.own.size("projection_intermediate_size"))
