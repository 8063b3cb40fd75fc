"""The time of one step of an engine: reading memory, arithmetic, a fixed time for each layer, and the links."""

import json
from importlib.resources import files
from math import log2
from typing import NamedTuple

from scraper.plan.core import work
from scraper.plan.devices.catalog import Gpu
from scraper.plan.devices.host import Host
from scraper.plan.placement import DeviceLoad, Lengths, Placement

Constants = dict[str, dict[str, float]]
# scripts/fit_speed.py writes these, and says what each one means.
CONSTANTS: Constants = json.loads(files(__package__).joinpath("speed.json").read_text(encoding="utf-8"))

_VALUE_BYTES = 2
XGMI_LINKS = 7
KINDS_BY_CAPABILITY = {8: ["hbm"], 9: ["hbm", "hopper"], 10: ["hbm", "blackwell"], 10.3: ["hbm", "blackwell"]}
WIDE_BYTES_PER_FLOP = 0.75  # 12 bits for a weight


class DeviceTime(NamedTuple):
    """The seconds that one device adds to a step, by what they grow with."""

    layers: float
    dense_read: float
    experts_read: float  # if every expert is used
    experts_share: float  # of that, for one token
    cache_read: float  # for each decoding sequence
    sequence_arithmetic: float
    dense_arithmetic: float  # for each token
    expert_arithmetic: float
    prompt_attention: float  # for each token of a prompt
    min_tokens: float  # fewer take as long in the dense matrices
    unpacking_tokens: float  # unpacking the weights takes as long as the arithmetic of so many tokens
    is_host: bool


class Batch(NamedTuple):
    """What one data-parallel rank does in a step."""

    sequences: float  # that each decode one token
    prompt_tokens: float
    routed_tokens: float  # of all the ranks, which share the experts


class StepTime(NamedTuple):
    seconds: float
    bandwidth: float  # these three are parts of it
    arithmetic: float
    links: float


class StepTimer:
    """Times steps of one placement, for one size of request."""

    def __init__(self, placement: Placement, lengths: Lengths, constants: Constants) -> None:
        def timed(load: DeviceLoad, runner: DeviceLoad) -> DeviceTime:
            return _device_time(placement, load, runner.device, lengths, constants_for(placement, runner, constants))

        first, last = placement.loads[0], placement.loads[-1]
        self.constants = constants_for(placement, first, constants)
        self.gpus = [(timed(load, load), count) for load, count in placement.distinct_loads if not load.is_host]
        self.host = timed(last, last) if last.is_host and (work.dense_bytes(last) or work.expert_flops(last)) else None
        self.is_bandwidth_assumed = bool(
            self.host and isinstance(last.device, Host) and last.device.is_bandwidth_assumed
        )
        self.copied = None
        if self.host and self.gpus:
            # Where only a layer's experts are in RAM, the GPU hands over to the CPU and waits for it.
            handovers = sum(count for _, count in work.experts_in(last)) - _layers_with_experts(last)
            self.host = self.host._replace(layers=self.host.layers + handovers * self.constants["handover_us"] * 1e-6)
            # For a prompt, the weights in RAM are copied to the first GPU, which does the arithmetic.
            link_gbs = first.device.link_gbs or self.constants["unknown_link_gbs"]
            link = 1e9 * min(link_gbs, last.device.bandwidth_gbs or 1, self.constants["copy_gbs"])
            reads = work.dense_bytes(last) / link, _all_expert_bytes(last) / link
            self.copied = timed(last, first)._replace(dense_read=reads[0], experts_read=reads[1])
        self.link_latency, self.link_per_token, self.link_per_routed_token = _link_times(placement, self.constants)

    def step(self, batch: Batch) -> StepTime:
        parts = [(_step_on(device, batch), count) for device, count in self.gpus]
        if self.host:
            on_host = [_step_on(self.host, batch)]
            if self.copied and batch.prompt_tokens:
                decoding = _step_on(self.host, Batch(batch.sequences, 0, batch.sequences))
                copying = _step_on(self.copied, Batch(0, batch.prompt_tokens, batch.prompt_tokens))
                if decoding.seconds + copying.seconds < on_host[0].seconds:
                    on_host = [decoding, copying]
            parts += [(part, 1) for part in on_host]
        links = self.link_latency + self.link_per_token * (batch.sequences + batch.prompt_tokens)
        links += self.link_per_routed_token * batch.routed_tokens
        seconds = links + batch.sequences * self.constants["sequence_us"] * 1e-6
        bandwidth = arithmetic = 0.0
        for part, count in parts:
            seconds += count * part.seconds
            bandwidth += count * part.bandwidth
            arithmetic += count * part.arithmetic
        return StepTime(seconds, bandwidth, arithmetic, links)


def constants_for(placement: Placement, load: DeviceLoad, constants: Constants) -> dict[str, float]:
    """An engine changes some of the defaults, and a kind of device some of those."""
    engine = placement.engine
    found = constants["default"] | constants.get(engine, {})
    for kind in _kinds(load):
        found |= constants.get(f"{engine} {kind}", {})
    return found


def _kinds(load: DeviceLoad) -> list[str]:
    if load.is_host:
        return ["cpu"]
    if load.device.vendor in ("amd", "intel"):  # there are no runs on Intel's GPUs, and AMD's are the slower ones
        return ["amd"]
    if load.device.geforce:
        return ["geforce"]
    return KINDS_BY_CAPABILITY.get(load.device.compute_capability or 0, [load.device.vendor or ""])


def _step_on(device: DeviceTime, batch: Batch) -> StepTime:
    """Reading and arithmetic add up on a GPU, and overlap on a CPU. Each is the closer to measurements."""
    touched = 1 - float((1 - device.experts_share) ** batch.routed_tokens)
    bandwidth = device.dense_read + touched * device.experts_read + batch.sequences * device.cache_read
    tokens = max(batch.sequences + batch.prompt_tokens, device.min_tokens)
    arithmetic = (
        (tokens + device.unpacking_tokens) * device.dense_arithmetic
        + (batch.routed_tokens + device.unpacking_tokens) * device.expert_arithmetic
        + batch.sequences * device.sequence_arithmetic
        + batch.prompt_tokens * device.prompt_attention
    )
    busy = max(bandwidth, arithmetic) if device.is_host else bandwidth + arithmetic
    return StepTime(device.layers + busy, bandwidth, arithmetic, 0)


def _device_time(
    placement: Placement, load: DeviceLoad, gpu: Gpu, lengths: Lengths, constants: dict[str, float]
) -> DeviceTime:
    profile, tp, ways = placement.profile, placement.layout.tp, placement.layout.tp * placement.layout.dp
    bandwidth = (gpu.bandwidth_gbs or 1) * 1e9
    reading = bandwidth * constants["bandwidth_share"]
    wide_peak = gpu.bf16_tflops or bandwidth * constants["flops_per_byte"] / 1e12
    if isinstance(gpu, Host):  # a few cores can't keep the RAM busy
        reading = min(reading, gpu.cores * constants["core_gbs"] * 1e9)
        wide_peak = gpu.cores * constants["core_gflops"] / 1e3
    peak = work.peak_tflops(gpu, profile.format) or wide_peak

    def rate(tflops: float, share: float) -> float:
        return 1e12 * tflops * constants["peak_share"] * share

    dense_bytes, dense_flops, expert_bytes = work.dense_bytes(load), work.dense_flops(load), _all_expert_bytes(load)
    # Many checkpoints quantise only their experts.
    dense_peak = wide_peak if dense_bytes > WIDE_BYTES_PER_FLOP * dense_flops else peak
    dense_rate = tp * rate(dense_peak, 1)
    expert_rate = ways * rate(peak, constants["expert_share"])
    attention_rate = tp * rate(wide_peak, constants["attention_share"])
    copied_bytes = sum(count * min(each.copied_bytes, each.matmul_bytes) for each, count in load.layers.items())
    head_flops = profile.head.flops if profile.head in load.layers else 0
    cache_bytes, decode_flops, prompt_flops = _attention_work(placement, load, lengths)
    layers, expert_layers = _count_layers(placement, load), sum(count for _, count in work.experts_in(load))
    activations = layers * profile.hidden * constants["activation_bytes"] / bandwidth
    return DeviceTime(
        layers=(layers * constants["layer_us"] + expert_layers * constants["expert_layer_us"]) * 1e-6,
        dense_read=(copied_bytes + (dense_bytes - copied_bytes) / tp) / reading,
        experts_read=expert_bytes / ways / reading,
        experts_share=min(1, work.expert_bytes(load, 1) / expert_bytes) if expert_bytes else 0,
        cache_read=cache_bytes / (bandwidth * constants["cache_share"]),
        sequence_arithmetic=head_flops / dense_rate + decode_flops / attention_rate,
        dense_arithmetic=(dense_flops - head_flops) / dense_rate + activations,
        expert_arithmetic=work.expert_flops(load) / expert_rate,
        prompt_attention=prompt_flops / attention_rate,
        min_tokens=constants["min_tokens"],
        unpacking_tokens=constants["unpacking_tokens"] if profile.format and profile.format.has_superblocks else 0,
        is_host=isinstance(gpu, Host),
    )


def _attention_work(placement: Placement, load: DeviceLoad, lengths: Lengths) -> tuple[float, float, float]:
    """One GPU's bytes and all GPUs' FLOPs for a token halfway through the answer, and a prompt's mean FLOPs a token."""
    tp, keys = placement.layout.tp, lengths.input + lengths.output / 2
    # Every GPU of a tensor-parallel group does all of an indexer's work.
    index_flops = tp * sum(count * layer.index_flops for layer, count in load.layers.items())
    values, decode_flops, prompt_flops = 0.0, index_flops * keys, index_flops * _mean_keys(lengths, keys)
    for attention, count in work.attention_in(load.layers):
        reach, flops = work.reach(attention) or keys, count * work.flops_per_key(attention)
        values += count * work.values_per_key(attention) * min(keys, reach) / min(tp, attention.kv_heads or 1)
        values += count * attention.index_values * keys
        decode_flops += flops * min(keys, reach)
        prompt_flops += flops * _mean_keys(lengths, reach)
    state_bytes = 2 * _VALUE_BYTES * work.state_values(load.layers) / tp  # it is read and written
    return values * placement.cache_bits / 8 + state_bytes, decode_flops, prompt_flops


def _mean_keys(lengths: Lengths, reach: float) -> float:
    """The keys that an uncached token of the prompt attends to, the cached ones included."""

    def pairs(tokens: int) -> float:
        return min(tokens, reach) * (tokens - min(tokens, reach) / 2)

    return (pairs(lengths.input) - pairs(lengths.input - lengths.uncached)) / lengths.uncached


def _link_times(placement: Placement, constants: dict[str, float]) -> tuple[float, float, float]:
    """Seconds for a step, for each of a rank's tokens, and for each token of all the ranks."""
    layout, profile, gpu = placement.layout, placement.profile, placement.loads[0].device

    def all_reduce(ranks: int, gpus: int) -> tuple[float, float]:
        """Its latency and its time for a token, among `ranks` that lie within a span of `gpus`."""
        hops, link = log2(ranks), gpu.link_gbs or constants["unknown_link_gbs"]
        latency, gbs = constants["fabric_us"], link * constants["link_share"]
        if gpu.link == "xgmi":  # each pair of GPUs has a link of its own
            gbs = min(gbs, link * max(1, ranks - 1) / XGMI_LINKS)
        elif gpu.link != "nvlink":  # the cards share the host's PCIe bridges
            latency, gbs = constants["pcie_us"], gbs * min(1, 2 / (1 + hops))
        if gpus > gpu.gpus_per_node:
            latency, gbs = constants["network_us"], min(gbs, constants["network_gbs"])
        return hops * latency * 1e-6, 2 * (ranks - 1) / ranks * profile.hidden * _VALUE_BYTES / (gbs * 1e9)

    if layout.gpus == 1:
        return 0, 0, 0
    layers, expert_layers = len(profile.layers), sum(n for each, n in profile.whole.items() if each.experts)
    # A layer has two all-reduces. Gathering the ranks' tokens for the experts and scattering them is as much as one.
    tensor, data = all_reduce(layout.tp, layout.tp), all_reduce(layout.dp, layout.tp * layout.dp)
    stage = all_reduce(2, layout.gpus)
    return (
        2 * layers * tensor[0] + 2 * expert_layers * data[0] + (layout.pp - 1) * stage[0],
        2 * layers * tensor[1] + (layout.pp - 1) * stage[1],
        expert_layers * data[1],
    )


def _all_expert_bytes(load: DeviceLoad) -> float:
    return sum(count * each.matrix_bytes for each, count in work.experts_in(load))


def _layers_with_experts(load: DeviceLoad) -> int:
    return sum(count * len(layer.experts) for layer, count in load.layers.items())


def _count_layers(placement: Placement, load: DeviceLoad) -> int:
    profile = placement.profile
    return load.layers.total() - load.layers[profile.first] - load.layers[profile.last] - load.layers[profile.head]
