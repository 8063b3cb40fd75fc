"""The records that overrides add, for models that the Hub lacks or can't count."""

from scraper.common.units import from_billions
from scraper.records.build import names_of
from scraper.refresh.discovery import Discovery
from scraper.refresh.ledger import Ledger
from scraper.refresh.request import Request
from scraper.refresh.selection import Selection
from scraper.refresh.standing import changed, with_listing


def add_manual_records(ledger: Ledger, found: Discovery, request: Request, selection: Selection) -> None:
    """A count that the run goes on to make replaces its model's."""
    last_ones = {key: record for key, record in ledger.records.items() if record.provenance.origin == "override"}
    for key in last_ones:
        del ledger.records[key]
    for key, override in ledger.overrides.items():
        repository, last = found.repositories.get(key), last_ones.get(key)
        added = None if ledger.exclusion_of(key) else override.as_record()
        if not added or key in ledger.records or not (repository or request.covers(key)):
            continue
        record = last or added
        # Like any other record, one that is in the file stays until it is pruned.
        if (request.prune or not last) and selection.reject_by_size(
            key, from_billions(override.parameters_billion or 0)
        ):
            continue
        if absent := ledger.absent.get(key):
            # The entry may still have an id that the model lost long ago.
            record = changed(record, id=absent.id, name=absent.name)
        if repository:
            # A model that the Hub lists but can't count still has its licence, downloads and page.
            record = changed(with_listing(record, repository), id=repository.id, stale=None, **names_of(repository.id))
        ledger.records[key] = record
