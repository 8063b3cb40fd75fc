"""Small GGUF files that llama-server can really run, with the tokenizer of SmolLM2-135M-Instruct from the Hub."""

import json
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

SOURCE = "HuggingFaceTB/SmolLM2-135M-Instruct"


def write_smollm(path: Path) -> None:
    """The real model, which can answer a question."""
    config = _json("config.json")
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    names, tensors = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"]), {}
    for name, values in _read_bfloat16(Path(hf_hub_download(SOURCE, "model.safetensors"))).items():
        count = heads.get(name.split(".")[-2])
        # llama.cpp rotates neighbouring pairs of a head's values, and Transformers its two halves.
        paired = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape) if count else values
        tensors[names.get_name(name, try_suffixes=(".weight",))] = paired
    keys = {
        "block_count": config["num_hidden_layers"],
        "embedding_length": config["hidden_size"],
        "feed_forward_length": config["intermediate_size"],
        "attention.head_count": heads["q_proj"],
        "attention.head_count_kv": heads["k_proj"],
        "rope.freq_base": float(config["rope_theta"]),
    }
    _write(path, "llama", keys, tensors)


def write_sliding(path: Path) -> None:
    """Random weights with a large sliding cache, of which llama-server makes checkpoints."""
    hidden, depth, heads, head = 64, 12, 8, 128
    norms = ("attn_norm", "ffn_norm", "post_attention_norm", "post_ffw_norm")
    layer = dict.fromkeys(norms, (hidden,)) | dict.fromkeys(("attn_q_norm", "attn_k_norm"), (head,))
    layer |= dict.fromkeys(("attn_q", "attn_k", "attn_v"), (heads * head, hidden))
    layer |= {"attn_output": (hidden, heads * head)} | dict.fromkeys(("ffn_gate", "ffn_up", "ffn_down"), (hidden,) * 2)
    shapes = {"token_embd": (_json("config.json")["vocab_size"], hidden), "output_norm": (hidden,)}
    shapes |= {f"blk.{number}.{name}": shape for number in range(depth) for name, shape in layer.items()}
    chance = np.random.default_rng(0)
    keys = {"block_count": depth, "embedding_length": hidden, "feed_forward_length": hidden}
    keys |= {"attention.head_count": heads, "attention.head_count_kv": heads, "attention.sliding_window": 512}
    keys |= {"attention.key_length": head, "attention.value_length": head}
    tensors = {f"{name}.weight": chance.normal(0, 0.1, shape).astype(np.float32) for name, shape in shapes.items()}
    _write(path, "gemma3", keys, tensors)


def write_random_llama(path: Path) -> None:
    """1.3 billion weights, which is more than a processor's caches hold."""
    hidden, depth, heads, width = 2048, 24, 16, 5632
    layer = dict.fromkeys(("attn_norm", "ffn_norm"), (hidden,)) | {"ffn_down": (hidden, width)}
    layer |= dict.fromkeys(("attn_q", "attn_k", "attn_v", "attn_output"), (hidden, hidden))
    layer |= dict.fromkeys(("ffn_gate", "ffn_up"), (width, hidden))
    shapes = {"token_embd": (_json("config.json")["vocab_size"], hidden), "output_norm": (hidden,)}
    shapes |= {f"blk.{number}.{name}": shape for number in range(depth) for name, shape in layer.items()}
    chance = np.random.default_rng(0)
    values = {shape: chance.normal(0, 0.02, shape).astype(np.float32) for shape in dict.fromkeys(shapes.values())}
    keys = {"block_count": depth, "embedding_length": hidden, "feed_forward_length": width}
    keys |= {"attention.head_count": heads, "attention.head_count_kv": heads}
    _write(path, "llama", keys, {f"{name}.weight": values[shape] for name, shape in shapes.items()})


def _json(name: str) -> dict:
    return json.loads(Path(hf_hub_download(SOURCE, name)).read_bytes())


def _read_bfloat16(path: Path) -> dict[str, np.ndarray]:
    content = path.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    tensors = {}
    for name, entry in json.loads(content[8:start]).items():
        if name != "__metadata__":
            first, end = (start + offset for offset in entry["data_offsets"])
            upper_halves = np.frombuffer(content[first:end], np.uint16).astype(np.uint32)
            tensors[name] = (upper_halves << 16).view(np.float32).reshape(entry["shape"])
    return tensors


def _write(path: Path, architecture: str, keys: dict, tensors: dict[str, np.ndarray]) -> None:
    writer = gguf.GGUFWriter(path, architecture)
    for key, value in (keys | {"context_length": 8192, "attention.layer_norm_rms_epsilon": 1e-5}).items():
        (writer.add_uint32 if isinstance(value, int) else writer.add_float32)(f"{architecture}.{key}", value)
    _add_tokenizer(writer)
    for name, values in tensors.items():
        kind = gguf.GGMLQuantizationType.Q8_0 if values.ndim > 1 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(name, gguf.quantize(values, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_tokenizer(writer: gguf.GGUFWriter) -> None:
    tokenizer, settings = _json("tokenizer.json"), _json("tokenizer_config.json")
    numbers, special = tokenizer["model"]["vocab"], {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(numbers, key=numbers.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in tokens])
    writer.add_token_merges(
        [each if isinstance(each, str) else " ".join(each) for each in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(numbers[settings["bos_token"]])
    writer.add_eos_token_id(numbers[settings["eos_token"]])
    writer.add_chat_template(settings["chat_template"])
