"""Cheap tests on text that is still marked up, which spare most of a card any closer reading."""

import re

_COUNT_LABELS = ("param", "activ", "size", "参数", "激活", "规模", "大小")
_COUNT_WORDS = (*_COUNT_LABELS, "total", "b-a", "b model", "b moe", " is a", ", a ")
_LENGTH_LABELS = ("context", "content len", "input len", "input tok", "seq", "ctx", "position_emb", "上下文", "序列")
_LENGTH_WORDS = (*_LENGTH_LABELS, "natively", "yarn")
# Neither matches the end of a name, as in Foo-7B.
_COUNT = re.compile(
    r"\d(?<![a-z\d]-\d)(?<![a-z]-\d\d)(?:[\s*_-]{0,4}[bmt十百千万亿多^](?![ac-hjkmo-qs-z])|&nbsp;|</[bs]|,\d{3},|\d{6})"
)
_LENGTH = re.compile(r"\d(?:[\s*-]{0,3}(?:[km万](?![a-z])|million)|,?\d\d\d|\d\d\s)")
_REACH = 90


def may_label_count(text: str) -> bool:
    return _has_any(text.lower(), (*_COUNT_LABELS, "total"))


def may_label_length(text: str) -> bool:
    return _has_any(text.lower(), _LENGTH_LABELS)


def may_label_figure(text: str) -> bool:
    return _has_any(text.lower(), _COUNT_LABELS + _LENGTH_LABELS)


def may_state_count(text: str) -> bool:
    return _is_near(text.lower(), _COUNT, _COUNT_WORDS)


def may_state_length(text: str) -> bool:
    return _is_near(text.lower(), _LENGTH, _LENGTH_WORDS)


def may_give_length_for(title: str, text: str) -> bool:
    """The title may be the label, and the text only the number."""
    return may_label_length(title) and _LENGTH.search(text[:_REACH].lower()) is not None


def may_state_figure(text: str) -> bool:
    lowered = text.lower()
    return _is_near(lowered, _COUNT, _COUNT_WORDS) or _is_near(lowered, _LENGTH, _LENGTH_WORDS)


def may_hold_figure(paragraph: str) -> bool:
    """In a sentence, or in a table."""
    return ("|" in paragraph and may_label_figure(paragraph)) or may_state_figure(paragraph)


def _is_near(lowered: str, number: re.Pattern[str], words: tuple[str, ...]) -> bool:
    for word in words:
        place = lowered.find(word)
        while place >= 0:
            if number.search(lowered, max(0, place - _REACH), place + _REACH):
                return True
            place = lowered.find(word, place + _REACH // 3)
    return False


def _has_any(lowered: str, words: tuple[str, ...]) -> bool:
    return any(word in lowered for word in words)
