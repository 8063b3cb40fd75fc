"""An httpx client, with a clear error where the environment's proxy or certificates are unusable."""

import ssl
from functools import cache

import httpx

from scraper.common.errors import FetchError


def new_client() -> httpx.AsyncClient:
    """It has no timeouts, so the caller must set its own."""
    try:
        return httpx.AsyncClient(verify=_tls_context(), timeout=None)
    except OSError:
        raise FetchError("the certificates in SSL_CERT_FILE or SSL_CERT_DIR can't be read") from None
    except (ImportError, ValueError, httpx.InvalidURL):
        raise FetchError("the proxy in HTTPS_PROXY or ALL_PROXY is not a usable HTTP proxy") from None


@cache
def _tls_context() -> ssl.SSLContext:
    """Shared, because loading the certificates takes longer than many requests."""
    return httpx.create_ssl_context()
