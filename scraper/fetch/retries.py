"""When to try a request again, and when to conclude that the Hub is down."""

import random
from time import monotonic

from tenacity import RetryCallState

from scraper.common.errors import FetchError, OutageError

_FIRST_WAIT = 0.5
_LONGEST_WAIT = 30.0
# While the Hub answers other requests, a failing one gets only this much of the patience.
_SHARE_WHILE_OTHERS_SUCCEED = 0.25
# One failing address is that model's trouble. This many, with no success between, are the Hub's.
_ADDRESSES_IN_AN_OUTAGE = 8
_ADDRESSES_IN_A_SECOND_OPINION = 16
# Quota windows to sit out: with no answer at all, and for one request that others keep beating.
_FRUITLESS_RESETS = 3
_MAX_ATTEMPTS_ON_QUOTA = 10


class TransientError(FetchError):
    """A failure that is worth another attempt."""

    def __init__(self, message: str, *, retry_after: float = 0, throttled: bool = False) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.throttled = throttled  # it concerns all our requests, not this one


class TooSlowError(TransientError):
    """We or a gateway gave up waiting. Asking for less may help."""


class WrongContentError(TransientError):
    """The reply is a success, but not what was asked for."""


class QuotaSpentError(TransientError):
    """The Hub says when its quota resets. Waiting for that uses up no patience."""


class Health:
    """How requests of one kind have fared since the last answer."""

    def __init__(self, patience: float) -> None:
        self.patience = patience
        self.answered_at = float("-inf")
        self.failing_since = 0.0
        self._failing: set[str] = set()
        self._tolerated = _ADDRESSES_IN_AN_OUTAGE
        self._has_turned_away = False
        self._reopened_at = float("-inf")
        self._last_failure = ""
        self._resets = 0
        self._reset_at = float("-inf")

    def note_answer(self) -> None:
        self.answered_at = monotonic()
        self._failing.clear()
        self._tolerated = _ADDRESSES_IN_AN_OUTAGE
        self._resets = 0

    def note_failure(self, address: str, started_at: float, error: TransientError) -> float:
        """Returns how long all requests of this kind should pause."""
        now, self._last_failure = monotonic(), str(error)
        if isinstance(error, QuotaSpentError):
            if started_at >= self._reset_at:
                self._resets, self._reset_at = self._resets + 1, now
            return error.retry_after if self._resets <= _FRUITLESS_RESETS else 0
        if not self._failing:
            self.failing_since = max(started_at, self.answered_at)
        self._failing.add(address)
        spent = now - self.failing_since
        return min(error.retry_after or max(spent / 2, 1), self.patience - spent) if error.throttled else 0

    def raise_if_down(self) -> None:
        is_widespread = len(self._failing) >= self._tolerated
        if (
            is_widespread and monotonic() - self.failing_since >= self.patience > 0
        ) or self._resets > _FRUITLESS_RESETS:
            self._has_turned_away = True
            raise OutageError(self._last_failure)

    def reopen(self) -> bool:
        """Let a few more addresses have an attempt, unless the last few all failed. Says whether it did."""
        is_worth_it = self._has_turned_away and self.answered_at >= self._reopened_at
        if is_worth_it:
            self._has_turned_away, self._reopened_at = False, monotonic()
            self._tolerated = len(self._failing) + _ADDRESSES_IN_A_SECOND_OPINION
        return is_worth_it


class Retries:
    """tenacity's `wait` and `stop` for one request."""

    def __init__(self, health: Health, already_spent: float) -> None:
        """`already_spent` is the patience that earlier requests to the same repository have used, in seconds."""
        self._health = health
        self._already_spent = already_spent
        self._is_throttled = False
        self._failures = 0
        self._failed_at = 0.0
        self._patient_since = 0.0

    @property
    def spent(self) -> float:
        """The patience that the repository has used by now. Being told to slow down is not its fault."""
        return monotonic() - self._patient_since if self._failures and not self._is_throttled else self._already_spent

    def wait(self, state: RetryCallState) -> float:
        """tenacity calls this once for each failure, before `stop`."""
        error = _error_of(state)
        if isinstance(error, QuotaSpentError):
            self._failures = 0
            return 0
        if not self._failures:
            self._failed_at = monotonic()
            self._patient_since = min(self._health.failing_since, self._failed_at - self._already_spent)
        self._is_throttled = error.throttled
        self._failures += 1
        backoff = min(_FIRST_WAIT * 2.0 ** min(self._failures - 1, 10), _LONGEST_WAIT) * random.uniform(0.75, 1)
        return max(min(backoff, self._patient_since + self._health.patience - monotonic()), error.retry_after, 0)

    def stop(self, state: RetryCallState) -> bool:
        error, patience = _error_of(state), self._health.patience
        if isinstance(error, QuotaSpentError):
            return state.attempt_number > _MAX_ATTEMPTS_ON_QUOTA
        spent = monotonic() - self._patient_since
        is_alone = self._health.answered_at > self._failed_at and not error.throttled
        if is_alone and self._failures > 2 and spent >= _SHARE_WHILE_OTHERS_SUCCEED * patience:
            return True
        return spent >= patience or spent + state.upcoming_sleep > patience + _FIRST_WAIT


def _error_of(state: RetryCallState) -> TransientError:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, TransientError)
    return error
