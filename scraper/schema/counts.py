"""What each independent source says about a model's size."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from scraper.schema.base import Count, JsonObject
from scraper.schema.gguf import Gguf, Inherited


class Estimated(JsonObject):
    """The count worked out from the config."""

    total: Count
    """Parameters with tied weights once and encoders included, without buffers or multi-token-prediction layers."""
    language: Count
    """`total` without the vision and audio encoders."""
    active: Count
    """`language` with only the routed experts that one token uses."""
    lookup: Count = 0
    """The part of `active` in n-gram, engram and per-layer tables, of which a token reads only a few rows."""
    exact: bool
    """True promises that `total` is right to the parameter."""
    breakdown: dict[str, Count]
    """`total` by kind of block, such as `embedding`, `attention`, `mlp`, `experts` and `head`. A `tower` of 0 is
    one that the config gives no size for."""
    assumptions: list[str] = Field(default_factory=list)
    """What was assumed where the config is silent."""


class Stated(JsonObject):
    """What the model card says about this very model, whether or not it became the headline."""

    total: Count | None = None
    """The stated total."""
    active: Count | None = None
    """The stated number of active parameters."""
    line: PositiveInt
    """The line of README.md on which the figure stands, counting from 1."""
    text: str
    """The figure as written, such as `671B`."""


class Safetensors(JsonObject):
    """The count of what the weight files hold."""

    total: Count
    """Logical parameters. From headers it follows the rules of the estimate; the Hub's summary may count more."""
    via: Literal["hub", "headers"]
    """Whether this is the Hub's summary or our count from the files' headers."""
    mtp: Count | None = None
    """Parameters in multi-token-prediction layers, which `total` leaves out. Known from headers only."""
    bytes: NonNegativeInt | None = None
    """Bytes of tensor data on disk. Known from headers only."""


class Counts(JsonObject):
    """Each source's figure, or null where it has nothing to say."""

    estimated: Estimated | None = None
    """From the config."""
    stated: Stated | None = None
    """From the model card."""
    safetensors: Safetensors | None = None
    """From the weights."""
    gguf: Gguf | None = None
    """From the GGUF headers or the Hub's summary of them, for a repository with no other weights."""
    base_model: Inherited | None = None
    """From the base model, for a GGUF-only repository that takes its shapes or its count from there."""
