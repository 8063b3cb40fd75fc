"""The shapes of a gated model, from an open base model or copy that has as many parameters."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice

from scraper.common.ids import is_model_id, key_of
from scraper.records.lineage import find_base_model
from scraper.records.reading import MoreNeededError
from scraper.records.relevance import why_irrelevant
from scraper.records.same_model import is_named_as_copy
from scraper.records.sources import Sources
from scraper.schema.architecture import Architecture
from scraper.schema.evidence import Evidence, Needs, Repository

_MAX_COPIES_TO_TRY = 2
_MAX_RELATIVES = 6
# Room for a few more tokens and for buffers, and less than one layer of the deepest models.
_AGREEMENT = 0.005


def choose_open_copies(gated: Repository, candidates: Iterable[Repository]) -> tuple[str, ...]:
    """The likeliest to show its shapes. A config is cheaper to read than a GGUF header, and has the encoders."""
    copies = [
        each
        for each in candidates
        if is_model_id(each.id)
        and not (each.gated or each.private or each.disabled or why_irrelevant(each))
        and is_named_as_copy(each.id, gated.id)
    ]
    copies.sort(key=lambda each: (each.is_gguf_only, len(each.id), key_of(each.id)))
    return tuple(each.id for each in copies[:_MAX_COPIES_TO_TRY])


def borrow_shapes(
    sources: Sources, shapes_of: Callable[[Evidence], Architecture | None]
) -> tuple[str, Architecture] | None:
    """The id of the repository that they are from, and the shapes without its context, which may well differ."""
    if sources.summary is None or sources.evidence.depth == "shapes":
        return None
    total, model_type = sources.summary.total, sources.repository.config_digest.get("model_type")
    for relative in _relatives(sources.evidence, sources.base_model[0]):
        shapes, repository = shapes_of(relative), relative.repository
        its_type = repository.config_digest.get("model_type")
        if shapes is None or (model_type and its_type and its_type != model_type):
            continue
        # The Hub's count includes multi-token-prediction layers, as it then does for both.
        if abs(shapes.parameters - total) <= _AGREEMENT * total or repository.summary_total == total:
            dimensions = {name: value for name, value in shapes.dimensions.items() if name != "max_seq_length"}
            assumptions = (*shapes.assumptions, f"The shapes are those of {repository.id}.")
            return repository.id, replace(shapes, dimensions=dimensions, exact=False, assumptions=assumptions)
    return None


def _relatives(evidence: Evidence, base_id: str | None) -> Iterator[Evidence]:
    """Copies come first, since a base model can differ in what has no weights, such as its attention window."""
    ids = [*evidence.repository.open_copies, base_id]
    for model_id in islice(filter(None, ids), _MAX_RELATIVES):
        if model_id not in evidence.open_relatives:
            raise MoreNeededError(Needs(open_relative=model_id))
        relative = evidence.open_relatives[model_id]
        if isinstance(relative, Evidence) and relative.is_locked:
            # A base model is often gated too, and has open relatives of its own.
            row = relative.repository
            ids += [*row.open_copies, find_base_model(row, row.card_data, quantized=False)[0]]
        elif isinstance(relative, Evidence):
            yield relative
