"""The arithmetic from a placement to what its devices hold. It knows nothing of models or engines."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil, floor

from scraper.plan.placement import DeviceLoad, Lengths, Placement


@dataclass(frozen=True, slots=True)
class Usage:
    """One device's memory while it serves some sequences."""

    load: DeviceLoad
    overhead_bytes: int
    room_bytes: int  # what is left for the cache; below zero if the weights and overhead are past the budget
    sequence_bytes: int
    cache_bytes: int  # what the sequences take, or one of the whole context if that is more

    @property
    def spare_bytes(self) -> int:
        return self.room_bytes - self.cache_bytes


def sequence_bytes(load: DeviceLoad, tokens: int) -> int:
    total: float = load.state_bytes
    for cost in load.cache:
        kept = min(tokens, cost.max_tokens or tokens)
        total += cost.bytes_per_token * cost.block_tokens * ceil(kept / cost.block_tokens)
    return ceil(total)


def overhead_bytes(placement: Placement, load: DeviceLoad, context: int, sequences: int) -> int:
    if placement.headroom is not None and not load.is_host:
        held = max(load.weight_bytes, floor(load.budget_bytes / (1 + placement.headroom)))
        return floor(held * placement.headroom)
    overhead = load.overhead
    peak = max(
        overhead.peak_bytes,
        overhead.peak_bytes_per_slot * max(placement.slots, min(sequences, placement.max_slots)),
        overhead.peak_bytes_per_context_token * context,
    )
    return overhead.fixed_bytes + overhead.graph_bytes + peak


def usage_of(placement: Placement, load: DeviceLoad, lengths: Lengths, sequences: int) -> Usage:
    overhead = overhead_bytes(placement, load, lengths.context, sequences)
    each = sequence_bytes(load, lengths.held)
    longest = each if lengths.held == lengths.context else sequence_bytes(load, lengths.context)
    room = load.budget_bytes - load.weight_bytes - overhead
    return Usage(load, overhead, room, each, max(sequences * each, longest))


def tightest_gpu(placement: Placement, lengths: Lengths, sequences: int) -> Usage:
    """The GPU that has room for the fewest sequences, or the host if there is no GPU."""
    loads = [load for load, _ in placement.distinct_loads if not load.is_host] or placement.loads
    usages = (usage_of(placement, load, lengths, sequences) for load in loads)
    return min(usages, key=lambda usage: usage.room_bytes / max(1, usage.sequence_bytes))


def holds(placement: Placement, lengths: Lengths, sequences: int, spare_bytes: int = 0) -> bool:
    """`spare_bytes` must be left on each GPU."""
    return sequences <= placement.max_slots and all(
        usage_of(placement, load, lengths, sequences).spare_bytes >= (0 if load.is_host else spare_bytes)
        for load, _ in placement.distinct_loads
    )


def max_sequences(placement: Placement, lengths: Lengths, spare_bytes: int = 0) -> int:
    usages = (usage_of(placement, load, lengths, 1) for load, _ in placement.distinct_loads)
    most = min(usage.room_bytes // max(1, usage.sequence_bytes) for usage in usages)
    # More sequences can add overhead, so that is only a ceiling.
    return _largest(lambda count: holds(placement, lengths, count, spare_bytes), max(0, min(most, placement.max_slots)))


def max_context(placement: Placement, sequences: int, limit: int, spare_bytes: int = 0) -> int:
    """For sequences that each fill it."""
    return _largest(lambda tokens: holds(placement, Lengths(tokens, tokens, tokens, 0), sequences, spare_bytes), limit)


def longest_request(placement: Placement, lengths: Lengths, sequences: int, limit: int) -> int:
    """The longest that the engine can safely accept, and still hold as many typical ones."""
    spare = placement.safe_spare_bytes
    return _largest(lambda tokens: holds(placement, replace(lengths, context=tokens), sequences, spare), limit)


def _largest(works: Callable[[int], bool], most: int) -> int:
    return most if works(most) else bisect_left(range(1, most), True, key=lambda size: not works(size))
