"""What a first run asks of the Hub's two quotas."""

import json
import re
import shutil

import pytest

from scraper.fetch.quota import Quota
from scraper.records.sources import Sources
from scripts import loopback_hub
from scripts.loopback_hub import RESOLVE_CACHE, Model, Response, blob_id, refusal
from tests.samples import SEVEN_B, llama, model, summary

FILE_BYTES = 2 * SEVEN_B + 33_000
AWQ = llama(quantization_config={"quant_method": "awq", "bits": 4, "group_size": 128})
PACKED = {"parameters": {"I32": SEVEN_B, "F16": SEVEN_B // 20}}


def checkpoint(name, config=None, sizes=None, **fields):
    sizes = sizes or {"model.safetensors": FILE_BYTES}
    made = model(
        name, config or llama(name=name), files=dict.fromkeys(sizes, b""), **{"safetensors": summary(SEVEN_B)} | fields
    )
    made.sizes = sizes
    return made


def trees(hub):
    return [request.path for request in hub.requests if "/tree/" in request.path]


def resolved(hub):
    return [request for request in hub.requests if request.bucket == "resolvers"]


@pytest.mark.parametrize(
    ("repository", "expected"),
    [
        (checkpoint("acme/m", safetensors=summary(SEVEN_B) | {"totalFileSize": FILE_BYTES}), (FILE_BYTES, "files", 0)),
        (checkpoint("acme/m"), (2 * SEVEN_B, "estimated", 0)),
        (checkpoint("acme/m", safetensors=summary(SEVEN_B, "F32")), (4 * SEVEN_B, "estimated", 0)),
        (checkpoint("acme/m", AWQ, safetensors=PACKED | {"totalFileSize": 4 * 10**9}), (4 * 10**9, "files", 0)),
        (checkpoint("acme/m", AWQ, {"model.safetensors": 4 * 10**9}, safetensors=PACKED), (4 * 10**9, "files", 1)),
        (checkpoint("acme/m", safetensors=summary(SEVEN_B * 11 // 10)), (FILE_BYTES, "files", 1)),
        (checkpoint("acme/m", safetensors=summary(SEVEN_B) | {"totalFileSize": 10**9}), (FILE_BYTES, "files", 1)),
        (
            checkpoint("acme/m", sizes={"model.safetensors": FILE_BYTES, "mtp.safetensors": 10**9}),
            (FILE_BYTES + 10**9, "files", 1),
        ),
    ],
)
def test_the_tree_is_read_only_where_the_listing_cannot_give_the_bytes(project, hub, repository, expected):
    hub.add(repository)
    project.run("--strict")
    memory = project.records["acme/m"]["memory"]
    assert (memory["weight_bytes"], memory["weight_bytes_source"], len(trees(hub))) == expected
    assert len(resolved(hub)) == 2


def test_a_checkpoint_copy_needs_no_tree_either(project, hub):
    project.configure(quantizers=["press"])
    hub.add(checkpoint("acme/m"))
    narrow = {"parameters": {"F8_E4M3": SEVEN_B - 10**8, "BF16": 10**8}}
    hub.add(checkpoint("press/m-FP8", safetensors=narrow, tags=["base_model:quantized:acme/m"]))
    project.run("--strict")
    assert (project.records["acme/m"]["copies"][0]["weight_bytes"], trees(hub)) == (SEVEN_B + 10**8, [])


@pytest.mark.parametrize("is_mirror", [False, True])
def test_new_code_costs_no_file(project, hub, monkeypatch, is_mirror):
    hub.is_mirror = is_mirror
    hub.add(checkpoint("acme/m"))
    project.run("--strict")
    project.change_the_code(monkeypatch)
    hub.requests.clear()
    project.run("--strict")
    assert [request.path for request in hub.requests] == ["/api/models"]


@pytest.mark.parametrize("is_mirror", [False, True])
@pytest.mark.parametrize("name", ["config.json", "README.md"])
@pytest.mark.parametrize("has_etag", [False, True])
@pytest.mark.parametrize("body", [b"", b"502 Bad Gateway", b"<html>Back soon</html>", b'{"error": "busy"}'])
def test_an_error_page_is_never_cached(project, hub, is_mirror, name, has_etag, body):
    hub.is_mirror = is_mirror
    hub.add(checkpoint("acme/steady"))
    spoilt = hub.add(checkpoint("acme/m", card="Total parameters: 7B"))
    headers = {"ETag": f'W/"{blob_id(spoilt.files[name])}"'} if has_etag else {}
    hub.interfere = lambda r: Response(200, body, headers) if "/acme/m/" in r.path and name in r.path else None
    project.run("--strict", expect=3)
    hub.interfere = lambda request: None
    project.run("--strict")
    assert [project.records["acme/m"][key] for key in ("param_source", "num_layers")] == ["stated", 32]


def test_another_config_fails_the_check_against_the_etag(project, hub):
    headers = {"ETag": f'"{blob_id(hub.add(checkpoint("acme/m")).files["config.json"])}"'}
    other = Response(200, json.dumps(llama(num_hidden_layers=64)).encode(), headers)
    hub.interfere = lambda request: other if "config" in request.path else None
    assert "config.json: the Hub sent something else" in project.run(expect=1).err


@pytest.mark.parametrize("is_mirror", [False, True])
def test_a_card_that_looks_like_an_error_page_is_still_read(project, hub, is_mirror):
    hub.is_mirror = is_mirror
    hub.add(checkpoint("acme/m", card="<html></html>\n\nTotal parameters: 7B"))
    project.run("--strict")
    assert project.records["acme/m"]["param_source"] == "stated"


@pytest.mark.parametrize(
    ("answer", "most_tries"),
    [
        (refusal(404, "EntryNotFound"), 3),
        (refusal(401, "RepoNotFound"), 3),
        (Response(200, b"<html>Welcome</html>"), 3),
        (Response(302, headers={"Location": "/"}), 3),
        (refusal(500), 24),
    ],
)
def test_a_direct_address_that_fails_proves_nothing_and_is_soon_given_up(project, hub, answer, most_tries):
    project.configure(concurrency=4)
    for number in range(30):
        hub.add(checkpoint(f"acme/m{number}", card="Total parameters: 7B"))

    def is_direct(request):
        return request.path.startswith(RESOLVE_CACHE) and "redirected" not in request.query

    hub.interfere = lambda request: answer if is_direct(request) else None
    project.run("--strict")
    assert [record["param_source"] for record in project.records.values()] == ["stated"] * 30
    assert sum(map(is_direct, hub.requests)) <= most_tries + 3  # and those that were already under way


def test_files_are_read_while_the_api_waits_and_the_run_says_how_long_it_will_take(project, hub):
    project.configure(quantizers=["press"], concurrency=2)
    hub.quota, hub.resolver_limit = (10, 2), 1_000
    for number in range(12):
        # The most downloaded need a tree, and must not hold up the others.
        hub.add(checkpoint(f"acme/packed{number}", AWQ, safetensors=PACKED, downloads=1_000))
        hub.add(checkpoint(f"acme/m{number}"))
    tags = {"tags": ["base_model:quantized:acme/m0"]}
    hub.add(Model("press/m0-GGUF", {"m0-Q8_0.gguf": b""}, sizes={"m0-Q8_0.gguf": SEVEN_B}, fields=tags))
    said = project.run("--strict").err
    assert re.search(r"61 requests \(13 to the API, 48 for files\).* about \d s\. A token", said)
    last_file = max(position for position, request in enumerate(hub.requests) if request.bucket == "resolvers")
    assert sum(request.bucket == "api" for request in hub.requests[:last_file]) <= 10
    assert (len(trees(hub)), len(resolved(hub)), 429 in hub.statuses) == (13, 48, False)


@pytest.mark.parametrize(("requests", "minutes"), [(95, 0), (96, 2), (590, 2), (591, 7), (1_500, 12)])
def test_the_time_left_counts_the_quotas_pauses(requests, minutes):
    # Of 500 requests in five minutes, 5 are left for others.
    quota = Quota("listings", print)
    quota.report(remaining=100, reset_in=120, limit=500, window=300)
    assert quota.pauses_for(requests, 500) == pytest.approx(60 * minutes, abs=1)


@pytest.mark.parametrize("has_hashes", [False, True])
@pytest.mark.parametrize("card", ["", "x" * 5_000_000], ids=["empty", "too large"])
def test_an_odd_card_is_not_fetched_again(project, hub, monkeypatch, has_hashes, card):
    hub.is_mirror = not has_hashes
    if not has_hashes:
        monkeypatch.setattr(loopback_hub, "blob_id", lambda content: None)
    hub.add(checkpoint("acme/m", card=card))
    project.run("--strict")
    assert (list(project.records), list(project.skips)) == (([], ["acme/m"]) if card else (["acme/m"], []))
    hub.requests.clear()
    project.change_the_code(monkeypatch)
    project.run("--strict")
    shutil.rmtree(project.cache)
    project.run("--strict")
    assert [request.path for request in hub.requests] == ["/api/models"] * 2


def test_a_huge_reply_that_is_not_the_file_leaves_no_trace(project, hub):
    hub.add(checkpoint("acme/m"))
    hub.interfere = lambda request: Response(200, bytes(5_000_000)) if "README" in request.path else None
    project.run()
    hub.interfere = lambda request: None
    project.run("--strict")
    assert list(project.records) == ["acme/m"]


def test_doing_without_the_tree_costs_no_file_and_is_no_event(project, hub, monkeypatch):
    """Earlier releases read every tree, and cached each file under its hash."""
    hub.add(checkpoint("acme/m"))
    with monkeypatch.context() as patch:
        patch.setattr(Sources, "_is_sure_to_need_tree", True)
        project.run("--strict")
    before, history = project.records["acme/m"]["memory"], project.files["changes.jsonl"]
    hub.requests.clear()
    project.change_the_code(monkeypatch)
    project.run("--strict")
    assert (before["weight_bytes"], project.records["acme/m"]["memory"]["weight_bytes"]) == (FILE_BYTES, 2 * SEVEN_B)
    assert (resolved(hub), project.files["changes.jsonl"]) == ([], history)
