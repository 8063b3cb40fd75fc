"""Whether to ask for a small file at the address that the Hub would redirect to, which halves its cost.

That address is not promised to anyone, and mirrors lack it. So a run finds out with a few requests.
"""

import asyncio
from contextlib import suppress

_PROBES = 3
_WAIT_FOR_PROBES_SECONDS = 1.0
_MAX_MISSES_IN_A_ROW = 20


class DirectAddresses:
    def __init__(self) -> None:
        self.are_lacking = False
        self._have_worked = False
        self._known = asyncio.Event()
        self._tries = 0
        self._misses = 0
        self._refusals = 0

    async def are_worth_a_try(self) -> bool:
        self._tries += 1
        if self._tries > _PROBES and not self._known.is_set():
            with suppress(TimeoutError):
                async with asyncio.timeout(_WAIT_FOR_PROBES_SECONDS):
                    await self._known.wait()
        return not self.are_lacking

    def note_success(self) -> None:
        self._have_worked, self._misses = True, 0
        self._known.set()

    def note_miss(self, *, is_refusal: bool) -> None:
        """A refusal is any answer but a passing fault."""
        self._misses += 1
        self._refusals += is_refusal
        if self._misses >= _MAX_MISSES_IN_A_ROW or (self._refusals >= _PROBES and not self._have_worked):
            self.are_lacking = True
            self._known.set()
