"""The files under api/: an index, each model's record and history, and their schemas and types."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic_core import to_json

from scraper.common.ids import is_model_id, key_of
from scraper.dataset.exports import json_schema, render_schema
from scraper.dataset.typescript import declare_types
from scraper.schema.base import JsonObject
from scraper.schema.history import Event
from scraper.schema.listings import Index, IndexEntry, ModelHistory
from scraper.schema.record import SHAPE_KEYS, Dataset, Record
from scraper.site.changes import timelines
from scraper.site.index import index_entry

INDEX_FILE, LIST_FILE = "api/index.json", "list/models.json"
_NOT_ON_THE_PAGE = ("hosted", "kv_windows", "index_bytes_per_token", "state_bytes", "tuned_for_code", "reasoning")
_RECORDS, _HISTORIES = "api/models", "api/changes"
_SCHEMAS: dict[str, type[JsonObject]] = {"index": Index, "model": Record, "changes": ModelHistory}
# Windows has devices of these names and drops a folder's last dot, Jekyll hides `_x`, and `x.json` is a file's name.
_UNSAFE = re.compile(r"(?:^|/)(?:_|(?:con|prn|aux|nul|com\d|lpt\d)(?:[./]|$))|\.(?:json)?/", re.IGNORECASE)


def render_api(dataset: Dataset, history: Sequence[Event]) -> dict[str, bytes]:
    """Path to content, with the whole dataset. The indexes come last, so that they never name a missing file."""
    texts = dict(_as_texts(dataset.models))
    # Records are slow to write, so each is written once for both its own file and the dataset.
    others = dataset.model_dump_json(exclude={"models"}).encode().removesuffix(b"}")
    files = {"models.json": b'%s,"models":[%s]}' % (others, b",".join(texts[id(each)] for each in dataset.models))}
    files |= {f"api/{name}.schema.json": render_schema(model) for name, model in _SCHEMAS.items()}
    files["api/types.d.ts"] = declare_types(*map(json_schema, _SCHEMAS.values())).encode()
    timeline_of, entries = timelines(history), []
    for file, record in record_files(dataset).items():
        files[f"{_RECORDS}/{file}"] = texts[id(record)]
        if timeline := timeline_of.get(key_of(record.id)):
            story = ModelHistory(id=record.id, events=timeline.events)
            files[f"{_HISTORIES}/{file}"] = story.model_dump_json().encode()
        entries.append(index_entry(record, file, has_history=bool(timeline)).model_dump(exclude_defaults=True))
    heading = {"edition": edition_of(dataset), "metadata": dataset.metadata}
    files[LIST_FILE] = to_json(heading | {"columns": _as_columns(entries)})
    files[INDEX_FILE] = to_json(heading | {"models": entries})
    return files


def _as_columns(entries: Sequence[dict[str, Any]]) -> dict[str, list[Any]]:
    """The page's own copy of the index, with a list for each key, which gzip makes a third smaller than rows."""
    keys = (key for key in IndexEntry.model_fields if key not in _NOT_ON_THE_PAGE)
    return {key: [entry.get(key) for entry in entries] for key in keys}


def _as_texts(records: Sequence[Record]) -> Iterator[tuple[int, bytes]]:
    """Each record's identity and its JSON. Shapes that several records share are turned into text once."""
    shapes: dict[tuple[int, ...], bytes] = {}
    for record in records:
        identities = tuple(id(getattr(record, key)) for key in SHAPE_KEYS)
        if identities not in shapes:
            shapes[identities] = to_json(record, include=set(SHAPE_KEYS))
        yield id(record), b"%s,%s" % (to_json(record, exclude=set(SHAPE_KEYS))[:-1], shapes[identities][1:])


def record_files(dataset: Dataset) -> dict[str, Record]:
    """By the path of each one's files within their folders, in the index's order."""
    records, taken = {}, set()
    for record in sorted(dataset.models, key=lambda record: key_of(record.id)):
        is_plain = is_model_id(record.id) and not _UNSAFE.search(record.id) and key_of(record.id) not in taken
        taken.add(key_of(record.id))
        records[f"{record.id}.json" if is_plain else hashed_name(record.id)] = record
    return records


def edition_of(dataset: Dataset) -> str:
    names = "\n".join([dataset.metadata.updated_at, *sorted(record.id for record in dataset.models)])
    return hashlib.sha256(names.encode(errors="backslashreplace")).hexdigest()[:12]


def hashed_name(model_id: str) -> str:
    """In a folder that no publisher can be called."""
    return f"-/{hashlib.sha256(model_id.encode(errors='backslashreplace')).hexdigest()[:24]}.json"
