"""Fingerprints of the two things that a record follows from. While both hold, it need not be made again."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import fields
from functools import cache
from pathlib import Path

from scraper.common.ids import key_of
from scraper.records.build import LISTED_KEYS
from scraper.schema.evidence import Repository

_PACKAGE = Path(__file__).parent.parent
DERIVING_PARTS = ("cards", "common", "estimate", "records", "resolve", "schema", "checkpoints")
_OTHER_FIELDS = (*LISTED_KEYS, "recent_likes", "open_copies")
_DERIVING_FIELDS = [field.name for field in fields(Repository) if field.name not in _OTHER_FIELDS]


@cache
def logic_fingerprint(package: Path = _PACKAGE) -> str:
    """Of the deriving code, so that a fix reaches old records without anyone bumping a version."""
    digest = hashlib.sha256()
    sources = (path for part in DERIVING_PARTS for path in (package / part).rglob("*"))
    for parts in sorted(
        path.relative_to(package).parts for path in sources if path.suffix in (".py", ".json", ".toml")
    ):
        digest.update(package.joinpath(*parts).read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:12]


def listing_fingerprint(*consulted: Repository) -> str | None:
    """Of the commit and all that the Hub says about it, for a repository and the others that its record rests on.

    None if nothing would show that the files have changed.
    """
    if any(each.revision is None for each in consulted):
        return None
    text = json.dumps(list(map(_deriving_values, consulted)), sort_keys=True, default=sorted)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def with_listed_relatives(gated: Repository, listed: Mapping[str, Repository]) -> list[Repository]:
    """A gated model, and all those in the listings from which it might take its shapes."""
    family = [gated]
    for member in family:
        for name in (*member.open_copies, *member.base_ids, *member.tagged_bases) if member.gated else ():
            if (relative := listed.get(key_of(name))) and not relative.private and relative not in family:
                family.append(relative)
    return family


def _deriving_values(repository: Repository) -> dict[str, object]:
    # These tags come and go with the Hub's own services.
    tags = [tag for tag in repository.tags if not tag.startswith(("region:", "deploy:", "endpoints_"))]
    return {name: getattr(repository, name) for name in _DERIVING_FIELDS} | {"tags": tags}
