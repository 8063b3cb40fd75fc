"""An `Architecture` to the `Structure` that a record publishes, and back."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from fractions import Fraction
from math import prod

from scraper.schema.architecture import Architecture, Attention, Block, Blocks, EncoderActivations, Kind, State, Weight
from scraper.schema.roles import Role
from scraper.schema.structure import (
    Run,
    Structure,
    StructureActivations,
    StructureAttention,
    StructureBlock,
    StructureState,
    Tensor,
)

# No format or engine treats these by their shape, so a block keeps only each one's sum.
_SUMMED = (Role.NORM, Role.BIAS, Role.OTHER, Role.ENCODER)
_MAX_PATTERN_LENGTH = 16


def describe_structure(architecture: Architecture) -> Structure:
    blocks: dict[StructureBlock, int] = {}
    layers: dict[tuple[int, ...], int] = {}

    def numbered(group: Iterable[Block]) -> tuple[int, ...]:
        return tuple(blocks.setdefault(_describe_block(block), len(blocks)) for block in group)

    before = numbered(architecture.before)
    distinct = {id(layer): layer for layer in architecture.layers}
    numbers = {identity: layers.setdefault(numbered(layer), len(layers)) for identity, layer in distinct.items()}
    after, encoders = numbered(architecture.after), numbered(_summed_encoders(architecture.encoders))
    return Structure(
        blocks=tuple(blocks),
        before=before,
        layers=tuple(layers),
        order=_runs([numbers[id(layer)] for layer in architecture.layers]),
        after=after,
        towers=encoders,
        omits_encoders=architecture.omits_encoders,
        cache_unknown_reason=architecture.cache_unknown,
    )


def restore_architecture(structure: Structure) -> Architecture:
    """Blocks and weights are named after their kinds and roles. The type, dimensions and exactness are the record's."""
    blocks = [_restore_block(block) for block in structure.blocks]

    def named(numbers: Iterable[int]) -> Blocks:
        return tuple(blocks[number] for number in numbers)

    layers = [named(layer) for layer in structure.layers]
    return Architecture(
        before=named(structure.before),
        layers=tuple(layers[number] for pattern, times in structure.order for number in pattern * times),
        after=named(structure.after),
        encoders=named(structure.towers),
        omits_encoders=structure.omits_encoders,
        cache_unknown=structure.cache_unknown_reason,
    )


def _describe_block(block: Block) -> StructureBlock:
    return StructureBlock(
        kind=block.kind,
        weights=_tensors(weight for weight in block.weights if not weight.tied),
        tied=_tensors(weight for weight in block.weights if weight.tied),
        repeat=block.repeat,
        copies=block.copies,
        used=int(block.used) if block.used.denominator == 1 else float(block.used),
        attention=StructureAttention(**asdict(block.attention)) if block.attention else None,
        state=StructureState(**asdict(block.state)) if block.state else None,
        activations=StructureActivations(**asdict(block.activations)) if block.activations else None,
        ngram_tables=block.ngram_tables,
    )


def _restore_block(block: StructureBlock) -> Block:
    weights = [
        Weight(tensor[0].replace("_", " "), tensor[1:], tensor[0], tied)
        for tied, tensors in ((False, block.weights), (True, block.tied))
        for tensor in tensors
    ]
    return Block(
        kind=block.kind,
        name=block.kind.replace("_", " "),
        weights=tuple(weights),
        repeat=block.repeat,
        copies=block.copies,
        used=block.used if isinstance(block.used, int) else Fraction(block.used).limit_denominator(),
        attention=Attention(**dict(block.attention)) if block.attention else None,
        state=State(**dict(block.state)) if block.state else None,
        activations=EncoderActivations(**dict(block.activations)) if block.activations else None,
        ngram_tables=block.ngram_tables,
    )


def _tensors(weights: Iterable[Weight]) -> tuple[Tensor, ...]:
    shaped: list[Tensor] = []
    sums: Counter[Role] = Counter()
    for weight in weights:
        if weight.role in _SUMMED or len(weight.shape) != 2:
            sums[weight.role] += prod(weight.shape)
        elif all(weight.shape):
            shaped.append((weight.role, weight.shape[0], weight.shape[1]))
    return (*shaped, *((role, total) for role, total in sums.items() if total))


def _summed_encoders(encoders: Blocks) -> list[Block]:
    weights = tuple(
        Weight(weight.name, (block.repeat * block.copies * weight.parameters,), weight.role)
        for block in encoders
        for weight in block.weights
    )
    heaviest = max(
        (block.activations for block in encoders if block.activations),
        key=lambda each: (each.largest_input_tokens, each.positions_per_token * (each.width + each.mlp_values)),
        default=None,
    )
    return [Block(Kind.ENCODER, "encoders", weights, activations=heaviest)] if weights else []


def _runs(order: Sequence[int]) -> tuple[Run, ...]:
    """At each point, the repeating pattern that reaches furthest. Layers that repeat nothing share a run."""
    runs: list[Run] = []
    start = 0
    while start < len(order):
        repeating = [_run_at(order, start, length) for length in range(1, _MAX_PATTERN_LENGTH + 1)]
        pattern, times = max(repeating, key=lambda run: len(run[0]) * run[1] if run[1] > 1 else 0)
        start += len(pattern) * times
        if len(pattern) * times < 4:  # shorter written out
            pattern, times = (runs.pop()[0] if runs and runs[-1][1] == 1 else ()) + pattern * times, 1
        runs.append((pattern, times))
    return tuple(runs)


def _run_at(order: Sequence[int], start: int, length: int) -> Run:
    pattern, times = order[start : start + length], 1
    while order[start + times * length : start + (times + 1) * length] == pattern:
        times += 1
    return tuple(pattern), times
