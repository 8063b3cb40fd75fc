"""What a repository declares about its quantisation, in whichever file and under whichever key."""

import re
from dataclasses import dataclass
from typing import Any

from scraper.common.jsonio import Json
from scraper.common.text import printable
from scraper.schema.quantization import Quantization

_TEXT_SECTIONS = ("text_config", "llm_config", "language_config", "thinker_config")
_BITS_KEYS = ("bits", "w_bit", "nbits", "weight_bits")
_BITS_IN_NAME = re.compile(r"(?:\bw|fp|int)(\d{1,2})")
_METHOD_ALIASES = {"auto_round": "auto-round", "intel/auto-round": "auto-round", "sparseml": "compressed-tensors"}


@dataclass(frozen=True)
class Declared:
    method: str
    settings: Json
    fp4_experts: bool = False


def section(parent: Json, key: str) -> Json:
    """The object under `key`, or an empty one."""
    value = parent.get(key)
    return value if isinstance(value, dict) else {}


def setting(config: Json, key: str) -> Any:
    """The value of `key` in the config, else in the language model's part of it."""
    scopes = [config, *(section(config, name) for name in _TEXT_SECTIONS)]
    scopes.append(section(scopes[-1], "text_config"))
    return next((scope[key] for scope in scopes if scope.get(key) is not None), None)


def bit_width(value: Any) -> int | None:
    return value if type(value) is int and 1 <= value <= 32 else None


def declared_quantization(config: Json, quant_config: Json | None) -> Declared | None:
    """The method and its settings, or None for a plain checkpoint."""
    side_file = section(quant_config or {}, "quantization") or quant_config
    sources = (*(setting(config, key) for key in ("quantization_config", "compression_config")), side_file)
    found = [settings for settings in sources if isinstance(settings, dict) and settings]
    # MLX writes its own key, and may leave the source checkpoint's quantization_config beside it.
    own = section(config, "quantization")
    if own and (_method(own) == "mlx" or not found):
        found = [own]
    if not found or found[0].get("quant_algo", "") is None:
        return None
    settings = section(found[0], "quantization") | found[0]
    if side_file and side_file is not found[0]:
        settings = _with_side_file(settings, side_file)
    if settings.get("quantization_mode") == "online":  # BitNet's weights before they are rounded
        return None
    if _method(settings) == "quark":
        settings = settings | {"config_groups": _quark_groups(settings)}
    return Declared(_method(settings), settings, has_fp4_experts(config))


def _quark_groups(settings: Json) -> Json:
    """AMD Quark's settings, as compressed-tensors would put them."""
    groups: Json = {}
    entries = section(settings, "layer_quant_config") | {"Linear": settings.get("global_quant_config")}
    for target in entries:
        weight, inputs = (section(section(entries, target), key) for key in ("weight", "input_tensors"))
        stored, rounded = (_BITS_IN_NAME.search(str(spec.get("dtype"))) for spec in (weight, inputs))
        if stored:
            weights: Json = {"num_bits": int(stored[1]), "type": "float" if stored[0].startswith("fp") else "int"}
            weights |= {"group_size": weight.get("group_size"), "block_structure": weight.get("block_size")}
            group = {"weights": weights, "input_activations": {"num_bits": rounded and int(rounded[1])}}
            groups.setdefault(str(group), group | {"targets": []})["targets"].append(target)
    return groups


def _with_side_file(settings: Json, side_file: Json) -> Json:
    if _method(side_file) == _method(settings):
        return side_file | settings
    if _method(settings) != "fp8" or "quant_algo" in settings or not side_file.get("quant_algo"):
        return settings
    # ModelOpt may leave an FP8 original's settings in the config. They still hold for what a mixed export leaves out.
    return side_file | settings if "quantized_layers" in side_file else side_file


def describe_quantization(config: Json, quant_config: Json | None = None) -> Quantization | None:
    """The format and the width of most weights. `quant_config` is the content of a side file."""
    declared = declared_quantization(config, quant_config)
    if declared is None:
        return None
    # FP4 experts are nearly all of a model that otherwise declares FP8.
    bits = 4 if declared.fp4_experts else declared_bits(declared)
    return Quantization(format=declared.method, bits=bits)


def has_fp4_experts(config: Json) -> bool:
    return bool(setting(config, "expert_dtype") == "fp4")


def weight_groups(settings: Json) -> list[Json]:
    """The entries of a compressed-tensors `config_groups` that give a width for weights."""
    groups = section(settings, "config_groups")
    return [group for key in groups if bit_width(section(group := section(groups, key), "weights").get("num_bits"))]


def _method(settings: Json) -> str:
    named = settings.get("quant_method")
    if isinstance(named, str) and named.strip():
        name = printable(named.strip().lower(), 40)
        return _METHOD_ALIASES.get(name, "modelopt" if name.startswith("modelopt") else name)
    if "quant_algo" in settings:
        return "modelopt"
    if settings.get("load_in_4bit") or settings.get("load_in_8bit"):
        return "bitsandbytes"
    if settings.get("qformat_weight") == "fp8_e4m3":
        return "fp8"
    if "config_groups" in settings:
        return "compressed-tensors"
    if "desc_act" in settings:
        return "gptq"
    return "mlx" if "bits" in settings and "group_size" in settings else "unknown"


def declared_bits(declared: Declared) -> float | None:
    settings = declared.settings
    if widths := {group["weights"]["num_bits"] for group in weight_groups(settings)}:
        return widths.pop() if len(widths) == 1 else None
    for key in _BITS_KEYS:
        bits = settings.get(key)
        if type(bits) in (int, float) and 0 < settings[key] <= 32:
            return float(settings[key])
    if declared.method == "bitsandbytes":
        return 4 if settings.get("load_in_4bit") else 8 if settings.get("load_in_8bit") else None
    algorithm = settings.get("quant_algo")
    named = _BITS_IN_NAME.search(algorithm.lower() if isinstance(algorithm, str) else declared.method)
    return bit_width(int(named[1])) if named else None
