"""Whether vLLM starts, the command that starts it, and what a person should know first."""

import re
from collections.abc import Iterator
from math import ceil

from scraper.common.text import printable
from scraper.plan.core.candidate import Candidate
from scraper.plan.core.capacity import max_sequences
from scraper.plan.devices.catalog import Gpu
from scraper.plan.engines.base import Verdict
from scraper.plan.engines.shell import Words, join_command, operand, path_to_make
from scraper.plan.engines.support import Support
from scraper.plan.engines.vllm import docker
from scraper.plan.engines.vllm.advice import memory_notes, memory_warnings
from scraper.plan.engines.vllm.layouts import CONSTANTS, FACTS, has_whole_experts
from scraper.plan.engines.vllm.loading import NEEDS, vllm_support
from scraper.plan.engines.vllm.memory import default_limits
from scraper.plan.engines.vllm.parsers import parsers_for
from scraper.plan.model import Model
from scraper.plan.placement import Lengths
from scraper.plan.request import Request
from scraper.plan.sentences import sentence

_COMMIT = re.compile(r"[0-9a-f]{40}")
_COMPRESSOR_SCHEMES = {"fp8": "FP8_DYNAMIC", "int8": "W8A8", "int4": "W4A16", "nvfp4": "NVFP4", "mxfp4": "MXFP4"}


def suits(request: Request) -> bool:
    hardware, gpu = request.hardware, request.hardware.gpu
    if not hardware.cards or hardware.is_mixed or request.fixes_offload or gpu.no_vllm_reason:
        return False
    is_too_old = gpu.compute_capability is not None and gpu.compute_capability < NEEDS["any"].capability
    return not is_too_old and gpu.vendor != "intel" and (gpu.vendor == "nvidia" or not gpu.unified_memory)


def support(model: Model) -> Support:
    return vllm_support(model.weights_record, model.weights.format)


def judge(model: Model, support: Support, request: Request) -> Verdict:
    if refusal := support.refusal or _hardware_fault(support, request):
        return Verdict(support.level, refusal)
    return Verdict(support.level, warnings=list(_cautions(model, support, request.hardware.gpu)))


def _hardware_fault(support: Support, request: Request) -> str | None:
    gpu = request.hardware.gpu
    if not request.hardware.cards or request.fixes_offload:
        return "These plans keep weights in RAM only with llama.cpp. Use --engine llama.cpp."
    if gpu.no_vllm_reason:
        return f"{gpu.no_vllm_reason} Use --engine llama.cpp."
    if gpu.vendor == "apple":
        return "vLLM itself doesn't run on Apple's GPUs. Use --engine llama.cpp."
    if request.cache_bits < 16 and request.cache_bits != 8:  # the command would get 16 bits, and run out of memory
        return f"vLLM has no plain type for a cache of {request.cache_bits:g} bits. Give --cache-bits 8 or 16."
    # A need of the model itself comes first, as no other cache would get round it.
    for fp8_cache in (False, request.cache_bits == 8):
        if need := support.unmet_need(gpu.compute_capability, fp8_cache=fp8_cache):
            way_out = "Leave out --cache-bits 8." if fp8_cache else "Try --engine llama.cpp --quant best."
            has = f"the {gpu.name} has {gpu.compute_capability:.1f}"
            return f"vLLM needs compute capability {need.capability:.1f} for {need.what}, and {has}. {way_out}"
    return None


def _cautions(model: Model, support: Support, gpu: Gpu) -> Iterator[str]:
    if support.reason:
        yield support.reason
    if support.needs_remote_code:
        pinned = " --revision pins it to the commit that this record was made from." if _revision(model) else ""
        yield sentence("remote_code", repository=printable(_published(model))) + pinned
    format = model.weights.format
    arithmetic = CONSTANTS["arithmetic"].get(format.type or "") if format else "bf16"
    if arithmetic and gpu.native_formats is not None and arithmetic not in gpu.native_formats:
        result = sentence("uses_float16" if arithmetic == "bf16" else "widens_weights")
        if support.loads_float32(gpu.compute_capability):
            result = sentence("loads_float32")
        yield sentence("no_arithmetic", gpu=gpu.name, arithmetic=arithmetic.upper(), result=result)


def _revision(model: Model) -> str | None:
    """The commit of the repository that the command names, if it names one."""
    revision = model.weights.revision if model.weights.repository else model.record.revision
    is_on_hub = not (model.folder or must_be_made(model))
    return revision if is_on_hub and _COMMIT.fullmatch(revision or "") else None


def _quantises_on_loading(model: Model) -> bool:
    weights = model.weights
    return not weights.repository and weights.label in FACTS.on_loading and model.record.quantization is None


def must_be_made(model: Model) -> bool:
    return not (model.weights.repository or _quantises_on_loading(model))


def command(model: Model, candidate: Candidate) -> str:
    layout, gpu = candidate.layout, candidate.request.hardware.gpu
    path = operand(path_to_make(model) if must_be_made(model) else _published(model))
    if candidate.request.launcher == "docker" and layout.gpus <= gpu.gpus_per_node:
        start = docker.start(path, gpu, is_local=bool(model.folder) or must_be_made(model))
    else:
        start = join_command([("vllm", "serve", path)])
    if layout.dp > 1 and layout.tp * layout.pp > gpu.gpus_per_node:
        start = f"VLLM_RAY_DP_PACK_STRATEGY=span {start}"  # v1/engine/utils.py
    return f"{start} {join_command(_options(model, candidate))}"


def _published(model: Model) -> str:
    return model.folder or model.weights.repository or model.record.id


def _options(model: Model, candidate: Candidate) -> Iterator[Words]:
    placement, request = candidate.placement, candidate.request
    needs = support(model)
    if needs.needs_remote_code:
        yield ("--trust-remote-code",)
        if revision := _revision(model):
            yield "--revision", revision
    if needs.is_deprecated_format:
        yield ("--allow-deprecated-quantization",)
    yield from _parallelism(candidate)
    yield "--max-model-len", candidate.longest_request
    yield "--gpu-memory-utilization", f"{placement.utilization:g}"
    if _quantises_on_loading(model):
        yield "--quantization", "fp8_per_tensor"
    if request.cache_bits == 8:
        yield "--kv-cache-dtype", "fp8"
    if request.text_only and placement.profile.encoders.dense_bytes and not _omits_encoders(model):
        yield ("--language-model-only",)
    yield from _limits(candidate)
    yield from model_options(model)


def model_options(model: Model) -> list[Words]:
    """Those that depend on neither the hardware nor the workload, so that the explorer is given them as they are."""
    text_only: list[Words] = [("--language-model-only",)] if _omits_encoders(model) else []
    return [*text_only, *parsers_for(model.record).flags]


def _omits_encoders(model: Model) -> bool:
    """vLLM would build the encoders that the model's class has, and then find no weights for them."""
    structure = model.weights_record.structure
    return bool(structure and structure.omits_encoders)


def _parallelism(candidate: Candidate) -> Iterator[Words]:
    layout, node = candidate.layout, candidate.request.hardware.gpu.gpus_per_node
    for kind, size in (("tensor", layout.tp), ("pipeline", layout.pp), ("data", layout.dp)):
        if size > 1:
            yield f"--{kind}-parallel-size", size
    if layout.tp * layout.dp > 1 and has_whole_experts(candidate.placement.profile, layout):
        yield ("--enable-expert-parallel",)
    if layout.tp * layout.pp > node:
        yield "--distributed-executor-backend", "ray"
    if layout.dp > 1 and layout.gpus > node:
        yield "--data-parallel-backend", "ray"
        yield "--data-parallel-size-local", max(1, node // (layout.tp * layout.pp))


def _limits(candidate: Candidate) -> Iterator[Words]:
    placement, request, gpu = candidate.placement, candidate.request, candidate.request.hardware.gpu
    usual_tokens, usual_slots = default_limits(gpu)
    slots = request.max_num_seqs or max(placement.slots, candidate.sequences)
    if placement.profile.states and not request.max_num_seqs:
        # vLLM refuses to start with more slots than it has room for recurrent states: config/compilation.py.
        slots = max(candidate.sequences, min(slots, max_sequences(placement, Lengths(1, 1, 1, 0))))
    # The defaults depend on a GPU's name too, which the user's own figures don't give.
    if request.max_num_batched_tokens or placement.batched_tokens != usual_tokens or gpu.vendor is None:
        yield "--max-num-batched-tokens", placement.batched_tokens
    if request.max_num_seqs or slots != usual_slots or gpu.vendor is None:
        yield "--max-num-seqs", slots
    if not placement.overlaps_steps:
        yield ("--no-async-scheduling",)


def warnings(model: Model, candidate: Candidate) -> Iterator[str]:
    request = candidate.request
    if must_be_made(model):
        scheme = _COMPRESSOR_SCHEMES.get(model.weights.label)
        how = (
            f" llm-compressor makes them from {printable(model.record.id)} with the scheme {scheme}." if scheme else ""
        )
        yield sentence("must_be_made", path=path_to_make(model)) + how
    if request.cache_bits > 16:
        yield f"The command doesn't set a cache of {request.cache_bits:g} bits, for want of a plain type."
    yield from memory_warnings(candidate)


def notes(model: Model, candidate: Candidate) -> Iterator[str]:
    layout, hardware, attention = candidate.layout, candidate.request.hardware, candidate.placement.profile.attention
    if hardware.is_mixed:
        yield f"vLLM gives every GPU the same share, so each counts as the {hardware.gpu.name}."
    if layout.gpus > hardware.gpu.gpus_per_node:
        node = hardware.gpu.gpus_per_node
        gpus = "one GPU" if node == 1 else f"up to {node} GPUs"
        where = f"in a container of {docker.image(hardware.gpu)} " if candidate.request.launcher == "docker" else ""
        yield (
            f"{sentence('spans_machines', machines=ceil(layout.gpus / node), gpus=gpus)} vLLM doesn't install Ray, so "
            f"run `pip install ray` {where}on each, join them with `ray start`, and run the command on one."
        )
    if layout.tp > 1 and any(each.latent for each in attention):
        yield "Tensor parallelism keeps a copy of the latent cache on every GPU."
    elif any(0 < each.kv_heads < layout.tp for each in attention):
        yield f"tp {layout.tp} is more than the key-value heads, so GPUs hold copies of their cache."
    yield from parsers_for(model.record).notes
    yield from memory_notes(candidate)
