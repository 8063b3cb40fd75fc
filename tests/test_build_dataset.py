"""The script that makes the shipped dataset, and what a refresh from the Hub does to its records."""

import json

import pytest

from scripts.build_dataset import build
from tests.samples import SEVEN_B, lay_out, llama, model, summary

ROW = {"pipeline_tag": "text-generation", "lastModified": "2025-06-07T08:09:10.000Z", "safetensors": summary(SEVEN_B)}
ROWS = [
    ROW | {"id": "Qwen/Seven", "gated": "manual", "tags": ["license:other"]},
    ROW | {"id": "Qwen/Seven-Tuned", "tags": ["base_model:finetune:Qwen/Seven"]},
    ROW | {"id": "Qwen/Uncopied"},
    ROW | {"id": "acme/Kept"},
    ROW | {"id": "acme/Unselected"},
    {"id": "unsloth/Seven-GGUF", "tags": ["base_model:quantized:Qwen/Seven"]},
]


@pytest.fixture
def corpus(project):
    root = project.folder / "corpus"
    project.run("--from-dir", lay_out(root / "configs", model("acme/Kept")))
    lay_out(root / "hub/files", model("Qwen/Seven"))
    (root / "hub/rows.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    for name, content in {
        "hub/gguf-files.json": {"unsloth/Seven-GGUF": {"Seven-Q8_0.gguf": 7 * 10**9}},
        "hub/sources.json": {},
        "cards.truth.json": {},
        "catalogue.json": {"Qwen/Seven": {"license": "qwen", "downloads": 12}},
    }.items():
        (root / name).write_text(json.dumps(content))
    return root


def codes(record):
    return [warning["code"] for warning in record["warnings"]]


def test_it_keeps_its_models_adds_the_selected_and_claims_only_what_was_copied(project, corpus):
    build(corpus, project.output, pinned=[])
    records = project.records
    assert set(records) == {"Qwen/Seven", "Qwen/Seven-Tuned", "Qwen/Uncopied", "acme/Kept"}
    seven = records["Qwen/Seven"]
    assert [seven[key] for key in ("license_name", "downloads", "likes", "revision")] == ["qwen", 12, None, None]
    assert [variant["name"] for variant in seven["copies"][0]["variants"]] == ["Q8_0"]
    for name, layers in (("Qwen/Seven-Tuned", 32), ("Qwen/Uncopied", None)):
        record = records[name]
        assert (record["num_layers"], codes(record), record["gated"]) == (layers, ["config_not_copied"], None)
        assert (record["tool_calling"], record["reasoning"]) == (None, None)
    assert ("is gated" in project.output.read_text(), project.metadata["updated_at"]) == (False, "2025-06-07T08:09:10Z")
    project.run("validate")


def test_nothing_is_written_if_a_model_would_be_lost(project, corpus):
    (corpus / "configs/acme/Kept/config.json").write_text(json.dumps({"model_type": "bert"}))
    before = project.files
    with pytest.raises(SystemExit, match="would be lost: acme/Kept"):
        build(corpus, project.output, pinned=[])
    assert project.files == before


def test_a_first_refresh_without_a_token_replaces_what_it_can_and_leaves_nothing_stale(project, hub, corpus):
    build(corpus, project.output, pinned=[])
    project.configure(publishers=["Qwen"])
    for name in ("Seven", "Seven-Tuned"):
        hub.add(model(f"Qwen/{name}", gated="manual", safetensors=summary(SEVEN_B)))
    hub.add(model("Qwen/Uncopied", llama(num_hidden_layers=40)))
    for _ in range(2):
        project.run("--strict")
        seven, uncopied = project.records["Qwen/Seven"], project.records["Qwen/Uncopied"]
        assert (seven["num_layers"], codes(seven), len(seven["copies"])) == (32, ["unconfirmed"], 1)
        assert (uncopied["num_layers"], codes(uncopied)) == (40, [])
    events = map(json.loads, project.files["changes.jsonl"].splitlines())
    changed = {change["field"] for event in events for change in event.get("changes", [])}
    assert changed.isdisjoint({"gated", "num_layers", "structure", "memory.kv_bytes_per_token"})


def test_a_gated_record_gains_what_can_be_seen_from_outside(project, hub, corpus):
    build(corpus, project.output, pinned=[])
    config = {"chat_template_jinja": "{{ messages }}{% if tools %}<tool_call>{% endif %}"}
    hub.add(model("acme/Kept", gated="manual", safetensors=summary(SEVEN_B), tags=["license:mit"]))
    hub.models["acme/Kept"].fields["config"] = config
    project.run("--strict")
    keys = ("num_layers", "tool_calling", "commercial_use")
    assert [project.records["acme/Kept"][key] for key in keys] == [32, True, "yes"]


@pytest.mark.parametrize(("config", "is_kept"), [({"model_type": "bert"}, False), (llama(hidden_size=-1), True)])
def test_a_record_that_the_hub_cannot_replace_does_not_fail_every_run(project, hub, corpus, config, is_kept):
    build(corpus, project.output, pinned=[])
    hub.add(model("acme/Kept", config))
    for _ in range(2):
        project.run("--strict")
        assert ("acme/Kept" in project.records, "acme/Kept" in project.skips) == (is_kept, True)


def test_the_sources_keep_their_credit_while_a_record_is_from_them(project, hub, corpus):
    credit = build(corpus, project.output, pinned=[]).metadata.source
    for name in project.records:
        assert project.metadata["source"].endswith(credit)
        hub.add(model(name))
        project.run("--strict", "--model", name)
    assert project.metadata["source"] == "Hugging Face Hub"
