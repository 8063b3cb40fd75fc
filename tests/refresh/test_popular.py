"""Well-known models of other publishers and of any size, and the providers that serve a model."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest

from scraper.settings.load import load_settings
from scripts.loopback_hub import refusal
from tests.samples import commit, llama, model, tiny_llama


def days_ago(days):
    return f"{datetime.now(UTC) - timedelta(days):%Y-%m-%dT%H:%M:%S}.000Z"


def provider(name, price=None, status="live"):
    entry = {"provider": name, "status": status, "task": "conversational"}
    if price:
        entry["providerDetails"] = {"context_length": 4_096, "pricing": {"input": price / 4, "output": price}}
    return entry


STAR = {"trendingScore": 200, "likes": 900, "downloads": 400_000, "createdAt": days_ago(30)}
QUIET = STAR | {"trendingScore": 0, "downloads": 500}


@pytest.fixture(autouse=True)
def with_popular(project, hub):
    project.configure(popular=True)
    hub.add(model("acme/Seven"))


@pytest.mark.parametrize(
    ("name", "fields", "is_taken"),
    [
        ("Star", QUIET | {"trendingScore": 60}, True),
        ("Star", QUIET | {"downloads": 2_000_000}, True),
        ("Star", QUIET | {"trendingScore": 8, "downloads": 60_000}, True),
        ("Star", QUIET | {"downloads": 60_000, "inferenceProviderMapping": [provider("a", 1)]}, True),
        ("Star-Instruct", STAR | {"tags": ["base_model:quantized:lab/Star"]}, True),
        ("Star", STAR | {"tags": ["base_model:finetune:lab/Star-Base"], "pipeline_tag": "image-text-to-text"}, True),
        ("Star", QUIET | {"trendingScore": 8}, False),
        ("Star", QUIET | {"downloads": 60_000, "inferenceProviderMapping": [provider("a")]}, False),
        ("Star", QUIET | {"downloads": 9_000_000, "likes": 3}, False),
        ("Star", STAR | {"createdAt": "2023-10-01T00:00:00.000Z"}, False),
        ("Star", STAR | {"tags": ["base_model:merge:a/b", "base_model:merge:c/d"]}, False),
        ("Star", STAR | {"tags": ["base_model:finetune:maker/Star"]}, False),
        ("Star", STAR | {"private": True}, False),
        ("Star", STAR | {"pipeline_tag": "text-to-image"}, False),
        ("Star-AWQ", STAR, False),
        ("Star-GGUF", STAR, False),
        ("Star-abliterated", STAR, False),
    ],
)
def test_only_recent_originals_that_are_in_use_come_in(project, hub, monkeypatch, name, fields, is_taken):
    hub.tokens["hf_owner"] = True
    monkeypatch.setenv("HF_TOKEN", "hf_owner")
    hub.add(model(f"lab/{name}", **fields))
    project.run("--strict")
    assert (f"lab/{name}" in project.records, project.skips) == (is_taken, {})


def test_a_popular_model_passes_the_settings_minimum_but_not_a_flags(project, hub):
    small = hub.add(model("acme/Small", tiny_llama(), **QUIET))
    project.run("--strict")
    assert project.skips["acme/Small"]["code"] == "size"
    small.fields |= STAR
    project.run("--strict", "--min-params", "1B")
    assert "acme/Small" not in project.records
    project.run("--strict")
    assert "acme/Small" in project.records


def test_a_model_stays_current_when_its_moment_has_passed(project, hub):
    stars = [hub.add(model(name, tiny_llama(), **STAR)) for name in ("acme/Small", "lab/One", "lab/Two")]
    project.run("--strict")
    for star in stars:
        star.fields |= QUIET
    commit(stars[1], llama())
    hub.rename("lab/Two", "studio/Two")
    project.run("--strict", "--prune")
    assert set(project.records) == {"acme/Seven", "acme/Small", "lab/One", "studio/Two"}
    assert project.records["lab/One"]["parameters_billion"] == 6.74

    before = project.files
    shutil.rmtree(project.cache)
    hub.requests.clear()
    project.run("--strict", "--prune")
    assert (project.files, {request.path for request in hub.requests}) == (before, {"/api/models"})

    project.configure()
    project.run("--strict", "--prune")
    assert list(project.records) == ["acme/Seven"]


def test_a_failed_listing_of_popular_models_is_reported_and_loses_none(project, hub):
    hub.add(model("lab/Star", **STAR))
    project.run("--strict")
    hub.interfere = lambda request: refusal(500) if "pipeline_tag" in request.query else None
    assert "other publishers" in project.run("--strict", "--prune", expect=3).err
    assert project.records["lab/Star"]["stale"] is None


def test_it_is_on_unless_the_settings_name_their_publishers(project):
    project.configure()
    assert not load_settings().popular
    (project.folder / "scraper.toml").write_text('min_params = "7B"')
    assert load_settings().popular


def test_prices_change_without_a_commit_or_an_event_and_outlast_a_run_of_one_model(project, hub):
    offers = [provider("zeta", 0.8), provider("down", 1, "error"), provider("alpha")]
    seven = hub.add(model("acme/Seven", inferenceProviderMapping=offers))
    project.run("--strict")
    history = project.files["changes.jsonl"]
    seven.fields["inferenceProviderMapping"][0] = provider("zeta", 0.4)
    hub.requests.clear()
    project.run("--strict")
    expected = [["alpha", None, None, None], ["zeta", 0.1, 0.4, 4_096]]
    assert [list(each.values()) for each in project.records["acme/Seven"]["hosted"]] == expected
    assert (project.files["changes.jsonl"], {request.path for request in hub.requests}) == (history, {"/api/models"})
    project.run("--strict", "--full", "--model", "acme/Seven")
    assert [list(each.values()) for each in project.records["acme/Seven"]["hosted"]] == expected
    seven.fields["inferenceProviderMapping"] = []
    project.run("--strict")
    assert project.records["acme/Seven"]["hosted"] == []


@pytest.mark.parametrize("away", ["private", "excluded"])
def test_a_model_comes_back_although_its_moment_has_passed(project, hub, away):
    star = hub.add(model("lab/Star", **STAR))
    project.run("--strict")
    star.fields |= QUIET | {"private": away == "private"}
    project.override({"id": "lab/Star", "exclude": away == "excluded"})
    project.run("--strict")
    assert "lab/Star" not in project.records
    star.fields["private"] = False
    project.override()
    project.run("--strict")
    assert "lab/Star" in project.records
