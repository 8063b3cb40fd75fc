"""The type that `llama-quantize` gives each tensor. The rules are those of llama.cpp's src/llama-quant.cpp."""

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

from scraper.checkpoints.gguf_types import TENSOR_TYPES
from scraper.estimate.encodings import TABLES, is_quantisable, routed_experts
from scraper.estimate.weight_bits import WeightBits
from scraper.schema.architecture import Architecture, Block, Blocks, Kind, Weight
from scraper.schema.roles import Role

# The weights in a block and its bytes, by the name of the type.
BLOCKS = {kind.name: (kind.block_weights, kind.block_bytes) for kind in TENSOR_TYPES.values()}
# For rows that are no multiple of 256. The IQ types become IQ4_NL.
_FALLBACKS = {"Q6_K": "Q8_0", "Q5_K": "Q5_1", "Q4_K": "Q5_0"} | dict.fromkeys(
    ("Q3_K", "Q2_K", "TQ1_0", "TQ2_0"), "Q4_0"
)


@dataclass(frozen=True, slots=True)
class Mix:
    """One of llama.cpp's file types. A tensor with no type here has the usual one."""

    usual: str
    head: str = "Q6_K"
    embedding: str | None = None
    experts: str | None = None
    query_and_key: str | None = None
    value: str | None = None
    grouped_value: str | None = None  # where four or more query heads share a value head
    first_values: tuple[int, str] | None = None  # so many layers
    output: str | None = None
    output_among_eight: str | None = None  # models with eight experts get more for their attention
    down: str | None = None
    first_downs: tuple[int, str] | None = None  # one in so many layers
    raised: str | None = None  # values and downs of the first and last eighth, and of every third layer between
    raised_among_eight: str | None = None  # those downs, with eight experts
    middle_gate_and_up: str | None = None
    is_tiny: bool = False  # IQ1 and IQ2 have rules of their own for experts and large models


def _tiny(usual: str, raised: str, output: str | None = None) -> Mix:
    return Mix(
        usual,
        head="Q5_K",
        embedding=raised,
        value=raised,
        grouped_value="Q4_K",
        output=output,
        output_among_eight="Q5_K",
        first_downs=(8, raised),
        is_tiny=True,
    )


_k = partial(Mix, output_among_eight="Q5_K")

# Types that llama.cpp refuses to make without an importance matrix are sized with one, and the others without.
MIXES = {
    **{name: Mix(name, head=name) for name in ("F32", "F16", "BF16", "Q8_0")},
    **{name: Mix(name) for name in ("Q6_K", "Q5_1", "Q5_0", "Q4_1", "Q4_0")},
    "Q5_K_M": Mix("Q5_K", raised="Q6_K"),
    "Q5_K_S": Mix("Q5_K"),
    "Q4_K_M": _k("Q4_K", raised="Q6_K"),
    "Q4_K_S": _k("Q4_K", first_values=(4, "Q5_K"), first_downs=(8, "Q5_K")),
    **{name: _k(name, grouped_value="Q5_K", first_downs=(8, "Q5_K")) for name in ("IQ4_NL", "IQ4_XS")},
    "MXFP4_MOE": Mix("Q8_0", head="Q8_0", experts="MXFP4"),
    "Q3_K_L": Mix("Q3_K", value="Q5_K", output="Q5_K", down="Q5_K"),
    "Q3_K_M": _k("Q3_K", value="Q4_K", first_values=(2, "Q5_K"), output="Q4_K", down="Q4_K", first_downs=(16, "Q5_K")),
    "Q3_K_S": _k("Q3_K"),
    "IQ3_M": _k("IQ3_S", value="Q4_K", output="Q4_K", first_downs=(8, "Q4_K"), raised_among_eight="Q4_K"),
    "IQ3_S": _k("IQ3_S", grouped_value="Q4_K"),
    "IQ3_XS": _k("IQ3_S", query_and_key="IQ3_XXS", grouped_value="Q4_K", middle_gate_and_up="IQ3_XXS"),
    "IQ3_XXS": _k(
        "IQ3_XXS", head="Q5_K", embedding="IQ3_S", query_and_key="IQ2_S", grouped_value="Q4_K", output="IQ3_S"
    ),
    "Q2_K": _k("Q2_K", value="Q3_K", grouped_value="Q4_K", output="Q3_K", down="Q3_K"),
    "Q2_K_S": Mix("Q2_K", grouped_value="Q4_K", first_downs=(8, "Q4_K")),
    "IQ2_M": _tiny("IQ2_S", "IQ3_S", output="IQ3_S"),
    "IQ2_S": _tiny("IQ2_XS", "IQ3_S", output="IQ3_S"),
    **{name: _tiny(name, "Q2_K") for name in ("IQ2_XS", "IQ2_XXS")},
    **{name: _tiny(name, "Q2_K", output="IQ2_XXS") for name in ("IQ1_M", "IQ1_S")},
    **{name: Mix(name, embedding="Q4_K") for name in ("TQ2_0", "TQ1_0")},
}


class _Traits(NamedTuple):
    experts: int
    is_grouped: bool
    is_70b: bool


class _LayerTypes(NamedTuple):
    value: str
    down: str
    gate_and_up: str


def gguf_bits(name: str, architecture: Architecture, *, fused: bool = False, mxfp4_experts: bool = False) -> WeightBits:
    """Encoders take nothing, as they have a file of their own. `fused` attention has one matrix for its inputs."""
    mix = MIXES[name]
    distinct = {id(layer): layer for layer in architecture.layers}
    with_values = {identity for identity, layer in distinct.items() if _has_values(layer)}
    traits = _traits(architecture)
    by_layer = _layer_types(name, traits, tuple(id(layer) in with_values for layer in architecture.layers))
    outside = _LayerTypes(mix.usual, mix.usual, mix.usual)
    is_tied = any(weight.tied for block in architecture.after for weight in block.weights)
    table = mix.head if is_tied else mix.embedding or mix.usual
    experts = "MXFP4" if mxfp4_experts else mix.experts
    fixed = {Role.HEAD: mix.head, Role.EMBEDDING: table, Role.LOOKUP: table, Role.OUTPUT: mix.output or mix.usual}
    fixed |= dict.fromkeys((Role.QUERY, Role.KEY, Role.ATTENTION_GATE), mix.query_and_key or mix.usual)
    if traits.experts == 8 and BLOCKS[mix.usual][0] > 1:
        fixed |= {Role.KEY: "Q4_K" if mix.is_tiny else "Q8_0", Role.OUTPUT: mix.output_among_eight or mix.usual}

    def chosen(block: Block, weight: Weight, types: _LayerTypes) -> str:
        role = weight.role
        if experts and block.kind is Kind.EXPERTS:
            return experts
        if role is Role.DOWN:
            return types.down
        if role is Role.GATE or role is Role.UP:
            return types.gate_and_up
        if role is Role.VALUE or (fused and role in (Role.QUERY, Role.KEY)) or weight is _delta_net_input(block):
            return types.value
        return fixed.get(role, mix.usual)

    def bits(block: Block, weight: Weight, layer: int | None) -> float:
        if block.kind is Kind.ENCODER:
            return 0
        if weight.role is Role.ROUTER or not is_quantisable(weight):
            return 32
        if block.kind is Kind.EMBEDDING and weight.role is Role.PROJECTION:
            return 32 if name == "F32" else 16
        row = weight.shape[-1 if weight.role in TABLES else 0]
        if weight.role is Role.LATENT_UP and block.attention:
            # It is kept as two, and the keys' half is transposed, so that its rows are one head's key.
            key_row = weight.shape[1] // max(1, block.attention.heads) - block.attention.value_dim
            share = key_row / (key_row + block.attention.value_dim) if key_row > 0 else 0
            return share * _bits_in_row(mix.usual, key_row, False) + (1 - share) * _bits_in_row(mix.usual, row, False)
        is_head = weight.role is Role.HEAD or (is_tied and weight.role in TABLES)
        return _bits_in_row(chosen(block, weight, outside if layer is None else by_layer[layer]), row, is_head)

    return WeightBits(architecture, bits, by_layer)


@lru_cache(maxsize=4096)
def _bits_in_row(name: str, row: int, is_head: bool) -> float:
    if row % BLOCKS[name][0]:
        name = "F16" if row % 32 else "Q8_0" if is_head else _FALLBACKS.get(name, "IQ4_NL")
    weights, size = BLOCKS[name]
    return 8 * size / weights


def _delta_net_input(block: Block) -> Weight | None:
    """A delta net's queries, keys and values are one matrix, which llama.cpp takes for an attention's."""
    if block.kind is not Kind.STATE_SPACE:
        return None
    inputs = [weight for weight in block.weights if weight.role is Role.RECURRENT_IN]
    return inputs[0] if len(inputs) == 3 else None


def _has_values(layer: Blocks) -> bool:
    return any(_delta_net_input(block) or any(w.role is Role.VALUE for w in block.weights) for block in layer)


def _traits(architecture: Architecture) -> _Traits:
    """llama.cpp reads the heads of the first layer, and calls a dense model of 80 layers 70B."""
    first = next((block.attention for layer in architecture.layers[:1] for block in layer if block.attention), None)
    sharing = first.heads // first.kv_heads if first and first.kv_heads else 0
    experts = routed_experts(architecture)
    return _Traits(experts, sharing >= 4, len(architecture.layers) == 80 and sharing > 1 and not experts)


@lru_cache(maxsize=1024)
def _layer_types(name: str, traits: _Traits, has_values: tuple[bool, ...]) -> tuple[_LayerTypes, ...]:
    mix, layers, values = MIXES[name], len(has_values), sum(has_values)
    types, seen = [], 0
    for layer, has_value in enumerate(has_values):
        is_middle = layers // 8 <= layer < 7 * layers // 8
        value = _value_type(mix, traits, seen, values) if has_value else mix.usual
        gate_and_up = (is_middle and mix.middle_gate_and_up) or mix.usual
        types.append(_LayerTypes(value, _down_type(mix, traits, layer, layers), gate_and_up))
        seen += has_value
    return tuple(types)


def _value_type(mix: Mix, traits: _Traits, number: int, count: int) -> str:
    is_grouped = traits.is_grouped or (mix.is_tiny and traits.experts >= 4)
    chosen = (is_grouped and mix.grouped_value) or mix.value or mix.usual
    if mix.is_tiny or BLOCKS[mix.usual][0] == 1:
        return chosen
    if traits.experts == 8:
        return "Q8_0"
    if mix.first_values and number < mix.first_values[0]:
        return mix.first_values[1]
    if mix.raised and _is_raised(number, count):
        return mix.raised
    return "Q5_K" if traits.is_70b and chosen in ("Q3_K", "Q4_K") else chosen


def _down_type(mix: Mix, traits: _Traits, layer: int, layers: int) -> str:
    if mix.first_downs and layer < layers // mix.first_downs[0]:
        return mix.first_downs[1]
    raised = mix.raised or (mix.raised_among_eight if traits.experts == 8 else None)
    return raised if raised and _is_raised(layer, layers) else mix.down or mix.usual


def _is_raised(number: int, count: int) -> bool:
    return number < count // 8 or number >= 7 * count // 8 or (number - count // 8) % 3 == 2
