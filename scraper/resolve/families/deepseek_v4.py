"""DeepSeek-V4: a short window of whole tokens, and before it a history compressed at a rate that varies by layer."""

from dataclasses import replace
from math import ceil

from scraper.resolve.config import Config
from scraper.resolve.family import Family
from scraper.resolve.parts.base import linear, norm, nothing, repeated, tensor, together
from scraper.resolve.parts.feed_forward import Moe, shared_by_count
from scraper.resolve.parts.stream import HyperConnection
from scraper.resolve.schedules import SLIDING, Selection, cycle, one_per_layer
from scraper.schema.architecture import Attention, Block, Kind, Weight
from scraper.schema.roles import Role

_LIGHT, _HEAVY = "compressed_sparse_attention", "heavily_compressed_attention"
_BY_RATIO = {0: SLIDING, 4: _LIGHT, 128: _HEAVY}


def _layers(config: Config, depth: int) -> list[str]:
    ratios = config.integers("compress_ratios")
    if ratios is None:
        return [_LIGHT if index > 2 and index % 2 else _HEAVY for index in range(depth)]
    return [_BY_RATIO.get(ratio, "compressed") for ratio in one_per_layer(config, "compress_ratios", ratios, depth)]


def _compressor(name: str, role: Role, hidden: int, dim: int, rate: int, overlap: int) -> list[Weight]:
    return (
        linear(role, hidden, 2 * overlap * dim, name=name)
        + tensor(f"{name} positions", rate, overlap * dim, role=Role.POSITIONS)
        + norm(f"{name} norm", dim)
    )


def _pending_values(dim: int, rate: int, overlap: int) -> int:
    """A compressor keeps a value and a gate for each token of the open entry, and of the one that it overlaps."""
    return (overlap * rate) * (2 * overlap * dim)


def _history(config: Config) -> list[Block]:
    if config.layer.mixer not in (_LIGHT, _HEAVY):
        return []
    hidden, heads, dim = config.size("hidden_size"), config.size("num_heads"), config.size("head_dim")
    if config.layer.mixer == _HEAVY:
        rate, overlap = config.count("compress_rate_hca") or config.size(f"compress_rates.{_HEAVY}", 128), 1
    else:
        rate, overlap = config.count("compress_rate_csa") or config.size(f"compress_rates.{_LIGHT}", 4), 2
    weights = _compressor("compressor", Role.LATENT_DOWN, hidden, dim, rate, overlap)
    pending = _pending_values(dim, rate, overlap)
    facts = Attention(heads, 1, dim, dim, ceil(dim / rate), latent=True, tokens_per_entry=rate, pending_values=pending)
    if config.layer.mixer == _LIGHT:
        index_dim = config.size("index_head_dim")
        weights += _compressor("index compressor", Role.INDEXER, hidden, index_dim, rate, overlap)
        weights += _index_query(config)
        facts = replace(
            facts,
            index_values=ceil(index_dim / rate),
            entries_read=config.size("index_topk"),
            pending_values=pending + _pending_values(index_dim, rate, overlap),
        )
    return [Block(Kind.ATTENTION, f"history, compressed {rate} to 1", tuple(weights), attention=facts)]


def _shared_history(config: Config) -> list[Block]:
    """V4.1's, as in its reference code and vLLM. A few layers keep a history, and the layers after each one read it."""
    rate = config.count("compress_ratios")
    if not rate:
        return []
    hidden, heads, dim = config.size("hidden_size"), config.size("num_heads"), config.size("head_dim")
    index_dim, weights = config.size("index_head_dim"), []
    facts = Attention(heads, 1, dim, dim, 0, tokens_per_entry=rate, entries_read=config.size("index_topk"))
    if not config.layer.shares_kv:
        weights += linear(Role.LATENT_DOWN, hidden, dim, name="compressor") + norm("compressor norm", dim)
        weights += linear(Role.INDEXER, dim, index_dim, name="index key") + norm("index key norm", index_dim)
        facts = replace(facts, cached_values=ceil(dim / rate), latent=True, index_values=ceil(index_dim / rate))
        if rate > 1:
            weights += linear(Role.LATENT_DOWN, hidden, dim, name="compressor gate")
            facts = replace(facts, pending_values=_pending_values(dim, rate, overlap=1))
    if not config.layer.shares_index:
        weights += _index_query(config)
    return [Block(Kind.ATTENTION, f"history, compressed {rate} to 1", tuple(weights), attention=facts)]


def _index_query(config: Config) -> list[Weight]:
    heads, dim = config.size("index_n_heads"), config.size("index_head_dim")
    query = linear(Role.INDEXER, config.size("q_lora_rank"), heads * dim, name="index query")
    return query + linear(Role.INDEXER, config.size("hidden_size"), heads, name="index weights")


def _all_but(key: str) -> Selection:
    def selection(config: Config, depth: int) -> set[int]:
        sources = config.integers(key)
        if not sources or not set(sources) <= set(range(depth)):
            config.reject(key, sources, "a list of its layers")
        return set(range(depth)) - set(sources)

    return selection


def _ratios(config: Config, depth: int) -> list[dict[str, int]]:
    ratios = one_per_layer(config, "compress_ratios", config.integers("compress_ratios") or [], depth)
    return [{"compress_ratios": ratio} for ratio in ratios]


def _window(config: Config) -> list[Block]:
    hidden, heads, dim = config.size("hidden_size"), config.size("num_heads"), config.size("head_dim")
    rank, groups = config.size("q_lora_rank"), config.size("o_groups")
    narrow = groups * config.size("o_lora_rank")
    config.size("num_kv_heads", 1)
    weights = [
        *linear(Role.QUERY_DOWN, hidden, rank),
        *norm("query norm", rank),
        *linear(Role.QUERY_UP, rank, heads * dim),
        *linear(Role.LATENT_DOWN, hidden, dim, name="key-value"),
        *norm("key-value norm", dim),
        *linear(Role.OUTPUT_DOWN, heads * dim // groups, narrow),  # block-diagonal
        *linear(Role.OUTPUT, narrow, hidden, name="output up"),
        *tensor("sinks", heads),
    ]
    facts = Attention(heads, 1, dim, dim, dim, "sliding", config.size("window"))
    return [Block(Kind.ATTENTION, "sliding attention", tuple(weights), attention=facts)]


_ATTENTION = together(_window, _history)
_V4 = Family(
    attention=_ATTENTION,
    other_mixers={_LIGHT: _ATTENTION, _HEAVY: _ATTENTION},
    experts=Moe(shared="moe_intermediate_size", shared_bias="mlp_bias"),
    in_each_layer=repeated(2, HyperConnection(vectors=2, matrix=True)),
    once=HyperConnection(vectors=1),
    layer_types=_layers,
    spellings={"moe_intermediate_size": ("moe_intermediate_size", "intermediate_size")},
)

FAMILIES = {
    "deepseek_v4": _V4,
    "deepseek_v41_text": replace(
        _V4,
        attention=together(_window, _shared_history),
        experts=Moe(shared=shared_by_count),
        once=nothing,
        layer_types=cycle(SLIDING),
        fixed_layer_types=True,
        shares_kv=_all_but("kv_source_layer_ids"),
        shares_index=_all_but("index_source_layer_ids"),
        overrides=_ratios,
        idle_keys=(
            "candidate_source_layer_id",
            "engram_compressed_vocab_size",
            "engram_pad_token_id",
            "engram_vocab_size",
        ),
        checked=False,
    ),
}
