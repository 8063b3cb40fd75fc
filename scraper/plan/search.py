"""Which layout, and how many replicas of it, an operator would run."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from math import ceil
from typing import Any

from scraper.common.errors import UsageError
from scraper.plan.core import capacity
from scraper.plan.core.candidate import Candidate, Server
from scraper.plan.engines.base import Engine
from scraper.plan.options import MAX_COUNT
from scraper.plan.placement import Layout, Offload, Placement
from scraper.plan.profile import Profile
from scraper.plan.request import Request

# Speeds that differ by less are equal within what we know, and the layout that is easier to run wins.
SAME_SPEED = 0.97
MIN_SPEED_SHARE = 0.5  # of the usual layout's speed, for another to be worth having
SURELY_ON_GPUS = 0.5  # of the weights; encoders and lookup tables may be elsewhere


class InvalidLayoutError(UsageError):
    """The engine can't divide this model in the way that was asked for."""


class Search:
    """The candidates for one profile, engine and request."""

    def __init__(self, profile: Profile, engine: Engine, request: Request) -> None:
        self.profile, self.engine, self.request = profile, engine, request
        self.lengths = request.lengths(profile.max_context)
        self._placements: dict[Layout, Placement] = {}
        self._servers: dict[Layout, Server] = {}

    def with_targets(self, **changes: Any) -> "Search":
        """Targets and cached tokens change no placement, so those are shared."""
        search = Search(self.profile, self.engine, replace(self.request, **changes))
        search._placements = self._placements
        if search.lengths == self.lengths:
            search._servers = self._servers
        return search

    @cached_property
    def candidates(self) -> list[Candidate]:
        """What the request allows, whether or not it fits. With no number of GPUs, each has the replicas it needs."""
        request, hardware = self.request, self.request.hardware
        layout = request.layout or (Layout(pp=hardware.count or 1) if hardware.has_one_server else None)
        if layout is None and hardware.count:
            return [*self.layouts_for(hardware.count), *self._layouts_with_idle_gpus(hardware.count)]
        if layout is None:
            return self.layouts_to_order
        if fault := self.engine.why_invalid(self.profile, layout, request):
            named = f"tp {layout.tp:,}, pp {layout.pp:,}, dp {layout.dp:,}"
            raise InvalidLayoutError(f"{named} is not a valid layout: {fault}")
        if hardware.count:
            return [self.candidate(layout, hardware.count // layout.gpus)]
        return [self.with_replicas_for_targets(self.candidate(layout))]

    @cached_property
    def best(self) -> Candidate | None:
        """The fewest GPUs that meet the targets, or the fastest on those given; else the nearest. None if none fits."""
        count = self.request.hardware.count
        fitting = _preferring([each for each in self.candidates if each.fits], lambda each: each.keeps_up)
        if not fitting:
            return None
        meeting = [each for each in fitting if each.shortfall <= 1]
        if not meeting:
            nearest = min(map(self.least_shortfall, fitting))
            meeting = [each for each in fitting if self.least_shortfall(each) * SAME_SPEED <= nearest]
        if count:
            return self._fastest(meeting)
        meeting = _preferring(meeting, lambda each: each.is_safe)
        fewest = min(each.gpus for each in meeting)
        tied = [each for each in meeting if each.gpus == fewest]
        is_free = self.request.layout is None and not self.request.hardware.has_one_server
        if is_free and fewest > 1 and tied[0].shortfall <= 1:
            tied += [each for each in self.layouts_for(fewest) if each.is_safe and each.shortfall <= 1]
        return self._fastest(tied)

    def least_shortfall(self, candidate: Candidate) -> float:
        """With further replicas, if it misses the targets and their number is open."""
        is_final = self.request.hardware.count or candidate.shortfall <= 1
        return candidate.shortfall if is_final else candidate.unloaded.shortfall

    @cached_property
    def layouts_to_order(self) -> list[Candidate]:
        """Each with the replicas that it needs. Targets never make an order smaller than it is without them."""
        if not self.request.has_targets:
            usual = self._sized_layouts(MAX_COUNT)
            return [*usual, *self._layouts_saving_a_machine(usual)]
        least = self.without_targets.gpus if self.without_targets else 0
        sized = [*self.every_layout, *([self._sized_for_targets(self.without_targets)] if self.without_targets else ())]
        return [each for each in sized if each.gpus >= least or not each.fits]

    @cached_property
    def without_targets(self) -> Candidate | None:
        return self.with_targets(min_speed=None, max_ttft=None).best

    @cached_property
    def every_layout(self) -> list[Candidate]:
        """The usual ones, and pipelines of narrower stages, which are slower but can take fewer GPUs."""
        return self._sized_layouts(MAX_COUNT, every_width=True)

    def layouts_for(self, count: int) -> Iterator[Candidate]:
        """The ways to use exactly so many GPUs that could be the best."""
        deepest = max(1, min(count, self._max_stages))
        depths = [depth for depth in range(1, deepest + 1) if count % depth == 0]
        widths = self.engine.single_stage_layouts(self.profile, self.request, count)
        is_alone, fastest = not (self.request.is_shared or self.request.has_targets), 0.0
        for width in sorted(widths, key=lambda each: (each.dp, -each.tp)):
            layouts = [Layout(width.tp, depth, width.dp) for depth in (depths if width.dp == 1 else (1,))]
            whole = [(layout, count // layout.gpus) for layout in layouts if count % layout.gpus == 0]
            for layout, replicas in sorted(whole, key=lambda pair: self._ease(*pair)):
                found = self.candidate(layout, replicas)
                yield found
                if not self._is_deep_enough(found):
                    continue
                if is_alone and found.user_speed < SAME_SPEED * fastest:
                    return  # for one user, narrower layouts only get slower from here
                fastest = max(fastest, found.user_speed)
                break

    def _layouts_with_idle_gpus(self, count: int) -> Iterator[Candidate]:
        """A layout that uses every GPU can be much slower than one that doesn't."""
        for width in self.engine.single_stage_layouts(self.profile, self.request, count):
            if count.bit_count() == 1 and count % width.gpus == 0:
                continue  # its pipelines divide such a count too
            deepest = min(self._max_stages, count // width.gpus) if width.dp == 1 else 1
            for depth in range(max(1, self._least_stages(width)), deepest + 1):
                replicas = count // (width.gpus * depth)
                found = self.candidate(replace(width, pp=depth), replicas)
                fullest = self.candidate(replace(width, pp=min(deepest, count // (width.gpus * replicas))), replicas)
                yield from (each for each in (found, fullest) if found.fits and each.gpus < count)
                if self._is_deep_enough(found):
                    break

    def _is_deep_enough(self, candidate: Candidate) -> bool:
        """Further stages add no speed, but at a rate their room may be needed."""
        return candidate.is_safe and not (candidate.rate and candidate.shortfall > 1)

    def _least_stages(self, width: Layout) -> int:
        return int(SURELY_ON_GPUS * self.profile.loaded_bytes / width.gpus / self.request.hardware.gpu.memory_bytes)

    def candidate(self, layout: Layout, replicas: int = 1) -> Candidate:
        """With as little in RAM as lets the GPUs hold the users, if any amount does."""
        sequences = ceil(self.request.users / (layout.dp * replicas)) if self.request.hardware.count else 1

        def server(offload: Offload) -> Server:
            key = Layout(layout.tp, layout.pp, layout.dp, offload)
            if key not in self._placements:
                self._placements[key] = self.engine.place(self.profile, key, self.request)
            if key not in self._servers:
                self._servers[key] = Server(self._placements[key], self.lengths)
            return self._servers[key]

        def has_room(offload: Offload) -> bool:
            return capacity.tightest_gpu(server(offload).placement, self.lengths, sequences).spare_bytes >= 0

        steps = self._offloads
        least = steps[bisect_left(steps, True, hi=len(steps) - 1, key=has_room)]
        return Candidate(server(least), self.request, self.request.users, self.request.rate, replicas)

    def with_replicas_for_targets(self, candidate: Candidate, max_gpus: int = MAX_COUNT) -> Candidate:
        """The fewest that meet them. If no number does, those that the load takes without them."""
        enough = candidate.with_enough_replicas()
        if not (enough.fits and self.request.has_targets):
            return enough
        most = min(enough.unloaded.replicas, max_gpus // enough.layout.gpus)
        if most <= enough.replicas or enough.with_replicas(most).shortfall > 1:
            return enough
        counts = range(enough.replicas, most)
        return enough.with_replicas(
            counts.start + bisect_left(counts, True, key=lambda count: enough.with_replicas(count).shortfall <= 1)
        )

    def _sized_for_targets(self, candidate: Candidate) -> Candidate:
        return self.with_replicas_for_targets(replace(candidate, request=self.request))

    def _layouts_saving_a_machine(self, usual: list[Candidate]) -> list[Candidate]:
        """Without targets, only that is worth an unusual one."""
        node, first = self.request.hardware.gpu.gpus_per_node, next((each for each in usual if each.is_safe), None)
        if first is None or first.gpus <= node:
            return []
        smaller = (each for each in self.every_layout if ceil(each.gpus / node) < ceil(first.gpus / node))
        return [each for each in smaller if each.is_safe and each.user_speed >= MIN_SPEED_SHARE * first.user_speed]

    @cached_property
    def _max_stages(self) -> int:
        return 1 if self.request.hardware.is_laptop else self.engine.max_stages(self.profile, self.request)

    @cached_property
    def _offloads(self) -> list[Offload]:
        return list(self.engine.offloads(self.profile, self.request))

    def _sized_layouts(self, max_gpus: int, *, every_width: bool = False) -> list[Candidate]:
        widths = self.engine.single_stage_layouts(self.profile, self.request, max_gpus)
        found = [self.candidate(each) for each in widths if each.tp.bit_count() == 1]
        for widest in [each for each in reversed(found) if each.layout.dp == 1]:
            found += self._pipelines(widest, max_gpus)
            if smallest := min((each.gpus for each in found if each.max_sequences), default=0):
                if not every_width:
                    break
                max_gpus = 2 * smallest  # narrow pipelines are many, and replicas do as well as larger ones
        # Replicas are costly to search for, so no layout is followed past twice the GPUs of one that meets the targets.
        sized, bound = [], MAX_COUNT
        for replica in found:
            each = self.with_replicas_for_targets(replica, bound)
            sized.append(each)
            bound = min(bound, 2 * each.gpus) if each.is_safe and each.shortfall <= 1 else bound
        return sorted(sized, key=lambda each: (each.gpus, self._ease(each.layout, each.replicas)))

    def _pipelines(self, candidate: Candidate, max_gpus: int) -> Iterator[Candidate]:
        """Stages are added until a sequence fits and half of a GPU is cache. From there, replicas do as well."""
        deepest = min(self._max_stages, max_gpus // candidate.gpus)
        for depth in range(max(2, min(self._least_stages(candidate.layout), deepest)), deepest + 1):
            usage = capacity.tightest_gpu(candidate.placement, self.lengths, 1)
            if (
                usage.spare_bytes >= candidate.placement.safe_spare_bytes
                and 2 * usage.room_bytes >= usage.load.budget_bytes
            ):
                return
            candidate = self.candidate(replace(candidate.layout, pp=depth))
            yield candidate

    def _fastest(self, candidates: list[Candidate]) -> Candidate:
        if len(candidates) == 1:
            return candidates[0]
        fastest = max(each.user_speed for each in candidates)
        as_fast = [each for each in candidates if each.user_speed >= SAME_SPEED * fastest]
        return min(as_fast, key=lambda each: (not each.is_safe, -each.gpus, self._ease(each.layout, each.replicas)))

    def _ease(self, layout: Layout, replicas: int) -> tuple[int, ...]:
        idle_replicas = 0 if self.request.rate else max(0, replicas - self.request.users)
        return self.engine.tie_break_key(layout, idle_replicas, self.request.hardware.gpu)


def _preferring(candidates: list[Candidate], is_better: Callable[[Candidate], bool]) -> list[Candidate]:
    return list(filter(is_better, candidates)) or candidates


def worth_showing(chosen: Candidate, others: Iterable[Candidate]) -> list[Candidate]:
    """Those that no other beats on GPUs, users and speed at once. Nobody pays for more GPUs to go slower."""
    ordered = sorted(others, key=lambda each: (each.gpus, -each.max_users))
    kept = [chosen] if chosen.fits else []
    for each in ordered:
        is_near = each.fits and each.gpus <= 2 * (kept[0].gpus if kept else each.gpus)
        least_share = MIN_SPEED_SHARE if each.gpus == chosen.gpus else SAME_SPEED
        is_fast_enough = each.gpus < chosen.gpus or each.user_speed >= least_share * chosen.user_speed
        is_useful = is_near and each.replicas <= each.running and is_fast_enough
        if is_useful and not any(_is_no_worse(other, each) for other in kept):
            kept.append(each)
    return [each for each in kept if each is not chosen]


def _is_no_worse(one: Candidate, other: Candidate) -> bool:
    is_as_fast = one.user_speed >= SAME_SPEED * other.user_speed
    return one.gpus <= other.gpus and one.max_users >= SAME_SPEED * other.max_users and is_as_fast
