"""Which repositories the settings, flags and overrides admit."""

from collections.abc import Container
from datetime import timedelta

from scraper.common.ids import key_of
from scraper.common.text import printable
from scraper.common.times import parse_moment
from scraper.common.units import from_billions, show_billions, to_billions
from scraper.dataset.dates import start_of
from scraper.records.relevance import why_irrelevant
from scraper.records.sources import summary_total
from scraper.refresh.ledger import Ledger
from scraper.refresh.request import Request
from scraper.schema.evidence import Repository
from scraper.schema.record import Record
from scraper.schema.skips import Skip, SkipCode
from scraper.settings.load import Filters

# A headline can be a card's rounding above the Hub's summary, and far below one that counts masks, copies and drafts.
_MAX_ABOVE_SUMMARY = 1.1
_LEAST_SHARE_OF_SUMMARY = 0.45


class Selection:
    def __init__(self, request: Request, ledger: Ledger, named: set[str], popular: Container[str] = ()) -> None:
        self._request = request
        self._ledger = ledger
        self._named = named
        self._popular = popular
        given = {key: value for key, value in request.flags if value is not None}
        merged = request.settings.model_copy(update=given)
        if merged.min_params and merged.max_params and merged.min_params > merged.max_params:
            # `--max-params 2B` asks for small models, whatever the settings' minimum.
            merged = merged.model_copy(update={"min_params": None, "max_params": None} | given)
        self.filters = merged  # on the publishers' listings
        self._filters_on_popular = merged.model_copy(update={"min_params": request.flags.min_params})

    def reject_by_listing(self, repository: Repository) -> Skip | None:
        """Why the listing alone rules the repository out, if it safely does."""
        if reason := why_irrelevant(repository):
            return skip_of(repository, "not_a_language_model", reason)
        if fault := self._age_fault(repository.id, repository.created_at):
            return skip_of(repository, "age", fault)
        total = summary_total(repository)
        if total and (fault := self._size_fault(repository.id, total, _LEAST_SHARE_OF_SUMMARY, _MAX_ABOVE_SUMMARY)):
            return skip_of(repository, "size", fault)
        return None

    def reject_by_size(self, model_id: str, parameters: int | None) -> str | None:
        return self._size_fault(model_id, parameters, 1, 1) if parameters else None

    def reject_record(self, record: Record) -> Skip | None:
        if fault := self._age_fault(record.id, record.created_at):
            return Skip(id=record.id, code="age", reason=fault)
        fault = self.reject_by_size(record.id, headline_count(record))
        return Skip(id=record.id, code="size", reason=fault) if fault else None

    def is_wanted_by_name(self, model_id: str) -> bool:
        return key_of(model_id) in self._named or bool(self._manual_count(model_id))

    def _age_fault(self, model_id: str, created_at: str | None) -> str | None:
        since, created = self._filters(model_id).since, parse_moment(created_at)
        if since is None or created is None or created.date() >= start_of(since).date():
            return None
        # A span is not given as a day, or every such skip would change every week.
        return f"it is over {since.days} days old" if isinstance(since, timedelta) else f"it was created before {since}"

    def _size_fault(self, model_id: str, parameters: int, lowest: float, highest: float) -> str | None:
        if manual := self._manual_count(model_id):
            parameters, lowest, highest = manual, 1, 1
        filters, size = self._filters(model_id), _show(parameters)
        if filters.min_params and parameters * highest < filters.min_params:
            return f"at {size}, it is below the minimum of {_show(filters.min_params)}"
        if filters.max_params and parameters * lowest > filters.max_params:
            return f"at {size}, it is above the maximum of {_show(filters.max_params)}"
        return None

    def _filters(self, model_id: str) -> Filters:
        if self.is_wanted_by_name(model_id):
            return self._request.flags
        return self._filters_on_popular if key_of(model_id) in self._popular else self.filters

    def _manual_count(self, model_id: str) -> int | None:
        override = self._ledger.overrides.get(key_of(model_id))
        return from_billions(override.parameters_billion) if override and override.parameters_billion else None


def skip_of(repository: Repository, code: SkipCode, reason: str) -> Skip:
    return Skip(id=repository.id, code=code, reason=printable(reason), revision=repository.revision)


def headline_count(record: Record) -> int | None:
    """The size that filters go by: the one that a reader sees."""
    return from_billions(record.parameters_billion) if record.parameters_billion else None


def _show(parameters: int) -> str:
    return show_billions(to_billions(parameters))
