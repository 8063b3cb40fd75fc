import pytest

from scraper.checkpoints import choose_files
from scraper.common import limits
from scraper.common.errors import BadInputError

SINGLE, CONSOLIDATED = "model.safetensors", "consolidated.safetensors"


def shards(stem, count=2, first=1):
    return [f"{stem}-{number:05}-of-{count:05}.safetensors" for number in range(first, count + 1)]


def index(files):
    return {"weight_map": {f"w{number}": name for number, name in enumerate(files)}}


@pytest.mark.parametrize(
    ("present", "indexed", "expected"),
    [
        ([*shards("model"), CONSOLIDATED], shards("model"), shards("model")),
        ([*shards("model"), CONSOLIDATED], None, shards("model")),
        ([SINGLE, CONSOLIDATED], None, [SINGLE]),
        ([SINGLE], shards("model"), [SINGLE]),
        ([CONSOLIDATED, shards("model")[0]], None, [CONSOLIDATED]),
        (shards("consolidated"), None, shards("consolidated")),
        (shards("model", first=0), None, shards("model", first=0)),
        (shards("weights"), None, shards("weights")),
        (["gptq_model-4bit-128g.safetensors"], None, ["gptq_model-4bit-128g.safetensors"]),
        (shards("one") + shards("other"), None, []),
        (shards("model", 3)[1:], None, []),
        (["adapter_model.safetensors", "value_head.safetensors", "original/model.safetensors"], None, []),
    ],
)
def test_chooses_one_complete_copy(present, indexed, expected):
    assert choose_files([*present, "config.json"], indexed and index(indexed)) == expected


@pytest.mark.parametrize("name", ["../a", "/etc/a", "a/../../b", "https://example.com/a", "a\\b", "a?b=", "%2e%2e/a"])
def test_a_shard_must_lie_inside_the_repository(name):
    files = [f"{name}.safetensors"]
    with pytest.raises(BadInputError, match="inside the repository"):
        choose_files(files, index(files))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({}, "no weight_map"),
        (index([]), "no weight_map"),
        (index([["a"]]), "no weight_map"),
        (index(shards("model")), "which is missing"),
        (index(shards("model", limits.SHARDS + 1)), "more than 10,000 shards"),
    ],
)
def test_a_bad_index_is_refused(content, cause):
    with pytest.raises(BadInputError, match=cause):
        choose_files(shards("model")[:1], content)
