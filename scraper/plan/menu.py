"""The weights that `--quant best` chooses among."""

from collections.abc import Iterator
from dataclasses import dataclass

from scraper.estimate.encodings import RECIPES
from scraper.estimate.weight_bits import HALF_BITS
from scraper.plan.engine_facts import EngineFacts
from scraper.plan.engines.support import fork_type
from scraper.plan.model import Source
from scraper.plan.weights.estimator import has_mxfp4_experts
from scraper.plan.weights.published import (
    KnownCopies,
    is_gguf_only,
    loads_as_published,
    nearest_mix,
    number_type,
    usual_bits,
)
from scraper.records.same_model import original_of
from scraper.schema.gguf import Variant
from scraper.schema.record import Record

MIN_BITS, LAST_RESORT_BITS = 4, 3
_SCALE_BITS = 0.6  # what scales add to a weight at most
_NEARLY_LOSSLESS_BITS = 6
# The K and I types are more faithful at the same size.
_SUPERSEDED = ("Q5_1", "Q5_0", "Q4_1", "Q4_0")
_FOR_MXFP4_EXPERTS = ("MXFP4", "MXFP4_MOE", "Q8_0", "UD-Q4_K_XL", "Q4_K_M", "F16")


@dataclass(frozen=True, slots=True)
class MenuItem:
    quant: str | None  # None for the repository's own weights
    bits: float  # of most weights
    is_available: bool  # whether the engine's command works as it stands, with no file to make first
    is_superseded: bool = False

    @property
    def is_last_resort(self) -> bool:
        """A published file of three bits, which is clearly less faithful."""
        return self.quant is not None and self.bits < MIN_BITS


def menu(source: Source, engine: EngineFacts) -> list[MenuItem]:
    """The most faithful first. Nothing is wider than what it is made from, or narrower than three bits."""
    record = source.record
    items = _gguf_items(source, engine) if engine.loads_gguf else _checkpoint_items(source, engine)
    widest = HALF_BITS if record.variants else _own_bits(record) + _SCALE_BITS
    kept: dict[str | None, MenuItem] = {}
    for item in items:
        if item.quant is None or LAST_RESORT_BITS <= item.bits <= max(widest, MIN_BITS + _SCALE_BITS):
            kept.setdefault(item.quant, item)
    return sorted(kept.values(), key=lambda item: (item.is_superseded, -item.bits))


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
    # Of files with one name, the first is the one that a command loads.
    files = {variant.name: variant for copy in reversed(copies) for variant in copy.variants}
    usable = [each for each in files.values() if loads_as_published(each.files) and not fork_type(each.name)]
    if has_mxfp4_experts(record):
        # Every type keeps these experts as they are, and they are nearly all of the model.
        name = next((name for name in _FOR_MXFP4_EXPERTS if any(each.name == name for each in usable)), None)
        yield MenuItem(name or "MXFP4_MOE", MIN_BITS, is_available=bool(name))
        return
    items = [_published_item(variant, source.parameters) for variant in usable]
    if any(_NEARLY_LOSSLESS_BITS <= item.bits < HALF_BITS for item in items):
        # Nobody can tell wider weights from these, and they take twice as long to read.
        widest = next((item.bits for item in items if item.quant == "Q8_0"), HALF_BITS - 1)
        items = [item for item in items if item.bits <= widest]
    yield from items
    if not _is_copy(record):
        yield from (MenuItem(name, usual_bits(name), is_available=False) for name in engine.quants)


def _published_item(variant: Variant, parameters: int) -> MenuItem:
    """A file's size orders it among those of its type, but a large embedding can make a 3-bit type look like 4 bits."""
    bits = 8 * variant.bytes / parameters
    mix = nearest_mix(variant.name, bits)
    tie_break = min(bits, 2 * HALF_BITS) / 1000 if usual_bits(mix) < HALF_BITS else 0
    return MenuItem(variant.name, usual_bits(mix) + tie_break, is_available=True, is_superseded=mix in _SUPERSEDED)
