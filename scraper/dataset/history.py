"""changes.jsonl: a line for each model that a refresh added, corrected, renamed or removed."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from pydantic import ValidationError

from scraper.common.errors import BadInputError, CensusError
from scraper.common.ids import key_of
from scraper.common.jsonio import parse_object
from scraper.common.times import parse_moment
from scraper.dataset.diff import Change, Diff, Entry, compare, corrections
from scraper.dataset.userfiles import describe_faults
from scraper.schema.history import AsAdded, Event, FieldChange
from scraper.schema.record import Dataset, Record

_MAX_VALUE_LENGTH = 200


def find_events(before: Iterable[Record], after: Dataset, removal_reasons: Mapping[str, str]) -> Iterator[Event]:
    diff, at = compare(before, after.models), after.metadata.updated_at
    records = {record.id: record for record in after.models}
    for entry in diff.removed:
        yield Event(at=at, change="removed", **dict(entry), reason=removal_reasons.get(key_of(entry.id)))
    for correction in diff.corrected:
        kept = {change.field: change for change in map(_abridge, correction.changes) if change.field != "id"}
        yield Event(
            at=at,
            change="renamed" if correction.renamed_from else "corrected",
            **records[correction.id].model_dump(include=set(Entry.model_fields)),
            renamed_from=correction.renamed_from,
            changes=list(kept.values()),
        )
    for entry in diff.added:
        yield Event(at=at, change="added", **dict(entry), as_added=_as_added(records[entry.id]))


def _as_added(record: Record) -> AsAdded:
    return AsAdded(
        architecture=record.architecture,
        active_parameters_billion=record.active_parameters_billion,
        quantization=record.quantization.format if record.quantization else None,
        max_seq_length=record.max_seq_length,
        license=record.license_name or record.license,
    )


def render_history(events: Iterable[Event]) -> bytes:
    return b"".join(event.model_dump_json(exclude_defaults=True).encode() + b"\n" for event in events)


def parse_history(content: bytes, name: str) -> list[Event]:
    events = []
    for number, line in enumerate(content.splitlines(), 1):
        try:
            if line.strip():
                events.append(Event.model_validate(parse_object(line, "it")))
        except (BadInputError, ValidationError) as error:
            fault = describe_faults(error)[0] if isinstance(error, ValidationError) else "it is not a JSON object"
            raise CensusError(f"{name} is damaged at line {number} ({fault}); repair or delete that line.") from None
    return events


@dataclass
class _Story:
    """One model's events, taken together."""

    is_new: bool
    last: Event
    changes: dict[str, Change] = field(default_factory=dict)
    came_back: bool = False

    def add(self, event: Event) -> None:
        self.came_back |= event.change == "added"
        self.last = event
        rename = [FieldChange(field="id", old=event.renamed_from, new=event.id)] if event.renamed_from else []
        for change in rename + event.changes:
            first = self.changes.pop(change.field, change)
            if _has_no_values(first) or _has_no_values(change):
                self.changes[change.field] = Change(field=change.field, old=None, new=None)
            elif first.old != change.new:
                self.changes[change.field] = Change(field=change.field, old=first.old, new=change.new)


def changes_since(events: Iterable[Event], start: datetime) -> tuple[Diff, dict[str, str]]:
    """The net effect of the events from `start` on, and the reasons for its removals by `key_of` the id."""
    stories: dict[str, _Story] = {}
    for event in events:
        if (moment := parse_moment(event.at)) and moment >= start:
            story = stories.pop(key_of(event.renamed_from or event.id), None) or _Story(event.change == "added", event)
            story.add(event)
            stories[key_of(event.id)] = story
    added, removed, changes = [], [], {}
    for story in stories.values():
        entry = Entry.model_validate(story.last, from_attributes=True)
        if story.last.change == "removed":
            if not story.is_new:
                removed.append(entry)
        elif story.came_back:
            added.append(entry)
        else:
            changes[entry.id] = list(story.changes.values())
    reasons = {key: story.last.reason for key, story in stories.items() if story.last.reason}
    return Diff(added=added, removed=removed, corrected=corrections(changes)), reasons


def _has_no_values(change: Change | FieldChange) -> bool:
    return change.old is None and change.new is None


def _abridge(change: Change) -> FieldChange:
    if change.field.startswith("structure."):
        return FieldChange(field="structure")
    if _is_plain(change.old) and _is_plain(change.new):
        return FieldChange(**dict(change))
    return FieldChange(field=change.field)


def _is_plain(value: Any) -> bool:
    is_flat = all(isinstance(item, str) for item in value) if isinstance(value, list) else True
    return is_flat and not isinstance(value, dict | tuple) and len(str(value)) <= _MAX_VALUE_LENGTH
