"""The Hub as the settings and the environment ask for it."""

from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

from scraper.common.errors import FetchError
from scraper.common.ids import key_of, publisher_of
from scraper.common.limits import MB
from scraper.fetch.cache import Cache, default_folder
from scraper.fetch.cached_hub import CachedHub
from scraper.fetch.endpoint import Endpoint
from scraper.fetch.hub import Hub
from scraper.fetch.transport import Pacing
from scraper.schema.evidence import Repository
from scraper.settings.load import Settings


@asynccontextmanager
async def connect(
    settings: Settings,
    announce: Callable[[str], None],
    *,
    cache_dir: Path | None = None,
    dry_run: bool = False,
    refetch: bool = False,
    waits_for_network: bool = True,
) -> AsyncIterator[CachedHub]:
    pacing = Pacing(settings.concurrency, settings.patience_seconds, settings.timeout_seconds, waits_for_network)
    hub = Hub(Endpoint.from_environment(), pacing, announce)
    cache = Cache(cache_dir or default_folder(), round(settings.cache_megabytes * MB), announce, keep=not dry_run)
    async with aclosing(CachedHub(hub, cache, refetch=refetch)) as cached:
        await hub.check_token()
        yield cached


async def list_trusted_derivatives(hub: CachedHub, model: Repository, settings: Settings) -> list[Repository]:
    """What the settings' accounts have made from one model, for a run that doesn't read their whole listings."""
    accounts = set(map(key_of, [*settings.publishers, *settings.quantizers]))
    try:
        return [each for each in await hub.list_derived(model.id) if publisher_of(each.id) in accounts]
    except FetchError:
        return []
