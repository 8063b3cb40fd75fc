"""An existing site's flat file on disk, and the keys of its own that we keep for the models which have left it."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from scraper.common.errors import BadInputError, CensusError
from scraper.common.ids import key_of
from scraper.common.jsonio import Json, parse_json
from scraper.dataset.atomic import write_files
from scraper.dataset.dates import timestamp
from scraper.dataset.userfiles import read_user_file


@dataclass(frozen=True)
class FlatFile:
    path: Path
    document: Json | list[Json] | None  # None if there is no file yet

    @classmethod
    def read(cls, path: Path) -> Self:
        if not path.exists():
            return cls(path, None)
        try:
            document = parse_json(read_user_file(path, CensusError), "it")
            _check(document)
        except BadInputError as error:
            raise CensusError(f"{path} is not a valid flat file ({error}); repair it or restore it from git.") from None
        return cls(path, document)

    @property
    def rows(self) -> list[Json]:
        return self.document["models"] if isinstance(self.document, dict) else self.document or []

    def write(self, rows: list[Json], metadata: Json) -> None:
        """Lay `metadata` over the file's own. A file that would say the same is not touched, however it is spaced."""
        document: Json | list[Json] = rows
        if not isinstance(self.document, list):
            old = self.document or {"metadata": {}}
            merged = _overlaid(old.get("metadata", {}), metadata)
            document = old | {"metadata": merged, "models": rows}
            if document != old or "updated_at" not in merged:
                document["metadata"] = {"updated_at": None} | merged | {"updated_at": timestamp()}
        if document != self.document:
            _write(self.path, document)


def write_rows(path: Path, rows: list[Json]) -> None:
    if rows or path.exists():
        _write(path, {"models": rows})


def _overlaid(old: Json, new: Json) -> Json:
    return old | {
        key: _overlaid(old[key], value) if isinstance(value, dict) and isinstance(old.get(key), dict) else value
        for key, value in new.items()
    }


def _write(path: Path, document: Json | list[Json]) -> None:
    text = json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    write_files({path: text.encode(errors="backslashreplace")})


def _check(document: Any) -> None:
    whole = {"models": document} if isinstance(document, list) else document
    if not (
        isinstance(whole, dict)
        and isinstance(rows := whole.get("models"), list)
        and isinstance(metadata := whole.get("metadata", {}), dict)
    ):
        raise BadInputError('it does not have the form {"metadata": {...}, "models": [...]}')
    for position, row in enumerate(rows):
        if not (isinstance(row, dict) and isinstance(row.get("id"), str) and row["id"]):
            raise BadInputError(f"models[{position}] has no id")
    if "schema_version" in metadata and any(isinstance(row.get("provenance"), dict) for row in rows):
        raise BadInputError("it is a full dataset, which is what --output is for")
    for key, count in Counter(key_of(row["id"]) for row in rows).items():
        if count > 1:
            raise BadInputError(f"{key} appears {count} times")
