"""What GGUF files are, by their names and sizes."""

import pytest

from scraper.checkpoints.variants import sort_gguf_files

GB = 10**9


def variants(sizes, model_id="acme/Model-8B-GGUF"):
    return {variant.name: variant.bytes for variant in sort_gguf_files(sizes, model_id).variants}


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("Model-8B-Q4_K_M.gguf", "Q4_K_M"),
        ("model-8b.q4_k_m.GGUF", "Q4_K_M"),
        ("model_q8_0.gguf", "Q8_0"),
        ("model-q4-k-m.gguf", "Q4_K_M"),
        ("Model.i1-IQ2_XXS.gguf", "IQ2_XXS"),
        ("Model-IQ4_NL.gguf", "IQ4_NL"),
        ("Model-UD-Q4_K_XL.gguf", "UD-Q4_K_XL"),
        ("Model-UD-TQ1_0.gguf", "UD-TQ1_0"),
        ("Cloud-Q4_K_L.gguf", "Q4_K_L"),
        ("Model-Q4_0_4_8.gguf", "Q4_0_4_8"),
        ("model-fp16.gguf", "F16"),
        ("Model-BF16-Q5_K_S.gguf", "Q5_K_S"),
        ("Model-Q8_0-f16.gguf", "Q8_0"),
        ("model-mxfp4.gguf", "MXFP4"),
        ("Model-MXFP4_MOE.gguf", "MXFP4_MOE"),
        ("ggml-model-i2_s.gguf", "I2_S"),
        ("model-q4_0-it.gguf", "Q4_0"),
        ("Q6_K/model.gguf", "Q6_K"),
        ("Model-IQ4_XS-imatrix.gguf", "IQ4_XS"),
        ("Model-MTP-Q4_K_M.gguf", "Q4_K_M"),
        ("QwQ-32B.gguf", "QwQ-32B"),
    ],
)
def test_a_variant_is_named_by_its_quantisation(path, name):
    assert variants({path: GB, "README.md": 5, "imatrix.gguf_file": 7}) == {name: GB}


def test_a_split_is_the_sum_of_its_files():
    paths = [f"Q4_K_M/m-Q4_K_M-0000{number}-of-00004.gguf" for number in (1, 2, 3, 4)]
    sizes = dict(zip(reversed(paths), (1, 20, 300, 4_000), strict=True))
    parts = {"m.Q8_0.gguf.part1of2": 5_000, "m.Q8_0.gguf.part2of2": 600}
    found = sort_gguf_files(sizes | parts, "acme/m").variants
    assert [(each.name, each.bytes, each.files) for each in found] == [
        ("Q4_K_M", 4_321, paths),
        ("Q8_0", 5_600, list(parts)),
    ]


def test_a_split_that_lacks_a_file_is_no_variant():
    files = sort_gguf_files({"m-Q8_0-00001-of-00003.gguf": 9, "m-Q8_0-00003-of-00003.gguf": 9}, "acme/m")
    assert (files.variants, [copy.stem for copy in files.incomplete]) == ([], ["m-Q8_0"])


@pytest.mark.parametrize("path", ["mmproj-f32.gguf", "Model-8B.mmproj-Q8_0.gguf", "mmproj/F16.gguf"])
def test_a_projector_is_given_apart(path):
    files = sort_gguf_files({"Model-8B-Q4_K_M.gguf": 5 * GB, path: GB}, "acme/m")
    assert ([variant.bytes for variant in files.variants], files.projector_bytes) == ([5 * GB], GB)


def test_of_several_projectors_the_one_at_16_bits_is_given():
    sizes = {"mmproj-F32.gguf": 40, "mmproj-BF16.gguf": 21, "mmproj-F16.gguf": 20, "mmproj-Q8_0.gguf": 11}
    assert sort_gguf_files(sizes, "acme/m").projector_bytes == 20


@pytest.mark.parametrize(
    "path",
    [
        *("imatrix.gguf", "Model-8B.imatrix.gguf", "Model-8B-BF16-imatrix.gguf", "mtp-Model-8B-Q8_0.gguf"),
        *("MTP/Model-8B-Q8_0.gguf", "Model-8B-MTP-BF16.gguf", "Model-8B-draft-Q4_0.gguf", "Model-8B-eagle3-F16.gguf"),
    ],
)
def test_side_files_are_no_variants(path):
    sizes = {"Model-8B-IQ1_S.gguf": 2 * GB, "Model-8B-MTP-Q8_0.gguf": 9 * GB}
    assert variants(sizes | {path: GB}) == {"IQ1_S": 2 * GB, "Q8_0": 9 * GB}


def test_a_file_published_both_whole_and_split_counts_once():
    sizes = {"m-q4_0.gguf": 100, "m-q4_0-00001-of-00002.gguf": 60, "m-q4_0-00002-of-00002.gguf": 41}
    assert variants(sizes) == {"Q4_0": 100}


def test_a_second_file_of_one_quantisation_is_named_by_its_path():
    sizes = {"old/Model-8B-Q4_0.gguf": 99, "Model-8B-Q4_0.gguf": 100, "Model-8B-QAT-Q4_0.gguf": 101}
    assert variants(sizes) == {"old/Model-8B-Q4_0": 99, "Q4_0": 100, "Model-8B-QAT-Q4_0": 101}


def test_a_model_of_another_size_never_takes_a_bare_name():
    sizes = {"Model-1.5B-Q4_0.gguf": 1, "Model-1.5B-Q8_0.gguf": 2, "Model-8B-Q4_0.gguf": 5}
    assert variants(sizes) == {"Model-1.5B-Q4_0": 1, "Model-1.5B-Q8_0": 2, "Q4_0": 5}
    assert variants(sizes, "acme/models") == {"Q4_0": 1, "Q8_0": 2, "Model-8B-Q4_0": 5}


def test_where_names_give_no_size_the_files_tell_models_apart():
    sizes = {"mini-Q4_0.gguf": GB, "mini-Q8_0.gguf": 2 * GB, "ggml-model-f16.gguf": 4 * GB, "large-Q6_K.gguf": 9 * GB}
    assert list(variants(sizes)) == ["Q4_0", "Q8_0", "F16", "large-Q6_K"]


@pytest.mark.parametrize(
    "pattern", ["m.Q6_K.gguf-split-{letter}", "m-q6_k.gguf.{letter}", "m-0000{number}-of-00003.Q6_K.gguf"]
)
def test_other_ways_to_number_a_split_are_summed_too(pattern):
    paths = [pattern.format(letter=letter, number=number) for number, letter in enumerate("abc", 1)]
    assert variants(dict.fromkeys(paths, GB)) == {"Q6_K": 3 * GB}
    assert variants(dict.fromkeys(paths[::2], GB)) == variants({paths[0]: GB}) == {}


def test_a_models_name_may_look_like_a_split():
    assert variants({"Best-1-of-3-8B.Q4_K_M.gguf": GB}) == {"Q4_K_M": GB}


def test_hidden_files_are_no_variants():
    sizes = {"m-Q4_K_M.gguf": GB, "._m-Q4_K_M.gguf": 4096, "Q8_0/._m.gguf": 4096, ".cache/m-Q6_K.gguf": 9}
    assert variants(sizes) == {"Q4_K_M": GB}
