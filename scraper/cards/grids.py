"""A Markdown or HTML table as rows of cells."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from scraper.cards.cues import may_hold_figure, may_label_figure
from scraper.cards.markup import without_comments

if TYPE_CHECKING:
    from markdown_it.token import Token

# html.parser takes quadratic time on unclosed tags, and ten times as long as this on real tables.
_ROW_OR_CELL = re.compile(r"<(tr|td|th)\b([^<>]*+)>", re.IGNORECASE)
_SPAN = re.compile(r"(col|row)span=[\"']?(\d{1,4})")
MAX_COLUMNS = 40
MAX_ROWS = 500
_MAX_CELL_LENGTH = 600


class Cell(NamedTuple):
    text: str
    """Still marked up."""
    line: int


Grid = list[list[Cell]]


def markdown_grid(tokens: Iterable["Token"], first_line: int) -> Grid:
    """The table with which the tokens start."""
    rows: Grid = []
    for token in tokens:
        if token.type == "table_close":
            break
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline" and token.map:
            rows[-1].append(Cell(token.content[:_MAX_CELL_LENGTH], first_line + token.map[0]))
    return rows


def html_grid(table: str, line: int) -> Grid:
    """A cell that spans rows or columns stands in every place that it covers."""
    before, *pieces = _ROW_OR_CELL.split(without_comments(table))
    line += before.count("\n")
    rows: Grid = [[]]
    hanging: dict[int, tuple[Cell, int]] = {}  # by column: a cell from a row above, and the last row that it covers
    for tag, attributes, text in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        line += attributes.count("\n")
        row = rows[-1]
        if tag.lower() != "tr":
            while len(row) in hanging and hanging[len(row)][1] >= len(rows):
                row.append(hanging[len(row)][0])
            spans = {kind: int(span) for kind, span in _SPAN.findall(attributes)} if "span" in attributes else {}
            for _ in range(min(spans.get("col", 1), MAX_COLUMNS - len(row))):
                row.append(Cell(text[:_MAX_CELL_LENGTH], line))
                if "row" in spans:
                    hanging[len(row) - 1] = row[-1], len(rows) + spans["row"] - 1
        elif len(rows) == MAX_ROWS:
            break
        elif row:
            rows.append([])
        line += text.count("\n")
    return [row for row in rows if row]


def without_idle_rows(table: str) -> str:
    """Unless labels head the columns, the rows below the last label are only benchmark results."""
    rows = ["|".join(row.split("|", MAX_COLUMNS)[:MAX_COLUMNS]) for row in table.split("\n")[:MAX_ROWS]]
    rule = next((index for index, row in enumerate(rows) if "-" in row and not row.strip(" \t|:-")), 0)
    if not rule:
        return "\n".join(rows)
    # A rule with too few or too many cells is a common slip, which leaves no doubt about the table.
    header = rows[rule - 1].strip().removeprefix("|").removesuffix("|")
    columns = header.replace("\\|", "").count("|") + 1
    rows[rule] = "|-" * columns
    if not may_label_figure("".join(rows[rule - 1 : rule + 2])):
        while len(rows) > rule + 1 and not may_hold_figure(rows[-1]):
            rows.pop()
    return "\n".join(rows)
