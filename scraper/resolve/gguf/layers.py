"""One layer's GGUF tensors as blocks, with the matrices that a config would give."""

import re
from collections import defaultdict
from dataclasses import replace
from math import prod

from scraper.checkpoints.gguf_header import GgufHeader
from scraper.common.text import printable
from scraper.resolve.gguf.cache import describe_attention, describe_state
from scraper.resolve.gguf.names import kind_of, role_of
from scraper.schema.architecture import Attention, Block, Blocks, Kind, Weight
from scraper.schema.roles import Role

Shapes = dict[str, tuple[int, ...]]  # by name, without the layer's number or `.weight`

_ONE_EXPERT = re.compile(r"(ffn_(?:gate|up|down))\.\d+")
_BLOCK_NAMES = {Kind.MLP: "MLP", Kind.NORM: "norms", Kind.STATE_SPACE: "recurrent mixer"}


def build_layer(header: GgufHeader, number: int, shapes: Shapes) -> Blocks:
    shapes = _restacked(shapes)
    kinds = {name: kind_of(name) for name in shapes}
    # A delta net's projections have attention's names. Beside attention, a mixer has an output of its own.
    if Kind.STATE_SPACE in kinds.values() and not {"ssm_out", "attn_output"} <= shapes.keys():
        kinds = {name: Kind.STATE_SPACE if kind is Kind.ATTENTION else kind for name, kind in kinds.items()}
    groups: dict[tuple[Kind, int], list[Weight]] = defaultdict(list)
    for name, shape in shapes.items():
        kind = kinds[name]
        copies, each = (shape[0], shape[1:]) if kind is Kind.EXPERTS and shape else (1, shape)
        groups[kind, copies].append(weight_of(name, each, role_of(name, kind)))
    in_order = (group for kind in Kind for group in groups if group[0] is kind)
    return tuple(_block(header, number, kind, copies, groups[kind, copies]) for kind, copies in in_order)


def weight_of(name: str, shape: tuple[int, ...], role: Role | None) -> Weight:
    """`role` is the one that it has if it is a matrix."""
    name, elements = printable(name, 100), prod(shape)
    if name.endswith(".bias") or "norm" in name:
        return Weight(name, (elements,), Role.BIAS if name.endswith(".bias") else Role.NORM)
    is_matrix = sum(axis > 1 for axis in shape) > 1 or (role is Role.ROUTER and not name.endswith(".scale"))
    if not is_matrix or not shape:
        return Weight(name, (elements,), Role.OTHER)
    role, row = role or Role.PROJECTION, next((axis for axis in reversed(shape) if axis > 1), 1)
    return Weight(name, (row, elements // row) if role.matmul else (elements // row, row), role)


def _restacked(shapes: Shapes) -> Shapes:
    """Old files have a tensor for each expert, and new ones cut latent attention's expansion in two."""
    stacked: Shapes = {}
    for name, shape in shapes.items():
        if expert := _ONE_EXPERT.fullmatch(name):
            name = f"{expert[1]}_exps"
            copies, *each = stacked.get(name) or (0, *shape)
            shape = (copies + 1, *each)
        stacked[name] = shape
    keys, values = stacked.get("attn_k_b", ()), stacked.get("attn_v_b", ())
    if len(keys) == len(values) == 3 and keys[1] == values[2] and "attn_kv_b" not in stacked:
        del stacked["attn_k_b"], stacked["attn_v_b"]
        stacked["attn_kv_b"] = ((prod(keys) + prod(values)) // keys[1], keys[1])
    return stacked


def _block(header: GgufHeader, number: int, kind: Kind, copies: int, weights: list[Weight]) -> Block:
    block = Block(kind, _BLOCK_NAMES.get(kind, kind.replace("_", " ")), tuple(weights), copies=copies)
    if kind is Kind.STATE_SPACE:
        return replace(block, state=describe_state(header, weights))
    if kind is Kind.ATTENTION and (attention := describe_attention(header, number, weights)):
        name = "attention" if attention.span == "full" else f"{attention.span} attention"
        parts = (part for weight in weights for part in _unfused_query(weight, attention))
        return replace(block, name=name, weights=tuple(parts), attention=attention)
    width = sum(weight.shape[0] for weight in weights if weight.role is Role.DOWN)
    parts = (part for weight in weights for part in _unfused_up(weight, width))
    return replace(block, weights=tuple(parts), used=min(header.size("expert_used_count", number) or copies, copies))


def _unfused_query(weight: Weight, attention: Attention) -> list[Weight]:
    if weight.role is not Role.QUERY:
        return [weight]
    query = {Role.QUERY: attention.heads * attention.key_dim}
    cached = {Role.KEY: attention.kv_heads * attention.key_dim, Role.VALUE: attention.kv_heads * attention.value_dim}
    gate = {Role.ATTENTION_GATE: attention.heads * attention.value_dim}
    return _cut(weight, query | (cached if weight.name == "attn_qkv" else gate))


def _unfused_up(weight: Weight, width: int) -> list[Weight]:
    return _cut(weight, {Role.GATE: width, Role.UP: width}) if weight.role is Role.UP else [weight]


def _cut(weight: Weight, widths: dict[Role, int]) -> list[Weight]:
    """Into matrices with these outputs, if that is what it holds."""
    inputs, outputs = weight.shape
    if sum(widths.values()) != outputs:
        return [weight]
    return [Weight(weight.name, (inputs, width), role) for role, width in widths.items()]
