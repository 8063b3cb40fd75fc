"""The dataset's folder: the last run's files, and saving this run's over them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from scraper.common.errors import CensusError
from scraper.common.ids import key_of
from scraper.common.jsonio import Json
from scraper.dataset.absent import read_absent, render_absent
from scraper.dataset.atomic import recover_history, write_files
from scraper.dataset.dates import timestamp
from scraper.dataset.exports import render_files
from scraper.dataset.history import find_events, render_history
from scraper.dataset.paths import ABSENT_NAME, HISTORY_NAME
from scraper.dataset.read import parse_dataset, publishing_order
from scraper.dataset.side_files import separate_side_files, side_file
from scraper.dataset.upgrade import writable
from scraper.dataset.userfiles import read_if_filled, read_own_list
from scraper.schema.record import SCHEMA_VERSION, Dataset, Metadata, Record
from scraper.schema.skips import SKIPS_FILE, Skip, SkipList

_LOCK_FILE = ".model-census.lock"
_SOURCES = {
    "hub": "read from the Hugging Face Hub",
    "folder": "computed from copies of the models' files, which a refresh from the Hub replaces",
    "override": "added by the overrides file",
    "upgrade": "carried over from an earlier dataset",
}
_HUB = "Hugging Face Hub"
_FIRST_DESCRIBED = "As first described: "
_OUR_SENTENCES = re.compile(rf"^(?:Records (?:{'|'.join(_SOURCES.values())}): [\d,]+(?:\. )?)*(?:{_FIRST_DESCRIBED})?")


class Store:
    def __init__(self, output: Path) -> None:
        self._output = output
        self._absent_path = side_file(output, ABSENT_NAME)
        self._history_path = side_file(output, HISTORY_NAME)
        self._skips_path = side_file(output, SKIPS_FILE)
        self._last = parse_dataset(content, str(output)) if (content := read_if_filled(output)) else None
        self._history = read_if_filled(self._history_path) or b""
        self.records = self._last.models if self._last else []
        skips = read_own_list(self._skips_path, SkipList, "skip list", "delete it, and a refresh rebuilds it")
        self.skips = skips.models if skips else []
        self.absent = read_absent(self._absent_path)

    def assemble(self, records: Iterable[Record], *, partial: bool, source: str | None) -> Dataset:
        models = sorted(records, key=publishing_order)
        last = self._last
        metadata = Metadata(
            schema_version=SCHEMA_VERSION,
            updated_at=timestamp(),
            count=len(models),
            source=source or self._describe_source(models),
            status="partial" if partial or any(record.stale for record in models) else "complete",
            unrecognised=last.metadata.unrecognised if last else {},
        )
        if not last:
            return Dataset(metadata=metadata, models=models)
        # Copies, so that the keys which a person has added stay.
        at_the_old_time = last.metadata.model_copy(update=metadata.model_dump(exclude={"updated_at"}))
        if at_the_old_time == last.metadata and models == last.models:
            return last
        return last.model_copy(update={"metadata": last.metadata.model_copy(update=dict(metadata)), "models": models})

    def save(
        self, dataset: Dataset, skips: Iterable[Skip], absent: list[Record], removal_reasons: Mapping[str, str]
    ) -> None:
        """A later save of the same run replaces this one's lines of history, so each change is there once."""
        skip_list = SkipList(models=sorted(skips, key=lambda skip: skip.id))
        files = {self._skips_path: skip_list.model_dump_json(indent=2, exclude_none=True).encode() + b"\n"}
        # At every moment, the dataset or the list of absent models has each record.
        absent_then_or_now = {key_of(record.id): record for record in (*self.absent, *absent)}
        if absent_then_or_now:
            files[self._absent_path] = render_absent(absent_then_or_now.values())
        files |= self._render(dataset)
        news = render_history(find_events(self.records, dataset, removal_reasons))
        ends_mid_line = news and self._history and not self._history.endswith(b"\n")
        files[self._history_path] = self._history + (b"\n" if ends_mid_line else b"") + news
        write_files(files, self._history_path)
        if len(absent) < len(absent_then_or_now):
            write_files({self._absent_path: render_absent(absent)})

    def add_unrecognised(self, values_by_id: Mapping[str, Json]) -> None:
        """Keep a person's values in the saved records' `provenance.unrecognised`."""

        def with_values(record: Record) -> Record:
            values = record.provenance.unrecognised | writable(values_by_id[record.id])
            provenance = record.provenance.model_copy(update={"unrecognised": values})
            return record.model_copy(update={"provenance": provenance})

        if self._last:
            models = [with_values(record) if record.id in values_by_id else record for record in self.records]
            write_files(self._render(self._last.model_copy(update={"models": models})))

    def _render(self, dataset: Dataset) -> dict[Path, bytes]:
        files = render_files(dataset, self._output.name)
        return {self._output.with_name(name): content for name, content in files.items()}

    def _describe_source(self, models: list[Record]) -> str:
        has_own_words = self._last is not None and self._last.metadata.source != _HUB
        origins, last_origins = (_count_origins(each, has_own_words=has_own_words) for each in (models, self.records))
        # Only a person can say where a folder's files came from, so those words stay while its records do.
        if self._last and origins["folder"] and origins == last_origins:
            return self._last.metadata.source
        if set(origins) <= {"hub"}:
            return _HUB
        sentences = [f"Records {words}: {origins[origin]:,}" for origin, words in _SOURCES.items() if origins[origin]]
        if self._last and origins["folder"] and last_origins["folder"]:
            own_words = _OUR_SENTENCES.sub("", self._last.metadata.source)
            sentences += [_FIRST_DESCRIBED + own_words] if own_words else []
        return ". ".join(sentences)


@contextmanager
def locked(output: Path, patience: float, announce: Callable[[str], None]) -> Iterator[None]:
    """Keep other runs out of the dataset's folder. The system lifts the lock when its process dies."""
    lock = FileLock(output.with_name(_LOCK_FILE))
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            announce(f"Another refresh is writing to {output.parent}; waiting up to {patience:g} s for it.")
            lock.acquire(timeout=patience)
    except Timeout:
        raise CensusError(f"Another refresh is still writing to {output.parent}; run again when it is done.") from None
    except OSError as error:
        raise CensusError(f"Can't write to {output.parent}: {error.strerror}; choose another --output.") from None
    try:
        recover_history(side_file(output, HISTORY_NAME), output)
        separate_side_files(output)
        yield
    finally:
        lock.release()


def _count_origins(records: list[Record], *, has_own_words: bool) -> Counter[str]:
    """The shipped records are from copies too. They have no commit, and the dataset credits their sources."""
    origins = ((record.provenance.origin, has_own_words and record.revision is None) for record in records)
    return Counter("folder" if origin == "hub" and is_copied else origin for origin, is_copied in origins)
