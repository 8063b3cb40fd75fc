"""What llama-server may keep in RAM of earlier prompts: tools/server/server-context.cpp and server-task.cpp."""

from dataclasses import replace
from typing import NamedTuple

from scraper.common.units import GIB
from scraper.plan.core.candidate import Candidate
from scraper.plan.core.capacity import sequence_bytes, usage_of
from scraper.plan.devices.host import ram_for_programs
from scraper.plan.engines.llama_cpp.layouts import CONSTANTS
from scraper.plan.engines.llama_cpp.memory import longest_request
from scraper.plan.placement import DeviceLoad, Lengths

DEFAULT_CACHE_MIB, DEFAULT_CHECKPOINTS = CONSTANTS["default_prompt_cache_mib"], CONSTANTS["default_checkpoints"]
_STEP_MIB, _MIB = CONSTANTS["prompt_cache_step_mib"], 2**20


class PromptCache(NamedTuple):
    mib: int  # --cache-ram
    checkpoints: int  # --ctx-checkpoints, which is for each slot


def size_prompt_cache(candidate: Candidate) -> PromptCache:
    """Its defaults, or less if the RAM has no room for them. Checkpoints get up to a third of what is spare."""
    loads, slots = candidate.placement.loads, candidate.sequences
    lengths = replace(candidate.lengths, context=longest_request(candidate))
    spare = max(0, _spare_ram_bytes(candidate, lengths) - CONSTANTS["program_mib"] * _MIB)
    each = sum(_checkpoint_bytes(load, lengths.context) for load in loads)
    checkpoints = min(DEFAULT_CHECKPOINTS, int(spare / 3 / (slots * each))) if each else DEFAULT_CHECKPOINTS
    # Older versions save a prompt, with its checkpoints, before they make room for it.
    saved = sum(sequence_bytes(load, lengths.context) for load in loads) + checkpoints * each
    steps = int((spare - slots * checkpoints * each - saved) / _MIB / _STEP_MIB)
    return PromptCache(min(DEFAULT_CACHE_MIB, max(0, steps) * _STEP_MIB), checkpoints)


def _checkpoint_bytes(load: DeviceLoad, context: int) -> float:
    """A checkpoint is what can't be rolled back: the recurrent state and the sliding windows."""
    windows = (cost.bytes_per_token * min(context, cost.max_tokens) for cost in load.cache if cost.max_tokens)
    return load.state_bytes + sum(windows)


def _spare_ram_bytes(candidate: Candidate, lengths: Lengths) -> float:
    hardware, placement = candidate.request.hardware, candidate.placement
    usages = [usage_of(placement, load, lengths, candidate.sequences) for load in placement.loads]
    if hardware.gpu.unified_memory:
        used = sum(usage.load.budget_bytes - usage.spare_bytes for usage in usages)
        return ram_for_programs(round(hardware.gpu.memory_gb * GIB)) - used
    if hardware.ram_gb:
        return usages[-1].spare_bytes / candidate.replicas
    # Few machines have less RAM than their cards have memory.
    return sum(load.device.memory_bytes for load in placement.loads if not load.is_host) / 2
