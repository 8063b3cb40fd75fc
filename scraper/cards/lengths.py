"""Finds the context lengths in a piece of plain text."""

import math
import re
from decimal import Decimal
from enum import Enum, auto
from typing import NamedTuple

from scraper.cards.labels import FLAGS

LABEL = r"""(?:(?:max(?:imum)?\.?|total|input|native|default|full|model|supported|extended|最大|原生)[\s_]?){0,3}
    (?:context(?:[-\s_](?:window|length|size|limit|len)s?){0,2}|seq(?:uence)?\.?[\s_]len(?:gth)?s?|n_?ctx
     | max(?:imum)?\sinput\s(?:length|tokens)|input\stoken\slimit
     | content\slength|position[\s_]embeddings|上下文(?:长度|窗口)?|序列长度)"""
_LINK = r"""of|is|up|to|upto|a|an|the|full|maximum|max|native(?:ly)?|supports?|long|as|now|about|has|been|was|tokens
    | (?:extend|expand|increas)\w+|for|this|model|yarn|with|in|[:=~≈()–—-]
    | 为|是|可?达到?|高达|最[长大高]|支持|(?:扩展|提升)[至到]了?"""
_NUMBER = r"(?:\d{1,3}(?:,\d{3}){1,2}|\d{1,8}(?:\.\d{1,2})?)"
_UNITS = {"k": 10**3, "万": 10**4, "m": 10**6, "million": 10**6}

_LENGTH = re.compile(
    rf"""(?P<number>(?=\d)(?<![a-z\d_.,/=])(?<![a-z\d]-){_NUMBER})(?:[-\s]?(?P<unit>million|[km万]))?
         (?![a-z\d_%]|[.,]\d|[-\s]?(?:param|steps|samples|words|languages|gb|billion|trillion)
            | -(?!token|context|length)\w)""",
    FLAGS,
)
_LABEL_BEFORE = re.compile(
    rf"(?<![a-z-]){LABEL}(?:\s?(?:from\s{_NUMBER}[km]?|{_LINK})(?:(?<![a-z])|(?![a-z]))){{0,8}}+\s?\Z", FLAGS
)
_LABEL_AFTER = re.compile(rf"\)?\+?(?:[-\s]?(?:tokens?|long|of|in|的|超?长)){{0,3}}[-\s]?{LABEL}(?![a-z])", FLAGS)
# What is said of a length, in its own clause. The first of these that is said holds.
_MEANING = re.compile(
    r"""(?P<OTHER>output|vocab|generat|completion|sliding|chunk|\bfrom\s\Z|at\sleast|than|beyond|exceed|输出|生成)
      | (?P<NATIVE>native|config\.json|(?:without|w/o)\s(?:yarn|rope|scal)|原生)
      | (?P<EXTENDED>yarn|(?:rope|ntk)[-\s_]?(?:scal|aware)|extrapolat|exten[ds][ai]ble
          | ^\W*extended\s|can\sbe\s(?:exten|scal|expan)|可扩展|外推)""",
    FLAGS,
)
_CLAUSE_END = re.compile(r"[,;](?!\d)|\b(?:and|but|while|or)\b|并", FLAGS)
_MIN_TOKENS, _MAX_TOKENS = 256, 10**8
_REACH = 80
_MAX_IN_A_TEXT = 8
# Two lengths this close are one, as 128,000 is 131,072.
_ROUNDING = 0.05


class Kind(Enum):
    OTHER = auto()
    """A limit on the output, a bound, or a length that has been left behind."""
    NATIVE = auto()
    EXTENDED = auto()
    PLAIN = auto()
    TRAINED = auto()
    """Listed as the context that the model was trained with, which a later stage may have extended."""


class Length(NamedTuple):
    tokens: int
    is_rounded: bool
    start: int
    end: int
    kind: Kind
    is_labelled: bool
    """The words beside it call it a context length."""


def find_lengths(text: str) -> list[Length]:
    """The figures in a sentence or cell that could be a context length."""
    numbers = ((match, _tokens(match)) for match in _LENGTH.finditer(text))
    matches = [(match, tokens) for match, tokens in numbers if _MIN_TOKENS <= tokens <= _MAX_TOKENS][:_MAX_IN_A_TEXT]
    lengths = []
    for index, (match, tokens) in enumerate(matches):
        start, end = match.span()
        near = text[max(0, start - _REACH) : start]
        before = near[-(start - matches[index - 1][0].end()) :] if index else near
        after = text[end : matches[index + 1][0].start() if index + 1 < len(matches) else None][:_REACH]
        is_labelled = bool(_LABEL_BEFORE.search(near) or _LABEL_AFTER.match(after))
        kind = _kind(before, after, opening=text.partition(",")[0] if len(matches) == 1 else "")
        lengths.append(Length(tokens, bool(match["unit"]), start, end, kind, is_labelled))
    return lengths


def up_to_end_of_clause(text: str, length: Length) -> str:
    return text[: length.end] + _CLAUSE_END.split(text[length.end :][:_REACH])[0]


def is_near(tokens: int, other: int) -> bool:
    return abs(tokens - other) <= _ROUNDING * other


def _kind(before: str, after: str, *, opening: str) -> Kind:
    """By its clause. A sentence's only length is also qualified by how that opens: "With YaRN, it supports 128K"."""
    # An aside that runs on into the next figure is about that one: "32K (YaRN: 128K)".
    words = _CLAUSE_END.split(after if ")" in after else after.partition("(")[0])[0].split()
    said = _meanings(_CLAUSE_END.split(before)[-1]) | _meanings(" ".join(words[:3]))
    said |= _meanings(" ".join(words[:6])) - {Kind.OTHER}
    said = said or _meanings(opening) & {Kind.EXTENDED}
    return next((kind for kind in Kind if kind in said), Kind.PLAIN)


def _meanings(words: str) -> set[Kind]:
    return {Kind[str(match.lastgroup)] for match in _MEANING.finditer(words)}


def _tokens(match: re.Match[str]) -> int:
    """128K and 131K both mean 131,072, and 200K means 200,000."""
    number = Decimal(match["number"].replace(",", ""))
    if not match["unit"]:
        return int(number) if number == int(number) else 0
    tokens = int(number * _UNITS[match["unit"].lower()])
    power_of_two: int = 2 ** round(math.log2(tokens or 1))
    return power_of_two if match["unit"] in "kKmM" and is_near(tokens, power_of_two) else tokens
