"""Make the dataset that ships with the project again, by a refresh of a partial copy of the Hub.

Usage: python -m scripts.build_dataset CORPUS [--output data/models.json]

The dataset keeps its models, and gains those that the default settings select. The models that those settings pin are
then read from the Hub itself. CORPUS holds:

    hub/rows.jsonl           rows of the Hub's listing
    hub/files/<org>/<name>/  configs, chat templates and cards; configs/, tail/, more/ and unscored/ may have more
    hub/gguf-files.json      by repository, the size of each GGUF file
    hub/sources.json         by repository, where its row and files were copied from
    catalogue.json           by id: `license`, `created` and `downloads`, for rows that lack them
    cards/<org>/<name>/      README.md, used only where cards.truth.json gives its `kind` as `hub-card`

Nothing is written unless every model keeps its record. The history is left alone, since the Hub has not changed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from scraper.dataset.atomic import write_files
from scraper.dataset.exports import render_files
from scraper.dataset.paths import DATASET
from scraper.dataset.read import read_dataset
from scraper.dataset.store import Store
from scraper.records.build import GATED, UNCONFIRMED
from scraper.schema.record import Dataset, Notice, Record
from scraper.settings.load import load_settings
from scripts.copied_hub import read_copied_models
from scripts.loopback_hub import LoopbackHub

NOT_COPIED = "config_not_copied"
_LEAST_ROWS_TO_NAME_A_SOURCE = 100


def refresh(folder: Path, pinned: list[str], *arguments: str, endpoint: str | None = None) -> None:
    (folder / "scraper.toml").write_text(f"pinned = {json.dumps(pinned)}\n", encoding="utf-8")
    options = ["--config", folder / "scraper.toml", "--output", folder / "models.json", "--cache-dir", folder / "cache"]
    # With a token, the figures of gated models would be published.
    environment = os.environ | {"HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"} | ({"HF_ENDPOINT": endpoint} if endpoint else {})
    command = [sys.executable, "-m", "scraper", "refresh", "--strict", *map(str, options), *arguments]
    run = subprocess.run(command, capture_output=True, text=True, env=environment)
    if run.returncode:
        sys.exit(f"Nothing was written, because a refresh failed:\n{run.stdout}{run.stderr}")


def as_copied(record: Record) -> Record:
    """The stand-in's refusals say nothing about the real repository."""
    if record.revision:
        return record
    return record.model_copy(update={"warnings": [_reworded(warning, record) for warning in record.warnings]})


def _reworded(warning: Notice, record: Record) -> Notice:
    lack = "Its config is not among the public copies that this dataset was made from"
    if warning.code == GATED:
        return Notice(code=NOT_COPIED, message=f"{lack}, so its shapes are unknown until a refresh.")
    if warning.code == UNCONFIRMED and record.counts.estimated:
        return Notice(code=NOT_COPIED, message=f"{lack}. {record.counts.estimated.assumptions[-1]}")
    if warning.code == "weights_unreadable" and "gated" in warning.message:
        return Notice(
            code=warning.code, message="Only the names and sizes of its GGUF files were copied, and no header."
        )
    return warning


def describe_source(corpus: Path, dates: list[str], read_from_hub: int) -> str:
    sources = json.loads((corpus / "hub/sources.json").read_bytes()).values()
    rows = Counter(name for source in sources for name in source.get("row", []) if name.count("/") == 1)
    named = ", ".join(name for name, count in rows.most_common() if count >= _LEAST_ROWS_TO_NAME_A_SOURCE)
    return (
        f"Computed from public copies of the Hugging Face Hub's rows and files, the newest from {dates[-1][:10]}, "
        f"except for {read_from_hub} models read from the Hub itself. Most rows are from {named} on GitHub, and the "
        "files from many other projects. GGUF sizes of a GiB or more are rounded to 0.1 GiB. Downloads, likes and "
        "prices are as of the day on which each row was copied. The first refresh replaces these records."
    )


def build(corpus: Path, output: Path, pinned: list[str]) -> Dataset:
    store = Store(output)
    kept = [record.id for record in store.records if record.id not in pinned]
    with tempfile.TemporaryDirectory() as scratch, LoopbackHub() as hub:
        hub.models = {model.id: model for model in read_copied_models(corpus)}
        refresh(Path(scratch), kept, endpoint=hub.url)
        if pinned:
            refresh(Path(scratch), pinned, *(f"--model={model_id}" for model_id in pinned))
        records = list(map(as_copied, read_dataset(Path(scratch, "models.json")).models))
    if lost := set(kept) - {record.id for record in records}:
        sys.exit(f"Nothing was written, because these would be lost: {', '.join(sorted(lost))}.")
    dates = sorted(filter(None, (model.fields.get("lastModified") for model in hub.models.values())))
    dataset = store.assemble(records, partial=False, source=describe_source(corpus, dates, len(pinned)))
    # Readers are told the age of the facts, and not of this build.
    metadata = dataset.metadata.model_copy(update={"updated_at": f"{dates[-1][:19]}Z"})
    dataset = dataset.model_copy(update={"metadata": metadata})
    write_files({output.with_name(name): content for name, content in render_files(dataset, output.name).items()})
    return dataset


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--output", type=Path, default=DATASET)
    arguments = parser.parse_args()
    try:
        records = build(arguments.corpus, arguments.output, load_settings().pinned).models
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}.")
    print(f"Records: {len(records)}")
    for key in ("license", "created_at", "structure", "copies", "hosted"):
        print(f"  with {key}: {sum(bool(getattr(record, key)) for record in records)}")
    print(f"  with both license and created_at: {sum(bool(each.license and each.created_at) for each in records)}")


if __name__ == "__main__":
    main()
