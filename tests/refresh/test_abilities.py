"""Abilities and licence terms through refreshes, overrides and earlier datasets."""

import csv
import json

import pytest

from scraper.records.licenses import terms_of
from scripts.loopback_hub import Response
from tests.records.templates import HYBRID, listed
from tests.samples import commit, llama, model

NEW_KEYS = ("input_modalities", "tool_calling", "reasoning", "tuned_for_code", "commercial_use", "hosted")
AWQ = llama(quantization_config={"quant_method": "awq", "bits": 4, "group_size": 128})


def add_copy(hub, name, license):
    return hub.add(model(f"acme/{name}", AWQ, cardData={"license": license, "base_model": "acme/Whale-7B"}))


def use_of(project, name):
    record = project.records[f"acme/{name}"]
    return record["commercial_use"], "original_license_stricter" in [each["code"] for each in record["warnings"]]


def table(project):
    return list(csv.DictReader(project.files["models.csv"].decode().splitlines()))


@pytest.mark.parametrize(
    ("licenses", "name", "expected"),
    [
        (["Apache-2.0"], None, "yes"),
        (["llama3.1"], None, "conditional"),
        (["other"], "qwen-research", "no"),
        (["other"], "our-own", None),
        (["mit", "cc-by-nc-4.0"], None, "no"),
        (["mit", "other"], None, None),
        ([], None, None),
    ],
)
def test_commercial_use(licenses, name, expected):
    assert terms_of(licenses, name).commercial_use == expected


def test_a_copy_has_the_stricter_licence_for_as_long_as_its_original_does(project, hub):
    original = hub.add(model("acme/Whale-7B", cardData={"license": "cc-by-nc-sa-4.0"}))
    add_copy(hub, "Whale-7B-AWQ", "mit")
    add_copy(hub, "Whale-7B-int4", None)
    add_copy(hub, "Whale-7B-w4a16", "cc-by-nc-4.0")
    names = ("Whale-7B-AWQ", "Whale-7B-int4", "Whale-7B-w4a16")
    project.run()
    assert [use_of(project, name) for name in names] == [("no", True), ("no", False), ("no", False)]
    first = project.files
    project.run()
    assert project.files == first
    original.fields["cardData"] = {"license": "apache-2.0"}
    project.run()
    assert [use_of(project, name) for name in names] == [("yes", False), ("yes", False), ("no", False)]
    project.override({"id": "acme/Whale-7B", "license": "llama3"})
    project.run()
    assert (use_of(project, "Whale-7B"), use_of(project, names[0])) == (("conditional", False), ("conditional", True))


def test_overrides_set_the_new_keys_and_come_off_again(project, hub):
    providers = [{"provider": "fast", "status": "live"}]
    hub.add(model("acme/whale", tags=["license:mit"], inferenceProviderMapping=providers))
    project.run()
    before = project.records
    values = {"input_modalities": ["text", "audio"], "tool_calling": True, "reasoning": False, "tuned_for_code": True}
    project.override({"id": "acme/whale", "commercial_use": False, "hosted": [{"provider": "own"}], **values})
    project.run()
    record = project.records["acme/whale"]
    assert record.items() >= (values | {"commercial_use": "no", "commercial_terms": None}).items()
    assert [table(project)[0][key] for key in NEW_KEYS] == ["text audio", "True", "False", "True", "no", "own"]
    slim = json.loads(project.files["models.slim.json"])["models"][0]
    assert [slim[key] for key in NEW_KEYS] == [record[key] for key in NEW_KEYS]
    project.override()
    project.run()
    assert project.records == before


def test_an_earlier_dataset_gains_them_without_events_and_keeps_a_persons_own(project, hub, monkeypatch):
    hub.add(model("acme/whale", tags=["license:mit"])).fields["config"] = listed(HYBRID)
    project.run()
    document, history = json.loads(project.output.read_bytes()), project.files["changes.jsonl"]
    record = document["models"][0]
    for key in (*NEW_KEYS, "commercial_terms", "chat_template"):
        del record[key]
    del record["provenance"]["reasons"], record["provenance"]["borrowed"]
    record |= {"conversational": False, "created_at": "2025-03-01", "reasoning": False, "hosted": "by us"}
    project.output.write_text(json.dumps(document))
    project.change_the_code(monkeypatch)
    project.run()
    record = project.records["acme/whale"]
    assert (record["reasoning"], record["commercial_use"], project.files["changes.jsonl"]) == (True, "yes", history)
    assert record["provenance"]["unrecognised"] == {"reasoning": False, "hosted": "by us"}


def test_a_template_that_fails_to_load_is_tried_again_and_loses_nothing(project, hub):
    hub.add(model("acme/steady"))
    whale = hub.add(model("acme/whale", files={"chat_template.jinja": HYBRID.encode()}))
    project.run()
    commit(whale, **{"chat_template.jinja": b"{{ messages }}"})
    hub.interfere = lambda request: Response(500) if request.path.endswith(".jinja") else None
    project.run()
    assert project.records["acme/whale"]["tool_calling"] is True
    hub.interfere = lambda request: None
    project.run()
    assert (project.records["acme/whale"]["tool_calling"], project.records["acme/whale"]["stale"]) == (False, None)


def test_dates_have_one_form(project, hub):
    hub.add(model("acme/one", createdAt="2025-01-31T02:00:00+02:00"))
    hub.add(model("acme/two"))
    project.override({"id": "acme/two", "created_at": "2025-01-31"})
    project.run()
    assert {row["created_at"] for row in (*table(project), *project.records.values())} == {"2025-01-31T00:00:00.000Z"}


def test_explain_shows_the_evidence(project, hub):
    hub.add(model("acme/whale", tags=["license:llama3"], files={"chat_template.jinja": HYBRID.encode()}))
    words = " ".join(project.run("explain", "acme/whale").out.split())
    assert "Tool calling yes the chat template in chat_template.jinja has tool calls in the hermes format" in words
    assert "Commercial use conditional llama3: up to 700 million monthly users" in words


def test_without_a_config_each_task_adds_its_input(project, hub):
    tags = ["automatic-speech-recognition", "visual-question-answering"]
    hub.add(model("acme/whale", gated="manual", tags=tags, card="Total parameters: 7B"))
    project.run()
    assert project.records["acme/whale"]["input_modalities"] == ["text", "image", "audio"]
