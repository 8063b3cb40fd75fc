"""Strangers' regular expressions, matched without letting them hang us."""

import re
from collections.abc import Iterable
from math import prod

from pydantic_core import SchemaError, SchemaValidator, core_schema

from scraper.common.errors import BadInputError

_MAX_CHARACTERS = 100_000
# Matching takes at most a step for each state and character. Real configs need a hundredth of this.
_MAX_STEPS = 500_000_000
_REPEAT = re.compile(r"\{[\s,]*(?:\d+\s*,\s*)?(\d+)[\s,]*\}")
_UNSAFE = "A target in quantization_config is not a pattern that can be matched safely"


class Budget:
    """The work that one config's patterns may still cause."""

    def __init__(self) -> None:
        self._steps = _MAX_STEPS

    def spend(self, steps: int) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise BadInputError("The patterns in quantization_config are too many or too intricate to match safely")


class Patterns:
    """Each matches from the start of a line."""

    def __init__(self, patterns: Iterable[str], budget: Budget | None = None) -> None:
        listed = sorted(patterns)
        if sum(map(len, listed)) > _MAX_CHARACTERS:
            raise BadInputError(f"quantization_config has over {_MAX_CHARACTERS:,} characters of patterns")
        self._budget = budget
        self._states = sum(len(pattern) * prod(map(_times, _REPEAT.findall(pattern))) for pattern in listed)
        joined = "|".join(f"(?:{pattern})" for pattern in listed)
        # Unlike `re`, pydantic's engine never backtracks.
        schema = core_schema.str_schema(pattern=f"(?m)^(?:{joined})", regex_engine="rust-regex")
        try:
            self._validator = SchemaValidator(schema) if listed else None
        except (SchemaError, UnicodeError):
            raise BadInputError(_UNSAFE) from None

    def match(self, lines: str) -> bool:
        if self._budget:
            self._budget.spend(self._states * len(lines))
        return self._validator is not None and self._validator.isinstance_python(lines)


def _times(digits: str) -> int:
    return max(1, int(digits[:9]))
