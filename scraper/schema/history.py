"""The lines of changes.jsonl."""

from typing import Literal

from pydantic import ConfigDict, Field

from scraper.schema.base import JsonObject

Plain = bool | int | float | str | list[str] | None


class FieldChange(JsonObject):
    """One field of a record that changed."""

    field: str
    """Its path, such as `counts.estimated.total`."""
    old: Plain = None
    """The value before. Both this and `new` are null where the values are too large to keep."""
    new: Plain = None
    """The value after."""


class AsAdded(JsonObject):
    """What a model was like when it was added."""

    model_config = ConfigDict(extra="ignore")

    architecture: str | None = None
    """`dense` or `moe`."""
    active_parameters_billion: float | None = None
    """Parameters that one token uses, in billions."""
    quantization: str | None = None
    """The format of its weights, if they were quantised."""
    max_seq_length: int | None = None
    """The longest context in tokens."""
    license: str | None = None
    """Its licence, by its own name if it has one."""


class Event(JsonObject):
    """What one refresh did to one model."""

    model_config = ConfigDict(extra="ignore")

    at: str
    """The dataset's `updated_at` after that refresh."""
    change: Literal["added", "corrected", "renamed", "removed"]
    """What happened. A renamed model may have been corrected too."""
    id: str
    """The model's id after the change."""
    parameters_billion: float | None = None
    """Its headline size then."""
    param_source: str | None = None
    """Where that size came from."""
    as_added: AsAdded | None = None
    """More about an added model. Null in lines from before this key."""
    renamed_from: str | None = None
    """Its id before, if it was renamed."""
    reason: str | None = None
    """Why it was removed, if it was."""
    changes: list[FieldChange] = Field(default_factory=list)
    """The fields that were corrected."""
