"""An `Architecture` in the few hundred bytes that a record can spare."""

from functools import cache
from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    model_serializer,
    model_validator,
)

from scraper.common import limits
from scraper.schema.architecture import Kind
from scraper.schema.base import JsonObject, from_value
from scraper.schema.roles import Role

# A dataset is read strictly, which alone would refuse a list for a tuple.
_FROM_LIST = BeforeValidator(lambda value: tuple(value) if isinstance(value, list) else value)
_Role = Annotated[Role, from_value(Role)]
Tensor = Annotated[tuple[_Role, PositiveInt, PositiveInt] | tuple[_Role, PositiveInt], _FROM_LIST]
Positions = Annotated[tuple[NonNegativeInt, ...], _FROM_LIST]
Run = Annotated[tuple[Positions, PositiveInt], _FROM_LIST]


class _Terse(JsonObject):
    """A JSON object that leaves out the keys which have their default."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=False)

    # With a return type, pydantic would publish that type in place of the fields.
    @model_serializer
    def _without_defaults(self):  # type: ignore[no-untyped-def]
        defaults = _defaults_of(type(self))
        return {key: value for key, value in vars(self).items() if value != defaults[key]}


@cache
def _defaults_of(model: type[JsonObject]) -> dict[str, object]:
    return {key: field.default for key, field in model.model_fields.items()}


class StructureAttention(_Terse):
    """What an attention block reads and keeps."""

    heads: NonNegativeInt
    """Query heads."""
    kv_heads: NonNegativeInt
    """Key and value heads; 1 for a latent cache."""
    key_dim: NonNegativeInt
    """Width of one head's query and key."""
    value_dim: NonNegativeInt
    """Width of one head's value."""
    cached_values: NonNegativeInt
    """Numbers that a token adds to the cache; 0 if the block reads another layer's."""
    span: Literal["full", "sliding", "chunked"] = "full"
    """Which earlier tokens a query reads. Absent: `full`."""
    window: PositiveInt | None = None
    """The most tokens that the cache keeps. Absent: all."""
    latent: bool = False
    """Whether keys and values are expanded from one cached vector. Absent: false."""
    index_values: NonNegativeInt = 0
    """Numbers that a token adds to a sparse-attention indexer's own cache. Absent: 0."""
    tokens_per_entry: PositiveInt = 1
    """Tokens that are compressed into one cached entry. The numbers above are still for one token. Absent: 1."""
    entries_read: PositiveInt | None = None
    """The most compressed entries that a query reads. Absent: no limit is recorded."""
    pending_values: NonNegativeInt = 0
    """Numbers that a sequence keeps of the tokens that are not compressed yet, whatever its length. Absent: 0."""


class StructureState(_Terse):
    """What a recurrent or convolving block keeps for one sequence, whatever its length."""

    recurrent_values: NonNegativeInt = 0
    """Numbers in the recurrent state. Absent: 0."""
    convolution_values: NonNegativeInt = 0
    """Numbers in the earlier inputs that convolutions read. Absent: 0."""
    heads: NonNegativeInt = 1
    """Independent parts of the state; channels, where each is on its own. Absent: 1."""
    groups: NonNegativeInt = 1
    """Sets of heads that read the same keys, or Mamba's B and C. Absent: 1."""


class StructureActivations(_Terse):
    """What one layer of a vision or audio encoder holds while it runs. These are estimates from the config."""

    width: PositiveInt
    """Numbers that stand for one position, which is a patch or a frame."""
    mlp_values: NonNegativeInt
    """Numbers inside the MLP for one position."""
    positions_per_token: PositiveInt
    """Positions that become one of the decoder's tokens."""
    largest_input_tokens: NonNegativeInt = 0
    """Tokens that the largest image or video is taken to become. Absent: fewer than an engine batches."""


class StructureBlock(_Terse):
    """A group of weights with one job."""

    kind: Annotated[Kind, from_value(Kind)]
    """The job."""
    weights: Annotated[tuple[Tensor, ...], _FROM_LIST] = ()
    """A matrix is `[role, inputs, outputs]`, a table `[role, rows, width]`, and a sum of others `[role, numbers]`."""
    tied: Annotated[tuple[Tensor, ...], _FROM_LIST] = ()
    """Weights that the block uses and another block stores."""
    repeat: PositiveInt = 1
    """How many times the block is held, wherever it is named. Absent: 1."""
    copies: PositiveInt = 1
    """Routed experts, each with all the weights. Absent: 1."""
    used: NonNegativeInt | NonNegativeFloat = 1
    """How many of those copies one token uses, on average. Absent: 1."""
    attention: StructureAttention | None = None
    """Absent unless the block attends to a cache."""
    state: StructureState | None = None
    """Absent unless the block keeps a state of fixed size."""
    activations: StructureActivations | None = None
    """In `towers`, those of the encoder that holds the most. Absent elsewhere, and where they are unknown."""
    ngram_tables: bool = False
    """Whether its `lookup` weights are n-gram tables, which an engine can keep in the host's RAM. Absent: false."""

    @model_validator(mode="after")
    def _check_matrices(self) -> Self:
        if any(tensor[0].matmul and len(tensor) != 3 for tensor in self.weights + self.tied):
            raise ValueError("a matrix needs both its inputs and its outputs")
        return self


class Structure(_Terse):
    """The model's weights and caches, layer by layer. Here a key with its default, such as an empty list, is absent."""

    blocks: Annotated[tuple[StructureBlock, ...], _FROM_LIST]
    """Each distinct block once. The other keys name them by position, from 0."""
    before: Positions = ()
    """The blocks ahead of the first layer: the embedding and other tables."""
    layers: Annotated[tuple[Positions, ...], _FROM_LIST]
    """The blocks of each distinct layer."""
    order: Annotated[tuple[Run, ...], _FROM_LIST]
    """The model's layers as runs of `[positions in layers, times]`: `[[[0], 1], [[1, 2], 2]]` is 0, 1, 2, 1, 2."""
    after: Positions = ()
    """The blocks that belong to no one layer, the final norm and the head."""
    towers: Positions = ()
    """Vision and audio encoders, summed by role."""
    omits_encoders: bool = False
    """Whether this is a multimodal model's checkpoint without any of its encoders. Absent: false."""
    cache_unknown_reason: str | None = None
    """Why the blocks don't give the cache's size, if they don't."""

    @model_validator(mode="after")
    def _check_positions(self) -> Self:
        groups = (self.before, *self.layers, self.after, self.towers)
        if any(number >= len(self.blocks) for group in groups for number in group):
            raise ValueError("a block is named that `blocks` doesn't have")
        if any(number >= len(self.layers) for pattern, _ in self.order for number in pattern):
            raise ValueError("`order` names a layer that `layers` doesn't have")
        if sum(max(len(pattern), 1) * times for pattern, times in self.order) > limits.LAYERS:
            raise ValueError(f"`order` has more than {limits.LAYERS:,} layers")
        return self
