"""What a run tells its caller, as it goes and at its end."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from scraper.common.errors import CensusError
from scraper.common.ids import key_of
from scraper.dataset.diff import Diff, compare
from scraper.dataset.store import Store
from scraper.flat.update import FlatUpdate
from scraper.refresh.discovery import Discovery
from scraper.refresh.ledger import Ledger
from scraper.refresh.request import Request
from scraper.schema.record import Dataset
from scraper.schema.skips import Skip


class Observer:
    """Hears of a run's progress. This one keeps silent."""

    def announce(self, message: str) -> None:
        pass

    def expect(self, seconds_left: Callable[[], float | None]) -> None:
        pass

    def advance(self, done: int, total: int) -> None:
        pass


@dataclass(frozen=True)
class Failures:
    """What kept a run from being complete. False if nothing did."""

    failed_listings: dict[str, str]  # publisher to reason
    unread: dict[str, str]  # id to reason
    interrupted: bool

    @classmethod
    def of(cls, found: Discovery, failed_fetches: dict[str, str], known: list[str], *, interrupted: bool) -> Self:
        # A recorded model that is gone has been dealt with. One that we never had is a wrong name.
        known_keys = set(map(key_of, known))
        wrong_names = [model_id for model_id in found.gone if key_of(model_id) not in known_keys]
        return cls(
            {publisher: str(error) for publisher, error in found.failed_listings.items()},
            dict.fromkeys(wrong_names, "the Hub has no such repository, or it is private")
            | {model_id: str(error) for model_id, error in found.unreachable.items()}
            | failed_fetches,
            interrupted,
        )

    def __bool__(self) -> bool:
        return bool(self.failed_listings or self.unread or self.interrupted)

    def as_total_failure(self, request: Request) -> CensusError:
        listings = {f"the listing of {publisher}": reason for publisher, reason in self.failed_listings.items()}
        groups = group_by_reason(self.unread | listings, most=2)[:3]
        causes = "; ".join(f"{names}: {reason}" for names, reason in groups)
        remedy = "check the names" if request.from_dir else "check the names, the network and HF_ENDPOINT"
        return CensusError(f"Nothing could be refreshed ({causes}), so {request.output} is untouched; {remedy}.")


@dataclass(frozen=True, repr=False)  # asyncio.run formats its task's result, which would be the whole dataset
class Report:
    dataset: Dataset
    diff: Diff
    failures: Failures
    stale: dict[str, str]  # id to reason, for the records that this run covers
    removal_reasons: dict[str, str]  # by `key_of` the id
    skipped: list[Skip]  # of the repositories that this run saw
    named: set[str]  # keys of those that were asked for one by one
    unused_overrides: list[str]
    empty_listings: list[str]  # publishers that list nothing, and never did
    unselected: int  # records that a full run from the Hub left alone, because the settings omit them
    flat: FlatUpdate | None

    @property
    def is_partial(self) -> bool:
        return bool(self.stale or self.failures)


def make_report(
    request: Request,
    store: Store,
    dataset: Dataset,
    ledger: Ledger,
    found: Discovery,
    failures: Failures,
    flat: FlatUpdate | None,
) -> Report:
    published = {key_of(record.id) for record in dataset.models}
    unconfirmed = [
        record for record in ledger.on_hub() if key_of(record.id) not in found.repositories and not record.stale
    ]
    return Report(
        dataset=dataset,
        diff=compare(store.records, dataset.models),
        failures=failures,
        stale={record.id: record.stale for record in ledger.records.values() if record.stale},
        removal_reasons=ledger.removal_reasons,
        skipped=[skip for key, skip in ledger.skips.items() if key in found.repositories and key not in published]
        + [skip for skip in ledger.bad_ids if skip.id in found.bad_ids],
        named=found.named,
        unused_overrides=[
            override.id
            for key, override in ledger.overrides.items()
            if request.covers(key) and not ledger.exclusion_of(key) and key not in published
        ]
        + ([] if request.is_narrowed else _unused_patterns(ledger, found)),
        empty_listings=sorted(found.empty_listings),
        unselected=0 if request.is_narrowed or request.from_dir else len(unconfirmed),
        flat=flat,
    )


def _unused_patterns(ledger: Ledger, found: Discovery) -> list[str]:
    known = [*ledger.records, *ledger.skips, *ledger.absent, *found.listed_copies]
    return [pattern.id for pattern in ledger.patterns if not any(map(pattern.matches, known))]


def group_by_reason(reasons: dict[str, str], most: int = 5) -> list[tuple[str, str]]:
    """Pairs of some names and the reason that they share, so that one cause makes one line."""
    groups: dict[str, list[str]] = {}
    for name, reason in sorted(reasons.items()):
        groups.setdefault(reason, []).append(name)
    return [
        (", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else ""), reason)
        for reason, names in groups.items()
    ]
