"""The answer to whether an engine has code for a model, and the table from which each engine gives it.

scripts/support_table generates support.json from the engines' source. support.toml has what it can't read.
"""

import json
import re
import tomllib
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, Literal

from scraper.common.text import printable
from scraper.plan.weights.published import is_gguf_only
from scraper.schema.loading import Loading
from scraper.schema.record import Record

SupportLevel = Literal["native", "fallback", "none"]

_CLASS_SUFFIX = re.compile(r"(ForCausalLM|ForConditionalGeneration|LMHeadModel|Model)$")


@dataclass(frozen=True, slots=True)
class GpuNeed:
    capability: float  # the least CUDA compute capability
    what: str  # that needs it
    only_fp8_cache: bool = False
    also_on: tuple[float, ...] = ()  # lower capabilities that work all the same


@dataclass(frozen=True, slots=True)
class Support:
    """One engine's answer for one model at one choice of weights. It is plain data, which the web page gets as JSON."""

    level: SupportLevel = "native"
    reason: str | None = None  # a sentence, unless the level is native
    format_fault: str | None = None  # a sentence, if it can't load weights that are stored in this way
    needs_remote_code: bool = False
    has_pipeline: bool = True
    grouped_widths: tuple[int, ...] = ()  # inputs that tensor parallelism may cut only between groups of scales
    is_deprecated_format: bool = False
    gpu_needs: tuple[GpuNeed, ...] = ()  # the highest first
    float32_below: float = 0  # the capability under which it loads in 32 bits, as the model is unstable in float16
    keeps_windows: bool = True  # if not, sliding layers cache the whole context
    keeps_latent: bool = True  # if not, latent attention caches every head's keys and values

    @property
    def refusal(self) -> str | None:
        """Why it won't start on any GPU."""
        return self.reason if self.level == "none" else self.format_fault

    def loads_float32(self, capability: float | None) -> bool:
        return capability is not None and capability < self.float32_below

    def unmet_need(self, capability: float | None, *, fp8_cache: bool) -> GpuNeed | None:
        """Nothing is held against a GPU whose capability is unknown, or that is not NVIDIA's."""
        for need in self.gpu_needs:
            is_too_old = capability is not None and capability < need.capability and capability not in need.also_on
            if is_too_old and (fp8_cache or not need.only_fp8_cache):
                return need
        return None


@cache
def table(section: str) -> dict[str, Any]:
    folder = files("scraper.plan.engines")
    generated = json.loads(folder.joinpath("support.json").read_bytes())
    written = tomllib.loads(folder.joinpath("support.toml").read_text(encoding="utf-8"))
    return {**generated[section], **written.get(section, {})}


@lru_cache(maxsize=4096)
def fork_type(name: str) -> str | None:
    """The type in a GGUF file's name, if llama.cpp itself doesn't have it."""
    facts = table("llama.cpp")
    named = re.search(rf"(?<![A-Z0-9])({facts['fork_types']})(?![A-Z0-9])", name.upper())
    return named[1] if named and named[1] not in (*facts["file_types"], *facts["tensor_types"]) else None


def loading_of(record: Record) -> Loading:
    """What the record leaves unsaid is worked out from its `model_type`."""
    loading = record.loading or Loading(config_type=record.model_type)
    if record.provenance.config_file == "params.json":  # Mistral's format: transformers_utils/configs/mistral.py
        return loading.model_copy(update={"architectures": ["MistralForCausalLM"], "config_type": "mistral"})
    update: dict[str, Any] = {}
    if not loading.architectures and record.model_type:
        update["architectures"] = _classes_by_type().get(_letters(record.model_type), [])
    if (
        is_gguf_only(record)
        and not loading.gguf_architecture
        and record.model_type in table("llama.cpp")["architectures"]
    ):
        update["gguf_architecture"] = record.model_type
    return loading.model_copy(update=update) if update else loading


@cache
def _classes_by_type() -> dict[str, list[str]]:
    """Transformers' own classes for a type, or else those that are named after it."""
    vllm = table("vllm")
    named: dict[str, list[str]] = {}
    for name in dict.fromkeys((*vllm["architectures"], *vllm["dropped"], *table("llama.cpp")["converts"])):
        named.setdefault(_letters(_CLASS_SUFFIX.sub("", name)), []).append(name)
    named |= {_letters(model_type): [name] for model_type, name in vllm["classes_of_types"].items()}
    for model_type, names in table("transformers")["architectures"].items():
        named[_letters(model_type)] = [*names, *named.get(_letters(model_type), [])]
    return named


def _letters(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def architecture_name(loading: Loading) -> str:
    return printable(next(iter(loading.architectures), loading.config_type or "an unnamed architecture"), 100)
