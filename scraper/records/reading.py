"""Taking files out of the evidence. Asking for one that has not been read yet stops the work and names it."""

from collections.abc import Iterable

from scraper.checkpoints import INDEX_FILE, choose_files
from scraper.common import limits
from scraper.common.errors import BadInputError, LimitError
from scraper.common.jsonio import parse_object
from scraper.schema.evidence import Evidence, Needs, Tree, Unread


class MoreNeededError(Exception):
    def __init__(self, needs: Needs) -> None:
        self.needs = needs


def tree_in(evidence: Evidence) -> Tree | None:
    """None if it could not be read."""
    if evidence.tree is None:
        raise MoreNeededError(Needs(tree=True))
    return evidence.known_tree


def file_in(evidence: Evidence, path: str, limit: int) -> bytes | None:
    """None if the repository lacks the file or it could not be read."""
    if not evidence.may_have(path):
        return None
    if (entry := evidence.entry(path)) and entry.size > limit:
        raise LimitError(f"{path} is larger than the limit of {limit:,} bytes")
    if path not in evidence.files:
        raise MoreNeededError(Needs(files={path: limit}))
    content = evidence.files[path]
    if isinstance(content, Unread) and content.cause == "too_large":
        raise LimitError(content.reason)
    return None if isinstance(content, Unread) else content


def headers_in(evidence: Evidence, paths: Iterable[str]) -> dict[str, bytes]:
    """All of these headers, or else `BadInputError` with the reason."""
    answers = {path: evidence.headers.get(path) for path in sorted(paths)}
    for answer in answers.values():
        if isinstance(answer, Unread):
            raise LimitError(answer.reason) if answer.cause == "too_large" else BadInputError(answer.reason)
    if missing := tuple(path for path, answer in answers.items() if answer is None):
        raise MoreNeededError(Needs(headers=missing))
    return {path: answer for path, answer in answers.items() if isinstance(answer, bytes)}


def base_in(evidence: Evidence, base_id: str) -> Evidence | None:
    if evidence.base is None:
        raise MoreNeededError(Needs(base=base_id))
    return None if isinstance(evidence.base, Unread) else evidence.base


def safetensors_files(evidence: Evidence) -> list[str]:
    """The files of one copy of the weights."""
    paths = evidence.repository.files if (tree := tree_in(evidence)) is None else tree.keys()
    # An index can run to 60 MB, and adds nothing where the names account for every file beside it.
    chosen = choose_files(paths or (), None)
    if chosen and set(chosen) >= {path for path in paths or () if "/" not in path and path.endswith(".safetensors")}:
        return chosen
    content = file_in(evidence, INDEX_FILE, limits.INDEX_BYTES)
    index = None if content is None else parse_object(content, INDEX_FILE)
    if paths is None:
        # With no list of files, the index's word is all that we have.
        shards = index.get("weight_map") if index else None
        paths = frozenset(map(str, shards.values()) if isinstance(shards, dict) else ["model.safetensors"])
    return choose_files(paths, index)
