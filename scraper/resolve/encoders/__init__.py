"""Encoders of images and sound with their projectors, and the parts that turn an answer back into either."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from scraper.resolve.config import Config
from scraper.resolve.encoders.activations import describe_activations
from scraper.resolve.encoders.generic import approximate, encoder_keys
from scraper.resolve.encoders.switches import is_switched_off, is_text_only
from scraper.resolve.encoders.traits import AttachedEncoder, Encoder, Sizes
from scraper.resolve.parts.base import together
from scraper.schema.architecture import Block, Kind

__all__ = ["encoder_keys", "is_text_only", "resolve_encoders"]


def resolve_encoders(known: Sequence[AttachedEncoder], wrapper: Config, decoder: Config) -> list[Block]:
    """The `Kind.ENCODER` blocks of the `known` encoders, and of any others that `wrapper` shows.

    `decoder` is the text decoder's reader, with its family's defaults, so `decoder.size("hidden_size")` always answers.
    """
    # In a flat config the wrapper is the decoder's reader, whose names and record of sizes aren't an encoder's.
    wrapper = replace(wrapper, defaults={}, spellings={}, dimensions={})
    blocks = [block for attached in known for block in _known(attached, wrapper, decoder)]
    covered = {attached.path[0] for attached in known if attached.path}
    return [
        *blocks,
        *[block for key in encoder_keys(wrapper) if key not in covered for block in _unknown(key, wrapper, decoder)],
    ]


def _known(attached: AttachedEncoder, wrapper: Config, decoder: Config) -> list[Block]:
    if attached.switch and not wrapper.flag(attached.switch, default=True):
        return []
    if is_switched_off(attached.key or "vision", wrapper):
        return []
    section = Config({}, notes=wrapper.notes) if attached.built_in else reduce(Config.section, attached.path, wrapper)
    if not section.values and not attached.built_in:
        # transformers would build a default encoder, but such configs mostly come from text-only conversions.
        if wrapper.states(attached.path[0]) or not attached.optional:
            wrapper.doubt(f"{attached.key} is missing or empty, so the checkpoint is taken to lack that encoder.")
        return []
    encoder = attached.encoder
    if attached.choices and (kind := section.text("model_type")):
        if kind not in attached.choices:
            return _unknown(attached.path[0], wrapper, decoder)
        encoder = attached.choices[kind]
    section = replace(section, defaults=encoder.defaults, spellings=encoder.spellings)
    if attached.built_in:
        section = replace(section, values=encoder.defaults)
    for key, built in encoder.expects.items():
        if section.values.get(key) not in (None, built):
            section.doubt(f"transformers ignores {section.path}{key}, which may change the encoder.")
    sizes, name = Sizes(section, wrapper, decoder), _name(attached.path[0] if attached.path else "vision")
    projector = Block(Kind.ENCODER, f"{name} projector", tuple(together(*attached.projector)(sizes)))
    return [block for block in (*_encoder_blocks(name, encoder, sizes, attached.copies), projector) if block.weights]


def _unknown(key: str, wrapper: Config, decoder: Config) -> list[Block]:
    if is_switched_off(key, wrapper):
        return []
    found = approximate(wrapper.values[key])
    how = "is counted as a ViT with a two-layer projector" if found else "is not counted"
    wrapper.doubt(f"The encoder in {key} is of an unknown kind and {how}.")
    blocks = [
        block
        for encoder in found
        for block in _encoder_blocks(_name(key), encoder, Sizes(Config(encoder.defaults), wrapper, decoder))
    ]
    # An empty block says that the model has an encoder all the same.
    return blocks or [Block(Kind.ENCODER, _name(key), ())]


def _encoder_blocks(name: str, encoder: Encoder, sizes: Sizes, copies: int = 1) -> list[Block]:
    blocks = [Block(Kind.ENCODER, f"{name} input and output", tuple(together(*encoder.parts)(sizes)), copies)]
    if encoder.layer:
        layers = copies * sizes.own.size("num_hidden_layers")
        weights = encoder.layer(sizes)
        activations = describe_activations(sizes, weights)
        blocks.append(Block(Kind.ENCODER, f"{name} layer", tuple(weights), layers, activations=activations))
    return blocks


def _name(key: str) -> str:
    return key.removesuffix("_config")
