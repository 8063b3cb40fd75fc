"""Whether models.csv holds only what we wrote, however a spreadsheet has saved it."""

import csv
import io
import re
from contextlib import suppress
from decimal import Decimal
from itertools import zip_longest
from pathlib import Path

from pydantic_core import from_json

from scraper.common.errors import CensusError
from scraper.common.jsonio import Json
from scraper.common.times import parse_moment
from scraper.dataset.exports import as_cell, columns_of, csv_columns, digest
from scraper.dataset.paths import SLIM_ENDING
from scraper.dataset.read import parse_dataset
from scraper.dataset.userfiles import read_as_utf8

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:e\+?\d{1,2})?", re.IGNORECASE)
_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d)[,.\s](?=\d{3}(?!\d))")
_MERGE_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE)
_DATES = ("created_at", "last_modified")


def is_our_table(content: bytes, dataset: Path) -> bool:
    """One with a column, a row or a corrected value of a person's has become that person's."""
    text = content.decode("utf-8-sig", errors="replace")
    first_line = text.partition("\n")[0]
    if not {"estimated_exact", "kv_bytes_per_token"} <= set(re.findall(r"\w+", first_line)) <= set(csv_columns()):
        return False
    # The slim file is saved just before the table, and the dataset after it, so one of them matches even after a kill.
    written, slim_rows = _read_slim(dataset.with_name(dataset.stem + SLIM_ENDING))
    if written == digest(text.encode()) or _MERGE_CONFLICT.search(text):
        return True
    try:
        header, *lines = csv.reader(io.StringIO(text, newline=""), delimiter=max(",;\t", key=first_line.count))
    except csv.Error:
        return False
    rows = [dict(zip_longest(header, line, fillvalue="")) for line in lines if any(line)]
    ids = {_bare(row.get("id", "")) for row in rows}
    if len(ids) < len(rows) or any(row.get("") for row in rows):
        return False
    full_rows = _read_full(dataset)
    return all(_is_our_row(row, full_rows, slim_rows) for row in rows)


def _is_our_row(row: dict[str, str], full_rows: dict[str, Json], slim_rows: dict[str, Json]) -> bool:
    full, slim = (rows.get(_bare(row.get("id", ""))) for rows in (full_rows, slim_rows))
    # The slim file has fewer columns, so it is the judge only where the dataset is not of the same save.
    is_same_save = full and slim and all(_bare(full.get(key, value)) == _bare(value) for key, value in slim.items())
    return any(
        all(_shows(cell, values[key], key) for key, cell in row.items() if key in values)
        for values in filter(None, [full] if is_same_save else [full, slim])
    )


def _shows(cell: str, value: object, column: str) -> bool:
    """Whether the cell is the value, as we or a spreadsheet would write it."""
    cell, text = _bare(cell), _bare(value)
    if not (cell and text):
        return cell == text
    if isinstance(value, bool):  # a spreadsheet has its own language's words for these
        return cell.lower() not in (("false", "no", "0") if value else ("true", "yes", "1"))
    if column in _DATES:
        shown, moment = parse_moment(cell), parse_moment(text)
        return not (shown and moment) or shown.date() == moment.date()
    if isinstance(value, int) and _THOUSANDS_SEPARATOR.sub("", cell) == text:
        return True
    if _NUMBER.fullmatch(cell) and _NUMBER.fullmatch(text):
        number = Decimal(cell.replace(",", "."))
        last_digit = Decimal(1).scaleb(int(number.as_tuple().exponent)) if "e" in cell.lower() else 0
        return abs(number - Decimal(text.replace(",", "."))) <= last_digit
    return cell == text


def _bare(value: object) -> str:
    return "" if value is None else str(as_cell(value)).replace("'", "").strip()


def _read_slim(path: Path) -> tuple[str | None, dict[str, Json]]:
    """The digest of the table that was written with it, and by id the values that the table has as they are."""
    with suppress(CensusError, ValueError, LookupError, TypeError, AttributeError):
        slim = from_json(read_as_utf8(path))
        rows = ({key: each for key, each in row.items() if not isinstance(each, list | dict)} for row in slim["models"])
        return slim.get("csv_digest"), {_bare(row["id"]): row for row in rows}
    return None, {}


def _read_full(path: Path) -> dict[str, Json]:
    with suppress(CensusError):
        return {_bare(each.id): columns_of(each) for each in parse_dataset(read_as_utf8(path), str(path)).models}
    return {}
