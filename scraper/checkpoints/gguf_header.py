"""The condensed headers of one GGUF model, as its keys and its table of tensors."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import prod

from scraper.checkpoints.gguf_types import FILE_TYPES, TENSOR_TYPES
from scraper.checkpoints.header import Tensor
from scraper.common import limits
from scraper.common.errors import BadInputError
from scraper.common.jsonio import Json
from scraper.common.text import printable


@dataclass(frozen=True)
class GgufHeader:
    keys: Json
    tensors: dict[str, Tensor]  # their shapes have the row's length last, as in safetensors
    least_bytes: int  # what the files must hold for all the tensors to be there
    unknown_types: list[int] = field(default_factory=list)  # the numbers of tensor types that we don't know

    @property
    def architecture(self) -> str:
        return printable(str(self.keys.get("general.architecture", "")), 100)

    def setting(self, key: str) -> object:
        return self.keys.get(f"{self.architecture}.{key}")

    def size(self, key: str, layer: int | None = None) -> int:
        """0 if it is absent. Where each layer has its own, that layer's or else the largest."""
        value = self.setting(key)
        values = (value if layer is None else value[layer : layer + 1]) if isinstance(value, list) else [value]
        sizes = (int(each) for each in values if isinstance(each, int | float) and 0 <= each <= limits.DIMENSION)
        return max(sizes, default=0)

    @property
    def depth(self) -> int:
        """The layers that are not for multi-token prediction."""
        return self.size("block_count") - self.size("nextn_predict_layers")

    @property
    def file_type(self) -> str | None:
        number = self.keys.get("general.file_type")
        return FILE_TYPES.get(number) if type(number) is int else None


def read_gguf_header(shards: Mapping[str, bytes]) -> GgufHeader:
    """`shards` has what `condense_header` made of each file, in order. Only the first has the model's keys."""
    parsed = {printable(path, 100): json.loads(content) for path, content in shards.items()}
    tensors: dict[str, Tensor] = {}
    least_bytes = 0
    for path, shard in parsed.items():
        data_bytes = 0
        for name, kind, shape, offset in shard["tensors"]:
            if name in tensors:
                raise BadInputError(f"{path} repeats the tensor {printable(name, 100)}")
            if not all(0 < axis <= limits.DIMENSION for axis in shape):
                raise BadInputError(f"{path} gives {printable(name, 100)} an impossible shape")
            # A newer llama.cpp's type, or a fork's, hides only the tensor's bytes.
            dtype, block, block_bytes = TENSOR_TYPES.get(kind, (f"type {kind}", 1, 0))
            tensors[name] = Tensor(dtype, shape[::-1], prod(shape), prod(shape) // block * block_bytes)
            data_bytes = max(data_bytes, offset + tensors[name].bytes)
        least_bytes += shard["length"] + data_bytes
        if len(tensors) > limits.GGUF_TENSORS:
            raise BadInputError(f"{path} brings the model to more than {limits.GGUF_TENSORS:,} tensors")
    path, first = next(iter(parsed.items()))
    if first["keys"].get("split.tensors.count", len(tensors)) != len(tensors):
        raise BadInputError(f"{path} is part of a split, and the files found don't hold the tensors that it announces")
    types = {kind for shard in parsed.values() for _, kind, _, _ in shard["tensors"]}
    return GgufHeader(first["keys"], tensors, least_bytes, sorted(types - TENSOR_TYPES.keys()))
