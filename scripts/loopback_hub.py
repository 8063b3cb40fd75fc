"""A stand-in for the Hugging Face Hub on a loopback socket, for the tests and the benchmark.

It has the Hub's cursors, file trees, 307 hop, signed links to a CDN, error codes and quotas, its rules on letter case
and on private repositories, and any request can be made to fail.
"""

import asyncio
import hashlib
import json
import math
import re
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, Self
from urllib.parse import parse_qs, quote, unquote, urlencode, urlsplit

RESOLVE_CACHE = "/api/resolve-cache/models/"
_FILE_PATH = re.compile(rf"(?:{RESOLVE_CACHE}|/)(?P<model>[^/]+/[^/]+)/(?:resolve/)?[^/]+/(?P<name>.+)")
CDN = "/cdn/"
LARGE_FILES = (".safetensors", ".gguf", ".bin", ".pth")
EXPANDABLE = {
    *("author", "cardData", "config", "createdAt", "disabled", "downloads", "downloadsAllTime", "gated", "gguf"),
    *("lastModified", "library_name", "likes", "pipeline_tag", "private", "safetensors", "sha", "siblings", "tags"),
    *("trendingScore", "inferenceProviderMapping"),
}
DATE_KEYS = ("createdAt", "lastModified")
SORT_KEYS = (*DATE_KEYS, "downloads", "likes", "trendingScore")
LARGEST_PAGE = 1_000
USUAL_FIELDS = {
    "pipeline_tag": "text-generation",
    "gated": False,
    "downloads": 100,
    "downloadsAllTime": 1000,
    "likes": 10,
    "createdAt": "2025-03-01T00:00:00.000Z",
    "lastModified": "2025-04-01T00:00:00.000Z",
}


@dataclass
class Request:
    target: str
    headers: dict[str, str]

    @cached_property
    def path(self) -> str:
        return unquote(urlsplit(self.target).path)

    @cached_property
    def query(self) -> dict[str, list[str]]:
        return parse_qs(urlsplit(self.target).query)

    @property
    def bucket(self) -> str:
        """`cdn` has no quota."""
        if self.path.startswith(CDN):
            return "cdn"
        return "api" if self.path.startswith("/api/") and not self.path.startswith(RESOLVE_CACHE) else "resolvers"


@dataclass
class Response:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


# Takes over the connection, for faults that no well-formed response shows.
Misbehaviour = Callable[[asyncio.StreamWriter], Awaitable[None]]


@dataclass
class Model:
    id: str
    files: dict[str, bytes]
    sha: str = "a" * 40
    fields: dict[str, Any] = field(default_factory=dict)
    sizes: dict[str, int] = field(default_factory=dict)  # of large files whose bytes go on as zeros

    def size(self, name: str) -> int:
        return self.sizes.get(name, len(self.files[name]))

    def tree(self) -> list[dict[str, Any]]:
        folders = {name.rpartition("/")[0] for name in self.files} - {""}
        entries = [{"type": "directory", "oid": "0" * 40, "size": 0, "path": name} for name in sorted(folders)]
        for name, content in self.files.items():
            entry = {"type": "file", "size": self.size(name), "path": name}
            if name.endswith(LARGE_FILES):
                oid = _large_file_id(content, self.sizes.get(name))
                entry |= {"oid": blob_id(oid.encode()), "lfs": {"oid": oid, "size": self.size(name)}}
            else:
                entry["oid"] = blob_id(content)
            entries.append(entry)
        return entries

    def field(self, name: str) -> Any:
        return self.fields.get(name, USUAL_FIELDS.get(name))

    def is_behind_gate(self, name: str) -> bool:
        return bool(self.fields.get("gated")) and name != "README.md"

    def row(self) -> dict[str, Any]:
        siblings = [{"rfilename": name} for name in self.files]
        return {"id": self.id, "sha": self.sha, **USUAL_FIELDS, "siblings": siblings} | self.fields


def blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


@lru_cache(maxsize=256)
def _large_file_id(content: bytes, size: int | None) -> str:
    return hashlib.sha256(content if size is None else b"%b%d" % (content, size)).hexdigest()


def refusal(status: int, code: str | None = None, message: str | None = None) -> Response:
    headers = {"X-Error-Code": code, "X-Error-Message": message}
    return Response(status, headers={name: value for name, value in headers.items() if value})


class LoopbackHub:
    def __init__(self, *, latency: float = 0, page_size: int = LARGEST_PAGE) -> None:
        self.latency = latency
        self.page_size = page_size
        self.tree_page_size = 1_000
        self.lists_base_models = True  # if not, asking a listing for them is a 400
        self.models: dict[str, Model] = {}
        self.renamed: dict[str, str] = {}
        self.tokens: dict[str, bool] = {}  # valid ones, and whether each opens gated and private repositories
        self.ignores_bad_tokens = False  # as the Hub is reported to, apart from whoami-v2
        self.is_mirror = False  # which sends a small file at once, with no ETag, and has no other address for it
        self.people: set[str] = set()  # the publishers that are not organisations
        self.quota: tuple[int, int] | None = None  # requests per bucket, and seconds per window
        self.resolver_limit: int | None = None  # where that bucket's differs
        self.interfere: Callable[[Request], Response | Misbehaviour | None] = lambda request: None
        self.requests: list[Request] = []
        self.statuses: list[int] = []
        self._conversations: list[asyncio.Task[Any] | None] = []
        self._windows: dict[str, tuple[float, int]] = {}

    def __enter__(self) -> Self:
        ready = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(ready)), daemon=True)
        self._thread.start()
        ready.wait()
        return self

    def __exit__(self, *exception: object) -> None:
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    def add(self, model: Model) -> Model:
        self.models[model.id] = model
        self.renamed.pop(model.id, None)
        return model

    def rename(self, old_id: str, new_id: str) -> Model:
        model = self.models.pop(old_id)
        model.id = new_id
        self.renamed = {old: new_id if new == old_id else new for old, new in self.renamed.items()} | {old_id: new_id}
        return self.add(model)

    def files_asked_for(self) -> list[str]:
        """`publisher/name/file` for each file request, a redirect's second hop apart."""
        first_hops = (each for each in self.requests if each.bucket == "resolvers" and "redirected" not in each.query)
        files = (_FILE_PATH.fullmatch(each.path) for each in first_hops)
        return [f"{file['model']}/{file['name']}" for file in files if file]

    async def _serve(self, ready: threading.Event) -> None:
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        # The CDN has a port of its own, so that it is another origin.
        servers = [await asyncio.start_server(self._converse, "127.0.0.1", 0, backlog=1024) for _ in range(2)]
        self.url, self._cdn_url = (f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}" for server in servers)
        ready.set()
        await self._stop.wait()
        for server in servers:
            server.close()

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._conversations.append(asyncio.current_task())  # or a connection that is left hanging is collected mid-way
        with suppress(ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
            while True:
                first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
                headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
                request = Request(first.split()[1], headers)
                self.requests.append(request)
                response = self.interfere(request) or self._within_quota(request)
                if not isinstance(response, Response):
                    await response(writer)
                    break
                await asyncio.sleep(self.latency)
                self.statuses.append(response.status)
                fields = {"Content-Length": len(response.body)} | response.headers
                head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
                writer.write(f"HTTP/1.1 {response.status} -\r\n{head}\r\n".encode() + response.body)
                await writer.drain()
        writer.close()

    def _within_quota(self, request: Request) -> Response:
        if self.quota is None or request.bucket == "cdn":
            return self._respond(request)
        (limit, seconds), now = self.quota, time.monotonic()
        if request.bucket == "resolvers":
            limit = self.resolver_limit or limit
        ends_at, used = self._windows.get(request.bucket, (0, 0))
        ends_at, used = (ends_at, used + 1) if now < ends_at else (now + seconds, 1)
        self._windows[request.bucket] = ends_at, used
        response = Response(429) if used > limit else self._respond(request)
        response.headers["RateLimit"] = f'"{request.bucket}";r={max(limit - used, 0)};t={math.floor(ends_at - now)}'
        response.headers["RateLimit-Policy"] = f'"fixed window";"{request.bucket}";q={limit};w={seconds}'
        return response

    def _respond(self, request: Request) -> Response:
        token, path = request.headers.get("authorization", "").removeprefix("Bearer "), request.path
        if path == "/api/whoami-v2":
            return Response(200, b'{"name": "someone"}') if token in self.tokens else refusal(401)
        if token and token not in self.tokens:
            if not self.ignores_bad_tokens:
                return refusal(401, "RepoNotFound", "Invalid credentials in Authorization header")
            token = ""
        if path == "/api/models":
            return self._list(request, token)
        if account := re.fullmatch(r"/api/(organizations|users)/([^/]+)/overview", path):
            return self._describe_account(*account.groups())
        if self.is_mirror and path.startswith(RESOLVE_CACHE):
            return refusal(404)
        return self._respond_about_a_model(request, token)

    def _respond_about_a_model(self, request: Request, token: str) -> Response:
        path = request.path
        inner = path.removeprefix(RESOLVE_CACHE).removeprefix("/api/models/").removeprefix(CDN).lstrip("/")
        model_id = "/".join(inner.split("/")[:2])
        model = self.models.get(model_id) or self._find_elsewhere(model_id)
        if model is None or not self._shows(model, token):
            return refusal(404 if token else 401, "RepoNotFound")
        if model.id != model_id:
            return Response(307, headers={"Location": request.target.replace(model_id, model.id)})
        rest = inner.removeprefix(model_id).removeprefix("/")
        if request.bucket == "cdn":
            is_signed = request.query.get("range", [request.headers.get("range")]) == [request.headers.get("range")]
            return _send_file(request, model, rest) if is_signed else Response(403, b"Auth failed: invalid range")
        if not rest:
            return _refuse_fields(request, {"baseModels"}) or Response(200, json.dumps(_info(request, model)).encode())
        is_second_hop = path.startswith(RESOLVE_CACHE)
        revision, _, name = (rest if is_second_hop else rest.partition("/")[2]).partition("/")
        if revision not in (model.sha, "main"):
            return refusal(404, "RevisionNotFound")
        if request.bucket == "api":
            entries = [entry for entry in model.tree() if "recursive" in request.query or "/" not in entry["path"]]
            page, link = self._page(request, entries, self.tree_page_size)
            return Response(200, json.dumps(page).encode(), link)
        return self._resolve(request, model, name, token)

    def _find_elsewhere(self, model_id: str) -> Model | None:
        """By a former id, or one in another case."""
        names = {name: name for name in self.models} | self.renamed
        return next((self.models.get(new) for old, new in names.items() if old.lower() == model_id.lower()), None)

    def _shows(self, model: Model, token: str) -> bool:
        return not model.fields.get("private") or self.tokens.get(token, False)

    def _describe_account(self, kind: str, asked_as: str) -> Response:
        """An organisation answers in any case. A person redirects to the right one."""
        publishers = {model_id.partition("/")[0] for model_id in self.models}
        name = next((name for name in publishers if name.lower() == asked_as.lower()), None)
        if name is None or (name in self.people) != (kind == "users"):
            return refusal(404, message="This account does not exist")
        if kind == "users" and name != asked_as:
            return Response(307, headers={"Location": f"/api/users/{name}/overview"})
        return Response(200, json.dumps({"user" if kind == "users" else "name": name}).encode())

    def _resolve(self, request: Request, model: Model, name: str, token: str) -> Response:
        if model.fields.get("disabled"):
            return refusal(403, message="Access to this resource is disabled.")
        if model.is_behind_gate(name) and not self.tokens.get(token):
            return refusal(403 if token else 401, "GatedRepo")
        if name not in model.files:
            return refusal(404, "EntryNotFound")
        if name.endswith(LARGE_FILES):
            # The link is signed for the range that was asked for, if one was.
            signature = urlencode({"range": request.headers.get("range", "")})
            return Response(302, headers={"Location": f"{self._cdn_url}{CDN}{model.id}/{quote(name)}?{signature}"})
        if self.is_mirror:
            return replace(_send_file(request, model, name), headers={})
        if not request.path.startswith(RESOLVE_CACHE):
            address = f"{RESOLVE_CACHE}{model.id}/{model.sha}/{quote(name)}?redirected=1"
            return Response(307, headers={"Location": address})
        return _send_file(request, model, name)

    def _list(self, request: Request, token: str) -> Response:
        """`author` and `filter` are case-sensitive, and a listing has no file sizes."""
        query = request.query
        prefix, tags = "".join(f"{name}/" for name in query.get("author", [])), set(query.get("filter", []))
        limit, (sort,) = int(query.get("limit", [LARGEST_PAGE])[0]), query.get("sort", ["trendingScore"])
        if sort not in SORT_KEYS:
            return refusal(400, message="Invalid option: sort")
        models = [model for model in self.models.values() if model.id.startswith(prefix) and self._shows(model, token)]
        models = [model for model in models if not tags or tags <= set(model.fields.get("tags", []))]
        tasks = query.get("pipeline_tag")
        models = [model for model in models if not tasks or model.field("pipeline_tag") in tasks]
        as_sorted = str if sort in DATE_KEYS else lambda value: value if isinstance(value, int | float) else 0
        models.sort(key=lambda model: as_sorted(model.field(sort)), reverse=True)
        page, link = self._page(request, models, min(self.page_size, limit, LARGEST_PAGE))
        body = json.dumps([_row(request, model) for model in page]).encode()
        return _refuse_fields(request, {"baseModels"} if self.lists_base_models else set()) or Response(200, body, link)

    def _page(self, request: Request, items: list[Any], size: int) -> tuple[list[Any], dict[str, str]]:
        start = int(request.query.get("cursor", ["0"])[0])
        query = urlencode(request.query | {"cursor": [start + size]}, doseq=True)
        link = {"Link": f'<{self.url}{request.path}?{query}>; rel="next"'}
        return items[start : start + size], link if start + size < len(items) else {}


def _refuse_fields(request: Request, also_allowed: set[str]) -> Response | None:
    unknown = set(request.query.get("expand", [])) - EXPANDABLE - also_allowed
    return refusal(400, message="Invalid option: expand") if unknown else None


def _row(request: Request, model: Model) -> dict[str, Any]:
    """Only the fields that `expand` names are sent."""
    names = {"id", *request.query.get("expand", EXPANDABLE)}
    return {key: value for key, value in model.row().items() if key in names}


def _info(request: Request, model: Model) -> dict[str, Any]:
    """Unlike a listing, model info gives the providers by name, and without prices."""
    row = _row(request, model)
    if isinstance(providers := row.get("inferenceProviderMapping"), list):
        row["inferenceProviderMapping"] = {each["provider"]: {"status": each["status"]} for each in providers}
    return row


def _send_file(request: Request, model: Model, name: str) -> Response:
    content, size = model.files[name], model.size(name)
    if "range" not in request.headers:
        oid = _large_file_id(content, None) if name.endswith(LARGE_FILES) else blob_id(content)
        return Response(200, content, {"ETag": f'"{oid}"'})
    first, last = map(int, request.headers["range"].removeprefix("bytes=").split("-"))
    if first >= size:
        return Response(416, headers={"Content-Range": f"bytes */{size}"})
    end = min(last + 1, size)
    part = content[first:end].ljust(end - first, b"\0")
    return Response(206, part, {"Content-Range": f"bytes {first}-{end - 1}/{size}"})
