"""What a person should know about a plan's memory, and what would make a tight one safe."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil

from scraper.common.units import GIB
from scraper.plan.core.candidate import Candidate
from scraper.plan.core.capacity import max_context, tightest_gpu
from scraper.plan.engines.vllm.layouts import CONSTANTS
from scraper.plan.engines.vllm.memory import place, tokens_in_flight
from scraper.plan.request import Request
from scraper.plan.sentences import sentence

_FEWER_SLOTS, _SHORTEST_CONTEXT = 32, 1024


def memory_warnings(candidate: Candidate) -> Iterator[str]:
    request, usage = candidate.request, candidate.usage
    if not candidate.fits:
        return
    if not candidate.is_safe:
        yield (
            f"The fit is tight: {usage.spare_bytes / GIB:.1f} GiB of a GPU is spare, and vLLM's own use can be "
            f"{CONSTANTS['safe_spare_gib']:g} GiB more than planned. "
            f"To be safe, use {', or '.join([*_remedies(candidate), 'more GPU memory'])}."
        )
    if (host := candidate.placement.loads[-1]).is_host and not request.hardware.ram_gb:
        yield sentence("ngram_tables", gib=f"{ceil(host.weight_bytes / GIB):,}")
    if request.max_num_seqs and usage.load.state_bytes and usage.load.cache:
        # config/compilation.py
        blocks = usage.room_bytes // ceil(min(cost.bytes_per_token * cost.block_tokens for cost in usage.load.cache))
        if request.max_num_seqs > blocks:
            yield f"vLLM needs a cache block for each of --max-num-seqs, and has room for about {blocks:,}. Lower it."


def memory_notes(candidate: Candidate) -> Iterator[str]:
    placement, usage = candidate.placement, candidate.usage
    is_remainder = usage.room_bytes < min(CONSTANTS["small_cache_gib"] * GIB, usage.load.weight_bytes)
    if candidate.is_safe and is_remainder and placement.headroom is None:
        yield (
            f"Memory is tight: the cache is the {usage.room_bytes / GIB:.1f} GiB that the weights leave, so half a GiB "
            f"changes the most users and the longest context by {0.5 * GIB / usage.room_bytes:.0%}. To run near those "
            "limits, use smaller weights or more GPU memory."
        )
    is_compressed = any(each.tokens_per_entry > 1 for each in placement.profile.attention)
    if is_compressed:
        yield "vLLM keeps a compressed cache in FP8, and pads the compressors' states to far more than their size."
    if is_compressed or any(
        each.window and each.window < candidate.lengths.context for each in placement.profile.attention
    ):
        in_flight = tokens_in_flight(
            placement.batched_tokens, placement.layout, overlaps_steps=placement.overlaps_steps
        )
        yield (
            f"A windowed layer reserves its window and up to {in_flight:,} tokens in flight for each sequence, as in "
            "vLLM's own figure for concurrency. A lower --max-num-batched-tokens holds more."
        )
    if not placement.overlaps_steps:
        yield (
            f"A utilization above {CONSTANTS['max_async_utilization']:g} is taken to put memory before speed, so the "
            "command has --no-async-scheduling. Windowed layers then reserve one batch less, and throughput is lower."
        )


def _remedies(candidate: Candidate) -> Iterator[str]:
    """The options of which each alone leaves enough to spare."""
    placement, request, lengths = candidate.placement, candidate.request, candidate.lengths
    gpu = candidate.usage.load.device

    def is_safe(changed: Request) -> bool:
        placed = place(placement.profile, placement.layout, changed)
        return tightest_gpu(placed, lengths, candidate.sequences).spare_bytes >= placement.safe_spare_bytes

    lacking = placement.safe_spare_bytes - candidate.usage.spare_bytes
    share = ceil(100 * (placement.utilization + lacking / gpu.memory_bytes)) / 100
    if share <= (gpu.max_utilization or 1) and is_safe(replace(request, utilization=share)):
        yield f"--utilization {share:g}"
    if is_safe(replace(request, text_only=True)):
        yield "--text-only"
    if candidate.sequences <= _FEWER_SLOTS and is_safe(replace(request, max_num_seqs=_FEWER_SLOTS)):
        yield f"--max-num-seqs {_FEWER_SLOTS}"
    if "fp8" in (gpu.native_formats or ()) and is_safe(replace(request, cache_bits=8)):
        yield "--cache-bits 8"
    context = max_context(placement, candidate.sequences, lengths.context, placement.safe_spare_bytes)
    if context >= _SHORTEST_CONTEXT and not request.request_tokens:
        yield f"--context {context - context % _SHORTEST_CONTEXT}"
