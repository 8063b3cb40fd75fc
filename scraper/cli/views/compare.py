"""The report of `compare`: one row for each kind of GPU."""

import re
from collections import defaultdict
from itertools import filterfalse

from rich.console import Group, RenderableType

from scraper.cli.views.layout import (
    Command,
    Listing,
    Page,
    bullets,
    dollars,
    duration,
    exact,
    figure,
    label,
    plain,
    rounded,
)
from scraper.cli.views.plan import answer, describe_layout, describe_load
from scraper.cli.views.speed import describe_targets
from scraper.plan.answers import Comparison, Plan, Sizing
from scraper.plan.compare import is_usable

_MARKS = {
    "*": "A typical rental price, of {dates}; `size` names its source. Give your own with --price NAME=DOLLARS.",
    "~": "The slow end of the range would miss a target.",
    "x": "No number of these GPUs meets the targets, and the row shows the nearest.",
    "?": "Whether it meets the targets is unknown.",
}


def render_comparison(comparison: Comparison) -> RenderableType:
    usable = [(sizing, sizing.plan) for sizing in comparison.options if sizing.plan and is_usable(sizing)]
    first = comparison.options[0]
    headers = ("Tok/s", "TTFT", "An hour", "1M out")
    listing = Listing(figure("GPU", justify="left"), figure("GPUs"), label("Replicas"), *map(figure, headers))
    is_one_precision = len({sizing.precision for sizing, _ in usable}) == 1
    for sizing, plan in usable:
        layout = describe_layout(plan, plan.engine).replace("replicas of", "x") + (
            "" if is_one_precision else f", {sizing.precision}"
        )
        listing.add_row(f"{_name(sizing)} {_target_mark(sizing)}", exact(plan.gpus), layout, *_figures(sizing))
    sources = " ".join(each.cost.typical_price_source or "" for each, _ in usable if each.cost).strip()
    dates = " or ".join(sorted(set(re.findall(r"\d{4}-\d\d-\d\d", sources))))
    marks = {_target_mark(sizing) for sizing, _ in usable} | ({"*"} if sources else set())
    legend = [f"{mark} {text.format(dates=dates)}" for mark, text in _MARKS.items() if mark in marks]
    legend.insert(
        0, "Tok/s is for each user, TTFT is the time to the first token, and 1M out is a million output tokens."
    )
    refused: dict[str, list[str]] = defaultdict(list)
    for sizing in filterfalse(is_usable, comparison.options):
        refused[sizing.unloadable_reason or answer(sizing)].append(_name(sizing))
    others = [f"{', '.join(names)}: {reason}" for reason, names in refused.items()]
    return Page(
        plain(_heading(first), "bold"),
        listing if usable else None,
        Group(*(plain(line, "dim") for line in legend)) if usable else None,
        bullets(others) if others else None,
        *(_first_command(*usable[0]) if usable else ()),
    )


def _heading(sizing: Sizing) -> str:
    speed, targets = sizing.speed, sizing.targets
    request = f", with requests of {speed.input_tokens:,} tokens in and {speed.output_tokens:,} out" if speed else ""
    wanted = f" The aim is {describe_targets(targets)}." if targets else ""
    return f"{sizing.id} ({sizing.precision}) for {describe_load(sizing)}{request}.{wanted}"


def _name(sizing: Sizing) -> str:
    cards = (sizing.hardware or "").partition(" with ")[0]
    return cards if " + " in cards or sizing.gpu is None else sizing.gpu.name


def _target_mark(sizing: Sizing) -> str:
    targets = sizing.targets
    if targets is None or targets.met_at_slow_end:
        return ""
    return {True: "~", None: "?", False: "x"}[targets.met]


def _figures(sizing: Sizing) -> list[str]:
    speed, cost = sizing.speed, sizing.cost
    wait, a_million = speed and speed.time_to_first_token_seconds, cost and cost.dollars_per_million_output_tokens
    mark = "*" if cost and cost.typical_price_source else ""
    return [
        rounded(speed.tokens_per_second_per_user.expected) if speed else "unknown",
        duration(wait.expected) if wait else "unknown",
        dollars(cost.dollars_per_hour) + mark if cost else "no price",
        dollars(a_million) + mark if a_million else "",
    ]


def _first_command(sizing: Sizing, plan: Plan) -> list[RenderableType | Command | None]:
    times = f", run {plan.replicas:,} times" if plan.replicas > 1 else ""
    return [
        plain(f"The command for {sizing.hardware}{times}. `size` with that --gpu gives the ranges and the memory."),
        Command(plan.command),
        bullets(sizing.warnings) if sizing.warnings else None,
    ]
