"""A parsed `config.json` or `params.json` to an `Architecture`.

A null key means none, or a derived value. A stated `head_dim` is used in every family whose code reads it. A missing
MLP width is taken to be 4 times the hidden size. Tying follows the wrapper's stated value, then the decoder's, then
the decoder's default, and never the wrapper's default.
"""

from dataclasses import replace

from scraper.common import limits
from scraper.common.errors import BadInputError
from scraper.common.jsonio import Json
from scraper.common.text import printable
from scraper.resolve.config import Config
from scraper.resolve.context import max_seq_length
from scraper.resolve.decoder import build_decoder
from scraper.resolve.encoders import encoder_keys, is_text_only, resolve_encoders
from scraper.resolve.exactness import check_exactness
from scraper.resolve.identify import identify
from scraper.resolve.nesting import Holder, check_decoder, unwrap, with_checkpoint_tying
from scraper.resolve.screening import screen
from scraper.resolve.wrappers import decoder_of
from scraper.schema.architecture import Architecture, Block

__all__ = ["resolve"]


def resolve(config: Json) -> Architecture:
    """Describe the model, or raise `NotALanguageModelError` or `BadInputError` with the reason."""
    if not isinstance(config, dict):
        raise BadInputError("the config is not a JSON object")
    root = Config(config)
    model_type = root.text("model_type")
    screen(root)
    holders, section = unwrap(root)
    family, decoder = identify(root, holders[-1], section)
    if section:
        decoder = with_checkpoint_tying(holders[-1], decoder)
    check_decoder(holders[-1], decoder, nested=section is not None)

    text_model = build_decoder(family, decoder)
    parameters = text_model.parameters
    check_exactness(family, decoder, parameters)
    dimensions = dict(decoder.dimensions)
    if expert_width := dimensions.get("moe_intermediate_size"):
        dimensions.setdefault("intermediate_size", expert_width)
    if length := max_seq_length(decoder):
        dimensions["max_seq_length"] = length
    encoders = _encoders(holders, decoder, is_wrapped=bool(section or decoder_of(model_type)))
    expects_encoders = any(holder.wrapper.encoders or encoder_keys(holder.config) for holder in holders)
    if parameters + sum(block.parameters for block in encoders) > limits.PARAMETERS:
        raise BadInputError(f"the config's sizes add up to more than {limits.PARAMETERS:,} parameters")

    return replace(
        text_model,
        encoders=tuple(encoders),
        omits_encoders=expects_encoders and not encoders,
        model_type=printable(model_type, 100) if model_type else None,
        dimensions=dimensions,
        exact=root.notes.exact,
        assumptions=tuple(root.notes.assumptions),
        cache_unknown=root.notes.cache_unknown,
        far_too_low=root.notes.far_too_low,
    )


def _encoders(holders: list[Holder], decoder: Config, *, is_wrapped: bool) -> list[Block]:
    root = holders[0].config
    if any(is_text_only(holder.config) for holder in holders):
        root.assume("The config says that the checkpoint holds only the language model, so no encoder is counted.")
        return []
    blocks = [
        block for holder in holders for block in resolve_encoders(holder.wrapper.encoders, holder.config, decoder)
    ]
    if is_wrapped and not blocks and root.notes.exact:
        root.doubt("The config wraps a text decoder but describes no encoder; only the decoder is counted.")
    return blocks
