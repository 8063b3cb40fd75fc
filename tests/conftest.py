import gc
import json
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from huggingface_hub import constants

from scraper.cli import main
from scraper.lookup import examine
from scraper.refresh import standing
from scripts.loopback_hub import LoopbackHub

CHECKOUT = Path(__file__).parent.parent
AMBIENT = (
    *("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_OIDC_RESOURCE", "HF_HUB_OFFLINE", "HF_ENDPOINT"),
    *("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "FORCE_COLOR", "COLUMNS", "MODEL_CENSUS_DATASET"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"),
)


@pytest.fixture(autouse=True, scope="session")
def garbage_is_collected_before_the_end():
    """The commands put off collecting garbage, so millions of objects pile up in a process that runs the tests.

    pytest would collect them on its way out, but xdist interrupts a worker that takes five seconds to exit. An error
    in a finaliser would also come too late there to fail the run.
    """
    yield
    gc.collect()


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No test sees the user's token or cache, or reaches past this machine."""
    for name in AMBIENT:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf-home"))
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "hf-home" / "token"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    look_up = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        assert host in ("127.0.0.1", "localhost"), f"a test tried to reach {host}"
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)


@dataclass
class Outcome:
    code: int
    out: str
    err: str


class Project:
    """A folder in which a person runs the commands."""

    def __init__(self, folder, capsys):
        self.folder, self._capsys = folder, capsys
        self.output = folder / "data" / "models.json"
        self.cache = folder / "cache" / "model-census"
        self.configure()

    def configure(self, **changes):
        settings = {"publishers": ["acme"], "pinned": [], "patience_seconds": 0} | changes
        lines = [f"{key} = {json.dumps(value)}\n" for key, value in settings.items()]
        (self.folder / "scraper.toml").write_text("".join(lines))

    def override(self, *entries):
        self.output.parent.mkdir(exist_ok=True)
        self.output.with_name("overrides.json").write_text(json.dumps({"models": entries}))

    def run(self, *arguments, expect=0):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        outcome = Outcome(stop.value.code or 0, *self._capsys.readouterr())
        assert outcome.code == expect, outcome
        return outcome

    def change_the_code(self, monkeypatch):
        for module in (examine, standing):
            monkeypatch.setattr(module, "logic_fingerprint", lambda: "a later one")

    def start(self, *arguments, **options):
        """The same in a process of its own."""
        command = [sys.executable, "-m", "scraper", *arguments]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)

    @property
    def metadata(self):
        return json.loads(self.output.read_bytes())["metadata"]

    @property
    def records(self):
        return {record["id"]: record for record in json.loads(self.output.read_bytes())["models"]}

    @property
    def skips(self):
        return {skip["id"]: skip for skip in json.loads(self.output.with_name("skipped.json").read_bytes())["models"]}

    @property
    def files(self):
        return {path.name: path.read_bytes() for path in self.output.parent.iterdir()}


@pytest.fixture
def project(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(CHECKOUT))
    return Project(tmp_path, capsys)


@pytest.fixture
def hub(monkeypatch):
    with LoopbackHub() as running:
        monkeypatch.setenv("HF_ENDPOINT", running.url)
        yield running
