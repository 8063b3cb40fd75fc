"""How vLLM spends a GPU's memory."""

from itertools import accumulate, pairwise
from math import ceil

from scraper.common.units import GIB, round_up
from scraper.plan.devices.catalog import Gpu
from scraper.plan.engines.vllm.cache import reserve_cache
from scraper.plan.engines.vllm.layouts import CONSTANTS, FACTS, has_whole_experts
from scraper.plan.engines.vllm.overhead import estimate_overhead
from scraper.plan.placement import DeviceLoad, Layout, Overhead, Placement
from scraper.plan.profile import Experts, Layer, Profile, Stage, ngram_bytes
from scraper.plan.request import Request


def place(profile: Profile, layout: Layout, request: Request) -> Placement:
    """Different cards all count as the one with the least memory."""
    gpu = request.hardware.gpu
    utilization = request.utilization or min(CONSTANTS["default_utilization"], gpu.max_utilization or 1)
    tokens, slots = default_limits(gpu)
    # The plan lowers the limit where it is costly, as operators do: windowed layers reserve the tokens for each
    # sequence, and experts take those of every data-parallel rank at once.
    has_windows = any(attention.window for attention in profile.attention)
    tokens = min(tokens, CONSTANTS["max_windowed_batched_tokens"]) if has_windows else tokens
    tokens = max(tokens // layout.dp, CONSTANTS["min_batched_tokens"], request.max_num_seqs or 0)
    tokens = request.max_num_batched_tokens or tokens
    slots = request.max_num_seqs or min(slots, tokens)
    # Windowed layers pay for the batch that asynchronous scheduling keeps in flight. Whoever raises the utilization
    # this far wants memory before speed, so the command then turns it off.
    overlaps_steps = not (has_windows and utilization > CONSTANTS["max_async_utilization"])
    in_flight = tokens_in_flight(tokens, layout, overlaps_steps=overlaps_steps)

    whole_experts = has_whole_experts(profile, layout)
    shares = {layer: _share(profile, layer, layout, gpu, whole_experts) for layer in (*profile.whole, profile.encoders)}
    encoders = 0 if request.text_only else shares[profile.encoders]
    # Every stage builds the encoders, and a table of rotary angles for the config's whole length.
    everywhere = encoders + 2 * profile.max_context * max((each.key_dim for each in profile.attention), default=0)
    overhead = estimate_overhead(profile, layout, gpu, tokens, slots, has_encoder=encoders > 0)
    budget = _budget(gpu, utilization) if request.headroom is None else round(gpu.memory_bytes * utilization)
    # N-gram tables stay in the host's RAM (config/engram.py), which saves nothing where the GPU shares it.
    in_ram = 0 if gpu.unified_memory else ngram_bytes(profile.whole)

    def load_of(stage: Stage) -> DeviceLoad:
        held = everywhere + sum(shares[layer] * count for layer, count in stage.items())
        held += (profile.tied_head_bytes(stage) - (ngram_bytes(stage) if in_ram else 0)) / layout.tp
        cache, state = reserve_cache(stage, profile.whole, layout.tp, request.cache_bits, in_flight)
        return DeviceLoad(gpu, stage, stage, budget, ceil(held), cache, state, overhead)

    stages = [(tuple(stage.items()), stage) for stage in _stages(profile, layout.pp)]
    alike = {key: load_of(stage) for key, stage in dict(stages).items()}
    loads = [alike[key] for key, _ in stages]
    if in_ram:
        host, ram = request.hardware.host, request.hardware.host_budget_bytes
        loads.append(DeviceLoad(host, Stage(), Stage(), ram, ceil(in_ram), (), 0, Overhead(0, 0), is_host=True))
    return Placement(
        FACTS.name,
        profile,
        layout,
        loads,
        utilization,
        request.cache_bits,
        batched_tokens=tokens,
        slots=slots,
        max_slots=request.max_num_seqs or tokens,
        headroom=request.headroom,
        overlaps_steps=overlaps_steps,
        safe_spare_bytes=round(CONSTANTS["safe_spare_gib"] * GIB) if request.headroom is None else 0,
    )


def tokens_in_flight(batched_tokens: int, layout: Layout, *, overlaps_steps: bool) -> int:
    """A batch for each stage, and one more with asynchronous scheduling: config/vllm.py."""
    return batched_tokens * (layout.pp + 1 if overlaps_steps else layout.pp)


def _budget(gpu: Gpu, utilization: float) -> int:
    """Whatever the utilization, a margin stays free: v1/worker/extensible_kv_cache.py."""
    margin = CONSTANTS["rocm_margin_gib" if gpu.vendor == "amd" else "margin_gib"] + CONSTANTS["driver_context_gib"]
    return max(0, round(min(gpu.memory_bytes * utilization, gpu.memory_bytes - float(margin) * GIB)))


def default_limits(gpu: Gpu) -> tuple[int, int]:
    """`max_num_batched_tokens` and `max_num_seqs`, as in engine/arg_utils.py, which tests for an A100 by name."""
    if gpu.memory_bytes >= 160 * GIB:
        return 16_384, 1024
    is_large = gpu.memory_bytes >= 70 * GIB and "a100" not in gpu.name.lower() and gpu.compute_capability != 12.1
    return (8192, 1024) if is_large else (CONSTANTS["min_batched_tokens"], 256)


def _stages(profile: Profile, count: int) -> list[Stage]:
    """Layers that don't divide evenly go to the stages just before the last: distributed/utils.py."""
    if count == 1:
        return [profile.whole]
    each, spare = divmod(len(profile.layers), count)
    ends = accumulate([each] * (count - 1 - spare) + [each + 1] * spare + [each], initial=0)
    return [
        profile.stage(start, end, is_first=number == 0, is_last=number == count - 1)
        for number, (start, end) in enumerate(pairwise(ends))
    ]


def _share(profile: Profile, layer: Layer, layout: Layout, gpu: Gpu, whole_experts: bool) -> float:
    keys = sum(size / min(layout.tp, heads) for heads, size in layer.key_value_bytes.items())
    experts = sum(_expert_share(profile, each, layout.tp * layout.dp, gpu, whole_experts) for each in layer.experts)
    matrices = (layer.divided_bytes - layer.table_bytes) / layout.tp + keys
    if layer is not profile.head and layer is not profile.encoders:
        matrices *= _scale_growth(profile, gpu, "dense")
    return matrices + layer.table_bytes / layout.tp + layer.copied_bytes + experts


def _scale_growth(profile: Profile, gpu: Gpu, part: str) -> float:
    """Marlin, which runs FP8 in blocks on older GPUs, gives every output a 16-bit scale for each group of inputs."""
    format, capability = profile.format, gpu.compute_capability
    if format and format.type == "fp8" and format.block_rows and format.group_size and capability:
        return 1 + 2 / format.group_size if capability < CONSTANTS["block_fp8_capability"][part] else 1
    return 1


def _expert_share(profile: Profile, experts: Experts, ways: int, gpu: Gpu, whole: bool) -> float:
    kept, cuts = (ceil(experts.copies / ways) / experts.copies, 1) if whole else (1, ways)
    padding = _scale_growth(profile, gpu, "experts")
    if profile.format and profile.format.type == "mxfp4" and experts.width and profile.hidden:
        multiples = CONSTANTS["hopper_mxfp4_multiples" if gpu.compute_capability == 9 else "mxfp4_multiples"]
        width, hidden = experts.width / cuts, round_up(profile.hidden, multiples["hidden"])
        padding = round_up(width, multiples["width"]) * hidden / (width * profile.hidden)
    return kept * (experts.matrix_bytes * padding / cuts + experts.vector_bytes)
