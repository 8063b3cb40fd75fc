"""All that a record is made from: a repository's row in the listing, its file tree, and the bytes that were read."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from scraper.common.jsonio import Json
from scraper.schema.chat import Template
from scraper.schema.hosted import Hosting

CONFIG_FILES = ("config.json", "params.json")
CARD_FILE = "README.md"
QUANT_CONFIG_FILE = "hf_quant_config.json"
TOKENIZER_CONFIG_FILE = "tokenizer_config.json"
TEMPLATE_FILE = "chat_template.jinja"
TOOL_TEMPLATE_FILE = "additional_chat_templates/tool_use.jinja"


@dataclass(frozen=True, slots=True)
class Repository:
    """What a listing says about a repository. All but the id may be unknown."""

    id: str
    origin: Literal["hub", "folder"] = "hub"
    revision: str | None = None
    files: frozenset[str] | None = None  # those that `is_kept_path`
    has_gguf: bool = False
    gated: bool | None = None
    private: bool = False
    disabled: bool = False
    pipeline_tag: str | None = None
    library: str | None = None
    tags: tuple[str, ...] = ()
    card_data: Json = field(default_factory=dict)
    base_ids: tuple[str, ...] = ()  # the base models' present ids; the card and the tags keep their old ones
    open_copies: tuple[str, ...] = ()  # of a gated model: the ids of those that may show its shapes
    config_digest: Json = field(default_factory=dict)  # names the model's type and classes, but has no sizes
    template: Template | None = None
    stops_at_document_end: bool | None = None  # by the tokenizer's end token
    parameters_by_dtype: Mapping[str, int] = field(default_factory=dict)
    summary_total: int | None = None
    summary_bytes: int | None = None  # of the files that the summary covers
    gguf_total: int | None = None
    gguf_context: int | None = None
    gguf_architecture: str | None = None
    downloads: int | None = None
    downloads_all_time: int | None = None
    likes: int | None = None
    recent_likes: float | None = None  # the Hub's trending score
    hosted: list[Hosting] | None = None
    created_at: str | None = None
    last_modified: str | None = None

    def may_have(self, name: str) -> bool:
        return self.files is None or name in self.files

    def has(self, name: str) -> bool:
        return self.files is not None and name in self.files

    @property
    def tagged_bases(self) -> list[str]:
        """The base models' ids as the publisher wrote them."""
        return [tag.rpartition(":")[2] for tag in self.tags if tag.startswith("base_model:")]

    @property
    def is_gguf_only(self) -> bool:
        other_weights = self.parameters_by_dtype or any(
            name.endswith(".safetensors") or name.startswith("pytorch_model") for name in self.files or ()
        )
        return (self.has_gguf or self.gguf_total is not None) and not other_weights


def is_kept_path(path: str) -> bool:
    return "/" not in path or path.endswith(".safetensors") or path == TOOL_TEMPLATE_FILE


class TreeEntry(NamedTuple):
    size: int
    content_id: str | None = None  # "blob:<git object id>" or "lfs:<SHA-256>"; the same bytes have the same id anywhere


Tree = Mapping[str, TreeEntry]  # by path


@dataclass(frozen=True, slots=True)
class Unread:
    """Why something that was asked for is not in the evidence."""

    # `refused` is a firm no for something that a record can do without. `postponed` was not tried, in an outage.
    cause: Literal["absent", "locked", "refused", "malformed", "too_large", "failed", "postponed"]
    reason: str

    @property
    def is_failure(self) -> bool:
        return self.cause in ("failed", "postponed")


# `shapes` serves a model that is read only as another's base. `weights` always counts from the headers.
Depth = Literal["shapes", "usual", "weights"]


@dataclass(frozen=True, slots=True)
class Evidence:
    """A repository at one commit, as far as it has been read."""

    repository: Repository
    tree: Tree | Unread | None = None  # None until it is asked for, since it costs a request of the smaller quota
    depth: Depth = "usual"
    files: Mapping[str, bytes | Unread] = field(default_factory=dict)
    headers: Mapping[str, bytes | Unread] = field(default_factory=dict)  # of weight files by path, GGUF's condensed
    base: "Evidence | Unread | None" = None
    open_relatives: Mapping[str, "Evidence | Unread"] = field(default_factory=dict)  # of a gated model, by id

    def entry(self, path: str) -> TreeEntry | None:
        return (self.known_tree or {}).get(path)

    def may_have(self, path: str) -> bool:
        return self.repository.may_have(path) if self.known_tree is None else path in self.known_tree

    @property
    def known_tree(self) -> Tree | None:
        return None if isinstance(self.tree, Unread) else self.tree

    @property
    def is_locked(self) -> bool:
        """Whether the config, or the GGUF header that stands in for one, is behind a gate."""
        configs = [*map(self.files.get, CONFIG_FILES), *(self.headers.values() if self.repository.is_gguf_only else ())]
        return any(isinstance(config, Unread) and config.cause == "locked" for config in configs)

    def gaps(self, *, with_tree: bool = True) -> Iterator[Unread]:
        """All that was asked for in vain, of the base model too."""
        for answer in (*self.files.values(), *self.headers.values(), self.base, self.tree if with_tree else None):
            if isinstance(answer, Unread):
                yield answer
            elif isinstance(answer, Evidence):
                yield from answer.gaps(with_tree=False)
        # A relative that is gone or gated is merely of no use.
        for relative in self.open_relatives.values():
            gaps = [relative] if isinstance(relative, Unread) else relative.gaps()
            yield from (gap for gap in gaps if gap.is_failure or gap.cause == "refused")


@dataclass(frozen=True, slots=True)
class Needs:
    """What to add to the evidence next."""

    files: Mapping[str, int] = field(default_factory=dict)  # whole, each with the most bytes that it may have
    headers: tuple[str, ...] = ()
    tree: bool = False
    base: str | None = None
    open_relative: str | None = None
