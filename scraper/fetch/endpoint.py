"""Which Hub to ask and with which token, by the conventions of huggingface_hub."""

import os
from dataclasses import dataclass, field
from typing import Self

import httpx
from huggingface_hub import constants
from huggingface_hub.utils import get_token_to_send

from scraper.common.errors import InvalidTokenError, OfflineError, UsageError
from scraper.common.ids import HUB_URL


@dataclass(frozen=True)
class Endpoint:
    url: str
    token: str | None = field(default=None, repr=False)

    @classmethod
    def from_environment(cls) -> Self:
        if constants.is_offline_mode() or _is_switched_on("HF_HUB_OFFLINE"):
            raise OfflineError("HF_HUB_OFFLINE is set, so the Hub can't be read; unset it, or use a local folder.")
        url = os.getenv("HF_ENDPOINT", "").strip().rstrip("/") or HUB_URL
        if not _is_web_address(url):
            raise UsageError(f"HF_ENDPOINT is not a web address; write it like {HUB_URL}.")
        return cls(url, _find_token())


def _is_switched_on(variable: str) -> bool:
    """The library reads its variables only once, at import."""
    return os.getenv(variable, "").upper() in constants.ENV_VARS_TRUE_VALUES


def _is_web_address(text: str) -> bool:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        return False
    return url.scheme in ("http", "https") and bool(url.host)


def _find_token() -> str | None:
    try:
        # This is how `build_hf_headers` chooses. That function also makes a request of its own, for its user agent.
        token = get_token_to_send(False if _is_switched_on("HF_HUB_DISABLE_IMPLICIT_TOKEN") else None)
    except Exception as error:  # the token exchange for CI fails with the errors of another HTTP library
        raise InvalidTokenError(f"No token could be had ({type(error).__name__}); check HF_OIDC_RESOURCE.") from None
    # An HTTP library would quote such a token in its error.
    if token and not (token.isascii() and token.isprintable()):
        raise InvalidTokenError("The token is invalid: it holds characters that no token has; correct HF_TOKEN.")
    return token or None
