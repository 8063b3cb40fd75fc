"""This machine's GPUs and RAM, and the devices that a plan for it uses."""

import os
import platform
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from scraper.common.units import GIB
from scraper.machine.gpu_tools import (
    DetectedGpu,
    Run,
    amd_gpus,
    nvidia_gpus,
    powershell,
    run_tool,
    whole_number,
    windows_gpus,
)
from scraper.plan.devices.catalog import Gpu, chip_name, lookup_gpu, sold_sizes
from scraper.plan.devices.usable_memory import DRIVER_BYTES, memory_by_rule, older_metal_share, unified_limits

_MIN_GPU_BYTES = 3 * GIB  # below this it is a processor's own graphics, or too small for any model
_FIRST_MACOS_WITH_HIGHER_LIMITS = 26
# Error correction and firmware keep back part of the memory that is sold.
_MIN_REPORTED_SHARE, _MAX_REPORTED_SHARE = 0.9, 1.02


@dataclass(frozen=True)
class Machine:
    """What the system and the vendors' tools report."""

    gpus: tuple[DetectedGpu, ...]
    ram_bytes: int | None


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
        ram = whole_number(powershell(run, "(Get-CimInstance Win32_ComputerSystem).TotalPhysicalMemory"))
        return Machine((*nvidia_gpus(run), *windows_gpus(run)), ram)
    return Machine((*nvidia_gpus(run), *amd_gpus(run, root)), _unix_ram_bytes(root))


def local_hardware(machine: Machine) -> LocalHardware:
    """An engine is built for one maker's GPUs, so of several makers this takes the one with the most memory."""
    matched = [(found, _to_gpu(found, machine.ram_bytes)) for found in machine.gpus]
    makers = [[gpu for found, gpu in matched if gpu and found.vendor == each.vendor] for each in machine.gpus]
    gpus = max(makers, key=lambda cards: sum(gpu.memory_bytes for gpu in cards), default=[])
    if any(gpu.unified_memory for gpu in gpus):
        gpus = [max(gpus, key=lambda gpu: gpu.memory_bytes)]
    unused = [found.name for found, gpu in matched if gpu not in gpus]
    is_unified = bool(gpus) and gpus[0].unified_memory
    ram_gb = machine.ram_bytes * 10 // GIB / 10 if machine.ram_bytes and not is_unified else None
    return LocalHardware(gpus, ram_gb, _describe(gpus, ram_gb, unused))


def _mac(run: Run) -> Machine:
    def read(key: str) -> str:
        return run(["/usr/sbin/sysctl", "-n", key]).strip()

    chip, ram = read("machdep.cpu.brand_string"), whole_number(read("hw.memsize"))
    if not ram or not chip.startswith("Apple"):
        return Machine((), ram)
    limit = whole_number(read("iogpu.wired_limit_mb"), 2**20)
    version = whole_number(read("kern.osproductversion").partition(".")[0]) or 0
    if not limit and version < _FIRST_MACOS_WITH_HIGHER_LIMITS:
        limit = round(ram * older_metal_share(ram / GIB))
    return Machine((DetectedGpu(chip, "apple", shared_bytes=limit),), ram)


def _unix_ram_bytes(root: Path) -> int | None:
    """The machine's RAM, or a container's lower limit."""
    sizes: list[int | None] = []
    with suppress(OSError, ValueError):
        sizes.append(whole_number(os.sysconf("SC_PHYS_PAGES"), os.sysconf("SC_PAGE_SIZE")))
    for limit in ("sys/fs/cgroup/memory.max", "sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError):
            sizes.append(whole_number((root / limit).read_text(encoding="utf-8")))
    return min(filter(None, sizes), default=None)


def _to_gpu(found: DetectedGpu, ram_bytes: int | None) -> Gpu | None:
    known = lookup_gpu(found.name)
    if known and known.vendor != found.vendor:
        known = None
    if found.vendor == "apple" or (known and known.unified_memory):
        return _unified_gpu(found, known, ram_bytes) if ram_bytes else known
    if found.memory_bytes is None:
        return known and min(sold_sizes(known), key=lambda gpu: gpu.memory_gb)
    if found.memory_bytes < _MIN_GPU_BYTES:
        return None
    sold = known and _sold_with(known, found.memory_bytes)
    if sold and sold.memory_bytes <= found.memory_bytes:
        return sold
    gpu = sold or _resized(found, known, found.memory_bytes)
    return gpu.model_copy(update={"memory_bytes": found.memory_bytes - DRIVER_BYTES, "memory_measured": True})


def _unified_gpu(found: DetectedGpu, known: Gpu | None, ram_bytes: int) -> Gpu:
    """On a Ryzen AI Max the firmware may set memory aside for the GPU, which the system then doesn't count as RAM."""
    set_aside = (found.memory_bytes or 0) if found.vendor == "amd" else 0
    total = ram_bytes + set_aside
    gpu = known and _sold_with(known, total)
    if not gpu:
        gpu = _resized(found, known, total)
        rule = memory_by_rule(gpu.memory_gb, found.vendor, unified=True)
        gpu = gpu.model_copy(update=rule | {"unified_memory": True, "gpus_per_node": 1})
    if not found.shared_bytes:
        return gpu.model_copy(update={"note": None})
    limit = max(set_aside, min(found.shared_bytes, ram_bytes))
    return gpu.model_copy(update=unified_limits(gpu.memory_gb, limit) | {"memory_measured": True, "note": None})


def _sold_with(known: Gpu, memory_bytes: int) -> Gpu | None:
    """The size of this chip that reports so much memory. Its note on what the bare name means no longer applies."""
    for gpu in sold_sizes(known):
        if _MIN_REPORTED_SHARE <= memory_bytes / (gpu.memory_gb * GIB) <= _MAX_REPORTED_SHARE:
            return gpu.model_copy(update={"note": None}) if gpu.name != chip_name(gpu) else gpu
    return None


def _resized(found: DetectedGpu, known: Gpu | None, memory_bytes: int) -> Gpu:
    """A known chip with memory that it isn't sold with, or a device that we have no figures for."""
    memory_gb = max(1, round(memory_bytes / GIB))
    if not known:
        return Gpu(name=found.name, vendor=found.vendor, memory_gb=memory_gb)
    changes = {"name": f"{chip_name(known)} {memory_gb}GB", "memory_gb": float(memory_gb)}
    return known.model_copy(update=changes | dict.fromkeys(("note", "dollars_per_hour", "price_source")))


def _describe(gpus: list[Gpu], ram_gb: float | None, unused: list[str]) -> str:
    counts = Counter((gpu.name, gpu.memory_bytes) for gpu in gpus)
    cards = [
        f"{count} x {name} ({size / GIB:.1f} GiB usable each)" if count > 1 else f"{name} ({size / GIB:.1f} GiB usable)"
        for (name, size), count in counts.items()
    ]
    found = ", ".join(cards) or "no GPU to use"
    sentences = [f"Found {found} and {ram_gb:g} GiB of RAM." if ram_gb else f"Found {found}."]
    if unknown := dict.fromkeys(gpu.name for gpu in gpus if not gpu.bandwidth_gbs):
        sentences.append(f"We have no speed figures for {', '.join(unknown)}.")
    if unused:
        sentences.append(f"The plan leaves out {', '.join(dict.fromkeys(unused))}.")
    return " ".join(sentences)
