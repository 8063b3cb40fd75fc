"""A record as one short row of the static API's index."""

import re
from typing import Literal

from scraper.common.times import parse_moment
from scraper.plan.abilities import TASKS, abilities_of
from scraper.records.headline import clashing_headline, far_apart, pick_reference
from scraper.records.same_model import original_of, true_copies
from scraper.schema.hardware import Memory
from scraper.schema.listings import Caveat, Caveats, IndexEntry
from scraper.schema.record import Record

_NO_FIGURES = ("notes", "param_source", "commercial_terms")
_GGUF_WIDTH = re.compile(r"(?<![a-z])(?:i?q|tq|mxfp)(\d)", re.IGNORECASE)


def index_entry(record: Record, file: str, *, has_history: bool) -> IndexEntry:
    quantization, created, scale = record.quantization, parse_moment(record.created_at), _headline_scale(record)
    memory = _at_scale(record.memory, scale)
    caveats = _caveats(record, memory, is_scaled=scale != 1)
    license = record.license_name if record.license == "other" and record.license_name else record.license
    named = () if "license" in record.provenance.replaced else (*record.licenses, record.license_name)
    abilities = abilities_of(record)
    return IndexEntry(
        id=record.id,
        file=None if file == f"{record.id}.json" else file,
        name=None if record.name == record.id.rpartition("/")[2] else record.name,
        aliases=record.aliases,
        parameters_billion=record.parameters_billion,
        active_parameters_billion=record.active_parameters_billion,
        architecture=record.architecture,
        max_seq_length=record.max_seq_length,
        stated_context=record.context.stated if record.context and not record.max_seq_length else None,
        recurrent_layers=_recurrent_layers(record),
        model_type=record.model_type,
        conversational=record.conversational,
        input_modalities=record.input_modalities,
        tool_calling=record.tool_calling,
        reasoning=record.reasoning,
        tuned_for_code=bool(record.tuned_for_code),
        abilities=abilities,
        tasks=[task for task, suits in TASKS.items() if suits(abilities)],
        commercial_use=record.commercial_use,
        hosted=[each.provider for each in record.hosted or ()],
        weight_bytes=memory.weight_bytes,
        kv_bytes_per_token=memory.kv_bytes_per_token,
        kv_windows=[(term.window, term.bytes_per_token) for term in memory.cache or () if term.window],
        index_bytes_per_token=memory.index_bytes_per_token or 0,
        state_bytes=memory.state_bytes or 0,
        quantization=quantization.format if quantization else None,
        bits=quantization.bits if quantization else None,
        variant_mb={variant.name: -(-round(variant.bytes * scale) // 1_000_000) for variant in record.variants},
        copy_formats=_copy_formats(record),
        quantized_from=original_of(record),
        license=license,
        other_licenses=[name for name in dict.fromkeys((record.license, *named)) if name and name != license],
        gated=bool(record.gated),
        downloads=record.downloads,
        created_on=created.date().isoformat() if created else None,
        caveats=Caveats(**{figure: each[0] for figure, each in caveats.items() if each}),
        more_caveats={figure: each[1:] for figure, each in caveats.items() if each[1:]},
        overridden=[key for key in record.provenance.replaced if key not in _NO_FIGURES],
        has_history=has_history,
    )


def _headline_scale(record: Record) -> float:
    """The headline over the count where the two clash, as after an override. Otherwise 1."""
    reference, headline = pick_reference(record.counts), clashing_headline(record)
    return headline / reference.total if headline and reference else 1


def _at_scale(memory: Memory, scale: float) -> Memory:
    """Shapes that are far from the headline are another model's, so their cache is left out."""
    if scale == 1:
        return memory
    kept = Memory() if far_apart(scale, 1) else memory
    weight_bytes = memory.weight_bytes and round(memory.weight_bytes * scale)
    return kept.model_copy(update={"weight_bytes": weight_bytes, "weight_bytes_source": "estimated"})


def _recurrent_layers(record: Record) -> Literal["some", "all"] | None:
    blocks = record.structure.blocks if record.structure else ()
    if not any(block.state for block in blocks):
        return None
    return "some" if any(block.attention for block in blocks) else "all"


def _copy_formats(record: Record) -> list[str]:
    copies = true_copies(record)
    widths = (_GGUF_WIDTH.search(variant.name) for copy in copies for variant in copy.variants)
    formats = {copy.format for copy in copies if copy.format}
    return sorted(formats | {f"{width[1]}-bit" for width in widths if width})


def _caveats(record: Record, memory: Memory, *, is_scaled: bool) -> dict[str, list[Caveat]]:
    """All that apply to each figure, the most serious first."""
    estimated, replaced = record.counts.estimated, record.provenance.replaced
    codes = {warning.code for warning in record.warnings}
    reference = pick_reference(record.counts)
    is_manual = record.param_source == "manual_override"

    def caveats(
        figure: object, *, overridden: bool = False, disputed: bool = False, rough: bool = False
    ) -> list[Caveat]:
        applies: dict[Caveat, bool] = {
            "overridden": overridden,
            "stale": bool(record.stale),
            "disputed": disputed,
            "estimated": rough,
            "unconfirmed": "unconfirmed" in codes,
        }
        return [] if figure is None else [name for name, holds in applies.items() if holds]

    return {
        "parameters": caveats(
            record.parameters_billion,
            overridden=is_manual or ("active_parameters_billion" in replaced and "architecture" not in replaced),
            disputed=not is_manual and bool(codes & {"stated_mismatch", "weights_mismatch", "summary_mismatch"}),
            rough=not is_manual and record.param_source != "stated" and bool(reference and reference.approximate),
        ),
        "weights": caveats(
            record.variants or memory.weight_bytes,
            overridden=is_scaled and is_manual,
            rough=is_scaled or (memory.weight_bytes is not None and memory.weight_bytes_source != "files"),
        ),
        "cache": caveats(memory.kv_bytes_per_token, rough=not (estimated and estimated.exact)),
        "context": caveats(
            record.max_seq_length, overridden="max_seq_length" in replaced, disputed="context_mismatch" in codes
        ),
    }
