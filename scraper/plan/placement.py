"""What an engine makes of a profile: where each part lies, and what every device holds and does."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from scraper.plan.devices.catalog import Gpu
from scraper.plan.profile import Profile, Stage


@dataclass(frozen=True, slots=True)
class Offload:
    """What stays in the host's RAM, although a GPU could run it."""

    layers: int = 0  # the first so many, with their cache; the head counts as the last layer
    expert_layers: int = 0  # the routed experts of the first so many layers
    projector: bool = False


@dataclass(frozen=True, slots=True)
class Layout:
    """How one replica is spread over devices."""

    tp: int = 1
    pp: int = 1
    dp: int = 1
    offload: Offload = Offload()

    @property
    def gpus(self) -> int:
        return self.tp * self.pp * self.dp


@dataclass(frozen=True, slots=True)
class CacheCost:
    """What a token takes on one device in all its layers of one kind, the engine's padding included."""

    bytes_per_token: float
    max_tokens: int | None  # what windowed layers reserve for a sequence at most
    block_tokens: int  # tokens are reserved in multiples of this


@dataclass(frozen=True, slots=True)
class Overhead:
    """An engine's own memory on one device. Of the three peaks, only the largest is held at once."""

    fixed_bytes: int
    peak_bytes: int
    peak_bytes_per_slot: int = 0  # a slot is room for one running sequence: vLLM's `max_num_seqs`
    peak_bytes_per_context_token: int = 0
    graph_bytes: int = 0


@dataclass(frozen=True, slots=True)
class DeviceLoad:
    """What one device holds and does in a step. It stands for the `tp x dp` GPUs of a stage, or for the host."""

    device: Gpu
    layers: Stage  # the layers that run here, apart from their routed experts; not divided by `tp`
    expert_layers: Stage  # the layers whose routed experts run here; not divided either
    budget_bytes: int  # these and the rest are for one device
    weight_bytes: int
    cache: tuple[CacheCost, ...]
    state_bytes: int  # for each sequence, whatever its length
    overhead: Overhead
    is_host: bool = False


@dataclass(frozen=True)
class Placement:
    """One replica on its devices, with the engine's settings."""

    engine: str
    profile: Profile
    layout: Layout
    loads: list[DeviceLoad]  # the pipeline stages in order, and then the host if it holds anything
    utilization: float
    cache_bits: float
    batched_tokens: int  # the most tokens in one step
    slots: int  # unless more sequences are to run, up to `max_slots`
    max_slots: int
    headroom: float | None  # if given, this share of weights and cache stands for the overhead
    overlaps_steps: bool = True  # whether the next step is prepared while one runs
    safe_spare_bytes: int = 0  # what the engine may take on a GPU beyond the plan

    @cached_property
    def distinct_loads(self) -> list[tuple[DeviceLoad, int]]:
        """Each with how many there are. Most stages of a pipeline are alike, and an engine may give them as one."""
        counts = Counter(map(id, self.loads))
        return [(load, counts[key]) for key, load in {id(load): load for load in self.loads}.items()]


@dataclass(frozen=True, slots=True)
class Lengths:
    """Tokens in a sequence."""

    context: int  # the most that the engine accepts; one such sequence must fit
    held: int  # what each user holds in the cache
    input: int  # the request that speeds are for
    output: int
    cached: int = 0  # of the input, what the prefix cache already holds

    @property
    def uncached(self) -> int:
        """The last token is always computed, since the answer starts from it."""
        return max(1, self.input - self.cached)
