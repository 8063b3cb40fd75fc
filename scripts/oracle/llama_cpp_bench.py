"""Time the real `llama-bench` on this machine's CPU, and compare it with the range that `size --gpu cpu` gives.

    micromamba create -p .venv/llama -c conda-forge llama.cpp
    python -m scripts.oracle.llama_cpp_bench --programs .venv/llama/bin

The model has 1.3 billion random weights in Q8_0, which take 1.4 GB of disk. The best run counts, since other programs
can only slow one down. Exits 1 if it is outside the range.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import scraper
from scraper.machine.detect import detect_machine
from scripts.oracle.llama_cpp_small import write_random_llama

PROMPT_TOKENS, OUTPUT_TOKENS = 128, 32


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--programs", type=Path, required=True, help="the folder of llama.cpp's programs")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_random_llama(path := Path(scratch, "random-Q8_0.gguf"))
        speed = scraper.size(path, gpu="cpu", input_tokens=PROMPT_TOKENS, output_tokens=OUTPUT_TOKENS).speed
        cores = detect_machine().cores
        print(f"{cores} cores, with a load of {os.getloadavg()[0]:.1f}.")
        words = ["-m", path, "-p", PROMPT_TOKENS, "-n", OUTPUT_TOKENS, "-t", cores, "-r", options.runs, "-o", "json"]
        output = subprocess.check_output([options.programs / "llama-bench", *map(str, words)])
    ranges = {"Prompt": speed.prompt_tokens_per_second, "Decoding": speed.tokens_per_second_per_user}
    inside = []
    for (name, ours), result in zip(ranges.items(), json.loads(output), strict=True):
        slowest, best = min(result["samples_ts"]), max(result["samples_ts"])
        expected = f"{ours.expected:.1f} ({ours.low:.1f} to {ours.high:.1f})"
        print(f"{name}: {best:.1f} tokens a second at best and {slowest:.1f} at worst. We expect {expected}.")
        inside.append(ours.low <= best <= ours.high)
    return int(not all(inside))


if __name__ == "__main__":
    sys.exit(main())
