import pytest

from scripts.loopback_hub import refusal
from tests.samples import SEVEN_B, encoded, lay_out, llama, model, summary, tiny_llama

FLAT_KEYS = """id name parameters_billion active_parameters_billion param_source architecture hidden_size num_layers
num_heads num_kv_heads vocab_size max_seq_length intermediate_size moe_num_experts moe_top_k license downloads
downloads_all_time likes created_at last_modified huggingface_url"""


def test_a_record_has_every_flat_key(project, hub):
    hub.add(model("acme/seven", tags=["license:mit"]))
    project.run()
    record = project.records["acme/seven"]
    assert [record[key] for key in FLAT_KEYS.split()] == [
        *("acme/seven", "seven", 6.74, 6.74, "estimated", "dense", 4096, 32, 32, 32, 32000, 4096, 11008, None, None),
        *("mit", 100, 1000, 10, "2025-03-01T00:00:00.000Z", "2025-04-01T00:00:00.000Z"),
        "https://huggingface.co/acme/seven",
    ]
    assert (record["counts"]["estimated"]["total"], record["revision"]) == (SEVEN_B, "a" * 40)
    assert (project.metadata["status"], project.metadata["count"]) == ("complete", 1)


def test_every_page_is_read_and_the_result_sorted_by_size_then_id(project, hub):
    hub.page_size = 2
    for name, layers in [("b", 32), ("large", 64), ("a", 32), ("small", 16), ("c", 32)]:
        hub.add(model(f"acme/{name}", llama(num_hidden_layers=layers)))
    project.run("refresh")
    assert list(project.records) == ["acme/large", "acme/a", "acme/b", "acme/c", "acme/small"]


def test_files_are_read_at_the_listed_commit(project, hub):
    hub.add(model("acme/seven")).sha = "b" * 64
    project.run()
    assert {request.path.split("/")[-2] for request in hub.requests if request.bucket == "resolvers"} == {"b" * 64}


@pytest.mark.parametrize(
    "fields",
    [
        {"pipeline_tag": "automatic-speech-recognition"},
        {"pipeline_tag": "text-to-image"},
        {"pipeline_tag": "feature-extraction"},
        {"pipeline_tag": "text-generation", "library_name": "peft"},
        {"pipeline_tag": None, "library_name": "diffusers"},
        {"pipeline_tag": None, "files": {"modules.json": b"[]"}},
        {"files": {"adapter_config.json": b"{}", "adapter_model.safetensors": b""}},
        {"pipeline_tag": None, "files": {"config.json": None}},
    ],
)
def test_other_kinds_of_repository_are_left_out_without_a_request(project, hub, fields):
    hub.add(model("acme/other", **fields))
    project.run()
    assert (project.records, hub.files_asked_for()) == ({}, [])
    assert project.skips["acme/other"]["code"] == "not_a_language_model"


def test_untagged_repositories_are_judged_by_their_config(project, hub):
    params = {"dim": 4096, "n_layers": 32, "n_heads": 32, "n_kv_heads": 32, "head_dim": 128, "hidden_dim": 11008}
    files = {"config.json": None, "params.json": encoded(params | {"vocab_size": 32000})}
    hub.add(model("acme/params-only", files=files, pipeline_tag=None))
    hub.add(model("acme/vision", pipeline_tag="image-text-to-text"))
    hub.add(model("acme/encoder", llama(model_type="bert", architectures=["BertModel"]), pipeline_tag=None))
    project.run()
    assert set(project.records) == {"acme/params-only", "acme/vision"}
    assert project.records["acme/params-only"]["counts"]["estimated"]["total"] == SEVEN_B
    assert project.skips["acme/encoder"]["code"] == "not_a_language_model"


def test_private_repositories_are_named_in_no_file(project, hub):
    hub.add(model("acme/seven"))
    hub.add(model("acme/secret", private=True))
    project.run()
    assert not any(b"secret" in content for content in project.files.values())


def test_a_row_of_the_wrong_shape_spoils_nothing(project, hub):
    odd = {"downloads": "many", "safetensors": {"parameters": {"BF16": "x"}}, "cardData": [], "tags": 3, "createdAt": 5}
    hub.add(model("acme/odd", **odd))
    hub.add(model("acme/../../etc"))
    project.run()
    assert [(record["id"], record["downloads"]) for record in project.records.values()] == [("acme/odd", None)]


def test_the_settings_filter_listings_and_flags_filter_everything(project, hub):
    for name in ("listed", "pinned"):
        hub.add(model(f"acme/{name}", tiny_llama()))
    project.configure(pinned=["acme/pinned"])
    project.run("--min-params", "1 M")
    assert project.records == {}
    project.run()
    assert list(project.records) == ["acme/pinned"]
    project.run("--min-params", "0")
    assert list(project.records) == ["acme/listed", "acme/pinned"]


def test_upper_and_age_limits(project, hub):
    hub.add(model("acme/seven"))
    hub.add(model("acme/large", llama(num_hidden_layers=64)))
    hub.add(model("acme/old", createdAt="2023-12-31T23:00:00.000Z"))
    project.run("--max-params", "10b", "--since", "2024-01-01")
    assert list(project.records) == ["acme/seven"]
    assert {name: skip["code"] for name, skip in project.skips.items()} == {"acme/large": "size", "acme/old": "age"}


def test_a_maximum_below_the_default_minimum_asks_for_small_models(project, hub):
    hub.add(model("acme/seven"))
    hub.add(model("acme/tiny", tiny_llama()))
    project.run("--max-params", "2B")
    assert list(project.records) == ["acme/tiny"]


def test_a_narrowed_run_leaves_other_records_as_they_are(project, hub):
    models = [hub.add(model(name)) for name in ("acme/a", "acme/b", "beta/c")]
    project.configure(publishers=["acme", "beta"])
    project.run()
    for each in models:
        each.fields["likes"] = 99
    project.run("--model", "https://huggingface.co/acme/a/tree/main", "--author", "beta")
    assert [record["likes"] for record in project.records.values()] == [99, 10, 99]


def test_refused_listings_still_refresh_the_pinned_models(project, hub):
    hub.add(model("acme/pinned", safetensors=summary(SEVEN_B)))
    hub.interfere = lambda request: refusal(403) if request.path == "/api/models" else None
    project.configure(pinned=["acme/pinned"])
    assert "Could not list the models of acme: the Hub refused" in project.run().err
    assert (list(project.records), project.metadata["status"]) == (["acme/pinned"], "partial")
    project.run("--strict", expect=3)


def test_a_folder_is_read_with_no_network_and_no_default_minimum(project, hub):
    card = "---\nlicense: other\nlicense_name: acme-1.0\n---\n"
    root = lay_out(project.folder / "in", model("x/tiny", tiny_llama(), card), model("y/seven"))
    project.run("--from-dir", root)
    assert (list(project.records), hub.requests) == (["y/seven", "x/tiny"], [])
    assert (project.records["x/tiny"]["license"], project.records["x/tiny"]["license_name"]) == ("other", "acme-1.0")


def test_a_dry_run_writes_nothing(project, hub):
    hub.add(model("acme/seven"))
    assert "1 added" in project.run("--dry-run").out
    assert not project.output.parent.exists()


def test_an_unknown_model_is_an_error_that_names_it(project, hub):
    assert "acme/typo: the Hub has no such repository" in project.run("--model", "acme/typo", expect=1).err
    assert not project.output.exists()


def test_offline_mode_makes_no_request(project, hub, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "yes")
    assert "HF_HUB_OFFLINE" in project.run(expect=1).err
    assert hub.requests == []
