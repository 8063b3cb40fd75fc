"""From a GPU that was detected to the device that a plan uses."""

import re
from collections.abc import Sequence

from scraper.common.units import GIB
from scraper.machine.amd import NAMELESS
from scraper.machine.gpu_tools import DetectedGpu
from scraper.plan.devices.catalog import Gpu, chip_name, lookup_gpu, sold_sizes
from scraper.plan.devices.host import ram_for_programs
from scraper.plan.devices.usable_memory import DRIVER_BYTES, memory_by_rule, unified_limits

_MIN_GPU_BYTES = 3 * GIB  # below this it is too small for any model
# Error correction and firmware keep back part of the memory that is sold.
_MIN_REPORTED_SHARE, _MAX_REPORTED_SHARE = 0.9, 1.02
_INTEGRATED_TARGET = re.compile(r"gfx(902|909|90c|103[3567]|1103|115[023])")
# Cards have a model's number after RX, PRO or Arc's letter. A processor's graphics have none, or one like 780M or 140V.
_INTEGRATED_NAME = re.compile(
    r"\b(U?HD|Iris)\b|\b(Radeon|Arc|Intel)(\((TM|R)\))? (Graphics|\d{3}[MVT]\b)|Vega \d+ Graphics", re.IGNORECASE
)
_VLLM_TARGET = re.compile(r"gfx(90a|9[45]\d|1[12]\d\d)")  # its docs/getting_started/installation/gpu.rocm.inc.md
_MIG_PROFILE = re.compile(r"(?:(?P<compute>\d)c\.)?(?P<parts>\d)g\.(?P<gb>[1-9]\d{0,3})gb")
_MAX_MIG_PARTS = 7


def is_integrated(found: DetectedGpu, others: Sequence[DetectedGpu]) -> bool:
    """A processor's own graphics, whose memory is a part of the RAM and no faster."""
    if found.target:
        return bool(_INTEGRATED_TARGET.fullmatch(found.target))
    if found.name == NAMELESS:  # the kernel's list of names lacks many processors
        return any(other.vendor == "amd" and _listed(other) for other in others)
    return not _listed(found) and bool(_INTEGRATED_NAME.search(found.name))


def doubt_about(found: DetectedGpu) -> str | None:
    """What we would have to guess in order to plan for it."""
    known = _listed(found)
    if found.doubt or found.mig_profile:
        return found.doubt or (None if _MIG_PROFILE.match(found.mig_profile or "") else "the size of its MIG slice")
    if found.vendor == "apple" or found.is_unified or (known and known.unified_memory) or found.memory_bytes:
        return None
    # nvidia-smi withholds the memory of a card of which a container has only a part.
    is_told_by_name = known and len(sold_sizes(known)) == 1 and found.vendor != "nvidia"
    return None if is_told_by_name else "how much memory it has"


def to_gpu(found: DetectedGpu, ram_bytes: int | None) -> Gpu | None:
    """None if it is of no use."""
    known = _listed(found)
    if profile := _MIG_PROFILE.match(found.mig_profile or ""):
        return _mig_slice(found, known, profile)
    if found.vendor == "apple" or found.is_unified or (known and known.unified_memory):
        return _unified_gpu(found, known, ram_bytes) if ram_bytes else known
    if found.memory_bytes is None:
        return known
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
    if found.is_unified:  # nothing but the system's needs limits it
        return gpu.model_copy(update={"memory_bytes": ram_for_programs(ram_bytes) or ram_bytes // 2})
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
        return Gpu(
            name=found.name,
            vendor=found.vendor,
            memory_gb=memory_gb,
            compute_capability=found.compute_capability,
            no_vllm_reason=_why_no_vllm(found),
        )
    changes = {"name": f"{chip_name(known)} {memory_gb}GB", "memory_gb": float(memory_gb)}
    return known.model_copy(update=changes | dict.fromkeys(("note", "dollars_per_hour", "price_source")))


def _listed(found: DetectedGpu) -> Gpu | None:
    known = lookup_gpu(found.name)
    return known if known and known.vendor == found.vendor else None


def _mig_slice(found: DetectedGpu, known: Gpu | None, profile: re.Match[str]) -> Gpu:
    """It has its share of the bandwidth and of the arithmetic, and can't work with another."""
    memory_gb = float(profile["gb"])
    card = _resized(found, known, round(memory_gb * GIB))
    share = min(1, memory_gb / known.memory_gb) if known else 1
    arithmetic = int(profile["compute"] or profile["parts"]) / _MAX_MIG_PARTS
    shares = {"bandwidth_gbs": share} | dict.fromkeys(("bf16_tflops", "fp8_tflops", "fp4_tflops"), arithmetic)
    figures = {key: round(whole * part, 1) for key, part in shares.items() if (whole := getattr(card, key))}
    # A profile's name rounds its memory up.
    memory = {"memory_bytes": round(memory_gb * 1e9) - DRIVER_BYTES, "memory_measured": False}
    name = f"{known.name if known else found.name} MIG {found.mig_profile}"
    return card.model_copy(update=figures | memory | {"name": name, "gpus_per_node": 1, "link": None, "link_gbs": None})


def _why_no_vllm(found: DetectedGpu) -> str | None:
    """For a GPU that we don't list. Its compute capability decides for one of NVIDIA's cards."""
    if found.is_unified:
        return "vLLM needs a build of its own on a Jetson."
    is_known = found.compute_capability or _VLLM_TARGET.fullmatch(found.target or "")
    return None if is_known else f"vLLM is not known to run on the {found.name}."
