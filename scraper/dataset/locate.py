"""Finding the dataset that a reader means: a file, a folder, a web address, or else the default one."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from urllib.parse import SplitResult, urlsplit

from scraper.common.errors import CensusError, NotFoundError, UsageError
from scraper.common.times import parse_moment
from scraper.dataset.history import parse_history
from scraper.dataset.paths import (
    DATASET,
    DATASET_VARIABLE,
    HISTORY_NAME,
    is_web_address,
    local_dataset,
    named_by_environment,
)
from scraper.dataset.read import parse_dataset
from scraper.dataset.side_files import prefixed
from scraper.dataset.userfiles import read_user_file
from scraper.schema.history import Event
from scraper.schema.record import Dataset

_PACKAGE = Path(__file__).parent.parent
# A wheel has it inside the package, and a checkout beside it.
_SHIPPED = (_PACKAGE / DATASET, _PACKAGE.parent / DATASET)
_DAYS_WORTH_A_MENTION = 14


@dataclass(frozen=True)
class _File:
    path: Path
    name: str

    @property
    def stem(self) -> str:
        return self.path.stem

    def read(self) -> bytes:
        return read_user_file(self.path, CensusError)

    def read_beside(self, name: str) -> bytes | None:
        path = self.path.with_name(name)
        return read_user_file(path, CensusError) if path.exists() else None


@dataclass(frozen=True)
class _Address:
    url: SplitResult

    @property
    def name(self) -> str:
        """Without the password or the signature that it may hold."""
        return self.url._replace(netloc=self.url.netloc.rpartition("@")[2], query="").geturl()

    @property
    def stem(self) -> str:
        return PurePosixPath(self.url.path).stem

    def read(self) -> bytes:
        # Imported here because work on a file shouldn't wait for the HTTP libraries to load.
        from scraper.dataset.download import download

        return download(self.url.geturl(), self.name)

    def read_beside(self, name: str) -> bytes | None:
        try:
            return self.beside(name).read()
        except NotFoundError:
            return None

    def beside(self, name: str) -> "_Address":
        return _Address(self.url._replace(path=f"{self.url.path.rpartition('/')[0]}/{name}", query=""))


def open_dataset(location: str | Path | None, announce: Callable[[str], None]) -> Dataset:
    """The dataset at `location`, or else the environment's, data/models.json or the one that came with the package."""
    place = _find_dataset(location)
    dataset = parse_dataset(place.read(), place.name)
    updated = parse_moment(dataset.metadata.updated_at)
    days = max((datetime.now(UTC) - updated).days, 0) if updated and updated.timestamp() else None
    is_old = (days or 0) > _DAYS_WORTH_A_MENTION
    if not location or isinstance(place, _Address) or is_old:
        unit = "day" if days == 1 else "days"
        age = "of unknown age" if days is None else f"from {updated:%Y-%m-%d} ({days:,} {unit} old)"
        announce(f"Using {place.name}, {age}." + (f" {_how_to_renew(place)}" if is_old else ""))
    return dataset


def open_history(location: str | Path | None) -> list[Event] | None:
    """The history beside that dataset, if there is one."""
    place = _find_dataset(location)
    for name in dict.fromkeys([prefixed(place.stem, HISTORY_NAME), HISTORY_NAME]):
        if (content := place.read_beside(name)) is not None:
            return parse_history(content, name)
    return None


def _find_dataset(location: str | Path | None) -> _File | _Address:
    named = location or named_by_environment()
    if named and is_web_address(named):
        scheme, _, rest = str(named).strip().partition(":/")
        return _find_on_the_web(f"{scheme}://{rest.removeprefix('/')}")
    if not location:
        shipped = next((path for path in _SHIPPED if path.exists()), None)
        if shipped and not named and not DATASET.exists():
            return _File(shipped, "the dataset that came with model-census")
        location = local_dataset()
    path = Path(location, DATASET.name) if Path(location).is_dir() else Path(location)
    if not path.exists():
        origin = f", which {DATASET_VARIABLE} names" if named_by_environment() and path == local_dataset() else ""
        raise CensusError(f"There is no dataset at {path}{origin}; run a refresh first, or name one with --dataset.")
    return _File(path, str(path))


def _how_to_renew(place: _File | _Address) -> str:
    if isinstance(place, _Address):
        return "For newer data, ask whoever publishes it, or run `model-census refresh` for a dataset of your own."
    if place.path == local_dataset():
        return "To renew it, run `model-census refresh`."
    if place.path in _SHIPPED:
        return (
            f"For newer data, set {DATASET_VARIABLE} to a published URL, or to a file and run `model-census refresh`."
        )
    return f"To renew it, run `model-census refresh --output {shlex.quote(str(place.path))}`."


def _find_on_the_web(text: str) -> _Address:
    try:
        url = urlsplit(text)._replace(fragment="")
    except ValueError:
        raise UsageError("The dataset's address is not valid; write it like https://example.org/census/.") from None
    if url.path.lower().endswith(".json"):
        return _Address(url)
    folder = url.path if url.path.endswith(("/", ".html")) else f"{url.path}/"
    return _Address(url._replace(path=folder)).beside(DATASET.name)
