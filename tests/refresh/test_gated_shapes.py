"""Without a token, a gated model takes its shapes from an open relative that has as many parameters."""

import json

import pytest

from scripts.loopback_hub import refusal
from tests.gguf_samples import gguf_repository, seven_b
from tests.samples import SEVEN_B, commit, llama, model, summary

NAMES_IT = {"tags": ["base_model:acme/Seven", "base_model:finetune:acme/Seven"]}
RELATIVES = {
    "base": lambda: model("lab/Seven-Base"),
    "upload": lambda: model("press/Seven", **NAMES_IT),
    "quantised": lambda: model(
        "press/Seven-AWQ", llama(quantization_config={"quant_method": "awq", "bits": 4}), **NAMES_IT
    ),
    "gguf": lambda: gguf_repository("press/Seven-GGUF", {"Seven-Q8_0.gguf": seven_b()[0]}, **NAMES_IT),
}


@pytest.fixture(autouse=True)
def gated(project, hub):
    project.configure(quantizers=["press"])
    hub.add(model("press/Other"))
    tags = ["base_model:finetune:lab/Seven-Base"]
    return hub.add(model("acme/Seven", gated="manual", safetensors=summary(SEVEN_B), tags=tags))


def warnings(record):
    return {warning["code"]: warning["message"] for warning in record["warnings"]}


@pytest.mark.parametrize("kind", RELATIVES)
def test_the_shapes_are_taken_but_not_the_context_or_the_precision(project, hub, kind):
    relative = hub.add(RELATIVES[kind]())
    project.run("--strict")
    record = project.records["acme/Seven"]
    assert [record[key] for key in ("num_layers", "max_seq_length", "quantization")] == [32, None, None]
    assert (record["memory"]["weight_bytes"], record["counts"]["estimated"]["exact"]) == (2 * SEVEN_B, False)
    assert (list(warnings(record)), relative.id in warnings(record)["unconfirmed"]) == (["unconfirmed"], True)
    assert json.loads(project.run("size", "acme/Seven", "--gpu", "H100", "--json").out)["plan"]["gpus"] == 1

    before = project.files
    hub.requests.clear()
    project.run("--strict")
    assert (project.files, {request.path for request in hub.requests}) == (before, {"/api/models"})
    project.run("--strict", "--full", "--model", "acme/Seven")
    assert project.records["acme/Seven"]["num_layers"] == 32
    assert json.loads(project.run("explain", "acme/Seven", "--json").out)["num_layers"] == 32


@pytest.mark.parametrize(
    "relative",
    [
        model("lab/Seven-Base", llama(num_hidden_layers=33)),
        model("lab/Seven-Base", gated="manual"),
        model("press/Seven-Tuned", **NAMES_IT),
        model("stranger/Seven", **NAMES_IT),
    ],
)
def test_no_shapes_come_from_another_model_or_an_unknown_account(project, hub, relative):
    hub.add(relative)
    project.run("--strict")
    record = project.records["acme/Seven"]
    assert (record["num_layers"], list(warnings(record))) == (None, ["gated"])


def test_a_copy_that_appears_later_is_used_and_a_token_replaces_its_shapes(project, hub, monkeypatch):
    project.run("--strict")
    hub.add(RELATIVES["upload"]())
    project.run("--strict")
    before = project.records
    assert before["acme/Seven"]["num_layers"] == 32
    hub.interfere = lambda request: refusal(500) if "press" in request.target else None
    project.run("--strict", expect=3)
    assert project.records["acme/Seven"]["num_layers"] == 32
    hub.interfere = lambda request: None
    project.run("--strict")
    assert project.records == before

    hub.tokens["hf_owner"] = True
    monkeypatch.setenv("HF_TOKEN", "hf_owner")
    project.run("--strict")
    assert [project.records["acme/Seven"][key] for key in ("max_seq_length", "warnings")] == [4_096, []]
    monkeypatch.delenv("HF_TOKEN")
    project.run("--full")
    assert project.records["acme/Seven"]["max_seq_length"] == 4_096


@pytest.mark.parametrize(("name", "is_kept"), [("Seven-RM", False), ("Seven-Reward-HF", False), ("Seven-GenRM", True)])
def test_a_gated_reward_model_gets_no_record(project, hub, name, is_kept):
    hub.add(model(f"acme/{name}", gated="manual", safetensors=summary(SEVEN_B)))
    project.run("--strict")
    assert (f"acme/{name}" in project.records) == is_kept


def test_a_base_that_is_gated_too_leads_to_its_own_open_copy(project, hub):
    hub.models["acme/Seven"].fields["tags"] = ["base_model:finetune:acme/Seven-Base"]
    hub.add(model("acme/Seven-Base", gated="manual", safetensors=summary(SEVEN_B)))
    hub.add(model("press/Seven-Base", tags=["base_model:finetune:acme/Seven-Base"]))
    project.run("--strict")
    assert "press/Seven-Base" in warnings(project.records["acme/Seven"])["unconfirmed"]


def test_the_shapes_follow_a_listed_base_model(project, hub):
    project.configure(publishers=["acme", "lab"])
    hub.add(model("lab/Other"))
    project.run("--strict")
    base = hub.add(model("lab/Seven-Base"))
    project.run("--strict")
    assert project.records["acme/Seven"]["num_kv_heads"] == 32
    commit(base, llama(num_hidden_layers=16))
    project.run("--strict")
    assert project.records["acme/Seven"]["num_kv_heads"] is None


@pytest.mark.parametrize("flags", [[], ["--model", "acme/Seven"]])
def test_borrowed_shapes_go_when_the_model_changes_size(project, hub, gated, flags):
    hub.add(RELATIVES["upload"]())
    project.run("--strict")
    commit(gated)
    gated.fields["safetensors"] = summary(13 * 10**9)
    project.run("--strict", *flags)
    assert [project.records["acme/Seven"][key] for key in ("parameters_billion", "num_layers")] == [13, None]


def test_a_base_that_is_refused_for_a_week_is_asked_for_again(project, hub):
    hub.add(RELATIVES["base"]())
    for flags, is_refused, layers in (([], True, None), ([], False, 32), (["--full"], True, 32)):
        hub.interfere = lambda request, refuses=is_refused: refusal(403) if refuses and "lab" in request.path else None
        project.run(*flags)
        assert project.records["acme/Seven"]["num_layers"] == layers


def test_a_new_copy_costs_nothing_for_a_model_that_the_token_opens(project, hub, monkeypatch):
    hub.tokens["hf_owner"] = True
    monkeypatch.setenv("HF_TOKEN", "hf_owner")
    project.run("--strict")
    hub.add(RELATIVES["upload"]())
    hub.requests.clear()
    project.run("--strict")
    assert hub.files_asked_for() == []
