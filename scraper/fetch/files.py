"""Downloading a repository's small files whole, and the headers of its large ones."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from urllib.parse import quote

import httpx

from scraper.checkpoints import find_header
from scraper.common.errors import BadInputError, FetchError, GatedError, LimitError, NotFoundError, OutageError
from scraper.fetch.direct import DirectAddresses
from scraper.fetch.endpoint import Endpoint
from scraper.fetch.gather import attempt
from scraper.fetch.replies import is_error_page, looks_like
from scraper.fetch.retries import QuotaSpentError, TransientError, WrongContentError
from scraper.fetch.source import File
from scraper.fetch.transport import Reply, Transport, Wanted
from scraper.fetch.tree import has_content_id, has_hash, hash_in
from scraper.schema.evidence import CARD_FILE, Repository, Tree, Unread

_LFS_POINTER = b"version https://git-lfs."


class BadHeaderError(BadInputError):
    """The fault is surely in the file, and not in the reply."""


class HubFiles:
    def __init__(self, endpoint: Endpoint, transport: Transport) -> None:
        self._endpoint = endpoint
        self._transport = transport
        self.direct = DirectAddresses()
        self._sends_hashes = False

    async def read(self, file: File, limit: int, read_tree: Callable[[Repository], Awaitable[Tree]]) -> bytes:
        """A whole file, checked against its hash. The tree is read for that only if the reply is in doubt."""
        wanted = Wanted(file.path, "files", limit, repository=file.repository.id)
        content = await self._read_directly(file, replace(wanted, is_genuine=partial(self._is_sure, file)))
        if content is not None:
            return content
        if file.entry is None:
            reply = await self._get_file(file, replace(wanted, is_genuine=lambda reply: True))
            if self._is_sure(file, reply):
                return reply.body
            tree = await attempt(read_tree(file.repository), optional=True)
            if isinstance(tree, Unread) and tree.is_failure:
                raise FetchError(f"{file.path}: the Hub sent something that could not be checked")
            file = file if isinstance(tree, Unread) else replace(file, entry=tree.get(file.path))
            if _is_genuine(file, reply):
                return reply.body
        return (await self._get_file(file, replace(wanted, is_genuine=partial(_is_genuine, file)))).body

    async def _read_directly(self, file: File, wanted: Wanted) -> bytes | None:
        """None for anything but a good reply, which says nothing about the file."""
        repository = file.repository
        is_open = not repository.gated or file.path == CARD_FILE
        is_there = file.entry or repository.has(file.path)
        if not (is_there and is_open and repository.revision and await self.direct.are_worth_a_try()):
            return None
        url = f"{self._endpoint.url}/api/resolve-cache/models/{repository.id}/{repository.revision}/{quote(file.path)}"
        try:
            outcome = await self._transport.try_once(httpx.URL(url), wanted)
        except (GatedError, LimitError, OutageError, QuotaSpentError):
            return None
        except FetchError as error:
            is_passing = isinstance(error, TransientError) and not isinstance(error, WrongContentError)
            self.direct.note_miss(is_refusal=not is_passing)
            return None
        if not isinstance(outcome, Reply) or outcome.body.startswith(_LFS_POINTER):
            self.direct.note_miss(is_refusal=True)
            return None
        self.direct.note_success()
        return outcome.body

    def _is_sure(self, file: File, reply: Reply) -> bool:
        """Whether the reply is the file, as far as can be told without another request."""
        oid = hash_in(reply.etag)
        self._sends_hashes = self._sends_hashes or (oid is not None and has_hash(reply.body, oid))
        if file.content_id or oid:
            return _is_genuine(file, reply)
        return not self._sends_hashes and looks_like(file.path, reply.body)

    async def read_header(self, file: File, expected: int) -> bytes:
        # A link to the CDN serves only the range that it was signed for, so each range starts at the Hub.
        content, end, is_sure = b"", expected, True
        while True:
            stop = min(end, file.entry.size) if file.entry else end
            if stop > len(content):
                wanted = Wanted(file.path, "files", stop, start=len(content), repository=file.repository.id)
                reply = await self._get_file(file, wanted)
                content, is_sure = content + reply.body, is_sure and reply.is_range
            try:
                if isinstance(found := find_header(content, file.path), bytes):
                    return found
                if len(content) < end:
                    raise BadInputError(f"{file.path} ends inside its header")
            except BadInputError as error:
                if file.entry and len(content) < stop:
                    raise FetchError(f"{file.path}: the Hub sent less than was asked for") from None
                raise (BadHeaderError if is_sure else BadInputError)(str(error)) from None
            end = found

    async def _get_file(self, file: File, wanted: Wanted) -> Reply:
        repository = file.repository
        # Not hf_hub_url, which rejects ids with "--" that the Hub does list.
        url = f"{self._endpoint.url}/{repository.id}/resolve/{repository.revision or 'main'}/{quote(file.path)}"
        try:
            return await self._transport.get(httpx.URL(url), wanted)
        except FetchError as error:
            # A mirror sends no error codes.
            if isinstance(error, GatedError) or (repository.gated and error.status in (401, 403)):
                raise GatedError("the repository is gated", code=error.code) from None
            if isinstance(error, NotFoundError) and not _confirms_absence(error, file):
                raise FetchError(f"{file.path}: {error}") from None
            error.args = (f"{file.path}: {error}",)
            raise


def _is_genuine(file: File, reply: Reply) -> bool:
    if file.content_id:
        return has_content_id(reply.body, file.content_id)
    oid = hash_in(reply.etag)
    if oid:
        return has_hash(reply.body, oid)
    return not is_error_page(reply.body) if reply.body else file.entry is not None and file.entry.size == 0


def _confirms_absence(error: NotFoundError, file: File) -> bool:
    is_listed = file.entry is not None or file.repository.has(file.path)
    return not is_listed and (error.code == "EntryNotFound" or (error.status == 404 and error.code is None))
