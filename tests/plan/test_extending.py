"""The steps in docs/architecture.md, followed in a copy of the package."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.conftest import CHECKOUT
from tests.samples import llama

ENGINE_TABLE = """
[acme]
title = "Acme"
module = "acme"
loads_gguf = false
can_offload = false
splits_by_layers = false
for_servers = true
quants = []
on_loading = []
on_request = []
constants = {}
"""
ENGINE_MODULE = """
from dataclasses import replace

from scraper.plan.engine_facts import ENGINE_FACTS
from scraper.plan.engines import vllm
from scraper.plan.engines.vllm import *

FACTS = ENGINE_FACTS["acme"]


def place(profile, layout, request):
    return replace(vllm.place(profile, layout, request), engine=FACTS.name)


def command(model, candidate):
    return f"acme-serve --length {candidate.lengths.context}"
"""
DEVICE = """
[[gpu]]
name = "Acme 9000"
generation = "ada"
memory_gb = 24
engine_gib = 22
bandwidth_gbs = 300
bf16_tflops = 100
sources = ["logs"]
"""


class Fork:
    def __init__(self, folder):
        self.folder, self.plan = folder, folder / "scraper" / "plan"
        shutil.copytree(CHECKOUT / "scraper", folder / "scraper")
        (folder / "model").mkdir()
        (folder / "model" / "config.json").write_text(json.dumps(llama()))

    def append(self, name, text):
        with (self.plan / name).open("a") as file:
            file.write(text)

    def replace(self, name, old, new):
        (self.plan / name).write_text((self.plan / name).read_text().replace(old, new))

    def run(self, *arguments):
        command = [sys.executable, "-m", "scraper", *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def size(self, *options):
        return json.loads(self.run("size", "./model", "--context", "512", "--json", *options))


@pytest.fixture
def fork(tmp_path):
    return Fork(tmp_path)


def test_an_engine_takes_two_files(fork):
    fork.append("engines/engines.toml", ENGINE_TABLE)
    fork.append("engines/acme.py", ENGINE_MODULE)
    sizing = fork.size("--gpu", "H100", "--engine", "acme")
    assert (sizing["plan"]["engine"], sizing["plan"]["command"]) == ("acme", "acme-serve --length 512")
    assert sizing["speed"]["tokens_per_second"]["expected"] > 0
    dataset = str(CHECKOUT / "data" / "models.json")
    listing = fork.run("fit", "--gpu", "L4", "--engine", "acme", "--context", "512", "--dataset", dataset)
    assert "acme-serve --length 512" in listing
    assert "vllm|llama.cpp|acme" in fork.run("size", "--help")


def test_a_device_takes_one_file(fork):
    fork.append("devices/devices.toml", DEVICE)
    sizing = fork.size("--gpu", "acme 9000")
    assert (sizing["gpu"]["name"], sizing["gpu"]["memory_bytes"]) == ("Acme 9000", 22 * 2**30)
    assert sizing["plan"]["fits"]


def test_an_option_takes_its_declaration_and_the_file_that_reads_it(fork):
    fork.replace("options.py", "    tp: int", '    port: int | None = _option(_count, "N", "Its port.")\n    tp: int')
    last_line = "    yield from _limits(candidate)\n"
    fork.replace("engines/vllm/launch.py", last_line, f'{last_line}    yield "--port", request.port\n')
    assert fork.size("--gpu", "H100", "--port", "8001")["plan"]["command"].endswith("--port 8001")
    assert all("--port" in fork.run(command, "--help") for command in ("fit", "compare"))
