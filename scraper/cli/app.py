"""The program, and the options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from scraper.cli.version import VERSION
from scraper.dataset.paths import DATASET, DATASET_VARIABLE, OVERRIDES_NAME

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"model-census {VERSION}")
        raise typer.Exit


Version = Annotated[bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")]
DATASET_HELP = f"Default: {DATASET_VARIABLE}, {DATASET}, or else the one that came with the package."
DatasetLocation = Annotated[
    str | None,
    Option("--dataset", metavar="FILE|URL", help=DATASET_HELP),
]
Model = Annotated[str, Argument(metavar="MODEL", help="A Hub id, a Hub URL, a folder, a config or a GGUF file.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
VerifyWeights = Annotated[bool, Option("--verify-weights", help="Count from the weights' headers too.")]
Overrides = Annotated[
    Path | None, Option(metavar="FILE", help=f"Corrections. Default: {OVERRIDES_NAME} beside the dataset.")
]
