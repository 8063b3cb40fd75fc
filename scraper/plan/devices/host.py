"""The hardware that a plan is for: its cards, and the host's processor and RAM as a device like any other."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from scraper.common.units import GIB
from scraper.plan.devices.catalog import Gpu
from scraper.plan.options import DEFAULT_CPU_CORES, DEFAULT_RAM_BANDWIDTH_GBS, GBS_PER_CORE

UNLIMITED_BYTES = 2**62
SYSTEM_BYTES, SYSTEM_SHARE = 3 * GIB, 0.1  # the system keeps the larger of the two


def ram_for_programs(total_bytes: int) -> int:
    return max(0, total_bytes - max(SYSTEM_BYTES, round(SYSTEM_SHARE * total_bytes)))


class Host(Gpu):
    """The processor and its RAM."""

    cores: int
    is_bandwidth_assumed: bool


@dataclass(frozen=True)
class Hardware:
    """Cards of one kind, different cards in one machine, or none."""

    cards: tuple[Gpu, ...]  # one entry stands for any number of like cards
    count: int | None = None  # None for as many as it takes
    ram_gb: float | None = None
    ram_bandwidth_gbs: float | None = None
    cpu_cores: int | None = None
    may_offload: bool = True  # whether more than the embedding and the projector may stay in that RAM
    is_limit_raised: bool = False  # whether a GPU with unified memory has more than the system gives it by default

    @property
    def is_mixed(self) -> bool:
        return len(self.cards) > 1

    @property
    def is_own_machine(self) -> bool:
        """Described in full, so that nobody would order more of it or rent it."""
        return self.is_mixed or bool(self.ram_gb)

    @property
    def has_one_server(self) -> bool:
        """Different cards make no equal replicas, and replicas can't each count on the same RAM."""
        return self.is_mixed or bool(self.ram_gb and self.may_offload and not self.gpu.unified_memory)

    @property
    def is_laptop(self) -> bool:
        gpu = self.gpu
        return gpu.gpus_per_node == 1 and not (gpu.datacenter or gpu.unified_memory)

    @cached_property
    def gpu(self) -> Gpu:
        """The card with the least memory, or the host if there is none."""
        return min(self.cards, key=lambda card: card.memory_bytes) if self.cards else self.host

    @cached_property
    def host(self) -> Host:
        bandwidth = self.ram_bandwidth_gbs or DEFAULT_RAM_BANDWIDTH_GBS
        return Host(
            name="CPU and RAM" if self.cards else "CPU",
            memory_gb=self.ram_gb or 1,
            memory_bytes=round(self.ram_gb * GIB) if self.ram_gb else UNLIMITED_BYTES,
            bandwidth_gbs=bandwidth,
            gpus_per_node=1,
            cores=self.cpu_cores or max(DEFAULT_CPU_CORES, int(bandwidth / GBS_PER_CORE)),
            is_bandwidth_assumed=not self.ram_bandwidth_gbs,
        )

    @property
    def typical_price(self) -> float | None:
        return None if self.is_own_machine else self.gpu.dollars_per_hour

    @property
    def host_budget_bytes(self) -> int:
        return ram_for_programs(self.host.memory_bytes)

    @property
    def total_bytes(self) -> int:
        """What weights could take at most."""
        if self.count is None:
            return UNLIMITED_BYTES
        cards = sum(card.memory_bytes for card in self.cards) * (1 if self.is_mixed else self.count)
        return cards + (self.host_budget_bytes if self.ram_gb and self.may_offload else 0)

    def without_offload(self) -> Self:
        return replace(self, may_offload=False) if self.cards and self.ram_gb else self

    def with_all_memory(self) -> Self | None:
        """The same with what the GPUs lack by default: the host's RAM, or a raised limit. None if there is no more."""
        gpu = self.gpu
        if not gpu.unified_memory:
            return self if self.cards and self.ram_gb else None
        if (gpu.raised_memory_bytes or 0) <= gpu.memory_bytes:
            return None
        raised = gpu.model_copy(update={"memory_bytes": gpu.raised_memory_bytes})
        return replace(self, cards=(raised,), ram_gb=None, is_limit_raised=True)

    def describe(self, count: int) -> str:
        """Such as `2 x H100 SXM`, or `RTX 5090 + RTX 5080 with 64 GB of RAM`."""
        counts = Counter(card.name for card in self.cards)
        names = " + ".join(name if number == 1 else f"{number} x {name}" for name, number in counts.items())
        cards = f"{count:,} x {names}" if len(self.cards) == 1 else names or "the CPU"
        return f"{cards} with {self.ram_gb:g} GB of RAM" if self.ram_gb and not self.gpu.unified_memory else cards
