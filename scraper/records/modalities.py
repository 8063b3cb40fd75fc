"""The kinds of input that a model takes, from its config's encoders or else its task."""

import re

from scraper.records.findings import Finding
from scraper.records.gguf import GgufFindings
from scraper.records.sources import Sources
from scraper.resolve.config import Config
from scraper.resolve.encoders import is_text_only
from scraper.schema.architecture import Architecture

_ORDER = ("text", "image", "audio", "video")
# By the name of the encoder's section. The parts that speak, such as a talker, match neither.
_ENCODERS = {
    "image": re.compile(r"vision|visual|vit|image|img"),
    "audio": re.compile(r"audio|speech|sound|whisper"),
}
_VIDEO_KEY = re.compile(r"video_(?:context_)?(?:token_id|token_index|start_id|start_token_id)")
_BY_TASK = {
    **dict.fromkeys(("image-text-to-text", "image-to-text", "visual-question-answering"), ("image",)),
    **dict.fromkeys(("audio-text-to-text", "automatic-speech-recognition"), ("audio",)),
    "document-question-answering": ("image",),
    "video-text-to-text": ("image", "video"),
}
_TEXT_TASKS = ("text-generation", "text2text-generation", "conversational", "translation", "summarization")


def find_modalities(sources: Sources, found: GgufFindings) -> Finding | None:
    repository = sources.repository
    # The Hub tags a repository with the task of its config's class too, whichever task the publisher chose.
    tasks = [name for name in _BY_TASK if name in (repository.pipeline_tag, *repository.tags)]
    kinds = (kind for task in tasks for kind in _BY_TASK[task])
    by_task = _finding(*kinds, reason=f"its task is {' and '.join(tasks)}") if tasks else None
    if repository.is_gguf_only and sources.evidence.known_tree is not None:
        if found.files.projector_bytes is None:
            return _finding(reason="its GGUF files come without an encoder's")
        return by_task or _finding("image", reason="its GGUF files come with an encoder's")
    if sources.architecture:
        return _by_config(sources, sources.architecture, by_task)
    if by_task or repository.pipeline_tag not in _TEXT_TASKS:
        return by_task
    return _finding(reason=f"its task is {repository.pipeline_tag}")


def _by_config(sources: Sources, architecture: Architecture, by_task: Finding | None) -> Finding | None:
    names = " ".join(block.name for block in architecture.encoders)
    if kinds := [kind for kind, pattern in _ENCODERS.items() if pattern.search(names)]:
        reason = f"its config has an encoder for {' and '.join(kinds)} input"
        if "image" in kinds and _has_video_token(sources):
            return _finding(*kinds, "video", reason=f"{reason}, and a token for video")
        return _finding(*kinds, reason=reason)
    if is_text_only(Config(sources.config)):
        return _finding(reason="its config says that the checkpoint holds only the language model")
    if architecture.omits_encoders and sources.repository.pipeline_tag not in _TEXT_TASKS:
        return Finding(None, "its kind of model has encoders, but its config describes none")
    # An exact count accounts for every weight. Otherwise there may be an encoder that we don't recognise.
    if by_task and not architecture.exact and not architecture.omits_encoders:
        return by_task
    if architecture.encoders:
        return Finding(None, "its config has an encoder of an unknown kind")
    return _finding(reason="its config has no encoder")


def _has_video_token(sources: Sources) -> bool:
    sections = (sources.config, sources.config.get("thinker_config"))
    return any(
        _VIDEO_KEY.fullmatch(key) and value is not None
        for section in sections
        if isinstance(section, dict)
        for key, value in section.items()
    )


def _finding(*kinds: str, reason: str) -> Finding:
    return Finding([kind for kind in _ORDER if kind == "text" or kind in kinds], reason)
