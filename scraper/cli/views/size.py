"""The report of `size`: the answer, its command and speed, the memory behind it, and then FLOPs."""

from rich.console import Group, RenderableType

from scraper.cli.views.answer import answer
from scraper.cli.views.flops import flops_sections
from scraper.cli.views.layout import (
    Command,
    Listing,
    Page,
    bar,
    bullets,
    figure,
    gib,
    label,
    metric,
    percent,
    plain,
    rounded,
    section,
)
from scraper.cli.views.plan import alternatives, memory_by_device, room
from scraper.cli.views.speed import speed_and_cost, speed_chart
from scraper.plan.answers import Sizing

_WEIGHT_SOURCES = {
    "files": "from the files",
    "estimated": "estimated",
    "variant": "a published quantisation",
    "quantized": "estimated",
    "requested": "a floor, as requested",
    "assumed": "assumed",
}
_UNKNOWN_PARTS = {
    "weights": "The weights' size is unknown",
    "cache": "The cache is unknown",
    "flops": "The total FLOPs are unknown",
    "plan": "There is no plan",
    "speed": "The speed is unknown",
    "first_token": "The time to the first token is unknown",
    "bounds": "There are no speed bounds",
}


def render_sizing(sizing: Sizing, *, flops: bool = True) -> RenderableType:
    plan = sizing.plan
    warnings = [warning for warning in sizing.warnings if warning != sizing.unloadable_reason]
    return Page(
        _heading(sizing),
        Command(plan.command) if plan and plan.fits and not sizing.unloadable_reason else None,
        section("What else would work", bullets(sizing.suggestions)) if sizing.suggestions else None,
        section("Warnings", bullets(warnings)) if warnings else None,
        speed_and_cost(sizing),
        speed_chart(sizing),
        memory_by_device(sizing) or _memory(sizing),
        room(sizing),
        alternatives(plan) if plan else None,
        *(flops_sections(sizing) if flops else ()),
        _notes(sizing, flops=flops),
    )


def _heading(sizing: Sizing) -> RenderableType:
    facts = f"{sizing.parameters:,} parameters ({sizing.parameters_source})"
    if sizing.weight_bytes and sizing.weight_bytes_source:
        weights = f"{sizing.precision} weights, {metric(sizing.weight_bytes, 'B')} on disk"
        facts += f"; {weights} ({_WEIGHT_SOURCES[sizing.weight_bytes_source]})"
    return Group(plain(answer(sizing), "bold"), plain(facts, "dim"))


def _memory(sizing: Sizing) -> RenderableType:
    weights = ""
    if sizing.weight_bits and sizing.weight_bytes_source:
        weights = f"{rounded(sizing.weight_bits)} bits, {_WEIGHT_SOURCES[sizing.weight_bytes_source]}"
    cache = f"{sizing.cache_bits:g} bits"
    rows = [("Weights", sizing.weight_bytes, weights), ("KV cache", sizing.kv_cache_bytes, cache)]
    if sizing.index_cache_bytes:
        rows.append(("Indexer cache", sizing.index_cache_bytes, cache))
    if sizing.state_bytes:
        rows.append(("Recurrent state", sizing.state_bytes, "16 bits"))
    rows.append(("Headroom", sizing.headroom_bytes, f"{100 * sizing.headroom:g}% of the above"))

    listing = Listing(label(), figure(), figure(), label(), label(style="dim"))
    total = sizing.total_bytes
    for name, size, remark in rows:
        share = (percent(size, total), bar(size, total)) if total and size is not None else ("", "")
        listing.add_row(name, metric(size, "B"), *share, remark)
    in_gib = "" if total is None else gib(total)
    listing.add_row(plain("Total", "bold"), plain(metric(total, "B"), "bold"), "", "", in_gib)
    return section("Memory in all", listing)


def _notes(sizing: Sizing, *, flops: bool) -> RenderableType | None:
    lines, previous = [], None
    left_out = set() if flops else {"bounds"}
    if sizing.fit and sizing.fit.fits is False:
        left_out = {"plan", "speed", "bounds"}  # the first sentence has said why
    for part, reason in (pair for pair in sizing.unknown.items() if pair[0] not in left_out):
        why = " for the same reason" if reason == previous else f": {reason.rstrip('.')}"
        lines.append(f"{_UNKNOWN_PARTS[part]}{why}.")
        previous = reason
    lines += [note for note in sizing.notes if note not in sizing.warnings]
    if sizing.gpu is None:
        lines.append("Add --gpu, such as --gpu h100, for a plan and its speed.")
    if not flops and sizing.prefill.gemms:
        lines.append("Add --flops for the FLOPs, their GEMMs and the bounds on speed.")
    return section("Notes", bullets(lines)) if lines else None
