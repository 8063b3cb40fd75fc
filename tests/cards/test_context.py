"""The context length that a card gives its own model."""

import pytest

from scraper.cards import find_context


def read(card, model="acme/Heron-2"):
    context = find_context(model, card.encode())
    return context and (context.stated, context.extended)


@pytest.mark.parametrize(
    ("card", "tokens"),
    [
        ("- Context length: 32,768 tokens", 32_768),
        ("**Context window:** 128K", 131_072),
        ("Context: 131k", 131_072),
        ("Context length (in tokens): 8192", 8192),
        ("It is trained on code and supports a context of 16K, and can run on one GPU.", 16_384),
        ("Compared with Heron-1, Heron-2 brings these changes:\n- Context length: 8K", 8192),
        ("Maximum sequence length: 4096", 4096),
        ("Heron-2 supports a context window of up to 200K tokens.", 200_000),
        ("Heron-2 has a 1M-token context window.", 1_048_576),
        ("It handles 64k context.", 65_536),
        ("The context size of the model is 4096 tokens. Its vocabulary has 32768 tokens.", 4096),
        ("The context window has been expanded from 128K to 256K tokens.", 262_144),
        ("Context length: full 32,768 tokens and generation 8192 tokens", 32_768),
        ("- Input context: 128K tokens\n- Output context: 8192 tokens", 131_072),
        ("Heron-2 has a 200K context window.\n\n- Context length: 202,752", 202_752),
        ("Heron-2 has a 32K context window, while Egret-3 has a 128K context window.", 32_768),
        ("Heron-2 支持 256K 的上下文长度。", 262_144),
        ("| Model | Context length |\n|---|---|\n| Heron-2-Mini | 8K |\n| Heron-2 | 32K |", 32_768),
        ("| Model | Context |\n|---|---|\n| Heron-2-Chat | 8K |\n| Heron-2 | 32K |", 32_768),
        ("| | Egret | Heron-2 |\n|---|---|---|\n| Sequence length | 8K | 32K |", 32_768),
        ("| Key | Value |\n|---|---|\n| \\\\(n_{ctx}\\\\) | 2,048 |", 2048),
        ("- Context length: 32K\n\n## Training\n- Sequence length: 4096", 32_768),
    ],
)
def test_reads_a_length(card, tokens):
    assert read(card) == (tokens, None)


@pytest.mark.parametrize(
    "card",
    [
        "- Context length: 32,768 natively and 131,072 tokens with YaRN.",
        "- Context length: 32,768 natively, extensible up to 131,072 tokens",
        "Context length: 32K (128K with YaRN)",
        "Context length: 32K (YaRN: 128K)",
        "- Context: 32K\n- Extended context: 128K",
        "- Native context: 32,768\n- Context (YaRN): 131,072",
        "Heron-2 has a 32K context window. With YaRN, it supports a context of 128K.",
        "- Context length: 131,072\n\nThe current `config.json` is set for context length up to 32,768 tokens.",
        "| Model | Context length |\n|---|---|\n| Heron-2 | 32K -> 128K (YaRN) |",
    ],
)
def test_tells_the_native_length_from_the_extended(card):
    assert read(card) == (32_768, 131_072)


@pytest.mark.parametrize(
    "card",
    [
        "Egret-3 has a context window of 128K tokens.",
        "Heron-1 supports a 4K context.",
        "Heron-2 is based on Egret-3, which has a 128K context window.",
        "Heron-2 was trained with a sequence length of 4096.",
        "Training context length: 8192",
        "It has a vocabulary of 32,000, and we train it at a context length of 16,384.",
        "## Training hyperparameters\n- max_seq_length: 2048",
        "## Training\n| Key | Value |\n|---|---|\n| Context length | 2048 |",
        "Total output context of 8192 tokens",
        "Heron-2 can generate up to 8K tokens.",
        "All scores were measured with a context length of 128k.",
        "We recommend a context length of at least 32K.",
        "It is possible to fit a 140K context on one GPU.",
        "Heron-2 has a sliding context window of 4096 tokens.",
        "Heron-2 is a long-context model with 350M parameters.",
        "Context length: 8K\n\nContext length: 32K",
        "The small models have a 128K context window, and the large ones 256K.",
        "```\nContext length: 4096\n```",
        "Teacher\n-------\n- Context length: 128K",
    ],
)
def test_takes_nothing_else_for_the_context(card):
    assert read(card) is None


@pytest.mark.parametrize(
    ("model", "card", "tokens"),
    [
        ("acme/Heron-2-1B", "Input context of 128K tokens for the 4B and 12B sizes, and 32K for the 1B size", 32_768),
        ("acme/Heron-2-4B", "Input context of 128K tokens for the 4B and 12B sizes, and 32K for the 1B size", 131_072),
        ("acme/Heron-2-3B", "| | Params | Context |\n|-|-|-|\n| Heron 2 | 1B | 4k |\n| Heron 2 | 3B | 8k |", 8192),
        ("acme/Heron-2-Distill-Egret-7B", "| Model | Context |\n|-|-|\n| Heron-2 | 128K |", None),
        ("acme/Heron-2-Mini", "Heron-2 has a 128K context window.", None),
        ("acme/Heron-6B", "Heron2-6B supports a context of 32K.", None),
        ("acme/Heron-2-64k", "Heron-2 has a context length of 4096.", None),
    ],
)
def test_reads_the_card_in_the_light_of_the_id(model, card, tokens):
    assert read(card, model) == (tokens and (tokens, None))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_gives_the_line(newline):
    card = "---\nlicense: mit\n---\n# Heron-2\n\nHeron-2 has a context length of\n8192 tokens.\n"
    assert find_context("acme/Heron-2", card.replace("\n", newline).encode()).line == 7


@pytest.mark.parametrize(
    ("card", "lengths"),
    [
        ("- Trained with a 64k context window", (65_536, None)),
        ("1. **Long inputs**: Trained on a context length of 64K", (65_536, None)),
        ("<ul><li>Trained with a 64k context window</li></ul>", (65_536, None)),
        ("- Open weights, 40 layers, grouped-query attention, 64k context", (65_536, None)),
        ("- Context length\n  - 64K tokens", (65_536, None)),
        ("## Context window\n- 65,536 tokens", (65_536, None)),
        ("- **Context window:**\n  - Native: 32K\n  - With YaRN: 128K", (32_768, 131_072)),
        ("- Max input tokens: 64K\n- Max output tokens: 8K", (65_536, None)),
        ("- Trained with an 8k context window\n- Context length: 64K", (65_536, None)),
        ("- Trained with a 32k context window\n- Context (YaRN): 128K", (32_768, 131_072)),
        ("- Trained with an 8k context window, then extended to 64k tokens", None),
        ("- Trained with a sequence length of 4096", None),
        ("- Pre-trained with a 4k context window", None),
        ("- Trained for 3 epochs with a 4k context", None),
        ("## Training\n- Trained with a 4k context window", None),
        ("## Training\n- Context length\n  - 4096", None),
        ("- Context length\n  - Output: 8K", None),
        ("- Egret-3 has these features:\n  - Trained with a 64k context window", None),
        ("- Far cheaper to run than before, even at 32k context", None),
    ],
)
def test_reads_a_length_from_a_list(card, lengths):
    assert read(card) == lengths
