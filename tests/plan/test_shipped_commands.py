"""The commands that the shipped dataset can print name real files, and `size` gives again what `fit` lists."""

import json
import re
import shlex
from functools import cache
from pathlib import Path

import pytest

import scraper
from scraper.cli.views.fit import shortlist_lines
from scraper.common.errors import CensusError
from scraper.estimate.gguf_mix import MIXES
from scraper.plan.choose import choose
from scraper.plan.engines.llama_cpp import command, must_be_made
from scraper.plan.model import Source
from scraper.plan.request import Request
from scraper.plan.weights.published import Relatives
from tests.plan.samples import LLAMA_8B

CHECKOUT = Path(__file__).parents[2]
REAL_FILES = CHECKOUT.parent / "shared/corpus/hub/gguf-files.json"


@cache
def shipped():
    return scraper.load_dataset(CHECKOUT / "data/models.json")


def file_for(words, paths):
    """What llama-server loads, as `common_download_get_hf_plan` in llama.cpp's common/download.cpp decides."""
    options = dict(zip(words[1:5:2], words[2:6:2], strict=True))
    if "--hf-file" in options:
        return options["--hf-file"] if options["--hf-file"] in paths else None
    for path in sorted(paths):
        is_side_file = re.search("imatrix|mmproj|mtp-|dflash-|eagle3-|dspark-", path.rpartition("/")[2])
        is_later_shard = re.search(r"-(?!00001)\d{5}-of-\d{5}\.gguf$", path)
        has_tag = re.search(f"(^|[-./]){options['-hf'].partition(':')[2]}[.-]", path, re.IGNORECASE)
        if has_tag and path.endswith(".gguf") and not (is_side_file or is_later_shard):
            return path
    return None


def downloadable_models():
    relatives = Relatives(shipped().models)
    for record in shipped().models:
        try:
            source = Source(record, relatives.of(record))
        except CensusError:
            continue
        published = [variant.name for copy in source.copies.gguf for variant in copy.variants]
        models = (source.model(name, wants_gguf=True) for name in {None, *published, *MIXES} if published)
        yield from (model for model in models if not must_be_made(model))


@pytest.mark.skipif(not REAL_FILES.exists(), reason="the Hub's real file lists, in ../shared/corpus, are absent")
def test_every_gguf_command_loads_the_file_that_was_planned():
    real = {name.lower(): paths for name, paths in json.loads(REAL_FILES.read_bytes()).items()}
    # A command's files don't depend on the plan, so one plan serves for all.
    plan = choose(Source(LLAMA_8B), Request.of({"gpu": "H100", "quant": "Q4_K_M"})).best
    models, wrong = list(downloadable_models()), []
    for model in models:
        words = shlex.split(command(model, plan))
        loaded = file_for(words, real[words[2].partition(":")[0].lower()]) or ""
        # Some publish one file both whole and in shards.
        if re.sub(r"-00001-of-\d+", "", loaded) != re.sub(r"-00001-of-\d+", "", model.weights.files[0]):
            wrong.append((words[1:5], loaded))
    assert len(models) > 4000
    assert wrong == []


@pytest.mark.parametrize(
    "hardware", [{"gpu": "RTX 4070", "ram_gb": 64}, {"gpu": "M4 Max 64GB"}, {"gpu": "H100", "gpus": 1}], ids=str
)
def test_every_row_of_fit_can_be_downloaded_and_is_given_again_by_size(hardware):
    rows = scraper.fit(dataset=shipped(), **hardware).models
    assert len(rows) > 100
    assert any(row.precision.upper() == "MXFP4" for row in rows)
    for row in rows:
        sizing = scraper.size(row.id, dataset=shipped(), quant=row.quant, **hardware)
        again = sizing.precision, sizing.plan.weights_id, sizing.plan.spare_bytes_per_gpu, sizing.speed
        assert again == (row.precision, row.weights_id or "no download", row.spare_bytes_per_gpu, row.speed), row.id


def test_a_three_bit_file_is_taken_only_where_nothing_wider_fits():
    tight, roomy = (
        scraper.size("Qwen/Qwen3-Coder-Next", dataset=shipped(), gpu="RTX 4070", ram_gb=size, quant="best")
        for size in (32, 64)
    )
    assert ("Q3" in tight.precision, tight.plan.fits, "Q4" in roomy.precision) == (True, True, True)
    assert "Q3" not in scraper.size("Qwen/Qwen3-32B", dataset=shipped(), gpu="RTX 4080", quant="best").precision


def test_fit_lists_no_tight_plan_with_weights_that_it_chose():
    rows = [row for row in scraper.fit("RTX 4090", dataset=shipped()).models if row.engine == "vllm"]
    assert min(row.spare_bytes_per_gpu for row in rows) >= 2**30


def test_vllm_is_neither_chosen_nor_started_on_a_card_that_it_lacks():
    assert {row.engine for row in scraper.fit("RX 6800", dataset=shipped()).models} == {"llama.cpp"}
    sizing = scraper.size("Qwen/Qwen3-4B", dataset=shipped(), gpu="RX 6800", engine="vllm")
    assert ("RDNA 2" in sizing.unloadable_reason, sizing.plan.command) == (True, "")


def test_size_says_that_a_base_model_wont_follow_instructions():
    sizing = scraper.size("ibm-granite/granite-3.1-8b-base", dataset=shipped(), gpu="H100")
    assert any("won't follow instructions" in warning for warning in sizing.warnings)


def test_n_gram_tables_are_not_charged_to_a_gpu():
    """People run both: vllm-project/vllm#53908, and 0xBakeer/inference-atlas#34 with about 77 GiB resident."""
    name = "Qwen/Qwen3.8-Flash-Next"
    assert scraper.size(name, dataset=shipped(), gpu="RTX PRO 6000", quant="nvfp4").plan.gpus == 1
    plan = scraper.size(name, dataset=shipped(), gpu="DGX Spark", quant="Q4_K_M", context=262_144).plan
    assert (plan.gpus, plan.weight_bytes_per_gpu / 2**30) == (1, pytest.approx(77, rel=0.05))


def test_fit_says_where_the_projector_stays_in_ram():
    found = scraper.fit("RTX 4090", dataset=shipped(), task="vision")
    lines = {line.split()[0]: line for line in shortlist_lines(found) if line}
    for row in found.models[:10]:
        command = scraper.size(row.id, dataset=shipped(), gpu="RTX 4090", gpus=1, quant=row.quant).plan.command
        assert ("projector in RAM" in lines[row.id]) == ("--no-mmproj-offload" in command)
    assert any(row.cpu_projector for row in found.models[:10])


def test_a_service_of_several_replicas_gets_vllm_on_desktop_cards_too():
    plan = scraper.size("Qwen/Qwen3-8B", dataset=shipped(), gpu="RTX 3090", quant="best", users=200).plan
    assert (plan.engine, plan.replicas > 1) == ("vllm", True)


def test_fit_for_vision_passes_over_files_without_a_projector_and_keeps_the_model():
    def row(**options):
        found = scraper.fit("RTX 4090", dataset=shipped(), publisher="google", **options).models
        return next(each for each in found if each.id == "google/gemma-3n-E4B-it")

    usual, sighted = row(), row(task="vision")
    assert (usual.engine, "vision" in usual.abilities) == ("llama.cpp", False)
    assert (sighted.weights_id, "vision" in sighted.abilities) == ("google/gemma-3n-E4B-it", True)


def test_fit_is_headed_by_its_rate():
    found = scraper.fit("H100", dataset=shipped(), rate="120/min", input_tokens=2000, publisher="openai")
    assert next(shortlist_lines(found)).endswith("for 2 requests a second of 2,000 tokens in and 256 out.")


def test_best_gives_up_bits_for_reading_speed_but_not_below_four():
    def best(name, **options):
        sizing = scraper.size(name, dataset=shipped(), gpu="M4 Pro 48GB", gpus=1, **{"quant": "best"} | options)
        return sizing.weight_bits, sizing.speed.tokens_per_second_per_user.expected

    # At 273 GB/s, 29 GB of Q8_0 can't be read ten times a second.
    bits, speed = best("Qwen/Qwen3.6-27B")
    assert (4 < bits < 8, speed >= 10, best("Qwen/Qwen3.6-27B", quant="Q8_0")[1] < 10) == (True, True, True)
    rows = scraper.fit("M2 24GB", dataset=shipped()).models
    assert "Q3" not in next(row.precision for row in rows if row.id == "Qwen/Qwen3-14B")


def test_at_a_rate_a_row_has_the_context_that_its_command_allows():
    found = scraper.fit("H100", dataset=shipped(), rate=5, publisher="Qwen", limit=1)
    assert f"--max-model-len {found.models[0].max_context} " in found.command


def test_a_larger_model_at_three_bits_is_listed_but_does_not_lead():
    types = [row.precision for row in scraper.fit("RTX 3060", dataset=shipped(), limit=20).models]
    assert ("Q3" in types[0], any("Q3" in each for each in types)) == (False, True)
