import re

import pytest

from scraper.cli.views.size import render_sizing
from scraper.plan.devices.catalog import find_gpu
from scraper.schema.counts import Counts
from scraper.schema.gguf import Gguf
from scraper.schema.quantization import Quantization
from tests.estimate import samples
from tests.estimate.samples import attention, model, printed, record_of, shapeless_record
from tests.plan.samples import LLAMA_70B, size_record

H100 = find_gpu("h100")


def shown(record, encoding="utf-8", **options):
    return printed(render_sizing(size_record(record, **options)), encoding)


def test_it_shows_the_flops_by_part_and_their_gemms():
    text = shown(record_of(samples.GPT2), context=512, gpu=H100)
    assert re.search(r"Head +39,523,713,024 ", text)
    assert re.search(r"Total +136,160,477,184 +265,938,432\n", text)
    assert re.search(r" 512 x 50,257 x 768 +1 +305\.3 +compute\n", text)
    assert re.search(r" 1 x 50,257 x 768 +1 +1\.0 +memory\n", text)


def test_it_leads_with_the_answer_and_the_command():
    text = shown(LLAMA_70B, context=8192, gpu=H100, utilization=0.95)
    for row in (
        r"\Aacme/model fits on 2 x H100 SXM \(vLLM, tp 2\) for 1 user at 8,192 tokens",
        r"16-bit weights, 141 GB",
        r"vllm serve acme/model --tensor-parallel-size 2 --max-model-len 8192 \\\n    --gpu-memory-utilization 0.95\n",
        r"Each of 2 x H100 SXM +65\.\d\d GiB +1\.25 GiB",
        r"0\.95 of the 79\.19 GiB",
        r"Alternatives.*\n.*\n(.*\n)* +4 +tp 4 ",
        "Time to first token, one prompt",
        "not predictions",
    ):
        assert re.search(row, text)
    assert text.index("vllm serve") < text.index("Speed bounds") < text.index("GEMMs")


def test_without_a_gpu_it_shows_the_memory_in_all():
    text = shown(LLAMA_70B, context=8192)
    for row in (r"\Aacme/model needs about 158 GB", r"Weights +141 GB", r"KV cache +2\.68 GB", r"Headroom +14\.4 GB"):
        assert re.search(row, text)


def test_a_batchs_first_token_is_told_from_one_prompts():
    text = shown(LLAMA_70B, gpu=H100, batch=8)
    assert re.search(r"first token, one prompt .*\n +for the whole batch", text)


def test_it_says_when_the_model_does_not_fit():
    text = shown(LLAMA_70B, gpu=H100, gpu_count=1, utilization=0.95)
    assert re.match(r"No, acme/model does not fit on 1 x H100 SXM .*\sit\stakes\s2\sGPUs\.", text)
    assert "vllm serve" not in text
    assert "Tokens per second" not in text


def test_a_huge_deployment_keeps_its_numbers_whole():
    sizing = size_record(record_of(samples.DEEPSEEK_V3), context=1_000_000, batch=256, gpu=H100)
    text = printed(render_sizing(sizing))
    assert f"{sizing.prefill.flops:,}" in text
    assert "256,000,000 x 129,280 x 7,168" in text


def test_numbers_too_long_for_a_column_fold():
    text = shown(record_of(samples.DEEPSEEK_V3), context=2**31, batch=2**31, gpu=H100)
    assert "…" not in text
    assert "Total" in text


def test_unknown_parts_come_with_their_reasons():
    record = shapeless_record(Counts(gguf=Gguf(total=10**9)), parameters=10**9, quantization=Quantization(format="hqq"))
    text = shown(record, gpu=H100)
    assert re.search(r"Weights +unknown\n", text)
    assert "The cache is unknown: the model's shapes are unknown" in text
    assert "The total FLOPs are unknown for the same reason." in text
    assert "GEMMs" not in text


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_hub_text_stays_text_in_any_encoding(encoding):
    assert shown(record_of(model(attention()), id="[/b]\x1b[2J模型"), encoding, gpu=H100).startswith("[/b] [2J?? ")
