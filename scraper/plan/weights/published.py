"""The quantised copies of a model that a dataset knows, and the names that they go by."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

from scraper.common.ids import key_of, publisher_of
from scraper.estimate.encodings import RECIPES
from scraper.estimate.gguf_mix import BLOCKS, MIXES
from scraper.records.headline import AGREEMENT, pick_reference
from scraper.records.same_model import original_of, true_copies, with_whole_files
from scraper.schema.copies import Copy
from scraper.schema.gguf import Variant
from scraper.schema.record import Record

QUANT_NAMES = (*RECIPES, *MIXES)
DEFAULT_GGUF = "Q4_K_M"

_ALIASES = {"awq": "int4", "gptq": "int4", "w4a16": "int4", "w8a8": "int8", "fp16": "F16"}
_ALIASES |= {"q2": "Q2_K", "q3": "Q3_K_M", "q4": "Q4_K_M", "q5": "Q5_K_M", "q6": "Q6_K", "q8": "Q8_0"}
_ALIASES |= {"q3k": "Q3_K_M", "q4k": "Q4_K_M", "q5k": "Q5_K_M", "float16": "F16", "bfloat16": "BF16", "fp4": "nvfp4"}
_ALIASES |= {"2bit": "Q2_K", "3bit": "Q3_K_M", "5bit": "Q5_K_M", "6bit": "Q6_K", "16bit": "BF16"}
QUANT_SPELLINGS = {name.lower().replace("_", ""): name for name in QUANT_NAMES} | _ALIASES
# What these mean depends on the engine: a checkpoint's type, or a GGUF file's.
WIDTH_SPELLINGS = {"4bit": ("int4", "Q4_K_M"), "8bit": ("fp8", "Q8_0")}
_LONGEST_FIRST = sorted(MIXES, key=len, reverse=True)
_K_QUANT = re.compile(r"Q[2-8]_K")
# These hold integers too, but are not what a server is given as int4 or int8.
_OTHER_ENGINES = ("mlx", "bitsandbytes", "exl2", "exl3", "hqq", "gguf", "unknown")
_SHARD = re.compile(r".+-\d{5}-of-\d{5}\.gguf")


class Relatives:
    """A dataset's quantised copies, by the model that they were made from."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._copies: dict[str, list[Record]] = defaultdict(list)
        for record in records:
            if original := original_of(record):
                self._copies[key_of(original)].append(record)

    def of(self, record: Record) -> list[Record]:
        """The copies of this model, and of its original if it is a copy itself."""
        keys = dict.fromkeys(map(key_of, (record.id, *record.aliases, original_of(record) or record.id)))
        return [copy for key in keys for copy in self._copies.get(key, ()) if copy.id != record.id]


@lru_cache(maxsize=1024)
def known_name(quant: str, *, means_gguf: bool = False) -> str | None:
    """The usual spelling of a quantisation that can be estimated."""
    bare = re.sub(r"[\s_-]", "", quant.lower()).replace("bits", "bit")
    return WIDTH_SPELLINGS[bare][means_gguf] if bare in WIDTH_SPELLINGS else QUANT_SPELLINGS.get(bare)


def usual_bits(mix: str) -> float:
    """What most weights take in one of llama.cpp's types."""
    weights, size = BLOCKS[MIXES[mix].experts or MIXES[mix].usual]
    return 8 * size / weights


def nearest_mix(variant_name: str, bits: float) -> str:
    """The llama.cpp type that a published variant is, or else is most like."""
    return _named_mix(variant_name.upper()) or min(MIXES, key=lambda mix: abs(usual_bits(mix) - bits))


@lru_cache(maxsize=1024)
def _named_mix(name: str) -> str | None:
    if named := next((mix for mix in _LONGEST_FIRST if mix in name), None):
        return named
    family = _K_QUANT.search(name)
    return "MXFP4_MOE" if "MXFP4" in name else family and known_name(family[0])


def number_type(record: Record) -> str | None:
    """What most weights are, such as `fp8` or `int4`."""
    if record.memory.packing:
        return record.memory.packing.terms[0].type
    quantization = record.quantization
    if quantization is None or quantization.bits is None:
        return None
    method, bits = quantization.format, f"{quantization.bits:g}"
    if method in ("nvfp4", "mxfp4", "mxfp8"):
        return method
    if method == "modelopt" or "fp8" in method:
        four_bits = "nvfp4" if method == "modelopt" else "mxfp4"
        return "fp8" if bits == "8" else four_bits
    # An old record doesn't tell compressed-tensors' integers from its floats.
    return None if method in ("compressed-tensors", "unknown") else f"int{bits}"


def is_gguf_only(record: Record) -> bool:
    return record.quantization is not None and record.quantization.format == "gguf"


class KnownCopies:
    """The repositories that have one model's weights in a quantised form. `relatives` are from `Relatives.of`."""

    def __init__(self, record: Record, relatives: Sequence[Record] = ()) -> None:
        self.record = record
        # Pruned models and draft heads name a base too. The publisher's own copy leads, then the most downloaded.
        self.relatives = sorted(
            (copy for copy in relatives if _sizes_agree(record, copy)),
            key=lambda copy: (publisher_of(copy.id) != publisher_of(record.id), -(copy.downloads or 0), copy.id),
        )

    @cached_property
    def listed(self) -> list[Copy]:
        """Those that have no record of their own."""
        return true_copies(self.record)

    @cached_property
    def gguf(self) -> list[Copy]:
        """Those with GGUF files, the record's own first. Of some, only the id is known."""
        own, gated = _as_gguf_copy(self.record), {copy.id for copy in self.relatives if copy.gated}
        related = (with_whole_files(copy, self.record) for copy in map(_as_gguf_copy, self.relatives) if copy)
        others = [*filter(None, related), *(copy for copy in self.listed if copy.format == "gguf")]
        # A gate stops the download, and without a projector the model can't see.
        others.sort(key=lambda copy: (copy.id in gated, not copy.projector_bytes))
        return [own, *others] if own else others

    def checkpoint(self, name: str) -> Record | None:
        """The record itself if it is of that kind, or else the best copy that is."""
        record, kind = self.record, number_type(self.record)
        has_its_bits = record.quantization and kind is None and record.quantization.bits == RECIPES[name].encoding.bits
        if record.quantization and (name == kind or has_its_bits) and record.memory.weight_bytes:
            return record
        return next((copy for copy in self.relatives if is_served(copy) and number_type(copy) == name), None)

    def has_checkpoint(self, name: str) -> bool:
        """Whether or not it has a record of its own."""
        return bool(self.checkpoint(name)) or any(copy.format == name for copy in self.listed)


def _as_gguf_copy(record: Record) -> Copy | None:
    # A lone variant's size is the record's too, unless its download was cut short.
    is_whole = len(record.variants) != 1 or not record.memory.weights_unknown_reason
    if not (is_whole and (variants := [variant for variant in record.variants if variant.bytes])):
        return None
    return Copy(
        id=record.id, format="gguf", variants=variants, projector_bytes=record.projector_bytes, revision=record.revision
    )


def loads_as_published(files: Sequence[str]) -> bool:
    """Whether it is one GGUF file or llama.cpp's own shards, and not parts that must be joined or renamed."""
    return files[0].endswith(".gguf") if len(files) == 1 else all(map(_SHARD.fullmatch, files))


def variants_of_type(copy: Copy, names: tuple[str, ...]) -> list[Variant]:
    """The files with one of these names, and then those that have one as a word, largest first."""
    found = [variant for variant in copy.variants if variant.bytes and _has_word(variant.name, names)]
    return sorted(found, key=lambda variant: (variant.name.lower() not in map(str.lower, names), -variant.bytes))


@lru_cache(maxsize=4096)
def _has_word(text: str, words: tuple[str, ...]) -> bool:
    return bool(re.search(rf"(?<![a-z0-9_])(?:{'|'.join(map(re.escape, words))})(?![a-z0-9_])", text, re.IGNORECASE))


def is_served(record: Record) -> bool:
    """Whether it is a quantised checkpoint of known size that a server such as vLLM takes."""
    return bool(record.quantization and record.quantization.format not in _OTHER_ENGINES and record.memory.weight_bytes)


def _sizes_agree(record: Record, copy: Record) -> bool:
    whole, other = pick_reference(record.counts), pick_reference(copy.counts)
    if whole is None or other is None:
        files = Copy(id=copy.id, format=number_type(copy), weight_bytes=copy.memory.weight_bytes)
        return with_whole_files(files, record) is not None
    language = record.counts.estimated.language if record.counts.estimated else whole.total
    return min(language, whole.total) * (1 - AGREEMENT) <= other.total <= whole.total * (1 + AGREEMENT)
