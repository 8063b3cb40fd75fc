"""Which layout, and how many replicas of it, an operator would run."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from math import ceil

from scraper.common.errors import UsageError
from scraper.plan.core import capacity
from scraper.plan.core.candidate import Candidate
from scraper.plan.engines.base import Engine
from scraper.plan.options import MAX_COUNT
from scraper.plan.placement import Layout, Offload, Placement
from scraper.plan.profile import Profile
from scraper.plan.request import Request

# Speeds that differ by less are equal within what we know, and the layout that is easier to run wins.
SAME_SPEED = 0.97
SURELY_ON_GPUS = 0.5  # of the weights; encoders and lookup tables may be elsewhere


class InvalidLayoutError(UsageError):
    """The engine can't divide this model in the way that was asked for."""


class Search:
    """The candidates for one profile, engine and request."""

    def __init__(self, profile: Profile, engine: Engine, request: Request) -> None:
        self.profile, self.engine, self.request = profile, engine, request
        self.lengths = request.lengths(profile.max_context)

    @cached_property
    def candidates(self) -> list[Candidate]:
        """What the request allows, whether or not it fits. With no number of GPUs, each has the replicas it needs."""
        request, hardware = self.request, self.request.hardware
        layout = request.layout or (Layout(pp=hardware.count or 1) if hardware.has_one_server else None)
        if layout is None:
            return list(self.layouts_for(hardware.count)) if hardware.count else self.layouts_to_order
        if fault := self.engine.why_invalid(self.profile, layout, request):
            named = f"tp {layout.tp:,}, pp {layout.pp:,}, dp {layout.dp:,}"
            raise InvalidLayoutError(f"{named} is not a valid layout: {fault}")
        if hardware.count:
            return [self.candidate(layout, hardware.count // layout.gpus)]
        return [self.with_replicas_for_targets(self.candidate(layout))]

    @cached_property
    def best(self) -> Candidate | None:
        """The fewest GPUs that meet the targets, or else what comes nearest to them. None if nothing fits."""
        fitting = [each for each in self.candidates if each.fits]
        count = self.request.hardware.count
        # The usual layouts divide a power of two, so for such a count they have all been tried.
        is_free = self.request.layout is None and not self.request.hardware.has_one_server
        if count and count.bit_count() > 1 and is_free and not fitting:
            fitting = [each for each in self._sized_layouts(count - 1) if each.fits and each.gpus < count]
        if not fitting:
            return None
        meeting = [each for each in fitting if each.shortfall <= 1]
        if not meeting:
            nearest = min(each.shortfall for each in fitting)
            meeting = [each for each in fitting if each.shortfall * SAME_SPEED <= nearest]
        fewest = min(each.gpus for each in meeting)
        tied = [each for each in meeting if each.gpus == fewest]
        if is_free and not count and fewest > 1:
            goal = max(1, *(each.shortfall for each in tied))
            tied += [each for each in self.layouts_for(fewest) if each.fits and each.shortfall <= goal]
        return self._fastest(tied)

    @cached_property
    def layouts_to_order(self) -> list[Candidate]:
        """Each with the replicas that it needs, and the fewest GPUs first. Only targets are worth an unusual one."""
        return self.every_layout if self.request.has_targets else self._sized_layouts(MAX_COUNT)

    @cached_property
    def every_layout(self) -> list[Candidate]:
        """The usual ones, and pipelines of narrower stages, which are slower but can take fewer GPUs."""
        return self._sized_layouts(MAX_COUNT, every_width=True)

    def layouts_for(self, count: int) -> Iterator[Candidate]:
        """The ways to use exactly so many GPUs that could be the best."""
        deepest = max(1, min(count, self._max_stages))
        depths = [depth for depth in range(1, deepest + 1) if count % depth == 0]
        widths = self.engine.single_stage_layouts(self.profile, self.request, count)
        is_alone, fastest = self.request.users == 1 and not self.request.has_targets, 0.0
        for width in sorted(widths, key=lambda each: (each.dp, -each.tp)):
            layouts = [Layout(width.tp, depth, width.dp) for depth in (depths if width.dp == 1 else (1,))]
            whole = [(layout, count // layout.gpus) for layout in layouts if count % layout.gpus == 0]
            for layout, replicas in sorted(whole, key=lambda pair: self._ease(*pair)):
                found = self.candidate(layout, replicas)
                yield found
                if not found.fits:
                    continue
                if is_alone and found.user_speed < SAME_SPEED * fastest:
                    return  # for one user, narrower layouts only get slower from here
                fastest = max(fastest, found.user_speed)
                break  # further stages add no speed

    def candidate(self, layout: Layout, replicas: int = 1) -> Candidate:
        """With as little in RAM as lets the GPUs hold the users, if any amount does."""
        sequences = ceil(self.request.users / (layout.dp * replicas)) if self.request.hardware.count else 1

        tried: dict[Offload, Placement] = {}

        def placed(offload: Offload) -> Placement:
            if offload not in tried:
                with_offload = Layout(layout.tp, layout.pp, layout.dp, offload)
                tried[offload] = self.engine.place(self.profile, with_offload, self.request)
            return tried[offload]

        def has_room(offload: Offload) -> bool:
            return capacity.tightest_gpu(placed(offload), self.lengths, sequences).spare_bytes >= 0

        steps = self._offloads
        least = steps[bisect_left(steps, True, hi=len(steps) - 1, key=has_room)]
        return Candidate(placed(least), self.request, self.lengths, self.request.users, replicas)

    def with_replicas_for_targets(self, candidate: Candidate, max_gpus: int = MAX_COUNT) -> Candidate:
        """The fewest that meet them, or else the most that help: those with which each user has a cache alone."""
        enough = candidate.with_enough_replicas()
        most = min(ceil(enough.users / enough.layout.dp), max_gpus // enough.layout.gpus)
        if not (enough.fits and self.request.has_targets) or most <= enough.replicas:
            return enough
        if (largest := enough.with_replicas(most)).shortfall > 1:
            return largest if largest.shortfall < float("inf") else enough
        counts = range(enough.replicas, most)
        return enough.with_replicas(
            counts.start + bisect_left(counts, True, key=lambda count: enough.with_replicas(count).shortfall <= 1)
        )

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
            bound = min(bound, 2 * each.gpus) if each.fits and each.shortfall <= 1 else bound
        return sorted(sized, key=lambda each: (each.gpus, self._ease(each.layout, each.replicas)))

    def _pipelines(self, candidate: Candidate, max_gpus: int) -> Iterator[Candidate]:
        """Stages are added until a sequence fits and half of a GPU is cache. From there, replicas do as well."""
        deepest = min(self._max_stages, max_gpus // candidate.gpus)
        shallowest = int(
            SURELY_ON_GPUS * self.profile.loaded_bytes / candidate.gpus / self.request.hardware.gpu.memory_bytes
        )
        for depth in range(max(2, min(shallowest, deepest)), deepest + 1):
            usage = capacity.tightest_gpu(candidate.placement, self.lengths, 1)
            if usage.spare_bytes >= 0 and 2 * usage.room_bytes >= usage.load.budget_bytes:
                return
            candidate = self.candidate(replace(candidate.layout, pp=depth))
            yield candidate

    def _fastest(self, candidates: list[Candidate]) -> Candidate:
        if len(candidates) == 1:
            return candidates[0]
        fastest = max(each.user_speed for each in candidates)
        as_fast = [each for each in candidates if each.user_speed >= SAME_SPEED * fastest]
        return min(as_fast, key=lambda each: self._ease(each.layout, each.replicas))

    def _ease(self, layout: Layout, replicas: int) -> tuple[int, ...]:
        return self.engine.tie_break_key(layout, max(0, replicas - self.request.users), self.request.hardware.gpu)


def worth_showing(chosen: Candidate, others: Iterable[Candidate]) -> list[Candidate]:
    """Those that no other beats on GPUs, users and speed at once. Nobody pays for more GPUs to go slower."""
    ordered = sorted(others, key=lambda each: (each.gpus, -each.max_users))
    kept = [chosen] if chosen.fits else []
    for each in ordered:
        is_near = each.fits and each.gpus <= 2 * (kept[0].gpus if kept else each.gpus)
        least_share = 0.5 if each.gpus == chosen.gpus else SAME_SPEED
        is_fast_enough = each.gpus < chosen.gpus or each.user_speed >= least_share * chosen.user_speed
        is_useful = is_near and each.replicas <= each.users and is_fast_enough
        if is_useful and not any(_is_no_worse(other, each) for other in kept):
            kept.append(each)
    return [each for each in kept if each is not chosen]


def _is_no_worse(one: Candidate, other: Candidate) -> bool:
    is_as_fast = one.user_speed >= SAME_SPEED * other.user_speed
    return one.gpus <= other.gpus and one.max_users >= SAME_SPEED * other.max_users and is_as_fast
