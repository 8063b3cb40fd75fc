import json
from collections import Counter
from dataclasses import replace
from math import prod

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from scraper.dataset.typescript import declare_types
from scraper.estimate.compute import describe_compute
from scraper.estimate.memory import describe_memory
from scraper.estimate.parameters import count_parameters
from scraper.estimate.structure import describe_structure, restore_architecture
from scraper.resolve import resolve
from scraper.schema.architecture import Architecture, Kind
from scraper.schema.quantization import Quantization
from scraper.schema.structure import Structure
from tests.estimate.samples import DEEPSEEK_V3, GPT2, GPT_OSS_20B, QWEN3_NEXT_80B, matrix
from tests.resolve.configs import DEEPSEEK_V41, LONGCAT, ORACLE

SCHEMA = Structure.model_json_schema(mode="serialization")
LLAVA = {"model_type": "llava", "text_config": {"model_type": "llama"}, "vision_config": {"hidden_size": 96}}


def published(config):
    return json.loads(describe_structure(resolve(config)).model_dump_json())


def through_json(architecture):
    written = describe_structure(architecture).model_dump_json()
    return restore_architecture(Structure.model_validate(json.loads(written), strict=True))


def contents(blocks):
    numbers = Counter()
    for block in blocks:
        for weight in block.weights:
            shape = weight.shape if weight.matmul else None
            facts = (block.kind, block.copies, block.used, block.attention, block.state, weight.role, weight.tied)
            numbers[*facts, shape] += block.repeat * prod(weight.shape)
    return +numbers


def answers(architecture):
    count, compute = count_parameters(architecture), describe_compute(architecture)
    mlx = Quantization(format="mlx", bits=4)
    return {
        "counts": (count.breakdown, count.active),
        "memory": describe_memory(architecture, parameters=count.total, file_bytes=None, quantization=mlx, dtype=None),
        "flops": (compute.flops_per_token, compute.attention),
        "places": list(map(contents, (architecture.before, *architecture.layers, architecture.after))),
        "encoders": contents(architecture.encoders),
    }


def test_every_family_gives_the_same_answers_after_a_round_trip():
    for config in [LLAVA, *(config for _, _, config in ORACLE)]:
        architecture = resolve(config)
        assert answers(through_json(architecture)) == answers(architecture), config


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.lists(st.integers(1, 3), max_size=4), st.integers(1, 5)), max_size=5))
def test_any_order_of_layers_survives(runs):
    widths = [width for pattern, times in runs for width in pattern * times]
    architecture = Architecture(layers=tuple((matrix(Kind.MLP, 1, width),) for width in widths))
    assert [layer[0].parameters for layer in through_json(architecture).layers] == widths


def test_gpt2_as_published():
    attention = [["query", 768, 768], ["key", 768, 768], ["value", 768, 768], ["output", 768, 768], ["bias", 3072]]
    norm = {"kind": "norm", "weights": [["norm", 768], ["bias", 768]]}
    assert published(GPT2) == {
        "blocks": [
            {"kind": "embedding", "weights": [["embedding", 50257, 768], ["positions", 1024, 768]]},
            {
                "kind": "attention",
                "weights": attention,
                "attention": {"heads": 12, "kv_heads": 12, "key_dim": 64, "value_dim": 64, "cached_values": 1536},
            },
            {"kind": "mlp", "weights": [["up", 768, 3072], ["down", 3072, 768], ["bias", 3840]]},
            norm | {"repeat": 2},
            norm,
            {"kind": "head", "tied": [["head", 768, 50257]]},
        ],
        "before": [0],
        "layers": [[1, 2, 3]],
        "order": [[[0], 12]],
        "after": [4, 5],
    }


@pytest.mark.parametrize(
    ("config", "order"),
    [(DEEPSEEK_V3, [[[0, 0, 0], 1], [[1], 58]]), (GPT_OSS_20B, [[[0, 1], 12]]), (QWEN3_NEXT_80B, [[[0, 0, 0, 1], 12]])],
)
def test_a_repeating_order_is_written_once(config, order):
    assert published(config)["order"] == order


def test_an_unknown_cache_stays_unknown():
    assert through_json(replace(resolve(GPT2), cache_unknown="it is compressed")).cache_unknown == "it is compressed"


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        ({"after": [6]}, "`blocks` doesn't have"),
        ({"order": [[[1], 12]]}, "`layers` doesn't have"),
        ({"order": [[[0], 10**12]]}, "more than"),
        ({"blocks": [{"kind": "mlp", "weights": [["up", 768]]}] * 6}, "inputs and its outputs"),
    ],
)
def test_a_damaged_structure_is_refused(damage, reason):
    with pytest.raises(ValidationError, match=reason):
        Structure.model_validate(published(GPT2) | damage)


def test_the_json_schema_and_typescript_describe_what_is_published():
    for config in (LLAVA, DEEPSEEK_V3, QWEN3_NEXT_80B):
        jsonschema.validate(published(config), SCHEMA)
    declarations = declare_types(SCHEMA)
    assert "  tied?: Array<[Role, number, number] | [Role, number]>;" in declarations
    assert "  order: Array<[Array<number>, number]>;" in declarations
    assert 'export type Role = "query" | "key" |' in declarations


@pytest.mark.parametrize(
    ("config", "are_ngrams"),
    [
        (LONGCAT | {"ngram_vocab_size_ratio": 2}, True),
        (next(row[2] for row in ORACLE if row[2]["model_type"] == "qwen4_exp_text") | {"ple_layer_ids": [1]}, True),
        (DEEPSEEK_V41, True),
        ({"model_type": "gemma3n_text"}, False),
    ],
)
def test_ngram_tables_are_told_from_other_lookups(config, are_ngrams):
    blocks = through_json(resolve(config)).blocks
    tables = [block for block in blocks if any(weight.role == "lookup" for weight in block.weights)]
    assert tables
    assert [block for block in blocks if block.ngram_tables] == (tables if are_ngrams else [])
