"""One choice of weights, and how its size is worked out from a model's shapes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from typing import Literal, NamedTuple

from scraper.estimate.encodings import RECIPES, recipe_bits
from scraper.estimate.gguf_mix import gguf_bits
from scraper.estimate.stand_in import stand_in
from scraper.estimate.structure import restore_architecture
from scraper.estimate.weight_bits import HALF_BITS, WeightBits
from scraper.plan.weights.published import KnownCopies, number_type
from scraper.records.headline import pick_reference
from scraper.resolve.conversion import fuses_attention, keeps_mtp
from scraper.schema.architecture import Architecture
from scraper.schema.record import Record
from scraper.schema.structure import Structure

_LARGEST_MTP_SHARE = 0.08

# `files` and `estimated` are the checkpoint as published. `variant` is a published quantisation of it, `quantized` one
# that we worked out, `requested` a floor from a number of bits, and `assumed` 16 bits for want of better.
WeightSource = Literal["files", "estimated", "variant", "quantized", "requested", "assumed"]


@dataclass(frozen=True, slots=True)
class Format:
    """What an engine needs to know of quantised weights. Where they are mixed, it describes most of them."""

    method: str  # as a config's quant_method: awq, gptq, fp8, compressed-tensors, modelopt, mxfp4; or mlx, gguf
    type: str | None = None  # such as fp8, int8, int4, nvfp4 or mxfp4; None for GGUF
    bits: float | None = None
    group_size: int | None = None  # inputs that share a scale, which a shard may not cut
    block_rows: int | None = None  # outputs that share it too, as in FP8's blocks of 128 by 128
    activation_bits: int | None = None  # None where the arithmetic is at 16 bits
    has_superblocks: bool = False  # GGUF's K and I types, whose scales are quantised too


class Weights(NamedTuple):
    """One choice of weights. Its `bits` add up to `loaded_bytes`."""

    stored_bytes: int | None
    loaded_bytes: int | None  # without multi-token-prediction layers and second copies, and at 16 bits if wider
    source: WeightSource | None
    label: str  # such as "16-bit", "int4 (awq)" or "Q4_K_M"
    sentence: str
    bits: WeightBits  # over typical shapes if the record has no structure
    format: Format | None = None  # None for plain weights and for a floor
    unknown_reason: str | None = None  # why there are no bytes, if there are none
    repository: str | None = None  # where these very weights are published, if they are
    revision: str | None = None  # the commit of that repository, if known
    files: tuple[str, ...] = ()  # of a GGUF variant
    tag: str | None = None  # what picks that variant, and no other, from its repository
    projector_bytes: int = 0
    is_stored_wide: bool = False  # at 32 bits, which engines load at 16

    @property
    def arithmetic(self) -> Format | None:
        """The format that decides which peak applies. A floor of 8 bits is taken for FP8."""
        return Format("fp8", "fp8", 8, activation_bits=8) if self.label == "8-bit floor" else self.format

    @property
    def is_gguf(self) -> bool:
        return self.format is not None and self.format.method == "gguf"


class Shapes:
    """An architecture with its bits at each precision, which a model shares with its fine-tunes and copies."""

    def __init__(self, architecture: Architecture) -> None:
        self.architecture = architecture
        self.half_bits = WeightBits.uniform(architecture, HALF_BITS)
        self.gguf_bits = cache(partial(gguf_bits, architecture=architecture))
        self.recipe_bits = cache(lambda name: recipe_bits(RECIPES[name], architecture))


@lru_cache(maxsize=1024)
def _shapes_of(structure: Structure) -> Shapes:
    return Shapes(restore_architecture(structure))


class WeightEstimator:
    """A record, ready to be sized at any precision."""

    def __init__(self, record: Record, relatives: Sequence[Record] = ()) -> None:
        reference = pick_reference(record.counts)
        self.record, self.copies = record, KnownCopies(record, relatives)
        self.parameters = (reference.total if reference else round((record.parameters_billion or 0) * 1e9)) or None

    @cached_property
    def shapes(self) -> Shapes:
        structure = self.record.structure
        return _shapes_of(structure) if structure else Shapes(stand_in(self.parameters or 0, self.record))

    def estimate(
        self, bits: WeightBits, source: WeightSource, label: str, sentence: str, format: Format | None
    ) -> Weights:
        """The best count may differ from the shapes', if those are approximate."""
        if self.parameters is None:
            return self.unknown(label, "no parameter count could be computed", format)
        size, estimated = bits.total_bytes, self.record.counts.estimated
        # A GGUF file's count has no encoders.
        if not (self.record.structure and estimated and self.parameters in (estimated.total, estimated.language)):
            size = round(size * self.parameters / (bits.architecture.parameters or 1))
            bits = bits.fitted(size)
        return Weights(size, size, source, label, sentence, bits, format)

    def unknown(self, label: str, reason: str, format: Format | None) -> Weights:
        sentence = f"The weights' size is unknown: {reason}."
        return Weights(None, None, None, label, sentence, self.shapes.half_bits, format, unknown_reason=reason)

    def gguf_bits(self, mix: str) -> WeightBits:
        fused = fuses_attention(self.record.model_type)
        return self.shapes.gguf_bits(mix, fused=fused, mxfp4_experts=has_mxfp4_experts(self.record))

    @property
    def gguf_surplus(self) -> float:
        """What a GGUF file of this model stores, over what is loaded of it."""
        memory = self.record.memory
        if not (keeps_mtp(self.record.model_type) and memory.weight_bytes and memory.loaded_bytes):
            return 1
        surplus = memory.weight_bytes / memory.loaded_bytes
        return surplus if 1 < surplus < 1 + _LARGEST_MTP_SHARE else 1


def has_mxfp4_experts(record: Record) -> bool:
    """Experts that were trained in MXFP4 are converted to GGUF as they are."""
    return record.architecture == "moe" and number_type(record) == "mxfp4"


def resized(weights: Weights, loaded_bytes: int | None) -> Weights:
    """The same weights, with their bits stretched to a size that is known. Nearly all of a GGUF file is quantised."""
    bits = weights.bits.fitted(loaded_bytes, evenly=weights.is_gguf) if loaded_bytes else weights.bits
    return weights._replace(loaded_bytes=loaded_bytes, bits=bits)
