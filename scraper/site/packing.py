"""Dataclasses as JSON tables in which every distinct object is one row. js/plan/unpack.js reads them."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from operator import attrgetter, sub
from typing import Any, get_args, get_type_hints

from pydantic_core import to_json

# Larger figures are bytes or FLOPs, whose fractions would double the files' size.
_WHOLE_FROM = 10_000


class Tables:
    """One table for each class. A field that holds dataclasses has their row numbers."""

    def __init__(self) -> None:
        self._tables: dict[type, _Table] = {}

    def add(self, value: object) -> int:
        return self.table_of(type(value)).add(value)

    def table_of(self, kind: type) -> "_Table":
        if kind not in self._tables:
            self._tables[kind] = _Table(kind, self)
        return self._tables[kind]

    def as_json(self) -> dict[str, Any]:
        """By column, so that like values lie together for gzip."""
        return {
            kind.__name__: {"fields": each.fields, "columns": list(zip(*each.rows, strict=True))}
            for kind, each in self._tables.items()
        }


class _Table:
    def __init__(self, kind: type, tables: Tables) -> None:
        hints = get_type_hints(kind)
        held = {each.name: next(_dataclasses_in(hints[each.name]), None) for each in fields(kind)}
        self.fields = {name: inner and inner.__name__ for name, inner in held.items()}
        self.rows: list[list[object]] = []
        self._values_of = attrgetter(*held)
        self._references = [(at, tables.table_of(inner)) for at, inner in enumerate(held.values()) if inner]
        self._fractions = [at for at, name in enumerate(held) if "float" in str(hints[name]) and not held[name]]
        self._by_content: dict[bytes, int] = {}
        self._by_identity: dict[int, tuple[int, object]] = {}  # holds each object, so that its id stays its own

    def add(self, value: object) -> int:
        if id(value) not in self._by_identity:
            row = list(self._values_of(value))
            for at, table in self._references:
                row[at] = row[at] and table.refer(row[at])
            for at in self._fractions:
                row[at] = _shortened(row[at])
            number = self._by_content.setdefault(to_json(row), len(self.rows))
            if number == len(self.rows):
                self.rows.append(row)
            self._by_identity[id(value)] = number, value
        return self._by_identity[id(value)][0]

    def refer(self, value: object) -> object:
        """A list becomes the steps between its distinct rows, with their order if it repeats. Both compress well."""
        if not isinstance(value, list | tuple):
            return self.add(value)
        distinct = dict(zip(map(id, value), value, strict=True))
        numbers = list(map(self.add, distinct.values()))
        steps = list(map(sub, numbers, [0, *numbers]))
        if len(distinct) == len(value):
            return steps
        letters = {identity: chr(ord("a") + place) for place, identity in enumerate(distinct)}
        return {"steps": steps, "order": "".join(map(letters.__getitem__, map(id, value)))}


def _dataclasses_in(hint: Any) -> Iterator[type]:
    if isinstance(hint, type) and is_dataclass(hint):
        yield hint
    for argument in get_args(hint):
        yield from _dataclasses_in(argument)


def _shortened(value: object) -> object:
    if type(value) is float:
        return round(value) if value >= _WHOLE_FROM else value
    return {key: _shortened(each) for key, each in value.items()} if type(value) is dict else value
