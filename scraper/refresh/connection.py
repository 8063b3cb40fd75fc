"""The Hub as the settings and the environment ask for it."""

from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager

from scraper.common.limits import MB
from scraper.fetch.cache import Cache, default_folder
from scraper.fetch.cached_hub import CachedHub
from scraper.fetch.endpoint import Endpoint
from scraper.fetch.hub import Hub
from scraper.fetch.transport import Pacing
from scraper.refresh.request import Request


@asynccontextmanager
async def connect(request: Request, announce: Callable[[str], None]) -> AsyncIterator[CachedHub]:
    settings, folder = request.settings, request.cache_dir or default_folder()
    pacing = Pacing(settings.concurrency, settings.patience_seconds, settings.timeout_seconds)
    hub = Hub(Endpoint.from_environment(), pacing, announce)
    cache = Cache(folder, round(settings.cache_megabytes * MB), announce, keep=not request.dry_run)
    async with aclosing(CachedHub(hub, cache, refetch=request.full)) as cached:
        await hub.check_token()
        yield cached
