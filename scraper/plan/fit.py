"""Which of a dataset's models run on the hardware that a person has."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from scraper.common.errors import CensusError, UsageError
from scraper.common.ids import key_of, publisher_of
from scraper.common.text import printable
from scraper.common.units import to_billions
from scraper.plan.abilities import TASKS, abilities_of, lacks_projector
from scraper.plan.advice import hardware_warnings, model_warnings
from scraper.plan.choose import Attempt, choose
from scraper.plan.core.candidate import Candidate
from scraper.plan.core.speed import Speed
from scraper.plan.describe import count_gpus, weights_id
from scraper.plan.devices.catalog import Gpu
from scraper.plan.model import Source
from scraper.plan.options import BEST, MAX_COUNT, PUBLISHED
from scraper.plan.ranking import THREE_BIT_POINTS, Ranking, sort_key
from scraper.plan.request import Request
from scraper.plan.search import InvalidLayoutError
from scraper.plan.weights.estimator import WeightSource
from scraper.plan.weights.published import Relatives
from scraper.plan.weights.select import UnknownQuantError
from scraper.records.same_model import original_of
from scraper.schema.base import JsonObject
from scraper.schema.record import CommercialUse, Record

KINDS = ("dense", "moe")


class Runnable(JsonObject):
    """A model that runs there. `size` with the same options gives the same layout, and the command."""

    id: str
    """The model."""
    parameters_billion: float
    """Its headline size."""
    active_parameters_billion: float | None
    """Parameters that one token uses."""
    license: str | None
    """Its licence."""
    commercial_use: CommercialUse | None
    """As in its record."""
    abilities: list[str]
    """Those of `chat`, `tools`, `reasoning`, `vision` and `code` that it is known to have, or `base`."""
    context: int
    """Tokens in each sequence."""
    max_context: int | None
    """The longest context that fits for these users, up to the model's own limit. Null if nothing ends it.
    At a rate, it is the longest single request."""
    quant: str
    """What to give `size` as `--quant` for these weights."""
    precision: str
    """The weights' type, such as `16-bit`, `fp8` or `Q4_K_M`."""
    weight_bytes: int | None
    """All the weights."""
    weight_bytes_source: WeightSource | None
    """As in `size`: `quantized` is an estimate of weights that nobody is known to publish."""
    weights_id: str | None
    """The repository whose files the command loads, or null if they must be made."""
    engine: str
    """`vllm` or `llama.cpp`."""
    tp: int
    """Tensor-parallel size."""
    pp: int
    """Pipeline stages."""
    dp: int
    """Data-parallel ranks."""
    replicas: int
    """Servers."""
    gpus: int
    """The product of the four, or 0 on the CPU alone."""
    cpu_layers: int
    """Whole layers that stay in RAM."""
    cpu_moe_layers: int
    """Layers whose routed experts stay in RAM."""
    cpu_projector: bool
    """Whether the vision or audio projector stays in RAM beside a GPU, so that images are read slowly."""
    speed: Speed | None
    """As in `size`."""
    spare_bytes_per_gpu: int
    """What the batch leaves of the tightest GPU's cache."""
    coarse: bool
    """As in a plan."""
    warnings: list[str]
    """About base models, the count, the context, the weights' format and a limit that must be raised."""


class Shortlist(JsonObject):
    """What runs on some GPUs."""

    gpu: Gpu
    """The device."""
    gpu_count: int
    """How many."""
    hardware: str
    """All the devices, in words."""
    context: int | None
    """Tokens in each sequence, or null for 8,192 or each model's own limit."""
    batch: int
    """Sequences at once."""
    rate: float | None
    """Requests a second, if they were given in place of users."""
    models: list[Runnable]
    """In the order that was asked for."""
    more: int
    """How many others run too, but are past the limit."""
    command: str | None
    """Downloads and starts the first model whose files exist."""
    command_warnings: list[str]
    """What to know before running it."""
    left_out: dict[str, int]
    """By `filtered`, `short` context, `too_large`, `too_slow`, `unloadable`, `invalid_layout`, `unknown`, `copy`, or
    `no_download` for those that would run with weights that nobody is known to publish."""


@dataclass(frozen=True, slots=True)
class Filters:
    """A model must match one of each list that isn't empty. Names are in lower case."""

    licenses: Sequence[str] = ()
    publishers: Sequence[str] = ()
    kind: str | None = None
    task: str | None = None
    commercial: bool = False

    def __post_init__(self) -> None:
        if self.kind not in (None, *KINDS):
            raise UsageError(f"the kind must be {' or '.join(KINDS)}, not '{printable(str(self.kind), 60)}'")
        if self.task not in (None, *TASKS):
            raise UsageError(f"--task must be one of {', '.join(TASKS)}, not '{printable(str(self.task), 60)}'")

    def admit(self, record: Record) -> bool:
        # An override of `license` corrects what the repository names.
        named = () if "license" in record.provenance.replaced else (*record.licenses, record.license_name)
        licenses = (name.lower() for name in (record.license, *named) if name)
        return (
            (not self.licenses or any(name in self.licenses for name in licenses))
            and (not self.publishers or publisher_of(record.id) in self.publishers)
            and self.kind in (None, record.architecture)
            and (not self.task or TASKS[self.task](abilities_of(record)))
            and (not self.commercial or record.commercial_use in ("yes", "conditional"))
        )


@dataclass(frozen=True, slots=True)
class _Found:
    record: Record
    attempt: Attempt
    candidate: Candidate

    @property
    def max_context(self) -> int:
        """At a rate, few of the requests under way are long ones."""
        return self.candidate.longest_request if self.candidate.rate else self.candidate.max_context()

    @property
    def abilities(self) -> list[str]:
        return abilities_of(self.record, self.attempt.model.weights, text_only=self.attempt.request.text_only)


# Each sorts downwards, after the usual order.
SORT_KEYS: dict[str, Callable[[_Found], Any]] = {
    "recommended": lambda found: 0,
    "size": lambda found: found.record.parameters_billion or 0,
    "speed": lambda found: found.candidate.user_speed,
    "context": lambda found: found.max_context,
    "downloads": lambda found: found.record.downloads or 0,
    "date": lambda found: found.record.created_at or "",
}


def shortlist(
    records: Sequence[Record], request: Request, filters: Filters, *, sort: str | None = None, limit: int | None = None
) -> Shortlist:
    if (order := SORT_KEYS.get((sort or "recommended").lower())) is None:
        raise UsageError(f"--sort must be one of {', '.join(SORT_KEYS)}, not '{printable(str(sort), 60)}'")
    if filters.task == "vision" and request.text_only:
        raise UsageError("--text-only leaves out the encoders that --task vision needs; give one of the two")
    hardware = request.hardware
    for card in hardware.cards if request.has_targets else ():
        if not card.bandwidth_gbs or (request.max_ttft and not card.bf16_tflops):
            raise UsageError(f"speeds on the {card.name} are unknown; give --gpu-bandwidth-gbs and --gpu-tflops")
    count = request.gpus_at_hand
    quant = request.quant or (None if request.weight_bits else BEST)
    request = replace(request, given_hardware=replace(hardware, count=count), quant=quant)
    request = replace(request, needs_images=filters.task == "vision")
    admitted = list(filter(filters.admit, records))
    found, left_out = _try_all(admitted, Relatives(records), request)
    left_out["filtered"] += len(records) - len(admitted)

    ranking = Ranking(records)
    found.sort(key=lambda each: _usual_order(each, ranking))
    found.sort(key=order, reverse=True)
    first = next((each for each in found[:limit] if weights_id(each.attempt)), None)
    return Shortlist(
        gpu=hardware.gpu,
        gpu_count=count if hardware.cards else 0,
        hardware=hardware.describe(count),
        context=request.context or request.request_tokens,
        batch=request.users,
        rate=request.rate,
        models=[_row(each) for each in found[:limit]],
        more=len(found) - len(found[:limit]),
        command=first and first.attempt.engine.command(first.attempt.model, first.candidate),
        command_warnings=list(first.attempt.engine.warnings(first.attempt.model, first.candidate)) if first else [],
        left_out=dict(+left_out),
    )


def _usual_order(found: _Found, ranking: Ranking) -> tuple[object, ...]:
    record, speed = found.record, found.candidate.user_speed or None
    points = ranking.points(record) - THREE_BIT_POINTS * found.attempt.is_last_resort
    return sort_key(ranking.is_base_model(record), speed, points, record.id)


def _try_all(records: list[Record], relatives: Relatives, request: Request) -> tuple[list[_Found], Counter[str]]:
    """A quantised copy is folded under its original if that runs, unless weights are wanted as published."""
    found: dict[str, _Found] = {}
    left_out: Counter[str] = Counter()
    misnamed = None
    for record in sorted(records, key=lambda record: bool(original_of(record))):
        original = key_of(original_of(record) or "")
        try:
            is_folded = original in found and request.quant != PUBLISHED
            outcome = "copy" if is_folded else _try(record, relatives.of(record), request)
        except UnknownQuantError as error:  # other models may be published under that name
            outcome, misnamed = "unknown", error
        if isinstance(outcome, str):
            left_out[outcome] += 1
        else:
            found[key_of(record.id)] = outcome
    if misnamed and not (found or left_out["too_large"]):
        raise misnamed
    return list(found.values()), left_out


def _try(record: Record, relatives: Sequence[Record], request: Request) -> _Found | str:
    """The model's plan, or why it has none."""
    context = request.lengths(record.max_seq_length).context
    if context > (record.max_seq_length or (record.context and record.context.stated) or context):
        return "short"
    try:
        attempt = choose(Source(record, relatives), request)
    except InvalidLayoutError:
        return "invalid_layout"
    except UsageError:
        raise
    except CensusError:
        return "unknown"
    if attempt.is_too_large:
        return "too_large"
    if attempt.search is None:
        return "unknown"
    if attempt.verdict.refusal:
        return "unloadable"
    if attempt.best is None:
        return "too_large"
    if attempt.best.shortfall > 1:
        return "too_slow"
    if request.quant == BEST and not attempt.best.is_safe:
        return "too_large"  # it would start only if the engine takes no more than planned
    if request.needs_images and lacks_projector(record, attempt.model.weights):
        return "filtered"
    is_wanted = request.quant != BEST or weights_id(attempt)
    return _Found(record, attempt, attempt.best) if is_wanted else "no_download"


def _row(found: _Found) -> Runnable:
    record, model, candidate = found.record, found.attempt.model, found.candidate
    layout, context, longest = candidate.layout, candidate.lengths.context, found.max_context
    warnings = [*model_warnings(model, context), *found.attempt.verdict.warnings, *hardware_warnings(candidate)]
    return Runnable(
        id=record.id,
        parameters_billion=record.parameters_billion or to_billions(model.parameters),
        active_parameters_billion=record.active_parameters_billion,
        license=record.license,
        commercial_use=record.commercial_use,
        abilities=found.abilities,
        context=context,
        max_context=None if longest == MAX_COUNT else longest,
        quant=model.quant or PUBLISHED,
        precision=model.weights.label,
        weight_bytes=model.weights.stored_bytes,
        weight_bytes_source=model.weights.source,
        weights_id=weights_id(found.attempt),
        engine=found.attempt.engine.FACTS.name,
        tp=layout.tp,
        pp=layout.pp,
        dp=layout.dp,
        replicas=candidate.replicas,
        gpus=count_gpus(candidate),
        cpu_layers=layout.offload.layers,
        cpu_moe_layers=layout.offload.expert_layers,
        cpu_projector=layout.offload.projector and bool(candidate.request.hardware.cards),
        speed=candidate.speed,
        spare_bytes_per_gpu=candidate.usage.spare_bytes,
        coarse=model.is_coarse,
        warnings=warnings,
    )
