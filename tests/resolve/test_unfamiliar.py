"""Configs that no family or wrapper describes fully: what is read from them, and what is named as unread."""

import pytest

from scraper.common.errors import BadInputError
from scraper.estimate.compute import describe_compute
from scraper.resolve import resolve
from scraper.resolve.registry import registry
from tests.resolve.configs import DEEPSEEK_V3, LLAMA_8B, LLAMA_8B_TOTAL, cached_values, count, without

UNKNOWN = {"model_type": "new", "architectures": ["NewForCausalLM"]}
NEW = LLAMA_8B | UNKNOWN
KV_VALUES = 32 * 2 * 8 * 128
QWEN2_7B = {"hidden_size": 3584, "intermediate_size": 18_944, "num_hidden_layers": 28, "num_attention_heads": 28}
QWEN2_7B |= {"num_key_value_heads": 4, "vocab_size": 152_064, "hidden_act": "silu", "tie_word_embeddings": False}
QWEN2_7B_TOTAL = 7_615_616_512


@pytest.mark.parametrize("base", [LLAMA_8B, NEW], ids=["known", "unknown"])
@pytest.mark.parametrize(
    "key", ["gqa_layers", "engram_layer_ids", "engram_vocab_size", "num_memory_layers", "extra_mlp_size"]
)
def test_an_unread_key_that_looks_structural_is_named(base, key):
    estimate = count(base | {key: 3})
    assert not estimate.exact
    assert any(key in assumption for assumption in estimate.assumptions)


@pytest.mark.parametrize(
    "extra",
    [
        {"layer_norm_epsilon": 1e-5, "mlp_dropout": 0.1, "no_repeat_ngram_size": 3, "num_nextn_predict_layers": 1},
        {"num_memory_layers": 0, "gqa_layers": []},
        {"ffn_inner_size": 14_336},
    ],
    ids=["about something else", "off", "a size said twice"],
)
def test_other_unread_keys_leave_the_count_exact(extra):
    assert count(LLAMA_8B | extra).exact


@pytest.mark.parametrize(
    ("usual", "rare"),
    [
        ("num_experts_per_tok", "experts_top_k"),
        ("first_k_dense_replace", "n_dense_first_layers"),
        ("intermediate_size", "mlp_hidden_size"),
        ("moe_intermediate_size", "expert_intermediate_size"),
        ("hidden_size", "embed_dim"),
    ],
)
def test_rare_spellings_are_read(usual, rare):
    estimate = count(without(DEEPSEEK_V3, usual) | UNKNOWN | {rare: DEEPSEEK_V3[usual]})
    # All but 8 of 256 experts are idle in 58 layers.
    assert (estimate.total, estimate.total - estimate.active) == (671_026_404_352, 58 * 248 * 3 * 7168 * 2048)


def test_an_mlp_may_be_sized_by_a_ratio():
    assert count(without(NEW, "intermediate_size") | {"mlp_ratio": 3.5}).total == LLAMA_8B_TOTAL


@pytest.mark.parametrize("schedule", [{"gqa_layers": list(range(0, 32, 4))}, {"mamba_step": 4}])
def test_only_the_listed_layers_of_a_hybrid_keep_a_cache(schedule):
    architecture = resolve(NEW | schedule | {"linear_attn_config": {"num_heads": 32, "head_dim": 128}})
    assert (cached_values(architecture), architecture.cache_unknown) == ([KV_VALUES // 4, 0], None)


@pytest.mark.parametrize("extra", [{"mamba_d_state": 16}, {"attn_mode": "chunk"}])
def test_a_hybrid_of_unknown_layout_claims_no_cache(extra):
    assert resolve(NEW | extra).cache_unknown


def test_loops_multiply_the_cache_and_the_layers_flops_but_not_the_count():
    once, twice = resolve(NEW), resolve(NEW | {"num_loops": 2})
    head = 2 * 4096 * 128_256
    assert (twice.parameters, cached_values(twice)) == (LLAMA_8B_TOTAL, [2 * KV_VALUES, 0])
    assert describe_compute(twice).flops_per_token - head == 2 * (describe_compute(once).flops_per_token - head)


ENGRAMS = {"engram_layer_ids": [1, 14], "engram_num_embeddings": [1000, 2000], "engram_head_dim": 256}
ENGRAMS |= {"engram_n_heads": 8, "engram_max_ngram_size": 4}


def test_engram_tables_are_counted_as_lookups():
    estimate = count(NEW | ENGRAMS)
    readers = 2 * (3 * 8 * 256 * 2 * 4096 + 2 * 4096)
    assert (estimate.lookup, estimate.total) == (3000 * 256, LLAMA_8B_TOTAL + 3000 * 256 + readers)


@pytest.mark.parametrize("rows", [[1000], [1000, -1], [1] * 1000, "many"])
def test_bad_engram_sizes_are_named(rows):
    with pytest.raises(BadInputError, match="engram_num_embeddings"):
        resolve(NEW | ENGRAMS | {"engram_num_embeddings": rows})


@pytest.mark.parametrize(
    ("attention", "kv_heads"),
    [({"attn_type": "grouped_query_attention", "kv_n_heads": 8}, 8), ({"attn_type": "multiquery_attention"}, 1)],
)
def test_mpts_key_heads_are_read_but_not_promised(attention, kv_heads):
    estimate = count({"model_type": "mpt", "d_model": 3072, "n_heads": 24, "n_layers": 32, "attn_config": attention})
    assert (estimate.breakdown["attention"], estimate.exact) == (32 * 2 * 3072 * (3072 + kv_heads * 128), False)


@pytest.mark.parametrize(
    "names",
    [
        {"model_type": "llama", "architectures": ["Qwen2ForCausalLM"]},
        UNKNOWN | {"model_type": "llava_qwen2"},
        UNKNOWN | {"max_window_layers": 28},
    ],
    ids=["its class", "the end of its type", "a key of its own"],
)
def test_a_family_is_recognised_under_another_type(names):
    estimate = count(QWEN2_7B | names)
    assert (estimate.total, estimate.exact) == (QWEN2_7B_TOTAL, False)


@pytest.mark.parametrize("model_type", ["mixtral", "new", "new_llama"])
def test_a_dense_familys_name_does_not_hide_experts(model_type):
    experts = {"model_type": model_type, "num_local_experts": 8, "num_experts_per_tok": 2, "vocab_size": 32_000}
    assert count(LLAMA_8B | experts).total == 46_702_792_704


def test_a_class_does_not_beat_a_type_that_the_keys_bear_out():
    layers = [{"attention": {"no_op": True}, "ffn": {"ffn_mult": 1}}] * 32
    assert "attention" not in count(LLAMA_8B | {"model_type": "nemotron-nas", "block_configs": layers}).breakdown


@pytest.mark.parametrize("key", ["llm_cfg", "language_model_config", "text_model_config"])
def test_a_decoder_is_found_under_a_rare_key(key):
    assert count(UNKNOWN | {key: LLAMA_8B}).language == LLAMA_8B_TOTAL


@pytest.mark.parametrize(
    "encoder",
    [
        "openai/clip-vit-large-patch14-336",
        {"params": {"model_name": "siglip_large_patch16_384"}},
        {"backbone_config": {"width": 1024, "layers": 24}},
    ],
)
def test_an_encoder_is_sized_from_its_name_or_an_inner_section(encoder):
    # LLaVA-1.5-7B holds 7,063,427,072 parameters, of which 6,738,939,904 are its decoder's.
    encoders = count(NEW | {"mm_vision_tower": encoder}).breakdown["tower"]
    assert encoders == pytest.approx(7_063_427_072 - 6_738_939_904, rel=0.01)


SMALL = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 1, "vocab_size": 900}
SMALL |= {"num_attention_heads": 4, "num_key_value_heads": 4, "head_dim": 16}
ENCODER = {"vision_config": {"patch_size": 14}}


@pytest.mark.parametrize(
    ("config", "exact"),
    [
        (SMALL | ENCODER | {"model_type": "paddleocr_vl", "tie_word_embeddings": True}, True),
        (SMALL | ENCODER | {"model_type": "paddleocr_vl", "tie_word_embeddings": False}, False),
        (SMALL | ENCODER | {"model_type": "qwen2_vl"}, True),
        (SMALL | ENCODER | {"model_type": "glm4v"}, False),
        (SMALL | ENCODER | {"model_type": "llava"}, False),
        ({"model_type": "audioflamingo3", "audio_config": {"d_model": 40}, "text_config": SMALL}, True),
        (
            {
                "model_type": "audioflamingo3",
                "audio_config": {"d_model": 40},
                "text_config": SMALL,
                "tie_word_embeddings": True,
            },
            False,
        ),
        (
            ENCODER
            | {"model_type": "blip-2", "text_config": without(SMALL, "intermediate_size"), "tie_word_embeddings": True},
            True,
        ),
        (
            ENCODER
            | {
                "model_type": "blip-2",
                "text_config": without(SMALL, "intermediate_size"),
                "tie_word_embeddings": False,
            },
            False,
        ),
    ],
)
def test_a_wrapper_is_exact_only_where_transformers_follows_its_nesting_and_tying(config, exact):
    assert count(config).exact == exact


def test_a_type_that_is_registered_twice_is_an_error():
    assert registry({"a b": 1}, {"c": 2}) == {"a": 1, "b": 1, "c": 2}
    with pytest.raises(ValueError, match="type b is registered twice"):
        registry({"a b": 1}, {"c b": 2})


@pytest.mark.parametrize(
    ("key", "is_large"), [("num_memory_layers", True), ("extra_experts", True), ("mlp_out_bias", False)]
)
def test_unread_weights_make_an_estimate_say_that_it_may_be_far_too_low(key, is_large):
    said = [assumption for assumption in count(NEW | {key: 3}).assumptions if "may be far too low" in assumption]
    assert [key in assumption for assumption in said] == [True] * is_large


@pytest.mark.parametrize(
    ("keys", "width"),
    [
        ({"attn_use_output_gate": True}, 4096),
        ({"attention_gate_func": "softplus"}, 4096),
        ({"gated_attention": True}, 4096),
        ({"use_head_wise_attn_gate": True}, 32),
        ({"headwise_attn_output_gate": False, "elementwise_attn_output_gate": True}, 4096),
        ({"attention_gate_func": None, "attn_gate_type": "none"}, 0),
    ],
)
def test_an_attention_gate_under_any_of_its_names(keys, width):
    assert count(NEW | keys).total == LLAMA_8B_TOTAL + 32 * 4096 * width


def test_experts_for_the_values_as_in_k2_horizon():
    shapes = {"hidden_size": 2560, "head_dim": 128, "intermediate_size": 6144, "num_hidden_layers": 48}
    experts = {"num_experts": 100, "num_experts_per_tok": 8, "num_shared_experts": 1, "moe_intermediate_size": 768}
    plain = (
        NEW | shapes | experts | {"vocab_size": 250_624, "mlp_only_layers": [0, 1, 2], "attention_gate_func": "silu"}
    )
    routed = count(plain | {"mova_num_experts": 64, "mova_num_experts_per_tok": 4})
    assert routed.total == 37_444_784_640  # what IFM/K2-Horizon-MoVA-36B-A4B's weights hold
    assert routed.active - count(plain).active == 45 * (3 * 2560 * 1024 + 2560 * 64)


def test_lightning_layers_with_heads_of_their_own_as_in_minicpm_sala():
    shapes = {"intermediate_size": 16_384, "num_key_value_heads": 2, "vocab_size": 73_448, "attn_use_output_gate": True}
    lightning = {"lightning_nh": 32, "lightning_nkv": 32, "lightning_head_dim": 128}
    config = NEW | shapes | lightning | {"mixer_types": ["minicpm4", *["lightning-attn"] * 3] * 8}
    assert count(config).total == pytest.approx(9_477_203_968, rel=1e-6)  # what openbmb/MiniCPM-SALA's weights hold
    assert cached_values(resolve(config)) == [8 * 2 * 2 * 128, 0]
