"""Reading a chat template. It is a stranger's program, so it is searched as text, in linear time, and never run."""

import re
import tomllib
from functools import lru_cache
from importlib.resources import files
from typing import Any

from scraper.common.jsonio import Json
from scraper.schema.chat import Template, Thinking

MAX_TEMPLATE_CHARS = 200_000  # real ones reach about a sixth of it

_TABLE = tomllib.loads(files(__package__).joinpath("chat_formats.toml").read_text(encoding="utf-8"))
_TOOL_FORMATS: dict[str, list[str]] = _TABLE["with_tools"]
FORMATS: dict[str, list[str]] = _TOOL_FORMATS | _TABLE["without_tools"]
TOOLS_ONLY_IN: dict[str, str] = _TABLE["tools_only_in"]

# A test or a loop on the request's tools. The bare word also occurs in system prompts.
_READS_TOOLS = re.compile(r"\{%[^%{}]{0,200}\btools\b")
_THINKING_OPTION = re.compile(
    r"enable_(?:thinking|reasoning)|thinking_(?:budget|effort|mode)|reasoning_(?:budget|effort|mode|strength)"
    r"|(?<![\w.])(?:thinking|reasoning) is (?:not |un)?defined|/no_?think"
)
_OFF_BY_DEFAULT = re.compile(r"thinking is (?:not |un)?defined[-%{}\s]{1,40}set \w{0,7}thinking = [Ff]alse")
_TESTS_THINKING = re.compile(r"if thinking -?%")
_THINKING_START = re.compile(r"<(?:\w{1,10}:)?(?:think|thought)>|\[THINK\]|<\|START_THINKING\|>|◁think▷")
_CLOSED_AT_ONCE = re.compile(r"<think>(?:\\n|\s){0,4}</think>")
_END_OF_TURN = ("<|im_end|>", "<|eot|>")
_END_OF_DOCUMENT = ("<|endoftext|>", "<|end_of_text|>")


def read_template(value: Any) -> Template | None:
    """`value` is a template, or a list of `{name, template}`. None if it is neither, or is too long to be real."""
    parts = [each.get("template") for each in value if isinstance(each, dict)] if isinstance(value, list) else [value]
    text = "\n".join(part for part in parts if isinstance(part, str))
    return _read_text(text) if text.strip() and len(text) <= MAX_TEMPLATE_CHARS else None


def stops_at_document_end(tokenizer_config: Json) -> bool | None:
    """Whether the token that ends generation is the one that ends a document in pretraining. None if it names none."""
    token = tokenizer_config.get("eos_token")
    token = token.get("content") if isinstance(token, dict) else token
    return token in _END_OF_DOCUMENT if isinstance(token, str) else None


@lru_cache(maxsize=64)  # a family's models share a template, and lie near each other in a listing
def _read_text(text: str) -> Template:
    format = next((name for name, markers in FORMATS.items() if all(marker in text for marker in markers)), None)
    writes_calls = format in _TOOL_FORMATS and ("tools" in text or "tool_calls" in text)
    ends_turns = any(token in text for token in _END_OF_TURN)
    return Template(
        format=format,
        has_tools=writes_calls or bool(_READS_TOOLS.search(text)),
        thinking=_thinking(text),
        has_own_stop=ends_turns and not any(token in text for token in ("eos_token", *_END_OF_DOCUMENT)),
    )


def _thinking(text: str) -> Thinking | None:
    if _OFF_BY_DEFAULT.search(text) or (_TESTS_THINKING.search(text) and "set thinking " not in text):
        return "opt_in"
    if _THINKING_OPTION.search(text):
        return "switch"
    _, has_prompt, prompt = text.rpartition("add_generation_prompt")
    if has_prompt and _THINKING_START.search(_CLOSED_AT_ONCE.sub("", prompt)):
        return "prompt"
    return "history" if "</think>" in text or _THINKING_START.search(text) else None
