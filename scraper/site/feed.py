"""An Atom feed of the models that refreshes added, corrected, renamed and removed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import urlencode
from uuid import NAMESPACE_URL, uuid5
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from scraper.common.text import printable
from scraper.common.times import parse_moment
from scraper.schema.history import Event
from scraper.schema.record import Dataset
from scraper.site.changes import DatedEvent, newest_first, split_at_limit
from scraper.site.feed_summary import summarise
from scraper.site.wording import for_visitors

FEED_FILE = "feed.xml"
ENTRIES_OF_EACH_KIND = 100

_EPOCH = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True)
class _Entry:
    identity: str
    moment: datetime
    title: str
    query: str
    summary: str


def render_feed(dataset: Dataset, history: Sequence[Event], site_url: str) -> bytes:
    """The feed of the site at `site_url`, which ends in a slash and may be relative to the feed."""
    updated = parse_moment(dataset.metadata.updated_at) or _EPOCH
    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    _add_text(feed, "id", _urn(site_url))
    _add_text(feed, "title", "Model Census: what changed")
    _add_text(feed, "subtitle", for_visitors(dataset.metadata.source))
    _add_text(feed, "updated", updated.isoformat())
    _add_text(SubElement(feed, "author"), "name", "model-census")
    SubElement(feed, "link", rel="self", type="application/atom+xml", href=site_url + FEED_FILE)
    SubElement(feed, "link", rel="alternate", type="text/html", href=site_url)
    for entry in _entries(history):
        element = SubElement(feed, "entry")
        _add_text(element, "id", _urn(entry.identity))
        _add_text(element, "title", entry.title)
        _add_text(element, "published", entry.moment.isoformat())
        _add_text(element, "updated", entry.moment.isoformat())
        SubElement(element, "link", rel="alternate", type="text/html", href=f"{site_url}?{entry.query}")
        _add_text(element, "summary", entry.summary)
    indent(feed)
    content: bytes = tostring(feed, encoding="utf-8", xml_declaration=True)
    return content + b"\n"


def _entries(history: Sequence[Event]) -> list[_Entry]:
    kept, rest = split_at_limit(newest_first(history), ENTRIES_OF_EACH_KIND)
    entries = [_event_entry(each) for each in kept]
    # A refresh that is only partly in the feed says so.
    in_feed = {(each.moment, each.event.change) for each in kept}
    for (moment, kind), count in Counter((each.moment, each.event.change) for each in rest).items():
        if (moment, kind) in in_feed:
            summary = f"This feed holds only the latest {ENTRIES_OF_EACH_KIND} changes of each kind."
            title, query = f"{count:,} more {kind}", f"view=changes&change={kind}"
            entries.append(_Entry(f"{moment.isoformat()} more {kind}", moment, title, query, summary))
    distinct = {entry.identity: entry for entry in entries}
    return sorted(distinct.values(), key=lambda entry: entry.moment, reverse=True)


def _event_entry(dated: DatedEvent) -> _Entry:
    event = dated.event
    # Only from what the history's line says, so that no later rename, refresh or move of the site announces it again.
    identity = repr((event.at, event.change, event.id, [(each.field, each.old, each.new) for each in event.changes]))
    title = f"{event.change.capitalize()}: {event.id}"
    return _Entry(identity, dated.moment, title, _query(dated.latest_id), summarise(event))


def _query(model_id: str) -> str:
    return urlencode({"model": model_id}, safe="/", errors="backslashreplace")


def _add_text(parent: Element, tag: str, text: str) -> None:
    SubElement(parent, tag).text = printable(text)


def _urn(name: str) -> str:
    return uuid5(NAMESPACE_URL, f"model-census:{name}").urn
