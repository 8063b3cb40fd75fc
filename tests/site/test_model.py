"""A model's view and the comparison."""

import re

import pytest

import scraper
from scraper.dataset.overrides import Override
from tests.site import census as ids
from tests.site.census import BASE, DEEPSEEK, FALCON, GATED, GGUF, LLAMA_8B, LLAMA_70B, OVERRIDDEN, PHI
from tests.site.driving import OVERFLOW, address, is_on_screen, listed, settle, show, text, texts, visit
from tests.site.samples import dataset, estimate, model

pytestmark = pytest.mark.browser


def verdict(page):
    return text(page.locator(".verdict"))


def test_a_model_has_the_plan_of_size_and_a_command_to_copy(page, site, census, expect):
    record = next(record for record in census.models if record.id == DEEPSEEK)
    plan = scraper.size(record, gpu="h200", users=200, quant="best").plan
    visit(page, site, model=DEEPSEEK)
    page.get_by_role("link", name="H200 SXM").click()
    page.get_by_label("Users at once").fill("200")
    assert f"It takes {plan.gpus} × H200 SXM" in verdict(page)
    assert plan.engine == "vllm"
    assert fact(page, "Users that fit in memory, at 8K") == f"{plan.max_batch:,}"
    parts = page.locator(".gpu").first.locator("data").evaluate_all("all => all.map((one) => Number(one.value))")
    in_use = plan.sequences_per_gpu * plan.sequence_bytes_per_gpu
    sizes = [plan.weight_bytes_per_gpu, plan.overhead_bytes_per_gpu, in_use, plan.spare_bytes_per_gpu]
    assert parts[:4] == pytest.approx(sizes)
    assert "batch" not in text(page.locator(".workload")).lower() + verdict(page).lower()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_text("Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == plan.command


def test_a_plan_says_when_the_gpus_are_too_few_or_too_many_or_the_context_too_long(page, site):
    visit(page, site, model=LLAMA_70B, gpu="H100", gpus=1, quant="own")
    assert "It doesn't fit on the 1 that you gave" in verdict(page)
    show(page, model=LLAMA_8B, gpu="H100", gpus=4)
    assert "1 would do" in verdict(page)
    show(page, model=FALCON, gpu="H200", context="32k")
    assert "past the 2K tokens" in text(page.locator(".plan .notices"))
    assert page.locator(".command").count() == 0
    show(page, model=DEEPSEEK, gpu="M3 Ultra 512GB", quant="own")
    assert verdict(page).startswith("It doesn't start therellama.cpp doesn't load fp8 weights.As Q5_K_M it runs")
    show(page, model=GATED, gpu="H100")
    # 812 GB of weights are 11 times the 76.5 GB that vLLM may use, so two machines of eight.
    assert verdict(page).startswith("16 × H100 SXM for the weights aloneThe repository is gated")


def test_published_variants_have_their_sizes_and_can_be_chosen(page, site):
    visit(page, site, model=BASE, gpu="RTX 3060")
    rows = [texts(row.locator("th, td"))[:3] for row in page.locator('[aria-label="Weights"] tbody tr').all()]
    assert ["16-bit", "This repository", "13.5 GB"] in rows
    assert [row[::2] for row in rows if row[1] == GGUF] == [
        ["BF16", "13.5 GB"],
        ["Q8_0", "7.16 GB"],
        ["UD-Q4_K_XL", "4.3 GB"],
        ["Q4_K_M", "4.08 GB"],
        ["Q2_K", "2.53 GB"],
    ]
    assert ["int4 (awq)", ids.AWQ] in [row[:2] for row in rows]
    assert {row[1] for row in rows if row[2].endswith("hypothetical")} == {"Nowhere known"}
    page.get_by_role("link", name="UD-Q4_K_XL").click()
    assert text(page.locator(".command code")).startswith(f"llama-server -hf {GGUF}:UD-Q4_K_XL ")


def test_a_former_id_opens_the_model_and_its_history(page, site):
    visit(page, site, model="ACME/old-name")
    renamed, added = texts(page.locator(".history > li"))
    assert "Renamed from acme/old-name" in renamed
    assert re.search(r"[\d,.]+ → [\d,.]+", renamed)
    assert "Added" in added


def test_links_go_only_to_files_that_were_read(page, site):
    def links(model_id):
        visit(page, site, model=model_id)
        hrefs = page.locator(".sources a").evaluate_all("links => links.map((link) => link.href)")
        return [href.removeprefix(f"https://huggingface.co/{model_id}/").replace("a" * 40, "REV") for href in hrefs]

    assert links(LLAMA_8B) == ["blob/REV/config.json", "blob/REV/README.md?code=true#L1", "tree/REV"]
    assert links(GGUF) == links(GATED) == ["tree/REV"]


def test_the_memory_chart_has_a_legend_and_a_click_keeps_the_context(page, site):
    visit(page, site, model=LLAMA_8B, gpu="4090", context=5000)
    legend = texts(page.locator(".memory .legend > span"))
    assert legend == ["Weights", "Engine", "KV cache", "Usable memory", "At 5,000"]
    before = address(page)
    page.locator(".memory .plot").dblclick()
    page.keyboard.press("Enter")
    assert "GiB at" in text(page.locator(".memory .tooltip"))
    assert (address(page), page.get_by_label("Context", exact=True).input_value()) == (before, "5,000")


def compared(page, label):
    return texts(
        page.locator(".comparison tr", has=page.get_by_role("rowheader", name=label, exact=True)).locator("td")
    )


def test_up_to_four_models_compare_side_by_side(page, site, expect):
    visit(page, site)
    for name in (DEEPSEEK, LLAMA_70B, OVERRIDDEN, PHI):
        page.get_by_label(f"Compare {name}", exact=True).check()
    assert BASE in listed(page)
    expect(page.get_by_label(f"Compare {BASE}")).to_be_disabled()
    page.get_by_role("link", name="Compare 4").click()
    settle(page)
    assert compared(page, "Total parameters")[:3] == ["671B", "70.6B", "9B overridden"]
    page.get_by_label(f"Remove {LLAMA_70B}").click()
    assert compared(page, "Total parameters")[:2] == ["671B", "9B overridden"]


def test_a_comparison_has_one_workload_and_gives_the_reason_for_a_missing_line(page, site):
    visit(page, site, view="compare", compare=[LLAMA_8B, FALCON, GATED], gpu="H100", quant="int4")
    assert compared(page, "Context") == ["2K"] * 3
    assert compared(page, "Weights")[0].endswith("hypothetical")
    assert "gated" in compared(page, "Cache and state")[2]
    assert page.locator(".memory .curve").count() == page.locator(".memory .legend .line-key").count() == 2
    assert re.search(r"Llama-3.1-405B has no line: .*gated", text(page.locator(".memory .legend")))
    show(page, view="compare", compare=[LLAMA_8B, FALCON], context="32k")
    assert compared(page, "Context") == ["32K", "32K past its limit"]


def test_a_comparison_tells_the_limit_from_the_native_context(page, publish):
    extended = model("a/extended", 10**9, max_seq_length=40_960, context={"stated": 32_768, "line": 1})
    site = publish(dataset([extended, model("a/short", 10**9, max_seq_length=32_768)]))
    visit(page, site, view="compare", compare=["a/extended", "a/short"], context="40k")
    assert compared(page, "Context") == ["40K native 32K", "40K past its limit"]


def test_a_comparison_on_a_phone_keeps_its_names_in_view_and_can_be_shared(page, site, expect):
    page.set_viewport_size({"width": 320, "height": 640})
    visit(page, site, view="compare", compare=[ids.CODER, DEEPSEEK, ids.STALE, GATED], gpu="H100", context="256k")
    assert compared(page, "Type")[:3] == ["MoE hybrid", "MoE", "Dense"]
    spilling = (
        "cells => cells.filter((cell) => cell.scrollWidth > cell.clientWidth + 1).map((cell) => cell.textContent)"
    )
    assert (page.locator(".comparison :is(td, th)").evaluate_all(spilling), page.evaluate(OVERFLOW)) == ([], 0)
    box = page.get_by_label(f"Remove {GATED}").bounding_box()
    assert min(box["width"], box["height"]) >= 44
    heading = page.locator(".comparison .group th", has_text="Shape")
    heading.evaluate("(heading) => heading.scrollIntoView({ block: 'center' })")
    assert [is_on_screen(each) for each in [heading, *page.locator(".comparison thead th").all()]] == [True] * 5
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Share").click()
    expect(page.get_by_text("Link copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == page.url


def fact(page, label):
    return text(page.locator("dl > div", has=page.get_by_text(label, exact=True)).first.locator("dd"))


def test_an_overridden_record_has_one_size_and_its_fields_are_marked(page, publish):
    counted = model("a/b", 6_740_000_000, num_layers=32, hidden_size=4096)
    corrected = Override(id="a/b", parameters_billion=218, num_layers=80, license="mit").apply(counted)
    visit(page, publish(dataset([corrected])), model="a/b", gpu="H100")
    assert fact(page, "Weights") == "≈ 436 GB overridden"
    assert "436 GB" in verdict(page)
    assert "13.5" not in text(page.locator("main"))
    marked = [fact(page, label) for label in ("Layers", "Licence", "Hidden size")]
    assert marked == ["80 overridden", "mit overridden", "4,096"]
    show(page)
    assert text(page.locator("td.column-license")) == "mit overridden"


def test_a_count_names_the_file_that_its_shapes_came_from(page, publish):
    gguf = {"quantization": {"format": "gguf"}}
    borrowed = {"estimated": estimate(10**9), "base_model": {"id": "a/base", "total": 10**9}}
    sources = {
        "the GGUF header": model("a/header", 10**9, **gguf),
        "the base model's config": model("a/borrowed", 10**9, counts=borrowed, **gguf),
        "the config": model("a/both", 10**9, provenance={"origin": "hub", "config_file": "config.json"}, **gguf),
    }
    site = publish(dataset(list(sources.values())))
    for source, record in sources.items():
        visit(page, site, model=record.id)
        assert text(page.locator(".sources h3").first) == f"Counted from {source}headline"
