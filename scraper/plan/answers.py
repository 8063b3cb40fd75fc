"""What `size` and `compare` give. A field's docstring is its description in the JSON."""

from typing import Literal

from pydantic import Field

from scraper.plan.core.gemms import Phase
from scraper.plan.core.roofline import Bounds, Roofline
from scraper.plan.core.speed import Speed
from scraper.plan.devices.catalog import Gpu
from scraper.plan.engines.support import SupportLevel
from scraper.plan.weights.estimator import WeightSource
from scraper.schema.base import JsonObject


class Arrangement(JsonObject):
    """Replicas of one layout."""

    tp: int
    """Tensor-parallel size."""
    pp: int
    """Pipeline stages; for llama.cpp, the cards that the layers are split over."""
    dp: int
    """Data-parallel ranks, each with a cache of its own. They share out the routed experts."""
    replicas: int
    """Servers that each run the command."""
    gpus: int
    """The product of the four, or 0 on the CPU alone."""
    max_batch: int
    """The users that they hold in all."""
    tokens_per_second_per_user: float | None
    """The expected speed for the users that were asked for, or null if it is unknown."""


class DeviceMemory(JsonObject):
    """What lies on one GPU, or in the host's RAM."""

    name: str
    """The device."""
    weight_bytes: int
    """Its weights, as loaded."""
    cache_bytes: int
    """The users' cache and state."""
    overhead_bytes: int
    """The engine's own memory."""
    free_bytes: int | None
    """What is left of the memory that the engine may use; below zero, what is lacking. Null if the RAM is not given."""


class Plan(Arrangement):
    """What to order and to run. The bytes are those of the tightest GPU."""

    engine: str
    """`vllm` or `llama.cpp`."""
    support: SupportLevel
    """Whether the engine has code for the architecture. With `fallback` it may run through Transformers."""
    weights_id: str | None
    """The repository whose files the command loads, or null if they are in a folder or must be made."""
    command: str
    """Starts one replica. It is quoted for bash and zsh, and empty if the engine would refuse to start."""
    fits: bool
    """False only for a layout that was asked for."""
    idle_gpus: int
    """Of those that were given, the GPUs that it leaves unused, as no layout on all of them is as good."""
    must_be_made: bool
    """Whether the command names a path in place of weights that nobody is known to publish."""
    coarse: bool
    """Whether the plan rests on totals, as a record of the first release has, or on shapes that were stretched."""
    utilization: float
    """The share of a GPU's memory that the engine may use."""
    weight_bytes_per_gpu: int
    """Its share of the weights, as loaded."""
    overhead_bytes_per_gpu: int
    """The engine's own memory, or the headroom if one was given."""
    graph_bytes_per_gpu: int
    """What CUDA graphs take of that."""
    cache_bytes_per_gpu: int
    """What is left for the cache."""
    sequence_bytes_per_gpu: int
    """What one user's sequence takes of that."""
    sequences_per_gpu: int
    """The sequences that it is to hold."""
    spare_bytes_per_gpu: int
    """What they leave; below zero, what is lacking."""
    cpu_layers: int
    """Whole layers that stay in RAM. The head counts as one."""
    cpu_moe_layers: int
    """Layers whose routed experts stay in RAM."""
    devices: list[DeviceMemory]
    """Each GPU of one replica, and then the host if the RAM is given or holds more than the embedding."""
    alternatives: list[Arrangement]
    """Other ways to hold the users, each better than the plan in GPUs, users or speed."""


class Fit(JsonObject):
    """How the deployment fits on the plan's GPUs."""

    gpus_for_weights: int
    """GPUs for the weights and the engine alone."""
    gpus_needed: int | None = None
    """GPUs for everything at this context and batch, or null if that is unknown or no number is enough."""
    gpu_count: int
    """The GPUs that the figures below are for: the plan's, or else those asked for."""
    fits: bool | None = None
    """Whether this context and batch fit on them."""
    max_context: int | None = None
    """The longest context that fits at this batch, up to the model's own limit; 0 if none does."""
    max_context_limit: Literal["memory", "model", "none"] | None = None
    """What ends the context. With `none` nothing does, and `max_context` is null."""
    max_batch: int | None = None
    """The largest batch that fits at this context; 0 if none does."""
    devices: list[DeviceMemory] = Field(default_factory=list)
    """What decided: the plan's devices, or else those of the layout that came nearest."""


class Load(JsonObject):
    """Requests a second, for the size of request that the speed is for."""

    requests_per_second: float
    """The rate that was given, or else what the users make if none of them pauses."""
    max_requests_per_second: float
    """What the plan's GPUs answer with a full cache, whatever the targets."""
    keeps_up: bool | None
    """Whether the rate is below that. Null if no rate was given."""


class HostedCost(JsonObject):
    """What the same requests cost at the cheapest provider that takes their length."""

    provider: str
    """Its name on the Hub."""
    dollars_per_month: float
    """At `load.requests_per_second` all month, and with no discount for cached tokens."""
    break_even_requests_per_second: float
    """The mean rate above which the plan's GPUs cost less. It may be more than they can answer."""


class Cost(JsonObject):
    """What the plan's GPUs cost to rent."""

    dollars_per_hour: float
    """For all of them."""
    dollars_per_month: float
    """For 730 hours."""
    dollars_per_million_output_tokens: float | None
    """At the expected throughput, with every user active or the rate kept all the time. Null if that is unknown."""
    hosted: HostedCost | None
    """Null if no provider's price is known, or the speed is unknown."""
    dollars_per_gpu_hour: float
    """The price that these rest on."""
    typical_price_source: str | None
    """Where that price comes from if it is a typical one, or null if it was given."""


class Targets(JsonObject):
    """The targets that were given, and whether the expected figures meet them."""

    min_speed: float | None
    """Tokens a second for each user."""
    max_ttft: float | None
    """Seconds until the first token."""
    met: bool | None
    """Null if there is no plan or its speed is unknown."""
    met_at_slow_end: bool | None
    """Whether the slow end of each range meets them too."""
    gpus_at_slow_end: int | None
    """The fewest GPUs with which it does. Null if no number is enough, or the machine was described in full."""
    best: Speed | None
    """If no number of GPUs meets them: the speed of a request that has a replica to itself."""
    is_count_fixed: bool
    """Whether the number of GPUs or the layout was given. If neither was, every number was tried."""


class LoadPoint(JsonObject):
    """The plan's expected speed with some number of users."""

    users: int
    """At once."""
    tokens_per_second_per_user: float
    """For each of them."""
    tokens_per_second: float
    """For all of them."""
    requests_per_second: float
    """The same in requests."""
    time_to_first_token_seconds: float | None
    """Waiting included."""
    limit: str
    """`bandwidth`, `arithmetic`, `links` or `cache`."""


class Sizing(JsonObject):
    """What one model needs at one context and batch."""

    id: str
    """The model."""
    parameters: int
    """The best computed total, with every expert; or the headline, where that rejects the count."""
    parameters_source: str
    """Where that count came from."""
    context: int
    """Tokens in each sequence."""
    batch: int
    """Sequences at once. At a rate, their expected mean, rounded up."""
    rate: float | None = None
    """The requests a second that were asked for."""
    tokens_per_user: int
    """What each of them holds in the cache: a typical request if one was given, or else the whole context."""
    precision: str
    """The weights' type, such as `16-bit`, `fp8` or `Q4_K_M`."""
    weight_bits: float | None
    """Mean bits for a parameter."""
    cache_bits: float
    """Bits for a number in the cache."""
    headroom: float
    """The share added to weights, cache and state in `total_bytes`. A plan uses it only if it was given."""
    weight_bytes: int | None
    """All the weights."""
    weight_bytes_source: WeightSource | None
    """As published (`files`, `estimated`), a published `variant`, `quantized` by estimate, `requested` or `assumed`."""
    kv_cache_bytes: int | None
    """Keys and values for the whole batch, with windowed layers keeping only their window."""
    index_cache_bytes: int | None
    """A sparse-attention indexer's own keys for the whole batch."""
    state_bytes: int | None
    """Recurrent state for the whole batch, at 16 bits."""
    headroom_bytes: int | None
    """`headroom` of the four sizes above."""
    total_bytes: int | None
    """The five sizes above, with nothing copied among GPUs."""
    prefill: Phase
    """One pass over every token, with the full square of scores and logits at every position."""
    decode: Phase
    """One new token for each sequence, over `context` keys or a layer's window."""
    gpu: Gpu | None
    """The device, if one was given. Of different cards, the one with the least memory."""
    hardware: str | None = None
    """All the devices that the answer is for, in words."""
    roofline: Roofline | None
    """Its ceilings, if its bandwidth is known."""
    plan: Plan | None = None
    """The layout, its memory and its command."""
    fit: Fit | None = None
    """How many it takes, and what else would fit."""
    speed: Speed | None = None
    """What the plan is expected to reach."""
    load: Load | None = None
    """Null if the speed is unknown."""
    speed_by_users: list[LoadPoint] = Field(default_factory=list)
    """The same plan with fewer and with more users."""
    targets: Targets | None = None
    """Null if none was given."""
    cost: Cost | None = None
    """Null without a plan or a price."""
    bounds: Bounds | None = None
    """The best speeds that they allow."""
    unknown: dict[str, str]
    """Why figures are null, under `weights`, `cache`, `flops`, `plan`, `speed`, `first_token` or `bounds`."""
    unloadable_reason: str | None = None
    """Why the engine won't start with these weights and this context here, whatever their size."""
    suggestions: list[str] = Field(default_factory=list)
    """What would make it run, or run on fewer GPUs: other weights, a shorter context, RAM or cached prompts."""
    warnings: list[str]
    """Those of the notes that could keep the plan from working."""
    notes: list[str]
    """What else qualifies the figures."""


class Comparison(JsonObject):
    """One model and workload on several kinds of GPU."""

    options: list[Sizing]
    """Those that meet the targets first, or else reach reading speed; among them the practical, then the cheapest."""
