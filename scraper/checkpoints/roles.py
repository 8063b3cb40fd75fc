"""Tensors that a checkpoint stores but a parameter count leaves out: buffers, tied copies and MTP layers."""

import re
from collections.abc import Collection, Mapping

from scraper.checkpoints.header import Tensor
from scraper.checkpoints.quantization import setting
from scraper.common.jsonio import Json

_BUFFER_LEAVES = frozenset(
    {"inv_freq", "cos_cached", "sin_cached", "position_ids", "token_type_ids", "relative_position_index"}
    | {"masked_bias", "causal_mask", "final_logits_bias", "summary_idxs"}
    | {"slope_rate", "query_decay", "key_decay", "diagonal_decay"}
    | {"running_mean", "running_var", "num_batches_tracked", "global_mean", "global_invstd", "std_bias", "std_scale"}
    | {"input_min", "input_max", "output_min", "output_max", "layer_scalar"}
    | {"tid2eid", "e_score_correction_bias", "expert_bias", "router_bias", "balancing_biases"}
)
_BUFFER_ENDINGS = (".ffn.gate.bias", ".act_fn.beta", ".act_fn.eps")
# Routers whose balancing bias transformers holds as a frozen parameter.
_PARAMETER_ENDINGS = (".moe_statics.e_score_correction_bias", ".experts.e_score_correction_bias", ".mlp.expert_bias")

_EMBEDDING = re.compile(r"(?:^|\.)(embed_tokens|tok_embeddings|embed_in|embeddings?|embed|shared|wte|word_embeddings)$")
_HEAD = re.compile(r"(?:^|\.)(?:lm_head|embed_out)$|^(?:\w+\.)?(?:output|output_layer|head)$")
# The families that use these names tie by default, so their configs leave the key out.
_TIED_BY_DEFAULT = ("wte", "word_embeddings")
_ENCODER_DECODER_COPIES = ("encoder.embed_tokens", "decoder.embed_tokens")

GGUF_LAYER = re.compile(r"blk\.([0-9]{1,6})\.")
_GGUF_BUFFER = re.compile(r"rope_freqs|rope_factors_|attn_rot_embd|exp_probs_b|layer_output_scale|tid2eid|input_scale$")

_MTP_MODULE = re.compile(r"(?:^|\.)(?:mtp|nextn)[._]")
_MTP_COUNT_KEYS = ("num_nextn_predict_layers", "num_mtp_layers", "mtp_num_hidden_layers")
_LAYER = re.compile(r"((?:\w+\.){0,4}?layers\.([0-9]{1,6})\.)(eh_proj\.)?")
_DECODER_STACK = re.compile(r"(?:(?:model|language_model|llm|thinker)\.)*layers\.")


def is_buffer(name: str, tensor: Tensor) -> bool:
    leaf = name.rpartition(".")[2]
    if leaf in _BUFFER_LEAVES:
        return not name.endswith(_PARAMETER_ENDINGS)
    is_mask = leaf == "bias" and len(tensor.shape) == 4 and tensor.shape[:2] == [1, 1]
    return is_mask or tensor.dtype == "BOOL" or name.endswith(_BUFFER_ENDINGS)


def is_gguf_buffer(name: str, tensor: Tensor) -> bool:
    is_quantisers_scale = name.endswith(".scale") and tensor.elements == 1
    return is_quantisers_scale or _GGUF_BUFFER.search(name) is not None


def mtp_tensors(names: Collection[str], config: Json) -> set[str]:
    """The names that belong to multi-token prediction: a module of its own, or layers after the decoder's last."""
    depth = setting(config, "num_hidden_layers")
    announced = type(depth) is int and any(setting(config, key) for key in _MTP_COUNT_KEYS)
    layers = {name: layer for name in names if (layer := _LAYER.match(name))}
    # `eh_proj` joins the next token's embedding to the hidden state, which no ordinary layer does.
    appended = {
        layer[1]
        for layer in layers.values()
        if layer[3] or (announced and int(layer[2]) >= depth and _DECODER_STACK.match(layer[1]))
    }
    if announced:
        layers |= (blocks := {name: block for name in names if (block := GGUF_LAYER.match(name))})
        appended |= {block[1] for block in blocks.values() if int(block[1]) >= depth}
    own_module = {name for name in names if ("mtp" in name or "nextn" in name) and _MTP_MODULE.search(name)}
    return own_module | {name for name, layer in layers.items() if layer[1] in appended}


def tied_copies(parameters: Mapping[str, int], config: Json) -> int:
    """The parameters in stored tensors that only repeat the token embedding."""
    matrices = {
        module: count
        for name, count in parameters.items()
        if ".layers." not in name
        for module, _, leaf in [name.rpartition(".")]
        if leaf in ("weight", "qweight", "weight_packed")
    }
    embeddings = {count: found[1] for module, count in matrices.items() if (found := _EMBEDDING.search(module))}
    tied = setting(config, "tie_word_embeddings")
    if tied is None:
        tied = setting(config, "tied_embeddings")
    if tied is None:
        tied = bool(config) and any(name in _TIED_BY_DEFAULT for name in embeddings.values())
    heads = [count for module, count in matrices.items() if count in embeddings and _HEAD.search(module)]
    copies = max(heads, default=0) if tied is True else 0
    if any(module in matrices for module in ("shared", "model.shared")):
        copies += sum(count for module, count in matrices.items() if module.endswith(_ENCODER_DECODER_COPIES))
    return copies
