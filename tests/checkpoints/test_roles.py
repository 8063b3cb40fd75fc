import pytest

from tests.checkpoints.headers import count

EMBEDDING, NORM = "BF16 100x8", "BF16 8"


@pytest.mark.parametrize(
    ("name", "description"),
    [
        ("h.0.attn.bias", "F32 1x1x16x16"),
        ("h.0.attention.bias", "U8 1x1x16x16"),
        ("h.0.attn.masked_bias", "F32"),
        ("layers.0.rotary_emb.inv_freq", "F32 4"),
        ("embeddings.position_ids", "I64 1x16"),
        ("layers.0.mlp.gate.e_score_correction_bias", "F32 4"),
        ("layers.0.ffn.gate.bias", "F32 4"),
        ("layers.0.moe.router_bias", "F32 4"),
        ("layers.0.mlp.act_fn.beta", "BF16"),
        ("layers.0.self_attn.slope_rate", "F32 4x1x1"),
        ("layers.0.ffn.gate.tid2eid", "I64 100x2"),
    ],
)
def test_buffers_are_not_parameters(name, description):
    assert count({"norm.weight": NORM, name: description}).total == 8


@pytest.mark.parametrize(
    "name", ["h.0.attn.c_attn.bias", "h.0.mlp.router.bias", "h.0.mlp.moe_statics.e_score_correction_bias", "h.k_scale"]
)
def test_parameters_with_names_like_bookkeeping_are_counted(name):
    assert count({name: "F32 4"}).total == 4


@pytest.mark.parametrize(
    ("embedding", "head", "config", "expected"),
    [
        ("model.embed_tokens", "lm_head", {"tie_word_embeddings": True}, 800),
        ("model.embed_tokens", "lm_head", {"tie_word_embeddings": False}, 1600),
        ("model.embed_tokens", "lm_head", {"hidden_size": 8}, 1600),
        ("transformer.wte", "lm_head", {"n_embd": 8}, 800),
        ("transformer.wte", "lm_head", {"tie_word_embeddings": False}, 1600),
        ("tok_embeddings", "output", {"tied_embeddings": True}, 800),
        ("shared", "decoder.embed_tokens", {}, 800),
        ("model.language_model.embed_tokens", "lm_head", {"text_config": {"tie_word_embeddings": True}}, 800),
        ("language_model.model.embed_tokens", "language_model.lm_head", {"tie_word_embeddings": True}, 800),
    ],
)
def test_a_tied_matrix_stored_twice_counts_once(embedding, head, config, expected):
    assert count({f"{embedding}.weight": EMBEDDING, f"{head}.weight": EMBEDDING}, config).total == expected


def test_a_tied_matrix_stored_only_as_the_head_is_counted():
    assert count({"lm_head.weight": EMBEDDING}, {"tie_word_embeddings": True}).total == 800


@pytest.mark.parametrize(
    "prefix", ["mtp.0", "mtp.layers.0", "model.mtp_layers.0", "model.mtp_block.0", "model.layers.2"]
)
def test_mtp_layers_are_counted_apart(prefix):
    tensors = {"model.layers.1.norm.weight": NORM, f"{prefix}.embed_tokens.weight": EMBEDDING}
    counted = count(tensors, {"num_hidden_layers": 2, "num_nextn_predict_layers": 1})
    assert (counted.total, counted.mtp, counted.bytes) == (8, 800, 1616)


def test_an_unannounced_mtp_layer_is_known_by_its_projection():
    counted = count({"layers.1.norm.weight": NORM, "layers.2.norm.weight": NORM, "layers.2.eh_proj.weight": "F16 8x16"})
    assert (counted.total, counted.mtp) == (8, 136)


def test_an_encoder_deeper_than_the_decoder_is_not_mtp():
    config = {"text_config": {"num_hidden_layers": 2, "num_nextn_predict_layers": 1}}
    counted = count({"model.vision_tower.layers.2.norm.weight": NORM}, config)
    assert (counted.total, counted.mtp) == (8, 0)
