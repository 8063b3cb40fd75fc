"""Where a dataset's history and lists are, so that two datasets in one folder share none of them.

models.json has the plain names, and so has a folder's only dataset. Any other puts its own name first, as in
large.changes.jsonl.
"""

from pathlib import Path

from scraper.common.errors import CensusError
from scraper.dataset.atomic import write_files
from scraper.dataset.paths import ABSENT_NAME, DATASET, HISTORY_NAME, LEFT_OUT_ENDING, SLIM_ENDING
from scraper.dataset.userfiles import read_user_file
from scraper.schema.skips import SKIPS_FILE

_NAMES = (ABSENT_NAME, HISTORY_NAME, SKIPS_FILE)


def prefixed(stem: str, name: str) -> str:
    return name if stem == DATASET.stem else f"{stem}.{name}"


def side_file(output: Path, name: str) -> Path:
    """The file of the dataset `output` whose plain name is `name`."""
    users = _users_of_plain_names(output.parent)
    is_first = not users and not _has_prefixed_files(output)
    return output.with_name(name if is_first or output.stem in users else prefixed(output.stem, name))


def separate_side_files(output: Path) -> None:
    """Leave the plain names to one dataset, and give a copy of those files to each other one that has used them."""
    users = _users_of_plain_names(output.parent)
    keeper = DATASET.stem if DATASET.stem in (*users, output.stem) else min(users, default=None)
    others = users - {keeper}
    if not others:
        return
    prefixed_ones = {
        path for stem in _stems(output.parent) for path in output.parent.glob(f"{stem}.*{LEFT_OUT_ENDING}")
    }
    paths = [path for path in map(output.with_name, _NAMES) if path.exists()]
    paths += set(output.parent.glob(f"*{LEFT_OUT_ENDING}")) - prefixed_ones
    contents = {path.name: read_user_file(path, CensusError) for path in paths}
    contents.setdefault(HISTORY_NAME, b"")
    for stem in others:
        write_files({output.with_name(prefixed(stem, name)): content for name, content in contents.items()})
    if keeper not in users:  # it is new, so nothing in them is its own
        for path in paths:
            path.unlink()


def _stems(folder: Path) -> set[str]:
    """A dataset is known by its slim file, which a copy or a site's flat file lacks."""
    return {path.name.removesuffix(SLIM_ENDING) for path in folder.glob(f"*{SLIM_ENDING}")}


def _users_of_plain_names(folder: Path) -> set[str]:
    stems = _stems(folder)
    datasets = [path for path in folder.glob("*") if path.stem in stems and path.suffix != ".csv"]
    return {path.stem for path in datasets if path.stem == DATASET.stem or not _has_prefixed_files(path)}


def _has_prefixed_files(dataset: Path) -> bool:
    return any(dataset.with_name(f"{dataset.stem}.{name}").exists() for name in _NAMES)
