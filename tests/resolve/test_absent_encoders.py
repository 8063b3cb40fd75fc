"""Configs that describe an encoder, and say that the checkpoint lacks it."""

import pytest

from scraper.estimate.structure import describe_structure, restore_architecture
from scraper.resolve import resolve
from tests.resolve.configs import LLAMA_8B, LLAMA_8B_TOTAL, count

SIZES = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
LLAVA = {"model_type": "llava", "text_config": LLAMA_8B, "vision_config": SIZES}
OMNI = {"model_type": "novel", "llm_config": LLAMA_8B, "vision_config": SIZES, "audio_config": SIZES}


def omits_encoders(config):
    return restore_architecture(describe_structure(resolve(config))).omits_encoders


@pytest.mark.parametrize(
    ("config", "exact"),
    [
        (LLAVA | {"language_model_only": True}, True),
        (LLAVA | {"text_only": True}, True),
        (LLAVA | {"vision_config": None}, False),
        (LLAVA | {"use_vision": False}, False),
        (OMNI | {"init_vision": False, "init_audio": False}, False),
        ({"model_type": "novel", "language_model_only": True, "thinker_config": LLAVA}, True),
    ],
)
def test_only_the_language_model_is_counted(config, exact):
    estimate = count(config)
    assert (estimate.total, estimate.exact) == (LLAMA_8B_TOTAL, exact)
    assert "tower" not in estimate.breakdown
    assert omits_encoders(config)


@pytest.mark.parametrize("extra", [{"language_model_only": False}, {"init_audio": False}, {"skip_vision": True}])
def test_other_switches_leave_the_encoder_in(extra):
    assert count(LLAVA | extra).total == count(LLAVA).total > LLAMA_8B_TOTAL
    assert not omits_encoders(LLAVA | extra)


def test_a_switch_turns_off_only_its_own_encoder():
    assert {block.name.split()[0] for block in resolve(OMNI | {"init_audio": False}).encoders} == {"vision"}


def test_a_text_model_omits_nothing():
    assert not omits_encoders(LLAMA_8B)
