"""A flat file's `metadata`, which describes what the settings select."""

from collections.abc import Iterable
from datetime import timedelta
from math import ceil

from scraper.common.ids import publisher_of
from scraper.common.jsonio import Json
from scraper.common.units import BILLION, Since
from scraper.flat.rows import size_of
from scraper.schema.record import Dataset


def describe_selection(
    rows: list[Json],
    dataset: Dataset,
    publishers: Iterable[str],
    *,
    min_params: int | None,
    max_params: int | None,
    since: Since | None,
) -> Json:
    spellings = {publisher_of(record.id): record.id.partition("/")[0] for record in dataset.models}
    vendors = list(dict.fromkeys(spellings.get(name.lower(), name) for name in publishers))
    low, high = _billions(min_params), _billions(max_params)
    # Pages format the maximum as a number, so with no bound it is the largest model's size.
    largest = ceil(max(map(size_of, rows), default=0))
    noun = "vendor" if len(vendors) == 1 else "vendors"
    return {
        "source": dataset.metadata.source,
        "count": len(rows),
        "filter": f"Models from {len(vendors)} {noun}{_size_clause(low, high)}{_age_clause(since)}.",
        "vendors": vendors,
        "paramRange": {"min": low, "max": high or largest},
    }


def _billions(count: int | None) -> float:
    billions = (count or 0) / BILLION
    return int(billions) if billions.is_integer() else billions


def _size_clause(low: float, high: float) -> str:
    if low and high:
        return f", with {low:g}B to {high:g}B parameters"
    if low:
        return f", with at least {low:g}B parameters"
    return f", with at most {high:g}B parameters" if high else ""


def _age_clause(since: Since | None) -> str:
    if not since:
        return ""
    return f", created in the last {since.days} days" if isinstance(since, timedelta) else f", created since {since}"
