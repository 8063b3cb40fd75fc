"""Requests as people state them, targets, cost and alternatives."""

import pytest

import scraper
from scraper.common.errors import UsageError
from tests.plan import samples
from tests.plan.samples import size_record

SERVICE = {"quant": "fp8", "users": 200, "input_tokens": 2000, "output_tokens": 500}
TARGETS = {"min_speed": 30, "max_ttft": 2}


def meets(sizing):
    speed = sizing.speed
    return speed.tokens_per_second_per_user.expected >= 30 and speed.time_to_first_token_seconds.expected <= 2


def test_each_user_holds_a_request_and_one_whole_context_must_fit():
    plan = size_record(samples.LLAMA_8B, gpu="h100", users=100, input_tokens=2000, output_tokens=48).plan
    assert plan.sequence_bytes_per_gpu == 2048 * 131_072
    short = {"gpu": "RTX 4090", "gpus": 1, "input_tokens": 100, "output_tokens": 100}
    assert [size_record(samples.LLAMA_8B, **short, context=size).fit.fits for size in ("8k", "128k")] == [True, False]


@pytest.mark.parametrize(("context", "lengths"), [(None, (1024, 256)), (640, (512, 128))])
def test_speeds_are_for_a_usual_request_that_the_context_holds(context, lengths):
    speed = size_record(samples.LLAMA_8B, gpu="h100", context=context).speed
    assert (speed.input_tokens, speed.output_tokens) == lengths


@pytest.mark.parametrize("gpu", ["h200", "h100", "b200", "l40s"])
def test_no_fewer_gpus_meet_the_targets(gpu):
    sizing = size_record(samples.LLAMA_70B, gpu=gpu, **SERVICE, **TARGETS)
    assert meets(sizing)
    assert sizing.targets.met
    for tp in (1, 2, 4, 8):
        if fewer := (sizing.plan.gpus - 1) // tp * tp:
            other = size_record(samples.LLAMA_70B, gpu=gpu, tp=tp, gpus=fewer, **SERVICE)
            assert not (other.plan.fits and meets(other))


def test_stages_of_single_gpus_are_offered_where_they_save_no_machine():
    """Two H100s lack the room for 141 GB and 16 users, and the next tensor-parallel size is four."""
    plan = size_record(samples.LLAMA_70B, gpu="h100", users=16, min_speed=5).plan
    assert (plan.tp, plan.gpus) == (4, 4)
    assert (3, 3) in [(each.gpus, each.pp) for each in plan.alternatives]


@pytest.mark.parametrize(
    ("record", "users"), [(samples.LLAMA_8B, 90), (samples.LLAMA_70B, 100), (samples.DEEPSEEK_V3, 500)]
)
@pytest.mark.parametrize("gpu", ["h200", "l40s"])
def test_no_layout_on_the_same_gpus_is_clearly_faster(record, users, gpu):
    plan = size_record(record, gpu=gpu, users=users).plan
    assert (
        size_record(record, gpu=gpu, users=users, gpus=plan.gpus).plan.tokens_per_second_per_user
        <= 1.04 * plan.tokens_per_second_per_user
    )


def test_a_target_out_of_reach_gives_the_nearest_and_says_so():
    sizing = size_record(samples.LLAMA_70B, gpu="l40s", min_speed=1000)
    assert (sizing.plan.fits, sizing.targets.met, sizing.plan.replicas) == (True, False, 1)


def test_the_slow_end_of_the_range_is_judged_apart():
    speed = size_record(samples.LLAMA_8B, gpu="h100").speed.tokens_per_second_per_user
    near, far = (
        size_record(samples.LLAMA_8B, gpu="h100", min_speed=aim) for aim in (speed.expected - 1, speed.low - 1)
    )
    assert [(each.targets.met, each.targets.met_at_slow_end) for each in (near, far)] == [(True, False), (True, True)]


def test_users_beyond_the_cache_wait():
    sizing = size_record(samples.LLAMA_8B, gpu="l4", gpus=1, tp=1, users=50)
    alone = size_record(samples.LLAMA_8B, gpu="l4").speed.time_to_first_token_seconds.expected
    assert (sizing.plan.fits, sizing.speed.limit) == (False, "cache")
    assert sizing.speed.time_to_first_token_seconds.expected > 10 * alone


def test_as_users_grow_each_gets_less_and_all_get_more():
    points = size_record(samples.LLAMA_8B, gpu="h100", users=20).speed_by_users
    each, total = (
        [getattr(point, key) for point in points[:-1]] for key in ("tokens_per_second_per_user", "tokens_per_second")
    )
    assert (each, total) == (sorted(each, reverse=True), sorted(total))
    assert 20 in [point.users for point in points]
    assert 4 <= len(points) <= 8


def test_cost_follows_the_price_and_the_throughput():
    sizing = size_record(samples.LLAMA_70B, gpu="h100", gpus=4, users=10, price="$2.50")
    tokens_an_hour = 3600 * sizing.speed.tokens_per_second.expected
    assert (sizing.cost.dollars_per_hour, sizing.cost.typical_price_source) == (10, None)
    assert sizing.cost.dollars_per_million_output_tokens == pytest.approx(10 * 1e6 / tokens_an_hour)
    assert size_record(samples.LLAMA_8B, gpu="h100").cost.typical_price_source
    assert size_record(samples.LLAMA_8B, gpu="M4 Max").cost is None


def test_an_unknown_speed_is_null_with_a_reason():
    sizing = size_record(samples.LLAMA_8B, gpu_memory_gb=48, min_speed=20)
    assert (sizing.plan.fits, sizing.speed, sizing.targets.met) == (True, None, None)
    assert "bandwidth" in sizing.unknown["speed"]


def test_compare_puts_the_cheapest_that_meets_the_targets_first():
    prices = {"L4": 0.01, "H100": 1, "H200": 9}
    options = scraper.compare(samples.LLAMA_70B, ["l4", "h200", "h100"], price=prices, **SERVICE, **TARGETS).options
    assert [(each.gpu.name, each.targets.met) for each in options] == [
        ("H100 SXM", True),
        ("H200 SXM", True),
        ("L4", False),
    ]
    assert options[0] == scraper.size(samples.LLAMA_70B, gpu="h100", price=1, **SERVICE, **TARGETS)


def test_compare_tries_the_rentable_gpus_by_default():
    costs = [each.cost.dollars_per_hour for each in scraper.compare(samples.LLAMA_8B).options]
    assert len(costs) >= 15
    assert costs == sorted(costs)


def test_a_layout_that_holds_far_more_users_on_the_same_gpus_is_shown():
    plan = size_record(samples.DEEPSEEK_V3, gpu="h200", users=100, context="8k").plan
    layouts = [plan, *plan.alternatives]
    assert (8, 8) in [(each.dp, each.gpus) for each in layouts]
    assert all(each.gpus <= 2 * plan.gpus for each in layouts)


@pytest.mark.parametrize(
    ("written", "limit", "context"),
    [("131k", 131_072, 131_072), ("200k", 202_752, 202_752), ("1M", 1_010_000, 1_010_000), ("32k", 131_072, 32_768)],
)
def test_a_rounded_context_means_the_limit(written, limit, context):
    sizing = size_record(samples.LLAMA_8B.model_copy(update={"max_seq_length": limit}), gpu="h200", context=written)
    assert (sizing.context, sizing.unloadable_reason) == (context, None)


@pytest.mark.parametrize("written", ["132k", "134144", 131_073])
def test_a_context_past_the_limit_is_in_the_verdict(written):
    assert "past the 131,072 tokens" in size_record(samples.LLAMA_8B, gpu="h200", context=written).unloadable_reason


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"input_tokens": 0}, "--input-tokens"),
        ({"output_tokens": "many"}, "--output-tokens"),
        ({"min_speed": float("nan")}, "--min-speed"),
        ({"max_ttft": -1}, "--max-ttft"),
        ({"price": "free"}, "--price"),
        ({"context": 1000, "input_tokens": 900, "output_tokens": 200}, "add up to 1,100"),
    ],
)
def test_a_nonsensical_length_target_or_price_is_named(options, named):
    with pytest.raises(UsageError, match=named):
        size_record(samples.LLAMA_8B, gpu="h100", **options)


@pytest.mark.parametrize(("gpu", "users", "speed"), [("RTX 4090", 50, 10), ("l40s", 30, 8), ("a100", 120, 15)])
def test_no_smaller_number_of_gpus_that_is_given_meets_the_target(gpu, users, speed):
    options = {"gpu": gpu, "quant": "fp8", "users": users, "context": "4k", "min_speed": speed}
    fewest = size_record(samples.LLAMA_70B, **options).plan.gpus
    assert not any(size_record(samples.LLAMA_70B, gpus=count, **options).targets.met for count in range(1, fewest))


def test_a_slower_pipeline_on_fewer_gpus_is_shown():
    plan = size_record(samples.LLAMA_70B, gpu="h100", users=16).plan
    assert (plan.gpus, plan.alternatives[0].gpus, plan.alternatives[0].pp) == (4, 3, 3)


def test_nothing_is_offered_that_would_not_start_or_would_miss_the_target():
    past = size_record(samples.LLAMA_8B, gpu="RTX 4090", gpus=1, context="256k")
    assert past.suggestions == ["It starts with --context 131072, the model's own limit."]
    assert size_record(samples.LLAMA_8B, gpu="h200", context="256k").plan.command == ""
    assert size_record(samples.LLAMA_70B, gpu="RTX 4090", gpus=1, min_speed=30).suggestions == []
    assert size_record(samples.LLAMA_70B, gpu="RTX 4090", gpus=1, users=200).suggestions == []


def test_a_price_for_one_kind_of_card_is_not_given_to_a_mixed_pair():
    options = scraper.compare(samples.LLAMA_8B, ["4090 + 3090", "4090"], price={"4090": 1}, quant="Q4_K_M").options
    assert [each.cost and each.cost.dollars_per_hour for each in options] == [1, None]
