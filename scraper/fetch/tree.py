"""A repository's file tree as the Hub lists it, and the content ids in it."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any

from scraper.common import limits
from scraper.schema.evidence import TreeEntry

_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


def read_entries(rows: list[Any]) -> Iterator[tuple[str, TreeEntry]]:
    """The files among one page's rows."""
    for row in rows:
        if not isinstance(row, dict) or row.get("type") != "file":
            continue
        # A large file's own `oid` is that of its pointer.
        kind, stored = ("lfs", row["lfs"]) if isinstance(row.get("lfs"), dict) else ("blob", row)
        path, size, oid = row.get("path"), stored.get("size", row.get("size")), stored.get("oid")
        if isinstance(path, str) and type(size) is int and 0 <= size <= limits.PARAMETERS:
            # A gated repository may mask its hashes.
            yield path, TreeEntry(size, f"{kind}:{oid}" if isinstance(oid, str) and _HASH.fullmatch(oid) else None)


def has_content_id(content: bytes, content_id: str) -> bool:
    kind, _, oid = content_id.partition(":")
    digest = hashlib.new("sha1" if len(oid) == 40 else "sha256", usedforsecurity=False)
    if kind == "blob":
        digest.update(b"blob %d\0" % len(content))
    digest.update(content)
    return digest.hexdigest() == oid


def hash_in(etag: str | None) -> str | None:
    """The Hub's ETag of a file is its `oid`. Compression adds the mark of a weak one."""
    text = (etag or "").removeprefix("W/").strip('"')
    return text if _HASH.fullmatch(text) else None


def has_hash(content: bytes, oid: str) -> bool:
    """An ETag doesn't say which kind of file it is for."""
    return any(has_content_id(content, f"{kind}:{oid}") for kind in ("blob", "lfs"))
