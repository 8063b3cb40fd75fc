"""What a repository's GGUF files are, by their names and sizes."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from scraper.common.text import printable
from scraper.schema.gguf import Variant

# llama.cpp's shards, or one file cut into parts that are joined again before use.
_FILE = re.compile(
    r"(?P<stem>.*?)(?:[-._](?P<shard>\d{1,6})-of-(?P<shards>\d{1,6})(?P<tail>(?<=\d{5})[-._][^/]{1,60})?)?"
    r"\.gguf(?:\.part(?P<part>\d{1,3})of(?P<parts>\d{1,3})|(?:\.|-split-|-part-)(?P<letter>[a-h]))?",
    re.IGNORECASE | re.ASCII,
)
_QUANT = re.compile(
    r"(?<![A-Z0-9])(?:UD[-_])?(?:[IT]?Q(?P<bits>[1-8])(?:_?[KSMLXNPT]{1,3}|_R?\d|-K(?:-[SML])?|-[01]){0,3}"
    r"|I(?P<ternary>2)_S|(?:MX|NV)FP(?P<small>[48])(?:_MOE)?|B?FP?(?P<float>16|32))(?![A-Z0-9])"
)
_PROJECTOR = re.compile(r"mm[-_]?proj|projector|(?<![a-z])(vision|audio)[-_](encoder|tower)")
_NEVER_THE_MODEL = re.compile(r"(mtp|draft|ggml-vocab)[-_.]")
# Whole models have these words too, such as one that keeps its MTP layers, so size decides.
_SIDE_WORD = re.compile(
    r"(?<![a-z])(imat(rix)?|mtp|nextn|draft(er)?|dflash|dspark|eagle|assistant|lora|adapter|vision|vocoder|tokenizer)"
    r"(?![a-z])"
)
_SIDE_SHARE = 1 / 3
_SIZE_WORD = re.compile(r"(?<![a-z0-9.])(?:\d+x|e)?\d+(?:\.\d+)?[bm](?![a-z0-9])")
_USUAL_BITS = 8
# A file's size and its quantisation's name give its parameters to within this factor.
_ROUGHNESS = 1.75


@dataclass(frozen=True)
class GgufCopy:
    """One file, or the files of one split."""

    stem: str  # the path, without the shard's number and the ending
    files: tuple[str, ...]
    bytes: int
    is_whole: bool
    stated_type: str | None = None  # what its header says, where that has been read

    @property
    def name(self) -> str:
        return self.stem.rpartition("/")[2]

    @property
    def quant(self) -> str | None:
        if self._quant_match is None:
            return self.stated_type
        return re.sub(r"^FP", "F", self._quant_match[0].replace("-", "_")).replace("UD_", "UD-")

    @property
    def model(self) -> str:
        """Its name without the quantisation."""
        return _letters(_QUANT.sub("", self.name.upper()))

    @property
    def size_words(self) -> list[str]:
        return _SIZE_WORD.findall(self.stem.lower())[:1]

    @property
    def rough_parameters(self) -> float:
        found = self._quant_match
        return self.bytes * 8 / (1 + (int(found[found.lastindex or 0]) if found else _USUAL_BITS))

    @property
    def files_with_headers(self) -> tuple[str, ...]:
        return self.files if self.files[0].lower().endswith(".gguf") else self.files[:1]

    @cached_property
    def _quant_match(self) -> re.Match[str] | None:
        """The last in the path. A float type beside a narrower one is the source's, or the embedding's."""
        found = list(_QUANT.finditer(self.name.upper())) or list(_QUANT.finditer(self.stem.upper()))
        return max(reversed(found), key=lambda match: not match["float"], default=None)


@dataclass(frozen=True)
class GgufFiles:
    own: tuple[GgufCopy, ...] = ()  # of the model that the repository is about; the plainest come first
    others: tuple[GgufCopy, ...] = ()  # of models of another size
    incomplete: tuple[GgufCopy, ...] = ()
    side: tuple[GgufCopy, ...] = ()  # projectors, importance matrices and drafts
    projector_bytes: int | None = None

    @property
    def variants(self) -> list[Variant]:
        """Each has a name of its own: its quantisation, or its path where that would be ambiguous."""
        named: dict[str, GgufCopy] = {}
        for quant, copy in [*((copy.quant, copy) for copy in self.own), *((None, copy) for copy in self.others)]:
            named[next(name for name in (quant, copy.stem, copy.files[0]) if name and name not in named)] = copy
        variants = (
            Variant(name=printable(name), bytes=copy.bytes, files=[printable(path) for path in copy.files])
            for name, copy in named.items()
        )
        return sorted(variants, key=lambda variant: (variant.bytes, variant.name))

    def with_stated_types(self, types: Mapping[str, str | None]) -> "GgufFiles":
        """`types` is by stem."""
        return replace(self, own=tuple(replace(copy, stated_type=types.get(copy.stem)) for copy in self.own))


def is_gguf(path: str) -> bool:
    return ".gguf" in path.lower() and _FILE.fullmatch(path) is not None


def gguf_stem(path: str) -> str | None:
    """The path without a shard's number and the ending."""
    found = _FILE.fullmatch(path)
    return _stem(found) if found else None


def is_same_split(path: str, other: str) -> bool:
    return len(_copies({path: 0, other: 0})) == 1 and is_gguf(path) and is_gguf(other)


def sort_gguf_files(sizes: Mapping[str, int], model_id: str) -> GgufFiles:
    """`sizes` is by path, and may hold any file. Hidden ones, such as macOS's `._` twins, are no weights."""
    copies = _copies({path: size for path, size in sizes.items() if is_gguf(path) and "/." not in f"/{path}"})
    projectors = [copy for copy in copies if _PROJECTOR.search(copy.stem.lower())]
    rest = [copy for copy in copies if not _PROJECTOR.search(copy.stem.lower())]
    largest = max(rest, key=lambda copy: copy.rough_parameters, default=None)
    side = {copy for copy in rest if largest and _is_side_file(copy, largest)}
    # Some publish the same file both whole and split.
    whole = {copy.stem: copy for copy in sorted(rest, key=lambda copy: -len(copy.files)) if copy.is_whole}
    models = _plainest_first([copy for copy in whole.values() if copy not in side], model_id)
    projector = min(
        (copy for copy in projectors if copy.is_whole),
        key=lambda copy: (copy.quant != "F16", copy.quant != "BF16", copy.bytes),
        default=None,
    )
    return GgufFiles(
        own=tuple(copy for copy in models if not _is_other_model(copy, models[0])),
        others=tuple(copy for copy in models if _is_other_model(copy, models[0])),
        incomplete=tuple(copy for copy in rest if copy.stem not in whole and copy not in side),
        side=(*projectors, *(copy for copy in rest if copy in side)),
        projector_bytes=projector.bytes if projector else None,
    )


def _stem(found: re.Match[str]) -> str:
    return found["stem"] + (found["tail"] or "")


def _copies(sizes: Mapping[str, int]) -> list[GgufCopy]:
    splits: dict[tuple[str, int], dict[int, str]] = defaultdict(dict)
    for path in sorted(sizes):
        if found := _FILE.fullmatch(path):
            number, count = int(found["shard"] or found["part"] or 1), int(found["shards"] or found["parts"] or 1)
            if found["letter"]:  # which doesn't say how many there are
                number, count = 1 + ord(found["letter"].lower()) - ord("a"), 0
            splits[_stem(found), count][number] = path
    return [
        GgufCopy(
            stem,
            files=tuple(paths[number] for number in sorted(paths)),
            bytes=sum(sizes[path] for path in paths.values()),
            is_whole=len(paths) == (count or max(2, len(paths))) == max(paths) and min(paths) == 1,
        )
        for (stem, count), paths in splits.items()
    ]


def _is_side_file(copy: GgufCopy, largest: GgufCopy) -> bool:
    name = copy.name.lower()
    if _NEVER_THE_MODEL.match(name) or ("imatrix" in name and copy.quant is None):
        return True
    is_small = copy.bytes < largest.bytes and copy.rough_parameters < _SIDE_SHARE * largest.rough_parameters
    return is_small and _SIDE_WORD.search(copy.stem.lower()) is not None


def _is_other_model(copy: GgufCopy, plainest: GgufCopy) -> bool:
    if copy.size_words and plainest.size_words:
        return copy.size_words != plainest.size_words
    smaller, larger = sorted((copy.rough_parameters, plainest.rough_parameters))
    return bool(copy.quant and plainest.quant) and copy.model != plainest.model and larger > _ROUGHNESS * smaller


def _plainest_first(copies: list[GgufCopy], model_id: str) -> list[GgufCopy]:
    """First the model that the repository is named after, else the one with most variants, else the shortest path."""
    title = model_id.rpartition("/")[2].lower()
    titled_sizes, variants = _SIZE_WORD.findall(title), Counter(copy.model for copy in copies)
    return sorted(
        copies,
        key=lambda copy: (
            not any(word in titled_sizes for word in copy.size_words),
            copy.model != _letters(title).removesuffix("gguf"),
            -variants[copy.model],
            len(copy.stem),
            copy.stem,
        ),
    )


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())
