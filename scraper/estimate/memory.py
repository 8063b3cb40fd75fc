"""A record's memory coefficients: weights as published and as loaded, cache per token and recurrent state."""

from dataclasses import dataclass

from scraper.checkpoints.quantization import Declared
from scraper.checkpoints.schemes import Scheme, read_scheme
from scraper.common.errors import BadInputError
from scraper.estimate.cache import describe_cache
from scraper.estimate.encodings import terms_bits
from scraper.estimate.precision import dtype_bits
from scraper.estimate.spare import mtp_bytes, tied_head_parameters
from scraper.estimate.stand_in import stand_in
from scraper.estimate.terms import describe_packing
from scraper.estimate.weight_bits import HALF_BITS
from scraper.schema.architecture import Architecture
from scraper.schema.hardware import Memory
from scraper.schema.quantization import Packing, Quantization

_FULL_BITS = 32
# Our figure for the multi-token-prediction layers is rough, so the files may show somewhat more of them.
_MTP_LEEWAY = 1.5


@dataclass(frozen=True)
class _Sizes:
    """A checkpoint as its config describes it."""

    shapes: Architecture
    parameters: int
    scheme: Scheme | None
    packing: Packing | None

    def model_bytes(self, plain_bits: int) -> int:
        if self.packing is None or not self.shapes.parameters:
            return self.parameters * plain_bits // 8
        size = terms_bits(self.packing.terms, self.shapes, plain_bits).total_bytes
        return round(size * self.parameters / self.shapes.parameters)


def describe_memory(
    architecture: Architecture | None,
    *,
    parameters: int | None,
    file_bytes: int | None,
    quantization: Quantization | None,
    dtype: str | None,
    declared: Declared | None = None,
    mtp_layers: int = 0,
) -> Memory:
    """`parameters` is the best computed total, and `declared` the settings behind `quantization` if they were read."""
    bits = dtype_bits(dtype)
    if quantization is None and bits and bits < HALF_BITS:
        quantization = Quantization(format="fp8", bits=bits)
    try:
        sizes = _describe_sizes(architecture, parameters, quantization, declared)
        if file_bytes is not None:
            weights = _from_files(sizes, file_bytes, mtp_layers if architecture else 0)
        elif quantization is None and bits is None:
            weights = Memory(weights_unknown_reason="the repository doesn't say what precision its weights have")
        else:
            weights = _estimated(sizes, max(bits or 0, HALF_BITS), mtp_layers if architecture else 0)
        weights = weights.model_copy(update={"packing": sizes.packing if architecture else None})
    except BadInputError as error:
        reason = str(error)
        weights = Memory(weights_unknown_reason=reason[0].lower() + reason[1:])
        if file_bytes is not None:
            weights = Memory(weight_bytes=file_bytes, weight_bytes_source="files", loaded_bytes=file_bytes)
    return weights.model_copy(update=describe_cache(architecture))


def _describe_sizes(
    architecture: Architecture | None,
    parameters: int | None,
    quantization: Quantization | None,
    declared: Declared | None,
) -> _Sizes:
    if not parameters:
        raise BadInputError("no parameter count could be computed")
    shapes = architecture or stand_in(parameters)
    if quantization is None:
        return _Sizes(shapes, parameters, None, None)
    if quantization.format == "gguf":
        raise BadInputError("GGUF files have no single bit width; each variant has its own size")
    has_fp4_experts = quantization.format == "fp8" and quantization.bits == 4
    scheme = read_scheme(declared or Declared(quantization.format, {"bits": quantization.bits}, has_fp4_experts))
    packing = describe_packing(shapes, scheme)
    if packing is None and scheme.default is None and any(encoding for _, encoding in scheme.rules):
        raise BadInputError("the quantisation's settings name no module that is known, so what they cover is unknown")
    return _Sizes(shapes, parameters, scheme, packing)


def _estimated(sizes: _Sizes, plain_bits: int, mtp_layers: int) -> Memory:
    stored = sizes.model_bytes(plain_bits) + mtp_bytes(sizes.shapes, mtp_layers, sizes.scheme, plain_bits)
    return Memory(weight_bytes=stored, weight_bytes_source="estimated", loaded_bytes=sizes.model_bytes(HALF_BITS))


def _from_files(sizes: _Sizes, file_bytes: int, mtp_layers: int) -> Memory:
    """What the files hold beyond the model is not loaded, as far as there is something that it could be."""
    half = sizes.model_bytes(HALF_BITS)
    if sizes.packing is None and sizes.shapes.exact:
        loaded = min(half, file_bytes)
    else:
        # A config's dtype is often that of the original, so the files decide. Few quantised ones keep 32 bits.
        is_full = sizes.packing is None and file_bytes > 1.75 * half
        plain_bits = _FULL_BITS if is_full else HALF_BITS
        spare = _MTP_LEEWAY * mtp_bytes(sizes.shapes, mtp_layers, sizes.scheme, plain_bits)
        spare += tied_head_parameters(sizes.shapes) * plain_bits / 8
        beyond = max(0, file_bytes - sizes.model_bytes(plain_bits))
        loaded = round((file_bytes - min(beyond, spare)) * HALF_BITS / plain_bits)
    return Memory(weight_bytes=file_bytes, weight_bytes_source="files", loaded_bytes=loaded)
