"""The bytes that a step reads and the FLOPs that it does in some layers, before they are shared out among GPUs."""

from collections.abc import Iterator

from scraper.plan.devices.catalog import Gpu
from scraper.plan.placement import DeviceLoad
from scraper.plan.profile import Experts, Stage
from scraper.plan.weights.estimator import Format
from scraper.schema.architecture import Attention


def peak_tflops(gpu: Gpu, format: Format | None) -> float | None:
    """Narrow weights alone are widened as they are used. Only narrow activations reach a faster peak."""
    if format and format.type == "mxfp4" and gpu.datacenter and gpu.fp4_tflops:
        return gpu.fp8_tflops  # there, engines quantise the activations to FP8 by themselves
    peaks = {4: gpu.fp4_tflops, 8: gpu.fp8_tflops}
    return peaks.get(format.activation_bits or 0 if format else 0) or gpu.bf16_tflops


def experts_touched(copies: int, used: float, tokens: float) -> float:
    """How many of a layer's experts so many tokens are expected to reach, if routing is even and independent."""
    return copies * (1 - float(max(0.0, 1 - used / copies) ** tokens))


def experts_in(load: DeviceLoad) -> Iterator[tuple[Experts, int]]:
    return ((experts, count) for layer, count in load.expert_layers.items() for experts in layer.experts)


def attention_in(layers: Stage) -> Iterator[tuple[Attention, int]]:
    return ((attention, count) for layer, count in layers.items() for attention in layer.attention)


def dense_bytes(load: DeviceLoad) -> float:
    return sum(count * layer.matmul_bytes for layer, count in load.layers.items())


def dense_flops(load: DeviceLoad) -> float:
    """For one token, with the head if it lies here."""
    return sum(count * layer.flops for layer, count in load.layers.items())


def expert_bytes(load: DeviceLoad, tokens: float) -> float:
    return sum(
        count * each.matrix_bytes * experts_touched(each.copies, each.used, tokens) / each.copies
        for each, count in experts_in(load)
    )


def expert_flops(load: DeviceLoad) -> float:
    """For one token."""
    return sum(count * each.flops for each, count in experts_in(load))


def state_values(layers: Stage) -> int:
    """Numbers of fixed size that one sequence keeps."""
    states = ((state, count) for layer, count in layers.items() for state in layer.states)
    recurrent = sum(count * (state.recurrent_values + state.convolution_values) for state, count in states)
    return recurrent + sum(count * each.pending_values for each, count in attention_in(layers))


def reach(attention: Attention) -> int | None:
    """The most tokens of the context that a query reads."""
    return attention.entries_read * attention.tokens_per_entry if attention.entries_read else attention.window


def flops_per_key(attention: Attention) -> float:
    return 2 * attention.heads * (attention.key_dim + attention.value_dim) / attention.tokens_per_entry


def values_per_key(attention: Attention) -> float:
    """A layer with no cache of its own reads that of a layer like it. A history's entry is both key and value."""
    entry = attention.key_dim if attention.entries_read else attention.key_dim + attention.value_dim
    return attention.cached_values or attention.kv_heads * entry / attention.tokens_per_entry
