"""The speed that an engine is expected to reach when each user sends a new request as soon as the last is answered."""

from math import ceil, log
from typing import Literal, NamedTuple

from scraper.plan.core.step_time import CONSTANTS, Batch, Constants, StepTimer, constants_for
from scraper.plan.placement import Lengths, Placement
from scraper.schema.base import JsonObject

Limit = Literal["bandwidth", "arithmetic", "links", "cache"]


class Estimate(JsonObject):
    """A figure with the range in which most measurements fall."""

    expected: float
    low: float
    high: float


class Speed(JsonObject):
    """Expected speeds for one size of request."""

    input_tokens: int
    """The prompt that the figures are for."""
    output_tokens: int
    """The answer that they are for."""
    tokens_per_second_per_user: Estimate
    """How fast one user's answer arrives after its first token."""
    tokens_per_second: Estimate
    """Output tokens of all the users together."""
    prompt_tokens_per_second: Estimate | None
    """For one prompt on idle devices, or null if their peak arithmetic is unknown."""
    time_to_first_token_seconds: Estimate | None
    """With all the users active, or null for the same reason."""
    limit: Limit
    """What limits the speed most."""


class Prediction(NamedTuple):
    """The expected figures, before their ranges."""

    tokens_per_second_per_user: float
    tokens_per_second: float
    prompt_tokens_per_second: float
    time_to_first_token_seconds: float
    limit: Limit
    max_speedup: float  # if decoding took no more than reading memory at its full bandwidth
    uses_host: bool
    widening: float  # the power of the token rates' spreads: they vary more where others' prompts take much of the time


def estimate_speed(placement: Placement, replicas: int, users: int, room: int, lengths: Lengths) -> Speed | None:
    """`room` is the sequences that one data-parallel rank's cache holds. None if a bandwidth is unknown."""
    if any(load.device.bandwidth_gbs is None for load in placement.loads):
        return None
    expected = predict(placement, replicas, users, room, lengths, CONSTANTS)
    constants = constants_for(placement, placement.loads[-1 if expected.uses_host else 0], CONSTANTS)
    has_peaks = all(load.is_host or load.device.bf16_tflops for load in placement.loads)
    is_tested = has_peaks and expected.limit != "cache" and is_like_the_measurements(placement)
    widening = 1 if is_tested else constants["untested_spread_power"]

    def ranged(figure: float, name: str, *, is_token_rate: bool = False) -> Estimate:
        spread = constants[name] ** (max(widening, expected.widening) if is_token_rate else widening)
        max_speedup = expected.max_speedup if is_token_rate else spread
        return Estimate(expected=figure, low=figure / spread, high=figure * min(spread, max_speedup))

    prompt = ranged(expected.prompt_tokens_per_second, "prompt_spread")
    wait = ranged(expected.time_to_first_token_seconds, "first_token_spread" if users > replicas else "prompt_spread")
    return Speed(
        input_tokens=lengths.input,
        output_tokens=lengths.output,
        tokens_per_second_per_user=ranged(expected.tokens_per_second_per_user, "user_spread", is_token_rate=True),
        tokens_per_second=ranged(expected.tokens_per_second, "total_spread", is_token_rate=True),
        prompt_tokens_per_second=prompt if has_peaks else None,
        time_to_first_token_seconds=wait if has_peaks else None,
        limit=expected.limit,
    )


def is_like_the_measurements(placement: Placement) -> bool:
    """Few or none of them have several machines, data parallelism, an overlapped pipeline or all-reduces over PCIe."""
    layout, first = placement.layout, placement.loads[0]
    return (
        (first.is_host or first.device.vendor in ("nvidia", "amd", "apple"))
        and layout.gpus <= first.device.gpus_per_node
        and layout.dp == 1
        and (layout.pp == 1 or not constants_for(placement, first, CONSTANTS)["overlaps_stages"])
        and (layout.tp == 1 or first.device.link in ("nvlink", "xgmi"))
    )


def predict(
    placement: Placement, replicas: int, users: int, room: int, lengths: Lengths, constants: Constants
) -> Prediction:
    timer, dp = StepTimer(placement, lengths, constants), placement.layout.dp
    stages = placement.layout.pp if timer.constants["overlaps_stages"] else 1
    output, chunks = max(1, lengths.output), ceil(lengths.input / placement.batched_tokens)
    chunk = lengths.input / chunks

    # Data-parallel ranks and pipeline stages each work on a batch of their own, and move in step.
    # A step reads only so many prompt tokens, which limits the sequences that can be kept decoding, as the cache does.
    wanted = max(1, users / replicas)
    admitted = min(wanted, 1 + dp * stages * output * placement.batched_tokens / lengths.input)
    running = min(admitted, dp * room)
    batches = min(running, dp * stages)
    sequences, ranks = running / batches, min(running, dp)
    prompt_chance = min(1, sequences * chunks / output)
    prompts_at_once = batches * prompt_chance / (1 - (1 - prompt_chance) ** batches)

    decode = timer.step(Batch(sequences, 0, sequences * ranks))
    shared = timer.step(Batch(sequences, chunk, sequences * ranks + chunk * min(prompts_at_once, dp)))
    alone = timer.step(Batch(0, chunk, chunk))
    prompt_steps = (chunks + stages - 1) / stages  # a prompt's chunks follow each other through the stages

    # Each other user's prompt holds this request up once: a few before its first token, and the rest while it decodes.
    delays, delay = (running - 1) / prompts_at_once, chunks * (shared.seconds - decode.seconds)
    delays_before = timer.constants["queue_share"] * log(1 + delays)
    own_prompt = prompt_steps * (shared.seconds if running > 1 else alone.seconds)
    start = len(placement.profile.layers) * timer.constants["start_layer_us"] * 1e-6
    first_token = start + own_prompt + delays_before * delay
    token = decode.seconds + (delays - delays_before) * delay / output
    request = first_token + output * token

    prompt_share = min(1, (delays + 1) * chunks / output) if running > 1 else 0
    times: dict[Limit, float] = {
        "bandwidth": decode.bandwidth + prompt_share * (shared.bandwidth - decode.bandwidth),
        "arithmetic": decode.arithmetic + prompt_share * (shared.arithmetic - decode.arithmetic),
        "links": decode.links + prompt_share * (shared.links - decode.links),
    }
    return Prediction(
        tokens_per_second_per_user=1 / token,
        tokens_per_second=users / wanted * running * output / request,
        prompt_tokens_per_second=lengths.input / (prompt_steps * alone.seconds),
        time_to_first_token_seconds=first_token + (wanted / running - 1) * request,
        limit="cache" if wanted > dp * room else max(times, key=times.__getitem__),
        max_speedup=token / (decode.bandwidth * timer.constants["bandwidth_share"] or token),
        uses_host=timer.host is not None,
        widening=1 + 2 * (1 - decode.seconds / token),
    )
