"""The size of one copy of a model, from the names and sizes of a repository's files alone."""

import re
from collections.abc import Iterator, Mapping

from scraper.checkpoints.files import NOT_THE_MODEL, SHARD, unindexed_copies

# Git LFS and Xet leave a few lines of text where a file has not been downloaded.
_LARGEST_POINTER = 300
# Parts that publishers add beside numbered shards.
_FURTHER_PART = re.compile(r"(?:^|[-_.])(?:mtp|nextn|vision|visual|extra|inputscales|input_scales)(?![a-z])")
# Files under names of the publisher's own count only if together they are about the expected size.
_LOOSE_RANGE = (0.9, 1.25)


def copy_bytes(sizes: Mapping[str, int], *, at_least: int = 0, expected: int | None = None) -> int | None:
    """Safetensors before `.bin`, and nothing in a sub-folder. None if no copy is whole and `at_least` that large."""
    top = {path: size for path, size in sizes.items() if "/" not in path}
    for files, is_certain in _candidates(set(top)):
        size = sum(top[name] for name in files)
        is_expected = is_certain or (expected and _LOOSE_RANGE[0] <= size / expected <= _LOOSE_RANGE[1])
        if files and is_expected and size >= at_least and min(top[name] for name in files) > _LARGEST_POINTER:
            return size
    return None


def _candidates(names: set[str]) -> Iterator[tuple[list[str], bool]]:
    safetensors = sorted(name for name in names if name.endswith(".safetensors") and not name.startswith(NOT_THE_MODEL))
    parts = [name for name in safetensors if _FURTHER_PART.search(name)]
    for files in unindexed_copies(names - set(parts), "safetensors"):
        yield files + ([] if files[0].startswith("consolidated") else parts), True
    for files in unindexed_copies(names, "bin"):
        yield files, True
    if not any(SHARD.fullmatch(name) for name in safetensors if name not in parts):
        yield safetensors, False
        yield from (([name], False) for name in safetensors)
