"""Tells text generators from everything else that is stored as GGUF."""

import re

from scraper.checkpoints.gguf_header import GgufHeader
from scraper.checkpoints.roles import GGUF_LAYER
from scraper.common.errors import NotALanguageModelError

_DRAFT = "a draft head for speculative decoding"
_EMBEDDING = "an embedding or reranking model"
_OTHER_ARCHITECTURES = {
    r"dflash|dspark|eagle|medusa|assistant|draft|mtp": _DRAFT,
    r"bert|embed|encoder": _EMBEDDING,
    r"^clip$": "a projector or an image encoder",
    r"tts|wavtokenizer|whisper": "a speech model",
}
_OTHER_TYPES = {"adapter": "an adapter", "mmproj": "a projector", "imatrix": "an importance matrix"}


def why_no_generator(architecture: str) -> str | None:
    """What the name of a GGUF architecture shows a file to be, if it is no text generator."""
    return next((what for pattern, what in _OTHER_ARCHITECTURES.items() if re.search(pattern, architecture)), None)


def screen_header(header: GgufHeader) -> None:
    if what := why_no_generator(header.architecture) or _what_else(header):
        raise NotALanguageModelError(f"its GGUF header ({header.architecture or 'no architecture'}) describes {what}")


def _what_else(header: GgufHeader) -> str | None:
    if what := _OTHER_TYPES.get(str(header.keys.get("general.type"))):
        return what
    if header.size("pooling_type") or "cls.output.weight" in header.tensors:
        return _EMBEDDING
    layers = {int(found[1]) for found in map(GGUF_LAYER.match, header.tensors) if found}
    if header.size("nextn_predict_layers") and layers and min(layers) >= header.depth:
        return _DRAFT
    if header.tensors and "token_embd.weight" not in header.tensors:
        return "a model with no token embedding"
    return None
