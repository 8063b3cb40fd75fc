"""An encoder that we don't know, sized as a plain ViT from whichever keys it has, or from its backbone's name."""

import re
from typing import Any

from scraper.common.errors import BadInputError
from scraper.common.jsonio import Json
from scraper.resolve.config import Config
from scraper.resolve.encoders.merging import merged_width
from scraper.resolve.encoders.parts import patch_positions, patches
from scraper.resolve.encoders.projectors import two_layers
from scraper.resolve.encoders.tensors import Weights, chain
from scraper.resolve.encoders.traits import Encoder, Layer, Sizes, vit_sizes
from scraper.resolve.parts.base import tensor
from scraper.schema.roles import Role

# A key that holds an encoder's section, or names an encoder that is kept elsewhere.
_ENCODER_KEY = re.compile(
    r"(?:\w{0,30}_)?(?:vision|visual|vit|image|img|video|audio|speech|sound|whisper|vq|tts|talker|\w{0,9}2wav)"
    r"(?:_(?:tower|encoder|model|backbone|processor|tokenizer))?(?:_(?:config|cfg|args))?"
    r"|encoder_config"
)
_SPELLINGS = {
    "hidden_size": (
        *("embed_dim", "hidden_size", "vt_hidden_size", "d_model", "width", "hidden_dim", "image_emb_dim", "n_state"),
        *("enc_dim", "attention_dim"),
    ),
    "num_hidden_layers": (
        *("num_hidden_layers", "depth", "encoder_layers", "num_layers", "layers", "num_blocks", "n_layer", "n_layers"),
        *("vt_num_hidden_layers", "conf_num_hidden_layers", "image_num_layers", "enc_n_layers"),
    ),
    "intermediate_size": ("intermediate_size", "vt_intermediate_size", "encoder_ffn_dim", "image_mlp_dim", "mlp_dim"),
}
_GATING_ACTIVATIONS = ("silu", "swiglu")
_MAX_SECTION_DEPTH = 2
_MAX_ENCODERS = 4

# A ViT's name gives its size class: width, MLP width and layers.
_VIT_NAME = re.compile(r"vit|clip|siglip|dino|eva")
_VIT_CLASSES = {
    r"so400m": (1152, 4304, 27),
    r"internvit-6b": (3200, 12800, 45),
    r"giant|vit.g\b": (1408, 6144, 40),
    r"huge|vit.h\b": (1280, 5120, 32),
    r"large|vit.l\b|clip.l\b|internvit-300m": (1024, 4096, 24),
    r"base|vit.b\b": (768, 3072, 12),
}
# Convolutional backbones have no such sizes. These are their output width, and the parameters that timm builds.
_CONVOLUTIONAL = {r"fastvit_mci3|mobileclip_l": (3072, 122_714_208), r"mobilenetv5_300m": (2048, 294_126_912)}


def encoder_keys(wrapper: Config) -> list[str]:
    """The keys that show an encoder."""
    return [
        key
        for key, value in wrapper.values.items()
        if value and type(value) in (dict, str) and _ENCODER_KEY.fullmatch(key)
    ]


def approximate(value: Any, depth: int = 0) -> list[Encoder]:
    """The encoders that a key's value describes, each with its sizes as its defaults."""
    if isinstance(value, str):
        return _named(value[:200].lower())
    if not isinstance(value, dict) or depth > _MAX_SECTION_DEPTH:
        return []
    if sized := _sized(value):
        return [sized]
    inner = [found for part in value.values() if isinstance(part, dict) for found in approximate(part, depth + 1)]
    named = [found for part in value.values() if isinstance(part, str) for found in approximate(part)]
    return inner[:_MAX_ENCODERS] or named[:1]


def _sized(section: Json) -> Encoder | None:
    own = Config(section, spellings=_SPELLINGS)
    try:
        width, layers = own.size("hidden_size"), own.size("num_hidden_layers")
        mlp = own.size("intermediate_size", int(width * own.number("mlp_ratio", 4)))
        pixels = {
            key: own.size(key)
            for key in ("patch_size", "image_size", "spatial_merge_size")
            if type(own.get(key)) is int
        }
    except BadInputError:
        return None
    layer = Layer(gated=own.get("hidden_act") in _GATING_ACTIVATIONS or own.states("dense_act_fn"))  # T5's key
    return Encoder(vit_sizes(width, mlp, layers, 1, **pixels), (_stem, _projector), layer)


def _named(name: str) -> list[Encoder]:
    for pattern, (width, parameters) in _CONVOLUTIONAL.items():
        if re.search(pattern, name):
            return [Encoder({"hidden_size": width, "parameters": parameters}, (_whole, two_layers), layer=None)]
    classes = [sizes for pattern, sizes in _VIT_CLASSES.items() if re.search(pattern, name.replace("_", "-"))]
    return [Encoder(vit_sizes(*classes[0], 1), (two_layers,))] if classes and _VIT_NAME.search(name) else []


def _whole(sizes: Sizes) -> Weights:
    return tensor("backbone", sizes.own.size("parameters"), role=Role.ENCODER)


def _projector(sizes: Sizes) -> Weights:
    if not sizes.own.states("spatial_merge_size"):
        return two_layers(sizes)
    return chain("projector", merged_width(sizes), merged_width(sizes), sizes.text_width, bias=True)


def _stem(sizes: Sizes) -> Weights:
    if not sizes.own.states("patch_size"):
        return []
    return patches(bias=True)(sizes) + (patch_positions(sizes) if sizes.own.states("image_size") else [])
