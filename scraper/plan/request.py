"""What a person asks for: the workload, the targets and the hardware, read and checked."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from scraper.common.errors import UsageError
from scraper.common.quantities import read_tokens
from scraper.plan.devices.catalog import Gpu, choose_gpu
from scraper.plan.devices.hardware import read_gpus
from scraper.plan.devices.host import Hardware
from scraper.plan.engine_facts import ENGINE_FACTS
from scraper.plan.options import BEST, MAX_COUNT, OPTIONS, Options, flag_of
from scraper.plan.placement import Layout, Lengths

DEFAULT_CONTEXT, DEFAULT_INPUT_TOKENS, DEFAULT_OUTPUT_TOKENS = 8192, 1024, 256
_ROUNDING_TOKENS = 500

OptionValue = str | float | Gpu | Sequence[Gpu] | None


@dataclass(frozen=True, kw_only=True)
class Request(Options):
    given_hardware: Hardware | None = None
    decimal_context: int | None = None  # the context as written, if its k was meant as 1,000
    at_slow_end: bool = False  # whether the slow end of each range must meet the targets, and not the expected figure
    needs_images: bool = False  # whether `--quant best` passes over weights that can't take them

    @classmethod
    def of(cls, keywords: Mapping[str, OptionValue]) -> Self:
        """Reads and checks values as people write them."""
        values = _read_values(keywords)
        if values.get("launcher") == "ollama" and "weight_bits" not in values:
            values.setdefault("quant", BEST)  # few who use it want 16 bits
        context = keywords.get("context")
        request = cls(
            **values,
            decimal_context=read_tokens(context, "--context", thousand=1000) if isinstance(context, str) else None,
        )
        request = replace(request, given_hardware=_hardware(request))
        _check(request, values)
        if request.rate and (keywords.get("users") is not None or keywords.get("batch") is not None):
            raise UsageError("give --rate or --users, not both: the requests under way follow from the rate")
        return request

    @property
    def hardware(self) -> Hardware:
        if self.given_hardware is None:
            raise UsageError("say which GPU you have: name one, such as --gpu h100, or give --gpu-memory-gb")
        return self.given_hardware

    @cached_property
    def layout(self) -> Layout | None:
        return Layout(self.tp or 1, self.pp or 1, self.dp or 1) if self.tp or self.pp or self.dp else None

    @property
    def replica_gpus(self) -> int:
        return self.layout.gpus if self.layout else 1

    @property
    def gpus_at_hand(self) -> int:
        """The number that was given, or else that of one replica."""
        return self.hardware.count or self.replica_gpus

    @property
    def wants_gguf(self) -> bool | None:
        return ENGINE_FACTS[self.engine].loads_gguf if self.engine else None

    @property
    def has_targets(self) -> bool:
        return bool(self.min_speed or self.max_ttft)

    @property
    def is_shared(self) -> bool:
        """Whether requests run at the same time."""
        return self.users > 1 or self.rate is not None

    @property
    def fixes_offload(self) -> bool:
        return self.gpu_layers is not None or self.cpu_moe_layers is not None

    @property
    def request_tokens(self) -> int | None:
        if not (self.input_tokens or self.output_tokens):
            return None
        return (self.input_tokens or DEFAULT_INPUT_TOKENS) + (self.output_tokens or DEFAULT_OUTPUT_TOKENS)

    def lengths(self, limit: int | None) -> Lengths:
        """`limit` is the model's own."""
        context = self.context or self.request_tokens or min(DEFAULT_CONTEXT, limit or DEFAULT_CONTEXT)
        written = self.decimal_context or context
        if limit and written < context and written - _ROUNDING_TOKENS <= limit < context:
            context = limit  # 131k, for a limit of 131,072
        if held := self.request_tokens:
            output = self.output_tokens or DEFAULT_OUTPUT_TOKENS
            return Lengths(max(context, held), held, held - output, output, self.cached_of(held - output))
        share = min(1, context / (DEFAULT_INPUT_TOKENS + DEFAULT_OUTPUT_TOKENS))
        prompt, output = (max(1, int(share * tokens)) for tokens in (DEFAULT_INPUT_TOKENS, DEFAULT_OUTPUT_TOKENS))
        return Lengths(
            context, min(context, prompt + output) if self.rate else context, prompt, output, self.cached_of(prompt)
        )

    def cached_of(self, prompt: int) -> int:
        given = self.cached_tokens or 0
        return int(given * prompt + 0.5) if isinstance(given, float) else min(given, prompt)


def _read_values(keywords: Mapping[str, OptionValue]) -> dict[str, Any]:
    names = {spelling: name for name, option in OPTIONS.items() for spelling in (name, option.alias) if spelling}
    values: dict[str, Any] = {}
    for spelling, given in keywords.items():
        if (name := names.get(spelling)) is None:
            raise TypeError(f"unexpected keyword argument {spelling!r}")
        if given is None:
            continue
        value = OPTIONS[name].read(given, flag_of(name))
        if value != getattr(Request, name) and values.setdefault(name, value) != value:
            raise UsageError(f"{OPTIONS[name].alias} is another name for {name}; give one of the two")
    return values


def _hardware(request: Request) -> Hardware | None:
    cards = _cards(request)
    if cards is None:
        return None
    if request.gpus and len(cards) != 1 and request.gpus != len(cards):
        raise UsageError(f"--gpu names {len(cards):,} GPUs, but --gpus is {request.gpus:,}; leave out --gpus")
    if not (cards or request.ram_gb):
        raise UsageError("with no GPU, the model runs in RAM; say how much there is with --ram-gb")
    count = len(cards) if len(cards) > 1 else request.gpus
    if count is None and (not cards or request.ram_gb or request.fixes_offload):
        count = request.replica_gpus  # it is one machine, so there are no more to order
    is_mixed = any(card != cards[0] for card in cards)
    kinds = tuple(cards if is_mixed else cards[:1])
    return Hardware(kinds, count, request.ram_gb, request.ram_bandwidth_gbs, request.cpu_cores)


def _cards(request: Request) -> Sequence[Gpu] | None:
    figures = {name: getattr(request, f"gpu_{name}") for name in ("memory_gb", "bandwidth_gbs", "tflops")}
    if request.gpu is None:
        custom = choose_gpu(None, **figures)
        return [custom] if custom else None
    cards = read_gpus(request.gpu) if isinstance(request.gpu, str) else request.gpu
    if not all(isinstance(card, Gpu) for card in cards):
        raise UsageError("the GPU must be a name or a Gpu")
    if isinstance(request.gpu, str) and request.ram_gb and cards and cards[0].vendor == "apple":
        # A Mac's RAM is its GPU's memory.
        stated = figures["memory_gb"] or (cards[0].memory_gb if re.search(r"\d\s*g", request.gpu) else None)
        if stated not in (None, request.ram_gb):
            raise UsageError(f"a Mac has one memory, which can't be both {stated:g} GB and {request.ram_gb:g}")
        figures["memory_gb"] = request.ram_gb
    if not any(figures.values()):
        return cards
    if not isinstance(request.gpu, str):
        raise UsageError("give a Gpu or its figures, not both")
    if len({card.name for card in cards}) != 1:
        raise UsageError("--gpu-memory-gb, --gpu-bandwidth-gbs and --gpu-tflops amend one kind of GPU")
    return list(filter(None, [choose_gpu(cards[0].name, **figures)])) * len(cards)


def _check(request: Request, given: Mapping[str, Any]) -> None:
    hardware, layout = request.given_hardware, request.layout
    if hardware is None and (name := next((name for name in given if OPTIONS[name].needs_hardware), None)):
        raise UsageError(f"{flag_of(name)} needs a GPU: name one with --gpu, or give --gpu-memory-gb")
    if layout and layout.gpus > 1 and hardware and not hardware.cards:
        raise UsageError("--tp, --pp and --dp divide a model among GPUs, and there is none here")
    if layout and hardware and hardware.count and hardware.count % layout.gpus:
        replica = f"tp x pp x dp is {layout.gpus:,}"
        raise UsageError(f"{replica}, so the number of GPUs must be a multiple of that, not {hardware.count:,}")
    if (request.max_num_seqs or 1) > (request.max_num_batched_tokens or MAX_COUNT):
        raise UsageError("--max-num-batched-tokens must be at least --max-num-seqs")
    if (request.cached_tokens or 0) > (prompt := request.input_tokens or DEFAULT_INPUT_TOKENS):
        origin = "--input-tokens" if request.input_tokens else "the default of --input-tokens"
        raise UsageError(f"--cached-tokens is {request.cached_tokens:,}, but the prompt has only {prompt:,} ({origin})")
    if request.launcher == "ollama" and (request.fixes_offload or request.text_only):
        raise UsageError("Ollama decides for itself what it loads and where; leave out --launcher to set that")
    if request.quant and request.weight_bits:
        raise UsageError("give a quantisation or the weight bits, not both")
    if request.quant == BEST and hardware is None:
        raise UsageError(
            "--quant best means the most faithful weights that fit, so it needs --gpu; `auto` is this machine"
        )
    if (request.request_tokens or 0) > (request.context or MAX_COUNT):
        tokens = f"--input-tokens and --output-tokens add up to {request.request_tokens:,}"
        raise UsageError(f"{tokens}, which is more than a --context of {request.context or MAX_COUNT:,}")
