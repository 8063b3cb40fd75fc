"""Chooses the family that describes a config."""

import re
from collections.abc import Iterable
from dataclasses import replace

from scraper.resolve import generic
from scraper.resolve.config import Config
from scraper.resolve.families import ALIASES, FAMILIES, defaults_of
from scraper.resolve.family import Family
from scraper.resolve.fields import SECTIONS, SPELLINGS
from scraper.resolve.nesting import Holder
from scraper.resolve.registry import letters
from scraper.resolve.schedules import FULL, SLIDING, cycle
from scraper.resolve.screening import class_names, generates, refuse, screen_unknown
from scraper.resolve.wrappers import WRAPPERS, decoder_of

_CLASS_SUFFIX = re.compile(r"(Text)?((For)?CausalLM|LMHeadModel|ForConditionalGeneration|Model(LM)?)$")
_TYPES_BY_CLASS = {letters(re.sub(r"_text(_model)?$", "", known)): known for known in FAMILIES} | {
    "bailingmoev2": "bailing_moe",
    "decilm": "nemotron-nas",
    "hunyuandensev1": "hunyuan_v1_dense",
    "hunyuanmoev1": "hunyuan_v1_moe",
    "longcat": "longcat_flash",
    "openaigpt": "openai-gpt",
}


def identify(root: Config, holder: Holder, section: Config | None) -> tuple[Family, Config]:
    """The decoder's family, and a reader that knows the family's spellings and defaults."""
    config = _reader(section or holder.config)
    if section is None and _is_mistral_params(config):
        return _mistral_params(config)
    family, config = _by_name(root, holder, config, nested=section is not None)
    return generic.extended(family, config), config


def _by_name(root: Config, holder: Holder, config: Config, *, nested: bool) -> tuple[Family, Config]:
    stated = config.text("model_type") if nested else holder.model_type
    known = _known(stated) or decoder_of(stated) or (decoder_of(holder.model_type) if stated is None else None)
    if known is None:
        return _unknown(root, config, None if stated in WRAPPERS else stated)
    _require_head(root)
    # transformers' own wrappers go by their decoder's type alone.
    if known == _known(stated) and not (nested and holder.wrapper.encoders and holder.wrapper.checked):
        known = _by_class(config, known, doubt_unknown=not nested)
    has_own_code = config.states("auto_map") or not all(map(_type_of_class, class_names(config)))
    if has_own_code and (foreign := _foreign_part(config, known)):
        return _composed(replace(config, defaults=defaults_of(known)), f"The config has {foreign}, which {known} lacks")
    return _as_family(config, known)


def _known(model_type: str | None) -> str | None:
    model_type = ALIASES.get(model_type or "", model_type)
    return model_type if model_type in FAMILIES else None


def _type_of_class(name: str) -> str | None:
    return _TYPES_BY_CLASS.get(letters(_CLASS_SUFFIX.sub("", name)))


def _require_head(root: Config) -> None:
    """transformers' `XModel` is the decoder alone, as embedding models publish it."""
    name = next(iter(class_names(root)), "")
    named = _type_of_class(name)
    if named and FAMILIES[named].checked and name.endswith("Model") and not generates(root):
        raise refuse("a model with no language-model head, such as an embedding model", name)


def _by_class(config: Config, model_type: str, *, doubt_unknown: bool) -> str:
    """A class that names another family beats a borrowed type. An unfamiliar one is other code, with other weights."""
    name = next(iter(class_names(config)), None)
    named = _type_of_class(name) if name else model_type
    if named and FAMILIES[named] == FAMILIES[model_type]:
        return model_type
    if named and not _type_is_borne_out(config, model_type, named):
        config.doubt(f"The class {name} shows the model to be {named}, although its model_type is {model_type}.")
        return named
    if doubt_unknown:
        config.doubt(f"The class {name} is not the usual one for {model_type}; it is counted as that.")
    return model_type


def _type_is_borne_out(config: Config, model_type: str, by_class: str) -> bool:
    """It extends the class's name, as qwen2_moe does qwen2, or the config has parts that the class's family lacks."""
    extends = letters(by_class) in letters(model_type)
    return extends or generic.lookalike(config) == model_type or _foreign_part(config, by_class) is not None


def _unknown(root: Config, config: Config, stated: str | None) -> tuple[Family, Config]:
    screen_unknown(root, config)
    by_class = _first_fit(config, map(_type_of_class, class_names(config)))
    if by_class and config.text("model_type") is None:
        config.assume(f"No model_type is stated; the class name shows it to be {by_class}.")
        return _as_family(config, by_class)
    problem = f"The model type {stated[:80]!r} is unknown" if stated else "No model type is stated for the decoder"
    similar = by_class or generic.lookalike(config) or _first_fit(config, _endings(stated or ""))
    if similar:
        config.doubt(f"{problem}; it is counted like {similar}, which its config resembles.")
        return _as_family(config, similar)
    return _composed(config, problem)


def _first_fit(config: Config, model_types: Iterable[str | None]) -> str | None:
    return next((known for known in model_types if known and not _foreign_part(config, known)), None)


def _endings(model_type: str) -> list[str | None]:
    """A fork often puts its own name before its decoder's, as in llava_qwen2."""
    words = re.split(r"[-_]", model_type[:80].lower())
    return [_known("_".join(words[start:])) for start in range(len(words))]


def _foreign_part(config: Config, model_type: str) -> str | None:
    """Experts or latent attention in a family without them change too much for the family to be a guide."""
    family, own_keys = FAMILIES[model_type], defaults_of(model_type).keys()
    stated, keys = config.values, SPELLINGS["moe_num_experts"]
    if not family.experts and not own_keys & set(keys) and any(stated.get(key) not in (None, 0, 1) for key in keys):
        return "experts"
    if stated.get("kv_lora_rank") and stated.get("use_mla") is not False and "kv_lora_rank" not in own_keys:
        return "latent attention"
    return None


def _composed(config: Config, problem: str) -> tuple[Family, Config]:
    config.doubt(f"{problem}; the layers are composed from what the config's keys imply.")
    config = replace(config, spellings=generic.LOOSE_SPELLINGS)
    family = generic.compose(config)
    return family, replace(config, spellings={**config.spellings, **family.spellings})


def _as_family(config: Config, model_type: str) -> tuple[Family, Config]:
    family = FAMILIES[model_type]
    defaults = {**defaults_of(model_type), **family.defaults}
    return family, replace(config, defaults=defaults, spellings=SPELLINGS | dict(family.spellings))


def _reader(config: Config) -> Config:
    """A reader that knows the usual spellings, with each section's values lifted to dotted keys."""
    sections = {key: config.values[key] for key in SECTIONS if isinstance(config.values.get(key), dict)}
    lifted = {f"{section}.{key}": value for section, values in sections.items() for key, value in values.items()}
    values = {key: value for key, value in config.values.items() if key not in sections} | lifted
    return Config(values, config.path, spellings=SPELLINGS, notes=config.notes)


def _is_mistral_params(config: Config) -> bool:
    keys = config.values.keys()
    return keys >= {"dim", "n_layers", "n_heads", "hidden_dim"} and not keys & {"model_type", "architectures"}


def _mistral_params(config: Config) -> tuple[Family, Config]:
    """Mistral's own format names no family, and takes nothing from transformers' defaults."""
    has_experts, latent = config.states("moe_num_experts"), config.states("kv_lora_rank")
    family = FAMILIES["deepseek_v3" if latent else "mixtral" if has_experts else "mistral"]
    spellings = SPELLINGS | {"intermediate_size": ("hidden_dim",)}
    if config.count("moe.route_every_n", 1) != 1 or (not latent and config.states("moe.expert_hidden_dim")):
        config.doubt("This layout of experts is not one that Mistral's known models have.")
        family = generic.compose(replace(config, spellings=spellings))
    if isinstance(windows := config.get("window"), list) and windows:
        # A repeating pattern, with null for a full layer.
        family = replace(family, layer_types=cycle(*(SLIDING if window else FULL for window in windows)))
        config = config.overlaid({"sliding_window": next(filter(None, windows), None)})
    return family, replace(config, spellings=spellings)
