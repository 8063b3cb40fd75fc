"""The end of a refresh: its warnings, its summary, and the same for a GitHub Actions job's page."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from scraper.cli.output import complain, markdown, say
from scraper.cli.views.diff import as_markdown, as_text
from scraper.cli.views.layout import counted
from scraper.common.ids import key_of
from scraper.common.limits import MB
from scraper.common.units import show_billions
from scraper.dataset.diff import Diff
from scraper.dataset.overrides import CONFLICT
from scraper.refresh.report import Report, group_by_reason
from scraper.refresh.request import Request

_MAX_ROWS = 15
_MAX_WARNINGS = 40
# The page refuses a summary over 1 MiB.
_MAX_PAGE_ROWS = 150
_LARGE_BYTES = 50 * MB
_SKIP_LABELS = {
    "not_a_language_model": "not language models",
    "size": "outside the size limits",
    "age": "too old",
    "bad_input": "with bad files",
    "bad_id": "with an unusable id",
    "no_size": "of unknown size",
    "disabled": "disabled",
    "excluded": "excluded",
}


def summarise(report: Report, request: Request) -> None:
    warnings = [*_file_warnings(report, request), *_warnings(report)]
    if len(warnings) > _MAX_WARNINGS:
        warnings[_MAX_WARNINGS:] = [
            f"{len(warnings) - _MAX_WARNINGS} more warnings are in the dataset and the skip list."
        ]
    for warning in warnings:
        complain(warning)
    totals = list(_totals(report, request))
    for line in [*_changes(report, request, as_text, "In {}:".format, _MAX_ROWS), *totals]:
        say(line)
    if page := os.getenv("GITHUB_STEP_SUMMARY"):
        notes = [f"- {markdown(line)}" for line in [*totals, *warnings]]
        changes = _changes(report, request, as_markdown, lambda name: f"\n## In {markdown(name)}\n", _MAX_PAGE_ROWS)
        lines = ["## Refresh", "", *notes, "", *changes, ""]
        with Path(page).open("a", encoding="utf-8") as file:
            file.write("\n".join(lines))


def _changes(
    report: Report,
    request: Request,
    show: Callable[[Diff, Mapping[str, str], int], Iterator[str]],
    heading: Callable[[str], str],
    max_rows: int,
) -> Iterator[str]:
    if report.flat:
        yield heading(str(request.output))
    yield from show(report.diff, report.removal_reasons, max_rows)
    if report.flat:
        yield heading(str(request.flat))
        yield from show(
            report.flat.diff, {key_of(name): skip.reason for name, skip in report.flat.removed.items()}, max_rows
        )


def _file_warnings(report: Report, request: Request) -> Iterator[str]:
    if not request.dry_run and (size := request.output.stat().st_size) > _LARGE_BYTES:
        yield (
            f"{request.output} has grown to {size // MB} MB, and GitHub refuses a file of 100 MB; "
            "narrow the settings and --prune, or split the publishers between two datasets."
        )
    if flat := report.flat:
        for names, reason in group_by_reason({name: skip.reason for name, skip in flat.removed.items()}):
            yield f"Took {names} out of {request.flat}: {reason}."
        for names, reason in group_by_reason(flat.incomplete):
            yield f"Left {names} out of {request.flat}: {reason}."
        for names, reason in group_by_reason(flat.unconfirmed):
            yield f"Kept {names} unchanged in {request.flat}: {reason}."
        for model_id in flat.replaced_sizes:
            yield (
                f"A count replaces the manual size of {model_id} in {request.flat}. That size is kept in the "
                "record's provenance.unrecognised; to keep publishing it, put it in the overrides file."
            )


def _warnings(report: Report) -> Iterator[str]:
    for names, reason in group_by_reason(report.failures.failed_listings):
        yield f"Could not list the models of {names}: {reason}. Any records and copies of theirs are kept."
    for publisher in report.empty_listings:
        yield f"{publisher} lists no models; if it should, check the name's spelling."
    unrecorded = {name: reason for name, reason in report.failures.unread.items() if name not in report.stale}
    for names, reason in group_by_reason(unrecorded):
        yield f"Could not read {names}: {reason}."
    for names, reason in group_by_reason(report.stale):
        yield f"Kept {names} as stale: {reason}."
    yield from _jumps(report)
    notable = {
        skip.id: skip.reason
        for skip in report.skipped
        if skip.code in ("bad_input", "bad_id") or key_of(skip.id) in report.named
    }
    for names, reason in group_by_reason(notable):
        yield f"Skipped {names}: {reason}."
    for model_id in report.unused_overrides:
        yield f"The override for {model_id} matches no record; check its id, or give parameters_billion to add it."
    news = {entry.id for entry in report.diff.added} | {correction.id for correction in report.diff.corrected}
    for record in report.dataset.models:
        for warning in record.warnings:
            if warning.code == CONFLICT or (record.id in news and warning.code.endswith("_mismatch")):
                yield f"{record.id}: {warning.message} ({warning.code})"


def _jumps(report: Report) -> Iterator[str]:
    for correction in report.diff.corrected:
        for change in correction.changes:
            if correction.jump and change.field == "parameters_billion":
                old, new = show_billions(change.old), show_billions(change.new)
                yield f"The size of {correction.id} moved by more than 30%, from {old} to {new}."


def _count_changes(diff: Diff) -> str:
    return f"{len(diff.added):,} added, {len(diff.corrected):,} changed, {len(diff.removed):,} removed"


def _totals(report: Report, request: Request) -> Iterator[str]:
    metadata, place = report.dataset.metadata, f"{request.output}: " if report.flat else ""
    yield f"{place}{_count_changes(report.diff)}, {len(report.skipped):,} skipped, {len(report.stale):,} stale."
    if report.flat:
        yield f"{request.flat}: {_count_changes(report.flat.diff)}."
    if codes := Counter(skip.code for skip in report.skipped):
        kinds = ", ".join(f"{count:,} {_SKIP_LABELS[code]}" for code, count in codes.most_common())
        yield f"Skipped: {kinds}. The skip list beside the dataset has each reason."
    if report.unselected:
        yield f"Not refreshed, as the settings omit them: {report.unselected:,}. Pin them, or drop them with --prune."
    if report.failures.interrupted:
        yield "Interrupted: the next run carries on from here."
    elif report.failures.failed_listings:
        accounts = {*request.publishers, *request.quantizers}
        yield f"Publishers whose listing failed: {len(report.failures.failed_listings)} of {len(accounts)}."
    if copies := [len(record.copies) for record in report.dataset.models if record.copies]:
        yield f"Quantised copies: {sum(copies):,}, of {counted(len(copies), 'model')}."
    verb = "would hold" if request.dry_run else "holds"
    yield f"{request.output} {verb} {counted(metadata.count, 'model')}, with status {metadata.status}."
    if report.flat:
        yield f"{request.flat} {verb} {counted(len(report.flat.rows), 'model')}: those that the settings select."
