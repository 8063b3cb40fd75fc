"""Writes the site's files into a folder."""

import re
from collections.abc import Iterator, Sequence
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

from scraper.common.errors import CensusError, UsageError
from scraper.common.text import printable
from scraper.dataset.exports import render_companions
from scraper.dataset.history import render_history
from scraper.dataset.paths import HISTORY_NAME
from scraper.dataset.read import without_collecting_garbage
from scraper.schema.history import Event
from scraper.schema.record import Dataset
from scraper.site.changes import render_changes
from scraper.site.feed import FEED_FILE, render_feed
from scraper.site.folder import save_site
from scraper.site.page_data import render_page_data
from scraper.site.planning import render_planning
from scraper.site.static_api import render_api

_FOLDER_URL = re.compile(r"https?://[^\s/?#]+[^\s?#]*", re.IGNORECASE)


@without_collecting_garbage()
def build_site(dataset: Dataset, out: Path, *, history: Sequence[Event] = (), base_url: str | None = None) -> None:
    """Write the explorer, its feed, the dataset and its static API into `out`, leaving other files there alone.

    Raises `UsageError`, with nothing written, if that would replace a file that no build wrote.
    `base_url` is the address at which `out` will be served. Only the feed uses it, to make its links absolute.
    """
    contents = {
        **dict(_read_folder(files(__package__) / "assets")),
        **render_companions(dataset, "models.json"),
        FEED_FILE: render_feed(dataset, history, _site_url(base_url)),
        HISTORY_NAME: render_history(history),
        **render_changes(history),
        **render_planning(dataset),
        **render_page_data(dataset),
        **render_api(dataset, history),
    }
    try:
        save_site(out, contents)
    except OSError as error:
        raise CensusError(f"cannot write the site to {error.filename or out}: {error.strerror}") from None


def _site_url(base_url: str | None) -> str:
    if not base_url:
        return "./"
    if not (_FOLDER_URL.fullmatch(base_url) and base_url.isprintable()):
        example = "https://example.org/census/"
        raise UsageError(f"the base URL must be a folder's web address like {example}, not '{printable(base_url, 80)}'")
    return base_url.rstrip("/") + "/"


def _read_folder(folder: Traversable, prefix: str = "") -> Iterator[tuple[str, bytes]]:
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from _read_folder(entry, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name, entry.read_bytes()
