"""What a checkpoint's quantisation settings mean for each of its modules."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from scraper.checkpoints.formats import algorithm_encoding, default_encoding, group_encoding
from scraper.checkpoints.modules import Module
from scraper.checkpoints.patterns import Budget
from scraper.checkpoints.quantization import Declared, section, weight_groups
from scraper.checkpoints.selection import Selection
from scraper.common.errors import BadInputError
from scraper.common.jsonio import Json
from scraper.schema.architecture import Kind
from scraper.schema.encoding import MXFP4, Encoding
from scraper.schema.roles import Role

LINEAR_KINDS = frozenset({Kind.ATTENTION, Kind.STATE_SPACE, Kind.MLP, Kind.EXPERTS, Kind.SHARED_EXPERTS})

_MAX_RULES = 64
_IGNORE_KEYS = (
    *("ignore", "ignored_layers", "exclude", "exclude_modules", "modules_to_not_convert"),
    *("llm_int8_skip_modules", "skip_modules"),
)
# What a method takes besides the layers' matrices, unless its list says otherwise.
_FURTHER_KINDS = {
    "mlx": {Kind.EMBEDDING, Kind.HEAD, Kind.ROUTER},
    "compressed-tensors": {Kind.HEAD, Kind.ENCODER},
    **{method: {Kind.ENCODER} for method in ("bitsandbytes", "fp8", "fbgemm_fp8", "torchao", "hqq", "quanto")},
}
_W4AFP8_EXPERTS = Encoding("int4", 4, 128, scale_bits=16, activation_bits=8)  # the rest is FP8

Rule = tuple[list[str], Encoding | None]  # modules, and how they are stored; None is unquantised


@dataclass(frozen=True)
class Scheme:
    """The first rule that names a module decides. Otherwise it has the default, if the method takes its kind."""

    default: Encoding | None
    kinds: frozenset[Kind] = LINEAR_KINDS
    rules: tuple[tuple[Selection, Encoding | None], ...] = ()
    experts: Encoding | None = None  # their own default, if they have one
    experts_only: bool = False  # in a model that has experts

    @property
    def spares_mtp(self) -> bool:
        return any(selection.names_mtp and encoding is None for selection, encoding in self.rules)

    def encoding(self, module: Module, layer: int | None, *, has_experts: bool) -> Encoding | None:
        kind = Kind.ROUTER if module.role is Role.ROUTER else module.kind
        if kind is Kind.ROUTER and kind not in self.kinds:
            return None
        for selection, encoding in self.rules:
            if selection.has(module, layer):
                return encoding
        if kind is Kind.EXPERTS:
            return self.experts or self.default
        return self.default if kind in self.kinds and not (self.experts_only and has_experts) else None


def read_scheme(declared: Declared) -> Scheme:
    """Raises `BadInputError` if the settings don't give the weights' widths, or can't be applied."""
    method, settings = declared.method, declared.settings
    # The Hub's digest of a config drops the list, whose absence then says nothing.
    has_list = method == "mlx" or any(key in settings for key in _IGNORE_KEYS)
    kinds = LINEAR_KINDS | (_FURTHER_KINDS.get(method, set()) if has_list else set())
    if settings.get("lm_head") is True:
        kinds |= {Kind.HEAD}
    ignored = [name for key in _IGNORE_KEYS for name in _names(settings.get(key))]
    default, named = default_encoding(declared), [*_by_module(declared), *_by_pattern(declared)]
    if (groups := weight_groups(settings)) and not section(settings, "quantized_layers"):
        targeted = [(_names(group.get("targets")), group_encoding(group, declared)) for group in groups]
        default = next((encoding for targets, encoding in targeted if "Linear" in targets), None)
        named += [(_targets(targets), encoding) for targets, encoding in targeted]
    if default is None and not named and not settings.get("kv_cache_scheme"):
        raise BadInputError("the quantised weights have no single known bit width")
    rules = [(names, encoding) for names, encoding in [(ignored, None), *named] if names]
    if len(rules) > _MAX_RULES:
        raise BadInputError(f"quantization_config stores weights in more than {_MAX_RULES} ways")
    if method == "fp8" and section(settings, "quantized_layers"):
        rules = rules[bool(ignored) :]  # ModelOpt's list is of what it left in FP8
    budget = Budget()
    selections = tuple((Selection(names, budget), encoding) for names, encoding in rules)
    experts = MXFP4 if declared.fp4_experts else _W4AFP8_EXPERTS if method == "w4afp8" else None
    return Scheme(default, kinds, selections, experts, experts_only=method == "mxfp4")


def _names(value: Any) -> list[str]:
    return [name for name in value if isinstance(name, str)] if isinstance(value, list) else []


def _targets(targets: list[str]) -> list[str]:
    """A target may be a module's class."""
    classes = {"Embedding": "embed_tokens"}
    return [classes.get(target, target) for target in targets if target != "Linear"]


def _by_module(declared: Declared) -> Iterable[Rule]:
    """ModelOpt's `quantized_layers`, AutoRound's `extra_config`, and MLX's keys beside its defaults."""
    settings = declared.settings
    names: dict[Encoding | None, list[str]] = defaultdict(list)
    for name, entry in section(settings, "quantized_layers").items():
        if not isinstance(entry, dict) or not (encoding := algorithm_encoding(entry)):
            raise BadInputError("quantized_layers names an algorithm of unknown width")
        names[encoding].append(name)
    for name, entry in (settings if declared.method == "mlx" else section(settings, "extra_config")).items():
        if entry is False or isinstance(entry, dict):
            is_pattern = "\\" in name or ".*" in name
            names[_overridden(declared, entry) if entry is not False else None].append(
                f"re:.*(?:{name})" if is_pattern and "|" in name else f"re:{name}" if is_pattern else name
            )
    return [(listed, encoding) for encoding, listed in names.items()]


def _by_pattern(declared: Declared) -> Iterator[Rule]:
    """GPTQ's `dynamic`: a pattern after `-:` is left out, and any other has settings of its own."""
    names: dict[Encoding | None, list[str]] = {None: []}
    for key, entry in section(declared.settings, "dynamic").items():
        encoding = None if key.startswith("-:") else _overridden(declared, entry if isinstance(entry, dict) else {})
        names.setdefault(encoding, []).append("re:" + key.removeprefix("-:").removeprefix("+:"))
    yield from ((listed, encoding) for encoding, listed in names.items() if listed)


def _overridden(declared: Declared, entry: Json) -> Encoding | None:
    inherited = {key: declared.settings[key] for key in ("bits", "group_size", "data_type") if key in declared.settings}
    stated = {key: value for key, value in entry.items() if value is not None}
    return default_encoding(replace(declared, settings=inherited | stated))
