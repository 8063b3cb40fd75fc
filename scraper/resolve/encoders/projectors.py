"""The layers that lead from an encoder's width to the decoder's."""

from dataclasses import replace

from scraper.common import limits
from scraper.resolve.config import Config
from scraper.resolve.encoders.merging import merged_width
from scraper.resolve.encoders.tensors import Weights, chain, deep, layer_norm, rms_norm, stacked
from scraper.resolve.encoders.traits import Part, Sizes
from scraper.resolve.parts.base import linear, tensor
from scraper.schema.roles import Role


def single(inputs: str = "hidden_size", *, bias: bool) -> Part:
    """One linear layer, from the size that the encoder's section has under the key `inputs`."""
    return lambda sizes: linear(Role.ENCODER, sizes.own.size(inputs), sizes.text_width, bias, name="projector")


def two_layers(sizes: Sizes, inputs: int | None = None, bias: bool = True) -> Weights:
    return chain("projector", inputs or sizes.width, sizes.text_width, sizes.text_width, bias=bias)


def newline(sizes: Sizes) -> Weights:
    return tensor("image newline", sizes.text_width)


def _features(sizes: Sizes, key: str = "vision_feature_layer", layers: int = 1) -> int:
    """The width of the encoder layers' outputs that are set side by side."""
    chosen = sizes.wrapper.get(key)
    if chosen is not None:
        layers = 1 if type(chosen) is int else len(sizes.wrapper.integers(key) or ())
    if not layers:
        sizes.wrapper.reject(key, chosen, "at least one layer")
    return sizes.width * layers


def _shuffled(sizes: Sizes, key: str = "downsample_factor") -> int:
    """The width after a square of patches is folded into one."""
    return sizes.width * sizes.wrapper.size(key, 2) ** 2


def llava(sizes: Sizes) -> Weights:
    return two_layers(sizes, _features(sizes), sizes.wrapper.flag("multimodal_projector_bias", True))


def vipllava(sizes: Sizes) -> Weights:
    plural = "vision_feature_layers"
    inputs = _features(sizes, plural if sizes.wrapper.states(plural) else "vision_feature_layer", layers=5)
    return layer_norm(inputs) + two_layers(sizes, inputs)


def video_pooling(sizes: Sizes) -> Weights:
    wrapper = sizes.wrapper
    if wrapper.text("spatial_pool_mode") != "conv":
        return []
    outputs = wrapper.size("spatial_pool_out_channels", sizes.width)
    return linear(Role.ENCODER, _shuffled(sizes, "spatial_pool_stride"), outputs, bias=True, name="pooling")


def _patch_merger(sizes: Sizes) -> Weights:
    return [
        *rms_norm(sizes.width),
        *linear(Role.ENCODER, _shuffled(sizes, "spatial_merge_size"), sizes.width, name="merger"),
    ]


def mistral(sizes: Sizes) -> Weights:
    return _patch_merger(sizes) + two_layers(sizes, _features(sizes), sizes.wrapper.flag("multimodal_projector_bias"))


def lighton(sizes: Sizes) -> Weights:
    return _patch_merger(sizes) + two_layers(sizes, bias=False)


def paligemma(sizes: Sizes) -> Weights:
    return linear(Role.ENCODER, sizes.width, sizes.wrapper.size("projection_dim", 2048), bias=True, name="projector")


def gemma4_vision(sizes: Sizes) -> Weights:
    return linear(Role.ENCODER, sizes.own.size("output_proj_dims", sizes.width), sizes.text_width, name="projector")


def _swiglu(sizes: Sizes, default_width: int) -> Weights:
    both = sizes.wrapper.size("alignment_intermediate_size", default_width)
    return [
        *linear(Role.ENCODER, _shuffled(sizes), both, bias=True, name="projector 1"),
        *linear(Role.ENCODER, both // 2, sizes.text_width, bias=True, name="projector 2"),
    ]


def aya(sizes: Sizes) -> Weights:
    return layer_norm(_shuffled(sizes)) + _swiglu(sizes, sizes.text_width)


def cohere(sizes: Sizes) -> Weights:
    return _swiglu(sizes, 36864)


def idefics3(sizes: Sizes) -> Weights:
    return linear(Role.ENCODER, _shuffled(sizes, "scale_factor"), sizes.text_width, name="projector")


def lfm2(sizes: Sizes) -> Weights:
    wrapper, inputs = sizes.wrapper, _shuffled(sizes)
    inner, bias = wrapper.size("projector_hidden_size", 2560), wrapper.flag("projector_bias", True)
    mlp = chain("projector", inputs, inner, sizes.text_width, bias=bias)
    return layer_norm(inputs) + mlp if wrapper.flag("projector_use_layernorm", True) else mlp


def internvl(sizes: Sizes) -> Weights:
    ratio = sizes.wrapper.number("downsample_ratio", 0.5)
    if not 1 / limits.DIMENSION <= ratio <= 1:
        sizes.wrapper.reject("downsample_ratio", ratio, "a fraction such as 0.5")
    inputs = sizes.width * int(1 / ratio) ** 2
    return layer_norm(inputs) + two_layers(sizes, inputs)


def llama4(sizes: Sizes) -> Weights:
    own, out = sizes.own, sizes.own.size("projector_output_dim")
    first = linear(Role.ENCODER, own.size("intermediate_size"), own.size("projector_input_dim"), name="adapter 1")
    return first + linear(Role.ENCODER, out, out, name="adapter 2") + single("vision_output_dim", bias=False)(sizes)


def muse(sizes: Sizes) -> Weights:
    inputs, inner = sizes.wrapper.size("out_hidden_size", 6144), sizes.wrapper.size("projector_hidden_size", 4096)
    return chain("projector", inputs, inner, inner, sizes.text_width)


def kimi(sizes: Sizes) -> Weights:
    inputs = sizes.width * sizes.area("merge_kernel_size")
    norm = layer_norm(sizes.wrapper.size("projection_hidden_size", 1152))
    return norm + chain("projector", inputs, inputs, sizes.text_width, bias=True)


def paddle(sizes: Sizes) -> Weights:
    return [
        *layer_norm(sizes.width),
        *chain("projector", merged_width(sizes), merged_width(sizes), sizes.text_width, bias=True),
    ]


def minimax(sizes: Sizes) -> Weights:
    inner, text = sizes.wrapper.size("projector_hidden_size", 6144), sizes.text_width
    merged = sizes.wrapper.size("merged_hidden_size", text * sizes.area("spatial_merge_size"))
    return chain("projector", sizes.width, inner, text, bias=True) + chain("merger", merged, inner, text, bias=True)


def ernie(sizes: Sizes) -> Weights:
    width, text = merged_width(sizes), sizes.text_width
    spatial = chain("spatial", width, width, width, bias=True)
    temporal = chain("temporal", width * sizes.own.size("temporal_merge_size"), width, width, bias=True)
    return [
        *spatial,
        *temporal,
        *stacked(2, layer_norm(width)),
        *linear(Role.ENCODER, width, text, bias=True, name="projector"),
        *rms_norm(text),
    ]


def step(sizes: Sizes) -> Weights:
    width, kernel = sizes.width, 3 * 3
    return [
        *linear(Role.ENCODER, kernel * width, 2 * width, bias=True, name="downsample 1"),
        *linear(Role.ENCODER, kernel * 2 * width, 4 * width, bias=True, name="downsample 2"),
        *linear(Role.ENCODER, 4 * width, sizes.text_width, sizes.wrapper.flag("projector_bias"), name="projector"),
    ]


def _visual_words(sizes: Sizes, tokenizer: Config, width: int) -> Weights:
    """Patches become a distribution over visual words, which have an embedding of their own."""
    vocabulary = tokenizer.size("vocab_size")
    words = vocabulary - tokenizer.count("num_visual_indicator_tokens")
    if words < 1:
        tokenizer.reject("vocab_size", vocabulary, "more than num_visual_indicator_tokens")
    inputs = sizes.width * replace(sizes, own=tokenizer).area("hidden_stride")
    head = linear(Role.ENCODER, inputs, words, name="visual head") + layer_norm(words)
    return head + tensor("visual embedding", vocabulary, width)


def ovis(sizes: Sizes) -> Weights:
    return _visual_words(sizes, sizes.own, sizes.wrapper.size("hidden_size", 1536))


def ovis_tokenizer(sizes: Sizes) -> Weights:
    defaults = {"vocab_size": 16384, "hidden_stride": 1, "num_visual_indicator_tokens": 5}
    return _visual_words(sizes, sizes.wrapper.section("visual_tokenizer_config", defaults), sizes.text_width)


def ovis2_5(sizes: Sizes) -> Weights:
    words = sizes.wrapper.size("visual_vocab_size", sizes.own.size("vocab_size", 65536))
    stated = {
        "vocab_size": words,
        "hidden_stride": sizes.own.size("hidden_stride", 2),
        "num_visual_indicator_tokens": 4,
    }
    return _visual_words(sizes, sizes.own.overlaid(stated), sizes.text_width)


def gemma3n(sizes: Sizes) -> Weights:
    tokens = tensor("tokens", sizes.own.size("vocab_size", 128), sizes.width)
    return tokens + stacked(2, rms_norm(sizes.width)) + single(bias=False)(sizes)


def janus(sizes: Sizes) -> Weights:
    return deep("projector", sizes.width, sizes.own.size("projection_dim"), sizes.own.size("depth"))


def half_width(sizes: Sizes) -> Weights:
    return linear(Role.ENCODER, sizes.width, sizes.text_width // 2, bias=True, name="projector")


def deepseek_ocr(sizes: Sizes) -> Weights:
    """It reads the outputs of both encoders, which are equally wide."""
    projector = linear(Role.ENCODER, 2 * sizes.width, sizes.text_width, bias=True, name="projector")
    return projector + tensor("separators", 2, sizes.text_width)


def phi3(sizes: Sizes) -> Weights:
    return two_layers(sizes, 4 * sizes.width) + tensor("separators", 2, 4 * sizes.width)


def phi4_vision(sizes: Sizes) -> Weights:
    return two_layers(sizes) + tensor("separators", 2, sizes.width)


def phi4_audio(sizes: Sizes) -> Weights:
    """One projector for speech alone and one for speech beside an image."""
    return stacked(2, two_layers(sizes, sizes.width * sizes.own.size("downsample_rate")))


def voxtral(sizes: Sizes) -> Weights:
    return two_layers(sizes, sizes.own.size("intermediate_size"), bias=False)


def flamingo(sizes: Sizes) -> Weights:
    return two_layers(sizes, bias=sizes.wrapper.flag("projector_bias", True))


def glm_audio(sizes: Sizes) -> Weights:
    return chain("projector", sizes.own.size("intermediate_size"), 2 * sizes.text_width, sizes.text_width, bias=True)
