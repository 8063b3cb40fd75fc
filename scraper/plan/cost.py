"""What a plan costs to rent, and what the same requests cost at a provider."""

from scraper.common.quantities import HOURS_IN_A_MONTH
from scraper.plan.answers import Cost, HostedCost, Load
from scraper.plan.core.candidate import Candidate
from scraper.schema.record import Record

_SECONDS_IN_A_MONTH = HOURS_IN_A_MONTH * 3600


def describe_cost(record: Record, candidate: Candidate, load: Load | None) -> Cost | None:
    request, hardware = candidate.request, candidate.request.hardware
    price = request.price or hardware.typical_price
    if price is None:
        return None
    hourly, speed = price * candidate.gpus, candidate.speed
    return Cost(
        dollars_per_hour=round(hourly, 6),
        dollars_per_month=round(hourly * HOURS_IN_A_MONTH, 6),
        dollars_per_million_output_tokens=1e6 * hourly / 3600 / speed.tokens_per_second.expected if speed else None,
        hosted=load and _cheapest_hosted(record, candidate, load, hourly),
        dollars_per_gpu_hour=price,
        typical_price_source=None if request.price else hardware.gpu.price_source,
    )


def _cheapest_hosted(record: Record, candidate: Candidate, load: Load, dollars_per_hour: float) -> HostedCost | None:
    lengths, offers = candidate.lengths, []
    longest = lengths.context if candidate.request.context else lengths.input + lengths.output
    for each in record.hosted or ():
        prompt, answer = each.input_dollars_per_million_tokens, each.output_dollars_per_million_tokens
        # A price of nothing is a trial or a gap in the listing, which no service can count on.
        if prompt is not None and answer is not None and prompt + answer and (each.max_context or longest) >= longest:
            offers.append(((prompt * lengths.input + answer * lengths.output) / 1e6, each.provider))
    if not offers:
        return None
    dollars_per_request, provider = min(offers)
    return HostedCost(
        provider=provider,
        dollars_per_month=dollars_per_request * load.requests_per_second * _SECONDS_IN_A_MONTH,
        break_even_requests_per_second=dollars_per_hour / 3600 / dollars_per_request,
    )
