"""What a record says about GGUF files."""

from typing import Literal

from pydantic import NonNegativeInt

from scraper.schema.base import Count, JsonObject


class Gguf(JsonObject):
    """The count of what a repository's GGUF files hold."""

    total: Count
    """Parameters in the GGUF model, without its projector. The Hub's summary also counts buffers and MTP layers."""
    via: Literal["hub", "headers"] = "hub"
    """Whether this is the Hub's summary or our count from the files' headers."""
    mtp: Count | None = None
    """Parameters in multi-token-prediction layers, which `total` leaves out. Known from headers only."""


class Inherited(JsonObject):
    """The count of the model that a GGUF-only repository was converted from."""

    id: str
    """The base model."""
    total: Count
    """The base model's computed total, without its encoders."""
    active: Count | None = None
    """The base model's active parameters."""


class Variant(JsonObject):
    """One GGUF quantisation that a repository publishes."""

    name: str
    """Such as `Q4_K_M`. Its path without the ending, where that is unknown or would be ambiguous."""
    bytes: NonNegativeInt
    """The total size of its files."""
    files: list[str]
    """Their paths in the repository, in order."""
