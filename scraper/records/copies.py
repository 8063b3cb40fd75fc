"""Other accounts' quantised copies of a model, as their listing rows and file trees describe them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from scraper.checkpoints.file_sizes import copy_bytes
from scraper.checkpoints.formats import default_encoding
from scraper.checkpoints.listed_bytes import listed_bytes
from scraper.checkpoints.names import quantization_in_name
from scraper.checkpoints.quantization import declared_quantization
from scraper.checkpoints.variants import sort_gguf_files
from scraper.common.ids import key_of, publisher_of
from scraper.records.relevance import why_irrelevant
from scraper.records.same_model import with_whole_files
from scraper.schema.copies import Copy
from scraper.schema.evidence import Repository, Tree
from scraper.schema.record import Record

MAX_COPIES = 5
MAX_COPIES_OF_ONE_FORMAT = 2

_TAG = "base_model:quantized:"
# Where a model has more formats than places, these come first.
_USEFUL_FORMATS = ("gguf", "fp8", "int4", "nvfp4", "int8", "mxfp4", "mlx")
_FLOAT_FORMATS = ("fp8", "nvfp4", "mxfp4", "mxfp8")


def originals_named_by(repository: Repository) -> list[str]:
    """The ids under which the repository's original may be known, if it is a copy that anyone can download."""
    tagged = [tag.removeprefix(_TAG) for tag in repository.tags if tag.startswith(_TAG)]
    if not tagged or repository.private or repository.gated or repository.disabled or why_irrelevant(repository):
        return []
    has_weights = repository.files is None or any(name.endswith(".safetensors") for name in repository.files)
    return [*tagged, *repository.base_ids] if has_weights or repository.has_gguf else []


def copy_from_listing(repository: Repository) -> Copy:
    """Without its sizes."""
    return Copy(id=repository.id, format=_find_format(repository), revision=repository.revision)


def with_listed_size(copy: Copy, repository: Repository, parameters: int | None) -> Copy | None:
    """None where only the file tree can tell. `parameters` is the original's count."""
    listed = None if copy.format == "gguf" else listed_bytes(repository, parameters, quantized=True)
    return copy.model_copy(update={"weight_bytes": listed.size}) if listed else None


def with_sizes(copy: Copy, tree: Tree, original: Record) -> Copy | None:
    """None if the tree holds no whole copy of the model."""
    sizes = {path: entry.size for path, entry in tree.items()}
    if copy.format == "gguf":
        files = sort_gguf_files(sizes, copy.id)
        sized = copy.model_copy(update={"variants": list(files.variants), "projector_bytes": files.projector_bytes})
    else:
        sized = copy.model_copy(update={"weight_bytes": copy_bytes(sizes)})
    return with_whole_files(sized, original) if sized.variants or sized.weight_bytes else None


def choose_copies(copies: Iterable[Copy], accounts: Sequence[str]) -> list[Copy]:
    """The few to keep, the preferred one first. Each format gets a place before any gets a second.

    `accounts` go by `key_of`, the preferred one first. Downloads play no part, so the choice changes
    only when the repositories do.
    """

    def preference(copy: Copy) -> tuple[int, int, str]:
        return accounts.index(publisher_of(copy.id)), _usefulness(copy), key_of(copy.id)

    seen: Counter[str | None] = Counter()
    ranked = []
    for copy in sorted(copies, key=preference):
        if seen[copy.format] < MAX_COPIES_OF_ONE_FORMAT:
            ranked.append((seen[copy.format], _usefulness(copy), preference(copy), copy))
        seen[copy.format] += 1
    return sorted((entry[-1] for entry in sorted(ranked, key=lambda entry: entry[:-1])[:MAX_COPIES]), key=preference)


def _usefulness(copy: Copy) -> int:
    return _USEFUL_FORMATS.index(copy.format) if copy.format in _USEFUL_FORMATS else len(_USEFUL_FORMATS)


def _find_format(repository: Repository) -> str | None:
    if repository.has_gguf:
        return "gguf"
    words = re.findall(r"[a-z0-9]+", repository.id.lower())
    if "mlx" in (repository.library, *repository.tags, *words):
        return "mlx"
    # The name comes first, because a listing has only a digest of the config, which may not tell floats from integers.
    named = quantization_in_name(repository.id)
    if named and named.format in _FLOAT_FORMATS:
        return named.format
    declared = declared_quantization(repository.config_digest, None)
    if named and named.bits:
        if named.bits == 4 and ("bnb" in words or (declared and declared.method == "bitsandbytes")):
            return "nf4"
        is_float = named.bits == 8 and any(dtype.startswith("F8") for dtype in repository.parameters_by_dtype)
        return "fp8" if is_float else f"int{named.bits:g}"
    encoding = default_encoding(declared) if declared and declared.method != "compressed-tensors" else None
    return encoding.type if encoding else None
