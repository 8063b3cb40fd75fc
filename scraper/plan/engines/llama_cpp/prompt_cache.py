"""What llama-server may keep in RAM of earlier prompts: tools/server/server-context.cpp and server-task.cpp."""

from typing import NamedTuple

from scraper.common.units import GIB
from scraper.plan.core.candidate import Candidate
from scraper.plan.core.capacity import sequence_bytes, usage_of
from scraper.plan.devices.host import ram_for_programs
from scraper.plan.placement import DeviceLoad

DEFAULT_CACHE_MIB, DEFAULT_CHECKPOINTS = 8192, 32  # common/common.h
_STEP_MIB, _MIB = 256, 2**20
_PROGRAM_BYTES = 256 * _MIB  # a CPU build with a small tokenizer takes 51 MiB beyond the plan, and others take more


class PromptCache(NamedTuple):
    mib: int  # --cache-ram
    checkpoints: int  # --ctx-checkpoints, which is for each slot


def size_prompt_cache(candidate: Candidate) -> PromptCache:
    """Its defaults, or less if the RAM has no room for them. Checkpoints get up to a third of what is spare."""
    loads, slots = candidate.placement.loads, candidate.sequences
    spare = max(0, _spare_ram_bytes(candidate) - _PROGRAM_BYTES)
    each = sum(_checkpoint_bytes(load, candidate.lengths.context) for load in loads)
    checkpoints = min(DEFAULT_CHECKPOINTS, int(spare / 3 / (slots * each))) if each else DEFAULT_CHECKPOINTS
    # Older versions save a prompt, with its checkpoints, before they make room for it.
    saved = sum(sequence_bytes(load, candidate.lengths.context) for load in loads) + checkpoints * each
    steps = int((spare - slots * checkpoints * each - saved) / _MIB / _STEP_MIB)
    return PromptCache(min(DEFAULT_CACHE_MIB, max(0, steps) * _STEP_MIB), checkpoints)


def _checkpoint_bytes(load: DeviceLoad, context: int) -> float:
    """A checkpoint is what can't be rolled back: the recurrent state and the sliding windows."""
    windows = (cost.bytes_per_token * min(context, cost.max_tokens) for cost in load.cache if cost.max_tokens)
    return load.state_bytes + sum(windows)


def _spare_ram_bytes(candidate: Candidate) -> float:
    hardware, placement = candidate.request.hardware, candidate.placement
    usages = [usage_of(placement, load, candidate.lengths, candidate.sequences) for load in placement.loads]
    if hardware.gpu.unified_memory:
        used = sum(usage.load.budget_bytes - usage.spare_bytes for usage in usages)
        return ram_for_programs(round(hardware.gpu.memory_gb * GIB)) - used
    if hardware.ram_gb:
        return usages[-1].spare_bytes / candidate.replicas
    # Few machines have less RAM than their cards have memory.
    return sum(load.device.memory_bytes for load in placement.loads if not load.is_host) / 2
