"""Quantised copies of a model that other accounts publish."""

from pydantic import Field, NonNegativeInt

from scraper.schema.base import JsonObject
from scraper.schema.gguf import Variant


class Copy(JsonObject):
    """A repository with a quantised copy of a model. It has no record of its own."""

    id: str = Field(min_length=1)
    """The Hub repository."""
    format: str | None = None
    """`gguf`, or a checkpoint's type such as `fp8`, `int8`, `int4`, `nvfp4` or `mlx`. Null if unknown."""
    variants: list[Variant] = Field(default_factory=list)
    """Its GGUF quantisations, smallest first. Empty for a checkpoint, and where only the id is known."""
    projector_bytes: NonNegativeInt | None = None
    """The size of its GGUF file with the vision or audio encoders."""
    weight_bytes: NonNegativeInt | None = None
    """The size of a checkpoint's weight files. Null for GGUF, and where only the id is known."""
    revision: str | None = None
    """The commit at which its files were listed."""
