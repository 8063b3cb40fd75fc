"""The order of layers, and the roles of the weights in them."""

from collections import Counter
from math import prod

import pytest

from scraper.resolve import resolve
from scraper.schema.architecture import Kind, State
from scraper.schema.roles import Role, Split
from tests.estimate.samples import DEEPSEEK_V3, GPT_OSS_20B, QWEN3_NEXT_80B, decoder_config
from tests.resolve.configs import ORACLE

_ANYWHERE = {Role.NORM, Role.BIAS, Role.OTHER, Role.PROJECTION}
_MLP = {Role.GATE, Role.UP, Role.DOWN}
_HEADS = {Role.QUERY, Role.KEY, Role.VALUE, Role.OUTPUT, Role.ATTENTION_GATE, Role.OUTPUT_DOWN}
_LATENT = {Role.QUERY_DOWN, Role.QUERY_UP, Role.LATENT_DOWN, Role.LATENT_UP}
ROLES = {
    Kind.EMBEDDING: {Role.EMBEDDING, Role.LOOKUP, Role.POSITIONS, Role.CONVOLUTION},
    Kind.ATTENTION: _HEADS | _LATENT | {Role.INDEXER, Role.POSITIONS, Role.CROSS_ATTENTION},
    Kind.STATE_SPACE: {Role.RECURRENT_IN, Role.RECURRENT_SELECT, Role.RECURRENT_OUT, Role.CONVOLUTION, Role.DECAY},
    Kind.MLP: _MLP,
    Kind.EXPERTS: _MLP | {Role.QUERY, Role.OUTPUT},  # JetMoE routes its attention
    Kind.SHARED_EXPERTS: _MLP | {Role.ROUTER},
    Kind.ROUTER: {Role.ROUTER},
    Kind.NORM: set(),
    Kind.HEAD: {Role.HEAD},
    Kind.ENCODER: {Role.ENCODER, Role.POSITIONS},
}


@pytest.fixture(scope="module")
def architectures():
    return [resolve(config) for _, _, config in ORACLE]


def having(kind, architecture):
    return [index for index, layer in enumerate(architecture.layers) if any(block.kind is kind for block in layer)]


def first(kind, config):
    return next(block for block in resolve(config).blocks if block.kind is kind)


def test_early_experts_differ_from_late_ones():
    config = decoder_config("qwen3_moe", 64, 32, 4, 2, 100, num_experts=8, num_experts_per_tok=2)
    early, late = (resolve(config | {"mlp_only_layers": list(dense)}) for dense in (range(16, 32), range(16)))
    assert (having(Kind.EXPERTS, early), having(Kind.EXPERTS, late)) == (list(range(16)), list(range(16, 32)))
    assert early != late
    assert set(early.blocks) == set(late.blocks)


def test_mixers_keep_their_places():
    assert having(Kind.ATTENTION, resolve(QWEN3_NEXT_80B)) == list(range(3, 48, 4))
    windows = [block.attention.window for layer in resolve(GPT_OSS_20B).layers for block in layer if block.attention]
    assert windows == [128, None] * 12


def test_a_shared_block_is_stored_once_and_caches_in_each_layer_that_runs_it():
    zamba = resolve({"model_type": "zamba2", "tie_word_embeddings": True})
    assert having(Kind.ATTENTION, zamba) == [6, 12, 18, 24, 30, 36, 42, 47, 51]
    assert [block.parameters > 0 for layer in zamba.layers for block in layer if block.attention] == [True] + 8 * [
        False
    ]


def test_every_family_starts_with_its_embedding_and_ends_with_its_head(architectures):
    for architecture in architectures:
        if architecture.model_type != "dory":  # its configs may count each half of a layer
            assert len(architecture.layers) == architecture.dimension("num_layers")
        assert architecture.before[0].weights[0].role is Role.EMBEDDING
        assert [weight.role for block in architecture.after for weight in block.weights].count(Role.HEAD) == 1


def test_every_role_suits_its_block_and_no_matrix_lacks_one(architectures):
    seen = set()
    for architecture in architectures:
        for block in architecture.blocks:
            for weight in block.weights:
                seen.add(weight.role)
                assert weight.role in ROLES[block.kind] | _ANYWHERE, (architecture.model_type, weight)
                if weight.role in (Role.OTHER, Role.NORM, Role.BIAS) and block.kind is not Kind.ENCODER:
                    assert prod(weight.shape) <= 4 * max(weight.shape), (architecture.model_type, weight)
    assert seen | {Role.ENCODER} == set(Role)
    assert {role.tensor_split for role in Role} == set(Split)


def test_roles_agree_with_shapes(architectures):
    for architecture in architectures:
        for block in architecture.blocks:
            shapes = {weight.role: weight.shape for weight in reversed(block.weights)}
            if Role.DOWN in shapes:
                assert shapes[Role.DOWN][::-1] == shapes[Role.UP] == shapes.get(Role.GATE, shapes[Role.UP])
            if attention := block.attention:
                query = shapes.get(Role.QUERY) or shapes.get(Role.QUERY_UP)
                assert query is None or query[1] == attention.heads * attention.key_dim
                assert Role.KEY not in shapes or shapes[Role.KEY][1] == attention.kv_heads * attention.key_dim
                assert Role.VALUE not in shapes or shapes[Role.VALUE][1] == attention.kv_heads * attention.value_dim


def test_latent_attention_copies_its_down_projections():
    by_split = Counter()
    for weight in first(Kind.ATTENTION, DEEPSEEK_V3).weights:
        by_split[weight.split] += weight.parameters
    assert by_split == {
        "copied": 7168 * (1536 + 576) + 1536 + 512,
        "outputs": 1536 * 128 * 192 + 512 * 128 * 256,
        "inputs": 128 * 128 * 7168,
    }


def test_recurrent_state_is_apart_from_the_convolutions():
    assert first(Kind.STATE_SPACE, QWEN3_NEXT_80B).state == State(32 * 128 * 128, 8192 * 3, heads=32, groups=16)
    codestral = {"model_type": "mamba2", "hidden_size": 4096, "num_heads": 128, "n_groups": 8, "state_size": 128}
    assert first(Kind.STATE_SPACE, codestral).state == State(128 * 64 * 128, 10_240 * 3, heads=128, groups=8)
