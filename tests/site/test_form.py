"""What is typed into the hardware's form is kept, and is either used or said not to be."""

import pytest

from tests.site.census import BASE, LLAMA_8B, STALE
from tests.site.driving import address, listed, settle, show, text, texts, visit

pytestmark = pytest.mark.browser


@pytest.fixture(autouse=True, params=[320, 1280])
def width(page, request):
    page.set_viewport_size({"width": request.param, "height": 700})


def test_the_count_and_the_ram_skip_a_mac_and_come_back_with_the_next_card(page, site):
    visit(page, site, model=LLAMA_8B, gpu="4090", gpus=8, ram_gb=64, price=2)
    device = page.get_by_role("combobox", name="Device")
    device.press("End")
    assert "× M" in text(page.locator(".verdict .figure"))
    assert [page.locator(f"[name={name}]").input_value() for name in ("gpus", "ram_gb")] == ["", ""]
    for key in ("ArrowUp", "Home", "ArrowDown", "ArrowDown"):
        device.press(key)
    assert "gpus=8&ram_gb=64&price=2" in address(page)


def test_a_price_waits_for_a_device(page, site):
    for choose in (
        lambda: page.get_by_role("combobox", name="Device").select_option("H100 SXM"),
        page.get_by_role("link", name="H100 SXM").click,
    ):
        visit(page, site, model=LLAMA_8B, price=7)
        assert "Your price is not in use until you choose a device" in text(page.locator(".workload"))
        assert "the one that you gave" not in text(page.locator("main"))
        choose()
        assert "An hour$7.00" in text(page.locator(".room"))
        assert "not in use" not in text(page.locator(".workload"))


def test_a_context_below_the_prompt_and_the_answer_is_said_to_be_unused(page, site):
    visit(page, site, model=LLAMA_8B, gpu="H100", input_tokens=6000, output_tokens=400)
    page.get_by_label("Context", exact=True).press_sequentially("4k")
    assert "The context is not in use, as the prompt and the answer need 6,400" in text(page.locator(".workload"))
    assert "--context" not in text(page.locator(".plan"))
    page.get_by_label("Prompt").fill("2000")
    assert "--max-model-len 4096" in text(page.locator(".command"))


def test_a_rate_and_the_users_replace_each_other(page, site):
    visit(page, site, model=LLAMA_8B, users=8)
    page.get_by_label("or requests a second").press_sequentially("300/min")
    assert address(page) == f"?model={LLAMA_8B}&rate=5"
    page.get_by_label("Users at once").press_sequentially("12")
    assert address(page) == f"?model={LLAMA_8B}&users=12"


def test_a_card_is_added_once_and_can_be_removed(page, site):
    visit(page, site, gpu="5090 + 5080")
    page.locator(f'[data-key="open {BASE}"]').click()
    settle(page)
    assert page.get_by_role("list", name="About the address").count() == 0
    page.get_by_text("Requests, targets, price").click()
    page.get_by_label("Another card").select_option("RTX 3090")
    page.get_by_role("button", name="Add", exact=True).dblclick()
    assert texts(page.locator(".cards li")) == ["RTX 5090×", "RTX 5080×", "RTX 3090×"]
    page.get_by_label("Remove RTX 5080").press("Enter")
    page.keyboard.press("Enter")
    assert page.get_by_role("combobox", name="Device").input_value() == "RTX 5090"
    show(page, gpu="cpu")
    assert BASE in listed(page)
    assert "gpus=" not in page.locator(f'[data-key="open {BASE}"]').get_attribute("href")


def test_a_comparison_warns_of_a_stale_record_and_a_copied_link_holds_until_it_changes(page, site, expect):
    visit(page, site, view="compare", compare=STALE)
    assert "WarningsStale: the last refresh" in text(page.locator(".comparison"))
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    for state in ({"view": "compare", "compare": STALE}, {"model": STALE}):
        show(page, **state)
        page.get_by_role("button", name="Share").click()
        expect(page.get_by_text("Link copied")).to_be_visible()
        page.get_by_label("Users at once").press("2")
        expect(page.get_by_text("Link copied")).to_be_hidden()
