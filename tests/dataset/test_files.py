"""The dataset on disk: reading, upgrading, validating and the companions."""

import csv
import json
from pathlib import Path

import jsonschema
import pytest

from scraper.cli import summary
from scraper.dataset.exports import json_schema, render_files
from scraper.dataset.read import find_faults, read_dataset
from scraper.schema.listings import Index, ModelHistory, SlimDataset
from scraper.schema.record import Dataset
from tests.samples import SEVEN_B, model

DATA = Path(__file__).parents[2] / "data"
FLAT = {
    "id": "old/model",
    "name": "Old Model",
    "parameters_billion": 70.6,
    "active_parameters_billion": 70.6,
    "param_source": "stated",
    "architecture": "dense",
    "hidden_size": 8192,
    "license": "llama3",
    "created_at": "2024-04-17T09:34:54+00:00",
}


def write(project, document):
    project.output.parent.mkdir(exist_ok=True)
    project.output.write_bytes(document if isinstance(document, bytes) else json.dumps(document).encode())


@pytest.fixture
def document(project, hub):
    hub.add(model("acme/seven", tags=["license:mit"]))
    project.run()
    return json.loads(project.output.read_bytes())


@pytest.mark.parametrize(
    "content",
    [
        b'{"metadata": {}, "models": [',
        b'{"metadata": {"schema_version": 1}, "models": [{"name": "no id", "provenance": {}}]}',
        b'{"metadata": {"schema_version": 2}, "models": []}',
    ],
)
def test_an_unreadable_dataset_is_an_error_and_is_never_replaced(project, hub, content):
    hub.add(model("acme/seven"))
    write(project, content)
    assert "models.json" in project.run(expect=1).err
    assert project.output.read_bytes() == content


def test_an_unreadable_skip_list_is_an_error(project, document):
    project.output.with_name("skipped.json").write_text("<<<<<<< HEAD")
    assert "skipped.json" in project.run(expect=1).err


def test_a_flat_file_reads_whole_and_a_dataset_that_was_made_from_one_loses_nothing(project, hub):
    hub.add(model("acme/seven"))
    odd = {"id": "old/odd", "param_source": "guess", "likes": float("nan"), "colour": "red"}
    typed_in = {"id": "acme/closed", "parameters_billion": 1800, "param_source": "manual_override"}
    replaced = {"id": "acme/seven", "parameters_billion": 7, "tier": 2}
    write(project, {"metadata": {"count": 4, "threshold": 70}, "models": [FLAT, odd, typed_in, replaced]})
    write(project, render_files(read_dataset(project.output), "models.json")["models.json"])
    project.run()
    records = project.records
    assert {key: records["old/model"][key] for key in FLAT} == FLAT
    assert records["old/odd"]["provenance"]["unrecognised"] == {
        "param_source": "guess",
        "likes": "NaN",
        "colour": "red",
    }
    assert records["acme/closed"]["parameters_billion"] == 1800
    assert (records["acme/seven"]["num_layers"], records["acme/seven"]["provenance"]["unrecognised"]) == (
        32,
        {"tier": 2},
    )
    assert (project.metadata["schema_version"], project.metadata["unrecognised"]) == (1, {"threshold": 70})
    project.run("validate")


def test_a_dataset_saved_by_an_editor_reads_the_same(project, document):
    expected = project.output.read_bytes()
    write(project, b"\xef\xbb\xbf" + expected.replace(b"\n", b"\r\n"))
    project.run()
    assert project.output.read_bytes() == expected


def test_a_link_and_permissions_survive_a_write(project, hub, document):
    target = project.output.rename(project.folder / "served.json")
    target.chmod(0o640)
    project.output.symlink_to(target)
    hub.add(model("acme/new"))
    project.run()
    assert (project.output.is_symlink(), target.stat().st_mode & 0o777) == (True, 0o640)
    assert b"acme/new" in target.read_bytes()


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda record, _: record.update(parameters_billion="7"), "acme/seven: parameters_billion"),
        (lambda record, _: record.update(architecture="sparse"), "acme/seven: architecture"),
        (lambda record, _: record.pop("license"), "acme/seven: license: missing"),
        (lambda record, _: record["memory"].update(weights=1), "acme/seven: unknown key memory.weights"),
        (lambda record, _: record["counts"]["estimated"].update(total=-1), "acme/seven: counts.estimated.total"),
        (lambda record, _: record["counts"]["estimated"].update(total=1), "acme/seven: counts.estimated.breakdown"),
        (lambda _, whole: whole["metadata"].update(count=9), "metadata: count"),
        (lambda record, whole: whole["models"].append(record | {"id": "a/b", "parameters_billion": 9}), "out of order"),
    ],
)
def test_validate_names_the_record_and_field(project, document, spoil, fault):
    spoil(document["models"][0], document)
    write(project, document)
    assert fault in project.run("validate", expect=1).err


def test_the_companions_follow_the_dataset(project, hub, document):
    hub.add(model("acme/new"))
    project.output.with_name("models.d.ts").unlink()
    project.run()
    files = project.files
    assert [row["id"] for row in csv.DictReader(files["models.csv"].decode().splitlines())] == list(project.records)
    slim = json.loads(files["models.slim.json"])
    assert [(row["id"], row["parameters_billion"], "counts" in row) for row in slim["models"]] == [
        ("acme/new", 6.74, False),
        ("acme/seven", 6.74, False),
    ]
    # Two bytes a parameter, and keys and values of 4,096 numbers in 32 layers.
    sizes = [slim["models"][0][key] for key in ("name", "weight_bytes", "kv_bytes_per_token")]
    assert sizes == ["new", 2 * SEVEN_B, 2 * 2 * 4_096 * 32]
    jsonschema.validate(slim, json_schema(SlimDataset))
    assert b"export interface SlimDataset" in files["models.d.ts"]
    assert b"\n" not in files["models.slim.json"]
    assert b"export interface ModelRecord" in files["models.d.ts"]
    jsonschema.validate(json.loads(files["models.json"]), json.loads(files["models.schema.json"]))


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "mit;=1", "mit\n=1"])
def test_hub_text_is_no_formula_in_the_csv(project, hub, text):
    hub.add(model("acme/seven", cardData={"license": text}))
    project.run()
    lines = project.files["models.csv"].decode().splitlines()
    cells = [cell for separator in ",;" for row in csv.reader(lines, delimiter=separator) for cell in row]
    assert len(lines) == 2
    assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for cell in cells)


def test_a_record_is_light_and_a_change_is_a_line(project, hub, document):
    shipped = read_dataset(DATA / "models.json")
    bare = [record.model_copy(update={"copies": []}) for record in shipped.models]  # these are lists of others' files
    assert (
        len(render_files(shipped.model_copy(update={"models": bare}), "models.json")["models.json"]) / len(bare) < 5_500
    )
    before = project.output.read_text().splitlines()
    assert '\t\t\t{"part":"head","name":"logits","k":4096,"n":32000,"count":1,' in "\n".join(before)
    hub.models["acme/seven"].fields["likes"] = 11
    project.run()
    changed = set(project.output.read_text().splitlines()) - set(before)
    assert [line for line in changed if "updated_at" not in line] == ['\t"likes": 11,']


def test_a_file_that_nears_githubs_limit_gets_a_warning(project, document, monkeypatch):
    assert "100 MB" not in project.run().err
    monkeypatch.setattr(summary, "_LARGE_BYTES", 1_000)
    assert "GitHub refuses a file of 100 MB" in project.run().err


@pytest.mark.parametrize("form", [Dataset, SlimDataset, Index, ModelHistory])
def test_every_field_is_described(form):
    schema = json_schema(form)
    fields = [field for part in (schema, *schema["$defs"].values()) for field in part.get("properties", {}).items()]
    assert [name for name, field in fields if not field.get("description")] == []


def test_the_committed_files_have_not_drifted():
    """After a change to the schema, any refresh rewrites them."""
    assert find_faults(DATA / "models.json") == []
    for name, content in render_files(read_dataset(DATA / "models.json"), "models.json").items():
        assert (DATA / name).read_bytes() == content, name
