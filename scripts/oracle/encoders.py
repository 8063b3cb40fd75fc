"""Compare the encoders' counts with transformers, on configs with seeded random sizes, switches and omitted keys.

Needs the `oracle` extra. Which keys vary is read from transformers' config classes, not from our tables, so a switch
that we overlook shows up as a difference. `--write` records the answers as the fixture of the ordinary tests.
"""

import argparse
import copy
import dataclasses
import json
import random
import re
import sys
import warnings
from pathlib import Path
from typing import Any

import torch
import transformers

from scraper.common.jsonio import Json
from scraper.resolve.config import Config
from scraper.resolve.encoders import resolve_encoders
from scraper.resolve.wrappers import WRAPPERS

FIXTURE = Path(__file__).parents[2] / "tests" / "resolve" / "encoders.jsonl"
ATTEMPTS = 40
# Keys that can't shape an encoder would only lengthen the fixture.
IRRELEVANT = re.compile(r"token_i(d|ndex)$|_token_ids$|_config$|use_cache|tie_word|seq_length|^attention_(ch|con)")
CHOICES: dict[str, list[Any]] = {
    "base_channels": [32, 64],
    "channel_multiplier": [[1], [1, 2], [2, 1, 4]],
    "global_attn_indexes": [[0], [0, 1], [1, 30]],
    "deepstack_visual_indexes": [[], [0], [0, 1]],
    "downsample_ratio": [0.25, 0.5, 1.0],
    "merge_kernel_size": [[1, 2], [3, 2]],
    "mlp_ratio": [2, 3, 2.7],
    "norm_type": ["layer_norm", "rms_norm"],
    "projector_patch_to_query_dict": [{"4": 7}, {"4": 9, "16": 5}],
    "spatial_pool_mode": ["conv", "conv", "max"],
    "subsampling_conv_channels": [[12, 5], [18, 7]],
    "supported_aspect_ratios": [[[1, 1]], [[1, 1], [1, 2], [2, 1]]],
    "vision_feature_layer": [-1, [-1, -2], [0, 1, -1]],
}
DECODER = {
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "head_dim": 128,
    "pad_token_id": 0,
}
# What a decoder needs besides, where transformers can't build it from its defaults.
DECODER_EXTRAS = {"exaone4_5": {"model_type": "exaone4"}}
# Wrappers that insist on a decoder as wide as the encoder's output, with that output's default.
SAME_WIDTH = {"llava_onevision1_5": 4096}
# Encoders that transformers keeps inside the decoder's module.
INSIDE_DECODER = "embed_tokens_extend"


def checked_types() -> list[str]:
    """The wrappers whose counts may be marked exact."""
    promising = [name for name, wrapper in WRAPPERS.items() if wrapper.encoders and wrapper.checked]
    return [name for name in sorted(promising) if name in transformers.CONFIG_MAPPING]


def random_value(name: str, default: Any, rng: random.Random) -> Any:
    if name in CHOICES:
        return rng.choice(CHOICES[name])
    if isinstance(default, bool):
        return rng.random() < 0.5
    if isinstance(default, tuple) and name.endswith("_size"):
        return [random_value(name, side, rng) for side in default]
    if type(default) is not int or default < 1:
        return None
    if "heads" in name:
        return rng.choice([1, 2] if "key_value" in name else [2, 4, 8])
    # Most widths must divide among the heads.
    return 16 * rng.randint(4, 60) if default >= 64 else rng.randint(1, default + 3)


def random_section(config_class: Any, rng: random.Random, omit: float) -> Json:
    inherited = {field.name for field in dataclasses.fields(transformers.PreTrainedConfig)}
    aliases = {name: alias for alias, name in config_class.attribute_map.items()}
    section = {}
    for field in dataclasses.fields(config_class):
        value = random_value(field.name, field.default, rng)
        if field.name in inherited or IRRELEVANT.search(field.name) or value is None or rng.random() < omit:
            continue
        section[aliases.get(field.name, field.name) if rng.random() < 0.15 else field.name] = value
    return section


def random_config(model_type: str, rng: random.Random, omit: float) -> Json:
    config_class = transformers.CONFIG_MAPPING[model_type]
    config = {"model_type": model_type} | random_section(config_class, rng, omit)
    choices = {each.key: sorted(each.choices or ()) for each in WRAPPERS[model_type].encoders}
    for key, spec in config_class.sub_configs_defaults.items():
        if key == "text_config":
            continue
        kind = rng.choice(choices[key]) if choices.get(key) and omit < 1 and rng.random() < 0.5 else None
        automatic = spec.config_class is transformers.AutoConfig
        section_class = transformers.CONFIG_MAPPING[kind or spec.model_type] if automatic else spec.config_class
        section = random_section(section_class, rng, omit)
        config[key] = section | ({"model_type": kind or spec.model_type} if kind or not section else {})
    sizes = {"hidden_size": 128 * rng.randint(1, 9), "intermediate_size": 8 * rng.randint(2, 90)}
    if model_type in SAME_WIDTH:
        vision = config["vision_config"]
        sizes["hidden_size"] = vision.get("out_hidden_size") or vision.get("text_hidden_size", SAME_WIDTH[model_type])
    return config | ({"text_config": sizes} if "text_config" in config_class.sub_configs else sizes)


def model_class_of(model_type: str) -> Any:
    usual = transformers.CONFIG_MAPPING[model_type].__name__.removesuffix("Config") + "ForConditionalGeneration"
    return getattr(transformers, WRAPPERS[model_type].model_class or usual)


def true_encoders(config: Json) -> int:
    """Parameters outside the decoder and its head, on the meta device."""
    config = copy.deepcopy(config)
    model_type = config["model_type"]
    config.get("text_config", config).update(DECODER | DECODER_EXTRAS.get(model_type, {}))
    config_class = transformers.CONFIG_MAPPING[model_type]
    with torch.device("meta"):
        model = model_class_of(model_type)(config_class.from_dict(config))
    language = {id(weight) for name, weight in model.get_decoder().named_parameters() if INSIDE_DECODER not in name}
    language |= {id(weight) for weight in model.get_output_embeddings().parameters()}
    return sum(weight.numel() for weight in model.parameters() if id(weight) not in language)


def case(model_type: str, seed: int, number: int) -> Json:
    """Case 0 omits every key and case 1 none. Draws that transformers refuses are drawn again."""
    rng = random.Random(f"{seed} {model_type} {number}")
    omit = {0: 1.0, 1: 0.0}.get(number, 0.3)
    for _ in range(ATTEMPTS):
        config = random_config(model_type, rng, omit)
        try:
            return {"encoders": true_encoders(config), "config": config}
        except Exception as error:  # transformers refuses with many types
            refusal = error
    raise SystemExit(f"transformers builds no {model_type}: {refusal!r}")


def our_encoders(config: Json) -> tuple[int, bool]:
    wrapper = Config(config)
    blocks = resolve_encoders(
        WRAPPERS[config["model_type"]].encoders, wrapper, Config(config.get("text_config", config))
    )
    return sum(block.parameters for block in blocks), wrapper.notes.exact


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m scripts.oracle.encoders", description=__doc__)
    parser.add_argument("model_types", nargs="*", help="default: every wrapper that we count")
    parser.add_argument("--cases", type=int, default=5, help="for each model type")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--write", action="store_true", help=f"replace {FIXTURE.name}")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)

    model_types = options.model_types or checked_types()
    cases = [case(name, options.seed, number) for name in model_types for number in range(options.cases)]
    wrong = doubted = 0
    for one in cases:
        count, exact = our_encoders(one["config"])
        doubted += not exact
        if exact and count != one["encoders"]:
            wrong += 1
            print(f"off by {count - one['encoders']:+,}: {json.dumps(one['config'])}")
    print(
        f"transformers {transformers.__version__}, {len(model_types)} wrappers, {len(cases)} configs: "
        f"{len(cases) - wrong - doubted} exact, {doubted} marked inexact, {wrong} wrong"
    )
    if options.write:
        FIXTURE.write_text("".join(json.dumps(one, separators=(",", ":")) + "\n" for one in cases))
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
