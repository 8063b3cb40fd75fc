"""One reader for each kind of quantity that people type.

Each takes text or a number, and the name of the option for its error message.
"""

import re
from collections.abc import Mapping
from fractions import Fraction
from math import isfinite

from scraper.common.errors import UsageError
from scraper.common.text import printable

Typed = str | int | float
_Units = Mapping[str, int | Fraction]

MAX_QUANTITY = 10**12
MAX_RATE = 10**6  # requests a second
_MIN_POSITIVE = Fraction(1, 10**6)
_NUMBER_AND_UNIT = re.compile(
    r"(?P<number>[1-9]\d{0,2}(?:[,_]\d{3}){1,5}(?:\.\d{1,18})?|(?:\d{1,18}(?:\.\d{0,18})?|\.\d{1,18})(?:e[-+]?\d{1,2})?)"
    r"(?P<unit>\D*)"
)

# Units are in lower case and without spaces. A number without a unit is always accepted.
_COUNT_UNITS: _Units = {"k": 10**3, "thousand": 10**3, "m": 10**6, "million": 10**6}
_TOKEN_POWERS = {"tokens": 0, "k": 1, "ktokens": 1, "m": 2, "mtokens": 2}
_SHARE_UNITS: _Units = dict.fromkeys(("%", "percent"), Fraction(1, 100))
_MEMORY_UNITS: _Units = {
    **dict.fromkeys(("mb", "mib"), Fraction(1, 2**10)),
    **dict.fromkeys(("g", "gb", "gib"), 1),
    **dict.fromkeys(("t", "tb", "tib"), 2**10),
}
_TIME_UNITS: _Units = {"ms": Fraction(1, 1000), "s": 1, "sec": 1, "second": 1, "seconds": 1, "min": 60}
HOURS_IN_A_MONTH = 730
_PERIOD_UNITS: _Units = {
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1),
    **dict.fromkeys(("min", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 24 * 3600),
    "week": 7 * 24 * 3600,
    "month": HOURS_IN_A_MONTH * 3600,
}
_RATE = re.compile(r"(?P<count>.+?)(?:req|requests?)?(?:[rq]ps|(?:/|per)(?P<periods>[\d.]*)(?P<period>[a-z]+))?")
_PRICE_UNITS: _Units = {currency + per: 1 for currency in ("", "$", "usd") for per in ("", "/h", "/hr", "/hour")}
_SPEED_UNITS: _Units = dict.fromkeys(("/s", "t/s", "tps", "tok/s", "tok/sec", "tokens/s", "tokens/sec"), 1)
_BANDWIDTH_UNITS: _Units = {"gb/s": 1, "gbs": 1, "gb": 1, "tb/s": 1000, "tbs": 1000, "tb": 1000}
_COMPUTE_UNITS: _Units = {"tflops": 1, "pflops": 1000}
_BIT_UNITS: _Units = dict.fromkeys(("bit", "bits", "-bit"), 1)
# As vLLM's --kv-cache-dtype and llama.cpp's --cache-type-k name them. q4_1 and q5_1 are larger than 4 and 5 stand for.
_CACHE_TYPES = {
    32: ("f32", "fp32", "float32"),
    16: ("f16", "fp16", "bf16", "float16", "bfloat16", "half"),
    8: ("fp8", "fp8_e4m3", "fp8_e5m2", "int8", "q8", "q8_0"),
    5: ("q5", "q5_0"),
    4: ("fp4", "nvfp4", "int4", "q4", "q4_0", "iq4_nl"),
}


def read_count(value: Typed, option: str, *, least: int = 1, most: int = MAX_QUANTITY) -> int:
    """`200`, `1,000` or `1k`, which is 1,000."""
    count = _measure(value, _COUNT_UNITS)
    if count is None or count.denominator != 1 or _has_bare_point(value) or not least <= count <= most:
        raise _refusal(value, option, f"a whole number from {least:,} to {most:,}")
    return int(count)


def read_tokens(value: Typed, option: str, *, thousand: int = 1024, most: int = MAX_QUANTITY) -> int:
    """`32,768`, `128k` or `1m`. As context lengths are named, k is 1,024 and m is k x k, unless `thousand` differs."""
    tokens = _measure(value, {unit: thousand**power for unit, power in _TOKEN_POWERS.items()})
    is_fraction = _has_bare_point(value) or (isinstance(value, float) and not value.is_integer())
    if tokens is None or is_fraction or not 1 <= tokens <= most:
        raise _refusal(value, option, f"a number of tokens from 1 to {most:,}, such as 8192, 32k or 1M")
    return int(tokens)


def read_share(value: Typed, option: str, *, allow_zero: bool = False) -> float:
    """`90%` or `0.9`. A bare `90` is refused, since a bare `1` could then mean 1% or all."""
    share = _measure(value, _SHARE_UNITS)
    if share is None or not (0 if allow_zero else _MIN_POSITIVE) <= share <= 1:
        bounds = "from 0 to 1" if allow_zero else "above 0 and at most 1"
        raise _refusal(value, option, f"a share {bounds}, such as 0.9 or 90%")
    return float(share)


def read_tokens_or_share(value: Typed, option: str) -> int | float:
    """A number of tokens such as `3000` or `0` as an int, and a share such as `90%` or `0.9` as a float."""
    plain = _measure(value, {})
    is_share = 0 < plain < 1 if plain is not None else _measure(value, _SHARE_UNITS) is not None
    try:
        if is_share:
            return read_share(value, option, allow_zero=True)
        return 0 if plain == 0 else read_tokens(value, option)
    except UsageError:
        raise _refusal(value, option, "a number of tokens or a share of at most 100%, such as 3000 or 90%") from None


def read_rate(value: Typed, option: str) -> float:
    """Requests a second: `5`, `300/min`, `2M/day` or `500k/8h`."""
    count, seconds = _measure(value, {}), Fraction(1)
    if isinstance(value, str) and (match := _RATE.fullmatch(re.sub(r"\s(?!\d)|(?<!\d)\s", "", value[:100].lower()))):
        count = _measure(match["count"], _COUNT_UNITS)
        seconds = _measure(f"{match['periods'] or 1}{match['period'] or 's'}", _PERIOD_UNITS) or Fraction(0)
    if not (count and seconds and _MIN_POSITIVE <= count / seconds <= MAX_RATE):
        raise _refusal(value, option, f"a rate above 0 and up to {MAX_RATE:,} a second, such as 5, 300/min or 2M/day")
    return float(count / seconds)


def read_gigabytes(value: Typed, option: str) -> float:
    """Memory in GB as it is sold. Makers write GB for GiB, so `24GB`, `24 GiB` and `24576 MiB` are all 24."""
    return _positive(value, option, _MEMORY_UNITS, "a positive amount of memory, such as 24 or 24GB")


def read_bits(value: Typed, option: str) -> float:
    """`4`, `4.5` or `4bit`."""
    return _bits(value, option, "a number of bits from 1 to 64")


def read_cache_bits(value: Typed, option: str) -> float:
    """A number of bits, or the name of a cache type, such as `fp8`, `q8_0` or `f16`."""
    name = value.strip().lower().replace("-", "_") if isinstance(value, str) else None
    named = next((bits for bits, names in _CACHE_TYPES.items() if name in names), None)
    return _bits(named or value, option, "a number of bits from 1 to 64, or a type such as f16, fp8, q8_0 or q4_0")


def read_seconds(value: Typed, option: str) -> float:
    """`2`, `2s` or `500ms`."""
    return _positive(value, option, _TIME_UNITS, "a positive time, such as 2, 2s or 500ms")


def read_dollars(value: Typed, option: str) -> float:
    """`2.5`, `$2.50` or `$2.50/h`."""
    amount = value.strip().removeprefix("$") if isinstance(value, str) else value
    return _positive(amount, option, _PRICE_UNITS, "a positive price in dollars, such as 2.50")


def read_speed(value: Typed, option: str) -> float:
    """Tokens a second: `30` or `30 tok/s`."""
    return _positive(value, option, _SPEED_UNITS, "a positive number of tokens a second, such as 30")


def read_bandwidth(value: Typed, option: str) -> float:
    """In GB/s: `90`, `90 GB/s` or `3.35 TB/s`."""
    return _positive(value, option, _BANDWIDTH_UNITS, "a positive bandwidth, such as 90 or 90GB/s")


def read_tflops(value: Typed, option: str) -> float:
    """`165` or `165 TFLOPS`."""
    return _positive(value, option, _COMPUTE_UNITS, "a positive number of TFLOPS, such as 165")


def _measure(value: object, units: _Units) -> Fraction | None:
    """The exact amount in the plain unit, or None if the value is not a number with one of these units."""
    if isinstance(value, bool):
        return None
    if isinstance(value, int) or (isinstance(value, float) and isfinite(value)):
        return Fraction(value)
    match = _NUMBER_AND_UNIT.fullmatch(value.strip().lower()) if isinstance(value, str) else None
    if not match or ((unit := "".join(match["unit"].split())) and unit not in units):
        return None
    return Fraction(re.sub("[,_]", "", match["number"])) * units.get(unit, 1)


def _has_bare_point(value: Typed) -> bool:
    """`1.000` is a thousand in much of the world, so it is not taken for 1."""
    return isinstance(value, str) and "." in value and not re.search(r"\d\s*(k|m|thousand)", value.lower())


def _positive(value: Typed, option: str, units: _Units, expected: str) -> float:
    amount = _measure(value, units)
    if amount is None or not _MIN_POSITIVE <= amount <= MAX_QUANTITY:
        raise _refusal(value, option, expected)
    return float(amount)


def _bits(value: Typed, option: str, expected: str) -> float:
    bits = _measure(value, _BIT_UNITS)
    if bits is None or not 1 <= bits <= 64:
        raise _refusal(value, option, expected)
    return int(bits) if bits.denominator == 1 else float(bits)


def _refusal(value: object, option: str, expected: str) -> UsageError:
    # Python refuses to print an integer of thousands of digits.
    shown = "so large a number" if isinstance(value, int) and abs(value) > 10**40 else f"'{printable(str(value), 40)}'"
    return UsageError(f"{option} must be {expected}, not {shown}")
