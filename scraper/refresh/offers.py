"""What the `quantizers` accounts and the publishers themselves list as copies of the models of a run."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from scraper.common.errors import FetchError, NotFoundError
from scraper.common.ids import is_model_id, key_of, publisher_of
from scraper.fetch.cached_hub import CachedHub
from scraper.fetch.tasks import for_each
from scraper.lookup.connection import list_trusted_derivatives
from scraper.records.copies import originals_named_by
from scraper.records.gated import choose_open_copies
from scraper.records.same_model import is_named_as_copy
from scraper.refresh.discovery import EMPTY_LISTING, Discovery
from scraper.refresh.ledger import Ledger
from scraper.refresh.request import Request
from scraper.schema.evidence import Repository


class Offers:
    """Call `read` before the rest. What fails is noted in `found`."""

    def __init__(self, hub: CachedHub, request: Request, ledger: Ledger, found: Discovery) -> None:
        self._hub = hub
        self._request = request
        self._ledger = ledger
        self._found = found
        self._listed = found.listed_copies
        self._listed_whole: set[str] = set()
        self._gone: set[str] = set()
        self._key_by_former_id = ledger.present_keys()
        # The accounts' whole listings are too much to read for a single model.
        authors = set(map(key_of, request.authors))
        self.originals = [key for key in found.repositories if not request.is_narrowed or publisher_of(key) in authors]
        self.by_original: dict[str, dict[str, Repository]] = defaultdict(dict)

    async def read(self) -> None:
        at_once, records = self._request.settings.concurrency, self._ledger.records
        if self.originals:
            last_ids = [copy.id for key in self.originals if key in records for copy in records[key].copies]
            await for_each(self._request.quantizers, self._list, at_once=at_once)
            await self._doubt_empty_listings(last_ids)
            listed_whole = self._listed_whole | self._found.listed_whole
            unseen = [name for name in last_ids if publisher_of(name) in listed_whole and not self.was_heard_of(name)]
            await for_each(unseen, self._confirm, at_once=at_once)
            self._sort_by_original()
        await self._note_open_copies()

    def was_heard_of(self, copy_id: str) -> bool:
        return any(key_of(copy_id) in keys for keys in (self._listed, self._found.repositories, self._gone))

    def may_be_copy(self, copy_id: str, key: str) -> bool:
        names = (key, *self._ledger.aliases.get(key, []))
        return not self._ledger.exclusion_of(copy_id) and any(is_named_as_copy(copy_id, name) for name in names)

    async def _list(self, account: str) -> None:
        try:
            async for repository in self._hub.list_models(account):
                if is_model_id(repository.id):
                    self._listed[key_of(repository.id)] = repository
        except FetchError as error:
            self._found.failed_listings[account] = error
        else:
            self._listed_whole.add(key_of(account))

    async def _doubt_empty_listings(self, last_ids: list[str]) -> None:
        """An empty listing is believed only if the Hub also says that one of the account's copies is gone."""
        empty = self._listed_whole - set(map(publisher_of, self._listed))
        for account in (name for name in self._request.quantizers if key_of(name) in empty):
            sample = next((name for name in last_ids if publisher_of(name) == key_of(account)), None)
            if sample:
                await self._confirm(sample)
            if sample and key_of(sample) not in self._gone:
                self._listed.pop(key_of(sample), None)
                self._listed_whole.remove(key_of(account))
                self._found.failed_listings[account] = FetchError(EMPTY_LISTING, status=200)
            else:
                self._found.empty_listings.append(account)

    async def _confirm(self, copy_id: str) -> None:
        """Like a record, a copy that its listing lacks leaves only if the Hub says so."""
        try:
            repository = await self._hub.look_up(copy_id)
        except FetchError as error:
            # A refusal with no code may be a proxy's, unless the account's listing came through.
            is_listing = publisher_of(copy_id) in map(publisher_of, [*self._listed, *self._found.repositories])
            if isinstance(error, NotFoundError) and (error.code or is_listing):
                self._gone.add(key_of(copy_id))
            else:
                self._found.unreachable[copy_id] = error
        else:
            if key_of(repository.id) == key_of(copy_id):
                self._listed[key_of(copy_id)] = repository
            else:
                self._gone.add(key_of(copy_id))

    def _sort_by_original(self) -> None:
        known = self._found.repositories.keys() | self._ledger.records.keys()
        for key, repository in (self._found.repositories | self._listed).items():
            originals = known.intersection(self._present_keys(originals_named_by(repository)))
            # With several, its files could be those of any one.
            if len(originals) == 1 and self.may_be_copy(repository.id, original := originals.pop()):
                is_publishers_own = publisher_of(key) == publisher_of(original) and repository.has_gguf
                if key in self._listed or is_publishers_own:
                    self.by_original[original][key] = repository

    async def _note_open_copies(self) -> None:
        """Tell each gated model which of its copies are open. Those that the listings didn't cover cost a request."""
        repositories = self._found.repositories
        gated = {key for key, repository in repositories.items() if repository.gated}
        derived: dict[str, list[Repository]] = defaultdict(list)
        for repository in (repositories | self._listed).values():
            for key in gated.intersection(self._present_keys(repository.tagged_bases)):
                derived[key].append(repository)
        for key in gated.difference(self.originals):
            derived[key] = await list_trusted_derivatives(self._hub, repositories[key], self._request.settings)
            self._listed |= {key_of(each.id): each for each in derived[key]}
        for key, candidates in derived.items():
            repositories[key] = replace(
                repositories[key], open_copies=choose_open_copies(repositories[key], candidates)
            )

    def _present_keys(self, ids: list[str]) -> Iterator[str]:
        return (self._key_by_former_id.get(key_of(name), key_of(name)) for name in ids)
