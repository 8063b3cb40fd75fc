"""Weights, traits, and the ways in which parts combine."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Protocol, TypeVar

from scraper.resolve.config import Config
from scraper.schema.architecture import Block, Kind, State, Weight
from scraper.schema.roles import Role

Part = Callable[[Config], list[Block]]
# A trait is a constant, the name of the field that gives it, or a rule.
Switch = bool | str | Callable[[Config], bool]
Size = int | str | Callable[[Config], int]


class _Switches(Protocol):
    def flag(self, name: str) -> bool: ...


# A decoder's parts read a `Config` and give blocks; an encoder's read its `Sizes` and give weights.
_Reader = TypeVar("_Reader", bound=_Switches)
_Item = TypeVar("_Item")
_AnyPart = Callable[[_Reader], list[_Item]]


def is_on(switch: bool | str | Callable[[_Reader], bool], config: _Reader) -> bool:
    if isinstance(switch, bool):
        return switch
    return config.flag(switch) if isinstance(switch, str) else switch(config)


def size_of(size: Size, config: Config) -> int:
    if isinstance(size, int):
        return size
    return config.size(size) if isinstance(size, str) else size(config)


def optional(name: str) -> Callable[[Config], int]:
    """A size that is zero where the config leaves it out."""
    return lambda config: config.count(name)


def either(name: str, otherwise: Size) -> Callable[[Config], int]:
    return lambda config: config.count(name) or size_of(otherwise, config)


def given(name: str) -> Callable[[Config], bool]:
    return lambda config: bool(config.get(name))


def linear(role: Role, inputs: int, outputs: int, bias: bool = False, name: str = "") -> list[Weight]:
    """A matrix, with its bias if it has one. It is named after its role unless it has a name."""
    matrix = Weight(name or role.replace("_", " "), (inputs, outputs), role)
    return [matrix, Weight(f"{matrix.name} bias", (outputs,), Role.BIAS)] if bias else [matrix]


def tensor(name: str, *shape: int, bias: bool = False, role: Role = Role.OTHER) -> list[Weight]:
    """A weight that no matmul uses. Its bias runs along the first axis."""
    weight = Weight(name, shape, role)
    return [weight, Weight(f"{name} bias", shape[:1], Role.BIAS)] if bias else [weight]


def norm(name: str, *shape: int, bias: bool = False) -> list[Weight]:
    return tensor(name, *shape, bias=bias, role=Role.NORM)


def convolution(channels: int, kernel: int, bias: bool = False) -> list[Weight]:
    return tensor("convolution", channels, kernel, bias=bias, role=Role.CONVOLUTION)


def block(kind: Kind, name: str, weights: Iterable[Weight], repeat: int = 1, state: State | None = None) -> list[Block]:
    return [Block(kind, name, tuple(weights), repeat, state=state)]


def nothing(config: object) -> list[_Item]:
    return []


def when(
    switch: bool | str | Callable[[_Reader], bool],
    part: _AnyPart[_Reader, _Item],
    otherwise: _AnyPart[_Reader, _Item] = nothing,
) -> _AnyPart[_Reader, _Item]:
    return lambda config: (part if is_on(switch, config) else otherwise)(config)


def together(*parts: _AnyPart[_Reader, _Item]) -> _AnyPart[_Reader, _Item]:
    return lambda config: [found for part in parts for found in part(config)]


def repeated(times: int, part: Part) -> Part:
    return lambda config: [replace(found, repeat=times * found.repeat) for found in part(config)]


def reused(part: Part, stored: int, uses: int) -> Part:
    """A part that runs `uses` times on only `stored` sets of weights."""

    def blocks(config: Config) -> list[Block]:
        again = repeated(uses - stored, part)(config) if uses > stored else []
        return repeated(min(stored, uses), part)(config) + [
            replace(found, name=f"{found.name}, reused", weights=tuple(replace(w, tied=True) for w in found.weights))
            for found in again
        ]

    return blocks
