"""Files as a release wrote them must open whole for ever. Never regenerate these; add a folder for each new version."""

import json
import shutil
from pathlib import Path

import pytest

from scraper.dataset.locate import open_history
from scraper.dataset.overrides import load_overrides
from scraper.dataset.read import parse_dataset
from scraper.dataset.store import Store
from scraper.settings.load import load_settings
from tests.samples import model

# By the releases 03a03aa, 1449f5d and 29bfb6b.
RELEASES = sorted(Path(__file__).parent.glob("version-*"))
WITH_HISTORY = [folder for folder in RELEASES if (folder / "changes.jsonl").exists()]
WITH_ABSENT = Path(__file__).parent / "version-1-with-absent"


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)
def test_stored_files_open_whole(folder):
    store = Store(folder / "models.json")
    for name, entries in (("models.json", store.records), ("skipped.json", store.skips)):
        stored = json.loads((folder / name).read_bytes())["models"]
        assert stored
        assert holds([entry.model_dump(mode="json") for entry in entries], stored)
    assert load_overrides(folder / "overrides.json", beside=folder)["acme/closed"].parameters_billion == 218
    assert load_settings(folder / "scraper.toml").max_params == 10**12


@pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)
def test_a_refresh_takes_them_for_its_own_and_loses_nothing(project, hub, folder):
    shutil.copytree(folder, project.output.parent)
    before, history = project.records, project.files.get("changes.jsonl", b"")
    for name in ("acme/seven", "acme/second", "acme/gated", "acme/duplicate"):
        hub.add(model(name))
    project.run("--strict", "--config", folder / "scraper.toml")
    project.run("validate")
    for name, record in before.items():
        kept = {key: record[key] for key in ("aliases", "notes", "tier") if key in record}
        assert holds(project.records[name], kept)
    assert project.files["changes.jsonl"].startswith(history)


@pytest.mark.parametrize("folder", WITH_HISTORY, ids=lambda folder: folder.name)
def test_a_stored_history_opens_whole(folder):
    lines = (folder / "changes.jsonl").read_bytes().splitlines()
    events = [event.model_dump(mode="json") for event in open_history(folder)]
    assert holds(events, list(map(json.loads, lines)))
    assert {event["change"] for event in events} == {"added", "renamed", "removed"}


def test_a_model_that_was_stored_as_absent_opens_whole_and_returns_with_its_own_keys(project, hub):
    stored = json.loads((WITH_ABSENT / "absent.json").read_bytes())["models"]
    assert holds([record.model_dump(mode="json") for record in Store(WITH_ABSENT / "models.json").absent], stored)
    shutil.copytree(WITH_ABSENT, project.output.parent)
    for name in ("acme/seven", "acme/second", "acme/private"):
        hub.add(model(name))
    project.run()
    assert project.records["acme/private"]["tier"] == 3


def test_a_persons_own_key_that_is_now_one_of_ours_is_kept():
    document = json.loads((Path(__file__).parent / "version-1-with-history/models.json").read_bytes())
    own = {"copies": ["nas-1", "nas-2"], "loading": "slow", "conversational": "mostly"}
    document["models"][0] |= own
    record = parse_dataset(json.dumps(document).encode(), "it").models[0]
    assert (record.copies, record.provenance.unrecognised) == ([], own)
