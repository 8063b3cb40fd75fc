"""The ways in which vLLM can divide a model among GPUs."""

from collections.abc import Iterator, Sequence

from scraper.common.units import round_up
from scraper.plan.devices.catalog import Gpu
from scraper.plan.engine_facts import ENGINE_FACTS
from scraper.plan.placement import Layout, Offload
from scraper.plan.profile import Profile
from scraper.plan.request import Request

FACTS = ENGINE_FACTS["vllm"]
CONSTANTS = FACTS.constants


def why_invalid(profile: Profile, layout: Layout, request: Request) -> str | None:
    tp, ways = layout.tp, layout.tp * layout.dp
    if layout.pp > max(1, len(profile.layers)):
        return f"each pipeline stage needs a layer, and the model has {len(profile.layers):,}"
    if layout.pp > 1 and not profile.has_pipeline:
        return "vLLM's code for this architecture has no pipeline stages"
    if ways == 1:
        return None
    node, rank = request.hardware.gpu.gpus_per_node, tp * layout.pp
    if layout.dp > 1 and rank > node and rank % node:  # v1/engine/utils.py
        return f"a data-parallel rank that spans machines must fill them, so tp x pp must be a multiple of {node}"
    for count, what in _divided_counts(profile, tp):
        if count % tp:
            return f"the tensor-parallel size must divide {what.format(count)}"
    # marlin_utils.py and fp8_utils.py in model_executor/layers/quantization/utils/
    group = (profile.format and profile.format.group_size) or 1
    for width in profile.grouped_widths:
        if tp > 1 and width % (tp * group):
            return f"each GPU's part of a quantised matrix with {width:,} inputs must be whole groups of {group}"
    for experts in profile.experts:
        if (experts.width % ways or cuts_scales(profile, experts.width, ways)) and experts.copies < ways:
            parts = f" into whole groups of {group}" if group > 1 else ""
            return (
                f"tp x dp must divide an expert's width of {experts.width:,}{parts}, or be at most {experts.copies:,}"
            )
    return None


def _divided_counts(profile: Profile, tp: int) -> Iterator[tuple[int, str]]:
    yield from ((attention.heads, "the {:,} attention heads") for attention in profile.attention)
    for heads in (attention.kv_heads for attention in profile.attention):
        if heads and tp % heads:
            yield heads, "the {:,} key-value heads, or be a multiple of them"
    yield from ((each.heads, "the {:,} heads of the recurrent layers") for each in profile.states if each.heads > 1)
    yield from ((each.groups, "the {:,} groups of the recurrent layers") for each in profile.states if each.groups > 1)
    yield round_up(profile.vocabulary, CONSTANTS["vocabulary_multiple"]), "the vocabulary, which is padded to {:,}"
    yield from ((width, "the MLP's width of {:,}") for width in profile.mlp_widths)


def single_stage_layouts(profile: Profile, request: Request, max_gpus: int) -> Iterator[Layout]:
    node = request.hardware.gpu.gpus_per_node
    sizes = [tp for tp in range(1, min(node, max_gpus) + 1) if not why_invalid(profile, Layout(tp), request)]
    yield from map(Layout, sizes)
    if profile.experts and any(attention.latent or attention.kv_heads == 1 for attention in profile.attention):
        # Tensor parallelism copies such a cache to every GPU. Data-parallel attention keeps it once for each rank.
        widest = min(
            max_gpus, CONSTANTS["max_nodes_sharing_experts"] * node, *(each.copies for each in profile.experts)
        )
        for tp in sizes:
            yield from (Layout(tp, dp=2**power) for power in range(1, (widest // tp).bit_length()))


def max_stages(profile: Profile, request: Request) -> int:
    return len(profile.layers) if profile.has_pipeline else 1


def offloads(profile: Profile, request: Request) -> Sequence[Offload]:
    return [Offload()]


def tie_break_key(layout: Layout, idle_replicas: int, gpu: Gpu) -> tuple[int, ...]:
    experts_cross_nodes = layout.dp > 1 and layout.gpus > gpu.gpus_per_node
    return experts_cross_nodes, layout.pp, layout.dp, idle_replicas, layout.tp


def describe_layout(tp: int, pp: int, dp: int) -> str:
    return " x ".join(f"{name} {size:,}" for name, size in (("tp", tp), ("pp", pp), ("dp", dp)) if size > 1)


def has_whole_experts(profile: Profile, layout: Layout) -> bool:
    """Expert parallelism: usual under data parallelism, and the way out where a cut would split a group of scales."""
    ways = layout.tp * layout.dp
    return any(
        each.copies >= ways and (layout.dp > 1 or each.width % ways or cuts_scales(profile, each.width, ways))
        for each in profile.experts
    )


def cuts_scales(profile: Profile, width: int, ways: int) -> bool:
    """MXFP4 is padded to fit instead."""
    group = profile.format.group_size if profile.format and profile.format.type != "mxfp4" else None
    return bool(group and width % group == 0 and width // ways % group)
