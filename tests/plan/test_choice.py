"""Which layout is chosen, and what holds for every plan."""

import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scraper.plan.devices.catalog import find_gpu
from scraper.plan.engines import llama_cpp, vllm
from scraper.plan.model import Source
from scraper.plan.placement import Layout
from scraper.plan.request import Request
from scraper.schema.context import Context
from tests.estimate.samples import decoder_config
from tests.plan import samples
from tests.plan.samples import first_release, size_record, whole_record

SEEDED = settings(derandomize=True, deadline=None, max_examples=150)


def size(record, gpu="h100", **options):
    return size_record(record, gpu=find_gpu(gpu), **options)


def shape(plan):
    return plan.tp, plan.pp, plan.dp, plan.replicas


@st.composite
def configs(draw):
    kv_heads, tied = draw(st.sampled_from([1, 2, 3, 4, 5, 8])), draw(st.booleans())
    heads = kv_heads * draw(st.sampled_from([1, 2, 4, 7, 8]))
    family = draw(
        st.sampled_from(
            [
                {"model_type": "llama"},
                {"model_type": "gemma2", "sliding_window": 512},
                {"model_type": "mixtral", "num_local_experts": 24, "num_experts_per_tok": 2},
            ]
        )
    )
    depth, width = draw(st.integers(1, 60)), draw(st.sampled_from([2880, 8192, 11_008, 13_824]))
    vocabulary = draw(st.sampled_from([32_000, 50_257, 151_936]))
    config = decoder_config("", 128 * heads, depth, heads, kv_heads, vocabulary, intermediate_size=width, head_dim=128)
    return config | family | {"tie_word_embeddings": tied}


RECORDS = configs().map(whole_record) | st.sampled_from([samples.DEEPSEEK_V3, samples.QWEN3_NEXT])


@SEEDED
@given(
    RECORDS | RECORDS.map(first_release),
    st.sampled_from(["h100", "b200", "l4", "rtx 3090", "mi300x", "m4 max 64gb"]),
    st.sampled_from([None, None, "fp8", "Q4_K_M"]),
    st.integers(1, 131_072),
    st.integers(1, 3000) | st.integers(1, 4),
    st.none() | st.integers(1, 18),
)
def test_every_plan_is_a_valid_layout_and_holds_its_users(record, gpu, quant, context, users, count):
    options = {"quant": quant, "context": context, "batch": users}
    sizing = size(record, gpu, gpu_count=count, **options)
    plan, fit = sizing.plan, sizing.fit
    assert (plan is not None) == fit.fits
    if plan is None:
        assert fit.max_batch < users
        return
    for each in (plan, *plan.alternatives):
        assert each.gpus == each.tp * each.pp * each.dp * each.replicas <= (count or each.gpus)
        assert record.num_heads % each.tp == 0
        assert record.num_kv_heads % each.tp == 0 or each.tp % record.num_kv_heads == 0
        assert each.tp <= sizing.gpu.gpus_per_node
        assert each.pp <= record.num_layers
        assert each.max_batch >= users
    assert plan.cache_bytes_per_gpu // plan.sequence_bytes_per_gpu * plan.dp * plan.replicas >= users
    used = plan.weight_bytes_per_gpu + plan.overhead_bytes_per_gpu + plan.cache_bytes_per_gpu
    assert used == pytest.approx(plan.utilization * sizing.gpu.memory_bytes, abs=1)
    assert fit.gpus_for_weights <= fit.gpus_needed <= fit.gpu_count == plan.gpus == sizing.bounds.gpu_count
    assert fit.max_context >= min(context, record.max_seq_length)
    again = size(record, gpu, tp=plan.tp, pp=plan.pp, dp=plan.dp, gpu_count=plan.gpus, **options).plan
    assert plan.idle_gpus == (count or plan.gpus) - plan.gpus
    others = {"alternatives", "idle_gpus"}
    assert again.model_dump(exclude=others) == plan.model_dump(exclude=others)


@SEEDED
@given(RECORDS | RECORDS.map(first_release), st.sampled_from([1, 2, 4, 8]), st.integers(1, 7), st.integers(1, 3))
def test_no_shard_loses_a_weight_or_a_layers_cache(record, tp, pp, dp):
    # Without a limit on the context there is no rotary table, which could hide a loss.
    profile = Source(record.model_copy(update={"max_seq_length": None})).model(bits=16).profile
    request = Request.of({"gpu": "h100"})
    for engine, layout in ((vllm, Layout(tp, pp, dp)), (llama_cpp, Layout(pp=pp))):
        if engine.why_invalid(profile, layout, request):
            continue
        shards = engine.place(profile, layout, request).loads
        held, whole = sum(shard.weight_bytes for shard in shards), 2 * record.counts.estimated.total
        assert held * layout.tp * layout.dp >= whole
        assert held == pytest.approx(whole + (len(shards) > 1) * profile.head.tied_bytes, abs=3) or layout.gpus > 1
        cached = sum(cost.bytes_per_token for shard in shards for cost in shard.cache)
        assert cached * layout.tp >= record.memory.kv_bytes_per_token


@pytest.mark.parametrize(
    ("record", "gpu", "options", "expected"),
    [
        (samples.LLAMA_8B, "h100", {}, (1, 1, 1, 1)),
        (samples.LLAMA_8B, "h100", {"batch": 90}, (2, 1, 1, 1)),
        (samples.LLAMA_70B, "h100", {"batch": 16}, (4, 1, 1, 1)),
        (samples.LLAMA_70B, "h100", {"batch": 16, "gpu_count": 3}, (1, 3, 1, 1)),
        (samples.LLAMA_70B, "h100", {"gpu_count": 8}, (8, 1, 1, 1)),
        (samples.QWEN_7B, "h100", {"gpu_count": 8}, (4, 1, 1, 2)),
        (samples.DEEPSEEK_V3, "h200", {}, (8, 1, 1, 1)),
        (samples.DEEPSEEK_V3, "h200", {"batch": 280}, (1, 1, 8, 1)),
        (samples.DEEPSEEK_V3, "h200", {"gpu_count": 6}, (2, 3, 1, 1)),
        (samples.DEEPSEEK_V3, "h100", {}, (8, 2, 1, 1)),
        (first_release(samples.DEEPSEEK_V3), "h200", {}, (8, 1, 1, 1)),
    ],
)
def test_the_layout_is_what_an_operator_would_order(record, gpu, options, expected):
    plan = size(record, gpu, **options).plan
    assert (shape(plan), plan.coarse) == (expected, record.structure is None)


def test_tensor_parallelism_holds_under_a_hundred_users_of_deepseek_v3():
    assert 60 < size(samples.DEEPSEEK_V3, "h200").fit.max_batch < 100


def test_a_layout_that_was_asked_for_is_shown_even_if_it_does_not_fit():
    sizing = size(samples.LLAMA_70B, tp=1, utilization=0.95)
    assert (sizing.plan.fits, sizing.plan.cache_bytes_per_gpu, sizing.fit.fits, sizing.bounds) == (
        False,
        0,
        False,
        None,
    )
    assert (2, 2) in [(each.gpus, each.tp) for each in sizing.plan.alternatives]


def test_speed_follows_the_layout():
    def speed(**layout):
        return size(samples.LLAMA_8B, **layout).bounds.max_tokens_per_second

    assert speed(tp=2) == pytest.approx(2 * speed(tp=1))
    assert speed(pp=2) == speed(tp=1, gpu_count=2) == speed(tp=1)
    bounds = size(samples.LLAMA_8B, batch=8).bounds
    assert bounds.min_time_to_first_token_seconds == pytest.approx(8 * bounds.min_time_to_first_token_alone_seconds)


def test_a_headline_that_rejects_the_count_is_followed():
    def overridden(billions):
        return size(samples.LLAMA_8B.model_copy(update={"parameters_billion": billions}))

    far, near = overridden(218), overridden(10)
    assert (far.parameters, far.weight_bytes, far.plan, far.fit.gpus_for_weights) == (218e9, 436e9, None, 8)
    assert "218B" in far.unknown["cache"]
    assert (near.plan.coarse, near.plan.weight_bytes_per_gpu) == (True, pytest.approx(20e9, rel=0.01))
    assert "sized from the headline" in near.warnings[0]


def test_a_context_past_the_cards_native_length_is_warned_of():
    record = samples.LLAMA_8B.model_copy(update={"context": Context(stated=32_768, extended=131_072, line=1)})
    assert size(record, context=32_768).warnings == []
    assert "32,768 tokens" in size(record, context=32_769).warnings[0]


@pytest.mark.parametrize(
    ("name", "word"), [("acme/a b; $(rm x)", "acme/a b; $(rm x)"), ("--trust-remote-code", "./--trust-remote-code")]
)
def test_a_name_is_one_word_and_never_a_flag(name, word):
    command = size(samples.LLAMA_8B.model_copy(update={"id": name})).plan.command
    assert shlex.split(command)[:4] == ["vllm", "serve", word, "--max-model-len"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"quant": "fp8"}, "serve acme/model --max-model-len 131072 --gpu-memory-utilization 0.9 --quantization fp8"),
        ({"quant": "int4"}, "serve ./model-int4 "),
        ({"cache_bits": 8}, "--kv-cache-dtype fp8"),
        ({"tp": 8, "pp": 2}, "--pipeline-parallel-size 2 --distributed-executor-backend ray"),
        ({"max_num_batched_tokens": 512}, "--max-num-batched-tokens 512 --max-num-seqs 512"),
    ],
)
def test_the_command_has_what_the_plan_assumed(options, words):
    assert words in size(samples.LLAMA_8B, **options).plan.command


@pytest.mark.parametrize(
    ("quant", "record", "peak"),
    [
        ("int4", samples.LLAMA_8B, 989),
        ("Q4_K_M", samples.LLAMA_8B, 989),
        ("fp8", samples.QWEN3_NEXT, 1979),
        (None, samples.DEEPSEEK_V3, 1979),
    ],
)
def test_only_eight_bit_activations_get_the_fp8_peak(quant, record, peak):
    assert size(record, quant=quant).roofline.peak_tflops == peak


def test_stages_are_added_until_half_of_a_card_is_cache():
    """Two 3090s hold the 39.6 GiB with little left. Four hold 18 users at 2.5 GiB each, and two pairs only 4."""
    assert shape(size(samples.LLAMA_70B, "rtx 3090", quant="Q4_K_M", batch=18).plan) == (1, 4, 1, 1)


def test_the_last_stage_is_charged_its_share_of_a_tied_head():
    profile = Source(samples.GEMMA_3_27B).model().profile
    first, last = vllm.place(profile, Layout(tp=2, pp=2), Request.of({"gpu": "h100"})).loads
    # Each has 31 layers, and half of the table: the first as the embedding, the last as the head.
    assert last.weight_bytes == pytest.approx(first.weight_bytes, rel=1e-4)
    assert last.weight_bytes == pytest.approx(31 * 412_898_560 + 262_208 * 5376, rel=0.005)
