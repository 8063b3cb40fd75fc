"""What the explorer loads for a large dataset, and how long `site` takes. Run `python -m scripts.benchmark_site`."""

import argparse
import gzip
import random
import re
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from scraper.dataset.paths import DATASET
from scraper.dataset.read import parse_dataset, read_dataset
from scraper.schema.gguf import Variant
from scraper.schema.hardware import Memory
from scraper.schema.quantization import Quantization
from scraper.schema.record import Dataset, Record
from scraper.site import build_site
from scraper.site.static_api import LIST_FILE

_IMPORT = re.compile(r'^(?:import|\}) .*?"(\.[^"]+)";$', re.MULTILINE)
_GGUF_SHARE = 0.15
_GGUF_BITS = {"Q2_K": 3, "Q3_K_M": 3.9, "IQ4_XS": 4.3, "Q4_K_M": 4.85, "Q5_K_M": 5.7, "Q6_K": 6.6, "Q8_0": 8.5}
_WORDS = ("Base", "Chat", "Instruct", "Coder", "Math", "Thinking", "SFT", "DPO", "Preview", "Distill")


def invent(real: Dataset, count: int, own_size_share: float) -> Dataset:
    """Fine-tunes and GGUF copies of real records, of which a share have files of a size that no other has."""
    chance = random.Random(0)
    models: list[Record] = []
    while len(models) < count:
        original = chance.choice(real.models)
        name = f"{original.id.rpartition('/')[2]}-{chance.choice(_WORDS)}-{len(models)}"
        publisher = chance.choice([original.id.partition("/")[0], f"lab{chance.randrange(60)}"])
        memory = original.memory
        if memory.weight_bytes and chance.random() < own_size_share:
            memory = memory.model_copy(update={"weight_bytes": memory.weight_bytes + chance.randrange(10**7)})
        models.append(_listed(original, f"{publisher}/{name}", chance, memory=memory, base_model_relation=None))
        if original.parameters_billion and chance.random() < _GGUF_SHARE / (1 - _GGUF_SHARE):
            models.append(_gguf_copy(models[-1], chance))
    return real.model_copy(update={"models": models[:count]})


def _listed(record: Record, model_id: str, chance: random.Random, **changes: object) -> Record:
    listing = {
        "id": model_id,
        "name": model_id.rpartition("/")[2],
        "downloads": int(10 ** chance.uniform(1, 7)),
        "license": chance.choice(["mit", "apache-2.0", "apache-2.0", "gemma"]),
        "created_at": f"202{chance.randint(3, 6)}-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}",
    }
    return record.model_copy(update=listing | changes)


def _gguf_copy(base: Record, chance: random.Random) -> Record:
    size = (base.parameters_billion or 0) * 1e9 / 8
    variants = [
        Variant(name=name, bytes=round(size * bits) + chance.randrange(10**6), files=[f"{base.name}-{name}.gguf"])
        for name, bits in _GGUF_BITS.items()
    ]
    cache = {name: getattr(base.memory, name) for name in ("cache", "kv_bytes_per_token", "state_bytes")}
    lineage = {"base_model": base.id, "base_model_relation": "quantized", "quantization": Quantization(format="gguf")}
    return _listed(base, f"press/{base.name}-GGUF", chance, variants=variants, memory=Memory(**cache), **lineage)


def scripts_of(site: Path, *names: str) -> set[Path]:
    """These modules of js/, and all that they import before they run."""
    found, waiting = set(), [site / "js" / name for name in names]
    while waiting:
        if (path := waiting.pop().resolve()) not in found:
            found.add(path)
            waiting += (path.parent / name for name in _IMPORT.findall(path.read_text(encoding="utf-8")))
    return found


def first_view(site: Path) -> set[Path]:
    patterns = ("index.html", "icon.svg", "css/*.css", "gpus.json", LIST_FILE)
    return {path for pattern in patterns for path in site.glob(pattern)} | scripts_of(site, "app.js", "router.js")


def gzipped_bytes(paths: Iterable[Path]) -> int:
    return sum(len(gzip.compress(path.read_bytes(), 6)) for path in paths)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", type=Path, default=DATASET, help="the records to vary")
    parser.add_argument("--models", type=int, default=5000)
    parser.add_argument("--own-size", type=float, default=0.1, help="the share whose files have a size of their own")
    parser.add_argument("--out", type=Path, help="keep the site here")
    options = parser.parse_args()
    dataset = invent(read_dataset(options.dataset), options.models, options.own_size)
    with tempfile.TemporaryDirectory() as folder:
        site, text = options.out or Path(folder), dataset.model_dump_json().encode()
        start = time.process_time()
        dataset = parse_dataset(text, "the invented dataset")
        reading = time.process_time() - start
        build_site(dataset, site)
        building = time.process_time() - start - reading
        print(f"{building:.1f} s to build {options.models:,} models, {building / reading:.1f} x reading them")
        plans, first = set(site.glob("plans/*")), first_view(site)
        print(f"{sum(path.stat().st_size for path in plans) / 1e6:.1f} MB of plan data")
        one_model = {max(plans, key=lambda path: path.stat().st_size), site / f"api/models/{dataset.models[0].id}.json"}
        for label, paths in {
            "before the first rows": first,
            "more once hardware is chosen": (plans | scripts_of(site, "views/fit-list.js")) - first,
            "more, at most, for a link to one model": (one_model | scripts_of(site, "views/model-view.js")) - first,
        }.items():
            print(f"{gzipped_bytes(paths) / 1000:6,.0f} kB gzipped {label}")


if __name__ == "__main__":
    main()
