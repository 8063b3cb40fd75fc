"""The coefficients from which a reader gets memory and FLOPs for any context and batch."""

from typing import Annotated, Literal

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt, WithJsonSchema

from scraper.schema.base import JsonObject, from_value
from scraper.schema.cache import CacheTerm
from scraper.schema.quantization import Packing
from scraper.schema.roles import Role, Split

_Role = Annotated[Role, from_value(Role), WithJsonSchema({"enum": list(map(str, Role))})]
_Split = Annotated[Split, from_value(Split), WithJsonSchema({"enum": list(map(str, Split))})]


class Memory(JsonObject):
    """What the model takes in memory."""

    weight_bytes: NonNegativeInt | None = None
    """Bytes of the weights as published, quantisation included."""
    weight_bytes_source: Literal["files", "estimated"] | None = None
    """Whether `weight_bytes` was read from the files or worked out from the count and the precision."""
    loaded_bytes: NonNegativeInt | None = None
    """What an engine loads of that: no multi-token-prediction layers, a tied head once, and 32-bit floats at 16."""
    packing: Packing | None = None
    """How the quantised weights are stored. Null for plain weights and GGUF, and where it is unknown."""
    weights_unknown_reason: str | None = None
    """Why `weight_bytes` is null, if it is."""
    kv_bytes_per_token: NonNegativeInt | None = None
    """Bytes that one token adds to the cache at 16 bits, before any window fills."""
    cache: list[CacheTerm] | None = None
    """`kv_bytes_per_token` by kind of layer."""
    index_bytes_per_token: NonNegativeInt | None = None
    """Bytes that one token adds to a sparse-attention indexer's own cache at 16 bits, besides `kv_bytes_per_token`."""
    state_bytes: NonNegativeInt | None = None
    """Bytes of fixed recurrent and convolution state for one sequence, at 16 bits."""
    cache_unknown_reason: str | None = None
    """Why the cache figures are null, if they are."""


class Matmul(JsonObject):
    """All the weight matrices of one role and shape in one part of the model."""

    part: Literal["attention", "mlp", "head"]
    """`attention` includes recurrent mixers' projections, and `mlp` experts and routers."""
    name: str
    """What the matrices are."""
    k: PositiveInt
    """Inputs."""
    n: PositiveInt
    """Outputs."""
    count: PositiveInt
    """How many such matrices the model has, a layer's routed experts counting as one."""
    experts: PositiveInt = 1
    """Routed copies of each matrix; 1 if it is not routed."""
    experts_per_token: NonNegativeFloat = 1
    """How many of those copies one token uses."""
    role: _Role | None = None
    """What the matrices do. An MLP's gate counts under `up`. Null in a record made before roles were kept."""
    split: _Split | None = None
    """How tensor parallelism divides each matrix, or null if `role` is."""


class AttentionTerm(JsonObject):
    """The score and value products of all the attention layers with one span and shape."""

    span: Literal["full", "sliding", "chunked"]
    """Which earlier tokens a query reads."""
    layers: PositiveInt
    """How many layers have this span and shape."""
    heads: PositiveInt
    """Query heads in a layer."""
    key_dim: PositiveInt
    """Width of one head's query and key."""
    value_dim: PositiveInt
    """Width of one head's value."""
    values_per_key: NonNegativeInt
    """Numbers that one layer reads from the cache for each key, over all its heads."""
    flops_per_key: NonNegativeInt
    """FLOPs for one query against one key, over all these layers and their heads."""
    window: PositiveInt | None = None
    """The most keys that a query reads, or null if it reads all."""
    kv_heads: PositiveInt | None = None
    """Key and value heads in a layer; 1 for a latent cache. Null in a record made before they were kept."""


class Compute(JsonObject):
    """What a token costs. A multiply and an add are two FLOPs."""

    flops_per_token: NonNegativeInt | None = None
    """FLOPs in weight matmuls for one token: active experts only, head included."""
    attention_flops_per_key: NonNegativeInt | None = None
    """FLOPs that one token spends on each key in its context, before any window fills."""
    attention: list[AttentionTerm] | None = None
    """`attention_flops_per_key` by span and shape."""
    matmuls: list[Matmul] | None = None
    """The matrices behind `flops_per_token`."""
    unknown_reason: str | None = None
    """Why some or all of these figures are null, if they are."""
