"""OLMo, and Molmo and LLaDA, which grew from its code."""

from dataclasses import replace

from scraper.resolve.config import Config
from scraper.resolve.families.llama import ATTENTION, NORMED_ATTENTION
from scraper.resolve.families.mixtral import ONE_WIDTH
from scraper.resolve.family import Family
from scraper.resolve.parts.attention import Gqa, kv_heads, square_head_dim
from scraper.resolve.parts.base import Size, optional, when
from scraper.resolve.parts.feed_forward import Mlp
from scraper.resolve.parts.recurrent import gated_delta_net
from scraper.resolve.parts.stream import Embedding, Head, Norms
from scraper.resolve.schedules import FULL, RECURRENT, every, split, where

OLMO2 = Family(attention=replace(ATTENTION, qk_norm="all"))
MOLMO = Family(
    attention=when(
        lambda config: config.text("qk_norm_type") == "qwen3",
        replace(NORMED_ATTENTION, output_bias=False),
        otherwise=replace(ATTENTION, qk_norm="all", output_bias=False),
    ),
    head=Head(tied=False),
    spellings={"attention_bias": ("qkv_bias", "attention_bias")},
    implied=("use_qk_norm",),
)


def _original_width(config: Config) -> int:
    """With SwiGLU, the stated width covers the gate and the projection together."""
    width = config.size("intermediate_size", int(config.number("mlp_ratio", 4) * config.size("hidden_size")))
    return width // 2 if (config.text("activation_type") or "swiglu") == "swiglu" else width


def _original_norms(count: int) -> Size:
    return lambda config: count if config.flag("layer_norm_with_affine", default=True) else 0


# OLMo's own code, from before transformers had it.
ORIGINAL = Family(
    attention=Gqa(
        bias="attention_bias",
        output_bias="include_bias",
        qk_norm="all",
        qk_norm_if="attention_layer_norm",
        kv_heads=lambda config: 1 if config.flag("multi_query_attention") else kv_heads(config),
    ),
    mlp=Mlp(bias="include_bias", width=_original_width),
    norms=Norms(_original_norms(2), _original_norms(1), bias="bias_for_layer_norm"),
    spellings={"vocab_size": ("embedding_size", "vocab_size"), "attention_bias": ("qkv_bias", "include_qkv_bias")},
    checked=False,
)

FAMILIES = {
    "olmo": Family(attention=ATTENTION, norms=Norms(0, outer=0)),
    "olmo2": OLMO2,
    "olmo3": replace(OLMO2, layer_types=split(every(4))),
    "olmo_hybrid": replace(
        OLMO2,
        recurrent=gated_delta_net,
        layer_types=split(where(lambda index, depth: index % 4 == 3 or index == min(depth - 1, 3)), FULL, RECURRENT),
    ),
    "olmoe": Family(attention=replace(ATTENTION, qk_norm="all", head_dim=square_head_dim), experts=ONE_WIDTH),
    "flex_olmo": replace(OLMO2, experts=ONE_WIDTH),
    "hf_olmo llada": ORIGINAL,
    "molmo": replace(ORIGINAL, embedding=Embedding(extra_rows=128)),
    "molmo2_text": replace(MOLMO, embedding=Embedding(extra_rows=optional("additional_vocab_size"))),
    "molmo3_text": MOLMO,
}
