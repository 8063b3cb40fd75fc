"""The repositories that the benchmark's Hub serves. Those that should get no record have `left-out` in their name."""

import json
import struct
from collections.abc import Iterator
from functools import cache
from itertools import cycle
from typing import Any

import scraper
from scripts.loopback_hub import Model
from tests.gguf_samples import seven_b
from tests.samples import SEVEN_B

PUBLISHERS = 10
QUANTIZERS = ("gguf-press", "checkpoint-press")
TEMPLATE = "{% for message in messages %}<|im_start|>{{ message.content }}<|im_end|>{% endfor %}" * 40
NAME_BYTES = 64
SHARDS = 16
TENSORS_IN_A_SHARD = 300
TENSOR_WIDTH = 2_500  # so the shards hold 30 billion parameters
PARAMETERS = SHARDS * TENSORS_IN_A_SHARD * TENSOR_WIDTH**2
SUMMARY = {"parameters": {"BF16": PARAMETERS}, "total": PARAMETERS}
AWQ = {"quantization_config": {"quant_method": "awq", "bits": 4, "group_size": 128}}
FP8 = {"quantization_config": {"quant_method": "fp8", "weight_block_size": [128, 128]}}
REMOTE = {"model_type": "novel", "architectures": ["NovelForCausalLM"]}


def plain_models(count: int, cards: list[bytes]) -> Iterator[Model]:
    """No two share a file, so the cache saves a cold run nothing."""
    shards = {f"model-{shard:05}-of-{SHARDS:05}.safetensors": b"" for shard in range(1, SHARDS + 1)}
    for number, card in zip(range(count), cycle(cards)):
        files = {"config.json": _config(number), "README.md": card + b"\n<!-- %d -->\n" % number, **shards}
        yield Model(f"publisher-{number % PUBLISHERS}/model-{number}", files, sizes=dict.fromkeys(shards, 10**9))


def first_sweep(cards: list[bytes], *, full_rows: bool) -> Iterator[Model]:
    """3,000 models, 1,500 GGUF copies and 1,000 other copies. The mix is our guess.

    Of twenty models, one is in FP8, one packed, one gated, and one holds more than its config counts. Three in four of
    the other copies are packed. With `full_rows`, the listing has each checkpoint's bytes and each chat template.
    """
    for number, card in zip(range(3_000), cycle(cards)):
        name, count, kind = f"publisher-{number % PUBLISHERS}/model-{number}", _count(number % 20), number % 20
        settings, by_dtype = {0: (FP8, {"F8_E4M3": count}), 1: (AWQ, {"I32": count // 8})}.get(
            kind, ({}, {"BF16": count})
        )
        by_dtype |= {"F32": count // 30} if kind == 2 else {}
        model = _checkpoint(name, by_dtype, full_rows, gated="manual" if kind == 3 else False)
        model.files |= {"config.json": _config(number, settings), "README.md": card + b"\n<!-- %d -->\n" % number}
        model.files["chat_template.jinja"] = TEMPLATE.encode()
        model.fields["config"] = {"chat_template_jinja": TEMPLATE} if full_rows else {}
        yield model
        tags = [f"base_model:quantized:{name}"]
        if number % 2:
            sizes = {f"model-{number}-{quant}.gguf": count * bits // 8 for quant, bits in (("Q4_K_M", 5), ("Q8_0", 9))}
            yield Model(
                f"{QUANTIZERS[0]}/model-{number}-GGUF", dict.fromkeys(sizes, b""), fields={"tags": tags}, sizes=sizes
            )
        if number % 3 == 0:
            ending, by_dtype = ("FP8", {"F8_E4M3": count}) if number % 4 == 0 else ("AWQ", {"I32": count // 8})
            yield _checkpoint(f"{QUANTIZERS[1]}/model-{number}-{ending}", by_dtype, full_rows, tags=tags)


def _checkpoint(name: str, by_dtype: dict[str, int], has_bytes: bool, **fields: Any) -> Model:
    size = sum(count * {"F8_E4M3": 1, "BF16": 2}.get(dtype, 4) for dtype, count in by_dtype.items())
    summary = {"parameters": by_dtype, "total": sum(by_dtype.values())} | ({"totalFileSize": size} if has_bytes else {})
    return Model(
        name, {"model.safetensors": b""}, fields=fields | {"safetensors": summary}, sizes={"model.safetensors": size}
    )


def realistic_models(families: int, cards: list[bytes]) -> Iterator[Model]:
    for number, card in zip(range(families), cycle(cards)):
        yield from _family(number, card)


def _family(number: int, card: bytes) -> Iterator[Model]:
    """Fifteen models with a record, and five repositories without. The mix is our guess at a publisher's."""
    prefix = f"publisher-{number % PUBLISHERS}/family-{number}"
    # One family in five has code of its own, so its counts are not exact.
    own_code = REMOTE if number % 5 == 0 else {}

    def repository(name: str, config: bytes | None, weights: dict[str, bytes], own_card: bool, **fields: Any) -> Model:
        readme = card + f"\n<!-- {prefix} {name if own_card else ''} -->\n".encode()
        files = {"README.md": readme, **({"config.json": config} if config else {}), **weights}
        sizes = dict.fromkeys(weights, 2 * PARAMETERS // SHARDS + 50_000)
        return Model(f"{prefix}-{name}", files, fields=fields, sizes=sizes)

    def shards(name: str, with_headers: bool = False) -> dict[str, bytes]:
        return {
            f"model-{shard:05}-of-{SHARDS:05}.safetensors": _header(f"{prefix} {name}", shard) if with_headers else b""
            for shard in range(1, SHARDS + 1)
        }

    base, tuned = _config(number, own_code), _config(number, own_code | {"eos_token_id": 2})
    for name in ("base", "midtrain", "long"):  # checkpoints of one run, with one card
        yield repository(name, base, shards(name), False, safetensors=SUMMARY)
    for name in ("instruct", "thinking", "coder", "math"):
        yield repository(name, tuned, shards(name), True, safetensors=SUMMARY)
    for name in ("guard", "research"):
        yield repository(name, tuned, shards(name), True, safetensors=SUMMARY, gated="manual")
    for name in ("instruct", "thinking"):
        original = f"{prefix}-{name}"
        copy = {"tags": [f"base_model:quantized:{original}"], "cardData": {"base_model": original}}
        narrow = {"parameters": {"F8_E4M3": PARAMETERS}, "total": PARAMETERS}
        yield repository(f"{name}-FP8", _config(number, own_code | FP8), shards(name), True, safetensors=narrow, **copy)
        # Packed weights give no usable summary, so an inexact count has its headers read.
        yield repository(f"{name}-AWQ", _config(number, own_code | AWQ), shards(name, bool(own_code)), True, **copy)
        # Where the base's shapes are in doubt, a GGUF header is read, tokenizer and all.
        header = _gguf_header(f"{prefix} {name}") if own_code else b""
        variants = {f"{name}-{quant}.gguf": header for quant in ("Q4_K_M", "Q5_K_M", "Q8_0")}
        total = SEVEN_B if own_code else _count(number)
        yield repository(f"{name}-GGUF", None, variants, True, gguf={"total": total}, **copy)
    small = {"parameters": {"BF16": 5 * 10**8}, "total": 5 * 10**8}
    yield repository("left-out-small", base, {}, True, safetensors=small)
    yield repository("left-out-adapter", None, {}, True, library_name="peft")
    for task in ("feature-extraction", "automatic-speech-recognition"):
        yield repository(f"left-out-{task}", base, {}, True, pipeline_tag=task)
    encoder = json.dumps({"model_type": "bert", "name": number}).encode()
    yield repository("left-out-untagged", encoder, {}, True, pipeline_tag=None)


def _shape(number: int) -> dict[str, Any]:
    shape = {"vocab_size": 151_936, "hidden_size": 2_048, "intermediate_size": 6_144, "head_dim": 128}
    heads = {"num_hidden_layers": 40 + number % 20, "num_attention_heads": 32, "num_key_value_heads": 4}
    experts = {"num_experts": 128, "num_experts_per_tok": 8, "moe_intermediate_size": 768}
    kind = {"model_type": "qwen3_moe", **experts} if number % 2 else {"model_type": "qwen3", "hidden_size": 4_096}
    return shape | heads | kind | {"torch_dtype": "bfloat16", "pad_token_id": number}


def _config(number: int, changes: dict[str, Any] | None = None) -> bytes:
    return json.dumps(_shape(number) | (changes or {}), indent=2).encode()


@cache
def _count(number: int) -> int:
    return scraper.count(_shape(number)).total


def _gguf_header(name: str) -> bytes:
    return _gguf_template().replace(b"?" * NAME_BYTES, name.encode().ljust(NAME_BYTES))


@cache
def _gguf_template() -> bytes:
    tokens = [f"token-{number}" for number in range(150_000)]
    return seven_b(keys={"general.name": "?" * NAME_BYTES, "tokenizer.ggml.tokens": tokens})[0].header


def _header(name: str, shard: int) -> bytes:
    size = 2 * TENSOR_WIDTH**2
    tensors = {
        f"model.layers.{shard}.part.{part}.weight": {
            "dtype": "BF16",
            "shape": [TENSOR_WIDTH, TENSOR_WIDTH],
            "data_offsets": [part * size, (part + 1) * size],
        }
        for part in range(TENSORS_IN_A_SHARD)
    }
    header = json.dumps({"__metadata__": {"name": name}} | tensors).encode()
    return struct.pack("<Q", len(header)) + header
