"""The records of models that have left the Hub. Many are private only for a while, and return as they were."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator

from scraper.dataset.upgrade import with_own_keys_set_aside
from scraper.dataset.userfiles import read_own_list
from scraper.schema.base import JsonObject
from scraper.schema.record import Record

_OWN_KEYS = BeforeValidator(lambda row: with_own_keys_set_aside(row) if isinstance(row, dict) else row)


class AbsentList(JsonObject):
    schema_version: Literal[1] = 1
    models: list[Annotated[Record, _OWN_KEYS]]


def read_absent(path: Path) -> list[Record]:
    stored = read_own_list(path, AbsentList, "list of absent models", "repair it, or restore it from git")
    return stored.models if stored else []


def render_absent(records: Iterable[Record]) -> bytes:
    lines = (f"\n{record.model_dump_json()}" for record in sorted(records, key=lambda record: record.id))
    return f'{{"schema_version": 1, "models": [{",".join(lines)}]}}\n'.encode()
