import asyncio
import gzip
from contextlib import aclosing

import httpx
import pytest

from scraper.common import limits
from scraper.common.errors import FetchError
from scraper.fetch import quota, retries, transport
from scraper.fetch.endpoint import Endpoint
from scraper.fetch.gather import attempt
from scraper.fetch.hub import Hub
from scraper.fetch.source import File
from scraper.fetch.transport import Pacing
from scraper.schema.evidence import Repository
from scripts.loopback_hub import LoopbackHub, Response
from tests.samples import encoded, llama, model

HUB = "https://hub.test"
CONFIG = f"{HUB}/a/b/resolve/main/config.json"


@pytest.fixture
def clock(monkeypatch):
    """Time that passes only by sleeping, and at once."""
    now, sleep = [0.0], asyncio.sleep

    async def pass_time(seconds):
        now[0] += seconds
        await sleep(0)

    monkeypatch.setattr(asyncio, "sleep", pass_time)
    for module in (quota, retries, transport):
        monkeypatch.setattr(module, "monotonic", lambda: now[0])
    return now


async def no_tree(repository):
    raise FetchError("this Hub has no trees", status=404)


def ask(question, token=None, announce=lambda message: None):
    async def with_hub():
        async with aclosing(Hub(Endpoint(HUB, token), Pacing(48, 20, 15), announce)) as hub:
            return await question(hub)

    return asyncio.run(with_hub())


def read_config(hub):
    return hub.files.read(File(Repository("a/b"), "config.json"), 100, no_tree)


async def list_ids(hub):
    return [repository.id async for repository in hub.list_models("a")]


@pytest.mark.parametrize("failure", [httpx.Response(503), httpx.Response(429), httpx.ReadError("reset")])
def test_a_passing_failure_is_retried(respx_mock, clock, failure):
    respx_mock.get(CONFIG).side_effect = [failure, failure, httpx.Response(200, content=b"{}")]
    assert ask(read_config) == b"{}"


def test_a_refusal_is_final(respx_mock, clock):
    route = respx_mock.get(CONFIG).respond(403)
    with pytest.raises(FetchError, match="refused"):
        ask(read_config)
    assert route.call_count == 1


@pytest.mark.parametrize("headers", [{}, {"Retry-After": "3600"}, {"Retry-After": "soon"}])
def test_an_outage_ends_within_the_default_patience(respx_mock, clock, headers):
    respx_mock.get(CONFIG).respond(503, headers=headers)
    with pytest.raises(FetchError, match="503"):
        ask(read_config)
    assert clock[0] <= 21


@pytest.mark.parametrize("headers", [{}, {"Retry-After": "1"}, {"Retry-After": "10"}, {"Retry-After": "300"}])
@pytest.mark.parametrize("addresses", [1, 3, 33])
def test_endless_throttling_is_an_outage_too(respx_mock, clock, headers, addresses):
    respx_mock.get(host="hub.test").respond(429, headers=headers)

    async def one_after_another(hub):
        for number in range(addresses):
            with pytest.raises(FetchError, match="429"):
                await hub.look_up(f"a/{number}")

    ask(one_after_another)
    assert clock[0] <= 21


def test_one_repository_gets_the_patience_once(respx_mock, clock):
    respx_mock.get().mock(side_effect=httpx.ReadError("dropped"))
    repository = Repository("acme/seven")

    async def read_all(hub):
        return [
            await attempt(hub.read_tree(repository)),
            *[
                await attempt(hub.files.read(File(repository, name), 100, no_tree))
                for name in ("config.json", "README.md")
            ],
        ]

    assert [answer.cause for answer in ask(read_all)] == ["failed"] * 3
    assert 19 < clock[0] < 22


def test_a_maintenance_page_is_not_taken_for_the_file(respx_mock, clock):
    page = httpx.Response(200, html="<!DOCTYPE html><title>Back soon</title>")
    respx_mock.get(CONFIG).side_effect = [page, httpx.Response(200, content=b"{}")]
    assert ask(read_config) == b"{}"


def test_retry_after_is_honoured(respx_mock, clock):
    respx_mock.get(CONFIG).side_effect = [
        httpx.Response(429, headers={"Retry-After": "7"}),
        httpx.Response(200, text="{}"),
    ]
    assert (ask(read_config), clock[0]) == (b"{}", 7)


def test_a_spent_quota_is_waited_out_whatever_the_patience(respx_mock, clock):
    headers = {"RateLimit": '"resolvers";r=0;t=200'}
    respx_mock.get(CONFIG).side_effect = [httpx.Response(429, headers=headers), httpx.Response(200, content=b"{}")]
    said = []
    assert ask(read_config, announce=said.append) == b"{}"
    assert clock[0] == 201
    assert "pausing for 201 s" in said[0]


def test_a_quota_that_never_lifts_ends_in_an_error(respx_mock, clock):
    respx_mock.get(CONFIG).respond(429, headers={"RateLimit": '"resolvers";r=0;t=999999'})
    with pytest.raises(FetchError, match="rate limit"):
        ask(read_config)
    assert clock[0] < 1800


def test_a_mirrors_link_is_followed_on_the_mirror(respx_mock):
    link = {"Link": '<https://elsewhere.test/api/models?cursor=abc%3D>; rel="next"'}
    second = respx_mock.get(f"{HUB}/api/models?cursor=abc%3D").respond(json=[{"id": "a/two"}, {"id": "z/stray"}])
    respx_mock.get(f"{HUB}/api/models").respond(json=[{"id": "a/one"}], headers=link)
    assert ask(list_ids, token="hf_x") == ["a/one", "a/two"]
    assert second.calls.last.request.headers["Authorization"] == "Bearer hf_x"


def test_endless_pages_and_redirects_end(respx_mock):
    respx_mock.get(f"{HUB}/api/models").respond(json=[], headers={"Link": f'<{HUB}/api/models?cursor=1>; rel="next"'})
    respx_mock.get(CONFIG).respond(307, headers={"Location": CONFIG})
    with pytest.raises(FetchError, match="never end"):
        ask(list_ids)
    with pytest.raises(FetchError, match="redirects"):
        ask(read_config)


def file_owner(request):
    """The name of the model whose file is asked for."""
    return request.bucket == "resolvers" and request.path.partition("/acme/")[2].split("/")[0]


def test_the_token_goes_to_the_endpoint_only_and_into_no_file(project, hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    hub.tokens["hf_secret"] = True
    for name in ("acme/moved", "acme/echo"):
        hub.add(model(name, llama(name=name), files={"README.md": None}))
    with LoopbackHub() as cdn:
        cdn.interfere = lambda request: Response(200, encoded(llama(name="acme/moved")))
        answers = {
            "moved": Response(302, headers={"Location": f"{cdn.url}/blob"}),
            "echo": Response(400, b"hf_secret", {"X-Error-Message": "bad hf_secret"}),
        }
        hub.interfere = lambda request: answers.get(file_owner(request))
        outcome = project.run()
    assert list(project.records) == ["acme/moved"]
    assert {request.headers.get("authorization") for request in cdn.requests} == {None}
    assert {request.headers.get("authorization") for request in hub.requests} == {"Bearer hf_secret"}
    assert "hf_secret" not in outcome.out + outcome.err + str(project.files)


def test_a_compressed_file_is_measured_after_decompression(project, hub):
    bomb = Response(200, gzip.compress(b" " * (limits.CONFIG_BYTES + 1), 1), {"Content-Encoding": "gzip"})
    fine = Response(200, gzip.compress(encoded(llama())), {"Content-Encoding": "gzip"})
    hub.add(model("acme/bomb", llama(name="bomb")))
    hub.add(model("acme/fine", files={"README.md": None}))
    hub.interfere = lambda request: {"bomb": bomb, "fine": fine}.get(file_owner(request))
    project.run()
    assert list(project.records) == ["acme/fine"]
    assert "larger than the limit" in project.skips["acme/bomb"]["reason"]


@pytest.mark.parametrize("ending", ["cut", "dripping"])
def test_a_body_that_is_cut_short_or_drips_is_a_failure_not_a_bad_config(project, hub, ending):
    async def misbehave(writer):
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9000\r\n\r\n{")
        while ending == "dripping":
            await asyncio.sleep(0.05)
            writer.write(b" ")
            await writer.drain()

    for name in ("acme/slow", "acme/fine"):
        hub.add(model(name, llama(name=name)))
    hub.interfere = lambda request: (
        misbehave if request.bucket == "resolvers" and "/acme/slow/" in request.path else None
    )
    project.configure(timeout_seconds=1)
    assert "Could not read acme/slow" in project.run().err
    assert (list(project.records), project.skips) == (["acme/fine"], {})
