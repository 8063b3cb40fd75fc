"""A site that reads a flat file, with keys and settings of its own, moves to us and loses nothing."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from scraper.flat.rows import spaced_name
from scraper.settings.load import load_settings
from scripts.loopback_hub import refusal
from tests.samples import SEVEN_B, commit, llama, model, summary

FLAT_KEYS = {
    *("id", "name", "parameters_billion", "active_parameters_billion", "param_source", "architecture", "hidden_size"),
    *("num_layers", "num_heads", "num_kv_heads", "vocab_size", "max_seq_length", "intermediate_size", "license"),
    *("moe_num_experts", "moe_top_k", "downloads", "downloads_all_time", "likes", "created_at", "last_modified"),
    "huggingface_url",
}
SETTINGS = {"_note": "Ours", "vendors": ["acme"], "params": {"min": 5, "max": 50, "why": "Big"}, "cutoffDays": 730}
FILE = Path("public/models.json")


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).isoformat()


def recent(model_id, config=None, **fields):
    return model(model_id, config, **{"createdAt": days_ago(10)} | fields)


def row(model_id, **values):
    shapes = {"hidden_size": 1024, "num_layers": 9, "num_heads": 8, "vocab_size": 99}
    return {"id": model_id, "name": "Theirs", "parameters_billion": 7, "architecture": "dense", **shapes, **values}


class Site:
    def __init__(self, project):
        self.project = project
        FILE.parent.mkdir()
        self.configure()

    def configure(self, **changes):
        Path("site.json").write_text(json.dumps(SETTINGS | changes))

    def hold(self, *rows, **metadata):
        FILE.write_text(json.dumps({"metadata": metadata, "models": rows, "sponsor": "Us"}))

    def refresh(self, *flags, expect=0):
        return self.project.run("--config", "site.json", "--flat", FILE, "--patience", 0, *flags, expect=expect)

    @property
    def document(self):
        return json.loads(FILE.read_bytes())

    @property
    def rows(self):
        return {each["id"]: each for each in self.document["models"]}


@pytest.fixture
def site(project, hub):
    hub.add(recent("acme/steady"))
    return Site(project)


def test_two_refreshes_keep_every_promise(site, project, hub):
    kept = hub.add(recent("acme/Kept-7B", tags=["license:mit"]))
    hub.add(recent("acme/GLM-4.5-90B"))
    hub.add(recent("acme/small", llama(num_hidden_layers=16)))
    hub.add(recent("acme/huge", llama(num_hidden_layers=320)))
    hub.add(recent("acme/old", createdAt=days_ago(740)))
    hub.add(recent("acme/gated", gated="manual", safetensors=summary(SEVEN_B)))
    hub.add(recent("openai-community/gpt2"))
    site.hold(row("acme/Kept-7B", scores={"mmlu": 71.5}, notes=[1]), benchmarks="v2", paramRange={"unit": "B"})

    assert "Left acme/gated out of public/models.json: no architecture is known" in site.refresh().err
    assert list(site.rows) == ["acme/GLM-4.5-90B", "acme/Kept-7B", "acme/steady"]
    assert set(project.records) == {*site.rows, "acme/gated"}
    new, old = site.rows["acme/GLM-4.5-90B"], site.rows["acme/Kept-7B"]
    assert (set(new), new["name"], new["license"]) == (FLAT_KEYS, "GLM 4.5 90 B", "unknown")
    assert [key for key, value in new.items() if value is None] == ["moe_num_experts", "moe_top_k"]
    assert set(old) == FLAT_KEYS | {"scores", "notes"}
    assert (old["name"], old["license"], old["parameters_billion"], old["num_layers"]) == ("Theirs", "mit", 6.74, 32)
    metadata = site.document["metadata"]
    assert datetime.now(UTC) - datetime.fromisoformat(metadata.pop("updated_at")) < timedelta(hours=1)
    assert metadata == {
        "source": "Hugging Face Hub",
        "count": 3,
        "filter": "Models from 1 vendor, with 5B to 50B parameters, created in the last 730 days.",
        "vendors": ["acme"],
        "paramRange": {"min": 5, "max": 50, "unit": "B"},
        "benchmarks": "v2",
    }

    document = site.document
    document["models"][0] |= {"name": "GLM", "scores": {"mmlu": None}}
    document["metadata"]["scored_at"] = "Tuesday"
    FILE.write_text(json.dumps(document))
    commit(kept, llama(num_hidden_layers=33))
    hub.rename("acme/GLM-4.5-90B", "acme/GLM-5")
    del hub.models["acme/steady"]
    site.refresh("--strict")
    assert [(each["id"], each["name"], each["parameters_billion"], each["scores"]) for each in site.rows.values()] == [
        ("acme/Kept-7B", "Theirs", 6.94, {"mmlu": 71.5}),
        ("acme/GLM-5", "GLM", 6.74, {"mmlu": None}),
    ]
    metadata = site.document["metadata"]
    assert (metadata["scored_at"], metadata["count"], site.document["sponsor"]) == ("Tuesday", 2, "Us")


@pytest.mark.parametrize(
    ("name", "spaced"), [("Qwen3-235B-A22B", "Qwen3 235 B A22 B"), ("Mixtral-8x7b_v0.1", "Mixtral 8x7b_v0.1")]
)
def test_names(name, spaced):
    assert spaced_name(f"my-org/{name}") == spaced


def test_a_new_row_has_every_shape_or_is_left_out(site, hub):
    experts = {"num_experts": 64, "num_experts_per_tok": 8, "moe_intermediate_size": 768, "intermediate_size": None}
    hub.add(recent("acme/routed", llama(model_type="qwen3_moe", architectures=[], num_key_value_heads=4, **experts)))
    mamba = {"model_type": "mamba", "hidden_size": 4_096, "num_hidden_layers": 64, "vocab_size": 65_024}
    hub.add(recent("acme/headless", mamba))
    assert "Left acme/headless out of public/models.json: no num_heads is known" in site.refresh().err
    assert [key for key, value in site.rows["acme/routed"].items() if value is None] == []


def test_a_quiet_week_and_a_dry_run_leave_its_bytes_alone(site, hub):
    site.refresh()
    document = site.document
    document["metadata"]["updated_at"] = "Long ago"
    FILE.write_text(json.dumps(document, indent=4), "utf-8-sig", newline="\r\n")
    content = FILE.read_bytes()
    site.refresh()
    hub.add(recent("acme/new"))
    assert "public/models.json would hold 2 models" in site.refresh("--dry-run").out
    assert FILE.read_bytes() == content


@pytest.mark.parametrize(
    "content",
    [
        "",
        "<<<<<<< HEAD",
        '{"models": {}}',
        '{"models": [{"name": "No id"}]}',
        '{"models": [{"id": "a/b"}, {"id": "A/b"}]}',
        '{"metadata": {"schema_version": 1}, "models": [{"id": "a/b", "provenance": {}}]}',
    ],
)
def test_an_unreadable_file_stops_the_run_before_it_starts(site, project, hub, content):
    FILE.write_text(content)
    assert "public/models.json is not a valid flat file" in site.refresh(expect=1).err
    assert (FILE.read_text(), hub.requests, project.output.exists()) == (content, [], False)


@pytest.mark.parametrize("trouble", ["files", "listing", "bad config", "gated"])
def test_a_model_that_cant_be_read_keeps_what_the_site_knew(site, hub, trouble):
    troubled = hub.add(recent("beta/troubled", safetensors=summary(SEVEN_B), gated=trouble == "gated"))
    if trouble == "bad config":
        troubled.files["config.json"] = b"{"
    place = {"files": "/troubled/", "listing": "author=beta"}.get(trouble)
    hub.interfere = lambda request: refusal(500) if place and place in request.target else None
    site.configure(vendors=["acme", "beta"])
    site.hold(row("beta/troubled", license="gemma", score=1))
    site.refresh()
    kept = site.rows["beta/troubled"]
    assert [kept[key] for key in ("architecture", "hidden_size", "license", "score")] == ["dense", 1024, "gemma", 1]


def test_rows_that_we_have_no_record_for(site, hub):
    hub.add(recent("acme/small", llama(num_hidden_layers=16)))
    for old, new in (("acme/before", "acme/after"), ("former/moved", "acme/moved")):
        hub.rename(hub.add(recent(old)).id, new)
    typed_in, foreign = row("acme/closed", param_source="manual_override"), row("other/model")
    site.hold(typed_in, foreign, *(row(name) for name in ("acme/deleted", "acme/small", "acme/before", "former/moved")))
    errors = site.refresh("--strict").err
    names = {name: each["name"] for name, each in site.rows.items()}
    assert names == dict.fromkeys(["acme/closed", "other/model", "acme/after", "acme/moved"], "Theirs") | {
        "acme/steady": "steady"
    }
    assert (site.rows["acme/closed"], site.rows["other/model"]) == (typed_in, foreign)
    assert "Took acme/deleted out of public/models.json: the Hub confirms that it is gone" in errors
    assert "Kept other/model unchanged" in errors
    site.refresh("--prune")
    assert names.keys() - site.rows.keys() == {"other/model"}


def test_a_manual_size_that_a_count_replaces_is_kept_in_the_record(site, project, hub):
    size = {"parameters_billion": 7.77, "active_parameters_billion": 2, "param_source": "manual_override"}
    site.hold(row("acme/steady", **size))
    site.refresh("--dry-run")
    assert "the manual size of acme/steady" in site.refresh().err
    assert site.rows["acme/steady"]["parameters_billion"] == 6.74
    commit(hub.models["acme/steady"], llama(num_hidden_layers=33))
    assert "manual size" not in site.refresh().err
    assert project.records["acme/steady"]["provenance"]["unrecognised"] == size
    project.run("validate")


def test_a_manual_size_waits_with_a_row_that_is_left_out(site, project):
    size = {"parameters_billion": 7.77, "param_source": "manual_override"}
    site.hold(row("acme/steady", **size))
    project.override({"id": "acme/steady", "exclude": True})
    site.refresh()
    assert site.rows == {}
    project.override()
    site.refresh()
    assert project.records["acme/steady"]["provenance"]["unrecognised"] == size


@pytest.mark.parametrize(
    ("size", "is_first", "largest"),
    [("70.5", True, 71), (" 70.5B", True, 71), ("1.2T", True, 1200), ("3", False, 7)]
    + [(unreadable, False, 7) for unreadable in ("large", "", "inf", float("inf"), True, None, [70])],
)
def test_a_size_in_text_sorts_as_its_number_and_stays_as_it_was_written(site, size, is_first, largest):
    site.configure(params={})
    site.hold(row("acme/closed", parameters_billion=size, param_source="manual_override"))
    site.refresh()
    assert (next(iter(site.rows)) == "acme/closed", site.rows["acme/closed"]["parameters_billion"]) == (is_first, size)
    assert site.document["metadata"]["paramRange"] == {"min": 0, "max": largest}


def test_a_models_own_keys_wait_while_it_is_left_out(site, project, hub):
    hub.add(recent("acme/large", llama(num_hidden_layers=64)))
    site.hold(row("acme/large", score=1))
    site.configure(params={"max": 10})
    site.refresh("--max-params", "1T")
    site.refresh()
    assert list(site.rows) == ["acme/steady"]
    hub.rename("acme/large", "acme/renamed")
    site.configure()
    site.refresh()
    assert (site.rows["acme/renamed"]["name"], site.rows["acme/renamed"]["score"]) == ("Theirs", 1)
    assert json.loads(project.files["models.left-out.json"]) == {"models": []}


@pytest.mark.parametrize("flags", [("--model", "acme/steady"), ("--min-params", "40B"), ("--since", "1d")])
@pytest.mark.parametrize("has_dataset", [True, False])
def test_a_narrowed_run_takes_nothing_out(site, hub, flags, has_dataset):
    site.hold(row(hub.add(recent("acme/other")).id), row("acme/steady"))
    if has_dataset:
        site.refresh()
    site.refresh(*flags)
    assert set(site.rows) == {"acme/other", "acme/steady"}


def test_the_wrong_settings_cant_empty_it_but_a_moving_window_may(site, project, hub):
    for number in range(8):
        hub.add(recent(f"acme/m{number}", createdAt=days_ago(700)))
    site.refresh()
    content, files = FILE.read_bytes(), project.files
    site.configure(params={"min": 70})
    assert "Refusing to remove 9 of the 9 models in public/models.json" in site.refresh(expect=1).err
    assert (FILE.read_bytes(), project.files) == (content, files)
    site.configure(cutoffDays=690)
    site.refresh()
    assert (list(site.rows), len(project.records)) == (["acme/steady"], 9)


def test_keys_added_during_a_run_and_odd_values_stay(site, hub):
    def add_scores(request):
        FILE.write_text('[{"id": "acme/steady", "score": NaN, "label": "\\ud83d é"}]', "utf-8")

    hub.interfere = add_scores
    site.refresh()
    (kept,) = site.document
    assert (str(kept["score"]), kept["label"], kept["num_layers"]) == ("nan", "\ud83d é", 32)


def test_it_is_a_setting_too_and_bounds_are_always_numbers(site, project):
    project.configure(flat="new/flat.json", min_params=0, since="2w")
    project.run()
    metadata = json.loads(Path("new/flat.json").read_bytes())["metadata"]
    assert (metadata["paramRange"], metadata["count"]) == ({"min": 0, "max": 7}, 1)
    assert metadata["filter"] == "Models from 1 vendor, created in the last 14 days."


@pytest.mark.parametrize("name", ["models.json", "models.slim.json", "skipped.json", "../data/changes.jsonl"])
def test_it_cant_be_one_of_the_datasets_files(project, name):
    assert "--output census/" in project.run("--flat", f"data/{name}", expect=2).err


def test_the_overrides_beside_it_apply_and_the_datasets_own_come_first(site, project):
    entries = [{"id": "acme/steady", "license": "theirs", "max_seq_length": 999}]
    FILE.with_name("overrides.json").write_text(json.dumps({"models": entries}))
    site.refresh()
    assert (site.rows["acme/steady"]["license"], project.records["acme/steady"]["license"]) == ("theirs", "theirs")
    project.override({"id": "acme/steady", "license": "mit"})
    site.refresh()
    assert (site.rows["acme/steady"]["license"], site.rows["acme/steady"]["max_seq_length"]) == ("mit", 999)
    site.refresh("--overrides", "data/overrides.json")
    assert site.rows["acme/steady"]["max_seq_length"] == 4_096


def test_an_override_corrects_the_name_of_a_row_that_the_site_already_has(site):
    site.hold(row("acme/steady"))
    FILE.with_name("overrides.json").write_text(json.dumps({"models": [{"id": "acme/steady", "name": "Corrected"}]}))
    site.refresh()
    assert site.rows["acme/steady"]["name"] == "Corrected"


def test_the_summary_counts_its_changes_apart_from_the_datasets(site, project, hub, monkeypatch):
    hub.add(recent("acme/old", createdAt=days_ago(740)))
    hub.add(recent("acme/new"))
    project.run()
    site.hold(row("acme/old"), row("acme/steady"))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    out = site.refresh().out
    assert "data/models.json: 0 added, 0 changed, 0 removed" in out
    assert "public/models.json: 1 added, 1 changed, 1 removed" in out
    assert "acme/steady: parameters_billion 7 -> 6.74" in out
    assert "| acme/old | it is over 730 days old |" in Path("summary.md").read_text()
    assert "public/models.json: 0 added, 0 changed, 0 removed" in site.refresh().out


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"vendors": "acme"}, "vendors: "),
        ({"vendors": []}, "vendors: "),
        ({"params": {"min": 70_000_000_000}}, "params.min: 7e+10 is not a size in billions"),
        ({"params": {"min": 70, "max": 7}}, "params: min is above max"),
        ({"cutoffDays": -1}, "cutoffDays: "),
    ],
)
def test_a_fault_in_its_settings_names_the_key(site, changes, message):
    site.configure(**changes)
    assert f"site.json: {message}" in site.refresh(expect=2).err


def test_its_settings_as_people_save_them(site):
    Path("site.json").write_text('{"vendors": ["acme"], "params": {"min": "0.5", "max": "1T"}}', "utf-8-sig")
    settings = load_settings(Path("site.json"))
    assert (settings.min_params, settings.max_params, settings.since, settings.pinned) == (5e8, 1e12, None, [])
