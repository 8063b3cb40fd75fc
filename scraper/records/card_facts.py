"""What a record takes from the card and its metadata, besides a count."""

from collections.abc import Iterator
from typing import Any

from scraper.cards import find_context, has_broken_front_matter
from scraper.cards.lengths import is_near
from scraper.records.licenses import terms_of
from scraper.records.lineage import find_license, find_licenses
from scraper.records.sources import Sources
from scraper.resolve.context import linear_factor
from scraper.schema.context import Context
from scraper.schema.record import Notice

BROKEN_METADATA = "card_metadata_unreadable"
SEVERAL_LICENSES = "several_licenses"


def describe_card(sources: Sources, max_seq_length: int | None) -> tuple[dict[str, Any], list[Notice]]:
    """The record's fields, and its warnings. `max_seq_length` is the config's."""
    repository, card = sources.repository, sources.card
    license_id, license_name = find_license(repository, sources.card_data)
    licenses = find_licenses(repository, sources.card_data)
    context = find_context(repository.id, card) if card else None
    length = _settle_length(max_seq_length, linear_factor(sources.config), context) if context else max_seq_length
    warnings = [*license_warnings(licenses), *_length_warnings(length, context)]
    if card and not sources.card_data and has_broken_front_matter(card):
        message = "The card's metadata is not valid YAML, so its licence and base model may be missing."
        warnings.append(Notice(code=BROKEN_METADATA, message=message))
    fields = {"license": license_id, "license_name": license_name, "licenses": licenses}
    fields |= terms_of(licenses, license_name)._asdict()
    return fields | {"context": context, "max_seq_length": length}, warnings


def license_warnings(licenses: list[str]) -> Iterator[Notice]:
    if len(licenses) > 1:
        message = f"It names {len(licenses)} licences ({', '.join(licenses)}); check which apply to your use."
        yield Notice(code=SEVERAL_LICENSES, message=message)


def _settle_length(configured: int | None, factor: float, context: Context) -> int | None:
    """The config's length stands. The card only fills a gap, or shows that a linear factor is still to be applied."""
    if configured is None:
        return context.stated
    scaled = int(configured * factor)
    is_borne_out = any(tokens and is_near(tokens, scaled) for tokens in (context.stated, context.extended))
    return scaled if is_borne_out else configured


def _length_warnings(length: int | None, context: Context | None) -> Iterator[Notice]:
    if length is None or context is None or context.stated is None:
        return
    nearest = min(max(length, context.stated), context.extended or context.stated)
    if not is_near(length, nearest):
        message = f"The card gives a context of {nearest:,} tokens, but the config provides for {length:,}."
        yield Notice(code="context_mismatch", message=message)
