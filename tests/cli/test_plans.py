"""`size --gpu` and `fit` as a person runs them."""

import json
import shlex

import pytest

import scraper
from scraper.common.quantities import read_tokens
from scraper.machine.detect import Machine
from scraper.machine.gpu_tools import DetectedGpu
from tests.samples import lay_out, llama, model

LONG = {"max_position_embeddings": 32_768, "num_key_value_heads": 8}
MIXTURE = llama(model_type="mixtral", num_local_experts=2, num_experts_per_tok=1, **LONG)


def licensed(*names):
    return f"---\nlicense: [{', '.join(names)}]\n---\n# A model\n"


@pytest.fixture
def census(project, monkeypatch):
    models = (
        model("acme/short-7b", card=licensed("mit")),
        model("acme/long-6b", llama(**LONG), licensed("gemma", "mit")),
        model("other/long-6b-tuned", llama(**LONG), licensed("apache-2.0")),
        model("acme/huge-47b", llama(num_hidden_layers=256, **LONG)),
        model("other/mixture-10b", MIXTURE),
    )
    project.run("--from-dir", lay_out(project.folder / "models", *models))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    return project


def listed(census, *options):
    return json.loads(census.run("fit", "--gpu", "RTX 3090", "--gpus", 2, "--json", *options).out)


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ((), ["mixture-10b", "short-7b", "long-6b", "long-6b-tuned"]),
        (("--context", "32k"), ["mixture-10b", "long-6b", "long-6b-tuned"]),
        (("--quant", "q4_k_m", "--publisher", "ACME"), ["huge-47b", "short-7b", "long-6b"]),
        (("--license", "MIT"), ["short-7b", "long-6b"]),
        (("--licence", "gemma,apache-2.0"), ["long-6b", "long-6b-tuned"]),
        (("--kind", "moe"), ["mixture-10b"]),
        (("--users", 500), []),
    ],
)
def test_fit_lists_what_runs_largest_first(census, options, names):
    found = listed(census, *options, "--sort", "size", *(() if "--quant" in options else ("--quant", "published")))
    assert [row["id"].partition("/")[2] for row in found["models"]] == names
    assert sum(found["left_out"].values()) == 5 - len(names)


@pytest.mark.parametrize("options", [("--users", 3), ("--quant", "Q8_0"), ("--tp", 1, "--quant", "int4")])
def test_fit_and_size_give_one_answer(census, options):
    rows = listed(census, *options)["models"]
    assert rows
    for row in rows:
        plan = json.loads(census.run("size", row["id"], "--gpu", "rtx3090", "--gpus", 2, "--json", *options).out)[
            "plan"
        ]
        shared = row.keys() & plan.keys()
        assert {key: row[key] for key in shared} == {key: plan[key] for key in shared}


def test_fit_prints_for_a_person_and_needs_only_a_memory_size(census):
    lines = census.run("fit", "--gpu-memory-gb", 24, "--context", "16k").out.splitlines()
    assert lines[0] == "3 models run on 1 x custom GPU for 1 user at 16,384 tokens."
    assert "acme/long-6b 5.93B unknown 16-bit ! unknown 32k gemma + vLLM" in [" ".join(line.split()) for line in lines]
    assert "Left out: 1 too large, 1 with a limit below the context." in lines
    sizing = scraper.size("acme/long-6b", gpu_memory_gb=24)
    assert (sizing.fit.fits, sizing.bounds) == (True, None)
    assert "bandwidth" in sizing.unknown["bounds"]


def test_a_printed_command_can_be_pasted_and_names_a_folder(census):
    folder = lay_out(census.folder, model(f"it's a {'very ' * 20}long name")) / f"it's a {'very ' * 20}long name"
    command = census.run("size", folder, "--gpu", "h100").out.split("\n\n")[1]
    assert shlex.split(command.replace("\\\n", ""))[:5] == ["vllm", "serve", str(folder), "--max-model-len", "4096"]


def test_flops_follow_a_plan_only_when_asked_for(census):
    assert "GEMMs in" not in census.run("size", "acme/long-6b", "--gpu", "h100").out
    assert "GEMMs in" in census.run("size", "acme/long-6b", "--gpu", "h100", "--flops").out


def test_an_override_is_never_shown_over_the_configs_plan(census):
    census.override({"id": "acme/short-7b", "parameters_billion": 218})
    census.run("--from-dir", census.folder / "models")
    assert census.run("size", "acme/short-7b", "--gpu", "h100").out.startswith("acme/short-7b needs at least 8 x H100")
    assert "acme/short-7b" not in census.run("fit", "--gpu", "h100").out


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (("size", "acme/long-6b", "--gpu", "h100", "--tp", 3), 2, "must divide the 32 attention heads"),
        (("size", "acme/long-6b", "--tp", 2), 2, "needs a GPU"),
        (("size", "acme/long-6b", "--context", "32kb"), 2, "32k or 1M"),
        (("size", "acme/long-6b", "--gpu", "h100", "--utilization", 90), 2, "such as 0.9"),
        (("size", "acme/long-6b", "--gpu", "h100", "--engine", "tgi"), 2, "vllm or llama.cpp"),
        (("size", "acme/lnog-6b"), 1, "Did you mean acme/long-6b?"),
        (("size", "Huge 74B"), 2, "Did you mean acme/huge-47b?"),
        (("fit", "--gpu", "h100", "--quant", "q9"), 2, "Q4_K_M"),
        (("fit", "--gpu", "h100", "--kind", "vision"), 2, "dense or moe"),
    ],
)
def test_a_mistake_is_named(census, arguments, code, message):
    assert message in census.run(*arguments, expect=code).err


@pytest.mark.parametrize(
    ("text", "tokens"), [("32k", 32_768), (" 128 K", 131_072), ("1M", 1_048_576), ("1.5k", 1536), ("131,072", 131_072)]
)
def test_contexts_as_people_write_them(text, tokens):
    assert read_tokens(text, "--context") == tokens


def test_the_answer_begins_with_a_format_that_will_not_load(census):
    report = " ".join(
        census.run("size", "acme/long-6b", "--gpu", "V100", "--quant", "fp8", "--engine", "vllm").out.split()
    )
    assert report.startswith("No, acme/long-6b won't start on 1 x V100")
    assert "vLLM needs compute capability 7.5" in report
    assert "By memory alone, it fits" in report


def test_a_mac_or_an_engine_in_any_case_settles_what_bf16_means(census):
    def command(*options):
        return json.loads(census.run("size", "acme/long-6b", "--quant", "bf16", "--json", *options).out)["plan"][
            "command"
        ]

    assert command("--gpu", "h100").startswith("vllm serve acme/long-6b ")
    assert command("--gpu", "h100", "--engine", "vLLM").startswith("vllm serve acme/long-6b ")
    assert command("--gpu", "M4 Max").startswith("llama-server --model ./long-6b-BF16.gguf ")


def test_replicas_are_told_to_keep_to_their_own_gpus(census):
    notes = scraper.size("acme/long-6b", gpu="h100", gpus=2, users=2, quant="Q4_K_M").notes
    assert any("2 times" in note and "CUDA_VISIBLE_DEVICES" in note for note in notes)


def test_fit_tells_an_invalid_layout_from_a_format_that_will_not_load(census):
    assert scraper.fit("h200", tp=3).left_out == {"invalid_layout": 5}  # each has 32 heads
    assert "5 for which that layout is invalid" in census.run("fit", "--gpu", "h200", "--tp", 3).out


def test_values_are_read_as_people_type_them(census):
    typed = ("--gpu", "2x4090", "--users", "1k", "--utilization", "90%", "--cache-bits", "fp8", "--engine", "llamacpp")
    plain = (
        "--gpu",
        "RTX 4090",
        "--gpus",
        2,
        "--users",
        1000,
        "--utilization",
        0.9,
        "--cache-bits",
        8,
        "--engine",
        "llama.cpp",
    )
    answers = [
        census.run("size", *arguments, "--json").out
        for arguments in (
            ("acme/long-6b:Q4_K_M", *typed),
            ("acme/long-6b", "--quant", "4bit", *typed),
            ("acme/long-6b", "--quant", "Q4_K_M", *plain),
        )
    ]
    assert len(set(answers)) == 1


@pytest.mark.parametrize("command", [("size", "acme/long-6b"), ("fit",)])
def test_an_option_given_twice_with_different_values_is_refused(census, command):
    error = census.run(*command, "--gpu", "5080", "--gpu", "5090", expect=2).err
    assert ("+" in error, "compare" in error) == (True, True)
    assert "--users" in census.run(*command, "--gpu", "5090", "--users", 2, "--batch", 3, expect=2).err
    assert census.run(*command, "--gpu", "5090", "--context", "4k", "--context", "4096").code == 0


def test_a_name_with_one_match_is_used_and_the_report_says_so(census):
    report = " ".join(census.run("size", "Huge 47B").out.split())
    assert "'Huge 47B' is taken to mean acme/huge-47b" in report
    assert scraper.size("long-6b").id == "acme/long-6b"
    assert "Did you mean" in census.run("size", "long", expect=1).err


def test_fit_shows_some_rows_counts_the_rest_and_ends_with_a_command(census):
    lines = census.run("fit", "--gpu", "h100", "--limit", 2).out.splitlines()
    assert "There are 3 more; --limit 0 shows all." in lines
    assert lines[-1].startswith(f"  vllm serve {lines[3].split()[0]} ")


def test_a_bare_fit_plans_for_this_machine_and_says_what_it_found(census, monkeypatch, caplog):
    found = Machine((DetectedGpu("NVIDIA GeForce RTX 4090", "nvidia", 24_564 * 2**20),), 64 * 2**30, cores=2)
    monkeypatch.setattr("scraper.machine.detect.detect_machine", lambda: found)
    assert "on 1 x RTX 4090 with 64 GB of RAM" in census.run("fit").out
    assert "RTX 4090" in caplog.text
    assert scraper.size("acme/long-6b", gpu="cpu").hardware == "the CPU with 64 GB of RAM"
    detected, two, eight = (scraper.size("acme/long-6b", gpu="cpu", cpu_cores=cores).speed for cores in (None, 2, 8))
    assert detected == two != eight


def test_a_miss_shows_the_one_sum_that_decided(census):
    report = census.run("size", "acme/long-6b", "--gpu", "RTX 4060", "--gpus", 1).out
    assert ("GiB short" in report, "Headroom" in report) == (True, False)


def test_compare_has_a_row_for_each_gpu_and_marks_typical_prices(census):
    rows = census.run(
        "compare", "acme/long-6b", "--gpu", "h100", "--gpu", "l4", "--price", "H100=0.10"
    ).out.splitlines()
    first, second = (row for row in rows if row.startswith(("H100", "L4")))
    assert (first.startswith("H100"), "$0.10 " in first, "*" in first, "*" in second) == (True, True, False, True)
    assert "--price" in census.run("compare", "acme/long-6b", "--price", "2.50", expect=2).err


def test_a_loaded_dataset_serves_size_too(census):
    assert scraper.size("acme/long-6b", dataset=scraper.load_dataset()).id == "acme/long-6b"


def test_fit_does_not_call_an_unknown_speed_slow(census):
    assert "--gpu-bandwidth-gbs" in census.run("fit", "--gpu-memory-gb", 24, "--min-speed", 20, expect=2).err
