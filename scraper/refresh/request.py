"""What a refresh is asked to do."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from scraper.common.errors import UsageError
from scraper.common.ids import key_of, parse_model_id, parse_publisher, parse_record_id, publisher_of
from scraper.dataset.exports import companion_names
from scraper.dataset.overrides import Override
from scraper.dataset.paths import ABSENT_NAME, DATASET, HISTORY_NAME, LEFT_OUT_ENDING, OVERRIDES_NAME
from scraper.dataset.side_files import side_file
from scraper.dataset.userfiles import describe_faults
from scraper.schema.skips import SKIPS_FILE
from scraper.settings.load import Filters, Settings

_RESERVED = (SKIPS_FILE, OVERRIDES_NAME, HISTORY_NAME, ABSENT_NAME)


@dataclass(frozen=True)
class Request:
    output: Path
    settings: Settings
    overrides: dict[str, Override] = field(default_factory=dict)
    flags: Filters = field(default_factory=Filters)  # these apply to everything, and replace the settings' own
    models: tuple[str, ...] = ()
    authors: tuple[str, ...] = ()
    flat: Path | None = None
    from_dir: Path | None = None
    cache_dir: Path | None = None
    source: str | None = None
    verify_weights: bool = False
    full: bool = False
    prune: bool = False
    dry_run: bool = False
    allow_removals: bool = False

    def __post_init__(self) -> None:
        if self.output.is_dir() or self.output.name in _RESERVED or self.output.suffix == ".csv":
            example = "a file such as data/models.json, or a folder such as data/"
            raise UsageError(f"{self.output} can't be the dataset; give --output {example}.")
        if self.flat:
            self._check_flat(self.flat)

    def _check_flat(self, flat: Path) -> None:
        if flat.is_dir():
            raise UsageError(f"{flat} is a folder; give --flat the site's file, such as public/models.json.")
        ours = [self.output.name, *companion_names(self.output.name), *_RESERVED, self.left_out.name]
        if flat.resolve() in [self.output.with_name(name).resolve() for name in ours]:
            raise UsageError(
                f"{flat} can't be the flat file, since the full dataset needs that name; "
                "give the dataset a folder of its own, as in --output census/."
            )

    @property
    def left_out(self) -> Path:
        """Where a model's keys wait while it is not in the flat file."""
        return side_file(self.output, (self.flat.stem if self.flat else "") + LEFT_OUT_ENDING)

    @property
    def is_narrowed(self) -> bool:
        return bool(self.models or self.authors)

    @property
    def publishers(self) -> list[str]:
        """Whose listings to read."""
        return _each_once(self.authors if self.is_narrowed else self.settings.publishers)

    @property
    def quantizers(self) -> list[str]:
        """Whose copies to look for, the preferred account first."""
        return _each_once(self.settings.quantizers)

    @property
    def named(self) -> list[str]:
        """The models to ask for by name."""
        return _each_once(self.models if self.is_narrowed else self.settings.pinned)

    def covers(self, model_id: str) -> bool:
        """Whether this run may change the model's record."""
        return not self.is_narrowed or key_of(model_id) in self._model_keys or publisher_of(model_id) in self._authors

    @cached_property
    def _model_keys(self) -> set[str]:
        return set(map(key_of, self.models))

    @cached_property
    def _authors(self) -> set[str]:
        return set(map(key_of, self.authors))


def _each_once(names: Iterable[str]) -> list[str]:
    return list({key_of(name): name for name in names}.values())


def read_output(text: str) -> Path:
    """A path that ends in a slash is a folder for the dataset."""
    return Path(text, DATASET.name) if text.endswith(("/", os.sep)) else Path(text)


def read_flags(**flags: str | None) -> Filters:
    try:
        return Filters.model_validate(flags)
    except ValidationError as error:
        faults = "; ".join(describe_faults(error))
        for name in flags:
            faults = faults.replace(name, f"--{name.replace('_', '-')}")
        raise UsageError(f"{faults}.") from None


def read_names(models: list[str], authors: list[str], *, of_folders: bool) -> tuple[tuple[str, ...], tuple[str, ...]]:
    try:
        if of_folders:  # which can have any name
            return tuple(map(parse_record_id, models)), tuple(author.removesuffix("/") for author in authors)
        return tuple(map(parse_model_id, models)), tuple(map(parse_publisher, authors))
    except ValueError as error:
        raise UsageError(f"{error}.") from None
