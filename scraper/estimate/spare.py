"""What a checkpoint may store although an engine doesn't load it."""

from math import prod

from scraper.checkpoints.schemes import Scheme
from scraper.estimate.encodings import bits_in, routed_experts
from scraper.estimate.terms import modules_in
from scraper.schema.architecture import Architecture, Blocks, Kind
from scraper.schema.roles import Role

_FEED_FORWARD = (Kind.MLP, Kind.EXPERTS)


def tied_head_parameters(architecture: Architecture) -> int:
    """`.bin` files and some quantisers hold a tied head a second time."""
    return sum(prod(weight.shape) for block in architecture.after for weight in block.weights if weight.tied)


def mtp_bytes(architecture: Architecture, layers: int, scheme: Scheme | None, plain_bits: int) -> int:
    """Each multi-token-prediction layer is like the model's last, with a matrix that joins two hidden states."""
    if not layers:
        return 0
    layer, has_experts = _last_whole_layer(architecture), bool(routed_experts(architecture))
    if layers > 1:  # models with several, such as Step 3.5, make them dense if they have dense layers at all
        layer = next((each for each in architecture.layers if _is_dense(each)), layer)
    tables = (weight for block in architecture.before for weight in block.weights if weight.role is Role.EMBEDDING)
    width = next((table.shape[-1] for table in tables), 0)
    bits = float(plain_bits * (2 * width * width + sum(block.parameters for block in layer)))
    if scheme and not scheme.spares_mtp:
        for block, module in modules_in(layer, is_layer=True):
            if encoding := scheme.encoding(module, len(architecture.layers), has_experts=has_experts):
                weights = (weight for weight in block.weights if weight.role is module.role)
                saved = sum(weight.parameters * (plain_bits - bits_in(encoding, weight)) for weight in weights)
                bits -= block.repeat * block.copies * saved
    return round(layers * bits / 8)


def _is_dense(layer: Blocks) -> bool:
    kinds = {block.kind for block in layer}
    return kinds >= {Kind.ATTENTION, Kind.MLP} and Kind.EXPERTS not in kinds


def _last_whole_layer(architecture: Architecture) -> Blocks:
    """Where attention and the MLP are layers of their own, the last of each."""
    attending, feeding = (
        next((layer for layer in reversed(architecture.layers) if any(block.kind in kinds for block in layer)), ())
        for kinds in ((Kind.ATTENTION,), _FEED_FORWARD)
    )
    return attending if any(block.kind in _FEED_FORWARD for block in attending) else attending + feeding
