import json
from math import prod

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scraper.checkpoints import count_weights, header_end
from scraper.common import limits
from scraper.common.errors import BadInputError
from tests.checkpoints.headers import header

SEEDED = settings(derandomize=True, deadline=None, max_examples=100)
SOUND = {"dtype": "F16", "shape": [2, 3], "data_offsets": [0, 12]}


def test_the_length_is_little_endian():
    assert header_end(b'\xcb\x37\0\0\0\0\0\0{"', "model.safetensors") == 8 + 14_283


@pytest.mark.parametrize(
    ("prefix", "cause"),
    [
        (b"\1\0\0", "too short"),
        (b"version ", "Git LFS pointer"),
        (bytes(8), "empty header"),
        ((limits.HEADER_BYTES + 1).to_bytes(8, "little"), "more than 100 MB"),
    ],
)
def test_a_bad_length_names_the_file_and_the_cause(prefix, cause):
    with pytest.raises(BadInputError, match=rf"model\.safetensors .*{cause}"):
        header_end(prefix, "model.safetensors")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ([], "not a JSON object"),
        ({}, "no parameters"),
        ({"w": 3}, "no dtype"),
        ({"w": SOUND | {"dtype": ["F16"]}}, "unknown dtype"),
        ({"w": SOUND | {"shape": [-2, -3]}}, "impossible shape"),
        ({"w": SOUND | {"shape": [True, 6]}}, "impossible shape"),
        ({"w": SOUND | {"data_offsets": [12]}}, "impossible data_offsets"),
        ({"w": SOUND | {"data_offsets": [0, 6]}}, "don't fit"),
        (dict.fromkeys("abc", SOUND | {"shape": [2**51], "data_offsets": [0, 2**52]}), "impossibly large"),
    ],
)
def test_a_malformed_header_is_refused(content, cause):
    with pytest.raises(BadInputError, match=cause):
        count_weights({"model.safetensors": json.dumps(content).encode()}, {})


def test_a_tensor_in_two_shards_counts_once_if_they_agree():
    assert count_weights({"a": header({"w": "F16 4"}), "b": header({"w": "F16 4"})}, {}).total == 4
    with pytest.raises(BadInputError, match="describe w differently"):
        count_weights({"a": header({"w": "F16 4"}), "b": header({"w": "F16 5"})}, {})


@SEEDED
@given(st.lists(st.lists(st.integers(1, 500), max_size=3), min_size=1, max_size=5))
def test_plain_tensors_add_up(shapes):
    content = header({f"w{number}": "F32 " + "x".join(map(str, shape)) for number, shape in enumerate(shapes)})
    counted = count_weights({"model.safetensors": content + b"   "}, {})
    elements = sum(map(prod, shapes))
    assert (counted.total, counted.bytes, counted.via) == (elements, 4 * elements, "headers")


@SEEDED
@given(st.integers(0, 110), st.integers(0, 3), st.binary(max_size=3) | st.sampled_from([b"-", b"9", b"e9", b"null"]))
def test_a_damaged_header_gives_the_true_count_or_bad_input(start, length, junk):
    content = header({"w": "F16 2x3"})
    try:
        assert count_weights({"w": content[:start] + junk + content[start + length :]}, {}).total == 6
    except BadInputError as error:
        assert str(error).isprintable()
