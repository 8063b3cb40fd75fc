"""A GGUF header gives the same model as its config."""

import pytest

from scraper.checkpoints import find_header
from scraper.checkpoints.gguf_header import read_gguf_header
from scraper.estimate.cache import describe_cache
from scraper.estimate.compute import describe_compute
from scraper.estimate.parameters import count_parameters
from scraper.resolve import resolve
from scraper.resolve.gguf import resolve_gguf
from tests.gguf_samples import ATTENTION, LLAMA_KEYS, LLAMA_LAYER, MLP, NORMS, stacked, write_gguf
from tests.samples import llama

MIXTRAL = llama(model_type="mixtral", num_key_value_heads=32, num_local_experts=4, num_experts_per_tok=2)
ROUTED = ATTENTION | NORMS | {"ffn_gate_inp": (4, 4_096)}
LATENT = {"attn_q": (32 * 192, 4_096), "attn_kv_a_mqa": (576, 4_096), "attn_output": (4_096, 32 * 128)} | MLP


def shapes(architecture, layers, keys=None, **options):
    keys = LLAMA_KEYS | {"block_count": len(layers)} | (keys or {})
    [file] = write_gguf(architecture, keys, stacked(layers, **options))
    return resolve_gguf(read_gguf_header({"m.gguf": find_header(file.header, "m.gguf")}))


def figures(architecture):
    count, compute = count_parameters(architecture), describe_compute(architecture)
    matrices = {(each.role, each.k, each.n, each.count, each.experts) for each in compute.matmuls}
    return count.breakdown, count.active, matrices, compute.attention, describe_cache(architecture)


@pytest.mark.parametrize(
    ("layer", "config"),
    [
        (LLAMA_LAYER, llama()),
        (LLAMA_LAYER, llama(tie_word_embeddings=True)),
        (
            {"attn_qkv": (12_288, 4_096), "attn_output": (4_096, 4_096), "ffn_up": (22_016, 4_096)}
            | {"ffn_down": (4_096, 11_008), **NORMS},
            llama(),
        ),
        (ROUTED | {f"{name}_exps": (4, *shape) for name, shape in MLP.items()}, MIXTRAL),
        (ROUTED | {f"{name}.{expert}": shape for name, shape in MLP.items() for expert in range(4)}, MIXTRAL),
        (ROUTED | {"ffn_gate_up_exps": (4, 22_016, 4_096), "ffn_down_exps": (4, 4_096, 11_008)}, MIXTRAL),
    ],
    ids=["plain", "tied", "fused", "experts", "a tensor for each expert", "fused experts"],
)
def test_the_header_and_the_config_give_the_same_figures(layer, config):
    keys = {"expert_used_count": 2} if "ffn_gate_inp" in layer else {}
    from_header = shapes("llama", [layer] * 32, keys, head=not config["tie_word_embeddings"])
    assert figures(from_header) == figures(resolve(config))


@pytest.mark.parametrize(
    ("expansion", "keys", "bytes_per_token"),
    [
        ({"attn_kv_b": (32 * 256, 512)}, {"attention.key_length": 192, "attention.value_length": 128}, 1_249_280),
        (
            {"attn_k_b": (32, 512, 128), "attn_v_b": (32, 128, 512)},
            {"attention.head_count_kv": 1, "attention.key_length": 576, "attention.value_length": 512}
            | {"attention.key_length_mla": 192, "attention.value_length_mla": 128},
            70_272,
        ),
    ],
    ids=["old", "new"],
)
def test_a_latent_cache_is_kept_small_only_where_the_keys_say_so(expansion, keys, bytes_per_token):
    architecture = shapes("deepseek2", [LATENT | expansion] * 61, keys)
    compute = describe_compute(architecture)
    assert describe_cache(architecture)["kv_bytes_per_token"] == bytes_per_token
    assert [(term.key_dim, term.value_dim) for term in compute.attention] == [(192, 128)]
    assert [(each.k, each.n) for each in compute.matmuls if each.role == "latent_up"] == [(512, 8_192)]


@pytest.mark.parametrize(
    ("architecture", "keys", "windows"),
    [
        ("gemma3", {"attention.sliding_window": 9}, [9, 9, 9, 9, 9, None]),
        ("gpt-oss", {"attention.sliding_window": 9}, [9, None] * 3),
        ("llama4", {}, [8_192, 8_192, 8_192, None, 8_192, 8_192]),
        ("smallthinker", {"attention.sliding_window": 9}, [None, 9, 9, 9, None, 9]),
        ("novel", {"attention.sliding_window": 9, "attention.sliding_window_pattern": 3}, [9, 9, None] * 2),
        (
            "novel",
            {"attention.sliding_window": 9, "attention.sliding_window_pattern": [False, True] * 3},
            [None, 9] * 3,
        ),
        ("novel", {"attention.sliding_window": 9}, [None] * 6),
        ("gemma3", {"attention.sliding_window": 0}, [None] * 6),
    ],
)
def test_windows_fall_on_the_right_layers(architecture, keys, windows):
    layers = shapes(architecture, [LLAMA_LAYER] * 6, keys).layers
    assert [block.attention.window for layer in layers for block in layer if block.attention] == windows


def test_recurrent_and_sharing_layers_add_nothing_to_the_cache():
    delta_net = {"attn_qkv": (96, 4_096), "ssm_conv1d": (96, 4), "ssm_out": (4_096, 64)} | MLP
    keys = {"ssm.inner_size": 64, "ssm.state_size": 16, "ssm.group_count": 1, "attention.shared_kv_layers": 1}
    cache = describe_cache(shapes("novel", [delta_net, LLAMA_LAYER, LLAMA_LAYER], keys))
    assert (cache["kv_bytes_per_token"], cache["state_bytes"]) == (2 * 2 * 4_096, 2 * (64 * 16 + 96 * 3))


@pytest.mark.parametrize(
    "layer",
    [
        MLP,
        LLAMA_LAYER | {"attn_compressor_kv": (512, 4_096)},
        LLAMA_LAYER | {"attn_k": (99, 4_096)},
        {"ssm_in": (8, 8)},
    ],
)
def test_a_cache_that_the_header_does_not_explain_is_unknown(layer):
    assert list(describe_cache(shapes("novel", [layer]))) == ["cache_unknown_reason"]
