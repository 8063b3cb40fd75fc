"""AMD's GPUs on Linux, as ROCm would show them to an engine."""

import csv
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from scraper.machine.gpu_tools import MIB, DetectedGpu, Run, clean_name, whole_number

NAMELESS = "AMD GPU"
_RYZEN_AI_MAX_TARGET = "gfx1151"


def amd_gpus(run: Run, root: Path) -> list[DetectedGpu]:
    """From ROCm's older tool, its newer one, or the kernel, which is all that a user of Vulkan has."""
    for cards in (_rocm_smi(run), _amd_smi(run), _amdgpu_driver(root)):
        with suppress(AttributeError, KeyError, OSError, TypeError, ValueError):  # output of another shape
            if found := list(cards):
                return _visible(found)
    return []


def _visible(cards: list[DetectedGpu]) -> list[DetectedGpu]:
    """HIP numbers the cards that ROCr leaves, and reads CUDA's variable if its own is not set."""
    for name in ("ROCR", "HIP" if "HIP_VISIBLE_DEVICES" in os.environ else "CUDA"):
        if (setting := os.environ.get(f"{name}_VISIBLE_DEVICES", "all")) == "all":
            continue
        wanted = [item.strip() for item in setting.split(",")]
        if not any(item.startswith("GPU-") for item in wanted):
            by_index = {str(index): card for index, card in enumerate(cards)}
            cards = [by_index[item] for item in dict.fromkeys(wanted) if item in by_index]
        elif len({(card.name, card.memory_bytes) for card in cards}) == 1:
            cards = cards[: len(wanted)]
        else:
            return [replace(card, doubt=f"which cards {name}_VISIBLE_DEVICES names") for card in cards]
    return cards


def _rocm_smi(run: Run) -> Iterator[DetectedGpu]:
    output = _json(run(["rocm-smi", "--showproductname", "--showmeminfo", "all", "--json"]))
    # The case of the fields differs between versions.
    cards = [{field.lower(): value for field, value in output[key].items()} for key in output if key.startswith("card")]
    for card in sorted(cards, key=lambda card: whole_number(card.get("node id")) or 0):  # as ROCr numbers them
        memory, shared = (whole_number(card.get(f"{kind} total memory (b)")) for kind in ("vram", "gtt"))
        yield _card(card.get("card series"), card.get("gfx version"), memory, shared)


def _amd_smi(run: Run) -> Iterator[DetectedGpu]:
    output = _json(run(["amd-smi", "static", "--asic", "--vram", "--json"]))
    for card in output["gpu_data"] if isinstance(output, dict) else output:
        size = card["vram"]["size"]
        memory = whole_number(size["value"] if isinstance(size, dict) else size, MIB)
        yield _card(card["asic"]["market_name"], card["asic"].get("target_graphics_version"), memory, None)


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
        yield _card(name, None, whole_number(memory), whole_number(shared))


def _json(output: str) -> Any:
    """The JSON in a tool's output, which may have warnings before and after it."""
    start = re.search(r"^[\[{]", output, re.MULTILINE)
    return json.JSONDecoder().raw_decode(output, start.start() if start else 0)[0]


def _card(name: str | None, target: str | None, memory: int | None, shared: int | None) -> DetectedGpu:
    """Some versions of ROCm call a Ryzen AI Max only AMD Radeon Graphics."""
    if target == _RYZEN_AI_MAX_TARGET and not re.fullmatch(r"[\w ]*80\d0S( Graphics)?", name or ""):
        name = "AMD Ryzen AI Max"
    target = target if target and target.startswith("gfx") else None
    return DetectedGpu(clean_name(name) if name and name != "N/A" else NAMELESS, "amd", memory, shared, target=target)
