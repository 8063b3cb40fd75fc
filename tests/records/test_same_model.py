"""Which names are those of a copy. The pairs follow the naming of real repositories and their tags."""

import pytest

from scraper.records.same_model import is_named_as_copy


@pytest.mark.parametrize(
    ("copy", "original"),
    [
        ("press/h-8B-GGUF", "acme/h-8B"),
        ("press/acme_h-8B-GGUF", "acme/h-8B"),
        ("press/former-name_h-8B-GGUF", "acme/h-8B"),
        ("press/Acme-h-8b-Q4_K_M-GGUF", "acme/h-8B"),
        ("press/h-8B_q8_0", "acme/h-8B"),
        ("press/h-8B-quantized.w4a16", "acme/h-8B"),
        ("press/h-8B-FP8-dynamic", "acme/h-8B-BF16"),
        ("press/h3_1-8B-MLX-4-bit", "acme/h-3.1-8B"),
        ("press/h-8B-NVFP4", "acme/ACME-h-8B-it"),
        ("press/h-8B-Base-AWQ", "acme/h-8B-Base"),
    ],
)
def test_a_copy_adds_only_a_publisher_and_a_format(copy, original):
    assert is_named_as_copy(copy, original)


@pytest.mark.parametrize(
    ("other", "original"),
    [
        ("press/h-8B-abliterated-GGUF", "acme/h-8B"),
        ("press/h-8B-128K-GGUF", "acme/h-8B"),
        ("press/h-8B-Instruct-GGUF", "acme/h-8B"),
        ("press/h-8B-MLX-4bit", "acme/h-8B-Base"),
        ("press/h-3.1-8B-GGUF", "acme/h-3-8B"),
        ("press/h-3-8B-GGUF", "acme/h-3.1-8B"),
        ("press/h-8B-2-GGUF", "acme/h-8B"),
        ("press/h-1.5B-FP8", "acme/h-8B"),
        ("press/tuner_Wise-h-8B-GGUF", "acme/h-8B"),
        ("press/Wise_GGUF", "acme/h-8B"),
        ("press/GGUF", "acme/h-8B"),
    ],
)
def test_any_other_name_is_another_models(other, original):
    assert not is_named_as_copy(other, original)
