"""Families and wrappers that the oracle can't vouch for, each pinned to a count from elsewhere.

Unless a row says otherwise, that is the total in the Hub's safetensors summary, less the buffers and
multi-token-prediction layers that it includes. The configs keep only the keys that give a size.
"""

import pytest

from scraper.resolve import resolve
from scraper.resolve.families import FAMILIES
from scraper.resolve.wrappers import WRAPPERS
from tests.resolve.configs import DEEPSEEK_V41, cached_values, count


def decoder(model_type, width, mlp, layers, heads, kv_heads, vocabulary, **more):
    sizes = {"hidden_size": width, "intermediate_size": mlp, "num_hidden_layers": layers, "vocab_size": vocabulary}
    return {"model_type": model_type, "num_attention_heads": heads, "num_key_value_heads": kv_heads} | sizes | more


def vit(width, mlp, layers, image, patch, **more):
    sizes = {"hidden_size": width, "intermediate_size": mlp, "num_hidden_layers": layers, "num_attention_heads": 16}
    return sizes | {"image_size": image, "patch_size": patch} | more


def experts(routed, width, top_k, shared=0, dense=0):
    sizes = {"n_routed_experts": routed, "moe_intermediate_size": width, "num_experts_per_tok": top_k}
    return sizes | {"n_shared_experts": shared, "first_k_dense_replace": dense}


def searched(attends, mlp_factor, times):
    attention = {"n_heads_in_group": 8} if attends else {"no_op": True}
    return [{"attention": attention, "ffn": {"ffn_mult": mlp_factor}}] * times


NAS_LAYERS = searched(True, 5.25, 48) + searched(True, 2.625, 1)
for factor, times in {1.3125: 10, 1.0: 8, 0.5: 6, 2.625: 5, 3.28125: 1, 5.25: 1}.items():
    NAS_LAYERS += searched(False, factor, times)
OLMO = {"d_model": 2048, "n_layers": 16, "n_heads": 16, "mlp_ratio": 8, "vocab_size": 50_280, "embedding_size": 50_304}
LLADA = {"d_model": 4096, "n_layers": 32, "n_heads": 32, "mlp_hidden_size": 12_288, "embedding_size": 126_464}
MIMO_V2 = decoder("mimo_v2", 4096, 16_384, 48, 64, 4, 152_576, head_dim=192, v_head_dim=128, sliding_window=128)
MIMO_V2 |= experts(256, 2048, 8) | {"moe_layer_freq": [0] + [1] * 47, "add_swa_attention_sink_bias": True}
MIMO_V2 |= {"swa_num_key_value_heads": 8, "hybrid_layer_pattern": [int(i > 0 and i % 6 != 5) for i in range(48)]}
MINIMAX = decoder("minimax_text_01", 6144, 9216, 80, 64, 8, 200_064, head_dim=128, num_local_experts=32)
OURO = decoder("ouro", 2048, 5632, 48, 16, 16, 49_152, total_ut_steps=4)
# A decoder layer with its biases, a projection from two streams to one, and three more norms.
MIMO_MTP = 4096 * (2 * 4096 + 2 * 1024 + 3 * 11_008 + 2) + 6144 + 4096 * (2 * 4096 + 3)

DECODERS = {
    "Qwen-7B": (decoder("qwen", 4096, 22_016, 32, 32, 32, 151_936), 7_721_324_544),
    "glm-4-9b-chat": (
        {"model_type": "chatglm", "hidden_size": 4096, "ffn_hidden_size": 13_696, "num_layers": 40}
        | {"num_attention_heads": 32, "multi_query_attention": True, "multi_query_group_num": 2}
        | {"add_qkv_bias": True, "padded_vocab_size": 151_552},
        9_399_951_392 - 32,
    ),
    "deepseek-moe-16b": (
        decoder("deepseek", 2048, 10_944, 28, 16, 16, 102_400) | experts(64, 1408, 6, shared=2, dense=1),
        16_375_728_128,
    ),
    "MiniCPM-2B": (decoder("minicpm", 2304, 5760, 40, 36, 36, 122_753), 2_724_880_896),
    "Phi-3-small": (decoder("phi3small", 4096, 14_336, 32, 32, 8, 100_352), 7_392_274_432 - 32 * 64),
    "Ling-mini-2.0": (
        decoder("bailing_moe", 2048, 5120, 20, 16, 4, 157_184, use_qk_norm=True) | experts(256, 512, 8, 1, dense=1),
        16_255_643_392 - 19 * 256,
    ),
    "MiniMax-Text-01": (MINIMAX | {"attn_type_list": ([0] * 7 + [1]) * 10}, 456_089_655_296),
    "Nemotron-Super-49B": (
        decoder("nemotron-nas", 8192, None, 80, 64, None, 128_256, block_configs=NAS_LAYERS),
        49_867_145_216,
    ),
    "LLaDA-8B": (LLADA | {"model_type": "llada", "activation_type": "silu"}, 8_015_581_184),
    "OLMo-1B": (OLMO | {"model_type": "hf_olmo", "weight_tying": True, "layer_norm_with_affine": False}, 1_176_764_416),
    "MiMo-7B": (decoder("mimo", 4096, 11_008, 36, 32, 8, 151_680), 7_833_409_536 - MIMO_MTP),
    "Ouro-2.6B": (OURO, 2_667_974_657),
    "Dream-7B, which has the tensors of Qwen2.5-7B": (
        decoder("Dream", 3584, 18_944, 28, 28, 4, 152_064),
        7_615_616_512,
    ),
    "InternLM-7B, by transformers' Llama with biases": (
        decoder("internlm", 4096, 11_008, 32, 32, 32, 103_168),
        7_321_948_160,
    ),
    "MiMo-V2.5's decoder, by transformers' MiMo-V2-Flash": (MIMO_V2, 308_778_768_832),
}

QWEN2_7B = decoder("qwen2", 3584, 18_944, 28, 28, 4, 151_666, max_window_layers=28, tie_word_embeddings=False)
GOT = decoder("GOT", 1024, 2816, 24, 16, 16, 151_860, tie_word_embeddings=True)
OCR = decoder(None, 1280, 6848, 12, 10, 10, 129_280, use_mla=False) | experts(64, 896, 6, shared=2, dense=1)
INTERN_VIT = vit(1024, 4096, 24, 448, 14, norm_type="layer_norm", qkv_bias=True, qk_normalization=False)
INTERN_VIT_6B = vit(3200, 12_800, 45, 448, 14, num_attention_heads=25)
MULTIMODAL = {
    "InternVL2-2B": (
        {"model_type": "internvl_chat", "vision_config": INTERN_VIT}
        | {"llm_config": decoder("internlm2", 2048, 8192, 24, 16, 8, 92_553, bias=False)},
        2_205_754_368,
    ),
    "InternVL2.5-26B": (
        {"model_type": "internvl_chat", "vision_config": INTERN_VIT_6B}
        | {"llm_config": decoder("internlm2", 6144, 16_384, 48, 48, 8, 92_553, bias=False)},
        25_514_186_112,
    ),
    "MiniCPM-V-2.6": (
        QWEN2_7B | {"model_type": "minicpmv", "hidden_act": "silu", "vision_config": vit(1152, 4304, 27, 980, 14)},
        8_099_175_152,
    ),
    "Molmo-7B-D": (decoder("molmo", 3584, 37_888, 28, 28, 4, 152_064, qkv_bias=True), 8_021_025_280),
    "Phi-3.5-vision": (decoder("phi3_v", 3072, 8192, 32, 32, 32, 32_064), 4_146_621_440),
    "DeepSeek-OCR": (
        {"model_type": "deepseek_vl_v2", "architectures": ["DeepseekOCRForCausalLM"], "language_config": OCR},
        3_336_106_240,
    ),
    "Ovis2.5-9B": (
        {"model_type": "ovis2_5", "visual_vocab_size": 65_536, "vit_config": vit(1152, 4304, 27, 512, 16)}
        | {"llm_config": decoder("qwen3", 4096, 12_288, 36, 32, 8, 151_936)},
        9_174_807_784,
    ),
    "GOT-OCR2, by transformers": (GOT, 560_528_640),
    "Ovis2-2B, by transformers": (
        {"model_type": "ovis", "llm_config": decoder("qwen2", 1536, 8960, 28, 12, 2, 151_936, tie_word_embeddings=True)}
        | {
            "visual_tokenizer_config": {
                "vocab_size": 65_536,
                "hidden_stride": 2,
                "backbone_config": vit(1024, 2816, 24, 448, 14),
            }
        },
        2_222_907_894,
    ),
}
PINNED = DECODERS | MULTIMODAL


@pytest.mark.parametrize(("config", "total"), PINNED.values(), ids=PINNED)
def test_the_count_is_right_but_not_promised(config, total):
    estimate = count(config)
    assert (estimate.total, estimate.exact) == (total, False)


def test_openelm_rounds_to_its_published_size():
    heads = [12] * 5 + [16] * 7 + [20] * 4
    config = {"model_type": "openelm", "model_dim": 1280, "num_transformer_layers": 16, "head_dim": 64}
    config |= {"num_query_heads": heads, "num_kv_heads": [count // 4 for count in heads], "vocab_size": 32_000}
    config |= {"ffn_multipliers": [round(0.5 + 3.5 * layer / 15, 2) for layer in range(16)]}
    plain = count(config | {"share_input_output_layers": True})
    assert (round(plain.total / 1e9, 2), plain.breakdown["norm"]) == (0.27, (2 * 16 + 1) * 1280)
    normed = count(config | {"share_input_output_layers": True, "normalize_qk_projections": True}).total
    assert normed - plain.total == 16 * 2 * 64


def test_deepseek_v41_is_near_its_published_size():
    estimate = count(DEEPSEEK_V41)
    # The Hub's total also has a vision encoder of about 0.5B, and three draft layers of 129 experts each.
    assert estimate.total == pytest.approx(763_205_315_794 - 3 * 129 * 3 * 5120 * 2304, rel=0.002)
    assert resolve(DEEPSEEK_V41).far_too_low is None


def test_every_unchecked_family_is_pinned():
    pinned = [FAMILIES.get(config.get("model_type")) for config, _ in PINNED.values()]
    pinned += [FAMILIES["openelm"], FAMILIES["deepseek_v41_text"]]
    assert [name for name, family in FAMILIES.items() if not family.checked and family not in pinned] == []


def test_every_unchecked_wrapper_with_encoders_is_pinned():
    pinned = {config["model_type"] for config, _ in MULTIMODAL.values()} | {"deepseek_ocr", *SPEAKING, *HEARING}
    unchecked = {name for name, wrapper in WRAPPERS.items() if wrapper.encoders and not wrapper.checked}
    assert unchecked <= pinned


# The sections that speak, and the parameters that transformers builds from them.
SPEAKING = {
    "qwen2_5_omni": (
        {"talker_config": decoder(None, 896, 18_944, 24, 12, 4, 8448), "token2wav_config": {"dit_config": {}}},
        10_732_225_408 - 8_931_813_888,
    ),
    "qwen3_omni_moe": (
        {"talker_config": {"text_config": {"shared_expert_intermediate_size": 768}}}
        | {"code2wav_config": {"hidden_size": 1024}},
        3_560_533_441,
    ),
}


@pytest.mark.parametrize("model_type", SPEAKING)
def test_an_omni_models_talker_is_an_encoder_that_can_be_turned_off(model_type):
    sections, parameters = SPEAKING[model_type]
    config = {"model_type": model_type, "thinker_config": {"text_config": {"hidden_size": 2048}}} | sections
    speaking, silent = count(config), count(config | {"enable_audio_output": False})
    assert (speaking.total - silent.total, speaking.language) == (parameters, silent.language)


WHISPER_MEDIUM = {"d_model": 1024, "encoder_ffn_dim": 4096, "encoder_layers": 24, "encoder_attention_heads": 16}
# The rest of the config, its audio section, and transformers' count of that encoder; MiniCPM-o adds two linear layers.
HEARING = {
    "gemma3n": ({"text_config": {"hidden_size": 2048}}, {"hidden_size": 1536}, 684_694_048),
    "minicpmo": (QWEN2_7B, WHISPER_MEDIUM | {"num_mel_bins": 80}, 307_216_384 + (1025 + 3585) * 3584),
}


@pytest.mark.parametrize("model_type", HEARING)
def test_an_audio_encoder(model_type):
    rest, audio, parameters = HEARING[model_type]
    assert count(rest | {"model_type": model_type, "audio_config": audio}).breakdown["tower"] == parameters


def test_each_loop_has_a_cache_of_its_own():
    assert cached_values(resolve(OURO)) == [4 * 48 * 2 * 2048, 0]


def test_mimo_slides_where_its_pattern_says():
    full, sliding = 9 * 4 * (192 + 128), 39 * 8 * (192 + 128)
    assert cached_values(resolve(MIMO_V2)) == [full + sliding, sliding]
