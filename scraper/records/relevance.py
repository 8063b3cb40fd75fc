"""Telling language models from the rest by a repository's metadata. What this lets through, the config decides.

`python -m scripts.replay_listing FILE` scores these rules on labelled rows of the Hub's listing.
"""

import re

from scraper.common.errors import BadInputError, EncoderDecoderError, NotALanguageModelError
from scraper.resolve.config import Config
from scraper.resolve.screening import DRAFT_HEAD, DRAFT_TYPE, GENERATING_CLASS, screen
from scraper.schema.evidence import CONFIG_FILES, Repository

NO_TASK_OR_CONFIG = "it has neither a task nor a config"

_GENERATING_TASKS = (
    *("text-generation", "text2text-generation", "conversational", "any-to-any", "audio-text-to-text"),
    *("image-text-to-text", "video-text-to-text", "image-to-text", "visual-question-answering"),
)
# Publishers file some generators under the task that they were tuned for.
_TUNED_TASKS = ("translation", "summarization", "question-answering", "document-question-answering")
# The Hub's guess for custom code that registers itself as `AutoModel`.
_GUESSED_TASKS = ("feature-extraction", "image-feature-extraction")
# A generator that also listens may be filed here. So is every transcriber, but those aren't tagged `text-generation`.
_LISTENING_TASK = "automatic-speech-recognition"

_EMBEDDING = "an embedding model"
_OTHER_LIBRARIES = {
    "diffusers": "a diffusion model",
    "sentence-transformers": _EMBEDDING,
    "peft": "an adapter",
    "adapter-transformers": "an adapter",
    "timm": "a vision model",
    "speculators": DRAFT_HEAD,
}
_OTHER_MARKERS = {"model_index.json": "a diffusion model", "modules.json": _EMBEDDING}
# Whole tags. The Hub makes one of the config's model type, and publishers add their own.
_OTHER_TAGS = {
    r"mteb|sentence-\w+|(?:text-)?embeddings?|text-embeddings-inference|rerank(?:er)?": _EMBEDDING,
    r"(?:\w+-)?(?:ro|de|distil|mobile|modern)?berta?|electra|longformer|big_bird|fnet|layoutlm\w*": "an encoder",
    r"\w+_vision_model|(?:mobile|open_)?clip|siglip\d?|vit|dinov\d": "an image encoder",
    r"whisper|wav2vec2|(?:\w+_)?tts|text-to-speech|speaker-\w+": "a speech model",
    r"time[- ]series(?:-forecasting)?": "a time-series model",
}
# A versioned model type such as `gemma4_assistant`. A whole model may be tagged `assistant`, `mtp` or `eagle3`.
_DRAFT_TAG = re.compile(r"[a-z]+\d[a-z\d_]{0,20}_(?:assistant|draft)")
_OTHER_GGUF = re.compile(
    r"bert|encoder|embed(?!ded)|whisper|tokenizer|flux|^sd(?:\d|xl)|^wan|ltxv|_image", re.IGNORECASE
)
# A GGUF copy of one of these has a generator's architecture and often its tags, so only the name is left to tell.
_NOT_GENERATING_NAME = re.compile(r"(?<![a-z])(?:embed(?:ding|(?![a-z]))|rerank)", re.IGNORECASE)
# These are often filed as generators, and a gate hides the config that would tell.
_REWARD_NAME = re.compile(r"[-_.](?:[op]?rm|reward)(?:[-_.]|$)", re.IGNORECASE)
_FULL_WEIGHTS = ("model", "pytorch_model", "consolidated")


def why_irrelevant(repository: Repository) -> str | None:
    """Why this is no text or vision-language generator, or None if it may be one."""
    if other := _OTHER_LIBRARIES.get(repository.library or "") or _kind_by_files(repository):
        return f"it is {other}"
    if repository.pipeline_tag and not _task_may_generate(repository):
        return f"its task is {repository.pipeline_tag}"
    if reason := _why_by_digest(repository) or _why_by_tags(repository):
        return reason
    if repository.origin == "hub" and _REWARD_NAME.search(repository.id.rpartition("/")[2]):
        return "its name marks a reward model"
    if repository.is_gguf_only:
        return _why_by_gguf(repository)
    if not repository.pipeline_tag and repository.origin == "hub" and not any(map(repository.may_have, CONFIG_FILES)):
        return NO_TASK_OR_CONFIG
    return None


def is_known_generator(repository: Repository) -> bool:
    """Whether the metadata is proof enough where the config can't be read."""
    return (
        repository.origin == "folder"
        or repository.pipeline_tag not in (None, *_GUESSED_TASKS)
        or repository.is_gguf_only
        or repository.has("params.json")
        or repository.library == "vllm"  # Mistral's repositories name no task
        or _names_generating_class(repository)
    )


def _task_may_generate(repository: Repository) -> bool:
    task = repository.pipeline_tag
    if task in _TUNED_TASKS:
        return _names_generating_class(repository) or repository.is_gguf_only
    if task in _GUESSED_TASKS:
        may_be_generator = _names_generating_class(repository) or not _classes(repository)
        return "custom_code" in repository.tags and may_be_generator and not repository.is_gguf_only
    return task in _GENERATING_TASKS or (task == _LISTENING_TASK and "text-generation" in repository.tags)


def _why_by_digest(repository: Repository) -> str | None:
    """The listing repeats the config's classes and type, even of a gated repository."""
    try:
        screen(Config(repository.config_digest))
    except (EncoderDecoderError, BadInputError):
        pass
    except NotALanguageModelError as error:
        return str(error)
    return None


def _why_by_tags(repository: Repository) -> str | None:
    if draft := next(filter(_DRAFT_TAG.fullmatch, repository.tags), None):
        return f"its tag {draft} marks {DRAFT_HEAD}"
    if repository.pipeline_tag not in (None, *_GUESSED_TASKS):
        return None
    if not repository.pipeline_tag and (_names_generating_class(repository) or "text-generation" in repository.tags):
        return None
    for pattern, kind in _OTHER_TAGS.items():
        if tag := next((tag for tag in repository.tags if re.fullmatch(pattern, tag[:80])), None):
            return f"its tag {tag} marks {kind}"
    return None


def _why_by_gguf(repository: Repository) -> str | None:
    architecture = repository.gguf_architecture or ""
    if DRAFT_TYPE.search(architecture):
        return f"its GGUF architecture is {architecture}: {DRAFT_HEAD}"
    if _OTHER_GGUF.search(architecture):
        return f"its GGUF architecture is {architecture}"
    copied = [tag.rpartition(":")[2] for tag in repository.tags if tag.startswith("base_model:quantized:")]
    for name in (model_id.rpartition("/")[2] for model_id in (*copied, repository.id)):
        if repository.origin == "hub" and _NOT_GENERATING_NAME.search(name):
            return f"it is a GGUF copy of an embedding or reranking model ({name})"
    return None


def _kind_by_files(repository: Repository) -> str | None:
    has_full_weights = any(name.startswith(_FULL_WEIGHTS) for name in repository.files or ())
    is_adapter = repository.has("adapter_config.json") or any("base_model:adapter:" in tag for tag in repository.tags)
    if is_adapter and not has_full_weights:
        return "an adapter"
    return next((kind for marker, kind in _OTHER_MARKERS.items() if repository.has(marker)), None)


def _classes(repository: Repository) -> list[str]:
    stated = repository.config_digest.get("architectures")
    return [name for name in (stated if isinstance(stated, list) else [stated]) if isinstance(name, str)]


def _names_generating_class(repository: Repository) -> bool:
    return any(map(GENERATING_CLASS.search, _classes(repository)))
