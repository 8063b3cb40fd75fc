"""A row of the Hub's model API as a `Repository`. A field of the wrong shape is unknown; it never spoils the row."""

import re
import sys
from typing import Any

from scraper.checkpoints.variants import is_gguf
from scraper.common import limits
from scraper.common.ids import is_model_id
from scraper.common.jsonio import Json
from scraper.common.text import printable
from scraper.common.times import as_hub_time
from scraper.records.chat_template import read_template, stops_at_document_end
from scraper.schema.chat import Template
from scraper.schema.evidence import Repository, is_kept_path
from scraper.schema.hosted import Hosting

# One unknown name makes the request fail, so these are only names that both the listing and model info allow.
FIELDS = (
    *("sha", "createdAt", "lastModified", "downloads", "downloadsAllTime", "likes", "gated", "private", "disabled"),
    *("pipeline_tag", "library_name", "tags", "cardData", "config", "safetensors", "gguf", "siblings"),
    *("trendingScore", "inferenceProviderMapping"),
)
# Documented for model info alone, though listings are reported to take it too.
DOUBTFUL_FIELD = "baseModels"

_MAX_PROVIDERS = 100
_REVISION = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
# A listing is held whole, so only these are kept, and of a chat template only what it says.
_CARD_KEYS = ("license", "license_name", "base_model", "base_model_relation")
_DIGEST_KEYS = ("model_type", "architectures", "quantization_config")


def read_row(row: Any) -> Repository | None:
    if not isinstance(row, dict) or not is_model_id(model_id := _text(row.get("id")) or ""):
        return None
    paths = [_text(_object(entry).get("rfilename")) or "" for entry in _list(row.get("siblings"))]
    files = frozenset(sys.intern(path) for path in paths if is_kept_path(path))
    summary, gguf, revision = _object(row.get("safetensors")), _object(row.get("gguf")), _text(row.get("sha"))
    has_gguf = any(map(is_gguf, paths)) or bool(_count(gguf.get("total")))
    if gguf.get("architecture") == "clip":
        gguf = {}  # the Hub has summed up the projector, not the model
    config = _object(row.get("config"))
    tokenizer = _object(config.get("tokenizer_config"))
    by_dtype = _object(summary.get("parameters"))
    base_ids = [_text(_object(base).get("id")) for base in _list(_object(row.get("baseModels")).get("models"))]
    return Repository(
        id=model_id,
        revision=revision if revision and _REVISION.fullmatch(revision) else None,
        files=files if any(paths) else None,
        has_gguf=has_gguf,
        gated=None if row.get("gated") is None else bool(row["gated"]),
        private=row.get("private") is True,
        disabled=row.get("disabled") is True,
        pipeline_tag=_text(row.get("pipeline_tag")),
        library=_text(row.get("library_name")),
        tags=tuple(sys.intern(tag) for tag in _list(row.get("tags")) if isinstance(tag, str)),
        card_data=_only(row.get("cardData"), _CARD_KEYS),
        base_ids=tuple(name for name in base_ids if name and is_model_id(name)),
        config_digest=_only(config, _DIGEST_KEYS),
        template=_first_template(config, tokenizer, gguf),
        stops_at_document_end=stops_at_document_end(tokenizer or gguf),
        parameters_by_dtype=by_dtype if all(_count(count) is not None for count in by_dtype.values()) else {},
        summary_total=_count(summary.get("total")),
        summary_bytes=_count(summary.get("totalFileSize")) or None,
        gguf_total=_count(gguf.get("total")) or None,
        gguf_context=_count(gguf.get("context_length")) or None,
        gguf_architecture=_text(gguf.get("architecture")),
        downloads=_count(row.get("downloads")),
        downloads_all_time=_count(row.get("downloadsAllTime")),
        likes=_count(row.get("likes")),
        recent_likes=_amount(row.get("trendingScore")),
        hosted=_read_providers(row.get("inferenceProviderMapping")),
        created_at=as_hub_time(_text(row.get("createdAt"))),
        last_modified=as_hub_time(_text(row.get("lastModified"))),
    )


def read_unusable_row(row: Any) -> Repository | None:
    """Enough to name a repository that `read_row` refuses for its id."""
    model_id = _text(_object(row).get("id"))
    # A name made printable must not pass for another repository's.
    if model_id is None or is_model_id(shown := printable(model_id)):
        return None
    return Repository(shown, private=row.get("private") is True)


def _first_template(config: Json, tokenizer: Json, gguf: Json) -> Template | None:
    holders = (_object(config.get("processor_config")), tokenizer, gguf)
    values = (config.get("chat_template_jinja"), *(holder.get("chat_template") for holder in holders))
    return next(filter(None, map(read_template, values)), None)


def _read_providers(mapping: Any) -> list[Hosting] | None:
    """A listing gives an array. Model info gives an object by provider, which has no prices."""
    if isinstance(mapping, dict):
        mapping = [_object(entry) | {"provider": name} for name, entry in mapping.items()]
    if not isinstance(mapping, list):
        return None
    found: dict[str, Hosting] = {}
    for entry in map(_object, mapping[:_MAX_PROVIDERS]):
        if entry.get("status") == "live" and (name := printable(_text(entry.get("provider")) or "", 100)):
            details = _object(entry.get("providerDetails"))
            prices = _object(details.get("pricing"))
            # A price of 0 is a blank or a trial, which nobody can plan a service on.
            found[name] = Hosting(
                provider=name,
                input_dollars_per_million_tokens=_amount(prices.get("input")) or None,
                output_dollars_per_million_tokens=_amount(prices.get("output")) or None,
                max_context=_count(details.get("context_length")) or None,
            )
    return [found[name] for name in sorted(found)]


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _only(value: Any, keys: tuple[str, ...]) -> Json:
    return {key: value[key] for key in keys if key in _object(value)}


def _count(value: Any) -> int | None:
    return value if type(value) is int and 0 <= value <= limits.PARAMETERS else None


def _amount(value: Any) -> float | None:
    return round(float(value), 6) if type(value) in (int, float) and 0 <= value <= limits.PARAMETERS else None
