"""What engines/engines.toml says of each engine, which can be known without loading its rules."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from scraper.common.errors import UsageError
from scraper.common.text import printable


@dataclass(frozen=True)
class EngineFacts:
    """One table of engines.toml, which explains the keys."""

    name: str
    title: str
    module: str
    loads_gguf: bool
    can_offload: bool
    splits_by_layers: bool
    for_servers: bool
    quants: list[str]
    on_loading: list[str]
    on_request: list[str]
    constants: dict[str, Any]
    launchers: Sequence[str] = ("shell",)


_TABLES = tomllib.loads(files(__package__).joinpath("engines/engines.toml").read_text(encoding="utf-8"))
ENGINE_FACTS = {name: EngineFacts(name, **table) for name, table in _TABLES.items()}
LAUNCHERS = list(dict.fromkeys(name for facts in ENGINE_FACTS.values() for name in facts.launchers))


def read_engine(value: object, option: str) -> str:
    """In any case and with any punctuation: `vLLM`, `llamacpp` or `llama-cpp`."""
    names = {re.sub(r"[\W_]", "", name): name for name in ENGINE_FACTS}
    if found := names.get(re.sub(r"[\W_]", "", str(value).lower())):
        return found
    raise UsageError(f"{option} must be {' or '.join(ENGINE_FACTS)}, not '{printable(str(value), 60)}'")


def read_launcher(value: object, option: str) -> str:
    if (name := str(value).strip().lower()) in LAUNCHERS:
        return name
    raise UsageError(f"{option} must be {' or '.join(LAUNCHERS)}, not '{printable(str(value), 60)}'")
