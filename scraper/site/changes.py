"""The history as the feed and the view of what changed read it: newest first, with each model's latest id."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from scraper.common.ids import key_of
from scraper.common.times import parse_moment
from scraper.schema.history import Event
from scraper.site.wording import WORDING_FILE, render_wording

RECENT_FILE, REMOVED_FILE = "history/recent.json", "history/removed.json"
RECENT_OF_EACH_KIND = 1000

_KIND_ORDER = ("added", "removed", "renamed", "corrected")


@dataclass
class Timeline:
    """One model's events under all its ids, oldest first."""

    events: list[Event] = field(default_factory=list)

    @property
    def latest_id(self) -> str:
        return self.events[-1].id

    @property
    def ids(self) -> list[str]:
        return list(dict.fromkeys(name for event in self.events for name in (event.renamed_from, event.id) if name))


@dataclass(frozen=True)
class DatedEvent:
    moment: datetime
    event: Event
    latest_id: str


def timelines(history: Sequence[Event]) -> dict[str, Timeline]:
    """By `key_of` the latest id. A new model that takes over a renamed one's id starts its own timeline."""
    found: dict[str, Timeline] = defaultdict(Timeline)
    for event in history:
        earlier = found.pop(key_of(event.renamed_from), Timeline()).events if event.renamed_from else []
        found[key_of(event.id)].events += [*earlier, event]
    return dict(found)


def newest_first(history: Sequence[Event]) -> list[DatedEvent]:
    """Within one refresh, additions come first, and a corrected size comes before other corrections."""
    dated = [
        DatedEvent(moment, event, timeline.latest_id)
        for timeline in timelines(history).values()
        for event in timeline.events
        if (moment := parse_moment(event.at))
    ]

    def order(each: DatedEvent) -> tuple[float, int, bool, str]:
        is_resized = any("parameters" in change.field for change in each.event.changes)
        return -each.moment.timestamp(), _KIND_ORDER.index(each.event.change), not is_resized, key_of(each.event.id)

    return sorted(dated, key=order)


def split_at_limit(events: Sequence[DatedEvent], limit: int) -> tuple[list[DatedEvent], list[DatedEvent]]:
    """The first `limit` of each kind, and the rest. So a recount of every model never pushes an addition out."""
    seen: Counter[str] = Counter()
    kept: list[DatedEvent] = []
    rest: list[DatedEvent] = []
    for each in events:
        seen[each.event.change] += 1
        (kept if seen[each.event.change] <= limit else rest).append(each)
    return kept, rest


def render_changes(history: Sequence[Event]) -> dict[str, bytes]:
    """The page's own files: the recent events by day, the models that stay removed, and the words for both."""
    events = newest_first(history)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for each in events:
        counts[_day(each)][each.event.change] += 1
    days = defaultdict(list)
    for each in split_at_limit(events, RECENT_OF_EACH_KIND)[0]:
        days[_day(each)].append(each.event.model_dump(exclude_defaults=True) | {"latest_id": each.latest_id})
    recent = {
        "counts": sum(counts.values(), Counter[str]()),
        "days": [{"day": day, "counts": counts[day], "events": listed} for day, listed in days.items()],
    }
    removed = [
        last.model_dump(exclude_defaults=True) | {"ids": timeline.ids}
        for timeline in timelines(history).values()
        if (last := timeline.events[-1]).change == "removed"
    ]
    files = {RECENT_FILE: recent, REMOVED_FILE: removed}
    texts = {name: json.dumps(content, separators=(",", ":")).encode() for name, content in files.items()}
    return texts | {WORDING_FILE: render_wording()}


def _day(each: DatedEvent) -> str:
    return each.moment.date().isoformat()
