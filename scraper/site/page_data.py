"""What the page's search, filters and commands take from Python, so that it is written once."""

import json

from pydantic_core import to_json

from scraper.common.ids import key_of
from scraper.common.quantities import HOURS_IN_A_MONTH
from scraper.plan.abilities import CODING_CONTEXT, TASKS
from scraper.plan.devices.catalog import known_gpus
from scraper.plan.engine_facts import LAUNCHERS
from scraper.plan.engines.vllm import docker
from scraper.records.same_model import true_copies
from scraper.schema.record import Dataset
from scraper.site.static_api import edition_of


def render_page_data(dataset: Dataset) -> dict[str, bytes]:
    """Path to content."""
    constants = {
        "TASKS": list(TASKS),
        "CODING_CONTEXT": CODING_CONTEXT,
        "HOURS_IN_A_MONTH": HOURS_IN_A_MONTH,
        "LAUNCHERS": LAUNCHERS,
        "DOCKER_STARTS": _docker_starts(),
    }
    script = "".join(f"export const {name} = {json.dumps(value)};\n" for name, value in constants.items())
    originals = {key_of(copy.id): record.id for record in dataset.models for copy in true_copies(record)}
    return {
        "js/data/constants.js": script.encode(),
        "list/originals.json": to_json({"edition": edition_of(dataset), "originals": originals}),
    }


def _docker_starts() -> dict[str, dict[str, str]]:
    """What stands for `vllm serve ./WEIGHTS`, by the GPU's vendor and by where the weights are."""
    gpus = {gpu.vendor: gpu for gpu in known_gpus()}
    return {
        vendor: {
            "hub": docker.start("./WEIGHTS", gpus[vendor], is_local=False),
            "local": docker.start("./WEIGHTS", gpus[vendor], is_local=True),
        }
        for vendor in ("nvidia", "amd")
    }
