"""The dataset and its companion files as bytes."""

import csv
import hashlib
import io
import json
from functools import cache
from pathlib import PurePath

from pydantic_core import to_json

from scraper.common.jsonio import Json
from scraper.common.text import printable
from scraper.common.times import as_hub_time
from scraper.dataset.layout import lay_out
from scraper.dataset.paths import SLIM_ENDING
from scraper.dataset.typescript import declare_types
from scraper.schema.base import JsonObject
from scraper.schema.listings import SLIM_KEYS, SLIM_MEMORY_KEYS, SlimDataset
from scraper.schema.record import Dataset, FlatRecord, Record

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def companion_names(name: str) -> list[str]:
    return [PurePath(name).stem + ending for ending in (".schema.json", ".d.ts", SLIM_ENDING, ".csv")]


def render_files(dataset: Dataset, name: str) -> dict[str, bytes]:
    """File name to content, for the dataset called `name` and its companions. The dataset itself comes last."""
    return render_companions(dataset, name) | {name: lay_out(dataset)}


def render_companions(dataset: Dataset, name: str) -> dict[str, bytes]:
    types = declare_types(json_schema(Dataset), json_schema(SlimDataset)).encode()
    table = _render_csv(dataset)
    contents = [render_schema(Dataset), types, _render_slim(dataset, table), table]
    return dict(zip(companion_names(name), contents, strict=True))


@cache
def json_schema(model: type[JsonObject] = Dataset) -> Json:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | model.model_json_schema(mode="serialization")


def render_schema(model: type[JsonObject]) -> bytes:
    return json.dumps(json_schema(model), indent=2).encode() + b"\n"


def digest(content: bytes) -> str:
    """The same with either line ending, since git may convert them."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]


def _render_slim(dataset: Dataset, table: bytes) -> bytes:
    models = [
        {key: getattr(record, key) for key in SLIM_KEYS} | record.memory.model_dump(include=set(SLIM_MEMORY_KEYS))
        for record in dataset.models
    ]
    return to_json({"metadata": dataset.metadata, "models": models, "csv_digest": digest(table)})


def csv_columns() -> list[str]:
    return list(columns_of(Record.model_validate({"id": "header", "provenance": {"origin": "hub"}})))


def _render_csv(dataset: Dataset) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(csv_columns())
    writer.writerows([as_cell(value) for value in columns_of(record).values()] for record in dataset.models)
    return text.getvalue().encode()


def columns_of(record: Record) -> dict[str, object]:
    estimated, quantization = record.counts.estimated, record.quantization
    return {key: getattr(record, key) for key in FlatRecord.model_fields} | {
        # A record from an earlier release may have another form, and pandas reads a column in only one.
        "created_at": as_hub_time(record.created_at) or record.created_at,
        "last_modified": as_hub_time(record.last_modified) or record.last_modified,
        "license_name": record.license_name,
        "model_type": record.model_type,
        "base_model": record.base_model,
        "quantization_format": quantization and quantization.format,
        "quantization_bits": quantization and quantization.bits,
        "estimated_total": estimated and estimated.total,
        "estimated_exact": estimated and estimated.exact,
        "weight_bytes": record.memory.weight_bytes,
        "kv_bytes_per_token": record.memory.kv_bytes_per_token,
        "flops_per_token": record.compute.flops_per_token,
        "stale": record.stale,
        "input_modalities": record.input_modalities and " ".join(record.input_modalities),
        **{key: getattr(record, key) for key in ("tool_calling", "reasoning", "tuned_for_code", "commercial_use")},
        "hosted": " ".join(each.provider for each in record.hosted or ()),
    }


def as_cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    # A spreadsheet that splits on semicolons would start a new cell after one.
    parts = printable(value).split(";")
    return ";".join(f"'{part}" if part.lstrip(' "').startswith(_FORMULA_STARTS) else part for part in parts)
