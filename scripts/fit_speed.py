"""Fit the speed model's constants to public measurements, and print its errors on sources that it was not fitted to.

It needs `pip install .[speed]`, and the files that `python -m scripts.accuracy speed later rates host` downloads.
"""

import argparse
import json
from collections import Counter
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

import scraper
from scraper.fetch.cache import default_folder
from scraper.plan.choose import choose
from scraper.plan.core import speed, step_time, work
from scraper.plan.core.candidate import Candidate
from scraper.plan.core.step_time import Constants
from scraper.plan.model import Source
from scraper.plan.request import Request
from scripts.accuracy.checks import SPEED_BARS
from scripts.accuracy.corpus import Row, read_manifest

Numbers = NDArray[np.float64]

# For each table of speed.json and each fitted constant: a first guess, how far off that may be as a natural logarithm,
# and the most that it can be. The guess holds a constant where the measurements say little about it.
ANY = 1e6
GUESSES = {
    "default": {
        "bandwidth_share": (0.85, 0.1, 1),  # of the memory's bandwidth, when reading weights
        "cache_share": (0.75, 0.3, 1),  # and when reading the KV cache
        "peak_share": (0.65, 0.3, 1),  # of the peak arithmetic, in dense matrices
        "expert_share": (0.55, 0.5, 1),  # of that, in routed experts
        "attention_share": (0.75, 0.3, 1),  # and in attention, which is done at 16 bits
        "layer_us": (50, 0.5, ANY),  # microseconds for launching a layer's kernels, and for the small ones
        "expert_layer_us": (20, 0.7, ANY),  # more, if it has routed experts
        "sequence_us": (10, 1, ANY),  # for sampling and scheduling one sequence
        "start_layer_us": (400, 0.7, ANY),  # for each layer, once for each request
        "queue_share": (0.8, 0.5, 1),  # prompts ahead of a new one, over the logarithm of the running sequences
        "wave_power": (0.4, 0.7, 1),  # of the prompts that fit in a step, for how many arrive together
        "fabric_us": (5, 0.5, ANY),  # an all-reduce over NVLink or xGMI, for each doubling of the GPUs
        "link_share": (0.6, 0.3, 1),  # of a link's bandwidth
        "pcie_us": (15, 0.5, ANY),  # and over PCIe
    },
    "vllm geforce": {"link_share": (0.3, 0.7, 1), "peak_share": (0.8, 0.3, 1)},
    "vllm hopper": {"min_tokens": (32, 0.5, ANY)},  # its matrix instructions take many rows at once
    "vllm blackwell": {"layer_us": (40, 0.5, ANY)},
    "vllm amd": {
        "bandwidth_share": (0.7, 0.2, 1),
        "peak_share": (0.4, 0.4, 1),
        "expert_share": (0.55, 0.7, 1),  # ROCm's default kernels for experts are its own
        "expert_layer_us": (20, 1, ANY),
    },
    "llama.cpp": {
        "bandwidth_share": (0.9, 0.1, 1),
        "layer_us": (60, 0.5, ANY),
        "peak_share": (0.5, 0.5, 1),
        "attention_share": (0.5, 0.5, 1),
        "activation_bytes": (100, 1, ANY),  # moved in a layer, for each number of a token's hidden state
        "handover_us": (100, 1, ANY),  # from the GPU to the CPU and back, for a layer with its experts in RAM
    },
    "llama.cpp geforce": {"peak_share": (0.9, 0.5, 1)},
    "llama.cpp hbm": {"layer_us": (90, 0.5, ANY), "peak_share": (0.25, 0.5, 1)},
    "llama.cpp apple": {
        "layer_us": (150, 0.5, ANY),
        "peak_share": (0.8, 0.3, 1),
        "expert_share": (0.8, 0.3, 1),
        "unpacking_tokens": (1.5, 0.7, ANY),  # K and I types cost as much as the arithmetic of so many more tokens
    },
    "llama.cpp amd": {"layer_us": (100, 0.5, ANY), "peak_share": (0.5, 0.5, 1), "handover_us": (100, 1, ANY)},
    "llama.cpp cpu": {
        "layer_us": (100, 1, ANY),
        "expert_layer_us": (100, 1, ANY),  # its threads meet after each of the experts' small matrices
        "bandwidth_share": (0.8, 0.2, 1),
        "core_gbs": (10, 0.5, ANY),  # what one core reads
        "core_gflops": (80, 0.7, ANY),  # and its arithmetic
    },
}
FITTED = [(table, name) for table, names in GUESSES.items() for name in names]
GUESS, DOUBT, MAXIMUM = np.array([GUESSES[table][name] for table, name in FITTED]).T

# A range is the expected figure divided and multiplied by a spread, which covers this share of the held-out errors.
COVERAGE, MIN_ERRORS_FOR_A_SPREAD = 0.9, 5
SPREADS = {
    "tokens_per_second_per_user": "user_spread",
    "tokens_per_second": "total_spread",
    "prompt_tokens_per_second": "prompt_spread",
    "time_to_first_token_seconds": "first_token_spread",
}
TABLE_OF_KIND = {"serving": "default", "local": "llama.cpp", "offload": "llama.cpp cpu"}
TYPICAL_ERROR = 0.15  # beyond this, an error counts by its size and not by its square
RULE_SHARE = 0.55
MAX_TIMED_LOAD = 0.99
PARTS = ("speed", "later", "rates", "host")


@dataclass(frozen=True)
class Run:
    row: Row
    candidate: Candidate

    def replica(self, constants: Constants) -> speed.Replica:
        plan = self.candidate
        return speed.Replica(plan.placement, plan.max_sequences, plan.lengths, constants)

    def predict(self, constants: Constants) -> speed.Prediction:
        plan, replica = self.candidate, self.replica(constants)
        if plan.rate:
            # A run that was timed did keep up, so it is scored as near the limit if we expect that it wouldn't.
            return replica.at_rate(min(plan.rate / plan.replicas, MAX_TIMED_LOAD * replica.max_rate))
        each = max(1, plan.users / plan.replicas)
        expected = replica.for_users(each)
        return expected._replace(tokens_per_second=expected.tokens_per_second * plan.users / each)

    def keeps_up(self, constants: Constants) -> bool:
        return (self.candidate.rate or 0) < self.candidate.replicas * self.replica(constants).max_rate

    def rule_of_thumb(self) -> float:
        """0.55 x bandwidth / active bytes. Tensor parallelism adds bandwidths, and the host has its own."""
        placement = self.candidate.placement
        seconds = sum(
            (work.dense_bytes(load) + work.expert_bytes(load, 1)) / ((load.device.bandwidth_gbs or 1) * 1e9)
            for load in placement.loads
        )
        return RULE_SHARE * placement.layout.tp / seconds


class Measurements:
    """Every measured figure of some runs, as columns."""

    def __init__(self, runs: list[Run]) -> None:
        self.runs = runs
        figures = [(run, name, value) for run in runs for name, value in run.row["measured"].items()]
        self.name = np.array([name for _, name, _ in figures])
        self.value = np.array([value for _, _, value in figures])
        self.kind = np.array([run.row["kind"] for run, _, _ in figures])
        self.source = np.array([run.row["group"] for run, _, _ in figures])
        self.part = np.array([run.row["part"] for run, _, _ in figures])
        self.is_cached = np.array([bool(run.row["options"].get("cached_tokens")) for run, _, _ in figures])
        self.is_at_rate = np.array(["rate" in run.row["options"] for run, _, _ in figures]) & ~self.is_cached
        self.rule_errors = np.log([run.rule_of_thumb() for run, _, _ in figures] / self.value)
        # A large source counts for less than its number of figures. Engines get faster, so old runs count for less.
        sizes = Counter(self.source)
        self.weight = np.array([2 * sizes[source] ** -0.25 for source in self.source])
        years = np.array([run.row["year"] or np.nan for run, _, _ in figures])
        self.weight *= 0.85 ** np.nan_to_num(np.nanmax(years) - years)
        self.weight[self.name == "time_to_first_token_seconds"] *= 0.6  # they depend most on how requests arrive
        # Where the RAM's bandwidth is not stated, an error in decoding is mostly that of our default.
        is_assumed = np.array([run.replica(step_time.CONSTANTS).timer.is_bandwidth_assumed for run, _, _ in figures])
        self.weight[is_assumed & (self.name == "tokens_per_second_per_user")] *= 0.6
        # Those users share one prefix, which a GPU reads faster than a history of each user's own, as we plan for.
        self.weight[self.is_cached] = 0

    def errors(self, logs: Numbers) -> Numbers:
        """The logarithm of expected over measured, given the logarithms of the fitted constants."""
        constants = with_values(np.exp(logs))
        pairs = ((run, run.predict(constants)) for run in self.runs if run.row["measured"])
        return np.log([getattr(expected, name) for run, expected in pairs for name in run.row["measured"]] / self.value)

    def fit(self, used: NDArray[np.bool_], start: Numbers) -> Numbers:
        def residuals(logs: Numbers) -> Numbers:
            errors = self.errors(logs)[used] / TYPICAL_ERROR
            softened = np.sign(errors) * np.sqrt(2 * (np.hypot(1, errors) - 1))
            return np.concatenate([softened * self.weight[used], (logs - np.log(GUESS)) / DOUBT])

        return least_squares(residuals, start, bounds=(-np.inf, np.log(MAXIMUM)), x_scale=DOUBT, ftol=1e-3).x

    def widening(self, logs: Numbers) -> Numbers:
        """The power to which the product raises each figure's spread."""
        constants = with_values(np.exp(logs))
        powers = [run.predict(constants).widening for run in self.runs for _ in run.row["measured"]]
        return np.where(np.char.startswith(self.name, "tokens_per_second"), powers, 1)

    def spreads(self, errors: Numbers, used: NDArray[np.bool_]) -> dict[tuple[str, str], float]:
        """By kind of run and figure. A kind with too few errors takes those of the runs on GPUs alone."""
        found = {}
        for name in SPREADS:
            for kind in TABLE_OF_KIND:
                every = used & (self.name == name)
                own = every & (self.kind == kind)
                chosen = errors[own if own.sum() >= MIN_ERRORS_FOR_A_SPREAD else every & (self.kind != "offload")]
                found[kind, name] = float(np.exp(np.quantile(abs(chosen), COVERAGE)))
        # llama.cpp's throughputs are nearly all reading of prompts, so they say little about long answers.
        for kind in ("local", "offload"):
            found[kind, "tokens_per_second"] = max(found[kind, name] for name in SPREADS if name.startswith("tokens"))
        waits = (found["offload", name] for name in ("prompt_tokens_per_second", "time_to_first_token_seconds"))
        found["offload", "time_to_first_token_seconds"] = max(waits)
        return found


def with_values(values: Numbers) -> Constants:
    constants = deepcopy(step_time.CONSTANTS)
    for (table, name), value in zip(FITTED, values, strict=True):
        constants.setdefault(table, {})[name] = float(value)
    return constants


def plan_runs(corpus: Path) -> list[Run]:
    source = cache(lambda folder: Source(scraper.explain(corpus / folder), ()))
    runs = []
    for row in (row | {"part": part} for part in PARTS for row in read_manifest(part)):
        search = choose(source(row["folder"]), Request.of(row["options"])).search
        if search and search.candidates[0].max_sequences:
            runs.append(Run(row, search.candidates[0]))
        else:
            print(f"Left out, as the planner finds no room for one sequence: {row['folder']} {row['options']}")
    return runs


def report(data: Measurements, errors: Numbers, narrowed: Numbers) -> None:
    """`narrowed` is each error over its widening. A source's ranges come from the other sources' errors too."""
    inside = np.zeros(len(errors), dtype=bool)
    for source in set(data.source):
        own, spreads = data.source == source, data.spreads(narrowed, data.source != source)
        inside[own] = abs(narrowed[own]) <= np.log(
            [spreads[key] for key in zip(data.kind[own], data.name[own], strict=True)]
        )

    def summary(errors: Numbers, ratio: float) -> str:
        return f"{np.exp(np.median(abs(errors))):.2f}x | {np.mean(abs(errors) <= np.log(ratio)):.0%} within {ratio}x"

    print(f"{len(errors)} figures from {len(set(data.source))} sources, each left out of the fit in turn.\n")
    print("| Figure | Count | Median error | Close | In the range | The rule's median error | The rule is close |")
    print("|---|---|---|---|---|---|---|")
    is_closed = ~(data.is_cached | data.is_at_rate)
    rows = [(title, np.isin(data.kind, kinds) & is_closed, name, ratio) for title, kinds, name, ratio, _ in SPEED_BARS]
    for words, chosen in (
        ("at a rate", data.is_at_rate),
        ("with a cached prefix", data.is_cached),
        ("in `later`", data.part == "later"),
    ):
        rows.append((f"Decoding {words}", chosen, "tokens_per_second_per_user", 1.5))
        rows.append((f"First token {words}", chosen, "time_to_first_token_seconds", 2))
    rows.append(("Decoding in `host`", data.part == "host", "tokens_per_second_per_user", 1.5))
    rows.append(("Prompts in `host`", data.part == "host", "prompt_tokens_per_second", 2))
    for title, chosen, name, ratio in rows:
        own = chosen & (data.name == name)
        rule = summary(data.rule_errors[own], ratio) if name == "tokens_per_second_per_user" else "|"
        print(f"| {title} | {own.sum()} | {summary(errors[own], ratio)} | {inside[own].mean():.0%} | {rule} |")
    print(f"\nThe range holds {inside.mean():.0%} of all figures.\n\n| Source | Count | Median error |\n|---|---|---|")
    for source, count in Counter(data.source).most_common():
        print(f"| {source} | {count} | {np.exp(np.median(abs(errors[data.source == source]))):.2f}x |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.fit_speed", description=__doc__)
    parser.add_argument("--folder", type=Path, default=default_folder() / "accuracy", help="the models' files")
    parser.add_argument("--write", action="store_true", help="save the constants in scraper/plan/core/speed.json")
    arguments = parser.parse_args()
    if not arguments.folder.is_dir():
        parser.error(f"{arguments.folder} is not a folder; run python -m scripts.accuracy speed later rates host first")
    data = Measurements(plan_runs(arguments.folder))
    everything = np.ones(len(data.value), dtype=bool)
    fitted, held_out = data.fit(everything, np.log(GUESS)), np.zeros(len(data.value))
    verdicts: list[bool] = []
    for source in {run.row["group"] for run in data.runs}:
        own = data.source == source
        logs = data.fit(~own, fitted)
        held_out[own] = data.errors(logs)[own]
        judged = (run for run in data.runs if run.row["group"] == source and "keeps_up" in run.row)
        verdicts += (run.keeps_up(with_values(np.exp(logs))) == run.row["keeps_up"] for run in judged)
    narrowed = held_out / data.widening(fitted)
    report(data, held_out, narrowed)
    print(f"\nWhether a server keeps up is right for {sum(verdicts)} of {len(verdicts)} runs.")
    if arguments.write:
        constants = with_values(np.array([float(f"{value:.3g}") for value in np.exp(fitted)]))
        for (kind, name), spread in data.spreads(narrowed, everything).items():
            constants[TABLE_OF_KIND[kind]][SPREADS[name]] = round(spread, 2)
        text = json.dumps(constants, indent=2, sort_keys=True)
        Path(step_time.__file__).with_name("speed.json").write_text(f"{text}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
