"""Hardware, speed, targets and cost, as a visitor meets them."""

import re
import shlex

import pytest

import scraper
from scraper.schema.copies import Copy
from scripts.benchmark_site import first_view
from tests.site.driving import (
    OVERFLOW,
    PHONE,
    address,
    cell,
    command,
    focused,
    is_on_screen,
    listed,
    load,
    settle,
    show,
    text,
    texts,
    verdict,
    visit,
)
from tests.site.samples import dataset, model, real_models

pytestmark = pytest.mark.browser

QWEN, LLAMA, KIMI = "Qwen/Qwen3-32B", "meta-llama/Llama-3.3-70B-Instruct", "moonshotai/Kimi-K2.5"
GPT_OSS_20B, GPT_OSS_120B, GATED = "openai/gpt-oss-20b", "openai/gpt-oss-120b", "vault/gated-70B"
SERVICE = {"users": 200, "input_tokens": 2000, "output_tokens": 500, "min_speed": 30, "max_ttft": 2}


@pytest.fixture(scope="module")
def shipped():
    gated = model(GATED, 70_000_000_000, gated=True, memory={"cache": None, "kv_bytes_per_token": None})
    return dataset([*real_models(), gated])


@pytest.fixture(scope="module")
def site(publish, shipped):
    return publish(shipped)


def figure(page, label):
    return text(page.locator(".room > div", has=page.get_by_text(label, exact=True)).locator("dd"))


def weights_rows(page):
    return page.get_by_role("table", name="Weights").locator("tbody tr")


def numbers(words):
    return [float(number.replace(",", "")) for number in re.findall(r"\d[\d,]*\.?\d*", words)]


def as_shown(estimate):
    """The page rounds to two digits."""
    return pytest.approx([estimate.expected, estimate.low, estimate.high], rel=0.05)


def test_the_list_has_each_speed_with_its_range_and_sorts_by_it(page, site, shipped):
    fastest = scraper.fit(dataset=shipped, gpu="4090", sort="speed").models[0]
    visit(page, site, gpu="4090")
    page.get_by_role("button", name="Tokens/s").click()
    assert listed(page)[0] == fastest.id
    assert numbers(cell(page, fastest.id, "speed")) == as_shown(fastest.speed.tokens_per_second_per_user)


def test_the_list_has_the_contexts_and_the_counts_of_fit(page, site, shipped):
    shortlist = scraper.fit(dataset=shipped, gpu="4090", limit=5)
    visit(page, site, gpu="4090")
    contexts = [cell(page, each.id, "context") for each in shortlist.models]
    assert contexts == [f"{each.max_context // 1024}K" for each in shortlist.models]
    tally = text(page.locator(".tally"))
    assert f"Left out: {shortlist.left_out['too_large']} too large" in tally
    assert f"{shortlist.left_out['copy']} quantised copies are folded" in tally


def test_a_name_with_a_size_finds_no_other_version_or_size(page, site):
    visit(page, site, q="qwen3 32b", copies="unfolded")
    assert listed(page)[0] == QWEN
    assert [name for name in listed(page) if not re.search(r"qwen3.*32b", name, re.IGNORECASE)] == []


def test_a_buyer_types_requests_targets_and_a_price_and_the_link_keeps_them(page, site, shipped):
    sizing = scraper.size(LLAMA, dataset=shipped, gpu="h200", quant="best", price=3, **SERVICE)
    visit(page, site, model=LLAMA, gpu="h200")
    page.get_by_text("Requests, targets, price").press("Enter")
    typed = {"Users at once": "200", "Prompt": "2,000", "Answer": "500", "Least tokens/s": "30 tok/s"}
    for label, value in (typed | {"First token within": "2s", "for a GPU-hour": "$3"}).items():
        page.get_by_label(label).press_sequentially(value)
    load(page, site + address(page))
    assert page.get_by_label("Least tokens/s").is_visible()
    assert verdict(page).startswith(f"It takes {sizing.plan.gpus} × H200 SXM")
    assert "meet your targets" in verdict(page) or "meets your targets" in verdict(page)
    assert numbers(figure(page, "Tokens a second, each user")) == as_shown(sizing.speed.tokens_per_second_per_user)
    assert numbers(figure(page, "First token")) == as_shown(sizing.speed.time_to_first_token_seconds)
    assert figure(page, "An hour") == f"${3 * sizing.plan.gpus}.00"
    page.get_by_label("for a GPU-hour").fill("")
    assert figure(page, "An hour").endswith("typical")
    page.get_by_label("How many").fill("2")
    assert "it misses your targets" in verdict(page)
    page.get_by_label("Least tokens/s").fill("5000")
    page.get_by_label("How many").fill("")
    assert "No number of these GPUs meets your targets" in verdict(page)


def test_the_address_takes_a_rate_and_a_cached_share(page, site, shipped):
    service = {"gpu": "h200", "quant": "fp8", "rate": "300/min", "input_tokens": 6000, "cached_tokens": "50%"}
    sizing = scraper.size(LLAMA, dataset=shipped, **service)
    visit(page, site, model=LLAMA, **service)
    assert verdict(page).startswith(f"It takes {sizing.plan.gpus} × H200")
    assert "for 5 requests a second" in verdict(page)
    assert "For 6,000 tokens in (3,000 cached) and 256 out, it keeps up." in verdict(page)
    assert "--rate 5 --quant fp8 --input-tokens 6000 --cached-tokens 50%" in page.locator(".plan").text_content()
    show(page, model=LLAMA, **service | {"rate": 500, "gpus": 1})
    assert verdict(page).startswith("No, it is too slow on 1 × H200")
    show(page, model=LLAMA, **service | {"users": 8, "cached_tokens": 7000})
    assert "The rate is not in use" in text(page.locator(".workload"))
    assert "the prompt has only 6,000" in text(page.locator(".workload"))
    assert "for 8 users" in verdict(page)
    assert "--cached-tokens" not in text(page.locator(".plan"))


def test_the_speed_chart_is_read_by_keyboard(page, site, shipped):
    alone = scraper.size(LLAMA, dataset=shipped, gpu="h200", gpus=2, quant="fp8")
    visit(page, site, model=LLAMA, gpu="h200", gpus=2, quant="fp8")
    page.locator(".speed .plot").press("ArrowRight")
    users, each, *_ = numbers(" ".join(texts(page.locator(".speed .tooltip > *"))))
    assert (users, each) == (1, pytest.approx(alone.speed.tokens_per_second_per_user.expected, rel=0.05))
    page.keyboard.press("End")
    assert numbers(text(page.locator(".speed .tooltip strong"))) == [2 * alone.plan.max_batch]
    assert "some users wait" in text(page.locator(".speed .tooltip"))


def test_mixed_cards_and_ram_are_chosen_by_keyboard_and_each_device_has_a_bar(page, site):
    visit(page, site, model=GPT_OSS_120B, gpu="5090")
    page.get_by_text("Requests, targets, price").press("Enter")
    page.get_by_label("Another card").select_option("RTX 5080")
    page.get_by_label("Another card").press("Tab")
    page.keyboard.press("Enter")
    assert (focused(page), page.get_by_label("How many").is_disabled()) == ("Add", True)
    assert verdict(page).startswith("It doesn't fit RTX 5090 + RTX 5080")
    page.locator(".verdict p", has_text="GB of RAM").get_by_role("link").press("Enter")
    load(page, site + address(page))
    assert re.search("--n-cpu-moe .* --tensor-split", command(page))
    names = [title.rpartition(",")[0] for title in texts(page.locator(".gpu h3"))]
    assert names == ["GPU 1: RTX 5090", "GPU 2: RTX 5080", "RAM"]
    for bar in page.locator(".gpu").all():
        total = sum(bar.locator("data").evaluate_all("all => all.map((one) => Number(one.value))"))
        assert total / 2**30 == pytest.approx(numbers(text(bar.locator("h3")))[-1], abs=0.05)


@pytest.mark.parametrize(
    ("link", "words"),
    [
        ("gpu=cpu", "the CPU with 16 GB of RAM"),
        ("gpu=CPU&ram_gb=64GB", "the CPU with 64 GB of RAM"),
        ("gpu=2x4090", "2 × RTX 4090"),
        ("gpu=5090+5080", "RTX 5090 + RTX 5080"),
        ("gpu=RTX 5090 + RTX 5080", "RTX 5090 + RTX 5080"),
        ("gpu=2x3090%2B4090&ram_gb=32", "RTX 3090 + RTX 3090 + RTX 4090 with 32 GB of RAM"),
        # As release 1449f5d wrote them.
        ("gpu=H100+SXM&gpus=8&context=32768&users=4&quant=own&cache_bits=8&sort=-used", "8 × H100 SXM"),
        ("gpu=M4+Max+128GB&quant=published&misfits=shown&copies=unfolded", "1 × M4 Max 128GB"),
        ("gpu_memory_gb=48&gpus=2&quant=Q3_K_M&sort=gpus", "2 × 48 GB GPU"),
    ],
)
def test_hardware_in_a_link_is_read_without_a_notice(page, site, link, words):
    load(page, f"{site}?{link}")
    assert re.fullmatch(rf"\d\d+ models fit {re.escape(words)}", text(page.locator(".tally strong")))
    assert page.locator(".notices").count() == 0


def test_a_figure_that_a_named_device_overrules_is_not_left_in_the_form(page, site):
    visit(page, site, gpu="2x4090", gpus=3, gpu_bandwidth_gbs=5000)
    bandwidth, count = texts(page.locator(".notices li"))
    assert bandwidth.endswith("gpu_bandwidth_gbs is ignored.") and count.endswith("gpus=3 is ignored.")
    assert text(page.locator(".further summary")) == "Requests, targets, price and more cards"
    show(page, gpu="4090", ram_gb=64)
    page.get_by_label("Device").select_option("M4 Max 128GB")
    assert page.get_by_label("RAM, GB").input_value() == ""
    settle(page)
    assert text(page.locator(".tally strong")).endswith("1 × M4 Max 128GB")


@pytest.mark.parametrize(
    "state",
    [
        {"model": QWEN, "gpu": "H100", "cache_bits": 4, "context": "40k", "users": 8},
        {"model": QWEN, "gpu_memory_gb": 48, "gpu_bandwidth_gbs": 900, "gpus": 2, "quant": "published"},
        {"model": GPT_OSS_120B, "gpu": "5090 + 5080", "ram_gb": 64, "ram_bandwidth_gbs": 90},
        {"model": GPT_OSS_20B, "gpu": "cpu"},
        {"model": LLAMA, "gpu": "M3 Ultra 512GB", "quant": "f16", "context": "131k"},
        {"model": LLAMA, "gpu": "h100", "gpus": 1, "quant": "fp8", "price": 2, **SERVICE},
    ],
)
def test_the_size_command_on_the_page_gives_the_same_plan(page, site, shipped, state):
    visit(page, site, **state)
    _, _, model_id, *words = shlex.split(text(page.locator(".plan .note code")))
    options = {flag[2:].replace("-", "_"): value for flag, value in zip(words[::2], words[1::2], strict=True)}
    assert command(page) == scraper.size(model_id, dataset=shipped, **options).plan.command


@pytest.mark.parametrize(
    ("model_id", "options"),
    [
        (LLAMA, {"gpu": "H200", "quant": "fp8", "context": "131k"}),
        (GPT_OSS_20B, {"gpu": "H100", "quant": "mxfp4"}),
        (GPT_OSS_20B, {"gpu": "H100", "quant": "MXFP4_MOE"}),
        (GPT_OSS_20B, {"gpu": "M4 Max 64GB", "quant": "mxfp4"}),
        ("nvidia/Kimi-K2.5-NVFP4", {"gpu": "B200", "quant": "nvfp4"}),
        (KIMI, {"gpu": "H100", "quant": "nvfp4"}),
        ("nvidia/DeepSeek-V3-0324-NVFP4", {"gpu": "B200", "quant": "nvfp4"}),
        (QWEN, {"gpu": "cpu", "ram_gb": 64, "quant": "8-bit"}),
        (LLAMA, {"gpu": "4090", "ram_gb": 64, "quant": "4bit"}),
    ],
)
def test_a_name_that_depends_on_the_model_or_the_engine_means_what_it_does_to_size(
    page, site, shipped, model_id, options
):
    visit(page, site, model=model_id, **options)
    assert command(page) == scraper.size(model_id, dataset=shipped, **options).plan.command


def test_a_context_in_k_is_a_limit_that_rounds_to_it_and_one_in_digits_is_exact(page, publish):
    limits = {"a/binary": 131_072, "a/decimal": 128_000}
    site = publish(dataset([model(name, 10**9, max_seq_length=limit) for name, limit in limits.items()]))
    for hardware in ({}, {"gpu": "H100"}):
        for context, expected in {
            "128k": list(limits),
            "131k": ["a/binary"],
            "131072": ["a/binary"],
            "132k": [],
        }.items():
            visit(page, site, context=context, **hardware)
            assert listed(page) == expected, (context, hardware)


def test_each_row_of_weights_is_planned_for_its_own_files(page, site):
    visit(page, site, model=GPT_OSS_120B, gpu="4090", ram_gb=128)
    rows = {row[0]: row[3] for row in (texts(each.locator("th, td")) for each in weights_rows(page).all())}
    assert (rows["mxfp4"], rows["MXFP4_MOE"]) == ("Too large", "Fits with RAM on llama.cpp")
    show(page, model=GPT_OSS_120B, gpu="H100")
    weights_rows(page).get_by_role("link", name="MXFP4_MOE").click()
    assert command(page).startswith("llama-server")


def offers(page):
    return [line.removesuffix(" Plan for that") for line in texts(page.locator(".verdict p:has(a)"))]


def test_past_the_limit_of_a_model_only_a_shorter_context_is_offered(page, site):
    for hardware in ({"gpu": "4090"}, {"gpu": "cpu"}, {"gpu": "H200", "gpus": 8}, {"gpu": "P40", "quant": "fp8"}):
        visit(page, site, model=QWEN, context="256k", **hardware)
        assert offers(page) == ["The model's limit is 40K."], hardware
    show(page, model=QWEN, gpu="4090", input_tokens=50_000)
    assert offers(page) == []
    assert verdict(page).endswith("The model's limit is 40K. The prompt and the answer must fit in that.")


def test_nothing_is_offered_that_would_not_help(page, site):
    # One card holds it, and the others are for speed.
    visit(page, site, model=QWEN, gpu="5090", quant="int4", min_speed=95)
    assert verdict(page).startswith("It takes 4 × RTX 5090")
    assert offers(page) == []
    # llama.cpp would run it with no weights in RAM.
    show(page, model=QWEN, gpu="H200", quant="published", cache_bits=4)
    assert [line[:7] for line in offers(page)] == ["As Q8_0"]


def test_an_offer_leads_to_the_plan_that_it_describes(page, site, shipped):
    visit(page, site, model=GPT_OSS_120B, gpu="cpu", quant="fp8")
    [offer] = offers(page)
    ram, precision = re.match(r"With (\d+) GB of RAM it runs as (\S+) on the CPU", offer).groups()
    page.get_by_role("link", name="Plan for that").click()
    sizing = scraper.size(GPT_OSS_120B, dataset=shipped, gpu="cpu", ram_gb=ram, quant="best")
    assert (precision, command(page)) == (sizing.precision, sizing.plan.command)
    show(page, model=QWEN, gpu="M4 Pro 24GB", gpus=1, users=8, quant="Q3_K_M", cache_bits=8)
    page.locator(".verdict p", has_text="with a context").get_by_role("link").click()
    assert verdict(page).startswith("It fits 1 × M4 Pro 24GB")


def test_too_many_users_for_one_server_are_not_blamed_on_memory(page, site):
    visit(page, site, model=GPT_OSS_20B, gpu="cpu", ram_gb=1024, users=300, context="1k")
    assert "One server runs at most 256 sequences" in verdict(page)


def test_a_raised_limit_is_marked_wherever_its_plan_is_shown(page, site, shipped):
    options = {"gpu": "M4 Pro 24GB", "gpus": 1, "quant": "Q3_K_M"}
    assert "Raise the limit" in " ".join(scraper.size(QWEN, dataset=shipped, **options).warnings)
    visit(page, site, model=QWEN, **options)
    current = page.locator(".alternatives tr[aria-current]")
    assert ["raised limit" in row for row in texts(current)] == [True, True]
    show(page, view="compare", compare=QWEN, **options)
    assert "raised limit" in text(page.locator(".comparison"))


def test_a_narrow_cache_is_in_the_command_or_the_plan_is_refused(page, site):
    visit(page, site, model=LLAMA, gpu="H100", cache_bits=4, context="40k")
    assert "--cache-type-k q4_0 --cache-type-v q4_0" in command(page)
    page.get_by_label("Precision").select_option("fp8")
    assert verdict(page).startswith("It doesn't start there")
    assert page.locator(".command").count() == 0


def test_published_weights_are_named_and_never_called_hypothetical(page, site):
    visit(page, site, model=QWEN, gpu="L40S", gpus=1)
    assert "hypothetical" not in verdict(page)
    assert command(page).startswith(f"vllm serve {QWEN}-FP8 ")
    assert page.locator(".plan .note a").get_attribute("href") == f"https://huggingface.co/{QWEN}-FP8"
    for gpu, quant in [("L40S", None), ("4090", None), ("T4", None), ("4090", "int4"), ("4090", "4bit")]:
        show(page, gpu=gpu, quant=quant, q=GPT_OSS_20B)
        assert re.fullmatch(r"mxfp4(?!.*hypothetical).*", cell(page, GPT_OSS_20B, "weights").lower()), (gpu, quant)


def test_copies_without_a_record_are_linked(page, publish):
    copies = [Copy(id="press/b-MLX", format="mlx"), Copy(id="press/b-GGUF", format="gguf")]
    visit(page, publish(dataset([model("a/b", 10**9, copies=copies)])), model="a/b")
    links = page.locator(".copies a").evaluate_all("links => links.map((link) => link.href)")
    assert links == [f"https://huggingface.co/{copy.id}" for copy in copies]


def test_best_that_fits_takes_the_fewest_gpus_and_tries_every_engine(page, site):
    visit(page, site, model=QWEN, gpu="4090")
    assert verdict(page).startswith("It takes 1 × RTX 4090UD-Q4_K_XL")
    show(page, gpu="H100", gpus=8, q=KIMI)
    assert KIMI in listed(page)


def test_weights_that_are_too_large_are_a_no_even_without_shapes(page, site):
    visit(page, site, model=GATED, gpu="4090", gpus=1)
    assert verdict(page).startswith("The weights alone don't fit 1 × RTX 4090")
    assert set(texts(page.get_by_role("table", name="Weights").locator("td .unknown"))) >= {"Too large"}
    show(page, model=GATED, gpu="4090")
    # 140 GB are more than six cards hold, and GPUs are ordered in powers of two.
    assert verdict(page).startswith("8 × RTX 4090 for the weights alone")


def test_weights_alone_fit_only_in_what_the_engine_may_use_and_if_it_loads_them(page, site, shipped):
    # 140 GB are less than six cards have, and more than nine tenths of that.
    for gpus, fits in ((6, False), (7, None)):
        options = {"gpu": "4090", "gpus": gpus, "quant": "published"}
        assert scraper.size(GATED, dataset=shipped, **options).fit.fits is fits
        visit(page, site, model=GATED, **options)
        assert verdict(page).startswith("The weights alone fit" if fits is None else "The weights alone don't fit")
        assert texts(weights_rows(page).first.locator("td"))[2] == ("The weights fit" if fits is None else "Too large")
    show(page, model=GATED, gpu="M3 Ultra 512GB", quant="fp8")
    assert verdict(page).startswith("It doesn't start there")


def test_a_memory_size_points_to_the_macs_and_a_miss_there_names_the_smallest_weights(page, site):
    visit(page, site, model="deepseek-ai/DeepSeek-V3")
    page.get_by_label("or memory").fill("128")
    page.locator(".hint").get_by_role("link", name="Max 128GB").click()
    assert re.match(r"It doesn't fit 1 × M\d Max 128GBEven Q4_K_M weights of", verdict(page))


def test_a_verdict_that_changes_off_screen_is_shown(page, site, expect):
    page.set_viewport_size(PHONE)
    visit(page, site, model=LLAMA, gpu="H100")
    page.get_by_role("table", name="Devices").get_by_role("link", name="L40S").click()
    assert not is_on_screen(page.locator(".verdict"))
    expect(page.locator(".announcement")).to_be_in_viewport()
    assert "× L40S" in text(page.locator(".announcement"))
    page.keyboard.press("Shift")
    expect(page.locator(".announcement")).to_be_hidden()


@pytest.mark.parametrize("width", [320, 704, 768, 1088, 1280])
def test_every_option_fits_the_screen(page, site, width):
    page.set_viewport_size({"width": width, "height": 640})
    for state in ({"gpu": "h100", "gpus": 8, **SERVICE}, {"gpu": "5090 + 5080", "ram_gb": 64, "price": 1}):
        for view in ({}, {"model": GPT_OSS_120B}, {"sort": "wait"}, {"sort": "cost"}):
            visit(page, site, **state, **view)
            assert page.evaluate(OVERFLOW) == 0, (state, view)


def test_a_doubt_that_it_starts_is_on_every_gpu_and_fits_a_phone(page, site):
    page.set_viewport_size({"width": 320, "height": 640})
    visit(page, site, model="meituan-longcat/LongCat-Flash-Thinking-2601", gpu="H100", quant="published", min_speed=300)
    rows = texts(page.get_by_role("table", name="Devices").locator("tbody tr:has(strong)"))
    assert {"may not start" in row for row in rows} == {True}
    assert page.evaluate(OVERFLOW) == 0


def test_a_slow_list_yields_to_the_visitor_and_ends_on_the_last_choice(browser, site, shipped):
    with browser.new_context() as context:
        page = context.new_page()
        # Each model seems to take 10 ms.
        page.add_init_script("let now = 0; performance.now = () => (now += 10);")
        load(page, f"{site}?gpu=H100")
        seen = page.evaluate("""async () => {
          const [select, seen] = [document.querySelector("[name=gpu]"), []];
          for (const name of ["RTX 4090", "RTX 3090"]) {
            select.value = name;
            select.dispatchEvent(new Event("input", { bubbles: true }));
            await new Promise((resume) => setTimeout(resume));
            seen.push(document.querySelector(".loading")?.textContent);
          }
          return seen;
        }""")
        assert seen == ["Working out what fits…"] * 2
        assert listed(page) == [each.id for each in scraper.fit(dataset=shipped, gpu="3090", limit=50).models]


def test_the_first_view_loads_what_the_benchmark_counts_and_a_lost_script_can_be_retried(browser, site, tmp_path):
    scraper.site.build_site(dataset([]), tmp_path)
    counted = {path.relative_to(tmp_path.resolve()).as_posix() for path in first_view(tmp_path.resolve())}
    with browser.new_context() as context:
        page, fetched = context.new_page(), set()
        page.on("request", lambda request: fetched.add(request.url.removeprefix(site) or "index.html"))
        load(page, site)
        assert fetched == counted
        assert not [name for name in fetched if "plan/" in name]
        page.route("**/js/plan/choose.js", lambda route: route.abort(), times=1)
        page.get_by_label("Device").select_option("RTX 4090")
        page.get_by_role("button", name="Try again").click()
        page.get_by_text("models fit 1 × RTX 4090").wait_for()
