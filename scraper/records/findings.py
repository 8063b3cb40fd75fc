"""A value of a record together with the evidence for it."""

from typing import Any, NamedTuple


class Finding(NamedTuple):
    value: Any
    reason: str  # a clause, which `explain` shows
