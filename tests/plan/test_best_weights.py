"""Published copies before estimates, the best weights that fit, and the order of `fit`."""

import pytest

from scraper.plan.fit import Filters, shortlist
from scraper.plan.request import Request
from scraper.schema.copies import Copy
from scraper.schema.gguf import Variant
from tests.plan import samples
from tests.plan.samples import size_record

GB = 10**9


def gguf(account, **sizes):
    variants = [Variant(name=name, bytes=round(size * GB), files=[f"m-{name}.gguf"]) for name, size in sizes.items()]
    return Copy(id=f"{account}/model-GGUF", format="gguf", variants=variants)


def with_copies(*copies, record=samples.LLAMA_70B):
    return record.model_copy(update={"copies": list(copies)})


# The sizes of Llama 3.3 70B's published files.
PUBLISHED = with_copies(gguf("fan", Q2_K=26.4, Q3_K_M=34.3, Q4_0=40.1, Q4_K_M=42.5, Q6_K=57.9, Q8_0=75.0))


def listed(records, sort=None, **options):
    return shortlist(records, Request.of(options), Filters(), sort=sort)


def test_a_published_file_is_planned_at_its_size_and_named_in_the_command():
    sizing = size_record(PUBLISHED, gpu="h100", quant="q4km")
    assert (sizing.weight_bytes, sizing.plan.weights_id) == (42.5 * GB, "fan/model-GGUF")
    assert sizing.plan.command.startswith("llama-server -hf fan/model-GGUF:Q4_K_M ")


def test_no_command_names_a_file_that_we_have_not_seen():
    sizing = size_record(with_copies(gguf("ggml-org", Q8_0=75), gguf("unsloth")), gpu="h100", quant="Q4_K_M")
    assert (sizing.weight_bytes_source, sizing.plan.weights_id) == ("quantized", None)
    assert any("unsloth/model-GGUF may have it" in note for note in sizing.notes)
    assert any("llama-quantize" in warning for warning in sizing.warnings)


def test_a_published_checkpoint_is_served_in_place_of_an_estimate():
    sizing = size_record(
        with_copies(Copy(id="fan/model-FP8", format="fp8", weight_bytes=73 * GB)), gpu="h200", quant="fp8"
    )
    assert (sizing.weight_bytes, sizing.plan.weights_id) == (73 * GB, "fan/model-FP8")
    assert sizing.plan.command.startswith("vllm serve fan/model-FP8 ")
    assert "--quantization" not in sizing.plan.command


def test_of_several_files_of_one_type_the_answer_says_which_it_took():
    record = with_copies(gguf("fan", **{"IQ4_XS-3.53bpw": 31.1, "IQ4_XS-4.19bpw": 37.0, "IQ4_XS-3.97bpw": 35.0}))
    sizing = size_record(record, gpu="h100", quant="IQ4_XS")
    assert (sizing.precision, sizing.weight_bytes) == ("IQ4_XS-4.19bpw", 37 * GB)
    assert "IQ4_XS-3.97bpw, IQ4_XS-3.53bpw" in " ".join(sizing.notes)


def test_a_tag_that_several_files_have_gives_way_to_the_files_name():
    record = with_copies(gguf("fan", **{"Q4_K_M": 42.5, "UD-Q4_K_M": 43}))
    assert "--hf-file m-Q4_K_M.gguf" in size_record(record, gpu="h100", quant="Q4_K_M").plan.command


@pytest.mark.parametrize("path", ["model_q4_0-it.gguf", "model-Q4_0-imatrix.gguf", "model-mtp-Q4_0.gguf"])
def test_a_file_that_the_tag_would_not_find_is_named_in_full(path):
    copy = Copy(id="fan/model-GGUF", format="gguf", variants=[Variant(name="Q4_0", bytes=40 * GB, files=[path])])
    assert f"--hf-file {path} " in size_record(with_copies(copy), gpu="h100", quant="Q4_0").plan.command


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ({"BF16": 16.1, "UD-Q8_K_XL": 10.6, "Q8_0": 8.5, "Q6_K": 6.6}, "Q8_0"),
        ({"F16": 16.1, "Q6_K": 6.6}, "Q6_K"),
        ({"F16": 16.1, "Q4_K_M": 4.9}, "F16"),
        ({"Q4_1": 5.1, "Q4_K_M": 4.9, "Q4_0": 4.7}, "Q4_K_M"),
        ({"MXFP4_MOE": 4.4, "Q5_K_M": 5.7}, "Q5_K_M"),
        ({"Q4_0_8_8": 4.8, "Q4_0": 4.7}, "Q4_0"),
    ],
)
def test_with_room_for_any_file_the_best_is_the_one_that_people_take(sizes, expected):
    record = with_copies(gguf("fan", **sizes), record=samples.LLAMA_8B)
    assert size_record(record, gpu="M4 Max 64GB", quant="best").precision == expected


def test_the_best_is_not_a_file_in_parts_that_must_be_joined():
    copy = gguf("fan", Q6_K=57.9)
    parts = Variant(name="Q8_0", bytes=75 * GB, files=[f"m.Q8_0.gguf.part{number}of2" for number in (1, 2)])
    record = with_copies(copy.model_copy(update={"variants": [*copy.variants, parts]}))
    assert size_record(record, gpu="M4 Max 128GB", quant="best").precision == "Q6_K"


@pytest.mark.parametrize(
    ("options", "precision"),
    [
        ({"gpu": "2x3090", "context": 2048}, "Q4_K_M"),
        ({"gpu": "2x5090", "context": 2048}, "Q6_K"),
        ({"gpu": "M4 Max 128GB"}, "Q8_0"),
        ({"gpu": "h200"}, "fp8"),
        ({"gpu": "h200", "gpus": 2}, "16-bit"),
        ({"gpu": "RTX 4090", "ram_gb": 128}, "Q4_0"),
        ({"gpu": "RTX 5090"}, None),  # Q2_K would fit
    ],
)
def test_fit_takes_the_most_faithful_weights_of_four_bits_or_more(options, precision):
    rows = listed([PUBLISHED], **options).models
    assert [row.precision for row in rows] == [precision] * bool(precision)
    for row in rows:
        count = {} if "x" in options["gpu"].lower()[:2] else {"gpus": row.gpus}
        for again in ({"quant": "best"}, {"quant": row.quant, "engine": row.engine}):
            sizing = size_record(PUBLISHED, **options | count | again)
            assert (sizing.precision, sizing.speed, sizing.plan.weights_id) == (precision, row.speed, row.weights_id)


def test_the_best_weights_take_the_fewest_gpus_where_no_number_is_given():
    sizing = size_record(named("large-instruct", samples.GEMMA_3_27B), gpu="RTX 4090", quant="best")
    assert (sizing.plan.gpus, sizing.plan.engine) == (1, "llama.cpp")


def named(name, record=samples.LLAMA_8B, **fields):
    copy = gguf("unsloth", Q4_K_M=0.6 * record.parameters_billion).model_copy(update={"id": f"unsloth/{name}-GGUF"})
    facts = {"id": f"acme/{name}", "downloads": 1000, "created_at": "2026-01-01", "copies": [copy]}
    return record.model_copy(update=facts | fields)


def test_the_list_starts_with_what_a_person_would_choose():
    records = [
        named("first-7b", downloads=10**9),
        named("too-slow-instruct", samples.LLAMA_70B, downloads=10**9),
        named("old-instruct", created_at="2024-01-01"),
        named("first-7b-instruct"),
        named("popular-instruct", downloads=10**5),
        named("large-instruct", samples.GEMMA_3_27B, downloads=10**5),
        named("large-instruct-FP8", base_model="acme/large-instruct", base_model_relation="quantized"),
    ]
    found = listed(records, gpu="RTX 4090", ram_gb=64)
    assert [row.id.removeprefix("acme/") for row in found.models] == [
        *("large-instruct", "popular-instruct", "first-7b-instruct", "old-instruct", "too-slow-instruct", "first-7b")
    ]
    assert (found.left_out, found.command.split()[1]) == ({"copy": 1}, "-hf")
    assert listed(records, "size", gpu="RTX 4090", ram_gb=64).models[0].id == "acme/too-slow-instruct"
    assert listed(records, gpu="RTX 4090", ram_gb=64, min_speed=10).left_out["too_slow"] == 1
