"""The short forms of the dataset: the slim file, and the static API's index and histories."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveInt, create_model

from scraper.schema.base import JsonObject
from scraper.schema.hardware import Memory
from scraper.schema.history import Event
from scraper.schema.record import CommercialUse, Metadata, Modality, Record

Caveat = Literal["estimated", "overridden", "disputed", "unconfirmed", "stale"]

SLIM_KEYS = (
    *("id", "name", "parameters_billion", "active_parameters_billion", "param_source", "architecture", "model_type"),
    *("max_seq_length", "license", "downloads", "created_at", "base_model", "base_model_relation", "quantization"),
    *("input_modalities", "tool_calling", "reasoning", "tuned_for_code", "commercial_use", "hosted"),
)
SLIM_MEMORY_KEYS = ("weight_bytes", "kv_bytes_per_token")


def _fields_of(model: type[JsonObject], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: Annotated[model.model_fields[key].annotation, model.model_fields[key]] for key in keys}


SlimRecord = create_model(
    "SlimRecord",
    __base__=JsonObject,
    __doc__="One model in the slim file.",
    **_fields_of(Record, SLIM_KEYS),
    **_fields_of(Memory, SLIM_MEMORY_KEYS),
)


class SlimDataset(JsonObject):
    """The slim file: enough for a listing page."""

    metadata: Metadata
    """The dataset's own."""
    models: list[SlimRecord]
    """In the dataset's order."""
    csv_digest: str | None = None
    """Of the CSV file that was written with it, by which a refresh knows that nobody has edited that."""


class _Sparse(JsonObject):
    """A JSON object whose keys are left out where they have their default."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=False)


class Caveats(_Sparse):
    """What to say beside a figure. A figure that is not named here is exact and current, or absent."""

    parameters: Caveat | None = None
    """Of both parameter counts."""
    weights: Caveat | None = None
    """Of `weight_bytes` and `variants`."""
    cache: Caveat | None = None
    """Of the cache and state sizes."""
    context: Caveat | None = None
    """Of `max_seq_length`."""


class IndexEntry(_Sparse):
    """One model in a list. A key is absent where the value is unknown, empty or as its description says."""

    id: str
    """The Hub repository."""
    file: str | None = None
    """The record's path under `models/`. Absent: the id and `.json`."""
    name: str | None = None
    """Absent: the id without its publisher."""
    aliases: list[str] = Field(default_factory=list)
    """Former ids."""
    parameters_billion: float | None = None
    """The headline size."""
    active_parameters_billion: float | None = None
    """Parameters that one token uses."""
    architecture: Literal["dense", "moe"] | None = None
    """Whether the model routes tokens to experts."""
    max_seq_length: NonNegativeInt | None = None
    """The longest context in tokens."""
    stated_context: NonNegativeInt | None = None
    """The context that the card gives, where `max_seq_length` is unknown."""
    recurrent_layers: Literal["some", "all"] | None = None
    """`some` for a hybrid of attention and recurrent or convolving layers. Absent: none, as far as is known."""
    model_type: str | None = None
    """The config's own type."""
    conversational: bool = False
    """Whether it is a chat model. Absent: not as far as is known."""
    input_modalities: list[Modality] | None = None
    """The kinds of input that it takes."""
    tool_calling: bool | None = None
    """Whether its chat format has tool calls."""
    reasoning: bool | None = None
    """Whether it can think before it answers."""
    tuned_for_code: bool = False
    """Whether its tags or its name say so. Absent: not as far as is known."""
    abilities: list[str] = Field(default_factory=list)
    """Those of `chat`, `tools`, `reasoning`, `vision` and `code` that it is known to have, or `base`."""
    tasks: list[str] = Field(default_factory=list)
    """The values of `fit --task` that it suits."""
    commercial_use: CommercialUse | None = None
    """A guide from the licence. The record's `commercial_terms` has the condition."""
    hosted: list[str] = Field(default_factory=list)
    """The providers that serve it through the Hub. The record has their prices."""
    weight_bytes: NonNegativeInt | None = None
    """Bytes of the weights as published. Where the headline is over 6% from the count, they are scaled to it."""
    kv_bytes_per_token: NonNegativeInt | None = None
    """Bytes that one token adds to the cache at 16 bits, before any window fills."""
    kv_windows: list[tuple[PositiveInt, NonNegativeInt]] = Field(default_factory=list)
    """`[tokens, bytes]`: that many of `kv_bytes_per_token` are kept for the last so many tokens only."""
    index_bytes_per_token: NonNegativeInt = 0
    """Bytes that one token adds to an indexer's cache besides. Absent: 0."""
    state_bytes: NonNegativeInt = 0
    """Bytes of fixed state for one sequence. Absent: 0."""
    quantization: str | None = None
    """The format of a quantised checkpoint."""
    bits: float | None = None
    """Its bits for most weights."""
    variant_mb: dict[str, NonNegativeInt] = Field(default_factory=dict)
    """The size of each published GGUF variant, in millions of bytes rounded up, smallest first."""
    copy_formats: list[str] = Field(default_factory=list)
    """The formats of the record's `copies`, and the widths of their GGUF variants, such as `gguf` and `4-bit`."""
    quantized_from: str | None = None
    """The base model under which to fold this one."""
    license: str | None = None
    """The licence, or its own name where the record has `other`."""
    other_licenses: list[str] = Field(default_factory=list)
    """The further licences that the repository names, and by which `fit --license` finds it."""
    gated: bool = False
    """Whether the Hub asks for an access grant. Absent: not as far as is known."""
    downloads: NonNegativeInt | None = None
    """Downloads in the last 30 days."""
    created_on: str | None = None
    """The day on which the repository was created (ISO 8601)."""
    caveats: Caveats = Caveats()
    """The most serious thing to say beside each figure."""
    more_caveats: dict[str, list[Caveat]] = Field(default_factory=dict)
    """The others that apply too, by the keys of `caveats`."""
    overridden: list[str] = Field(default_factory=list)
    """The record's keys that the overrides file set."""
    has_history: bool = False
    """Whether `changes/` has a file of the same path as the record's. Absent: false."""


class Index(JsonObject):
    """Every model, with what a list needs."""

    edition: str = ""
    """Changes with the dataset's date and ids. The explorer's other files name the edition that they belong to."""
    metadata: Metadata
    """The dataset's own."""
    models: list[IndexEntry]
    """By id."""


class ModelHistory(JsonObject):
    """What refreshes have done to one model, under any of its ids."""

    id: str
    """Its present id."""
    events: list[Event]
    """Oldest first."""
