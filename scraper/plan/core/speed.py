"""The speed that an engine is expected to reach, for users who never pause or for requests that arrive at a rate."""

from collections.abc import Callable
from functools import cached_property
from math import ceil, inf, log, sqrt
from typing import Literal, NamedTuple

from scraper.plan.core.step_time import CONSTANTS, Batch, Constants, StepTime, StepTimer, constants_for
from scraper.plan.placement import Lengths, Placement
from scraper.schema.base import JsonObject

Limit = Literal["bandwidth", "arithmetic", "links", "cache"]
_MAX_ROOT_STEPS, _ROOT_TOLERANCE = 60, 1e-9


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
    cached_tokens: int
    """Of the prompt, those that the prefix cache holds."""
    tokens_per_second_per_user: Estimate
    """How fast one user's answer arrives after its first token."""
    tokens_per_second: Estimate
    """Output tokens of all the users together."""
    prompt_tokens_per_second: Estimate | None
    """For the uncached part of one prompt on idle devices, or null if their peak arithmetic is unknown."""
    time_to_first_token_seconds: Estimate | None
    """Under the load. Null for the same reason, or if requests arrive faster than they are answered."""
    limit: Limit
    """What limits the speed most."""
    prompt_share: float
    """Of a request's time, the share that goes on reading prompts, its own and those of others."""


class Prediction(NamedTuple):
    """One replica's expected figures, before their ranges."""

    tokens_per_second_per_user: float
    tokens_per_second: float
    prompt_tokens_per_second: float
    time_to_first_token_seconds: float | None  # None if the queue grows without end
    limit: Limit
    max_speedup: float  # if decoding took no more than reading memory at its full bandwidth
    prompt_share: float
    widening: float  # the power of the token rates' spreads, for others' prompts or RAM of unknown bandwidth


class _Steps(NamedTuple):
    """What a request meets while some number of them run."""

    decode: StepTime
    shared: StepTime  # with a chunk of a prompt too
    own_prompt: float  # seconds until its first token, if no other prompt is ahead
    delays: float  # each other request's prompt holds it up once, or several do together
    delay: float  # seconds for each
    seconds: float  # for the whole request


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


class Replica:
    """Times one server, for one size of request."""

    def __init__(self, placement: Placement, room: int, lengths: Lengths, constants: Constants = CONSTANTS) -> None:
        """`room` is the sequences that one data-parallel rank's cache holds."""
        self.placement, self.lengths, self.timer = placement, lengths, StepTimer(placement, lengths, constants)
        self.stages = placement.layout.pp if self.timer.constants["overlaps_stages"] else 1
        self.output, self.chunks = max(1, lengths.output), ceil(lengths.uncached / placement.batched_tokens)
        self.chunk = lengths.uncached / self.chunks
        self.prompt_steps = (self.chunks + self.stages - 1) / self.stages  # chunks follow each other through the stages
        self.idle_prompt = self.prompt_steps * self.timer.step(Batch(0, self.chunk, self.chunk)).seconds
        self.prompts_in_a_step = placement.batched_tokens / lengths.uncached
        # A step reads only so many prompt tokens, which limits the sequences that keep decoding, as the cache does.
        self.room = placement.layout.dp * room
        self.max_running = min(
            self.room, placement.layout.dp * (1 + self.stages * self.output * self.prompts_in_a_step)
        )

    @cached_property
    def max_rate(self) -> float:
        """Requests a second with a full cache."""
        return self.max_running / self._steps(self.max_running).seconds

    def running_at(self, rate: float) -> float:
        """The mean number of requests under way, by Little's law. A new one finds as many there, and joins them."""

        def excess(running: float) -> float:
            return running - rate * self._steps(min(running + 1, self.max_running)).seconds

        return self.max_running if rate >= self.max_rate else _root(excess, 0, self.max_running)

    def for_users(self, users: float) -> Prediction:
        """Each sends a new request as soon as the last is answered."""
        running, constants = min(users, self.max_running), self.timer.constants
        steps = self._steps(running)
        # Requests whose prompts share a step end together, and so the next ones arrive in a wave.
        wave = max(1, self.prompts_in_a_step) ** constants["wave_power"]
        ahead = constants["queue_share"] * wave * log(1 + steps.delays / wave)
        first_token = steps.own_prompt + ahead * steps.delay + (users / running - 1) * steps.seconds
        return self._predict(
            steps, steps.delays - ahead, first_token, running / steps.seconds, is_full=users > self.room
        )

    def at_rate(self, rate: float) -> Prediction:
        """Requests arrive at random, whether or not the others have been answered."""
        if (load := rate / self.max_rate) >= 1:
            steps = self._steps(self.max_running)
            return self._predict(steps, steps.delays, None, self.max_rate, is_full=self.max_running == self.room)
        steps = self._steps(min(self.running_at(rate) + 1, self.max_running))
        # It waits for other prompts as in an M/D/1 queue, and for room as in an M/D/c one, by Sakasegawa's formula.
        busy = steps.delays * steps.delay / steps.seconds
        for_prompts = steps.delay * busy / (2 * (1 - busy))
        for_room = load ** (sqrt(2 * (self.max_running + 1)) - 1) / (2 * (1 - load) * self.max_rate)
        return self._predict(steps, steps.delays, steps.own_prompt + for_prompts + for_room, rate, is_full=False)

    def _steps(self, running: float) -> _Steps:
        """Data-parallel ranks and pipeline stages each work on a batch of their own, and move in step."""
        dp = self.placement.layout.dp
        batches = min(running, dp * self.stages)
        sequences, ranks = running / batches, min(running, dp)
        prompt_chance = min(1, sequences * self.chunks / self.output)
        prompts_at_once = batches * prompt_chance / (1 - (1 - prompt_chance) ** batches)
        decode = self.timer.step(Batch(sequences, 0, sequences * ranks))
        shared = self.timer.step(
            Batch(sequences, self.chunk, sequences * ranks + self.chunk * min(prompts_at_once, dp))
        )
        start = len(self.placement.profile.layers) * self.timer.constants["start_layer_us"] * 1e-6
        own_prompt = start + (self.prompt_steps * shared.seconds if running > 1 else self.idle_prompt)
        delays, delay = (running - 1) / prompts_at_once, self.chunks * (shared.seconds - decode.seconds)
        return _Steps(
            decode, shared, own_prompt, delays, delay, own_prompt + delays * delay + self.output * decode.seconds
        )

    def _predict(
        self, steps: _Steps, delays: float, first_token: float | None, rate: float, *, is_full: bool
    ) -> Prediction:
        """`delays` are those that come while the request decodes."""
        decode, shared = steps.decode, steps.shared
        token = decode.seconds + delays * steps.delay / self.output
        with_prompt = min(1, (steps.delays + 1) * self.chunks / self.output) if steps.delays else 0
        times: dict[Limit, float] = {
            "bandwidth": decode.bandwidth + with_prompt * (shared.bandwidth - decode.bandwidth),
            "arithmetic": decode.arithmetic + with_prompt * (shared.arithmetic - decode.arithmetic),
            "links": decode.links + with_prompt * (shared.links - decode.links),
        }
        max_speedup = token / (decode.bandwidth * self.timer.constants["bandwidth_share"] or token)
        widening = 1 + 2 * (1 - decode.seconds / token)
        if self.timer.is_bandwidth_assumed:
            max_speedup, widening = inf, max(widening, self.timer.constants["untested_spread_power"])
        return Prediction(
            tokens_per_second_per_user=1 / token,
            tokens_per_second=rate * self.output,
            prompt_tokens_per_second=self.lengths.uncached / self.idle_prompt,
            time_to_first_token_seconds=first_token,
            limit="cache" if is_full else max(times, key=times.__getitem__),
            max_speedup=max_speedup,
            prompt_share=1 - self.output * decode.seconds / steps.seconds,
            widening=widening,
        )


def _root(function: Callable[[float], float], low: float, high: float) -> float:
    """By the Illinois method, which takes a quarter of bisection's steps. Its signs at `low` and `high` must differ."""
    other, at_other, last, at_last = low, function(low), high, function(high)
    for _ in range(_MAX_ROOT_STEPS):
        if abs(at_last) <= _ROOT_TOLERANCE * last:
            break
        guess = last - at_last * (last - other) / (at_last - at_other)
        at_guess = function(guess)
        other, at_other = (last, at_last) if at_guess * at_last < 0 else (other, at_other / 2)
        last, at_last = guess, at_guess
    return last


def estimate_speed(replica: Replica, replicas: int, users: int, rate: float | None) -> Speed:
    """At the rate if there is one, and otherwise for the users."""
    placement, lengths = replica.placement, replica.lengths
    each = max(1, users / replicas)
    expected = replica.at_rate(rate / replicas) if rate else replica.for_users(each)
    constants = constants_for(placement, placement.loads[-1 if replica.timer.host else 0], CONSTANTS)
    has_peaks = all(load.is_host or load.device.bf16_tflops for load in placement.loads)
    is_tested = has_peaks and expected.limit != "cache" and is_like_the_measurements(placement)
    widening = 1 if is_tested else constants["untested_spread_power"]

    def ranged(figure: float, name: str, *, is_token_rate: bool = False) -> Estimate:
        spread = constants[name] ** (max(widening, expected.widening) if is_token_rate else widening)
        max_speedup = expected.max_speedup if is_token_rate else spread
        return Estimate(expected=figure, low=figure / spread, high=figure * min(spread, max_speedup))

    total = ranged(
        expected.tokens_per_second * (replicas if rate else users / each), "total_spread", is_token_rate=True
    )
    wait, wait_spread = (
        expected.time_to_first_token_seconds,
        "first_token_spread" if rate or each > 1 else "prompt_spread",
    )
    if rate and wait:  # what arrives is answered
        total = Estimate(expected=total.expected, low=total.expected, high=total.expected)
    return Speed(
        input_tokens=lengths.input,
        output_tokens=lengths.output,
        cached_tokens=lengths.cached,
        tokens_per_second_per_user=ranged(expected.tokens_per_second_per_user, "user_spread", is_token_rate=True),
        tokens_per_second=total,
        prompt_tokens_per_second=ranged(expected.prompt_tokens_per_second, "prompt_spread") if has_peaks else None,
        time_to_first_token_seconds=ranged(wait, wait_spread) if has_peaks and wait else None,
        limit=expected.limit,
        prompt_share=expected.prompt_share,
    )
