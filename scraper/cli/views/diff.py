"""A `Diff` as lines of text or Markdown."""

from collections.abc import Iterator, Mapping
from itertools import islice

from scraper.cli.output import markdown
from scraper.common.ids import key_of
from scraper.common.units import show_billions
from scraper.dataset.diff import Correction, Diff, Entry, describe_changes


def as_text(diff: Diff, removal_reasons: Mapping[str, str] | None = None, max_rows: int | None = None) -> Iterator[str]:
    for title, count, rows in _sections(diff, removal_reasons or {}):
        yield f"{title} ({count:,}):"
        yield from (f"  {name}: {detail}" for name, detail in islice(rows, max_rows))
        if max_rows and count > max_rows:
            yield f"  and {count - max_rows:,} more"
    if not (diff.added or diff.removed or diff.corrected):
        yield "No models were added, removed or corrected."


def as_markdown(
    diff: Diff, removal_reasons: Mapping[str, str] | None = None, max_rows: int | None = None
) -> Iterator[str]:
    for title, count, rows in _sections(diff, removal_reasons or {}):
        yield from (f"### {title} ({count:,})", "", "| Model | Details |", "|---|---|")
        yield from (f"| {markdown(name)} | {markdown(detail)} |" for name, detail in islice(rows, max_rows))
        if max_rows and count > max_rows:
            yield f"| and {count - max_rows:,} more | |"
        yield ""
    if not (diff.added or diff.removed or diff.corrected):
        yield "No models were added, removed or corrected."


def _sections(diff: Diff, reasons: Mapping[str, str]) -> list[tuple[str, int, Iterator[tuple[str, str]]]]:
    removed = ((entry.id, reasons.get(key_of(entry.id)) or _describe_entry(entry)) for entry in diff.removed)
    renamed = [fix for fix in diff.corrected if fix.renamed_from]
    corrected = [fix for fix in diff.corrected if not fix.renamed_from]
    sections = [
        ("Added", len(diff.added), ((entry.id, _describe_entry(entry)) for entry in diff.added)),
        ("Removed", len(diff.removed), removed),
        ("Renamed", len(renamed), ((str(fix.renamed_from), _describe_correction(fix)) for fix in renamed)),
        ("Corrected", len(corrected), ((fix.id, _describe_correction(fix)) for fix in corrected)),
    ]
    return [section for section in sections if section[1]]


def _describe_entry(entry: Entry) -> str:
    return show_billions(entry.parameters_billion) + (f", {entry.param_source}" if entry.param_source else "")


def _describe_correction(correction: Correction) -> str:
    parts = [
        f"renamed to {correction.id}" if correction.renamed_from else "",
        "the size moved by more than 30%" if correction.jump else "",
        describe_changes([change for change in correction.changes if change.field != "id"]),
    ]
    return "; ".join(filter(None, parts))
