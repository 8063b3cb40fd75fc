"""A record's compute coefficients: weight matmuls per token and attention per key."""

from collections import Counter, defaultdict
from dataclasses import replace
from math import ceil
from operator import attrgetter
from typing import Literal

from scraper.estimate.cache import NO_SHAPES, attention_layers, language_blocks
from scraper.schema.architecture import Architecture, Attention, Kind
from scraper.schema.hardware import AttentionTerm, Compute, Matmul
from scraper.schema.roles import Role

_Part = Literal["attention", "mlp", "head"]
_PARTS: dict[Kind, _Part] = {Kind.ATTENTION: "attention", Kind.STATE_SPACE: "attention", Kind.HEAD: "head"}


def describe_compute(architecture: Architecture | None) -> Compute:
    if architecture is None:
        return Compute(unknown_reason=NO_SHAPES)
    matmuls = _merge_matmuls(architecture)
    # Where we can't say what attention keeps, we can't say how many keys it reads either.
    attention = None if architecture.cache_unknown else _merge_attention(attention_layers(architecture))
    return Compute(
        flops_per_token=round(sum(map(_mean_flops, matmuls))),
        attention_flops_per_key=None if attention is None else sum(term.flops_per_key for term in attention),
        attention=attention,
        matmuls=matmuls,
        unknown_reason=architecture.cache_unknown,
    )


def matmul_flops(matmul: Matmul) -> int:
    """What one token spends on these matrices."""
    return round(_mean_flops(matmul))


def tokens_per_entry(term: AttentionTerm) -> int:
    """How many tokens of the context make one row of the term's products: 1 unless the history is compressed."""
    return round(2 * term.layers * term.heads * (term.key_dim + term.value_dim) / max(1, term.flops_per_key))


def _mean_flops(matmul: Matmul) -> float:
    return 2 * matmul.k * matmul.n * matmul.count * matmul.experts_per_token


def _merge_matmuls(architecture: Architecture) -> list[Matmul]:
    groups: dict[tuple[_Part, Role, int, int, int, float], dict[str, int]] = defaultdict(dict)
    for block in language_blocks(architecture):
        part = _PARTS.get(block.kind, "mlp")
        for weight in block.weights:
            if weight.matmul and block.copies and all(weight.shape):
                inputs, outputs = weight.shape
                role = Role.UP if weight.role is Role.GATE else weight.role  # engines run the two as one
                names = groups[part, role, inputs, outputs, block.copies, float(block.used)]
                name = f"shared {weight.name}" if block.kind is Kind.SHARED_EXPERTS else weight.name
                names[name] = names.get(name, 0) + block.repeat
    return [
        Matmul(
            part=part,
            name=", ".join(names),
            k=inputs,
            n=outputs,
            count=sum(names.values()),
            experts=experts,
            experts_per_token=used,
            role=role,
            split=role.tensor_split,
        )
        for (part, role, inputs, outputs, experts, used), names in groups.items()
    ]


def _merge_attention(layers: list[tuple[Attention, int]]) -> list[AttentionTerm]:
    # A layer with no cache of its own reads that of a layer like it.
    likeness = attrgetter("span", "key_dim", "tokens_per_entry")
    owned = {likeness(layer): layer.cached_values for layer, _ in layers if layer.cached_values}
    groups: Counter[Attention] = Counter()
    for layer, repeat in layers:
        values = layer.cached_values or owned.get(likeness(layer), 0)
        groups[replace(layer, cached_values=values, latent=False, index_values=0, pending_values=0)] += repeat
    return [
        _attention_term(layer, repeat)
        for layer, repeat in groups.items()
        if layer.heads and layer.key_dim and layer.value_dim
    ]


def _attention_term(layer: Attention, repeat: int) -> AttentionTerm:
    # A term counts in tokens of the context, so a compressed entry's cost is shared among its tokens.
    rate = layer.tokens_per_entry
    return AttentionTerm(
        span=layer.span,
        layers=repeat,
        heads=layer.heads,
        key_dim=layer.key_dim,
        value_dim=layer.value_dim,
        values_per_key=layer.cached_values,
        flops_per_key=ceil(2 * repeat * layer.heads * (layer.key_dim + layer.value_dim) / rate),
        window=layer.entries_read * rate if layer.entries_read else layer.window,
        kv_heads=layer.kv_heads,
    )
