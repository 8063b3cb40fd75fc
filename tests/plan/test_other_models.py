"""A dataset from an earlier release may call another model a copy. No command loads that in the original's place."""

import pytest

from scraper.plan.fit import Filters, shortlist
from scraper.plan.request import Request
from scraper.plan.weights.published import Relatives
from scraper.schema.copies import Copy
from scraper.schema.counts import Counts
from scraper.schema.gguf import Variant
from scraper.schema.quantization import Quantization
from scraper.site.menus import Menus
from tests.plan.samples import FP8, LLAMA_8B, size_record

ORIGINAL = LLAMA_8B.model_copy(update={"id": "acme/h-8B"})
PLAIN = Copy(id="fan/h-8B-GGUF", format="gguf", variants=[Variant(name="Q4_K_M", bytes=4.9e9, files=["h-Q4_K_M.gguf"])])
ABLITERATED = Copy(
    id="fan/h-8B-abliterated-GGUF", format="gguf", variants=[Variant(name="Q8_0", bytes=8.5e9, files=["h-Q8_0.gguf"])]
)
UNDERSIZED = Copy(id="fan/h-8B-FP8", format="fp8", weight_bytes=1.8e9)


def as_record(copy):
    memory = ORIGINAL.memory.model_copy(update={"weight_bytes": copy.weight_bytes, "loaded_bytes": None})
    tagged = {"base_model": ORIGINAL.id, "base_model_relation": "quantized", "id": copy.id, "memory": memory}
    gguf = {"quantization": Quantization(format="gguf"), "variants": copy.variants}
    return ORIGINAL.model_copy(update=tagged | (gguf if copy.variants else {"quantization": FP8, "counts": Counts()}))


@pytest.fixture(params=["in its copies", "as records"])
def records(request):
    copies = [ABLITERATED, UNDERSIZED, PLAIN]
    if request.param == "as records":
        return [ORIGINAL, *map(as_record, copies)]
    return [ORIGINAL.model_copy(update={"copies": copies})]


def test_size_loads_neither_a_fine_tune_nor_a_smaller_model(records):
    relatives = Relatives(records).of(records[0])
    best = size_record(records[0], relatives=relatives, gpu="M4 Max 64GB", quant="best")
    fp8 = size_record(records[0], relatives=relatives, gpu="RTX 4090", quant="fp8")
    assert (best.plan.weights_id, fp8.plan.weights_id) == (PLAIN.id, ORIGINAL.id)
    assert fp8.weight_bytes > 8e9


@pytest.mark.parametrize("gpu", ["M4 Max 64GB", "RTX 5060"])
def test_fit_lists_the_original_with_its_own_weights_and_a_fine_tune_apart(records, gpu):
    rows = shortlist(records, Request.of({"gpu": gpu, "context": 2048}), Filters()).models
    expected = {ORIGINAL.id: PLAIN.id}
    if len(records) > 1 and gpu == "M4 Max 64GB":
        expected[ABLITERATED.id] = ABLITERATED.id
    assert {row.id: row.weights_id for row in rows} == expected


def test_the_explorer_offers_neither(records):
    offered = {choice.repository for choice in Menus(records).of(records[0]).choices}
    assert offered == {None, ".", PLAIN.id}
