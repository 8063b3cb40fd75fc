"""What the page needs of a model to plan for it: everything that depends on neither the hardware nor the workload."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from scraper.common.errors import CensusError
from scraper.estimate.encodings import RECIPES
from scraper.estimate.weight_bits import WeightBits
from scraper.plan.abilities import lacks_projector
from scraper.plan.engine_facts import ENGINE_FACTS, EngineFacts
from scraper.plan.engines.base import Engine, engine_named
from scraper.plan.engines.shell import Words
from scraper.plan.engines.support import Support
from scraper.plan.engines.vllm.launch import model_options
from scraper.plan.engines.vllm.parsers import parsers_for
from scraper.plan.menu import menu
from scraper.plan.model import Model, Source
from scraper.plan.profile import Profile, describe_profile
from scraper.plan.weights.estimator import Format, WeightSource
from scraper.plan.weights.published import Relatives, number_type
from scraper.schema.record import Record

# What the page offers for every model, published or not.
USUAL_QUANTS = {name: facts.quants + facts.on_request for name, facts in ENGINE_FACTS.items()}
OWN_REPOSITORY = "."

# Records of one structure that differ only in these have the same menu, as a fine-tune and its base do.
_LISTING_KEYS = {
    *("id", "name", "aliases", "revision", "huggingface_url", "base_model", "provenance", "warnings", "notes", "stale"),
    *("license", "licenses", "license_name", "downloads", "downloads_all_time", "likes", "created_at", "last_modified"),
    *("gated", "context", "compute", "structure", "hosted"),
    *("tuned_for_code", "commercial_use", "commercial_terms"),
}


@dataclass(slots=True)
class Choice:
    """One choice of weights on one engine."""

    engine: str
    quant: str | None  # None for the repository's own
    bits: float | None  # as in a `MenuItem`; None if `--quant best` doesn't try these weights
    is_available: bool
    label: str
    source: WeightSource | None
    stored_bytes: int | None
    loaded_bytes: int | None
    optional_bytes: int  # what the devices need not hold of them
    unknown_reason: str | None
    format: Format | None
    must_be_made: bool
    repository: str | None
    revision: str | None  # of a copy, where its code must be run
    file: str | None
    tag: str | None
    support: Support
    options: list[Words]  # those of the command that follow from the model alone
    notes: tuple[str, ...]  # on those that it lacks
    projector_bytes: int
    lacks_projector: bool
    profile: Profile | None  # with neither a format nor a projector, and before it is scaled to `loaded_bytes`


@dataclass(frozen=True, slots=True)
class Menu:
    """Each engine's choices, with those that `--quant best` tries first and in its order."""

    choices: list[Choice]
    language_parameters: int
    has_cache: bool
    has_shapes: bool
    doubt: str | None


class Menus:
    def __init__(self, records: Sequence[Record]) -> None:
        self._relatives = Relatives(records)
        self._shared: dict[object, Menu | None] = {}
        self._profiles: dict[object, Profile | None] = {}

    def of(self, record: Record) -> Menu | None:
        """None if the model has no count to size it by."""
        if relatives := self._relatives.of(record):
            return self._describe(record, relatives)
        key = record.model_dump_json(exclude=_LISTING_KEYS), record.structure, record.provenance.config_file
        return self._shared.get(key) or self._shared.setdefault(key, self._describe(record, ()))

    def _describe(self, record: Record, relatives: Sequence[Record]) -> Menu | None:
        try:
            source = Source(record, relatives)
        except CensusError:
            return None
        choices = [choice for name in ENGINE_FACTS for choice in self._choices(source, engine_named(name))]
        own = source.model(wants_gguf=False)
        return Menu(choices, source.language_parameters, own.has_cache, own.record.structure is not None, own.doubt)

    def _choices(self, source: Source, engine: Engine) -> Iterator[Choice]:
        facts, own_id = engine.FACTS, source.record.id
        items = {item.quant: item for item in menu(source, facts)}
        for quant in dict.fromkeys([*items, None, *USUAL_QUANTS[facts.name], *_published_quants(source, facts)]):
            model, item = source.model(quant, wants_gguf=facts.loads_gguf), items.get(quant)
            weights = model.weights
            if weights.is_gguf and not (facts.loads_gguf or item):
                continue
            support, is_own = engine.support(model), weights.repository == own_id
            bits, _ = weights.bits.stretched or (weights.bits, 1)
            yield Choice(
                engine=facts.name,
                quant=quant,
                bits=item.bits if item else None,
                is_available=bool(item and item.is_available),
                label=weights.label,
                source=weights.source,
                stored_bytes=weights.stored_bytes,
                loaded_bytes=weights.loaded_bytes,
                optional_bytes=(weights.loaded_bytes or 0) - model.least_bytes,
                unknown_reason=weights.unknown_reason,
                format=weights.format,
                must_be_made=engine.must_be_made(model),
                repository=OWN_REPOSITORY if is_own else weights.repository,
                revision=weights.revision if support.needs_remote_code and not is_own else None,
                file=next(iter(weights.files), None),
                tag=weights.tag,
                support=support,
                options=model_options(model) if facts.name == "vllm" else [],
                notes=parsers_for(model.record).notes if facts.name == "vllm" else (),
                projector_bytes=weights.projector_bytes,
                lacks_projector=lacks_projector(source.record, weights),
                profile=self._profile(model, bits) if weights.loaded_bytes else None,
            )

    def _profile(self, model: Model, bits: WeightBits) -> Profile | None:
        """Files of one shape and type differ a little in size, and share the profile that they are scaled from."""
        record = model.record
        key = bits, model.has_cache, record.hidden_size, record.vocab_size, record.max_seq_length
        if key not in self._profiles:
            plain = model.weights._replace(bits=bits, loaded_bytes=bits.total_bytes, format=None, projector_bytes=0)
            self._profiles[key] = describe_profile(record, plain)
        return self._profiles[key]


def _published_quants(source: Source, engine: EngineFacts) -> list[str]:
    if engine.loads_gguf:
        return [variant.name for copy in source.copies.gguf for variant in copy.variants if variant.bytes]
    return [name for name in RECIPES if name == number_type(source.record) or source.copies.has_checkpoint(name)]
