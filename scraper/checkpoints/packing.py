"""How many parameters each stored tensor stands for."""

import re
from collections.abc import Mapping

from scraper.checkpoints.groups import packed_bits, read_groups
from scraper.checkpoints.header import NARROW_FLOATS, WIDE_FLOATS, Tensor
from scraper.checkpoints.quantization import Declared, bit_width, has_fp4_experts, section
from scraper.common.errors import BadInputError
from scraper.common.jsonio import Json
from scraper.common.text import printable

_KNOWN_METHODS = frozenset(
    {"auto-round", "awq", "bitsandbytes", "compressed-tensors", "fbgemm_fp8", "fp8", "gptq"}
    | {"mlx", "modelopt", "mxfp4", "mxfp8"}
)
_FOUR_BIT_ALGORITHM = re.compile(r"FP4|INT4|W4A|MIXED_PRECISION", re.IGNORECASE)
# Last parts of a name that only a quantiser writes.
_BOOKKEEPING = re.compile(
    r"(?:^|_)(?:weight|input|output|activation)_(?:global_)?(?:scale|scale_2|scale_ub|zero_point)$|_scale_inv$"
    r"|^(?:[qkv]|kv|prob)_(?:scale|zero_point)$|pre_quant_scale$|^qscale_(?:weight|act)$|^_amax$"
    r"|^(?:weight_shape|weight_g_idx|g_idx|qzeros|SCB|weight_format)$"
    r"|^(?:nested_)?(?:absmax|quant_map)$|^bitsandbytes__"
)
# Endings that a parameter may have too, each with the endings of a quantised weight that would make it a scale.
_SCALE_OF = {
    ".scales": (".weight", ".qweight"),
    ".biases": (".weight",),
    ".scale": (".weight",),
    "_scales": ("_blocks",),
    "_scale": ("",),
}
_SCALE_ENDINGS = tuple(_SCALE_OF)


class Unpacker:
    """Reads each tensor in the light of its neighbours, as any one may have been left unquantised."""

    def __init__(self, tensors: Mapping[str, Tensor], declared: Declared | None, config: Json) -> None:
        if declared and declared.method not in _KNOWN_METHODS:
            raise BadInputError(f"The weights are quantised as {declared.method}, a format that can't be counted")
        self._tensors = tensors
        self._method = declared.method if declared else None
        self._settings = declared.settings if declared else {}
        self._groups = read_groups(self._settings) if self._method == "compressed-tensors" else []
        algorithm = self._settings.get("quant_algo")
        self._four_bit_algorithm = isinstance(algorithm, str) and bool(_FOUR_BIT_ALGORITHM.search(algorithm))
        self._fp4_experts = has_fp4_experts(config)
        self._quantized = declared is not None or any(tensor.dtype not in WIDE_FLOATS for tensor in tensors.values())
        # A checkpoint has many tensors but few kinds of them.
        leaves = {name.rpartition(".")[2] for name in tensors} if self._quantized else set()
        self._bookkeeping = set(filter(_BOOKKEEPING.search, leaves))

    def parameters(self, name: str) -> int:
        """Zero for a quantiser's bookkeeping. Raises `BadInputError` where no rule explains the tensor."""
        tensor = self._tensors[name]
        if not self._quantized:
            return tensor.elements
        module, _, leaf = name.rpartition(".")
        if leaf in self._bookkeeping or self._is_scale(name):
            return 0
        if f"{name}.absmax" in self._tensors:
            # bitsandbytes packs two weights to a byte, whatever dtype it calls the bytes.
            return tensor.bytes * 2
        if tensor.dtype in WIDE_FLOATS or tensor.dtype in NARROW_FLOATS:
            return tensor.elements
        bits = self._integer_bits(name, module, leaf, tensor)
        if bits is None:
            raise BadInputError(f"{printable(name, 100)} is stored as {tensor.dtype} in a format that can't be counted")
        return tensor.bytes * 8 // bits

    def _is_scale(self, name: str) -> bool:
        if not name.endswith(_SCALE_ENDINGS):
            return False
        if self._method == "awq" and name.endswith(".scales"):
            # AWQ also scales some activations, which have no weight.
            return True
        weights = (
            self._tensors.get(name.removesuffix(ending) + weight)
            for ending, weight_endings in _SCALE_OF.items()
            if name.endswith(ending)
            for weight in weight_endings
        )
        return any(weight is not None and weight.dtype not in WIDE_FLOATS for weight in weights)

    def _has(self, *names: str) -> bool:
        return any(name in self._tensors for name in names)

    def _integer_bits(self, name: str, module: str, leaf: str, tensor: Tensor) -> int | None:
        match self._method, leaf, tensor.dtype:
            case _, "qweight", "I32":
                return self._zero_point_bits(module)
            case "compressed-tensors", "weight_packed", "I32" | "U8":
                return packed_bits(self._groups, module, tensor, self._tensors.get(f"{module}.weight_scale"))
            case "mlx", "weight", "U32" if self._has(f"{module}.scales"):
                return self._mlx_bits(module, tensor)
            case "fp8", "weight", "I8" | "U8" if self._fp4_experts and ".experts." in name:
                return 4
            case "modelopt", _, "U8" if self._has(f"{name}_scale", f"{name}_weight_scale"):
                return 4 if self._four_bit_algorithm else None
            case "compressed-tensors" | "modelopt", _, "I8" if self._has(f"{name}_scale"):
                return 8
            case _, "weight", "I8" if self._has(f"{module}.SCB"):
                return 8
            case _, _, "U8" if name.endswith("_blocks") and self._has(name.removesuffix("blocks") + "scales"):
                return 4 if tensor.shape[-1:] == [16] else None
        return None

    def _zero_point_bits(self, module: str) -> int | None:
        """GPTQ and AWQ pack one zero point for each scale as they pack the weights, which shows the width."""
        zeros, scales = self._tensors.get(f"{module}.qzeros"), self._tensors.get(f"{module}.scales")
        if zeros is None or scales is None or zeros.dtype != "I32" or not scales.elements:
            return None
        bits, remainder = divmod(zeros.bytes * 8, scales.elements)
        return None if remainder else bit_width(bits)

    def _mlx_bits(self, module: str, tensor: Tensor) -> int | None:
        own = section(self._settings, module)
        bits = bit_width(own.get("bits") or self._settings.get("bits"))
        scaled = self._tensors[f"{module}.scales"].elements
        # A width that the scales contradict means an override under a name that isn't the file's.
        size = (own or self._settings).get("group_size")
        if bits and type(size) is int and tensor.bytes * 8 != scaled * size * bits:
            return None
        return bits
