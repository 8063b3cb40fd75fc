"""The line of GPT-2: LayerNorm, biases nearly everywhere, a plain MLP, and as many key heads as query heads."""

from dataclasses import replace

from scraper.resolve.config import Config
from scraper.resolve.family import Family
from scraper.resolve.parts.attention import Gqa, even_split, square_head_dim
from scraper.resolve.parts.base import block, linear, norm, tensor, together, when
from scraper.resolve.parts.feed_forward import Mlp, four_times_hidden
from scraper.resolve.parts.stream import Embedding, Head, Norms
from scraper.resolve.schedules import FULL, SLIDING, cycle, layer_type, periodic, split
from scraper.schema.architecture import Block, Kind
from scraper.schema.roles import Role

MHA = Gqa(bias=True, kv_heads="num_heads", head_dim=even_split)
MLP = Mlp(gated=False, bias=True)
FIXED_MLP = replace(MLP, width=four_times_hidden)
CLASSIC = Family(attention=MHA, mlp=MLP, norms=Norms(bias=True), layer_types=cycle(FULL))
GPT2 = replace(CLASSIC, embedding=Embedding(positions=0), spellings={"intermediate_size": ("n_inner",)})
PARALLEL = Norms(per_layer=1, bias=True)


def _multi_query(config: Config) -> int:
    return 1 if config.flag("multi_query") else config.size("num_heads")


def _falcon_kv_heads(config: Config) -> int:
    if config.flag("new_decoder_architecture"):
        return config.size("num_kv_heads", config.size("num_heads"))
    return _multi_query(config)


def _falcon_norms(config: Config) -> int:
    stated = config.count("num_ln_in_parallel_attn", 2 if config.flag("new_decoder_architecture") else 1)
    return 2 if stated == 2 or not config.flag("parallel_attn") else 1


def _opt_width(config: Config) -> int:
    return config.size("word_embed_proj_dim", config.size("hidden_size"))


def _opt_norms(config: Config) -> int:
    return 2 if config.flag("layer_norm_elementwise_affine") else 0


def _opt_final_norm(config: Config) -> int:
    present = config.flag("do_layer_norm_before") and not config.flag("_remove_final_layer_norm")
    return int(present and config.flag("layer_norm_elementwise_affine"))


def _neo_layers(config: Config, depth: int) -> list[str]:
    names = config.texts("attention_layers") or [FULL, SLIDING]
    return [layer_type(names[index % len(names)]) for index in range(depth)]


def _mpt_width(config: Config) -> int:
    ratio = config.number("expansion_ratio")
    if ratio != 4 or not config.flag("no_bias") or not config.flag("attn_config.alibi", default=True):
        config.doubt("transformers ignores MPT's switches for width, biases and positions; only the width is followed.")
    return int(ratio * config.size("hidden_size"))


def _mpt_kv_heads(config: Config) -> int:
    shared = config.text("attn_config.attn_type") == "multiquery_attention"
    groups = 1 if shared else config.size("attn_config.kv_n_heads", config.size("num_heads"))
    if groups != config.size("num_heads"):
        config.doubt("MPT's key heads are counted as stated, although transformers gives every query head its own.")
    return groups


def _encoder_attention(config: Config) -> list[Block]:
    """For use beside an encoder. Text alone doesn't pass through it."""
    hidden = config.size("hidden_size")
    weights = tensor("projections", 4 * hidden, hidden, bias=True, role=Role.CROSS_ATTENTION)
    weights += norm("norm", hidden, bias=True)
    return block(Kind.ATTENTION, "cross-attention", weights)


def _head_transform(config: Config) -> list[Block]:
    hidden = config.size("hidden_size")
    return block(Kind.HEAD, "head transform", linear(Role.PROJECTION, hidden, hidden, config.flag("classifier_bias")))


def _last_output_bias(config: Config) -> list[Block]:
    return block(Kind.ATTENTION, "last output bias", tensor("bias", config.size("hidden_size"), role=Role.BIAS))


CROSS_ATTENTION = when("add_cross_attention", _encoder_attention)

FAMILIES = {
    "gpt2 gpt-sw3": replace(GPT2, in_each_layer=CROSS_ATTENTION),
    "openai-gpt": replace(GPT2, mlp=FIXED_MLP, norms=Norms(outer=0, bias=True)),
    "gpt_bigcode": replace(GPT2, attention=replace(MHA, kv_heads=_multi_query), unmodelled=("add_cross_attention",)),
    "gpt_neo": replace(
        GPT2, attention=replace(MHA, bias=False, output_bias=True), layer_types=_neo_layers, spellings={}
    ),
    "gptj codegen": replace(
        CLASSIC, attention=replace(MHA, bias=False), norms=PARALLEL, head=Head(bias=True), spellings=GPT2.spellings
    ),
    "ctrl": replace(CLASSIC, head=Head(bias=True), spellings={"intermediate_size": ("dff",)}),
    "xglm": replace(CLASSIC, in_each_layer=CROSS_ATTENTION, spellings={"intermediate_size": ("ffn_dim",)}),
    "biogpt": replace(CLASSIC, embedding=Embedding(positions=2)),
    "opt": Family(
        attention=replace(MHA, bias="enable_bias"),
        mlp=replace(MLP, bias="enable_bias"),
        norms=Norms(_opt_norms, _opt_final_norm, bias=True),
        embedding=Embedding(positions=2, width=_opt_width),
        head=Head(width=_opt_width),
        spellings={"intermediate_size": ("ffn_dim",)},
    ),
    "bloom": replace(CLASSIC, mlp=FIXED_MLP, norms=Norms(outer=2, bias=True), older_keys=("n_embed",)),
    "gpt_neox": replace(CLASSIC, attention=replace(MHA, bias="attention_bias")),
    "gpt_neox_japanese": replace(
        CLASSIC,
        attention=replace(MHA, bias=False),
        mlp=Mlp(
            False, width=lambda config: int(config.size("hidden_size") * config.number("intermediate_multiple_size"))
        ),
        once=_last_output_bias,
    ),
    "falcon": Family(
        attention=replace(MHA, bias="bias", kv_heads=_falcon_kv_heads),
        mlp=replace(MLP, bias="bias"),
        norms=Norms(_falcon_norms, bias=True),
        spellings={"num_kv_heads": ("num_kv_heads",), "intermediate_size": ("ffn_hidden_size",)},
        older_keys=("n_embed",),
        unmodelled=("n_head_kv",),
    ),
    "mpt": Family(
        attention=replace(MHA, bias=False, kv_heads=_mpt_kv_heads),
        mlp=Mlp(False, width=_mpt_width),
        unmodelled=("attn_config.qk_ln",),
    ),
    "persimmon": replace(CLASSIC, attention=replace(MHA, qk_norm="head", qk_norm_if="qk_layernorm", qk_norm_bias=True)),
    "phi": replace(
        CLASSIC,
        attention=Gqa(
            bias=True, head_dim=square_head_dim, qk_norm="head", qk_norm_if="qk_layernorm", qk_norm_bias=True
        ),
        norms=PARALLEL,
        head=Head(bias=True),
    ),
    "modernbert-decoder": Family(
        attention=replace(MHA, bias="attention_bias", window=lambda config: config.count("local_attention") // 2),
        mlp=Mlp(bias="mlp_bias"),
        norms=Norms(outer=2, bias="norm_bias"),  # the first layer has one fewer, and the embedding and head one each
        head=together(_head_transform, Head(bias="decoder_bias")),
        layer_types=split(periodic("global_attn_every_n_layers")),
        defaults={"global_attn_every_n_layers": 3},
    ),
    "starcoder2": Family(attention=Gqa(bias="use_bias"), mlp=replace(MLP, bias="use_bias"), norms=Norms(bias=True)),
}
