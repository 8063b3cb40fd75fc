"""Whether a repository that is tagged as a quantised copy holds the same model.

Fine-tunes, drafts and pruned models carry that tag too. A copy has its original's size, and a name that adds nothing
but a publisher and a format.
"""

import re
from collections import Counter
from functools import lru_cache

from scraper.checkpoints import trusted_summary
from scraper.records.headline import pick_reference
from scraper.schema.copies import Copy
from scraper.schema.evidence import Repository
from scraper.schema.record import Record

# Patterns of the words with which a name gives a format, and of those that only qualify one.
FORMAT_WORD = r"""(?: gguf|mlx|awq|gptq|bnb|hqq|exl\d|auto-?round|quanti[sz]ed|(?:nv|mx)?fp[468](?:a\d{1,2}|_moe)?|nf4
                    | int\d|w\d{1,2}a(?:fp)?\d{1,2}|\d[-_]?bits?|\d(?:\.\d{1,3})?bpw
                    | [it]?q\d(?:_(?:[01k]|nl|x{0,2}[sml])){0,2})"""
DETAIL_WORD = r"(?:dynamic|static|block|mixed|kv|g\d{2,3}|\d{2,3}g|e\dm\d|imatrix|i1|ud|unsloth)"
_NOT_OF_THE_MODEL = re.compile(
    rf"(?<![a-z0-9])(?:{FORMAT_WORD}|{DETAIL_WORD}|(?:bf|fp?)(?:16|32)|qat|hf)(?![a-z0-9])", re.VERBOSE
)
_WORD = re.compile(r"[a-z]+|\d+(?:\.\d+)*")
# Room for multi-token-prediction layers and a second copy of tied embeddings, which a copy may hold.
_COUNT_RANGE = (0.9, 1.35)
# Of the bytes that a type's name implies. A GGUF file that is named IQ4_XS can have 3.5 bits a weight.
_LEAST_SHARE_OF_BYTES = 0.75
# Of a model whose shapes are unknown, and so the size of its encoders.
_LEAST_SHARE_OF_DECODER = 0.6
_BITS_IN_A_TYPE = re.compile(r"(?<![a-z])(?:[it]?q|(?:nv|mx)?fp|int|nf|b?f)(\d{1,2})", re.IGNORECASE)


def original_of(record: Record) -> str | None:
    """The id of the model of which this record is a copy, going by its tag and its name."""
    base = record.base_model if record.base_model_relation == "quantized" else None
    return base if base and is_named_as_copy(record.id, base) else None


def true_copies(original: Record) -> list[Copy]:
    """Those of its `copies` that hold the model. A dataset from an earlier version may list others."""
    names = (original.id, *original.aliases)
    named = (copy for copy in original.copies if any(is_named_as_copy(copy.id, name) for name in names))
    return [whole for copy in named if (whole := with_whole_files(copy, original))]


@lru_cache(maxsize=16_384)
def is_named_as_copy(copy_id: str, original_id: str) -> bool:
    account, _, name = copy_id.rpartition("/")
    publisher, _, original_name = original_id.rpartition("/")
    own_words = _words_of(original_name)
    allowed = own_words + _words_of(publisher) + _words_of(account)
    # Some accounts put the publisher first, as in Qwen_Qwen3-32B-GGUF, and keep it when the publisher is renamed.
    without_publisher = _words_of(name.partition("_")[2])
    words = without_publisher if without_publisher and own_words <= without_publisher else _words_of(name)
    # A chat model's copy often takes over its card, and with it the tag that names the base model.
    return bool(words & own_words) and words <= allowed and words["base"] == own_words["base"]


def _words_of(name: str) -> Counter[str]:
    """Without those of formats. A version such as 3.1 is one word, however it is written."""
    bare = _NOT_OF_THE_MODEL.sub("-", name.lower())
    return Counter(_WORD.findall(re.sub(r"(?<=\d)_(?=\d)", ".", bare)))


def has_count_of(repository: Repository, original: Record) -> bool:
    """By the Hub's count of its parameters, where there is one."""
    if not (counts := _counts_of(original)):
        return True
    least, most = _COUNT_RANGE[0] * counts[0], _COUNT_RANGE[1] * counts[1]
    by_dtype = repository.parameters_by_dtype
    count = repository.gguf_total or trusted_summary(by_dtype, repository.summary_total, quantized=True)
    # The Hub's count of packed weights may be far too low, but never too high.
    return least <= count <= most if count else sum(by_dtype.values()) <= most


def with_whole_files(copy: Copy, original: Record) -> Copy | None:
    """Without the GGUF variants that are too small to hold the model. None if that goes for all its files."""
    if copy.weight_bytes is not None:
        return copy if copy.weight_bytes >= _least_bytes(copy.format or "", original) else None
    variants = [variant for variant in copy.variants if variant.bytes >= _least_bytes(variant.name, original)]
    if len(variants) == len(copy.variants):
        return copy
    return copy.model_copy(update={"variants": variants}) if variants else None


def _least_bytes(type_name: str, original: Record) -> float:
    if not (counts := _counts_of(original)):
        return 0
    named = _BITS_IN_A_TYPE.findall(type_name)
    # No type widens weights that were published narrower, as gpt-oss's experts are.
    published = (original.quantization.bits or 1) if original.quantization else 16
    bits = min(*map(int, named), published) if named else 1
    return _LEAST_SHARE_OF_BYTES * counts[0] * bits / 8


def _counts_of(original: Record) -> tuple[int, int] | None:
    """The model's parameters without its encoders, which a copy may leave out, and with them."""
    reference, estimated = pick_reference(original.counts), original.counts.estimated
    if reference is None:
        return None
    language = estimated.language if estimated else int(_LEAST_SHARE_OF_DECODER * reference.total)
    return min(language, reference.total), reference.total
