"""Hub ids, the URLs that people paste in their place, and the ids that local folders get."""

import re
import unicodedata

from scraper.common.text import printable

HUB_URL = "https://huggingface.co"

_NAME = r"(?!.*\.\.)[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}"
_MODEL_ID = re.compile(rf"(?:{_NAME}/)?{_NAME}")
_FOLDER_ID = re.compile(r"[^/.][^/]*/[^/.][^/]*")
_HUB_PREFIX = re.compile(r"(?:https?://)?(?:www\.)?(?:huggingface\.co|hf\.co)/|hf://", re.IGNORECASE)
_NOT_MODELS = ("datasets", "spaces", "collections")


def is_model_id(text: str) -> bool:
    return _MODEL_ID.fullmatch(text) is not None


def parse_model_id(text: str) -> str:
    """`publisher/name` from an id or the URL of any of the model's pages."""
    model_id = strip_url(text)
    if not is_model_id(model_id) or publisher_of(model_id) in _NOT_MODELS:
        raise ValueError(f"{text!r} is not a model id; write it like Qwen/Qwen3-32B, or paste the model's Hub URL")
    return model_id


def parse_record_id(text: str) -> str:
    """Like `parse_model_id`, but also any id that a record takes from its folder, such as `acme/My Model`."""
    try:
        return parse_model_id(text)
    except ValueError:
        if _FOLDER_ID.fullmatch(text) and printable(text) == text:
            return text
        raise


def is_record_id(text: str) -> bool:
    """Whether typing it names this very id, as `hf.co/gpt2`, which is also a URL, does not."""
    try:
        return key_of(parse_record_id(text)) == key_of(text)
    except ValueError:
        return False


def parse_publisher(text: str) -> str:
    name = strip_url(text).removesuffix("/models")
    if not re.fullmatch(_NAME, name):
        raise ValueError(f"{text!r} is not a publisher's name; write it like deepseek-ai")
    return name


def key_of(model_id: str) -> str:
    """What to compare ids by: the Hub ignores case, and macOS stores a folder's accents apart from its letters."""
    return unicodedata.normalize("NFC", model_id).strip().lower()


def publisher_of(model_id: str) -> str:
    return key_of(model_id).partition("/")[0]


def strip_url(text: str) -> str:
    text = text.strip()
    if prefix := _HUB_PREFIX.match(text):
        path = re.split(r"[?#]", text[prefix.end() :])[0]
        text = "/".join(path.split("/")[:2])
    return text.removesuffix("/")
