"""The script that reads the engines' source, on a small vLLM of our own."""

import zipfile

import pytest

from scripts.support_table.source import read_archive
from scripts.support_table.vllm import missing_parsers, read_vllm

MODELS, FORMATS = "vllm/model_executor/models/", "vllm/model_executor/layers/quantization/"
LOADERS = ("Acme", "INCConfig", "CompressedTensorsW4A4Mxfp4", "QuarkW8A8Fp8")
LOADERS += ("ModelOptInt8Config", "ModelOptMxFp8Config", "ModelOptNvFp4Config")
FILES = {
    f"{MODELS}registry.py": """
raise SystemExit("this file must not be run")
_TEXT_GENERATION_MODELS = {"Heir": ("heir", "Heir"), "Lone": ("heir", "Lone")}
_MULTIMODAL_MODELS = {"Ported": ("vllm.models.ported", "Ported")}
_TRANSFORMERS_SUPPORTED_MODELS = {}
_PREVIOUSLY_SUPPORTED_MODELS = {"Old": "0.9.2"}
""",
    f"{MODELS}interfaces.py": "class SupportsPP: ...",
    f"{MODELS}base.py": "from .interfaces import SupportsPP\nclass Base(nn.Module, SupportsPP): ...",
    f"{MODELS}heir.py": "from .base import Base as Parent\nclass Heir(Parent): ...\nclass Lone(nn.Module): ...",
    "vllm/models/ported/__init__.py": "if rocm:\n from .amd import Ported\nelse:\n from .nvidia import Ported",
    "vllm/models/ported/amd.py": "class Ported: ...",
    "vllm/models/ported/nvidia.py": "from vllm.model_executor.models.base import Base\nclass Ported(Base): ...",
    "vllm/transformers_utils/config.py": '_CONFIG_REGISTRY = Lazy(a="A", **{"b-c": "B"})\n_THINKER_MODEL_TYPES = {"t"}',
    "vllm/tool_parsers/__init__.py": '_TOOL_PARSERS_TO_REGISTER = {"hermes": ("hermes", "Hermes")}',
    "vllm/reasoning/__init__.py": '_REASONING_PARSERS_TO_REGISTER = {"qwen4": ("qwen", "Qwen")}',
    "vllm/config/model.py": '_FLOAT16_NOT_SUPPORTED_MODELS = {"a": "unstable"}',
    f"{FORMATS}__init__.py": 'DEPRECATED_QUANTIZATION_METHODS = []\nmethod_to_config: dict = {"acme": Acme}',
    f"{FORMATS}all.py": "".join(f"class {name}:\n def get_min_capability(cls):\n  return 89\n" for name in LOADERS),
}


def read(folder, files):
    with zipfile.ZipFile(path := folder / "vllm-1.2.3-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    return read_vllm(read_archive(path))


def test_the_table_follows_imports_and_bases_without_running_them(tmp_path):
    table = read(tmp_path, FILES)
    assert (table["architectures"], table["without_pipeline"]) == (["Heir", "Lone", "Ported"], ["Lone"])
    assert (table["dropped"], table["config_types"], table["formats"]["acme"]) == ({"Old": "0.9.2"}, ["a", "b-c"], 8.9)


def test_a_parser_that_a_release_lacks_is_named(tmp_path):
    missing = missing_parsers(read(tmp_path, FILES))
    of_hermes = [line for line in missing if line.startswith("hermes.")]
    assert of_hermes == [
        'hermes.reasoning = "qwen3"',
        'hermes.opt_in = "deepseek_v3"',
    ]


def test_a_release_that_moves_something_stops_the_script(tmp_path):
    with pytest.raises(LookupError, match="no longer defines _FLOAT16_NOT_SUPPORTED_MODELS"):
        read(tmp_path, FILES | {"vllm/config/model.py": ""})
