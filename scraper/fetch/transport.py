"""One GET, with the pacing, retries, redirects and size caps that every request to the Hub needs."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from time import monotonic
from typing import Literal, get_args

import httpx
from huggingface_hub.utils import parse_ratelimit_headers
from tenacity import AsyncRetrying, retry_if_exception

from scraper.common import limits
from scraper.common.errors import CertificateError, FetchError, LimitError, OfflineError
from scraper.fetch.client import new_client
from scraper.fetch.endpoint import Endpoint
from scraper.fetch.quota import Quota
from scraper.fetch.replies import error_for, is_error_page
from scraper.fetch.retries import Health, QuotaSpentError, Retries, TooSlowError, TransientError, WrongContentError

Bucket = Literal["listings", "files"]

_FIRST_CONNECTION_SECONDS = 3
_ERROR_BODY_BYTES = 4_096
# A reply slower than this, past the timeout, counts as stalled.
_SLOWEST_BYTES_PER_SECOND = 20_000


@dataclass(frozen=True)
class Pacing:
    concurrency: int
    patience_seconds: float
    timeout_seconds: float
    waits_for_network: bool = True  # if not, a first connection that fails or hangs is an `OfflineError`


@dataclass(frozen=True)
class Wanted:
    """What to read from an address."""

    name: str
    bucket: Bucket
    limit: int  # bytes; a longer body is refused, unless `start` is given
    start: int | None = None  # read only the bytes from here up to `limit`
    is_genuine: Callable[["Reply"], bool] = lambda reply: not is_error_page(reply.body)
    can_ask_for_less: bool = False  # so a timeout is raised at once
    repository: str | None = None  # all the requests to one repository share one patience

    def is_worth_retrying(self, error: BaseException) -> bool:
        return isinstance(error, TransientError) and not (self.can_ask_for_less and isinstance(error, TooSlowError))


@dataclass(frozen=True)
class Reply:
    body: bytes
    next_page: str | None
    is_range: bool  # no proxy's page of error comes as one
    etag: str | None  # the Hub's own, and never a CDN's, which hashes files in other ways


class Transport:
    def __init__(self, endpoint: Endpoint, pacing: Pacing, announce: Callable[[str], None]) -> None:
        self._origin = _origin(httpx.URL(endpoint.url))
        self._token = endpoint.token
        self._may_be_offline = not pacing.waits_for_network
        self._timeout = pacing.timeout_seconds
        self.quotas = {bucket: Quota(bucket, announce) for bucket in get_args(Bucket)}
        self._health = {bucket: Health(pacing.patience_seconds) for bucket in self.quotas}
        self._slots = asyncio.Semaphore(pacing.concurrency)
        self._patience_spent: dict[str, float] = {}  # by repository
        self._idle_clients: list[httpx.AsyncClient] = []

    async def aclose(self) -> None:
        for client in self._idle_clients:
            await client.aclose()

    def reopen(self) -> bool:
        reopened = [health.reopen() for health in self._health.values()]
        return any(reopened)

    async def get(self, url: httpx.URL, wanted: Wanted) -> Reply:
        # Nearly every first attempt succeeds, so tenacity is set up only for one that fails.
        try:
            return await self._attempt(url, wanted)
        except TransientError as error:
            failure = error
        return await self._retry(url, wanted, failure)

    async def try_once(self, url: httpx.URL, wanted: Wanted) -> Reply | httpx.URL:
        """One hop, with no retry. Its failure is not held against the Hub."""
        async with self.quotas[wanted.bucket].request(), self._client() as client:
            self._health[wanted.bucket].raise_if_down()
            outcome = await self._exchange(client, url, wanted)
        if isinstance(outcome, Reply):
            self._health[wanted.bucket].note_answer()
        return outcome

    async def _retry(self, url: httpx.URL, wanted: Wanted, first_failure: TransientError) -> Reply:
        unseen = [first_failure]

        async def attempt() -> Reply:
            if unseen:
                raise unseen.pop()
            return await self._attempt(url, wanted)

        retries = Retries(self._health[wanted.bucket], self._patience_spent.get(wanted.repository or "", 0))
        retrying = AsyncRetrying(
            retry=retry_if_exception(wanted.is_worth_retrying), wait=retries.wait, stop=retries.stop, reraise=True
        )
        try:
            return await retrying(attempt)
        finally:
            if wanted.repository and retries.spent > self._patience_spent.get(wanted.repository, 0):
                self._patience_spent[wanted.repository] = retries.spent

    async def _attempt(self, url: httpx.URL, wanted: Wanted) -> Reply:
        health, quota, address = self._health[wanted.bucket], self.quotas[wanted.bucket], url
        for hop in range(limits.REDIRECTS + 1):
            # The quota comes first, so that a request which waits for it leaves its connection to the other quota's.
            async with quota.request(), self._client() as client:
                if hop == 0:
                    health.raise_if_down()
                started_at = monotonic()
                try:
                    outcome = await self._exchange(client, url, wanted)
                except TransientError as error:
                    quota.pause(health.note_failure(str(address), started_at, error))
                    raise
                except FetchError:
                    health.note_answer()
                    raise
            if isinstance(outcome, Reply):
                health.note_answer()
                return outcome
            url = outcome
        raise FetchError(f"{wanted.name} redirects more than {limits.REDIRECTS} times")

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[httpx.AsyncClient]:
        """A client to ourselves: httpx's pool spends time in the square of its size, so many tiny ones are faster."""
        async with self._slots:
            client = self._idle_clients.pop() if self._idle_clients else new_client()
            try:
                yield client
            finally:
                self._idle_clients.append(client)

    async def _exchange(self, client: httpx.AsyncClient, url: httpx.URL, wanted: Wanted) -> Reply | httpx.URL:
        """One hop: the reply, or the address that it redirects to."""
        timeouts = {"connect": _FIRST_CONNECTION_SECONDS if self._may_be_offline else None}
        request = httpx.Request("GET", url, headers=self._headers(url, wanted), extensions={"timeout": timeouts})
        try:
            async with (
                asyncio.timeout(self._timeout) as deadline,
                aclosing(await client.send(request, stream=True)) as response,
            ):
                self._may_be_offline = False
                self._pace_by(response, self.quotas[wanted.bucket])
                if response.is_success:
                    body = await _read_wanted(response, wanted, deadline)
                    is_range = response.status_code == httpx.codes.PARTIAL_CONTENT
                    etag = response.headers.get("ETag") if _origin(url) == self._origin else None
                    reply = Reply(body, response.links.get("next", {}).get("url"), is_range, etag)
                    if not wanted.is_genuine(reply):
                        raise WrongContentError("the Hub sent something else, as it may during maintenance")
                    return reply
                body = await _read_up_to(response, _ERROR_BODY_BYTES, deadline)
        except TimeoutError:
            raise TooSlowError(f"the Hub did not answer within {self._timeout:g} s") from None
        except (httpx.UnsupportedProtocol, httpx.InvalidURL):
            raise FetchError(f"{wanted.name} redirects to something that is not a web address") from None
        except httpx.RequestError as error:
            raise _connection_error(error, may_be_offline=self._may_be_offline) from None
        if response.next_request:
            return response.next_request.url
        sent_token, from_endpoint = "Authorization" in request.headers, _origin(url) == self._origin
        raise error_for(response, body, sent_token=sent_token, from_endpoint=from_endpoint)

    def _headers(self, url: httpx.URL, wanted: Wanted) -> dict[str, str]:
        headers = {"User-Agent": "model-census", "Accept-Encoding": "gzip"}
        if wanted.start is not None:
            headers |= {"Accept-Encoding": "identity", "Range": f"bytes={wanted.start}-{wanted.limit - 1}"}
        if self._token and _origin(url) == self._origin:
            headers["Authorization"] = f"Bearer {self._token}"
        return headers

    @staticmethod
    def _pace_by(response: httpx.Response, quota: Quota) -> None:
        reported = parse_ratelimit_headers(response.headers)
        if reported:
            quota.report(reported.remaining, reported.reset_in_seconds, reported.limit, reported.window_seconds)
        else:
            quota.note_unreported()
        if reported and not reported.remaining and response.status_code == httpx.codes.TOO_MANY_REQUESTS:
            raise QuotaSpentError("the Hub's rate limit did not lift", retry_after=reported.reset_in_seconds + 1)


def _connection_error(error: httpx.RequestError, *, may_be_offline: bool) -> FetchError:
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLCertVerificationError):
        cause = cause.__cause__ or cause.__context__
    if (
        cause is None
        and may_be_offline
        and isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError)
    ):
        return OfflineError("The Hub can't be reached; check the network and HF_ENDPOINT, or use a local folder.")
    if cause is None:
        return TransientError(f"the connection to the Hub failed ({type(error).__name__})")
    return CertificateError(
        f"the server's TLS certificate is not trusted ({getattr(cause, 'verify_message', 'it failed verification')}); "
        "if a proxy or mirror signs it, set SSL_CERT_FILE to that authority's certificate"
    )


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


async def _read_wanted(response: httpx.Response, wanted: Wanted, deadline: asyncio.Timeout) -> bytes:
    if wanted.start is None:
        body = await _read_up_to(response, wanted.limit + 1, deadline)
        if len(body) > wanted.limit:
            raise LimitError(f"{wanted.name} is larger than the limit of {wanted.limit:,} bytes")
        return body
    if response.status_code == httpx.codes.PARTIAL_CONTENT:
        length = wanted.limit - wanted.start
        # Reading to the reply's end keeps the connection for the next request.
        return (await _read_up_to(response, length + 1, deadline))[:length]
    # The server ignores Range and is sending the whole file, so hang up once we have our part.
    return (await _read_up_to(response, wanted.limit, deadline))[wanted.start :]


async def _read_up_to(response: httpx.Response, size: int, deadline: asyncio.Timeout) -> bytes:
    # One layer of gzip grows a chunk a thousandfold at most; stacked layers or other codecs have no such bound.
    if response.headers.get("Content-Encoding", "").lower() not in ("", "identity", "gzip", "deflate"):
        raise FetchError("the reply is compressed in a way that we did not ask for")
    body = bytearray()
    loop = asyncio.get_running_loop()
    first_deadline = deadline.when() or 0
    longest_stall = first_deadline - loop.time()
    async for chunk in response.aiter_bytes():
        body += chunk[: size - len(body)]
        if len(body) >= size:
            break
        earned = first_deadline + response.num_bytes_downloaded / _SLOWEST_BYTES_PER_SECOND
        deadline.reschedule(min(earned, loop.time() + longest_stall))
    return bytes(body)
