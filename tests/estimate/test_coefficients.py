import json
import re
from fractions import Fraction
from pathlib import Path

import pytest

from scraper.estimate.compute import describe_compute
from scraper.estimate.memory import describe_memory
from scraper.schema.architecture import Block, Kind, State, Weight
from scraper.schema.quantization import Quantization
from scraper.schema.roles import Role
from tests.estimate.samples import DEEPSEEK_V3, LLAMA_70B, attention, matrix, model, record_of
from tests.plan.samples import size_record

EVERY_KIND = model(
    attention(3),
    attention(1),
    attention(2, span="sliding", window=8),
    attention(1, span="chunked", window=16),
    attention(1, cached_values=7, latent=True, index_values=3),
    attention(5, cached_values=0, span="sliding", window=8),
    matrix(Kind.STATE_SPACE, 100, 30, repeat=2, state=State(30, 20)),
    matrix(Kind.EXPERTS, 100, 40, repeat=2, copies=8, used=2),
)
# 65,536 parameters each, and four times that in the experts.
EACH = 256 * 256
QUANTISABLE = model(
    Block(Kind.EMBEDDING, "embedding", (Weight("tokens", (256, 256), Role.EMBEDDING),)),
    matrix(Kind.ATTENTION, 256, 256),
    matrix(Kind.EXPERTS, 256, 256, copies=4),
    matrix(Kind.HEAD, 256, 256),
    matrix(Kind.ENCODER, 256, 256),
)


def weights(architecture=QUANTISABLE, *, parameters=8 * EACH, file_bytes=None, quantization=None, dtype=None):
    return describe_memory(
        architecture, parameters=parameters, file_bytes=file_bytes, quantization=quantization, dtype=dtype
    )


def test_the_cache_is_split_by_kind_of_layer():
    memory = record_of(EVERY_KIND).memory
    assert [(term.kind, term.layers, term.bytes_per_token, term.window) for term in memory.cache] == [
        ("full", 4, 160, None),
        ("sliding", 2, 80, 8),
        ("chunked", 1, 40, 16),
        ("latent", 1, 14, None),
        ("shared", 5, 0, None),
    ]
    assert (memory.kv_bytes_per_token, memory.index_bytes_per_token, memory.state_bytes) == (294, 6, 200)


def test_a_model_without_attention_has_an_empty_cache_not_an_unknown_one():
    memory = record_of(model(matrix(Kind.STATE_SPACE, 4, 4, state=State(9)))).memory
    assert (memory.kv_bytes_per_token, memory.cache, memory.cache_unknown_reason) == (0, [], None)


def test_a_cache_that_cannot_be_modelled_is_null_with_the_reason():
    record = record_of(model(attention(), cache_unknown="it is compressed"))
    assert record.memory.kv_bytes_per_token is record.memory.cache is record.compute.attention is None
    assert record.memory.cache_unknown_reason == record.compute.unknown_reason == "it is compressed"
    assert (record.memory.weight_bytes, record.compute.flops_per_token) == (20_000, 20_000)


def test_without_an_architecture_only_the_weights_are_known():
    memory, compute = weights(None, dtype="BF16"), describe_compute(None)
    assert (memory.weight_bytes, memory.cache, compute.flops_per_token) == (16 * EACH, None, None)
    assert "no config" in memory.cache_unknown_reason
    assert "no config" in compute.unknown_reason


def test_the_files_size_outranks_an_estimate():
    memory = weights(file_bytes=123, dtype="float32")
    assert (memory.weight_bytes, memory.weight_bytes_source) == (123, "files")


@pytest.mark.parametrize(
    ("dtype", "expected"),
    [("float32", 32), ("F32", 32), ("torch.float16", 16), ("BF16", 16), ("F8_E4M3", 5 + 3 * 2)],
)
def test_plain_weights_take_their_dtype(dtype, expected):
    memory = weights(dtype=dtype)
    assert (memory.weight_bytes, memory.weight_bytes_source) == (expected * EACH, "estimated")


@pytest.mark.parametrize(
    ("name", "bits", "expected"),
    [
        ("fp8", 8, 5 + 3 * 2),
        ("awq", 4, 5 * (64 + 2.5) / 128 + 3 * 2),
        ("modelopt", 4, 5 * 9 / 16 + 3 * 2),
        ("mxfp4", 4, 4 * 17 / 32 + 4 * 2),
        ("mlx", 4, 7 * 36 / 64 + 1 * 2),
    ],
)
def test_a_format_quantises_what_it_usually_does(name, bits, expected):
    memory = weights(quantization=Quantization(format=name, bits=bits), dtype="bfloat16")
    assert memory.weight_bytes == pytest.approx(expected * EACH, abs=3)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"parameters": None, "dtype": "BF16"}, "count"),
        ({}, "precision"),
        ({"dtype": "U32"}, "precision"),
        ({"quantization": Quantization(format="gguf"), "dtype": "bfloat16"}, "bit width"),
    ],
)
def test_unknown_weights_are_null_with_a_reason(arguments, reason):
    memory = weights(**arguments)
    assert memory.weight_bytes is memory.weight_bytes_source is None
    assert reason in memory.weights_unknown_reason


def test_a_token_pays_for_its_experts_and_a_tied_head_but_not_for_look_ups_or_encoders():
    tied_head = Block(Kind.HEAD, "head", (Weight("head", (10, 7), Role.HEAD, tied=True),))
    compute = describe_compute(model(*QUANTISABLE.blocks[:3], QUANTISABLE.blocks[4], tied_head))
    assert compute.flops_per_token == 4 * EACH + 140


def test_a_varying_number_of_experts_costs_its_mean():
    assert describe_compute(model(matrix(Kind.EXPERTS, 3, 10, copies=4, used=Fraction(4, 3)))).flops_per_token == 80


def test_matmuls_merge_by_part_and_shape():
    blocks = [
        matrix(Kind.MLP, 4, 8, "gate", Role.GATE, repeat=2),
        matrix(Kind.SHARED_EXPERTS, 4, 8, "up", Role.UP, repeat=3),
        matrix(Kind.MLP, 4, 8, "gate", Role.GATE),
        matrix(Kind.EXPERTS, 4, 8, "up", Role.UP, copies=4),
        matrix(Kind.STATE_SPACE, 4, 8, "input"),
        matrix(Kind.MLP, 0, 8),
    ]
    assert [(each.part, each.name, each.count, each.experts) for each in describe_compute(model(*blocks)).matmuls] == [
        ("attention", "input", 1, 1),
        ("mlp", "gate, shared up", 6, 1),
        ("mlp", "up", 1, 4),
    ]


def test_matrices_of_one_shape_and_different_roles_stay_apart():
    matmuls = record_of(LLAMA_70B).compute.matmuls
    assert [(each.name, each.role, each.split, each.k, each.n, each.count) for each in matmuls] == [
        ("query", "query", "outputs", 8192, 8192, 80),
        ("key", "key", "kv_heads", 8192, 1024, 80),
        ("value", "value", "kv_heads", 8192, 1024, 80),
        ("output", "output", "inputs", 8192, 8192, 80),
        ("gate, up", "up", "outputs", 8192, 28_672, 160),
        ("down", "down", "inputs", 28_672, 8192, 80),
        ("logits", "head", "outputs", 8192, 128_256, 1),
    ]


@pytest.mark.parametrize(("config", "heads"), [(LLAMA_70B, (64, 8)), (DEEPSEEK_V3, (128, 1))])
def test_attention_terms_have_their_key_value_heads(config, heads):
    assert [(term.heads, term.kv_heads) for term in record_of(config).compute.attention] == [heads]


def test_layers_that_share_a_cache_still_read_it():
    compute = describe_compute(EVERY_KIND)
    sliding = next(term for term in compute.attention if term.span == "sliding")
    assert (sliding.layers, sliding.values_per_key, sliding.flops_per_key) == (7, 20, 280)
    assert compute.attention_flops_per_key == 13 * 40


@pytest.mark.parametrize(("context", "batch"), [(1, 1), (12, 3), (1000, 7)])
def test_the_documented_arithmetic_agrees_with_size(context, batch):
    page = (Path(__file__).parents[2] / "docs" / "formulas.md").read_text(encoding="utf-8")
    documented = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], documented)
    record = record_of(EVERY_KIND)
    published = json.loads(record.model_dump_json())
    sizing = size_record(record, context=context, batch=batch, cache_bits=8, headroom=0)
    assert documented["memory_bytes"](published, context, batch, cache_bits=8) == sizing.total_bytes
    assert documented["prefill_flops"](published, context, batch) == sizing.prefill.flops
    assert documented["decode_flops"](published, context, batch) == sizing.decode.flops
