"""What a chat template says of its model. The template's text is not kept."""

from typing import Literal, NamedTuple

from scraper.schema.base import JsonObject

Thinking = Literal["switch", "opt_in", "prompt", "history"]


class Template(NamedTuple):
    """One reading of a template, small enough to hold for every row of a listing."""

    format: str | None = None
    has_tools: bool = False
    thinking: Thinking | None = None
    # It ends each turn with a token of its own, so a model that stops only at a document's end wasn't trained on it.
    has_own_stop: bool = False


class ChatTemplate(JsonObject):
    """How the model writes tool calls and reasoning, by which an engine's parsers are chosen."""

    source: str
    """`listing`, a file of the repository, or the id of a GGUF copy."""
    format: str | None = None
    """The format whose markers it has, such as `hermes`. Null if none that we know."""
    thinking: Thinking | None = None
    """`switch` if a request can set it, `opt_in` if it is off unless asked for, `prompt` if the prompt starts it, and
    `history` if the template only handles that of earlier turns. Null if it has none."""
