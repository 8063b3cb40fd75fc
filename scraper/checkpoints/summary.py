"""When the Hub's `safetensors` summary is a count of parameters."""

from collections.abc import Mapping

from scraper.checkpoints.header import NARROW_FLOATS, WEIGHTLESS, WIDE_FLOATS
from scraper.common import limits

# Integers below this share are position ids and routing tables. Even packed at 2 bits they would hide under 1%.
_STRAY_INTEGERS = 0.0005
_ROUNDING = 1.01


def trusted_summary(parameters: Mapping[str, int], total: int | None, quantized: bool) -> int | None:
    """The count from elements by dtype, or None where they may be packed words rather than weights.

    It runs high by what a summary can't tell apart: FP8 scales, float buffers, tied copies and MTP layers.
    """
    if any(count < 0 for count in parameters.values()):
        return None
    wide, narrow, weightless = (
        sum(parameters.get(dtype, 0) for dtype in dtypes) for dtypes in (WIDE_FLOATS, NARROW_FLOATS, WEIGHTLESS)
    )
    stored, floats = sum(parameters.values()), wide + narrow
    if floats == 0 or stored > limits.PARAMETERS or stored - floats - weightless > floats * _STRAY_INTEGERS:
        return None
    # bitsandbytes can label its packed bytes BF16, and four-bit floats come with a scale for every 16 or 32.
    if (quantized and not narrow) or parameters.get("F4"):
        return None
    # A low total only repeats the uploader's metadata; a high one means that the dtypes miss something.
    return None if total is not None and total > stored * _ROUNDING else floats
