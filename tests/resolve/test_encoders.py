"""Expected counts in encoders.jsonl are transformers' own, recorded by `python -m scripts.oracle.encoders --write`."""

import copy
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scraper.common.errors import BadInputError
from scraper.resolve import resolve
from scraper.resolve.config import Config
from scraper.resolve.encoders import resolve_encoders
from scraper.resolve.nesting import identify_wrapper
from scraper.resolve.wrappers import WRAPPERS
from scraper.schema.architecture import Kind

CASES = [json.loads(line) for line in Path(__file__).with_name("encoders.jsonl").read_text().splitlines()]
RECORDED = sorted({case["config"]["model_type"] for case in CASES})
VIT = {"hidden_size": 8, "intermediate_size": 16, "num_hidden_layers": 2, "patch_size": 2, "image_size": 6}


def encoders(config):
    wrapper = Config(config)
    blocks = resolve_encoders(
        identify_wrapper(wrapper).wrapper.encoders,
        wrapper,
        Config(config.get("text_config", config), defaults={"hidden_size": 10}),
    )
    assert all(block.kind is Kind.ENCODER for block in blocks)
    assert not any(weight.matmul for block in blocks for weight in block.weights)
    return sum(block.parameters for block in blocks), wrapper.notes


def recorded(model_type):
    return [case for case in CASES if case["config"]["model_type"] == model_type]


@pytest.mark.parametrize("model_type", RECORDED)
def test_encoders_match_transformers(model_type):
    promised = [
        (count, case["encoders"])
        for case in recorded(model_type)
        for count, notes in [encoders(case["config"])]
        if notes.exact
    ]
    assert len(promised) >= 3
    assert [count for count, _ in promised] == [expected for _, expected in promised]


def test_every_row_of_the_table_has_recorded_answers():
    covered = [WRAPPERS[model_type].encoders for model_type in RECORDED]
    assert [
        name for name, row in WRAPPERS.items() if row.checked and row.encoders and row.encoders not in covered
    ] == []


@pytest.mark.parametrize(
    "config",
    [
        {"model_type": "llama", "vision_config": None, "image_token_id": 7, "vit_type": "none"},
        {"model_type": "gemma4", "audio_config": None},
        {"model_type": "gemma3", "architectures": ["Gemma3ForCausalLM"]},
    ],
)
def test_a_text_only_model_has_no_encoders_and_stays_exact(config):
    count, notes = encoders(config)
    assert (count, notes.exact) == (0, True)


@pytest.mark.parametrize(
    "config",
    [
        {"model_type": "new", "vision_config": VIT},
        {"model_type": "llava", "vision_config": VIT | {"model_type": "new"}},
        {"visual": {"width": 8, "layers": 2, "mlp_ratio": 2, "patch_size": 2, "image_size": 6}},
    ],
)
def test_an_unknown_encoder_is_sized_as_a_vit(config):
    layer = 4 * (8 * 8 + 8) + (8 * 16 + 16) + (16 * 8 + 8) + 4 * 8
    patches, positions, projector = 3 * 2 * 2 * 8 + 8, 9 * 8, (8 * 10 + 10) + (10 * 10 + 10)
    count, notes = encoders(config)
    assert (count, notes.exact) == (2 * layer + patches + positions + projector, False)
    assert "counted as a ViT" in " ".join(notes.assumptions)


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ({"mm_vision_tower": "some/encoder"}, "mm_vision_tower is of an unknown kind and is not counted"),
        ({"audio_config": {"hidden_size": "wide", "depth": 2}}, "is not counted"),
        ({"model_type": "llava"}, "vision_config is missing or empty"),
        ({"model_type": "gemma4", "audio_config": {}}, "audio_config is missing or empty"),
        ({"model_type": "llava", "vision_config": {"patch_size": 2}, "audio_config": VIT}, "audio_config is of an"),
        ({"model_type": "llava", "vision_config": {"patch_size": 2}, "architectures": ["Custom"]}, "The class Custom"),
        ({"model_type": "kimi_k25", "vision_config": {"vt_hidden_size": 1024}}, "ignores vision_config.vt_hidden_size"),
        ({"model_type": "qwen2_vl", "vision_config": {"num_heads": 7}}, "not a multiple"),
    ],
)
def test_what_is_not_modelled_costs_the_count_its_exactness(config, reason):
    _, notes = encoders(config)
    assert not notes.exact
    assert reason in " ".join(notes.assumptions)


def test_a_flat_config_keeps_the_encoders_sizes_out_of_the_decoders():
    flat = Config({"model_type": "fuyu", "hidden_size": 10, "patch_size": 4})
    assert (
        sum(block.parameters for block in resolve_encoders(WRAPPERS["fuyu"].encoders, flat, flat))
        == 4 * 4 * 3 * 10 + 10
    )
    assert list(flat.dimensions) == ["hidden_size"]


@pytest.mark.parametrize(
    ("config", "key"),
    [
        ({"model_type": "llava", "vision_config": "clip"}, "vision_config"),
        ({"model_type": "llava", "vision_config": {"patch_size": 0}}, "vision_config.patch_size"),
        ({"model_type": "internvl", "vision_config": VIT, "downsample_ratio": 1e-320}, "downsample_ratio"),
        ({"model_type": "internvl", "vision_config": {"norm_type": "batch"}}, "vision_config.norm_type"),
    ],
)
def test_a_bad_value_is_named(config, key):
    with pytest.raises(BadInputError, match=f"config's {key} must be"):
        encoders(config)


ODD_VALUES = [
    None,
    True,
    0,
    -1,
    1,
    0.5,
    2**31,
    10**400,
    float("nan"),
    float("inf"),
    "x",
    [],
    [0, 0],
    [[]],
    {},
    {"a": []},
]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.sampled_from(CASES), st.integers(0, 10_000), st.sampled_from(ODD_VALUES))
def test_any_one_odd_value_gives_a_count_or_bad_input(case, position, value):
    config = copy.deepcopy(case["config"])
    sections = [config, *(part for key, part in config.items() if isinstance(part, dict))]
    places = [(section, key) for section in sections for key in section if key != "text_config"]
    section, key = places[position % len(places)]
    section[key] = value
    try:
        assert encoders(config)[0] >= 0
    except BadInputError as error:
        assert str(error).startswith("the config")


DECODER = {"vocab_size": 900, "hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 1, "head_dim": 16}
HEADS = {"num_attention_heads": 4, "num_key_value_heads": 4}


@pytest.mark.parametrize("omitted", [None, "vocab_size", "head_dim"])
def test_voxtral_is_exact_only_without_its_own_decoder_defaults(omitted):
    decoder = {key: value for key, value in (DECODER | HEADS).items() if key != omitted}
    config = {"model_type": "voxtral", "text_config": decoder, "audio_config": {"model_type": "voxtral_encoder"}}
    assert resolve(config).exact == (omitted is None)


@pytest.mark.parametrize("vocab_size", [900, 901])
def test_ovis2_is_exact_only_if_its_head_has_the_decoders_sizes(vocab_size):
    config = {"model_type": "ovis2", "hidden_size": 64, "vocab_size": vocab_size, "tie_word_embeddings": True}
    sections = {"text_config": DECODER | HEADS, "vision_config": {"hidden_size": 32}}
    assert resolve(config | sections).exact == (vocab_size == 900)
