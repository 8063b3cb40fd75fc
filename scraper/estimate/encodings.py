"""How quantisers other than llama.cpp store a matrix, and which matrices they usually take."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from scraper.checkpoints.schemes import LINEAR_KINDS
from scraper.estimate.weight_bits import HALF_BITS, WeightBits
from scraper.schema.architecture import Architecture, Block, Kind, Weight
from scraper.schema.encoding import MXFP4, NVFP4, Encoding
from scraper.schema.quantization import PrecisionTerm
from scraper.schema.roles import Role

TABLES = frozenset({Role.EMBEDDING, Role.LOOKUP})
_MATRICES = frozenset(role for role in Role if role.matmul) | {Role.ENCODER, Role.CROSS_ATTENTION}
_TAKEN_WITH_THEIR_KIND = (_MATRICES | TABLES) - {Role.ROUTER}


@dataclass(frozen=True, slots=True)
class Recipe:
    """What a quantiser does when it is given no options."""

    method: str
    encoding: Encoding
    description: str
    experts_only: bool = False  # in a model that has experts


# llm-compressor's FP8_DYNAMIC and W8A8, AutoAWQ's default, ModelOpt's NVFP4, and gpt-oss's MXFP4.
RECIPES = {
    "fp8": Recipe("fp8", Encoding("fp8", 8, scale_bits=16, activation_bits=8), "a scale for each row"),
    "int8": Recipe("compressed-tensors", Encoding("int8", 8, scale_bits=16, activation_bits=8), "a scale for each row"),
    "int4": Recipe("awq", Encoding("int4", 4, 128, scale_bits=20), "groups of 128, as AWQ and GPTQ have"),
    "nvfp4": Recipe("modelopt", replace(NVFP4, activation_bits=4), "groups of 16"),
    "mxfp4": Recipe("mxfp4", MXFP4, "groups of 32", experts_only=True),
}


def is_quantisable(weight: Weight) -> bool:
    return weight.role in _MATRICES or weight.role in TABLES


def goes_with_its_kind(role: Role) -> bool:
    """Whether a term that names a kind of block means this weight in it."""
    return role in _TAKEN_WITH_THEIR_KIND


def bits_in(encoding: Encoding, weight: Weight) -> float:
    if len(weight.shape) != 2 or not all(weight.shape):
        return encoding.bits_per_weight()
    inputs, outputs = reversed(weight.shape) if weight.role in TABLES else weight.shape
    return encoding.bits_per_weight(inputs, outputs)


def routed_experts(architecture: Architecture) -> int:
    distinct = {id(layer): layer for layer in architecture.layers}.values()
    return max((block.copies for layer in distinct for block in layer if block.kind is Kind.EXPERTS), default=0)


def recipe_bits(recipe: Recipe, architecture: Architecture) -> WeightBits:
    kinds = {Kind.EXPERTS} if recipe.experts_only and routed_experts(architecture) else LINEAR_KINDS

    def bits(block: Block, weight: Weight, layer: int | None) -> float:
        taken = block.kind in kinds and weight.role in _TAKEN_WITH_THEIR_KIND
        return bits_in(recipe.encoding, weight) if taken else HALF_BITS

    return WeightBits(architecture, bits)


def terms_bits(terms: Sequence[PrecisionTerm], architecture: Architecture, plain_bits: float = HALF_BITS) -> WeightBits:
    everywhere = {name: term.bits for term in terms if term.layers is None for name in term.weights}
    by_layer: list[dict[str, float]] = []
    if partial := [term for term in terms if term.layers is not None]:
        by_layer = [dict(everywhere) for _ in architecture.layers]
        for term in partial:
            for first, last in term.layers or ():
                for named in by_layer[first : last + 1]:
                    named.update(dict.fromkeys(term.weights, term.bits))

    def bits(block: Block, weight: Weight, layer: int | None) -> float:
        named = by_layer[layer] if by_layer and layer is not None else everywhere
        kind, role = (
            (Kind.EMBEDDING, Role.EMBEDDING) if weight.tied and weight.role is Role.HEAD else (block.kind, weight.role)
        )
        of_its_kind = named.get(kind, plain_bits) if role in _TAKEN_WITH_THEIR_KIND else plain_bits
        return named.get(f"{kind}.{role}", of_its_kind)

    return WeightBits(architecture, bits, [tuple(named.items()) for named in by_layer])
