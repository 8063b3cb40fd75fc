"""Total, language and active parameters as sums over an architecture's blocks."""

from scraper.schema.architecture import Architecture, Kind
from scraper.schema.counts import Estimated
from scraper.schema.roles import Role


def count_parameters(architecture: Architecture) -> Estimated:
    by_kind = dict.fromkeys(Kind, 0)
    for block in architecture.blocks:
        by_kind[block.kind] += block.parameters
    total = sum(by_kind.values())
    shown = [kind for kind, count in by_kind.items() if count or (kind is Kind.ENCODER and architecture.encoders)]
    return Estimated(
        total=total,
        language=total - by_kind[Kind.ENCODER],
        active=sum(block.active_parameters for block in architecture.blocks if block.kind is not Kind.ENCODER),
        lookup=sum(
            block.repeat * weight.parameters
            for block in architecture.blocks
            for weight in block.weights
            if weight.role is Role.LOOKUP
        ),
        exact=architecture.exact,
        breakdown={kind.value: by_kind[kind] for kind in shown},
        assumptions=list(architecture.assumptions),
    )
