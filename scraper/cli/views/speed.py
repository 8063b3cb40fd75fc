"""Expected speed, targets and cost in the report of `size`."""

from collections.abc import Callable

from rich.console import RenderableType

from scraper.cli.views.answer import describe_request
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
from scraper.common.quantities import HOURS_IN_A_MONTH
from scraper.plan.answers import Cost, Sizing
from scraper.plan.core.speed import Estimate


def speed_and_cost(sizing: Sizing) -> RenderableType | None:
    speed, cost = sizing.speed, sizing.cost
    if speed is None:
        return None
    listing = Listing(label(), figure(), label(style="dim"))

    def add(name: str, estimate: Estimate | None, show: Callable[[float], str] = rounded) -> None:
        if estimate:
            spread = f"{show(estimate.low)} to {show(estimate.high)}" if estimate.low < estimate.high else ""
            listing.add_row(name, plain(show(estimate.expected), "bold"), spread)

    add("Tokens a second for each user", speed.tokens_per_second_per_user)
    add("Tokens a second in all", speed.tokens_per_second if sizing.batch > 1 else None)
    add("Time to first token", speed.time_to_first_token_seconds, duration)
    add("Prompt tokens a second", speed.prompt_tokens_per_second)
    if load := sizing.load:
        most = f"{rounded(load.max_requests_per_second)} at most"
        under_way = f", with {sizing.batch:,} under way" if load.keeps_up else ""
        listing.add_row("Requests a second", plain(rounded(load.requests_per_second), "bold"), most + under_way)
    if cost:
        _add_costs(listing, sizing, cost)
    return section(f"Expected speed for {describe_request(speed)}", listing)


def _add_costs(listing: Listing, sizing: Sizing, cost: Cost) -> None:
    origin = "a typical price" if cost.typical_price_source else "as given"
    listing.add_row(
        "Cost an hour", dollars(cost.dollars_per_hour), f"{dollars(cost.dollars_per_gpu_hour)} a GPU, {origin}"
    )
    if cost.dollars_per_million_output_tokens:
        busy = "at this rate" if sizing.rate else f"with {counted(sizing.batch, 'user')} active"
        listing.add_row(
            "Cost of a million output tokens", dollars(cost.dollars_per_million_output_tokens), f"{busy} all the time"
        )
    listing.add_row("Cost a month", dollars(cost.dollars_per_month), f"for {HOURS_IN_A_MONTH} hours")
    if (hosted := cost.hosted) and sizing.load:
        cached = ", with no discount for cached tokens" if sizing.speed and sizing.speed.cached_tokens else ""
        listing.add_row("The same requests, hosted", dollars(hosted.dollars_per_month), f"at {hosted.provider}{cached}")
        even = hosted.break_even_requests_per_second
        reach = ", which these GPUs can't answer" if even > sizing.load.max_requests_per_second else ""
        listing.add_row("Your own is cheaper from", rounded(even), f"requests a second{reach}")


def speed_chart(sizing: Sizing) -> RenderableType | None:
    points = sizing.speed_by_users
    if not points:
        return None
    headers = (
        figure("Users"),
        figure("Each"),
        label(),
        figure("In all"),
        label(),
        figure("Requests/s"),
        figure("First token"),
    )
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
            rounded(point.requests_per_second),
            duration(wait) if wait else "unknown",
        )
        listing.add_row(exact(point.users), *cells, point.limit, style="bold" if point.users == sizing.batch else None)
    return section("Tokens a second as users grow", listing)
