"""Reading and checking a dataset file. Every fault names its record and field."""

import gc
import marshal
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from scraper.common.errors import BadInputError, CensusError
from scraper.common.ids import key_of
from scraper.common.jsonio import Json, parse_json
from scraper.dataset.upgrade import is_flat, upgrade, with_own_keys_set_aside, writable
from scraper.dataset.userfiles import describe_faults, read_user_file
from scraper.schema.base import JsonObject
from scraper.schema.record import SCHEMA_VERSION, SHAPE_KEYS, Dataset, FlatRecord, Metadata, Record

_PLAIN_MARSHAL = 2  # the last format in which equal values always give equal bytes


class InvalidDatasetError(CensusError):
    def __init__(self, name: str, faults: list[str]) -> None:
        more = f", and {len(faults) - 1} more that `validate` lists" if len(faults) > 1 else ""
        super().__init__(f"{name} is not a valid dataset ({faults[0]}{more}); repair it, or restore it from git.")
        self.faults = faults


def read_dataset(path: Path) -> Dataset:
    """The dataset in `path`, upgraded if it is from before `schema_version`."""
    return parse_dataset(read_user_file(path, CensusError), str(path))


def parse_dataset(content: bytes, name: str) -> Dataset:
    return _read(content, name, strict=False)[0]


def find_faults(path: Path) -> list[str]:
    """All that is wrong with the file. This is stricter than reading, which forgives what a refresh puts right."""
    try:
        dataset, upgraded = _read(read_user_file(path, CensusError), str(path), strict=True)
    except InvalidDatasetError as error:
        return error.faults
    return [] if upgraded else list(_inconsistencies(dataset))


def publishing_order(record: Record) -> tuple[float, str]:
    return -(record.parameters_billion or 0), record.id


@contextmanager
def without_collecting_garbage() -> Iterator[None]:
    """Work on a whole dataset makes millions of objects and few cycles, and would spend half its time seeking them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            # This makes them old at once, where the collector would look through them twice on the way.
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()


def _parse(content: bytes, name: str) -> Any:
    try:
        return from_json(content)
    except ValueError:
        pass  # the slower parser takes what editors save, and has the better errors
    try:
        return parse_json(content, "it")
    except BadInputError as error:
        raise InvalidDatasetError(name, [str(error)]) from None


@without_collecting_garbage()
def _read(content: bytes, name: str, *, strict: bool) -> tuple[Dataset, bool]:
    document = _parse(content, name)
    upgraded = is_flat(document)
    if upgraded:
        document = upgrade(document)
    _require_known_format(document, name)
    faults: list[str] = []
    try:
        metadata = Metadata.model_validate(writable(document["metadata"]), strict=strict)
    except ValidationError as error:
        faults += [f"metadata: {fault}" for fault in describe_faults(error, Metadata.model_fields)]
    records = list(_read_records(document["models"], faults, strict=strict and not upgraded))
    repeats = Counter(key_of(record.id) for record in records)
    faults += [f"{key}: id: appears {count} times" for key, count in repeats.items() if count > 1]
    if faults:
        raise InvalidDatasetError(name, faults)
    return Dataset(metadata=metadata, models=records, **_own_keys(document, Dataset)), upgraded


def _own_keys(values: Json, model: type[JsonObject]) -> Json:
    """The keys that a person has added, fit to be written again."""
    known = model.model_fields
    return writable(own) if (own := {key: value for key, value in values.items() if key not in known}) else {}


def _require_known_format(document: Any, name: str) -> None:
    metadata = document.get("metadata") if isinstance(document, dict) else None
    version = metadata.get("schema_version") if isinstance(metadata, dict) else None
    if isinstance(version, int) and version > SCHEMA_VERSION:
        raise CensusError(f"{name} has schema_version {version}, from a newer model-census; upgrade this one.")
    if not isinstance(metadata, dict) or not isinstance(document.get("models"), list):
        raise InvalidDatasetError(name, ['it does not have the form {"metadata": {...}, "models": [...]}'])


def _read_records(rows: list[Any], faults: list[str], *, strict: bool) -> Iterator[Record]:
    parts: dict[tuple[str, bytes], object] = {}
    for position, row in enumerate(rows):
        rows[position] = None  # or a large file is held twice
        keys = with_own_keys_set_aside(row) if isinstance(row, dict) else {}
        name = keys["id"] if isinstance(keys.get("id"), str) and keys["id"] else f"models[{position}]"
        if strict and keys:
            faults += [f"{name}: {key}: missing" for key in FlatRecord.model_fields if key not in keys]
        # Shapes that several records have are checked and held once.
        texts = [(key, marshal.dumps(keys[key], _PLAIN_MARSHAL)) for key in SHAPE_KEYS if key in keys]
        known = {text[0]: parts[text] for text in texts if text in parts}
        try:
            record = Record.model_validate(keys | _own_keys(keys, Record) | known if keys else row, strict=strict)
        except ValidationError as error:
            faults += [f"{name}: {fault}" for fault in describe_faults(error, Record.model_fields)]
        else:
            parts |= {text: getattr(record, text[0]) for text in texts}
            yield record


def _inconsistencies(dataset: Dataset) -> Iterator[str]:
    if dataset.metadata.count != len(dataset.models):
        yield f"metadata: count: says {dataset.metadata.count}, but there are {len(dataset.models)} records"
    for earlier, later in pairwise(dataset.models):
        if publishing_order(earlier) > publishing_order(later):
            yield f"{later.id}: parameters_billion: out of order after {earlier.id}"
    for record in dataset.models:
        estimated = record.counts.estimated
        if estimated and sum(estimated.breakdown.values()) != estimated.total:
            yield f"{record.id}: counts.estimated.breakdown: does not add up to the total"
        total, is_ours = record.parameters_billion, record.provenance.origin != "upgrade"
        if is_ours and total and (record.active_parameters_billion or 0) > total:
            yield f"{record.id}: active_parameters_billion: is above parameters_billion"
