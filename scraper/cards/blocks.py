"""A card as the passages and tables that could hold a figure, each with the titles that it stands under."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import accumulate, islice
from typing import TYPE_CHECKING, NamedTuple

from scraper.cards.cues import may_give_length_for, may_hold_figure, may_label_figure, may_state_figure
from scraper.cards.front_matter import split_card
from scraper.cards.grids import Grid, html_grid, markdown_grid, without_idle_rows

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# These go on past blank lines, where Markdown ends a block.
_ELEMENT = re.compile(r"<(?<!`<)(?:!--|(?P<tag>(?i:table|pre|script|style))[\s>])")
# Markdown joins the lines of a paragraph, but one that opens with a key, a tag or a marker is a statement of its own.
_STATEMENT = re.compile(
    r"""<(?:h(?P<rank>[1-6])|li|p|div|br)\b
      | \n[ \t]*+(?=(?P<hashes>\#{1,6})\s|[-*+•|]\s|[*_]{0,2}[\w\#][^:：.,\n]{0,40}[:：])""",
    re.VERBOSE,
)
# Quoting changes no figure, and markdown-it takes quadratic time over some runs of quoted lines.
_QUOTE_MARKS = re.compile(r"\n {0,3}>(?: ?>)*+(?: |(?=\n))")

# An outline's depths: headings take 1 to 6, then comes the paragraph that introduces a list, then items.
_PARAGRAPH, _ITEM = 7, 8
_ITEM_MARKS = ("<li", "• ", "- ", "* ", "+ ")  # of items that the parser doesn't see, as inside HTML

# Each of these is over twice what the longest real card asks for.
_MAX_LINES = 5_000
_MAX_LINE_LENGTH = 50_000
_MAX_PARSED = 500_000
_MAX_READ = 100_000
_MIN_BLOCK_LENGTH = 200  # of a block, however short it is
_MAX_PASSAGE_LENGTH = 5_000
_MAX_TITLE_LENGTH = 300


class Passage(NamedTuple):
    """A paragraph, field, list item or heading, still marked up."""

    text: str
    line: int
    titles: tuple[str, ...]
    """What it stands under, nearest first: parent items, the line that introduces it, headings."""
    is_item: bool = False


class Table(NamedTuple):
    rows: Grid
    titles: tuple[str, ...]


class Card(NamedTuple):
    first_headings: tuple[str, ...]
    """Two, because the first may be the publisher's name."""
    text: str
    blocks: tuple[Passage | Table, ...]


@lru_cache(maxsize=1)  # The size and the context are read from one card in turn.
def read_card(card: bytes) -> Card:
    body = _QUOTE_MARKS.sub("\n", "\n" + split_card(card)[1])[1:]
    lines = body.split("\n", _MAX_LINES)[:_MAX_LINES]
    text = "\n".join(line[:_MAX_LINE_LENGTH] for line in lines)[:_MAX_PARSED]
    outline, blocks, read = _Outline(), [], 0
    for block in _blocks(text, outline):
        blocks.append(block)
        read += _length(block)
        if read > _MAX_READ:
            break
    return Card(tuple(outline.headings[:2]), text, tuple(blocks))


def _length(block: Passage | Table) -> int:
    texts = [block.text] if isinstance(block, Passage) else [cell.text[:100] for row in block.rows for cell in row]
    return _MIN_BLOCK_LENGTH + sum(len(text) + 3 for text in (*texts, *block.titles))


class _Outline:
    """The headings, introducing line and list items that the reader is under."""

    def __init__(self) -> None:
        self._open: list[tuple[int, str]] = []
        self.headings: list[str] = []

    def titles(self) -> tuple[str, ...]:
        return tuple(title for _, title in reversed(self._open))

    def enter(self, text: str, depth: int) -> None:
        """Move to this passage, leaving whatever it ends."""
        while self._open and self._open[-1][0] >= depth:
            self._open.pop()
        title = text[-_MAX_TITLE_LENGTH:]
        if depth < _PARAGRAPH:
            self.headings.append(title)
            title = f"# {title}"
        self._open.append((depth, title))


@cache
def _parser(*, tables: bool) -> "MarkdownIt":
    """Blocks only. Tables double the parser's time, so they are first taken as paragraphs."""
    from markdown_it import MarkdownIt  # slow to load, and most commands read no card

    rules = ["table"] if tables else ["code", "fence", "hr", "list", "html_block", "heading", "lheading"]
    return MarkdownIt("zero", {"html": True}).enable(rules).disable(["inline", "text_join"])


def _blocks(source: str, outline: _Outline) -> Iterator[Passage | Table]:
    offsets = [0, *accumulate(len(line) + 1 for line in source.split("\n"))]
    done = 0  # An element can run on through the blocks that follow its own.
    for text, first, last, depth in _leaves(source):
        start, end = max(offsets[first], done), offsets[last]
        if start >= end:
            continue
        if start == offsets[first] and not _ELEMENT.search(text):
            yield from _text_blocks(text, first + 1, depth, outline)
            continue
        while opening := _ELEMENT.search(source, start, end):
            yield from _text_blocks(source[start : opening.start()], bisect_right(offsets, start), depth, outline)
            start = done = _end_of(opening)
            if (opening["tag"] or "").lower() == "table" and may_label_figure(table := source[opening.start() : done]):
                yield Table(html_grid(table, bisect_right(offsets, opening.start())), outline.titles())
        if start < len(source):
            rest = source[start : max(end, offsets[bisect_right(offsets, start)])]
            yield from _text_blocks(rest, bisect_right(offsets, start), depth, outline)
            done = start + len(rest)


def _leaves(source: str) -> Iterator[tuple[str, int, int, int]]:
    """Each heading, paragraph and piece of HTML, with the range of its lines and its depth in the outline."""
    rank = None
    for token in _parser(tables=False).parse(source):
        if token.type in ("inline", "html_block") and token.map:
            yield token.content, token.map[0], token.map[1], rank or _PARAGRAPH + token.level // 2
        rank = int(token.tag[1]) if token.type == "heading_open" else None


def _end_of(opening: re.Match[str]) -> int:
    """As in a browser, an element that is never closed takes the rest."""
    closing = re.compile(f"</{opening['tag']}>" if opening["tag"] else "-->", re.IGNORECASE)
    found = closing.search(opening.string, opening.start())
    return found.end() if found else len(opening.string)


def _text_blocks(text: str, line: int, depth: int, outline: _Outline) -> Iterator[Passage | Table]:
    """The statements of one paragraph, and the table that it may end in."""
    if "|" not in text or "\n" not in text:
        yield from _passages(text, line, depth, outline)
    elif may_hold_figure(text):
        tokens = _parser(tables=True).parse(without_idle_rows(text))
        for index, token in enumerate(tokens):
            if token.type == "table_open":
                yield Table(markdown_grid(islice(tokens, index, None), line), outline.titles())
            elif token.type == "paragraph_open" and token.map:
                yield from _passages(tokens[index + 1].content, line + token.map[0], depth, outline)


def _passages(text: str, line: int, depth: int, outline: _Outline) -> Iterator[Passage]:
    text, line = "\n" + text, line - 1
    marks = [None, *_STATEMENT.finditer(text)]
    starts = [mark.start() if mark else 0 for mark in marks]
    for mark, start, end in zip(marks, starts, [*starts[1:], len(text)], strict=True):
        written = text[start:end]
        if statement := written.strip():
            outline.enter(statement, _depth(statement, mark, depth))
            titles = outline.titles()[1:]
            has_figure = may_state_figure(statement) or (titles and may_give_length_for(titles[0], statement))
            if has_figure and not statement.startswith("|"):
                first_line = line + written.count("\n", 0, written.index(statement[0]))
                is_item = depth >= _ITEM or statement.startswith(_ITEM_MARKS)
                yield Passage(statement[:_MAX_PASSAGE_LENGTH], first_line, titles, is_item)
        line += written.count("\n")


def _depth(statement: str, mark: re.Match[str] | None, depth: int) -> int:
    """A field is an item of the paragraph before it. Inside HTML, the parser sees no headings or items."""
    if mark is None or depth < _PARAGRAPH:
        return depth
    if mark["rank"] or mark["hashes"]:
        return int(mark["rank"] or len(mark["hashes"]))
    introduces = statement.rstrip("*_").endswith((":", "：")) or len(statement) >= _MAX_TITLE_LENGTH
    return depth if introduces else max(depth, _ITEM)
