"""One published file from the web. No token is ever sent."""

from time import monotonic

import httpx

from scraper.common.errors import FetchError, NotFoundError
from scraper.common.limits import MB, REDIRECTS

# Twice what GitHub holds in one file.
MAX_BYTES = 200 * MB
TIMEOUT_SECONDS = 15.0
# A reply slower than this, past the timeout, counts as stalled.
_SLOWEST_BYTES_PER_SECOND = 20_000


def download(url: str, name: str) -> bytes:
    """`name` is what to call the address in an error."""
    try:
        with (
            httpx.Client(timeout=TIMEOUT_SECONDS, follow_redirects=True, max_redirects=REDIRECTS) as client,
            client.stream("GET", url) as response,
        ):
            if not response.is_success:
                kind = NotFoundError if response.status_code == httpx.codes.NOT_FOUND else FetchError
                raise kind(f"Can't read {name}: HTTP {response.status_code}; check the address.")
            return _read_body(response, name)
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        cause = "it took too long" if isinstance(error, httpx.TimeoutException) else str(error).rstrip(".")
        raise FetchError(f"Can't read {name}: {cause}; check the address and the network.") from None


def _read_body(response: httpx.Response, name: str) -> bytes:
    body, started_at = bytearray(), monotonic()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > MAX_BYTES:
            raise FetchError(f"{name} is over {MAX_BYTES // MB} MB; download it, and name the file instead.")
        if monotonic() - started_at > TIMEOUT_SECONDS + len(body) / _SLOWEST_BYTES_PER_SECOND:
            raise httpx.ReadTimeout("stalled")
    return bytes(body)
