"""The GPUs that we have figures for, and the user's own."""

from functools import cache
from typing import Annotated, Literal

from pydantic import Field

from scraper.common.errors import UsageError
from scraper.common.text import printable
from scraper.common.units import GIB
from scraper.plan.devices.names import normalise, spellings, suggestions
from scraper.plan.devices.table import Row, device_rows, typical_prices
from scraper.plan.devices.usable_memory import assumed_collective_bytes, listed_memory, memory_by_rule
from scraper.schema.base import JsonObject

_SMALLEST_FIGURE, _LARGEST_FIGURE = 0.001, 1e9
_Figure = Annotated[float, Field(ge=_SMALLEST_FIGURE, le=_LARGEST_FIGURE)]

NumberFormat = Literal["bf16", "int8", "fp8", "fp4"]


class Gpu(JsonObject):
    """One device's memory and peak figures."""

    name: str
    """What the device is called."""
    vendor: Literal["nvidia", "amd", "apple", "intel"] | None = None
    """Who makes it, or null if unknown."""
    datacenter: bool = False
    """Whether it is made for servers, and not for a desktop, a workstation or a laptop."""
    geforce: bool = False
    """Whether it is a GeForce card. Those have a halved 16-bit peak, and reach each other only through the host."""
    memory_gb: _Figure
    """Memory as marketed."""
    memory_bytes: int = Field(
        default_factory=lambda given: memory_by_rule(given.get("memory_gb", 0), given.get("vendor"))["memory_bytes"],
        gt=0,
    )
    """The total that an engine sees; on a Mac, the share that the GPU may use. By default, `memory_gb` x 10^9."""
    memory_measured: bool = False
    """Whether `memory_bytes` rests on a published reading of this device, and not on a rule."""
    bandwidth_gbs: _Figure | None = None
    """Memory bandwidth in 10^9 bytes a second, or null if unknown."""
    bf16_tflops: _Figure | None = None
    """Dense 16-bit peak in 10^12 FLOPs a second, or null if unknown."""
    fp8_tflops: _Figure | None = None
    """Dense 8-bit peak, or null if it is unknown or the device has no FP8."""
    fp4_tflops: _Figure | None = None
    """Dense 4-bit peak, or null if it is unknown or the device has no FP4."""
    link: Literal["nvlink", "xgmi", "pcie"] | None = None
    """What joins two GPUs of one machine, or null if it is unknown or a machine holds only one."""
    link_gbs: _Figure | None = None
    """What a GPU can send over it, in 10^9 bytes a second. xGMI has a seventh of this for each other GPU in use."""
    collective_bytes: int = Field(
        default_factory=lambda given: assumed_collective_bytes(given.get("memory_bytes", 0)), ge=0
    )
    """What NCCL or RCCL takes from each GPU once several GPUs work together."""
    unified_memory: bool = False
    """Whether the GPU shares its memory with the operating system."""
    raised_memory_bytes: int | None = Field(default=None, gt=0)
    """The most that a GPU with unified memory can have once the system's limit is raised, or null if no more."""
    max_utilization: float | None = Field(default=None, gt=0, le=1)
    """The largest share of `memory_bytes` that vLLM is known to start with, where the system needs the rest."""
    compute_capability: float | None = None
    """CUDA compute capability, or null for another vendor's or an unknown device."""
    native_formats: tuple[NumberFormat, ...] | None = None
    """The formats beside FP16 that it has matrix arithmetic for, or null if unknown."""
    no_vllm_reason: str | None = None
    """Why vLLM doesn't run on it, where the compute capability doesn't tell. Otherwise null."""
    gpus_per_node: int = Field(default=8, ge=1)
    """How many go in one machine."""
    dollars_per_hour: _Figure | None = None
    """A typical price to rent one, in US dollars, or null if we have none."""
    price_source: str | None = None
    """Where that price comes from, and its date."""
    sources: tuple[str, ...] = ()
    """Where the figures come from."""
    note: str | None = None
    """Any doubt about them."""


def known_gpus() -> list[Gpu]:
    """The packaged GPUs."""
    return list(_packaged_gpus().values())


def lookup_gpu(name: str) -> Gpu | None:
    found = gpu_aliases().get(normalise(name))
    return _packaged_gpus()[found] if found else None


def find_gpu(name: str) -> Gpu:
    """The packaged GPU that a name means, in any case and spacing: `h100`, `RTX-4090`, `m3 ultra 512gb`."""
    if found := lookup_gpu(name):
        return found
    near = suggestions(name, gpu_aliases())
    advice = f"did you mean {', '.join(near)}? Or" if near else "try a name such as H100, RTX 4090 or M4 Max 64GB, or"
    raise UsageError(f"'{printable(name, 60)}' does not name one known GPU; {advice} give your GPU's memory in GB")


def choose_gpu(
    name: str | None = None,
    *,
    memory_gb: float | None = None,
    bandwidth_gbs: float | None = None,
    tflops: float | None = None,
) -> Gpu | None:
    """A packaged GPU, the user's own figures, or the one amended by the other. None if nothing is given."""
    figures = {"memory in GB": memory_gb, "bandwidth in GB/s": bandwidth_gbs, "TFLOPS": tflops}
    for label, figure in figures.items():
        if figure is not None and not _SMALLEST_FIGURE <= figure <= _LARGEST_FIGURE:
            limits = f"from {_SMALLEST_FIGURE} to {_LARGEST_FIGURE:,.0f}"
            raise UsageError(f"the GPU's {label} must be a positive number {limits}, not {figure}")
    if name is not None:
        return _amend(_of_size(find_gpu(name), memory_gb), memory_gb, bandwidth_gbs, tflops)
    if memory_gb is not None:
        return Gpu(name="custom GPU", memory_gb=memory_gb, bandwidth_gbs=bandwidth_gbs, bf16_tflops=tflops)
    if bandwidth_gbs or tflops:
        raise UsageError("a GPU of your own also needs its memory in GB, or the name of a known GPU")
    return None


def sold_sizes(gpu: Gpu) -> list[Gpu]:
    """The packaged GPUs that have the same chip as this one, with any memory."""
    return [other for other in known_gpus() if chip_name(other) == chip_name(gpu)]


def chip_name(gpu: Gpu) -> str:
    return gpu.name.removesuffix(f" {gpu.memory_gb:g}GB")


def _of_size(gpu: Gpu, memory_gb: float | None) -> Gpu:
    """The same chip with this much memory, if it is sold so."""
    return _packaged_gpus().get(f"{chip_name(gpu)} {memory_gb:g}GB", gpu) if memory_gb else gpu


def _amend(gpu: Gpu, memory_gb: float | None, bandwidth_gbs: float | None, tflops: float | None) -> Gpu:
    changes: Row = {}
    name = gpu.name
    if memory_gb and memory_gb != gpu.memory_gb:
        name = chip_name(gpu)
        changes |= memory_by_rule(memory_gb, gpu.vendor, unified=gpu.unified_memory)
        changes |= {"memory_gb": memory_gb, "dollars_per_hour": None, "price_source": None}
    if bandwidth_gbs:
        changes["bandwidth_gbs"] = bandwidth_gbs
    if tflops:
        changes |= {"bf16_tflops": tflops, "fp8_tflops": None, "fp4_tflops": None}  # it holds at every precision
    if not changes:
        return gpu
    return Gpu.model_validate(gpu.model_dump() | changes | {"name": f"{name} (amended)", "note": None})


@cache
def gpu_aliases() -> dict[str, str]:
    """Each normalised name, and the device that it means. Where two could claim one, the earlier row has it."""
    names: dict[str, str] = {}
    for row in device_rows():
        for name in (row["name"], *row.get("also", ())):
            for alias in spellings(name, row["memory_gb"]):
                names.setdefault(alias, row["name"])
    return names


@cache
def _packaged_gpus() -> dict[str, Gpu]:
    prices = typical_prices()
    return {row["name"]: _packaged_gpu(row | prices.get(row["name"], {})) for row in device_rows()}


def _packaged_gpu(row: Row) -> Gpu:
    table_only = {"generation", "form", "sizes", "also", "engine_gib", "driver_mib", "ecc", "collective_gib"}
    keys = {key: value for key, value in row.items() if key not in table_only}
    return Gpu.model_validate(
        keys | listed_memory(row) | {"collective_bytes": round(row.get("collective_gib", 0) * GIB)}
    )
