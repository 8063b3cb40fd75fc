"""Bounds on speed: a pass takes at least as long as its arithmetic, and at least as long as its memory traffic."""

from dataclasses import replace
from math import ceil

from scraper.plan.core import work
from scraper.plan.core.gemms import Limit, Step, within_window
from scraper.plan.devices.catalog import Gpu
from scraper.plan.placement import DeviceLoad, Placement
from scraper.plan.weights.estimator import Format
from scraper.schema.architecture import Attention
from scraper.schema.base import JsonObject

_VALUE_BYTES = 2


class Roofline(JsonObject):
    """One GPU's two ceilings at the weights' precision."""

    peak_tflops: float | None
    """The peak of the format that the arithmetic is done in: 16 bits unless the activations are quantised too."""
    bandwidth_gbs: float
    """Memory bandwidth."""
    ridge_flops_per_byte: float | None
    """The intensity from which a GEMM is compute-bound, or null without a peak."""


class PassBound(JsonObject):
    """The least time that one forward pass can take."""

    seconds: float
    """The longer of the arithmetic and the traffic, each at its peak, on the busiest GPU of each pipeline stage."""
    flops: int
    """What an engine must do: causal and windowed scores only, and logits at the last position only."""
    traffic_bytes: int
    """The weights that the batch touches, and the cache and state that it reads or writes."""
    bound: Limit
    """Which of the two takes longer."""


class Bounds(JsonObject):
    """Speeds that no engine beats without skipping work. They are not predictions."""

    gpu_count: int
    """The GPUs that share the work, as the plan lays it out and at no cost."""
    min_time_to_first_token_seconds: float
    """For the whole batch's prompts, each as long as the context."""
    min_time_to_first_token_alone_seconds: float
    """For one such prompt on idle GPUs."""
    max_tokens_per_second: float
    """For the whole batch, at the end of the context."""
    max_tokens_per_second_per_sequence: float
    """The same for one sequence of the batch."""
    experts_touched: float | None
    """How many of a layer's routed experts a decode step is expected to read, or null for a dense model."""
    prefill: PassBound
    """The working of the time to first token."""
    decode: PassBound
    """The working of the tokens per second."""


def describe_roofline(gpu: Gpu, format: Format | None) -> Roofline | None:
    if gpu.bandwidth_gbs is None:
        return None
    peak = work.peak_tflops(gpu, format)
    ridge = 1000 * peak / gpu.bandwidth_gbs if peak else None
    return Roofline(peak_tflops=peak, bandwidth_gbs=gpu.bandwidth_gbs, ridge_flops_per_byte=ridge)


def bound_speed(placement: Placement, replicas: int, context: int, batch: int) -> Bounds | None:
    """None if a device's bandwidth is unknown."""
    if any(load.device.bandwidth_gbs is None for load in placement.loads):
        return None

    def bound(sequences: int, *, decoding: bool) -> PassBound:
        return _bound_pass(placement, replicas, Step(context, sequences, decoding))

    prefill, decode = bound(batch, decoding=False), bound(batch, decoding=True)
    together = ceil(batch / replicas / placement.layout.pp)
    touched = [work.experts_touched(each.copies, each.used, together) for each in placement.profile.experts]
    return Bounds(
        gpu_count=placement.layout.gpus * replicas,
        min_time_to_first_token_seconds=prefill.seconds,
        min_time_to_first_token_alone_seconds=bound(1, decoding=False).seconds,
        max_tokens_per_second=batch / decode.seconds,
        max_tokens_per_second_per_sequence=1 / decode.seconds,
        experts_touched=max(touched, default=None),
        prefill=prefill,
        decode=decode,
    )


def _bound_pass(placement: Placement, replicas: int, step: Step) -> PassBound:
    layout = placement.layout
    # A prompt's chunks keep every stage busy. A decode step's token passes through the stages one after another.
    turns, stages_at_once = (layout.pp, 1) if step.decoding else (1, layout.pp)
    replica = replace(step, batch=ceil(step.batch / replicas / turns))
    rank = replace(step, batch=ceil(replica.batch / layout.dp))
    arithmetic = traffic = all_flops = all_bytes = 0.0
    for load in placement.loads:
        flops = _dense_flops(placement, load, rank) + work.expert_flops(load) * replica.tokens / layout.dp
        weights = work.dense_bytes(load) + work.expert_bytes(load, replica.tokens) / layout.dp
        moved = weights / layout.tp + _cache_bytes(placement, load, rank, layout.tp)
        peak = work.peak_tflops(load.device, placement.profile.format)
        arithmetic += flops / layout.tp / (peak * 1e12) if peak else 0
        traffic += moved / ((load.device.bandwidth_gbs or 1) * 1e9)
        all_flops += _dense_flops(placement, load, step) + work.expert_flops(load) * step.tokens
        all_bytes += work.dense_bytes(load) + work.expert_bytes(load, step.tokens)
        all_bytes += _cache_bytes(placement, load, step, tp=1)
    return PassBound(
        seconds=max(arithmetic, traffic) / stages_at_once,
        flops=round(all_flops),
        traffic_bytes=round(all_bytes),
        bound="compute" if arithmetic >= traffic else "memory",
    )


def _dense_flops(placement: Placement, load: DeviceLoad, step: Step) -> float:
    head = placement.profile.head.flops if placement.profile.head in load.layers else 0
    pairs = _last_query_keys if step.decoding else _causal_pairs
    scores = sum(count * work.flops_per_key(each) * pairs(each, step.context) for each, count in _read(placement, load))
    return (work.dense_flops(load) - head) * step.tokens + (head + scores) * step.batch


def _cache_bytes(placement: Placement, load: DeviceLoad, step: Step, tp: int) -> float:
    """What one of `tp` GPUs reads in a decode step, or writes in a prefill. A copied cache is read on each."""
    attention = list(work.attention_in(load.layers))
    if step.decoding:
        values = [
            (each, count * work.values_per_key(each) * _last_query_keys(each, step.context))
            for each, count in _read(placement, load)
        ]
    else:
        values = [
            (each, count * each.cached_values * within_window(step.context, each.window)) for each, count in attention
        ]
    cache = sum(number / min(tp, each.kv_heads or 1) for each, number in values)
    index = step.context * sum(count * each.index_values for each, count in attention)
    state = _VALUE_BYTES * work.state_values(load.layers) / tp
    return step.batch * ((cache + index) * placement.cache_bits / 8 + state)


def _read(placement: Placement, load: DeviceLoad) -> list[tuple[Attention, int]]:
    """Sparse attention reads only the keys that its indexer picks, so counting them all would be no bound."""
    is_sparse = any(each.index_values for each in placement.profile.attention)
    return [] if is_sparse else list(work.attention_in(load.layers))


def _last_query_keys(attention: Attention, context: int) -> int:
    if attention.span == "chunked" and attention.window:
        return (context - 1) % attention.window + 1
    return within_window(context, work.reach(attention))


def _causal_pairs(attention: Attention, context: int) -> int:
    """The query-key pairs that the mask lets through."""
    window = within_window(context, work.reach(attention))
    if attention.span == "chunked":
        chunks, rest = divmod(context, window)
        return chunks * _triangle(window) + _triangle(rest)
    return _triangle(window) + (context - window) * window


def _triangle(side: int) -> int:
    return side * (side + 1) // 2
