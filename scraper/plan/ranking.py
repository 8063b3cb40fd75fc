"""The order in which `fit` and the explorer list models. It says what people tend to choose, and nothing of quality."""

import re
from collections.abc import Sequence
from datetime import date
from math import log2, log10, sqrt
from statistics import median

from scraper.common.ids import key_of
from scraper.schema.record import Record

READING_SPEED = 10  # tokens a second
MAX_USUAL_TTFT = 10  # seconds, after which people turn to something else
THREE_BIT_POINTS = 2  # what such weights cost a model, which then counts as a quarter of its size
_DAYS_FOR_A_POINT, _MAX_AGE_POINTS = 183, 6
_INSTRUCT = re.compile(r"(?<![a-z])(instruct(ed)?|chat|it)(?![a-z])")
_OTHERWISE_TUNED = re.compile(r"(?<![a-z])(think(ing)?|reasoning|sft|dpo|distill|r1|assistant)(?![a-z])")
_BASE = re.compile(r"(?<![a-z])(base|pt|pretrain(ed)?)(?![a-z])")


class Ranking:
    """Points for each model of a dataset. A missing date or number of downloads counts as the dataset's median."""

    def __init__(self, records: Sequence[Record]) -> None:
        days = [day for record in records if (day := _day(record))]
        self._newest, self._usual_day = max(days, default=0), median(days or [0])
        self._usual_downloads = median([record.downloads for record in records if record.downloads] or [0])
        self._with_instruct_sibling = {_stem(record.id) for record in records if _INSTRUCT.search(_name(record.id))}

    def is_base_model(self, record: Record) -> bool:
        """Its name says so, or the dataset has the same name with Instruct, Chat or IT."""
        name = _name(record.id)
        is_marked = _BASE.search(name) or _stem(record.id) in self._with_instruct_sibling
        return bool(is_marked) and not _INSTRUCT.search(name)

    def points(self, record: Record) -> float:
        """One each for twice the size, ten times the downloads, half a year less age, and a sign of being tuned."""
        total, name = record.parameters_billion or 1e-3, _name(record.id)
        size = sqrt(total * (record.active_parameters_billion or total))
        downloads = self._usual_downloads if record.downloads is None else record.downloads
        age = (self._newest - (_day(record) or self._usual_day)) / _DAYS_FOR_A_POINT
        tuned = 1 if record.conversational or _INSTRUCT.search(name) or _OTHERWISE_TUNED.search(name) else 0
        return round(log2(size) + log10(1 + downloads) - min(age, _MAX_AGE_POINTS) + tuned, 3)


def sort_key(is_base_model: bool, speed: float | None, points: float, model_id: str) -> tuple[bool, bool, float, str]:
    """Base models come last. Within each half, those that are too slow to read along come after the others."""
    return is_base_model, speed is not None and speed < READING_SPEED, -points, model_id


def _day(record: Record) -> int | None:
    try:
        return date.fromisoformat((record.created_at or "")[:10]).toordinal()
    except ValueError:
        return None


def _name(model_id: str) -> str:
    return key_of(model_id).rpartition("/")[2]


def _stem(model_id: str) -> str:
    return re.sub(r"[\W_]", "", _INSTRUCT.sub("", key_of(model_id)))
