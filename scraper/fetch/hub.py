"""The Hugging Face Hub's API: listings, a model's row and its file tree."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Any

import httpx

from scraper.common import limits
from scraper.common.errors import BadInputError, FetchError, NotFoundError
from scraper.common.ids import is_model_id, publisher_of
from scraper.common.jsonio import parse_pruned
from scraper.fetch.endpoint import Endpoint
from scraper.fetch.files import HubFiles
from scraper.fetch.listing import DOUBTFUL_FIELD, FIELDS, read_row, read_unusable_row
from scraper.fetch.replies import WHOAMI_PATH
from scraper.fetch.retries import TooSlowError
from scraper.fetch.transport import Pacing, Transport, Wanted
from scraper.fetch.tree import read_entries
from scraper.schema.evidence import Repository, Tree, TreeEntry

_PAGE_SIZES = (1_000, 200, 50, 10)
_LEADING_ROWS = 500
_READ_SUFFIXES = ("config.json", "params.json", "README.md", ".safetensors", ".gguf")
_METADATA = Wanted("the Hub's reply", "listings", limits.LISTING_PAGE_BYTES)


class Hub:
    def __init__(self, endpoint: Endpoint, pacing: Pacing, announce: Callable[[str], None]) -> None:
        self.endpoint = endpoint
        self._transport = Transport(endpoint, pacing, announce)
        self.quotas = self._transport.quotas
        self.files = HubFiles(endpoint, self._transport)
        self._fields: tuple[str, ...] = (*FIELDS, DOUBTFUL_FIELD)

    async def aclose(self) -> None:
        await self._transport.aclose()

    def reopen(self) -> bool:
        return self._transport.reopen()

    async def check_token(self) -> None:
        """The Hub may answer a bad token as it would none. A mirror may lack this address, so only a 401 counts."""
        if self.endpoint.token:
            with suppress(FetchError, BadInputError):
                await self._transport.try_once(httpx.URL(self.endpoint.url + WHOAMI_PATH), _METADATA)

    async def list_models(self, publisher: str) -> AsyncIterator[Repository]:
        """A publisher's whole listing, with its name in any case. Raises `FetchError` where it breaks off.

        A repository whose id fails `is_model_id` has nothing but that id, and must not be asked for.
        """
        is_empty = True
        async for repository in self._list_as_spelled(publisher):
            is_empty = False
            yield repository
        # The listing is case-sensitive, and answers the wrong case with no models.
        if is_empty and (spelling := await self._find_spelling(publisher)) != publisher:
            async for repository in self._list_as_spelled(spelling):
                yield repository

    async def _find_spelling(self, publisher: str) -> str:
        for kind, key in (("organizations", "name"), ("users", "user")):
            try:
                account, _ = await self._get_json(
                    httpx.URL(f"{self.endpoint.url}/api/{kind}/{publisher}/overview"), _METADATA
                )
            except FetchError as error:
                if error.status is None:
                    raise
                continue
            name = account.get(key) if isinstance(account, dict) else None
            if isinstance(name, str) and name.lower() == publisher.lower():
                return name
        return publisher

    async def _list_as_spelled(self, publisher: str) -> AsyncIterator[Repository]:
        # The cursor holds the sort value, so sort by one that doesn't move while we page.
        async for page in self._list_pages({"author": publisher, "sort": "createdAt"}, _PAGE_SIZES):
            for repository in page:
                if publisher_of(repository.id) == publisher.lower():
                    yield repository

    async def list_leading(self, task: str, order: str) -> list[Repository]:
        """The first few hundred models of all publishers for a task, by one of the listing's sort keys."""
        found: list[Repository] = []
        sizes = [min(size, _LEADING_ROWS) for size in _PAGE_SIZES]
        async with aclosing(self._list_pages({"pipeline_tag": task, "sort": order}, sizes)) as pages:
            async for page in pages:
                found += page
                if len(found) >= _LEADING_ROWS:
                    break
        return found[:_LEADING_ROWS]

    async def list_derived(self, model_id: str) -> list[Repository]:
        """The most downloaded of the repositories that name it as their base model."""
        query = {"filter": f"base_model:{model_id}", "sort": "downloads"}
        async with aclosing(self._list_pages(query, _PAGE_SIZES[-2:])) as pages:
            return await anext(pages)

    async def _list_pages(self, query: dict[str, str], sizes: Sequence[int]) -> AsyncGenerator[list[Repository]]:
        """A page that takes too long is asked for again, with the next of `sizes`."""
        size, *smaller = sizes
        url = httpx.URL(f"{self.endpoint.url}/api/models", params={**query, "limit": size, "expand": self._fields})
        visited: set[httpx.URL] = set()
        while url not in visited and len(visited) < limits.LISTING_PAGES:
            try:
                rows, next_url = await self._get_page(url, replace(_METADATA, can_ask_for_less=bool(smaller)))
            except FetchError as error:
                if isinstance(error, TooSlowError) and smaller:
                    url = url.copy_set_param("limit", smaller.pop(0))
                elif _rejects_doubtful_field(url, error):
                    url, self._fields = url.copy_merge_params({"expand": FIELDS}), FIELDS
                else:
                    raise
                continue
            visited.add(url)
            yield [repository for row in rows if (repository := read_row(row) or read_unusable_row(row))]
            if next_url is None:
                return
            url = next_url
        raise FetchError("the listing's pages never end")

    async def look_up(self, model_id: str) -> Repository:
        if not is_model_id(model_id):
            raise NotFoundError("the Hub allows no such id", code="RepoNotFound")
        wanted = replace(_METADATA, repository=model_id)
        url = httpx.URL(f"{self.endpoint.url}/api/models/{model_id}", params={"expand": (*FIELDS, DOUBTFUL_FIELD)})
        try:
            row, _ = await self._get_json(url, wanted)
        except FetchError as error:
            if not _rejects_doubtful_field(url, error):
                raise
            row, _ = await self._get_json(url.copy_merge_params({"expand": FIELDS}), wanted)
        if (repository := read_row(row)) is None:
            raise FetchError("the Hub's reply does not describe a model")
        return repository

    async def read_tree(self, repository: Repository) -> Tree:
        address = f"{self.endpoint.url}/api/models/{repository.id}/tree/{repository.revision or 'main'}"
        url = httpx.URL(address, params={"recursive": "true"})
        tree: dict[str, TreeEntry] = {}
        for _ in range(limits.TREE_PAGES):
            rows, next_url = await self._get_page(url, replace(_METADATA, repository=repository.id))
            tree.update(read_entries(rows))
            if next_url is None:
                break
            url = next_url
        else:
            raise FetchError(f"the file tree has more than {limits.TREE_PAGES} pages")
        # Believed, a tree that was cut short would make files look deleted.
        if not tree or not tree.keys() >= {name for name in repository.files or () if name.endswith(_READ_SUFFIXES)}:
            raise FetchError("the file tree lacks the repository's files")
        return tree

    async def _get_page(self, url: httpx.URL, wanted: Wanted) -> tuple[list[Any], httpx.URL | None]:
        rows, link = await self._get_json(url, wanted)
        if not isinstance(rows, list):
            raise FetchError("the Hub's reply is not a list")
        try:
            # A mirror's link can name another host, which must not get our token.
            return rows, url.copy_with(query=httpx.URL(link).query) if link else None
        except httpx.InvalidURL:
            raise FetchError("the link to the next page is broken") from None

    async def _get_json(self, url: httpx.URL, wanted: Wanted) -> tuple[Any, str | None]:
        try:
            reply = await self._transport.get(url, wanted)
            return parse_pruned(reply.body, wanted.name), reply.next_page
        except BadInputError as error:
            raise FetchError(str(error)) from None


def _rejects_doubtful_field(url: httpx.URL, error: FetchError) -> bool:
    return error.status == httpx.codes.BAD_REQUEST and DOUBTFUL_FIELD in url.params.get_list("expand")
