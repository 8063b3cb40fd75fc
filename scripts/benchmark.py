"""Measure a refresh against a loopback Hub with 50 ms of latency, the 307 hop and cards of real size.

Usage: python -m scripts.benchmark [--cards DIR] [--against COMMIT] [quota] [speed] [sweep] [scale] [start]

Exits 1 if a figure misses its target. The sequential client makes `speed` take about four minutes, and the
Hub's quota makes `quota` take five, or fifteen with `--against`.
"""

import argparse
import compileall
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import httpx

import scraper
from scripts.benchmark_models import QUANTIZERS, first_sweep, plain_models, realistic_models
from scripts.loopback_hub import LoopbackHub, Model

LATENCY = 0.05
# The Hub's quota without a token. Only the waiting is shortened.
API_QUOTA, RESOLVER_QUOTA, WINDOW_SECONDS, SHORT_WINDOW_SECONDS = 500, 3_000, 300, 30
CARD_BYTES = 18_000
CARD_SECTION = """
## Evaluation

We compare the model with others of 7B to 70B parameters. It was trained on 15T tokens of **public text**, and
[the report](https://example.org/report) describes the data, the tokenizer and the training schedule in full.

| Benchmark | Shots | This model | Rival-8B | Rival-70B |
|---|---|---|---|---|
| Reading | 5 | 71.2 | 66.7 | 79.5 |
| Arithmetic | 8 | 84.5 | 57.2 | 83.7 |

```python
model = AutoModelForCausalLM.from_pretrained(name, device_map="auto")
```
"""


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_mb: float
    records: int
    requests: Counter[str]  # by quota bucket

    def __str__(self) -> str:
        buckets = ", ".join(f"{count:,} {bucket}" for bucket, count in sorted(self.requests.items()))
        return f"{self.seconds:.1f} s, {self.peak_mb:.0f} MB, {self.requests.total():,} requests ({buckets})"


def invented_card() -> bytes:
    head = "---\nlicense: mit\n---\n# A model\n\n- Number of parameters: 30.5B in total and 3.3B activated\n"
    return (head + CARD_SECTION * (CARD_BYTES // len(CARD_SECTION))).encode()


@contextmanager
def hub_with(models: Iterable[Model]) -> Iterator[tuple[LoopbackHub, Path]]:
    with LoopbackHub(latency=LATENCY) as hub, tempfile.TemporaryDirectory() as folder:
        hub.models = {model.id: model for model in models}
        quantizers = sorted({name.partition("/")[0] for name in hub.models}.intersection(QUANTIZERS))
        Path(folder, "scraper.toml").write_text(
            f"publishers = {json.dumps(publishers_of(hub))}\nquantizers = {json.dumps(quantizers)}\npinned = []\n"
        )
        yield hub, Path(folder)


def publishers_of(hub: LoopbackHub) -> list[str]:
    return sorted({model_id.partition("/")[0] for model_id in hub.models}.difference(QUANTIZERS))


def refresh(hub: LoopbackHub, folder: Path, *flags: str) -> Usage:
    """One run of the real command, start-up and writing included."""
    environment = {"PATH": os.defpath, "HF_ENDPOINT": hub.url, "HF_HOME": str(folder), "HOME": str(folder)}
    if not (folder / "scraper").exists():
        # It runs a copy of the code, which `sweep` edits.
        shutil.copytree(Path(scraper.__file__).parent, folder / "scraper")
        compileall.compile_dir(folder / "scraper", quiet=1)  # as pip does when it installs
    hub.requests.clear()
    # A process inherits its parent's peak memory, so a small one starts the refresh and reports on it.
    watcher = (
        "import resource, subprocess, sys;"
        "subprocess.run([sys.executable, '-m', 'scraper', *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    started_at = time.perf_counter()
    command = [sys.executable, "-c", watcher, "--strict", *flags]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    seconds = time.perf_counter() - started_at
    if done.returncode:
        sys.exit(done.stderr)
    recorded = json.loads((folder / "data/models.slim.json").read_bytes())["metadata"]["count"]
    wanted = sum("left-out" not in model_id and not model_id.startswith(QUANTIZERS) for model_id in hub.models)
    if recorded != wanted:
        sys.exit(f"The refresh recorded {recorded} of {wanted} models.")
    peak_mb = int(done.stdout) * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Usage(seconds, peak_mb, recorded, Counter(request.bucket for request in hub.requests))


def fetch_in_sequence(hub: LoopbackHub) -> float:
    """Each config and card, one after another on a kept connection, with nothing counted or written."""
    started_at = time.perf_counter()
    with httpx.Client(base_url=hub.url, follow_redirects=True, trust_env=False) as client:
        for publisher in publishers_of(hub):
            for row in client.get("/api/models", params={"author": publisher}).json():
                for name in ("config.json", "README.md"):
                    client.get(f"/{row['id']}/resolve/{row['sha']}/{name}").raise_for_status()
    return time.perf_counter() - started_at


def minutes_under_quota(models: Iterable[Model], commit: str | None = None) -> tuple[float, Usage]:
    with hub_with(models) as (hub, folder):
        hub.quota, hub.resolver_limit = (API_QUOTA, SHORT_WINDOW_SECONDS), RESOLVER_QUOTA
        if commit:
            archive = subprocess.run(["git", "archive", commit, "scraper"], check=True, stdout=subprocess.PIPE).stdout
            subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        usage = refresh(hub, folder)
        copies = sum(len(each["copies"]) for each in json.loads((folder / "data/models.json").read_bytes())["models"])
        if copies != len(hub.models) - usage.records:
            sys.exit(f"The refresh found {copies} of {len(hub.models) - usage.records} copies.")
    # Each window that has passed would have lasted its full time. The work in the last one is as long as it was.
    windows = usage.seconds // SHORT_WINDOW_SECONDS
    return (usage.seconds + windows * (WINDOW_SECONDS - SHORT_WINDOW_SECONDS)) / 60, usage


def measure_quota(cards: list[bytes], against: str | None = None) -> bool:
    print("A first refresh of 3,000 models and 2,500 copies without a token, in minutes at the Hub's real windows:")
    minutes, usage = minutes_under_quota(first_sweep(cards, full_rows=True))
    print(f"  With checkpoints' bytes and chat templates in the listing: {minutes:.1f} (target: 16 or less); {usage}")
    print("  With neither: {:.1f}; {}".format(*minutes_under_quota(first_sweep(cards, full_rows=False))))
    if against:
        before, usage = minutes_under_quota(first_sweep(cards, full_rows=True), against)
        print(f"  At {against}: {before:.1f}, or {before / minutes:.1f} times as long; {usage}")
    return minutes <= 16


def measure_speed(cards: list[bytes]) -> bool:
    with hub_with(plain_models(1_000, cards)) as (hub, folder):
        cold, warm = refresh(hub, folder), refresh(hub, folder)
        sequential = fetch_in_sequence(hub)
    print(f"1,000 models, sequential client: {sequential:.1f} s")
    print(f"1,000 models, cold: {cold}")
    print(f"1,000 models, unchanged: {warm}")
    print(f"Speed-up: {sequential / cold.seconds:.1f} times (target: over 10)")
    return sequential / cold.seconds > 10


def measure_sweep(cards: list[bytes]) -> bool:
    with hub_with(realistic_models(200, cards)) as (hub, folder):
        cold, warm = refresh(hub, folder), refresh(hub, folder)
        with (folder / "scraper/resolve/__init__.py").open("a") as source:
            source.write("# edited\n")
        rederived = refresh(hub, folder)
        # The rest are listings, and the rows of base models that no listing has.
        downloads = sum(request.bucket != "api" or "/tree/" in request.path for request in hub.requests)
    print(f"A sweep of {len(hub.models):,} repositories for {cold.records:,} records, cold: {cold}")
    print(f"The same, unchanged: {warm}")
    print(f"The same, after an edit to the counting code: {rederived}; {downloads} files or trees (target: 0)")
    each, counted = cold.requests.total() / cold.records, (cold.requests.total() - cold.requests["cdn"]) / cold.records
    print(f"Requests a record: {each:.2f} (target: under 5), of which {counted:.2f} count against a quota")
    return each < 5 and downloads == 0


def measure_scale(cards: list[bytes]) -> bool:
    cold, peak = {}, 0.0
    for count in (1_000, 10_000):
        with hub_with(plain_models(count, cards)) as (hub, folder):
            runs = {
                "cold": refresh(hub, folder),
                "unchanged": refresh(hub, folder),
                "--full": refresh(hub, folder, "--full"),
            }
        for kind, usage in runs.items():
            print(f"{count:,} models, {kind}: {usage}")
        cold[count], peak = runs["cold"].seconds, max(peak, *(usage.peak_mb for usage in runs.values()))
    growth = cold[10_000] / cold[1_000]
    print(f"Ten times the models: {growth:.1f} times the time (target: under 12), {peak:.0f} MB (target: under 500)")
    return growth < 12 and peak < 500


def measure_start(cards: list[bytes]) -> bool:
    def median_seconds(*arguments: str) -> float:
        times = []
        for _ in range(15):
            started_at = time.perf_counter()
            subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
            times.append(time.perf_counter() - started_at)
        return statistics.median(times)

    bare, helping = median_seconds("-c", "pass"), median_seconds("-m", "scraper", "--help")
    print(f"--help: {helping:.2f} s (target: under 0.3), {helping / bare:.1f} times an idle interpreter")
    return helping < 0.3


PARTS: dict[str, Callable[[list[bytes]], bool]] = {
    "quota": measure_quota,
    "speed": measure_speed,
    "sweep": measure_sweep,
    "scale": measure_scale,
    "start": measure_start,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; all by default")
    parser.add_argument("--cards", type=Path, metavar="DIR", help="serve the README.md files under DIR")
    parser.add_argument("--against", metavar="COMMIT", help="in `quota`, also time the code of that commit")
    arguments = parser.parse_args()
    cards = (
        [path.read_bytes() for path in sorted(arguments.cards.rglob("README.md"))]
        if arguments.cards
        else [invented_card()]
    )
    if not cards or set(arguments.parts) - set(PARTS):
        parser.error("no such part" if cards else f"there is no README.md under {arguments.cards}")
    parts = PARTS | {"quota": partial(measure_quota, against=arguments.against)}
    results = [parts[part](cards) for part in arguments.parts or PARTS]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
