"""From an attempt's candidates to the parts of an answer: the plan, the fit, the cost and the targets."""

from math import ceil, inf
from typing import Literal

from scraper.common.units import round_up
from scraper.plan.advice import why_too_long
from scraper.plan.answers import Arrangement, DeviceMemory, Fit, Load, LoadPoint, Plan, Targets
from scraper.plan.choose import Attempt
from scraper.plan.core.candidate import Candidate
from scraper.plan.core.capacity import usage_of
from scraper.plan.options import MAX_COUNT
from scraper.plan.placement import Layout, Offload, Placement
from scraper.plan.profile import Profile
from scraper.plan.search import Search, worth_showing

_ALTERNATIVES, _USERS_STEP = 3, 4


def count_gpus(candidate: Candidate) -> int:
    return candidate.gpus if candidate.request.hardware.cards else 0


def weights_id(attempt: Attempt) -> str | None:
    model = attempt.model
    if model.folder or attempt.engine.must_be_made(model):
        return None
    return model.weights.repository or model.record.id


def nearest_miss(search: Search) -> Candidate:
    return max(search.candidates, key=lambda each: (each.max_context(), each.max_users))


def describe_plan(attempt: Attempt, search: Search, chosen: Candidate) -> Plan:
    usage, request = chosen.usage, attempt.request
    others = list(search.candidates)
    if not request.hardware.is_own_machine:
        others += [*search.every_layout, *search.layouts_for(chosen.gpus)]
    most = request.hardware.count if chosen.fits and request.hardware.count else MAX_COUNT
    others = [each for each in others if each.gpus <= most and each.shortfall <= max(1, chosen.shortfall)]
    refusal = attempt.verdict.refusal or why_too_long(attempt.model.record, chosen.lengths.context)
    return Plan(
        **_arrangement(chosen).model_dump(),
        engine=attempt.engine.FACTS.name,
        support=attempt.verdict.level,
        weights_id=weights_id(attempt),
        command="" if refusal else attempt.engine.command(attempt.model, chosen),
        fits=chosen.fits,
        idle_gpus=(request.hardware.count or chosen.gpus) - chosen.gpus,
        must_be_made=not attempt.is_available,
        coarse=attempt.model.is_coarse,
        utilization=chosen.placement.utilization,
        weight_bytes_per_gpu=usage.load.weight_bytes,
        overhead_bytes_per_gpu=usage.overhead_bytes,
        graph_bytes_per_gpu=usage.load.overhead.graph_bytes if request.headroom is None else 0,
        cache_bytes_per_gpu=max(0, usage.room_bytes),
        sequence_bytes_per_gpu=usage.sequence_bytes,
        sequences_per_gpu=chosen.sequences,
        spare_bytes_per_gpu=usage.spare_bytes,
        cpu_layers=chosen.layout.offload.layers,
        cpu_moe_layers=chosen.layout.offload.expert_layers,
        devices=describe_devices(chosen),
        alternatives=[_arrangement(each) for each in worth_showing(chosen, others)[:_ALTERNATIVES]],
    )


def describe_devices(candidate: Candidate) -> list[DeviceMemory]:
    layout, has_ram, found = candidate.layout, candidate.request.hardware.ram_gb, []
    for load in candidate.placement.loads:
        usage = usage_of(candidate.placement, load, candidate.lengths, candidate.sequences)
        memory = DeviceMemory(
            name=load.device.name,
            weight_bytes=load.weight_bytes,
            cache_bytes=usage.cache_bytes,
            overhead_bytes=usage.overhead_bytes,
            free_bytes=usage.spare_bytes if has_ram or not load.is_host else None,
        )
        if not load.is_host:
            found += [memory] * (layout.tp * layout.dp)
        elif has_ram or layout.offload != Offload() or not load.layers:
            found.append(memory)
    return found


def _arrangement(candidate: Candidate) -> Arrangement:
    layout = candidate.layout
    return Arrangement(
        tp=layout.tp,
        pp=layout.pp,
        dp=layout.dp,
        replicas=candidate.replicas,
        gpus=count_gpus(candidate),
        max_batch=candidate.max_users,
        tokens_per_second_per_user=candidate.user_speed or None,
    )


def describe_fit(search: Search, shown: Candidate) -> Fit:
    """`shown` is the plan's candidate, or else the nearest miss."""
    request, hardware = search.request, search.request.hardware
    others = [] if hardware.is_own_machine else search.layouts_to_order
    rivals = [search.with_replicas_for_targets(shown) if others else shown, *([] if request.layout else others)]
    enough = [each for each in rivals if each.fits and each.shortfall <= max(1, shown.shortfall if shown.fits else 1e9)]
    if shown.is_safe or not shown.fits:
        enough = [each for each in enough if each.is_safe] or enough
    loading = [each.layout.gpus for each in (*others, shown) if each.usage.room_bytes >= 0]
    for_weights = min(loading) if loading else _gpus_for(search.profile, shown.placement)
    count = shown.gpus if shown.fits else hardware.count or shown.gpus
    longest = shown.max_context()
    limit: Literal["model", "memory"] = "model" if longest == shown.context_limit else "memory"
    return Fit(
        gpus_for_weights=for_weights if hardware.cards else 0,
        gpus_needed=min(map(count_gpus, enough), default=None),
        gpu_count=count if hardware.cards else 0,
        fits=shown.fits,
        max_context=None if longest == MAX_COUNT else longest,
        max_context_limit="none" if longest == MAX_COUNT else limit,
        max_batch=shown.max_users,
        devices=describe_devices(shown),
    )


def fit_weights_alone(attempt: Attempt, profile: Profile) -> Fit:
    """For a model whose cache is unknown. GPUs are ordered in powers of two, and then in whole nodes."""
    request, node = attempt.request, attempt.request.hardware.gpu.gpus_per_node
    least = _gpus_for(profile, attempt.engine.place(profile, Layout(), request))
    ordered = round_up(least, node) if least > node else min(node, 1 << (least - 1).bit_length())
    count = request.hardware.count or (request.layout.gpus if request.layout else ordered)
    is_short = attempt.is_too_large if request.hardware.is_own_machine else count < least
    return Fit(
        gpus_for_weights=count if least <= count < ordered else ordered,
        gpu_count=count,
        fits=False if is_short else None,
    )


def _gpus_for(profile: Profile, placement: Placement) -> int:
    """A floor: the weights split evenly, and the engine takes only its headroom."""
    needed = profile.loaded_bytes * (1 + (placement.headroom or 0))
    return max(1, ceil(needed / max(1, placement.loads[0].budget_bytes)))


def describe_load(candidate: Candidate) -> Load | None:
    if candidate.speed is None:
        return None
    answered = candidate.speed.tokens_per_second.expected / candidate.lengths.output
    return Load(
        requests_per_second=candidate.rate or answered,
        max_requests_per_second=max(candidate.max_rate, answered),
        keeps_up=candidate.keeps_up if candidate.rate else None,
    )


def describe_targets(attempt: Attempt, candidate: Candidate | None) -> Targets | None:
    request = attempt.request
    if not request.has_targets:
        return None
    met = at_slow_end = None
    if candidate and candidate.speed:
        shortfall = candidate.target_shortfall(at_slow_end=False)
        if shortfall < inf or not candidate.keeps_up:
            met = candidate.fits and candidate.keeps_up and shortfall <= 1
            at_slow_end = met and candidate.target_shortfall(at_slow_end=True) <= 1
    is_beyond_reach = met is False and not request.hardware.count
    return Targets(
        min_speed=request.min_speed,
        max_ttft=request.max_ttft,
        met=met,
        met_at_slow_end=at_slow_end,
        gpus_at_slow_end=None if met is None or is_beyond_reach else _gpus_at_slow_end(attempt),
        best=candidate.unloaded.speed if candidate and is_beyond_reach else None,
        is_count_fixed=bool(request.hardware.count or request.layout),
    )


def _gpus_at_slow_end(attempt: Attempt) -> int | None:
    found = attempt.to_order(at_slow_end=True)
    return found.gpus if found else None


def speed_by_users(candidate: Candidate) -> list[LoadPoint]:
    """From one user to twice what the cache holds, with the users that were asked for among them."""
    room, points = candidate.max_users, []
    step = _USERS_STEP**2 if room > _USERS_STEP**5 else _USERS_STEP
    marked = {1, candidate.running, room, 2 * room}
    powers = (step**power for power in range(room.bit_length()) if step**power < room)
    between = {users for users in powers if all(max(users, other) >= 1.5 * min(users, other) for other in marked)}
    for users in sorted(marked | between) if room else ():
        if speed := candidate.with_users(users).speed:
            wait = speed.time_to_first_token_seconds
            points.append(
                LoadPoint(
                    users=users,
                    tokens_per_second_per_user=speed.tokens_per_second_per_user.expected,
                    tokens_per_second=speed.tokens_per_second.expected,
                    requests_per_second=speed.tokens_per_second.expected / speed.output_tokens,
                    time_to_first_token_seconds=wait and wait.expected,
                    limit=speed.limit,
                )
            )
    return points
