"""One refresh, from the last dataset to the next."""

import asyncio
import signal
from collections import ChainMap
from collections.abc import Callable, Coroutine, Iterable
from contextlib import AsyncExitStack, nullcontext, suppress
from time import monotonic

from scraper.dataset.ownership import refuse_foreign_files
from scraper.dataset.store import Store, locked
from scraper.fetch.cached_hub import CachedHub
from scraper.fetch.folder import Folders
from scraper.fetch.source import Source
from scraper.lookup.connection import connect
from scraper.lookup.examine import Examiner
from scraper.refresh.additions import add_manual_records
from scraper.refresh.copies import CopyUpdater
from scraper.refresh.discovery import Discovery, discover_folders, discover_on_hub
from scraper.refresh.flat import FlatKeeper, ids_to_confirm
from scraper.refresh.ledger import Ledger
from scraper.refresh.offers import Offers
from scraper.refresh.reading import read_all
from scraper.refresh.removals import apply_removals, keep_the_unconfirmed, refuse_mass_removal
from scraper.refresh.report import Failures, Observer, Report, make_report
from scraper.refresh.request import Request
from scraper.refresh.selection import Selection
from scraper.refresh.updater import Updater
from scraper.schema.record import Dataset, Record

_SECONDS_BETWEEN_SAVES = 2.0
# Saves grow with the dataset. Spacing them by their cost keeps them to a fixed share of the run, and the run linear.
_WORK_PER_SAVE = 50


def refresh(request: Request, observer: Observer) -> Report:
    """Raises `CensusError`, with the file untouched, if nothing could be refreshed or the write is refused."""
    refuse_foreign_files(request.output)
    patience = request.settings.patience_seconds
    with nullcontext() if request.dry_run else locked(request.output, patience, observer.announce):
        store = Store(request.output)
        try:
            return asyncio.run(_discover_and_update(request, store, observer))
        except asyncio.CancelledError:
            raise KeyboardInterrupt from None


async def _discover_and_update(request: Request, store: Store, observer: Observer) -> Report:
    _treat_termination_as_interruption()
    ledger = Ledger(request, store.records, store.skips, store.absent)
    unrecorded = ids_to_confirm(request, ledger)
    source: Source
    async with AsyncExitStack() as stack:
        if request.from_dir:
            source = Folders.under(request.from_dir)
            found = await discover_folders(source, request)
        else:
            connection = connect(
                request.settings,
                observer.announce,
                cache_dir=request.cache_dir,
                dry_run=request.dry_run,
                refetch=request.full,
            )
            source = hub = await stack.enter_async_context(connection)
            if request.publishers:
                observer.announce("Reading the publishers' listings.")
            found = await discover_on_hub(hub, request, ledger, unrecorded)
        return await _update(request, store, ledger, found, source, observer, unrecorded)


async def _update(
    request: Request,
    store: Store,
    ledger: Ledger,
    found: Discovery,
    source: Source,
    observer: Observer,
    unrecorded: list[str],
) -> Report:
    selection = Selection(request, ledger, found.named, ledger.popular if request.settings.popular else ())
    # Removals come first, so that a refused one is refused before anything is read.
    apply_removals(ledger, found, request, selection)
    add_manual_records(ledger, found, request, selection)
    keep_the_unconfirmed(ledger, found, request)

    def guard(records: Iterable[Record]) -> None:
        if not request.allow_removals:
            refuse_mass_removal(store.records, records, found.renamed)

    def save(*, partial: bool) -> Dataset:
        dataset = store.assemble(ledger.publish(), partial=partial, source=request.source)
        guard(dataset.models)
        if not request.dry_run:
            store.save(dataset, ledger.publish_skips(), ledger.publish_absent(), ledger.removal_reasons)
        return dataset

    guard(ledger.publish())
    copies = None
    if isinstance(source, CachedHub):
        offers = Offers(source, request, ledger, found)
        await offers.read()
        copies = CopyUpdater(source, request, ledger, found, offers)
    examiner = Examiner(source, ChainMap(found.repositories, found.listed_copies))
    saw_all_listings = not (request.is_narrowed or found.failed_listings)
    updater = Updater(
        examiner, ledger, request, selection, has_token=source.has_token, saw_all_listings=saw_all_listings
    )
    pending = [repository for repository in found.repositories.values() if not updater.settle_from_listing(repository)]
    flat = FlatKeeper(request.flat, request, ledger) if request.flat else None
    if flat:
        flat.check(ledger.publish())
    pending.sort(key=lambda repository: -(repository.downloads or 0))
    if found.repositories:
        observer.announce(f"Repositories found: {len(found.repositories):,}. To be read: {len(pending):,}.")

    reading = read_all(pending, updater, copies, source, request.settings.concurrency, observer)
    interrupted = await _read_saving_as_we_go(reading, updater, lambda: save(partial=True))

    known = [*(record.id for record in store.records), *ledger.records, *unrecorded]
    failures = Failures.of(found, updater.failures, known, interrupted=interrupted)
    if not updater.settled and found.gone <= failures.unread.keys():
        if interrupted:
            raise asyncio.CancelledError
        if failures:
            raise failures.as_total_failure(request)
    dataset = save(partial=bool(failures))
    return make_report(request, store, dataset, ledger, found, failures, flat.update(dataset) if flat else None)


async def _read_saving_as_we_go(
    reading: Coroutine[None, None, None], updater: Updater, save: Callable[[], object]
) -> bool:
    """Returns whether the work was interrupted."""

    async def save_as_we_go() -> None:
        saved, cost = updater.settled, 0.0
        while True:
            await asyncio.sleep(max(_SECONDS_BETWEEN_SAVES, _WORK_PER_SAVE * cost))
            if updater.settled > saved:
                saved, started_at = updater.settled, monotonic()
                save()
                cost = monotonic() - started_at

    tasks = [asyncio.create_task(coroutine) for coroutine in (save_as_we_go(), reading)]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    except asyncio.CancelledError:
        return True
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
    for task in done:
        task.result()
    return False


def _treat_termination_as_interruption() -> None:
    task = asyncio.current_task()
    # Windows has no such handlers, and only the main thread may set them.
    with suppress(NotImplementedError, RuntimeError, ValueError):
        if task:
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
