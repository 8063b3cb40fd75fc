"""Whether an engine has code for a model, and what it then needs of the GPU and of the command.

scripts/support_table generates support.json from the engines' source. support.toml has what it can't read.
"""

import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Any, Literal

from scraper.common.text import printable
from scraper.plan.weights.estimator import Format
from scraper.plan.weights.published import is_gguf_only
from scraper.schema.architecture import Kind
from scraper.schema.loading import Loading
from scraper.schema.record import Record
from scraper.schema.roles import Role
from scraper.schema.structure import StructureAttention

SupportLevel = Literal["native", "fallback", "none"]

_BFLOAT16_CAPABILITY = 8.0
_SPLIT_BY_ROW = (Role.DOWN, Role.OUTPUT, Role.RECURRENT_OUT)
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


def vllm_support(record: Record, format: Format | None = None) -> Support:
    """`format` is that of the weights, or None for plain ones."""
    vllm, loading = table("vllm"), _loading(record)
    native = next((name for name in loading.architectures if name in vllm["architectures"]), None)
    support = Support(has_pipeline=native not in vllm["without_pipeline"]) if native else _borrowed(record, loading)
    refuses_float16, needs = loading.config_type in vllm["refuse_float16"], list(_gpu_needs(record, native, format))
    if refuses_float16 and format:
        needs.append(_need("quantised_without_float16"))
    return replace(
        support,
        format_fault=_format_fault(format) if format else None,
        grouped_widths=_grouped_widths(record, format) if format else (),
        needs_remote_code=support.needs_remote_code or _needs_remote_code(loading, native),
        is_deprecated_format=format is not None and format.method in vllm["deprecated_formats"],
        gpu_needs=tuple(sorted(needs, key=lambda need: -need.capability)),
        float32_below=_BFLOAT16_CAPABILITY if refuses_float16 and not format else 0,
    )


def llama_cpp_support(record: Record, paths: Sequence[str] = (), *, is_published: bool = False) -> Support:
    """`paths` are the GGUF files to load, if they are known."""
    llama, loading = table("llama.cpp"), _loading(record)
    engine = f"llama.cpp (as in {llama['package']} {llama['version']})"
    if paths and (kind := _fork_type(paths[0], loading)):
        return Support("none", f"{engine} has no tensor type {kind}, so this file needs a fork or another version.")
    architecture = loading.gguf_architecture
    if architecture and architecture not in llama["architectures"]:
        return Support("none", f"{engine} has no code for the architecture {printable(architecture, 100)}.")
    converted = [llama["converts"][name] for name in loading.architectures if name in llama["converts"]]
    if not (architecture or converted):
        lack = f"{engine} has no converter for {_named(loading)}."
        # For a model with towers, the converter goes by the language model's class, which a record doesn't have.
        is_wrapper = record.structure is not None and record.structure.towers
        if is_published or is_wrapper or not loading.architectures:
            return Support("fallback", f"{lack} It may run a GGUF file of the language model all the same.")
        return Support("none", lack)
    return _in_llama_cpp(architecture or converted[0])


@cache
def _in_llama_cpp(architecture: str) -> Support:
    llama = table("llama.cpp")
    return Support(
        keeps_windows=architecture in llama["with_windows"], keeps_latent=architecture not in llama["expand_latent"]
    )


def _loading(record: Record) -> Loading:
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


def _named(loading: Loading) -> str:
    return printable(next(iter(loading.architectures), loading.config_type or "an unnamed architecture"), 100)


def _attention(record: Record) -> list[StructureAttention]:
    return [block.attention for block in record.structure.blocks if block.attention] if record.structure else []


def _borrowed(record: Record, loading: Loading) -> Support:
    """For a class that it lacks, vLLM tries Transformers', and then the publisher's: `_try_resolve_transformers`."""
    vllm, transformers = table("vllm"), table("transformers")
    last = next((vllm["dropped"][name] for name in loading.architectures if name in vllm["dropped"]), None)
    lack = f"vLLM {vllm['version']} has no code for {_named(loading)}."
    lack += f" The last version that had it is {last}." if last else ""
    if loading.config_type in vllm["thinker_types"]:
        return Support(
            "fallback", f"{lack} It runs only the part that writes text, which the config calls the thinker."
        )
    # Every layer must be plain attention: model_executor/models/transformers/base.py.
    blocks = record.structure.blocks if record.structure else ()
    roles = {tensor[0] for block in blocks if block.kind is not Kind.TOWER for tensor in block.weights}
    if Role.CROSS_ATTENTION in roles or any(block.kind is Kind.STATE_SPACE for block in blocks):
        return Support("none", lack)
    if loading.config_type in transformers["usable_by_vllm"]:
        return Support("fallback", f"{lack} It may run through Transformers, which can be slower.")
    has_own_model = loading.remote_code is None or any(key.startswith("AutoModel") for key in loading.remote_code)
    if last or loading.config_type in transformers["config_types"] or not has_own_model:
        return Support("none", lack)
    if not (loading.architectures or loading.config_type):
        return Support("fallback", "The record doesn't name the model's architecture, so vLLM may have no code for it.")
    return Support("fallback", f"{lack} It may run the publisher's code through Transformers.", needs_remote_code=True)


def _needs_remote_code(loading: Loading, native: str | None) -> bool:
    vllm, transformers, model_type = table("vllm"), table("transformers"), loading.config_type
    tokenizer = None if model_type in transformers["ignore_remote_tokenizer"] else loading.remote_tokenizer
    if tokenizer and tokenizer.removesuffix("Fast") not in transformers["tokenizers"]:
        return True
    if loading.remote_code == [] or (loading.remote_code is None and model_type is None):
        return False
    if model_type in vllm["remote_tokenizer_types"]:
        return True
    has_own_config = model_type in vllm["config_types"] and native not in vllm["through_transformers"]
    return not has_own_config and model_type not in transformers["config_types"]


def _format_fault(format: Format) -> str | None:
    vllm = table("vllm")
    engine, method = f"vLLM {vllm['version']}", printable(format.method, 40)
    if method == "gguf":
        return f"{engine} loads GGUF files only with vllm-gguf-plugin. llama.cpp is the engine for them."
    if method not in vllm["formats"] and method not in vllm["unnamed_formats"]:
        return f"{engine} can't load {method} weights."
    if format.bits and format.bits not in vllm["format_bits"].get(method, [format.bits]):
        return f"{engine} can't load {method} weights of {format.bits:g} bits."
    return None


def _grouped_widths(record: Record, format: Format) -> tuple[int, ...]:
    """The inputs of the quantised matrices that are split by row. Experts can stay whole, and MXFP4 is padded."""
    if not (record.structure and format.group_size) or format.type == "mxfp4":
        return ()
    packing = record.memory.packing
    is_own = packing and packing.terms[0].type == format.type
    named = {name for term in packing.terms[:1] for name in term.weights} if packing and is_own else None
    widths = {
        tensor[1]
        for block in record.structure.blocks
        for tensor in block.weights
        if block.kind not in (Kind.EXPERTS, Kind.TOWER) and tensor[0] in _SPLIT_BY_ROW
        if named is None or {block.kind, f"{block.kind}.{tensor[0]}"} & named
    }
    # Quantisers leave out a matrix that their groups don't divide, but the last block of FP8 may be partly filled.
    return tuple(sorted(width for width in widths if format.block_rows or width % format.group_size == 0))


@cache
def _need(trait: str) -> GpuNeed:
    return GpuNeed(**table("vllm")["needs"][trait])


def _gpu_needs(record: Record, native: str | None, format: Format | None) -> Iterator[GpuNeed]:
    vllm, attention = table("vllm"), _attention(record)
    is_latent = any(each.latent for each in attention)
    has_odd_heads = any(each.key_dim not in vllm["flashinfer_head_sizes"] for each in attention)
    yield _need("any")
    yield _need("fp8_cache_in_triton" if is_latent or has_odd_heads or native in vllm["with_sinks"] else "fp8_cache")
    if is_latent:
        yield _need("latent")
    if any((each.latent and each.index_values) or each.tokens_per_entry > 1 for each in attention):
        yield replace(_need("sparse"), also_on=tuple(vllm["sparse_also_on"].get(native, ())))
    if format is None:
        return
    if format.type == "int4" and format.activation_bits == 8:
        yield _need("w4a8")
    least = vllm["formats"].get(f"{format.method} {format.type}") or vllm["formats"].get(format.method, 0)
    if least > _need("any").capability:
        yield GpuNeed(least, f"{printable(format.type or format.method, 40)} weights")


def _fork_type(path: str, loading: Loading) -> str | None:
    llama = table("llama.cpp")
    known = llama["tensor_types"]
    if numbers := [each for each in loading.gguf_unknown_types.get(path, ()) if each not in known.values()]:
        return f"number {min(numbers)}"
    named = re.search(rf"(?<![A-Z0-9])({llama['fork_types']})(?![A-Z0-9])", path.upper())
    return named[1] if named and named[1] not in (*llama["file_types"], *known) else None
