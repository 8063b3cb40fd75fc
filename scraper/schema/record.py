"""The dataset's records and metadata: the public contract."""

from typing import Any, Final, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt

from scraper.schema.base import OPEN, JsonObject
from scraper.schema.chat import ChatTemplate
from scraper.schema.context import Context
from scraper.schema.copies import Copy
from scraper.schema.counts import Counts
from scraper.schema.gguf import Variant
from scraper.schema.hardware import Compute, Memory
from scraper.schema.hosted import Hosting
from scraper.schema.loading import Loading
from scraper.schema.quantization import Quantization
from scraper.schema.structure import Structure

SCHEMA_VERSION: Final = 1
# Most of a record, and the same for a model and its fine-tunes.
SHAPE_KEYS: Final = ("compute", "structure")

ParamSource = Literal["manual_override", "stated", "safetensors", "estimated", "gguf", "base_model"]
Modality = Literal["text", "image", "audio", "video"]
CommercialUse = Literal["yes", "conditional", "no"]


class FlatRecord(JsonObject):
    """The keys of a flat file's row, which every record has at its top level."""

    id: str = Field(min_length=1)
    """The Hub repository, as `publisher/name`."""
    name: str | None = None
    """The repository's name without its publisher."""
    parameters_billion: NonNegativeFloat | None = None
    """The headline size in billions: one decimal from 10 up, three significant digits below."""
    active_parameters_billion: NonNegativeFloat | None = None
    """Parameters that one token uses, in billions. For a dense model, its total."""
    param_source: ParamSource | None = None
    """Where `parameters_billion` came from."""
    architecture: Literal["dense", "moe"] | None = None
    """Whether the model routes tokens to experts."""
    hidden_size: NonNegativeInt | None = None
    """Width of the residual stream."""
    num_layers: NonNegativeInt | None = None
    """Decoder layers."""
    num_heads: NonNegativeInt | None = None
    """Attention heads in a layer."""
    num_kv_heads: NonNegativeInt | None = None
    """Key and value heads in a layer."""
    vocab_size: NonNegativeInt | None = None
    """Tokens in the vocabulary."""
    max_seq_length: NonNegativeInt | None = None
    """The longest context in tokens that the config provides for, or else the one in the card."""
    intermediate_size: NonNegativeInt | None = None
    """Width of the dense MLP, or of an expert where the model has no dense width."""
    moe_num_experts: NonNegativeInt | None = None
    """Routed experts in a layer."""
    moe_top_k: NonNegativeInt | None = None
    """Experts that the router picks for one token."""
    license: str | None = None
    """The licence in the card's metadata or the tags."""
    downloads: NonNegativeInt | None = None
    """Downloads in the last 30 days."""
    downloads_all_time: NonNegativeInt | None = None
    """Downloads since the repository was created."""
    likes: NonNegativeInt | None = None
    """Likes on the Hub."""
    created_at: str | None = None
    """When the repository was created, as in 2024-02-19T10:57:45.000Z, which can be before its release."""
    last_modified: str | None = None
    """When the last commit was made, in the same form."""
    huggingface_url: str | None = None
    """The model's page."""


class Overridable(FlatRecord):
    """The keys that an override may set."""

    input_modalities: list[Modality] | None = None
    """The kinds of input that it takes. Null if unknown."""
    tool_calling: bool | None = None
    """Whether its chat format has tool calls. Null if unknown."""
    reasoning: bool | None = None
    """Whether it can think before it answers. Null if unknown."""
    tuned_for_code: bool | None = None
    """Whether its tags or its name say so. Null if unknown."""
    commercial_use: CommercialUse | None = None
    """From the licence, and not legal advice. A quantised copy has the stricter of its own and its original's."""
    commercial_terms: str | None = None
    """The licence that decided `commercial_use`, and its condition in a few words."""
    hosted: list[Hosting] | None = None
    """The providers that serve it through the Hub, by name. Null if unknown."""


class Notice(JsonObject):
    """Something that a reader of the record should know."""

    code: str
    """A stable name, such as `stated_mismatch`."""
    message: str
    """The same for a person."""


class Provenance(JsonObject):
    """How the record was made."""

    origin: Literal["hub", "folder", "override", "upgrade"]
    """The Hub, a local folder, the overrides file, or a dataset from before `schema_version`."""
    logic: str | None = None
    """A fingerprint of the code that counted. A refresh recounts the record when its own differs."""
    listing: str | None = None
    """A fingerprint of the Hub's metadata that it was made from. Null if every refresh must make it again."""
    config_file: str | None = None
    """The file that the estimate was read from."""
    headers_read: bool = False
    """Whether the weights' headers were read at this revision."""
    # Files from before this key say only that the headers were read.
    verified: bool = Field(default_factory=lambda keys: keys.get("origin") == "hub" and bool(keys.get("headers_read")))
    """Whether `--verify-weights` was asked for. If so, later commits are verified too."""
    base_model_inferred: bool = False
    """Whether `base_model` was found by its name and shapes, because the repository names none."""
    popular: bool = False
    """Whether it has ever met the rule of the setting `popular`. If so, later refreshes keep it current."""
    reasons: dict[str, str] | None = None
    """The evidence for what the model can do, by key, such as `reasoning`. Null if that was never looked for."""
    borrowed: list[str] = Field(default_factory=list)
    """The keys that were filled in from the chat template of a GGUF copy."""
    replaced: dict[str, Any] = Field(default_factory=dict)
    """The values that an override replaced, by key. They return when the override goes."""
    unrecognised: dict[str, Any] = Field(default_factory=dict)
    """Keys and values of an upgraded record that fit no field."""


class Record(Overridable):
    """One model."""

    model_config = OPEN

    aliases: list[str] = Field(default_factory=list)
    """The repository's former ids, oldest first."""
    license_name: str | None = None
    """The licence's own name where `license` is `other`."""
    licenses: list[str] = Field(default_factory=list)
    """Every licence that the repository names."""
    context: Context | None = None
    """The context length in the card, as a check on `max_seq_length`."""
    model_type: str | None = None
    """The config's `model_type`."""
    loading: Loading | None = None
    """The names by which engines find its code. Null in records from before this key."""
    revision: str | None = None
    """The commit at which every file was read."""
    gated: bool | None = None
    """Whether the Hub asks for an access grant."""
    conversational: bool = False
    """Whether it is known to be a chat model. A base model that carries its family's chat template is not."""
    chat_template: ChatTemplate | None = None
    """What its chat template shows. Null if none was found, and for a base model."""
    base_model: str | None = None
    """The repository that this one derives from."""
    base_model_relation: str | None = None
    """How it derives: `quantized`, `finetune` or `merge`. Fold a record under its base only if `quantized`."""
    quantization: Quantization | None = None
    """Null for an unquantised checkpoint."""
    variants: list[Variant] = Field(default_factory=list)
    """Each GGUF quantisation that the repository publishes, smallest first."""
    projector_bytes: NonNegativeInt | None = None
    """The size of the GGUF file with the vision or audio encoders, which no variant includes."""
    copies: list[Copy] = Field(default_factory=list)
    """Quantised copies that other accounts publish, the preferred one first."""
    counts: Counts = Counts()
    """Each source's exact figure."""
    memory: Memory = Memory()
    """Weight and cache sizes."""
    compute: Compute = Compute()
    """FLOPs."""
    structure: Structure | None = None
    """Every weight and cache, layer by layer, or null if the shapes are unknown."""
    warnings: list[Notice] = Field(default_factory=list)
    """Disagreements and gaps."""
    stale: str | None = None
    """Why the last refresh kept this record without confirming it, or null if it is current."""
    notes: str | None = None
    """The note of the model's entry in the overrides file."""
    provenance: Provenance
    """Where the record came from, and what a refresh needs to keep it current."""


class Metadata(JsonObject):
    """Facts about the file as a whole."""

    model_config = OPEN

    schema_version: Literal[1]
    """The format's version."""
    updated_at: str
    """When the content last changed (ISO 8601, UTC)."""
    count: NonNegativeInt
    """The number of records."""
    source: str
    """Where the records came from."""
    status: Literal["complete", "partial"]
    """`partial` if the last refresh could not confirm or read everything that it was asked for."""
    unrecognised: dict[str, Any] = Field(default_factory=dict)
    """Keys of an upgraded file that fit no field."""


class Dataset(JsonObject):
    """The sizes of open language models."""

    model_config = OPEN

    metadata: Metadata
    """The file's version, age and status."""
    models: list[Record]
    """The records, largest first and then by id."""
