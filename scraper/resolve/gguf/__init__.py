"""A GGUF header to an `Architecture`. The tensors give the weights, and the keys what attention keeps."""

from collections import defaultdict
from dataclasses import replace

from scraper.checkpoints.count import gguf_parameters
from scraper.checkpoints.gguf_header import GgufHeader
from scraper.checkpoints.roles import GGUF_LAYER
from scraper.common import limits
from scraper.common.errors import BadInputError
from scraper.resolve.gguf.cache import cache_depends_on_header, unknown_cache, window_assumptions
from scraper.resolve.gguf.layers import Shapes, build_layer, weight_of
from scraper.resolve.gguf.names import OUTSIDE_LAYERS
from scraper.resolve.gguf.screening import screen_header, why_no_generator
from scraper.schema.architecture import Architecture, Block, Blocks, Dimension, Kind, Weight
from scraper.schema.roles import Role

__all__ = ["cache_depends_on_header", "resolve_gguf", "screen_header", "why_no_generator"]

_DIMENSIONS = {
    "hidden_size": ("embedding_length",),
    "num_heads": ("attention.head_count",),
    "num_kv_heads": ("attention.head_count_kv", "attention.head_count"),
    "max_seq_length": ("context_length",),
    "intermediate_size": ("feed_forward_length", "expert_feed_forward_length"),
    "moe_num_experts": ("expert_count",),
    "moe_top_k": ("expert_used_count",),
}


def resolve_gguf(header: GgufHeader) -> Architecture:
    """Describe a model that `screen_header` lets through, or raise `BadInputError` with the reason."""
    if any(name.startswith("enc.") for name in header.tensors):
        raise BadInputError("its GGUF header is an encoder-decoder's, and only decoders are modelled")
    if not 1 <= header.depth <= limits.LAYERS:
        raise BadInputError(f"its GGUF header does not give from 1 to {limits.LAYERS:,} layers")
    outside: Shapes = {}
    by_layer: dict[int, Shapes] = defaultdict(dict)
    for name in sorted(gguf_parameters(header)[0]):
        layer = GGUF_LAYER.match(name)
        shapes = by_layer[int(layer[1])] if layer else outside
        shapes[name[layer.end() if layer else 0 :].removesuffix(".weight")] = tuple(header.tensors[name].shape)
    if sorted(by_layer) != list(range(header.depth)) or len(outside.get("token_embd", ())) != 2:
        raise BadInputError(f"its GGUF tensors are not an embedding and the {header.depth} layers that it announces")

    alike: dict[Blocks, Blocks] = {}
    built = (build_layer(header, number, by_layer[number]) for number in range(header.depth))
    layers = tuple(alike.setdefault(layer, layer) for layer in built)
    blocks = _outside_layers(outside)
    return Architecture(
        before=tuple(block for block in blocks if block.kind is Kind.EMBEDDING),
        layers=layers,
        after=tuple(block for block in blocks if block.kind is not Kind.EMBEDDING),
        model_type=header.architecture or None,
        dimensions=_dimensions(header, vocabulary=outside["token_embd"][0]),
        assumptions=("The shapes are from the GGUF header.", *window_assumptions(header)),
        cache_unknown=unknown_cache(header, alike),
    )


def _outside_layers(shapes: Shapes) -> list[Block]:
    weights: dict[Kind, list[Weight]] = defaultdict(list)
    for name, shape in shapes.items():
        kind, role = OUTSIDE_LAYERS.get(name.removesuffix(".bias"), (Kind.NORM if "norm" in name else Kind.MLP, None))
        weights[kind].append(weight_of(name, shape, role))
    if "output" not in shapes:
        weights[Kind.HEAD].append(replace(weight_of("output", shapes["token_embd"], Role.HEAD), tied=True))
    names = {Kind.NORM: "final norm", Kind.MLP: "projections"}
    return [Block(kind, names.get(kind, kind.value), tuple(weights[kind])) for kind in Kind if kind in weights]


def _dimensions(header: GgufHeader, vocabulary: int) -> dict[str, Dimension]:
    found = {"num_layers": Dimension(header.depth, None), "vocab_size": Dimension(vocabulary, None)}
    for name, keys in _DIMENSIONS.items():
        if key := next(filter(header.size, keys), None):
            found[name] = Dimension(header.size(key), f"{header.architecture}.{key}")
    return found
