"""A model that is private for a while comes back as it was."""

import json
from pathlib import Path

import pytest

from scraper.dataset import store
from tests.samples import SEVEN_B, llama, model, summary


@pytest.fixture(autouse=True)
def steady(hub):
    hub.add(model("acme/steady", llama(num_hidden_layers=20)))


def annotate(project, model_id, **keys):
    document = json.loads(project.output.read_bytes())
    next(record for record in document["models"] if record["id"] == model_id).update(keys)
    project.output.write_text(json.dumps(document))


def hide_for_two_runs(run, hidden):
    hidden.fields["private"] = True
    run()
    run()
    hidden.fields["private"] = False


@pytest.mark.parametrize("entry", [{"parameters_billion": 30}, {"license": "mit"}])
def test_a_renamed_model_returns_with_its_override_aliases_notes_and_own_keys(project, hub, entry):
    hub.add(model("acme/a"))
    project.override({"id": "acme/a"} | entry)
    project.run("--verify-weights")
    renamed = hub.rename("acme/a", "acme/a1")
    project.run()
    annotate(project, "acme/a1", notes="Ask Kim.", tier=2)
    before = project.records
    assert before["acme/a1"]["aliases"] == ["acme/a"]
    hide_for_two_runs(lambda: project.run("--strict"), renamed)
    assert "acme/a" not in project.records
    for _ in range(2):
        project.run("--strict")
        assert project.records == before
    assert json.loads(project.files["absent.json"])["models"] == []


def test_a_model_that_is_renamed_while_it_is_private_is_followed(project, hub):
    hidden = hub.add(model("acme/a"))
    project.run()
    annotate(project, "acme/a", tier=2)
    hide_for_two_runs(project.run, hidden)
    assert list(project.records) == ["acme/steady"]
    hub.rename("acme/a", "acme/b")
    project.run("--strict")
    assert (project.records["acme/b"]["tier"], project.records["acme/b"]["aliases"]) == (2, ["acme/a"])


def test_a_record_that_an_override_added_gives_way_when_its_model_appears_under_another_name(project, hub):
    hub.add(model("acme/a"))
    project.override({"id": "acme/a", "parameters_billion": 30})
    hide_for_two_runs(project.run, hub.rename("acme/a", "acme/a1"))
    assert "acme/a" in project.records
    project.run("--strict")
    assert {name: record["parameters_billion"] for name, record in project.records.items() if "/a" in name} == {
        "acme/a1": 30
    }


def test_a_record_that_the_filters_would_no_longer_admit_returns_too(project, hub):
    hidden = hub.add(model("acme/a"))
    project.run()
    project.configure(max_params="5B")
    before = project.records
    hide_for_two_runs(project.run, hidden)
    project.run()
    assert project.records == before


def test_a_flat_row_returns_with_the_values_that_only_the_site_knew(project, hub):
    hidden = hub.add(model("acme/gated", gated="manual", safetensors=summary(SEVEN_B)))
    row = {"id": "acme/gated", "architecture": "dense", "hidden_size": 4096, "num_layers": 32, "license": "ours"}
    flat = Path("site.json")
    flat.write_text(json.dumps([row]))
    project.run("--flat", flat)
    before = flat.read_text()
    hide_for_two_runs(lambda: project.run("--flat", flat), hidden)
    assert "acme/gated" not in flat.read_text()
    project.run("--flat", flat)
    assert flat.read_text() == before


def test_a_run_that_dies_before_it_clears_the_list_does_no_harm(project, hub, monkeypatch):
    hidden = hub.add(model("acme/a"))
    project.run()
    annotate(project, "acme/a", tier=2)
    hide_for_two_runs(project.run, hidden)
    write_files = store.write_files
    with monkeypatch.context() as patch:
        patch.setattr(store, "write_files", lambda files, history=None: history and write_files(files))
        project.run()
    assert b"acme/a" in project.files["absent.json"]
    annotate(project, "acme/a", tier=3)
    project.run()
    assert (project.records["acme/a"]["tier"], b"acme/a" in project.files["absent.json"]) == (3, False)
