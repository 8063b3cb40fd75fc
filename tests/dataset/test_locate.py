"""Readers find a dataset from any folder, or on the web, and hear how old it is."""

import asyncio
import gzip
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import scraper
from scraper.dataset import download
from scraper.dataset.locate import open_dataset
from scripts.loopback_hub import Response
from tests.site.samples import dataset, record

SHIPPED = json.loads((Path(__file__).parents[2] / "data" / "models.json").read_bytes())


def aged(days):
    updated = datetime.now(UTC) - timedelta(days=days, minutes=1)
    return dataset([record("a/b")], updated_at=updated.isoformat()).model_dump_json().encode()


def opened(location):
    said = []
    return [model.id for model in open_dataset(location, said.append).models], " ".join(said)


def test_an_empty_folder_gets_the_shipped_dataset(project, caplog):
    assert [model.id for model in scraper.load_dataset().models] == [model["id"] for model in SHIPPED["models"]]
    assert f"came with model-census, from {SHIPPED['metadata']['updated_at'][:10]}" in caplog.text
    assert " old)" in project.run("site", "--out", "page").err


def test_the_folders_own_dataset_comes_first_even_if_it_is_broken(project):
    project.output.parent.mkdir()
    project.output.write_bytes(aged(1))
    assert opened(None)[0] == opened("data")[0] == ["a/b"]
    assert "(1 day old)" in opened(None)[1]
    project.output.write_text("{")
    with pytest.raises(scraper.CensusError, match=r"models\.json is not a valid dataset .*line 1"):
        opened(None)


def test_a_named_file_is_remarked_on_once_it_is_old_and_has_no_fallback(project):
    Path("new.json").write_bytes(aged(3))
    Path("old.json").write_bytes(aged(40))
    assert (opened("new.json")[1], "(40 days old)" in opened("old.json")[1]) == ("", True)
    assert "no dataset at none.json" in project.run("site", "--out", "page", "--dataset", "none.json", expect=1).err


@pytest.mark.parametrize(
    "path", ["/fork/models.json", "/fork", "/fork/", "/fork/?model=a/b#top", "/fork/index.html", "/moved.json"]
)
def test_a_url_is_read_without_the_token(hub, monkeypatch, path):
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    pages = {
        "/fork/models.json": Response(200, gzip.compress(aged(2)), {"Content-Encoding": "gzip"}),
        "/moved.json": Response(301, headers={"Location": "/fork/models.json"}),
    }
    hub.interfere = lambda request: pages.get(request.target, Response(404))
    ids, said = opened(hub.url + path)
    assert (ids, "(2 days old)" in said) == (["a/b"], True)
    assert "hf_secret" not in str([request.headers for request in hub.requests])


async def stall(writer):
    await asyncio.Event().wait()


async def trickle(writer):
    writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n")
    while not writer.is_closing():
        writer.write(b" ")
        await asyncio.sleep(0.02)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (Response(404), "HTTP 404"),
        (Response(200, b"<html>"), "not valid JSON"),
        (Response(200, gzip.compress(bytes(3_000_000)), {"Content-Encoding": "gzip"}), "is over 1 MB"),
        (Response(302, headers={"Location": "/models.json"}), "redirects"),
        (stall, "took too long"),
        (trickle, "took too long"),
    ],
)
def test_a_bad_url_is_named_without_its_secrets(hub, monkeypatch, answer, message):
    monkeypatch.setattr(download, "MAX_BYTES", 1_000_000)
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.2 if callable(answer) else 15)
    hub.interfere = lambda request: answer
    with pytest.raises(scraper.CensusError, match=message) as raised:
        opened(hub.url.replace("//", "//me:secret@") + "/models.json?key=secret")
    assert f"{hub.url}/models.json" in str(raised.value)
    assert "secret" not in str(raised.value)


def test_version(project):
    assert project.run("--version").out.startswith("model-census 0.")
