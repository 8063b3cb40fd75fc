"""llama-server keeps earlier prompts in RAM, by default 8 GiB and 32 checkpoints a slot. They must fit too."""

import re

import pytest

from tests.plan.samples import GEMMA_3_27B, GIB, GPT_OSS_20B, LLAMA_8B, QWEN3_NEXT, size_record

# 52 sliding layers, a window of 1,024, and 16 heads of 128 for keys and for values at 16 bits.
GEMMA_CHECKPOINT = 52 * 1024 * 16 * 128 * 2 * 2
# 36 recurrent layers, each with 32 states of 128 by 128 at 32 bits.
NEXT_CHECKPOINT = 36 * 32 * 128 * 128 * 4


def plan_and_limits(record, **options):
    plan = size_record(record, **{"quant": "Q4_K_M"} | options).plan
    given = dict(re.findall(r"--(cache-ram|ctx-checkpoints) (\d+)", plan.command))
    return plan, int(given.get("cache-ram", 8192)) * 2**20, int(given.get("ctx-checkpoints", 32))


@pytest.mark.parametrize(
    ("record", "checkpoint", "options"),
    [
        (LLAMA_8B, 0, {"gpu": "cpu", "ram_gb": 16}),
        (GEMMA_3_27B, GEMMA_CHECKPOINT, {"gpu": "RTX 4090", "ram_gb": 16}),
        (GEMMA_3_27B, GEMMA_CHECKPOINT, {"gpu": "RTX 5090", "ram_gb": 32, "users": 4}),
        (QWEN3_NEXT, NEXT_CHECKPOINT, {"gpu": "RTX 4090", "ram_gb": 32}),
    ],
)
def test_they_take_no_more_than_the_ram_that_is_free(record, checkpoint, options):
    plan, cache, checkpoints = plan_and_limits(record, **options)
    assert 0 < cache + options.get("users", 1) * checkpoints * checkpoint <= plan.devices[-1].free_bytes


def test_on_a_mac_they_share_the_memory_with_the_model_and_the_system():
    plan, cache, checkpoints = plan_and_limits(GEMMA_3_27B, gpu="M4 Max 36GB")
    (mac,) = plan.devices
    used = mac.weight_bytes + mac.cache_bytes + mac.overhead_bytes
    assert checkpoints > 0
    assert used + cache + checkpoints * GEMMA_CHECKPOINT <= 0.9 * 36 * GIB


def test_unknown_ram_is_taken_to_be_no_more_than_the_cards_memory():
    _, cache, checkpoints = plan_and_limits(GEMMA_3_27B, gpu="RTX 4090")
    assert 0 < cache + checkpoints * GEMMA_CHECKPOINT <= 12 * GIB


def test_the_defaults_stay_where_there_is_room():
    assert plan_and_limits(GPT_OSS_20B, gpu="RTX 4090", ram_gb=128)[0].command.endswith("--n-gpu-layers all")


def test_logits_are_reserved_for_each_slot_and_not_for_a_micro_batch():
    plan, _, _ = plan_and_limits(GEMMA_3_27B, gpu="cpu", ram_gb=64)
    assert plan.devices[0].overhead_bytes < 512 * 262_208 * 4 / 2


@pytest.mark.parametrize(
    ("hardware", "least", "most"),
    [({"gpu": "RTX 4090"}, 30_000, 131_072), ({"gpu": "cpu", "ram_gb": 64}, 10_000, 10_000)],
)
def test_a_request_may_be_longer_than_the_typical_one(hardware, least, most):
    record = LLAMA_8B.model_copy(update={"max_seq_length": 131_072})
    plan, _, _ = plan_and_limits(record, input_tokens=2000, output_tokens=500, users=2, **hardware)
    assert least <= int(re.search(r"--ctx-size (\d+)", plan.command)[1]) <= most
    assert "--kv-unified" in plan.command
