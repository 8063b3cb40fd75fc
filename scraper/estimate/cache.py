"""A record's cache coefficients: bytes for each token, and recurrent state."""

from collections import defaultdict
from typing import Literal

from scraper.schema.architecture import Architecture, Attention, Block, Kind
from scraper.schema.cache import CacheTerm

NO_SHAPES = "the model's shapes are unknown, as no config could be used"

_VALUE_BYTES = 2
_CacheKind = Literal["full", "sliding", "chunked", "latent", "shared"]


def describe_cache(architecture: Architecture | None) -> dict[str, object]:
    if architecture is None:
        return {"cache_unknown_reason": NO_SHAPES}
    if architecture.cache_unknown:
        return {"cache_unknown_reason": architecture.cache_unknown}
    layers = attention_layers(architecture)
    terms = _cache_terms(layers)
    recurrent = sum(block.repeat * block.state_values for block in language_blocks(architecture))
    pending = sum(repeat * attention.pending_values for attention, repeat in layers)
    return {
        "kv_bytes_per_token": sum(term.bytes_per_token for term in terms),
        "cache": terms,
        "index_bytes_per_token": _VALUE_BYTES * sum(repeat * attention.index_values for attention, repeat in layers),
        "state_bytes": _VALUE_BYTES * (recurrent + pending),
    }


def language_blocks(architecture: Architecture) -> list[Block]:
    """The blocks that a text token passes through."""
    return [block for block in architecture.blocks if block.kind is not Kind.ENCODER and block.repeat]


def attention_layers(architecture: Architecture) -> list[tuple[Attention, int]]:
    """Each kind of attention layer with how many there are."""
    return [(block.attention, block.repeat) for block in language_blocks(architecture) if block.attention]


def _cache_terms(layers: list[tuple[Attention, int]]) -> list[CacheTerm]:
    groups: dict[tuple[_CacheKind, int | None, int], list[tuple[int, int]]] = defaultdict(list)
    for attention, repeat in layers:
        groups[*_cache_kind(attention), attention.tokens_per_entry].append((repeat, attention.cached_values))
    return [
        CacheTerm(
            kind=kind,
            layers=sum(repeat for repeat, _ in members),
            bytes_per_token=_VALUE_BYTES * sum(repeat * values for repeat, values in members),
            window=window,
            tokens_per_entry=rate,
        )
        for (kind, window, rate), members in groups.items()
    ]


def _cache_kind(attention: Attention) -> tuple[_CacheKind, int | None]:
    if not attention.cached_values:
        return "shared", None
    return "latent" if attention.latent else attention.span, attention.window
