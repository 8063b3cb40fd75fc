"""A model at one precision, summed into its few kinds of layer. Memory and speed are both read from it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from math import prod
from typing import TypeVar

from scraper.estimate.encodings import TABLES
from scraper.plan.weights.estimator import Format, Weights
from scraper.schema.architecture import Attention, Block, Blocks, EncoderActivations, Kind, State
from scraper.schema.record import Record
from scraper.schema.roles import Role, Split

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Experts:
    """One layer's routed experts."""

    copies: int
    used: float  # by one token
    width: int  # of one expert's hidden layer; 0 if unknown
    matrix_bytes: float  # of all the copies
    vector_bytes: float
    flops: float  # for one token


@dataclass(slots=True, eq=False)
class Layer:
    """A decoder layer, one end of the model, or its encoders. Layers that are alike are one object."""

    divided_bytes: float = 0  # what tensor parallelism divides
    copied_bytes: float = 0  # and what it copies to every GPU
    key_value_bytes: dict[int, float] = field(default_factory=dict)  # by the heads that they can be divided into
    table_bytes: float = 0  # the embedding and other lookup tables, which are part of `divided_bytes`
    ngram_bytes: float = 0  # of those tables, the n-grams that feed some layers, which can stay in the host's RAM
    tied_bytes: float = 0  # a tied head, which a device must add if it lacks the embedding
    matmul_bytes: float = 0  # what every step reads, apart from routed experts
    flops: float = 0  # for one token in those matrices
    index_flops: float = 0  # for one token and each token before it, in an indexer that picks what attention reads
    experts: list[Experts] = field(default_factory=list)
    attention: list[Attention] = field(default_factory=list)
    states: list[State] = field(default_factory=list)
    mlp_widths: list[int] = field(default_factory=list)

    @property
    def dense_bytes(self) -> float:
        return self.divided_bytes + self.copied_bytes + sum(self.key_value_bytes.values())

    @property
    def expert_bytes(self) -> float:
        return sum(each.matrix_bytes + each.vector_bytes for each in self.experts)


Stage = Counter[Layer]  # how many layers of each kind


def ngram_bytes(stage: Stage) -> float:
    return sum(layer.ngram_bytes * count for layer, count in stage.items())


@dataclass(eq=False)
class Profile:
    """The layers' bytes add up to `loaded_bytes`."""

    first: Layer  # the embedding
    layers: list[Layer]
    last: Layer  # blocks that belong to no one layer, and the final norm
    head: Layer
    encoders: Layer
    loaded_bytes: int
    projector_bytes: int  # the GGUF file with the encoders, which `loaded_bytes` leaves out
    format: Format | None
    hidden: int
    vocabulary: int
    max_context: int  # the config's limit; 0 if unknown
    has_pipeline: bool = True  # these two are the engine's limits, as in `Support`
    grouped_widths: tuple[int, ...] = ()
    encoder_activations: EncoderActivations | None = None  # None if there is no encoder, or the record doesn't say

    def __post_init__(self) -> None:
        self.whole = self.stage(0, len(self.layers), is_first=True, is_last=True)
        self.attention = _distinct(layer.attention for layer in self.whole)
        self.states = _distinct(layer.states for layer in self.whole)
        self.experts = _distinct(layer.experts for layer in self.whole)
        self.mlp_widths = _distinct(layer.mlp_widths for layer in self.whole)

    def stage(self, start: int, end: int, *, is_first: bool, is_last: bool) -> Stage:
        before, after = [self.first] if is_first else [], [self.last, self.head] if is_last else []
        return Counter(before + self.layers[start:end] + after)

    def tied_head_bytes(self, stage: Stage) -> float:
        """The copy of the embedding that a stage needs if it has the head but not the embedding."""
        return self.head.tied_bytes if self.head in stage and self.first not in stage else 0


def describe_profile(record: Record, weights: Weights) -> Profile | None:
    """None if the weights' size is unknown."""
    shapes, loaded_bytes = weights.bits.architecture, weights.loaded_bytes
    if not loaded_bytes or not shapes.parameters:
        return None
    # Typical shapes have widths that mean nothing, so no layout may be refused for them.
    has_widths = record.structure is not None

    def summed(blocks: Iterable[Block], number: int | None = None) -> Layer:
        layer = Layer()
        for block in blocks:
            _add_block(layer, block, weights, number, has_widths=has_widths)
            layer.ngram_bytes += _ngram_bytes(block, weights, number, record.hidden_size)
            layer.index_flops += _index_flops(block)
        if record.memory.cache is None:
            layer.attention, layer.states = [], []
        return layer

    layers: dict[int, Layer] = {}
    for group in weights.bits.layer_groups:
        layers |= dict.fromkeys(group, summed(shapes.layers[group[0]], group[0]))
    return Profile(
        first=summed(shapes.before),
        layers=[layers[number] for number in range(len(layers))],
        last=summed(_of_the_head(shapes.after, wanted=False)),
        head=summed(_of_the_head(shapes.after, wanted=True)),
        encoders=summed(shapes.encoders),
        loaded_bytes=loaded_bytes,
        projector_bytes=weights.projector_bytes,
        format=weights.arithmetic,
        hidden=record.hidden_size or 0,
        vocabulary=record.vocab_size or 0,
        max_context=record.max_seq_length or 0,
        encoder_activations=next((block.activations for block in shapes.encoders if block.activations), None),
    )


def _of_the_head(blocks: Blocks, *, wanted: bool) -> Iterable[Block]:
    return (block for block in blocks if (block.kind is Kind.HEAD) == wanted)


def _distinct(lists: Iterable[list[T]]) -> list[T]:
    return list(dict.fromkeys(chain.from_iterable(lists)))


def _ngram_bytes(block: Block, weights: Weights, number: int | None, hidden: int | None) -> float:
    """A table as wide as the hidden state is added to the embedding, and lies with it."""
    tables = (each for each in block.weights if block.ngram_tables and each.role is Role.LOOKUP)
    return sum(
        block.repeat * prod(each.shape) * weights.bits.of(block, each, number) / 8
        for each in tables
        if each.shape[-1] != hidden
    )


def _index_flops(block: Block) -> float:
    """An indexer's widest matrix makes its query, which meets every entry of the history."""
    if not (block.attention and block.attention.entries_read):
        return 0
    width = max((each.shape[-1] for each in block.weights if each.role is Role.INDEXER), default=0)
    return 2 * block.repeat * width / block.attention.tokens_per_entry


def _add_block(layer: Layer, block: Block, weights: Weights, number: int | None, *, has_widths: bool) -> None:
    used, heads = float(block.used), block.attention.kv_heads if block.attention else 0
    divided = copied = keys = matmul = flops = 0.0
    widths: list[int] = []
    for weight in block.weights:
        numbers, role = block.repeat * prod(weight.shape), weight.role
        size, split = block.copies * numbers * weights.bits.of(block, weight, number) / 8, role.tensor_split
        if role.matmul:
            matmul, flops = matmul + size, flops + 2 * numbers
        if role is Role.DOWN and has_widths:
            widths = [weight.shape[0]]
        if weight.tied:
            layer.tied_bytes += size if role is Role.HEAD else 0
        elif split is Split.COPIED:
            copied += size
        elif split is Split.KV_HEADS and heads:
            keys += size
        else:
            divided += size
            layer.table_bytes += size if role in TABLES else 0
    if block.kind is Kind.EXPERTS:
        layer.experts.append(Experts(block.copies, used, sum(widths), divided, copied, used * flops))
        return
    layer.divided_bytes += divided
    layer.copied_bytes += copied
    layer.matmul_bytes += used * matmul
    layer.flops += used * flops
    layer.mlp_widths += widths
    if keys:
        layer.key_value_bytes[heads] = layer.key_value_bytes.get(heads, 0) + keys
    layer.attention += [block.attention] * block.repeat if block.attention else ()
    layer.states += [block.state] * block.repeat if block.state else ()
