"""Finds the wrappers and the text decoder in a config, and settles what both of them state."""

import re
from dataclasses import dataclass, replace

from scraper.resolve.config import Config
from scraper.resolve.encoders import encoder_keys
from scraper.resolve.registry import letters
from scraper.resolve.screening import class_names
from scraper.resolve.wrapper import Wrapper
from scraper.resolve.wrappers import UNKNOWN, WRAPPERS, class_of, decoder_of

_DECODER_KEYS = ("text_config", "llm_config", "language_config")
_RARER_DECODER_KEY = re.compile(r"(text|llm|lm|language)(_model|_backbone)?_(config|cfg|args)|language_model|llm")
_DECODER_SIZES = ("vocab_size", "hidden_size", "intermediate_size", "num_layers", "num_kv_heads", "head_dim")
_TYPES_BY_CLASS = {letters(class_of(known)): known for known in WRAPPERS}


@dataclass(frozen=True, slots=True)
class Holder:
    """An object of the config that may hold encoders: the file's root, or its `thinker_config`."""

    config: Config
    model_type: str | None
    wrapper: Wrapper


def unwrap(root: Config) -> tuple[list[Holder], Config | None]:
    """The holders from the outermost in, and the last one's section for the decoder, unless it is flat."""
    holders = [identify_wrapper(root)]
    if root.states("thinker_config"):
        thinker = root.section("thinker_config")
        model_type = thinker.text("model_type") or f"{holders[0].model_type}_thinker"
        holders.append(Holder(thinker, model_type, WRAPPERS.get(model_type, UNKNOWN)))
    inner = holders[-1].config
    rarer = [
        key for key, value in inner.values.items() if isinstance(value, dict) and _RARER_DECODER_KEY.fullmatch(key)
    ]
    key = next(filter(inner.states, (*_DECODER_KEYS, *rarer)), None)
    return holders, inner.section(key) if key else None


def identify_wrapper(root: Config) -> Holder:
    """A wrapper's encoders are certain only where the type and the class agree on it."""
    model_type, named = root.text("model_type"), next(iter(class_names(root)), "")
    wrapper = WRAPPERS.get(model_type or "", UNKNOWN)
    if named and letters(named) != letters(class_of(model_type or "")):
        if by_class := _TYPES_BY_CLASS.get(letters(named)):
            root.doubt(f"The class {named} shows the model to be {by_class}, whatever its model_type.")
            model_type, wrapper = by_class, WRAPPERS[by_class]
        elif letters(named) == letters(f"{model_type}ForCausalLM") and not encoder_keys(root):
            wrapper = replace(wrapper, encoders=())
        elif wrapper.encoders:
            root.doubt(f"The class {named} is taken to have the encoders of {model_type}.")
    if wrapper.encoders and not wrapper.checked:
        root.doubt(f"The encoders of {model_type} are not checked against transformers.")
    return Holder(root, model_type, wrapper)


def check_decoder(holder: Holder, decoder: Config, *, nested: bool) -> None:
    """Doubt a decoder that transformers would not build as the config describes it."""
    config, wrapper, name = holder.config, holder.wrapper, holder.model_type
    if not nested and wrapper.encoders and wrapper.checked and not wrapper.flat:
        config.doubt(
            f"The decoder's keys stand at the top level, where transformers does not look for those of {name}."
        )
    if wrapper.own_decoder_defaults and not all(map(decoder.states, _DECODER_SIZES)):
        config.doubt(f"The decoder omits a size, for which {name} has a default of its own.")
    for key, default in wrapper.head_sizes.items():
        if config.values.get(key, default) != decoder.size(key):
            config.doubt(f"{key} differs between the model and its text decoder; the decoder's is used.")
    if wrapper.tied not in (None, decoder.flag("tie_word_embeddings")):
        config.doubt(f"tie_word_embeddings is followed, although transformers may not follow it for {name}.")


def with_checkpoint_tying(holder: Holder, decoder: Config) -> Config:
    """A nested decoder's config, tied as the checkpoint is.

    A wrapper's own default is no guide: several default to tied although their decoders and checkpoints are not.
    """
    key, config = "tie_word_embeddings", holder.config
    if not config.states(key):
        return decoder
    tied = config.flag(key)
    # Wrappers that take any decoder tie the head when the decoder's default says so, whatever they state themselves.
    borrowed = decoder.text("model_type") not in (None, decoder_of(holder.model_type))
    if tied != decoder.flag(key) and (decoder.states(key) or holder.wrapper.defers_tying or (borrowed and not tied)):
        config.doubt(f"{key} differs between the model and its text decoder; the model's is used.")
    values = {name: value for name, value in decoder.values.items() if name not in decoder.spellings[key]}
    return replace(decoder, values=values | {key: tied})
