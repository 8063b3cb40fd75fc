"""Blanks the lines that can't bear on any figure, because the parser's time goes by the line."""

from scraper.cards.cues import has_cue, may_hold_figure, may_label_figure
from scraper.cards.grids import MAX_COLUMNS, MAX_ROWS

# Besides fences, these bear on what follows them: other kinds of heading, and the ends of elements.
_FAR_REACHING = (
    "<!--",
    "-->",
    "pre>",
    "<pre",
    "table>",
    "<table",
    "script>",
    "<script",
    "style>",
    "<style",
    "<h",
    "\n==",
    "\n--",
)
_ITEM_STARTS = tuple("-*+ \t123456789")


def thinned(source: str) -> str:
    """Every line keeps its number. What follows the last figure goes altogether."""
    sections = [_thinned_section(section) for section in source.split("\n#")]
    while sections and not sections[-1][1]:
        sections.pop()
    return "\n#".join(text for text, _ in sections)


def without_idle_rows(table: str) -> str:
    """Unless labels head the columns, the rows below the last label are only benchmark results."""
    rows = ["|".join(row.split("|", MAX_COLUMNS)[:MAX_COLUMNS]) for row in table.split("\n")[:MAX_ROWS]]
    rule = next((index for index, row in enumerate(rows) if "-" in row and not row.strip(" \t|:-")), 0)
    if not rule:
        return "\n".join(rows)
    # A rule with too few or too many cells is a common slip, which leaves no doubt about the table.
    rows[rule] = "|-" * len(rows[rule - 1].strip().removeprefix("|").removesuffix("|").replace("\\|", "").split("|"))
    if not may_label_figure("".join(rows[rule - 1 : rule + 2])):
        while len(rows) > rule + 1 and not may_hold_figure(rows[-1]):
            rows.pop()
    return "\n".join(rows)


def _thinned_section(section: str) -> tuple[str, bool]:
    """Also whether it may hold a figure."""
    if not has_cue(section):
        return _blanked(section, is_first=True), False
    if "<table" in section.lower() and may_label_figure(section):  # Its cells may be paragraphs apart.
        return section, True
    paragraphs = section.split("\n\n")
    is_wanted, any_figure = False, False
    for index, paragraph in reversed(list(enumerate(paragraphs))):
        has_figure = may_hold_figure(paragraph)
        if not (has_figure or is_wanted):
            paragraphs[index] = _blanked(paragraph, is_first=index == 0)
        # A figure is read in the light of the paragraph before it, or before its list.
        is_wanted = has_figure or (is_wanted and paragraph.lstrip("\n")[:1] in ("", "<", *_ITEM_STARTS))
        any_figure |= has_figure
    return "\n\n".join(paragraphs), any_figure


def _blanked(text: str, *, is_first: bool) -> str:
    if ("<" in text or "\n=" in text or "--" in text) and any(map(text.lower().__contains__, _FAR_REACHING)):
        return text
    heading, *lines = text.split("\n") if is_first else ("", *text.split("\n"))
    kept = "\n".join([line if "```" in line or "~~~" in line else "" for line in lines])
    return f"{heading}\n{kept}" if is_first and lines else heading + kept
