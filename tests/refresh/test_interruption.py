"""Faults that only real processes, sockets and files can show."""

import asyncio
import re
import resource
import signal
import socket
import time

import pytest
from filelock import FileLock

from scripts.loopback_hub import refusal
from tests.samples import llama, model


async def never_answer(writer):
    await asyncio.Event().wait()


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("the condition never came true")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_keeps_the_most_downloaded_and_the_next_carries_on(project, hub, stop):
    for downloads in range(5):
        hub.add(model(f"acme/m{downloads}", llama(num_hidden_layers=32 + downloads), downloads=downloads))
    hub.interfere = lambda request: never_answer if "/acme/m1/" in request.path and request.bucket != "api" else None
    project.configure(concurrency=1)
    process = project.start(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until(
        project.output.exists if stop == signal.SIGKILL else lambda: "acme/m1/config.json" in hub.files_asked_for()
    )
    process.send_signal(stop)
    _, errors = process.communicate()
    assert process.returncode == (-stop if stop == signal.SIGKILL else 130)
    assert "Traceback" not in errors
    assert (set(project.records), project.metadata["status"]) == ({"acme/m2", "acme/m3", "acme/m4"}, "partial")

    hub.interfere = lambda request: None
    hub.requests.clear()
    project.run()
    assert {name.split("/")[1] for name in hub.files_asked_for()} == {"m0", "m1"}
    assert (len(project.records), project.metadata["status"]) == (5, "complete")


def test_a_full_disk_leaves_every_file_as_it_was(project, hub):
    hub.add(model("acme/first"))
    project.run()
    files = project.files
    for number in range(30):
        hub.add(model(f"acme/m{number}"))
    process = project.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)))
    _, errors = process.communicate()
    assert (process.returncode, project.files) == (1, files)
    assert "Can't write" in errors


def test_two_runs_at_once_keep_both_their_results(project, hub):
    hub.latency = 0.05
    project.configure(patience_seconds=60)
    processes = [project.start("--model", hub.add(model(name)).id) for name in ("acme/a", "acme/b")]
    outputs = [process.communicate() for process in processes]
    assert [process.returncode for process in processes] == [0, 0], outputs
    assert list(project.records) == ["acme/a", "acme/b"]


def test_a_run_gives_up_on_a_lock_that_stays(project, hub):
    project.output.parent.mkdir()
    with FileLock(project.output.with_name(".model-census.lock")):
        assert "Another refresh is still writing" in project.run(expect=1).err


@pytest.mark.parametrize("outage", ["errors", "silence", "refused connections", "files only"])
def test_a_total_outage_exits_1_with_the_files_untouched(project, hub, monkeypatch, outage):
    for number in range(60):
        hub.add(model(f"acme/m{number}"))
    project.run("--model", "acme/m0")
    files = project.files
    hub.requests.clear()
    hub.interfere = lambda request: (
        None
        if outage == "files only" and request.bucket == "api"
        else never_answer
        if outage == "silence"
        else refusal(503)
    )
    project.configure(patience_seconds=0.05, timeout_seconds=0.1 if outage == "silence" else 15, concurrency=10)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        if outage == "refused connections":
            monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{unused.getsockname()[1]}")
        outcome = project.run("--full", *(f"--model={name}" for name in hub.models), expect=1)
    assert "Nothing could be refreshed" in outcome.err
    assert project.files == files
    # Once the Hub is seen to be down, the remaining models aren't tried one by one.
    asked = (request for request in hub.requests if outage != "files only" or request.bucket != "api")
    assert len({re.search(r"acme/m\d+", request.path)[0] for request in asked}) < 40
