"""A typical model of a given size, for a record that has totals but no layers."""

from collections.abc import Mapping
from functools import lru_cache

from scraper.schema.architecture import Architecture, Attention, Block, Blocks, Kind, State, Weight
from scraper.schema.cache import CacheTerm
from scraper.schema.record import Record
from scraper.schema.roles import Role

_LAYERS, _WIDTH, _HEAD_DIM, _VALUE_BYTES = 32, 4096, 128, 2
# Between Llama 3's 8B, whose two tables are 13% of it, and its 70B.
_TABLE, _LARGEST_TABLE_SHARE, _ATTENTION_SHARE = 600_000_000, 0.08, 0.18
_FEED_FORWARD = {Role.GATE: 1 / 3, Role.UP: 1 / 3, Role.DOWN: 1 / 3}
_ROLES = {
    Kind.ATTENTION: {Role.QUERY: 0.4, Role.KEY: 0.1, Role.VALUE: 0.1, Role.OUTPUT: 0.4},
    Kind.STATE_SPACE: {Role.RECURRENT_IN: 0.7, Role.RECURRENT_OUT: 0.3},
    **dict.fromkeys((Kind.MLP, Kind.EXPERTS, Kind.SHARED_EXPERTS), _FEED_FORWARD),
    **{kind: {Role(kind): 1.0} for kind in (Kind.EMBEDDING, Kind.HEAD, Kind.ROUTER, Kind.NORM, Kind.ENCODER)},
}

_Mixers = tuple[tuple[Block, int], ...]  # blocks with a cache or a state but no weights, and how many layers have each
_USUAL_MIXERS = ((Block(Kind.ATTENTION, "attention", (), attention=Attention(32, 8, 128, 128, 2048)), _LAYERS),)


def stand_in(parameters: int, record: Record | None = None) -> Architecture:
    """Its total is only close to `parameters`. It has whatever the record knows of sizes, caches and experts."""
    if record is None:
        return _build(_sizes(parameters, {}, is_moe=False), _USUAL_MIXERS, 1, 1)
    estimated = record.counts.estimated
    sizes = _sizes(parameters, estimated.breakdown if estimated else {}, is_moe=record.architecture == "moe")
    mixers = _USUAL_MIXERS if record.memory.cache is None else _mixers(record)
    return _build(sizes, mixers, record.moe_num_experts or 1, record.moe_top_k or 1)


def _sizes(parameters: int, breakdown: Mapping[str, int], *, is_moe: bool) -> tuple[tuple[Kind, float], ...]:
    sizes = {kind: float(breakdown[kind]) for kind in Kind if breakdown.get(kind)}
    if not sizes:
        table = min(_TABLE, parameters * _LARGEST_TABLE_SHARE)
        attention = parameters * (_ATTENTION_SHARE / 5 if is_moe else _ATTENTION_SHARE)
        sizes = {Kind.EMBEDDING: table, Kind.HEAD: table, Kind.ATTENTION: attention}
        sizes[Kind.EXPERTS if is_moe else Kind.MLP] = parameters - sum(sizes.values())
    return tuple(sizes.items())


@lru_cache(maxsize=1024)
def _build(pairs: tuple[tuple[Kind, float], ...], mixers: _Mixers, experts: int, used: int) -> Architecture:
    """Every layer has the same weights, and each kind of mixer is spread evenly among them."""
    sizes, depth = dict(pairs), sum(count for _, count in mixers)
    before, head, encoders = (_block(kind, sizes.pop(kind, 0)) for kind in (Kind.EMBEDDING, Kind.HEAD, Kind.ENCODER))
    if not head.parameters:
        head = Block(Kind.HEAD, "head", (Weight("head", before.weights[0].shape[::-1], Role.HEAD, tied=True),))
    body = [
        _block(kind, size / depth / experts, experts, used) if kind is Kind.EXPERTS else _block(kind, size / depth)
        for kind, size in sizes.items()
    ]
    placed: list[tuple[float, Blocks]] = []
    for mixer, count in mixers:
        layer = (mixer, *body)
        placed += [((number + 0.5) / count, layer) for number in range(count)]
    layers = tuple(layer for _, layer in sorted(placed, key=lambda pair: pair[0]))
    return Architecture(before=(before,), layers=layers, after=(head,), encoders=(encoders,))


def _block(kind: Kind, size: float, copies: int = 1, used: int = 1) -> Block:
    lengths = {role: -int(-size * share // _WIDTH) for role, share in _ROLES[kind].items()}
    weights = tuple(
        Weight(role, (length, _WIDTH) if role is Role.EMBEDDING else (_WIDTH, length), role)
        for role, length in lengths.items()
    )
    return Block(kind, kind, weights, copies=copies, used=used)


def _mixers(record: Record) -> _Mixers:
    terms = record.memory.cache or []
    attending = sum(term.layers for term in terms)
    mixers = [
        (Block(Kind.ATTENTION, "attention", (), attention=_attention(record, term, attending)), term.layers)
        for term in terms
    ]
    others = max(0, (record.num_layers or 0) - attending)
    if record.memory.state_bytes:
        others = others or attending or 1
        state = State(record.memory.state_bytes // _VALUE_BYTES // others)
        return *mixers, (Block(Kind.STATE_SPACE, "state", (), state=state), others)
    return *mixers, (Block(Kind.MLP, "no mixer", ()), others if mixers else max(1, others))


def _attention(record: Record, term: CacheTerm, attending: int) -> Attention:
    latent, values = term.kind == "latent", term.bytes_per_token // _VALUE_BYTES // term.layers
    shape = next((each for each in record.compute.attention or [] if each.window == term.window), None)
    key_dim, value_dim = (shape.key_dim, shape.value_dim) if shape else (_HEAD_DIM, _HEAD_DIM)
    kv_heads, odd_values = divmod(values, key_dim + value_dim)
    return Attention(
        heads=shape.heads if shape else record.num_heads or 0,
        kv_heads=1 if latent else kv_heads if kv_heads and not odd_values else record.num_kv_heads or 1,
        key_dim=key_dim,
        value_dim=value_dim,
        cached_values=values,
        span="sliding" if term.window else "full",
        window=term.window,
        latent=latent,
        index_values=(record.memory.index_bytes_per_token or 0) // _VALUE_BYTES // attending,
    )
