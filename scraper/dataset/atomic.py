"""Writing files so that a kill or a full disk leaves each one whole."""

import hashlib
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from scraper.common.errors import CensusError


def write_files(contents: Mapping[Path, bytes], history: Path | None = None) -> None:
    """Replace the files whose content differs, in order, once all of them are safely on disk. The caller locks.

    `history` comes last, straight after the dataset whose changes it lists. See `recover_history`.
    """
    staged: list[Path] = []
    try:
        for path, content in contents.items():
            with _naming(path):
                if not _holds(path, content):
                    staged.append(path)
                    _stage(_temporary(path), content, like=path)
        while staged:
            _replace(staged[0])
            del staged[0]
            if history and staged == [history]:
                staged.clear()  # the dataset is saved, so the new history must not be discarded if this fails
                _replace(history)
    finally:
        for path in reversed(staged):
            with suppress(OSError):
                _temporary(path).unlink()


def recover_history(history: Path, dataset: Path) -> None:
    """After a killed write, put the new history in place if the new dataset got there, and otherwise discard both."""
    with _naming(history):
        if _temporary(dataset).exists():
            _temporary(history).unlink(missing_ok=True)
            _temporary(dataset).unlink()
        elif _temporary(history).exists():
            _replace(history)


def replace_file(path: Path, content: bytes) -> None:
    """For a file that can be made again: it is never half written, but we don't wait for the disk."""
    temporary = path.with_name(f".{path.name}.tmp")
    try:
        temporary.write_bytes(content)
        with suppress(FileNotFoundError):
            shutil.copymode(path, temporary)
        temporary.replace(path)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CensusError(
            f"Can't write {path}: {error.strerror}; it is as it was, so fix that and run again."
        ) from None


def _temporary(path: Path) -> Path:
    target = path.resolve()  # a symbolic link stays one
    return target.with_name(f".{target.name}.tmp")


def _replace(path: Path) -> None:
    with _naming(path):
        _temporary(path).replace(path.resolve())


def _holds(path: Path, content: bytes) -> bool:
    if not path.is_file() or path.stat().st_size != len(content):
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest() == hashlib.sha256(content).digest()


def _stage(temporary: Path, content: bytes, *, like: Path) -> None:
    with temporary.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if like.exists():
        shutil.copymode(like, temporary)
