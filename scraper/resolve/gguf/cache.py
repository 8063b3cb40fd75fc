"""What a GGUF model's layers keep of a sequence: attention's cache, and a recurrent mixer's state."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from scraper.checkpoints.gguf_header import GgufHeader
from scraper.schema.architecture import Architecture, Attention, Blocks, Kind, State, Weight
from scraper.schema.roles import Role


class _Windows(NamedTuple):
    period: int  # one layer in this many attends to everything; 0 for none
    full_first: bool = False  # whether that is the first of them, or the last
    tokens: int = 0  # the window, where the header is silent
    span: Literal["sliding", "chunked"] = "sliding"


# Which layers have a window, where llama.cpp's src/models/ knows and the header needn't say.
_WINDOWS = {
    **dict.fromkeys(("afmoe", "cohere2", "exaone4", "exaone-moe", "limite", "mellum"), _Windows(4)),
    **dict.fromkeys(("muse-glimmer", "olmo2"), _Windows(4)),
    **dict.fromkeys(("cohere2moe", "laguna", "smallthinker"), _Windows(4, full_first=True)),
    **dict.fromkeys(("gemma3n", "ricursive"), _Windows(5)),
    "gemma2": _Windows(2, tokens=4096),
    "gemma3": _Windows(6),
    "gpt-oss": _Windows(2),
    "lfm2": _Windows(0),
    "llama4": _Windows(4, tokens=8192, span="chunked"),
    "plamo3": _Windows(8),
}
_WINDOW, _PATTERN = "attention.sliding_window", "attention.sliding_window_pattern"
_SOURCES_OF_KEYS = ("attn_k", "attn_qkv", "attn_kv_a_mqa")
_COMPRESSED = ("attn_compressor", "indexer_compressor")


def describe_attention(header: GgufHeader, layer: int, weights: list[Weight]) -> Attention | None:
    """None where the layer's attention has been replaced by one matrix, or the keys don't describe it."""
    heads = header.size("attention.head_count", layer)
    has_groups = header.setting("attention.head_count_kv") is not None
    groups = header.size("attention.head_count_kv", layer) if has_groups else heads
    if not (heads and groups):
        return None
    window = _window(header, layer)
    outputs = {weight.name: weight.shape[-1] for weight in weights}

    def width(key: str) -> int:
        own = header.size(f"{key}_mla") or (window and header.size(f"{key}_swa"))
        return own or header.size(key, layer) or header.size("embedding_length") // heads

    key_dim, value_dim = width("attention.key_length"), width("attention.value_length")
    # Without this key, llama.cpp expands the latent vector and caches every head: `is_mla` in src/llama-hparams.cpp.
    latent = outputs.get("attn_kv_a_mqa", 0) if header.size("attention.key_length_mla") else 0
    is_shared = layer >= header.depth - header.size("attention.shared_kv_layers")
    return Attention(
        heads=heads,
        kv_heads=1 if latent else groups,
        key_dim=key_dim,
        value_dim=value_dim,
        cached_values=0 if is_shared else latent or groups * (key_dim + value_dim),
        span=_WINDOWS.get(header.architecture, _Windows(1)).span if window else "full",
        window=window or None,
        latent=bool(latent),
        index_values=outputs.get("indexer.attn_k") or outputs.get("indexer.k_proj", 0),
    )


def describe_state(header: GgufHeader, weights: list[Weight]) -> State | None:
    """As llama.cpp's src/llama-hparams.cpp sizes it. None if the keys don't."""
    hidden = header.size("embedding_length")
    kernels = [weight.shape for weight in weights if weight.role is Role.CONVOLUTION]
    earlier_inputs = sum(channels * (kernel - 1) for channels, kernel in kernels)
    if dim := header.size("wkv.head_size"):
        shifts = header.size("token_shift_count") or 2
        return State(hidden * dim, hidden * shifts, hidden // dim, hidden // dim)
    if dim := header.size("kda.head_dim"):
        heads = sum(weight.shape[0] for weight in weights if weight.role is Role.RECURRENT_OUT) // dim
        return State(heads * dim * dim, earlier_inputs, heads, heads)
    if width := header.size("ssm.inner_size"):
        groups = header.size("ssm.group_count")
        # Only Mamba-1 has no groups. The later mixers keep their number of heads under the step's rank.
        heads = header.size("ssm.time_step_rank") if groups else width
        return State(width * header.size("ssm.state_size"), earlier_inputs, heads, groups or 1)
    return State(0, earlier_inputs, heads=hidden) if header.size("shortconv.l_cache") else None


def unknown_cache(header: GgufHeader, layers: Iterable[Blocks]) -> str | None:
    """Why these layers don't give the cache's size, if they don't."""
    blocks = [block for layer in layers for block in layer]
    is_known = any(block.attention or block.state for block in blocks)
    for block in blocks:
        names = [weight.name for weight in block.weights]
        has_keys = any(name in _SOURCES_OF_KEYS for name in names)
        if block.kind is Kind.STATE_SPACE:
            is_known &= block.state is not None
        elif block.attention is None:
            is_known &= not has_keys
        elif block.attention.cached_values:
            is_known &= has_keys and not any(name.startswith(_COMPRESSED) for name in names)
            is_known &= _fits_keys(block.attention, block.weights)
    return None if is_known else f"some layers of the GGUF architecture {header.architecture} are not modelled"


def window_assumptions(header: GgufHeader) -> list[str]:
    if header.size(_WINDOW) and header.setting(_PATTERN) is None and header.architecture not in _WINDOWS:
        return ["The header gives a window but not its layers, so all attend to every token."]
    return []


def cache_depends_on_header(shapes: Architecture, name: str | None) -> bool:
    """Whether a GGUF file of the architecture `name` may make llama.cpp cache more than a config's shapes say."""
    attention = [block.attention for block in shapes.blocks if block.attention]
    return any(each.latent or (each.window and name not in _WINDOWS) for each in attention)


def _fits_keys(attention: Attention, weights: Iterable[Weight]) -> bool:
    """Whether the tensors bear out what the header's keys say."""
    outputs = {weight.role: weight.shape[1] for weight in weights if weight.matmul}
    return Role.LATENT_DOWN in outputs or outputs.get(Role.KEY) == attention.kv_heads * attention.key_dim


def _window(header: GgufHeader, layer: int) -> int:
    """0 for a layer that attends to everything."""
    usual, pattern = _WINDOWS.get(header.architecture, _Windows(1)), header.setting(_PATTERN)
    tokens = usual.tokens if header.setting(_WINDOW) is None else header.size(_WINDOW, layer)
    if isinstance(pattern, list):
        return tokens if header.size(_PATTERN, layer) else 0
    period = usual.period if pattern is None else header.size(_PATTERN)
    return 0 if period and layer % period == (0 if usual.full_first else period - 1) else tokens
