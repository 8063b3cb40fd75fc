"""Whether vLLM has code for a model and its weights, and what it then needs of the GPU and of the command."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from scraper.common.text import printable
from scraper.plan.engines.support import GpuNeed, Support, architecture_name, loading_of, table
from scraper.plan.weights.estimator import Format
from scraper.schema.architecture import Kind
from scraper.schema.loading import Loading
from scraper.schema.record import Record
from scraper.schema.roles import Role
from scraper.schema.structure import StructureBlock

_VLLM, _TRANSFORMERS = table("vllm"), table("transformers")
NEEDS = {trait: GpuNeed(**need) for trait, need in _VLLM["needs"].items()}
_BFLOAT16_CAPABILITY = 8.0
_SPLIT_BY_ROW = (Role.DOWN, Role.OUTPUT, Role.RECURRENT_OUT)


def vllm_support(record: Record, format: Format | None = None) -> Support:
    """`format` is that of the weights, or None for plain ones."""
    loading = loading_of(record)
    native = next((name for name in loading.architectures if name in _VLLM["architectures"]), None)
    support = Support(has_pipeline=native not in _VLLM["without_pipeline"]) if native else _borrowed(record, loading)
    refuses_float16, needs = loading.config_type in _VLLM["refuse_float16"], list(_gpu_needs(record, native, format))
    if refuses_float16 and format:
        needs.append(NEEDS["quantised_without_float16"])
    return replace(
        support,
        format_fault=_format_fault(format) if format else None,
        grouped_widths=_grouped_widths(record, format) if format else (),
        needs_remote_code=support.needs_remote_code or _needs_remote_code(loading, native),
        is_deprecated_format=format is not None and format.method in _VLLM["deprecated_formats"],
        gpu_needs=tuple(sorted(needs, key=lambda need: -need.capability)),
        float32_below=_BFLOAT16_CAPABILITY if refuses_float16 and not format else 0,
    )


def _borrowed(record: Record, loading: Loading) -> Support:
    """For a class that it lacks, vLLM tries Transformers', and then the publisher's: `_try_resolve_transformers`."""
    last = next((_VLLM["dropped"][name] for name in loading.architectures if name in _VLLM["dropped"]), None)
    lack = f"vLLM {_VLLM['version']} has no code for {architecture_name(loading)}."
    lack += f" The last version that had it is {last}." if last else ""
    if loading.config_type in _VLLM["thinker_types"]:
        return Support(
            "fallback", f"{lack} It runs only the part that writes text, which the config calls the thinker."
        )
    # Every layer must be plain attention: model_executor/models/transformers/base.py.
    blocks = _blocks(record)
    roles = {tensor[0] for block in blocks if block.kind is not Kind.ENCODER for tensor in block.weights}
    if Role.CROSS_ATTENTION in roles or any(block.kind is Kind.STATE_SPACE for block in blocks):
        return Support("none", lack)
    if loading.config_type in _TRANSFORMERS["usable_by_vllm"]:
        return Support("fallback", f"{lack} It may run through Transformers, which can be slower.")
    has_own_model = loading.remote_code is None or any(key.startswith("AutoModel") for key in loading.remote_code)
    if last or loading.config_type in _TRANSFORMERS["config_types"] or not has_own_model:
        return Support("none", lack)
    if not (loading.architectures or loading.config_type):
        return Support("fallback", "The record doesn't name the model's architecture, so vLLM may have no code for it.")
    return Support("fallback", f"{lack} It may run the publisher's code through Transformers.", needs_remote_code=True)


def _needs_remote_code(loading: Loading, native: str | None) -> bool:
    model_type = loading.config_type
    tokenizer = None if model_type in _TRANSFORMERS["ignore_remote_tokenizer"] else loading.remote_tokenizer
    if tokenizer and tokenizer.removesuffix("Fast") not in _TRANSFORMERS["tokenizers"]:
        return True
    if loading.remote_code == [] or (loading.remote_code is None and model_type is None):
        return False
    if model_type in _VLLM["remote_tokenizer_types"]:
        return True
    has_own_config = model_type in _VLLM["config_types"] and native not in _VLLM["through_transformers"]
    return not has_own_config and model_type not in _TRANSFORMERS["config_types"]


def _format_fault(format: Format) -> str | None:
    engine, method = f"vLLM {_VLLM['version']}", printable(format.method, 40)
    if method == "gguf":
        return f"{engine} loads GGUF files only with vllm-gguf-plugin. llama.cpp is the engine for them."
    if method not in _VLLM["formats"] and method not in _VLLM["unnamed_formats"]:
        return f"{engine} can't load {method} weights."
    if format.bits and format.bits not in _VLLM["format_bits"].get(method, [format.bits]):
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
        if block.kind not in (Kind.EXPERTS, Kind.ENCODER) and tensor[0] in _SPLIT_BY_ROW
        if named is None or {block.kind, f"{block.kind}.{tensor[0]}"} & named
    }
    # Quantisers leave out a matrix that their groups don't divide, but the last block of FP8 may be partly filled.
    return tuple(sorted(width for width in widths if format.block_rows or width % format.group_size == 0))


def _gpu_needs(record: Record, native: str | None, format: Format | None) -> Iterator[GpuNeed]:
    attention = [block.attention for block in _blocks(record) if block.attention]
    is_latent = any(each.latent for each in attention)
    has_odd_heads = any(each.key_dim not in _VLLM["flashinfer_head_sizes"] for each in attention)
    yield NEEDS["any"]
    yield NEEDS["fp8_cache_in_triton" if is_latent or has_odd_heads or native in _VLLM["with_sinks"] else "fp8_cache"]
    if is_latent:
        yield NEEDS["latent"]
    if any((each.latent and each.index_values) or each.tokens_per_entry > 1 for each in attention):
        yield replace(NEEDS["sparse"], also_on=tuple(_VLLM["sparse_also_on"].get(native, ())))
    if format is None:
        return
    if format.type == "int4" and format.activation_bits == 8:
        yield NEEDS["w4a8"]
    least = _VLLM["formats"].get(f"{format.method} {format.type}") or _VLLM["formats"].get(format.method, 0)
    if least > NEEDS["any"].capability:
        yield GpuNeed(least, f"{printable(format.type or format.method, 40)} weights")


def _blocks(record: Record) -> Sequence[StructureBlock]:
    return record.structure.blocks if record.structure else ()
