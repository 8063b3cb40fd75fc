"""Expected speed, targets and cost in the report of `size`."""

from collections.abc import Callable

from rich.console import RenderableType

from scraper.cli.views.layout import (
    Listing,
    bar,
    counted,
    dollars,
    duration,
    exact,
    figure,
    label,
    plain,
    rounded,
    section,
)
from scraper.plan.answers import Sizing, Targets
from scraper.plan.core.speed import Estimate

LIMITS = {
    "bandwidth": "memory bandwidth",
    "arithmetic": "arithmetic",
    "links": "the links between GPUs",
    "cache": "the cache's room, so users wait",
}


def describe_targets(targets: Targets) -> str:
    speed = f"{targets.min_speed:g} tokens a second for each user" if targets.min_speed else None
    wait = f"a first token within {duration(targets.max_ttft)}" if targets.max_ttft else None
    return " and ".join(filter(None, [speed, wait]))


def targets_verdict(sizing: Sizing) -> str | None:
    targets, speed = sizing.targets, sizing.speed
    if targets is None or not (sizing.plan and sizing.plan.fits):
        return None
    wanted = describe_targets(targets)
    if targets.met is None or speed is None:
        return f"Whether it gives {wanted} is unknown."
    if targets.met:
        doubt = "" if targets.met_at_slow_end else ", but would miss it at the slow end of the range"
        return f"It is expected to meet the aim of {wanted}{doubt}."
    wait = speed.time_to_first_token_seconds
    best = f"{rounded(speed.tokens_per_second_per_user.expected)} tokens a second"
    best += f" and a first token in {duration(wait.expected)}" if wait else ""
    scope = "These GPUs can't give" if targets.is_count_fixed else "No number of these GPUs gives"
    return f"{scope} {wanted}: the best is {best}, limited by {LIMITS[speed.limit]}."


def speed_and_cost(sizing: Sizing) -> RenderableType | None:
    speed, cost = sizing.speed, sizing.cost
    if speed is None:
        return None
    listing = Listing(label(), figure(), label(style="dim"))

    def add(name: str, estimate: Estimate | None, show: Callable[[float], str] = rounded) -> None:
        if estimate:
            listing.add_row(
                name, plain(show(estimate.expected), "bold"), f"{show(estimate.low)} to {show(estimate.high)}"
            )

    add("Tokens a second for each user", speed.tokens_per_second_per_user)
    add("Tokens a second in all", speed.tokens_per_second if sizing.batch > 1 else None)
    add("Time to first token", speed.time_to_first_token_seconds, duration)
    add("Prompt tokens a second", speed.prompt_tokens_per_second)
    if cost:
        origin = "a typical price" if cost.typical_price_source else "as given"
        listing.add_row(
            "Cost an hour", dollars(cost.dollars_per_hour), f"{dollars(cost.dollars_per_gpu_hour)} a GPU, {origin}"
        )
    if cost and cost.dollars_per_million_output_tokens:
        busy = f"with {counted(sizing.batch, 'user')} active all the time"
        listing.add_row("Cost of a million output tokens", dollars(cost.dollars_per_million_output_tokens), busy)
    return section(f"Expected speed for {speed.input_tokens:,} tokens in and {speed.output_tokens:,} out", listing)


def speed_chart(sizing: Sizing) -> RenderableType | None:
    points = sizing.speed_by_users
    if not points:
        return None
    headers = figure("Users"), figure("Each"), label(), figure("In all"), label(), figure("First token")
    listing = Listing(*headers, label("Limit"))
    fastest, most = (
        max(each.tokens_per_second_per_user for each in points),
        max(each.tokens_per_second for each in points),
    )
    for point in points:
        each, total, wait = point.tokens_per_second_per_user, point.tokens_per_second, point.time_to_first_token_seconds
        cells = (
            rounded(each),
            bar(each, fastest),
            rounded(total),
            bar(total, most),
            duration(wait) if wait else "unknown",
        )
        listing.add_row(exact(point.users), *cells, point.limit, style="bold" if point.users == sizing.batch else None)
    return section("Tokens a second as users grow", listing)
