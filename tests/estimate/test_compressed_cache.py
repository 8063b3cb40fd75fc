from dataclasses import replace

import pytest

import scraper
from scraper.common.errors import BadInputError
from scraper.estimate.compute import tokens_per_entry
from scraper.estimate.structure import describe_structure, restore_architecture
from scraper.resolve import resolve
from tests.estimate.samples import LLAMA_70B, record_of
from tests.plan.samples import size_record
from tests.resolve.configs import DEEPSEEK_V41

# The expected shapes and FLOPs are those of a forward pass of this model in transformers 5.27.1.
TINY = {
    "model_type": "deepseek_v4",
    "num_hidden_layers": 4,
    "compress_ratios": [0, 4, 128, 4],
    "num_attention_heads": 4,
    "head_dim": 128,
    "o_groups": 2,
    "sliding_window": 16,
    "index_head_dim": 64,
    "index_topk": 8,
}
PRO = {"model_type": "deepseek_v4", "num_hidden_layers": 61, "compress_ratios": [128, *[128, 4] * 30]}


def held(architecture, layer, context):
    """The numbers in one layer's cache, its indexer's, and its compressors, as `size` counts them."""
    sizes = size_record(record_of(replace(architecture, layers=(layer,))), context=context)
    return sizes.kv_cache_bytes / 2, sizes.index_cache_bytes / 2, sizes.state_bytes / 2


# transformers stores 15 tokens of the window between steps, and attends to those and the new one.
@pytest.mark.parametrize(("context", "window", "light", "heavy"), [(7, 7, 2, 1), (300, 16, 75, 3), (512, 16, 128, 4)])
def test_each_layer_holds_what_transformers_caches(context, window, light, heavy):
    plain = (window * 128, 0, 0)
    lightly = ((window + light) * 128, light * 64, 8 * 512 + 8 * 256)
    heavily = ((window + heavy) * 128, 0, 128 * 256)
    model = restore_architecture(describe_structure(resolve(TINY)))
    for layer, expected, rate in zip(model.layers, (plain, lightly, heavily, lightly), (1, 4, 128, 4), strict=True):
        # An entry that is not yet full is charged by the token.
        assert held(model, layer, context) == pytest.approx(expected, abs=127 if context % rate else 0)


def test_an_ordinary_layer_holds_keys_and_values_of_every_token():
    model = resolve(LLAMA_70B)
    assert held(model, model.layers[0], 1000) == (1000 * 2 * 8 * 128, 0, 0)


def test_the_released_formula_gives_the_figure_that_vllm_published():
    memory, context = record_of(PRO).memory, 2**20
    cache = sum(term.bytes_per_token * min(context, term.window or context) for term in memory.cache)
    assert round((cache + context * memory.index_bytes_per_token) / 2**30, 2) == 9.62
    assert {(term.layers, term.tokens_per_entry) for term in memory.cache} == {(61, 1), (30, 4), (31, 128)}


def test_the_compressors_are_in_the_fixed_state():
    assert record_of(TINY).memory.state_bytes == 2 * (2 * (8 * 512 + 8 * 256) + 128 * 256)


def test_score_flops_are_those_that_pytorch_counts_without_the_indexer():
    by_layer = [541_065_216, 692_060_160, 545_259_520, 692_060_160]
    output_projections, indexers = 4 * 4_194_304, 2 * 16_777_216
    scores, record = sum(by_layer) - output_projections - indexers, record_of(TINY)
    assert 512 * 512 * record.compute.attention_flops_per_key == scores
    assert scraper.size(record, context=512).prefill.score_flops == scores


def test_a_query_reads_the_window_the_chosen_entries_and_all_the_heavily_compressed_ones():
    reach = {tokens_per_entry(term): term.window for term in record_of(TINY).compute.attention}
    assert reach == {1: 16, 4: 8 * 4, 128: None}


def test_a_rate_that_is_not_modelled_leaves_the_cache_unknown():
    assert record_of(TINY | {"compress_ratios": [0, 4, 32, 4]}).memory.cache is None


@pytest.mark.parametrize("model_type", ["deepseek_v41_text", "a_fork"])
def test_a_shared_history_gives_the_890_bytes_a_token_that_deepseek_published(model_type):
    memory = record_of(DEEPSEEK_V41 | {"model_type": model_type}).memory
    history = sum(term.bytes_per_token for term in memory.cache if term.window is None)
    # That figure is in FP4, with a byte of scale for 16 values of the history and for 32 of the indexer's keys.
    assert history / 2 * (1 / 2 + 1 / 16) + memory.index_bytes_per_token / 2 * (1 / 2 + 1 / 32) == 890
    assert [(term.layers, term.window) for term in memory.cache if term.window] == [(40, 128)]


def test_a_layer_reads_the_shared_history_at_its_own_rate():
    terms = record_of(DEEPSEEK_V41).compute.attention
    assert {(term.layers, term.values_per_key, term.window) for term in terms if term.span == "full"} == {
        (18, 256, 1024),
        (20, 512, 512),
    }


@pytest.mark.parametrize("layers", [None, [], [40]])
def test_a_shared_history_needs_a_layer_that_keeps_it(layers):
    with pytest.raises(BadInputError, match="kv_source_layer_ids"):
        resolve(DEEPSEEK_V41 | {"kv_source_layer_ids": layers})
