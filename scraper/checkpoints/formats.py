"""How each quantiser stores a matrix, as its own checkpoints' headers show."""

import re
from dataclasses import replace
from typing import Any

from scraper.checkpoints.quantization import Declared, bit_width, declared_bits, section
from scraper.common import limits
from scraper.common.jsonio import Json
from scraper.schema.encoding import MXFP4, MXFP8, NVFP4, Encoding

_USUAL_GROUP = 128
_MICROSCALED = {"mxfp4": MXFP4, "mxfp8": MXFP8, "nvfp4": NVFP4}
_ALGORITHM_WIDTHS = re.compile(r"w(\d{1,2})a(\d{1,2})")


def default_encoding(declared: Declared) -> Encoding | None:
    """None if the settings give no width, or one that is not quantised."""
    method, settings, bits = declared.method, declared.settings, declared_bits(declared)
    if method == "bitnet":
        return Encoding("int2", 2)
    if "fp8" in method and method != "mxfp8":
        block = settings.get("weight_block_size")
        return _fp8(block, scale_bits=32 if block or method == "fbgemm_fp8" else 0, activation_bits=8)
    if method == "modelopt":
        return algorithm_encoding(settings) or (NVFP4 if bits == 4 else _fp8(None, 0, 8) if bits == 8 else None)
    if bits is None or bits >= 16:
        return None
    if named := _microscaled(method, settings, bits):
        return named
    kind = f"int{bits:g}"
    if method == "mlx":
        return Encoding(kind, bits, _group_size(settings, 64), scale_bits=32)
    if method == "bitsandbytes" and bits == 4:
        # Double quantisation keeps each scale in 8 bits, with one of 32 for every 256 of those.
        scale_bits = 8 + 32 / 256 if settings.get("bnb_4bit_use_double_quant") else 32
        return Encoding("fp4" if settings.get("bnb_4bit_quant_type") == "fp4" else "nf4", 4, 64, scale_bits)
    if method == "bitsandbytes":
        return Encoding(kind, bits, scale_bits=32)
    if method in ("exl2", "exl3", "unknown"):
        return Encoding(f"{bits:g}-bit", bits)  # ExLlama's is an average, with the scales in it
    group_size = _group_size(settings, _USUAL_GROUP if bits < 8 or method == "gptq" else None)
    return Encoding(kind, bits, group_size, scale_bits=16 + bits, index_bits=32 if method == "gptq" else 0)


def algorithm_encoding(settings: Json) -> Encoding | None:
    """From ModelOpt's `quant_algo`, such as NVFP4, W4A16_AWQ, FP8_PB_WO or INT8_SQ."""
    name = settings.get("quant_algo")
    name = name.lower() if isinstance(name, str) else ""
    widths = _ALGORITHM_WIDTHS.search(name)
    bits, activations = map(int, widths.groups()) if widths else (4, 4) if "4" in name else (8, 8)
    activation_bits = None if activations >= 16 or name.endswith("_wo") or "int4" in name else activations or None
    if scaled := next((encoding for key, encoding in _MICROSCALED.items() if key in name), None):
        return replace(scaled, group_size=_group_size(settings, scaled.group_size), activation_bits=activation_bits)
    if bits == 8 and "fp8" in name:
        return _fp8([_USUAL_GROUP] * 2 if "_pb" in name else None, 32 if "_p" in name else 0, activation_bits)
    if 0 < bits < 16 and (widths or "int" in name):
        group_size = _group_size(settings, _USUAL_GROUP) if bits < 8 else None
        return Encoding(f"int{bits}", bits, group_size, scale_bits=32, activation_bits=activation_bits)
    return None


def group_encoding(group: Json, declared: Declared) -> Encoding | None:
    """From an entry of `config_groups`."""
    weights = section(group, "weights")
    bits, group_size = weights["num_bits"], _group_size(weights, None)
    activations = bit_width(section(group, "input_activations").get("num_bits"))
    activation_bits = activations if activations and activations < 16 else None
    if bits >= 16:
        return None
    if weights.get("type") == "float" and (bits < 8 or group_size == MXFP8.group_size):
        kind = "nvfp4" if bits == 4 and group_size in (None, NVFP4.group_size) else f"mxfp{bits}"
        return Encoding(kind, bits, group_size or NVFP4.group_size, 8, activation_bits=activation_bits)
    scale_bits = 0 if weights.get("strategy") == "tensor" else 16 + bits * (weights.get("symmetric") is False)
    if weights.get("type") == "float":
        return _fp8(weights.get("block_structure"), scale_bits, activation_bits)
    # Only the packed formats put several narrow integers in a byte.
    is_packed = (group.get("format") or declared.settings.get("format")) not in ("int-quantized", "naive-quantized")
    index_bits = 32 if weights.get("actorder") in ("group", True) else 0
    return Encoding(f"int{bits}", bits if is_packed else 8, group_size, scale_bits, None, index_bits, activation_bits)


def _fp8(block: Any, scale_bits: int, activation_bits: int | None) -> Encoding:
    rows, columns = map(_size, block) if isinstance(block, list) and len(block) == 2 else (None, None)
    return Encoding("fp8", 8, columns, scale_bits, block_rows=rows, activation_bits=activation_bits)


def _microscaled(method: str, settings: Json, bits: float) -> Encoding | None:
    """As a method, MLX's `mode`, or AutoRound's `data_type`."""
    family = {"mx_fp": "mxfp", "nv_fp": "nvfp"}.get(str(settings.get("data_type"))[:5])
    names = (method, settings.get("mode"), f"{family}{bits:g}")
    return next((_MICROSCALED[name] for name in names if isinstance(name, str) and name in _MICROSCALED), None)


def _group_size(settings: Json, usual: int | None) -> int | None:
    """-1 is the whole row."""
    stated = settings.get("group_size", settings.get("q_group_size"))
    return usual if stated is None else _size(stated)


def _size(value: Any) -> int | None:
    return value if type(value) is int and 0 < value <= limits.DIMENSION else None
