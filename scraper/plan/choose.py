"""The weights, the engine and the layout for one model. `size`, `fit` and `compare` all ask here."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from scraper.plan.core.candidate import Candidate
from scraper.plan.engine_facts import ENGINE_FACTS
from scraper.plan.engines.as_loaded import as_loaded
from scraper.plan.engines.base import Engine, Verdict, engine_named
from scraper.plan.engines.support import Support
from scraper.plan.menu import MenuItem, menu
from scraper.plan.model import Model, Source
from scraper.plan.options import BEST, PUBLISHED
from scraper.plan.request import Request
from scraper.plan.search import InvalidLayoutError, Search

# Weights that can't be looked at cheaply are passed over if even this share of their usual size is too large.
SMALLEST_SHARE = 0.9


@dataclass(frozen=True)
class Attempt:
    """One model on one engine, with the memory that it may use."""

    model: Model
    engine: Engine
    request: Request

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


def choose(source: Source, request: Request) -> Attempt:
    """The first attempt that runs and meets the targets, on the fewest GPUs; else the nearest to that."""
    running: list[tuple[Attempt, Candidate]] = []
    misses: list[Attempt] = []
    invalid: InvalidLayoutError | None = None
    is_service = request.users > 1 and request.hardware.gpu.datacenter and not request.hardware.count
    for attempt in attempts(source, request):
        if running and request.hardware.count and attempt.request.hardware != running[0][0].request.hardware:
            break  # more memory is only for what doesn't fit without it, or to save a device
        if is_service and any(each.engine is not attempt.engine and plan.shortfall <= 1 for each, plan in running):
            break  # nobody gives up the engine that is made for serving to save a GPU
        if not (request.hardware.count or attempt.model.has_cache):
            return attempt  # with no plan to compare, smaller weights would only understate what it takes
        try:
            best = attempt.best if attempt.runs else None
        except InvalidLayoutError as error:
            invalid = invalid or error
            continue
        if best is None:
            misses.append(attempt)
        elif best.shortfall <= 1 and (request.hardware.count or best.gpus == 1):
            return attempt
        else:
            running.append((attempt, best))
    if running:
        return min(running, key=lambda pair: (max(1, pair[1].shortfall), pair[1].gpus))[0]
    if invalid and all(each.verdict.refusal for each in misses):
        raise invalid
    return next((each for each in reversed(misses) if not each.verdict.refusal), misses[0])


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
        yield _as_asked(source, alone, engines)
        if extended:
            yield _as_asked(source, extended, offloading)
        return

    def attempt(engine: Engine, item: MenuItem, request: Request) -> Attempt:
        return Attempt(source.model(item.quant, wants_gguf=engine.FACTS.loads_gguf), engine, request)

    smallest = min(items, key=lambda pair: pair[1].bits)
    for engine, item in items:
        least_bytes = SMALLEST_SHARE * source.language_parameters * item.bits / 8
        if least_bytes <= alone.hardware.total_bytes or item is smallest[1]:
            yield attempt(engine, item, alone)
    if extended and (usable := [pair for pair in items if pair[0] in offloading]):
        # Weights in RAM are slow, so the smallest are taken.
        yield attempt(*min(usable, key=lambda pair: (not pair[1].is_available, pair[1].bits)), extended)


def _engines(request: Request) -> list[Engine]:
    if request.engine:
        return [engine_named(request.engine)]
    return [engine for engine in map(engine_named, ENGINE_FACTS) if engine.suits(request)]


def _as_asked(source: Source, request: Request, engines: list[Engine]) -> Attempt:
    """The first engine that takes such files."""
    wants_gguf = engines[0].FACTS.loads_gguf if len(engines) == 1 else None
    model = source.model(None if request.quant in (BEST, PUBLISHED) else request.quant, request.weight_bits, wants_gguf)
    engine = next((each for each in engines if each.FACTS.loads_gguf == model.weights.is_gguf), engines[0])
    return Attempt(model, engine, request)


def _menus(source: Source, request: Request, engines: list[Engine]) -> list[tuple[Engine, MenuItem]]:
    """For one user, files that exist come first. For several, the engine made for serving does."""
    is_server = request.hardware.gpu.datacenter or request.users > 1

    def order(pair: tuple[Engine, MenuItem]) -> tuple[bool, bool]:
        is_unsuited, must_be_made = pair[0].FACTS.for_servers != is_server, not pair[1].is_available
        return (is_unsuited, must_be_made) if request.users > 1 else (must_be_made, is_unsuited)

    return sorted(((engine, item) for engine in engines for item in menu(source, engine.FACTS)), key=order)
