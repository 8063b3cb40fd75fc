import json
import shutil
import subprocess
import sys

import pytest

from scraper.settings.load import load_settings
from scripts.loopback_hub import refusal
from tests.samples import SEVEN_B, commit, lay_out, llama, model

HOSTILE = "x\n::error::owned\x1b[2J ##[error] 100% <img src=x> | [a](javascript:1)"


@pytest.mark.parametrize("form", ["id", "url", "folder", "file"])
def test_explain_and_size_take_any_form_of_model(project, hub, form):
    folder = lay_out(project.folder / "in", hub.add(model("acme/seven"))) / "acme/seven"
    named = {"id": "acme/seven", "url": "hf.co/acme/seven/", "folder": folder, "file": folder / "config.json"}[form]
    record = json.loads(project.run("explain", named, "--json").out)
    assert (record["id"], record["counts"]["estimated"]["total"]) == ("acme/seven", SEVEN_B)
    sizing = json.loads(project.run("size", named, "--context", 100, "--batch", 3, "--json").out)
    assert sizing["kv_cache_bytes"] == 2 * 32 * 4096 * 2 * 100 * 3
    assert bool(hub.requests) == (form in ("id", "url"))


def test_explain_and_size_print_for_a_person(project, hub):
    hub.add(model("acme/seven"))
    assert f"{SEVEN_B:,}" in project.run("explain", "acme/seven").out
    assert "H100" in project.run("size", "acme/seven", "--gpu", "h100").out


def test_size_works_offline_for_an_id_in_the_dataset(project, hub, monkeypatch):
    hub.add(model("acme/seven"))
    project.run()
    online = project.run("size", "acme/seven", "--json", "--dataset", project.output).out
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert project.run("size", "ACME/seven", "--json").out == online


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (("explain", "acme/missing"), 1, "Can't find acme/missing"),
        (("explain", "./nowhere/config.json"), 2, "is not a file"),
        (("size", "acme/seven", "--gpu", "abacus"), 2, "H100"),
        (("--min-params", "big"), 2, "--min-params: 'big' is not a parameter count"),
        (("--min-params", "70"), 2, "write 70B"),
        (("--min-params", "9B", "--max-params", "1B"), 2, "--min-params is above --max-params"),
        (("--since", "01/02/2024"), 2, "--since"),
        (("--model", "https://example.test/a/b"), 2, "not a model id"),
        (("--from-dir", "nowhere"), 2, "not a folder"),
        (("--output", "."), 2, "--output"),
        (("--config", "absent.toml"), 2, "absent.toml"),
        (("--overrides", "absent.json"), 2, "absent.json"),
        (("--dry-run", "refresh"), 2, "after the command"),
        (("validate", "absent.json"), 1, "absent.json"),
        (("site", "--out", "page", "--dataset", "absent.json"), 1, "run a refresh first"),
    ],
)
def test_an_error_is_one_line_with_its_cause(project, hub, arguments, code, message):
    outcome = project.run(*arguments, expect=code)
    assert message in outcome.err
    assert (outcome.err.count("\n"), outcome.out) == (1, "")


def test_the_packaged_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = load_settings()
    assert (settings.min_params, settings.max_params, settings.since) == (3_000_000_000, None, None)
    assert (len(settings.publishers), len(settings.pinned)) == (42, 2)


@pytest.mark.parametrize("size", ['"70b"', '"70 B"', '"70,000,000,000"', "70_000_000_000", "7e10"])
def test_settings_as_people_save_them(tmp_path, size):
    text = f'min_params = {size}\nsince = "2025-01-31"\npublishers = ["https://huggingface.co/Qwen/models"]\n'
    (tmp_path / "mine.toml").write_text(text, "utf-8-sig", newline="\r\n")
    settings = load_settings(tmp_path / "mine.toml")
    assert (settings.min_params, str(settings.since), settings.publishers) == (70 * 10**9, "2025-01-31", ["Qwen"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'min_param = "3B"', "unknown key min_param (did you mean min_params?)"),
        (b"pinned = []\nmin_params = 70B", "line 2"),
        (b"pinned = []\n# caf\xe9", "line 2"),
        (b'publishers = "Qwen"', "publishers"),
        (b"concurrency = 0", "concurrency"),
    ],
)
def test_a_fault_in_the_settings_names_the_line_or_key(project, content, message):
    (project.folder / "scraper.toml").write_bytes(content)
    assert message in project.run(expect=2).err


@pytest.fixture
def two_weeks(project, hub):
    models = {name: hub.add(model(f"acme/{name}")) for name in ("popular", "fixed", "gone")}
    project.run()
    shutil.copy(project.output, "old.json")
    models["popular"].fields |= {"downloads": 9999, "lastModified": "2026-01-01T00:00:00.000Z"}
    commit(models["popular"])
    models["fixed"].fields["cardData"] = {"license": HOSTILE}
    commit(models["fixed"], llama(num_hidden_layers=33))
    del hub.models["acme/gone"]
    hub.add(model("acme/new"))
    project.run()
    return "old.json", project.output


def test_diff_leaves_out_the_noise(project, two_weeks):
    diff = json.loads(project.run("diff", *two_weeks, "--format", "json").out)
    assert {kind: [entry["id"] for entry in entries] for kind, entries in diff.items()} == {
        "added": ["acme/new"],
        "removed": ["acme/gone"],
        "corrected": ["acme/fixed"],
    }
    assert {"field": "num_layers", "old": 32, "new": 33} in diff["corrected"][0]["changes"]
    assert "parameters_billion 6.74 -> 6.94" in project.run("diff", *two_weeks).out
    assert project.run("diff", "old.json", "old.json").out == "No models were added, removed or corrected.\n"


def test_hub_text_stays_text_in_a_diff(project, two_weeks):
    text = project.run("diff", *two_weeks).out
    assert "owned" in text
    assert not any(danger in text for danger in ("\x1b", "\n::", "##["))
    assert r"\<img src=x\> \| \[a\](javascript\:1)" in project.run("diff", *two_weeks, "--format", "markdown").out


def test_in_a_workflow_warnings_are_escaped_annotations_and_the_page_shows_the_diff(project, hub, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "page.md")
    hub.add(model("acme/seven"))
    hub.add(model("acme/hostile", pipeline_tag=HOSTILE))
    hub.add(model("acme/failing"))
    hub.interfere = lambda request: refusal(500) if "failing" in request.path else None
    project.configure(pinned=["acme/hostile"])
    outcome = project.run()
    commands = [line for line in (outcome.out + outcome.err).splitlines() if line.lstrip().startswith("::")]
    assert [line[:24] for line in commands] == ["::warning::Could not rea", "::warning::Skipped acme/"]
    assert "100%25" in commands[1]
    page = (project.folder / "page.md").read_text()
    assert "| acme/seven | 6.74B, estimated |" in page
    assert "<img" not in page.replace(r"\<img", "")


def test_help_loads_none_of_the_heavy_libraries():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "scraper", "--help"], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "--from-dir" in done.stdout
    assert "typer" in loaded
    assert not loaded & {"httpx", "huggingface_hub", "rich.console", "scraper.schema.record"}
