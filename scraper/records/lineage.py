"""A repository's licence and base model, from the card's metadata or else the tags. Neither is ever guessed."""

from collections.abc import Iterable
from typing import Any

from scraper.common.ids import is_model_id, key_of
from scraper.common.jsonio import Json
from scraper.common.text import printable
from scraper.schema.evidence import Repository

_RELATIONS = ("quantized", "finetune", "merge", "adapter")
_LONGEST_NAME = 200
_MAX_LICENSES = 20


def find_license(repository: Repository, card_data: Json) -> tuple[str | None, str | None]:
    """The first licence, and its own name where that is `other`."""
    license_id = next(iter(find_licenses(repository, card_data)), None)
    return license_id, _first(_texts(card_data.get("license_name"))) if license_id == "other" else None


def find_licenses(repository: Repository, card_data: Json) -> list[str]:
    """Each licence once, in the card's order. The Hub's tags repeat the card's in lower case."""
    licenses: dict[str, str] = {}
    for name in filter(None, [*_texts(card_data.get("license")), *_tagged(repository, "license:")]):
        licenses.setdefault(name.lower(), name)
    return [printable(name, _LONGEST_NAME) for name in list(licenses.values())[:_MAX_LICENSES]]


def find_base_model(repository: Repository, card_data: Json, *, quantized: bool) -> tuple[str | None, str | None]:
    """The first base model, and how this one derives from it."""
    tagged = [tag.rpartition(":") for tag in _tagged(repository, "base_model:")]
    named = [*_texts(card_data.get("base_model")), *(name for _, _, name in tagged), *repository.base_ids]
    base = _first(name for name in named if is_model_id(name) and key_of(name) != key_of(repository.id))
    if base is None:
        return None, None
    if repository.base_ids and key_of(base) not in map(key_of, repository.base_ids):
        base = repository.base_ids[0]  # it has been renamed
    claims = [*_texts(card_data.get("base_model_relation")), *(relation for relation, _, _ in tagged)]
    relation = _first(claim for claim in claims if claim in _RELATIONS)
    if quantized:
        return base, relation or "quantized"
    # The Hub also says "quantized" of a fine-tune that merely ships an ONNX or GGUF export beside its weights.
    return base, None if relation == "quantized" else relation


def _tagged(repository: Repository, prefix: str) -> list[str]:
    return [tag.removeprefix(prefix) for tag in repository.tags if tag.startswith(prefix)]


def _texts(value: Any) -> list[str]:
    return [item.strip() for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]


def _first(texts: Iterable[str]) -> str | None:
    return next((printable(text, _LONGEST_NAME) for text in texts if text), None)
