import json
import re
from pathlib import Path

import jsonschema
import pytest

from scraper.dataset.read import read_dataset
from scraper.site import build_site
from scraper.site.static_api import LIST_FILE, render_api
from scripts.benchmark_site import first_view, gzipped_bytes, invent
from tests.site.samples import CATALOGUE, dataset, estimate, event, model, record, term


def read(out, name):
    return json.loads((out / "api" / name).read_bytes())


def entries(out):
    return {entry["id"]: entry for entry in read(out, "index.json")["models"]}


def test_each_file_fits_its_schema_and_a_record_is_whole(tmp_path):
    history = [event("added", "old/name"), event("renamed", "acme/giant-600B", 2, renamed_from="old/name")]
    build_site(CATALOGUE, tmp_path, history=history)
    jsonschema.validate(read(tmp_path, "index.json"), read(tmp_path, "index.schema.json"))
    for whole in json.loads((tmp_path / "models.json").read_bytes())["models"]:
        assert read(tmp_path, f"models/{whole['id']}.json") == whole
        jsonschema.validate(whole, read(tmp_path, "model.schema.json"))
    story = read(tmp_path, "changes/acme/giant-600B.json")
    jsonschema.validate(story, read(tmp_path, "changes.schema.json"))
    assert [each["change"] for each in story["events"]] == ["added", "renamed"]
    assert [name for name, entry in entries(tmp_path).items() if entry.get("has_history")] == ["acme/giant-600B"]
    types = set(re.findall(r"export interface (\w+)", (tmp_path / "api/types.d.ts").read_text()))
    assert types >= {"Index", "IndexEntry", "ModelRecord", "ModelHistory"}


def test_an_entry_has_what_a_list_needs(tmp_path):
    fields = {"license": "other", "license_name": "acme", "created_at": "2026-01-02T03:04:05Z", "downloads": 0}
    variants = [{"name": "Q4_K_M", "bytes": 4_900_000_001, "files": ["a.gguf"]}]
    terms = [term("full", 1_000), term("sliding", 5_000, 512)]
    build_site(dataset([model("a/b", 8 * 10**9, terms=terms, variants=variants, **fields)]), tmp_path)
    assert entries(tmp_path)["a/b"] == {
        "id": "a/b",
        "parameters_billion": 8,
        "active_parameters_billion": 8,
        "architecture": "dense",
        "max_seq_length": 131_072,
        "weight_bytes": 16 * 10**9,
        "kv_bytes_per_token": 6_000,
        "kv_windows": [[512, 5_000]],
        "variant_mb": {"Q4_K_M": 4_901},
        "license": "acme",
        "other_licenses": ["other"],
        "downloads": 0,
        "created_on": "2026-01-02",
        "caveats": {"weights": "estimated"},
    }


@pytest.mark.parametrize(
    ("fields", "caveats"),
    [
        ({}, None),
        ({"counts": {"estimated": estimate(10**9, exact=False)}}, {"parameters": "estimated", "cache": "estimated"}),
        ({"param_source": "manual_override"}, {"parameters": "overridden"}),
        ({"provenance": {"origin": "hub", "replaced": {"max_seq_length": 1}}}, {"context": "overridden"}),
        ({"warnings": [{"code": "stated_mismatch", "message": ""}]}, {"parameters": "disputed"}),
        ({"warnings": [{"code": "context_mismatch", "message": ""}]}, {"context": "disputed"}),
        ({"stale": "HTTP 500"}, dict.fromkeys(["parameters", "weights", "cache", "context"], "stale")),
    ],
)
def test_a_caveat_travels_with_its_figure(tmp_path, fields, caveats):
    build_site(dataset([model("a/b", 10**9, memory={"weight_bytes_source": "files"}, **fields)]), tmp_path)
    assert entries(tmp_path)["a/b"].get("caveats") == caveats


def test_any_id_gets_a_file_of_its_own_on_any_system(tmp_path):
    ids = [
        *("a/b", "A/B", "a/b.json", "a", "a.json/b", "a./b", "../up", "/root", "a/../../b", "a/.hidden", "a/b/c", "."),
        *("nul/x", "a/CON", "a/com1.v2", "_a/b", "a/b c#?%", "a\\b", "a/\x00", "é/ü", "a/" + "x" * 300, "-/x"),
    ]
    build_site(dataset([record(name) for name in ids]), out := tmp_path / "out")
    files = {name: entry.get("file", f"{name}.json") for name, entry in entries(out).items()}
    assert [read(out, f"models/{files[name]}")["id"] for name in ids] == ids
    plain = {name for name, file in files.items() if not re.fullmatch(r"-/[0-9a-f]{24}\.json", file)}
    assert (plain, list(tmp_path.iterdir())) == ({"a/b", "a/b.json", "a"}, [out])


def test_a_rebuild_removes_the_files_of_models_that_have_gone_and_no_others(tmp_path):
    gone = ["a/gone", "b/gone", "odd id"]
    history = [event("added", name) for name in gone]
    build_site(dataset([record(name) for name in ("a/stays", *gone)]), tmp_path, history=history)
    folder = tmp_path / "api" / "models"
    mine = {"a/notes.json": b'{"id": "a/notes"}', "a/copy.json": (folder / "a/gone.json").read_bytes(), "x.json": b"["}
    for name, content in mine.items():
        (folder / name).write_bytes(content)
    build_site(dataset([record("a/stays")]), tmp_path, history=history)
    assert {path.relative_to(folder).as_posix() for path in folder.rglob("*")} == {"a", "a/stays.json", *mine}
    assert list((tmp_path / "api" / "changes").rglob("*.json")) == []


def test_five_thousand_models_take_under_300_kb_before_the_first_rows(tmp_path):
    large = invent(read_dataset(Path(__file__).parents[2] / "data" / "models.json"), 5_000, own_size_share=1)
    build_site(dataset([]), tmp_path)
    (tmp_path / LIST_FILE).write_bytes(render_api(large, [])[LIST_FILE])
    assert 100_000 < gzipped_bytes(first_view(tmp_path)) < 300_000


def test_the_lesser_caveats_are_kept_beside_the_most_serious(tmp_path):
    build_site(dataset([model("a/b", 10**9, stale="HTTP 500")]), tmp_path)
    entry = entries(tmp_path)["a/b"]
    assert (entry["caveats"]["weights"], entry["more_caveats"]) == ("stale", {"weights": ["estimated"]})


@pytest.mark.parametrize(
    ("headline", "weights", "cache", "caveat"),
    [(10.5, 20e9, 131_072, None), (12, 24e9, 131_072, "overridden"), (218, 436e9, None, "overridden")],
)
def test_an_overridden_size_carries_the_weights_with_it(tmp_path, headline, weights, cache, caveat):
    fields = {"parameters_billion": headline, "param_source": "manual_override"}
    build_site(dataset([model("a/b", 10**10, memory={"weight_bytes_source": "files"}, **fields)]), tmp_path)
    entry = entries(tmp_path)["a/b"]
    assert (entry["weight_bytes"], entry.get("kv_bytes_per_token")) == (weights, cache)
    assert entry["caveats"].get("weights") == caveat
