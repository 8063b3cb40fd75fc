"""Whether a business may use a model, by the table in licenses.toml."""

import tomllib
from collections.abc import Iterable
from importlib.resources import files
from typing import NamedTuple

from scraper.schema.record import CommercialUse, Record

# A licence that we don't know may forbid anything.
_STRICTEST_LAST = ("yes", "conditional", None, "no")


class Terms(NamedTuple):
    """The record's keys of the same names."""

    commercial_use: CommercialUse | None = None
    commercial_terms: str | None = None


_TABLE = {
    name: Terms(entry["use"], f"{name}: {entry['terms']}")
    for entry in tomllib.loads(files(__package__).joinpath("licenses.toml").read_text(encoding="utf-8"))["license"]
    for name in entry["names"]
}


def terms_of(licenses: Iterable[str | None], license_name: str | None) -> Terms:
    """The strictest of the licences, since we can't tell whether they are a choice or all apply."""
    names = ((license_name if name == "other" else name) or "" for name in licenses)
    return strictest(_TABLE.get(name.strip().lower(), Terms()) for name in names)


def own_terms(record: Record) -> Terms:
    """By the record's own licence, or by an override."""
    replaced = record.provenance.replaced
    if "commercial_use" in replaced:
        return Terms(record.commercial_use, record.commercial_terms)
    further = [] if "license" in replaced else record.licenses
    return terms_of([record.license, *further], record.license_name)


def strictest(terms: Iterable[Terms]) -> Terms:
    """The first of equals."""
    return max(terms, key=lambda each: _STRICTEST_LAST.index(each.commercial_use), default=Terms())
