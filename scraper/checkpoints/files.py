"""Which of a repository's files make one copy of the model."""

import re
from collections import defaultdict
from collections.abc import Collection

from scraper.common import limits
from scraper.common.errors import BadInputError, LimitError
from scraper.common.jsonio import Json
from scraper.common.text import printable

INDEX_FILE = "model.safetensors.index.json"

SHARD = re.compile(r"(?P<stem>[^/]+)[-_](?P<number>[0-9]{1,6})-of-(?P<count>[0-9]{1,6})\.(?:safetensors|bin)")
NOT_THE_MODEL = ("adapter", "diffusion", "optimizer")

_USUAL_STEMS = ("model", "model.safetensors", "pytorch_model", "consolidated")
# A lone file under any other name is as likely to be a projector or a value head.
_WHOLE_MODEL = re.compile(r"(model|consolidated|pytorch_model|gptq_model[^/]*)\.(?:safetensors|bin)")
_SAFE_PART = re.compile(r"\w[\w .+=@-]*")


def choose_files(filenames: Collection[str], index: Json | None) -> list[str]:
    """The safetensors files that hold the model once, or none. `index` is the content of `INDEX_FILE`."""
    present = set(filenames)
    indexed = [] if index is None else _indexed_shards(index)
    missing = [name for name in indexed if name not in present]
    if indexed and not missing:
        return indexed
    # Converters often carry over the original's index, which names shards that they did not write.
    chosen = next(iter(unindexed_copies(present, "safetensors")), [])
    if missing and not chosen:
        raise BadInputError(f"{INDEX_FILE} names {printable(missing[0], 100)}, which is missing")
    if len(chosen) > limits.SHARDS:
        raise LimitError(f"the weights are split into more than {limits.SHARDS:,} shards")
    return chosen


def _indexed_shards(index: Json) -> list[str]:
    weight_map = index.get("weight_map")
    if not isinstance(weight_map, dict) or set(map(type, weight_map.values())) != {str}:
        raise BadInputError(f"{INDEX_FILE} has no weight_map from tensor names to file names")
    shards: set[str] = set(weight_map.values())
    if len(shards) > limits.SHARDS:
        raise LimitError(f"{INDEX_FILE} names more than {limits.SHARDS:,} shards")
    for name in sorted(shards):
        if not name.endswith(".safetensors") or not all(map(_SAFE_PART.fullmatch, name.split("/"))):
            raise BadInputError(
                f"{INDEX_FILE} names {printable(name, 100)}, which is not a safetensors file inside the repository"
            )
    return sorted(shards)


def unindexed_copies(filenames: set[str], extension: str) -> list[list[str]]:
    """Each whole copy in files of that kind, the likeliest first."""
    of_kind = {name for name in filenames if name.endswith(f".{extension}")}
    copies = [(whole[1], [name]) for name in sorted(of_kind) if (whole := _WHOLE_MODEL.fullmatch(name))]
    copies += sorted(_complete_shard_sets(of_kind))
    usual = [files for wanted in _USUAL_STEMS for stem, files in copies if stem == wanted]
    others = [files for stem, files in copies if stem not in _USUAL_STEMS and not stem.startswith(NOT_THE_MODEL)]
    return usual + (others if len(others) == 1 else [])


def _complete_shard_sets(filenames: set[str]) -> list[tuple[str, list[str]]]:
    sets: dict[tuple[str, int], dict[int, str]] = defaultdict(dict)
    for name in sorted(filenames):
        if shard := SHARD.fullmatch(name):
            sets[shard["stem"], int(shard["count"])][int(shard["number"])] = name
    # Some publishers add a shard 0, so that `of-00002` means three files.
    return [
        (stem, sorted(files.values()))
        for (stem, count), files in sets.items()
        if max(files) == count and len(files.keys() - {0}) == count
    ]
