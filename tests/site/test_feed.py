import re
from xml.etree import ElementTree

from scraper.dataset.history import find_events, parse_history, render_history
from scraper.site.feed import render_feed
from tests.site.samples import CATALOGUE, dataset, event, record

ATOM = {"": "http://www.w3.org/2005/Atom"}
RESIZED = [{"field": "parameters_billion", "old": 60, "new": 70}]


def feed_of(history, data=CATALOGUE, url="./"):
    return ElementTree.fromstring(render_feed(data, history, url))


def texts(feed, path):
    return [element.text for element in feed.findall(path, ATOM)]


def links(feed):
    return [link.get("href") for link in feed.findall("entry/link", ATOM)]


def test_the_feed_has_what_atom_requires():
    feed = feed_of([event("added", "acme/giant-600B", parameters_billion=600)], url="https://example.org/census/")
    assert texts(feed, "author/name") == ["model-census"]
    for element in [feed, *feed.findall("entry", ATOM)]:
        assert [len(texts(element, tag)) for tag in ("id", "title", "updated")] == [1, 1, 1]
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\+00:00", texts(element, "updated")[0])
    assert feed.find("link[@rel='self']", ATOM).get("href") == "https://example.org/census/feed.xml"
    assert links(feed) == ["https://example.org/census/?model=acme/giant-600B"]
    assert texts(feed, "entry/summary") == ["600B parameters."]


def test_each_event_is_an_entry_of_its_own_date_and_an_unchanged_model_has_none():
    history = [
        event("added", "a/old", 2),
        event("corrected", "a/<size>", 3, changes=RESIZED),
        event("removed", "a/gone", 3, reason="the Hub no longer has it"),
        event("renamed", "a/there", 4, renamed_from="a/here"),
    ]
    feed = feed_of(
        history, dataset([record("a/old", created_at="2019-01-01"), record("a/same", created_at="2026-03-04")])
    )
    shown = zip(*(texts(feed, f"entry/{tag}") for tag in ("title", "updated", "summary")), strict=True)
    assert list(shown) == [
        ("Renamed: a/there", "2026-03-04T00:00:00+00:00", "It was a/here."),
        ("Removed: a/gone", "2026-03-03T00:00:00+00:00", "Reason: the Hub no longer has it."),
        ("Corrected: a/<size>", "2026-03-03T00:00:00+00:00", "Total parameters: 60B → 70B."),
        ("Added: a/old", "2026-03-02T00:00:00+00:00", "Size unknown."),
    ]


def test_an_entry_keeps_its_id_through_renames_a_move_and_a_shortened_history():
    history = [event("added", "a/first"), event("corrected", "a/first", 2, changes=RESIZED)]
    before = texts(feed_of(history, dataset([record("a/first")])), "entry/id")
    history += [
        event("renamed", "a/second", 3, renamed_from="A/First"),
        event("renamed", "b/third", 4, renamed_from="a/second"),
        event("added", "a/first", 5),
    ]
    later = dataset([record("b/third"), record("a/first")], updated_at="2027-01-01")
    feed = feed_of(history, later, "https://example.org/")
    ids = texts(feed, "entry/id")
    assert (ids[3:], len(set(ids))) == (before, 5)
    assert [link.partition("=")[2] for link in links(feed)] == ["a/first", *["b/third"] * 4]
    assert texts(feed_of(history[1:], later), "entry/id") == ids[:4]


def test_an_old_entry_says_the_same_after_its_model_is_corrected_and_renamed():
    history = [event("added", "a/first", parameters_billion=60)]
    then = feed_of(history, dataset([record("a/first", parameters_billion=60, license="mit")]))
    history.append(event("renamed", "a/second", 2, renamed_from="a/first", changes=RESIZED))
    now = feed_of(history, dataset([record("a/second", parameters_billion=70, license="other")]))
    for tag in ("title", "summary", "updated"):
        assert texts(now, f"entry/{tag}")[1:] == texts(then, f"entry/{tag}")
    assert texts(now, "entry/summary") == ["It was a/first. Total parameters: 60B → 70B.", "60B parameters."]


def test_an_addition_is_described_as_the_model_was_then():
    stored = render_history(find_events([], dataset(CATALOGUE.models[:3:2]), {}))
    today = dataset([record("acme/giant-600B", parameters_billion=650, license="other")])
    assert texts(feed_of(parse_history(stored, "it"), today), "entry/summary") == [
        "600B parameters, mixture of experts, 30B active, context of 131,072 tokens, licence mit.",
        "70B parameters, quantised as awq, context of 131,072 tokens.",
    ]


def test_a_recount_of_everything_pushes_out_no_addition_and_says_what_is_left_out():
    recount = [event("corrected", f"a/{number}", 2, changes=[{"field": "structure"}]) for number in range(150)]
    feed = feed_of([event("added", "a/new"), *recount, event("corrected", "z/size", 2, changes=RESIZED)])
    titles = texts(feed, "entry/title")
    assert (titles[0], titles[100:]) == ("Corrected: z/size", ["51 more corrected", "Added: a/new"])
    assert links(feed)[100] == "./?view=changes&change=corrected"


def test_the_feed_is_well_formed_whatever_the_text():
    hostile = "a/<b>&\"']]>\x00\x0b\uffff#?"
    data = dataset([record(hostile, license=hostile)], source=hostile, updated_at=hostile)
    undated = event("added", "a/b").model_copy(update={"at": "last week"})
    feed = feed_of([event("added", hostile), undated], data)
    assert texts(feed, "entry/title") == ["Added: a/<b>&\"']]>   #?"]
    assert links(feed) == ["./?model=a/%3Cb%3E%26%22%27%5D%5D%3E%00%0B%EF%BF%BF%23%3F"]
