"""The sizes of well-known models, and small helpers."""

import json
from pathlib import Path

from scraper.estimate.parameters import count_parameters
from scraper.resolve import resolve

NANOCHAT = {
    "model_type": "nanochat",
    "vocab_size": 65_536,
    "hidden_size": 1280,
    "intermediate_size": 5120,
    "num_hidden_layers": 20,
    "num_attention_heads": 10,
    "tie_word_embeddings": False,
}
LLAMA_8B = {
    "model_type": "llama",
    "architectures": ["LlamaForCausalLM"],
    "vocab_size": 128_256,
    "hidden_size": 4096,
    "intermediate_size": 14_336,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "hidden_act": "silu",
    "tie_word_embeddings": False,
}
LLAMA_8B_TOTAL = 8_030_261_248
_LATENT = {"kv_lora_rank": 512, "q_lora_rank": 1536, "qk_nope_head_dim": 128, "qk_rope_head_dim": 64, "v_head_dim": 128}
DEEPSEEK_V3 = _LATENT | {
    "model_type": "deepseek_v3",
    "vocab_size": 129_280,
    "hidden_size": 7168,
    "intermediate_size": 18_432,
    "moe_intermediate_size": 2048,
    "num_hidden_layers": 61,
    "num_attention_heads": 128,
    "n_routed_experts": 256,
    "n_shared_experts": 1,
    "num_experts_per_tok": 8,
    "first_k_dense_replace": 3,
    "num_nextn_predict_layers": 1,
}
KIMI_K2 = DEEPSEEK_V3 | {
    "model_type": "kimi_k2",
    "architectures": ["DeepseekV3ForCausalLM"],
    "vocab_size": 163_840,
    "num_attention_heads": 64,
    "n_routed_experts": 384,
    "first_k_dense_replace": 1,
}
LONGCAT = _LATENT | {
    "architectures": ["LongcatCausalLM"],
    "vocab_size": 131_072,
    "hidden_size": 6144,
    "ffn_hidden_size": 12_288,
    "expert_ffn_hidden_size": 2048,
    "num_layers": 28,
    "num_attention_heads": 64,
    "n_routed_experts": 512,
    "zero_expert_num": 256,
    "moe_topk": 12,
}

# Rows of [language parameters, [cached values, windowed values] or null, config], from `scripts.oracle record`.
ORACLE = [json.loads(line) for line in Path(__file__).with_name("families.jsonl").read_text().splitlines()]


def count(config):
    return count_parameters(resolve(config))


def without(config, *keys):
    return {key: value for key, value in config.items() if key not in keys}


def cached_values(architecture):
    """What a token adds to the cache, and the windowed part of that."""
    layers = [(block.repeat, block.attention) for block in architecture.blocks if block.attention]
    return [
        sum(repeat * layer.cached_values for repeat, layer in layers),
        sum(repeat * layer.cached_values for repeat, layer in layers if layer.span != "full"),
    ]


DEEPSEEK_V41 = {
    "model_type": "deepseek_v41_text",
    **{"num_hidden_layers": 40, "hidden_size": 5120, "vocab_size": 129_280, "hc_mult": 4, "sliding_window": 128},
    "compress_ratios": [0, 0, *[2] * 18, *[1] * 20, 0],
    "kv_source_layer_ids": [2, 8, 14, 20],
    "index_source_layer_ids": [2, 8, 14, 20, 24, 28, 32, 36],
    **{"num_attention_heads": 64, "head_dim": 512, "q_lora_rank": 1280, "o_lora_rank": 1024, "o_groups": 8},
    **{"index_head_dim": 128, "index_n_heads": 32, "index_topk": 512},
    **{"n_routed_experts": 384, "num_experts_per_tok": 6, "n_shared_experts": 1, "moe_intermediate_size": 2304},
    **{"engram_num_embeddings": [384_006_168, 384_016_682], "engram_head_dim": 256},
    **{"engram_n_heads": 8, "engram_max_ngram_size": 4},
}
