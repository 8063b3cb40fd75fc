"""The count and shapes of a repository that has only GGUF files.

A config, its own or its base's, gives the shapes if it agrees with the count. The header is read where none does,
and where the file's own keys decide the size of the cache.
"""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from scraper.checkpoints.count import count_gguf
from scraper.checkpoints.gguf_header import GgufHeader, read_gguf_header
from scraper.checkpoints.variants import GgufCopy, GgufFiles
from scraper.common.errors import BadInputError, NotALanguageModelError
from scraper.common.text import printable
from scraper.records.headline import far_apart
from scraper.records.reading import headers_in
from scraper.records.sources import Sources
from scraper.resolve.gguf import cache_depends_on_header, resolve_gguf, screen_header, why_no_generator
from scraper.schema.architecture import Architecture, Dimension
from scraper.schema.evidence import Evidence
from scraper.schema.gguf import Gguf, Inherited

# Room for a padded vocabulary and for buffers, and less than one layer of the deepest models.
_AGREEMENT = 0.005
# Each try can cost megabytes on the Hub.
_MAX_TRIES = {"hub": 2, "folder": 64}
_SMALLEST_MODEL_BYTES = 1_000_000


@dataclass(frozen=True)
class Base:
    count: Inherited
    architecture: Architecture | None  # without its encoders, which GGUF keeps in another file


@dataclass(frozen=True)
class GgufFindings:
    files: GgufFiles
    count: Gguf | None = None
    inherited: Inherited | None = None
    architecture: Architecture | None = None
    uncounted: str | None = None  # why there is no architecture
    shapes_from: str | None = None  # the open repository that gave a gated one its architecture
    header_fault: str | None = None
    cut_short: GgufCopy | None = None
    is_unlike_base: bool = False
    stated_architecture: str | None = None  # the header's name for it
    unknown_types: dict[str, list[int]] = field(default_factory=dict)  # of tensors, by file


def examine_gguf(sources: Sources, find_base: Callable[[], Base | None]) -> GgufFindings:
    """Raises `NotALanguageModelError` where the files hold no text generator."""
    evidence, repository, files = sources.evidence, sources.repository, sources.gguf_files
    if files.side and not (files.own or files.incomplete):
        raise NotALanguageModelError("its GGUF files are only projectors, drafts or importance matrices")
    # The Hub sums up one file, and doesn't say which.
    described = why_no_generator(repository.gguf_architecture or "")
    summary = Gguf(total=repository.gguf_total) if repository.gguf_total and not described else None
    found = GgufFindings(files, summary)
    if evidence.depth == "shapes":
        return replace(found, architecture=sources.architecture)
    is_plain = any(copy.quant for copy in files.own) and not (files.others or sources.refusal)
    if summary and is_plain and evidence.depth != "weights":
        found = _with_agreeing_config(found, sources, find_base, repository.gguf_context)
        if found.architecture and not cache_depends_on_header(found.architecture, repository.gguf_architecture):
            return found
    try:
        copy, header = _first_readable(evidence, files)
        screen_header(header)
        count = count_gguf(header)
    except BadInputError as error:
        if described and not files.side:
            raise NotALanguageModelError(f"the Hub's GGUF summary describes {described}") from None
        if sources.refusal:
            raise sources.refusal from None
        found = replace(found, uncounted=str(error), header_fault=str(error) if files.own else None)
        return _without_header(found, sources, find_base)

    named = files.with_stated_types({copy.stem: header.file_type} | _stated_types(evidence, files))
    found = GgufFindings(
        named,
        count,
        cut_short=copy if copy.bytes < header.least_bytes else None,
        stated_architecture=header.architecture,
        unknown_types={printable(copy.files[0]): header.unknown_types} if header.unknown_types else {},
    )
    # In a folder the header costs nothing, and the record should not depend on the folders beside it.
    find_agreeing = find_base if repository.origin == "hub" else lambda: None
    found = _with_agreeing_config(found, sources, find_agreeing, header.size("context_length"))
    try:
        shapes = resolve_gguf(header)
    except BadInputError as error:
        return found if found.architecture else replace(found, uncounted=str(error))
    if found.architecture and (shapes.cache_unknown or _cache_of(shapes) == _cache_of(found.architecture)):
        return found
    return replace(found, architecture=shapes)


def _cache_of(shapes: Architecture) -> Counter[int | None]:
    """The numbers that a token adds, by window."""
    cache: Counter[int | None] = Counter()
    for block in shapes.blocks:
        if block.attention:
            cache[block.attention.window] += block.repeat * block.attention.cached_values
    return cache


def _first_readable(evidence: Evidence, files: GgufFiles) -> tuple[GgufCopy, GgufHeader]:
    """All variants of a model have the same shapes, so the one with the fewest files is tried first."""
    if not files.own:
        lack = f"{printable(files.incomplete[0].stem, 100)} lacks some of its files" if files.incomplete else None
        raise BadInputError(lack or "no GGUF file is listed")
    faults = []
    copies = sorted(files.own, key=lambda copy: (copy.model != files.own[0].model, len(copy.files_with_headers)))
    for copy in copies[: _MAX_TRIES[evidence.repository.origin]]:
        paths = copy.files_with_headers
        try:
            headers = headers_in(evidence, paths)
            return copy, read_gguf_header({path: headers[path] for path in paths})
        except BadInputError as error:
            faults.append(error)
        # A gate or an outage would stop the next one too.
        if any(getattr(evidence.headers.get(path), "cause", "malformed") != "malformed" for path in paths):
            break
    raise faults[0]


def _stated_types(evidence: Evidence, files: GgufFiles) -> dict[str, str | None]:
    """The quantisation of each of a folder's files whose name gives none."""
    types = {}
    for copy in files.own[: _MAX_TRIES["folder"]] if evidence.repository.origin == "folder" else ():
        if copy.quant is None:
            with suppress(BadInputError):
                types[copy.stem] = read_gguf_header(headers_in(evidence, copy.files_with_headers)).file_type
    return types


def _with_agreeing_config(
    found: GgufFindings, sources: Sources, find_base: Callable[[], Base | None], context: int | None
) -> GgufFindings:
    def agrees(architecture: Architecture | None) -> bool:
        language = replace(architecture, encoders=()).parameters if architecture else 0
        return found.count is not None and abs(language - found.count.total) <= _AGREEMENT * found.count.total

    if agrees(sources.architecture):
        return replace(found, architecture=sources.architecture)
    if (base := find_base()) and agrees(base.architecture):
        return _with_base(found, base, context)
    return replace(found, is_unlike_base=bool(base and found.count and far_apart(found.count.total, base.count.total)))


def _without_header(found: GgufFindings, sources: Sources, find_base: Callable[[], Base | None]) -> GgufFindings:
    context = sources.repository.gguf_context
    if found.count:
        return _with_agreeing_config(found, sources, find_base, context)
    if sources.is_exact or (base := find_base()) is None:
        return replace(found, architecture=sources.architecture)
    # With no count to check the base against, only files of under a bit a weight rule it out.
    largest = max((copy.bytes for copy in found.files.own), default=0)
    if _SMALLEST_MODEL_BYTES < largest < base.count.total / 8:
        return replace(found, is_unlike_base=True)
    return _with_base(found, base, context)


def _with_base(found: GgufFindings, base: Base, context: int | None) -> GgufFindings:
    if (shapes := base.architecture) is None:
        return replace(found, inherited=base.count)
    # Some conversions extend the context.
    own = {"max_seq_length": Dimension(context, "context_length")} if context else {}
    assumptions = (f"The shapes are those of the base model, {base.count.id}.", *shapes.assumptions)
    borrowed = replace(shapes, dimensions={**shapes.dimensions, **own}, exact=False, assumptions=assumptions)
    return replace(found, inherited=base.count, architecture=borrowed)
