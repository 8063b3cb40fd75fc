"""The dataset that the environment names, and what the commands do when the Hub can't be reached."""

import json
import socket
from pathlib import Path

import pytest

from scripts.loopback_hub import Response
from tests.samples import SEVEN_B, model


@pytest.mark.parametrize(("named", "file"), [("mine/all.json", "mine/all.json"), ("~/census/", "census/models.json")])
def test_every_command_takes_the_file_that_the_environment_names(project, hub, monkeypatch, named, file):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(project.folder))
    monkeypatch.setenv("MODEL_CENSUS_DATASET", named)
    hub.add(model("acme/Seven-Chat"))
    assert "MODEL_CENSUS_DATASET names" in project.run("fit", "--gpu", "H100", expect=1).err
    project.run("--strict")
    assert (Path(file).exists(), project.output.exists()) == (True, False)
    hub.requests.clear()
    for command in (["size", "Seven-Chat"], ["fit", "--gpu", "H100", "--quant", "bf16"], ["diff", "--since", "1d"]):
        assert "acme/Seven-Chat" in project.run(*command).out
    assert (file in project.run("validate").out.replace("\\", "/"), hub.requests) == (True, [])
    project.run("--output", "other/")
    assert Path("other/models.json").exists()


def test_a_url_in_the_environment_is_read_and_never_written(project, hub, monkeypatch, caplog):
    hub.add(model("acme/Seven-Chat"))
    project.run("--output", "published/")
    published = Response(200, Path("published/models.json").read_bytes())
    hub.interfere = lambda request: published if request.path == "/census/models.json" else None
    monkeypatch.setenv("MODEL_CENSUS_DATASET", f"{hub.url}/census/")
    project.run("size", "Seven-Chat")
    assert "/census/models.json" in caplog.text
    project.run("--strict")
    assert list(project.records) == ["acme/Seven-Chat"]


@pytest.mark.parametrize(("place", "remedy"), [("data", "refresh`"), ("old", "refresh --output old/models.json`")])
def test_old_data_says_how_to_renew_it(project, hub, place, remedy):
    hub.add(model("acme/Seven"))
    project.run("--output", f"{place}/")
    assert "renew" not in project.run("site", "--out", "page", "--dataset", place).err
    path = Path(place, "models.json")
    document = json.loads(path.read_bytes())
    document["metadata"]["updated_at"] = "2025-01-01T00:00:00Z"
    path.write_text(json.dumps(document))
    assert remedy in project.run("site", "--out", "page", "--dataset", place).err


@pytest.fixture(params=["no connection", "switched off"])
def offline(request, project, hub, monkeypatch):
    """With patience enough that a retry would hang the test."""
    hub.add(model("acme/Seven-Chat"))
    project.run()
    project.configure(patience_seconds=10_000)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{unused.getsockname()[1]}")
        if request.param == "switched off":
            monkeypatch.setenv("HF_HUB_OFFLINE", "1")
        yield


@pytest.mark.parametrize("command", ["size", "explain"])
def test_offline_an_unknown_name_says_so_at_once_with_near_matches(project, offline, command):
    said = project.run(command, "acme/Seven-Chatt", expect=1).err
    assert said.startswith("Error: 'acme/Seven-Chatt' is not in the dataset. Did you mean acme/Seven-Chat?")


def test_offline_explain_shows_the_stored_record(project, offline):
    outcome = project.run("explain", "acme/Seven-Chat")
    assert (f"{SEVEN_B:,}" in outcome.out, "stored record" in outcome.err) == (True, True)
    assert json.loads(project.run("explain", "Seven-Chat", "--json").out) == project.records["acme/Seven-Chat"]
    project.run("explain", "acme/Seven-Chat", "--verify-weights", expect=1)
