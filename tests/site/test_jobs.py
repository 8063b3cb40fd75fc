"""A visitor's commonest jobs on real records, where `fit`, `size` and `compare` are the reference."""

import re

import pytest

import scraper
from scraper.plan.abilities import TASKS
from tests.site.driving import (
    LISTED,
    address,
    cell,
    command,
    listed,
    load,
    query,
    show,
    survey,
    text,
    texts,
    verdict,
    visit,
)
from tests.site.samples import dataset, model, real_models

pytestmark = pytest.mark.browser

QWEN, SMALL, LLAMA = "Qwen/Qwen3-32B", "Qwen/Qwen3-8B", "meta-llama/Llama-3.3-70B-Instruct"
COPY = "bartowski/Qwen_Qwen3-8B-GGUF"


@pytest.fixture(scope="module")
def shipped():
    return dataset(real_models())


@pytest.fixture(scope="module")
def site(publish, shipped):
    return publish(shipped)


@pytest.mark.parametrize(
    "options",
    [
        *({"gpu": "4090", "task": task} for task in TASKS),
        {"gpu": "M4 Pro 48GB", "task": "vision"},
        {"gpu": "3060", "task": "vision", "quant": "Q4_K_M"},
        {"gpu": "H100", "task": "vision", "commercial": "yes"},
        {"gpu": "4090", "task": "coding", "input_tokens": 2000},
        {"gpu": "4090", "commercial": "yes"},
    ],
    ids=lambda options: query(**options),
)
def test_the_list_for_a_task_or_commercial_use_is_that_of_fit(page, site, shipped, options):
    fitting = [each.id for each in scraper.fit(dataset=shipped, **options).models]
    visit(page, site)
    pages = survey(page, [query(**options, page=start // 50 + 1) for start in range(0, len(fitting), 50)], LISTED)
    assert [model_id for rows in pages.values() for model_id in rows] == fitting != []
    assert text(page.locator(".tally strong")).startswith(f"{len(fitting)} models fit")


def test_a_model_for_coding_opens_with_the_context_that_it_was_listed_for(page, site, shipped):
    shortlist = scraper.fit(dataset=shipped, gpu="4090", task="coding", limit=3)
    for state in ({"task": "coding"}, {"q": "coding"}):
        visit(page, site, gpu="4090", **state)
        assert listed(page)[:3] == [each.id for each in shortlist.models]
        page.locator(".models tbody a").first.press("Enter")
        assert "at 32K tokens" in verdict(page)
        assert command(page) == shortlist.command


def test_a_model_for_vision_opens_with_weights_that_take_images(page, site):
    for state in ({"task": "vision", "q": "gemma-3n-E4B-it"}, {"q": "gemma-3n-E4B-it vision"}):
        visit(page, site, gpu="4090", **state)
        page.locator(".models tbody a").first.press("Enter")
        assert command(page).startswith("vllm serve google/gemma-3n-E4B-it ")


def test_at_a_rate_the_context_that_fits_is_the_longest_request_as_in_fit(page, site, shipped):
    options = {"gpu": "H100", "rate": 2, "input_tokens": 2000}
    load(page, f"{site}?{query(**options)}")
    for row in scraper.fit(dataset=shipped, limit=10, **options).models:
        shown = cell(page, row.id, "context").replace(",", "")
        tokens = int(shown.rstrip("KM")) * {"K": 2**10, "M": 2**20}.get(shown[-1], 1)
        assert 0 <= row.max_context - tokens < 1024


def test_a_broad_word_keeps_the_recommended_order(page, site, shipped):
    visit(page, site, gpu="4090", q="apache")
    expected = scraper.fit(dataset=shipped, gpu="4090", license="apache-2.0", limit=20).models
    assert listed(page)[:20] == [each.id for each in expected]
    assert page.get_by_label("Order").input_value() == "-recommended"


def test_a_copy_finds_its_model_and_a_precision_in_the_search_is_planned(page, site):
    visit(page, site, gpu="4090")
    page.get_by_role("searchbox", name="Search").press_sequentially(f"hf.co/{COPY}:Q5_K_M")
    assert listed(page) == [SMALL]
    assert f"That is a copy of {SMALL}" in text(page.locator(".tally"))
    page.locator(".models tbody a").press("Enter")
    assert "Q5_K_M weights" in verdict(page)
    for words, precision in {
        COPY.upper(): "Q8_0",
        f"https://huggingface.co/{COPY}/blob/main/Qwen_Qwen3-8B-IQ4_XS.gguf": "IQ4_XS",
        "someone/Qwen3-8B-GGUF:Q6_K": "Q6_K",
        "qwen3:8b-q4_K_M": "Q4_K_M",
        "qwen3 8b fp8": "fp8",
        "qwen3 8b 4-bit": "Q4_K_M",
    }.items():
        show(page, gpu="4090", q=words)
        assert (listed(page)[0], cell(page, SMALL, "weights").split()[0]) == (SMALL, precision), words
    show(page, model=COPY)
    page.get_by_role("link", name=SMALL).click()
    assert address(page) == f"?model={SMALL}"


@pytest.mark.parametrize("demand", [{"rate": "5"}, {"users": "40"}], ids=str)
def test_a_load_without_a_device_leads_with_the_cheapest_plan_and_the_hosted_price(page, site, shipped, demand):
    lengths = {"cached_tokens": "3000", "input_tokens": "6000", "output_tokens": "400"}
    cheapest = scraper.compare(QWEN, dataset=shipped, quant="best", **demand, **lengths).options[0]
    load(page, f"{site}?model={QWEN}")
    page.get_by_text("Requests, targets, price").press("Enter")
    for name, typed in (demand | lengths).items():
        page.locator(f"[name={name}]").press_sequentially(typed)
    cost, said = cheapest.cost, verdict(page)
    assert said.startswith(f"The cheapest practical rental is {cheapest.plan.gpus} × {cheapest.gpu.name}")
    assert f"It costs ${cost.dollars_per_month:,.0f} a month" in said
    assert f"{cost.hosted.provider}, the same requests cost ${cost.hosted.dollars_per_month:,.0f} a month" in said
    break_even = float(re.search(r"cheaper from ([\d.]+)", said)[1])
    assert break_even == pytest.approx(cost.hosted.break_even_requests_per_second, rel=0.05)
    assert command(page) == cheapest.plan.command


def test_the_hosted_price_is_not_a_free_trial_or_for_too_short_a_context(page, publish):
    keys = ("provider", "input_dollars_per_million_tokens", "output_dollars_per_million_tokens", "max_context")
    offers = [("trial", 0, 0, None), ("short", 0.1, 0.1, 1024), ("unpriced", None, 1, None), ("whole", 1, 2, None)]
    hosted = [dict(zip(keys, offer, strict=True)) for offer in offers]
    site = publish(dataset([model("a/b", 10**9, hosted=hosted)]))
    visit(page, site, model="a/b", gpu="H100", rate=1, input_tokens=1000, output_tokens=500)
    # $0.002 a request, for 730 hours of 3,600 requests.
    assert "Hosted at whole, the same requests cost $5,256 a month" in verdict(page)


@pytest.mark.parametrize(
    ("launcher", "options"),
    [
        ("docker", {"gpu": "H100", "quant": "best"}),
        ("docker", {"gpu": "4090", "quant": "best"}),
        ("docker", {"gpu": "MI300X", "quant": "int4"}),
        ("docker", {"gpu": "H200", "quant": "int4", "users": 8}),
        ("ollama", {"gpu": "M4 Max 64GB", "quant": "best"}),
        ("ollama", {"gpu": "H100", "quant": "best", "users": 4}),
    ],
    ids=str,
)
@pytest.mark.parametrize("model_id", [QWEN, "tiiuae/falcon-40b"])
def test_each_form_of_the_command_is_that_of_size(page, site, shipped, model_id, launcher, options):
    visit(page, site, model=model_id, **options)
    page.get_by_role("link", name=launcher).press("Enter")
    assert command(page) == scraper.size(model_id, dataset=shipped, launcher=launcher, **options).plan.command
    assert f"--launcher {launcher}" in text(page.locator(".plan .note code"))


def test_ollama_is_told_the_settings_that_its_command_cannot_hold(page, site):
    visit(page, site, model=SMALL, gpu="4090", users=4, launcher="ollama")
    assert "OLLAMA_NUM_PARALLEL=4" in text(page.locator(".plan .notices"))


def test_a_form_that_cannot_start_the_plan_gives_way_and_says_so(page, site):
    visit(page, site, model=SMALL, gpu="M4 Pro 48GB", launcher="docker")
    assert command(page).startswith("llama-server")
    assert "The Docker form is for vLLM" in text(page.locator(".plan"))


def test_with_hardware_the_chart_has_each_models_speed(page, site, shipped):
    models = scraper.fit(dataset=shipped, gpu="4090", task="vision", sort="size").models
    smallest = [each for each in models if each.parameters_billion == models[-1].parameters_billion]
    visit(page, site, gpu="4090", task="vision")
    assert text(page.locator(".scatter h2")) == "Size against speed"
    page.locator(".scatter .plot").press("ArrowRight")
    speed = re.search(r"([\d,]+) tokens a second", text(page.locator(".scatter .tooltip")))[1].replace(",", "")
    assert float(speed) in [
        pytest.approx(each.speed.tokens_per_second_per_user.expected, rel=0.01) for each in smallest
    ]


def test_a_no_never_stands_above_weights_that_fit(page, site):
    seen = set()
    for gpu in ("M4 Pro 48GB", "M4 Max 36GB", "M4 Pro 24GB", "M4 16GB"):
        visit(page, site, model=LLAMA, gpu=gpu)
        some_fit = "on llama.cpp" in text(page.get_by_role("table", name="Weights"))
        if verdict(page).startswith("It doesn't fit"):
            seen.add(some_fit)
            said = verdict(page)
            assert ("Even" in said, bool(re.search(r"As \S+ it", said))) == (not some_fit, some_fit), gpu
    assert seen == {True, False}


def test_an_unknown_speed_is_not_called_slow(page, site):
    for target in ({"min_speed": 20}, {"rate": 1}):
        for view in ({}, {"model": SMALL}, {"view": "compare", "compare": SMALL}):
            visit(page, site, gpu_memory_gb=12, **target, **view)
            shown = text(page.locator(".models, [aria-label=Weights], .comparison"))
            assert ("speed unknown" in shown, "too slow" in shown.lower()) == (True, False), (target, view)


def test_speeds_say_what_request_they_are_for(page, site):
    for view, where in [({}, ".tally"), ({"view": "compare", "compare": SMALL}, ".comparison")]:
        visit(page, site, gpu="H100", context="32k", **view)
        assert "1,024 tokens in and 256 out" in text(page.locator(where))


def test_a_phones_table_of_gpus_keeps_the_precision_the_target_and_the_caveats(page, site, shipped):
    options = {"users": 20, "min_speed": 30, "max_ttft": 1, "quant": "int4"}
    met = [each for each in scraper.compare(QWEN, dataset=shipped, **options).options if each.plan and each.targets.met]
    page.set_viewport_size({"width": 320, "height": 640})
    visit(page, site, model=QWEN, **options)
    table = page.get_by_role("table", name="Devices")
    assert "First token" in " ".join(table.locator("thead").inner_text().split())
    assert "int4" in table.locator("tbody tr").first.inner_text()
    marked = texts(table.locator("tr", has=page.locator(".badge:visible", has_text="may miss")).locator("th"))
    assert marked == [each.gpu.name for each in met if not each.targets.met_at_slow_end] != []
    show(page, model="tiiuae/falcon-40b", **options)
    assert "hypothetical" in table.inner_text()


# The words of the names that lie on more than one line.
BROKEN_WORDS = """(links) => links.flatMap((link) => {
  const [walker, broken] = [document.createTreeWalker(link, NodeFilter.SHOW_TEXT), []];
  while (walker.nextNode()) {
    for (const { 0: word, index } of walker.currentNode.data.matchAll(/[^-_/]+/g)) {
      const range = new Range();
      range.setStart(walker.currentNode, index);
      range.setEnd(walker.currentNode, index + word.length);
      if (new Set([...range.getClientRects()].map(({ top }) => top)).size > 1) broken.push(word);
    }
  }
  return broken;
})"""


def test_no_name_breaks_within_a_word_on_a_small_phone(page, site):
    page.set_viewport_size({"width": 320, "height": 640})
    for state in ({}, {"gpu": "4090"}, {"gpu": "H100", "gpus": 8, "sort": "-downloads"}):
        visit(page, site, **state)
        assert len(listed(page)) == 50
        assert page.locator(".models tbody a").evaluate_all(BROKEN_WORDS) == []


def test_the_cores_that_are_typed_give_the_speed_of_size(page, site, shipped):
    speed = scraper.size(SMALL, dataset=shipped, gpu="cpu", ram_gb=16, cpu_cores=2, quant="best").speed
    visit(page, site, model=SMALL, gpu="cpu")
    before = text(page.locator(".room .expected").first)
    page.locator(".further").evaluate("(details) => (details.open = true)")
    page.get_by_label("CPU cores").press("2")
    after = text(page.locator(".room .expected").first)
    assert float(before) > float(after) == pytest.approx(speed.tokens_per_second_per_user.expected, rel=0.05)


def test_ram_does_not_shrink_a_service_to_one_card(page, site, shipped):
    options = {"gpu": "H100", "users": 200, "quant": "best"}
    gpus = scraper.size(LLAMA, dataset=shipped, **options).plan.gpus
    visit(page, site, model=LLAMA, **options)
    page.get_by_label("RAM, GB").press_sequentially("1024")
    assert verdict(page).startswith(f"It takes {gpus} × H100 SXM")
    assert "Your RAM is not used" in verdict(page)
    show(page, model="openai/gpt-oss-120b", gpu="4090", ram_gb=128)
    assert verdict(page).startswith("It fits 1 × RTX 4090 with 128 GB of RAM")
