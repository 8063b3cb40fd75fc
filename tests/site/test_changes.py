"""The view of what changed, and links to models that were renamed or removed."""

import pytest

from tests.site.driving import OVERFLOW, PHONE, address, focused, settle, show, text, texts, visit
from tests.site.samples import dataset, event, model

pytestmark = pytest.mark.browser

RESIZED = [
    {"field": "counts.estimated.total", "old": 6 * 10**9, "new": 7 * 10**9},
    {"field": "memory.weight_bytes", "old": 14_000_000_000, "new": 14_000_000_512},
    {"field": "parameters_billion", "old": 6, "new": 7},
    {"field": "license", "new": "mit"},
    {"field": "structure"},
]
HISTORY = [
    *(event("added", name, parameters_billion=7) for name in ("a/first", "a/fixed", "a/doomed", "a/back")),
    event("renamed", "a/gone", 2, renamed_from="a/doomed"),
    event("removed", "a/back", 2),
    event("added", "a/back", 9),
    event("renamed", "a/second", 9, renamed_from="a/first"),
    event("corrected", "a/fixed", 9, changes=RESIZED),
    event("removed", "a/gone", 9, parameters_billion=7, reason="the Hub no longer has it"),
]


@pytest.fixture(scope="module")
def site(publish):
    models = [model("a/second", 7 * 10**9, aliases=["a/first"]), model("a/fixed", 7 * 10**9), model("a/back", 10**9)]
    return publish(dataset(models), HISTORY)


def test_the_changes_are_listed_by_day_with_old_and_new_values(page, site):
    page.set_viewport_size(PHONE)
    visit(page, site, gpu="4090")
    page.get_by_role("link", name="Changes").press("Enter")
    settle(page)
    assert (address(page), focused(page)) == ("?view=changes&gpu=RTX+4090", "What changed")
    assert texts(page.locator("main h2")) == ["9 Mar 2026", "2 Mar 2026", "1 Mar 2026"]
    assert text(page.locator(".section header .note").first) == "1 added, 1 corrected, 1 renamed, 1 removed"
    assert texts(page.locator(".events > li"))[1:3] == [
        "a/goneRemoved: the Hub no longer has it",
        "a/secondRenamed from a/first",
    ]
    page.get_by_label("Corrected").check()
    assert texts(page.locator(".events li li:visible")) == [
        "Total parameters 6B → 7B",
        "Weights 14,000,000,000 → 14,000,000,512",
        "Licence unknown → mit",
        "Count from the shapes 6,000,000,000 → 7,000,000,000",
    ]
    assert (page.locator(".events > li").count(), page.evaluate(OVERFLOW)) == (1, 0)
    page.get_by_label("Added").check()
    page.locator(".events > li", has_text="It was a/first then").get_by_role("link").click()
    assert address(page) == "?model=a/second&gpu=RTX+4090"


def test_a_link_says_that_its_model_was_removed_or_renamed(page, site):
    removal = "a/gone was removed on 9 Mar 2026. Reason: the Hub no longer has it. It had 7B parameters."
    for state, expected in [
        ({"model": "A/Gone"}, f"This model was removed{removal}"),
        ({"model": "a/doomed"}, f"a/doomed was renamed to a/gone. {removal}"),
        ({"model": "a/never"}, "No such model"),
        ({"model": "a/first"}, "a/first has been renamed to a/second."),
        ({"view": "compare", "compare": ["a/gone", "a/fixed"]}, removal),
        ({"view": "compare", "compare": ["a/first"]}, "a/first has been renamed to a/second."),
    ]:
        visit(page, site, **state)
        assert expected in text(page.locator("main"))
    show(page, model="A/Back")
    assert (text(page.locator("h1")), page.locator(".notices").count()) == ("a/back", 0)


def test_a_long_history_comes_a_hundred_at_a_time_and_counts_what_it_leaves_out(page, publish):
    visit(page, publish(dataset([]), [event("added", f"a/{number:04}") for number in range(1005)]), view="changes")
    assert text(page.locator(".section header .note")) == "1,005 added"
    page.get_by_role("button", name="Show more").press("Enter")
    assert (page.locator(".events > li").count(), focused(page)) == (200, "open a/0100")
    for _ in range(8):
        page.locator(".older button").click()
    assert text(page.locator(".older")) == "The other 5 are in the download above."
    visit(page, publish(dataset([])), view="changes")
    assert "No change is recorded yet." in text(page.locator("main"))
