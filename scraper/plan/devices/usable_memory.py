"""How much of a device's memory an engine can use."""

from scraper.common.units import GIB
from scraper.plan.devices.table import Row, device_table

DRIVER_BYTES = GIB // 2
_SHARE_AFTER_ECC = 15 / 16
_RYZEN_AI_MAX_SHARE = 3 / 4
_LARGEST_SMALL_MAC_GB = 32
LARGE_GPU_BYTES = 70 * GIB


def listed_memory(row: Row) -> Row:
    """The memory keys of a device in the table: an engine's reading, or the driver's less what it keeps, or a rule."""
    if "engine_gib" in row:
        return {"memory_bytes": round(row["engine_gib"] * GIB), "memory_measured": True}
    if row.get("unified_memory"):
        return memory_by_rule(row["memory_gb"], row["vendor"], unified=True)
    marketed_mib = row["memory_gb"] * 1024 * (_SHARE_AFTER_ECC if row.get("ecc") else 1)
    kept = DRIVER_BYTES if row["vendor"] == "nvidia" or "driver_mib" not in row else 0
    usable = round(row.get("driver_mib", marketed_mib) * 2**20) - kept
    return {"memory_bytes": usable, "memory_measured": "driver_mib" in row}


def memory_by_rule(memory_gb: float, vendor: str | None, *, unified: bool = False) -> Row:
    """The memory keys of a device of any size. A card gets 10^9 bytes a GB, which is the cautious reading."""
    if vendor == "apple":
        share = _metal_share(memory_gb)
    elif vendor == "amd" and unified:
        share = _RYZEN_AI_MAX_SHARE
    else:
        return {"memory_bytes": round(memory_gb * 1e9), "memory_measured": False, "raised_memory_bytes": None}
    measured = vendor == "apple" and f"{memory_gb:g}" in device_table()["metal_limits"]
    return unified_limits(memory_gb, round(memory_gb * GIB * share)) | {"memory_measured": measured}


def unified_limits(memory_gb: float, limit_bytes: int) -> Row:
    """A GPU's present limit, and the highest that leaves the system an eighth of the memory, from 4 to 16 GiB."""
    raised = round((memory_gb - min(max(memory_gb / 8, 4), 16)) * GIB)
    return {"memory_bytes": limit_bytes, "raised_memory_bytes": raised if raised > limit_bytes else None}


def older_metal_share(memory_gb: float) -> float:
    """The GPU's share of a Mac's memory before macOS 26."""
    return 2 / 3 if memory_gb <= _LARGEST_SMALL_MAC_GB else 3 / 4


def _metal_share(memory_gb: float) -> float:
    """That of the largest Mac with a known limit and no more memory than this one. The share grows with the size."""
    limits = {int(size): float(gib) for size, gib in device_table()["metal_limits"].items()}
    size = max((size for size in limits if size <= memory_gb), default=None)
    return limits[size] / size if size else older_metal_share(memory_gb)


def assumed_collective_bytes(memory_bytes: int) -> int:
    """A device whose links we don't know is taken for an H100 if it is as large, and otherwise for a PCIe card."""
    generation = "hopper" if memory_bytes >= LARGE_GPU_BYTES else "ada"
    return round(float(device_table()["generations"][generation]["collective_gib"]) * GIB)
