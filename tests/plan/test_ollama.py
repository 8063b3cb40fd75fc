"""Ollama's names for models, and the command that gives it the planned file and context."""

import os
import subprocess

import pytest

import scraper
from scraper.common.errors import CensusError, UsageError
from scraper.plan.engines import shell
from tests.plan.samples import LLAMA_8B, size_record
from tests.plan.test_shipped_commands import shipped


def size(name, **options):
    return scraper.size(name, dataset=shipped(), **options)


def run(command, folder):
    """What the programs were given, when stand-ins only write that down."""
    for program in ("ollama", "hf", "llama-gguf-split"):
        (folder / program).write_text(f'#!/bin/sh\necho {program} "$@" >> calls\n')
        (folder / program).chmod(0o755)
    subprocess.run(["sh", "-c", command], cwd=folder, env={"PATH": f"{folder}:{os.defpath}"}, check=True)
    (modelfile,) = folder.glob("*.Modelfile")
    return [line.split() for line in (folder / "calls").read_text().splitlines()], modelfile


@pytest.mark.parametrize(
    ("name", "model", "precision"),
    [
        ("qwen3:8b", "Qwen/Qwen3-8B", "Q4_K_M"),
        ("qwen3:30b-a3b-q8_0", "Qwen/Qwen3-30B-A3B", "Q8_0"),
        ("qwen2.5vl:7b", "Qwen/Qwen2.5-VL-7B-Instruct", "Q4_K_M"),
        ("llama3.1:70b", "meta-llama/Llama-3.1-70B-Instruct", "Q4_K_M"),
        ("llama3.1:8b-text-q6_K", "meta-llama/Llama-3.1-8B", "Q6_K"),
        ("llama3:8b", "meta-llama/Meta-Llama-3-8B-Instruct", "Q4_K_M"),
        ("deepseek-r1:70b", "deepseek-ai/DeepSeek-R1-Distill-Llama-70B", "Q4_K_M"),
        ("deepseek-r1:671b", "deepseek-ai/DeepSeek-R1", "Q4_K_M"),
        ("mixtral:8x7b", "mistralai/Mixtral-8x7B-Instruct-v0.1", "Q4_K_M"),
        ("gemma3n:e4b", "google/gemma-3n-E4B-it", "Q4_K_M"),
        ("phi4:latest", "microsoft/phi-4", "Q4_K_M"),
    ],
)
def test_a_name_means_the_model_and_type_that_it_does_in_ollama(name, model, precision):
    sizing = size(name)
    assert (sizing.id, sizing.precision, f"is taken to mean {model}" in sizing.notes[0]) == (model, precision, True)


@pytest.mark.parametrize("name", ["qwen3:9b", "qwen:32b", "llama3.1:3b"])
def test_no_other_version_stands_in_for_a_name(name):
    with pytest.raises(CensusError, match="give its Hub id"):
        size(name)


def test_the_options_may_ask_for_other_weights_than_the_name_means():
    assert (size("qwen3:8b", quant="Q8_0").precision, size("qwen3:8b", engine="vllm").precision) == ("Q8_0", "16-bit")


def test_ollama_gets_the_planned_file_and_context(tmp_path):
    plan = size("qwen3:8b", gpu="RTX 4090", context="16k", launcher="ollama").plan
    (create, start), modelfile = run(plan.command, tmp_path)
    source, context = modelfile.read_text().splitlines()
    assert source.startswith(f"FROM hf.co/{plan.weights_id}:")
    assert (source.endswith("Q4_K_M.gguf"), context) == (True, "PARAMETER num_ctx 16384")
    assert (create, start[:2]) == (["ollama", "create", start[2], "-f", modelfile.name], ["ollama", "run"])


def test_a_split_file_is_downloaded_and_joined_first(tmp_path):
    plan = size("qwen3:235b", gpu="M3 Ultra 256GB", launcher="ollama").plan
    (download, join, _, _), modelfile = run(plan.command, tmp_path)
    assert download[:3] == ["hf", "download", plan.weights_id]
    assert join[2] == download[-1] + "/" + download[3].removeprefix("--include=").replace("*", "00001")
    assert modelfile.read_text().startswith(f"FROM {join[3]}\n")


def test_fit_names_what_only_ollamas_server_reads_and_plans_for_no_option_that_it_lacks():
    found = scraper.fit("RTX 3060", dataset=shipped(), ram_gb=32, users=2, cache_bits=8, launcher="ollama")
    assert "OLLAMA_NUM_PARALLEL=2 OLLAMA_FLASH_ATTENTION=1 OLLAMA_KV_CACHE_TYPE=q8_0" in found.command_warnings[0]
    assert {(row.engine, row.cpu_moe_layers) for row in found.models} == {("llama.cpp", 0)}


@pytest.mark.parametrize("options", [{"engine": "vllm"}, {"cpu_moe_layers": 3}, {"text_only": True}])
def test_what_ollama_cant_do_is_refused(options):
    with pytest.raises(UsageError, match=r"(?i)ollama"):
        size_record(LLAMA_8B, gpu="RTX 4090", launcher="ollama", **options)


def test_on_windows_it_is_one_command_for_either_shell(monkeypatch):
    monkeypatch.setattr(shell, "IS_WINDOWS", True)
    command = size("qwen3:8b", gpu="RTX 4090", launcher="ollama").plan.command
    assert command.startswith('cmd /c "(echo FROM hf.co/')
    assert (command.count('"'), "& echo PARAMETER num_ctx 8192) > " in command) == (2, True)


def test_the_weights_are_by_default_the_best_that_fit():
    sizing = size("Qwen/Qwen3-8B", gpu="RTX 3060", launcher="ollama")
    assert (sizing.precision, sizing.plan.gpus) == ("Q8_0", 1)
