"""A service as its owner describes it: a rate, cached prompts, money and the command."""

import shlex
import subprocess

import pytest

from scraper.common.errors import UsageError
from scraper.plan.request import Request
from scraper.schema.hosted import Hosting
from tests.estimate.samples import decoder_config
from tests.plan.samples import LLAMA_8B, LLAMA_70B, QWEN_7B, size_record, whole_record

REQUEST = {"input_tokens": 6000, "output_tokens": 400}
QWEN_3B = whole_record(
    decoder_config("qwen2", 2048, 36, 16, 2, 151_936, intermediate_size=11_008, tie_word_embeddings=True)
)


@pytest.mark.parametrize(
    ("text", "rate"),
    [
        *((5, 5), (0.25, 0.25), ("5", 5), ("5 req/s", 5), ("5rps", 5), ("300/min", 5), ("2M/day", 2e6 / 86_400)),
        *(("18,000 requests per hour", 5), ("144k/8h", 5), ("2,628,000/month", 1)),
    ],
)
def test_a_rate_is_read_as_people_write_it(text, rate):
    assert Request.of({"gpu": "h100", "rate": text}).rate == pytest.approx(rate)


@pytest.mark.parametrize(
    ("given", "tokens"), [(3000, 3000), ("2k", 2048), ("50%", 3000), (0.9, 5400), ("100%", 6000), (1, 1), ("0", 0)]
)
def test_cached_tokens_are_a_number_or_a_share(given, tokens):
    assert size_record(LLAMA_8B, gpu="h100", cached_tokens=given, **REQUEST).speed.cached_tokens == tokens


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"rate": 5, "users": 8}, "--rate or --users, not both"),
        ({"rate": 5, "batch": 1}, "--rate or --users, not both"),
        ({"cached_tokens": 6001, **REQUEST}, "is 6,001, but the prompt has only 6,000"),
        ({"cached_tokens": 2000}, "only 1,024"),
        *(({"cached_tokens": text}, "--cached-tokens must be") for text in ("101%", -1, "1.5", "half", True)),
        *(({"rate": text}, "--rate must be") for text in (0, -1, "5/0h", "5/fortnight", "/s", "2 2", "nan", 10**7)),
        ({"launcher": "helm"}, "--launcher must be shell or docker or ollama"),
        ({"launcher": "docker", "engine": "llama.cpp"}, "--launcher docker is for vLLM"),
    ],
)
def test_a_request_that_makes_no_sense_is_refused(options, words):
    with pytest.raises(UsageError, match=words):
        size_record(LLAMA_8B, gpu="h100", **options)


@pytest.mark.parametrize("rate", [0.01, 5, 300])
@pytest.mark.parametrize("targets", [{}, {"min_speed": 30, "max_ttft": 2}])
def test_a_rate_gets_the_fewest_replicas_that_leave_a_fifth_free(rate, targets):
    sizing = size_record(LLAMA_8B, gpu="h100", tp=1, rate=rate, **REQUEST, **targets)
    load, gpus = sizing.load, sizing.plan.gpus
    assert (load.keeps_up, load.requests_per_second) == (True, rate)
    assert rate <= 0.8 * load.max_requests_per_second
    assert sizing.speed.tokens_per_second.expected == pytest.approx(400 * rate)
    if gpus > 1:
        fewer = size_record(LLAMA_8B, gpu="h100", tp=1, gpus=gpus - 1, rate=rate, **REQUEST, **targets)
        assert rate > 0.8 * fewer.load.max_requests_per_second or not fewer.targets.met


def test_the_requests_under_way_follow_littles_law():
    sizing = size_record(LLAMA_8B, gpu="h100", rate=50, **REQUEST)
    speed = sizing.speed
    seconds = speed.time_to_first_token_seconds.expected + 400 / speed.tokens_per_second_per_user.expected
    assert sizing.batch == pytest.approx(50 * seconds, rel=0.05)


def test_the_wait_grows_fast_near_the_limit_and_has_no_end_beyond_it():
    def at(rate):
        return size_record(LLAMA_8B, gpu="h100", gpus=1, rate=rate, **REQUEST)

    most = at(1).load.max_requests_per_second
    light, usual, near = (at(share * most).speed.time_to_first_token_seconds.expected for share in (0.1, 0.8, 0.99))
    assert light < usual < near / 5
    beyond = at(1.01 * most)
    assert (beyond.load.keeps_up, beyond.speed.time_to_first_token_seconds) == (False, None)
    assert "queue grows" in beyond.unknown["first_token"]


# Their sources are in scripts/accuracy/manifest/rates.jsonl.
@pytest.mark.parametrize(("rate", "cached", "keeps_up"), [(6, 0, True), (12, 0, False), (12, 588, True)])
def test_a_published_run_keeps_up_or_falls_behind(rate, cached, keeps_up):
    run = {"input_tokens": 1042, "output_tokens": 64, "max_num_seqs": 23, "rate": rate, "cached_tokens": cached}
    assert size_record(QWEN_3B, gpu="RTX 4080 SUPER", gpus=1, **run).load.keeps_up is keeps_up


@pytest.mark.parametrize(("cached", "seconds"), [(0, 0.6624), (4096, 0.1064)])
def test_a_cached_prefix_shortens_the_wait_as_published_and_saves_no_memory(cached, seconds):
    sizing = size_record(QWEN_7B, gpu="A40", input_tokens=4352, output_tokens=128, cached_tokens=cached)
    assert sizing.speed.time_to_first_token_seconds.expected == pytest.approx(seconds, rel=0.35)
    assert sizing.plan.sequence_bytes_per_gpu == 4480 * 2 * 28 * 4 * 128 * 2


def test_users_have_a_rate_too():
    sizing = size_record(LLAMA_8B, gpu="h100", users=10, **REQUEST)
    assert sizing.load.keeps_up is None
    assert sizing.load.requests_per_second == pytest.approx(sizing.speed.tokens_per_second.expected / 400)
    assert sizing.load.requests_per_second < sizing.load.max_requests_per_second


def test_long_prompts_bring_up_the_prefix_cache_unless_a_share_is_given():
    agents = {"gpu": "h200", "users": 32, "input_tokens": 100_000, "output_tokens": 500, "min_speed": 30}
    fresh, none_cached, cached = (size_record(LLAMA_70B, **agents, cached_tokens=each) for each in (None, 0, "90%"))
    assert cached.plan.gpus < fresh.plan.gpus
    assert any(f"--cached-tokens 90% gives {cached.plan.gpus} x H200" in each for each in fresh.suggestions)
    assert "--cached-tokens" not in " ".join(none_cached.suggestions + cached.suggestions)


def offer(provider, prompt, answer, max_context=None):
    prices = {"input_dollars_per_million_tokens": prompt, "output_dollars_per_million_tokens": answer}
    return Hosting(provider=provider, max_context=max_context, **prices)


def test_a_month_is_set_beside_the_cheapest_provider_that_takes_the_requests():
    unusable = [offer("short", 0.01, 0.01, 4096), offer("unpriced", None, 0.01), offer("trial", 0, 0)]
    record = LLAMA_8B.model_copy(update={"hosted": [*unusable, offer("dear", 0.3, 0.3), offer("cheap", 0.1, 1.0)]})
    cost = size_record(record, gpu="h100", gpus=2, price=1.8, rate=2, **REQUEST).cost
    # A request costs $0.0006 + $0.0004, and the GPUs $0.001 a second.
    assert (cost.dollars_per_month, cost.hosted.provider) == (2628, "cheap")
    assert (cost.hosted.dollars_per_month, cost.hosted.break_even_requests_per_second) == pytest.approx((5256, 1))
    assert size_record(LLAMA_8B.model_copy(update={"hosted": unusable}), gpu="h100", **REQUEST).cost.hosted is None


def test_the_gpus_for_the_slow_end_meet_the_targets_there():
    service = {"gpu": "h100", "tp": 1, "users": 200, "min_speed": 50, **REQUEST}
    sizing = size_record(LLAMA_8B, **service)
    gpus = sizing.targets.gpus_at_slow_end
    assert gpus > sizing.plan.gpus
    verdicts = [size_record(LLAMA_8B, **service, gpus=count).targets.met_at_slow_end for count in (gpus - 1, gpus)]
    assert verdicts == [False, True]


def max_model_len(sizing):
    words = shlex.split(sizing.plan.command)
    return int(words[words.index("--max-model-len") + 1])


def test_without_a_context_the_command_takes_the_longest_request_that_fits():
    assert max_model_len(size_record(LLAMA_8B, gpu="h100", **REQUEST)) == 131_072
    assert max_model_len(size_record(LLAMA_8B, gpu="h100", context="8k", **REQUEST)) == 8192
    longest = max_model_len(size_record(LLAMA_8B, gpu="RTX 4090", **REQUEST))
    here, beyond = (size_record(LLAMA_8B, gpu="RTX 4090", gpus=1, context=size) for size in (longest, longest + 1024))
    assert here.plan.spare_bytes_per_gpu >= 2**30 > beyond.plan.spare_bytes_per_gpu


@pytest.mark.parametrize(("gpu", "image"), [("h100", "vllm/vllm-openai"), ("mi300x", "vllm/vllm-openai-rocm")])
def test_docker_gets_the_same_options_and_a_pinned_image(gpu, image):
    shell, docker = (size_record(LLAMA_70B, gpu=gpu, launcher=name).plan.command for name in ("shell", "docker"))
    script = f'docker() {{ printf "%s\\n" "$@"; }}; {docker}'
    words = subprocess.check_output(["/bin/sh", "-c", script], env={"HOME": "/home/me"}, text=True).splitlines()
    start = next(at for at, word in enumerate(words) if word.startswith(f"{image}:v0."))
    assert words[start + 1 :] == ["--model", *shlex.split(shell)[2:]]
    assert {"--ipc=host", "/home/me/.cache/huggingface:/root/.cache/huggingface"} <= set(words[:start])


def test_docker_mounts_weights_that_are_on_this_machine():
    command = size_record(LLAMA_8B, gpu="h100", quant="int4", launcher="docker").plan.command
    assert "-v ./model-int4:/model:ro vllm/" in command
    assert " --model /model " in command
