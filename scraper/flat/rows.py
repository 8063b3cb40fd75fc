"""A record as a row of a flat file, whose pages use its values without checking for null."""

import re
from math import isfinite

from scraper.common.jsonio import Json
from scraper.common.text import printable
from scraper.common.units import BILLION, parse_count
from scraper.dataset.upgrade import upgrade
from scraper.schema.record import FlatRecord, Record
from scraper.schema.roles import Role

NO_LICENSE = "unknown"

_FLAT_KEYS = tuple(FlatRecord.model_fields)
_EXPERT_KEYS = ("moe_num_experts", "moe_top_k")
_CORE_KEYS = ("parameters_billion", "architecture", "hidden_size", "num_layers")
_OTHER_SHAPE_KEYS = ("num_heads", "num_kv_heads", "vocab_size", "max_seq_length", "intermediate_size")
_SIZE_KEYS = ("parameters_billion", "active_parameters_billion", "param_source")
_WORD_BREAK = re.compile(r"-|(?<=[0-9])(?=[A-Z])")


def as_row(record: Record, old: Json) -> Json:
    """`old` with the record's values. What we don't know stays, and so does a name that no override sets."""
    ours = {key: getattr(record, key) for key in _FLAT_KEYS}
    row = old | {key: old.get(key) if value is None else value for key, value in ours.items()}
    is_named_by_hand = record.name and "name" in record.provenance.replaced
    row["name"] = record.name if is_named_by_hand else old.get("name") or spaced_name(record.id)
    row["license"] = row["license"] or NO_LICENSE
    if row["intermediate_size"] is None:
        row["intermediate_size"] = _mlp_width(record)
    if record.architecture == "dense":
        row |= {key: getattr(record, key) for key in _EXPERT_KEYS}
    if row["architecture"] == "dense" and record.active_parameters_billion is None:
        row["active_parameters_billion"] = row["parameters_billion"]
    return row


def as_records(rows: list[Json]) -> list[Record]:
    """What the rows' flat keys say, so that two versions of a file can be compared like two datasets."""
    flat = [{key: row.get(key) for key in _FLAT_KEYS} | {"id": printable(row["id"])} for row in rows]
    return list(map(Record.model_validate, upgrade(flat)["models"]))


def _mlp_width(record: Record) -> int | None:
    """For a model with no one width: an expert's, or else its widest layer's."""
    downs = [(matmul.experts, matmul.k) for matmul in record.compute.matmuls or () if matmul.role is Role.DOWN]
    return max(downs)[1] if downs else None


def spaced_name(model_id: str) -> str:
    return _WORD_BREAK.sub(" ", model_id.rpartition("/")[2])


def missing_key(row: Json, *, is_new: bool) -> str | None:
    """A key without which the row would break a page. The site copes with the lesser gaps of a row that it has."""
    if is_typed_in(row) and not is_new:
        return None
    needed = _CORE_KEYS + _OTHER_SHAPE_KEYS if is_new else _CORE_KEYS
    return next((key for key in needed if row.get(key) is None), None)


def own_part(row: Json) -> Json | None:
    """The row's id with all that no refresh could bring back, if there is any."""
    own = {key: value for key, value in row.items() if key not in _FLAT_KEYS}
    if is_typed_in(row):
        own = typed_in_size(row) | own
    if row.get("name") not in (None, spaced_name(row["id"])):
        own = {"name": row["name"]} | own
    return {"id": row["id"]} | own if own else None


def is_typed_in(row: Json) -> bool:
    return row.get("param_source") == "manual_override"


def typed_in_size(row: Json) -> Json:
    return {key: row[key] for key in _SIZE_KEYS if key in row}


def size_of(row: Json) -> float:
    """In billions, or 0 if it can't be read. A person may have written it as text, such as "70.5" or "1.2T"."""
    text = str(row.get("parameters_billion")).strip()
    try:
        size = parse_count(text) / BILLION if text[-1:].isalpha() else float(text)
    except ValueError:
        return 0
    return size if isfinite(size) else 0


def row_order(row: Json) -> tuple[float, str]:
    return -size_of(row), row["id"]
