"""How a repository stores its weights, and how many bytes they take."""

from contextlib import suppress

from scraper.checkpoints import describe_quantization
from scraper.checkpoints.file_sizes import copy_bytes
from scraper.checkpoints.listed_bytes import CheckpointBytes, listed_bytes
from scraper.checkpoints.names import quantization_in_name
from scraper.checkpoints.quantization import declared_quantization, setting
from scraper.common import limits
from scraper.common.errors import BadInputError
from scraper.common.jsonio import Json, parse_object
from scraper.estimate.memory import describe_memory
from scraper.estimate.precision import dtype_bits
from scraper.records.headline import Reference, pick_reference
from scraper.records.reading import file_in, tree_in
from scraper.schema.architecture import Architecture
from scraper.schema.counts import Counts
from scraper.schema.evidence import QUANT_CONFIG_FILE, Evidence, Repository
from scraper.schema.hardware import Memory
from scraper.schema.quantization import Quantization

# Each is written by one quantiser, which may not say so in it.
_SIDE_FILES = {QUANT_CONFIG_FILE: "modelopt", "quantize_config.json": "gptq", "quant_config.json": "awq"}
# `num_mtp_modules` is not here: MiniMax's configs announce modules that its files lack.
_MTP_KEYS = ("num_nextn_predict_layers", "mtp_num_hidden_layers")
_PLAIN_BITS_FROM = 14  # for each parameter, in the files


def side_config(evidence: Evidence) -> Json | None:
    """The quantisation settings that lie beside the config, if any do."""
    for name in _side_files(evidence):
        if (content := file_in(evidence, name, limits.CONFIG_BYTES)) is not None:
            settings = parse_object(content, name)
            is_flat = "bits" in settings or "w_bit" in settings
            return {"quant_method": _SIDE_FILES[name]} | settings if is_flat else settings
    return None


def find_quantization(evidence: Evidence, config: Json) -> Quantization | None:
    repository = evidence.repository
    if repository.is_gguf_only:
        return Quantization(format="gguf")
    side = _readable_side_config(evidence)
    described = describe_quantization(config or repository.config_digest, side)
    # A side file that can't be read still tells who wrote it.
    unread = [] if side is not None else _side_files(evidence)
    return described or next((Quantization(format=_SIDE_FILES[name]) for name in unread), None)


def describe_checkpoint(
    evidence: Evidence, config: Json, architecture: Architecture | None, counts: Counts, *, has_summary: bool
) -> tuple[Quantization | None, Memory]:
    repository, reference = evidence.repository, pick_reference(counts)
    quantization = find_quantization(evidence, config)
    side = None if repository.is_gguf_only else _readable_side_config(evidence)
    declared = declared_quantization(config or repository.config_digest, side)
    dtype = _dtype(repository, config, trust_summary=has_summary and not quantization)
    named = _unconfirmed_name(repository, quantization)

    def describe(quantization: Quantization | None, file_bytes: int | None) -> Memory:
        return describe_memory(
            architecture,
            parameters=reference.total if reference else None,
            file_bytes=file_bytes,
            quantization=quantization,
            dtype=dtype,
            declared=declared,
            mtp_layers=_mtp_layers(config, reference, counts, quantization),
        )

    estimate = describe(quantization or named, None)
    if stored := _stored_bytes(evidence, counts, estimate.weight_bytes, is_plain=not (quantization or named)):
        is_narrow = reference is None or 8 * stored.size < _PLAIN_BITS_FROM * reference.total
        quantization = quantization or (named if is_narrow else None)
        source = "files" if stored.is_of_files else "estimated"
        return quantization, describe(quantization, stored.size).model_copy(update={"weight_bytes_source": source})
    if named is None:
        return quantization, estimate
    if has_summary and named.bits and dtype_bits(dtype) == named.bits:
        return named, estimate
    reason = "its name says that it is quantised, but none of its files that could be read says how"
    unknown = dict.fromkeys(("weight_bytes", "weight_bytes_source", "loaded_bytes", "packing"))
    return named, estimate.model_copy(update=unknown | {"weights_unknown_reason": reason})


def _unconfirmed_name(repository: Repository, quantization: Quantization | None) -> Quantization | None:
    """What the name claims beyond the settings. A 4-bit copy of an FP8 model may have only the original's."""
    named = quantization_in_name(repository.id)
    is_inherited = quantization == Quantization(format="fp8", bits=8) and named and named.bits == 4
    return named if quantization is None or is_inherited else None


def _side_files(evidence: Evidence) -> list[str]:
    return [name for name in _SIDE_FILES if evidence.entry(name) or evidence.repository.has(name)]


def _readable_side_config(evidence: Evidence) -> Json | None:
    with suppress(BadInputError):
        return None if evidence.is_locked else side_config(evidence)
    return None


def _stored_bytes(
    evidence: Evidence, counts: Counts, expected: int | None, *, is_plain: bool
) -> CheckpointBytes | None:
    if counts.safetensors and counts.safetensors.bytes is not None:
        return CheckpointBytes(counts.safetensors.bytes)
    if evidence.repository.is_gguf_only or evidence.depth == "shapes":
        return None
    own_count = counts.estimated.total if counts.estimated else None
    listed = listed_bytes(evidence.repository, own_count, quantized=not is_plain)
    if (tree := evidence.known_tree if listed else tree_in(evidence)) is None:
        return listed
    reference = pick_reference(counts)
    parameters = reference.total if reference else (counts.stated and counts.stated.total) or 0
    # In a folder, a plain model's short file is a download that is not over.
    is_strict = is_plain and evidence.repository.origin == "folder" and reference and not reference.approximate
    sizes = {path: entry.size for path, entry in tree.items()}
    size = copy_bytes(sizes, at_least=parameters * (_PLAIN_BITS_FROM if is_strict else 1) // 8, expected=expected)
    return CheckpointBytes(size) if size else listed


def _mtp_layers(config: Json, reference: Reference | None, counts: Counts, quantization: Quantization | None) -> int:
    """Those that are stored beside the parameters counted. The Hub's summary counts them, and MLX drops them."""
    is_summary = (
        reference and reference.source == "safetensors" and counts.safetensors and counts.safetensors.via == "hub"
    )
    if is_summary or (quantization and quantization.format == "mlx"):
        return 0
    announced = (setting(config, key) for key in _MTP_KEYS)
    return next((layers for layers in announced if type(layers) is int and 0 < layers <= limits.LAYERS), 0)


def _dtype(repository: Repository, config: Json, *, trust_summary: bool) -> str | None:
    """The precision of the unquantised weights. The files know better than the config."""
    by_dtype = repository.parameters_by_dtype
    if trust_summary:
        return max(by_dtype, key=lambda dtype: by_dtype[dtype])
    sections = [config, *(value for value in config.values() if isinstance(value, dict))]
    named = (section.get(key) for section in sections for key in ("dtype", "torch_dtype"))
    return next((name for name in named if isinstance(name, str)), None)
