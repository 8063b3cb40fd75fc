"""The YAML metadata at the top of a card."""

import re
from typing import Any

from scraper.common import limits

_FRONT_MATTER = re.compile(r"\s*+---[ \t]*+\n(?P<yaml>.*?)^---[ \t]*+$", re.DOTALL | re.MULTILINE)
_UNCLOSED = re.compile(r"\s*+---[ \t]*+\n\s*+[\w-]++:")
# Room for the ones that list hundreds of benchmark results.
_MAX_CHARACTERS = limits.MB
_NULLS = ("", "~", "null", "Null", "NULL")


def split_card(card: bytes) -> tuple[str, str]:
    """The front matter, and the body with blank lines in its place so that line numbers hold."""
    text = card.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").replace("\r", "\n").replace("\0", " ")
    if match := _FRONT_MATTER.match(text):
        return match["yaml"], "\n" * match[0].count("\n") + text[match.end() :]
    return "", text


def read_front_matter(card: bytes) -> dict[str, Any]:
    """The card's top-level texts and lists of texts, or nothing if its metadata is absent or broken.

    Every scalar stays text, so `license: no` is "no". Nulls and nested values are left out.
    """
    return _parse(split_card(card)[0]) or {}


def has_broken_front_matter(card: bytes) -> bool:
    source, body = split_card(card)
    return _parse(source) is None if source else _UNCLOSED.match(body) is not None


def _parse(source: str) -> dict[str, Any] | None:
    if not source.strip() or len(source) > _MAX_CHARACTERS:
        return {}
    import yaml

    try:
        return _flat_entries(source)
    except (yaml.YAMLError, ValueError):
        return None


def _flat_entries(source: str) -> dict[str, Any]:
    """Works on the parser's events: a loader recurses on nesting, and its aliases can stand for gigabytes."""
    import yaml

    value: str | list[str] | None
    anchored: dict[str | None, str | list[str] | None] = {}
    opened: list[tuple[yaml.CollectionStartEvent, list[Any]]] = []
    for event in yaml.parse(source, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
        if isinstance(event, yaml.ScalarEvent):
            value = anchored[event.anchor] = None if not event.style and event.value in _NULLS else event.value
        elif isinstance(event, yaml.AliasEvent):
            value = anchored.get(event.anchor)
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event, []))
            if len(opened) > limits.JSON_DEPTH or isinstance(opened[0][0], yaml.SequenceStartEvent):
                break
            continue
        elif isinstance(event, yaml.CollectionEndEvent):
            start, items = opened.pop()
            if not opened:
                entries = zip(items[::2], items[1::2], strict=True)
                return {key: entry for key, entry in entries if isinstance(key, str) and entry is not None}
            is_list = isinstance(start, yaml.SequenceStartEvent)
            value = anchored[start.anchor] = [item for item in items if isinstance(item, str)] if is_list else None
        else:
            continue
        if opened:
            opened[-1][1].append(value)
    return {}
