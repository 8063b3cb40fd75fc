"""The files from which the page works out what `size`, `fit` and `compare` answer."""

import json
from collections import defaultdict
from dataclasses import asdict
from typing import Any

from pydantic_core import to_json

from scraper.plan import choose, search, suggestions
from scraper.plan.core import candidate, step_time
from scraper.plan.devices import host
from scraper.plan.devices.catalog import gpu_aliases, known_gpus
from scraper.plan.devices.names import NAME_NOISE
from scraper.plan.devices.usable_memory import LARGE_GPU_BYTES, assumed_collective_bytes
from scraper.plan.engine_facts import ENGINE_FACTS
from scraper.plan.engines.vllm.loading import NEEDS
from scraper.plan.menu import MIN_BITS
from scraper.plan.options import DEFAULT_CPU_CORES, DEFAULT_RAM_BANDWIDTH_GBS, GBS_PER_CORE, MAX_COUNT
from scraper.plan.ranking import MAX_USUAL_TTFT, READING_SPEED, THREE_BIT_POINTS, Ranking
from scraper.plan.request import DEFAULT_CONTEXT, DEFAULT_INPUT_TOKENS, DEFAULT_OUTPUT_TOKENS
from scraper.plan.sentences import SENTENCES
from scraper.plan.weights.published import QUANT_SPELLINGS, WIDTH_SPELLINGS
from scraper.schema.record import Dataset, Record
from scraper.site.menus import USUAL_QUANTS, Menus
from scraper.site.packing import Tables
from scraper.site.static_api import edition_of, record_files

PLAN_FILES = 13  # a prime, so that round sizes spread over them


def render_planning(dataset: Dataset) -> dict[str, bytes]:
    """Path to content."""
    return {"gpus.json": _render_gpus(), "js/plan/constants.js": _render_constants(), **_render_menus(dataset)}


def _render_gpus() -> bytes:
    """The devices, and the names and defaults that the page's form needs before it plans anything."""
    aliases = defaultdict(list)
    for alias, name in gpu_aliases().items():
        aliases[name].append(alias)
    return to_json(
        {
            "gpus": [gpu.model_dump(mode="json", exclude={"sources"}) for gpu in known_gpus()],
            "name_noise": NAME_NOISE,
            "aliases": aliases,
            "usual_quants": [name for names in USUAL_QUANTS.values() for name in names],
            "quant_names": QUANT_SPELLINGS,
            "defaults": {
                "context": DEFAULT_CONTEXT,
                "input_tokens": DEFAULT_INPUT_TOKENS,
                "output_tokens": DEFAULT_OUTPUT_TOKENS,
                "ram_bandwidth_gbs": DEFAULT_RAM_BANDWIDTH_GBS,
            },
            "plan_files": PLAN_FILES,
        }
    )


def _render_constants() -> bytes:
    constants = {
        "ENGINE_FACTS": {name: asdict(facts) for name, facts in ENGINE_FACTS.items()},
        "VLLM_MIN_CAPABILITY": NEEDS["any"].capability,
        "SPEED_CONSTANTS": step_time.CONSTANTS,
        "CUSTOM_COLLECTIVE_BYTES": [(size, assumed_collective_bytes(size)) for size in (0, LARGE_GPU_BYTES)],
        "READING_SPEED": READING_SPEED,
        "MAX_USUAL_TTFT": MAX_USUAL_TTFT,
        "THREE_BIT_POINTS": THREE_BIT_POINTS,
        "WIDTH_SPELLINGS": WIDTH_SPELLINGS,
        "SENTENCES": SENTENCES,
        "MAX_COUNT": MAX_COUNT,
        "DEFAULT_CPU_CORES": DEFAULT_CPU_CORES,
        "GBS_PER_CORE": GBS_PER_CORE,
        "RAM_SIZES_GB": suggestions.RAM_SIZES_GB,
        "MIN_USEFUL_CONTEXT": suggestions.MIN_USEFUL_CONTEXT,
        "MIN_USEFUL_SPEED": suggestions.MIN_USEFUL_SPEED,
        "MAX_LOAD": candidate.MAX_LOAD,
        "MIN_BUSY_SHARE": candidate.MIN_BUSY_SHARE,
        "PEAK_DEVIATIONS": candidate.PEAK_DEVIATIONS,
        "CONTEXT_MULTIPLE": candidate.CONTEXT_MULTIPLE,
        "MIN_BITS": MIN_BITS,
        "SMALLEST_SHARE": choose.SMALLEST_SHARE,
        "SAME_SPEED": search.SAME_SPEED,
        "MIN_SPEED_SHARE": search.MIN_SPEED_SHARE,
        "SURELY_ON_GPUS": search.SURELY_ON_GPUS,
        "SYSTEM_BYTES": host.SYSTEM_BYTES,
        "SYSTEM_SHARE": host.SYSTEM_SHARE,
        "UNLIMITED_BYTES": host.UNLIMITED_BYTES,
        "XGMI_LINKS": step_time.XGMI_LINKS,
        "KINDS_BY_CAPABILITY": step_time.KINDS_BY_CAPABILITY,
        "WIDE_BYTES_PER_FLOP": step_time.WIDE_BYTES_PER_FLOP,
    }
    return "".join(f"export const {name} = {json.dumps(value)};\n" for name, value in constants.items()).encode()


def _render_menus(dataset: Dataset) -> dict[str, bytes]:
    """Models go by their place in the index, so each file names the index's `edition`."""
    menus, ranking, edition = Menus(dataset.models), Ranking(dataset.models), edition_of(dataset)
    files: list[tuple[dict[int, Any], Tables]] = [({}, Tables()) for _ in range(PLAN_FILES)]
    for number, record in enumerate(record_files(dataset).values()):
        (models, tables), menu = files[_file_number(record)], menus.of(record)
        models[number] = [menu and tables.add(menu), ranking.points(record), ranking.is_base_model(record)]
    return {
        f"plans/{number}.json": to_json({"edition": edition, "models": models, "tables": tables.as_json()})
        for number, (models, tables) in enumerate(files)
    }


def _file_number(record: Record) -> int:
    """Models of one size share a file, and so their profiles. js/data/files.js has the same rule."""
    return int((record.parameters_billion or 0) * 10) % PLAN_FILES
