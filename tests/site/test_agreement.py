"""The page's plans are those of `size`, `fit` and `compare`, which are the reference here."""

import os
import random
import re
from collections import Counter

import pytest

import scraper
from scraper.common.errors import CensusError, UsageError
from scraper.plan.core.candidate import MAX_LOAD
from scraper.plan.devices.catalog import known_gpus
from scraper.plan.request import Request
from scraper.plan.weights.published import Relatives
from scraper.site.menus import USUAL_QUANTS
from tests.plan.samples import size_record
from tests.site.census import BASE, DEEPSEEK, GPT_OSS, LLAMA_70B
from tests.site.driving import LISTED, query, survey, visit
from tests.site.samples import dataset, real_models

pytestmark = pytest.mark.browser

CASES = int(os.environ.get("AGREEMENT_CASES", "2000"))
SEED = int(os.environ.get("AGREEMENT_SEED", "1"))
# The page has each layer's bytes as a whole number.
BYTES_OF_ROUNDING = 1024
QUANTS = [name for names in USUAL_QUANTS.values() for name in names]
WITH_NGRAMS = "deepseek-ai/DeepSeek-V4.1-Flash"
REMEDIES = ("other_weights", "shorter_context", "more_ram")

# Each case goes the way of an address: through the page's own readers, to the plan that a model's view shows.
REPLAY = """async (queries) => {
  const names = ["data/catalog", "data/files", "data/plans", "data/state", "views/outcome"];
  names.push("plan/choose", "plan/describe", "plan/engines/shell", "plan/remedies");
  const page = Object.assign({}, ...(await Promise.all(names.map((name) => import(`./js/${name}.js`)))));
  const files = new Map();
  const read = ([file]) => files.get(file) ?? files.set(file, fetch(file).then((reply) => reply.json())).get(file);
  const catalog = page.createCatalog(await read(page.INDEX), await read(page.HARDWARE));
  const range = (estimate) => estimate && [estimate.low, estimate.expected, estimate.high];
  const answers = [];
  for (const query of queries) {
    const state = page.stateOf(new URLSearchParams(query));
    const model = catalog.find(state.model);
    const { menu } = page.readPlans([await read(page.planFileOf(catalog, model))], model);
    const request = { ...page.requestFor(catalog, state), launcher: new URLSearchParams(query).get("launcher") };
    const attempt = menu && page.choose(menu, request);
    const { best, choice } = attempt ?? {};
    const verdict = best ? (best.shortfall > 1 ? "too slow" : "runs") : !menu?.has_cache || !choice.profile ? "unknown"
      : attempt.refusal ? "refused" : "too large";
    const { tp, pp, dp, offload } = best?.layout ?? {};
    const cost = best && page.costOf(best);
    const isTooLong = attempt?.search?.lengths.context > (model.max_seq_length || Infinity);
    const { other, context, ram } = attempt && !isTooLong ? page.remediesFor(attempt, request) : {};
    const named = ({ choice }) => choice.quant ?? "published";
    answers.push({
      verdict,
      other_weights: other && (other.choice.label === choice.label ? other.choice.engine : named(other)),
      shorter_context: context,
      more_ram: ram && [ram.gb, named(ram.attempt)],
      ...(verdict === "too large" && { weights: choice.label }),
      ...(verdict === "unknown" && choice?.profile && !attempt.refusal && !attempt.request.hardware.count && {
        gpus_for_weights: page.gpusForWeights(attempt),
      }),
      ...(best && {
        weights: [choice.label, choice.stored_bytes, choice.source, page.weightsId(model.id, choice)],
        layout: { engine: choice.engine, tp, pp, dp, replicas: best.replicas,
          cpu_layers: offload.layers, cpu_moe_layers: offload.expertLayers },
        command: best.lengths.context > (model.max_seq_length || Infinity) ? ""
          : attempt.engine.command(await read(page.recordFile(model)), choice, best).join(" "),
        room: [best.maxUsers, best.maxContext],
        bytes: page.deviceUsages(best).flatMap(({ load, cache, overhead }) =>
          Array(load.isHost ? 1 : tp * dp).fill([load.weightBytes, cache, overhead]).flat()),
        spare: best.usage.spare,
        speed: best.speed && [best.speed.perUser, best.speed.total, best.speed.firstToken].flatMap(range),
        load: best.speed && [best.running, Math.max(best.maxRate, best.speed.total.expected / best.lengths.output)],
        limit: best.speed?.limit ?? null,
        slow_end: Boolean(best.speed) && best.shortfall <= 1 && page.meetsAtSlowEnd(best),
        cost: cost && [cost.perHour, cost.perMillionTokens],
      }),
    });
  }
  return answers;
}"""


@pytest.fixture(scope="module")
def varied(census):
    """The refreshed models, two as the first release stored them, and real ones."""
    old = [
        record.model_copy(update={"id": f"{record.id}-old", "structure": None})
        for record in census.models
        if record.id in (DEEPSEEK, LLAMA_70B)
    ]
    taken = {record.id.lower() for record in census.models}
    return dataset([*census.models, *old, *(record for record in real_models() if record.id.lower() not in taken)])


@pytest.fixture(scope="module")
def site(publish, varied):
    return publish(varied)


def invent_hardware(chance):
    cards = [gpu.name for gpu in known_gpus() if not gpu.unified_memory]
    servers = [gpu.name for gpu in known_gpus() if gpu.datacenter]
    ram = {"ram_gb": chance.choice([8, 32, 64, 256, 1024]), "ram_bandwidth_gbs": chance.choice([None, 200])}
    ram["cpu_cores"] = chance.choice([None, 2, 16])
    count = {"gpus": chance.choice([None] * 8 + [1, 2, 3, 4, 6, 7, 8, 12, 16, 24])}
    custom = {"gpu_memory_gb": chance.choice([11.5, 75.1, 75.2, 200]), "gpu_bandwidth_gbs": chance.choice([None, 900])}
    return chance.choice(
        [
            *[{"gpu": chance.choice(servers)} | count] * 4,
            {"gpu": chance.choice(cards)} | count,
            {"gpu": chance.choice(cards), "gpus": chance.choice([None, 2, 3])} | ram,
            {"gpu": chance.choice([gpu.name for gpu in known_gpus() if gpu.unified_memory])},
            {"gpu": " + ".join(chance.sample(cards, chance.randint(2, 3)))} | chance.choice([{}, ram]),
            {"gpu": "cpu"} | ram,
            custom | count,
        ]
    )


def invent_case(chance, record):
    request = {"input_tokens": chance.choice([200, 2000, 20_000]), "output_tokens": chance.choice([None, 500])}
    targets = {"min_speed": chance.choice([None, 10, 30, 100]), "max_ttft": chance.choice([None, 0.5, 2])}
    users = chance.choice([1, 1, 1, 3, 32, 200, 3000])
    return {
        **invent_hardware(chance),
        **chance.choice([{}, request, request | {"context": 32_768}, {"context": chance.choice([300, 40_000, 2**19])}]),
        **chance.choice([{}, {}, targets]),
        **chance.choice([*[{"users": users}] * 3, {"rate": chance.choice([0.05, 5, "300/min", "20M/day"])}]),
        "cached_tokens": chance.choice([None, None, None, "90%", 0.5]),
        "quant": chance.choice(["best"] * 12 + ["published"] * 4 + QUANTS + ["UD-Q4_K_XL"] * 9 * (record.id == BASE)),
        "cache_bits": chance.choice([16, 16, 16, 16, 8, 8, 4]),
        "price": chance.choice([None, None, 2.5]),
        "launcher": chance.choice([None] * 9 + ["ollama"]),
    }


def reference(record, relatives, options):
    try:
        sizing = size_record(record, relatives=relatives, **options)
    except CensusError as error:
        assert "has no count" in str(error)
        return {"verdict": "unknown"}
    return plan_in(sizing, options) | remedies_in(" ".join(sizing.suggestions))


def remedies_in(text):
    other = re.search(r"With --(?:quant|engine) (\S+)", text)
    context = re.search(r"fit with --context (\d+)k", text)
    ram = re.search(r"--ram-gb (\d+) --quant ([^ )]+)", text)
    return {
        "other_weights": other and other[1],
        "shorter_context": context and 1024 * int(context[1]),
        "more_ram": ram and [int(ram[1]), ram[2]],
    }


def plan_in(sizing, options):
    plan, fit, speed, cost = sizing.plan, sizing.fit, sizing.speed, sizing.cost
    # The page plans for a context that is too long, with a warning.
    is_refused = sizing.unloadable_reason and not sizing.unloadable_reason.startswith("The context is past")
    if {"weights", "cache"} & sizing.unknown.keys():
        is_free = (
            fit
            and not is_refused
            and not (options.get("gpus") or options.get("ram_gb") or " + " in options.get("gpu", ""))
        )
        return {"verdict": "unknown"} | ({"gpus_for_weights": fit.gpus_for_weights} if is_free else {})
    if is_refused:
        return {"verdict": "refused"}
    if plan is None:
        return {"verdict": "too large", "weights": sizing.precision}
    estimates = speed and [speed.tokens_per_second_per_user, speed.tokens_per_second, speed.time_to_first_token_seconds]
    figures = [
        figure for each in estimates or () for figure in ((each.low, each.expected, each.high) if each else [None])
    ]
    sizes = [size for each in plan.devices for size in (each.weight_bytes, each.cache_bytes, each.overhead_bytes)]
    load = sizing.load
    has_room = not sizing.rate or (load and sizing.rate <= MAX_LOAD * load.max_requests_per_second)
    is_met = has_room and (sizing.targets is None or sizing.targets.met)
    return {
        "verdict": "runs" if is_met else "too slow",
        "weights": [sizing.precision, sizing.weight_bytes, sizing.weight_bytes_source, plan.weights_id],
        "layout": plan.model_dump(include={"engine", "tp", "pp", "dp", "replicas", "cpu_layers", "cpu_moe_layers"}),
        "command": plan.command,
        "room": [plan.max_batch, fit.max_context or 2**31],
        "bytes": pytest.approx(sizes, rel=0, abs=BYTES_OF_ROUNDING),
        "spare": pytest.approx(plan.spare_bytes_per_gpu, rel=0, abs=BYTES_OF_ROUNDING),
        "speed": speed and pytest.approx(figures),
        "load": load and pytest.approx([sizing.batch, load.max_requests_per_second]),
        "limit": speed and speed.limit,
        "slow_end": bool(speed and has_room and (sizing.targets is None or sizing.targets.met_at_slow_end)),
        "cost": cost and pytest.approx([cost.dollars_per_hour, cost.dollars_per_million_output_tokens]),
    }


def test_a_plan_is_that_of_size(page, site, varied):
    chance, relatives = random.Random(SEED), Relatives(varied.models)
    # Few models get data-parallel attention, or have GGUF files of known size or n-gram tables.
    rare = [record for record in varied.models if record.id in (DEEPSEEK, BASE, GPT_OSS, WITH_NGRAMS)]
    records = [chance.choice(varied.models if number % 10 else rare) for number in range(CASES)]
    cases = [(record, invent_case(chance, record)) for record in records]
    queries = [query(model=record.id, **options) for record, options in cases]
    visit(page, site)
    seen, differences = Counter(), []
    for (record, options), asked, answer in zip(cases, queries, page.evaluate(REPLAY, queries), strict=True):
        expected = reference(record, relatives.of(record), options)
        if wrong := [key for key in expected | answer if answer.get(key) != expected.get(key)]:
            differences.append(f"?{asked} has {wrong[0]} {answer.get(wrong[0])}, not {expected.get(wrong[0])}")
        layout = answer.get("layout", {})
        seen.update([answer["verdict"], answer.get("limit"), *answer.keys() & {"gpus_for_weights"}])
        seen.update(key for key in REMEDIES if answer.get(key))
        seen.update(f"{layout['engine']} {name}" for name, size in layout.items() if name != "engine" and size > 1)
    assert not differences, f"{len(differences)} plans differ:\n" + "\n".join(differences[:20])
    assert set(seen) >= {
        *("runs", "too slow", "too large", "refused", "unknown", "gpus_for_weights"),
        *REMEDIES,
        *("bandwidth", "arithmetic", "links"),
        *(f"vllm {name}" for name in ("tp", "pp", "dp", "replicas")),
        *(f"llama.cpp {name}" for name in ("pp", "replicas", "cpu_layers", "cpu_moe_layers")),
    }


@pytest.mark.parametrize(
    "options",
    [
        {"gpu": "4090"},
        {"gpu": "4090", "quant": "published"},
        {"gpu": "3060", "ram_gb": 64, "quant": "Q4_K_M"},
        {"gpu": "M4 Max 64GB", "context": "32k"},
        {"gpu": "M4 Max", "ram_gb": 48},
        {"gpu": "H200", "context": "131k"},
        {"gpu": "P40", "quant": "4bit"},
        {"gpu": "RTX 5090 + RTX 5080"},
        {"gpu": "cpu", "ram_gb": 32},
        {"gpu": "T4", "gpus": 3, "cache_bits": 8},
        {"gpu": "8xh100", "users": 200, "input_tokens": 2000, "output_tokens": 500, "min_speed": 30, "max_ttft": 2},
        {"gpu": "2xh100", "rate": 5, "input_tokens": 6000, "cached_tokens": 3000, "output_tokens": 400},
        {"gpu_memory_gb": 48, "gpus": 7, "users": 8},
    ],
    ids=lambda options: query(**options),
)
def test_the_list_is_that_of_fit_and_in_its_order(page, site, varied, options):
    fitting = [model.id for model in scraper.fit(dataset=varied, limit=len(varied.models), **options).models]
    visit(page, site)
    pages = survey(page, [query(**options, page=start // 50 + 1) for start in range(0, len(fitting), 50)], LISTED)
    assert len(fitting) > 20
    assert [model_id for rows in pages.values() for model_id in rows] == fitting
    assert page.locator(".tally strong").text_content().startswith(f"{len(fitting)} models fit")


def test_a_quantity_is_read_or_refused_as_on_the_command_line(page, site):
    numbers = ["2", "0,500", "1,024", "1.000", "1.5", "1,000.5", "2e2", "5e-1", "-1", "0", "$3", "2 2"]
    units = {
        "users": ["k"],
        "input_tokens": ["k", " tokens", "K tokens", "kb"],
        "ram_gb": [" GB", "MiB", "t", "GB/s"],
        "ram_bandwidth_gbs": [" GB/s", "gb", " TB/s", " tok/s"],
        "min_speed": [" tok/s", "tps", " tokens/sec", " GB/s"],
        "max_ttft": ["s", " seconds", " min", "/s"],
        "rate": ["/min", "k / day", "M/day", " req/s", " rps", "k/8h", " requests per hour", "/0h", "/fortnight"],
        "price": ["/h", " USD/hour", "$", "/s"],
    }
    cases = [(key, number) for key in units for number in numbers]
    cases += [(key, number + unit) for key in units for unit in units[key] for number in ("2", "1.5", "0,500")]

    def read(key, text):
        try:
            return pytest.approx(getattr(Request.of({"gpu": "H100", key: text}), key))
        except UsageError:
            return None

    visit(page, site)
    values = page.evaluate(
        """async (cases) => {
          const { parse } = await import("./js/data/state.js");
          return cases.map(([key, text]) => parse(key, text).value ?? null);
        }""",
        cases,
    )
    assert dict(zip(cases, values, strict=True)) == {case: read(*case) for case in cases}


@pytest.mark.parametrize(
    "options",
    [
        {"users": 200, "input_tokens": 2000, "output_tokens": 500, "min_speed": 30, "max_ttft": 2, "quant": "fp8"},
        {"rate": 1, "input_tokens": 20_000, "output_tokens": 500, "quant": "best"},
    ],
    ids=lambda options: query(**options),
)
def test_the_other_gpus_are_those_of_compare_and_in_its_order(page, site, varied, options):
    usable = [
        each
        for each in scraper.compare(LLAMA_70B, dataset=varied, **options).options
        if each.plan and not each.unloadable_reason
    ]
    visit(page, site, model=LLAMA_70B, **options)
    rows = page.get_by_role("table", name="Devices").locator("tbody tr:has(strong)")
    shown = rows.evaluate_all(
        "(rows) => rows.map((row) => [...row.querySelectorAll('a, strong')].map((e) => e.innerText))"
    )
    assert len(usable) > 10
    assert shown == [[each.gpu.name, f"{each.plan.gpus:,}"] for each in usable]
