"""The overrides file: corrections that a person lays over records, and that come off again without a request."""

import os
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, ValidationError, field_validator, model_validator
from pydantic_core import to_jsonable_python

from scraper.common import limits
from scraper.common.errors import BadInputError, UsageError
from scraper.common.ids import key_of, parse_record_id, strip_url
from scraper.common.jsonio import parse_object
from scraper.common.quantities import read_tokens
from scraper.common.times import as_hub_time
from scraper.common.units import BILLION, from_billions, parse_count, to_billions
from scraper.dataset.dates import parse_date
from scraper.dataset.paths import OVERRIDES_NAME
from scraper.dataset.userfiles import describe_faults, read_user_file
from scraper.records.licenses import terms_of
from scraper.schema.hosted import Hosting
from scraper.schema.record import FlatRecord, Notice, Overridable, Provenance, Record

CONFLICT = "override_conflict"
_SIZES = ("parameters_billion", "active_parameters_billion")


def _read_id(text: str) -> str:
    return strip_url(text) if "*" in text else parse_record_id(text)


class Override(Overridable):
    """One entry. Only the keys that it spells out take effect."""

    id: Annotated[str, AfterValidator(_read_id)]
    notes: str | None = None
    exclude: bool = False

    @model_validator(mode="before")
    @classmethod
    def _refuse_what_would_be_misread(cls, entry: object) -> object:
        if not isinstance(entry, dict):
            return entry
        for key, value in entry.items():
            if isinstance(value, bool) and key in FlatRecord.model_fields:
                raise ValueError(f"{key} can't be true or false")
            if isinstance(value, str) and value.encode(errors="ignore").decode() != value:
                raise ValueError(f"{key} holds half of a Unicode character")
        # A null size is a blank left in a template, not a wish for no size.
        return {key: value for key, value in entry.items() if value is not None or key not in _SIZES}

    @field_validator("created_at", "last_modified")
    @classmethod
    def _require_iso_date(cls, text: str | None) -> str | None:
        if text is not None:
            parse_date(text)
        return as_hub_time(text) or text

    @field_validator("commercial_use", mode="before")
    @classmethod
    def _read_yes_or_no(cls, value: object) -> object:
        return ("yes" if value else "no") if isinstance(value, bool) else value

    @field_validator(*_SIZES, mode="before")
    @classmethod
    def _read_unit(cls, value: object) -> object:
        return parse_count(value) / BILLION if isinstance(value, str) and value.strip()[-1:].isalpha() else value

    @field_validator("max_seq_length", mode="before")
    @classmethod
    def _read_tokens(cls, value: object) -> object:
        if not isinstance(value, str) or not re.search("[a-zA-Z,]", value):
            return value
        try:
            return read_tokens(value, "it")
        except UsageError as error:
            raise ValueError(str(error)) from None

    @field_validator(*_SIZES)
    @classmethod
    def _round_as_published(cls, billions: float | None) -> float | None:
        if billions is not None and not 0 < billions * BILLION <= limits.PARAMETERS:
            raise ValueError(f"{billions:g} is not a size in billions; write 70 for 70B")
        return billions and to_billions(from_billions(billions))

    @model_validator(mode="after")
    def _active_fits_in_total(self) -> Self:
        if self.parameters_billion and (self.active_parameters_billion or 0) > self.parameters_billion:
            raise ValueError("active_parameters_billion is above parameters_billion")
        return self

    @model_validator(mode="after")
    def _terms_go_with_a_verdict(self) -> Self:
        if self.commercial_terms and "commercial_use" not in self.model_fields_set:
            raise ValueError("commercial_terms explains commercial_use, so give that too")
        return self

    @model_validator(mode="after")
    def _pattern_only_excludes(self) -> Self:
        if self.is_pattern and not (self.exclude and self.model_fields_set <= {"id", "exclude", "notes"}):
            raise ValueError('a pattern can only exclude models; give it "exclude": true and no key but notes')
        return self

    @property
    def spelled_out(self) -> dict[str, Any]:
        return {key: value for key, value in self if key in self.model_fields_set}

    @property
    def is_pattern(self) -> bool:
        # A folder's name may hold a question mark, which as a wildcard still matches itself.
        return "*" in self.id or (self.exclude and "?" in self.id)

    def matches(self, model_id: str) -> bool:
        # Brackets stand for themselves, since a folder's name may hold them.
        return fnmatchcase(key_of(model_id), key_of(self.id).replace("[", "[[]"))

    def apply(self, record: Record) -> Record:
        values = {key: value for key, value in self.spelled_out.items() if key not in ("id", "exclude")}
        if "commercial_use" in values:
            values.setdefault("commercial_terms", None)
        elif "license" in values:
            values = terms_of([self.license], record.license_name)._asdict() | values
        if self.parameters_billion:
            values["param_source"] = "manual_override"
        merged, warnings = record.model_copy(update=values), record.warnings
        total, active = merged.parameters_billion, self.active_parameters_billion
        if total and active and active > total:
            message = f"The override's {active:g}B active parameters exceed the total of {total:g}B, and are ignored."
            warnings = [*warnings, Notice(code=CONFLICT, message=message)]
            del values["active_parameters_billion"]
        elif "active_parameters_billion" not in values and (self.parameters_billion or self.architecture):
            values["active_parameters_billion"] = _implied_active(merged)
        replaced = {key: to_jsonable_python(getattr(record, key)) for key in values}
        return _with_values(record, {**values, "warnings": warnings}, replaced)

    def as_record(self) -> Record | None:
        """The bare record of a model that the Hub lacks, if this entry gives enough to add one."""
        if self.exclude or not self.parameters_billion:
            return None
        return Record(id=self.id, name=self.id.rpartition("/")[2], provenance=Provenance(origin="override"))


def without_override(record: Record) -> Record:
    replaced, warnings = record.provenance.replaced, [notice for notice in record.warnings if notice.code != CONFLICT]
    if hosted := replaced.get("hosted"):
        replaced = replaced | {"hosted": list(map(Hosting.model_validate, hosted))}
    return (
        _with_values(record, {**replaced, "warnings": warnings}, {})
        if replaced or warnings != record.warnings
        else record
    )


def follow_aliases(overrides: Mapping[str, Override], aliases: Mapping[str, list[str]]) -> dict[str, Override]:
    """The entries by the key of their model's present id. Of two for one model, the one with the later id counts."""
    followed = dict(overrides)
    for key, former_ids in aliases.items():
        entries = [followed.pop(name) for name in (*map(key_of, former_ids), key) if name in followed]
        if entries:
            followed[key] = entries[-1]
    return followed


def load_overrides(path: Path | None, *, beside: Path, flat: Path | None = None) -> dict[str, Override]:
    """The entries by `key_of` their id, from `path` or else from the files beside the dataset and the flat file.

    Where both of those set a key of one model, the dataset's counts.
    """
    if path:
        return _read_file(path)
    overrides: dict[str, Override] = {}
    for neighbour in filter(None, (flat, beside)):
        path = neighbour.parent / OVERRIDES_NAME
        for key, entry in (_read_file(path) if os.path.lexists(path) else {}).items():
            overrides[key] = overrides.get(key, entry).model_copy(update=entry.spelled_out)
    return overrides


def _read_file(path: Path) -> dict[str, Override]:
    try:
        document = parse_object(read_user_file(path, UsageError), str(path))
    except BadInputError as error:
        raise UsageError(f"{error}.") from None
    entries = document.pop("models", None)
    if document or not isinstance(entries, list):
        fault = f"unknown key {next(iter(document))}" if document else "models is not a list"
        raise UsageError(f'{path}: {fault}; the file is {{"models": [{{"id": ...}}]}}.')
    overrides: dict[str, Override] = {}
    for position, entry in enumerate(entries):
        override = _read_entry(entry, f"{path}, models[{position}]")
        if overrides.setdefault(key_of(override.id), override) is not override:
            raise UsageError(f"{path} has two entries for {override.id}; merge them.")
    return overrides


def _read_entry(entry: Any, place: str) -> Override:
    try:
        return Override.model_validate(entry)
    except ValidationError as error:
        named = f" ({entry['id']})" if isinstance(entry, dict) and "id" in entry else ""
        raise UsageError(f"{place}{named}: {'; '.join(describe_faults(error, Override.model_fields))}.") from None


def _implied_active(record: Record) -> float | None:
    total, active = record.parameters_billion, record.active_parameters_billion
    if record.architecture == "dense":
        return total
    return None if total and active and active > total else active


def _with_values(record: Record, values: dict[str, Any], replaced: dict[str, Any]) -> Record:
    provenance = record.provenance.model_copy(update={"replaced": replaced})
    return record.model_copy(update={**values, "provenance": provenance})
