"""What every engine's module provides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Protocol, cast

from scraper.plan.core.candidate import Candidate
from scraper.plan.devices.catalog import Gpu
from scraper.plan.engine_facts import ENGINE_FACTS, EngineFacts
from scraper.plan.engines.support import Support, SupportLevel
from scraper.plan.model import Model
from scraper.plan.placement import Layout, Offload, Placement
from scraper.plan.profile import Profile
from scraper.plan.request import Request


@dataclass(frozen=True, slots=True)
class Verdict:
    """Whether an engine starts with these weights on this hardware, whatever their size."""

    level: SupportLevel = "native"  # whether it has code for the architecture
    refusal: str | None = None  # why it won't start
    warnings: Sequence[str] = ()


class Engine(Protocol):
    """A module of rules."""

    FACTS: EngineFacts

    def suits(self, request: Request) -> bool:
        """Whether it is chosen unasked for this hardware."""

    def support(self, model: Model) -> Support:
        """What follows from the model and its weights, whatever the hardware."""

    def judge(self, model: Model, support: Support, request: Request) -> Verdict: ...

    def why_invalid(self, profile: Profile, layout: Layout, request: Request) -> str | None:
        """The rule that the layout breaks, if any."""

    def single_stage_layouts(self, profile: Profile, request: Request, max_gpus: int) -> Iterator[Layout]:
        """The valid ones that are worth trying."""

    def max_stages(self, profile: Profile, request: Request) -> int: ...

    def offloads(self, profile: Profile, request: Request) -> Sequence[Offload]:
        """What it may keep in RAM, the least first."""

    def tie_break_key(self, layout: Layout, idle_replicas: int, gpu: Gpu) -> tuple[int, ...]:
        """Lowest for the layout that is easiest to run."""

    def place(self, profile: Profile, layout: Layout, request: Request) -> Placement: ...

    def describe_layout(self, tp: int, pp: int, dp: int) -> str:
        """Of a replica on several GPUs."""

    def must_be_made(self, model: Model) -> bool:
        """Whether the command names a path in place of weights that nobody is known to publish."""

    def command(self, model: Model, candidate: Candidate) -> str:
        """Starts one replica, and is quoted for a POSIX shell."""

    def warnings(self, model: Model, candidate: Candidate) -> Iterator[str]:
        """What could keep the plan from working."""

    def notes(self, model: Model, candidate: Candidate) -> Iterator[str]: ...


@cache
def engine_named(name: str) -> Engine:
    return cast("Engine", import_module(f"{__package__}.{ENGINE_FACTS[name].module}"))
