"""The model that a plan is for: a record, held to its headline, at one choice of weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from scraper.common.errors import CensusError
from scraper.common.text import printable
from scraper.common.units import show_billions
from scraper.plan.profile import Profile, describe_profile
from scraper.plan.weights.estimator import WeightEstimator, Weights, resized
from scraper.plan.weights.select import choose_weights
from scraper.records.headline import clashing_headline, far_apart, pick_reference
from scraper.schema.architecture import Kind
from scraper.schema.hardware import Compute
from scraper.schema.record import Record


@dataclass(eq=False)
class Model:
    """What is to be served."""

    record: Record
    parameters: int
    parameters_source: str
    quant: str | None  # the name that chose the weights; None for the repository's own, or a number of bits
    weights: Weights
    doubt: str | None  # why the shapes are not quite this model's
    folder: str | None  # where the weights are on this machine, if the record was made from them
    weights_record: Record  # that of the copy whose weights these are, if the dataset has it, or else `record`

    @cached_property
    def profile(self) -> Profile | None:
        """None if the weights' size is unknown."""
        return describe_profile(self.record, self.weights)

    @property
    def least_bytes(self) -> int:
        """The weights without the encoders and the embedding, which a GPU need not hold."""
        return (self.weights.loaded_bytes or 0) - 2 * self.weights.bits.architecture.encoder_and_table_parameters

    @property
    def has_cache(self) -> bool:
        """Whether the cache's size is known, which a plan needs."""
        return self.record.memory.cache is not None

    @property
    def is_coarse(self) -> bool:
        return self.record.structure is None or self.doubt is not None


class Source:
    """A record with its quantised copies, from which a `Model` can be had at any precision."""

    def __init__(
        self, record: Record, relatives: Sequence[Record] = (), folder: str | None = None, asked_as: str | None = None
    ) -> None:
        """`asked_as` is the part of its name that it was found by, if it was."""
        reference = pick_reference(record.counts)
        if reference is None or not reference.total:
            lack = "has no count from its config or weights, and a stated figure is too rough to size"
            raise CensusError(f"{printable(record.id)} {lack}")
        self.record, self.folder, self.asked_as = record, folder, asked_as
        self.parameters, self._origin, self._doubt = reference.total, reference.label, None
        self._estimator, self._counted = WeightEstimator(record, relatives), reference.total
        self.copies = self._estimator.copies
        self._models: dict[tuple[object, ...], Model] = {}
        estimated = record.counts.estimated
        if headline := clashing_headline(record):
            clash = f"{show_billions(record.parameters_billion)}, but {reference.label} is {reference.total:,}"
            self._doubt = f"The headline is {clash}. The weights are sized from the headline."
            if far_apart(headline, reference.total):
                reason = f"the headline is {clash}, so the config's shapes are not this model's"
                self.record = _without_shapes(record, reason)
            self.parameters = headline
            self._origin = "the override" if record.param_source == "manual_override" else "the card"
        elif estimated and record.structure and far_apart(estimated.total, reference.total):
            shapes = f"The config's shapes give {estimated.total:,} parameters"
            self._doubt = f"{shapes}, so they are stretched to {reference.label}."

    @cached_property
    def language_parameters(self) -> int:
        """Without the encoders and the embedding, which a GPU need not hold."""
        estimated = self.record.counts.estimated
        outside = sum(estimated.breakdown.get(kind, 0) for kind in (Kind.ENCODER, Kind.EMBEDDING)) if estimated else 0
        return max(0, self.parameters - outside)

    def model(self, quant: str | None = None, bits: float | None = None, wants_gguf: bool | None = None) -> Model:
        """As published, unless a quantisation or a number of bits is given."""
        if (key := (quant, bits, wants_gguf)) not in self._models:
            weights = choose_weights(self._estimator, quant=quant, weight_bits=bits, wants_gguf=wants_gguf)
            weights = _scaled(weights, self.parameters / self._counted)
            folder = self.folder if weights.repository in (None, self.record.id) else None
            copy = next((each for each in self.copies.relatives if each.id == weights.repository), self.record)
            self._models[key] = Model(
                self.record, self.parameters, self._origin, quant, weights, self._doubt, folder, copy
            )
        return self._models[key]


def _scaled(weights: Weights, scale: float) -> Weights:
    if scale == 1 or weights.stored_bytes is None or weights.loaded_bytes is None:
        return weights
    source = "estimated" if weights.source == "files" else weights.source
    stored = weights._replace(stored_bytes=round(weights.stored_bytes * scale), source=source)
    return resized(stored, round(weights.loaded_bytes * scale))


def _without_shapes(record: Record, reason: str) -> Record:
    memory = record.memory.model_copy(update={"cache": None, "cache_unknown_reason": reason})
    return record.model_copy(update={"memory": memory, "compute": Compute(unknown_reason=reason), "structure": None})
