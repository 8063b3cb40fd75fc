"""A record's keys, values and messages in a visitor's words. The feed and the page read the same tables."""

import json
import re
from typing import Literal, NamedTuple

WORDING_FILE = "js/data/wording.js"


class Label(NamedTuple):
    text: str
    # Without one, we say only that it changed.
    format: Literal["billions", "bytes", "tokens", "date", "term", "plain"] | None = None


# In the order in which changes are shown. A path that is not here takes the label of the nearest one above it.
LABELS = {
    "parameters_billion": Label("Total parameters", "billions"),
    "active_parameters_billion": Label("Active parameters", "billions"),
    "memory.weight_bytes": Label("Weights", "bytes"),
    "memory.kv_bytes_per_token": Label("Cache per token", "bytes"),
    "max_seq_length": Label("Longest context", "tokens"),
    "license": Label("Licence", "plain"),
    "license_name": Label("Licence name", "plain"),
    "licenses": Label("Licences named", "plain"),
    "commercial_use": Label("Commercial use", "plain"),
    "architecture": Label("Type", "term"),
    "gated": Label("Gated", "plain"),
    "input_modalities": Label("Input", "plain"),
    "conversational": Label("Chat model", "plain"),
    "tool_calling": Label("Tool calling", "plain"),
    "reasoning": Label("Reasoning", "plain"),
    "tuned_for_code": Label("Tuned for code", "plain"),
    "name": Label("Name", "plain"),
    "huggingface_url": Label("Address", "plain"),
    "created_at": Label("Created", "date"),
    "base_model": Label("Base model", "plain"),
    "base_model_relation": Label("Relation to its base", "term"),
    "quantization.format": Label("Quantisation", "plain"),
    "quantization.bits": Label("Bits per weight", "plain"),
    "quantization": Label("Quantisation"),
    "variants": Label("GGUF files"),
    "projector_bytes": Label("Projector file", "bytes"),
    "model_type": Label("Family", "plain"),
    "num_layers": Label("Layers", "plain"),
    "hidden_size": Label("Hidden size", "plain"),
    "num_heads": Label("Attention heads", "plain"),
    "num_kv_heads": Label("Key-value heads", "plain"),
    "intermediate_size": Label("MLP width", "plain"),
    "moe_num_experts": Label("Experts", "plain"),
    "moe_top_k": Label("Experts per token", "plain"),
    "vocab_size": Label("Vocabulary", "plain"),
    "param_source": Label("Source of the size", "term"),
    "counts.estimated.total": Label("Count from the shapes", "plain"),
    "counts.stated.total": Label("Count on the card", "plain"),
    "counts.safetensors.total": Label("Count in the weights", "plain"),
    "counts.gguf.total": Label("Count in the GGUF files", "plain"),
    "counts": Label("Details of the count"),
    "context": Label("Context on the card"),
    "memory": Label("Details of its memory"),
    "compute.flops_per_token": Label("FLOPs per token", "plain"),
    "compute": Label("Details of its FLOPs"),
    "structure": Label("Shapes of the layers"),
    "loading": Label("How engines load it"),
    "warnings": Label("Warnings"),
    "notes": Label("Note"),
    "": Label("Other details"),
}

TERMS = {
    "moe": "mixture of experts",
    "manual_override": "set by hand",
    "stated": "the model card",
    "estimated": "the shapes",
    "safetensors": "the weight files",
    "gguf": "the GGUF files",
    "base_model": "the base model",
    "quantized": "quantised copy",
    "finetune": "fine-tune",
}

# Stored messages also advise whoever runs the refresh. Each pattern must mean the same in Python and in JavaScript.
REWRITES = (
    (r"[;,] [^;]*\bHF_[A-Z].*", "."),
    (r"; [^;.]*(?<![^ ])--[a-z].*", "."),
    (r"(?<=\.) [^.]*(?<= )--[a-z].*", ""),
    (r" The first refresh replaces these records\.|, which a refresh from the Hub replaces", ""),
    (r"^pruned: the (settings omit|folder lacks) it|^the overrides file excludes it", "this site no longer lists it"),
    (r"^pruned: ", ""),
    (r"^The override's", "The manually entered"),
    (r"added by the overrides file", "added by hand"),
)


def label_of(path: str) -> Label:
    """A part of a labelled field has that field's words, but not its format."""
    return LABELS.get(path) or Label(label_of(path.rpartition(".")[0]).text)


def for_visitors(message: str) -> str:
    for pattern, replacement in REWRITES:
        message = re.sub(pattern, replacement, message, flags=re.DOTALL)
    return message


def render_wording() -> bytes:
    tables = {"LABELS": list(LABELS.items()), "TERMS": list(TERMS.items()), "REWRITES": REWRITES}
    return "".join(f"export const {name} = {json.dumps(table)};\n" for name, table in tables.items()).encode()
