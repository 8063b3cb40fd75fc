"""What the Hub's error replies mean."""

import codecs
import math
import re
from http import HTTPStatus

import httpx

from scraper.common.errors import CensusError, FetchError, GatedError, InvalidTokenError, NotFoundError
from scraper.fetch.retries import TooSlowError, TransientError

WHOAMI_PATH = "/api/whoami-v2"

_WORTH_RETRYING = (408, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524)
_TIMED_OUT = (408, 504, 524)
_ERROR_PAGE = re.compile(rb'\s*(<!doc|<html|\{\s*"error"\s*:)', re.I)
_LONGEST_COMPLAINT = 2_000
_COMPLAINT = re.compile(rb"error|unavailable|gateway|maintenance|time[d ]*out|try again|not found|denied", re.I)
_MISSING = {"RepoNotFound": "repository", "RevisionNotFound": "revision", "EntryNotFound": "file"}
_BAD_TOKEN = re.compile(r"invalid credentials|invalid (user |access )*token|token.{0,200} (expired|invalid)", re.I)


def error_for(response: httpx.Response, body: bytes, *, sent_token: bool, from_endpoint: bool) -> CensusError:
    """The error to raise for a reply that is neither a success nor a redirect.

    Messages hold none of the server's words: those can change from run to run, and can echo the token.
    """
    status, code = response.status_code, response.headers.get("X-Error-Code")
    said = f"{response.headers.get('X-Error-Message', '')} {body.decode(errors='replace')}"
    if status in _WORTH_RETRYING:
        kind = TooSlowError if status in _TIMED_OUT else TransientError
        return kind(_describe(status), retry_after=_retry_after(response), throttled=status == 429)
    if sent_token and status == 401 and (_BAD_TOKEN.search(said) or response.url.path.endswith(WHOAMI_PATH)):
        return InvalidTokenError(
            "The Hub rejects the token as invalid or expired; set HF_TOKEN to a valid read token, or unset it."
        )
    if code == "GatedRepo":
        return GatedError("the repository is gated", status=status, code=code)
    if "resource is disabled" in said:
        return FetchError("the Hub has disabled the repository")
    if code == "EgressLimitReached":
        return FetchError("the account's download allowance is spent")
    if code in _MISSING and (from_endpoint or code == "EntryNotFound"):
        return NotFoundError(f"the Hub has no such {_MISSING[code]}", status=status, code=code)
    # Without a token, the Hub answers 401 for a repository that isn't there. A page of HTML is a proxy's.
    is_absent = status == 404 or (status == 401 and not sent_token)
    if is_absent and from_endpoint and not _is_html(response):
        return NotFoundError(_describe(status), status=status)
    hint = ", which can mean that HF_TOKEN is invalid" if sent_token and status == 401 else ""
    return FetchError(_describe(status) + hint, status=status)


def is_error_page(body: bytes) -> bool:
    """Whether a success is really a proxy's page or an API's complaint."""
    return _ERROR_PAGE.match(body) is not None


def looks_like(path: str, body: bytes) -> bool:
    """Whether a reply that has no hash to be checked against can pass for that file."""
    text = body.removeprefix(codecs.BOM_UTF8).strip()
    if not text or is_error_page(text):
        return False
    if path.endswith(".json"):
        return text.startswith(b"{") and text.endswith(b"}")
    return len(text) > _LONGEST_COMPLAINT or not _COMPLAINT.search(text)


def _is_html(response: httpx.Response) -> bool:
    return "html" in response.headers.get("Content-Type", "")


def _retry_after(response: httpx.Response) -> float:
    try:
        seconds = float(response.headers.get("Retry-After", 0))
    except ValueError:
        return 0
    return max(seconds, 0) if math.isfinite(seconds) else 0


def _describe(status: int) -> str:
    verb = "refused the request" if status in (401, 403) else "answered"
    phrase = next((f" {known.phrase}" for known in HTTPStatus if known == status), "")
    return f"the Hub {verb} with HTTP {status}{phrase}"
