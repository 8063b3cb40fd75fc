"""What every part of the dataset's schema shares."""

from enum import Enum
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from scraper.common import limits

Count = Annotated[int, Field(ge=0, le=limits.PARAMETERS)]


def from_value(enum: type[Enum]) -> BeforeValidator:
    """Lets a dataset, which is read strictly, hold a member of `enum` as its string."""
    # Not the class itself: pydantic inspects the signature, and an enum's differs between Pythons.
    return BeforeValidator(lambda value: enum(value))


class JsonObject(BaseModel):
    """A JSON object with known keys, all of them always written. A field's docstring is its published description."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
    )


# For the objects to which people may add keys of their own.
OPEN = ConfigDict(extra="allow")
