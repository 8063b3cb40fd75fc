"""Projectors in which learned queries attend to the encoder's output."""

from scraper.resolve.config import Config
from scraper.resolve.encoders.projectors import two_layers
from scraper.resolve.encoders.tensors import Weights, attention, chain, gated_mlp, layer_norm, rms_norm, stacked
from scraper.resolve.encoders.traits import Sizes, vit_sizes
from scraper.resolve.parts.base import linear, tensor
from scraper.schema.roles import Role

_PERCEIVER = {
    "resampler_n_latents": 64,
    "resampler_depth": 3,
    "resampler_n_heads": 16,
    "resampler_head_dim": 96,
    "num_key_value_heads": 4,
}
_QFORMER = vit_sizes(768, 3072, 12, 12, cross_attention_frequency=2, encoder_hidden_size=1408)


def aria(sizes: Sizes) -> Weights:
    by_patches = sizes.wrapper.section("projector_patch_to_query_dict")
    queries, width = max(map(by_patches.size, by_patches.values), default=256), sizes.width
    return [
        *tensor("queries", queries, width),
        *stacked(3, linear(Role.ENCODER, width, width, name="attention input")),
        *attention("attention", width, width, width, bias=True),
        *linear(Role.ENCODER, width, width, bias=True, name="after attention"),
        *stacked(3, layer_norm(width)),
        *two_layers(sizes, bias=False),
    ]


def perceiver(sizes: Sizes) -> Weights:
    own, text = sizes.wrapper.section("perceiver_config", _PERCEIVER), sizes.text_width
    head_dim = own.size("resampler_head_dim")
    inner, kv = own.size("resampler_n_heads") * head_dim, own.size("num_key_value_heads") * head_dim
    layer = attention("attention", text, inner, kv) + gated_mlp("mlp", text, 4 * text, text)
    return [
        *gated_mlp("projector", sizes.width, sizes.decoder.size("intermediate_size"), text),
        *tensor("queries", own.size("resampler_n_latents"), text),
        *stacked(own.size("resampler_depth"), layer + stacked(3, rms_norm(text))),
        *rms_norm(text),
    ]


def _qformer(sizes: Sizes, own: Config, queries: int, context: int, reads_text: bool) -> Weights:
    width, layers = own.size("hidden_size"), own.size("num_hidden_layers")
    mlp = chain("mlp", width, own.size("intermediate_size"), width, bias=True) + layer_norm(width)
    layer = attention("attention", width, width, width, bias=True) + layer_norm(width) + stacked(1 + reads_text, mlp)
    cross = attention("cross", width, width, width, bias=True, context=context) + layer_norm(width)
    return [
        *tensor("queries", queries, width),
        *layer_norm(width),
        *stacked(layers, layer),
        *stacked(len(range(0, layers, own.size("cross_attention_frequency"))), cross),
        *linear(Role.ENCODER, width, sizes.text_width, bias=True, name="projector"),
    ]


def granite(sizes: Sizes) -> Weights:
    own = sizes.wrapper.section("projector_config", _QFORMER)
    if own.text("model_type") not in (None, "blip_2_qformer"):
        own.doubt("The projector is of an unknown kind and is counted as a Q-Former.")
    queries = sizes.wrapper.size("window_size", 15) // sizes.wrapper.size("downsample_rate", 5)
    return _qformer(sizes, own, queries, own.size("encoder_hidden_size"), own.flag("use_qformer_text_input"))


def blip(sizes: Sizes) -> Weights:
    own, queries = sizes.wrapper.section("qformer_config", _QFORMER), sizes.wrapper.size("num_query_tokens", 32)
    return _qformer(sizes, own, queries, sizes.width, own.flag("use_qformer_text_input"))


def instructblip(sizes: Sizes) -> Weights:
    """Its queries read the instruction too, through an embedding of their own."""
    own, queries = sizes.wrapper.section("qformer_config", _QFORMER), sizes.wrapper.size("num_query_tokens", 32)
    rows = own.size("vocab_size", 30522) + own.size("max_position_embeddings", 512)
    return [
        *_qformer(sizes, own, queries, sizes.width, True),
        *tensor("words and positions", rows, own.size("hidden_size")),
    ]


def minicpm(sizes: Sizes) -> Weights:
    text = sizes.text_width
    return [
        *tensor("queries", sizes.wrapper.size("query_num", 64), text),
        *(linear(Role.ENCODER, sizes.width, text, name="input") if sizes.width != text else []),
        *attention("attention", text, text, text, bias=True),
        *stacked(3, layer_norm(text)),
        *linear(Role.ENCODER, text, text, name="projector"),
    ]


def molmo(sizes: Sizes) -> Weights:
    """It pools squares of patches, from two of the encoder's layers side by side."""
    width, both = sizes.width, 2 * sizes.width
    pooling = stacked(3, linear(Role.ENCODER, both, width, bias=True, name="pooling inputs"))
    pooling += linear(Role.ENCODER, width, width, bias=True, name="pooling output")
    mlp = gated_mlp("projector", width, sizes.decoder.size("intermediate_size") // 2, sizes.text_width)
    return pooling + mlp + tensor("padding", 2, both)
