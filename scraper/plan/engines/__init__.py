"""The engines, as engines.toml lists them. Nothing outside an engine's own package tests its name."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.resources import files
from typing import TYPE_CHECKING, Any, cast

from scraper.common.errors import UsageError
from scraper.common.text import printable

if TYPE_CHECKING:
    from scraper.plan.engines.base import Engine


@dataclass(frozen=True)
class EngineFacts:
    """One table of engines.toml, which explains the keys."""

    name: str
    title: str
    module: str
    loads_gguf: bool
    for_servers: bool
    quants: list[str]
    on_loading: list[str]
    on_request: list[str]
    constants: dict[str, Any]


_TABLES = tomllib.loads(files(__package__).joinpath("engines.toml").read_text(encoding="utf-8"))
ENGINE_FACTS = {name: EngineFacts(name, **table) for name, table in _TABLES.items()}


@cache
def engine_named(name: str) -> "Engine":
    return cast("Engine", import_module(f"{__package__}.{ENGINE_FACTS[name].module}"))


def read_engine(value: object, option: str) -> str:
    """In any case and with any punctuation: `vLLM`, `llamacpp` or `llama-cpp`."""
    names = {re.sub(r"[\W_]", "", name): name for name in ENGINE_FACTS}
    if found := names.get(re.sub(r"[\W_]", "", str(value).lower())):
        return found
    raise UsageError(f"{option} must be {' or '.join(ENGINE_FACTS)}, not '{printable(str(value), 60)}'")
