"""What the vendors' tools say about this machine's GPUs. A tool that is missing or fails says nothing."""

import csv
import json
import os
import re
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from scraper.common.text import printable

TIMEOUT_SECONDS = 10
_MIB = 2**20
_RYZEN_AI_MAX_TARGET = "gfx1151"
_VENDOR_WORDS: dict[str, Literal["amd", "intel"]] = {"amd": "amd", "radeon": "amd", "intel": "intel"}

Run = Callable[[Sequence[str]], str]
"""Runs a command and gives its output, which is empty if it failed."""


@dataclass(frozen=True)
class DetectedGpu:
    name: str
    """As the tool prints it."""
    vendor: Literal["nvidia", "amd", "apple", "intel"]
    memory_bytes: int | None = None
    """Its own memory, or None if it has none or the tool doesn't say."""
    shared_bytes: int | None = None
    """How much of the RAM it may use, where the system says so."""


def run_tool(command: Sequence[str]) -> str:
    try:
        # Not subprocess.run, which waits without a limit for a killed tool that is stuck in its driver.
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="locale",
            errors="replace",
        )
    except OSError:
        return ""
    try:
        return process.communicate(timeout=TIMEOUT_SECONDS)[0]
    except subprocess.TimeoutExpired:
        process.kill()
        return ""


def nvidia_gpus(run: Run) -> list[DetectedGpu]:
    """Those that CUDA would show to an engine. A DGX Spark prints [N/A] for its memory."""
    output = run(["nvidia-smi", "--query-gpu=index,uuid,name,memory.total", "--format=csv,noheader,nounits"])
    rows = [line.split(", ") for line in output.splitlines()]
    rows = [row for row in rows if len(row) == 4 and row[0].isdecimal()]
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES", "all")) != "all":
        wanted = [item.strip() for item in visible.split(",") if item.strip()]
        rows = [row for item in wanted for row in rows if row[0] == item or row[1].startswith(item)]
    return [DetectedGpu(_name(name), "nvidia", whole_number(mib, _MIB)) for _, _, name, mib in rows]


def amd_gpus(run: Run, root: Path) -> list[DetectedGpu]:
    """From ROCm's older tool, its newer one, or the kernel, which is all that a user of Vulkan has."""
    for cards in (_rocm_smi(run), _amd_smi(run), _amdgpu_driver(root)):
        with suppress(AttributeError, KeyError, OSError, TypeError, ValueError):  # output of another shape
            if found := list(cards):
                return found
    return []


def windows_gpus(run: Run) -> list[DetectedGpu]:
    """AMD's and Intel's, by name alone: Windows caps the memory that it reports here at 4 GiB."""
    names = powershell(run, "(Get-CimInstance Win32_VideoController).Name").splitlines()
    vendors = [_VENDOR_WORDS.get(re.split(r"\W", name.lower())[0]) for name in names]
    return [DetectedGpu(_name(name), vendor) for name, vendor in zip(names, vendors, strict=True) if vendor]


def powershell(run: Run, script: str) -> str:
    return run(["powershell", "-NoProfile", "-NonInteractive", "-Command", script])


def whole_number(value: object, unit: int = 1) -> int | None:
    """A positive number that a tool printed, times its unit. None for anything else, such as N/A."""
    match = re.fullmatch(r"[0-9]{1,15}", str(value).strip())
    return int(match[0]) * unit or None if match else None


def _rocm_smi(run: Run) -> Iterator[DetectedGpu]:
    for key, listed in _json(run(["rocm-smi", "--showproductname", "--showmeminfo", "all", "--json"])).items():
        if key.startswith("card"):
            card = {field.lower(): value for field, value in listed.items()}  # the case differs between versions
            memory, shared = (whole_number(card.get(f"{kind} total memory (b)")) for kind in ("vram", "gtt"))
            yield DetectedGpu(_amd_name(card.get("card series"), card.get("gfx version")), "amd", memory, shared)


def _amd_smi(run: Run) -> Iterator[DetectedGpu]:
    output = _json(run(["amd-smi", "static", "--asic", "--vram", "--json"]))
    for card in output["gpu_data"] if isinstance(output, dict) else output:
        name = _amd_name(card["asic"]["market_name"], card["asic"].get("target_graphics_version"))
        size = card["vram"]["size"]
        yield DetectedGpu(name, "amd", whole_number(size["value"] if isinstance(size, dict) else size, _MIB))


def _amdgpu_driver(root: Path) -> Iterator[DetectedGpu]:
    names: dict[tuple[str, ...], str] = {}
    with suppress(OSError):
        listed = (root / "usr/share/libdrm/amdgpu.ids").read_text(encoding="utf-8").replace("\t", "")
        names = {tuple(row[:2]): row[2] for row in csv.reader(listed.splitlines()) if len(row) == 3}
    for path in sorted(root.glob("sys/class/drm/renderD*/device/mem_info_vram_total")):
        device, revision, memory, shared = (
            path.with_name(name).read_text(encoding="utf-8").strip()
            for name in ("device", "revision", path.name, "mem_info_gtt_total")
        )
        name = names.get((device[2:].upper(), revision[2:].upper()))
        yield DetectedGpu(_amd_name(name, None), "amd", whole_number(memory), whole_number(shared))


def _json(output: str) -> Any:
    """The JSON in a tool's output, which may have warnings before and after it."""
    start = re.search(r"^[\[{]", output, re.MULTILINE)
    return json.JSONDecoder().raw_decode(output, start.start() if start else 0)[0]


def _amd_name(name: str | None, target: str | None) -> str:
    """Some versions of ROCm call a Ryzen AI Max only AMD Radeon Graphics."""
    if target == _RYZEN_AI_MAX_TARGET and not re.fullmatch(r"[\w ]*80\d0S( Graphics)?", name or ""):
        return "AMD Ryzen AI Max"
    return _name(name) if name and name != "N/A" else "AMD GPU"


def _name(printed: str) -> str:
    return printable(printed.strip(), 80)
