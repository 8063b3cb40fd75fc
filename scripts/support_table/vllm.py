"""What vLLM has code for."""

import ast
from collections.abc import Iterator
from typing import Any

from scraper.plan.engines.vllm.parsers import BY_FORMAT
from scripts.support_table.source import Source, assigned

_REGISTRY = "vllm/model_executor/models/registry.py"
_CONFIGS = "vllm/transformers_utils/config.py"
_QUANTIZATION = "vllm/model_executor/layers/quantization/"
_GENERATORS = ("_TEXT_GENERATION_MODELS", "_MULTIMODAL_MODELS", "_TRANSFORMERS_SUPPORTED_MODELS")

# The class that loads a record's `quantization.format` and number type, where the method alone doesn't tell.
_LOADERS = {
    "auto-round": "INCConfig",
    "compressed-tensors mxfp4": "CompressedTensorsW4A4Mxfp4",
    "modelopt int8": "ModelOptInt8Config",
    "modelopt mxfp8": "ModelOptMxFp8Config",
    "modelopt nvfp4": "ModelOptNvFp4Config",
    "quark fp8": "QuarkW8A8Fp8",
}


def read_vllm(source: Source) -> dict[str, Any]:
    classes = {name: place for group in _GENERATORS for name, place in source.constant(_REGISTRY, group).items()}
    return {
        "architectures": sorted(classes),
        "through_transformers": sorted(name for name, (module, _) in classes.items() if module == "transformers"),
        "without_pipeline": sorted(name for name, place in classes.items() if not _has_pipeline(source, *place)),
        "dropped": source.constant(_REGISTRY, "_PREVIOUSLY_SUPPORTED_MODELS"),
        "config_types": sorted(source.constant(_CONFIGS, "_CONFIG_REGISTRY")),
        "thinker_types": sorted(source.constant(_CONFIGS, "_THINKER_MODEL_TYPES")),
        "refuse_float16": sorted(source.constant("vllm/config/model.py", "_FLOAT16_NOT_SUPPORTED_MODELS")),
        "formats": _format_capabilities(source),
        "deprecated_formats": source.constant(f"{_QUANTIZATION}__init__.py", "DEPRECATED_QUANTIZATION_METHODS"),
        "tool_parsers": sorted(source.constant("vllm/tool_parsers/__init__.py", "_TOOL_PARSERS_TO_REGISTER")),
        "reasoning_parsers": sorted(source.constant("vllm/reasoning/__init__.py", "_REASONING_PARSERS_TO_REGISTER")),
    }


def missing_parsers(section: dict[str, Any]) -> list[str]:
    """Those that parsers.toml names and that vLLM doesn't register. `section` is from `read_vllm`."""
    tools, reasoning = section["tool_parsers"], section["reasoning_parsers"]
    registered = {"tools": tools, "reasoning": reasoning, "opt_in": reasoning}
    return [
        f'{format}.{kind} = "{entry[kind]}"'
        for format, entry in BY_FORMAT.items()
        for kind, names in registered.items()
        if kind in entry and entry[kind] not in names
    ]


def _has_pipeline(source: Source, module: str, name: str) -> bool:
    module = module if module.startswith("vllm.") else f"vllm.model_executor.models.{module}"
    ancestors = list(_ancestors(source, module, name))
    if not ancestors:
        raise LookupError(f"{module} has no class {name}")
    return any(node.name == "SupportsPP" for node in ancestors)


def _ancestors(source: Source, module: str, name: str) -> Iterator[ast.ClassDef]:
    """The class and its bases, as far as vLLM defines them. Of several platforms' classes, NVIDIA's."""
    stem = module.replace(".", "/")
    if (path := next(filter(source.files.__contains__, (f"{stem}.py", f"{stem}/__init__.py")), None)) is None:
        return
    if node := next((node for node in source.classes(path) if node.name == name), None):
        yield node
        for base in node.bases:
            if (base_name := ast.unparse(base).partition("[")[0]) != name:
                yield from _ancestors(source, module, base_name)
    elif origins := sorted(_imports(source, path, name), key=lambda origin: "nvidia" not in origin[0]):
        yield from _ancestors(source, *origins[0])
    elif isinstance(alias := assigned(source.tree(path), name), ast.Name):
        yield from _ancestors(source, module, alias.id)


def _imports(source: Source, path: str, name: str) -> Iterator[tuple[str, str]]:
    for node in ast.walk(source.tree(path)):
        if isinstance(node, ast.ImportFrom):
            package = path.split("/")[: -node.level] if node.level else []
            module = ".".join([*package, *filter(None, [node.module])])
            yield from ((module, alias.name) for alias in node.names if (alias.asname or alias.name) == name)


def _format_capabilities(source: Source) -> dict[str, float]:
    """The least compute capability for each method that a checkpoint may name. 0 where the class states none."""
    stated = {
        node.name: last.value.value / 10
        for path in source.under(_QUANTIZATION)
        for node in source.classes(path)
        for method in node.body
        if isinstance(method, ast.FunctionDef) and method.name == "get_min_capability"
        if isinstance(last := method.body[-1], ast.Return) and isinstance(last.value, ast.Constant)
        if isinstance(last.value.value, int)
    }
    methods = source.constant(f"{_QUANTIZATION}__init__.py", "method_to_config")
    by_method = {method: stated.get(loader, 0) for method, loader in methods.items()}
    return dict(sorted((by_method | {key: stated[loader] for key, loader in _LOADERS.items()}).items()))
