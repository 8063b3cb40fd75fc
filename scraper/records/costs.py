"""The figures of a record that rest on the model's shapes."""

from dataclasses import replace
from typing import Any

from scraper.estimate.compute import describe_compute
from scraper.estimate.structure import describe_structure
from scraper.records.headline import find_overruling
from scraper.schema.architecture import Architecture, Block, Kind, Weight
from scraper.schema.counts import Counts
from scraper.schema.hardware import Compute
from scraper.schema.roles import Role


def describe_costs(architecture: Architecture | None, counts: Counts) -> dict[str, Any]:
    overruling = find_overruling(counts)
    if overruling and overruling.encoders is None:
        return {"compute": Compute(unknown_reason=str(overruling)), "structure": None}
    shapes = follow_weights(architecture, counts)
    return {"compute": describe_compute(shapes), "structure": describe_structure(shapes) if shapes else None}


def follow_weights(architecture: Architecture | None, counts: Counts) -> Architecture | None:
    """The shapes as far as a measured count lets them stand: with its encoders' size, or with no claim to a cache."""
    overruling = find_overruling(counts)
    if architecture is None or overruling is None:
        return architecture
    if overruling.encoders is None:
        return replace(architecture, cache_unknown=str(overruling))
    encoders = Block(Kind.ENCODER, "encoders", (Weight("encoders", (overruling.encoders,), Role.ENCODER),))
    return replace(architecture, encoders=(encoders,) if overruling.encoders else ())
