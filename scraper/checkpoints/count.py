"""The logical parameter count of a checkpoint."""

from collections.abc import Mapping

from scraper.checkpoints.gguf_header import GgufHeader
from scraper.checkpoints.header import Tensor, read_header
from scraper.checkpoints.packing import Unpacker
from scraper.checkpoints.quantization import declared_quantization
from scraper.checkpoints.roles import is_buffer, is_gguf_buffer, mtp_tensors, tied_copies
from scraper.common import limits
from scraper.common.errors import BadInputError
from scraper.common.jsonio import Json
from scraper.common.text import printable
from scraper.schema.counts import Safetensors
from scraper.schema.gguf import Gguf


def count_weights(headers: Mapping[str, bytes], config: Json, quant_config: Json | None = None) -> Safetensors:
    """Count as transformers counts the unquantised model, from each file's JSON header.

    `quant_config` is the content of hf_quant_config.json. A malformed header or an unknown format is a `BadInputError`.
    """
    stored, size = _merge(headers)
    tensors = {name: tensor for name, tensor in stored.items() if not is_buffer(name, tensor)}
    unpacker = Unpacker(tensors, declared_quantization(config, quant_config), config)
    parameters = {name: count for name in tensors if (count := unpacker.parameters(name))}
    total, mtp = _totals(*_without_mtp(parameters, config), config, size)
    return Safetensors(total=total, via="headers", mtp=mtp, bytes=size)


def count_gguf(header: GgufHeader) -> Gguf:
    """A GGUF tensor's shape is the unquantised one, and a tied head is not stored."""
    total, mtp = _totals(*gguf_parameters(header), {}, header.least_bytes)
    return Gguf(total=total, via="headers", mtp=mtp)


def gguf_parameters(header: GgufHeader) -> tuple[dict[str, int], int]:
    """The parameters in each of the model's tensors, and those for multi-token prediction."""
    parameters = {name: tensor.elements for name, tensor in header.tensors.items() if not is_gguf_buffer(name, tensor)}
    config = {"num_hidden_layers": header.depth, "num_nextn_predict_layers": header.size("nextn_predict_layers")}
    return _without_mtp(parameters, config)


def _without_mtp(parameters: dict[str, int], config: Json) -> tuple[dict[str, int], int]:
    mtp = mtp_tensors(parameters, config)
    return {name: count for name, count in parameters.items() if name not in mtp}, sum(map(parameters.__getitem__, mtp))


def _totals(parameters: dict[str, int], mtp: int, config: Json, size: int) -> tuple[int, int]:
    total = sum(parameters.values()) - tied_copies(parameters, config)
    if total <= 0:
        raise BadInputError("The weight files hold no parameters of a model")
    if max(total, mtp, size) > limits.PARAMETERS:
        raise BadInputError("The weights' headers describe an impossibly large model")
    return total, mtp


def _merge(headers: Mapping[str, bytes]) -> tuple[dict[str, Tensor], int]:
    """Every tensor once, since a weight and its scale can lie in different shards, and the bytes of them all."""
    tensors: dict[str, Tensor] = {}
    size = 0
    for file, content in headers.items():
        for name, tensor in read_header(content, file).items():
            size += tensor.bytes
            if tensors.setdefault(name, tensor) != tensor:
                raise BadInputError(f"Two shards describe {printable(name, 100)} differently")
    return tensors, size
