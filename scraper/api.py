"""What the commands do, as functions. Each raises `CensusError` where the command would print an error.

The `options` of `size`, `fit` and `compare` are the commands' own, as keywords: `ram_gb=64` for `--ram-gb 64`.
"""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from scraper.common.errors import UsageError
from scraper.common.quantities import read_count
from scraper.dataset.locate import open_dataset
from scraper.dataset.read import without_collecting_garbage
from scraper.estimate.parameters import count_parameters
from scraper.lookup.ollama_names import OLLAMA_NAME
from scraper.plan.abilities import CODING_CONTEXT
from scraper.plan.answers import Comparison, Sizing
from scraper.plan.compare import Prices, compare_requests, requests_for
from scraper.plan.devices.catalog import Gpu
from scraper.plan.fit import Filters, Shortlist, shortlist
from scraper.plan.model import Source
from scraper.plan.options import PUBLISHED
from scraper.plan.request import OptionValue, Request
from scraper.plan.size import size_model
from scraper.plan.weights.published import DEFAULT_GGUF, known_name
from scraper.resolve import resolve
from scraper.schema.counts import Estimated
from scraper.schema.record import Dataset, Record

_log = logging.getLogger("scraper")
_GPU_FIGURES = ("gpu_memory_gb", "gpu_bandwidth_gbs", "gpu_tflops")
_LENGTHS = ("context", "input_tokens", "output_tokens")
_NAME_AND_QUANT = re.compile(r"(?P<name>.{2,}):(?P<quant>[A-Za-z0-9][\w.-]{0,99})")
_OLLAMA_QUANT = re.compile(r"-(i?q\d\w*|fp16|bf16|mxfp4)$", re.IGNORECASE)


def count(config: Mapping[str, Any]) -> Estimated:
    """The parameters of the model that a parsed `config.json` or `params.json` describes."""
    return count_parameters(resolve(dict(config)))


def explain(model: str | Path, *, verify_weights: bool = False, overrides: str | Path | None = None) -> Record:
    """A fresh record of a folder, a config file, a Hub id or a Hub URL, corrected by the `overrides` file."""
    from scraper.lookup.find import explain_model  # slow to load, and `fit` derives nothing

    path = None if overrides is None else Path(overrides)
    return explain_model(model, verify_weights=verify_weights, overrides=path, announce=_log.warning).record


def load_dataset(path: str | Path | None = None) -> Dataset:
    """A dataset file, checked against the schema."""
    return open_dataset(path, _log.warning)


def size(model: str | Path | Record, *, dataset: str | Path | Dataset | None = None, **options: OptionValue) -> Sizing:
    """The plan, its speed and cost, memory and FLOPs. An id is looked for in the dataset before the Hub."""
    source_name, options = _split_quant(model, options)
    request = Request.of(_with_this_machine(options))
    return size_model(_source(source_name, dataset, request), request)


def compare(
    model: str | Path | Record,
    gpu: str | Gpu | Sequence[str | Gpu] | None = None,
    *,
    price: Prices = (),
    dataset: str | Path | Dataset | None = None,
    **options: OptionValue,
) -> Comparison:
    """One plan for each kind of GPU, by default those that can be rented. `price` is by GPU name."""
    source_name, options = _split_quant(model, options)
    gpus = [gpu] if isinstance(gpu, str | Gpu) else gpu or ()
    requests = requests_for([_with_this_machine(options | {"gpu": each}) for each in gpus], options, price)
    return compare_requests(_source(source_name, dataset, requests[0]), requests)


def fit(
    gpu: str | Gpu | None = None,
    *,
    dataset: str | Path | Dataset | None = None,
    license: str | Sequence[str] = (),
    publisher: str | Sequence[str] = (),
    kind: str | None = None,
    task: str | None = None,
    commercial: bool = False,
    sort: str | None = None,
    limit: int | str | None = None,
    **options: OptionValue,
) -> Shortlist:
    """The models of a dataset that run on this hardware, by default this machine's."""
    is_described = gpu is not None or any(value for name, value in options.items() if name in _GPU_FIGURES)
    kind, task = (str(name).strip().lower() if name else None for name in (kind, task))
    filters = Filters(_names(license), _names(publisher), kind, task, commercial)
    if task == "coding" and all(options.get(name) is None for name in _LENGTHS):
        options["context"] = CODING_CONTEXT
    request = Request.of(_with_this_machine(options | {"gpu": gpu if is_described else "auto"}))
    rows = None if limit is None else read_count(limit, "--limit", least=0) or None
    records = (dataset if isinstance(dataset, Dataset) else load_dataset(dataset)).models
    with without_collecting_garbage():
        return shortlist(records, request, filters, sort=sort, limit=rows)


def _source(model: str | Path | Record, dataset: str | Path | Dataset | None, request: Request) -> Source:
    from scraper.lookup.find import find_model

    wants_copies = request.quant not in (None, PUBLISHED)
    found = find_model(model, dataset, with_relatives=wants_copies, announce=_log.warning)
    return Source(found.record, found.relatives, found.folder, found.matched_name)


def _split_quant(
    model: str | Path | Record, options: dict[str, OptionValue]
) -> tuple[str | Path | Record, dict[str, OptionValue]]:
    """`MODEL:Q4_K_M` as llama.cpp writes it, or `qwen3:8b-q8_0` as Ollama does."""
    match = _NAME_AND_QUANT.fullmatch(model) if isinstance(model, str) else None
    if match is None or Path(match[0]).exists():
        return model, options
    name, quant = match["name"], None if match["quant"].lower() == "latest" else match["quant"]
    if OLLAMA_NAME.fullmatch(match[0]):
        ending = _OLLAMA_QUANT.search(match[0])
        name, quant = _OLLAMA_QUANT.sub("", match[0]), ending[1] if ending else None
    if quant is None:  # Ollama's names mean its usual file, unless the options ask for other weights
        is_for_vllm = any(str(options.get(key)).lower() in ("vllm", "docker") for key in ("engine", "launcher"))
        is_chosen = is_for_vllm or options.get("quant") or options.get("weight_bits")
        return name, options if is_chosen else options | {"quant": DEFAULT_GGUF}
    if (given := options.get("quant")) and known_name(str(given)) != known_name(quant):
        raise UsageError("the model's name ends in one quantisation and --quant gives another; give one of them")
    return name, options | {"quant": quant}


def _with_this_machine(options: dict[str, OptionValue]) -> dict[str, OptionValue]:
    """`auto` is this machine's GPUs, RAM and cores. `cpu` with no RAM given has this machine's."""
    gpu = options.get("gpu")
    name = gpu.strip().lower() if isinstance(gpu, str) else None
    if name != "auto" and (name != "cpu" or options.get("ram_gb") is not None):
        return options
    from scraper.machine.detect import detect_machine, local_hardware

    machine = detect_machine()
    found = local_hardware(machine if name == "auto" else replace(machine, gpus=()))
    _log.warning(
        found.description if name == "auto" else "No --ram-gb is given, so this machine's RAM and cores are used."
    )
    detected = {"ram_gb": found.ram_gb, "cpu_cores": machine.cores}
    return options | {key: value for key, value in detected.items() if options.get(key) is None} | {"gpu": found.gpus}


def _names(given: str | Sequence[str] | None) -> list[str]:
    lists = [given] if isinstance(given, str) else given or ()
    return [name.strip().lower() for names in lists for name in names.split(",") if name.strip()]
