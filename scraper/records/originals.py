"""What a quantised copy takes from its original: a stricter licence, and the link itself if it names no base model.

A link is made only where the name and the shapes both agree.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from scraper.common.ids import key_of, publisher_of
from scraper.records.licenses import Terms, own_terms, strictest
from scraper.records.same_model import DETAIL_WORD, FORMAT_WORD, original_of
from scraper.schema.record import Notice, Record

STRICTER_ORIGINAL = "original_license_stricter"

_FULL_PRECISION = re.compile(r"[-_.](?:bf16|fp16|fp32)$")
_FORMAT = re.compile(rf"[-_.]{FORMAT_WORD}(?:[-_.](?:{FORMAT_WORD}|{DETAIL_WORD})){{0,4}}$", re.VERBOSE)
_TUNED = ("-it", "-instruct", "-chat")
_SHAPE_KEYS = (
    *("hidden_size", "num_layers", "num_heads", "num_kv_heads", "vocab_size"),
    *("intermediate_size", "moe_num_experts", "moe_top_k"),
)


def link_to_originals(records: Iterable[Record]) -> list[Record]:
    """The records in the same order. Links are made anew, so they follow from these records alone."""
    bare = list(map(without_link_to_original, records))
    by_name: dict[str, list[Record]] = defaultdict(list)
    for record in bare:
        for name in set(_names_as_original(record)):
            by_name[name].append(record)
    linked = [
        _with_base(record, original.id) if (original := _find_original(record, by_name)) else record for record in bare
    ]
    by_key = {key_of(name): record for record in linked for name in record.aliases}
    by_key |= {key_of(record.id): record for record in linked}
    return [_with_terms_of_originals(record, by_key) for record in linked]


def without_link_to_original(record: Record) -> Record:
    """The record as its own repository gives it."""
    warnings = [notice for notice in record.warnings if notice.code != STRICTER_ORIGINAL]
    record = _with_terms(record, own_terms(record), warnings)
    return _with_base(record, None) if record.provenance.base_model_inferred else record


def _with_terms_of_originals(copy: Record, by_key: dict[str, Record]) -> Record:
    originals = list(filter(_states_terms, _originals_of(copy, by_key)))
    if not originals or "commercial_use" in copy.provenance.replaced:
        return copy
    terms = strictest(map(own_terms, filter(_states_terms, (copy, *originals))))
    warnings = copy.warnings
    if _states_terms(copy) and terms != own_terms(copy):
        original = next(record for record in originals if own_terms(record) == terms)
        how = f"stricter terms ({terms.commercial_terms})" if terms.commercial_terms else "terms that may be stricter"
        message = f"It is a copy of {original.id}, which has {how}, so don't rely on the copy's own licence."
        warnings = [*warnings, Notice(code=STRICTER_ORIGINAL, message=message)]
    return _with_terms(copy, terms, warnings)


def _originals_of(copy: Record, by_key: dict[str, Record]) -> Iterator[Record]:
    """A copy may be made from another copy."""
    seen, record = {copy.id}, copy
    while (original := by_key.get(key_of(original_of(record) or ""))) and original.id not in seen:
        seen.add(original.id)
        yield (record := original)


def _states_terms(record: Record) -> bool:
    return bool(record.license or record.commercial_use)


def _with_terms(record: Record, terms: Terms, warnings: list[Notice]) -> Record:
    if terms == (record.commercial_use, record.commercial_terms) and warnings == record.warnings:
        return record
    return record.model_copy(update=terms._asdict() | {"warnings": warnings})


def _with_base(record: Record, base: str | None) -> Record:
    provenance = record.provenance.model_copy(update={"base_model_inferred": base is not None})
    relation = "quantized" if base else None
    return record.model_copy(update={"base_model": base, "base_model_relation": relation, "provenance": provenance})


def _names_as_original(record: Record) -> Iterator[str]:
    """What a copy's name may begin with. Some quantisers put the publisher first, as in Qwen_Qwen3-32B-GGUF."""
    for model_id in map(key_of, (record.id, *record.aliases)):
        publisher, _, name = model_id.rpartition("/")
        if not _FORMAT.search(name):
            name = _FULL_PRECISION.sub("", name)
            yield from (name, f"{publisher}_{name}")


def _find_original(copy: Record, by_name: dict[str, list[Record]]) -> Record | None:
    name = key_of(copy.id).rpartition("/")[2]
    if copy.base_model or not copy.quantization or not (ending := _FORMAT.search(name)):
        return None
    stem = _FULL_PRECISION.sub("", name[: ending.start()])

    def named(wanted: str) -> list[Record]:
        return [record for record in by_name.get(wanted, []) if _can_be_original(record, copy)]

    candidates = named(stem)
    if own := [record for record in candidates if publisher_of(record.id) == publisher_of(copy.id)]:
        return min(own, key=lambda record: (record.quantization is not None, record.id))
    # Other publishers sometimes drop the "-it" of the model that they quantised.
    if any(named(stem + suffix) for suffix in _TUNED):
        return None
    ids = {key_of(record.id) for record in candidates}
    sources = [record for record in candidates if key_of(record.base_model or "") not in ids]
    return sources[0] if len(sources) == 1 else None


def _can_be_original(record: Record, copy: Record) -> bool:
    names_the_copy = key_of(record.base_model or "") == key_of(copy.id)
    has_same_shapes = all(getattr(record, key) == getattr(copy, key) for key in _SHAPE_KEYS)
    return record is not copy and not names_the_copy and copy.hidden_size is not None and has_same_shapes
