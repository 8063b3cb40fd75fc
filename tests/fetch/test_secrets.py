"""What a token opens stays out of the cache, and a token is sent only where huggingface_hub would send it."""

import json
import sqlite3
import zlib
from contextlib import closing

import pytest

from scraper.fetch.cache import Cache
from scripts.loopback_hub import Response, refusal
from tests.samples import SEVEN_B, llama, model, safetensors, summary


def cached_bytes(folder):
    with closing(sqlite3.connect(folder / "files.sqlite")) as connection:
        rows = connection.execute("SELECT key, content FROM entries").fetchall()
    return b"".join(key.encode() + zlib.decompress(content) for key, content in rows)


def with_words(model_id, word, **fields):
    files = {"model.safetensors": safetensors(10, f"{word}.weight")}
    return model(model_id, llama(comment=word), card=f"# {word}", files=files, **fields)


@pytest.mark.parametrize("fields", [{"gated": "manual"}, {"private": True}, {"gated": None}])
def test_no_file_that_may_have_taken_a_grant_is_cached(project, hub, monkeypatch, fields):
    hub.add(with_words("acme/open", "public"))
    hub.add(with_words("acme/closed", "secret", **fields))
    hub.tokens["hf_granted"] = True
    monkeypatch.setenv("HF_TOKEN", "hf_granted")
    project.configure(pinned=["acme/closed"], min_params=0)
    project.run("--verify-weights")
    assert project.records["acme/closed"]["provenance"]["config_file"] == "config.json"
    cached = cached_bytes(project.cache)
    assert (cached.count(b"public"), cached.count(b"secret")) == (3, 0)


def test_the_gated_files_that_an_earlier_release_cached_are_erased(project, hub):
    open_key = json.dumps(["file", "blob:" + "1" * 40])
    gated_key = json.dumps(["file", "0123456789abcdef", "acme/gated", "blob:" + "2" * 40])
    earlier = Cache(project.cache, 10**6, pytest.fail)
    earlier.put(open_key, b"public")
    earlier.put(gated_key, b"secret")
    earlier.close()
    with closing(sqlite3.connect(project.cache / "files.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 0")
    hub.add(model("acme/seven"))
    project.run()
    on_disk = b"".join(path.read_bytes() for path in project.cache.iterdir())
    assert [zlib.compress(word, level=1) in on_disk for word in (b"public", b"secret")] == [True, False]


@pytest.mark.parametrize(("switch", "sent"), [("", "Bearer hf_saved"), ("1", None), ("true", None)])
def test_a_saved_token_is_not_sent_if_implicit_tokens_are_off(project, hub, monkeypatch, switch, sent):
    hub.add(model("acme/seven"))
    hub.tokens["hf_saved"] = True
    (project.folder / "hf-home").mkdir()
    (project.folder / "hf-home" / "token").write_text("hf_saved\n")
    monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", switch)
    project.run()
    assert {request.headers.get("authorization") for request in hub.requests} == {sent}


def test_a_gated_model_that_the_token_does_not_open_costs_one_request_a_run(project, hub, monkeypatch):
    hub.add(model("acme/gated", gated="manual", safetensors=summary(SEVEN_B)))
    hub.tokens["hf_other"] = False
    monkeypatch.setenv("HF_TOKEN", "hf_other")
    project.run()
    hub.requests.clear()
    project.run()
    assert (hub.files_asked_for(), len(hub.requests)) == (["acme/gated/config.json"], 3)  # and the token's check


@pytest.mark.parametrize("command", [["refresh"], ["explain", "acme/one"]])
def test_a_bad_token_stops_the_run_although_the_hub_ignores_it(project, hub, monkeypatch, command):
    hub.add(model("acme/one"))
    hub.ignores_bad_tokens = True
    monkeypatch.setenv("HF_TOKEN", "hf_expired")
    assert "rejects the token" in project.run(*command, expect=1).err
    assert ([request.path for request in hub.requests], project.output.exists()) == (["/api/whoami-v2"], False)


@pytest.mark.parametrize(
    "answer",
    [
        refusal(404),
        refusal(403),
        refusal(429),
        refusal(500),
        Response(200, b"<html>"),
        Response(302, b"", {"Location": "/"}),
    ],
)
def test_the_token_is_checked_once_and_only_a_401_counts(project, hub, monkeypatch, answer):
    project.configure(patience_seconds=5)
    hub.add(model("acme/one"))
    hub.tokens["hf_good"] = True
    monkeypatch.setenv("HF_TOKEN", "hf_good")
    hub.interfere = lambda request: answer if "whoami" in request.path else None
    project.run("--strict")
    assert (sum("whoami" in request.path for request in hub.requests), list(project.records)) == (1, ["acme/one"])


@pytest.mark.parametrize("publishers", [["acme"], ["beta"]])
def test_a_private_models_new_name_is_published_only_once_it_is_pinned(project, hub, monkeypatch, publishers):
    project.configure(publishers=publishers, pinned=["acme/open"])
    for name in ("acme/open", "acme/other", "beta/other"):
        hub.add(model(name))
    hub.tokens["hf_owner"] = True
    monkeypatch.setenv("HF_TOKEN", "hf_owner")
    project.run()
    hub.rename("acme/open", "acme/codename").fields["private"] = True
    for _ in range(2):
        outcome = project.run()
        assert "codename" not in outcome.out + outcome.err + str(project.files)
    project.configure(publishers=publishers, pinned=["acme/codename"])
    project.run("--strict")
    assert "acme/codename" in project.records


@pytest.mark.parametrize(("is_private", "published"), [(True, "lab/old"), (False, "lab/codename")])
def test_a_base_models_new_name_is_published_only_if_it_is_public(project, hub, monkeypatch, is_private, published):
    hub.add(model("lab/codename", private=is_private))
    bases = {"relation": "finetune", "models": [{"id": "lab/codename"}]}
    hub.add(model("acme/tuned", tags=["base_model:finetune:lab/old"], baseModels=bases))
    hub.tokens["hf_owner"] = True
    monkeypatch.setenv("HF_TOKEN", "hf_owner")
    project.run("--strict")
    assert project.records["acme/tuned"]["base_model"] == published
