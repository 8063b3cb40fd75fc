"""The commands that make, check and publish a dataset."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from scraper.cli.app import AsJson, DatasetLocation, Overrides, VerifyWeights, Version, app
from scraper.cli.output import complain, say, tell
from scraper.common.errors import CensusError, UsageError
from scraper.dataset.paths import DATASET, DATASET_VARIABLE, local_dataset

EXIT_PARTIAL = 3
EXIT_INTERRUPTED = 130


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"


@app.callback(
    invoke_without_command=True,
    help="Exact sizes of open language models, as one JSON file. With no command, this is `refresh`.",
)
@app.command()
def refresh(
    context: typer.Context,
    output: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help=f"The dataset to update, or FOLDER/ for it. Default: {DATASET_VARIABLE}, or else {DATASET}.",
        ),
    ] = None,
    flat: Annotated[Path | None, Option(metavar="FILE", help="Also keep a site's flat file up to date.")] = None,
    model: Annotated[list[str] | None, Option(metavar="ID", help="Refresh only this model. Repeats.")] = None,
    author: Annotated[list[str] | None, Option(metavar="NAME", help="Refresh only this publisher. Repeats.")] = None,
    from_dir: Annotated[Path | None, Option(metavar="DIR", help="Read DIR/<org>/<name>/ instead of the Hub.")] = None,
    min_params: Annotated[str | None, Option(metavar="SIZE", help="Such as 70B; 0 lifts the default.")] = None,
    max_params: Annotated[str | None, Option(metavar="SIZE", help="Such as 1T.")] = None,
    since: Annotated[str | None, Option(metavar="WHEN", help="Only newer models: 2025-01-31 or 730d.")] = None,
    config: Annotated[Path | None, Option(metavar="FILE", help="Settings. Default: scraper.toml if present.")] = None,
    overrides: Overrides = None,
    cache_dir: Annotated[Path | None, Option(metavar="DIR", help="Default: model-census in your cache folder.")] = None,
    patience: Annotated[float | None, Option(metavar="SECONDS", help="How long to retry a failing Hub.")] = None,
    source: Annotated[str | None, Option(metavar="TEXT", help="What to say in metadata.source.")] = None,
    verify_weights: VerifyWeights = False,
    full: Annotated[bool, Option("--full", help="Refetch everything.")] = False,
    prune: Annotated[bool, Option("--prune", help="Drop the records that are no longer selected.")] = False,
    allow_removals: Annotated[bool, Option("--allow-removals", help="Let over a tenth of the records go.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Write nothing.")] = False,
    strict: Annotated[bool, Option("--strict", help="Exit 3 if the result is partial.")] = False,
    version: Version = False,
) -> None:
    """Update the dataset from the Hub."""
    if context.invoked_subcommand:
        return _refuse_options_before_command(context)
    from scraper.cli.progress import show_progress
    from scraper.cli.summary import summarise
    from scraper.dataset.overrides import load_overrides
    from scraper.refresh.request import Request, read_flags, read_names, read_output
    from scraper.refresh.run import refresh as run_refresh
    from scraper.settings.load import load_settings

    models, authors = read_names(model or [], author or [], of_folders=from_dir is not None)
    dataset = local_dataset() if output is None else read_output(output)
    settings = load_settings(config, patience_seconds=patience)
    flat = flat or settings.flat
    request = Request(
        output=dataset,
        settings=settings,
        overrides=load_overrides(overrides, beside=dataset, flat=flat),
        flags=read_flags(min_params=min_params, max_params=max_params, since=since),
        models=models,
        authors=authors,
        flat=flat,
        from_dir=from_dir,
        cache_dir=cache_dir,
        source=source,
        verify_weights=verify_weights,
        full=full,
        prune=prune,
        dry_run=dry_run,
        allow_removals=allow_removals,
    )
    with show_progress() as observer:
        report = run_refresh(request, observer)
    summarise(report, request)
    if report.failures.interrupted:
        raise typer.Exit(EXIT_INTERRUPTED)
    raise typer.Exit(EXIT_PARTIAL if strict and report.is_partial else 0)


@app.command()
def validate(file: Annotated[Path | None, Argument(metavar="[FILE]")] = None) -> None:
    """Check a dataset, and name each record and field at fault."""
    from scraper.dataset.read import find_faults

    file = file or local_dataset()
    file = file / DATASET.name if file.is_dir() else file
    faults = find_faults(file)
    for fault in faults:
        complain(fault, level="error")
    if faults:
        raise CensusError(f"{file} is not a valid dataset; repair it, or restore it from git.")
    say(f"{file} is a valid dataset.")


@app.command()
def diff(
    old: Annotated[str | None, Argument(metavar="[OLD]")] = None,
    new: Annotated[str | None, Argument(metavar="[NEW]")] = None,
    since: Annotated[
        str | None, Option(metavar="WHEN", help="Such as 7d or 2025-01-31: read the history, in place of OLD and NEW.")
    ] = None,
    dataset: DatasetLocation = None,
    form: Annotated[Format, Option("--format", case_sensitive=False, help="How to print it.")] = Format.TEXT,
    as_json: AsJson = False,
) -> None:
    """Show the models added, removed, renamed and corrected: between two datasets, or since a day."""
    from scraper.cli.views.diff import as_markdown, as_text
    from scraper.common.units import parse_since
    from scraper.dataset.dates import start_of
    from scraper.dataset.diff import compare
    from scraper.dataset.history import changes_since
    from scraper.dataset.locate import open_dataset, open_history

    reasons: dict[str, str] = {}
    if old and new and since is None and dataset is None:
        difference = compare(*(open_dataset(each, lambda _: None).models for each in (old, new)))
    elif since is not None and not old:
        try:
            start = start_of(parse_since(since))
        except ValueError as error:
            raise UsageError(f"--since: {error}.") from None
        if (history := open_history(dataset)) is None:
            raise CensusError("That dataset has no history beside it; run a refresh, or name another with --dataset.")
        difference, reasons = changes_since(history, start)
    else:
        raise UsageError("Give two datasets, as in diff OLD NEW, or else a time, as in diff --since 7d.")
    if as_json or form is Format.JSON:
        print(difference.model_dump_json(indent=2, ensure_ascii=True))
    else:
        for line in (as_markdown if form is Format.MARKDOWN else as_text)(difference, reasons):
            say(line)


@app.command()
def site(
    out: Annotated[Path, Option(metavar="DIR", help="Where to write the page.")],
    dataset: DatasetLocation = None,
    base_url: Annotated[str | None, Option(metavar="URL", help="Where it will be served, for the feed.")] = None,
) -> None:
    """Build the static explorer and API."""
    from scraper.dataset.locate import open_dataset, open_history
    from scraper.site import build_site

    build_site(open_dataset(dataset, tell), out, history=open_history(dataset) or (), base_url=base_url)
    say(f"Wrote the explorer to {out}. To see it: python -m http.server --directory {out}")


def _refuse_options_before_command(context: typer.Context) -> None:
    for name in context.params:
        if (origin := context.get_parameter_source(name)) and origin.name == "COMMANDLINE":
            raise UsageError(f"Put --{name.replace('_', '-')} after the command {context.invoked_subcommand}.")
