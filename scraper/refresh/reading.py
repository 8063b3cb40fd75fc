"""The long part of a run. Models need mostly files and copies mostly the API, so both quotas are spent at once."""

import asyncio
import random

from scraper.common.ids import key_of
from scraper.fetch.source import Source
from scraper.fetch.tasks import for_each, together
from scraper.refresh.copies import CopyUpdater
from scraper.refresh.forecast import Forecast
from scraper.refresh.report import Observer
from scraper.refresh.updater import Updater
from scraper.schema.evidence import Repository


async def read_all(
    pending: list[Repository],
    updater: Updater,
    copies: CopyUpdater | None,
    source: Source,
    at_once: int,
    observer: Observer,
) -> None:
    """`copies` is None for a folder, which has no quota either."""
    being_read = {key_of(repository.id): asyncio.Event() for repository in pending}
    forecast = Forecast(copies.hub, pending, copies.trees_needed(being_read)) if copies else None
    if forecast:
        observer.expect(forecast.seconds_left)
        if sentence := forecast.describe():
            observer.announce(sentence)
    done = 0

    async def read(repository: Repository) -> None:
        nonlocal done
        await updater.update(repository)
        done += 1
        observer.advance(done, len(pending))
        if forecast:
            forecast.note_model(key_of(repository.id))
        if repository.id not in updater.failures:  # or it may yet be tried again
            being_read[key_of(repository.id)].set()

    async def read_models() -> None:
        await for_each(pending, read, at_once=at_once)
        # The failures that looked like an outage may have been neighbours in the queue, so ask from all over it.
        while updater.postponed and source.reopen():
            postponed, updater.postponed = updater.postponed, []
            random.Random(0).shuffle(postponed)
            await for_each(postponed, updater.update, at_once=at_once)
        for event in being_read.values():
            event.set()

    if copies and forecast:
        await together(read_models(), copies.update(being_read, forecast.note_copies))
    else:
        await read_models()
