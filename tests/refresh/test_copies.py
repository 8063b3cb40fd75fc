"""The quantised copies that the `quantizers` accounts publish."""

import json
import shutil
from pathlib import Path

import pytest

from scraper.settings.load import load_settings
from scripts.loopback_hub import Model, Response, refusal
from tests.samples import SEVEN_B, commit, llama, model

GB = 10**9
WEIGHTS = {"model-00001-of-00002.safetensors": 4 * GB, "model-00002-of-00002.safetensors": 3 * GB}


def copy(copy_id, sizes=None, of="acme/Seven", **fields):
    sizes = sizes or ({"Seven-Q4_K_M.gguf": 4 * GB} if "GGUF" in copy_id else WEIGHTS)
    tags = [f"base_model:{of}", f"base_model:quantized:{of}"]
    return Model(copy_id, dict.fromkeys(sizes, b"weights"), sizes=sizes, fields={"tags": tags} | fields)


def copies(project, model_id="acme/Seven"):
    return {each["id"]: each for each in project.records[model_id]["copies"]}


def asked_of_copies(hub):
    return [request.path for request in hub.requests if "/first/" in request.path or "/second/" in request.path]


@pytest.fixture(autouse=True)
def accounts(project, hub):
    project.configure(quantizers=["first", "second"])
    hub.add(model("acme/Seven"))
    for name in ("first", "second"):
        hub.add(copy(f"{name}/Other-GGUF", of="elsewhere/Other"))


def test_a_copy_has_its_real_sizes_for_one_request_and_none_while_it_is_unchanged(project, hub):
    sizes = {
        "Seven-Q4_K_M.gguf": 4 * GB,
        "Q8_0/Seven-Q8_0-00001-of-00002.gguf": 5 * GB,
        "Q8_0/Seven-Q8_0-00002-of-00002.gguf": 2 * GB,
        "mmproj-F16.gguf": GB,
    }
    gguf = hub.add(copy("second/Seven-GGUF", sizes))
    hub.add(copy("first/Seven-FP8-dynamic"))
    assert "Quantised copies: 2, of 1 model" in project.run("--strict").out
    checkpoint, files = copies(project).values()
    assert (checkpoint["id"], checkpoint["format"], checkpoint["weight_bytes"]) == (
        "first/Seven-FP8-dynamic",
        "fp8",
        7 * GB,
    )
    assert [(variant["name"], variant["bytes"]) for variant in files["variants"]] == [
        ("Q4_K_M", 4 * GB),
        ("Q8_0", 7 * GB),
    ]
    assert (files["format"], files["projector_bytes"], files["weight_bytes"]) == ("gguf", GB, None)
    assert (list(project.records), project.skips) == (["acme/Seven"], {})
    assert ["/tree/" in path for path in asked_of_copies(hub)] == [True, True]
    project.run("validate")

    before = project.files
    shutil.rmtree(project.cache)
    hub.requests.clear()
    project.run("--strict")
    assert (project.files, len(hub.requests)) == (before, 3)

    gguf.sizes["Seven-Q4_K_M.gguf"] += 1
    commit(gguf)
    project.run("--strict")
    assert (copies(project)[gguf.id]["variants"][0]["bytes"], len(asked_of_copies(hub))) == (4 * GB + 1, 1)
    assert project.files["changes.jsonl"] == before["changes.jsonl"]


@pytest.mark.parametrize(
    ("name", "fields", "expected"),
    [
        ("Seven-quantized.w4a16", {}, "int4"),
        ("Seven-quantized.w8a8", {}, "int8"),
        ("Seven-W8A8", {"safetensors": {"parameters": {"F8_E4M3": SEVEN_B}}}, "fp8"),
        ("Seven-NVFP4", {}, "nvfp4"),
        ("Seven-AWQ", {}, "int4"),
        ("Seven-MLX-4bit", {}, "mlx"),
        ("Seven-4bit", {"library_name": "mlx"}, "mlx"),
        ("Seven-unsloth-bnb-4bit", {}, "nf4"),
        ("Seven-quantized", {"config": {"quantization_config": {"quant_method": "gptq", "bits": 4}}}, "int4"),
        ("Seven-quantized", {}, None),
    ],
)
def test_a_checkpoints_format_is_told_from_its_listing(project, hub, name, fields, expected):
    hub.add(copy(f"first/{name}", **fields))
    project.run()
    assert copies(project)[f"first/{name}"]["format"] == expected


@pytest.mark.parametrize(
    "impostor",
    [
        copy("first/Seven-GGUF", tags=["base_model:finetune:acme/Seven"]),
        copy("first/Seven-GGUF", gated="manual"),
        copy("first/Seven-GGUF", private=True),
        copy("first/Seven-GGUF", gguf={"total": SEVEN_B * 3 // 4}),
        copy("first/Seven-GGUF", {"Seven-Q4_K_M-00001-of-00002.gguf": 2 * GB}),
        copy("first/Seven-GGUF", {"Seven-Q4_K_M.gguf": GB // 4}),
        copy("first/Seven-FP8", {"README.md": 10}),
        copy("first/Seven-FP8", {"model-00001-of-00002.safetensors": 4 * GB}),
        copy("stranger/Seven-GGUF"),
        copy("first/Seven-abliterated-GGUF"),
        copy("first/Seven-GGUF", {"Seven-Q8_0.gguf": 2 * GB}),
        copy("first/Seven-FP8", {"model.safetensors": 2 * GB}),
        copy("first/Seven-FP8", safetensors={"parameters": {"F8_E4M3": SEVEN_B // 4}}),
        copy("first/Seven-AWQ", safetensors={"parameters": {"I32": 2 * SEVEN_B, "F16": SEVEN_B // 10}}),
    ],
)
def test_what_is_no_whole_and_open_copy_is_left_out(project, hub, monkeypatch, impostor):
    hub.tokens["hf_owner"] = True
    monkeypatch.setenv("HF_TOKEN", "hf_owner")
    hub.add(impostor)
    project.run("--strict")
    assert copies(project) == {}


def test_the_cap_keeps_each_format_and_costs_nothing_for_the_rest(project, hub):
    for name in ("128K-GGUF", "GGUF", "MLX-4bit", "MLX-6bit", "MLX-8bit", "FP8", "AWQ"):
        hub.add(copy(f"first/Seven-{name}"))
    hub.add(copy("second/acme_Seven-GGUF"))
    project.run()
    names = ["first/Seven-GGUF", "first/Seven-FP8", "first/Seven-AWQ", "first/Seven-MLX-4bit", "second/acme_Seven-GGUF"]
    assert (list(copies(project)), len(asked_of_copies(hub))) == (names, 5)


@pytest.mark.parametrize("answer", [refusal(500), refusal(403), Response(200, b"[]")])
@pytest.mark.parametrize("place", ["author=first", "author=acme", "/first/", "/acme/"])
def test_copies_outlast_a_failed_week_which_leaves_no_mark(project, hub, place, answer):
    project.configure(publishers=["acme", "beta"], quantizers=["first", "second"])
    hub.add(model("beta/steady"))
    changing = [hub.add(copy(name)) for name in ("first/Seven-i1-GGUF", "second/Seven-GGUF")]
    project.run()
    before = copies(project)
    commit(changing[0])
    commit(hub.models["acme/Seven"], llama(max_position_embeddings=8_192))
    hub.add(copy("first/Seven-GGUF"))
    hub.interfere = lambda request: answer if place in request.target else None
    project.run("--strict", expect=3)
    if place == "/acme/":  # only the original's own files failed
        assert list(copies(project)) == ["first/Seven-GGUF", "first/Seven-i1-GGUF"]
    else:
        assert copies(project) == before
    hub.interfere = lambda request: None
    project.run("--strict")
    project.run("--output", "first/")
    assert list(project.records.values()) == json.loads(Path("first/models.json").read_bytes())["models"]


def test_a_copy_leaves_only_when_the_hub_says_that_it_is_gone(project, hub):
    hub.add(copy("first/Seven-GGUF"))
    project.run()
    short_listing = Response(200, b'[{"id": "first/Other-GGUF"}]')
    hub.interfere = lambda request: short_listing if "author=first" in request.target else None
    project.run("--strict")
    assert list(copies(project)) == ["first/Seven-GGUF"]
    del hub.models["first/Seven-GGUF"]
    project.run("--strict")
    assert copies(project) == {}


def test_copies_follow_their_original_through_a_rename_and_a_run_of_one_model(project, hub):
    hub.add(copy("first/Seven-GGUF", of="ACME/seven"))
    project.run()
    commit(hub.rename("acme/Seven", "acme/Renamed"))
    project.run("--strict")
    hub.requests.clear()
    project.run("--strict", "--full", "--model", "acme/Renamed")
    assert list(copies(project, "acme/Renamed")) == ["first/Seven-GGUF"]
    assert not any("author" in request.query for request in hub.requests)


def test_settings_with_their_own_publishers_look_for_no_copies_and_keep_theirs_until_pruned(project, hub):
    hub.add(copy("first/Seven-GGUF"))
    project.run()
    project.configure()
    hub.requests.clear()
    project.run()
    assert (list(copies(project)), len(hub.requests)) == (["first/Seven-GGUF"], 1)
    project.run("--prune")
    assert copies(project) == {}
    Path("site.json").write_text('{"vendors": ["acme"]}')
    Path("scraper.toml").write_text('min_params = "70B"')
    assert load_settings(Path("site.json")).quantizers == []
    assert load_settings().quantizers == ["unsloth", "ggml-org", "bartowski", "lmstudio-community", "RedHatAI"]


def ship_with_copies(project, *ids):
    """As the shipped dataset has them: never seen on the Hub, and so with no commit."""
    project.run()
    document = json.loads(project.output.read_bytes())
    document["models"][0]["copies"] = [{"id": each, "format": "gguf"} for each in ids]
    project.output.write_text(json.dumps(document))


def test_a_shipped_copy_stays_until_the_hub_denies_it(project, hub):
    ship_with_copies(project, "first/Seven-GGUF", "third/Seven-GGUF")
    project.run("--strict", "--model", "acme/Seven")
    assert list(copies(project)) == ["first/Seven-GGUF", "third/Seven-GGUF"]
    project.run("--strict")
    assert list(copies(project)) == ["third/Seven-GGUF"]
    hub.requests.clear()
    shutil.rmtree(project.cache)
    project.run("--strict")
    assert hub.files_asked_for() == []


def test_a_shipped_copy_outlasts_its_accounts_failed_listing_whatever_others_offer(project, hub):
    ship_with_copies(project, "second/Seven-GGUF")
    for name in ("first/Seven-GGUF", "first/Seven-i1-GGUF"):
        hub.add(copy(name))
    hub.interfere = lambda request: refusal(500) if "author=second" in request.target else None
    project.run()
    assert list(copies(project)) == ["first/Seven-GGUF", "first/Seven-i1-GGUF", "second/Seven-GGUF"]


def test_an_exclusion_applies_to_copies(project, hub):
    for name in ("first/Seven-GGUF", "second/Seven-GGUF"):
        hub.add(copy(name))
    project.run()
    project.override({"id": "FIRST/*", "exclude": True})
    project.run("--strict")
    assert list(copies(project)) == ["second/Seven-GGUF"]


def test_an_incomplete_copy_gives_its_place_to_the_next(project, hub):
    half = {"Seven-Q4_K_M-00001-of-00002.gguf": 2 * GB}
    later = hub.add(copy("second/Seven-i1-GGUF"))
    project.run()
    hub.add(copy("first/Seven-GGUF", half))
    hub.add(copy("second/Seven-GGUF", half))
    later.sizes["Seven-Q4_K_M.gguf"] += 1
    commit(later)
    project.run("--strict")
    assert {name: each["variants"][0]["bytes"] for name, each in copies(project).items()} == {later.id: 4 * GB + 1}
    project.run("--output", "fresh/")
    assert list(project.records.values()) == json.loads(Path("fresh/models.json").read_bytes())["models"]


def test_the_copies_of_an_account_that_has_emptied_leave_with_it(project, hub):
    for name in ("first/Seven-GGUF", "first/Seven-FP8"):
        hub.add(copy(name))
    project.run()
    hub.models = {name: each for name, each in hub.models.items() if not name.startswith("first/")}
    hub.interfere = lambda request: refusal(404) if "/first/" in request.path else None
    project.run("--strict", expect=3)
    assert len(copies(project)) == 2
    hub.interfere = lambda request: None
    project.run("--strict")
    assert copies(project) == {}


@pytest.mark.parametrize("place", ["author=first", "/first/"])
def test_a_fix_reaches_a_copy_although_its_first_week_fails(project, hub, monkeypatch, place):
    hub.add(copy("first/Seven-FP8"))
    project.run()
    project.output.write_text(project.output.read_text().replace(str(7 * GB), "123"))
    project.change_the_code(monkeypatch)
    shutil.rmtree(project.cache)
    hub.interfere = lambda request: refusal(500) if place in request.target else None
    project.run("--strict", expect=3)
    assert copies(project)["first/Seven-FP8"]["weight_bytes"] == 123
    hub.interfere = lambda request: None
    project.run("--strict")
    assert copies(project)["first/Seven-FP8"]["weight_bytes"] == 7 * GB


def test_a_model_without_a_chat_template_has_its_gguf_copys_for_as_long_as_the_copy_is_there(project, hub):
    template = "{% if tools %}<tools>{{ tools }}</tools>{% endif %}{{ messages }}"
    hub.add(copy("first/Seven-GGUF", gguf={"chat_template": template}))
    project.run("--strict")
    before = project.records
    assert before["acme/Seven"]["tool_calling"] is True
    project.run("--strict", "--full", "--model", "acme/Seven")
    hub.interfere = lambda request: refusal(500) if "first" in request.target else None
    project.run("--full")
    assert project.records == before
    hub.interfere = lambda request: None
    del hub.models["first/Seven-GGUF"]
    project.run("--strict")
    assert project.records["acme/Seven"]["tool_calling"] is None
