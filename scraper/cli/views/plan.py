"""The plan in the report of `size`."""

from itertools import groupby

from rich.console import RenderableType

from scraper.cli.views.layout import Listing, bar, counted, exact, figure, gib, label, plain, rounded, section
from scraper.plan.answers import Arrangement, Plan, Sizing
from scraper.plan.engine_facts import ENGINE_FACTS
from scraper.plan.engines.base import engine_named
from scraper.plan.fit import Runnable

_CONTEXT_LIMITS = {"memory": "limited by memory", "model": "the model's own limit", "none": "its memory stops growing"}


def describe_layout(plan: Arrangement | Runnable, engine: str) -> str:
    is_spread = plan.tp * plan.pp * plan.dp > 1
    replica = engine_named(engine).describe_layout(plan.tp, plan.pp, plan.dp) if is_spread else "1 GPU"
    return replica if plan.replicas == 1 else f"{plan.replicas:,} replicas of {replica}"


def describe_setup(plan: Plan | Runnable) -> str:
    """Such as `vLLM, tp 2`, or `llama.cpp, experts of 25 layers in RAM`."""
    in_ram = [counted(plan.cpu_layers, "layer")] if plan.cpu_layers else []
    if plan.cpu_moe_layers > plan.cpu_layers:
        in_ram.append(f"experts of {counted(plan.cpu_moe_layers - plan.cpu_layers, 'layer')}")
    layout = describe_layout(plan, plan.engine) if plan.gpus > 1 else None
    offload = f"{' and '.join(in_ram)} in RAM" if in_ram and plan.gpus else None
    return ", ".join(filter(None, [ENGINE_FACTS[plan.engine].title, layout, offload]))


def memory_by_device(sizing: Sizing) -> RenderableType | None:
    """The one sum that decided. Devices that hold the same share a row."""
    if not (sizing.fit and sizing.fit.devices):
        return None
    headers = ("Weights", "KV cache", "Overhead", "Free")
    listing = Listing(label(), *map(figure, headers), label())
    for device, alike in groupby(sizing.fit.devices):
        count, free = len(list(alike)), device.free_bytes
        sizes = device.weight_bytes, device.cache_bytes, device.overhead_bytes
        listing.add_row(
            device.name if count == 1 else f"Each of {count} x {device.name}",
            *map(gib, sizes),
            "" if free is None else _free_or_short(free),
            "" if free is None else bar(sum(sizes), sum(sizes) + free),
        )
    plan, basis = sizing.plan, f"The cache has {sizing.cache_bits:g} bits."
    if plan and plan.graph_bytes_per_gpu:
        basis += f" CUDA graphs are {gib(plan.graph_bytes_per_gpu)} of the overhead."
    if plan and plan.utilization < 1 and sizing.gpu:
        basis += f" The engine uses {plan.utilization:g} of the {gib(sizing.gpu.memory_bytes)} that it sees."
    title = "Memory of one replica" if plan and plan.replicas > 1 else "Memory"
    return section(title if plan else "Memory in the nearest miss", listing, plain(basis, "dim"))


def _free_or_short(free: int) -> RenderableType:
    return gib(free) if free >= 0 else plain(f"{gib(-free)} short", "bold")


def room(sizing: Sizing) -> RenderableType | None:
    fit = sizing.fit
    if fit is None or not (fit.max_batch or fit.max_context):
        return None
    listing = Listing(label(), figure(), label(style="dim"))
    listing.add_row("Most users", exact(fit.max_batch), f"at {counted(sizing.tokens_per_user, 'token')} each")
    longest = "any" if fit.max_context is None else exact(fit.max_context)
    limit = _CONTEXT_LIMITS[fit.max_context_limit or "memory"]
    users = "for all the requests of a peak at once" if sizing.rate else f"for {counted(sizing.batch, 'user')}"
    listing.add_row("Longest context", longest, f"{users}; {limit}")
    return section("Room", listing)


def alternatives(plan: Plan) -> RenderableType | None:
    if not plan.alternatives:
        return None
    listing = Listing(figure("GPUs"), label("Layout"), figure("Most users"), figure("Tokens/s a user"))
    for other in plan.alternatives:
        speed = rounded(other.tokens_per_second_per_user) if other.tokens_per_second_per_user else "unknown"
        listing.add_row(exact(other.gpus), describe_layout(other, plan.engine), exact(other.max_batch), speed)
    return section("Alternatives", listing)
