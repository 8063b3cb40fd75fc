"""A long list: its pages, the reader's place in it, and the keyboard's focus."""

import pytest

from tests.site.driving import address, focused, is_on_screen, listed, load, row, settle, show, texts, visit
from tests.site.samples import dataset, model, quantised

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def long_site(publish):
    """63 pages, where one model in 100 has a licence."""
    same = {"memory": {"cache": None}}
    models = [
        model(f"p/m{n}", 10**9, license=None if n % 100 else "mit", downloads=9000 - n, **same) for n in range(3150)
    ]
    return publish(dataset([*models, *(quantised(f"press{n}/m3-AWQ", "p/m3", 10**9) for n in range(3))]))


def test_many_pages_are_quick_to_reach_by_keyboard_and_stable(page, long_site):
    visit(page, long_site)
    page.get_by_label("Search").focus()
    for _ in range(18):
        if focused(page) != "above Next":
            page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    assert (address(page), focused(page), listed(page)[0]) == ("?page=3", "above Next", "p/m100")
    page.keyboard.press("Shift+Tab")
    page.keyboard.type("63\n")
    assert (address(page), listed(page)[-1]) == ("?page=63", "p/m3149")

    show(page)
    page.get_by_role("button", name="3 quantised").click()
    assert (len(listed(page)), listed(page)[-1]) == (53, "p/m49")
    page.get_by_role("button", name="Next").last.click()
    assert listed(page)[0] == "p/m50"

    for back in (page.go_back, page.get_by_role("link", name="All models").click):
        page.get_by_role("link", name="p/m90").press("Enter")
        settle(page)
        back()
        page.wait_for_selector(".models")
        assert (address(page), focused(page)) == ("?page=2", "open p/m90")
        assert 0 < row(page, "p/m90").bounding_box()["y"] < 900


def test_a_column_that_is_nearly_all_empty_is_hidden(page, long_site):
    visit(page, long_site)
    headings = page.locator(".models thead th").all_text_contents()
    assert ("Downloads" in headings, "Licence" in headings, "Created" in headings) == (True, False, False)


def test_a_page_number_is_typed_whole(page, long_site):
    visit(page, long_site)
    for box, typed, expected in [(0, "42", 42), (1, "17", 17), (0, "900", 63), (0, "x", 63)]:
        page.get_by_label("Page", exact=True).nth(box).focus()
        page.keyboard.press("Control+A")
        page.keyboard.type(f"{typed}\n")
        assert (address(page), focused(page)) == (f"?page={expected}", "above Page")
        assert page.get_by_label("Page", exact=True).first.input_value() == str(expected)


@pytest.fixture(scope="module")
def wide_site(publish):
    """630 publishers with a model each, from 63B down to 0.1B."""
    return publish(dataset([model(f"lab{n}/m", n * 10**8) for n in range(1, 631)]))


def test_a_publisher_is_found_by_typing(page, wide_site):
    visit(page, wide_site)
    page.get_by_text("Publishers: Any").press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.type("B62")
    assert texts(page.locator(".choices .check:visible span")) == ["lab62", *(f"lab{n}" for n in range(620, 630))]
    page.keyboard.type("7\n")
    assert (listed(page), focused(page)) == (["lab627/m"], "Find publishers")


def test_a_reload_keeps_the_place_in_the_list(page, wide_site):
    load(page, f"{wide_site}?gpu=H100&page=2")
    page.evaluate("scrollTo(0, 1200)")
    page.reload()
    settle(page)
    assert (address(page), page.evaluate("scrollY")) == ("?gpu=H100&page=2", 1200)


def test_back_keeps_the_place_in_the_list_after_a_reload(page, wide_site):
    page.set_viewport_size({"width": 320, "height": 640})
    load(page, f"{wide_site}?gpu=H100&page=2")
    page.evaluate("scrollTo(0, 1200)")
    page.locator(".models tbody a").nth(20).evaluate("(link) => link.click()")
    page.reload()
    settle(page)
    page.go_back()
    assert len(listed(page)) == 50
    assert (address(page), page.evaluate("scrollY")) == ("?gpu=H100&page=2", 1200)


def test_the_way_back_leads_to_the_model_whatever_hardware_was_chosen_on_its_page(page, wide_site):
    for start, name, is_listed in [(12, "lab40/m", True), (2, "lab540/m", False)]:
        load(page, f"{wide_site}?quant=own&page={start}")
        page.get_by_role("link", name=name).click()
        page.get_by_role("combobox", name="Device").select_option("RTX 4090")
        page.get_by_role("link", name="All models").click()
        assert (name in listed(page)) == is_listed
        if is_listed:
            assert focused(page) == f"open {name}"
            assert is_on_screen(page.locator(":focus"))
        else:
            assert "page=" not in address(page)


def test_the_focus_moves_next_door_when_its_control_goes(page, wide_site):
    visit(page, wide_site, q="lab6", gpu="H200", compare=["lab600/m", "lab601/m"])
    page.get_by_role("link", name="Clear filters").press("Enter")
    assert (focused(page), "gpu=H200" in address(page)) == ("Clear hardware", True)
    page.keyboard.press("Enter")
    assert focused(page) == "Order"
    page.get_by_label("Remove lab600/m").press("Enter")
    assert focused(page) == "remove lab601/m"
    page.keyboard.press("Enter")
    assert focused(page) == "compare lab601/m"
    assert is_on_screen(page.locator(":focus"))


def test_the_tray_never_covers_the_focused_row(page, wide_site):
    page.set_viewport_size({"width": 640, "height": 400})
    visit(page, wide_site, compare=["lab1/m", "lab2/m", "lab3/m"])
    page.get_by_label("Compare lab630/m").focus()
    for _ in range(40):
        page.keyboard.press("Tab")
        page.evaluate("new Promise(requestAnimationFrame)")
        assert is_on_screen(page.locator(":focus")), focused(page)
    show(page)
    page.locator(":focus").evaluate("(box) => scrollBy(0, box.getBoundingClientRect().bottom - innerHeight + 20)")
    page.keyboard.press("Space")
    page.evaluate("new Promise((resume) => requestAnimationFrame(() => requestAnimationFrame(resume)))")
    assert page.locator(".tray").is_visible()
    assert is_on_screen(page.locator(":focus"))
