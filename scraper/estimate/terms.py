"""A quantisation scheme, applied to a model's shapes and written small enough for its record."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from scraper.checkpoints.modules import Module, module_of
from scraper.checkpoints.schemes import Scheme
from scraper.estimate.encodings import bits_in, goes_with_its_kind, is_quantisable, routed_experts
from scraper.schema.architecture import Architecture, Block, Blocks, Kind
from scraper.schema.encoding import Encoding
from scraper.schema.quantization import Packing, PrecisionTerm
from scraper.schema.roles import Role

_Runs = tuple[tuple[int, int], ...] | None


@dataclass
class _Tally:
    parameters: int = 0
    bits: float = 0

    def add(self, parameters: int, bits: float) -> None:
        self.parameters += parameters
        self.bits += bits


def describe_packing(architecture: Architecture, scheme: Scheme) -> Packing | None:
    """None if nothing is quantised. Raises `BadInputError` if the scheme's patterns can't be matched safely."""
    chosen: dict[tuple[Kind, Role], dict[int | None, Encoding | None]] = defaultdict(dict)
    tallies: dict[tuple[Kind, Role, Encoding], _Tally] = defaultdict(_Tally)
    has_experts = bool(routed_experts(architecture))
    for layer, block, module in _modules(architecture):
        encoding = scheme.encoding(module, layer, has_experts=has_experts)
        chosen[block.kind, module.role][layer] = encoding
        for weight in block.weights:
            if encoding and weight.role is module.role and weight.parameters:
                parameters = block.repeat * block.copies * weight.parameters
                tallies[block.kind, module.role, encoding].add(parameters, parameters * bits_in(encoding, weight))

    members: dict[tuple[Encoding, _Runs], list[tuple[Kind, Role]]] = defaultdict(list)
    sums: dict[tuple[Encoding, _Runs], _Tally] = defaultdict(_Tally)
    shares: Counter[Encoding] = Counter()
    for (kind, role, encoding), tally in tallies.items():
        key = encoding, _runs(chosen[kind, role], encoding)
        members[key].append((kind, role))
        sums[key].add(tally.parameters, tally.bits)
        shares[encoding] += tally.parameters
    if not shares:
        return None
    order = sorted(members, key=lambda key: (-shares[key[0]], -sums[key].parameters))
    terms = [
        PrecisionTerm(
            type=encoding.type,
            bits=round(sums[encoding, runs].bits / sums[encoding, runs].parameters, 4),
            weights=_names(members[encoding, runs], list(chosen)),
            layers=None if runs is None else [list(run) for run in runs],
        )
        for encoding, runs in order
    ]
    most = order[0][0]
    return Packing(
        group_size=most.group_size, block_rows=most.block_rows, activation_bits=most.activation_bits, terms=terms
    )


def modules_in(blocks: Blocks, *, is_layer: bool) -> list[tuple[Block, Module]]:
    """One for each role in each block that could be quantised."""
    return [
        (block, module_of(block, role, blocks if is_layer else ()))
        for block in blocks
        for role in dict.fromkeys(weight.role for weight in block.weights if is_quantisable(weight) and not weight.tied)
    ]


def _modules(architecture: Architecture) -> Iterator[tuple[int | None, Block, Module]]:
    outside = (*architecture.before, *architecture.after, *architecture.encoders)
    yield from ((None, *pair) for pair in modules_in(outside, is_layer=False))
    distinct = {id(layer): layer for layer in architecture.layers}
    modules = {identity: modules_in(layer, is_layer=True) for identity, layer in distinct.items()}
    for number, layer in enumerate(architecture.layers):
        yield from ((number, *pair) for pair in modules[id(layer)])


def _runs(by_layer: dict[int | None, Encoding | None], encoding: Encoding) -> _Runs:
    """A run passes over layers that lack the weight."""
    if all(other == encoding for other in by_layer.values()):
        return None
    layers = (layer for layer in by_layer if layer is not None)
    runs = [list(run) for has_it, run in groupby(layers, lambda layer: by_layer[layer] == encoding) if has_it]
    return tuple((run[0], run[-1]) for run in runs)


def _names(members: list[tuple[Kind, Role]], present: list[tuple[Kind, Role]]) -> list[str]:
    partial = {kind for kind, role in present if goes_with_its_kind(role) and (kind, role) not in members}
    names = (
        str(kind) if goes_with_its_kind(role) and kind not in partial else f"{kind}.{role}" for kind, role in members
    )
    return sorted(set(names))
