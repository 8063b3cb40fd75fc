"""Check llama.cpp plans against the real `llama-fit-params`, device by device.

    micromamba create -p .venv/llama -c conda-forge llama.cpp
    apt-get install mesa-vulkan-drivers
    python -m scripts.oracle.llama_cpp --programs .venv/llama/bin [FOLDER...]

It writes dense, MoE, sliding, hybrid and latent models, whose tensor data is a hole. No GPU is needed, as Mesa's
software Vulkan driver stands in for each card. That driver takes only small tensors, so for folders of your own GGUF
files just the sum over the devices is checked. Exits 1 if weights plus cache are more than 3% off, or if an option is
unknown.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from math import inf
from pathlib import Path
from typing import Any

import scraper
from scraper.plan.answers import Plan
from scripts.oracle.llama_cpp_models import write_models

TOLERANCE = 0.03
MIB = 2**20
WORKLOADS: tuple[dict[str, Any], ...] = (
    {"context": 4096},
    {"context": 32_768, "users": 4},
    {"context": 10_000, "users": 3, "cache_bits": 8},
)
SPLITS: tuple[dict[str, Any], ...] = (
    {"context": 8192},
    {"context": 8192, "pp": 3},
    {"context": 8192, "gpu_layers": 10},
    {"context": 8192, "gpu_layers": 10, "pp": 2},
    {"context": 8192, "cpu_moe_layers": 12},
    {"context": 8192, "cpu_moe_layers": 12, "pp": 2},
)
# Only `llama-server` takes these, or the plans here don't print them.
SERVER_OPTIONS = ("--no-mmproj", "--no-mmproj-offload")
OTHER_OPTIONS = ("-hf", "--hf-repo", "--hf-file", "--kv-unified", "--batch-size", "--ubatch-size")


def measure(programs: Path, plan: Plan, cards: int) -> list[tuple[int, int]]:
    """The bytes of the model and of the cache on each card and then the host, for the options of the plan's command."""
    options = [word for word in shlex.split(plan.command)[1:] if word not in SERVER_OPTIONS]
    environment = os.environ | {"GGML_VK_VISIBLE_DEVICES": ",".join(["0"] * cards)}
    arguments = [str(programs / "llama-fit-params"), *options, "--fit-print", "on"]
    output = subprocess.run(arguments, capture_output=True, text=True, check=True, env=environment).stdout
    rows = [line.split() for line in output.splitlines() if line.strip()]
    if len(rows) != cards + 1:
        sys.exit("llama.cpp found no Vulkan device; install mesa-vulkan-drivers")
    return [(int(row[-3]) * MIB, int(row[-2]) * MIB) for row in rows]


def compare(programs: Path, folder: Path, workload: dict[str, Any], *, by_device: bool) -> float:
    """The largest error of a device. Unless `by_device`, everything is on the CPU."""
    place = {"gpu_memory_gb": 4000, "ram_gb": 1024} if by_device else {"gpu": "cpu", "ram_gb": 4000}
    plan = scraper.size(folder, engine="llama.cpp", text_only=True, **place, **workload).plan
    try:
        # The plan lists the host only where it holds more than the embedding.
        pairs = list(zip(plan.devices, measure(programs, plan, plan.pp * by_device), strict=False))
    except subprocess.CalledProcessError as failure:
        print(f" failed  with status {failure.returncode}: {plan.command}")
        return inf
    error = max(((ours.weight_bytes + ours.cache_bytes) / sum(its) - 1 for ours, its in pairs), key=abs)
    devices = "; ".join(
        f"{ours.weight_bytes // MIB:,}+{ours.cache_bytes // MIB:,} of {weights // MIB:,}+{cache // MIB:,}"
        for ours, (weights, cache) in pairs
    )
    print(f"{error:+7.2%}  {folder.name} {workload}  weights+cache in MiB: {devices}")
    return abs(error)


def check(programs: Path, folder: Path, *, is_small: bool) -> Iterator[float]:
    yield from (compare(programs, folder, workload, by_device=False) for workload in WORKLOADS)
    is_moe = scraper.explain(folder).architecture == "moe"
    for split in SPLITS if is_small else ():
        if is_moe or "cpu_moe_layers" not in split:
            yield compare(programs, folder, split, by_device=True)


def unknown_options(programs: Path) -> list[str]:
    usage = subprocess.run([programs / "llama-server", "--help"], capture_output=True, text=True, check=True).stdout
    return [option for option in (*SERVER_OPTIONS, *OTHER_OPTIONS) if option not in usage.replace(",", " ").split()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--programs", type=Path, required=True, help="the folder of llama.cpp's programs")
    options = parser.parse_args()
    if not (options.programs / "llama-fit-params").exists():
        parser.error(f"{options.programs} has no llama-fit-params")
    if unknown := unknown_options(options.programs):
        print("llama-server doesn't take", ", ".join(unknown))
    with tempfile.TemporaryDirectory() as scratch:
        folders = options.folders or write_models(Path(scratch))
        errors = [
            error for folder in folders for error in check(options.programs, folder, is_small=not options.folders)
        ]
    print(f"{sum(error <= TOLERANCE for error in errors)} of {len(errors)} within 3%")
    return int(bool(unknown) or max(errors) > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
