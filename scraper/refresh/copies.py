"""Finding, for the models of a run, the quantised copies that the `quantizers` accounts publish."""

from collections import defaultdict
from collections.abc import Callable

from scraper.common.errors import FetchError, NotFoundError
from scraper.common.ids import is_model_id, key_of, publisher_of
from scraper.fetch.cached_hub import CachedHub
from scraper.fetch.gather import attempt
from scraper.fetch.tasks import for_each
from scraper.records.copies import choose_copies, copy_from_listing, originals_named_by, with_sizes
from scraper.records.same_model import has_count_of, is_named_as_copy
from scraper.refresh.discovery import EMPTY_LISTING, Discovery
from scraper.refresh.ledger import Ledger
from scraper.refresh.request import Request
from scraper.refresh.standing import changed
from scraper.schema.copies import Copy
from scraper.schema.evidence import Repository, Unread
from scraper.schema.record import Record


class CopyFinder:
    """Make it before the records are read, and call `update` afterwards. What fails is noted in `found`."""

    def __init__(self, hub: CachedHub, request: Request, ledger: Ledger, found: Discovery) -> None:
        self._hub = hub
        self._request = request
        self._ledger = ledger
        self._found = found
        self._last_logic = {key: record.provenance.logic for key, record in ledger.records.items()}
        self._listed = found.listed_copies
        self._listed_whole: set[str] = set()
        self._gone: set[str] = set()

    async def update(self, announce: Callable[[str], None]) -> None:
        accounts, at_once = set(map(key_of, self._request.quantizers)), self._request.settings.concurrency
        keys = [key for key in self._found.repositories if key in self._ledger.records]
        for key in keys:
            record = self._ledger.records[key]
            kept = [copy for copy in record.copies if self._may_stay(copy, key, accounts)]
            self._ledger.records[key] = changed(record, copies=kept)
        if self._request.is_narrowed:
            # The accounts' whole listings are too much to read for a single model.
            authors = set(map(key_of, self._request.authors))
            keys = [key for key in keys if publisher_of(key) in authors]
        if not (keys and accounts):
            return
        announce("Looking for quantised copies.")
        last_ids = [copy.id for key in keys for copy in self._ledger.records[key].copies]
        await for_each(self._request.quantizers, self._list, at_once=at_once)
        await self._doubt_empty_listings(last_ids)
        seen = self._listed.keys() | self._gone
        unseen = [name for name in last_ids if publisher_of(name) in self._listed_whole and key_of(name) not in seen]
        await for_each(unseen, self._confirm, at_once=at_once)
        offers = self._sort_by_original()
        keys.sort(key=lambda key: -(self._ledger.records[key].downloads or 0))
        await for_each(keys, lambda key: self._update_one(key, offers.get(key, {})), at_once=at_once)

    def _may_stay(self, copy: Copy, key: str, accounts: set[str]) -> bool:
        is_pruned = self._request.prune and publisher_of(copy.id) not in accounts
        return not is_pruned and not self._ledger.exclusion_of(copy.id) and self._has_name_of(copy.id, key)

    def _has_name_of(self, copy_id: str, key: str) -> bool:
        return any(is_named_as_copy(copy_id, name) for name in (key, *self._ledger.aliases.get(key, [])))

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
            is_listing = publisher_of(copy_id) in map(publisher_of, self._listed)
            if isinstance(error, NotFoundError) and (error.code or is_listing):
                self._gone.add(key_of(copy_id))
            else:
                self._found.unreachable[copy_id] = error
        else:
            if key_of(repository.id) == key_of(copy_id):
                self._listed[key_of(copy_id)] = repository
            else:
                self._gone.add(key_of(copy_id))

    def _sort_by_original(self) -> dict[str, dict[str, Repository]]:
        records = self._ledger.records
        present_keys = {key_of(name): key for key, names in self._ledger.aliases.items() for name in names}
        offers: dict[str, dict[str, Repository]] = defaultdict(dict)
        for key, repository in self._listed.items():
            named = {present_keys.get(key_of(name), key_of(name)) for name in originals_named_by(repository)}
            originals = [name for name in named if name in records]
            # With several, its files could be those of any one.
            if len(originals) != 1 or key in records or self._ledger.exclusion_of(key):
                continue
            if self._has_name_of(repository.id, originals[0]) and has_count_of(repository, records[originals[0]]):
                offers[originals[0]][key] = repository
        return offers

    async def _update_one(self, key: str, offers: dict[str, Repository]) -> None:
        record, accounts = self._ledger.records[key], self._request.quantizers
        last = {key_of(copy.id): copy for copy in record.copies if publisher_of(copy.id) in map(key_of, accounts)}
        # These stand unless something newer can be read, so a week that fails loses none.
        known = {name: copy for name, copy in last.items() if name in offers or not self._was_heard_of(name)}
        candidates = known | {name: copy_from_listing(repository) for name, repository in offers.items()}
        unchecked = set(offers)
        # One that turns out to be no whole copy gives its place to the next.
        while copy := next(
            (each for each in choose_copies(candidates.values(), accounts) if key_of(each.id) in unchecked),
            None,
        ):
            name = key_of(copy.id)
            unchecked.remove(name)
            if self._is_current(last.get(name), copy, record):
                continue
            tree = await attempt(self._hub.read_tree(offers[name]))
            if isinstance(tree, Unread):
                self._found.unreachable[copy.id] = FetchError(f"its file tree: {tree.reason}")
            elif sized := with_sizes(copy, tree, record):
                known[name] = sized
            else:
                known.pop(name, None)
                del candidates[name]
        copies, provenance = choose_copies(known.values(), accounts), record.provenance
        if any(copy is last.get(key_of(copy.id)) for copy in copies):
            # Earlier code may have described that copy, so the record must not pass for the work of this code alone.
            provenance = provenance.model_copy(update={"logic": self._last_logic.get(key)})
        # A copy of which the Hub has said nothing stays, even beyond the usual number.
        unheard_of = [copy for copy in record.copies if not self._was_heard_of(copy.id) and copy not in copies]
        self._ledger.records[key] = changed(record, copies=copies + unheard_of, provenance=provenance)

    def _was_heard_of(self, copy_id: str) -> bool:
        return key_of(copy_id) in self._listed or key_of(copy_id) in self._gone

    def _is_current(self, last: Copy | None, listed: Copy, original: Record) -> bool:
        """When our code changes, copies are described anew with their original."""
        is_same_code = self._last_logic.get(key_of(original.id)) == original.provenance.logic
        is_same = last is not None and (last.id, last.format, last.revision) == (
            listed.id,
            listed.format,
            listed.revision,
        )
        return is_same and is_same_code and not self._request.full
