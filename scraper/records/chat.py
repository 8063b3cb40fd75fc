"""Whether a model chats, calls tools and reasons, from its chat template, its name and its tags."""

import re
from contextlib import suppress
from typing import NamedTuple

from scraper.common import limits
from scraper.common.errors import BadInputError
from scraper.common.jsonio import Json, parse_object
from scraper.records.chat_template import TOOLS_ONLY_IN, read_template, stops_at_document_end
from scraper.records.findings import Finding
from scraper.records.reading import file_in
from scraper.records.sources import Sources
from scraper.schema.chat import ChatTemplate, Template
from scraper.schema.evidence import TEMPLATE_FILE, TOKENIZER_CONFIG_FILE, TOOL_TEMPLATE_FILE, Evidence, Repository
from scraper.schema.loading import Loading

# Those in JSON have the template under `chat_template`. Transformers prefers them in this order.
TEMPLATE_FILES = (TEMPLATE_FILE, "chat_template.json", TOKENIZER_CONFIG_FILE)

_BASE_NAME = re.compile(r"(?<![a-z])(?:base|pt|pretrain(?:ed)?)(?![a-z])")
_TUNED_NAME = re.compile(r"instruct|chat|(?<![a-z])(?:it|sft|dpo|rl|grpo|zero|distill)(?![a-z])")
_THINKING_NAME = re.compile(r"(?<!no)(?<!no[-_])(?<!non[-_])(?:think|reason)|(?<![a-z])r1(?!\d)")
_THINKING_TAGS = ("reasoning", "thinking")
_THINKING_SIGNS = {
    "switch": "has a switch for thinking",
    "opt_in": "turns thinking on if asked to",
    "prompt": "starts each answer with thinking",
}


class _Found(NamedTuple):
    template: Template
    source: str
    stops_at_document_end: bool | None


def describe_chat(sources: Sources, loading: Loading) -> tuple[ChatTemplate | None, dict[str, Finding]]:
    """The template unless it is a base model's, and the findings that can be made, by the record's key."""
    repository = sources.repository
    name = repository.id.rpartition("/")[2].lower()
    is_tuned = bool(_TUNED_NAME.search(name) or _THINKING_NAME.search(name))
    if not is_tuned and _BASE_NAME.search(name):
        return None, _as_base_model("its name says so")
    found = _find_template(sources.evidence)
    if found and not is_tuned and _is_untrained_on(found, sources.config):
        return None, _as_base_model("it doesn't stop at the token with which its chat template ends a turn")
    findings = _without_template(repository, name)
    if found is None:
        return None, findings
    # A tag is often there for skill at puzzles, so it yields to a template that has no place for thinking.
    if found.template.thinking is None and not _THINKING_NAME.search(name):
        findings.pop("reasoning", None)
    where = "the listing" if found.source == "listing" else found.source
    return as_stored(found.template, found.source), findings | by_template(found.template, where, loading, findings)


def as_stored(template: Template, source: str) -> ChatTemplate:
    return ChatTemplate(source=source, format=template.format, thinking=template.thinking)


def by_template(template: Template, where: str, loading: Loading, known: dict[str, Finding]) -> dict[str, Finding]:
    """What the template shows. Its silence on thinking doesn't overrule what is `known`."""
    subject = f"the chat template in {where}"
    calls = f"tool calls in the {template.format} format" if template.format else "tool calls in an unknown format"
    findings = {
        "conversational": Finding(True, f"there is a chat template in {where}"),
        "tool_calling": Finding(template.has_tools, f"{subject} has {calls if template.has_tools else 'no tools'}"),
    }
    model_type = loading.config_type or loading.gguf_architecture
    if model_type and not model_type.startswith(TOOLS_ONLY_IN.get(template.format or "", "")):
        findings["tool_calling"] = Finding(False, f"{subject} has another family's tool calls, whose tokens it lacks")
    if sign := _THINKING_SIGNS.get(template.thinking or ""):
        findings["reasoning"] = Finding(True, f"{subject} {sign}")
    elif "reasoning" not in known and template.thinking:
        findings["reasoning"] = Finding(None, f"{subject} allows for thinking, but may be shared with models that do")
    elif "reasoning" not in known:
        findings["reasoning"] = Finding(False, f"{subject} has no place for thinking")
    return findings


def _as_base_model(sign: str) -> dict[str, Finding]:
    finding = Finding(False, f"it is a base model: {sign}")
    return dict.fromkeys(("conversational", "tool_calling", "reasoning"), finding)


def _without_template(repository: Repository, name: str) -> dict[str, Finding]:
    findings = {}
    if "conversational" in repository.tags:
        findings["conversational"] = Finding(True, "the Hub tags it conversational")
    if _THINKING_NAME.search(name):
        findings["reasoning"] = Finding(True, "its name says so")
    elif tag := next((tag for tag in _THINKING_TAGS if tag in repository.tags), None):
        findings["reasoning"] = Finding(True, f"it is tagged {tag}")
    return findings


def _is_untrained_on(found: _Found, config: Json) -> bool:
    stops_there = found.stops_at_document_end
    if stops_there is None:  # one token both starts and ends a document
        stops_there = type(config.get("eos_token_id")) is int and config["eos_token_id"] == config.get("bos_token_id")
    # Families that think name their base models as such, and some leave that token in a chat model's config.
    return found.template.has_own_stop and stops_there and found.template.thinking is None


def _find_template(evidence: Evidence) -> _Found | None:
    repository = evidence.repository
    found = _Found(repository.template, "listing", repository.stops_at_document_end) if repository.template else None
    if evidence.depth == "shapes" or evidence.is_locked:
        return found
    found = found or next(filter(None, (_read_file(evidence, path) for path in _files_to_try(evidence))), None)
    # Some models keep their tool calls in a second template, which no listing holds.
    if found and not found.template.has_tools and _is_listed(evidence, TOOL_TEMPLATE_FILE):
        return _read_file(evidence, TOOL_TEMPLATE_FILE) or found
    return found


def _files_to_try(evidence: Evidence) -> list[str]:
    """Nearly every model has a tokenizer_config.json, so that is worth a request only if it may hold a template."""
    repository = evidence.repository
    is_free = repository.origin == "folder" or TOKENIZER_CONFIG_FILE in evidence.files
    may_chat = is_free or "conversational" in repository.tags
    return [
        path for path in TEMPLATE_FILES if _is_listed(evidence, path) and (may_chat or path != TOKENIZER_CONFIG_FILE)
    ]


def _is_listed(evidence: Evidence, path: str) -> bool:
    return evidence.repository.has(path) or evidence.entry(path) is not None


def _read_file(evidence: Evidence, path: str) -> _Found | None:
    with suppress(BadInputError):  # a model's size doesn't depend on its template
        if content := file_in(evidence, path, limits.CONFIG_BYTES):
            is_json = path.endswith(".json")
            values = parse_object(content, path) if is_json else {"chat_template": content.decode(errors="replace")}
            if template := read_template(values.get("chat_template")):
                stops_there = evidence.repository.stops_at_document_end
                return _Found(template, path, stops_at_document_end(values) if stops_there is None else stops_there)
    return None
