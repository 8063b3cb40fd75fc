"""The ways in which encoders, and the wrappers that join them to a decoder, differ."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from scraper.resolve.config import Config
from scraper.resolve.encoders.tensors import Weights, chain, gated_mlp, layer_norm, rms_norm, stacked
from scraper.resolve.parts.base import Switch, is_on, linear
from scraper.schema.roles import Role


@dataclass(frozen=True, slots=True)
class Sizes:
    """What a part of an encoder may read."""

    own: Config  # the encoder's section
    wrapper: Config
    decoder: Config

    @property
    def width(self) -> int:
        return self.own.size("hidden_size")

    @property
    def text_width(self) -> int:
        return self.decoder.size("hidden_size")

    @property
    def heads(self) -> int:
        return self.own.size("num_attention_heads")

    @property
    def head_dim(self) -> int:
        if self.width % self.heads:
            self.own.doubt(f"The width in {self.own.path[:-1]} is not a multiple of its number of heads.")
        return self.width // self.heads

    def flag(self, name: str) -> bool:
        return self.own.flag(name)

    def area(self, key: str) -> int:
        height, width = self.sides(key)
        return height * width

    def sides(self, key: str) -> tuple[int, int]:
        """A size given as one number or as a pair."""
        value = self.own.get(key)
        pair = value if isinstance(value, list) and len(value) == 2 else None
        first, second = (self.own.overlaid({key: side}) for side in pair) if pair else (self.own, self.own)
        return first.size(key), second.size(key)


Part = Callable[[Sizes], Weights]


@dataclass(frozen=True, slots=True)
class Layer:
    """A transformer layer. The defaults are the original ViT's."""

    norm: Callable[[int], Weights] = layer_norm
    norms: int = 2
    qkv_bias: Switch = True
    key_bias: bool = True  # False where the key alone has none
    output_bias: Switch = True
    mlp_bias: Switch = True
    gated: bool = False
    grouped: bool = False  # reads num_key_value_heads
    free_head_dim: bool = False  # reads head_dim
    head_norms: bool = False  # on each head's query and key
    mlp_key: str = "intermediate_size"  # or mlp_ratio, a multiple of the width

    def __call__(self, sizes: Sizes) -> Weights:
        width, bias = sizes.width, is_on(self.qkv_bias, sizes.own)
        head_dim = sizes.own.size("head_dim") if self.free_head_dim else sizes.head_dim
        inner = sizes.heads * head_dim
        kv = sizes.own.size("num_key_value_heads") * head_dim if self.grouped else inner
        return [
            *linear(Role.ENCODER, width, inner, bias, name="query"),
            *linear(Role.ENCODER, width, kv, bias and self.key_bias, name="key"),
            *linear(Role.ENCODER, width, kv, bias, name="value"),
            *linear(Role.ENCODER, inner, width, is_on(self.output_bias, sizes.own), name="output"),
            *stacked(2 if self.head_norms else 0, rms_norm(head_dim)),
            *self._mlp(sizes),
            *stacked(self.norms, self.norm(width)),
        ]

    def _mlp(self, sizes: Sizes) -> Weights:
        width, own, key = sizes.width, sizes.own, self.mlp_key
        inner = int(width * own.number(key)) if key == "mlp_ratio" else own.size(key)
        mlp = gated_mlp if self.gated else chain
        return mlp("mlp", width, inner, width, bias=is_on(self.mlp_bias, sizes.own))


@dataclass(frozen=True, slots=True)
class Encoder:
    """A stack of equal layers and the parts around it."""

    defaults: Mapping[str, Any]
    parts: tuple[Part, ...]
    layer: Part | None = field(default_factory=Layer)
    spellings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # Keys that the publisher's own code reads but transformers does not, with the value that transformers builds.
    expects: Mapping[str, Any] = field(default_factory=dict)

    def with_defaults(self, **defaults: Any) -> "Encoder":
        return replace(self, defaults={**self.defaults, **defaults})


@dataclass(frozen=True, slots=True)
class AttachedEncoder:
    """An encoder in a wrapper, with the projector that leads from it to the decoder."""

    encoder: Encoder
    projector: tuple[Part, ...] = ()
    key: str | None = "vision_config"  # a dot reaches into a section; None where the sizes stand in the wrapper itself
    choices: Mapping[str, Encoder] | None = None  # by the section's model_type, where the wrapper heeds that
    optional: bool = False  # a config may leave the section out to go without
    copies: int = 1  # of the encoder; they share the projector
    built_in: bool = False  # its sizes are in the model's code, whatever stands under the key
    switch: str | None = None  # the wrapper's key that turns it off

    @property
    def path(self) -> list[str]:
        return self.key.split(".") if self.key else []


def vit_sizes(width: int, mlp: int, layers: int, heads: int, **more: Any) -> dict[str, Any]:
    """An encoder's defaults."""
    sizes = {"hidden_size": width, "intermediate_size": mlp, "num_hidden_layers": layers, "num_attention_heads": heads}
    return sizes | more
