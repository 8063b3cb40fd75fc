"""Which weights a deployment gets. GGUF sizes are those of `llama-quantize --dry-run`."""

import pytest

from scraper.common.errors import UsageError
from scraper.plan.weights import select
from scraper.plan.weights.estimator import WeightEstimator
from scraper.plan.weights.published import QUANT_NAMES, Relatives
from scraper.schema.counts import Counts
from scraper.schema.gguf import Gguf, Variant
from scraper.schema.hardware import Memory
from scraper.schema.quantization import Quantization
from scraper.schema.record import Provenance, Record
from tests.estimate.samples import DEEPSEEK_V3, GPT2, GPT_OSS_20B, LLAMA_70B, QWEN3_NEXT_80B, decoder_config
from tests.records.checkpoints import MIXED, SMALL, quantised, record_of

GB = 10**9
LLAMA = record_of(LLAMA_70B | {"torch_dtype": "bfloat16"}, name="llama")
GPT_OSS = record_of(quantised(GPT_OSS_20B, quant_method="mxfp4"))
MODELS = {
    "meta-llama/Llama-3.3-70B-Instruct": LLAMA_70B,
    "deepseek-ai/DeepSeek-V3": DEEPSEEK_V3,
    "openai/gpt-oss-20b": quantised(GPT_OSS_20B, quant_method="mxfp4"),
    "microsoft/phi-4": decoder_config("phi3", 5120, 40, 40, 10, 100_352, intermediate_size=17_920),
    "mistralai/Mixtral-8x7B-v0.1": decoder_config(
        "mixtral", 4096, 32, 32, 8, 32_000, intermediate_size=14_336, num_local_experts=8, num_experts_per_tok=2
    ),
    "meta-llama/Llama-3.2-1B-Instruct": decoder_config(
        "llama", 2048, 16, 32, 8, 128_256, intermediate_size=8192, tie_word_embeddings=True
    ),
    "Qwen/Qwen3-Next-80B-A3B-Instruct": QWEN3_NEXT_80B,
}
TYPES = ("Q8_0", "Q4_K_M", "Q3_K_M")
GGUF_BYTES = {
    "meta-llama/Llama-3.3-70B-Instruct": (74_967_187_712, 42_512_531_712, 34_259_632_384),
    "deepseek-ai/DeepSeek-V3": (713_281_210_368, 404_488_847_360, 319_261_053_440),
    "openai/gpt-oss-20b": (12_096_558_336, 11_611_750_656, 11_493_094_656),
    "microsoft/phi-4": (15_576_944_640, 9_055_703_040, 7_369_543_680),
    "mistralai/Mixtral-8x7B-v0.1": (49_625_579_520, 28_447_727_616, 22_545_711_104),
    "meta-llama/Llama-3.2-1B-Instruct": (1_313_251_456, 799_862_912, 683_012_224),
    "Qwen/Qwen3-Next-80B-A3B-Instruct": (84_806_265_856, 48_483_058_688, 38_272_064_512),
}


def choose_weights(record, engine=None, relatives=(), **options):
    return select.choose_weights(
        WeightEstimator(record, relatives), wants_gguf=engine and engine == "llama.cpp", **options
    )


def copy_of(record, name, **fields):
    return record.model_copy(
        update={"id": name, "base_model": "ACME/llama", "base_model_relation": "quantized"} | fields
    )


def gguf_copy(name="fan/llama-GGUF", total=70_553_706_496, **sizes):
    variants = [
        Variant(name=key.replace("UD_", "UD-"), bytes=size, files=[f"{key}.gguf"]) for key, size in sizes.items()
    ]
    bare = Record(id=name, provenance=Provenance(origin="hub"), quantization=Quantization(format="gguf"))
    return copy_of(bare, name, variants=variants, counts=Counts(gguf=Gguf(total=total)))


def summed(weights):
    model = weights.bits.architecture
    places = [(None, (*model.before, *model.after, *model.encoders)), *enumerate(model.layers)]
    return sum(
        block.repeat * block.copies * weight.parameters * weights.bits.of(block, weight, layer) / 8
        for layer, blocks in places
        for block in blocks
        for weight in block.weights
    )


@pytest.mark.parametrize("name", MODELS)
def test_a_gguf_estimate_has_llama_cpps_mix(name):
    record = record_of(MODELS[name])
    assert [choose_weights(record, quant=quant).stored_bytes for quant in TYPES] == pytest.approx(
        GGUF_BYTES[name], 1e-4
    )


def test_weight_bits_is_a_floor_and_says_so():
    floor, real = choose_weights(LLAMA, weight_bits=4), choose_weights(LLAMA, quant="q4_k_m")
    assert (round(floor.stored_bytes / GB, 1), floor.source, floor.label) == (35.3, "requested", "4-bit floor")
    assert (round(real.stored_bytes / GB, 1), real.source, real.label, real.is_gguf) == (
        42.5,
        "quantized",
        "Q4_K_M",
        True,
    )
    assert "estimated" in real.sentence


def test_a_mixture_is_sized_from_its_total_not_its_active_parameters():
    """Qwen3.5-122B-A10B."""
    shape = {"hidden_size": 3072, "num_attention_heads": 32, "vocab_size": 248_320, "linear_num_value_heads": 64}
    shape |= {"num_experts": 256, "moe_intermediate_size": 1024, "shared_expert_intermediate_size": 1024}
    assert 70 * GB < choose_weights(record_of(QWEN3_NEXT_80B | shape), quant="Q4_K_M").stored_bytes < 75 * GB


@pytest.mark.parametrize(("quant", "bits"), [("FP8", 8), ("int8", 8), ("int4", 4 + 20 / 128), ("nvfp4", 4.5)])
def test_the_usual_layouts_keep_the_embedding_and_head_at_16_bits(quant, bits):
    tables = 2 * 128_256 * 8192
    weights = choose_weights(LLAMA, quant=quant)
    assert weights.stored_bytes == pytest.approx(2 * tables + (70_553_706_496 - tables) * bits / 8, rel=0.0005)
    assert (weights.format.type, weights.is_gguf) == (quant.lower(), False)


def test_a_published_variant_outranks_the_estimate():
    copies = [
        gguf_copy("fan/pruned-GGUF", 50 * GB, Q4_K_M=30 * GB).model_copy(update={"downloads": 9}),
        gguf_copy(Q4_K_M=42_520_398_816, UD_Q4_K_XL=42_664_774_368),
        gguf_copy("fan/tuned-GGUF", Q8_0=75 * GB).model_copy(update={"base_model_relation": "finetune"}),
    ]
    relatives = Relatives([LLAMA, *copies]).of(LLAMA)
    weights = choose_weights(LLAMA, quant="q4_k_m", relatives=relatives)
    assert (weights.stored_bytes, weights.source) == (42_520_398_816, "variant")
    assert (weights.repository, weights.files) == ("fan/llama-GGUF", ("Q4_K_M.gguf",))
    assert summed(weights) == pytest.approx(42_520_398_816)
    assert choose_weights(LLAMA, quant="ud-q4_k_xl", relatives=relatives).stored_bytes == 42_664_774_368
    assert choose_weights(LLAMA, quant="Q8_0", relatives=relatives).source == "quantized"
    with pytest.raises(UsageError, match=r"'Q9'.*nvfp4.*Q4_K_M.*published in: UD-Q4_K_XL"):
        choose_weights(LLAMA, quant="Q9", relatives=relatives)


def test_a_published_checkpoint_is_one_that_a_server_takes():
    awq = record_of(quantised(LLAMA_70B, quant_method="awq", bits=4), {"model.safetensors": 39_767_996_256})
    mlx = record_of(LLAMA_70B | {"quantization": {"bits": 4, "group_size": 64}})
    copies = [copy_of(mlx, "fan/llama-mlx", downloads=9), copy_of(awq, "fan/llama-awq")]
    weights = choose_weights(LLAMA, quant="int4", relatives=copies)
    assert (weights.stored_bytes, weights.repository, weights.label) == (39_767_996_256, "fan/llama-awq", "int4 (awq)")
    assert Relatives(copies).of(copies[0]) == [copies[1]]


@pytest.mark.parametrize("quant", ["mxfp4", "int4", "nvfp4"])
def test_quantising_again_shrinks_nothing(quant):
    assert choose_weights(GPT_OSS, quant=quant).stored_bytes == 13_761_264_768


@pytest.mark.parametrize(
    ("sizes", "default"),
    [({"Q2_K": 26 * GB, "Q4_K_M": 45 * GB, "Q4_1": 43 * GB}, "Q4_K_M"), ({"Q4_0": 40 * GB, "Q8_0": 75 * GB}, "Q4_0")],
)
def test_a_gguf_repository_has_a_default_and_says_so(sizes, default):
    weights = choose_weights(gguf_copy(**sizes))
    assert (weights.label, weights.stored_bytes) == (default, sizes[default])
    assert f"{default} is the default" in weights.sentence


@pytest.mark.parametrize("quant", [None, *QUANT_NAMES])
def test_the_weights_add_up_to_what_is_loaded_and_a_groups_layers_are_alike(quant):
    mixed = record_of(quantised(SMALL | {"num_hidden_layers": 17}, **MIXED["mlx"][0]), {"model.safetensors": 7_000_000})
    for record in (mixed, GPT_OSS):
        weights = choose_weights(Record.model_validate_json(record.model_dump_json(), strict=True), quant=quant)
        assert summed(weights) == pytest.approx(weights.loaded_bytes, abs=1)
        layers, groups = weights.bits.architecture.layers, weights.bits.layer_groups
        assert sorted(number for group in groups for number in group) == list(range(len(layers)))
        for group in groups:
            sizes = {
                tuple(w.parameters * weights.bits.of(b, w, n) for b in layers[n] for w in b.weights) for n in group
            }
            assert len(sizes) == 1


def test_a_file_that_was_cut_short_gives_way_to_the_estimate():
    short = gguf_copy(Q4_K_M=GB).model_copy(update={"memory": Memory(weights_unknown_reason="it is cut short")})
    assert choose_weights(short).stored_bytes == pytest.approx(42.5 * GB, rel=0.03)


def test_32_bit_weights_are_loaded_at_16():
    weights = choose_weights(record_of(GPT2, {"model.safetensors": 548_105_171}))
    assert (weights.stored_bytes, weights.loaded_bytes, weights.source) == (548_105_171, 2 * 124_439_808, "files")
    assert "32 bits" in weights.sentence


def test_a_first_release_record_is_sized_on_typical_shapes():
    old = LLAMA.model_copy(update={"structure": None, "memory": Memory(weight_bytes=141 * GB)})
    weights = choose_weights(old, quant="Q4_K_M")
    assert weights.stored_bytes == pytest.approx(42.5 * GB, rel=0.01)
    assert "typical shapes" in weights.sentence
    assert choose_weights(old).loaded_bytes == 141 * GB


def test_unknown_weights_have_a_reason_and_are_never_16_bits():
    weights = choose_weights(record_of(LLAMA_70B, name="llama-NVFP4"))
    assert (weights.stored_bytes, weights.loaded_bytes, weights.source) == (None, None, None)
    assert "name" in weights.unknown_reason
    assert choose_weights(record_of(LLAMA_70B)).source == "assumed"


@pytest.mark.parametrize("quant", ["bf16", "FP16", "F16"])
def test_sixteen_bits_mean_the_checkpoint_unless_a_gguf_file_is_meant(quant):
    plain = choose_weights(LLAMA, quant=quant)
    assert (plain.format, plain.repository, plain.stored_bytes) == (None, "acme/llama", 2 * 70_553_706_496)
    assert choose_weights(LLAMA, quant=quant, engine="llama.cpp").is_gguf
    copies = [gguf_copy(F16=141 * GB, BF16=141 * GB)]
    assert choose_weights(LLAMA, quant=quant, relatives=copies, engine="llama.cpp").repository == "fan/llama-GGUF"
    assert choose_weights(LLAMA, quant=quant, relatives=copies).repository == "acme/llama"


def test_a_quantised_model_at_sixteen_bits_is_not_its_own_repository():
    weights = choose_weights(record_of(quantised(LLAMA_70B, quant_method="fp8")), quant="bf16")
    assert (weights.format, weights.repository, weights.stored_bytes) == (None, None, 2 * 70_553_706_496)


def test_mxfp4_under_llama_cpp_is_the_gguf_file():
    assert choose_weights(GPT_OSS, quant="mxfp4").repository == GPT_OSS.id
    estimate = choose_weights(GPT_OSS, quant="mxfp4", engine="llama.cpp")
    assert estimate.is_gguf
    assert estimate.stored_bytes == pytest.approx(12.1 * GB, rel=0.01)  # ggml-org/gpt-oss-20b-GGUF
    copies = [gguf_copy(total=20_914_757_184, MXFP4=12 * GB)]
    assert choose_weights(GPT_OSS, quant="mxfp4", relatives=copies, engine="llama.cpp").files == ("MXFP4.gguf",)


def test_fp8_is_not_a_checkpoint_whose_experts_have_four_bits():
    record = record_of(quantised(DEEPSEEK_V3, quant_method="fp8") | {"expert_dtype": "fp4"})
    assert choose_weights(record, quant="fp8").stored_bytes == pytest.approx(671 * GB, rel=0.01)


def test_weights_that_only_the_name_tells_of_are_still_the_repositorys_own():
    weights = choose_weights(record_of(LLAMA_70B, name="llama-NVFP4"), quant="nvfp4")
    assert (weights.source, weights.repository) == ("quantized", "acme/llama-NVFP4")
