"""Searches as people type them, and filters on values that some models lack."""

import pytest

from tests.site.driving import LISTED, address, listed, query, row, survey, text, texts, visit
from tests.site.samples import dataset, model, quantised

pytestmark = pytest.mark.browser

CODER, CODER_AWQ, CODESTRAL = "Qwen/Qwen3-Coder-30B-Instruct", "Qwen/Qwen3-Coder-30B-AWQ", "mistralai/Codestral-22B"
GEMMA, GEMMA_IT, QWEN, QWEN_BASE = "google/gemma-4-4b", "google/gemma-4-4b-it", "Qwen/Qwen3-8B", "Qwen/Qwen3-8B-Base"
VISION, GGUF = "Qwen/Qwen3-VL-4B-Thinking", "press/phi-4-GGUF"


@pytest.fixture(scope="module")
def site(publish):
    variants = [{"name": name, "bytes": 10**10, "files": ["a.gguf"]} for name in ("UD-Q4_K_XL", "Q8_0")]
    copies = [{"id": "press/Qwen3-8B-GGUF", "format": "gguf", "variants": variants[:1]}]
    chat, base = {"conversational": True, "tool_calling": False}, {"conversational": False, "tool_calling": False}
    sighted = {"input_modalities": ["text", "image"]}
    return publish(
        dataset(
            [
                model(CODER, 30 * 10**9, 3 * 10**9, created_at="2026-02-01", tuned_for_code=True, **chat),
                quantised(CODER_AWQ, "Qwen/Qwen3-Coder-30B", 30 * 10**9),
                model(CODESTRAL, 22 * 10**9, created_at="2024-05-01", tuned_for_code=True, **chat),
                model(GEMMA, 4 * 10**9, **base),
                model(GEMMA_IT, 4 * 10**9, commercial_use="conditional", **chat, **sighted),
                model(VISION, 4 * 10**9, reasoning=True, commercial_use="no", **chat, **sighted),
                model(QWEN, 8 * 10**9, copies=copies, conversational=True, tool_calling=True, commercial_use="yes"),
                model(QWEN_BASE, 8 * 10**9, **base),
                model(GGUF, 14 * 10**9, quantization={"format": "gguf"}, variants=variants),
            ]
        )
    )


def test_a_word_that_describes_models_finds_just_those(page, site):
    wanted = {
        **dict.fromkeys(["4-bit", "4bit", "4 bit models", "int4"], frozenset({CODER_AWQ, GGUF, QWEN})),
        "qwen3 coder 4bit": {CODER_AWQ},
        "q4_k_m": {GGUF, QWEN},
        "8-bit": {GGUF},
        "gguf": {GGUF, QWEN},
        "chat": {CODER, CODESTRAL, GEMMA_IT, QWEN, VISION},
        "gemma 4 instruct": {GEMMA_IT},
        "base": {GEMMA, QWEN_BASE},
        "LLM for coding": {CODER, CODESTRAL, QWEN},
        "vision": {GEMMA_IT, VISION},
        "tools": {QWEN},
        "commercial": {GEMMA_IT, QWEN},
        "vision reasoning": {VISION},
        "moe": {CODER},
        "3-bit": set(),
        "llama chat": set(),
    }
    visit(page, site)
    found = survey(page, [query(q=words, copies="unfolded") for words in wanted], LISTED)
    assert dict(zip(wanted, map(set, found.values()), strict=True)) == wanted


def test_a_row_is_marked_and_filtered_by_what_its_record_says(page, site):
    visit(page, site)
    marks = {name: texts(row(page, name).locator(".abilities")) for name in (VISION, GEMMA, GEMMA_IT, QWEN, GGUF)}
    assert marks == {
        VISION: ["chat · reasoning · vision · non-commercial"],
        GEMMA: ["base model"],
        GEMMA_IT: ["chat · vision · commercial with conditions"],
        QWEN: ["chat · tools · commercial"],
        GGUF: [],
    }
    page.get_by_label("Task").press("v")
    assert set(listed(page)) == {GEMMA_IT, VISION}
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    assert (address(page), listed(page)) == ("?task=vision&commercial=yes", [GEMMA_IT])


def test_a_year_is_typed_key_by_key(page, site):
    visit(page, site)
    page.get_by_label("Created since").press_sequentially("01152026")
    assert (address(page), listed(page)) == ("?since=2026-01-15", [CODER])


def test_a_description_that_no_match_meets_is_set_aside_in_words(page, site):
    visit(page, site, q="4-bit coding 22b")
    assert listed(page) == [CODESTRAL]
    assert "No match is known to be “4-bit”" in text(page.locator(".tally"))


def test_the_precision_is_given_up_before_the_purpose(page, site):
    visit(page, site, q="qwen3 4bit vision")
    assert listed(page) == [VISION]


def test_a_filter_counts_the_models_that_it_cannot_decide_and_can_show_them(page, site):
    visit(page, site, since="2026-01-01", copies="unfolded")
    assert listed(page) == [CODER]
    assert "A filter leaves out 7 models whose creation date is unknown." in text(page.locator(".tally"))
    page.get_by_label("Include unknown").check()
    assert len(listed(page)) == 8
    assert CODESTRAL not in listed(page)
