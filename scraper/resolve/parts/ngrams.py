"""Embeddings of the last few tokens together, looked up by hash."""

from collections.abc import Iterator
from itertools import count, islice
from math import ceil, isqrt

from scraper.common.errors import BadInputError
from scraper.resolve.config import Config
from scraper.resolve.parts.base import block, convolution, linear, norm, tensor
from scraper.schema.architecture import Block, Kind, State, Weight
from scraper.schema.roles import Role

_MAX_TABLES = 256  # each costs a search for a prime; real models have 16


def input_ngrams(config: Config) -> list[Block]:
    """LongCat's tables, which add to the token embedding. Their sizes are rounded here."""
    hidden, rows = config.size("hidden_size"), int(config.number("ngram_vocab_size_ratio") * config.size("vocab_size"))
    weights = tensor("n-grams", rows, hidden, role=Role.LOOKUP) + linear(Role.PROJECTION, hidden, hidden)
    return _tables("n-gram embedding", weights)


def layer_ngrams(config: Config) -> list[Block]:
    """Qwen's tables, which feed some layers. Each has the next prime number of rows."""
    layers = len(set(config.integers("ple_layer_ids") or ()))
    if not layers:
        return []
    hidden, longest, kernel = config.size("hidden_size"), config.size("ngram_size"), config.size("ple_conv_kernel_size")
    width, streams = config.size("ple_embed_dim", hidden), config.size("hc_count") * hidden
    tables, multiple = (longest - 1) * config.size("heads_per_ngram"), config.size("make_ngram_vocab_size_divisible_by")
    if not 0 < layers * tables <= _MAX_TABLES:
        raise BadInputError(f"the config has {layers * tables:,} n-gram tables, not from 1 to {_MAX_TABLES}")
    primes, blocks = _primes_from(config.size("ngram_vocab_size_base")), []
    for _ in range(layers):
        weights = tensor(
            "n-grams", multiple * ceil(sum(islice(primes, tables)) / multiple), width // tables, role=Role.LOOKUP
        )
        weights += linear(Role.PROJECTION, width, streams, name="key")
        weights += linear(Role.PROJECTION, width, hidden, name="value")
        weights += norm("norms", 3, streams) + convolution(streams, kernel)
        state = State(convolution_values=streams * (kernel - 1) * longest, heads=streams)
        blocks += _tables("n-gram embedding", weights, state)
    return blocks


def engrams(config: Config) -> list[Block]:
    """DeepSeek's tables, which feed some layers. The config gives each one's rows."""
    hidden, dim, streams = config.size("hidden_size"), config.size("engram_head_dim"), config.size("hc_mult", 1)
    tables = config.integers("engram_num_embeddings") or []
    rows = sum(
        config.overlaid({"engram_num_embeddings": size}).size("engram_num_embeddings") for size in tables[:_MAX_TABLES]
    )
    if len(tables) > _MAX_TABLES or len(config.integers("engram_layer_ids") or tables) != len(tables):
        config.reject("engram_num_embeddings", tables, f"a size for each engram layer, of at most {_MAX_TABLES}")
    looked_up = (config.size("engram_max_ngram_size") - 1) * config.size("engram_n_heads") * dim
    reader = linear(Role.PROJECTION, looked_up, (streams + 1) * hidden, name="keys and value")
    reader += norm("norms", 2, streams, hidden)
    blocks = _tables("engram tables", tensor("n-grams", rows, dim, role=Role.LOOKUP))
    return blocks + block(Kind.MLP, "engram reader", reader, len(tables))


def _tables(name: str, weights: list[Weight], state: State | None = None) -> list[Block]:
    return [Block(Kind.EMBEDDING, name, tuple(weights), state=state, ngram_tables=True)]


def _primes_from(start: int) -> Iterator[int]:
    return (n for n in count(max(start, 2)) if all(n % divisor for divisor in range(2, isqrt(n) + 1)))
