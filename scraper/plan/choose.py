"""The weights, the engine and the layout for one model. `size`, `fit` and `compare` all ask here."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from scraper.common.errors import UsageError
from scraper.plan.abilities import lacks_projector
from scraper.plan.core.candidate import Candidate
from scraper.plan.engine_facts import ENGINE_FACTS
from scraper.plan.engines.as_loaded import as_loaded
from scraper.plan.engines.base import Engine, Verdict, engine_named
from scraper.plan.engines.support import Support
from scraper.plan.menu import MenuItem, menu
from scraper.plan.model import Model, Source
from scraper.plan.options import BEST, PUBLISHED
from scraper.plan.ranking import READING_SPEED
from scraper.plan.request import Request
from scraper.plan.search import InvalidLayoutError, Search

# Weights that can't be looked at cheaply are passed over if even this share of their usual size is too large.
SMALLEST_SHARE = 0.9
AMBIGUOUS_QUANTS = ("MXFP4", "F16", "BF16")  # each names both a checkpoint and a GGUF file


@dataclass(frozen=True)
class Attempt:
    """One model on one engine, with the memory that it may use."""

    model: Model
    engine: Engine
    request: Request
    is_last_resort: bool = False  # whether `--quant best` went below four bits for it

    @cached_property
    def support(self) -> Support:
        return self.engine.support(self.model)

    @cached_property
    def verdict(self) -> Verdict:
        return self.engine.judge(self.model, self.support, self.request)

    @cached_property
    def search(self) -> Search | None:
        """None if the size of the weights or of the cache is unknown."""
        if not (self.model.profile and self.model.has_cache):
            return None
        profile = as_loaded(self.model.profile, self.support, self.request.hardware.gpu.compute_capability)
        return Search(profile, self.engine, self.request)

    @property
    def is_available(self) -> bool:
        """Whether the command works as it stands, with no weights to make first."""
        return not self.engine.must_be_made(self.model)

    @cached_property
    def is_too_large(self) -> bool:
        """A quick test, before any layout is tried."""
        return self.model.least_bytes > self.request.hardware.total_bytes

    @property
    def best(self) -> Candidate | None:
        return None if self.is_too_large or self.search is None else self.search.best

    @property
    def runs(self) -> bool:
        return not self.is_too_large and not self.verdict.refusal and self.best is not None

    def to_order(self, *, at_slow_end: bool = False) -> Candidate | None:
        """The plan on as many GPUs as it takes. None if no number meets the targets, or no more can be had."""
        hardware = self.request.hardware
        if hardware.is_own_machine or self.verdict.refusal:
            return None
        request = replace(self.request, given_hardware=replace(hardware, count=None))
        search = replace(self, request=request).search if hardware.count else self.search
        best = search.with_targets(at_slow_end=at_slow_end).best if search else None
        return best if best and best.shortfall <= 1 else None


def choose(source: Source, request: Request) -> Attempt:
    """The first attempt that runs safely and meets the targets, on the fewest GPUs; else the nearest to that."""
    running: list[_Running] = []
    misses: list[Attempt] = []
    invalid: InvalidLayoutError | None = None
    for attempt in attempts(source, request):
        if any(_rules_out(each, attempt) for each in running):
            continue
        if not (request.hardware.count or attempt.model.has_cache):
            return attempt  # with no plan to compare, smaller weights would only understate what it takes
        try:
            best = attempt.best if attempt.runs else None
        except InvalidLayoutError as error:
            invalid = invalid or error
            continue
        if best is None or attempt.search is None:
            misses.append(attempt)
            continue
        found = _Running(attempt, best, attempt.search.least_shortfall(best))
        is_good = found.shortfall <= 1 and not (found.is_risky or found.is_slow)
        if is_good and (request.hardware.count or best.gpus == 1):
            return attempt
        if not (running and found.shortfall > 1 and _leaves_serving_engine(running[0], attempt)):
            running.append(found)
    if running:
        return min(running, key=_Running.order).attempt
    if invalid and all(each.verdict.refusal for each in misses):
        raise invalid
    return next((each for each in reversed(misses) if not each.verdict.refusal), misses[0])


class _Running(NamedTuple):
    attempt: Attempt
    plan: Candidate
    shortfall: float

    @property
    def is_risky(self) -> bool:
        """A tight fit, with weights that we chose."""
        return self.attempt.request.quant == BEST and not self.plan.is_safe

    @property
    def is_slow(self) -> bool:
        """Too slow for its one user to read along, with weights that we chose."""
        request = self.attempt.request
        is_open = request.quant == BEST and not (request.has_targets or request.is_shared)
        return is_open and 0 < self.plan.user_speed < READING_SPEED

    def order(self) -> tuple[bool, float, bool, int, bool]:
        return not self.plan.keeps_up, max(1, self.shortfall), self.is_risky, self.plan.gpus, self.is_slow


def _rules_out(found: _Running, later: Attempt) -> bool:
    request = later.request
    if found.is_risky:
        return False
    if request.hardware.count and (later.is_last_resort or (found.is_slow and not later.is_available)):
        return True  # speed alone is not worth those
    if request.hardware.count:  # more memory is only for what doesn't fit without it
        return request.hardware != found.attempt.request.hardware
    if found.attempt.is_available and not later.is_available:
        return True  # no order rests on weights that nobody publishes, if it need not
    return found.shortfall <= 1 and _leaves_serving_engine(found, later)


def _leaves_serving_engine(found: _Running, later: Attempt) -> bool:
    """Nobody gives up the engine that is made for serving, unless only the other meets the targets."""
    hardware = later.request.hardware
    is_service = later.request.is_shared and not hardware.count and (hardware.gpu.datacenter or found.plan.replicas > 1)
    return is_service and later.engine is not found.attempt.engine


def attempts(source: Source, request: Request) -> Iterator[Attempt]:
    """On the GPUs alone, and then with the host's RAM or a raised limit. There is always at least one."""
    hardware = request.hardware
    alone = request if request.fixes_offload else replace(request, given_hardware=hardware.without_offload())
    engines = _engines(request)
    offloading = [each for each in engines if each.FACTS.can_offload or hardware.gpu.unified_memory]
    larger = hardware.with_all_memory()
    extended = replace(request, given_hardware=larger) if larger and offloading else None
    items = _menus(source, request, engines) if request.quant == BEST else []
    if not items:
        yield from (_as_asked(source, alone, each) for each in _readings(source, request, engines))
        if extended:
            yield _as_asked(source, extended, offloading)
        return

    def tried(pairs: list[tuple[Engine, MenuItem]], request: Request) -> Iterator[Attempt]:
        for engine, item in pairs:
            least_bytes = SMALLEST_SHARE * source.language_parameters * item.bits / 8
            if least_bytes <= request.hardware.total_bytes or item is smallest:
                model = source.model(item.quant, wants_gguf=engine.FACTS.loads_gguf)
                yield Attempt(model, engine, request, item.is_last_resort)

    usual = [pair for pair in items if not pair[1].is_last_resort] or items
    smallest = min((item for _, item in usual), key=lambda item: item.bits)
    published = [pair for pair in usual if pair[1].is_available]
    # Nobody goes down to three bits to save a GPU that they could order.
    last_resorts = [pair for pair in items if hardware.count and pair not in usual]
    for pairs in (published, last_resorts, [pair for pair in usual if not pair[1].is_available]):
        yield from tried(pairs, alone)
        if extended and (usable := [pair for pair in pairs if pair[0] in offloading]):
            # Weights in RAM are slow, so the smallest are taken, down to four bits.
            fastest = [min(usable, key=lambda pair: pair[1].bits)]
            yield from tried(usable if pairs is last_resorts else fastest, extended)


def _readings(source: Source, request: Request, engines: list[Engine]) -> list[list[Engine]]:
    """Some names are both a checkpoint's and a GGUF file's. One that `fit` shows for the file can mean the file."""
    if request.quant not in AMBIGUOUS_QUANTS:
        return [engines]
    items = _menus(source, request, engines)
    with_file = [engine for engine, item in items if item.quant == request.quant and item.is_available]
    if not with_file:
        return [engines]
    return [with_file, engines] if items[0][0] in with_file else [engines, with_file]


def _engines(request: Request) -> list[Engine]:
    engines = [engine_named(name) for name in ENGINE_FACTS if request.engine in (None, name)]
    engines = [engine for engine in engines if request.engine or engine.suits(request)]
    if able := [engine for engine in engines if request.launcher in (None, *engine.FACTS.launchers)]:
        return able
    titles = " or ".join(facts.title for facts in ENGINE_FACTS.values() if request.launcher in facts.launchers)
    raise UsageError(f"--launcher {request.launcher} is for {titles}, but this plan is for {engines[0].FACTS.title}")


def _as_asked(source: Source, request: Request, engines: list[Engine]) -> Attempt:
    """The first engine that takes such files."""
    wants_gguf = engines[0].FACTS.loads_gguf if len(engines) == 1 else None
    model = source.model(None if request.quant in (BEST, PUBLISHED) else request.quant, request.weight_bits, wants_gguf)
    engine = next((each for each in engines if each.FACTS.loads_gguf == model.weights.is_gguf), engines[0])
    return Attempt(model, engine, request)


def _menus(source: Source, request: Request, engines: list[Engine]) -> list[tuple[Engine, MenuItem]]:
    """Weights that can be downloaded come first, and then the engine that suits the hardware and the load."""
    is_server = request.hardware.gpu.datacenter or request.is_shared

    def order(pair: tuple[Engine, MenuItem]) -> tuple[bool, bool]:
        return not pair[1].is_available, pair[0].FACTS.for_servers != is_server

    def is_wanted(engine: Engine, item: MenuItem) -> bool:
        if not request.needs_images:
            return True
        return not lacks_projector(source.record, source.model(item.quant, wants_gguf=engine.FACTS.loads_gguf).weights)

    pairs = ((engine, item) for engine in engines for item in menu(source, engine.FACTS) if is_wanted(engine, item))
    return sorted(pairs, key=order)
