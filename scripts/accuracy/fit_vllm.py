"""Fit vLLM's two overhead constants to start-up logs, and say how well a fit does on logs that it didn't see.

Each source is left out in turn, and scored with the constants that suit the others best. The `held_out` logs are
never fitted to.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from math import log
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

from scraper.common.units import GIB
from scraper.fetch.cache import default_folder
from scraper.plan.engine_facts import ENGINE_FACTS
from scripts.accuracy.corpus import Row, read_manifest
from scripts.accuracy.product import sizing_of
from scripts.accuracy.startups import Startup, predict_startup

GRID: dict[str, list[float]] = {
    "runtime_gib": [step / 20 for step in range(2, 13)],
    "sampler_bytes_per_logit": [8, 10, 12, 13, 14, 16],
}
OVER_PROMISE_WEIGHT = 3  # too many tokens buys too few GPUs
LARGEST_ERROR = log(1.25)  # past this a log's settings differ from ours, and it should not pull the fit

Constants = tuple[float, ...]  # in the order of GRID


@dataclass(frozen=True)
class Case:
    part: str
    name: str
    source: str
    ratios: dict[Constants, float]  # planned tokens over logged ones


def measure(part: str, row: Row, corpus: Path) -> Case:
    """The cache falls by just as much as the runtime takes, so one plan for each sampler gives the whole grid."""

    def planned(*constants: float) -> Startup:
        with patch.dict(ENGINE_FACTS["vllm"].constants, zip(GRID, constants, strict=True)):
            return predict_startup(row, lambda options: sizing_of(corpus, row, **options).get("plan") or {})

    ratios: dict[Constants, float] = {}
    for sampler in GRID["sampler_bytes_per_logit"]:
        bare = planned(0, sampler)
        for runtime in GRID["runtime_gib"]:
            ratios[runtime, sampler] = max(1, bare.tokens - runtime * GIB * bare.tokens_per_byte) / row["tokens"]
    name = f"{row['folder'].rpartition('/')[2]} on {row['options']['gpu']}"
    # A source is a repository. Logs with no address are taken to share one where the model and the GPU are the same.
    source = "/".join(row["source"].split("/")[:5]) if "://" in (row["source"] or "") else name
    return Case(part, name, source, ratios)


def fit(cases: Iterable[Case]) -> Constants:
    """Every source counts the same, however many logs it has."""
    by_source = defaultdict(list)
    for case in cases:
        by_source[case.source].append(case)

    def loss(constants: Constants) -> float:
        return sum(fmean(_error(case.ratios[constants]) for case in group) for group in by_source.values())

    return min(product(*GRID.values()), key=loss)


def _error(ratio: float) -> float:
    return min(abs(log(ratio)), LARGEST_ERROR) * (OVER_PROMISE_WEIGHT if ratio > 1 else 1)


def leave_sources_out(cases: Sequence[Case]) -> list[tuple[Case, float]]:
    fits = {source: fit(case for case in cases if case.source != source) for source in {case.source for case in cases}}
    return [(case, case.ratios[fits[case.source]]) for case in cases]


def table_row(label: str, scored: Sequence[tuple[Case, float]]) -> str:
    ratios = [ratio for _, ratio in scored]
    counts = len(ratios), sum(abs(ratio - 1) <= 0.1 for ratio in ratios), sum(ratio > 1.1 for ratio in ratios)
    worst = (f"{ratio - 1:+.0%}, {case.name}" for case, ratio in (pick(scored, key=_ratio) for pick in (max, min)))
    return "| " + " | ".join([label, *map(str, counts), *worst]) + " |"


def _ratio(scored: tuple[Case, float]) -> float:
    return scored[1]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.accuracy.fit_vllm", description=__doc__)
    parser.add_argument("--folder", type=Path, default=default_folder() / "accuracy", metavar="DIR")
    corpus = parser.parse_args().folder
    cases = [
        measure(part, row, corpus)
        for part in ("engines", "fresh", "held_out")
        for row in read_manifest(part)
        if row["budget_known"] and row["tokens"] and (corpus / row["folder"]).is_dir()
    ]
    fitted = [case for case in cases if case.part != "held_out"]
    if len({case.source for case in fitted}) < 2:
        parser.error(f"{corpus} lacks the configs; `python -m scripts.accuracy engines fresh held_out` downloads them")
    best, scored = fit(fitted), leave_sources_out(fitted)
    for name, value in zip(GRID, best, strict=True):
        print(f"{name} = {value:g}  # engines.toml has {ENGINE_FACTS['vllm'].constants[name]:g}")
    scored += [(case, case.ratios[best]) for case in cases if case.part == "held_out"]
    print("\n| Logs | Start-ups | Within 10% | Over 10% too many | Highest | Lowest |\n|---|---|---|---|---|---|")
    for part in dict.fromkeys(case.part for case in cases):
        print(table_row(part, [(case, ratio) for case, ratio in scored if case.part == part]))


if __name__ == "__main__":
    main()
