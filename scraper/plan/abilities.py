"""What a model can do, by its record's keys, and the tasks that `fit` filters by."""

from collections.abc import Callable

from scraper.plan.weights.estimator import Weights
from scraper.schema.record import Record

CODING_CONTEXT = "32k"  # an agent's instructions and a few files fill the usual 8k
# None of these says how well it does the task.
TASKS: dict[str, Callable[[list[str]], bool]] = {
    "chat": lambda has: "chat" in has,
    "coding": lambda has: "chat" in has and ("tools" in has or "code" in has),
    "vision": lambda has: "vision" in has,
    "tools": lambda has: "tools" in has,
    "reasoning": lambda has: "reasoning" in has,
}


def abilities_of(record: Record, weights: Weights | None = None, *, text_only: bool = False) -> list[str]:
    """Those that are known."""
    is_blind = text_only or bool(weights and lacks_projector(record, weights))
    known = {
        "base": _is_base_model(record),
        "chat": record.conversational,
        "tools": record.tool_calling,
        "reasoning": record.reasoning,
        "vision": "image" in (record.input_modalities or ()) and not is_blind,
        "code": record.tuned_for_code,
    }
    return [name for name, has in known.items() if has]


def lacks_projector(record: Record, weights: Weights) -> bool:
    """Whether the model takes images, but these GGUF files don't, as no projector is published beside them."""
    return "image" in (record.input_modalities or ()) and bool(weights.files) and not weights.projector_bytes


def why_no_instructions(record: Record) -> str | None:
    if _is_base_model(record):
        return "This is a base model, which continues a text and won't follow instructions."
    if record.provenance.reasons is not None and not record.conversational:
        return "No chat template is known for this model, so it may be a base model, which won't follow instructions."
    return None


def _is_base_model(record: Record) -> bool:
    """Where nothing is known of a model's chat format, `tool_calling` is null."""
    return not record.conversational and record.tool_calling is False
