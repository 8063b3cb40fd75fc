"""Finds a GGUF file's header in its first bytes, and keeps the little of it that describes the model."""

import json
import struct
from typing import Any

from scraper.checkpoints.header import refuse_lfs_pointer
from scraper.common import limits
from scraper.common.errors import BadInputError
from scraper.common.text import printable

_MAGIC = b"GGUF"
_VERSIONS = (2, 3)
# By GGUF's number for the type.
_NUMBERS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
_STRING, _ARRAY = 8, 9
_LENGTH_BYTES = 8
_MAX_AXES = 4
_MAX_TEXT_BYTES = 256
# With its type and its share of the merges, a token takes up to this much of a real header.
_BYTES_PER_TOKEN = 66
_ROOM_FOR_TENSORS = 256 * 1024


class _CutShortError(Exception):
    def __init__(self, likely_end: int) -> None:
        self.likely_end = likely_end


def condense_header(prefix: bytes, name: str) -> bytes | int:
    """The header as JSON, without its tokenizer. If it goes on past `prefix`, how long a prefix to try next."""
    refuse_lfs_pointer(prefix, name)
    try:
        return json.dumps(_Scanner(prefix).header(), separators=(",", ":")).encode()
    except _CutShortError as cut:
        return min(max(cut.likely_end + _ROOM_FOR_TENSORS, 2 * len(prefix)), limits.GGUF_HEADER_BYTES)
    except ValueError as fault:
        raise BadInputError(f"{printable(name, 100)} {fault}") from None


class _Scanner:
    def __init__(self, content: bytes) -> None:
        self._content = content
        self._position = 0
        self._items = 0
        # A version is a small number, so only a big-endian file has its last byte set.
        self._order = ">" if any(content[7:8]) else "<"

    def header(self) -> dict[str, Any]:
        if not _MAGIC.startswith(self._content[: len(_MAGIC)]):
            raise ValueError("is not a GGUF file")
        self._skip(len(_MAGIC))
        if (version := self._number("I")) not in _VERSIONS:
            raise ValueError(f"is GGUF version {version}, and only versions 2 and 3 can be read")
        tensor_count, key_count = self._count("tensors", limits.GGUF_TENSORS), self._count("keys", limits.GGUF_KEYS)
        pairs = [self._pair() for _ in range(key_count)]
        tensors = [self._tensor() for _ in range(tensor_count)]
        keys = {key: value for key, value in pairs if key and value is not None}
        return {"keys": keys, "tensors": tensors, "length": self._position}

    def _pair(self) -> tuple[str | None, Any]:
        key, kind = self._text(), self._number("I")
        is_kept = key is not None and not key.startswith("tokenizer.")
        if kind == _ARRAY:
            return key, self._array(is_kept)
        value = self._text() if kind == _STRING else self._number(_code_of(kind))
        return key, value if is_kept else None

    def _array(self, is_kept: bool) -> list[Any] | None:
        """Only one that could have a number for each layer is kept."""
        kind, count = self._number("I"), self._number("Q")
        if kind == _STRING:
            self._skip_strings(count)
            return None
        code = _code_of(kind)
        start = self._skip(count * struct.calcsize(self._order + code))
        if not is_kept or count > limits.LAYERS:
            return None
        self._spend(count)
        return list(struct.unpack_from(f"{self._order}{count}{code}", self._content, start))

    def _tensor(self) -> tuple[str, int, list[int], int]:
        if (name := self._text()) is None:
            raise ValueError(f"has a tensor's name of more than {_MAX_TEXT_BYTES} bytes")
        if (axes := self._number("I")) > _MAX_AXES:
            raise ValueError(f"gives a tensor more than {_MAX_AXES} axes")
        shape = [self._number("Q") for _ in range(axes)]
        return name, self._number("I"), shape, self._number("Q")

    def _skip_strings(self, count: int) -> None:
        self._spend(count)
        # Nearly all of a header's time goes here.
        length_at, content, position = struct.Struct(f"{self._order}Q").unpack_from, self._content, self._position
        last = len(content) - _LENGTH_BYTES
        while count and position <= last:
            position += _LENGTH_BYTES + length_at(content, position)[0]
            count -= 1
        self._skip(position - self._position + count * _LENGTH_BYTES, likely_more=count * _BYTES_PER_TOKEN)

    def _text(self) -> str | None:
        """None for a long one."""
        length = self._number("Q")
        start = self._skip(length)
        return self._content[start : self._position].decode(errors="replace") if length <= _MAX_TEXT_BYTES else None

    def _count(self, what: str, limit: int) -> int:
        if (count := int(self._number("Q"))) > limit:
            raise ValueError(f"announces more than {limit:,} {what}")
        return count

    def _number(self, code: str) -> Any:
        layout = self._order + code
        return struct.unpack_from(layout, self._content, self._skip(struct.calcsize(layout)))[0]

    def _spend(self, items: int) -> None:
        self._items += items
        if self._items > limits.GGUF_LIST_ITEMS:
            raise ValueError(f"announces lists of more than {limits.GGUF_LIST_ITEMS:,} items")

    def _skip(self, length: int, likely_more: int = 0) -> int:
        """Returns where the skipped bytes start."""
        start, self._position = self._position, self._position + length
        if self._position > limits.GGUF_HEADER_BYTES:
            raise ValueError(f"announces a header of more than {limits.GGUF_HEADER_BYTES // limits.MB} MB")
        if self._position > len(self._content):
            raise _CutShortError(max(self._position, len(self._content) + likely_more))
        return start


def _code_of(kind: int) -> str:
    if kind not in _NUMBERS:
        raise ValueError("has a value of an unknown type")
    return _NUMBERS[kind]
