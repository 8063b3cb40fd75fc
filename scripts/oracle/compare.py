"""Our description of a config against transformers' model of it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from scraper.common.errors import CensusError
from scraper.common.jsonio import Json
from scraper.resolve import resolve
from scraper.schema.architecture import Architecture, Kind
from scripts.oracle.catalogue import decoders
from scripts.oracle.generate import as_saved, random_config
from scripts.oracle.reference import Measurement, measure

_DRAWS_PER_CASE = 40
_GROUP_OF = {
    **dict.fromkeys((Kind.EMBEDDING, Kind.HEAD), "embedding and head"),
    **dict.fromkeys((Kind.ATTENTION, Kind.STATE_SPACE), "mixer"),
    **dict.fromkeys((Kind.MLP, Kind.EXPERTS, Kind.SHARED_EXPERTS, Kind.ROUTER), "feed-forward"),
    Kind.NORM: "norm",
}


@dataclass(frozen=True)
class Case:
    config: Json
    reference: Measurement
    language: int  # ours; 0 if we refused the config
    exact: bool
    differences: tuple[str, ...]

    @property
    def right(self) -> bool:
        return self.language == self.reference.language

    @property
    def close(self) -> bool:
        return abs(self.language - self.reference.language) <= 0.05 * self.reference.language

    @property
    def broken_promise(self) -> bool:
        return self.exact and bool(self.differences)


def compare(config: Json, reference: Measurement) -> Case:
    try:
        architecture = resolve(config)
    except CensusError as error:
        return Case(config, reference, 0, False, (f"refused: {error}",))
    groups: Counter[str] = Counter()
    for block in architecture.blocks:
        groups[_GROUP_OF.get(block.kind, "encoders")] += block.parameters
    encoders, differences = groups.pop("encoders", 0), []
    if groups.total() != reference.language:
        gaps = {group: groups[group] - reference.groups[group] for group in dict.fromkeys(_GROUP_OF.values())}
        differences += [f"{group} {gap:+,}" for group, gap in gaps.items() if gap]
    if encoders and (gap := encoders - (reference.total - reference.language)):
        differences.append(f"encoders {gap:+,}")
    if reference.cache and not architecture.cache_unknown and _cache(architecture) != reference.cache:
        differences.append(f"cached and windowed values {_cache(architecture)}, not {reference.cache}")
    return Case(config, reference, groups.total(), architecture.exact, tuple(differences))


def disguised(config: Json) -> Json:
    """The config as if its family were new."""
    renamed = {key: disguised(value) if isinstance(value, dict) else value for key, value in config.items()}
    names = {"model_type": "new", "architectures": ["NewForCausalLM"]}
    return renamed | {key: name for key, name in names.items() if key in config}


def random_cases(model_type: str, count: int, seed: int) -> Iterator[Case]:
    """Every second config is as transformers saves it; the others keep their omissions and nulls."""
    decoder, random = decoders()[model_type], Random(f"{seed} {model_type}")
    for number in range(count):
        for _ in range(_DRAWS_PER_CASE):
            try:
                config = random_config(model_type, decoder, random)
                config = as_saved(config, decoder) if number % 2 else config
                reference = measure(config)
            except Exception:  # transformers rejects a config with errors of every kind
                continue
            yield compare(config, reference)
            break
        else:
            return


def _cache(architecture: Architecture) -> tuple[int, int]:
    layers = [
        (block.repeat * block.attention.cached_values, block.attention.window)
        for block in architecture.blocks
        if block.attention
    ]
    return sum(values for values, _ in layers), sum(values for values, window in layers if window)
