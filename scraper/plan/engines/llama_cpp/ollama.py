"""The same file in Ollama. `ollama run` has no option for the context, so the command makes a model that has it."""

import re
from collections.abc import Iterator

from scraper.common.text import printable
from scraper.plan.core.candidate import Candidate
from scraper.plan.engines import shell
from scraper.plan.engines.llama_cpp.layouts import CONSTANTS
from scraper.plan.engines.llama_cpp.memory import CACHE_TYPES, longest_request
from scraper.plan.engines.shell import Words, join_command, join_local_steps, operand, path_to_make
from scraper.plan.model import Model
from scraper.plan.sentences import sentence

_MAX_NAME = CONSTANTS["max_ollama_name_characters"]
_NAME_PART = re.compile(rf"\w[\w.-]{{0,{_MAX_NAME - 1}}}", re.ASCII)
_FIRST_SHARD = re.compile(r"-00001(?=-of-\d{5}\.gguf$)")
_ACTIVE_IN_CMD = re.compile(r"[&|<>()^]")


def command(model: Model, candidate: Candidate) -> str:
    name = re.sub(r"[^\w.-]|^\W", "_", path_to_make(model).removeprefix("./"), flags=re.ASCII)[:_MAX_NAME]
    source, before = _source(model, name)
    lines = f"FROM {printable(source, 4096)}", f"PARAMETER num_ctx {_context(candidate)}"
    then = f"{name}.Modelfile && ollama create {name} -f {name}.Modelfile && ollama run {name}"
    if not shell.IS_WINDOWS:
        return " && ".join([*map(join_command, before), join_command([("printf", r"%s\n", *lines)]) + f" > {then}"])
    echoes = "& ".join("echo " + _ACTIVE_IN_CMD.sub(r"^\g<0>", line) for line in lines)
    return join_local_steps([*before, [("cmd", "/c", f"({echoes}) > {then}")]])


def _is_pulled(model: Model) -> bool:
    """The Hub serves Ollama one file, with its name as the tag. It refuses a file that is split into shards."""
    files = model.weights.files
    parts = [*(model.weights.repository or "").split("/"), *files]
    is_whole = len(files) == 1 and not model.folder
    return is_whole and "." not in parts[0] and all(map(_NAME_PART.fullmatch, parts))


def _source(model: Model, name: str) -> tuple[str, list[list[Words]]]:
    """What the Modelfile names, and the steps that put it there."""
    weights = model.weights
    if not weights.files:
        return f"{path_to_make(model)}.gguf", []
    if _is_pulled(model):
        return f"hf.co/{weights.repository}:{weights.files[0]}", []
    first, folder = weights.files[0], model.folder or f"./{name}"
    download = "hf", "download", operand(str(weights.repository)), f"--include={_FIRST_SHARD.sub('-*', first)}"
    steps: list[list[Words]] = [] if model.folder else [[download, ("--local-dir", folder)]]
    if not _FIRST_SHARD.search(first):
        return f"{folder}/{first}", steps
    return f"./{name}.gguf", [*steps, [("llama-gguf-split", "--merge", operand(f"{folder}/{first}"), f"./{name}.gguf")]]


def _context(candidate: Candidate) -> int:
    """Its slots share no pool, so each gets a whole context."""
    return max(candidate.lengths.held, candidate.max_context(longest_request(candidate)))


def warnings(model: Model, candidate: Candidate) -> Iterator[str]:
    bits, offload = candidate.request.cache_bits, candidate.layout.offload
    settings = [f"OLLAMA_NUM_PARALLEL={candidate.sequences}"] if candidate.sequences > 1 else []
    if bits < 16 and bits in CACHE_TYPES:
        settings += ["OLLAMA_FLASH_ATTENTION=1", f"OLLAMA_KV_CACHE_TYPE={CACHE_TYPES[bits][0]}"]
    if settings:
        yield sentence("ollama_settings", settings=" ".join(settings))
    if (tokens := _context(candidate)) < candidate.lengths.context:
        yield sentence("ollama_slots", tokens=f"{tokens:,}")
    if model.weights.files and _FIRST_SHARD.search(model.weights.files[0]):
        yield sentence("ollama_shards")
    if model.weights.projector_bytes and not (_is_pulled(model) or candidate.request.text_only):
        yield sentence("ollama_no_projector")
    if offload.expert_layers or (offload.layers and candidate.request.hardware.cards):
        yield sentence("ollama_offload")
