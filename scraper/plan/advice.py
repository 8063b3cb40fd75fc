"""What a person should know before they act on an answer, whichever engine it is for."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil

from scraper.common.errors import UsageError
from scraper.common.text import printable
from scraper.common.units import GIB
from scraper.plan.choose import Attempt, choose
from scraper.plan.core.candidate import Candidate
from scraper.plan.core.capacity import usage_of
from scraper.plan.devices.host import SYSTEM_BYTES, SYSTEM_SHARE
from scraper.plan.model import Model, Source
from scraper.plan.options import BEST, PUBLISHED
from scraper.plan.placement import Offload
from scraper.plan.request import Request
from scraper.plan.sentences import sentence
from scraper.records.headline import MAY_BE_LOW
from scraper.schema.record import Record

RAM_SIZES_GB = (8, 16, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536, 2048)
MIN_USEFUL_CONTEXT, MIN_USEFUL_SPEED = 1024, 1


def why_too_long(record: Record, context: int) -> str | None:
    if not record.max_seq_length or context <= record.max_seq_length:
        return None
    return sentence("past_limit", limit=f"{record.max_seq_length:,}") + _extended(record)


def model_warnings(model: Model, context: int) -> Iterator[str]:
    record, stated = model.record, model.record.context and model.record.context.stated
    if model.doubt:
        yield model.doubt
    yield from (notice.message for notice in record.warnings if notice.code == MAY_BE_LOW)
    if too_long := why_too_long(record, context):
        yield too_long
    elif stated and context > stated:
        yield sentence("past_native_length", limit=f"{stated:,}") + _extended(record)


def _extended(record: Record) -> str:
    extended = record.context and record.context.extended
    return " " + sentence("extended_context", limit=f"{extended:,}") if extended else ""


def model_notes(model: Model, context: int, *, has_plan: bool) -> Iterator[str]:
    record, weights = model.record, model.weights
    is_plain = weights.source in ("files", "estimated") and weights.loaded_bytes == weights.stored_bytes
    if weights.source and not is_plain:
        yield weights.sentence
    if record.counts.estimated and not record.counts.estimated.exact:
        yield "The model's shapes are approximate, and so is what follows from them."
    if not has_plan and any(term.window and term.window < context for term in record.memory.cache or []):
        yield "Windowed layers keep only their window. Some engines reserve the whole context for them."


def hardware_warnings(candidate: Candidate) -> Iterator[str]:
    hardware = candidate.request.hardware
    if not (hardware.is_limit_raised and candidate.fits):
        return
    needed = ceil((hardware.gpu.memory_bytes - candidate.usage.spare_bytes) / 2**28) * 2**8
    mib = min(needed, hardware.gpu.memory_bytes // 2**20)
    is_mac = hardware.gpu.vendor == "apple"
    how = sentence("with_sysctl", mib=mib) if is_mac else sentence("with_firmware", mib=f"{mib:,}")
    yield sentence("raise_limit", how=how)


def plan_warnings(attempt: Attempt, candidate: Candidate) -> Iterator[str]:
    if attempt.model.record.structure is None:
        yield "This plan is coarse: the record has totals, not layers. A refresh of the dataset adds them."
    yield from hardware_warnings(candidate)
    yield from attempt.engine.warnings(attempt.model, candidate)


def plan_notes(attempt: Attempt, candidate: Candidate) -> Iterator[str]:
    hardware = attempt.request.hardware
    if hardware.count and candidate.gpus < hardware.count:
        yield f"No layout that fits uses all {hardware.count:,} GPUs."
    if candidate.replicas > 1:
        yield (
            f"Run the command {candidate.replicas:,} times, behind a load balancer. On one machine, give each its own "
            "--port, and its own GPUs with CUDA_VISIBLE_DEVICES or the like."
        )
    offload = candidate.layout.offload
    if (offload.layers or offload.expert_layers) and not hardware.ram_bandwidth_gbs:
        usual = f"{hardware.host.bandwidth_gbs:g} GB/s, as a desktop's two channels give"
        yield f"The RAM's bandwidth is taken to be {usual}. Speed follows it closely, so give --ram-bandwidth-gbs."
    if hardware.typical_price and not attempt.request.price and (origin := hardware.gpu.price_source):
        yield f"The price is a typical one, and --price gives your own. {origin.rstrip('.')}."
    yield from attempt.engine.notes(attempt.model, candidate)


def suggestions(source: Source, request: Request, attempt: Attempt, shown: Candidate) -> Iterator[str]:
    """For a model that doesn't run, takes several desktop cards unasked, or has no file at its own precision."""
    hardware, limit = request.hardware, attempt.model.record.max_seq_length
    if why_too_long(attempt.model.record, shown.lengths.context):
        shorter = f"a request of at most {limit} tokens" if request.request_tokens else f"--context {limit}"
        yield f"It starts with {shorter}, the model's own limit."
        return
    runs = shown.fits and not attempt.verdict.refusal
    takes_several = not (hardware.count or hardware.gpu.datacenter or request.layout) and shown.gpus > 1
    lacks_file = not (request.quant or request.weight_bits) and attempt.engine.must_be_made(attempt.model)
    if runs and not (takes_several or lacks_file):
        return
    on_one = replace(hardware, count=request.gpus_at_hand)
    here = replace(request, given_hardware=on_one)
    where = on_one.describe(request.gpus_at_hand)
    other = _running(source, replace(here, quant=BEST, weight_bits=None))
    if other and other[0].model.weights.label != attempt.model.weights.label:
        yield f"With {_quant(other[0])} it runs on {where} in {other[0].engine.FACTS.title}{_at_speed(other[1])}."
    elif other and other[0].engine is not attempt.engine:
        yield f"With --engine {other[0].engine.FACTS.name} it runs on {where}{_at_speed(other[1])}."
    if shown.sequences > shown.max_sequences == shown.placement.max_slots:
        yield f"One server runs at most {shown.placement.max_slots:,} sequences with these settings, so it takes more."
    if not (shown.fits or request.request_tokens) and shown.gpus <= request.gpus_at_hand:
        longest = shown.max_context(shown.lengths.context)
        if longest >= MIN_USEFUL_CONTEXT:
            yield f"These weights fit with --context {longest // MIN_USEFUL_CONTEXT}k."
    if not hardware.gpu.unified_memory and not (other and hardware.ram_gb):
        yield from _with_more_ram(source, here, has_other=bool(other))


def _with_more_ram(source: Source, request: Request, *, has_other: bool) -> Iterator[str]:
    """At the weights that were asked for, if llama.cpp takes them, or else at the smallest good ones."""
    roomy = replace(request, given_hardware=replace(request.hardware, ram_gb=RAM_SIZES_GB[-1]))
    found = _running(source, roomy) if request.quant else None
    if not (found or has_other):
        found = _running(source, replace(roomy, quant=BEST, weight_bits=None))
    if not found or found[1].layout.offload == Offload():
        return
    attempt, candidate = found
    host = usage_of(candidate.placement, candidate.placement.loads[-1], candidate.lengths, candidate.sequences)
    used = host.load.budget_bytes - host.spare_bytes
    needed = max(used + SYSTEM_BYTES, used / (1 - SYSTEM_SHARE))
    size = next((size for size in RAM_SIZES_GB if size * GIB >= needed), RAM_SIZES_GB[-1])
    options = f"--ram-gb {size} {_quant(attempt)}"
    kept = f"{attempt.engine.FACTS.title} keeps {used / GIB:,.0f} GiB there"
    yield f"With {size:,} GB of RAM ({options}), {kept} and runs it{_at_speed(candidate)}."


def _running(source: Source, request: Request) -> tuple[Attempt, Candidate] | None:
    try:
        attempt = choose(source, request)
    except UsageError:  # the layout that was asked for suits no other weights
        return None
    best = attempt.best if attempt.runs else None
    is_useful = best and best.shortfall <= 1 and not 0 < best.user_speed < MIN_USEFUL_SPEED
    return (attempt, best) if best and is_useful else None


def _quant(attempt: Attempt) -> str:
    """With the engine, where the name alone would mean other weights."""
    quant, facts = printable(attempt.model.quant or PUBLISHED, 100), attempt.engine.FACTS
    is_ambiguous = facts.loads_gguf and quant.upper() in ("MXFP4", "F16", "BF16", PUBLISHED.upper())
    return f"--quant {quant}" + (f" --engine {facts.name}" if is_ambiguous else "")


def _at_speed(candidate: Candidate) -> str:
    speed = candidate.user_speed
    decimals = 1 if speed < 10 else 0
    return f", at about {speed:,.{decimals}f} tokens a second" if speed else ""
