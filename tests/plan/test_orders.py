"""What must hold of any order: more GPUs are no slower, targets no cheaper, and the plan starts as it stands."""

import pytest

from scraper.plan.choose import choose
from scraper.plan.core import work
from scraper.plan.model import Source
from scraper.plan.request import Request
from tests.plan import samples
from tests.plan.samples import GIB, size_record, whole_record
from tests.site.samples import real_models

RECORDS = [samples.QWEN_7B, samples.GEMMA_3_27B, samples.LLAMA_70B, samples.QWEN3_NEXT, samples.DEEPSEEK_V3]
every_model = pytest.mark.parametrize("record", RECORDS, ids=lambda record: record.model_type)


def plan_for(record, **options):
    attempt = choose(Source(record), Request.of(options))
    return attempt.best if attempt.runs else None


@every_model
@pytest.mark.parametrize("gpu", ["T4", "L40S", "H200"])
@pytest.mark.parametrize("users", [1, 32])
def test_one_more_gpu_is_never_clearly_slower(record, gpu, users):
    fastest = 0
    for count in range(1, 14):
        plan = plan_for(record, gpu=gpu, gpus=count, users=users)
        speed = plan.user_speed if plan else 0
        assert speed >= 0.95 * fastest, count
        fastest = max(fastest, speed)


def test_a_gpu_is_left_idle_where_using_it_is_slower():
    plan = size_record(samples.QWEN_7B, gpu="T4", gpus=3).plan
    assert (plan.tp, plan.gpus, plan.idle_gpus) == (2, 2, 1)


@every_model
@pytest.mark.parametrize("gpu", ["RTX 4090", "H100"])
@pytest.mark.parametrize("load", [{}, {"users": 64}, {"rate": 2}], ids=str)
def test_a_target_never_makes_an_order_smaller(record, gpu, load):
    least = plan_for(record, gpu=gpu, **load).gpus
    for target in ({"max_ttft": 2.5}, {"min_speed": 1}, {"min_speed": 30}, {"min_speed": 5000}):
        assert plan_for(record, gpu=gpu, **load, **target).gpus >= least, target


def test_a_target_out_of_reach_buys_no_replicas():
    sizing = size_record(samples.LLAMA_70B, gpu="h100", users=200, min_speed=150)
    alone = size_record(samples.LLAMA_70B, gpu="h100", tp=8).speed
    assert (sizing.targets.met, sizing.targets.gpus_at_slow_end, sizing.plan.gpus) == (False, None, 16)
    assert sizing.targets.best.tokens_per_second_per_user == alone.tokens_per_second_per_user


def test_no_order_of_ours_is_tight():
    plans = {record.id: plan_for(record, gpu="RTX 4090", engine="vllm") for record in real_models() if record.structure}
    spare = {name: plan.usage.spare_bytes for name, plan in plans.items() if plan}
    assert len(spare) > 100
    assert [name for name, size in spare.items() if size < GIB] == []


def test_the_best_weights_are_the_safe_ones():
    longest = size_record(samples.LLAMA_8B, gpu="RTX 4090").fit.max_context
    tight, chosen = (
        size_record(samples.LLAMA_8B, gpu="RTX 4090", gpus=1, context=longest, engine="vllm", quant=quant)
        for quant in ("published", "best")
    )
    assert any("The fit is tight" in warning for warning in tight.warnings)
    assert (chosen.precision, chosen.warnings) == ("fp8", [])


@pytest.mark.parametrize("load", [{}, {"users": 32}, {"rate": 1}], ids=str)
def test_weights_that_can_be_downloaded_lead_and_the_others_are_offered(load):
    sizing = size_record(samples.DEEPSEEK_V3, gpu="h200", quant="best", **load)
    assert (sizing.precision, sizing.plan.weights_id, sizing.plan.gpus) == ("fp8", samples.DEEPSEEK_V3.id, 8)
    assert "--quant int4 would need only 4 x H200" in sizing.suggestions[0]
    assert "you must make them" in sizing.suggestions[0]


def test_fp8_is_offered_where_it_halves_the_order():
    assert size_record(samples.LLAMA_70B, gpu="h200").suggestions[0].startswith("--quant fp8 would need only 1 x H200")
    assert size_record(samples.LLAMA_8B, gpu="h200").suggestions == []


def test_no_shorter_context_is_offered_for_weights_that_the_engine_refuses():
    sizing = size_record(samples.LLAMA_8B, gpu="V100 32GB", gpus=1, engine="vllm", context="128k")
    assert sizing.unloadable_reason
    assert "--context" not in " ".join(sizing.suggestions)


# The dimensions of DeepSeek-V4.1-Flash.
SHARED_HISTORY = whole_record(
    {
        **{"model_type": "deepseek_v41_text", "hidden_size": 5120, "num_hidden_layers": 40, "vocab_size": 129_280},
        **{"num_attention_heads": 64, "num_key_value_heads": 1, "head_dim": 512, "sliding_window": 128, "hc_mult": 4},
        **{"q_lora_rank": 1280, "o_lora_rank": 1024, "o_groups": 8, "max_position_embeddings": 2**20},
        **{"n_routed_experts": 384, "n_shared_experts": 1, "num_experts_per_tok": 6, "moe_intermediate_size": 2304},
        **{"index_head_dim": 128, "index_n_heads": 32, "index_topk": 512, "index_source_layer_ids": [2, 8, 14, 20]},
        **{"compress_ratios": [0, 0] + [2] * 18 + [1] * 20, "kv_source_layer_ids": [2, 8, 14, 20]},
        **{"engram_head_dim": 256, "engram_n_heads": 8, "engram_max_ngram_size": 4, "engram_layer_ids": [1, 14]},
        "engram_num_embeddings": [384_000_000, 384_000_000],
    }
)


def test_ngram_tables_stay_in_the_hosts_ram():
    """A public log has 81.21 GiB on each of four H200s, of which a drafter is part."""
    options = {"gpu": "h200", "tp": 4, "quant": "mxfp4"}
    sizing = size_record(SHARED_HISTORY, **options)
    assert 70 * GIB < sizing.plan.weight_bytes_per_gpu < 81.21 * GIB
    assert sizing.plan.devices[-1].weight_bytes == 2 * 384_000_000 * 256 * 2
    assert any("n-gram tables in the host's RAM" in warning for warning in sizing.warnings)
    assert [size_record(SHARED_HISTORY, **options, engine="vllm", ram_gb=gb).fit.fits for gb in (256, 512)] == [
        False,
        True,
    ]


def test_layers_that_share_a_history_read_and_reserve_only_that():
    attention = Source(SHARED_HISTORY).model().profile.attention
    assert {work.values_per_key(each) for each in attention if not each.cached_values} == {256, 512}
    short, long = (size_record(SHARED_HISTORY, gpu="h200", tp=8, context=size).plan for size in (2**19, 2**20))
    # Three histories of half a row for a token and one of a whole row, each of 584 bytes and an index of 132.
    assert (long.sequence_bytes_per_gpu - short.sequence_bytes_per_gpu) / 2**19 == pytest.approx(2.5 * 716, rel=0.05)
    assert short.sequence_bytes_per_gpu < 1.5 * GIB


def test_tensor_parallelism_does_not_divide_an_indexers_work():
    """With eight such prompts on B200s, DeepSeek-V4-Flash was 3.2 times as fast with dp 8 as with tp 8."""
    record = next(each for each in real_models() if each.id == "deepseek-ai/DeepSeek-V4-Flash")
    run = {"gpu": "b200", "gpus": 8, "users": 8, "input_tokens": 1_044_301, "output_tokens": 64}
    tensor, data = (size_record(record, **run, **layout).speed for layout in ({"tp": 8}, {"dp": 8}))
    assert data.tokens_per_second.expected / tensor.tokens_per_second.expected == pytest.approx(3.2, rel=0.25)
    assert size_record(record, **run).plan.tp == 1
