"""Vision encoders that descend from CLIP and SigLIP, and others that leave the projection to their wrapper."""

from dataclasses import replace

from scraper.resolve.encoders.parts import (
    RGB,
    class_token,
    norm,
    patch_count,
    patch_positions,
    patches,
    pooling_head,
    positions,
    rms,
    vector,
)
from scraper.resolve.encoders.tensors import Weights, layer_norm, position_table, rms_norm, stacked
from scraper.resolve.encoders.traits import Encoder, Layer, Sizes, vit_sizes
from scraper.resolve.parts.base import linear, nothing, tensor, together, when
from scraper.schema.roles import Role

_LLAMA_LAYER = Layer(rms_norm, qkv_bias=False, output_bias=False, mlp_bias=False, gated=True)
_LAYER_SCALES = together(vector("attention scale"), vector("mlp scale"))
_OPTIONAL_HEAD = when("vision_use_head", pooling_head)

LARGE = vit_sizes(1024, 4096, 24, 16)
CLIP = Encoder(
    vit_sizes(768, 3072, 12, 12, image_size=224, patch_size=32),
    (patches(bias=False), patch_positions, class_token, norm, norm),
)
LLAMA4 = CLIP.with_defaults(
    **vit_sizes(768, 5632, 34, 16, image_size=448, patch_size=14),
    projector_input_dim=4096,
    projector_output_dim=4096,
    vision_output_dim=7680,
)
IDEFICS2 = Encoder(CLIP.defaults, (patches(bias=True), patch_positions, norm))
IDEFICS3 = IDEFICS2.with_defaults(hidden_size=1152, num_attention_heads=16)
PADDLE = IDEFICS2.with_defaults(**vit_sizes(1152, 4304, 27, 16, image_size=384, patch_size=14, spatial_merge_size=2))
PHI4 = Encoder(vit_sizes(1152, 4304, 27, 16, image_size=448, patch_size=14), (*IDEFICS2.parts, pooling_head))
SIGLIP = Encoder(
    vit_sizes(768, 3072, 12, 12, image_size=224, patch_size=16, vision_use_head=True), (*IDEFICS2.parts, _OPTIONAL_HEAD)
)
SIGLIP2 = Encoder(
    {**SIGLIP.defaults, "num_patches": 256}, (patches(bias=True), positions("num_patches"), norm, _OPTIONAL_HEAD)
)
VIDEO_LLAMA = Encoder(SIGLIP.defaults, (patches(bias=True), norm))
MINICPM = IDEFICS2.with_defaults(**vit_sizes(1152, 4304, 27, 16, image_size=980, patch_size=14))
MOLMO = Encoder({**LARGE, "num_hidden_layers": 23, "image_size": 336, "patch_size": 14}, CLIP.parts[:-1])
BLIP = Encoder(
    vit_sizes(1408, 6144, 39, 16, image_size=224, patch_size=14, qkv_bias=True),
    (patches(bias=True, channels=None), patch_positions, class_token, norm),
    Layer(qkv_bias="qkv_bias"),
)
JANUS = Encoder(
    {
        **LARGE,
        "image_size": 384,
        "patch_size": 16,
        "mlp_ratio": 4,
        "attention_bias": True,
        "projection_dim": 2048,
        "depth": 2,
    },
    IDEFICS2.parts,
    together(Layer(qkv_bias="attention_bias", mlp_key="mlp_ratio"), when("use_qk_norm", together(norm, norm))),
)
PIXTRAL = Encoder(vit_sizes(1024, 4096, 24, 16, patch_size=16), (patches(bias=False), rms), _LLAMA_LAYER)
MINIMAX = Encoder(
    vit_sizes(1280, 5120, 32, 16, patch_size=14, temporal_patch_size=2, spatial_merge_size=2),
    (patches(bias=False, frames="temporal_patch_size"), norm),
)
MUSE = Encoder(
    vit_sizes(1536, 8960, 50, 16, patch_size=14, patch_temporal=2, pos_emb_height=32, pos_emb_width=32),
    (
        patches(bias=False, frames="patch_temporal", channels=None),
        positions("pos_emb_height", "pos_emb_width"),
        norm,
        norm,
    ),
)
_MOONVIT_SIZES = vit_sizes(1152, 4304, 27, 16)
MOONVIT = Encoder(
    _MOONVIT_SIZES | {"patch_size": 14, "pos_emb_height": 64, "pos_emb_width": 64, "merge_kernel_size": [2, 2]},
    (patches(bias=True, channels=None), positions("pos_emb_height", "pos_emb_width"), norm),
    spellings={key: (key, f"vt_{key}") for key in _MOONVIT_SIZES},
    expects={f"vt_{key}": value for key, value in _MOONVIT_SIZES.items()}
    | {"init_pos_emb_height": 64, "init_pos_emb_width": 64, "mm_projector_type": "patchmerger"},
)
OVIS2 = Encoder(
    vit_sizes(1024, 2816, 24, 8, image_size=224, patch_size=14)
    | {"vocab_size": 16384, "hidden_stride": 1, "num_visual_indicator_tokens": 5},
    (patches(bias=True), patch_positions, rms, rms),
    Layer(rms_norm, qkv_bias="qkv_bias", output_bias="qkv_bias", mlp_bias="mlp_bias", gated=True),
)
STEP = Encoder(
    vit_sizes(1536, 8960, 47, 16, image_size=728, patch_size=14, mlp_ratio=8960 / 1536),
    (patches(bias=False), patch_positions, norm),
    together(Layer(mlp_key="mlp_ratio"), _LAYER_SCALES),
    spellings={
        "hidden_size": ("width", "hidden_size"),
        "num_hidden_layers": ("layers", "num_hidden_layers"),
        "num_attention_heads": ("heads", "num_attention_heads"),
    },
    expects={"use_cls_token": False, "use_ln_post": False},
)
GEMMA4 = Encoder(
    vit_sizes(768, 3072, 16, 12, num_key_value_heads=12, head_dim=64, patch_size=16, position_embedding_size=10240),
    # One table of positions for rows and one for columns.
    (patches(bias=False, channels=None), positions("position_embedding_size"), positions("position_embedding_size")),
    replace(_LLAMA_LAYER, norms=4, grouped=True, free_head_dim=True, head_norms=True),
)


def _intern_layer(sizes: Sizes) -> Weights:
    kind = sizes.own.text("norm_type")
    if kind not in ("layer_norm", "rms_norm"):
        sizes.own.reject("norm_type", kind, "layer_norm or rms_norm")
    layer = Layer(rms_norm if kind == "rms_norm" else layer_norm, qkv_bias="attention_bias")
    return together(layer, _LAYER_SCALES, when("use_qk_norm", together(rms, rms)))(sizes)


INTERN = Encoder(
    vit_sizes(1024, 4096, 24, 16, image_size=448, patch_size=14, norm_type="layer_norm")
    | {"use_absolute_position_embeddings": True, "use_mean_pooling": True},
    (
        patches(bias=True),
        vector("class token"),
        when("use_mask_token", vector("mask token")),
        when("use_absolute_position_embeddings", together(patch_positions, vector("class position"))),
        when("use_mean_pooling", nothing, otherwise=norm),
    ),
    _intern_layer,
)
INTERN_CHAT = replace(
    INTERN.with_defaults(norm_type="rms_norm", qkv_bias=False, qk_normalization=True),
    spellings={"attention_bias": ("qkv_bias",), "use_qk_norm": ("qk_normalization",)},
)

_USUAL_ASPECT_RATIOS = 8
_MLLAMA_LAYER = Layer(qkv_bias=False, output_bias=False)


def _tile_embeddings(sizes: Sizes) -> Weights:
    """For each aspect ratio and tile: one vector before the layers, one after, and one for every position."""
    ratios = sizes.own.get("supported_aspect_ratios")
    if not isinstance(ratios, list | None):
        sizes.own.reject("supported_aspect_ratios", ratios, "a list")
    ratio_ids = (_USUAL_ASPECT_RATIOS if ratios is None else len(ratios)) + 1
    tiles, places = ratio_ids * sizes.own.size("max_num_tiles"), patch_count(sizes) + 1
    return position_table(tiles, 2 + places, sizes.width) + tensor("tile gates", 3)


def _global_layers(sizes: Sizes) -> Weights:
    return stacked(sizes.own.count("num_global_layers"), _MLLAMA_LAYER(sizes) + tensor("gates", 2))


MLLAMA = Encoder(
    vit_sizes(1280, 5120, 32, 16, image_size=448, patch_size=14)
    | {"num_global_layers": 8, "max_num_tiles": 4, "vision_output_dim": 7680},
    (*CLIP.parts, _tile_embeddings, _global_layers),
    _MLLAMA_LAYER,
    spellings={"num_attention_heads": ("num_attention_heads", "attention_heads")},
)


def _fuyu_patches(sizes: Sizes) -> Weights:
    return linear(
        Role.ENCODER,
        sizes.area("patch_size") * sizes.own.size("num_channels", RGB),
        sizes.text_width,
        bias=True,
        name="patches",
    )


def _gemma_patches(sizes: Sizes) -> Weights:
    pixels, width = sizes.area("patch_size") * sizes.area("pooling_kernel_size") * RGB, sizes.own.size("mm_embed_dim")
    places = position_table(2, sizes.own.size("mm_posemb_size"), width)
    return [
        *layer_norm(pixels),
        *linear(Role.ENCODER, pixels, width, bias=True, name="patches"),
        *places,
        *stacked(2, layer_norm(width)),
    ]


# These have no layers: the decoder reads the patches.
FUYU = Encoder({"patch_size": 30}, (_fuyu_patches,), layer=None)
GEMMA4_UNIFIED = Encoder(
    {"patch_size": 16, "pooling_kernel_size": 3, "mm_embed_dim": 3840, "mm_posemb_size": 1120}
    | {"output_proj_dims": 3840},
    (_gemma_patches,),
    layer=None,
    expects={"model_patch_size": 48},
)

BACKBONES = {
    "clip_vision_model": CLIP,
    "idefics3_vision": IDEFICS3,
    "internvl_vision": INTERN,
    "pixtral": PIXTRAL,
    "siglip_vision_model": SIGLIP,
    "siglip2_vision_model": SIGLIP2,
    "smolvlm_vision": IDEFICS3,
}
