"""Doing many things a few at a time."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_places: ContextVar[asyncio.Semaphore | None] = ContextVar("places", default=None)


async def for_each(items: Iterable[T], work: Callable[[T], Awaitable[None]], *, at_once: int) -> None:
    """Work through the items in order, a few at a time. The first exception stops the rest and is raised."""
    places = asyncio.Semaphore(at_once)

    async def run(item: T) -> None:
        _places.set(places)
        await work(item)
        places.release()

    try:
        async with asyncio.TaskGroup() as group:
            await places.acquire()
            for item in items:
                group.create_task(run(item))
                await places.acquire()
            places.release()
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


@asynccontextmanager
async def stepping_aside() -> AsyncIterator[None]:
    """Let `for_each` start another item while this one waits for something that the others may not need."""
    if places := _places.get():
        places.release()
    yield
    if places:
        await places.acquire()


async def together(*jobs: Awaitable[None]) -> None:
    """The first exception stops the others and is raised."""
    await for_each(jobs, lambda job: job, at_once=len(jobs))
