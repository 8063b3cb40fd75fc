"""One model and workload on several kinds of GPU."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from scraper.common.errors import UsageError
from scraper.common.quantities import read_dollars
from scraper.common.text import printable
from scraper.plan.answers import Comparison, Sizing
from scraper.plan.devices.catalog import known_gpus
from scraper.plan.devices.hardware import read_gpus
from scraper.plan.engine_facts import ENGINE_FACTS
from scraper.plan.model import Source
from scraper.plan.ranking import MAX_USUAL_TTFT, READING_SPEED
from scraper.plan.request import OptionValue, Request
from scraper.plan.size import size_model

Prices = Mapping[str, float | str] | Sequence[str] | None  # by name, or each as NAME=DOLLARS
_Keywords = Mapping[str, OptionValue]


def requests_for(named: Sequence[_Keywords], shared: _Keywords, prices: Prices) -> list[Request]:
    """One for each GPU that is named, or else for each that has a price."""
    given = _read_prices(prices)
    rentable = [{**shared, "gpu": gpu} for gpu in known_gpus() if gpu.dollars_per_hour or gpu.name in given]
    requests = {request.hardware: request for request in map(Request.of, named or rentable)}
    if unused := given.keys() - {hardware.gpu.name for hardware in requests}:
        raise UsageError(f"--price names the {min(unused)}, which is not among the GPUs to compare")
    return [
        replace(request, price=None if hardware.is_mixed else given.get(hardware.gpu.name))
        for hardware, request in requests.items()
    ]


def _read_prices(prices: Prices) -> dict[str, float]:
    texts = [f"{name}={price}" for name, price in prices.items()] if isinstance(prices, Mapping) else prices or ()
    found: dict[str, float] = {}
    for text in texts if isinstance(texts, list | tuple) else [texts]:
        name, _, dollars = str(text).rpartition("=")
        if len(cards := read_gpus(name) if name else []) != 1:
            raise UsageError(f"--price must name one GPU, as in H100=2.50, not '{printable(str(text), 60)}'")
        price = read_dollars(dollars, "--price")
        if found.setdefault(cards[0].name, price) != price:
            raise UsageError(f"--price gives two prices for the {cards[0].name}")
    return found


def compare_requests(source: Source, requests: Sequence[Request]) -> Comparison:
    return Comparison(options=sorted((size_model(source, request) for request in requests), key=_rank))


def is_usable(sizing: Sizing) -> bool:
    return bool(sizing.plan and sizing.plan.fits and not sizing.unloadable_reason)


def is_fast_enough(sizing: Sizing) -> bool:
    """It meets the targets. Where none is for speed, it is fast enough to read along, as in `fit`."""
    targets, speed = sizing.targets, sizing.speed
    if (targets and not targets.met) or (sizing.load and sizing.load.keeps_up is False):
        return False
    return (
        bool(targets and targets.min_speed) or not speed or speed.tokens_per_second_per_user.expected >= READING_SPEED
    )


def is_practical(sizing: Sizing) -> bool:
    return not (_is_desktop_cluster(sizing) or _starts_late(sizing))


def _is_desktop_cluster(sizing: Sizing) -> bool:
    """It multiplies what is made for one desk: machines of such cards, or servers of such an engine."""
    plan, gpu = sizing.plan, sizing.gpu
    if not (plan and gpu):
        return False
    has_desktop_machines = plan.gpus > gpu.gpus_per_node and not gpu.datacenter
    return has_desktop_machines or (plan.replicas > 1 and not ENGINE_FACTS[plan.engine].for_servers)


def _starts_late(sizing: Sizing) -> bool:
    wait = sizing.speed and sizing.speed.time_to_first_token_seconds
    return bool(wait and wait.expected > MAX_USUAL_TTFT and not (sizing.targets and sizing.targets.max_ttft))


def _rank(sizing: Sizing) -> tuple[float, ...]:
    misses_targets = sizing.targets is not None and not sizing.targets.met
    dollars = sizing.cost.dollars_per_hour if sizing.cost else float("inf")
    gpus = sizing.plan.gpus if sizing.plan else 0
    drawbacks = not is_fast_enough(sizing), _is_desktop_cluster(sizing), _starts_late(sizing)
    return not is_usable(sizing), misses_targets, *drawbacks, dollars, gpus
