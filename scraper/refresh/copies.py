"""Bringing each record's quantised copies up to date, as soon as the record itself is."""

import asyncio
from collections.abc import Callable, Container, Iterable

from scraper.common.errors import FetchError
from scraper.common.ids import key_of, publisher_of
from scraper.fetch.cached_hub import CachedHub
from scraper.fetch.gather import attempt
from scraper.fetch.tasks import for_each, stepping_aside
from scraper.records.abilities import with_template_of_copies
from scraper.records.copies import choose_copies, copy_from_listing, with_listed_size, with_sizes
from scraper.records.same_model import has_count_of, with_whole_files
from scraper.refresh.discovery import Discovery
from scraper.refresh.ledger import Ledger
from scraper.refresh.offers import Offers
from scraper.refresh.request import Request
from scraper.refresh.standing import changed
from scraper.schema.copies import Copy
from scraper.schema.evidence import Repository, Unread
from scraper.schema.record import Record


class CopyUpdater:
    """Make it before the records are read. What fails is noted in `found`."""

    def __init__(self, hub: CachedHub, request: Request, ledger: Ledger, found: Discovery, offers: Offers) -> None:
        self.hub = hub
        self._request = request
        self._ledger = ledger
        self._found = found
        self._offers = offers
        self._quantizers = list(map(key_of, request.quantizers))
        self._last_logic = {key: record.provenance.logic for key, record in ledger.records.items()}
        for key in found.repositories.keys() & ledger.records.keys():
            record = ledger.records[key]
            record = changed(record, copies=[copy for copy in record.copies if self._may_stay(copy, key)])
            ledger.records[key] = with_template_of_copies(record, [])

    def _may_stay(self, copy: Copy, key: str) -> bool:
        is_pruned = self._request.prune and publisher_of(copy.id) not in self._accounts_for(key)
        return not is_pruned and self._offers.may_be_copy(copy.id, key)

    def _accounts_for(self, key: str) -> list[str]:
        return [publisher_of(key), *self._quantizers]

    def trees_needed(self, being_read: Container[str]) -> dict[str, int]:
        """By original, as far as can be told before the models are read."""
        keys = (key for key in self._offers.originals if key in being_read or key in self._ledger.records)
        return {key: self._trees_needed_for(key, being_read) for key in keys if key in self._offers.by_original}

    def _trees_needed_for(self, key: str, being_read: Container[str]) -> int:
        record, offers = self._ledger.records.get(key), self._offers.by_original[key]
        offers = {name: offers[name] for name in offers if name not in being_read and name not in self._ledger.records}
        current = {(copy.id, copy.revision) for copy in record.copies} if record and not self._request.full else set()
        chosen = choose_copies(map(copy_from_listing, offers.values()), self._accounts_for(key))
        parameters = self._found.repositories[key].summary_total
        return sum(
            (copy.id, copy.revision) not in current and not with_listed_size(copy, offers[key_of(copy.id)], parameters)
            for copy in chosen
        )

    async def update(self, being_read: dict[str, asyncio.Event], on_done: Callable[[str], None]) -> None:
        """`being_read` has an event for each repository of which the ledger is yet to hear."""

        async def update_when_read(key: str) -> None:
            # A copy that gets a record of its own is not listed again.
            for event in filter(None, map(being_read.get, (key, *self._offers.by_original.get(key, ())))):
                if not event.is_set():
                    async with stepping_aside():
                        await event.wait()
            if key in self._ledger.records:
                await self._update_one(key)
            on_done(key)

        keys = sorted(self._offers.originals, key=lambda key: -(self._found.repositories[key].downloads or 0))
        await for_each(keys, update_when_read, at_once=self._request.settings.concurrency)

    async def _update_one(self, key: str) -> None:
        record, accounts = self._ledger.records[key], self._accounts_for(key)
        offers = {
            name: repository
            for name, repository in self._offers.by_original.get(key, {}).items()
            if name not in self._ledger.records and has_count_of(repository, record)
        }
        last = {key_of(copy.id): copy for copy in record.copies if publisher_of(copy.id) in accounts}
        # These stand unless something newer can be read, so a week that fails loses none.
        known = {name: copy for name, copy in last.items() if name in offers or not self._offers.was_heard_of(name)}
        candidates = known | {name: copy_from_listing(repository) for name, repository in offers.items()}
        unchecked = set(offers)
        # One that turns out to be no whole copy gives its place to the next.
        while copy := _first_among(choose_copies(candidates.values(), accounts), unchecked):
            name = key_of(copy.id)
            unchecked.remove(name)
            if self._is_current(last.get(name), copy, record):
                continue
            sized = await self._with_sizes(copy, offers[name], record)
            if isinstance(sized, Unread):
                self._found.unreachable[copy.id] = FetchError(f"its file tree: {sized.reason}")
            elif sized:
                known[name] = sized
            else:
                known.pop(name, None)
                del candidates[name]
        copies, provenance = choose_copies(known.values(), accounts), record.provenance
        if any(copy is last.get(key_of(copy.id)) for copy in copies):
            # Earlier code may have described that copy, so the record must not pass for the work of this code alone.
            provenance = provenance.model_copy(update={"logic": self._last_logic.get(key)})
        # A copy of which the Hub has said nothing stays, even beyond the usual number.
        unheard_of = [copy for copy in record.copies if not self._offers.was_heard_of(copy.id) and copy not in copies]
        record = changed(record, copies=copies + unheard_of, provenance=provenance)
        self._ledger.records[key] = with_template_of_copies(record, offers.values())

    async def _with_sizes(self, copy: Copy, repository: Repository, original: Record) -> Copy | Unread | None:
        """None if it is no whole copy."""
        count = original.counts.estimated
        if listed := with_listed_size(copy, repository, count.total if count else None):
            return with_whole_files(listed, original)
        tree = await attempt(self.hub.read_tree(repository))
        return tree if isinstance(tree, Unread) else with_sizes(copy, tree, original)

    def _is_current(self, last: Copy | None, listed: Copy, original: Record) -> bool:
        """When our code changes, copies are described anew with their original."""
        is_same_code = self._last_logic.get(key_of(original.id)) == original.provenance.logic
        is_same = last is not None and all(
            getattr(last, name) == getattr(listed, name) for name in ("id", "format", "revision")
        )
        return is_same and is_same_code and not self._request.full


def _first_among(copies: Iterable[Copy], keys: set[str]) -> Copy | None:
    return next((copy for copy in copies if key_of(copy.id) in keys), None)
