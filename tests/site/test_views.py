"""What every view owes: safe text, a phone's width, contrast, a light start and plain failures."""

import json
import re

import pytest

from scraper.schema.history import Event
from scraper.schema.record import Record
from scraper.site.planning import PLAN_FILES
from tests.site.census import BASE, GATED, GGUF, PHI, RENAMED
from tests.site.driving import OVERFLOW, focused, listed, load, query, settle, show, survey, visit
from tests.site.samples import CATALOGUE, dataset, estimate, model, record

pytestmark = pytest.mark.browser

MARKUP = '"><img src=x onerror=alert(1)><script>alert(1)</script>\u202e' + "W" * 200
OWN_FILES = ("", "feed.xml", "changes.jsonl")
SCRIPTS = ["javascript:alert(1)", " JaVa\tScRiPt:alert(1)", "data:text/html,<script>alert(1)</script>", MARKUP]


def every_view(data, gpu="H100 SXM"):
    ids = [record.id for record in data.models]
    states = [{"misfits": "shown"}, {"compare": ids[:4]}, {"view": "changes"}, *({"model": one} for one in ids)]
    states[2:2] = [{"view": "compare", "compare": ids[start : start + 4]} for start in range(0, len(ids), 4)]
    return [query(**state, gpu=gpu) for state in states]


def hostile(text, url):
    """A record with `text` in every field that takes any string."""
    fields = {name: text for name, field in Record.model_fields.items() if field.annotation == str | None}
    fields |= {
        "huggingface_url": url,
        "quantization": {"format": text},
        "warnings": [{"code": text, "message": text}],
        "provenance": {"origin": "hub", "config_file": text},
        "counts": {
            "estimated": estimate(10**9) | {"breakdown": {text: 10**9}, "assumptions": [text]},
            "stated": {"total": 10**9, "line": 1, "text": text},
            "base_model": {"id": text, "total": 10**9},
        },
    }
    return model(text, 10**9, memory={"cache": None, "cache_unknown_reason": text}, **fields)


def test_no_view_speaks_to_a_programmer(page, site, publish, census):
    for address, data in ((site, census), (publish(CATALOGUE), CATALOGUE)):
        visit(page, address)
        queries = [*every_view(data), *every_view(data, gpu=None)[:10], *every_view(data, gpu="M4")[:4]]
        for state, markup in survey(page, queries, "() => document.querySelector('main').innerHTML").items():
            assert re.findall(r"null|undefined|NaN|Infinity|\[object|>false|not be shown|HF_TOKEN", markup) == [], state
    assert "HF_TOKEN" in next(record for record in census.models if record.id == GATED).warnings[0].message


def test_text_from_the_hub_stays_text_and_its_links_stay_web_links(page, publish):
    records = [hostile(f"{MARKUP}/{MARKUP}", "https://huggingface.co/a/b"), *(hostile(url, url) for url in SCRIPTS)]
    variants = [{"name": MARKUP, "bytes": 10**9, "files": [MARKUP]}]
    records.append(model(f"-{MARKUP}", 10**9, huggingface_url=None, variants=variants, quantization={"format": "gguf"}))
    data = dataset(records, source=MARKUP, updated_at=MARKUP)
    changes = [{"field": MARKUP, "old": MARKUP, "new": [MARKUP]}]
    site = publish(
        data,
        [
            Event(at=at, change="corrected", id=each.id, changes=changes)
            for each in records
            for at in (MARKUP, "2026-01-01")
        ],
    )
    page.set_viewport_size({"width": 360, "height": 700})
    visit(page, site)
    reader = f"""() => ({{
      text: document.title + document.querySelector("main").textContent,
      injected: document.querySelectorAll("main :is(img, script, [onerror])").length,
      links: [...document.querySelectorAll("main a")].map((link) => link.href),
      overflow: ({OVERFLOW})(),
    }})"""
    absent = query(**dict.fromkeys(("model", "compare", "gpu", "context", "license"), f"{MARKUP}!"))
    for state, seen in survey(page, [*every_view(data), absent], reader).items():
        assert "alert(1)" in seen["text"], state
        assert "\u202e" not in seen["text"], state
        assert (seen["injected"], seen["overflow"]) == (0, 0), state
        leaving = [url for url in seen["links"] if url.partition("?")[0].removeprefix(site) not in OWN_FILES]
        assert [url for url in leaving if not url.startswith("https://huggingface.co/a/b")] == []


def test_the_policy_forbids_turning_text_into_markup(page, site, complaints):
    visit(page, site)
    attempt = "() => { try { document.body.innerHTML = '<b>'; } catch (error) { return error.name; } }"
    assert page.evaluate(attempt) == "TypeError"
    assert "default-src 'none'" in page.get_attribute("meta[http-equiv]", "content")
    complaints.clear()


def test_no_view_is_wider_than_the_screen(page, site, census):
    lists = [query(sort=order, gpu=gpu, gpus=4) for gpu in ("H100", None) for order in (None, "-created")]
    visit(page, site)
    for width in (320, 768, 1088, 1280):
        page.set_viewport_size({"width": width, "height": 700})
        page.evaluate("document.querySelector('.more')?.setAttribute('open', '')")
        queries = [*(every_view(census) if width == 320 else [query(model=GGUF, gpu="H100")]), *lists]
        assert survey(page, queries, OVERFLOW) == dict.fromkeys(queries, 0), width


# The lowest WCAG contrast ratio between any text and the nearest background behind it.
LOWEST_CONTRAST = """() => {
  const luminance = (colour) => colour.match(/[\\d.]+/g).slice(0, 3)
    .map((channel) => channel / 255)
    .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4))
    .reduce((sum, value, index) => sum + value * [0.2126, 0.7152, 0.0722][index], 0.05);
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
  };
  const hasText = (element) => [...element.childNodes].some((node) => node instanceof Text && node.data.trim());
  return Math.min(...[...document.body.querySelectorAll("*")].filter(hasText).map((element) => {
    const style = getComputedStyle(element);
    const ratio = luminance(element instanceof SVGElement ? style.fill : style.color) / luminance(behind(element));
    return Math.max(ratio, 1 / ratio);
  }));
}"""


def test_both_themes_have_enough_contrast(page, site, census):
    visit(page, site)
    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        for state, contrast in survey(page, every_view(census)[:10], LOWEST_CONTRAST).items():
            assert 4.5 <= contrast <= 21, (scheme, state)
    assert len(backgrounds) == 2


def test_empty_states_say_what_to_do(page, site, publish, expect):
    for state, heading in [
        ({"q": "nothing-like-it"}, "No model matches"),
        ({"gpu_memory_gb": 0.5}, "Nothing fits"),
        ({"model": "a/absent"}, "No such model"),
        ({"view": "compare", "compare": "x"}, "Nothing to compare yet"),
    ]:
        visit(page, site, **state)
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
    visit(page, publish(dataset([])))
    expect(page.locator("h1")).to_have_text("No models yet")
    visit(page, publish(dataset([record("a/only-an-id")])))
    assert listed(page) == ["a/only-an-id"]


def test_a_file_is_fetched_only_when_a_view_needs_it(page, site):
    fetched = []

    def note(request):
        fetched.extend([request.url.removeprefix(site)] if request.url.endswith(".json") else [])

    page.on("request", note)
    load(page, site)
    assert sorted(fetched) == ["gpus.json", "list/models.json"]
    show(page, model=PHI)
    assert sorted(fetched[2:])[:2] == [f"api/changes/{PHI}.json", f"api/models/{PHI}.json"]
    assert len([name for name in fetched if name.startswith("plans/")]) == 1
    show(page, gpu="4090")
    assert len(set(fetched)) == len(fetched) == 4 + PLAN_FILES
    page.remove_listener("request", note)


def test_the_page_shows_progress_and_does_not_blame_the_browser(page, site, expect):
    held = []
    page.route("**/list/models.json", lambda route: held.append(route))
    with page.expect_request("**/list/models.json"):
        page.goto(site)
    expect(page.get_by_role("status")).to_have_text("Loading the models…")
    expect(page.get_by_role("progressbar")).to_be_visible()
    assert "JavaScript" not in page.inner_text("main")
    held[0].continue_()
    expect(page.locator(".models")).to_be_visible()


def test_a_broken_file_is_named_and_can_be_retried(page, site, expect, complaints):
    whole = page.request.get(f"{site}api/models/{BASE}.json").json()
    nulls = json.dumps({"metadata": {"schema_version": 1}, "columns": {"id": [None]}})
    replies = {}

    def answer(route):
        if not (waiting := replies.get(route.request.url.removeprefix(site))):
            return route.continue_()
        reply = waiting.pop(0)
        return route.fulfill(**{"status" if reply == 404 else "body": reply}) if reply else route.abort()

    def retry_after(*explanations):
        for explanation in explanations:
            expect(page.locator(".message[role=alert]")).to_contain_text(explanation)
            page.get_by_role("button", name="Try again").click()
            settle(page)

    page.route("**/*.json", answer)
    replies |= {"gpus.json": ["null"], "list/models.json": [None, None, 404, "<html>", nulls]}
    replies |= {
        f"api/changes/{RENAMED}.json": ["{}"],
        "plans/5.json": ['{"edition": "old", "models": {}, "tables": {}}'],
    }
    replies |= {f"api/models/{BASE}.json": ["null", json.dumps(whole | {"warnings": [None]})]}
    load(page, f"{site}?model={RENAMED}")
    retry_after(
        "gpus.json is not a table of GPUs",
        "could not be reached for list/models.json",
        "answered 404 for list/models.json",
        "list/models.json is not valid JSON",
        "list/models.json has no model in entry 1",
        f"api/changes/{RENAMED}.json is not a history",
    )
    expect(page.locator(".history")).to_be_visible()
    show(page, gpu="4090")
    expect(page.locator(".message[role=alert]")).to_contain_text("plans/5.json is from another build")
    show(page, model=BASE)
    retry_after(f"api/models/{BASE}.json is not this model's record")
    expect(page.locator(".message[role=alert]")).to_contain_text(f"api/models/{BASE}.json or")
    load(page, site)
    complaints[:] = [text for text in complaints if not text.startswith("Failed to load resource")]


def test_a_stalled_download_is_given_up_and_a_retry_keeps_the_focus(browser, site, expect):
    with browser.new_context() as context:
        page, held = context.new_page(), []
        page.clock.install()
        page.route("**/list/models.json", lambda route: held.append(route))
        with page.expect_response("**/gpus.json") as other:
            page.goto(site)
        other.value.finished()
        expect(page.get_by_role("progressbar")).to_be_visible()
        page.clock.fast_forward(16_000)
        expect(page.get_by_role("alert")).to_contain_text("has arrived for 15 seconds")
        page.get_by_role("button", name="Try again").press("Enter")
        assert focused(page) == "retry"
        page.clock.fast_forward(16_000)
        expect(page.get_by_role("button", name="Try again")).to_be_focused()
        page.unroute_all(behavior="ignoreErrors")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="What can I run?")).to_be_focused()


@pytest.mark.parametrize(
    ("script", "answer"),
    [("app.js", lambda route: route.fulfill(status=404)), ("ui/table.js", lambda route: None)],
    ids=["missing", "stalled"],
)
def test_a_script_that_never_comes_leads_to_a_retry(browser, site, expect, script, answer):
    with browser.new_context() as context:
        page = context.new_page()
        page.route(f"**/js/{script}", answer, times=1)
        page.goto(f"{site}?gpu=4090", wait_until="commit")
        expect(page.locator("main")).to_have_text(
            re.compile("^The page's scripts"), use_inner_text=True, timeout=30_000
        )
        page.get_by_role("link", name="Try again").click()
        expect(page.locator(".tally")).to_contain_text("RTX 4090")
