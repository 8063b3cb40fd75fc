"""What a person should know before they act on an answer, whichever engine it is for."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil

from scraper.plan.abilities import why_no_instructions
from scraper.plan.choose import Attempt
from scraper.plan.core.candidate import Candidate, Server
from scraper.plan.model import Model
from scraper.plan.search import Search
from scraper.plan.sentences import sentence
from scraper.records.headline import MAY_BE_LOW
from scraper.schema.record import Record


def why_too_long(record: Record, context: int) -> str | None:
    if not record.max_seq_length or context <= record.max_seq_length:
        return None
    return sentence("past_limit", limit=f"{record.max_seq_length:,}") + _extended(record)


def model_warnings(model: Model, context: int) -> Iterator[str]:
    record, stated = model.record, model.record.context and model.record.context.stated
    yield from filter(None, (why_no_instructions(record), model.doubt))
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
    yield from _full_context_warnings(candidate)
    yield from attempt.engine.warnings(attempt.model, candidate)


def _full_context_warnings(candidate: Candidate) -> Iterator[str]:
    """A context alone sets the memory, and not the request that is timed."""
    request, lengths = candidate.request, candidate.lengths
    if not (request.context and (request.has_targets or request.rate)) or request.request_tokens:
        return
    prompt = lengths.context - lengths.output
    cached = request.cached_of(prompt)
    server = Server(candidate.placement, replace(lengths, held=lengths.context, input=prompt, cached=cached))
    if candidate.shortfall <= 1 < replace(candidate, server=server).shortfall:
        yield (
            f"The speeds are for prompts of {lengths.input:,} tokens, and these GPUs are not enough for prompts that "
            f"fill the context. If yours do, add --input-tokens {prompt}."
        )


def _order_notes(search: Search, candidate: Candidate) -> Iterator[str]:
    tight = (each.gpus for each in search.candidates if each.fits and not each.is_safe and each.shortfall <= 1)
    if (fewer := min(tight, default=candidate.gpus)) < candidate.gpus:
        yield f"It fits with --gpus {fewer} too, but with so little to spare that it may not start."


def plan_notes(attempt: Attempt, candidate: Candidate) -> Iterator[str]:
    hardware = attempt.request.hardware
    if not hardware.count and attempt.search and candidate.shortfall <= 1:
        yield from _order_notes(attempt.search, candidate)
    if candidate.replicas > 1:
        apart = "--port, and its own GPUs with CUDA_VISIBLE_DEVICES or the like"
        if attempt.request.launcher == "docker":
            apart = "port with -p, and its own GPUs with --gpus or --device"
        times = f"Run the command {candidate.replicas:,} times, behind a load balancer."
        yield f"{times} On one machine, give each its own {apart}."
    if candidate.replicas > 1 and candidate.lengths.cached:
        yield "Each replica has its own prefix cache, so the balancer must send a conversation to the same one."
    offload = candidate.layout.offload
    if (offload.layers or offload.expert_layers) and not hardware.ram_bandwidth_gbs:
        usual = f"{hardware.host.bandwidth_gbs:g} GB/s, as a desktop's two channels give"
        yield f"The RAM's bandwidth is taken to be {usual}. Speed follows it closely, so give --ram-bandwidth-gbs."
    if (offload.layers or offload.expert_layers) and not hardware.cpu_cores:
        yield f"The CPU is taken to have {hardware.host.cores} cores. If it has fewer, give --cpu-cores."
    if hardware.typical_price and not attempt.request.price and (origin := hardware.gpu.price_source):
        yield f"The price is a typical one, and --price gives your own. {origin.rstrip('.')}."
    yield from attempt.engine.notes(attempt.model, candidate)
