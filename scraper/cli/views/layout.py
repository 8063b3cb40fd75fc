"""What the terminal reports share: a page of titled tables, and numbers as people read them."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Literal

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.progress_bar import ProgressBar
from rich.rule import Rule
from rich.segment import Segment
from rich.table import Column, Table
from rich.text import Text

from scraper.common.text import printable
from scraper.common.units import GIB

ACCENT = "cyan"
_WIDEST = 100
_WIDEST_FIGURE = 30
_BAR_WIDTH = 10
_LONGEST_PATH = 4096
_SHELL_WORD = re.compile(r"""(?:[^\s'"]|'[^']*'|"[^"]*")+""")
_PREFIXES = ("", "k", "M", "G", "T", "P", "E")


class Command:
    """A shell command that can be pasted. Its lines end in backslashes, and no word is folded: print it uncropped."""

    def __init__(self, command: str) -> None:
        self._options: list[str] = []
        for word in _SHELL_WORD.findall(command):
            quoted = printable(word, _LONGEST_PATH)
            if word.startswith("--") or not self._options:
                self._options.append(quoted)
            else:
                self._options[-1] += f" {quoted}"

    def lines(self, width: int) -> list[str]:
        lines = [f"  {self._options[0]}"]
        for option in self._options[1:]:
            if cell_len(f"{lines[-1]} {option} \\") <= width:
                lines[-1] += f" {option}"
            else:
                lines[-1] += " \\"
                lines.append(f"    {option}")
        return lines


class Page:
    """Sections with a blank line between them, in characters that the output can encode."""

    def __init__(self, *sections: RenderableType | Command | None) -> None:
        self._sections = [section for section in sections if section is not None]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        options = options.update_width(min(options.max_width, _WIDEST))
        for index, section in enumerate(self._sections):
            if index:
                yield Segment.line()
            if isinstance(section, Command):
                lines = [[Segment(line)] for line in section.lines(options.max_width)]
            else:
                lines = console.render_lines(section, options, pad=False)
            for line in lines:
                length = cell_len("".join(segment.text for segment in line).rstrip())
                for text, style, _ in Segment.adjust_line_length(line, length):
                    yield Segment(text.encode(options.encoding, "replace").decode(options.encoding), style)
                yield Segment.line()


def plain(words: str, style: str = "") -> Text:
    """Text that rich won't read as markup and that can't steer the terminal."""
    return Text(printable(words), style=style, overflow="fold", no_wrap=False)


def section(title: str, *parts: RenderableType) -> Group:
    return Group(Rule(plain(title, f"bold {ACCENT}"), align="left", style="dim"), *parts)


def label(header: str = "", style: str = "") -> Column:
    """A column of words, the first to wrap when the line is short of room."""
    return Column(header, style=style, overflow="fold")


def figure(header: str = "", justify: Literal["left", "right"] = "right") -> Column:
    """A column of numbers, which keeps its width."""
    return Column(header, justify=justify, overflow="fold", no_wrap=True, max_width=_WIDEST_FIGURE)


class Listing:
    """A borderless table whose strings are plain text. A cell too long for its column folds and loses nothing."""

    def __init__(self, *columns: Column) -> None:
        headed = any(column.header for column in columns)
        self._table = Table(*columns, box=None, show_header=headed, header_style="dim", pad_edge=False)

    def add_row(self, *cells: RenderableType, style: str | None = None) -> None:
        self._table.add_row(*(plain(cell) if isinstance(cell, str) else cell for cell in cells), style=style)

    def __rich__(self) -> Table:
        return self._table


def bullets(lines: Iterable[str]) -> Table:
    listing = Table.grid(Column(), label(), padding=(0, 1))
    for line in lines:
        listing.add_row("-", plain(line))
    return listing


def bar(part: float, whole: float) -> ProgressBar:
    return ProgressBar(whole or 1, part, width=_BAR_WIDTH, complete_style=ACCENT, finished_style=ACCENT)


def percent(part: float, whole: float) -> str:
    share = part / whole if whole else 0
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def exact(number: float | None) -> str:
    return "unknown" if number is None else f"{number:,}"


def rounded(number: float) -> str:
    """Three significant digits, or all the whole ones."""
    return f"{number:,.0f}" if number >= 100 else f"{Decimal(f'{number:.3g}'):f}"


def metric(number: float | None, unit: str) -> str:
    """`141 GB` or `2.42 GFLOP`, in powers of 1,000."""
    if number is None:
        return "unknown"
    power = sum(number >= 999.5 * 1000**step for step in range(len(_PREFIXES) - 1))
    return f"{rounded(number / 1000**power)} {_PREFIXES[power]}{unit}"


def gib(size: float) -> str:
    return f"{size / GIB:,.2f} GiB"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    return f"{rounded(seconds)} s" if seconds >= 0.9995 else f"{rounded(1000 * seconds)} ms"


def requests_a_second(rate: float) -> str:
    return f"{rounded(rate)} request{'' if rounded(rate) == '1' else 's'} a second"


def dollars(amount: float) -> str:
    if amount >= 1000:
        return f"${amount:,.0f}"
    return f"${amount:,.2f}" if amount >= 0.1 else f"${amount:.2g}"
