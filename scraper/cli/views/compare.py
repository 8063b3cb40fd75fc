"""The report of `compare`: one row for each kind of GPU."""

import re
from collections import defaultdict
from itertools import filterfalse

from rich.console import Group, RenderableType

from scraper.cli.views.answer import answer, conditions, describe_load, describe_speed, describe_targets, monthly_cost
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
from scraper.cli.views.plan import describe_layout
from scraper.plan.answers import Comparison, Plan, Sizing
from scraper.plan.compare import is_fast_enough, is_practical, is_usable
from scraper.plan.ranking import MAX_USUAL_TTFT, READING_SPEED

_MARKS = {
    "*": "A typical rental price, of {dates}; `size` names its source. Give your own with --price NAME=DOLLARS.",
    "~": "The slow end of the range would miss a target.",
    "x": "These GPUs don't meet the targets or keep up, and the row only holds the load.",
    "?": "Whether it meets the targets is unknown.",
    "!": "Less practical: it takes several machines of desktop cards, several llama.cpp servers, "
    f"or over {MAX_USUAL_TTFT} s for a first token.",
}
# A dearer row with over so many GPUs, and over so many times those of the first, is no choice for anybody.
_MAX_LISTED_GPUS, _MAX_LISTED_RATIO = 64, 4
_OWN_CAPABILITY = re.compile(r", and the .+? has \d+\.\d")

_Row = tuple[Sizing, Plan]


def render_comparison(comparison: Comparison) -> RenderableType:
    usable = [(sizing, sizing.plan) for sizing in comparison.options if sizing.plan and is_usable(sizing)]
    first = comparison.options[0]
    left_out: dict[str, list[str]] = defaultdict(list)
    rows = []
    for sizing, plan in usable:
        if reason := _why_unsuitable(sizing, plan, first):
            left_out[reason].append(_name(sizing))
        else:
            rows.append((sizing, plan))
    for sizing in filterfalse(is_usable, comparison.options):
        left_out[_why_unusable(sizing)].append(_name(sizing))
    return Page(
        plain(_heading(first, comparison.options), "bold"),
        *(_table(rows) if rows else ()),
        bullets(f"{', '.join(names)}: {reason}" for reason, names in left_out.items()) if left_out else None,
        *(_first_command(*rows[0]) if rows else ()),
        bullets(first.suggestions) if first.suggestions else None,
    )


def _why_unsuitable(sizing: Sizing, plan: Plan, first: Sizing) -> str | None:
    """If even the first is too slow, the rows show how near each comes."""
    if is_fast_enough(first) and not is_fast_enough(sizing):
        if (mark := _target_mark(sizing)) in ("x", "?"):
            return "Too slow for the targets or the rate." if mark == "x" else None
        return f"Under {READING_SPEED} tokens a second for each user. With --min-speed, more GPUs may reach that."
    if first.plan and plan.gpus > (most := max(_MAX_LISTED_GPUS, _MAX_LISTED_RATIO * first.plan.gpus)):
        return f"It takes over {most:,} of them."
    return None


def _why_unusable(sizing: Sizing) -> str:
    """Without the GPU's name, so that those with one reason share a line."""
    if sizing.unloadable_reason:
        return _OWN_CAPABILITY.sub("", sizing.unloadable_reason)
    return "It does not fit." if sizing.fit and sizing.fit.fits is False else answer(sizing)


def _table(rows: list[_Row]) -> list[RenderableType]:
    has_rate = rows[0][0].rate is not None
    headers = ("Tok/s", "TTFT", "Max req/s" if has_rate else "Req/s", "An hour", "A month", "1M out")
    listing = Listing(figure("GPU", justify="left"), figure("GPUs"), label("Replicas"), *map(figure, headers))
    is_one_precision = len({sizing.precision for sizing, _ in rows}) == 1
    for sizing, plan in rows:
        layout = describe_layout(plan, plan.engine).replace("replicas of", "x")
        layout += "" if is_one_precision else f", {sizing.precision}"
        listing.add_row(f"{_name(sizing)} {_marks(sizing)}", exact(plan.gpus), layout, *_figures(sizing))
    sources = " ".join(each.cost.typical_price_source or "" for each, _ in rows if each.cost).strip()
    dates = " or ".join(sorted(set(re.findall(r"\d{4}-\d\d-\d\d", sources))))
    marks = {mark for sizing, _ in rows for mark in _marks(sizing)} | ({"*"} if sources else set())
    legend = ["Tok/s is for each user, TTFT is the time to the first token, and 1M out is a million output tokens."]
    legend += [f"{mark} {text.format(dates=dates)}" for mark, text in _MARKS.items() if mark in marks]
    return [listing, Group(*(plain(line, "dim") for line in legend))]


def _heading(first: Sizing, options: list[Sizing]) -> str:
    speed, targets, plan = first.speed, first.targets, first.plan
    if len(options) == 1 or {"weights", "cache"} & first.unknown.keys():
        return answer(first)
    model, load = f"{first.id} ({first.precision})", describe_load(first)
    aim = f", with {describe_targets(targets)}" if targets else ""
    if not (plan and is_usable(first)):
        return f"None of these GPUs runs {model} for {load}."
    if _target_mark(first) == "x":
        return f"None of these GPUs serves {model} for {load}{aim}."
    if not (speed and first.cost):
        return answer(first)
    if not is_fast_enough(first):
        aim += f", but at under {READING_SPEED} tokens a second for each user"
    elif not (targets and targets.min_speed):
        aim += ", at reading speed"
    is_undercut = any(
        each.cost.dollars_per_hour < first.cost.dollars_per_hour
        for each in options
        if each.cost and is_usable(each) and is_fast_enough(each)
    )
    cheapest = "cheapest practical one" if is_undercut else "cheapest"
    choice = f"Of these plans, {first.hardware} is the {cheapest} that serves {model} for {load}{aim}"
    return f"{choice}{conditions(first, plan)}. It gives {describe_speed(speed)}. {monthly_cost(first)}"


def _name(sizing: Sizing) -> str:
    cards = (sizing.hardware or "").partition(" with ")[0]
    return cards if " + " in cards or sizing.gpu is None else sizing.gpu.name


def _marks(sizing: Sizing) -> str:
    return _target_mark(sizing) + ("" if is_practical(sizing) else "!")


def _target_mark(sizing: Sizing) -> str:
    targets = sizing.targets
    if sizing.load and sizing.load.keeps_up is False:
        return "x"
    if targets is None or targets.met_at_slow_end:
        return ""
    return {True: "~", None: "?", False: "x"}[targets.met]


def _figures(sizing: Sizing) -> list[str]:
    speed, cost, load = sizing.speed, sizing.cost, sizing.load
    wait, a_million = speed and speed.time_to_first_token_seconds, cost and cost.dollars_per_million_output_tokens
    mark = "*" if cost and cost.typical_price_source else ""
    return [
        rounded(speed.tokens_per_second_per_user.expected) if speed else "unknown",
        duration(wait.expected) if wait else "unknown",
        rounded(load.max_requests_per_second if sizing.rate else load.requests_per_second) if load else "unknown",
        dollars(cost.dollars_per_hour) + mark if cost else "no price",
        dollars(cost.dollars_per_month) + mark if cost else "",
        dollars(a_million) + mark if a_million else "",
    ]


def _first_command(sizing: Sizing, plan: Plan) -> list[RenderableType | Command | None]:
    times = f", run {plan.replicas:,} times" if plan.replicas > 1 else ""
    return [
        plain(f"The command for {sizing.hardware}{times}. `size` with that --gpu gives the ranges and the memory."),
        Command(plan.command),
        bullets(sizing.warnings) if sizing.warnings else None,
    ]
