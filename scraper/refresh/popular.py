"""The rule by which the setting `popular` takes a model of any publisher and any size. docs/refresh.md states it."""

import re
from datetime import UTC, datetime, timedelta

from scraper.checkpoints.names import quantization_in_name
from scraper.common.times import parse_moment
from scraper.records.relevance import why_irrelevant
from scraper.records.same_model import is_named_as_copy
from scraper.schema.evidence import Repository

TASKS = ("text-generation", "image-text-to-text", "any-to-any")
ORDERS = ("trendingScore", "downloads")

_MAX_AGE = timedelta(days=3 * 365)
# For each sign of use, the figure that counts together with another sign's, and the one that is enough alone.
_RECENT_LIKES = (5, 50)
_DOWNLOADS = (50_000, 1_000_000)
_PROVIDERS = (1, 3)
# Test suites download their fixtures by the million, but nobody likes those.
_LIKES_FOR_DOWNLOADS_TO_COUNT = 100
_ALTERED = re.compile(r"(?<![a-z])(?:merged?|mergekit|slerp|abliterat|uncensored|heretic)", re.IGNORECASE)


def is_popular(repository: Repository) -> bool:
    return _is_in_use(repository) and _is_recent(repository) and _is_original(repository)


def _is_in_use(repository: Repository) -> bool:
    is_liked = (repository.likes or 0) >= _LIKES_FOR_DOWNLOADS_TO_COUNT
    # One provider serves thousands of fine-tunes for a flat fee, so only a price shows demand.
    priced = [each for each in repository.hosted or () if each.output_dollars_per_million_tokens]
    signs = (
        (repository.recent_likes or 0, _RECENT_LIKES),
        ((repository.downloads or 0) if is_liked else 0, _DOWNLOADS),
        (len(priced), _PROVIDERS),
    )
    return sum(figure >= threshold for figure, thresholds in signs for threshold in thresholds) >= 2


def _is_recent(repository: Repository) -> bool:
    created = parse_moment(repository.created_at)
    return created is None or datetime.now(UTC) - created <= _MAX_AGE


def _is_original(repository: Repository) -> bool:
    name = repository.id.rpartition("/")[2]
    is_converted = repository.is_gguf_only or repository.library in ("gguf", "mlx") or "gguf" in name.lower()
    # Whoever uploads a model again usually tags it as a fine-tune.
    is_copy = quantization_in_name(name) or any(
        is_named_as_copy(repository.id, base) for base in repository.tagged_bases
    )
    labels = [tag.rpartition(":")[0] or tag for tag in repository.tags]
    is_altered = any(map(_ALTERED.search, [name, *labels]))
    return not (is_converted or is_copy or is_altered or why_irrelevant(repository))
