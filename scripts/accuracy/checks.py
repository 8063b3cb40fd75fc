"""For each part of the manifest, the comparisons that one of its rows stands for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from scripts.accuracy.corpus import Row
from scripts.accuracy.product import record_of, record_of_headers, sizing_of
from scripts.accuracy.startups import Startup, predict_startup

GIB = 2**30


@dataclass(frozen=True)
class Check:
    name: str
    bar: float  # the share of such checks that must hold
    found: Any
    right: Any
    holds: bool


def compare(name: str, bar: float, found: Any, right: Any, within: float = 0) -> Iterator[Check]:
    """Nothing where there is no right answer. A missing figure is a miss."""
    if right is not None:
        holds = found == right or bool(within and found and abs(found - right) <= within * right)
        yield Check(name, bar, found, right, holds)


def pick(record: Any, path: str) -> Any:
    for key in path.split("."):
        record = record.get(key) if isinstance(record, dict) else None
    return record


def check_configs(corpus: Path, row: Row) -> Iterator[Check]:
    record = record_of(corpus, row)
    estimate = pick(record, "counts.estimated") or {}
    yield from compare("Total exact", 0.92, estimate.get("total"), row.get("total"))
    yield from compare("Total within 5%", 0.97, estimate.get("total"), row.get("total"), 0.05)
    if estimate.get("exact"):
        yield from compare("Promises of `exact` kept", 1, estimate["total"], row.get("total"))
    yield from compare("Remote code within 5%", 0.9, estimate.get("total"), row.get("published_total"), 0.05)
    yield from compare("Language model exact", 0.98, estimate.get("language"), row.get("language"))
    yield from compare("A mixture's active count exact", 0.97, estimate.get("active"), row.get("moe_active"))
    yield from compare("Cache exact", 0.97, pick(record, "memory.kv_bytes_per_token"), row.get("kv_bytes_per_token"))


def check_cards(corpus: Path, row: Row) -> Iterator[Check]:
    for kind, bar in (("total", 0.96), ("active", 0.92)):
        # The first is the label, and the others are roundings that the card gives too.
        found, right = pick(record_of(corpus, row), f"counts.stated.{kind}"), row[kind]
        if right[0] is not None:
            yield Check(f"Stated {kind} found", bar, found, right, found in right)
        yield Check(f"Stated {kind} not misread", 0.98, found, right, found is None or found in right)


def check_weights(corpus: Path, row: Row) -> Iterator[Check]:
    yield from compare("Total exact", 1, pick(record_of_headers(corpus, row), "counts.safetensors.total"), row["total"])


def check_gguf(corpus: Path, row: Row) -> Iterator[Check]:
    record = record_of_headers(corpus, row)
    sizes = sorted(variant["bytes"] for variant in record.get("variants", []))
    yield from compare("Variants' bytes exact", 1, sizes, row["variants"])
    yield from compare("Total exact", 1, pick(record, "counts.gguf.total"), row["total"])
    yield from compare("Layers exact", 1, record.get("num_layers"), row.get("num_layers"))
    yield from compare("Cache exact", 0.8, pick(record, "memory.kv_bytes_per_token"), row.get("kv_bytes_per_token"))


def check_bytes(corpus: Path, row: Row) -> Iterator[Check]:
    found = pick(record_of(corpus, row), "memory.weight_bytes")
    yield from compare("From the config within 5%", 0.94, found, row["bytes"], 0.05)


def check_quants(corpus: Path, row: Row) -> Iterator[Check]:
    for quant, right in row["bytes"].items():
        found = sizing_of(corpus, row, quant=quant).get("weight_bytes")
        yield from compare("GGUF size from the config within 3%", 0.9, found, right, 0.03)


def _startup(corpus: Path, row: Row) -> Startup:
    return predict_startup(row, lambda options: sizing_of(corpus, row, **options).get("plan") or {})


def _logged_weight_bytes(row: Row) -> int | None:
    return round(row["weights_gib"] * GIB) if row["weights_gib"] else None


def check_engines(corpus: Path, row: Row) -> Iterator[Check]:
    startup = _startup(corpus, row)
    yield from compare("Weights on a GPU within 5%", 0.95, startup.weight_bytes, _logged_weight_bytes(row), 0.05)
    if row["cache_gib"]:
        given = round(row["cache_gib"] * GIB * startup.tokens_per_byte)
        yield from compare("Tokens in the logged cache within 5%", 0.95, given, row["tokens"], 0.05)
    if row["budget_known"]:
        yield from compare("Tokens from scratch within 10%", 0.88, startup.tokens, row["tokens"], 0.1)
        yield from compare("Tokens from scratch within 25%", 0.96, startup.tokens, row["tokens"], 0.25)


def check_recent_startups(corpus: Path, row: Row) -> Iterator[Check]:
    """Too many tokens is the error that buys too few GPUs, so it has a bar of its own."""
    startup, tokens = _startup(corpus, row), row["tokens"]
    yield from compare("Weights on a GPU within 5%", 0.85, startup.weight_bytes, _logged_weight_bytes(row), 0.05)
    if row["budget_known"] and tokens:
        yield from compare("Tokens from scratch within 10%", 0.6, startup.tokens, tokens, 0.1)
        yield from compare("Tokens from scratch within 25%", 0.8, startup.tokens, tokens, 0.25)
        yield Check("At most 10% too many tokens", 0.85, startup.tokens, tokens, startup.tokens <= 1.1 * tokens)


def check_starts(corpus: Path, row: Row) -> Iterator[Check]:
    """A model with no plan, such as one whose cache is unknown, is not scored."""
    if plan := sizing_of(corpus, row, gpu="H200", engine="vllm", context=512).get("plan"):
        yield from compare("Whether vLLM has its own code", 1, plan["support"] == "native", row["native"])
        yield from compare(
            "Whether it needs remote code", 1, "--trust-remote-code" in plan["command"], row["remote_code"]
        )


# A title, the kinds of run, the figure, the greatest ratio to the measured value, and the bar.
_Bar = tuple[str, list[str], str, float, float]
_USER, _WAIT = "tokens_per_second_per_user", "time_to_first_token_seconds"
SPEED_BARS = [
    ("llama.cpp's decoding", ["local"], "tokens_per_second_per_user", 1.25, 0.9),
    ("llama.cpp's prompts", ["local"], "prompt_tokens_per_second", 1.5, 0.72),
    ("Decoding with weights in RAM", ["offload"], "tokens_per_second_per_user", 1.25, 0.8),
    ("Prompts with weights in RAM", ["offload"], "prompt_tokens_per_second", 1.5, 0.72),
    ("Decoding when serving", ["serving"], "tokens_per_second_per_user", 1.5, 0.85),
    ("Throughput", ["local", "serving"], "tokens_per_second", 1.5, 0.88),
    ("First token", ["serving"], "time_to_first_token_seconds", 2, 0.8),
]


LATER_BARS = [("Decoding", ["serving", "local"], _USER, 1.5, 0.88), ("First token", ["serving"], _WAIT, 2, 0.75)]
# Prompts on a CPU vary too much to predict, so only their range is scored.
HOST_BARS = [("Decoding with weights in RAM", ["offload"], _USER, 1.5, 0.8)]
RATE_BARS = [
    ("Decoding at a rate", ["serving"], _USER, 1.5, 0.78),
    ("First token at a rate", ["serving"], _WAIT, 2, 0.68),
]
CACHED_BARS = [
    ("Decoding with a cached prefix", ["serving"], _USER, 1.5, 0.8),
    ("First token with a cached prefix", ["serving"], _WAIT, 2, 0.55),
]


def check_speed(corpus: Path, row: Row, bars: Sequence[_Bar] = SPEED_BARS) -> Iterator[Check]:
    sizing = sizing_of(corpus, row, **row["options"])
    for figure, right in row["measured"].items():
        estimate = pick(sizing, f"speed.{figure}")
        found = estimate and estimate["expected"]
        for title, kinds, name, ratio, bar in bars:
            if name == figure and row["kind"] in kinds:
                is_close = bool(found and 1 / ratio <= found / right <= ratio)
                yield Check(f"{title} within {ratio}x", bar, found, right, is_close)
        is_inside = bool(estimate and estimate["low"] <= right <= estimate["high"])
        yield Check("Measured inside the range", 0.8, estimate, right, is_inside)
    yield from compare("Whether it keeps up", 0.88, pick(sizing, "load.keeps_up"), row.get("keeps_up"))


def check_rates(corpus: Path, row: Row) -> Iterator[Check]:
    options = row["options"]
    return check_speed(
        corpus, row, CACHED_BARS if options.get("cached_tokens") else RATE_BARS if "rate" in options else ()
    )


PARTS: dict[str, Callable[[Path, Row], Iterator[Check]]] = {
    "configs": check_configs,
    "tail": check_configs,
    "cards": check_cards,
    "weights": check_weights,
    "gguf": check_gguf,
    "bytes": check_bytes,
    "quants": check_quants,
    "engines": check_engines,
    "starts": check_starts,
    "fresh": check_recent_startups,
    "held_out": check_recent_startups,
    "speed": check_speed,
    "later": partial(check_speed, bars=LATER_BARS),
    "rates": check_rates,
    "host": partial(check_speed, bars=HOST_BARS),
}
