"""The text of a feed's entry. It is made from the event alone, so that it never changes afterwards."""

from collections.abc import Sequence

from rich.filesize import decimal

from scraper.common.times import parse_moment
from scraper.common.units import show_billions
from scraper.schema.history import AsAdded, Event, FieldChange, Plain
from scraper.site.wording import LABELS, TERMS, for_visitors, label_of

_MAX_CHANGES_SHOWN = 4
_ORDER = [label.text for label in LABELS.values()]


def summarise(event: Event) -> str:
    if event.change == "added":
        return _addition(event.parameters_billion, event.as_added or AsAdded())
    if event.change == "removed":
        return f"Reason: {for_visitors(event.reason or 'not recorded').removesuffix('.')}."
    former_name = [f"It was {event.renamed_from}."] if event.renamed_from else []
    return " ".join([*former_name, *_corrections(event.changes)])


def _addition(size: float | None, model: AsAdded) -> str:
    facts = ["Size unknown" if size is None else f"{show_billions(size)} parameters"]
    if model.architecture == "moe":
        facts.append(TERMS["moe"])
        if model.active_parameters_billion is not None:
            facts.append(f"{show_billions(model.active_parameters_billion)} active")
    if model.quantization:
        facts.append(f"quantised as {model.quantization}")
    if model.max_seq_length:
        facts.append(f"context of {model.max_seq_length:,} tokens")
    if model.license:
        facts.append(f"licence {model.license}")
    return ", ".join(facts) + "."


def _corrections(changes: Sequence[FieldChange]) -> list[str]:
    ordered = sorted(changes, key=lambda change: _ORDER.index(label_of(change.field).text))
    sentences = list(dict.fromkeys(map(_correction, ordered)))
    shown, rest = sentences[:_MAX_CHANGES_SHOWN], sentences[_MAX_CHANGES_SHOWN:]
    return [*shown, f"And {len(rest)} more."] if rest else shown


def _correction(change: FieldChange) -> str:
    label, format = label_of(change.field)
    old, new = _in_words(change.old, format), _in_words(change.new, format)
    if old == new and format != "date":  # rounding may hide the difference
        old, new = _in_words(change.old), _in_words(change.new)
    return f"{label}: {old} → {new}." if format and old != new else f"{label} changed."


def _in_words(value: Plain, format: str | None = None) -> str:
    match value, format:
        case None, _:
            return "unknown"
        case bool(), _:
            return "yes" if value else "no"
        case list(items), _:
            return ", ".join(items) or "none"
        case str(text), "date":
            moment = parse_moment(text)
            return f"{moment.day} {moment:%b %Y}" if moment else "unknown"
        case str(text), "term":
            return TERMS.get(text, text)
        case int(number) | float(number), "billions":
            return show_billions(number)
        case int(number), "bytes":
            return decimal(number)
        case int(number) | float(number), _:
            return f"{number:,}"
    return str(value)
