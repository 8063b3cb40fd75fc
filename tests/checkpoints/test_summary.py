import pytest

from scraper.checkpoints import trusted_summary

CASES = {
    "the total repeats bad metadata": ({"BF16": 7_615_616_512}, 333_312, False, 7_615_616_512),
    "no total": ({"F32": 500, "F16": 20}, None, False, 520),
    "the total exceeds the dtypes": ({"BF16": 1_000}, 8_000, False, None),
    "packed words": ({"BF16": 9_964_787_842, "U32": 78_613_118_976}, 88_577_906_818, True, None),
    "words that may be unpacked already": ({"U32": 26_900_000_000}, 26_900_000_000, False, None),
    "packed with no sign in the config": ({"BF16": 40_000, "I32": 130_000}, 170_000, False, None),
    "bytes that may hold one weight or two": ({"BF16": 1_000, "I8": 7_000}, 8_000, True, None),
    "bitsandbytes stored as BF16": ({"BF16": 1_000_000, "F32": 60_000, "U8": 80}, 1_060_080, True, None),
    "fp8": ({"BF16": 1_000, "F8_E4M3": 7_000, "F8_E8M0": 200}, 8_200, True, 8_000),
    "fp8 scales beside packed bytes": ({"BF16": 1_000, "F8_E4M3": 500, "U8": 4_000}, 5_500, True, None),
    "boolean masks": ({"F16": 70_000, "BOOL": 25_000}, 95_000, False, 70_000),
    "position ids": ({"F32": 110_000_000, "I64": 512}, 110_000_512, False, 110_000_000),
    "an unknown dtype": ({"BF16": 1_000, "Q2": 1_000}, 2_000, False, None),
    "empty": ({}, 1_000, False, None),
    "negative": ({"F32": -1, "F16": 10}, 9, False, None),
    "absurd": ({"F32": 10**400}, None, False, None),
}


@pytest.mark.parametrize(("parameters", "total", "quantized", "expected"), CASES.values(), ids=CASES)
def test_the_summary_is_trusted_only_when_nothing_can_be_packed(parameters, total, quantized, expected):
    assert trusted_summary(parameters, total, quantized) == expected
