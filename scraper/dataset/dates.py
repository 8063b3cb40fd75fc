"""Dates, times and spans, as files hold them and people type them."""

from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

from scraper.common.units import Since


def timestamp() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def parse_date(value: object) -> date:
    """The day of a date or time, or of one written in ISO 8601."""
    moment = value
    if isinstance(value, str):
        with suppress(ValueError):
            moment = datetime.fromisoformat(value)
    if not isinstance(moment, date):
        raise ValueError(f"{value!r} is not a date; write it like 2025-01-31")
    return moment.date() if isinstance(moment, datetime) else moment


def start_of(since: Since) -> datetime:
    return datetime.now(UTC) - since if isinstance(since, timedelta) else datetime.combine(since, time(), UTC)
