"""The counts that tables state."""

from collections.abc import Iterator

from scraper.cards.blocks import Table
from scraper.cards.claims import Claim, Count
from scraper.cards.cues import may_label_count
from scraper.cards.figures import Figure, as_pair, find_figures
from scraper.cards.grids import Cell
from scraper.cards.labels import Label, Role, only_links, read_label
from scraper.cards.markup import plain
from scraper.cards.names import Identity
from scraper.cards.prose import prose_claims
from scraper.cards.tables import Field, as_passages, entries, text_of

_FOOTNOTE_MARKS = ("†", "‡", "<sup>")
_MAX_FIELDS = 3
_MAX_VALUE_LENGTH = 100


def table_claims(table: Table, identity: Identity) -> Iterator[Claim]:
    for entry in entries(table, identity, _labels):
        is_clear = entry.is_named or any(field.label.role is not Role.UNKNOWN for field in entry.fields)
        if is_clear and (counts := _counts(entry.fields)):
            # A footnote on a label usually says what the count leaves out.
            explicit = not any(mark in field.head.text for field in entry.fields for mark in _FOOTNOTE_MARKS)
            yield Claim(entry.kinship, counts.get(Role.TOTAL), counts.get(Role.ACTIVE), explicit)
    for passage in as_passages(table, may_label_count):
        if read_label(passage.text.partition(":")[0]) is None:
            yield from prose_claims(passage, identity)


def _labels(heads: list[Cell]) -> dict[int, Label]:
    if not may_label_count("".join(cell.text for cell in heads)):
        return {}
    texts = {place: text_of(cell) for place, cell in enumerate(heads) if may_label_count(cell.text)}
    labels = {place: label for place, text in texts.items() if (label := read_label(text))}
    # "Total" alone could be of anything, but beside "Active" it is of parameters.
    if all(label.role is not Role.ACTIVE for label in labels.values()):
        labels = {place: label for place, label in labels.items() if texts[place].lower() != "total"}
    # Beside "Parameters", "Size" heads names or bytes.
    has_count = any(label.role in (Role.TOTAL, Role.COUNT) for label in labels.values())
    useless = (Role.PARTIAL, Role.UNKNOWN) if has_count else (Role.PARTIAL,)
    return {place: label for place, label in labels.items() if label.role not in useless}


def _counts(fields: list[Field[Label]]) -> dict[Role, Count]:
    counts: dict[Role, Count] = {}
    for label, _, cell in sorted(fields, key=lambda field: field.label.role)[:_MAX_FIELDS]:
        text = plain(cell.text)[:_MAX_VALUE_LENGTH]
        for figure in _cell_figures(text, label):
            line = cell.line + text.count("\n", 0, figure.start)
            counts.setdefault(figure.role, Count(figure.value, figure.text, line))
    return counts


def _cell_figures(text: str, label: Label) -> list[Figure]:
    """The total and the active count in a cell, by its own words or else by its label."""
    figures = find_figures(text, label.unit)
    if not figures or (figures[0].role is Role.UNKNOWN and not only_links(text[: figures[0].start])):
        return []
    if label.role is Role.UNKNOWN and figures[0].value < 10**9:
        return []  # Under "Size", 440M may well be bytes.
    if pair := as_pair(text, figures, label):
        return pair
    if [figure.role for figure in figures] == [Role.UNKNOWN] * 2 and max(figures).value < 1.3 * min(figures).value:
        figures = [max(figures, key=lambda figure: len(figure.text))]  # "1B (1.23B)"
    is_active = label.role is Role.ACTIVE and not (label.paired and len(figures) > 1)
    unlabelled = [figure for figure in figures if figure.role in (Role.UNKNOWN, Role.COUNT)]
    if len(unlabelled) > 1:  # "41B (40B backbone + 1B head)"
        unlabelled = [figure for figure in unlabelled if "(" not in text[: figure.start]]
    labelled = [figure for figure in figures if figure.role in (Role.TOTAL, Role.ACTIVE)]
    return labelled + (
        [unlabelled[0]._replace(role=Role.ACTIVE if is_active else Role.TOTAL)] if len(unlabelled) == 1 else []
    )
