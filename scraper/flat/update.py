"""Which rows a flat file holds after a run, and saving them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from scraper.common.ids import key_of
from scraper.common.jsonio import Json
from scraper.dataset.diff import Diff, compare
from scraper.flat.file import FlatFile, write_rows
from scraper.flat.rows import as_records, as_row, is_typed_in, missing_key, own_part, row_order, typed_in_size
from scraper.schema.record import Record
from scraper.schema.skips import Skip


class Run(Protocol):
    """What the refresh has found out and decided. A key is `key_of` a model's present id."""

    def present_key(self, model_id: str) -> str: ...
    def former_ids(self, key: str) -> list[str]: ...
    def covers(self, model_id: str) -> bool: ...
    def admits(self, record: Record) -> bool: ...
    def is_absent(self, key: str) -> bool: ...
    def has_returned(self, key: str) -> bool: ...
    def why_unrecorded(self, key: str) -> str: ...
    def reject_recorded(self, record: Record) -> Skip | None: ...
    def reject_unrecorded(self, key: str, row: Json) -> Skip | None: ...


@dataclass
class FlatUpdate:
    """The file's next rows, and how they differ from its last. The other fields go by id."""

    rows: list[Json] = field(default_factory=list)
    diff: Diff = field(default_factory=lambda: compare([], []))
    removed: dict[str, Skip] = field(default_factory=dict)
    incomplete: dict[str, str] = field(default_factory=dict)  # why a selected model was left out
    unconfirmed: dict[str, str] = field(default_factory=dict)  # why a row was kept as it was
    replaced_sizes: dict[str, Json] = field(default_factory=dict)  # the manual sizes that a count replaces


class FlatSite:
    """The flat file and the rows that were left out of it, as they are on disk now."""

    def __init__(self, path: Path, left_out: Path, run: Run) -> None:
        self._run = run
        self._file = FlatFile.read(path)
        self._left_out_path = left_out
        self._left_out = self._by_present_key(FlatFile.read(left_out).rows)
        self.rows = self._by_present_key(self._file.rows)

    def plan(self, records: Iterable[Record]) -> FlatUpdate:
        update = FlatUpdate()
        by_key = {key_of(record.id): record for record in records}
        for key in self.rows | by_key:
            row, record = self.rows.get(key), by_key.get(key)
            if row and not (self._run.covers(row["id"]) or self._run.covers(key)):
                update.rows.append(row)
            elif record:
                self._place_record(update, record, row)
            elif row:
                self._place_unrecorded(update, key, row)
        update.rows.sort(key=row_order)
        return update

    def compare_with(self, rows: list[Json]) -> Diff:
        records = (
            record.model_copy(update={"aliases": self._run.former_ids(key_of(record.id))})
            for record in as_records(rows)
        )
        return compare(as_records(self._file.rows), records)

    def save(self, rows: list[Json], metadata: Json) -> None:
        staying = {self._run.present_key(row["id"]) for row in rows}
        left_out = dict(self._left_out)
        for key, row in self.rows.items():
            # An absent model's row is kept whole, with the values that the site knows and we don't.
            if key not in staying and (kept := row if self._run.is_absent(key) else own_part(row)):
                left_out[key] = kept
        # At every moment, one of the two files has each key.
        write_rows(self._left_out_path, list(left_out.values()))
        self._file.write(rows, metadata)
        write_rows(self._left_out_path, [row for key, row in left_out.items() if key not in staying])

    def _place_record(self, update: FlatUpdate, record: Record, old: Json | None) -> None:
        if not self._run.admits(record):
            if not old:
                return
            if rejection := self._run.reject_recorded(record):
                update.removed[old["id"]] = rejection
                return
        left_out = self._left_out.get(key_of(record.id), {})
        last = old or {"id": record.id} | left_out
        row = as_row(record, last)
        was_listed = old or (left_out and self._run.has_returned(key_of(record.id)))
        if key := missing_key(row, is_new=not was_listed):
            update.incomplete[record.id] = f"no {key} is known"
            return
        update.rows.append(row)
        if is_typed_in(last) and not is_typed_in(row):
            update.replaced_sizes[record.id] = typed_in_size(last)

    def _place_unrecorded(self, update: FlatUpdate, key: str, row: Json) -> None:
        if rejection := self._run.reject_unrecorded(key, row):
            update.removed[row["id"]] = rejection
            return
        update.rows.append(row)
        if not is_typed_in(row):
            update.unconfirmed[row["id"]] = self._run.why_unrecorded(key)

    def _by_present_key(self, rows: list[Json]) -> dict[str, Json]:
        """Two rows of one renamed model become one, in which the present id's values count."""
        merged: dict[str, Json] = {}
        for row in sorted(rows, key=lambda row: self._run.present_key(row["id"]) == key_of(row["id"])):
            key = self._run.present_key(row["id"])
            merged[key] = merged.get(key, {}) | row
        return merged
