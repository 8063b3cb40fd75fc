"""Reading GGUF headers: whatever the `gguf` package writes, and nothing past the limits."""

import struct
from contextlib import suppress
from math import prod

import gguf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scraper.checkpoints import find_header
from scraper.checkpoints.count import count_gguf
from scraper.checkpoints.gguf_header import read_gguf_header
from scraper.checkpoints.gguf_types import FILE_TYPES, TENSOR_TYPES
from scraper.common import limits
from scraper.common.errors import BadInputError, NotALanguageModelError
from scraper.estimate.compute import describe_compute
from scraper.estimate.structure import describe_structure
from scraper.resolve.gguf import resolve_gguf, screen_header
from tests.gguf_samples import LLAMA_KEYS, LLAMA_LAYER, seven_b, stacked, write_gguf

SEEDED = settings(derandomize=True, deadline=None, max_examples=150)
NAMES = st.text("abc._", min_size=1, max_size=12)
NUMBERS = st.integers(-(2**31), 2**31 - 1)
VALUES = NUMBERS | st.booleans() | st.text(max_size=20) | st.lists(NUMBERS, min_size=1, max_size=9)
SHAPES = st.lists(st.integers(1, 50), max_size=3).map(lambda axes: (*axes, 256))
TWO_LAYERS = seven_b(depth=2)[0].header


def read(content):
    return read_gguf_header({"m.gguf": find_header(content, "m.gguf")})


def text(value):
    return struct.pack("<Q", len(value)) + value


def start(tensors=0, keys=0, version=3):
    return b"GGUF" + struct.pack("<IQQ", version, tensors, keys)


def test_our_types_are_those_of_the_gguf_package():
    tensor_types = {kind.value: (kind.name, *block) for kind, block in gguf.GGML_QUANT_SIZES.items()}
    file_types = {kind.value: kind.name.partition("_")[2] for kind in gguf.LlamaFileType if kind.name != "GUESSED"}
    assert (tensor_types, file_types) == (TENSOR_TYPES, FILE_TYPES)


@SEEDED
@given(
    keys=st.dictionaries(NAMES, VALUES, max_size=6),
    tokens=st.lists(st.text(max_size=9), min_size=1, max_size=40),
    tensors=st.dictionaries(NAMES, SHAPES, min_size=1, max_size=6),
    kind=st.sampled_from(list(gguf.GGML_QUANT_SIZES)),
    endianess=st.sampled_from(gguf.GGUFEndian),
    share=st.floats(0, 0.999),
)
def test_what_the_gguf_package_writes_is_read_back(keys, tokens, tensors, kind, endianess, share):
    [file] = write_gguf("x", {"tokenizer.ggml.tokens": tokens} | keys, tensors, kind=kind, endianess=endianess)
    header = read(file.header + b"\xff" * 64)
    assert header.keys == {"general.architecture": "x"} | {f"x.{key}": value for key, value in keys.items()}
    assert {name: (tensor.dtype, tuple(tensor.shape), tensor.bytes) for name, tensor in header.tensors.items()} == {
        name: (kind.name, shape, prod(gguf.quant_shape_to_byte_shape(shape, kind))) for name, shape in tensors.items()
    }
    assert file.size - 64 < header.least_bytes <= file.size
    cut = int(share * len(file.header))
    assert cut < find_header(file.header[:cut], "m.gguf") <= limits.GGUF_HEADER_BYTES


@settings(SEEDED, max_examples=1_000)
@given(st.dictionaries(st.integers(0, len(TWO_LAYERS) - 1), st.integers(0, 255), min_size=1, max_size=3))
def test_a_damaged_header_is_counted_or_refused_and_never_crashes(damage):
    content = bytes(damage.get(place, byte) for place, byte in enumerate(TWO_LAYERS))
    with suppress(BadInputError, NotALanguageModelError):
        if isinstance(find_header(content, "m.gguf"), bytes):
            screen_header(header := read(content))
            total, architecture = count_gguf(header).total, resolve_gguf(header)
            assert architecture.parameters == total
            assert describe_structure(architecture).blocks
            assert describe_compute(architecture).matmuls


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"<html>", "not a GGUF file"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (start(version=1), "version 1"),
        (start(tensors=2**63), "100,000 tensors"),
        (start(keys=2**40), "10,000 keys"),
        (start(keys=1) + struct.pack("<Q", 2**62), "64 MB"),
        (start(keys=1) + text(b"k") + struct.pack("<IIQ", 9, 8, 2**50), "4,000,000 items"),
        (start(keys=1) + text(b"k") + struct.pack("<IIQQ", 9, 8, 2, 2**64 - 1), "64 MB"),
        (start(keys=1) + text(b"k") + struct.pack("<IIQ", 9, 4, 2**50), "64 MB"),
        (start(keys=1) + text(b"k") + struct.pack("<IIQ", 9, 9, 1), "unknown type"),
        (start(tensors=1) + text(b"t" * 300), "256 bytes"),
        (start(tensors=1) + text(b"t") + struct.pack("<I", 2**31), "4 axes"),
        (start(tensors=1) + text(b"t") + struct.pack("<IQIQ", 1, 2**60, 0, 0), "impossible shape"),
        (start(tensors=2) + 2 * (text(b"t") + struct.pack("<IQIQ", 1, 8, 0, 0)), "repeats"),
        (seven_b(shards=2)[0].header, "part of a split"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_header_is_refused_from_its_first_bytes(content, reason):
    with pytest.raises(BadInputError, match=reason):
        read(content)


def test_a_tensor_of_an_unknown_type_still_counts():
    assert count_gguf(read(start(tensors=1) + text(b"t") + struct.pack("<IQQIQ", 2, 256, 3, 999, 0))).total == 768


def test_layers_for_multi_token_prediction_are_counted_apart():
    keys = LLAMA_KEYS | {"block_count": 2, "nextn_predict_layers": 1}
    [file] = write_gguf("glm4moe", keys, stacked([LLAMA_LAYER, LLAMA_LAYER | {"nextn.enorm": (4_096,)}]))
    layer = 4 * 4_096**2 + 3 * 4_096 * 11_008 + 2 * 4_096
    count = count_gguf(read(file.header))
    assert (count.total, count.mtp) == (2 * 32_000 * 4_096 + 4_096 + layer, layer + 4_096)
