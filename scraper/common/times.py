"""Times as records hold them."""

from datetime import UTC, datetime


def parse_moment(text: str | None) -> datetime | None:
    """A time in ISO 8601, as UTC, or None if it isn't one."""
    try:
        moment = datetime.fromisoformat(text or "")
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def as_hub_time(text: str | None) -> str | None:
    """In the Hub's form, 2024-02-19T10:57:45.000Z, or None if it is no time. A bare date is its midnight."""
    moment = parse_moment(text)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z") if moment else None
