"""Listings as the real Hub serves them on a bad day."""

import asyncio
import json
import socketserver
import ssl
import threading
from contextlib import suppress

import pytest
import trustme

from scripts.loopback_hub import Response, refusal
from tests.samples import model

RENAMED_BASE = {
    "cardData": {"base_model": "old/base"},
    "tags": ["base_model:finetune:old/base"],
    "baseModels": {"relation": "finetune", "models": [{"_id": "1", "id": "new/base"}]},
}


async def never_answer(writer):
    await asyncio.Event().wait()


@pytest.mark.parametrize(("is_allowed", "base"), [(True, "new/base"), (False, "old/base")])
def test_a_base_models_rename_is_followed_where_the_listing_tells_of_it(project, hub, is_allowed, base):
    hub.lists_base_models, hub.page_size = is_allowed, 1
    for name in "ab":
        hub.add(model(f"acme/{name}", **RENAMED_BASE))
    project.run("--strict")
    assert [(r["base_model"], r["base_model_relation"]) for r in project.records.values()] == [(base, "finetune")] * 2
    assert hub.statuses.count(400) == (0 if is_allowed else 1)


def test_model_info_that_refuses_base_models_is_asked_again_without(project, hub):
    hub.add(model("acme/a"))
    hub.interfere = lambda request: refusal(400) if "baseModels" in request.target else None
    project.run("--model", "acme/a", "--strict")
    assert list(project.records) == ["acme/a"]


@pytest.mark.parametrize("too_slow", [never_answer, refusal(504)])
def test_a_page_that_times_out_is_asked_for_in_smaller_ones(project, hub, too_slow):
    for number in range(25):
        hub.add(model(f"acme/m{number}"))
    hub.interfere = lambda request: too_slow if int(request.query.get("limit", [0])[0]) > 20 else None
    project.configure(timeout_seconds=1)
    project.run("--strict")
    assert len(project.records) == 25
    limits = [request.query["limit"][0] for request in hub.requests if request.path == "/api/models"]
    assert limits == ["1000", "200", "50", "10", "10", "10"]


@pytest.mark.parametrize("depth", [70, 100_000])
def test_a_row_that_is_nested_too_deep_costs_no_other(project, hub, depth):
    rows = [hub.add(model(f"acme/{name}", cardData={"x": name, "license": "mit"})).row() for name in ("deep", "fine")]
    body = json.dumps(rows).replace('"deep"', '["]\\"",' * depth + "1" + "]" * depth)
    hub.interfere = lambda request: Response(200, body.encode()) if request.path == "/api/models" else None
    project.run("--strict")
    assert [record["license"] for record in project.records.values()] == ["mit", "mit"]


@pytest.mark.parametrize("command", [("refresh", "--patience", "600"), ("explain", "acme/a")])
def test_an_untrusted_certificate_is_named_and_not_retried(project, monkeypatch, command):
    context, attempts = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), []
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)

    class Handshake(socketserver.BaseRequestHandler):
        def handle(self):
            attempts.append(self.client_address)
            with suppress(OSError):
                context.wrap_socket(self.request, server_side=True).close()

    with socketserver.TCPServer(("127.0.0.1", 0), Handshake) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"https://127.0.0.1:{server.server_address[1]}")
        error = project.run(*command, expect=1).err
        server.shutdown()
    assert ("certificate" in error, "SSL_CERT_FILE" in error, "your access" in error) == (True, True, False)
    assert len(attempts) == 1
