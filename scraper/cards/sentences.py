"""Follows a passage sentence by sentence, to tell whose each figure is."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, Protocol, TypeVar

from scraper.cards.blocks import Passage
from scraper.cards.markup import HERE, around, plain
from scraper.cards.names import Identity, Kinship
from scraper.cards.owners import COMPONENT, Mention, kinship_under, mentions, subject_among

_SENTENCE_END = re.compile(r"(?<=[.!?。！？])(?:(?<![.!?])|(?<!\bvs\.)(?<!\bNo\.)(?<!\bMax\.)(?=\s[A-Z]))")
# "The 671B-parameter Foo" and "the 124M parameter version of Foo" are Foo's size. "Bar is a 7B Foo model" is Bar's.
_BEFORE_ITS_NAME = re.compile(
    rf"""(?!.*\bis\san?\s(?:(?!(?:of|from|on|to|by|with)\s)\S+\s){{0,4}}{HERE})
         .*(?:{HERE}\s?(?:model,?\s|的\s?)?|(?<!\bis\s)the\s{HERE}\s(?:version|variant)\sof\s)""",
    re.VERBOSE | re.DOTALL,
)
_REACH = 60
_MAX_SENTENCE_LENGTH = 1_500
_MAX_FIGURES = 24


class Span(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


Found = TypeVar("Found", bound=Span)


class Sentence(Generic[Found]):
    """A sentence, in which each figure belongs to the last model mentioned before it."""

    def __init__(self, text: str, line: int, figures: Sequence[Found], identity: Identity, inherited: Kinship) -> None:
        self.text, self.figures = text, figures
        self._line, self._inherited = line, inherited
        # What comes long after the last figure tells nothing about it, nor about the subject.
        telling = text[: (figures[-1].end if figures else 0) + 2 * _REACH]
        self._mentions = mentions(telling, identity, {figure.start for figure in figures})
        self._subject = self._find_subject()
        self.next_subject = self._subject if self._mentions or self._subject is Kinship.OTHER else inherited

    def line_of(self, figure: Span) -> int:
        return self._line + self.text.count("\n", 0, figure.start)

    def around(self, figure: Span) -> str:
        return around(self.text, figure.start, figure.end)

    def last_mention(self, figure: Span) -> Mention | None:
        turn = self._turn(figure)
        return self._mentions[turn - 1] if turn else None

    def owner(self, figure: Span) -> Kinship:
        last, following = self.last_mention(figure), next(iter(self._mentions[self._turn(figure) :]), None)
        kinship = None  # "With 7B parameters, Foo is"
        if following and following.is_name and self._describes(figure, following):
            kinship = following.kinship
        elif last:
            kinship = last.kinship
        elif following and not following.is_name:
            kinship = self._inherited
        return self._subject if kinship is None else kinship

    def _turn(self, figure: Span) -> int:
        return bisect_right(self._mentions, figure.start, key=lambda mention: mention.start)

    def _describes(self, figure: Span, name: Mention) -> bool:
        before = self.text[max(0, figure.start - _REACH) : figure.start]
        return _BEFORE_ITS_NAME.fullmatch(f"{before}{HERE}{self.text[figure.end : name.start]}") is not None

    def _find_subject(self) -> Kinship:
        """Whom the sentence is about, which is whom "it" means, here and in the next."""
        first = self._mentions[0] if self._mentions else Mention(_REACH, _REACH, min(self._inherited, Kinship.UNNAMED))
        if COMPONENT.search(self.text, 0, min(first.start, _REACH // 2)):
            return Kinship.OTHER
        first = subject_among(self._mentions or [first], self.text)
        if first.kinship is None:
            return Kinship.VARIANT if self._inherited is Kinship.UNNAMED and first.start <= 1 else self._inherited
        return first.kinship


def sentences(
    passage: Passage, identity: Identity, find: Callable[[str], Sequence[Found]]
) -> Iterator[Sentence[Found]]:
    """Those in which `find` finds figures."""
    found = [(text, find(text[:_MAX_SENTENCE_LENGTH])) for text in _SENTENCE_END.split(plain(passage.text))]
    if sum(len(figures) for _, figures in found) > _MAX_FIGURES:
        return  # a catalogue, and slow to read
    while found and not found[-1][1]:
        found.pop()
    line, subject = passage.line, kinship_under(passage.titles, identity) if found else Kinship.UNNAMED
    for text, figures in found:
        sentence = Sentence(text, line, figures, identity, subject)
        if figures:
            yield sentence
        line, subject = line + text.count("\n"), sentence.next_subject
