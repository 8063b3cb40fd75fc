"""Whether llama.cpp starts, the command that starts it, and what a person should know first."""

from collections.abc import Iterator
from dataclasses import replace

from scraper.plan.core.candidate import Candidate
from scraper.plan.engines.base import Verdict
from scraper.plan.engines.llama_cpp import ollama
from scraper.plan.engines.llama_cpp.layouts import CONSTANTS
from scraper.plan.engines.llama_cpp.loading import llama_cpp_support
from scraper.plan.engines.llama_cpp.memory import CACHE_TYPES, is_split_evenly, longest_request
from scraper.plan.engines.llama_cpp.prompt_cache import DEFAULT_CACHE_MIB, DEFAULT_CHECKPOINTS, size_prompt_cache
from scraper.plan.engines.shell import Words, join_local_command, join_local_steps, operand, path_to_make
from scraper.plan.engines.support import Support
from scraper.plan.model import Model
from scraper.plan.request import Request
from scraper.plan.sentences import sentence


def suits(request: Request) -> bool:
    return True


def support(model: Model) -> Support:
    weights = model.weights
    found = llama_cpp_support(model.weights_record, weights.files, is_published=not must_be_made(model))
    if weights.format and not weights.is_gguf:
        return replace(found, format_fault=f"llama.cpp doesn't load {weights.label} weights. Try --quant Q4_K_M.")
    return found


def judge(model: Model, support: Support, request: Request) -> Verdict:
    if refusal := support.refusal or _cache_fault(model, request):
        return Verdict(support.level, refusal)
    return Verdict(support.level, warnings=[support.reason] if support.reason else [])


def _cache_fault(model: Model, request: Request) -> str | None:
    """A quantised cache is stored in blocks, which must divide a head: src/llama-context.cpp."""
    if request.cache_bits < 16 and request.cache_bits not in CACHE_TYPES:
        return f"llama.cpp has no type for a cache of {request.cache_bits:g} bits. Give --cache-bits 4, 5, 8 or 16."
    if request.launcher == "ollama" and request.cache_bits not in (4, 8, 16):
        return f"Ollama has no type for a cache of {request.cache_bits:g} bits. Give --cache-bits 4, 8 or 16."
    if request.cache_bits >= 16 or not model.record.structure:
        return None
    heads = (each for each in (model.profile.attention if model.profile else ()) if not each.latent)
    multiple = CONSTANTS["cache_block_values"]
    if odd := [width for each in heads for width in (each.key_dim, each.value_dim) if width % multiple]:
        return sentence("odd_head_size", multiple=multiple, size=odd[0]) + " Leave out --cache-bits."
    return None


def must_be_made(model: Model) -> bool:
    return not model.weights.files


def command(model: Model, candidate: Candidate) -> str:
    if candidate.request.launcher == "ollama":
        return ollama.command(model, candidate)
    options = [*_files(model), *_cache(candidate), *_devices(model, candidate), *_prompt_cache(candidate)]
    return join_local_command([("llama-server",), *options])


def _files(model: Model) -> Iterator[Words]:
    weights = model.weights
    if must_be_made(model):
        yield "--model", f"{path_to_make(model)}.gguf"
    elif model.folder:
        yield "--model", operand(f"{model.folder}/{weights.files[0]}")
    elif weights.tag:
        yield "-hf", f"{weights.repository}:{weights.tag}"
    else:
        yield "--hf-repo", weights.repository
        yield "--hf-file", weights.files[0]


def _cache(candidate: Candidate) -> Iterator[Words]:
    held, longest, request = candidate.lengths.held, longest_request(candidate), candidate.request
    # The context is shared out among the slots, unless they use one pool.
    yield "--ctx-size", max(candidate.sequences * held, longest)
    yield "--parallel", candidate.sequences
    if candidate.sequences > 1 and held < longest:
        yield ("--kv-unified",)
    yield "--flash-attn", "on"
    if request.cache_bits != 16 and request.cache_bits in CACHE_TYPES:
        yield from ((f"--cache-type-{part}", CACHE_TYPES[request.cache_bits][0]) for part in "kv")
    if request.max_num_batched_tokens:
        yield "--batch-size", request.max_num_batched_tokens
        yield "--ubatch-size", request.max_num_batched_tokens


def _devices(model: Model, candidate: Candidate) -> Iterator[Words]:
    profile, offload, request = candidate.placement.profile, candidate.layout.offload, candidate.request
    # It counts a file's multi-token-prediction layer, although it doesn't load it: src/llama-model.cpp.
    skipped = 1 if model.weights.is_gguf and model.weights.stored_bytes != model.weights.loaded_bytes else 0
    yield "--n-gpu-layers", len(profile.layers) + skipped + 1 - offload.layers if offload.layers else "all"
    if offload.expert_layers:
        yield "--n-cpu-moe", offload.expert_layers
    if candidate.layout.pp > 1:
        # The final norm and the head are one layer to it.
        stages = [load.layers for load in candidate.placement.loads if not load.is_host]
        is_even = is_split_evenly(offload, request) and not skipped
        counts = [1 if is_even else each.total() - each[profile.last] for each in stages]
        counts[-1] += skipped
        yield "--tensor-split", ",".join(map(str, counts))
    if profile.projector_bytes and (request.text_only or offload.projector):
        yield ("--no-mmproj" if request.text_only else "--no-mmproj-offload",)


def _prompt_cache(candidate: Candidate) -> Iterator[Words]:
    mib, checkpoints = size_prompt_cache(candidate)
    if mib < DEFAULT_CACHE_MIB:
        yield "--cache-ram", mib
    if checkpoints < DEFAULT_CHECKPOINTS:
        yield "--ctx-checkpoints", checkpoints


def warnings(model: Model, candidate: Candidate) -> Iterator[str]:
    request = candidate.request
    if must_be_made(model):
        yield sentence("must_be_made", path=f"{path_to_make(model)}.gguf") + _recipe(model)
    if not all(name.lower().endswith(".gguf") for name in model.weights.files):
        yield sentence("cut_into_parts")
    if request.launcher == "ollama":
        yield from ollama.warnings(model, candidate)
    if request.cache_bits > 16 and request.cache_bits not in CACHE_TYPES:
        yield f"The command doesn't set a cache of {request.cache_bits:g} bits, for want of a plain type."
    if candidate.layout.pp > request.hardware.gpu.gpus_per_node:
        yield "The layers span several machines, which llama.cpp can join only through its RPC servers."


def _recipe(model: Model) -> str:
    weights, path = model.weights, f"{path_to_make(model)}.gguf"
    if weights.source == "requested" or model.record.variants:
        return ""
    source = (operand(model.folder),) if model.folder else ("--remote", operand(model.record.id))
    is_converted = weights.label in ("16-bit", "BF16")
    half = path if is_converted else "./unquantised.gguf"
    steps = [[("python", "convert_hf_to_gguf.py"), source, ("--outtype", "bf16", "--outfile", half)]]
    steps += [] if is_converted else [[("llama-quantize", half, path, weights.label)]]
    return f" With llama.cpp's tools: {join_local_steps(steps)}"


def notes(model: Model, candidate: Candidate) -> Iterator[str]:
    hardware = candidate.request.hardware
    if candidate.request.cpu_moe_layers and not candidate.placement.profile.experts:
        yield "This model has no routed experts, so --cpu-moe-layers changes nothing. --gpu-layers moves whole layers."
    if candidate.request.launcher == "ollama":
        yield "The plan is llama.cpp's, which Ollama is built on. A new architecture may need Ollama's latest version."
        return
    if (longest := longest_request(candidate)) > candidate.lengths.context:
        yield f"The command uses free memory to allow requests of {longest:,} tokens. --context sets another limit."
    if size_prompt_cache(candidate).checkpoints == 0:
        yield "No RAM is spare for checkpoints, so each turn of a chat may read the whole prompt again."
    if hardware.is_mixed:
        yield "--tensor-split follows the order in which you named the cards. `--list-devices` shows llama.cpp's order."
    if candidate.layout.offload.projector and hardware.cards:
        yield "The vision or audio projector stays in RAM, so images are read slowly. --text-only leaves it out."
