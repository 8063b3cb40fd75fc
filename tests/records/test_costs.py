"""What rests on a config's shapes gives way to a measured count."""

import pytest

from scraper.estimate.cache import describe_cache
from scraper.estimate.parameters import count_parameters
from scraper.estimate.structure import restore_architecture
from scraper.records.costs import describe_costs, follow_weights
from scraper.records.headline import find_mismatches
from scraper.resolve import resolve
from scraper.schema.architecture import Kind
from scraper.schema.counts import Counts, Safetensors
from scraper.schema.gguf import Gguf
from tests.resolve.configs import LLAMA_8B, LLAMA_8B_TOTAL

UNKNOWN = LLAMA_8B | {"model_type": "new", "architectures": ["NewForCausalLM"]}
WITH_ENCODER = UNKNOWN | {"mm_vision_tower": "some/encoder"}
# Every matrix but the embedding, of 128,256 rows, and none of the 65 norms.
FLOPS = 2 * (LLAMA_8B_TOTAL - (128_256 + 65) * 4096)
KV_BYTES = 131_072


def figures(config, **measured):
    architecture = resolve(config)
    counts = Counts(estimated=count_parameters(architecture), **measured)
    codes = [notice.code for notice in find_mismatches(counts)]
    return describe_costs(architecture, counts), describe_cache(follow_weights(architecture, counts)), codes


def headers(total):
    return {"safetensors": Safetensors(total=total, via="headers")}


@pytest.mark.parametrize(
    ("config", "measured"),
    [
        (UNKNOWN, headers(5 * 10**9)),
        (UNKNOWN, headers(10 * 10**9)),
        (UNKNOWN, {"safetensors": Safetensors(total=5 * 10**9, via="hub")}),
        (UNKNOWN, {"gguf": Gguf(total=5 * 10**9)}),
        (WITH_ENCODER, headers(5 * 10**9)),
        (WITH_ENCODER, headers(40 * 10**9)),
    ],
)
def test_nothing_rests_on_a_rejected_estimate(config, measured):
    costs, cache, codes = figures(config, **measured)
    assert (costs["structure"], costs["compute"].flops_per_token, cache.get("kv_bytes_per_token")) == (None, None, None)
    assert f"{LLAMA_8B_TOTAL:,}" in costs["compute"].unknown_reason
    assert f"{LLAMA_8B_TOTAL:,}" in cache["cache_unknown_reason"]
    assert "estimate_rejected" in codes


def test_a_small_gap_changes_nothing():
    costs, cache, codes = figures(UNKNOWN, **headers(8_300_000_000))
    assert (costs["compute"].flops_per_token, cache["kv_bytes_per_token"], codes) == (FLOPS, KV_BYTES, [])


def test_the_hubs_summary_does_not_overrule_an_exact_count():
    costs, _, codes = figures(LLAMA_8B, safetensors=Safetensors(total=2 * 10**9, via="hub"))
    assert (costs["compute"].flops_per_token, codes) == (FLOPS, ["summary_mismatch"])


def test_an_encoder_of_unknown_size_takes_up_the_difference():
    costs, cache, codes = figures(WITH_ENCODER, **headers(10**10))
    restored = restore_architecture(costs["structure"])
    assert (costs["compute"].flops_per_token, cache["kv_bytes_per_token"]) == (FLOPS, KV_BYTES)
    assert sum(block.parameters for block in restored.blocks if block.kind is Kind.ENCODER) == 10**10 - LLAMA_8B_TOTAL
    assert (restored.parameters, codes) == (10**10, ["towers_resized"])
