"""The flags with which vLLM returns a model's tool calls and reasoning as such. Without them it refuses tools."""

import tomllib
from dataclasses import dataclass
from importlib.resources import files

from scraper.schema.record import Record

BY_FORMAT: dict[str, dict[str, str]] = tomllib.loads(
    files(__package__).joinpath("parsers.toml").read_text(encoding="utf-8")
)


@dataclass(frozen=True, slots=True)
class Parsers:
    """It depends on the record alone, and is plain data, so the web page can be given it as JSON."""

    flags: tuple[tuple[str, ...], ...] = ()  # each an option with its value, as `join_command` takes them
    notes: tuple[str, ...] = ()  # sentences for the plan's notes


def parsers_for(record: Record) -> Parsers:
    """The flags for what the model can do, and a note on each ability for which we know no parser.

    Pass the model's own record, not that of a quantised copy. A model with neither ability gets nothing.
    """
    template = record.chat_template
    entry = BY_FORMAT.get(template.format or "", {}) if template else {}
    flags: list[tuple[str, ...]] = []
    notes = []
    if record.tool_calling and "tools" in entry:
        flags += [("--enable-auto-tool-choice",), ("--tool-call-parser", entry["tools"])]
    elif record.tool_calling:
        notes.append(
            "We know no vLLM parser for this model's tool calls, so the server will refuse them. If its card names "
            "one, add --enable-auto-tool-choice --tool-call-parser NAME."
        )
    elif record.tool_calling is None and record.conversational:
        notes.append("Its chat template is unknown, so the command has no parser for tool calls.")
    if record.reasoning and "reasoning" in entry and template and template.thinking:
        for_opt_in = entry.get("opt_in") if template.thinking == "opt_in" else None
        flags.append(("--reasoning-parser", for_opt_in or entry["reasoning"]))
    elif record.reasoning:
        notes.append(
            "We know no vLLM parser for this model's reasoning, so it will be part of each answer. If its card names "
            "one, add --reasoning-parser NAME."
        )
    if flags and "note" in entry:
        notes.append(entry["note"])
    return Parsers(tuple(flags), tuple(notes))
