"""Whether models.csv holds only what we wrote, however a spreadsheet has saved it."""

import csv
import io
import re
from itertools import zip_longest
from pathlib import Path

from pydantic_core import from_json

from scraper.common.jsonio import Json
from scraper.dataset.exports import as_cell, csv_columns
from scraper.dataset.paths import SLIM_ENDING
from scraper.dataset.userfiles import read_as_utf8

# Those that every release's slim file has too, and that a spreadsheet neither rounds nor takes for dates.
_COMPARED = (
    *("id", "name", "parameters_billion", "active_parameters_billion", "param_source", "architecture"),
    *("model_type", "max_seq_length", "license", "base_model"),
)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_MERGE_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE)


def is_our_table(content: bytes, dataset: Path) -> bool:
    """One with a column, a row or a corrected value of a person's has become that person's."""
    text = content.decode("utf-8-sig", errors="replace")
    first_line = text.partition("\n")[0]
    if not {"estimated_exact", "kv_bytes_per_token"} <= set(re.findall(r"\w+", first_line)) <= set(csv_columns()):
        return False
    if _MERGE_CONFLICT.search(text):
        return True
    try:
        header, *rows = csv.reader(io.StringIO(text, newline=""), delimiter=max(",;\t", key=first_line.count))
    except csv.Error:
        return False
    filled = [{name: cell for name, cell in zip_longest(header, row) if cell} for row in rows if any(row)]
    has_unnamed_column = not all(name for row in filled for name in row)
    unexplained = set(map(_compared_values, filled))
    if has_unnamed_column or len(unexplained) < len(filled):
        return False
    # The slim file is saved just before the table, and the dataset after it, so one of them matches even after a kill.
    for path in (dataset.with_name(dataset.stem + SLIM_ENDING), dataset):
        if unexplained:
            unexplained -= _values_in(path)
    return not unexplained


def _values_in(path: Path) -> set[tuple[object, ...]]:
    if not path.is_file():
        return set()
    try:
        models = from_json(read_as_utf8(path))["models"]
        return {_compared_values({key: as_cell(model.get(key)) for key in _COMPARED}) for model in models}
    except (ValueError, LookupError, TypeError, AttributeError):
        return set()


def _compared_values(row: Json) -> tuple[object, ...]:
    cells = ("" if row.get(key) is None else str(row[key]).strip().removeprefix("'") for key in _COMPARED)
    return tuple(float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else cell for cell in cells)
