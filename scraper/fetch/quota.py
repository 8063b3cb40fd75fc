"""Pacing by the Hub's `RateLimit` headers, so that we pause before a quota runs out instead of after."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from math import ceil
from time import monotonic

_USUAL_WINDOW = 300.0
LONGEST_PAUSE = _USUAL_WINDOW + 10
# Reset times come in whole seconds.
_ROUNDING = 1.0
# A few requests are left for whoever shares our address.
_RESERVE_SHARE = 0.01
_PROBE_SECONDS = 1.0


class Quota:
    """One of the Hub's buckets. Until an answer says how much is left, a single request goes ahead alone."""

    def __init__(self, name: str, announce: Callable[[str], None]) -> None:
        self._name = name
        self._announce = announce
        self.limit: int | None = None  # requests in a window, once the Hub has said
        self.window = _USUAL_WINDOW
        self.seconds_paused = 0.0
        self._turn = asyncio.Lock()
        self._settled = asyncio.Event()
        self._probing = True
        self._in_flight = 0
        self._remaining: int | None = None
        self._unreported = 0  # finished since the last report, without one of their own
        self._reserve = 0
        self._reset_at = 0.0
        self._paused_until = 0.0

    @asynccontextmanager
    async def request(self) -> AsyncIterator[None]:
        """Wait for room for one request, and count it while it is under way."""
        async with self._turn:
            await self._wait_for_room()
            self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1
            self._probing = False
            self._settled.set()

    def report(self, remaining: int, reset_in: float, limit: int | None, window: float | None) -> None:
        self.limit, self.window = limit or self.limit, window or self.window
        now = monotonic()
        reset_at = now + min(reset_in, LONGEST_PAUSE)
        is_new_window = now >= self._reset_at + _ROUNDING or reset_at > self._reset_at + 2 * _ROUNDING
        # Answers overtake each other, so within a window the lowest figure is the latest.
        if self._remaining is None or is_new_window or remaining <= self._remaining:
            self._remaining, self._reset_at, self._unreported = remaining, reset_at, 0
            self._reserve = int((limit or 0) * _RESERVE_SHARE)

    def pauses_for(self, requests: int, likely_limit: int) -> float:
        """The seconds until there has been room for so many more requests."""
        limit = self.limit or likely_limit
        room = max(limit - int(limit * _RESERVE_SHARE), 1)
        until_reset = self._reset_at - monotonic()
        if self._remaining is None or until_reset <= 0:
            left, until_reset = room, self.window
        else:
            left = max(self._remaining - self._reserve, 0)
        return until_reset + (ceil((requests - left) / room) - 1) * self.window if requests > left else 0

    def note_unreported(self) -> None:
        self._unreported += 1

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, monotonic() + min(seconds, LONGEST_PAUSE))

    async def _wait_for_room(self) -> None:
        while True:
            if (wait := self._paused_until - monotonic()) > 0:
                self._announce(
                    f"The Hub's quota for {self._name} is used up; pausing for {wait:.0f} s until it resets."
                )
                await asyncio.sleep(wait)
                self.seconds_paused += wait
                self._remaining, self._probing = None, True
            elif self._probing and self._in_flight:
                await self._wait_for_an_answer()
                self._probing = False
            elif self._remaining is None or self._remaining - self._unreported - self._in_flight > self._reserve:
                return
            elif self._in_flight:
                await self._wait_for_an_answer()
            elif monotonic() < self._reset_at + _ROUNDING:
                self._paused_until = self._reset_at + _ROUNDING
            else:
                self._remaining, self._probing = None, True

    async def _wait_for_an_answer(self) -> None:
        self._settled.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(_PROBE_SECONDS):
                await self._settled.wait()
