"""Datasets in one folder share no history, skip list or list of absent models."""

import json
import shutil
from pathlib import Path

import pytest

from tests.samples import model

RELEASED = Path(__file__).parent / "version-1-with-absent"
SIDE_FILES = ("changes.jsonl", "skipped.json", "absent.json")


def refresh(project, name, publisher):
    project.configure(publishers=[publisher])
    project.run("--output", f"data/{name}")


def publishers_in(project, name):
    return {publisher for publisher in ("acme", "beta") if f'"{publisher}/'.encode() in project.files[name]}


@pytest.mark.parametrize(
    ("first", "second", "prefixes"),
    [
        ("models.json", "large.json", ("", "large.")),
        ("large.json", "models.json", ("large.", "")),
        ("small.json", "large.json", ("", "large.")),
        ("small.data", "large.json", ("", "large.")),
    ],
)
def test_each_has_its_own(project, hub, first, second, prefixes):
    datasets = {"acme": first, "beta": second}
    for publisher, name in datasets.items():
        hub.add(model(f"{publisher}/stays"))
        hub.add(model(f"{publisher}/goes"))
        hub.add(model(f"{publisher}/paints", pipeline_tag="text-to-image"))
        refresh(project, name, publisher)
    for publisher, name in datasets.items():
        del hub.models[f"{publisher}/goes"]
        refresh(project, name, publisher)
    for (publisher, name), prefix in zip(datasets.items(), prefixes, strict=True):
        assert [publishers_in(project, prefix + each) for each in SIDE_FILES] == [{publisher}] * 3
        diff = json.loads(project.run("diff", "--since", "7d", "--dataset", f"data/{name}", "--json").out)
        assert [entry["id"] for entry in diff["added"]] == [f"{publisher}/stays"]


@pytest.mark.parametrize("shared", [False, True])
def test_what_a_release_stored_for_a_dataset_of_another_name_is_still_read(project, hub, shared):
    shutil.copytree(RELEASED, "data")
    for ending in (".json", ".slim.json"):
        (shutil.copy if shared else shutil.move)(f"data/models{ending}", f"data/large{ending}")
    before = project.files
    for name in ("acme/seven", "acme/second", "acme/private"):
        hub.add(model(name))
    assert "acme/second" in project.run("diff", "--since", "2020-01-01", "--dataset", "data/large.json").out
    refresh(project, "large.json", "acme")
    records = {record["id"]: record for record in json.loads(project.files["large.json"])["models"]}
    assert records["acme/private"]["tier"] == 3
    assert project.files["large.changes.jsonl" if shared else "changes.jsonl"].startswith(before["changes.jsonl"])
    assert [project.files[name] == before[name] for name in SIDE_FILES] == [shared] * 3


def test_flat_files_of_one_name_keep_their_own_keys_apart(project, hub):
    hub.add(model("acme/stays"))
    hub.add(model("acme/leaves"))

    def run(name):
        project.run("--output", f"data/{name}.json", "--flat", f"{name}/list.json")

    for name in ("models", "large"):
        Path(name).mkdir()
        Path(name, "list.json").write_text(json.dumps([{"id": "acme/leaves", "site": name}]))
    for entries in ([], [{"id": "acme/leaves", "exclude": True}], []):
        project.override(*entries)
        run("models")
        run("large")
    for name in ("models", "large"):
        rows = {row["id"]: row for row in json.loads(Path(name, "list.json").read_bytes())}
        assert rows["acme/leaves"]["site"] == name


def test_each_gets_the_left_out_keys_that_they_have_shared(project, hub):
    shutil.copytree(RELEASED, "data")
    for ending in (".json", ".slim.json"):
        shutil.copy(f"data/models{ending}", f"data/large{ending}")
    Path("data/list.left-out.json").write_text(json.dumps({"models": [{"id": "acme/new", "score": 1}]}))
    hub.add(model("acme/new"))
    for name in ("models", "large"):
        project.run("--output", f"data/{name}.json", "--flat", f"{name}/list.json")
        assert json.loads(Path(name, "list.json").read_bytes())["models"][0]["score"] == 1
