"""What the engines can load. The expected values are from the source of vLLM 0.36 and of llama.cpp."""

import json

import pytest

import scraper
from scraper.plan.engines.llama_cpp.loading import llama_cpp_support
from scraper.plan.engines.vllm.loading import vllm_support
from scraper.plan.weights.estimator import Format
from scraper.schema.loading import Loading
from tests.samples import llama

OWN_CODE = {"AutoConfig": "configuration_acme.Config", "AutoModelForCausalLM": "modeling_acme.Model"}
LATENT = {"kv_lora_rank": 512, "q_lora_rank": 1_536, "qk_nope_head_dim": 128, "qk_rope_head_dim": 64, "v_head_dim": 128}
LATENT |= {"n_routed_experts": 16, "num_experts_per_tok": 2, "moe_intermediate_size": 2_048, "n_shared_experts": 1}
INDEXER = {"index_head_dim": 128, "index_n_heads": 64, "index_topk": 2_048}


@pytest.fixture
def record_of(tmp_path):
    def make(model_type="llama", name="LlamaForCausalLM", **keys):
        (tmp_path / "config.json").write_text(json.dumps(llama(model_type=model_type, architectures=[name], **keys)))
        return scraper.explain(tmp_path)

    return make


def with_loading(record, **keys):
    return record.model_copy(update={"loading": record.loading.model_copy(update=keys)})


@pytest.mark.parametrize(
    ("model_type", "name", "keys", "level", "remote", "words"),
    [
        ("llama", "LlamaForCausalLM", {"auto_map": OWN_CODE}, "native", False, None),
        ("internlm2", "InternLM2ForCausalLM", {"auto_map": OWN_CODE}, "native", True, None),
        (
            "chatglm",
            "ChatGLMModel",
            {
                "auto_map": OWN_CODE,
                "padded_vocab_size": 65_024,
                "num_layers": 28,
                "ffn_hidden_size": 13_696,
                "kv_channels": 128,
            },
            "native",
            True,
            None,
        ),
        ("diffllama", "DiffLlamaForCausalLM", {}, "fallback", False, "through Transformers"),
        ("acme", "AcmeForCausalLM", {"auto_map": OWN_CODE}, "fallback", True, "the publisher's code"),
        ("acme", "AcmeForCausalLM", {}, "none", False, "no code for AcmeForCausalLM"),
        ("baichuan", "BaichuanForCausalLM", {"auto_map": OWN_CODE}, "none", True, "had it is 0.23.0"),
        ("jamba", "JambaForCausalLM", {}, "none", False, "had it is 0.34.0"),
    ],
)
def test_whether_vllm_has_the_code(record_of, model_type, name, keys, level, remote, words):
    support = vllm_support(record_of(model_type, name, **keys))
    assert (support.level, support.needs_remote_code) == (level, remote)
    assert words in support.reason if words else support.reason is None


@pytest.mark.parametrize(
    ("model_type", "level", "remote"),
    [("qwen3", "native", False), ("internlm2", "native", True), ("kimi_k2", "native", True), ("qwen", "none", True)],
)
def test_a_record_from_an_older_dataset_is_judged_by_its_type(record_of, model_type, level, remote):
    support = vllm_support(record_of().model_copy(update={"loading": None, "model_type": model_type}))
    assert (support.level, support.needs_remote_code) == (level, remote)


@pytest.mark.parametrize(("tokenizer", "remote"), [("TikTokenTokenizer", True), ("Qwen2TokenizerFast", False)])
def test_a_tokenizer_needs_remote_code_unless_transformers_has_its_class(record_of, tokenizer, remote):
    assert vllm_support(with_loading(record_of(), remote_tokenizer=tokenizer)).needs_remote_code is remote


@pytest.mark.parametrize(("name", "has_pipeline"), [("Zamba2ForCausalLM", False), ("Qwen3MoeForCausalLM", True)])
def test_pipeline_stages_follow_the_class(record_of, name, has_pipeline):
    assert vllm_support(with_loading(record_of(), architectures=[name])).has_pipeline is has_pipeline


@pytest.mark.parametrize(
    ("format", "loads"),
    [
        (Format("awq", "int4", 4), True),
        (Format("auto-round", "int4", 4), True),
        (Format("gptq", "int3", 3), False),
        *((Format(method, "int4", 4), False) for method in ("bitsandbytes", "mlx", "exl3", "gguf")),
    ],
)
def test_the_formats_that_vllm_loads(record_of, format, loads):
    assert (vllm_support(record_of(), format).refusal is None) is loads


@pytest.mark.parametrize(
    ("model", "keys", "format", "least", "least_with_fp8_cache"),
    [
        (("llama", "LlamaForCausalLM"), {}, None, 7.5, 8.0),
        (("llama", "LlamaForCausalLM"), {"head_dim": 96}, None, 7.5, 8.9),
        (("llama", "LlamaForCausalLM"), {}, Format("modelopt", "fp8", 8), 8.0, 8.0),
        (("llama", "LlamaForCausalLM"), {}, Format("modelopt", "nvfp4", 4), 7.5, 8.0),
        (("gpt_oss", "GptOssForCausalLM"), {"head_dim": 64}, Format("mxfp4", "mxfp4", 4), 8.0, 8.9),
        (("deepseek_v3", "DeepseekV3ForCausalLM"), LATENT, None, 8.0, 8.9),
        (("deepseek_v32", "DeepseekV32ForCausalLM"), LATENT | INDEXER, None, 9.0, 9.0),
    ],
)
def test_the_least_compute_capability(record_of, model, keys, format, least, least_with_fp8_cache):
    support = vllm_support(record_of(*model, **keys), format)
    for fp8_cache, expected in ((False, least), (True, least_with_fp8_cache)):
        runs = [each for each in (7.0, 7.5, 8.0, 8.6, 8.9, 9.0) if not support.unmet_need(each, fp8_cache=fp8_cache)]
        assert runs[0] == expected
    assert support.unmet_need(None, fp8_cache=True) is None


@pytest.mark.parametrize(
    ("path", "level"),
    [
        *((f"m-{kind}.gguf", "native") for kind in ("Q4_K_M", "UD-Q4_K_XL", "IQ4_XS", "IQ4_NL", "TQ1_0", "Q8_0")),
        *((f"m-{kind}.gguf", "none") for kind in ("IQ4_KS", "IQ2_KT", "Q4_K_R4", "IQ4_XS_R8", "i2_s", "Q4_0_4_8")),
        ("IQ3_K/m-00001-of-00002.gguf", "none"),
        ("forked.gguf", "none"),
        ("newer.gguf", "native"),
    ],
)
def test_a_tensor_type_that_only_a_fork_knows(record_of, path, level):
    record = with_loading(record_of(), gguf_unknown_types={"forked.gguf": [144], "newer.gguf": [42]})
    assert llama_cpp_support(record, [path]).level == level


@pytest.mark.parametrize(
    ("loading", "level", "keeps_windows", "keeps_latent"),
    [
        (Loading(architectures=["GptOssForCausalLM"]), "native", True, True),
        (Loading(architectures=["MistralForCausalLM"]), "native", False, True),
        (Loading(architectures=["MiniCPM3ForCausalLM"]), "native", False, False),
        (Loading(gguf_architecture="gemma3"), "native", True, True),
        (Loading(gguf_architecture="acme"), "none", True, True),
        (Loading(architectures=["AcmeForCausalLM"]), "none", True, True),
    ],
)
def test_what_llama_cpp_makes_of_an_architecture(record_of, loading, level, keeps_windows, keeps_latent):
    support = llama_cpp_support(record_of().model_copy(update={"loading": loading}))
    assert (support.level, support.keeps_windows, support.keeps_latent) == (level, keeps_windows, keeps_latent)
