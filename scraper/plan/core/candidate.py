"""Replicas of one placement serving a request. Its memory, speed and cost are all read from the same device loads."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import Self

from scraper.plan.core import capacity
from scraper.plan.core.speed import Speed, estimate_speed
from scraper.plan.options import MAX_COUNT
from scraper.plan.placement import Layout, Lengths, Placement
from scraper.plan.request import Request


@dataclass(frozen=True)
class Candidate:
    placement: Placement
    request: Request
    lengths: Lengths
    users: int
    replicas: int = 1
    known_max_sequences: int | None = None  # handed on where only the counts change, as it is slow to work out

    @property
    def layout(self) -> Layout:
        return self.placement.layout

    @property
    def gpus(self) -> int:
        return self.layout.gpus * self.replicas

    @property
    def sequences(self) -> int:
        """In the fullest cache. Every data-parallel rank of every replica has one."""
        return ceil(self.users / (self.layout.dp * self.replicas))

    @cached_property
    def fits(self) -> bool:
        return capacity.holds(self.placement, self.lengths, self.sequences)

    @cached_property
    def usage(self) -> capacity.Usage:
        return capacity.tightest_gpu(self.placement, self.lengths, self.sequences)

    @cached_property
    def max_sequences(self) -> int:
        """What one cache has room for."""
        known = self.known_max_sequences
        return capacity.max_sequences(self.placement, self.lengths) if known is None else known

    @property
    def max_users(self) -> int:
        return self.layout.dp * self.replicas * self.max_sequences

    def max_context(self, limit: int | None = None) -> int:
        """Up to `limit`, which is by default the model's own."""
        return capacity.max_context(self.placement, self.sequences, limit or self.context_limit)

    @property
    def context_limit(self) -> int:
        return min(self.placement.profile.max_context or MAX_COUNT, MAX_COUNT)

    @cached_property
    def speed(self) -> Speed | None:
        """None if not even one sequence fits, or a device's figures are unknown."""
        room = self.max_sequences
        return estimate_speed(self.placement, self.replicas, self.users, room, self.lengths) if room else None

    @property
    def user_speed(self) -> float:
        """Expected tokens a second for each user, or 0 if unknown."""
        return self.speed.tokens_per_second_per_user.expected if self.speed else 0

    @property
    def shortfall(self) -> float:
        """The factor by which the expected figures miss the harder target: at most 1 if they meet both."""
        min_speed, max_ttft = self.request.min_speed, self.request.max_ttft
        if not (min_speed or max_ttft):
            return 0
        wait = self.speed and self.speed.time_to_first_token_seconds
        if not self.speed or (max_ttft and not wait):
            return float("inf")
        return max((min_speed or 0) / self.user_speed, wait.expected / max_ttft if wait and max_ttft else 0)

    def with_enough_replicas(self) -> Self:
        """For memory alone. One, if no number is enough."""
        in_each = self.layout.dp * self.max_sequences
        return self.with_replicas(ceil(self.users / in_each) if in_each else 1)

    def with_replicas(self, count: int) -> Self:
        return replace(self, replicas=count, known_max_sequences=self.max_sequences)

    def with_users(self, count: int) -> Self:
        return replace(self, users=count, known_max_sequences=self.max_sequences)
