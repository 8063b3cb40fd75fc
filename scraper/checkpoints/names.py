"""What a repository's name says about its quantisation. It is a claim, which only the files can bear out."""

import re

from scraper.schema.quantization import Quantization

_METHODS = {"nvfp4": 4, "mxfp4": 4, "mxfp8": 8, "awq": 4, "gptq": 4, "exl2": None, "exl3": None, "fp8": 8, "fp4": 4}
_WIDTH = re.compile(r"(?:int|nf|w(?=.a))([2-8])(?:a\d{1,2}|afp8)?|([2-8])bits?")
_HYPHENATED_WIDTH = re.compile(r"(?<![a-z0-9.])([2-8])[-_](?=bit)")
_QUALIFIER = re.compile(r"(?<=fp[48])(?:a\d{1,2}|e\dm\d)$")  # as in NVFP4A16 and fp8e4m3
_NOT_QUANTISED = {"unquantized", "unquantised", "dequantized", "dequantised", "bf16", "fp16"}


def quantization_in_name(model_id: str) -> Quantization | None:
    name = _HYPHENATED_WIDTH.sub(r"\1", model_id.rpartition("/")[2].lower())
    words = [_QUALIFIER.sub("", word) for word in re.findall(r"[a-z0-9]+", name)]
    # In `Llama-FP8-BF16` and `gemma-qat-int4-unquantized`, the later word undoes the earlier.
    last_plain = max((number for number, word in enumerate(words) if word in _NOT_QUANTISED), default=-1)
    words = words[last_plain + 1 :]
    width = next((int(found[1] or found[2]) for word in words if (found := _WIDTH.fullmatch(word))), None)
    method = next((method for method in _METHODS if method in words), None)
    if method is None:
        return Quantization(format="unknown", bits=width) if width else None
    return Quantization(
        format="nvfp4" if method == "fp4" else method,
        bits=(width if method in ("awq", "gptq") else None) or _METHODS[method],
    )
