"""A family composed from what a config's keys imply, for model types that we don't know."""

import re
from dataclasses import replace

from scraper.resolve.config import Config
from scraper.resolve.family import Family
from scraper.resolve.fields import SPELLINGS
from scraper.resolve.parts.attention import Gate, Gqa, Mla, ValueExperts, kv_heads, latent_indexer
from scraper.resolve.parts.base import Part, either, nothing, optional, together
from scraper.resolve.parts.feed_forward import Mlp, Moe, dense_width
from scraper.resolve.parts.ngrams import engrams
from scraper.resolve.parts.recurrent import (
    DeltaAttention,
    Mamba,
    Mamba2,
    expanded,
    gated_delta_net,
    lightning_attention,
    short_convolution,
)
from scraper.resolve.parts.stream import Embedding, Head, Norms
from scraper.resolve.schedules import (
    FULL,
    HYBRID,
    RECURRENT,
    Schedule,
    all_layers,
    cycle,
    every,
    flagged,
    from_lists,
    implied_expert_layers,
    listed,
    periodic,
    split,
    uniform,
)

# Keys that only one lineage uses, for layers that the traits below can't express.
_TELLTALES = {
    ("hybrid_override_pattern",): "nemotron_h",
    ("mamba_head_dim", "layers_block_type"): "nemotron_h",
    ("block_configs",): "nemotron-nas",
    ("o_lora_rank", "kv_source_layer_ids"): "deepseek_v41_text",
    ("o_lora_rank", "hc_mult"): "deepseek_v4",
    ("zero_expert_num", "kv_lora_rank"): "longcat_flash",
    ("altup_num_inputs",): "gemma3n_text",
    ("vocab_size_per_layer_input",): "gemma4_text",
    ("block_auto_adjust_ff_dim",): "lfm2",
    ("moe_layers_enum",): "step3p5",
    ("moe_layer_start_index", "spatial_conv_size"): "ernie4_5_vl_moe_text",
    ("rescale_every",): "rwkv",
    ("ffn_proj_factor",): "xlstm",
    ("intermediate_size_mlp", "attention_chunk_size"): "llama4_text",
    ("hc_count", "hc_lowrank", "num_experts"): "qwen4_moe_text",
    ("hc_count", "hc_lowrank"): "qwen4_text",
    ("mamba_d_ssm",): "falcon_h1",
    ("fused_add_norm", "d_model"): "mamba",
    ("lru_width",): "recurrent_gemma",
    ("adapter_rank", "num_mem_blocks"): "zamba2",
    ("attention_hidden_size", "n_mamba_heads"): "zamba",
}
_MAY_BE_LISTS = (
    "num_heads",
    "num_kv_heads",
    "intermediate_size",
    "moe_intermediate_size",
    "moe_top_k",
    "num_shared_experts",
)
_ACTIVATION_KEYS = ("hidden_act", "hidden_activation", "activation_function", "activation_type", "activation", "afn")
_ATTENTION_GATE = re.compile(
    r"(?:use_|(?:element|head)_?wise_){0,2}"
    r"(?:(?:attn|attention|gqa|mla)_(?:use_)?(?:output_)?gate(?:_func|_type)?|gated_(?:attn|attention|gqa|mla))"
)
# An MLP's width as a multiple of the hidden size.
_RATIO_KEYS = ("mlp_ratio", "expansion_ratio", "hidden_ratio", "ffn_mult", "ff_mult")
# Names that mean something else in some known family, so that only a config of no known family is read by them.
_LOOSER = {
    "hidden_size": ("embed_dim", "hidden_dim", "emb_dim"),
    "num_layers": ("layers", "depth", "num_blocks"),
    "num_heads": ("heads",),
    "num_kv_heads": ("num_query_groups", "n_query_groups", "num_groups", "kv_heads", "n_local_heads"),
    "head_dim": ("head_size", "d_head", "hidden_size_per_head"),
    "intermediate_size": ("ff_dim", "mlp_dim", "d_ffn", "inter_dim", "intermediate_dim", "inner_hidden_size"),
    "moe_top_k": ("topk", "num_active_experts"),
}
LOOSE_SPELLINGS = {name: (*keys, *_LOOSER.get(name, ())) for name, keys in SPELLINGS.items()}


def lookalike(config: Config) -> str | None:
    """The known type that the config's keys give away, if any."""
    return next((known for keys, known in _TELLTALES.items() if all(map(config.values.get, keys))), None)


def extended(family: Family, config: Config) -> Family:
    """The family with the additions that any lineage may borrow: engram tables, and loops over its layers."""
    if config.states("engram_num_embeddings"):
        config.doubt("The engram tables are counted as DeepSeek lays them out.")
        family = replace(family, once=together(family.once, engrams))
    if config.states("num_loops") and (loops := config.count("num_loops")) > 1:
        config.doubt(f"A token is taken to pass through every layer {loops} times, with a cache for each pass.")
        family = replace(family, passes=loops)
    return family


def compose(config: Config) -> Family:
    modern = _has(config, "rms_norm_eps", "num_key_value_heads", "n_kv_heads", "moe_num_experts", "ssm_state_size")
    gated = _is_gated(config, modern)
    attends = _has(config, "num_attention_heads", "n_head", "n_heads") or not config.states("ssm_state_size")
    recurrent = _recurrent(config, attends)
    rotary = any(key.startswith(("rope", "rotary", "alibi")) for key in config.values)
    learned_positions = not modern and not rotary and config.states("num_positions")
    if config.get("attn_mode") in ("chunk", "fused_chunk", "fused_recurrent"):  # flash-linear-attention's kernels
        config.notes.cache_unknown = "the kind of linear attention is unknown"
    config.assume(f"The MLPs are taken to be {'gated' if gated else 'plain'}, with two norms a layer.")
    return Family(
        attention=_attention(config, bias=not modern),
        recurrent=recurrent,
        mlp=Mlp(gated, _is_set(config, "mlp_bias", "use_bias") or not modern, _dense_width) if attends else nothing,
        experts=_experts(config, gated),
        norms=Norms(2 if attends else 1, bias=not modern),
        embedding=Embedding(positions=0 if learned_positions else None),
        head=Head(tied=config.flag("tie_word_embeddings", default=_likely_tied(config))),
        layer_types=_layer_types(config, recurrent) if attends else cycle(RECURRENT),
        sparse=implied_expert_layers,
        overrides=from_lists(
            *(key for name in _MAY_BE_LISTS for key in SPELLINGS[name]), "num_attention_heads_per_layer"
        ),
        spellings={} if attends else {"ssm_heads": ("num_heads",)},
    )


def _has(config: Config, *names: str) -> bool:
    return any(config.states(name) for name in names)


def _is_set(config: Config, *names: str) -> bool:
    return any(config.get(name) is True for name in names)


def _likely_tied(config: Config) -> bool:
    """transformers used to omit the key from a file's top level exactly when it was true. Elsewhere, size decides."""
    is_small = config.size("hidden_size") <= 3072
    return not config.states("moe_num_experts") and (is_small or not config.path)


def _is_gated(config: Config, modern: bool) -> bool:
    activation = next((name for key in _ACTIVATION_KEYS if isinstance(name := config.get(key), str)), "").lower()
    if any(word in activation for word in ("glu", "silu", "swish")):
        return True
    if "gelu" in activation:
        return config.states("rms_norm_eps")
    return modern and "elu" not in activation  # relu, squared relu and xielu go with plain MLPs


def _attention(config: Config, bias: bool) -> Part:
    gate = _attention_gate(config)
    if config.get("kv_lora_rank"):
        return Mla(gate=gate, plain_dim=_plain_dim, indexer=latent_indexer if config.get("index_head_dim") else nothing)
    # Only Qwen's descendants have this key. Qwen2 has biases but for the output's; Qwen3 has norms in their place.
    from_qwen = "max_window_layers" in config.values
    qwen3 = from_qwen and config.get("attention_bias") is False
    bias = _is_set(config, "attention_bias", "use_bias", "bias") or bias
    attention = Gqa(
        bias=_is_set(config, "qkv_bias", "use_qkv_bias", "add_qkv_bias") or bias or (from_qwen and not qwen3),
        output_bias=bias and not from_qwen,
        qk_norm="head" if _is_set(config, "use_qk_norm", "qk_norm", "qk_layernorm") or qwen3 else None,
        gate=gate,
        heads=either("num_attention_heads_per_layer", "num_heads"),
        kv_heads=1 if _is_set(config, "multi_query") and not config.states("num_kv_heads") else kv_heads,
        value_dim=config.count("v_head_dim") or None,
    )
    return ValueExperts(attention) if config.count("mova_num_experts") else attention


def _attention_gate(config: Config) -> Gate:
    """Lineages switch on the same gate under many names, some by naming its function."""
    for key in sorted(config.values):
        if _ATTENTION_GATE.fullmatch(key) and (value := config.get(key)) and value not in ("none", "identity"):
            return "head" if "head" in f"{key} {value}" else "all"
    return None


def _plain_dim(config: Config) -> int:
    return config.count("qk_nope_head_dim", max(config.count("head_dim") - config.count("qk_rope_head_dim"), 0))


def _recurrent(config: Config, attends: bool) -> Part | None:
    if config.states("ssm_state_size") and _has(config, "ssm_heads", "ssm_groups"):
        return Mamba2()
    if config.states("ssm_state_size"):
        return Mamba(width=expanded if attends else either("intermediate_size", expanded))
    if _has(config, "linear_key_head_dim", "linear_num_value_heads"):
        return gated_delta_net
    if config.states("linear_num_heads"):
        return DeltaAttention()
    if config.states("conv_L_cache"):
        return short_convolution
    if config.states("lightning_nh"):
        return lightning_attention
    if _has(config, "attn_type_list", "layer_group_size") or "linear_attention" in (config.texts("layer_types") or ()):
        config.notes.cache_unknown = "the kind of linear attention is unknown"
        return lightning_attention
    return None


def _layer_types(config: Config, recurrent: Part | None) -> Schedule:
    if not recurrent:
        keys = ("sliding_window_pattern", "global_attn_every_n_layers")
        period = next((key for key in keys if type(config.get(key)) is int), None)
        return split(every(1, period)) if period else uniform
    for key, attention_layers in (
        ("full_attention_interval", every(1, "full_attention_interval")),
        ("layer_group_size", every(1, "layer_group_size")),
        ("mamba_step", every(1, "mamba_step")),
        ("attn_layer_period", periodic("attn_layer_period", "attn_layer_offset")),
        ("attn_layer_indices", listed("attn_layer_indices")),
        ("gqa_layers", listed("gqa_layers")),
        ("full_attn_idxs", listed("full_attn_idxs")),
        ("attn_type_list", flagged("attn_type_list", all_layers)),
        ("linear_attn_config.full_attn_layers", listed("linear_attn_config.full_attn_layers", first=1)),
    ):
        if config.states(key):
            return split(attention_layers, FULL, RECURRENT)
    if not config.states("layer_types"):
        config.assume("Every layer is taken to have both attention and a recurrent mixer.")
        config.notes.cache_unknown = "the config does not say which layers have attention"
    return cycle(HYBRID)


def _dense_width(config: Config) -> int:
    stated = next(filter(config.states, ("dense_intermediate_size", "first_dense_intermediate_size")), None)
    ratio = next(filter(config.states, _RATIO_KEYS), None)
    if ratio and not stated and not config.states("intermediate_size"):
        return int(config.number(ratio) * config.size("hidden_size"))
    return config.size(stated) if stated else dense_width(config)


def _expert_width(config: Config) -> int:
    return config.count("moe_intermediate_size") or dense_width(config)


def _shared_width(config: Config) -> int:
    if _is_set(config, "residual_moe", "use_residual"):  # a dense MLP beside the experts
        return dense_width(config)
    by_count = config.count("num_shared_experts") * _expert_width(config)
    return config.count("shared_intermediate_size") or by_count


def _experts(config: Config, gated: bool) -> Part | None:
    if config.count("moe_num_experts") < 2 or not config.flag("is_moe", default=True):
        return None
    latent = next(filter(config.states, ("routed_expert_hidden_size", "moe_hidden_size")), "moe_latent_size")
    return Moe(
        _expert_width,
        gated,
        shared=_shared_width,
        latent=optional(latent),
        identity_experts=optional("zero_expert_num"),
    )
