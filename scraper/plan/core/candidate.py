"""Replicas of one placement serving a request. Its memory, speed and cost are all read from the same device loads."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, inf, sqrt
from typing import Self

from scraper.plan.core import capacity
from scraper.plan.core.speed import Replica, Speed, estimate_speed
from scraper.plan.options import MAX_COUNT
from scraper.plan.placement import Layout, Lengths, Placement
from scraper.plan.request import Request

MAX_LOAD = 0.8  # of the highest rate; queues grow fast beyond it, and that rate is itself an estimate
MIN_BUSY_SHARE = 0.1  # further replicas don't help once each is idle for all but this share of the time
PEAK_DEVIATIONS = 3  # random arrivals vary the requests under way by the square root of their mean
CONTEXT_MULTIPLE = 1024


@dataclass(frozen=True)
class Server:
    """One replica for one size of request. What is slow to work out is kept here, whatever the load."""

    placement: Placement
    lengths: Lengths

    @cached_property
    def max_sequences(self) -> int:
        """What one cache has room for."""
        return capacity.max_sequences(self.placement, self.lengths)

    @cached_property
    def safe_sequences(self) -> int:
        """The same without a tight fit, unless even one sequence is tight."""
        spare = self.placement.safe_spare_bytes
        return (spare and capacity.max_sequences(self.placement, self.lengths, spare)) or self.max_sequences

    @cached_property
    def timing(self) -> Replica | None:
        """None if not even one sequence fits, or a device's bandwidth is unknown."""
        is_known = all(load.device.bandwidth_gbs for load in self.placement.loads)
        return Replica(self.placement, self.max_sequences, self.lengths) if is_known and self.max_sequences else None


@dataclass(frozen=True)
class Candidate:
    server: Server
    request: Request
    users: int
    rate: float | None  # if there is one, `users` is 1, for whom there must be room at least
    replicas: int = 1

    @property
    def placement(self) -> Placement:
        return self.server.placement

    @property
    def lengths(self) -> Lengths:
        return self.server.lengths

    @property
    def layout(self) -> Layout:
        return self.placement.layout

    @property
    def gpus(self) -> int:
        return self.layout.gpus * self.replicas

    @cached_property
    def sequences(self) -> int:
        """In the fullest cache, of which every data-parallel rank of every replica has one. At a rate, in a peak."""
        if not (self.rate and (timing := self.server.timing)):
            return self._least_sequences
        mean = timing.running_at(self.rate / self.replicas / MAX_LOAD) / self.layout.dp
        return min(ceil(mean + PEAK_DEVIATIONS * sqrt(mean)), self.server.safe_sequences)

    @property
    def _least_sequences(self) -> int:
        return ceil(self.users / (self.layout.dp * self.replicas))

    @cached_property
    def running(self) -> int:
        """The requests under way, on average."""
        if not (self.rate and (timing := self.server.timing)):
            return self.users
        return ceil(self.replicas * timing.running_at(self.rate / self.replicas))

    @cached_property
    def fits(self) -> bool:
        return capacity.holds(self.placement, self.lengths, self._least_sequences)

    @cached_property
    def is_safe(self) -> bool:
        """Whether it still fits if the engine takes more than planned."""
        spare = self.placement.safe_spare_bytes
        return self.fits and (not spare or capacity.holds(self.placement, self.lengths, self._least_sequences, spare))

    @cached_property
    def usage(self) -> capacity.Usage:
        return capacity.tightest_gpu(self.placement, self.lengths, self.sequences)

    @property
    def max_sequences(self) -> int:
        return self.server.max_sequences

    @property
    def max_users(self) -> int:
        return self.layout.dp * self.replicas * self.max_sequences

    def max_context(self, limit: int | None = None) -> int:
        """Up to `limit`, which is by default the model's own."""
        return capacity.max_context(self.placement, self.sequences, limit or self.context_limit)

    @property
    def context_limit(self) -> int:
        return min(self.placement.profile.max_context or MAX_COUNT, MAX_COUNT)

    @property
    def longest_request(self) -> int:
        """What the command lets in: the context if one was given, or else the most that fits, to the model's limit."""
        if self.request.context or not self.placement.profile.max_context:
            return self.lengths.context
        limit = self.context_limit
        tokens = capacity.longest_request(self.placement, self.lengths, self.server.safe_sequences, limit)
        return max(self.lengths.context, tokens if tokens == limit else tokens - tokens % CONTEXT_MULTIPLE)

    @cached_property
    def speed(self) -> Speed | None:
        """None if not even one sequence fits, or a device's figures are unknown."""
        timing = self.server.timing
        return estimate_speed(timing, self.replicas, self.users, self.rate) if timing else None

    @property
    def user_speed(self) -> float:
        """Expected tokens a second for each user, or 0 if unknown."""
        return self.speed.tokens_per_second_per_user.expected if self.speed else 0

    @property
    def max_rate(self) -> float:
        """Requests a second, or 0 if unknown."""
        return self.replicas * self.server.timing.max_rate if self.server.timing else 0

    @property
    def keeps_up(self) -> bool:
        return not self.rate or self.rate < self.max_rate

    @property
    def shortfall(self) -> float:
        """The factor by which it misses the hardest of the targets and the room to leave at a rate; else at most 1."""
        load: float = 0
        if self.rate:
            load = self.rate / (MAX_LOAD * self.max_rate) if self.max_rate else inf
        return max(load, self.target_shortfall(at_slow_end=self.request.at_slow_end)) if self.keeps_up else load

    def target_shortfall(self, *, at_slow_end: bool) -> float:
        min_speed, max_ttft = self.request.min_speed, self.request.max_ttft
        if not (min_speed or max_ttft):
            return 0
        wait = self.speed and self.speed.time_to_first_token_seconds
        if not self.speed or (max_ttft and not wait):
            return inf
        speed = self.speed.tokens_per_second_per_user.low if at_slow_end else self.user_speed
        lateness = (wait.high if at_slow_end else wait.expected) / max_ttft if wait and max_ttft else 0
        return max((min_speed or 0) / speed, lateness)

    def with_enough_replicas(self) -> Self:
        """For the users' memory or for the rate, whatever the targets. One, if no number is enough."""
        if self.rate and (timing := self.server.timing):
            return self.with_replicas(ceil(self.rate / (MAX_LOAD * timing.max_rate)))
        in_each = self.layout.dp * self.server.safe_sequences
        return self.with_replicas(ceil(self.users / in_each) if in_each else 1)

    @cached_property
    def unloaded(self) -> Self:
        """With so many replicas that a request has one to itself, which is the best that the layout does."""
        if not (self.rate and (timing := self.server.timing)):
            return self.with_replicas(self.users)
        seconds = timing.output / timing.for_users(1).tokens_per_second
        return self.with_replicas(ceil(self.rate * seconds / MIN_BUSY_SHARE))

    def with_replicas(self, count: int) -> Self:
        return replace(self, replicas=count)

    def with_users(self, count: int) -> Self:
        return replace(self, users=count, rate=None)
