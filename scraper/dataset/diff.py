"""What was added, removed, renamed and corrected between two lists of records."""

from collections.abc import Iterable, Iterator, Sequence
from math import isclose
from typing import Any

from pydantic import BaseModel

from scraper.common.ids import key_of
from scraper.common.times import as_hub_time
from scraper.dataset.upgrade import ABILITY_KEYS
from scraper.records.headline import far_apart
from scraper.schema.history import FieldChange
from scraper.schema.record import Record

# These move without the model's figures being any different.
_NOISE = {
    *("downloads", "downloads_all_time", "likes", "last_modified", "revision", "stale", "provenance", "aliases"),
    *("copies", "hosted", "counts.stated.line", "context.line", "chat_template", "commercial_terms"),
}
_MAX_CHANGES_SHOWN = 4
# A checkpoint's files are larger than its tensors by their headers.
_MAX_SHARE_OF_HEADERS = 1e-4
_WEIGHT_KEYS = ("weight_bytes", "weight_bytes_source", "loaded_bytes")


class Entry(BaseModel):
    id: str
    parameters_billion: float | None
    param_source: str | None


class Change(BaseModel):
    field: str
    old: Any
    new: Any


class Correction(BaseModel):
    id: str
    changes: list[Change]  # a rename is among them, as a change of `id`
    jump: bool  # the headline moved by more than 30%
    renamed_from: str | None


class Diff(BaseModel):
    added: list[Entry]
    removed: list[Entry]
    corrected: list[Correction]


def compare(old: Iterable[Record], new: Iterable[Record]) -> Diff:
    before, after = ({key_of(record.id): record for record in records} for records in (old, new))
    added, changes = [], {}
    for key, record in after.items():
        former_keys = (key_of(name) for name in reversed(record.aliases) if key_of(name) not in after)
        last = next((before.pop(name) for name in (key, *former_keys) if name in before), None)
        if last:
            changes[record.id] = _changed_fields(last, record)
        else:
            added.append(_entry(record))
    return Diff(added=added, removed=list(map(_entry, before.values())), corrected=corrections(changes))


def corrections(changes_by_id: dict[str, list[Change]]) -> list[Correction]:
    """One for each model that has changes, the jumps first."""
    found = []
    for model_id, changes in changes_by_id.items():
        by_field = {change.field: change for change in changes}
        size, name = by_field.get("parameters_billion"), by_field.get("id")
        jump = bool(size and size.old is not None and size.new is not None and far_apart(size.new, size.old))
        if changes:
            found.append(Correction(id=model_id, changes=changes, jump=jump, renamed_from=name.old if name else None))
    return sorted(found, key=lambda correction: not correction.jump)


def describe_changes(changes: Sequence[Change | FieldChange]) -> str:
    phrases = [_describe(change) for change in changes[:_MAX_CHANGES_SHOWN]]
    if len(changes) > _MAX_CHANGES_SHOWN:
        phrases.append(f"and {len(changes) - _MAX_CHANGES_SHOWN} more")
    return ", ".join(phrases)


def _describe(change: Change | FieldChange) -> str:
    if change.old == change.new or any(isinstance(value, dict | list | tuple) for value in (change.old, change.new)):
        return f"{change.field} changed"
    return f"{change.field} {_show(change.old)} -> {_show(change.new)}"


def _show(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return f"{value:g}" if isinstance(value, float) else str(value)


def _entry(record: Record) -> Entry:
    return Entry(id=record.id, parameters_billion=record.parameters_billion, param_source=record.param_source)


def _changed_fields(old: Record, new: Record) -> list[Change]:
    if old is new:
        return []
    was, now = dict(old := _without_change_of_measure(old, new)), dict(new)
    keys = {key for key in was | now if key not in _NOISE and was.get(key) != now.get(key)}
    if old.provenance.reasons is None:  # to learn these for the first time changes nothing about the model
        keys -= {"conversational", *(key for key in ABILITY_KEYS if was[key] is None)}
    if old.gated is None:
        keys.discard("gated")
    if old.provenance.origin == "hub" and old.revision is None and new.revision:
        # A shipped record is being read for the first time, which fills its gaps and ends the warnings about them.
        keys -= {"warnings", *(key for key in keys if was.get(key) is None)}
        keys -= {"counts", "memory", "compute"} if old.structure is None else set()
    if "created_at" in keys and new.created_at and as_hub_time(old.created_at) == new.created_at:
        keys.remove("created_at")  # the same time, in today's form
    if "id" in keys:
        keys -= {"name", "huggingface_url"}  # these follow from it
    return list(_changes(old.model_dump(include=keys), new.model_dump(include=keys), "")) if keys else []


def _without_change_of_measure(old: Record, new: Record) -> Record:
    """The same weights may be measured by their files in one run, and by their tensors in the next."""
    was, now = old.memory, new.memory
    is_same_size = isclose(was.weight_bytes or 0, now.weight_bytes or 0, rel_tol=_MAX_SHARE_OF_HEADERS)
    if was.weight_bytes_source == now.weight_bytes_source or not is_same_size:
        return old
    return old.model_copy(update={"memory": was.model_copy(update={key: getattr(now, key) for key in _WEIGHT_KEYS})})


def _changes(old: Any, new: Any, path: str) -> Iterator[Change]:
    if path in _NOISE or old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _changes(old.get(key), new.get(key), f"{path}.{key}" if path else key)
    else:
        yield Change(field=path, old=old, new=new)
