"""The Hub behind the cache: which key each thing is kept under, and what may be kept at all."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from scraper.common.errors import GatedError, LimitError
from scraper.fetch.cache import Cache
from scraper.fetch.files import BadHeaderError
from scraper.fetch.hub import Hub
from scraper.fetch.retries import WrongContentError
from scraper.fetch.source import File
from scraper.schema.evidence import CARD_FILE, Repository, Tree, TreeEntry

# How long to wait for another repository's download of the same content, whose address may be the one that hangs.
_SHARING_SECONDS = 5
# The Hub's published quotas for files, by that for its API, until a reply tells.
_FILE_QUOTAS = {500: 3_000, 1_000: 5_000, 2_500: 12_000}
_FILES_FOR_AN_API_REQUEST = 5


class CachedHub:
    """A `Source`. With `refetch`, only what this run has downloaded is served from the cache."""

    def __init__(self, hub: Hub, cache: Cache, *, refetch: bool = False) -> None:
        self._hub = hub
        self._cache = cache
        self._refetch = refetch
        self._refused: set[str] = set()  # gated repositories that the token does not open
        self._downloaded: set[str] = set()
        self._under_way: dict[str, asyncio.Event] = {}

    @property
    def has_token(self) -> bool:
        return self._hub.endpoint.token is not None

    async def aclose(self) -> None:
        self._cache.close()
        await self._hub.aclose()

    @property
    def requests_for_a_file(self) -> int:
        return 2 if self._hub.files.direct.are_lacking else 1

    @property
    def seconds_paused(self) -> float:
        return max(quota.seconds_paused for quota in self._hub.quotas.values())

    def pauses_for(self, api_requests: int, file_requests: int) -> float | None:
        """The seconds that the quotas add to so many requests. None for an endpoint that has reported no quota."""
        api, files = self._hub.quotas["listings"], self._hub.quotas["files"]
        if api.limit is None:
            return None
        if files.limit is None:
            files.window = api.window
        likely_files = _FILE_QUOTAS.get(api.limit, _FILES_FOR_AN_API_REQUEST * api.limit)
        return max(api.pauses_for(api_requests, api.limit), files.pauses_for(file_requests, likely_files))

    def reopen(self) -> bool:
        return self._hub.reopen()

    def list_models(self, publisher: str) -> AsyncIterator[Repository]:
        return self._hub.list_models(publisher)

    async def list_leading(self, task: str, order: str) -> list[Repository]:
        return await self._hub.list_leading(task, order)

    async def list_derived(self, model_id: str) -> list[Repository]:
        return await self._hub.list_derived(model_id)

    async def look_up(self, model_id: str) -> Repository:
        return await self._hub.look_up(model_id)

    async def read_tree(self, repository: Repository) -> Tree:
        async def download() -> bytes:
            return json.dumps(await self._hub.read_tree(repository)).encode()

        content = await self._through_cache(self._key("tree", File(repository, "")), File(repository, ""), download)
        return _as_tree(content)

    async def read(self, file: File, limit: int) -> bytes:
        too_large = LimitError(f"{file.path} is larger than the limit of {limit:,} bytes")

        async def download() -> bytes:
            # A tree that an earlier run read may show the file to be too large, or to be cached under its hash.
            tree = None if file.entry else self._get(self._key("tree", File(file.repository, "")))
            if entry := tree and _as_tree(tree).get(file.path):
                if entry.size > limit:
                    raise too_large
                if (cached := self._get(self._key("file", replace(file, entry=entry)))) is not None:
                    return cached
            return await self._hub.files.read(file, limit, self.read_tree)

        try:
            content = await self._through_cache(self._key("file", file), file, download)
        except WrongContentError:
            # The id that it failed to match may be the wrong one of the two.
            self._cache.discard(self._key("tree", File(file.repository, "")) or "")
            raise
        if len(content) > limit:
            raise too_large
        return content

    async def read_header(self, file: File, expected: int) -> bytes:
        key = self._key("header", file)
        fault_key = key and f"malformed {json.dumps(file.path)} {key}"  # the reason names the file
        if reason := self._get(fault_key):
            raise BadHeaderError(json.loads(reason))
        try:
            return await self._through_cache(key, file, lambda: self._hub.files.read_header(file, expected))
        except BadHeaderError as error:
            if fault_key and self._is_public(file):
                self._put(fault_key, json.dumps(str(error)).encode())
            raise

    def _key(self, kind: str, file: File) -> str | None:
        """None for what must not be kept."""
        repository = file.repository
        if repository.private or not (file.content_id or repository.revision):
            return None
        # Knowing a gated file's id is no proof of access, even if an open repository has the same file.
        scope = ["gated", repository.id] if repository.gated else []
        place = [self._hub.endpoint.url, repository.id, repository.revision, file.path]
        return json.dumps([kind, *scope, *([file.content_id] if file.content_id else place)])

    def _is_public(self, file: File) -> bool:
        """Whether it took no grant to read this. A cache gets saved and shared, so it holds nothing else."""
        is_tree, repository = not file.path, file.repository
        return is_tree or repository.gated is False or not self.has_token or repository.id in self._refused

    async def _through_cache(self, key: str | None, file: File, download: Callable[[], Awaitable[bytes]]) -> bytes:
        if key is None:
            return await download()
        if under_way := self._under_way.get(key):
            with suppress(TimeoutError):
                await asyncio.wait_for(under_way.wait(), _SHARING_SECONDS)
        if (content := self._get(key)) is not None:
            return content
        # With no token, no grant can come. The Hub serves most gated cards, so a refusal of one is not believed.
        gate_is_final = file.repository.gated and not self.has_token and file.path != CARD_FILE
        if gate_is_final and self._get(f"locked {key}") is not None:
            raise GatedError("the repository is gated")
        done = self._under_way[key] = asyncio.Event()
        try:
            content = await download()
            if self._is_public(file):
                self._put(key, content)
            return content
        except GatedError as error:
            if error.code:
                self._refused.add(file.repository.id)
            if gate_is_final and error.code:
                self._put(f"locked {key}", b"")
            raise
        finally:
            self._under_way.pop(key, None)
            done.set()

    def _get(self, key: str | None) -> bytes | None:
        return None if key is None or (self._refetch and key not in self._downloaded) else self._cache.get(key)

    def _put(self, key: str, content: bytes) -> None:
        self._cache.put(key, content)
        if self._refetch:
            self._downloaded.add(key)


def _as_tree(content: bytes) -> Tree:
    return {path: TreeEntry(*entry) for path, entry in json.loads(content).items()}
