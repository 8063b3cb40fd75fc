"""What a run's findings and settings mean for an existing site's flat file."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from scraper.common.ids import is_model_id, key_of, publisher_of
from scraper.common.jsonio import Json
from scraper.dataset.store import Store
from scraper.flat.file import FlatFile
from scraper.flat.metadata import describe_selection
from scraper.flat.rows import is_typed_in
from scraper.flat.update import FlatSite, FlatUpdate
from scraper.refresh.ledger import Ledger
from scraper.refresh.removals import refuse_to_lose
from scraper.refresh.request import Request
from scraper.refresh.selection import Selection
from scraper.schema.record import Dataset, Record
from scraper.schema.skips import Skip
from scraper.settings.load import Filters

# The other skips say only that we can't count the model.
_VERDICTS = ("size", "age", "excluded", "not_a_language_model")


def ids_to_confirm(request: Request, ledger: Ledger) -> list[str]:
    """The file's models of which the dataset knows nothing, so that the Hub must say whether they moved or went."""
    rows = FlatFile.read(request.flat).rows if request.flat else []
    known = {*ledger.records, *ledger.skips, *(key_of(name) for names in ledger.aliases.values() for name in names)}
    ids = (row["id"] for row in rows if not is_typed_in(row))
    return [name for name in ids if is_model_id(name) and request.covers(name) and key_of(name) not in known]


class FlatKeeper:
    """The `Run` of `flat.update`. It reads the file anew each time, since the site may write to it during a run."""

    def __init__(self, path: Path, request: Request, ledger: Ledger) -> None:
        self._path = path
        self._request = request
        self._ledger = ledger
        self._present_keys = ledger.present_keys()
        pinned = set(map(self.present_key, request.settings.pinned))
        self._publishers = {publisher.lower() for publisher in request.settings.publishers}
        self._admits = Selection(request, ledger, pinned)
        # A flag narrows one run, so it takes nothing out that the settings want, short of --prune.
        self._retains = self._admits if request.prune else Selection(replace(request, flags=Filters()), ledger, pinned)

    def check(self, records: Iterable[Record]) -> None:
        """Raise what `update` would, as far as can be told yet."""
        self._plan(FlatSite(self._path, self._request.left_out, self), records)

    def update(self, dataset: Dataset) -> FlatUpdate:
        site = FlatSite(self._path, self._request.left_out, self)
        update = self._plan(site, dataset.models)
        update.diff = site.compare_with(update.rows)
        if self._request.dry_run:
            return update
        if update.replaced_sizes:
            Store(self._request.output).add_unrecognised(update.replaced_sizes)
        filters = self._admits.filters
        metadata = describe_selection(
            update.rows,
            dataset,
            self._request.settings.publishers,
            min_params=filters.min_params,
            max_params=filters.max_params,
            since=filters.since,
        )
        site.save(update.rows, metadata)
        return update

    def present_key(self, model_id: str) -> str:
        return self._present_keys.get(key_of(model_id), key_of(model_id))

    def former_ids(self, key: str) -> list[str]:
        return self._ledger.aliases.get(key, [])

    def covers(self, model_id: str) -> bool:
        return self._request.covers(model_id)

    def admits(self, record: Record) -> bool:
        return not (self._reject_publisher(record.id) or self._admits.reject_record(record))

    def is_absent(self, key: str) -> bool:
        return key in self._ledger.absent

    def has_returned(self, key: str) -> bool:
        return key in self._ledger.returned

    def why_unrecorded(self, key: str) -> str:
        skip = self._ledger.skips.get(key)
        return skip.reason if skip else "the dataset has no record of it"

    def reject_recorded(self, record: Record) -> Skip | None:
        return self._reject_publisher(record.id) or self._retains.reject_record(record)

    def reject_unrecorded(self, key: str, row: Json) -> Skip | None:
        if self._ledger.exclusion_of(key):
            return _exclusion(key, "the overrides file excludes it")
        if is_typed_in(row):
            return None
        if skip := self._ledger.skips.get(key):
            may_be_a_flags_doing = skip.code in ("size", "age") and self._admits.filters != self._retains.filters
            return skip if skip.code in _VERDICTS and not may_be_a_flags_doing else None
        if reason := self._ledger.removal_reasons.get(key):
            return _exclusion(key, reason)
        return self._reject_publisher(key) if self._request.prune else None

    def _reject_publisher(self, model_id: str) -> Skip | None:
        is_covered = publisher_of(model_id) in self._publishers or self._admits.is_wanted_by_name(model_id)
        return None if is_covered else _exclusion(model_id, "the settings omit its publisher")

    def _plan(self, site: FlatSite, records: Iterable[Record]) -> FlatUpdate:
        update = site.plan(records)
        if not self._request.allow_removals:
            # A window that moves is meant to shed models, and a whole family is published on one day.
            window_moves = isinstance(self._retains.filters.since, timedelta)
            lost = [skip for skip in update.removed.values() if not (window_moves and skip.code == "age")]
            refuse_to_lose(len(lost), len(site.rows), f"models in {self._path}")
        return update


def _exclusion(model_id: str, reason: str) -> Skip:
    return Skip(id=model_id, code="excluded", reason=reason)
