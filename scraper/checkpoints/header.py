"""The safetensors header: eight bytes of length, then JSON that describes every tensor."""

from math import prod
from typing import Any, NamedTuple

from scraper.common import limits
from scraper.common.errors import BadInputError
from scraper.common.jsonio import parse_object
from scraper.common.text import printable

WIDE_FLOATS = {"F16": 16, "BF16": 16, "F32": 32, "F64": 64, "C64": 64}
NARROW_FLOATS = {"F4": 4, "F6_E2M3": 6, "F6_E3M2": 6, "F8_E4M3": 8, "F8_E5M2": 8, "F8_E4M3FNUZ": 8, "F8_E5M2FNUZ": 8}
# These hold scales and masks, never weights.
WEIGHTLESS = {"F8_E8M0": 8, "BOOL": 8}
_INTEGERS = {f"{sign}{bits}": bits for sign in "IU" for bits in (8, 16, 32, 64)}
_BITS = WIDE_FLOATS | NARROW_FLOATS | WEIGHTLESS | _INTEGERS

LENGTH_BYTES = 8
_LFS_POINTER = b"version "
_MAX_AXES = 32


class Tensor(NamedTuple):
    dtype: str
    shape: list[int]
    elements: int
    bytes: int


def refuse_lfs_pointer(prefix: bytes, name: str) -> None:
    if prefix.startswith(_LFS_POINTER):
        raise BadInputError(f"{printable(name, 100)} is a Git LFS pointer, not the weights; run `git lfs pull`")


def header_end(prefix: bytes, name: str) -> int:
    """Where the header ends in the file called `name`, which starts with `prefix`."""
    refuse_lfs_pointer(prefix, name)
    name = printable(name, 100)
    if len(prefix) < LENGTH_BYTES:
        raise BadInputError(f"{name} is too short to be a safetensors file")
    length = int.from_bytes(prefix[:LENGTH_BYTES], "little")
    if length > limits.HEADER_BYTES:
        raise BadInputError(f"{name} announces a header of more than {limits.HEADER_BYTES // limits.MB} MB")
    if length == 0:
        raise BadInputError(f"{name} has an empty header, so it is not a safetensors file")
    return LENGTH_BYTES + length


def read_header(content: bytes, name: str) -> dict[str, Tensor]:
    """The tensors that the JSON header of the file called `name` describes."""
    where = f"The header of {printable(name, 100)}"
    entries = parse_object(content, where)
    entries.pop("__metadata__", None)
    tensors = {}
    for key, entry in entries.items():
        try:
            tensors[key] = _tensor(entry)
        except ValueError as fault:
            raise BadInputError(f"{where} gives {printable(key, 100)} {fault}") from None
    return tensors


def _tensor(entry: Any) -> Tensor:
    if not isinstance(entry, dict):
        raise ValueError("no dtype, shape or data_offsets")
    dtype, shape, offsets = entry.get("dtype"), entry.get("shape"), entry.get("data_offsets")
    if not isinstance(dtype, str) or dtype not in _BITS:
        raise ValueError("an unknown dtype")
    if type(shape) is not list or len(shape) > _MAX_AXES or not all(map(_is_size, shape)):
        raise ValueError("an impossible shape")
    if type(offsets) is not list or len(offsets) != 2 or not all(map(_is_size, offsets)):
        raise ValueError("impossible data_offsets")
    start, end = offsets
    elements = prod(shape)
    if elements * _BITS[dtype] != (end - start) * 8:
        raise ValueError("data_offsets that don't fit its shape and dtype")
    return Tensor(dtype, shape, elements, end - start)


def _is_size(value: Any) -> bool:
    return type(value) is int and 0 <= value <= limits.PARAMETERS
