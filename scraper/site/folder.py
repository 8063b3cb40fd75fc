"""Saving a site into a folder that may also hold an earlier build, and a person's own files.

A build lists its files with their digests, so the next one can tell which of them are still as we wrote them.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from importlib.resources import files
from pathlib import Path, PurePath, PurePosixPath
from typing import Literal

from scraper.common.errors import CensusError
from scraper.dataset.atomic import replace_file
from scraper.dataset.exports import digest
from scraper.dataset.ownership import is_foreign, refuse_to_replace
from scraper.dataset.userfiles import read_own_list
from scraper.schema.base import JsonObject
from scraper.site.unlisted import find_generated_files

MANIFEST_FILE = "model-census-files.json"
# The releases before the manifest each wrote fixed files, such as scripts. This lists those in a manifest's form.
_RELEASED_FILES = "released_files.json"


class Manifest(JsonObject):
    schema_version: Literal[1] = 1
    digests: dict[str, list[str]]  # a file has two while a build is replacing it


def save_site(out: Path, contents: Mapping[str, bytes]) -> None:
    """Write `contents`, and delete what else is left of earlier builds. Nothing is touched if a file is in the way."""
    new = {name: digest(content) for name, content in contents.items()}
    ours = _find_our_files(out, new)
    innermost = {name.rpartition("/")[0] for name in contents}
    folders = {folder for each in innermost for folder in _folders_down_to(each)}
    in_the_way = [out / name for name in sorted(folders) if _is_not_a_folder(out / name)]
    in_the_way += [out / name for name in contents if name not in ours and _is_taken(out / name)]
    refuse_to_replace(
        "Building the site", in_the_way, "Give --out a folder of its own, such as _site, or move what is in the way"
    )

    out.mkdir(parents=True, exist_ok=True)
    # Both versions are listed first, so that the files stay ours wherever this build is interrupted.
    _write_manifest(out, ours, new)
    for name in ours.keys() - new.keys():
        _remove(out, name)
    for folder in sorted(folders):
        (out / folder).mkdir(exist_ok=True)
    for name, content in contents.items():
        if ours.get(name) != new[name]:
            replace_file(out / name, content)
    _write_manifest(out, new)


def _find_our_files(out: Path, new: Mapping[str, str]) -> dict[str, str]:
    """The name and digest of each file that is as a build wrote it."""
    manifest = _read_manifest(out / MANIFEST_FILE)
    listed = manifest or Manifest.model_validate_json((files(__package__) / _RELEASED_FILES).read_bytes())
    known = {*new.values(), *(each for digests in listed.digests.values() for each in digests)}
    ours = {name: found for name, found in _digests(out, listed.digests.keys() | new.keys()) if found in known}
    has_our_scripts = any(name.startswith("js/") for name in ours)
    if has_our_scripts and not manifest:
        ours.update(_digests(out, find_generated_files(out)))
    return ours


def _read_manifest(path: Path) -> Manifest | None:
    """Without a readable one, the files are judged as those of a release that wrote none."""
    if is_foreign(path, lambda content: b'"digests"' in content):
        refuse_to_replace("Building the site", [path], "Move it away")
    with suppress(CensusError):
        return read_own_list(path, Manifest, "list of the site's files", "delete it")
    return None


def _write_manifest(out: Path, *versions: Mapping[str, str]) -> None:
    digests: dict[str, set[str]] = {}
    for version in versions:
        for name, each in version.items():
            digests.setdefault(name, set()).add(each)
    manifest = Manifest.model_construct(digests={name: sorted(digests[name]) for name in sorted(digests)})
    replace_file(out / MANIFEST_FILE, manifest.model_dump_json(indent=1).encode())


def _digests(out: Path, names: Iterable[str]) -> Iterator[tuple[str, str]]:
    for name in names:
        path = out / name
        leads_outside = PurePath(name).anchor or ".." in path.parts[len(out.parts) :]
        if path.is_file() and not (path.is_symlink() or leads_outside):
            yield name, digest(path.read_bytes())


def _is_taken(path: Path) -> bool:
    """A build makes no links, and what one leads to may be anything, such as the dataset itself."""
    return path.is_symlink() or is_foreign(path, lambda _: False)


def _is_not_a_folder(path: Path) -> bool:
    return not path.is_dir() and (path.exists() or path.is_symlink())


def _folders_down_to(folder: str) -> list[PurePosixPath]:
    """The folder and those around it, innermost first, without the site's own."""
    return [PurePosixPath(folder), *PurePosixPath(folder).parents][:-1]


def _remove(out: Path, name: str) -> None:
    (out / name).unlink(missing_ok=True)
    with suppress(OSError):  # a folder stays if other files are in it
        for folder in _folders_down_to(name.rpartition("/")[0]):
            (out / folder).rmdir()
