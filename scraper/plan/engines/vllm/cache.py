"""What vLLM reserves for one sequence: v1/core/kv_cache_planning.py and single_type_kv_cache_manager.py."""

from collections import Counter, defaultdict
from math import ceil

from scraper.common.units import round_up
from scraper.plan.engines.vllm.layouts import CONSTANTS
from scraper.plan.placement import CacheCost
from scraper.plan.profile import Stage
from scraper.schema.architecture import Attention, State

_STATE = -1  # in place of a window

# The bytes of each layer, by the window that the layers share.
_Kinds = dict[int | None, Counter[float]]


def reserve_cache(
    stage: Stage, whole: Stage, tp: int, cache_bits: float, in_flight_tokens: int
) -> tuple[tuple[CacheCost, ...], int]:
    """One GPU's cost for each token, and its recurrent state for a sequence."""
    if any(attention.tokens_per_entry > 1 for layer in whole for attention in layer.attention):
        return _compressed_costs(stage, whole, in_flight_tokens), 0
    here = _kinds(stage, tp, cache_bits)
    everywhere = here if stage is whole else _kinds(whole, tp, cache_bits)
    if len(everywhere) == 1:
        reserved = {kind: _total(sizes) for kind, sizes in here.items()}
    else:
        reserved = {kind: _mean(everywhere[kind]) * count for kind, count in _padded_layers(here, everywhere).items()}

    block, state = CONSTANTS["block_tokens"], reserved.pop(_STATE, 0)
    if state and reserved:
        # Attention's blocks grow until one holds a layer's state (platforms/interface.py). Prefix caching, which is
        # on for hybrids, keeps two states.
        state_bytes = _mean(everywhere[_STATE])
        token_bytes = max(_mean(everywhere[kind]) for kind in reserved)
        block = round_up(state_bytes / token_bytes, CONSTANTS["block_tokens"])
        state *= 2 * block * token_bytes / state_bytes
    costs = (CacheCost(size, window and window + in_flight_tokens, block) for window, size in reserved.items())
    return tuple(costs), ceil(state)


def _compressed_costs(stage: Stage, whole: Stage, in_flight_tokens: int) -> tuple[CacheCost, ...]:
    """All caches draw on one pool, whose blocks fit the compressed history's pages: models/deepseek_v4/.

    A compressor's state is a windowed cache with only a few tokens in such a block, so the tokens in flight cost far
    more than the history. Where layers share a history, it is a ring of one block: models/deepseek_v41/compressor.py.
    The entries are FP8 whatever was asked for.
    """
    attention = [each for layer in whole for each in layer.attention]
    is_shared = not all(each.cached_values for each in attention)
    blocks = CONSTANTS["shared_history_block_tokens" if is_shared else "compressed_block_tokens"]
    history_tokens, window_tokens = blocks["history"], blocks["window"]
    groups = ceil(_page_bytes(whole, window_tokens, windowed=True) / _page_bytes(whole, history_tokens, windowed=False))
    block_bytes = max(
        _page_bytes(stage, history_tokens, windowed=False),
        _page_bytes(stage, window_tokens, windowed=True) / max(1, groups),
    )
    costs = [CacheCost(block_bytes / history_tokens, None, history_tokens)]
    if window := max(each.window or 0 for each in attention):
        costs.append(CacheCost(groups * block_bytes / window_tokens, window + in_flight_tokens, window_tokens))
    for rate in sorted({each.tokens_per_entry for each in attention if each.pending_values}):
        tokens = min(rate, CONSTANTS["max_compressor_block_tokens"])
        costs.append(CacheCost(block_bytes / tokens, tokens if is_shared else rate + tokens + in_flight_tokens, tokens))
    return tuple(costs)


def _page_bytes(stage: Stage, tokens: int, *, windowed: bool) -> int:
    """One page of every layer's window, or of its history and its indexer's keys."""
    total = 0
    for layer, count in stage.items():
        for each in layer.attention:
            if bool(each.window) == windowed:
                entries = tokens * each.cached_values * CONSTANTS["compressed_bytes_per_value"]
                index = tokens * each.index_values * CONSTANTS["index_bytes_per_value"]
                total += count * sum(round_up(size, CONSTANTS["compressed_page_multiple"]) for size in (entries, index))
    return total


def _padded_layers(here: _Kinds, everywhere: _Kinds) -> dict[int | None, int]:
    """Each kind is dealt into groups of one size, and every group takes as much as a stage's largest."""
    if not here:
        return {}
    counts = {kind: sizes.total() for kind, sizes in everywhere.items()}
    fewest, most = min(counts.values()), max(counts.values())
    size = most if most < 1.5 * fewest else fewest
    groups = {kind: ceil(count / size) for kind, count in counts.items()}
    largest = max(ceil(sizes.total() / groups[kind]) for kind, sizes in here.items())
    return {kind: count * largest for kind, count in groups.items()}


def _kinds(stage: Stage, tp: int, cache_bits: float) -> _Kinds:
    kinds: _Kinds = defaultdict(Counter)
    for layer, count in stage.items():
        for attention in layer.attention:
            if size := _token_bytes(attention, tp, cache_bits):
                kinds[attention.window][size] += count
        for state in layer.states:
            if size := _state_bytes(state, tp):
                kinds[_STATE][size] += count
    return kinds


def _token_bytes(attention: Attention, tp: int, cache_bits: float) -> float:
    size = attention.cached_values / min(tp, attention.kv_heads or 1) * cache_bits / 8
    if attention.latent and attention.index_values and cache_bits == 8:
        size *= CONSTANTS["sparse_fp8_latent_bytes"] / CONSTANTS["sparse_fp8_latent_values"]
    return size + attention.index_values * float(CONSTANTS["index_bytes_per_value"])


def _state_bytes(state: State, tp: int) -> float:
    """Most recent hybrids ask for their recurrent state in 32 bits, and a record doesn't say which don't."""
    return (4 * state.recurrent_values + 2 * state.convolution_values) / tp


def _total(sizes: Counter[float]) -> float:
    return sum(size * layers for size, layers in sizes.items())


def _mean(sizes: Counter[float]) -> float:
    return _total(sizes) / sizes.total()
