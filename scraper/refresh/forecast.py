"""How many requests a run still needs, and how long the Hub's quota will make it wait."""

from collections.abc import Iterable
from math import ceil
from time import monotonic

from scraper.checkpoints.listed_bytes import listed_bytes
from scraper.checkpoints.names import quantization_in_name
from scraper.common.ids import key_of
from scraper.fetch.cached_hub import CachedHub
from scraper.schema.evidence import Repository

_FILES_OF_A_MODEL = 2  # its config and its card


class Forecast:
    """It goes by the listing alone, so it counts what the cache will save and misses a weight file's header."""

    def __init__(self, hub: CachedHub, pending: Iterable[Repository], trees_of_copies: dict[str, int]) -> None:
        self._hub = hub
        self._trees_of_models = {key_of(repository.id): int(_needs_tree(repository)) for repository in pending}
        self._trees_of_copies = trees_of_copies
        self._planned = self._api_requests + self._file_requests
        self._started_at = monotonic()

    @property
    def _api_requests(self) -> int:
        return sum(self._trees_of_models.values()) + sum(self._trees_of_copies.values())

    @property
    def _file_requests(self) -> int:
        return len(self._trees_of_models) * _FILES_OF_A_MODEL * self._hub.requests_for_a_file

    def note_model(self, key: str) -> None:
        self._trees_of_models.pop(key, None)

    def note_copies(self, key: str) -> None:
        self._trees_of_copies.pop(key, None)

    def seconds_left(self) -> float | None:
        """The quota's pauses, or else what the pace so far implies."""
        if pauses := self._hub.pauses_for(self._api_requests, self._file_requests):
            return pauses
        left = self._api_requests + self._file_requests
        made, working = self._planned - left, monotonic() - self._started_at - self._hub.seconds_paused
        return max(working, 0) * left / made if made > 0 else None

    def describe(self) -> str | None:
        api, files = self._api_requests, self._file_requests
        if not api + files:
            return None
        needs = f"That takes about {api + files:,} requests ({api:,} to the API, {files:,} for files)"
        pauses = self._hub.pauses_for(api, files)
        if not pauses:
            return f"{needs}." if pauses is None else f"{needs}, which the Hub's quota allows without a pause."
        remedy = "" if self._hub.has_token else " A token in HF_TOKEN raises the quota, and shortens that."
        return f"{needs}, so the Hub's quota makes it last about {describe_wait(pauses)}.{remedy}"


def describe_wait(seconds: float) -> str:
    return f"{ceil(seconds)} s" if seconds < 90 else f"{ceil(seconds / 60)} minutes"


def _needs_tree(repository: Repository) -> bool:
    quantized = quantization_in_name(repository.id) is not None
    return repository.has_gguf or not listed_bytes(repository, repository.summary_total, quantized=quantized)
