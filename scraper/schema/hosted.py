"""Who serves a model through the Hub's inference providers, and at what price."""

from pydantic import Field, NonNegativeFloat, PositiveInt

from scraper.schema.base import JsonObject


class Hosting(JsonObject):
    """One provider that serves the model."""

    provider: str = Field(min_length=1)
    """Its name on the Hub, such as `together`."""
    input_dollars_per_million_tokens: NonNegativeFloat | None = None
    """The price of prompts. Null if the Hub gives none."""
    output_dollars_per_million_tokens: NonNegativeFloat | None = None
    """The price of answers. Null if the Hub gives none."""
    max_context: PositiveInt | None = None
    """The longest context in tokens that it serves."""
