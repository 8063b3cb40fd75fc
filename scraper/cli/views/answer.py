"""The sentences that open a report. The first is true by itself, and starts with no if that is the answer."""

from scraper.cli.views.layout import counted, dollars, duration, metric, requests_a_second, rounded
from scraper.cli.views.plan import describe_layout, describe_setup
from scraper.plan.answers import Fit, Plan, Sizing, Targets
from scraper.plan.core.candidate import MAX_LOAD
from scraper.plan.core.speed import Speed
from scraper.plan.ranking import READING_SPEED

_LIMITS = {
    "bandwidth": "memory bandwidth",
    "arithmetic": "arithmetic",
    "links": "the links between GPUs",
    "cache": "the cache's room, so users wait",
}


def answer(sizing: Sizing) -> str:
    gpu, fit, plan, load = sizing.gpu, sizing.fit, sizing.plan, _held_load(sizing)
    if sizing.unloadable_reason and gpu:
        fits = f" By memory alone, it {'fits' if fit.fits else 'does not fit'}." if fit and fit.fits is not None else ""
        return f"No, {sizing.id} won't start on {sizing.hardware} for {load}. {sizing.unloadable_reason}{fits}"
    if gpu is None and sizing.total_bytes:
        return f"{sizing.id} needs about {metric(sizing.total_bytes, 'B')} for {load}."
    if gpu is None or fit is None:
        unknown = "cache" if sizing.weight_bytes else "weights"
        return f"{sizing.id} can't be sized in full, as the size of its {unknown} is unknown."
    if fit.max_batch is None:
        least = f"{fit.gpus_for_weights:,} x {gpu.name}"
        return f"{sizing.id} needs at least {least} for its weights; its cache is unknown, so there is no plan."
    if not (plan and plan.fits):
        return f"No, {sizing.id} {_misfit(sizing, fit)}."
    return " ".join(filter(None, _with_plan(sizing, plan, fit)))


def describe_targets(targets: Targets) -> str:
    speed = f"{targets.min_speed:g} tokens a second for each user" if targets.min_speed else None
    wait = f"a first token within {duration(targets.max_ttft)}" if targets.max_ttft else None
    return " and ".join(filter(None, [speed, wait]))


def describe_request(speed: Speed) -> str:
    cached = f" ({speed.cached_tokens:,} cached)" if speed.cached_tokens else ""
    return f"{speed.input_tokens:,} tokens in{cached} and {speed.output_tokens:,} out"


def describe_load(sizing: Sizing) -> str:
    """With the request that was timed, if one was."""
    if sizing.speed is None:
        return _held_load(sizing)
    if sizing.rate:
        return f"{requests_a_second(sizing.rate)} of {describe_request(sizing.speed)}"
    return f"{counted(sizing.batch, 'user')} with requests of {describe_request(sizing.speed)}"


def describe_speed(speed: Speed) -> str:
    wait = speed.time_to_first_token_seconds
    first_token = f" and a first token in {duration(wait.expected)}" if wait else ""
    return f"{rounded(speed.tokens_per_second_per_user.expected)} tokens a second{first_token}"


def conditions(sizing: Sizing, plan: Plan) -> str:
    """What a yes depends on."""
    made = [f"once you have made its {sizing.precision} weights"] if plan.must_be_made else []
    loads = ["if the engine can load it"] if plan.support != "native" else []
    return f", {' and '.join(made + loads)}" if made or loads else ""


def _held_load(sizing: Sizing) -> str:
    who = requests_a_second(sizing.rate) if sizing.rate else counted(sizing.batch, "user")
    return f"{who} at {counted(sizing.tokens_per_user, 'token')}"


def _with_plan(sizing: Sizing, plan: Plan, fit: Fit) -> list[str | None]:
    targets, speed, load = sizing.targets, sizing.speed, sizing.load
    where, timed = f"{sizing.hardware} ({describe_setup(plan)})", describe_load(sizing)
    if load and load.keeps_up is False:
        most = f"It answers about {rounded(load.max_requests_per_second)} a second at most."
        return [f"No, {sizing.id} can't keep up with {timed} on {where}.", most]
    if targets and speed and targets.met is False:
        return [*_missed_targets(sizing, targets, speed, where), _idle_gpus(plan)]
    provided = conditions(sizing, plan)
    if targets and targets.met:
        first = f"{sizing.id} should give {describe_targets(targets)} on {where}, for {timed}{provided}."
    elif load and load.keeps_up:
        first = f"{sizing.id} keeps up with {timed} on {where}{_slowness(speed)}{provided}."
    else:
        more = (
            f"room for {plan.max_batch - sizing.batch:,} more" if plan.max_batch > sizing.batch else "no room for more"
        )
        room = "" if sizing.rate else f", with {more}"
        first = f"{sizing.id} fits on {where} for {_held_load(sizing)}{room}{_slowness(speed)}{provided}."
    is_unchecked = (targets and targets.met is None) or (sizing.rate and not load)
    asked = f"gives {describe_targets(targets)}" if targets else "keeps up"
    fewer = fit.gpus_needed and fit.gpus_needed < plan.gpus and f"{counted(fit.gpus_needed, 'GPU')} would do."
    return [
        first,
        f"Whether it {asked} is unknown." if is_unchecked else None,
        _headroom(sizing),
        _slow_end(targets, plan) if targets and targets.met else None,
        _idle_gpus(plan),
        fewer or None,
        monthly_cost(sizing) if sizing.rate else None,
    ]


def _missed_targets(sizing: Sizing, targets: Targets, speed: Speed, where: str) -> list[str]:
    wanted = f"{describe_targets(targets)}, for {describe_load(sizing)}"
    if not (targets.best and sizing.gpu):
        return [
            f"No, {sizing.id} on {where} can't give {wanted}.",
            f"It gives {describe_speed(speed)}, limited by {_LIMITS[speed.limit]}.",
        ]
    in_layout = " in this layout" if targets.is_count_fixed else ""
    return [
        f"No number of {sizing.gpu.name} GPUs{in_layout} lets {sizing.id} give {wanted}.",
        f"With a replica to itself, a request gets {describe_speed(targets.best)},",
        f"limited by {_LIMITS[targets.best.limit]}.",
        f"The plan below only holds the load: {where}, at {describe_speed(speed)}.",
    ]


def _slowness(speed: Speed | None) -> str:
    each = speed.tokens_per_second_per_user.expected if speed else READING_SPEED
    return f", but at only {rounded(each)} tokens a second for each user" if each < READING_SPEED else ""


def _headroom(sizing: Sizing) -> str | None:
    if not (sizing.load and sizing.load.keeps_up):
        return None
    most = sizing.load.max_requests_per_second
    share = sizing.load.requests_per_second / most
    risk = f" Above {MAX_LOAD:.0%}, a burst makes long queues." if round(share, 6) > MAX_LOAD else ""
    return f"The load is {share:.0%} of the {rounded(most)} a second that it can answer.{risk}"


def _slow_end(targets: Targets, plan: Plan) -> str | None:
    if targets.met_at_slow_end:
        return None
    if targets.gpus_at_slow_end and targets.gpus_at_slow_end > plan.gpus:
        return f"To meet that at the slow end of our range too, it takes {targets.gpus_at_slow_end:,} GPUs."
    return "It would miss that at the slow end of our range."


def _idle_gpus(plan: Plan) -> str | None:
    idle = f"{plan.idle_gpus:,} of your {plan.gpus + plan.idle_gpus:,} GPUs"
    return f"It leaves {idle} idle, as no layout on all of them does as well." if plan.idle_gpus else None


def monthly_cost(sizing: Sizing) -> str | None:
    if sizing.cost is None:
        return None
    hosted = sizing.cost.hosted
    elsewhere = f", and {hosted.provider} would charge {dollars(hosted.dollars_per_month)}" if hosted else ""
    return f"It costs {dollars(sizing.cost.dollars_per_month)} a month{elsewhere}."


def _misfit(sizing: Sizing, fit: Fit) -> str:
    plan = sizing.plan
    how = f" ({describe_layout(plan, plan.engine)})" if plan and plan.gpus > 1 else ""
    misfit = f"does not fit on {sizing.hardware}{how} for {_held_load(sizing)}"
    if fit.gpus_needed:
        return f"{misfit}; it takes {counted(fit.gpus_needed, 'GPU')}"
    if plan:
        return f"{misfit}; leave out the layout to have one chosen"
    return f"{misfit} in any layout" if fit.gpu_count > 1 else misfit
