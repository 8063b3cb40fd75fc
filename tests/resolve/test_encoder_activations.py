"""The sizes are those of the publishers' configs, and the tokens for an image those of their reports."""

import pytest

from scraper.estimate.structure import describe_structure, restore_architecture
from scraper.resolve import resolve

TEXT = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 4, "vocab_size": 99}
SIGLIP = {"hidden_size": 1152, "intermediate_size": 4304, "num_hidden_layers": 27, "num_attention_heads": 16}
GEMMA = {
    "model_type": "gemma3",
    "mm_tokens_per_image": 256,
    "text_config": TEXT | {"num_key_value_heads": 4},
    "vision_config": SIGLIP | {"image_size": 896, "patch_size": 14},
}
QWEN = TEXT | {
    "model_type": "qwen2_5_vl",
    "num_key_value_heads": 4,
    "vision_config": {
        "hidden_size": 1280,
        "intermediate_size": 3420,
        "spatial_merge_size": 2,
        "temporal_patch_size": 2,
    },
}


def stored_activations(config):
    return restore_architecture(describe_structure(resolve(config))).encoders[0].activations


def test_gemma_pools_4096_patches_into_256_tokens():
    found = stored_activations(GEMMA)
    assert (found.width, found.positions_per_token, found.largest_input_tokens) == (1152, 16, 0)
    assert found.mlp_values == pytest.approx(2 * 4304, rel=0.02)


def test_qwen_takes_an_image_of_16384_tokens_through_a_gated_mlp():
    found = stored_activations(QWEN)
    assert (found.width, found.positions_per_token, found.largest_input_tokens) == (1280, 4, 16_384)
    assert found.mlp_values == pytest.approx(3 * 3420, rel=0.02)


@pytest.mark.parametrize("tokens", [0, -1, "many", None, 10**9])
def test_a_bad_number_of_image_tokens_does_not_cost_the_count(tokens):
    config = GEMMA | {"mm_tokens_per_image": tokens}
    assert resolve(config).parameters == resolve(GEMMA).parameters
    assert stored_activations(config).positions_per_token >= 1
