"""The weights that `--quant best` chooses among."""

from collections.abc import Iterator
from dataclasses import dataclass

from scraper.estimate.encodings import RECIPES
from scraper.estimate.weight_bits import HALF_BITS
from scraper.plan.engine_facts import EngineFacts
from scraper.plan.model import Source
from scraper.plan.weights.estimator import has_mxfp4_experts
from scraper.plan.weights.published import KnownCopies, is_gguf_only, nearest_mix, number_type, usual_bits
from scraper.records.same_model import original_of
from scraper.schema.record import Record

MIN_BITS = 4
_SCALE_BITS = 0.6  # what scales add to a weight at most


@dataclass(frozen=True, slots=True)
class MenuItem:
    quant: str | None  # None for the repository's own weights
    bits: float  # of most weights
    is_available: bool  # whether the engine's command works as it stands, with no file to make first


def menu(source: Source, engine: EngineFacts) -> list[MenuItem]:
    """The most faithful first. Nothing is wider than what it is made from, or narrower than about four bits."""
    record = source.record
    items = _gguf_items(source, engine) if engine.loads_gguf else _checkpoint_items(source, engine)
    widest = HALF_BITS if record.variants else _own_bits(record) + _SCALE_BITS
    kept: dict[str | None, MenuItem] = {}
    for item in items:
        if item.quant is None or MIN_BITS <= item.bits <= max(widest, MIN_BITS + _SCALE_BITS):
            kept.setdefault(item.quant, item)
    return sorted(kept.values(), key=lambda item: -item.bits)


def _own_bits(record: Record) -> float:
    kind, quantization = number_type(record), record.quantization
    return (quantization and quantization.bits) or (RECIPES[kind].encoding.bits if kind in RECIPES else HALF_BITS)


def _is_copy(record: Record) -> bool:
    """Nobody quantises a quantised copy again."""
    return bool(original_of(record)) or (record.quantization is not None and bool(record.variants))


def _checkpoint_items(source: Source, engine: EngineFacts) -> Iterator[MenuItem]:
    record = source.record
    if not is_gguf_only(record):
        yield MenuItem(None, _own_bits(record), is_available=True)
    if _is_copy(record):
        return
    for name, recipe in RECIPES.items():
        is_published = source.copies.has_checkpoint(name)
        if recipe.encoding.bits < _own_bits(record) and (is_published or name in engine.quants):
            is_made_on_loading = name in engine.on_loading and record.quantization is None
            yield MenuItem(name, recipe.encoding.bits, is_published or is_made_on_loading)


def _gguf_items(source: Source, engine: EngineFacts) -> Iterator[MenuItem]:
    record = source.record
    copies = (KnownCopies(record) if _is_copy(record) else source.copies).gguf
    if has_mxfp4_experts(record):
        yield MenuItem("MXFP4", MIN_BITS, is_available=bool(copies))
        return
    for variant in (variant for copy in copies for variant in copy.variants):
        bits = 8 * variant.bytes / source.parameters
        # A file's size orders it among the others, but a large embedding can make a 3-bit type look like 4 bits.
        if (usual := usual_bits(nearest_mix(variant.name, bits))) >= MIN_BITS:
            tie_break = min(bits, 2 * HALF_BITS) / 1000 if usual < HALF_BITS else 0
            yield MenuItem(variant.name, usual + tie_break, is_available=True)
    if not _is_copy(record):
        yield from (MenuItem(name, usual_bits(name), bool(source.copies.likely_gguf(name))) for name in engine.quants)
