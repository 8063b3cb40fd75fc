"""The FLOPs of a prefill or a decode step, and the GEMMs behind them, as PyTorch's counter sees them."""

from dataclasses import dataclass
from math import ceil
from typing import Literal

from scraper.estimate.compute import matmul_flops, tokens_per_entry
from scraper.estimate.weight_bits import HALF_BITS
from scraper.plan.core.work import experts_touched
from scraper.plan.model import Model
from scraper.schema.base import JsonObject
from scraper.schema.hardware import AttentionTerm, Compute, Matmul

Part = Literal["projections", "scores", "mlp", "head"]
Limit = Literal["compute", "memory"]


class Gemm(JsonObject):
    """All the calls of one (M x K) by (K x N) matrix product."""

    part: Part
    """Which of a phase's FLOPs these are."""
    name: str
    """What is multiplied."""
    m: int | float
    """Rows. For routed experts, the mean number of tokens that reach a touched expert."""
    n: int
    """Outputs."""
    k: int
    """Inputs."""
    calls: int | float
    """Calls in the whole model. For routed experts, one for each expert expected to be touched."""
    flops: int
    """FLOPs of all the calls."""
    flops_per_byte: float
    """Arithmetic intensity: FLOPs over the bytes of operands read and results written."""
    bound: Limit | None
    """Which side of the GPU's ridge point the intensity is on, or null without a GPU."""


class Phase(JsonObject):
    """The work of one forward pass for the whole batch."""

    flops: int | None = None
    """The sum of the four parts."""
    projection_flops: int | None = None
    """In the weights of attention and of recurrent mixers."""
    score_flops: int | None = None
    """In attention's score and value products."""
    mlp_flops: int | None = None
    """In MLPs, routers and the experts that tokens use."""
    head_flops: int | None = None
    """In the output head."""
    gemms: list[Gemm] | None = None
    """The products behind these."""


@dataclass(frozen=True, slots=True)
class Step:
    """A forward pass: `context` tokens of each sequence at once for a prefill, or the last alone for a decode step."""

    context: int
    batch: int
    decoding: bool

    @property
    def queries(self) -> int:
        return 1 if self.decoding else self.context

    @property
    def tokens(self) -> int:
        return self.batch * self.queries


def within_window(context: int, window: int | None) -> int:
    return min(context, window or context)


def describe_phase(compute: Compute, step: Step, model: Model, cache_bits: float, ridge: float | None) -> Phase:
    if compute.matmuls is None:
        return Phase()
    used = [matmul for matmul in compute.matmuls if matmul.experts_per_token]
    gemms = [_weight_gemm(matmul, step, _weight_bits(model, matmul), ridge) for matmul in used]
    for term in compute.attention or []:
        gemms += _attention_gemms(term, step, cache_bits, ridge)

    def flops_in(part: Part) -> int:
        return sum(gemm.flops for gemm in gemms if gemm.part == part)

    scores_known = compute.attention is not None
    return Phase(
        flops=sum(gemm.flops for gemm in gemms) if scores_known else None,
        projection_flops=flops_in("projections"),
        score_flops=flops_in("scores") if scores_known else None,
        mlp_flops=flops_in("mlp"),
        head_flops=flops_in("head"),
        gemms=gemms,
    )


def _weight_bits(model: Model, matmul: Matmul) -> float:
    """The mean over the head, the routed experts or the other matrices, whichever this is one of."""
    if (profile := model.profile) is None or model.weights.is_stored_wide:
        return 2 * HALF_BITS if model.weights.is_stored_wide else HALF_BITS
    if model.weights.source == "requested":
        return round(8 * profile.loaded_bytes / model.parameters, 1)
    layers = [profile.head] if matmul.part == "head" else profile.layers
    if matmul.experts > 1:
        experts = [each for layer in layers for each in layer.experts]
        pairs = [(each.matrix_bytes * each.used / each.copies, each.flops) for each in experts]
    else:
        pairs = [(layer.matmul_bytes, layer.flops) for layer in layers]
    numbers = sum(flops for _, flops in pairs) / 2
    return round(8 * sum(size for size, _ in pairs) / numbers, 1) if numbers else HALF_BITS


def _weight_gemm(matmul: Matmul, step: Step, weight_bits: float, ridge: float | None) -> Gemm:
    touched = experts_touched(matmul.experts, matmul.experts_per_token, step.tokens)
    rows = step.tokens * matmul.experts_per_token / touched
    bits = matmul.k * matmul.n * weight_bits + rows * (matmul.k + matmul.n) * max(weight_bits, HALF_BITS)
    intensity = 2 * rows * matmul.n * matmul.k / (bits / 8)
    return Gemm(
        part="projections" if matmul.part == "attention" else matmul.part,
        name=f"experts: {matmul.name}" if matmul.experts > 1 else matmul.name,
        m=_tidy(rows),
        n=matmul.n,
        k=matmul.k,
        calls=_tidy(matmul.count * touched),
        flops=step.tokens * matmul_flops(matmul),
        flops_per_byte=intensity,
        bound=_bound(intensity, ridge),
    )


def _attention_gemms(term: AttentionTerm, step: Step, cache_bits: float, ridge: float | None) -> list[Gemm]:
    # A prefill multiplies the full square and masks it; in a decode step the cache holds only the window.
    tokens = within_window(step.context, term.window) if step.decoding else step.context
    keys = ceil(tokens / tokens_per_entry(term))
    calls = step.batch * term.layers * term.heads
    # As in a fused kernel, the scores never reach memory, and the heads that share a key read it once.
    width = term.key_dim + term.value_dim
    bits = step.queries * width * HALF_BITS + tokens * term.values_per_key / term.heads * cache_bits
    intensity = 2 * step.queries * keys * width / (bits / 8)
    return [
        Gemm(
            part="scores",
            name=name if term.span == "full" else f"{name}, {term.span}",
            m=step.queries,
            n=n,
            k=k,
            calls=calls,
            flops=2 * step.queries * n * k * calls,
            flops_per_byte=intensity,
            bound=_bound(intensity, ridge),
        )
        for name, n, k in (("scores", keys, term.key_dim), ("values", term.value_dim, keys))
    ]


def _bound(intensity: float, ridge: float | None) -> Limit | None:
    if ridge is None:
        return None
    return "compute" if intensity >= ridge else "memory"


def _tidy(expected: float) -> int | float:
    rounded = round(expected, 2)
    return int(rounded) if rounded.is_integer() else rounded
