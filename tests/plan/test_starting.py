"""Plans and commands that the engine accepts. The rules are from the source of vLLM 0.36 and of llama.cpp."""

import shlex
import shutil
import subprocess

import pytest

from scraper.cli.views.size import render_sizing
from scraper.common.errors import UsageError
from scraper.plan.engines.shell import join_command
from scraper.plan.fit import Filters, shortlist
from scraper.plan.request import Request
from scraper.schema.gguf import Gguf, Variant
from scraper.schema.loading import Loading
from scraper.schema.quantization import Quantization
from tests.estimate import samples
from tests.estimate.samples import decoder_config, printed
from tests.plan.samples import DEEPSEEK_V3, FP8, GEMMA_3_27B, GPT_OSS_20B, LLAMA_8B, QWEN_7B, size_record, whole_record

COMMIT = "0123456789abcdef" * 2 + "01234567"
INDEXER = {"model_type": "deepseek_v32", "index_head_dim": 128, "index_n_heads": 64, "index_topk": 2_048}


def named(record, name, model_type, remote_code=(), **fields):
    loading = Loading(architectures=[name], config_type=model_type, remote_code=list(remote_code))
    return record.model_copy(update={"loading": loading} | fields)


def as_gguf(record, *paths):
    variants = [Variant(name=path.removesuffix(".gguf"), bytes=5 * 10**9, files=[path]) for path in paths]
    memory = record.memory.model_copy(update={"weights_unknown_reason": None})
    return record.model_copy(
        update={"variants": variants, "quantization": Quantization(format="gguf"), "memory": memory}
    )


LLAMA = named(LLAMA_8B, "LlamaForCausalLM", "llama")
DEEPSEEK = named(DEEPSEEK_V3, "DeepseekV3ForCausalLM", "deepseek_v3")
SPARSE = named(whole_record(samples.DEEPSEEK_V3 | INDEXER, quantization=FP8), "DeepseekV32ForCausalLM", "deepseek_v32")
GPT_OSS = named(GPT_OSS_20B, "GptOssForCausalLM", "gpt_oss")
GEMMA = named(GEMMA_3_27B, "Gemma3ForCausalLM", "gemma3_text")
DROPPED = named(LLAMA_8B, "BaichuanForCausalLM", "baichuan", ["AutoConfig"], id="acme/dropped")
REMOTE = named(LLAMA_8B, "InternLM2ForCausalLM", "internlm2", ["AutoConfig"], revision=COMMIT)


def test_a_dropped_architecture_gets_its_last_version_and_no_command():
    sizing = size_record(DROPPED, gpu="H100")
    assert (sizing.plan.support, sizing.plan.command) == ("none", "")
    assert "0.23.0" in sizing.unloadable_reason


def test_fit_leaves_out_and_counts_what_the_engine_has_no_code_for():
    found = shortlist([LLAMA, DROPPED], Request.of({"gpu": "H100", "engine": "vllm", "context": 512}), Filters())
    assert ([each.id for each in found.models], found.left_out) == ([LLAMA.id], {"unloadable": 1})


def test_remote_code_is_explained_and_pinned_to_the_commit():
    sizing = size_record(REMOTE, gpu="H100")
    assert f"--trust-remote-code --revision {COMMIT} " in sizing.plan.command
    assert any(f"runs the code in {REMOTE.id} " in warning for warning in sizing.warnings)
    assert "--trust-remote-code" not in size_record(LLAMA, gpu="H100").plan.command


def test_weights_that_must_be_made_have_no_commit():
    words = size_record(REMOTE, gpu="H100", quant="int4").plan.command.split()
    assert ("--trust-remote-code" in words, "--revision" in words) == (True, False)


@pytest.mark.parametrize(
    ("record", "gpu", "cache_bits", "needed"),
    [
        (LLAMA, "V100", 16, "7.5"),
        (LLAMA, "T4", 16, None),
        (LLAMA, "T4", 8, "8.0"),
        (LLAMA, "A100", 8, None),
        (GPT_OSS, "A100", 16, None),
        (GPT_OSS, "A100", 8, "8.9"),
        (DEEPSEEK, "A100", 8, "8.9"),
        (DEEPSEEK, "L40S", 8, None),
        (SPARSE, "A100", 16, "9.0"),
        (SPARSE, "L40S", 16, "9.0"),
        (SPARSE, "H200", 8, None),
        (SPARSE, "MI300X", 8, None),
    ],
)
def test_a_gpu_that_is_too_old_gets_no_command(record, gpu, cache_bits, needed):
    sizing = size_record(record, gpu=gpu, engine="vllm", cache_bits=cache_bits, context=1_024)
    assert bool(sizing.plan.command) is (needed is None)
    assert f"compute capability {needed}" in sizing.unloadable_reason if needed else not sizing.unloadable_reason


def test_a_v100_is_planned_with_llama_cpp():
    assert size_record(LLAMA, gpu="V100").plan.command.startswith("llama-server")


def test_gemma_takes_twice_the_memory_without_bfloat16():
    old, new = (size_record(GEMMA, gpu=gpu, tp=8, pp=2, context=512).plan for gpu in ("T4", "L4"))
    assert old.weight_bytes_per_gpu / new.weight_bytes_per_gpu == pytest.approx(2, rel=0.02)
    assert old.sequence_bytes_per_gpu == 2 * new.sequence_bytes_per_gpu
    assert "unstable in float16" in size_record(GEMMA, gpu="T4", quant="int4").unloadable_reason


def test_a_class_without_pipeline_stages_gets_none():
    record = named(LLAMA_8B, "Gemma3nForCausalLM", "gemma3n_text")
    with pytest.raises(UsageError, match="no pipeline stages"):
        size_record(record, gpu="L4", pp=2)
    plan = size_record(record, gpu="L4", gpus=6, context=512).plan
    assert {each.pp for each in (plan, *plan.alternatives)} == {1}


def test_a_shard_may_not_cut_a_group_of_scales():
    """Qwen2's MLP of 18,944 is 148 groups of 128, and one of 29,568 is 231."""
    assert size_record(QWEN_7B, gpu="H100", quant="int4", tp=4).plan.fits
    wide = whole_record(decoder_config("qwen2", 8192, 80, 64, 8, 152_064, intermediate_size=29_568))
    assert size_record(wide, gpu="H100", tp=2, context=512).plan.tp == 2
    with pytest.raises(UsageError, match="whole groups of 128"):
        size_record(wide, gpu="H100", quant="int4", tp=2)
    plan = size_record(wide, gpu="L4", quant="int4", context=512).plan
    assert (plan.fits, plan.tp) == (True, 1)


def test_a_data_parallel_rank_across_machines_tells_ray_so():
    spanning = size_record(DEEPSEEK, gpu="H100", tp=16, dp=2, context=512)
    assert spanning.plan.command.startswith("VLLM_RAY_DP_PACK_STRATEGY=span vllm serve")
    assert any("pip install ray" in note for note in spanning.notes)
    assert size_record(DEEPSEEK, gpu="H100", tp=8, dp=2, context=512).plan.command.startswith("vllm serve")
    with pytest.raises(UsageError, match="multiple of 8"):
        size_record(DEEPSEEK, gpu="H100", tp=4, pp=3, dp=2)


def test_quantising_on_loading_uses_the_name_that_is_not_deprecated():
    assert "--quantization fp8_per_tensor" in size_record(LLAMA, gpu="H100", quant="fp8").plan.command


def test_bitsandbytes_is_refused_although_the_architecture_is_known():
    sizing = size_record(
        named(
            whole_record(samples.LLAMA_70B, quantization=Quantization(format="bitsandbytes", bits=4)),
            "LlamaForCausalLM",
            "llama",
        ),
        gpu="H100",
    )
    assert (sizing.plan.support, sizing.plan.command) == ("native", "")
    assert "can't load bitsandbytes" in sizing.unloadable_reason


def test_a_forks_type_gets_no_command_and_is_never_the_best():
    record = as_gguf(LLAMA, "IQ5_KS.gguf", "Q4_K_M.gguf")
    sizing = size_record(record, gpu="RTX 4090", quant="IQ5_KS")
    assert (sizing.plan.command, "needs a fork" in sizing.unloadable_reason) == ("", True)
    assert size_record(record, gpu="RTX 4090", quant="best").precision == "Q4_K_M"


def test_gpt_oss_runs_in_llama_cpp_as_mxfp4():
    sizing = size_record(GPT_OSS, gpu="RTX 4090", engine="llama.cpp")
    assert (sizing.unloadable_reason, sizing.plan.support, sizing.plan.fits) == (None, "native", True)
    assert "MXFP4" in sizing.plan.command


def test_llama_cpp_caches_all_of_a_window_that_it_does_not_use():
    config = decoder_config("mistral", 4096, 32, 32, 8, 32_000, intermediate_size=14_336, sliding_window=4_096)
    record = named(whole_record(config), "MistralForCausalLM", "mistral")
    plan = size_record(record, gpu="H100", quant="Q4_K_M", context=32_768).plan
    assert plan.sequence_bytes_per_gpu == 32_768 * 32 * 2 * 8 * 128 * 2


def test_llama_cpp_caches_every_head_of_minicpm3():
    record = named(DEEPSEEK_V3, "MiniCPM3ForCausalLM", "minicpm3")
    plan = size_record(record, gpu_memory_gb=4_000, quant="Q4_K_M", context=1_024).plan
    assert plan.sequence_bytes_per_gpu == 1_024 * 61 * 128 * (192 + 128) * 2


def test_llama_cpp_cannot_quantise_the_cache_of_an_odd_head():
    record = whole_record(decoder_config("llama", 2560, 32, 32, 32, 51_200, intermediate_size=10_240))
    assert "is 80" in size_record(record, gpu="RTX 4090", quant="Q4_K_M", cache_bits=8).unloadable_reason


@pytest.mark.parametrize("shell", ["bash", "zsh"])
@pytest.mark.parametrize("name", ["=ls.gguf", "-m.gguf", "~/a $b 'c'*.gguf"])
def test_a_files_name_reaches_the_engine_unchanged(shell, name):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    command = size_record(as_gguf(LLAMA, name), gpu="RTX 4090").plan.command
    script = command.replace("llama-server", join_command([("printf", "%s\\n")]), 1)
    words = subprocess.run([shell, "-c", script], capture_output=True, text=True, check=True).stdout.splitlines()
    assert words == shlex.split(command)[1:]
    assert words[words.index("--hf-file") + 1] == name


def test_the_report_keeps_the_quotes_that_zsh_needs():
    assert "--hf-file '=ls.gguf'" in printed(render_sizing(size_record(as_gguf(LLAMA, "=ls.gguf"), gpu="RTX 4090")))


def test_llama_cpp_counts_a_multi_token_prediction_layer_among_the_gpus_layers():
    """Of 32 layers, the skipped one and the head, the last 11 are 9 layers and those two."""
    count = Gguf(total=LLAMA.counts.estimated.total, via="headers", mtp=200_000_000)
    record = as_gguf(LLAMA, "Q4_K_M.gguf").model_copy(
        update={"counts": LLAMA.counts.model_copy(update={"gguf": count})}
    )
    plan = size_record(record, gpu="RTX 4090", pp=2, ram_gb=64, gpu_layers=10).plan
    assert (plan.cpu_layers, "--n-gpu-layers 11 --tensor-split 5,6" in plan.command) == (23, True)
