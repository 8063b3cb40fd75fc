"""What the sources say about one model, as its record."""

from collections.abc import Iterator
from typing import Literal

from scraper.cards import find_stated
from scraper.common.errors import BadInputError, LimitError
from scraper.common.ids import HUB_URL, is_model_id
from scraper.common.text import printable
from scraper.common.units import to_billions
from scraper.estimate.parameters import count_parameters
from scraper.records.abilities import describe_abilities
from scraper.records.card_facts import describe_card
from scraper.records.checkpoint import describe_checkpoint
from scraper.records.costs import describe_costs, follow_weights
from scraper.records.gguf import GgufFindings
from scraper.records.gguf_sizes import gguf_warnings, with_gguf_bytes
from scraper.records.headline import (
    MAY_BE_LOW,
    Headline,
    far_apart,
    find_mismatches,
    pick_headline,
    pick_reference,
    withdraw_contradicted_promise,
)
from scraper.records.loading import describe_loading
from scraper.records.sources import Sources
from scraper.schema.counts import Counts, Safetensors
from scraper.schema.record import Notice, Provenance, Record

GATED = "gated"
UNCONFIRMED = "unconfirmed"
HOW_TO_GET_ACCESS = "accept its terms on the Hub, and set HF_TOKEN to a token of that account"

# These move without a commit, and no other figure follows from them.
LISTED_KEYS = ("downloads", "downloads_all_time", "likes", "created_at", "last_modified", "gated", "hosted")

_SHAPE_KEYS = (
    *("hidden_size", "num_layers", "num_heads", "num_kv_heads", "vocab_size", "max_seq_length"),
    *("intermediate_size", "moe_num_experts", "moe_top_k"),
)


def build_record(sources: Sources, found: GgufFindings) -> Record:
    counts, warnings = _gather_counts(sources, found)
    repository, architecture = sources.repository, found.architecture
    headline = pick_headline(counts)
    shapes = {key: architecture.dimension(key) if architecture else None for key in _SHAPE_KEYS}
    card_facts, card_warnings = describe_card(sources, shapes.pop("max_seq_length") or repository.gguf_context)
    model_type = architecture.model_type if architecture else repository.config_digest.get("model_type")
    base_model, relation = sources.base_model
    quantization, memory = describe_checkpoint(
        sources.evidence,
        sources.config,
        follow_weights(architecture, counts),
        counts,
        has_summary=sources.summary is not None,
    )
    loading = describe_loading(sources, found)
    abilities, reasons = describe_abilities(sources, found, loading)
    uses_config = not repository.is_gguf_only or (architecture and architecture is sources.architecture)
    return Record(
        id=repository.id,
        **names_of(repository.id),
        parameters_billion=to_billions(headline.total) if headline else None,
        active_parameters_billion=to_billions(headline.active) if headline and headline.active else None,
        param_source=headline.source if headline else None,
        architecture=_dense_or_moe(counts, headline, shapes["moe_num_experts"]),
        **shapes,
        **{key: getattr(repository, key) for key in LISTED_KEYS},
        **card_facts,
        model_type=printable(model_type, 100) if isinstance(model_type, str) else None,
        loading=loading,
        revision=repository.revision,
        **abilities,
        base_model=base_model,
        base_model_relation=None if found.is_unlike_base else relation,
        quantization=quantization,
        variants=found.files.variants,
        projector_bytes=found.files.projector_bytes,
        counts=counts,
        memory=with_gguf_bytes(memory, found) if repository.is_gguf_only else memory,
        **describe_costs(architecture, counts),
        warnings=[*warnings, *find_mismatches(counts), *_gaps(sources, found), *gguf_warnings(found), *card_warnings],
        provenance=Provenance(
            origin=repository.origin,
            config_file=sources.config_file if uses_config else None,
            reasons=reasons,
            headers_read=sources.wants_headers or bool(found.count and found.count.via == "headers"),
            verified=sources.evidence.depth == "weights" and repository.origin == "hub",
        ),
    )


def names_of(model_id: str) -> dict[str, str | None]:
    url = f"{HUB_URL}/{model_id}" if is_model_id(model_id) else None
    return {"name": model_id.rpartition("/")[2], "huggingface_url": url}


def _gather_counts(sources: Sources, found: GgufFindings) -> tuple[Counts, list[Notice]]:
    repository, card = sources.repository, sources.card
    from_headers, warnings = _count_headers(sources)
    counts, contradictions = withdraw_contradicted_promise(
        Counts(
            estimated=count_parameters(found.architecture) if found.architecture else None,
            stated=find_stated(repository.id, card) if card else None,
            safetensors=from_headers or sources.summary,
            gguf=found.count,
            base_model=found.inherited,
        )
    )
    reference = pick_reference(counts)
    if found.architecture and found.architecture.far_too_low and reference and reference.approximate:
        warnings.append(Notice(code=MAY_BE_LOW, message=found.architecture.far_too_low))
    return counts, warnings + contradictions


def _count_headers(sources: Sources) -> tuple[Safetensors | None, list[Notice]]:
    try:
        return sources.count_headers(), []
    except LimitError:
        raise
    except BadInputError as error:
        return None, [Notice(code="weights_unreadable", message=printable(f"The weights give no count: {error}."))]


def _dense_or_moe(counts: Counts, headline: Headline | None, experts: int | None) -> Literal["dense", "moe"] | None:
    if counts.estimated and experts and "experts" in counts.estimated.breakdown:
        return "moe"
    if headline is None or headline.active is None:
        return None
    if counts.estimated and counts.estimated.lookup:  # its tables, not experts, set the two figures apart
        return "dense"
    if far_apart(headline.active, headline.total):
        return "moe"
    return "dense" if headline.active == headline.total else None


def _gaps(sources: Sources, found: GgufFindings) -> Iterator[Notice]:
    if found.shapes_from:
        message = (
            f"The repository is gated, so its shapes are taken from {found.shapes_from}, which has as many "
            f"parameters; to confirm them, {HOW_TO_GET_ACCESS}."
        )
        yield Notice(code=UNCONFIRMED, message=message)
    if found.architecture:
        return
    if sources.evidence.is_locked:
        message = f"The repository is gated, so its shapes are unknown; to fill them in, {HOW_TO_GET_ACCESS}."
        yield Notice(code=GATED, message=message)
    elif found.uncounted:
        yield Notice(code="config_not_counted", message=f"Its shapes are unknown: {found.uncounted}.")
    else:
        yield Notice(code="no_config", message="The repository has no config, so its shapes are unknown.")
