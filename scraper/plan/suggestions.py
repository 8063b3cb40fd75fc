"""What else would make a model run, or make its order smaller."""

from collections.abc import Iterator
from dataclasses import replace

from scraper.common.errors import UsageError
from scraper.common.text import printable
from scraper.common.units import GIB
from scraper.plan.advice import why_too_long
from scraper.plan.choose import AMBIGUOUS_QUANTS, Attempt, choose
from scraper.plan.core.candidate import Candidate
from scraper.plan.core.capacity import usage_of
from scraper.plan.devices.host import SYSTEM_BYTES, SYSTEM_SHARE
from scraper.plan.menu import menu
from scraper.plan.model import Source
from scraper.plan.options import BEST, PUBLISHED
from scraper.plan.placement import Offload
from scraper.plan.request import Request

RAM_SIZES_GB = (8, 16, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536, 2048)
MIN_USEFUL_CONTEXT, MIN_USEFUL_SPEED = 1024, 1
_CACHED_SHARE = 0.9  # as in an agent's later turns
_COSTLY_TARGETS = 4  # times the GPUs that the load takes without them


def suggestions(source: Source, request: Request, attempt: Attempt, shown: Candidate) -> Iterator[str]:
    yield from _remedies(source, request, attempt, shown)
    if not (shown.fits and attempt.runs) or why_too_long(attempt.model.record, shown.lengths.context):
        return
    if request.hardware.count and shown.shortfall > 1 and (more := attempt.to_order()):
        yield f"{_order(more)} would {'meet the targets' if request.has_targets else 'keep up with room to spare'}."
    if not request.hardware.count:
        yield from _smaller_weights(source, attempt, shown)
        yield from _without_targets(attempt, shown)
    yield from _with_cached_prompts(attempt, shown)


def _smaller_weights(source: Source, attempt: Attempt, shown: Candidate) -> Iterator[str]:
    """FP8 if it halves an order at the published weights, and for `--quant best` those that it passed over."""
    request, facts, is_met = attempt.request, attempt.engine.FACTS, shown.shortfall <= 1
    if request.weight_bits or request.quant not in (None, PUBLISHED, BEST) or (is_met and shown.gpus == 1):
        return
    is_best = request.quant == BEST
    for item in menu(source, facts):
        must_be_made = item.quant and not item.is_available
        if not (must_be_made if is_best else item.quant == "fp8"):
            continue
        other = replace(attempt, model=source.model(item.quant, wants_gguf=facts.loads_gguf))
        try:
            found = other.to_order()
        except UsageError:  # the layout that was asked for doesn't suit these weights
            continue
        if found and (not is_met or (found.gpus < shown.gpus if is_best else 2 * found.gpus <= shown.gpus)):
            gain = "need only" if is_met else "meet the targets on"
            yield f"{_quant(other)} would {gain} {_order(found)}{_at_speed(found)}.{_unpublished(other)}"
            return


def _with_cached_prompts(attempt: Attempt, shown: Candidate) -> Iterator[str]:
    """If prompts take most of the time, or it is their wait that makes the order large."""
    request, speed = attempt.request, shown.speed
    if request.cached_tokens is not None or not speed or not (speed.prompt_share > 0.5 or request.max_ttft):
        return
    cached = attempt.search.with_targets(cached_tokens=_CACHED_SHARE).best if attempt.search else None
    if not (cached and cached.speed):
        return
    does_better = cached.shortfall <= 1 and (shown.shortfall > 1 or 2 * cached.gpus <= shown.gpus)
    if speed.prompt_share > 0.5 or does_better:
        wait = cached.speed.time_to_first_token_seconds
        first_token = f" and a first token in {wait.expected:,.2f} s" if wait else ""
        short = "" if cached.shortfall <= 1 else ", which is still not enough"
        yield (
            f"Reading prompts takes {speed.prompt_share:.0%} of the time, as we take each to be new. Engines cache a "
            f"prefix that repeats, such as a conversation so far: --cached-tokens {_CACHED_SHARE:.0%} gives "
            f"{_order(cached)}{_at_speed(cached)}{first_token}{short}."
        )


def _without_targets(attempt: Attempt, shown: Candidate) -> Iterator[str]:
    plain = attempt.search.without_targets if attempt.search and attempt.request.has_targets else None
    if plain and shown.shortfall <= 1 and _COSTLY_TARGETS * plain.gpus <= shown.gpus:
        yield f"The targets are costly: without them, this load takes {_order(plain)}{_at_speed(plain)}."


def _order(candidate: Candidate) -> str:
    return candidate.request.hardware.describe(candidate.gpus)


def _unpublished(attempt: Attempt) -> str:
    return "" if attempt.is_available else " Nobody is known to publish those weights, so you must make them."


def _remedies(source: Source, request: Request, attempt: Attempt, shown: Candidate) -> Iterator[str]:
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
        how = f"in {other[0].engine.FACTS.title}{_at_speed(other[1])}"
        yield f"With {_quant(other[0])} it runs on {where} {how}.{_unpublished(other[0])}"
    elif other and other[0].engine is not attempt.engine:
        yield f"With --engine {other[0].engine.FACTS.name} it runs on {where}{_at_speed(other[1])}."
    if shown.sequences > shown.max_sequences == shown.placement.max_slots:
        yield f"One server runs at most {shown.placement.max_slots:,} sequences with these settings, so it takes more."
    if not (shown.fits or attempt.verdict.refusal or request.request_tokens) and shown.gpus <= request.gpus_at_hand:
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
    is_ambiguous = facts.loads_gguf and quant.upper() in (*AMBIGUOUS_QUANTS, PUBLISHED.upper())
    return f"--quant {quant}" + (f" --engine {facts.name}" if is_ambiguous else "")


def _at_speed(candidate: Candidate) -> str:
    speed = candidate.user_speed
    decimals = 1 if speed < 10 else 0
    return f", at about {speed:,.{decimals}f} tokens a second" if speed else ""
