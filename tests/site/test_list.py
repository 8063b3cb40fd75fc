"""The front page in a browser: the hardware, the filters, folding, the address bar, a phone and the keyboard."""

import pytest

from tests.site import census as ids
from tests.site.census import AWQ, BASE, EXAONE, FALCON, GATED, GGUF, LLAMA_8B, LLAMA_70B, PHI, QWEN_7B, TINY
from tests.site.driving import (
    LISTED,
    PHONE,
    address,
    cell,
    is_on_screen,
    listed,
    load,
    query,
    row,
    show,
    survey,
    text,
    visit,
)

pytestmark = pytest.mark.browser


def test_choosing_a_device_filters_at_once_for_one_card(page, site):
    visit(page, site)
    assert LLAMA_70B in listed(page)
    page.get_by_label("Device").select_option("RTX 4090")
    assert {LLAMA_8B, PHI} <= set(listed(page))
    assert LLAMA_70B not in listed(page)
    assert "fit 1 × RTX 4090" in text(page.locator(".tally"))
    page.get_by_label("How many").fill("2")
    assert LLAMA_70B not in listed(page)
    assert "with no known download that fits" in text(page.locator(".tally"))
    page.get_by_label("or memory").fill("4 GB")
    assert address(page) == "?gpu_memory_gb=4&gpus=2"
    assert PHI not in listed(page)
    page.get_by_label("Show what doesn't fit").check()
    assert (cell(page, PHI, "weights"), cell(page, GATED, "weights")) == ("Too large", "Too large")


def test_a_row_has_the_best_precision_that_fits_and_published_ones_come_first(page, site):
    # At 2K this model's cache is 1.1 GB. Its Q6_K would be 5.5 GB, but nobody publishes one, and Q2_K is below 4 bits.
    for memory, expected in [(24, "Q8_0 7.16 GB"), (11, "Q8_0 7.16 GB"), (8.5, "UD-Q4_K_XL 4.3 GB")]:
        visit(page, site, gpu_memory_gb=memory, context="2k")
        assert cell(page, BASE, "weights") == f"{expected} from {GGUF}"
    show(page, gpu_memory_gb=5, context="2k")
    assert BASE not in listed(page)
    show(page, gpu="M4 Max 36GB")
    assert PHI not in listed(page)
    show(page, gpu="M4 Max 36GB", quant="Q8_0")
    assert cell(page, PHI, "weights").startswith("Q8_0 ≈")
    assert cell(page, PHI, "weights").endswith("GB hypothetical")
    show(page, gpu="H100", quant="bf16")
    assert cell(page, PHI, "weights").startswith("16-bit")
    show(page, gpu="4090", quant="published")
    assert PHI not in listed(page)
    page.locator(f'[data-key="open {BASE}"]').click()
    listed(page)
    assert text(page.locator(".verdict .figure")) == "It fits 1 × RTX 4090"


def test_numbers_are_read_as_meant_or_refused(page, site):
    for label, typed, expected in [
        ("Context", "32k", "?context=32k"),
        ("Context", "131,072", "?context=131072"),
        ("Context", "1M", "?context=1m"),
        ("Size from", "1T", "?min=1000"),
        ("Size from", "70", "?min=70"),
        ("Size to", "500M", "?max=0.5"),
    ]:
        visit(page, site)
        page.get_by_label(label, exact=True).press_sequentially(typed)
        assert (address(page), page.get_by_label(label, exact=True).input_value()) == (expected, typed)
    assert listed(page) == [TINY]
    for label, typed in [("Context", "32kb"), ("Context", "1.5"), ("Size to", "7 big"), ("Users at once", "-2")]:
        show(page)
        field = page.get_by_label(label, exact=True)
        field.fill(typed[:-1])
        field.fill(typed)
        assert f"“{typed}” is not in use" in page.inner_text("main")
        assert (address(page), field.get_attribute("aria-invalid")) == ("", "true")
        field.fill("")


def test_there_is_one_context_and_the_model_must_support_it(page, site):
    visit(page, site, gpu="H200")
    assert cell(page, FALCON, "weights").endswith("at 2K")
    show(page, gpu="H200", context=32_768)
    assert FALCON not in listed(page)
    show(page, context=32_768)
    assert FALCON not in listed(page)
    # This model's cache is 524 kB a token: 67 GB at 128,000.
    show(page, gpu="4090", min_context=128_000)
    assert page.get_by_label("Context", exact=True).input_value() == "128,000"
    assert BASE not in listed(page)
    assert TINY in listed(page)


def test_four_bits_are_never_below_a_real_checkpoint(page, site):
    for state in ({"weight_bits": 4}, {"quant": "AWQ"}, {"quant": "4bit"}):
        visit(page, site, gpu="RTX 4090", misfits="shown", **state)
        assert cell(page, EXAONE, "weights") == "Too large"
        show(page, gpu="RTX 5090", **state)
        assert cell(page, EXAONE, "weights") == "int4 (awq) 21.8 GB"


def test_no_setting_is_hidden_or_survives_clearing(page, site):
    visit(page, site, gpu="4090", quant="int4", users=4, cache_bits=8, gpus=2, context="4k", license="mit", q="phi")
    page.get_by_label("Device").select_option("")
    assert page.get_by_label("Precision").is_visible()
    assert "not in use until you choose a device" in text(page.locator(".workload"))
    weights = cell(page, PHI, "weights")
    page.get_by_role("link", name="Clear filters").click()
    assert address(page) == "?gpus=2&context=4k&users=4&quant=int4&cache_bits=8"
    page.get_by_role("link", name="Clear hardware").click()
    assert (address(page), cell(page, PHI, "weights")) == ("", weights)


def test_several_licences_and_publishers(page, site):
    visit(page, site)
    page.get_by_text("Licences: Any").click()
    page.get_by_label("apache-2.0").check()
    page.get_by_role("group", name="Licences").get_by_label("mit").check()
    assert set(listed(page)) == {FALCON, ids.CODER, QWEN_7B, PHI, ids.DEEPSEEK}
    page.get_by_text("Publishers: Any").click()
    for publisher in ("microsoft", "tiiuae"):
        page.get_by_role("group", name="Publishers").get_by_label(publisher).check()
    assert address(page) == "?publisher=microsoft&publisher=tiiuae&license=apache-2.0&license=mit"
    load(page, site + address(page))
    assert listed(page) == [FALCON, PHI]


def test_the_other_filters_and_orders_of_the_first_release(page, site):
    visit(page, site)
    firsts = {
        "kind=moe&sort=total": ids.GPT_OSS,
        "min=30&max=50": FALCON,
        "since=2025-12-01": AWQ,
        "sort=name": ids.OVERRIDDEN,
        "sort=context": FALCON,
        "q=gemma3": ids.WINDOWED,
        "gpu=H200+SXM&gpus=8&batch=4&sort=-gpus&quant=own&kind=moe&min=500": ids.DEEPSEEK,
    }
    assert {state: rows[0] for state, rows in survey(page, list(firsts), LISTED).items()} == firsts
    assert page.get_by_label("Users at once").input_value() == "4"


def test_a_search_finds_what_people_type_and_the_best_match_first(page, site):
    visit(page, site)
    wanted = {
        "llama3.1:70b": LLAMA_70B,
        "llama3.1:8b-q4_K_M": LLAMA_8B,
        "phi4": PHI,
        "qwen-3 coder": ids.CODER,
        "qwen 7b": QWEN_7B,
        "gptoss": ids.GPT_OSS,
        "seven awq": AWQ,
        "acme/old-name": ids.RENAMED,
        f"https://huggingface.co/{LLAMA_8B}/tree/main?x=1": LLAMA_8B,
        f"hf.co/{GGUF}:Q4_K_M": GGUF,
    }
    found = survey(page, [query(q=words) for words in wanted], LISTED)
    assert [rows[:1] for rows in found.values()] == [[first] for first in wanted.values()]
    assert found["q=qwen+7b"] == [QWEN_7B]


def test_a_copy_folds_unless_it_outranks_its_base(page, site):
    visit(page, site)
    assert not {AWQ, GGUF} & set(listed(page))
    row(page, BASE).get_by_role("button", name="2 quantised").click()
    assert {AWQ, GGUF} <= set(listed(page))
    assert cell(page, GGUF, "weights") == "2.53 GB to 13.5 GB"
    row(page, BASE).get_by_role("button", name="2 quantised").click()
    for order in ("-downloads", "-created"):
        show(page, sort=order)
        assert listed(page)[0] == AWQ
        assert GGUF not in listed(page)


def test_the_address_is_read_as_the_command_line_would_or_gets_a_notice(page, site):
    visit(page, site, gpu="H100", publisher="qwen", license="APACHE-2.0", compare=PHI.upper(), kind="Dense")
    assert (listed(page), page.get_by_label("Device").input_value()) == ([QWEN_7B], "H100 SXM")
    assert page.locator(".notices").count() == 0
    page.get_by_label(f"Remove {PHI}").click()
    assert "compare" not in address(page)
    show(page, gpu="m4 max", gpu_memory_gb=64)
    assert page.get_by_label("Device").input_value() == "M4 Max 64GB"
    for key, value in {"gpu": "RTX 6000", "context": "long", "publisher": "nobody", "sort": "odd", "gpus": "0"}.items():
        show(page, **{key: value})
        assert value in text(page.locator(".notices"))


def test_a_caveat_travels_with_its_figure(page, site):
    visit(page, site)
    assert cell(page, ids.OVERRIDDEN, "total") == "9B overridden"
    assert cell(page, ids.STALE, "total").endswith("stale")
    assert cell(page, ids.STALE, "weights").startswith("≈")
    assert cell(page, PHI, "weights").startswith("≈")
    assert (cell(page, BASE, "weights"), cell(page, GATED, "cache")) == ("13.5 GB", "unknown")
    assert "partial" in text(page.locator(".results > .notice"))
    show(page, gpu="H100", misfits="shown")
    assert cell(page, ids.STALE, "weights").endswith("stale")
    assert cell(page, ids.OVERRIDDEN, "weights") == "Memory unknown"


def test_a_phone_has_the_count_and_the_answer_beside_the_name(page, site):
    page.set_viewport_size(PHONE)
    visit(page, site, gpu="4090")
    page.evaluate("scrollTo(0, 0)")
    first = row(page, listed(page)[0])
    for part in (page.locator(".tally strong"), first.locator("a"), first.locator(".column-weights")):
        box = part.bounding_box()
        assert box["x"] + box["width"] <= PHONE["width"]
        assert box["y"] + box["height"] <= PHONE["height"]
    page.get_by_label("Order").select_option("By downloads")
    assert row(page, AWQ).locator(".column-downloads").is_visible()
    show(page, compare=[ids.CODER, ids.QWEN_397B, LLAMA_8B, LLAMA_70B])
    chips = page.locator(".tray li span")
    assert chips.all_text_contents() == ["Qwen3-Coder-80B", "Qwen3.5-397B-A17B", "Llama-3.1-8B", "Llama-3.1-70B"]
    assert not any(chips.evaluate_all("chips => chips.map((chip) => chip.scrollWidth > chip.clientWidth)"))


def test_a_small_phone_has_a_model_on_the_first_screen_and_sorts_both_ways(page, site):
    page.set_viewport_size({"width": 360, "height": 640})
    for state in ({}, {"gpu": "4090", "users": 2}):
        load(page, f"{site}?{query(**state)}")
        assert is_on_screen(page.locator(".models tbody a").first)
    assert not page.get_by_label("Users at once").is_visible()
    page.get_by_role("button", name="(1 set)").click()
    page.get_by_label("Users at once").fill("")
    page.get_by_role("button", name="Sort ascending").click()
    assert (address(page), listed(page)[0]) == ("?gpu=RTX+4090&sort=recommended", TINY)
    page.get_by_role("button", name="Sort descending").click()
    assert listed(page)[-1] == TINY


def test_the_chart_opens_a_model_by_keyboard(page, site):
    visit(page, site)
    assert text(page.locator(".scatter .legend")).startswith("DenseMoE")
    page.locator(".scatter .plot").focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    assert address(page) == f"?model={TINY}"
