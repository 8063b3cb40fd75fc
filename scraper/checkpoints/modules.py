"""The names that checkpoints give a weight's module, so that a config's lists of modules can be applied to shapes."""

from dataclasses import dataclass
from functools import cache

from scraper.schema.architecture import Block, Blocks, Kind
from scraper.schema.roles import Role

_ATTENTION = ("self_attn", "attn", "attention", "self_attention")
_FEED_FORWARD = ("mlp", "feed_forward", "ffn")
_MIXTURE = (*_FEED_FORWARD, "block_sparse_moe", "moe")
_FUSED = ("qkv_proj", "query_key_value", "c_attn", "wqkv", "W_pack")
_LEAVES = {
    Role.QUERY: ("q_proj", "wq", *_FUSED),
    Role.KEY: ("k_proj", "wk", *_FUSED),
    Role.VALUE: ("v_proj", "wv", *_FUSED),
    Role.OUTPUT: ("o_proj", "wo", "wo_b", "out_proj", "dense", "c_proj"),
    Role.ATTENTION_GATE: ("g_proj", "q_proj"),
    Role.QUERY_DOWN: ("q_a_proj", "wq_a", "fused_qkv_a_proj", "fused_wqa_wkv"),
    Role.QUERY_UP: ("q_b_proj", "wq_b"),
    Role.LATENT_DOWN: ("kv_a_proj_with_mqa", "wkv", "wkv_a", "fused_qkv_a_proj", "fused_wqa_wkv"),
    Role.LATENT_UP: ("kv_b_proj", "wkv_b"),
    Role.OUTPUT_DOWN: ("wo_a", "o_a_proj"),
    Role.INDEXER: ("indexer.wq_b", "index_q_proj"),
    Role.GATE: ("gate_proj", "gate_up_proj", "w1", "input_linear"),
    Role.UP: ("up_proj", "gate_up_proj", "w3", "input_linear", "fc1", "c_fc", "dense_h_to_4h"),
    Role.DOWN: ("down_proj", "w2", "output_linear", "fc2", "c_proj", "dense_4h_to_h"),
    Role.RECURRENT_IN: ("in_proj", "in_proj_qkv", "in_proj_qkvz"),
    Role.RECURRENT_SELECT: ("x_proj",),
    Role.RECURRENT_OUT: ("out_proj",),
    Role.ROUTER: ("gate", "router"),
    Role.HEAD: ("lm_head", "head", "embed_out"),
    Role.EMBEDDING: ("embed_tokens", "embeddings", "wte"),
    Role.LOOKUP: ("embed_tokens_per_layer",),
}
_AS_ATTENTION = {Role.RECURRENT_IN: Role.QUERY, Role.RECURRENT_OUT: Role.OUTPUT}
# These contain commoner names, so a pattern that was meant for those would match them by accident.
LOOKALIKES = ("switch_mlp", "shared_mlp", "gate_up_proj", "qkv_proj")


@dataclass(frozen=True, slots=True, eq=False)
class Module:
    """A weight's possible names within its layer, or within the model if it is in none."""

    kind: Kind
    role: Role
    names: tuple[str, ...]
    beginnings: frozenset[str]  # of the names, by whole parts
    stretches: frozenset[str]  # runs of whole parts, anywhere in the names


def module_of(block: Block, role: Role, layer: Blocks) -> Module:
    """`layer` is the blocks around it, and empty outside the layers."""
    return _module(block.kind, role, _parents(block, role, layer) if layer else ("",))


@cache
def _module(kind: Kind, role: Role, parents: tuple[str, ...]) -> Module:
    leaves = _LEAVES.get(_AS_ATTENTION.get(role, role) if parents[0] == _ATTENTION[0] else role, (role,))
    names = tuple(f"{parent}.{leaf}".lstrip(".") for parent in parents for leaf in leaves)
    parts = [name.split(".") for name in names]
    runs = [(start, ".".join(p[start:end])) for p in parts for end in range(len(p) + 1) for start in range(end)]
    beginnings = frozenset({"", *(run for start, run in runs if start == 0)})
    return Module(kind, role, names, beginnings, frozenset(run for _, run in runs))


def _parents(block: Block, role: Role, layer: Blocks) -> tuple[str, ...]:
    kinds = {other.kind for other in layer}
    # Where a layer does only one job, as in Nemotron-H, whatever does it is its mixer.
    does_both = kinds & {Kind.ATTENTION, Kind.STATE_SPACE} and kinds & {Kind.MLP, Kind.EXPERTS}
    mixer = () if does_both else ("mixer",)
    if block.kind is Kind.ATTENTION:
        return (*_ATTENTION, *mixer)
    if block.kind is Kind.STATE_SPACE:
        return (*_recurrent_parents(block), *mixer)
    if block.kind is Kind.MLP:
        return (*_FEED_FORWARD, *mixer)
    # Experts beside a dense MLP, as in Gemma 4, are not inside `mlp`.
    has_mlp = any(w.role is Role.UP for other in layer if other.kind is Kind.MLP for w in other.weights)
    mixtures = ("", "moe", "block_sparse_moe") if has_mlp else (*_MIXTURE, *mixer)
    if block.kind is Kind.EXPERTS:
        return tuple(f"{parent}.{name}" for parent in mixtures for name in ("experts.0", "experts", "switch_mlp"))
    if block.kind is Kind.SHARED_EXPERTS and role is not Role.ROUTER:
        shared = (f"{parent}.{name}" for parent in mixtures for name in ("shared_experts", "shared_expert"))
        return (*shared, "shared_mlp", "mlp.shared_mlp", "share_expert")
    return mixtures


def _recurrent_parents(block: Block) -> tuple[str, ...]:
    roles = [weight.role for weight in block.weights]
    if Role.CONVOLUTION not in roles or Role.PROJECTION in roles:
        return _ATTENTION
    return ("linear_attn",) if roles.count(Role.RECURRENT_IN) >= 3 else ("mamba", "mixer", "conv")
