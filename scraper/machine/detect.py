"""This machine's GPUs and RAM, and the devices that a plan for it uses."""

import os
import platform
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from scraper.common.errors import UsageError
from scraper.common.units import GIB
from scraper.machine.amd import amd_gpus
from scraper.machine.cores import linux_cores
from scraper.machine.gpu_tools import DetectedGpu, Run, run_tool, whole_number
from scraper.machine.matching import doubt_about, is_integrated, to_gpu
from scraper.machine.nvidia import nvidia_gpus
from scraper.machine.windows import windows_cores, windows_gpus, windows_ram_bytes
from scraper.plan.devices.catalog import Gpu
from scraper.plan.devices.usable_memory import older_metal_share

_FIRST_MACOS_WITH_HIGHER_LIMITS = 26
_NO_VLLM_ON_WINDOWS = "vLLM runs on Windows only inside WSL."


@dataclass(frozen=True)
class Machine:
    """What the system and the vendors' tools report."""

    gpus: tuple[DetectedGpu, ...]
    ram_bytes: int | None
    cores: int | None = None
    is_windows: bool = False


@dataclass(frozen=True)
class LocalHardware:
    gpus: list[Gpu]
    """One entry for each card. With none, the plan is for the CPU."""
    ram_gb: float | None
    """RAM beside the GPUs' memory, in GiB as it is sold. None if unknown, or if it is the GPU's unified memory."""
    description: str
    """A sentence or two that say what was found."""


def detect_machine(run: Run = run_tool, *, system: str | None = None, root: Path = Path("/")) -> Machine:
    """Never fails: what cannot be found out is left out. `system` is as `platform.system()` names it."""
    system = system or platform.system()
    if system == "Darwin":
        return _mac(run)
    if system == "Windows":
        gpus = *nvidia_gpus(run, root), *windows_gpus(run)
        return Machine(gpus, windows_ram_bytes(run), windows_cores(run), is_windows=True)
    return Machine((*nvidia_gpus(run, root), *amd_gpus(run, root)), _unix_ram_bytes(root), linux_cores(root))


def local_hardware(machine: Machine) -> LocalHardware:
    """An engine is built for one maker's GPUs, so of several makers this takes the one with the most memory."""
    cards = [found for found in machine.gpus if not is_integrated(found, machine.gpus)]
    doubts = {found: doubt for found in cards if (doubt := doubt_about(found))}
    matched = [(found, to_gpu(found, machine.ram_bytes)) for found in cards if found not in doubts]
    makers = [[gpu for found, gpu in matched if gpu and found.vendor == each.vendor] for each in cards]
    gpus = max(makers, key=lambda cards: sum(gpu.memory_bytes for gpu in cards), default=[])
    for found, doubt in doubts.items():
        if not gpus or found.vendor == gpus[0].vendor:
            raise UsageError(f"found {found.name}, but can't tell {doubt}; name it with --gpu, or give --gpu-memory-gb")
    if any(gpu.unified_memory for gpu in gpus):
        gpus = [max(gpus, key=lambda gpu: gpu.memory_bytes)]
    used = [found for found, gpu in matched if gpu in gpus]
    unused = [found.name for found in machine.gpus if found not in used]
    if machine.is_windows:
        gpus = [gpu.model_copy(update={"no_vllm_reason": _NO_VLLM_ON_WINDOWS}) for gpu in gpus]
    is_unified = bool(gpus) and gpus[0].unified_memory
    ram_gb = machine.ram_bytes * 10 // GIB / 10 if machine.ram_bytes and not is_unified else None
    return LocalHardware(gpus, ram_gb, _describe(gpus, ram_gb, machine.cores, unused))


def _mac(run: Run) -> Machine:
    def read(key: str) -> str:
        return run(["/usr/sbin/sysctl", "-n", key]).strip()

    chip, ram = read("machdep.cpu.brand_string"), whole_number(read("hw.memsize"))
    cores = whole_number(read("hw.perflevel0.physicalcpu")) or whole_number(read("hw.physicalcpu"))  # the fast ones
    if not ram or not chip.startswith("Apple"):
        return Machine((), ram, cores)
    limit = whole_number(read("iogpu.wired_limit_mb"), 2**20)
    version = whole_number(read("kern.osproductversion").partition(".")[0]) or 0
    if not limit and version < _FIRST_MACOS_WITH_HIGHER_LIMITS:
        limit = round(ram * older_metal_share(ram / GIB))
    return Machine((DetectedGpu(chip, "apple", shared_bytes=limit),), ram, cores)


def _unix_ram_bytes(root: Path) -> int | None:
    """The machine's RAM, or a container's lower limit."""
    sizes: list[int | None] = []
    with suppress(OSError, ValueError):
        sizes.append(whole_number(os.sysconf("SC_PHYS_PAGES"), os.sysconf("SC_PAGE_SIZE")))
    for limit in ("sys/fs/cgroup/memory.max", "sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError):
            sizes.append(whole_number((root / limit).read_text(encoding="utf-8")))
    return min(filter(None, sizes), default=None)


def _describe(gpus: list[Gpu], ram_gb: float | None, cores: int | None, unused: list[str]) -> str:
    counts = Counter((gpu.name, gpu.memory_bytes) for gpu in gpus)
    cards = [
        f"{count} x {name} ({size / GIB:.1f} GiB usable each)" if count > 1 else f"{name} ({size / GIB:.1f} GiB usable)"
        for (name, size), count in counts.items()
    ]
    found = ", ".join(cards) or "no GPU to use"
    processor = f", a {cores}-core CPU" if cores else ""
    sentences = [f"Found {found}{processor} and {ram_gb:g} GiB of RAM." if ram_gb else f"Found {found}."]
    if unknown := dict.fromkeys(gpu.name for gpu in gpus if not gpu.bandwidth_gbs):
        sentences.append(f"We have no speed figures for {', '.join(unknown)}.")
    if unused:
        sentences.append(f"The plan leaves out {', '.join(dict.fromkeys(unused))}.")
    return " ".join(sentences)
