"""The first sentence of a report is true by itself."""

import io

import pytest
from rich.console import Console

import scraper
from scraper.cli.views.compare import render_comparison
from scraper.cli.views.size import render_sizing
from tests.plan.samples import DEEPSEEK_V3, LLAMA_8B, LLAMA_70B, QWEN_7B, size_record
from tests.site.samples import dataset


def text_of(report):
    console = Console(file=io.StringIO(), width=100)
    console.print(report, crop=False)
    return " ".join(console.file.getvalue().split())


def sized(record, **options):
    return text_of(render_sizing(size_record(record, **options), flops=False))


def compared(record, *gpus, **options):
    return text_of(render_comparison(scraper.compare(record, gpus, dataset=dataset([record]), **options)))


@pytest.mark.parametrize(
    ("options", "opening"),
    [
        ({"users": 200, "min_speed": 500}, "No number of H100 SXM GPUs lets acme/model give 500 tokens a second"),
        ({"rate": 5, "max_ttft": "1ms"}, "No number of H100 SXM GPUs"),
        ({"gpus": 1, "users": 20, "min_speed": 150}, "No, acme/model on 1 x H100 SXM (vLLM) can't give 150"),
        ({"gpus": 1, "rate": 500}, "No, acme/model can't keep up with 500 requests a second of 1,024 tokens in"),
        ({"gpus": 1, "rate": 500, "min_speed": 1}, "No, acme/model can't keep up"),
        ({"gpus": 1, "users": 500}, "No, acme/model does not fit"),
        ({"context": "1m"}, "No, acme/model won't start"),
        ({"rate": 5}, "acme/model keeps up with 5 requests a second of 1,024 tokens in and 256 out on 1 x H100"),
    ],
)
def test_a_report_starts_with_no_if_that_is_the_answer(options, opening):
    assert sized(LLAMA_8B, gpu="h100", **options).startswith(opening)


def test_a_target_that_is_met_names_the_request_that_was_timed():
    report = sized(LLAMA_8B, gpu="h100", users=8, context="32k", min_speed=60, max_ttft=1)
    first = report.partition(". ")[0]
    assert "requests of 1,024 tokens in and 256 out" in first
    assert "32,768" not in first
    assert "not enough for prompts that fill the context. If yours do, add --input-tokens 32512." in report


def test_a_yes_carries_its_conditions():
    assert "once you have made its int4 weights" in sized(LLAMA_8B, gpu="h100", quant="int4").partition(". ")[0]
    assert ", but at only " in sized(LLAMA_70B, gpu="L4", users=50).partition(" tokens a second")[0]
    assert "It leaves 1 of your 3 GPUs idle" in sized(QWEN_7B, gpu="T4", gpus=3)


def test_a_comparison_leads_with_reading_speed_and_folds_the_rest():
    report = compared(LLAMA_70B, "RTX 3090", "L4", "H200", users=200)
    assert report.startswith("Of these plans, 8 x H200 SXM is the cheapest")
    assert "- L4, RTX 3090: Under 10 tokens a second" in report
    assert report.count("RTX 3090") == 1


@pytest.mark.parametrize(
    ("cheaper", "load"),
    [
        ("RTX 3090", {"rate": 10, "input_tokens": 6000, "output_tokens": 400}),  # more than one machine of them
        ("L4", {"input_tokens": 60_000}),  # 10^15 FLOPs and more, at 121 TFLOPS
    ],
)
def test_a_comparison_leads_with_a_practical_plan_and_marks_a_cheaper_one(cheaper, load):
    report = compared(LLAMA_8B, cheaper, "B200", **load)
    assert "B200 HGX is the cheapest practical one that serves" in report.partition(". ")[0]
    assert f"{cheaper} !" in report


def test_a_wait_that_was_asked_for_is_practical():
    report = compared(LLAMA_8B, "L4", "B200", input_tokens=60_000, max_ttft=300)
    assert "L4 is the cheapest that serves" in report.partition(". ")[0]


def test_a_comparison_in_which_nothing_meets_the_targets_says_so_first():
    assert compared(LLAMA_70B, "H100", "H200", users=200, min_speed=900).startswith("None of these GPUs serves")


def test_gpus_that_are_too_old_share_one_line():
    report = compared(DEEPSEEK_V3, "T4", "V100", "RTX 2080 Ti", "H200", engine="vllm")
    assert report.count("needs compute capability") == 1
