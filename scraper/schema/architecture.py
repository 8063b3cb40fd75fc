"""A model as layers of blocks. Parameters, cache and FLOPs are all sums over those, so they cannot disagree."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from fractions import Fraction
from functools import cached_property
from math import prod
from typing import Literal

from scraper.schema.roles import Role, Split


class Kind(StrEnum):
    """What a block does. The values are the keys of a record's breakdown."""

    EMBEDDING = "embedding"
    ATTENTION = "attention"  # latent attention too
    STATE_SPACE = "state_space"  # any mixer with a fixed state: Mamba, delta net, linear attention, convolution
    MLP = "mlp"
    EXPERTS = "experts"
    SHARED_EXPERTS = "shared_experts"
    ROUTER = "router"
    NORM = "norm"
    HEAD = "head"
    ENCODER = "tower"  # vision and audio encoders with their projectors


_KINDS = list(Kind)


@dataclass(frozen=True, slots=True)
class Weight:
    """One tensor."""

    name: str
    shape: tuple[int, ...]
    role: Role
    tied: bool = False  # another block stores it, so it costs FLOPs but no parameters

    @property
    def parameters(self) -> int:
        return 0 if self.tied else prod(self.shape)

    @property
    def matmul(self) -> bool:
        return self.role.matmul

    @property
    def split(self) -> Split:
        return self.role.tensor_split


@dataclass(frozen=True, slots=True)
class Attention:
    """What one attention layer reads and keeps."""

    heads: int
    kv_heads: int  # 1 for a latent cache, which all heads read
    key_dim: int  # per head, the width of the query-key product
    value_dim: int
    cached_values: int  # numbers that a token adds to the cache; 0 where the layer reads another layer's
    span: Literal["full", "sliding", "chunked"] = "full"
    window: int | None = None  # tokens, unless the span is full
    latent: bool = False
    index_values: int = 0  # numbers that a token adds to a sparse-attention indexer's own cache
    # A compressed history is a block of its own beside the layer's window. Its values above are still for one token.
    tokens_per_entry: int = 1  # tokens that are merged into one cached entry
    entries_read: int | None = None  # the most entries that an indexer picks for a query, where that is modelled
    pending_values: int = 0  # numbers that a sequence keeps of the tokens that are not merged yet


@dataclass(frozen=True, slots=True)
class State:
    """What a recurrent or convolving block keeps for one sequence, whatever its length."""

    recurrent_values: int = 0
    convolution_values: int = 0
    heads: int = 1  # independent parts of the state, which GPUs can share out; channels, where each is on its own
    groups: int = 1  # sets of heads that read the same keys, or Mamba's B and C


@dataclass(frozen=True, slots=True)
class EncoderActivations:
    """What one layer of a vision or audio encoder holds while it runs."""

    width: int
    mlp_values: int  # numbers inside the MLP for one position
    positions_per_token: int  # patches or frames that become one of the decoder's tokens
    largest_input_tokens: int = 0  # 0 where one input is taken to be smaller than an engine's batch


@dataclass(frozen=True, slots=True)
class Block:
    """A group of weights, held `repeat` times in its place: a layer, or the whole model in `Architecture.blocks`."""

    kind: Kind
    name: str
    weights: tuple[Weight, ...]
    repeat: int = 1
    copies: int = 1  # routed experts in each repeat
    used: int | Fraction = 1  # of those copies, how many a token uses; an expected value where it varies
    attention: Attention | None = None
    state: State | None = None  # of each repeat
    activations: EncoderActivations | None = None
    ngram_tables: bool = False  # its weights with the role LOOKUP are n-gram tables, which can stay in the host's RAM

    @property
    def state_values(self) -> int:
        return self.state.recurrent_values + self.state.convolution_values if self.state else 0

    @property
    def parameters_per_copy(self) -> int:
        return sum(weight.parameters for weight in self.weights)

    @property
    def parameters(self) -> int:
        return self.repeat * self.copies * self.parameters_per_copy

    @property
    def active_parameters(self) -> int:
        return round(self.repeat * self.used * self.parameters_per_copy)


Blocks = tuple[Block, ...]


@dataclass(frozen=True, slots=True)
class Dimension:
    """A size and where it came from."""

    value: int
    key: str | None  # the config key as a path, such as "text_config.n_embd"; None for a default or derived value


@dataclass(frozen=True)
class Architecture:
    """Everything that a config says about a model's shape."""

    before: Blocks = ()  # the embedding and other tables that tokens look up
    layers: tuple[Blocks, ...] = ()  # in order
    after: Blocks = ()  # blocks that belong to no one layer, the final norm and the head
    encoders: Blocks = ()
    omits_encoders: bool = False  # the model's class or config has some, but this checkpoint holds none
    model_type: str | None = None
    # By our own names, which include the dataset's flat keys that apply: hidden_size, num_layers, num_heads,
    # num_kv_heads, vocab_size, max_seq_length, intermediate_size, moe_num_experts and moe_top_k.
    dimensions: Mapping[str, Dimension] = field(default_factory=dict)
    exact: bool = False  # a promise that the blocks add up to the true total
    assumptions: tuple[str, ...] = ()
    far_too_low: str | None = None  # why the count may be
    cache_unknown: str | None = None  # why the cache can't be modelled, if it can't

    @cached_property
    def blocks(self) -> Blocks:
        """Identical blocks as one, repeated as often as the whole model has them, in the order of their kinds."""
        repeats: Counter[Block] = Counter()
        for block, places in self._placed():
            repeats[block if block.repeat == 1 else replace(block, repeat=1)] += places * block.repeat
        merged = [replace(block, repeat=repeat) for block, repeat in repeats.items() if repeat]
        return tuple(sorted(merged, key=lambda block: _KINDS.index(block.kind)))

    @cached_property
    def parameters(self) -> int:
        return sum(places * block.parameters for block, places in self._placed())

    @cached_property
    def encoder_and_table_parameters(self) -> int:
        return sum(block.parameters for block in (*self.encoders, *self.before))

    def _placed(self) -> Iterator[tuple[Block, int]]:
        # Layers that are alike are usually one object, and an identity is far cheaper to hash than a layer.
        groups = (self.before, *self.layers, self.after, self.encoders)
        places = Counter(map(id, groups))
        for identity, group in {id(group): group for group in groups}.items():
            yield from ((block, places[identity]) for block in group)

    def dimension(self, name: str) -> int | None:
        found = self.dimensions.get(name)
        return found.value if found else None
