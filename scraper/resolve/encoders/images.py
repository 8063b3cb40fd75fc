"""The parts with which a model draws: a VQGAN, and the layers between its codes and the decoder."""

from scraper.resolve.encoders.tensors import Weights, attention, chain, deep, layer_norm, stacked, stages
from scraper.resolve.encoders.traits import Encoder, Sizes
from scraper.resolve.parts.base import linear, tensor
from scraper.schema.roles import Role


def _convolution(inputs: int, outputs: int) -> Weights:
    return linear(Role.ENCODER, 3 * 3 * inputs, outputs, bias=True, name="convolution")


def _residual(inputs: int, outputs: int) -> Weights:
    shortcut = linear(Role.ENCODER, inputs, outputs, bias=True, name="shortcut") if inputs != outputs else []
    return [
        *layer_norm(inputs),
        *_convolution(inputs, outputs),
        *layer_norm(outputs),
        *_convolution(outputs, outputs),
        *shortcut,
    ]


def _half(start: int, widths: list[int], blocks: int, narrowest: int) -> Weights:
    """The levels of the encoder or the decoder, and the middle blocks. Only the `narrowest` image has attention."""
    weights: Weights = []
    for level, (inputs, width) in enumerate(zip([start, *widths], widths, strict=False)):
        weights += _residual(inputs, width) + stacked(blocks - 1, _residual(width, width))
        weights += _convolution(width, width) if level < len(widths) - 1 else []
    width = widths[narrowest]
    attentions = stacked(blocks + 1, attention("attention", width, width, width, bias=True) + layer_norm(width))
    return weights + attentions + stacked(2, _residual(width, width)) + layer_norm(widths[-1])


def _vqgan(sizes: Sizes) -> Weights:
    own = sizes.own
    base, latent, code = own.size("base_channels"), own.size("latent_channels"), own.size("embed_dim")
    widths, blocks = [base * factor for factor in stages(own, "channel_multiplier")], own.size("num_res_blocks")
    return [
        *_convolution(own.size("in_channels"), base),
        *_half(base, widths, blocks, narrowest=-1),
        *_convolution(widths[-1], latent * (2 if own.flag("double_latent") else 1)),
        *chain("quantiser", latent, code, latent, bias=True),
        *tensor("codes", own.size("num_embeddings"), code),
        *_convolution(latent, widths[-1]),
        *_half(widths[-1], widths[::-1], blocks + 1, narrowest=0),
        *_convolution(widths[0], own.size("out_channels")),
    ]


def _janus_generation(sizes: Sizes) -> Weights:
    own = sizes.own
    codes, code, width = own.size("num_embeddings"), own.size("embed_dim"), own.size("projection_dim")
    head = chain("image head", own.size("image_token_embed_dim"), width, codes, bias=True)
    return tensor("code embedding", codes, code) + deep("aligner", code, width, own.size("num_hidden_layers")) + head


JANUS = Encoder(
    {"embed_dim": 8, "num_embeddings": 16384, "latent_channels": 256, "in_channels": 3, "out_channels": 3}
    | {"base_channels": 128, "channel_multiplier": [1, 1, 2, 2, 4], "num_res_blocks": 2}
    | {"projection_dim": 2048, "num_hidden_layers": 2, "image_token_embed_dim": 2048},
    (_vqgan, _janus_generation),
    layer=None,
)
