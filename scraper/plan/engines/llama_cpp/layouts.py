"""The ways in which llama.cpp can divide a model among cards and RAM."""

from collections.abc import Iterator, Sequence

from scraper.plan.devices.catalog import Gpu
from scraper.plan.engine_facts import ENGINE_FACTS
from scraper.plan.placement import Layout, Offload
from scraper.plan.profile import Profile
from scraper.plan.request import Request

FACTS = ENGINE_FACTS["llama.cpp"]
CONSTANTS = FACTS.constants


def why_invalid(profile: Profile, layout: Layout, request: Request) -> str | None:
    if layout.tp > 1 or layout.dp > 1:
        return "llama.cpp splits a model by layers, so give --pp or --gpus in place of --tp and --dp"
    if request.hardware.is_mixed and layout.pp != len(request.hardware.cards):
        return f"llama.cpp splits the layers over all {len(request.hardware.cards)} of these cards"
    if layout.pp > (most := max(1, min(len(profile.layers), CONSTANTS["max_devices"]))):
        return f"llama.cpp can split this model's layers over at most {most} GPUs"
    return None


def single_stage_layouts(profile: Profile, request: Request, max_gpus: int) -> Iterator[Layout]:
    yield Layout()


def max_stages(profile: Profile, request: Request) -> int:
    hardware = request.hardware
    is_alone = hardware.gpu.unified_memory or not hardware.cards
    return 1 if is_alone else min(len(profile.layers), int(CONSTANTS["max_devices"]))


def offloads(profile: Profile, request: Request) -> Sequence[Offload]:
    """The projector goes first, then routed experts, of which a token reads few, and then whole layers."""
    hardware, depth = request.hardware, len(profile.layers)
    has_projector = bool(profile.projector_bytes) and not request.text_only
    if not hardware.cards:
        return [Offload(depth + 1, 0, has_projector)]
    if request.fixes_offload:
        layers = 0 if request.gpu_layers is None else max(0, depth + 1 - request.gpu_layers)
        expert_layers = min(depth, request.cpu_moe_layers or 0) if profile.experts else 0
        return [Offload(layers, expert_layers, projector) for projector in sorted({False, has_projector})]
    if hardware.gpu.unified_memory:
        return [Offload()]
    is_adjustable = request.launcher != "ollama"  # which has no option for the projector or for the experts
    steps = [Offload(projector=projector) for projector in sorted({False, has_projector and is_adjustable})]
    if hardware.ram_gb and hardware.may_offload:
        expert_layers = depth if profile.experts and is_adjustable else 0
        steps += [Offload(0, count, has_projector) for count in range(1, expert_layers + 1)]
        steps += [Offload(count, expert_layers, has_projector) for count in range(1, depth + 2)]
    return steps


def tie_break_key(layout: Layout, idle_replicas: int, gpu: Gpu) -> tuple[int, ...]:
    """It spreads over every card unless it is told not to."""
    return layout.pp > gpu.gpus_per_node, idle_replicas, layout.pp


def describe_layout(tp: int, pp: int, dp: int) -> str:
    return f"layers over {pp} GPUs"
