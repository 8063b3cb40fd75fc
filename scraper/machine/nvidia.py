"""NVIDIA's GPUs, as CUDA would show them to an engine."""

import os
import re
from dataclasses import replace
from pathlib import Path

from scraper.machine.gpu_tools import MIB, DetectedGpu, Run, clean_name, whole_number

_FIELDS = "index,uuid,name,memory.total"
_JETSON = re.compile(r"\b(nvgpu|tegra|jetson|xavier|orin|thor)\b", re.IGNORECASE)
_LISTED_GPU = re.compile(r"^GPU (?P<index>\d+):.*(?P<slices>(?:\n\s+MIG .*)*)", re.MULTILINE)
_LISTED_SLICE = re.compile(r"MIG (?P<profile>\S+) +Device +\d+: \(UUID: (?P<uuid>[^)]+)\)")


def nvidia_gpus(run: Run, root: Path) -> list[DetectedGpu]:
    # A driver from before 2022 refuses to give the compute capability.
    rows = _query(run, f"{_FIELDS},compute_cap") or [[*row, ""] for row in _query(run, _FIELDS)]
    if not rows:  # nvidia-smi came to the Jetson with JetPack 6
        return [DetectedGpu("Jetson", "nvidia", is_unified=True)] if (root / "etc/nv_tegra_release").exists() else []
    listed = {gpu["index"]: gpu["slices"] for gpu in _LISTED_GPU.finditer(run(["nvidia-smi", "-L"]))}
    devices: list[tuple[str, str, DetectedGpu]] = []
    for index, uuid, name, mib, capability in rows:
        gpu = DetectedGpu(clean_name(name), "nvidia", whole_number(mib, MIB), is_unified=bool(_JETSON.search(name)))
        gpu = replace(gpu, compute_capability=float(capability) if re.fullmatch(r"\d+\.\d", capability) else None)
        slices = _LISTED_SLICE.findall(listed.get(index, ""))
        devices += [(index, f"{uuid} {own}", replace(gpu, mig_profile=clean_name(profile))) for profile, own in slices]
        devices += [] if slices else [(index, uuid, gpu)]
    visible = _visible(devices)
    # Where it sees a MIG slice, a process gets the first and nothing else.
    return [gpu for gpu in visible if gpu.mig_profile][:1] or visible


def _query(run: Run, fields: str) -> list[list[str]]:
    output = run(["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader,nounits"])
    rows = [line.strip().split(", ") for line in output.splitlines()]
    return [row for row in rows if len(row) == 1 + fields.count(",") and row[0].isdecimal()]


def _visible(devices: list[tuple[str, str, DetectedGpu]]) -> list[DetectedGpu]:
    """Each comes with its index and its UUIDs, which may be given in part."""
    if (setting := os.environ.get("CUDA_VISIBLE_DEVICES", "all")) == "all":
        return [gpu for _, _, gpu in devices]
    wanted = [item.strip() for item in setting.split(",") if item.strip()]
    return [gpu for item in wanted for index, uuids, gpu in devices if item == index or f" {item}" in f" {uuids}"]
