"""Finds a model by a name such as `llama3.1:70b`, which is a family, a size and sometimes a variant."""

import re
from collections.abc import Sequence

from scraper.records.same_model import original_of
from scraper.schema.record import Record

OLLAMA_NAME = re.compile(r"[a-z][\w.-]{0,79}:(?:[\w.]+-)?[ae]?(?:\d+x)?[\d.]+[bmt](?:-[\w.-]{1,60})?", re.IGNORECASE)
# A size such as `70b`, a version such as `3.1`, or a word.
_TOKEN = re.compile(r"\d+(?:\.\d+)?(?:[bmkt](?![a-z]))?|[a-z]+")
_BILLIONS = {"m": 1e-3, "b": 1, "t": 1e3}
_SIZE = re.compile(r"[\d.]+[bmt]")
_FOR_CHAT, _FOR_TEXT = {"instruct", "it", "chat"}, {"base", "text", "pt"}
_SIZE_TOLERANCE = 0.1


def find_ollama_name(name: str, records: Sequence[Record]) -> Record | None:
    """The original with these words and the fewest others. As in Ollama, it is for chat unless the tag says `text`."""
    family, tag = map(_tokens, name.split(":"))
    wants_chat, words = not _FOR_TEXT.intersection(tag), {*family, *tag} - _FOR_CHAT - _FOR_TEXT
    found = []
    for record in records:
        publisher, _, own_name = record.id.rpartition("/")
        own = _tokens(own_name)
        lacking = words.difference(own)
        # DeepSeek-R1 has no size in its name. A model that has another one there is not meant.
        is_unsized = not any(map(_SIZE.fullmatch, own))
        has_size = not lacking or (is_unsized and all(_is_size_of(record, word) for word in lacking))
        if has_size and _is_of_family(own, family, _tokens(publisher)):
            is_other_kind = bool(record.conversational) != wants_chat or (wants_chat and bool(_FOR_TEXT & set(own)))
            others = len(set(own) - words - _FOR_CHAT - _FOR_TEXT)
            found.append(((bool(original_of(record)), is_other_kind, others, -(record.downloads or 0)), record))
    return min(found, key=lambda pair: pair[0])[1] if found else None


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(text.lower())


def _is_of_family(own: list[str], family: list[str], publisher: list[str]) -> bool:
    """The family and its version come first, or after the publisher as in Meta-Llama-3."""
    starts = [own, own[1:]] if own[:1] == publisher[:1] else [own]
    return any(words[:1] == family[:1] and _version(words) == _version(family) for words in starts)


def _version(words: list[str]) -> str | None:
    """A number after the first word, unless it counts experts, as in `8x7b`."""
    second, third = [*words[1:], "", ""][:2]
    return second if second.replace(".", "").isdigit() and third != "x" else None


def _is_size_of(record: Record, word: str) -> bool:
    billions = float(word[:-1]) * _BILLIONS[word[-1]] if _SIZE.fullmatch(word) else 0
    return abs((record.parameters_billion or 0) - billions) < _SIZE_TOLERANCE * billions
