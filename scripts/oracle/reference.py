"""What transformers makes of a config, built on torch's meta device: no weights, no remote code, no network."""

import copy
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from transformers.models.auto.configuration_auto import CONFIG_MAPPING

from scraper.common.jsonio import Json
from scripts.oracle.catalogue import decoders

_PROBE_TOKENS = 3
_DROPPED_KEYS = ("quantization_config", "auto_map", "_attn_implementation")
_WRAPPER_NEEDS = {"granite4_vision": {"deepstack_layer_map": [[-1, 0]], "downsample_rate": "1/2"}}
# The first pattern that a parameter's name matches gives its group.
_GROUPS = {
    "mixer": r"\.(self_attn|cross_attn|attn|attention|self_attention|multi_head_attention|linear_attn|mamba|conv"
    r"|temporal_block|mlstm_layer)\.|\.mixer\.(?!experts|gate|shared|up_|down_|fc)",
    "feed-forward": r"\.(mlp|mlps|mlp_block|feed_forward|ffn|block_sparse_moe|shared_mlp|mixer|router|experts|fc\d)\.",
    "norm": r"norm|\.ln|_ln\.",
    "embedding and head": r"",
}


@dataclass(frozen=True)
class Measurement:
    total: int
    language: int
    groups: Counter[str]  # of `language`
    cache: tuple[int, int] | None  # values that a token adds, and the windowed part of them


def build(config: Json, device: str = "meta", **options: Any) -> Any:
    config = _without_dropped_keys(copy.deepcopy(config))
    decoder = decoders().get(config.get("model_type", ""))
    if decoder and decoder.wrapper:
        config = {"model_type": decoder.wrapper, "text_config": config, **_WRAPPER_NEEDS.get(decoder.wrapper, {})}
    model_class = getattr(transformers, decoder.model_class if decoder else config["architectures"][0])
    config_class = decoder.config_class if decoder and not decoder.wrapper else CONFIG_MAPPING[config["model_type"]]
    parsed = config_class.from_dict(config)
    if "tie_word_embeddings" not in config and hasattr(parsed.get_text_config(), "tie_word_embeddings"):
        # Some wrappers default to tied although their decoder and checkpoint are not.
        parsed.tie_word_embeddings = parsed.get_text_config().tie_word_embeddings
    with torch.device(device):
        return model_class._from_config(parsed, **options).eval()


def measure(config: Json) -> Measurement:
    model = build(config, dtype=torch.bfloat16)
    has_encoders = model.config.get_text_config() is not model.config
    language = torch.nn.ModuleList([model.get_decoder(), model.get_output_embeddings()]) if has_encoders else model
    groups: Counter[str] = Counter()
    for name, parameter in language.named_parameters():
        if "embed_tokens_extend" not in name:  # where Phi-4 keeps its encoders
            groups[next(group for group, pattern in _GROUPS.items() if re.search(pattern, name))] += parameter.numel()
    total = sum(parameter.numel() for parameter in model.parameters())
    return Measurement(total, groups.total(), groups, _cache(model.get_decoder() if has_encoders else model.base_model))


def _cache(decoder: Any) -> tuple[int, int] | None:
    """None where a forward pass can't tell: it needs real values, or transformers caches more than it must."""
    names = [name for name, _ in decoder.named_modules()]
    if decoder.config.model_type in ("falcon", "gpt_neo") or any(
        name.endswith(("kv_a_proj_with_mqa", "compressor")) for name in names
    ):
        return None
    try:
        decoder.set_experts_implementation("batched_mm")
        with torch.no_grad():
            output = decoder(input_ids=torch.zeros(1, _PROBE_TOKENS, dtype=torch.long, device="meta"), use_cache=True)
        layers = [layer for layer in output.past_key_values.layers if torch.is_tensor(getattr(layer, "keys", None))]
    except Exception:
        return None
    if not hasattr(decoder.config, "v_head_dim") and any(layer.keys.shape != layer.values.shape for layer in layers):
        return None  # rotary positions that don't fit the heads have padded the keys
    sizes = [((layer.keys.numel() + layer.values.numel()) // _PROBE_TOKENS, layer.is_sliding) for layer in layers]
    return sum(size for size, _ in sizes), sum(size for size, slides in sizes if slides)


def _without_dropped_keys(config: Json) -> Json:
    return {
        key: _without_dropped_keys(value) if isinstance(value, dict) else value
        for key, value in config.items()
        if key not in _DROPPED_KEYS
    }
