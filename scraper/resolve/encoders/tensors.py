"""The tensors of common modules. They have the role `ENCODER`, since a text token never passes through one.

A convolution is a linear layer with its kernel's area multiplied into the inputs.
"""

from collections.abc import Iterable
from itertools import pairwise

from scraper.resolve.config import Config
from scraper.resolve.parts.base import linear, norm, tensor
from scraper.schema.architecture import Weight
from scraper.schema.roles import Role

Weights = list[Weight]
_MAX_STAGES = 16


def chain(name: str, *widths: int, bias: bool = False) -> Weights:
    """Linear layers one after another, from the first width to the last."""
    steps = enumerate(pairwise(widths), 1)
    return [weight for number, step in steps for weight in linear(Role.ENCODER, *step, bias, name=f"{name} {number}")]


def deep(name: str, inputs: int, width: int, layers: int) -> Weights:
    """An MLP of any depth, with biases."""
    later = linear(Role.ENCODER, width, width, bias=True, name=f"{name}, later layers")
    return linear(Role.ENCODER, inputs, width, bias=True, name=name) + stacked(layers - 1, later)


def gated_mlp(name: str, inputs: int, width: int, outputs: int, bias: bool = False) -> Weights:
    return linear(Role.ENCODER, inputs, width, bias, name=f"{name} gate") + chain(
        name, inputs, width, outputs, bias=bias
    )


def attention(name: str, width: int, inner: int, kv: int, *, bias: bool = False, context: int | None = None) -> Weights:
    """`inner` and `kv` span all heads. Keys and values read a `context` of another width, if one is given."""
    return [
        *linear(Role.ENCODER, width, inner, bias, name=f"{name} query"),
        *linear(Role.ENCODER, context or width, kv, bias, name=f"{name} key"),
        *linear(Role.ENCODER, context or width, kv, bias, name=f"{name} value"),
        *linear(Role.ENCODER, inner, width, bias, name=f"{name} output"),
    ]


def layer_norm(width: int) -> Weights:
    return norm("norm", width, bias=True)


def rms_norm(width: int) -> Weights:
    return norm("norm", width)


def stacked(count: int, weights: Iterable[Weight]) -> Weights:
    """`count` copies of each tensor, along a new first axis."""
    return [Weight(weight.name, (count, *weight.shape), weight.role) for weight in weights if count]


def position_table(*shape: int) -> Weights:
    return tensor("positions", *shape, role=Role.POSITIONS)


def stages(config: Config, key: str) -> list[int]:
    """A size for each stage of a convolutional network."""
    sizes = config.integers(key) or []
    if not 0 < len(sizes) <= _MAX_STAGES:
        config.reject(key, config.get(key), f"a list of 1 to {_MAX_STAGES} sizes")
    return [config.overlaid({key: size}).size(key) for size in sizes]
