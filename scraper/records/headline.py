"""Picks the headline figure from the sources' counts, and says where they disagree."""

from dataclasses import dataclass

from scraper.common.units import from_billions
from scraper.schema.counts import Counts, Estimated
from scraper.schema.record import Notice, ParamSource, Record

AGREEMENT = 0.05
MISMATCH = 0.30
# Buffers and multi-token-prediction layers, which a summary counts and the estimate does not, stay under this.
OVERRULING = 0.10
# A headline is rounded to three digits, and may be a card's figure that agrees with the count.
_WITHIN_HEADLINE = AGREEMENT + 0.01
MAY_BE_LOW = "estimate_may_be_low"


@dataclass(frozen=True)
class Reference:
    """The best computed count."""

    total: int
    source: ParamSource
    label: str
    approximate: bool = False


@dataclass(frozen=True)
class Headline:
    """The figures to publish, and why."""

    total: int
    active: int | None
    source: ParamSource
    reason: str


@dataclass(frozen=True)
class Overruling:
    """A measured count that is too far from the estimate for both to be right."""

    reference: Reference
    estimated: Estimated

    @property
    def encoders(self) -> int | None:
        """The encoders' true size, if they can account for the gap. None puts the fault in the text decoder."""
        language, total = self.estimated.language, self.reference.total
        if "tower" in self.estimated.breakdown and (1 - AGREEMENT) * language <= total <= 2 * language:
            return max(total - language, 0)
        return None

    def __str__(self) -> str:
        counted, reference = self.estimated.total, self.reference
        return f"the config adds up to {counted:,} parameters, but {reference.label} is {reference.total:,}"


def pick_reference(counts: Counts) -> Reference | None:
    estimated, weights = counts.estimated, counts.safetensors
    if weights and weights.via == "headers":
        return Reference(weights.total, "safetensors", "the count from the weights' headers")
    if estimated and estimated.exact:
        return Reference(estimated.total, "estimated", "the config's exact count")
    if weights:
        return Reference(weights.total, "safetensors", "the Hub's safetensors summary")
    if counts.gguf:
        label = "the count from the GGUF headers" if counts.gguf.via == "headers" else "the Hub's GGUF summary"
        return Reference(counts.gguf.total, "gguf", label)
    if counts.base_model:
        return Reference(counts.base_model.total, "base_model", "the base model's count")
    if estimated:
        return Reference(estimated.total, "estimated", "the approximate estimate", approximate=True)
    return None


def find_overruling(counts: Counts) -> Overruling | None:
    estimated, reference = counts.estimated, pick_reference(counts)
    if estimated and reference and abs(estimated.total - reference.total) > OVERRULING * reference.total:
        return Overruling(reference, estimated)
    return None


def pick_headline(counts: Counts) -> Headline | None:
    reference = pick_reference(counts)
    stated = counts.stated.total if counts.stated else None
    if stated and (reason := _reason_to_believe(stated, reference)):
        return Headline(stated, _pick_active(counts, stated, card_is_credible=True), "stated", reason)
    if reference is None:
        return None
    fault = f"The card's figure is more than {AGREEMENT:.0%} off" if stated else "No stated total was found"
    credible = not stated or not far_apart(stated, reference.total)
    active = _pick_active(counts, reference.total, card_is_credible=credible)
    return Headline(reference.total, active, reference.source, f"{fault}, so {reference.label} stands.")


def withdraw_contradicted_promise(counts: Counts) -> tuple[Counts, list[Notice]]:
    """An estimate stays `exact` only while the weights' headers agree with it."""
    estimated, weights = counts.estimated, counts.safetensors
    if not (estimated and estimated.exact and weights and weights.via == "headers") or weights.total == estimated.total:
        return counts, []
    message = f"The config gives {estimated.total:,} parameters, but the weights hold {weights.total:,}."
    withdrawn = counts.model_copy(update={"estimated": estimated.model_copy(update={"exact": False})})
    return withdrawn, [Notice(code="weights_mismatch", message=message)]


def find_mismatches(counts: Counts) -> list[Notice]:
    notices = []
    stated, estimated, weights = counts.stated, counts.estimated, counts.safetensors
    reference = pick_reference(counts)
    if stated and stated.total and reference and far_apart(stated.total, reference.total):
        message = f"The card states {stated.total:,} parameters, but {reference.label} is {reference.total:,}."
        notices.append(Notice(code="stated_mismatch", message=message))
    elif stated and stated.active and estimated and _contradicts_active(stated.active, counts):
        active = estimated.active - estimated.lookup
        message = f"The card states {stated.active:,} active parameters, but the config gives {active:,}."
        notices.append(Notice(code="stated_mismatch", message=message))
    if estimated and weights and weights.via == "hub" and far_apart(weights.total, estimated.total):
        message = (
            f"The config gives {estimated.total:,} parameters, but the Hub's summary has {weights.total:,}; "
            "--verify-weights settles it."
        )
        notices.append(Notice(code="summary_mismatch", message=message))
    if overruling := find_overruling(counts):
        notices.append(_overruling_notice(overruling))
    return notices


def clashing_headline(record: Record) -> int | None:
    """The headline where it rejects the count, as after an override. Weights are then sized from it."""
    reference, headline = pick_reference(record.counts), from_billions(record.parameters_billion or 0)
    if not (headline and reference and reference.total):
        return None
    return headline if abs(headline - reference.total) > _WITHIN_HEADLINE * reference.total else None


def far_apart(figure: float, reference: float) -> bool:
    return abs(figure - reference) > MISMATCH * reference


def _overruling_notice(overruling: Overruling) -> Notice:
    if overruling.encoders is None:
        message = f"The estimate is rejected, so the cache, FLOPs and structure are unknown: {overruling}."
        return Notice(code="estimate_rejected", message=message)
    return Notice(code="towers_resized", message=f"The encoders are taken to make up the difference: {overruling}.")


def _agrees(figure: int, reference: int) -> bool:
    return abs(figure - reference) <= AGREEMENT * reference


def _reason_to_believe(stated: int, reference: Reference | None) -> str | None:
    if reference is None:
        return "The card's figure is the only one."
    if _agrees(stated, reference.total):
        return f"The card's figure is within {AGREEMENT:.0%} of {reference.label}."
    if reference.approximate:
        return "Only an approximate estimate stands against the card's figure."
    return None


def _pick_active(counts: Counts, total: int, *, card_is_credible: bool) -> int | None:
    """The same rule for the active figure. A card whose total is some other model's has that model's active count."""
    estimated = counts.estimated
    stated = counts.stated.active if counts.stated and card_is_credible else None
    if stated and stated > total:
        stated = None
    if estimated is None:
        return stated or (counts.base_model.active if counts.base_model else None)
    if estimated.active == estimated.language:
        # An approximate estimate may have missed experts that the card knows of, or that the weights hint at.
        if stated and not estimated.exact and far_apart(stated, total):
            return stated
        if _is_rejected(counts):
            return None if total > 2 * estimated.total else total
        if not estimated.lookup:
            return total
    if _is_rejected(counts):
        return stated
    if stated and (not estimated.exact or any(_agrees(stated, usual) for usual in _usual_actives(estimated))):
        return stated
    return min(estimated.active - estimated.lookup, total)


def _is_rejected(counts: Counts) -> bool:
    overruling = find_overruling(counts)
    return overruling is not None and overruling.encoders is None


def _usual_actives(estimated: Estimated) -> list[int]:
    """Publishers leave out the lookup tables, and some also the embedding, or the embedding and the head."""
    embedding, head = (estimated.breakdown.get(kind, 0) for kind in ("embedding", "head"))
    return [estimated.active - omitted for omitted in (estimated.lookup, embedding, embedding + head)]


def _contradicts_active(stated: int, counts: Counts) -> bool:
    usual = _usual_actives(counts.estimated) if counts.estimated and not _is_rejected(counts) else []
    return bool(usual) and all(far_apart(stated, figure) for figure in usual)
