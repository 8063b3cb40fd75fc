"""Memory, FLOPs, the plan, its speed and its cost for one model, from a record alone."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil
from typing import Any

from scraper.common.text import printable
from scraper.estimate.compute import matmul_flops
from scraper.estimate.weight_bits import HALF_BITS
from scraper.plan import advice, describe
from scraper.plan.answers import Fit, Sizing
from scraper.plan.choose import Attempt, choose
from scraper.plan.core.candidate import Candidate
from scraper.plan.core.gemms import Step, describe_phase, within_window
from scraper.plan.core.roofline import Bounds, bound_speed, describe_roofline
from scraper.plan.cost import describe_cost
from scraper.plan.devices.catalog import Gpu
from scraper.plan.model import Model, Source
from scraper.plan.options import PUBLISHED
from scraper.plan.placement import Layout
from scraper.plan.request import Request
from scraper.plan.suggestions import suggestions
from scraper.schema.record import Record

DEFAULT_HEADROOM = 0.1
_MISFIT = "the deployment doesn't fit on these GPUs"


def size_model(source: Source, request: Request) -> Sizing:
    if request.given_hardware:
        sizing = _with_plan(source, request)
    else:
        quant = None if request.quant == PUBLISHED else request.quant
        sizing = _without_plan(source.model(quant, request.weight_bits, request.wants_gguf), request, None)
    if source.asked_as is None:
        return sizing
    match = f"'{printable(source.asked_as)}' is taken to mean {printable(sizing.id)}, its best match in the dataset."
    return sizing.model_copy(update={"notes": [match, *sizing.notes]})


def _with_plan(source: Source, request: Request) -> Sizing:
    attempt = choose(source, request)
    model, search, hardware = attempt.model, attempt.search, attempt.request.hardware
    shown = (search.best or describe.nearest_miss(search)) if search else None
    planned = shown if shown and (shown.fits or request.layout or request.fixes_offload) else None
    sizing = _without_plan(model, replace(request, users=planned.running) if planned else request, hardware.gpu)
    load = describe.describe_load(planned) if planned else None
    plan = describe.describe_plan(attempt, search, planned) if search and planned else None
    fit = describe.describe_fit(search, shown) if search and shown else None
    fit = fit or (describe.fit_weights_alone(attempt, model.profile) if model.profile else None)
    speed, bounds = planned and planned.speed, _bounds(attempt, planned, fit, sizing)

    refusal = attempt.verdict.refusal if model.profile else None
    warnings = [*sizing.warnings, *filter(None, [refusal]), *attempt.verdict.warnings]
    warnings += advice.plan_warnings(attempt, planned) if planned else ()
    notes = [*advice.model_notes(model, sizing.context, has_plan=bool(plan)), *_bounds_notes(model.record, bounds)]
    notes += advice.plan_notes(attempt, planned) if planned else ()
    notes += dict.fromkeys(f"{card.name}: {card.note}" for card in hardware.cards if card.note)
    return sizing.model_copy(
        update={
            "hardware": request.hardware.describe(fit.gpu_count if fit else hardware.count or 1),
            "plan": plan,
            "fit": fit,
            "speed": speed,
            "load": load,
            "speed_by_users": describe.speed_by_users(planned) if planned else [],
            "targets": describe.describe_targets(attempt, planned),
            "cost": planned and describe_cost(model.record, planned, load),
            "bounds": bounds,
            "unknown": sizing.unknown | dict(_gpu_unknowns(attempt, planned, fit, bounds)),
            "unloadable_reason": refusal or advice.why_too_long(model.record, sizing.context),
            "suggestions": list(suggestions(source, request, attempt, shown)) if shown else [],
            "warnings": warnings,
            "notes": [*warnings, *notes],
        }
    )


def _without_plan(model: Model, request: Request, gpu: Gpu | None) -> Sizing:
    record, weights, lengths = model.record, model.weights, request.lengths(model.record.max_seq_length)
    roofline = describe_roofline(gpu, weights.arithmetic) if gpu else None
    prefill, decode = (
        describe_phase(
            record.compute,
            Step(lengths.held, request.users, decoding),
            model,
            request.cache_bits,
            roofline.ridge_flops_per_byte if roofline else None,
        )
        for decoding in (False, True)
    )
    warnings = list(advice.model_warnings(model, lengths.context))
    return Sizing(
        id=record.id,
        parameters=model.parameters,
        parameters_source=model.parameters_source,
        context=lengths.context,
        batch=request.users,
        rate=request.rate,
        tokens_per_user=lengths.held,
        precision=weights.label,
        weight_bits=request.weight_bits or (weights.stored_bytes and 8 * weights.stored_bytes / model.parameters),
        cache_bits=request.cache_bits,
        weight_bytes=weights.stored_bytes,
        weight_bytes_source=weights.source,
        **_bytes_in_all(model, request, lengths.held),
        prefill=prefill,
        decode=decode,
        gpu=gpu,
        roofline=roofline,
        unknown=dict(_model_unknowns(model)),
        warnings=warnings,
        notes=[*warnings, *advice.model_notes(model, lengths.context, has_plan=False)],
    )


def _bytes_in_all(model: Model, request: Request, tokens: int) -> dict[str, Any]:
    """With nothing copied or padded as an engine would."""
    memory, headroom = model.record.memory, DEFAULT_HEADROOM if request.headroom is None else request.headroom
    cache = index = state = spare = total = None
    if memory.cache is not None:
        scale = request.users * request.cache_bits / HALF_BITS
        cache = ceil(scale * sum(term.bytes_per_token * within_window(tokens, term.window) for term in memory.cache))
        index = ceil(scale * tokens * (memory.index_bytes_per_token or 0))
        state = request.users * (memory.state_bytes or 0)
        if model.weights.stored_bytes is not None:
            used = model.weights.stored_bytes + cache + index + state
            spare = round(used * headroom)
            total = used + spare
    sizes = {"kv_cache_bytes": cache, "index_cache_bytes": index, "state_bytes": state}
    return sizes | {"headroom": headroom, "headroom_bytes": spare, "total_bytes": total}


def _bounds(attempt: Attempt, planned: Candidate | None, fit: Fit | None, sizing: Sizing) -> Bounds | None:
    profile, matmuls = attempt.model.profile, attempt.model.record.compute.matmuls or []
    if not (profile and fit and fit.fits is not False and any(map(matmul_flops, matmuls))):
        return None
    if planned:
        return bound_speed(planned.placement, planned.replicas, sizing.tokens_per_user, sizing.batch)
    placement = attempt.engine.place(profile, Layout(tp=fit.gpu_count), attempt.request)
    return bound_speed(placement, 1, sizing.tokens_per_user, sizing.batch)


def _model_unknowns(model: Model) -> Iterator[tuple[str, str]]:
    record, absent = model.record, "the record doesn't hold it"
    if model.weights.stored_bytes is None:
        yield "weights", f"{model.weights.unknown_reason or absent}; give the weight bits or a quantisation"
    if record.memory.cache is None:
        yield "cache", record.memory.cache_unknown_reason or absent
    if record.compute.matmuls is None or record.compute.attention is None:
        yield "flops", record.compute.unknown_reason or absent


def _gpu_unknowns(
    attempt: Attempt, planned: Candidate | None, fit: Fit | None, bounds: Bounds | None
) -> Iterator[tuple[str, str]]:
    no_plan = _MISFIT if attempt.search else "it needs the size of both the weights and the cache"
    no_bandwidth = "the GPU's memory bandwidth is unknown; give --gpu-bandwidth-gbs and --gpu-tflops"
    has_bandwidth = all(card.bandwidth_gbs for card in attempt.request.hardware.cards)
    if planned is None:
        yield "plan", no_plan
    if planned is None or planned.speed is None:
        yield "speed", no_bandwidth if planned and planned.max_sequences else no_plan
    elif not planned.keeps_up:
        yield "first_token", "requests arrive faster than they are answered, so the queue grows without end"
    elif planned.speed.time_to_first_token_seconds is None:
        yield "first_token", "the GPU's peak arithmetic is unknown; give --gpu-tflops"
    if bounds is None:
        lack = "they need both the weights' size and the model's shapes" if has_bandwidth else no_bandwidth
        yield "bounds", _MISFIT if fit and fit.fits is False else lack


def _bounds_notes(record: Record, bounds: Bounds | None) -> Iterator[str]:
    if bounds is None:
        return
    if record.compute.attention is None:
        yield "The bounds leave out attention, whose cost is unknown."
    if record.memory.index_bytes_per_token:
        yield "Attention is sparse: the FLOPs count every key, while the bounds count only reading the indexer's keys."
