"""Every option of `size`, `fit` and `compare`, declared once for the command line and the library.

This module imports nothing slow, so that `--help` is quick.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any

from scraper.common import quantities as read
from scraper.common.errors import UsageError
from scraper.common.text import printable
from scraper.plan.engine_facts import ENGINE_FACTS, LAUNCHERS, read_engine, read_launcher

MAX_COUNT = 2**31  # of tokens, users or GPUs
DEFAULT_RAM_BANDWIDTH_GBS = 70  # between two channels of DDR4-3200 and two of DDR5-5600
DEFAULT_CPU_CORES, GBS_PER_CORE = 8, 8  # machines with faster RAM have more cores
BEST, PUBLISHED = "best", "published"


@dataclass(frozen=True, slots=True)
class Option:
    """How a field is spelled and read."""

    read: Callable[[Any, str], Any]
    metavar: str | None  # None for a flag
    help: str
    alias: str | None = None
    needs_hardware: bool = False


def _option(reader: Callable[[Any, str], Any], metavar: str | None, help: str, default: Any = None, **more: Any) -> Any:
    return field(default=default, metadata={"option": Option(reader, metavar, help, **more)})


def _read_name(value: object, option: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise UsageError(f"{option} must be a name, not '{printable(str(value), 40)}'")
    return value.strip().lower() if value.strip().lower() in (BEST, PUBLISHED) else value.strip()


def _read_flag(value: object, option: str) -> bool:
    if not isinstance(value, bool):
        raise UsageError(f"{option} must be true or false, not '{printable(str(value), 40)}'")
    return value


def _read_cards(value: object, option: str) -> object:
    """A name, or a tuple of what the `Request` then checks to be `Gpu`s."""
    if isinstance(value, str):
        return value.strip().lower()
    return tuple(value) if isinstance(value, list | tuple) else (value,)


_count, _tokens = partial(read.read_count, most=MAX_COUNT), partial(read.read_tokens, most=MAX_COUNT)
_layers = partial(_count, least=0)
_of_hardware = partial(_option, needs_hardware=True)


@dataclass(frozen=True, kw_only=True)
class Options:
    """None leaves a choice to the plan."""

    context: int | None = _option(_tokens, "N", "Tokens in each sequence, such as 32k. Default: 8k, or the limit.")
    users: int = _option(_count, "N", "Sequences at once.", 1, alias="batch")
    rate: float | None = _of_hardware(read.read_rate, "N", "Requests a second, or 300/min, in place of --users.")
    input_tokens: int | None = _option(_tokens, "N", "The prompt of a typical request.")
    output_tokens: int | None = _option(_tokens, "N", "The answer to it. Each user then holds the sum of the two.")
    cached_tokens: int | float | None = _of_hardware(
        read.read_tokens_or_share, "N", "Of that prompt, what is in the prefix cache, such as 3000 or 90%."
    )
    min_speed: float | None = _of_hardware(read.read_speed, "N", "Target: tokens a second for each user.")
    max_ttft: float | None = _of_hardware(read.read_seconds, "SECONDS", "Target: the wait for the first token.")
    price: float | None = _of_hardware(read.read_dollars, "DOLLARS", "For one GPU and one hour.")

    quant: str | None = _option(_read_name, "NAME", "Such as Q4_K_M, fp8, best (that fits) or published.")
    weight_bits: float | None = _option(read.read_bits, "BITS", "A floor: so many bits for every weight.")
    cache_bits: float = _option(read.read_cache_bits, "BITS", "Precision of the KV cache, such as 8 or fp8.", 16)
    text_only: bool = _option(_read_flag, None, "Leave out the vision and audio encoders.", False)

    gpu: str | tuple[Any, ...] | None = _option(_read_cards, "NAME", "Such as H100, 2x4090, 'A + B', cpu or auto.")
    gpus: int | None = _of_hardware(_count, "N", "How many GPUs.", alias="gpu_count")
    gpu_memory_gb: float | None = _option(read.read_gigabytes, "GB", "Your own GPU's memory.")
    gpu_bandwidth_gbs: float | None = _option(read.read_bandwidth, "GB/S", "Its memory bandwidth.")
    gpu_tflops: float | None = _option(read.read_tflops, "TFLOPS", "Its dense BF16 peak.")
    ram_gb: float | None = _of_hardware(read.read_gigabytes, "GB", "The host's RAM, where llama.cpp may keep weights.")
    ram_bandwidth_gbs: float | None = _of_hardware(
        read.read_bandwidth, "GB/S", f"The RAM's bandwidth. Default: {DEFAULT_RAM_BANDWIDTH_GBS}."
    )
    cpu_cores: int | None = _of_hardware(
        _count, "N", f"The host's cores. Default: {DEFAULT_CPU_CORES}, or one for each {GBS_PER_CORE} GB/s if more."
    )

    engine: str | None = _option(
        read_engine, "|".join(ENGINE_FACTS), "Default: the one that suits the weights and device."
    )
    launcher: str | None = _of_hardware(read_launcher, "|".join(LAUNCHERS), "The form of the command. Default: shell.")
    tp: int | None = _of_hardware(_count, "N", "Tensor-parallel size. Default: chosen for you.")
    pp: int | None = _of_hardware(_count, "N", "Pipeline stages.")
    dp: int | None = _of_hardware(_count, "N", "Data-parallel size. Give one of the three, and the rest are 1.")
    gpu_layers: int | None = _of_hardware(_layers, "N", "Layers on the GPUs, as llama.cpp's --n-gpu-layers.")
    cpu_moe_layers: int | None = _of_hardware(_layers, "N", "Layers whose experts stay in RAM, as its --n-cpu-moe.")
    utilization: float | None = _of_hardware(read.read_share, "SHARE", "Of a GPU's memory. Default: 0.9 for vLLM.")
    max_num_batched_tokens: int | None = _of_hardware(_tokens, "N", "As in vLLM; llama.cpp's micro-batch.")
    max_num_seqs: int | None = _of_hardware(_count, "N", "As in vLLM; llama.cpp's most slots.")
    headroom: float | None = _option(
        partial(read.read_share, allow_zero=True), "SHARE", "Memory to leave spare in place of the engine's overhead."
    )


OPTIONS: dict[str, Option] = {each.name: each.metadata["option"] for each in fields(Options)}


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"
