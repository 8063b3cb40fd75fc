"""Typed reads of a config that remember which key gave each size and what had to be assumed."""

import json
import math
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, NoReturn, cast

from scraper.common import limits
from scraper.common.errors import BadInputError
from scraper.common.jsonio import Json
from scraper.common.text import printable
from scraper.schema.architecture import Dimension

_MAX_ASSUMPTIONS = 100  # a hostile config could otherwise add one for each layer


@dataclass(slots=True)
class Notes:
    """What a reader of the count should know about it."""

    assumptions: dict[str, None] = field(default_factory=dict)  # an ordered set
    exact: bool = True
    cache_unknown: str | None = None
    far_too_low: str | None = None  # why the count may be


class Layer(NamedTuple):
    """What sets one layer apart from the others. Layers that agree in all of it are described once."""

    mixer: str = "full"
    sparse: bool = False
    shares_kv: bool = False  # it reads an earlier layer's keys and values
    shares_index: bool = False  # it reuses the tokens that an earlier layer's indexer chose
    overrides: tuple[tuple[str, int], ...] = ()  # config keys that have another value here


@dataclass(slots=True)
class Config:
    """One object of a config file. A value of the wrong type or range raises `BadInputError` that names its key.

    An omitted key takes its value from `defaults`. A key set to null does not: as in transformers, it means "none" or
    "derive it".
    """

    values: Mapping[str, Any]
    path: str = ""  # such as "text_config."
    defaults: Mapping[str, Any] = field(default_factory=dict)
    spellings: Mapping[str, Sequence[str]] = field(default_factory=dict)  # our name for a field -> its keys
    notes: Notes = field(default_factory=Notes)
    dimensions: dict[str, Dimension] = field(default_factory=dict)
    consulted: set[str] = field(default_factory=set)
    layer: Layer = field(default_factory=Layer)  # the layer being described

    def section(self, key: str, defaults: Mapping[str, Any] | None = None) -> "Config":
        """The object under `key`, empty if there is none. It shares this reader's notes."""
        values = self.get(key)
        if not isinstance(values, dict | None):
            self.reject(key, values, "an object")
        return Config(values or {}, f"{self.path}{key}.", defaults or {}, notes=self.notes)

    def overlaid(self, values: Json) -> "Config":
        """This config with some values replaced, as one layer or part sees it."""
        return replace(self, values=ChainMap(values, cast(Json, self.values))) if values else self

    def at(self, layer: Layer) -> "Config":
        return replace(self.overlaid(dict(layer.overrides)), layer=layer)

    def get(self, name: str) -> Any:
        """The unchecked value of a field, or None."""
        return self._find(name)[1]

    def states(self, name: str) -> bool:
        """Whether the file itself gives the field a value."""
        return any(self.values.get(key) is not None for key in self.spellings.get(name, (name,)))

    def size(self, name: str, default: int | None = None) -> int:
        """A positive whole number. `default` is for one that follows from other sizes."""
        return self._whole(name, default, least=1)

    def count(self, name: str, default: int = 0) -> int:
        """A whole number that may be zero."""
        return self._whole(name, default, least=0)

    def number(self, name: str, default: float | None = None) -> float:
        """A positive factor or ratio."""
        key, value = self._find(name)
        if value is None and default is not None:
            return default
        if type(value) not in (int, float) or not 0 < value <= limits.DIMENSION:
            self.reject(key, value, "a positive number")
        return float(value)

    def flag(self, name: str, default: bool = False) -> bool:
        key, value = self._find(name)
        if value is None:
            return default and key not in self.values
        if value not in (True, False):
            self.reject(key, value, "true or false")
        return bool(value)

    def text(self, name: str) -> str | None:
        key, value = self._find(name)
        if not isinstance(value, str | None):
            self.reject(key, value, "text")
        return value

    def integers(self, name: str) -> list[int] | None:
        return self._list(name, (int, bool), "a list of whole numbers")

    def texts(self, name: str) -> list[str] | None:
        return self._list(name, (str,), "a list of names")

    def objects(self, name: str) -> list[Json] | None:
        return self._list(name, (dict,), "a list of objects")

    def derive(self, **sizes: int) -> None:
        """Record sizes that follow from others, unless a key already gave them."""
        for name, value in sizes.items():
            if name not in self.dimensions:
                self.dimensions[name] = Dimension(value, None)

    def assume(self, assumption: str) -> None:
        """Record an assumption that leaves the count exact."""
        if len(self.notes.assumptions) < _MAX_ASSUMPTIONS:
            self.notes.assumptions[printable(assumption)] = None

    def doubt(self, assumption: str) -> None:
        """Record an assumption that may make the count wrong."""
        self.assume(assumption)
        self.notes.exact = False

    def reject(self, key: str, value: Any, wanted: str) -> NoReturn:
        if value is None:
            raise BadInputError(f"the config gives no {self.path}{key}")
        raise BadInputError(f"the config's {self.path}{key} must be {wanted}, not {_shown(value)}")

    def _find(self, name: str) -> tuple[str, Any]:
        keys = self.spellings.get(name)
        if keys is None:
            self.consulted.add(name)
            return name, self.values[name] if name in self.values else self.defaults.get(name)
        self.consulted.update(keys)
        stated = [key for key in keys if self.values.get(key) is not None]
        if not stated:
            for key in keys:
                if key not in self.values and self.defaults.get(key) is not None:
                    return key, self.defaults[key]
            return next((key for key in keys if key in self.values), keys[0]), None
        first = next((key for key in stated if key in self.defaults), stated[0])  # the family's own spelling
        for other in stated:
            if other != first and self.values[other] != self.values[first]:
                self.doubt(f"{self.path}{first} and {self.path}{other} disagree; the first is used.")
        return first, self.values[first]

    def _whole(self, name: str, default: int | None, least: int) -> int:
        key, found = self._find(name)
        value = default if found is None else found
        if type(value) is float and value.is_integer():
            value = int(value)
        if type(value) is not int or not least <= value <= limits.DIMENSION:
            self.reject(key, value, f"a whole number from {least} to {limits.DIMENSION:,}")
        if value and name not in self.dimensions:
            stated = self.values.get(key) is not None
            self.dimensions[name] = Dimension(value, self.path + key if stated else None)
            if found is not None and not stated:
                self.assume(f"{self.path}{key} is not stated; the family's default is {value}.")
        return value

    def _list(self, name: str, types: tuple[type, ...], wanted: str) -> list[Any] | None:
        key, value = self._find(name)
        if value is None:
            return None
        if not isinstance(value, list) or not set(map(type, value)).issubset(types):
            self.reject(key, value, wanted)
        return value


def _shown(value: Any) -> str:
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "this list"
    if isinstance(value, int) and abs(value) > limits.PARAMETERS:
        return "a number this large"
    if isinstance(value, float) and not math.isfinite(value):
        return "a number that is not finite"
    return printable(json.dumps(value), limit=40)
