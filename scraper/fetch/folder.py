"""Models in local folders."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, Self

from scraper.checkpoints import find_header
from scraper.checkpoints.variants import gguf_stem, is_gguf, is_same_split
from scraper.common.errors import BadInputError, FetchError, LimitError, NotFoundError, UsageError
from scraper.common.ids import is_record_id, key_of
from scraper.common.text import printable
from scraper.fetch.source import File
from scraper.schema.evidence import CONFIG_FILES, Repository, Tree, TreeEntry, is_kept_path

# Weights lie at most two folders down.
_LEVELS = ("[!.]*", "[!.]*/[!.]*", "[!.]*/[!.]*/[!.]*.[gG][gG][uU][fF]*")
_POINTER = re.compile(rb"version https://git-lfs\S+\s+oid \S+\s+size (\d{1,15})\s*")
_LONGEST_POINTER = 1_024


class Folders:
    """A `Source` of models by id, each a folder, a lone config file or a GGUF file."""

    has_token = False

    def __init__(self, paths: Iterable[tuple[str, Path]]) -> None:
        self._models: dict[str, tuple[str, Path]] = {}
        self.bad_ids: dict[str, str] = {}  # those that are left out, to the reason
        for model_id, path in paths:
            first_id, first_path = self._models.setdefault(key_of(model_id), (model_id, path))
            if first_path != path:
                self.bad_ids[model_id] = f"its id can't be told from {first_id}; rename one of the folders"
        self.ids = [model_id for model_id, _ in self._models.values()]

    @classmethod
    def under(cls, root: Path) -> Self:
        """Every `root/<publisher>/<name>/`."""
        if not root.is_dir():
            raise UsageError(f"{root} is not a folder; give --from-dir the folder that holds <publisher>/<name>/.")
        found = ((printable(f"{path.parent.name}/{path.name}"), path) for path in sorted(root.glob("[!.]*/[!.]*/")))
        paths = [(model_id, path) for model_id, path in found if not model_id.startswith("__MACOSX/")]
        misread = {model_id for model_id, _ in paths if not is_record_id(model_id)}
        folders = cls((model_id, path) for model_id, path in paths if model_id not in misread)
        folders.bad_ids |= dict.fromkeys(misread, "its id would be read as another; rename the folder")
        return folders

    @classmethod
    def of_one(cls, path: Path) -> Self:
        path = path.absolute() if path.is_file() else path.resolve()
        named = path.parent.resolve() if path.name in CONFIG_FILES else path
        name = (gguf_stem(named.name) or named.stem) if named.is_file() else named.name
        return cls([(printable(f"{named.parent.name}/{name}".lstrip("/")), path)])

    def reopen(self) -> bool:
        return False

    async def look_up(self, model_id: str) -> Repository:
        if key_of(model_id) not in self._models:
            raise NotFoundError("no folder has that name")
        repository = Repository(self._models[key_of(model_id)][0], "folder")
        paths = await self.read_tree(repository)
        files = frozenset(filter(is_kept_path, paths))
        return replace(repository, files=files, has_gguf=any(map(is_gguf, paths)))

    async def read_tree(self, repository: Repository) -> Tree:
        _, root = self._models[key_of(repository.id)]
        with _reading("the folder"):
            if root.is_file() and is_gguf(root.name):
                return {
                    path.name: _entry(path) for path in root.parent.iterdir() if is_same_split(path.name, root.name)
                }
            if root.is_file():
                return {_config_name(root): TreeEntry(root.stat().st_size)}
            next(root.iterdir(), None)  # a glob is silent about a folder that it may not read
            paths = (path for pattern in _LEVELS for path in root.glob(pattern) if path.is_file())
            return {path.relative_to(root).as_posix(): _entry(path) for path in paths}

    async def read(self, file: File, limit: int) -> bytes:
        with _reading(file.path), self._open(file) as opened:
            content = opened.read(limit + 1)
        if len(content) > limit:
            raise LimitError(f"{file.path} is larger than the limit of {limit:,} bytes")
        return content

    async def read_header(self, file: File, expected: int) -> bytes:
        with _reading(file.path), self._open(file) as opened:
            content = opened.read(expected)
            while isinstance(found := find_header(content, file.path), int):
                if not (more := opened.read(found - len(content))):
                    raise BadInputError(f"{file.path} ends inside its header")
                content += more
        return found

    def _open(self, file: File) -> BinaryIO:
        _, path = self._models[key_of(file.repository.id)]
        if not path.is_file():
            return (path / file.path).open("rb")
        return (path.with_name(file.path) if is_gguf(path.name) else path).open("rb")


def _entry(path: Path) -> TreeEntry:
    """A clone often has one GGUF variant pulled. The others' pointers say how large they are."""
    size = path.stat().st_size
    pointer = _POINTER.fullmatch(path.read_bytes()) if is_gguf(path.name) and size <= _LONGEST_POINTER else None
    return TreeEntry(int(pointer[1]) if pointer else size)


def _config_name(path: Path) -> str:
    return path.name if path.name in CONFIG_FILES else CONFIG_FILES[0]


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FetchError(f"{name} can't be read: {error.strerror}") from None
