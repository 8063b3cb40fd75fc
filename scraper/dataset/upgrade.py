"""Earlier datasets, and files with flat keys only, in today's format and with nothing lost."""

import json
from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from scraper.common.jsonio import Json
from scraper.schema.loading import Loading
from scraper.schema.record import SCHEMA_VERSION, Record

_UNKNOWN_TIME = "1970-01-01T00:00:00Z"
# Keys that records gained within format version 1, each with a test of whether a value has our form.
_NEWER_KEYS: dict[str, Callable[[object], bool]] = {
    "copies": lambda value: isinstance(value, list) and all(isinstance(each, dict) and "id" in each for each in value),
    "loading": lambda value: value is None or (isinstance(value, dict) and value.keys() <= Loading.model_fields.keys()),
    "conversational": lambda value: isinstance(value, bool),
}
# These came together with `provenance.reasons`. In a record without that, they are a person's whatever their form.
ABILITY_KEYS = (
    *("input_modalities", "tool_calling", "reasoning", "tuned_for_code", "commercial_use", "commercial_terms"),
    *("hosted", "chat_template"),
)


def is_flat(document: Any) -> bool:
    if isinstance(document, list):
        document = {"models": document}
    if not isinstance(document, dict) or not isinstance(rows := document.get("models"), list):
        return False
    metadata = document.get("metadata", {})
    if not isinstance(metadata, dict) or "schema_version" in metadata or "schema_version" in document:
        return False
    return not any(isinstance(row, dict) and "provenance" in row for row in rows)


def upgrade(document: Json | list[Any]) -> Json:
    others = {"models": document} if isinstance(document, list) else dict(document)
    rows, old = others.pop("models"), dict(others.pop("metadata", {}))
    old.pop("count", None)
    metadata = {
        "schema_version": SCHEMA_VERSION,
        "updated_at": old.pop("updated_at") if isinstance(old.get("updated_at"), str) else _UNKNOWN_TIME,
        "count": len(rows),
        "source": old.pop("source") if isinstance(old.get("source"), str) else "unknown",
        "status": "complete",
        "unrecognised": writable(others | old),
    }
    return {"metadata": metadata, "models": [_upgrade_row(row) if isinstance(row, dict) else row for row in rows]}


def _upgrade_row(row: Json) -> Json:
    fitting = {key: value for key, value in row.items() if key in Record.model_fields and key not in ABILITY_KEYS}
    try:
        Record.model_validate(fitting | {"provenance": {"origin": "upgrade"}})
    except ValidationError as error:
        for key in {fault["loc"][0] for fault in error.errors()} - {"id"}:
            del fitting[str(key)]
    unrecognised = writable({key: value for key, value in row.items() if key not in fitting})
    return fitting | {"provenance": {"origin": "upgrade", "unrecognised": unrecognised}}


def with_own_keys_set_aside(row: Json) -> Json:
    """Before a key was ours, a person could add one of that name to a record."""
    own = {key: row[key] for key, is_ours in _NEWER_KEYS.items() if key in row and not is_ours(row[key])}
    provenance = row.get("provenance")
    if isinstance(provenance, dict) and "reasons" not in provenance:
        own |= {key: row[key] for key in ABILITY_KEYS if key in row}
    if not own or not isinstance(provenance, dict) or not isinstance(kept := provenance.get("unrecognised", {}), dict):
        return row
    ours = {key: value for key, value in row.items() if key not in own}
    return ours | {"provenance": provenance | {"unrecognised": kept | writable(own)}}


def writable(values: Json) -> Json:
    """NaN and Infinity become text, since strict JSON has neither."""
    text = json.dumps(values, ensure_ascii=False).encode(errors="replace")
    result: Json = json.loads(text, parse_constant=str)
    return result
