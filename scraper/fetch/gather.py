"""Reading from a `Source` into `Evidence`. What can't be read is evidence too, so nothing here fails for one model."""

from collections.abc import Awaitable, Mapping
from dataclasses import replace
from itertools import takewhile
from typing import TypeVar

from scraper.common import limits
from scraper.common.errors import BadInputError, FetchError, GatedError, LimitError, NotFoundError, OutageError
from scraper.fetch.source import File, Source
from scraper.fetch.tasks import for_each
from scraper.schema.evidence import Evidence, Unread

T = TypeVar("T")

_SHARDS_AT_ONCE = 4
# Enough for about a thousand tensors, so most headers take one request.
_FIRST_GUESS_BYTES = 128 * 1024
_GUESS_MARGIN = 1.25


async def with_tree(source: Source, evidence: Evidence) -> Evidence:
    return replace(evidence, tree=await attempt(source.read_tree(evidence.repository), optional=True))


async def with_files(source: Source, evidence: Evidence, wanted: Mapping[str, int]) -> Evidence:
    for path, limit in wanted.items():
        answer = await attempt(source.read(_file(evidence, path), limit))
        if isinstance(answer, Unread) and answer.cause == "too_large" and evidence.tree is None:
            # An endless reply may be a proxy's. On the tree's word, the file need not be tried on every run.
            evidence = await with_tree(source, evidence)
            if (entry := evidence.entry(path)) and entry.size > limit:
                continue
        evidence = replace(evidence, files={**evidence.files, path: answer})
    return evidence


async def with_headers(source: Source, evidence: Evidence, paths: tuple[str, ...]) -> Evidence:
    """Stops at the first that can't be read, since the rest are no use without it."""
    headers = dict(evidence.headers)
    held, expected, has_gap = 0, _FIRST_GUESS_BYTES, False

    async def read(path: str) -> None:
        nonlocal held, expected, has_gap
        header = await attempt(source.read_header(_file(evidence, path), expected))
        if isinstance(header, bytes):
            # A model's shards are much alike.
            held, expected = held + len(header), max(expected, round(_GUESS_MARGIN * len(header)))
            if held > limits.ALL_HEADERS_BYTES:
                header = Unread("too_large", f"the weights' headers hold more than {limits.ALL_HEADERS_BYTES:,} bytes")
        headers[path], has_gap = header, has_gap or isinstance(header, Unread)

    await for_each(takewhile(lambda _: not has_gap, paths), read, at_once=_SHARDS_AT_ONCE)
    return replace(evidence, headers=headers)


async def attempt(read: Awaitable[T], *, optional: bool = False) -> T | Unread:
    """`optional` is for what a record can do without, so that a firm refusal is no failure."""
    try:
        return await read
    except BadInputError as error:
        return Unread("too_large" if isinstance(error, LimitError) else "malformed", str(error))
    except GatedError as error:
        return Unread("locked", str(error))
    except NotFoundError as error:
        return Unread("absent", str(error))
    except OutageError as error:
        return Unread("postponed", str(error))
    except FetchError as error:
        return Unread("refused" if optional and error.status else "failed", str(error))


def _file(evidence: Evidence, path: str) -> File:
    return File(evidence.repository, path, evidence.entry(path))
