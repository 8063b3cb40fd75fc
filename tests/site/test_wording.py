"""The feed and the page speak to a visitor, and not to a programmer or to whoever runs the refresh."""

import re
from pathlib import Path

import pytest

from scraper.dataset.history import parse_history
from scraper.records.derive import GATED_REASON
from scraper.schema.record import Record
from scraper.site.feed_summary import summarise
from scraper.site.wording import LABELS, for_visitors
from tests.site.driving import OVERFLOW, text, texts, visit
from tests.site.samples import REVISION, dataset, estimate, event, model

RELEASED = Path(__file__).parents[1] / "dataset/version-1-with-history/changes.jsonl"
RAW = re.compile(r"\w+_\w+|\b(?:counts|memory|compute)\.\w|\d{4}-\d\d-\d\d|null|undefined| --\w|overrides|pruned")

MESSAGES = {
    GATED_REASON: "it is gated.",
    "The config gives 7, but the Hub's summary has 9; --verify-weights settles it.": (
        "The config gives 7, but the Hub's summary has 9."
    ),
    "the Hub refused the request, which can mean that HF_TOKEN is invalid": "the Hub refused the request.",
    "The Hub can't be reached; check the network and HF_ENDPOINT, or use a local folder.": "The Hub can't be reached.",
    "vLLM itself doesn't run on Apple's GPUs. Use --engine llama.cpp.": "vLLM itself doesn't run on Apple's GPUs.",
    "the overrides file excludes it": "this site no longer lists it",
    "pruned: the settings omit it": "this site no longer lists it",
    "pruned: the folder lacks it": "this site no longer lists it",
    "pruned: it is over 730 days old": "it is over 730 days old",
    "It names 2 licences (a--b, mit); check a--b.": "It names 2 licences (a--b, mit); check a--b.",
}
# A field, its values, and the label and the values that are shown.
CHANGES = [
    ("created_at", "2024-02-19T10:57:45.000Z", "2025-01-02", "Created", "19 Feb 2024 → 2 Jan 2025"),
    ("created_at", "2024-02-19T10:57:45.000Z", "2024-02-19", "Created", None),
    ("param_source", "manual_override", "stated", "Source of the size", "set by hand → the model card"),
    ("architecture", "dense", "moe", "Type", "dense → mixture of experts"),
    ("memory.weight_bytes", 13_500_000_000, 27_100_000_000, "Weights", "13.5 GB → 27.1 GB"),
    ("memory.weight_bytes", 14_000_000_000, 14_000_000_512, "Weights", "14,000,000,000 → 14,000,000,512"),
    ("tool_calling", None, False, "Tool calling", "unknown → no"),
    ("input_modalities", ["text"], ["text", "image"], "Input", "text → text, image"),
    ("compute.matmuls", None, None, "Details of its FLOPs", None),
    ("memory.cache_unknown_reason", "set HF_TOKEN", None, "Details of its memory", None),
    ("our_own.checked_at", "2024-02-19T10:57:45Z", "2025-02-19T10:57:45Z", "Other details", None),
]
CORRECTIONS = [
    event("corrected", "a/b", day, changes=[{"field": field, "old": old, "new": new}])
    for day, (field, old, new, _, _) in enumerate(CHANGES, 1)
]
REMOVALS = [event("removed", f"gone/{day}", day, reason=reason) for day, reason in enumerate(MESSAGES, 1)]


def test_every_key_whose_change_is_recorded_has_a_label():
    never_recorded = {"id", "aliases", "downloads", "downloads_all_time", "likes", "last_modified", "revision", "stale"}
    never_recorded |= {"provenance", "copies", "hosted", "chat_template", "commercial_terms"}
    assert set(Record.model_fields) - never_recorded - set(LABELS) == set()


def test_the_feed_gives_changes_and_reasons_in_words():
    expected = [f"{label}: {values}." if values else f"{label} changed." for *_, label, values in CHANGES]
    assert list(map(summarise, CORRECTIONS)) == expected
    assert {message: for_visitors(message) for message in MESSAGES} == MESSAGES
    assert [summary for summary in map(summarise, REMOVALS) if RAW.search(summary)] == []


def test_the_feed_reads_a_released_history():
    renamed = parse_history(RELEASED.read_bytes(), "it")[-1]
    assert summarise(renamed).startswith("It was acme/first. Total parameters: 6.74B → 6.94B. Active parameters:")
    assert not RAW.search(summarise(renamed))


@pytest.fixture(scope="module")
def site(publish):
    counts = {"estimated": estimate(10**9), "stated": {"total": 10**9, "line": 14, "text": "1B"}}
    read = {"counts": counts, "provenance": {"origin": "hub", "config_file": "config.json"}}
    models = [model("a/b", 10**9, **read), model("a/read", 10**9, revision=REVISION, **read)]
    return publish(dataset(models), [*CORRECTIONS, *REMOVALS])


@pytest.mark.browser
def test_the_page_gives_changes_and_reasons_in_the_same_words(page, site):
    page.set_viewport_size({"width": 320, "height": 640})
    expected = [f"{label} {values or 'changed'}" for *_, label, values in reversed(CHANGES)]
    visit(page, site, view="changes", change="corrected")
    assert (texts(page.locator(".events li li")), page.evaluate(OVERFLOW)) == (expected, 0)
    visit(page, site, view="changes", change="removed")
    assert texts(page.locator(".events > li > :last-child")) == [f"Removed: {said}" for said in MESSAGES.values()][::-1]
    visit(page, site, model="a/b")
    assert texts(page.locator(".history li li")) == expected


@pytest.mark.browser
def test_a_released_history_shows_no_key_or_timestamp(page, publish):
    site = publish(dataset([model("acme/second", 10**9)]), parse_history(RELEASED.read_bytes(), "it"))
    for state, events in (({"view": "changes"}, ".events"), ({"model": "acme/second"}, ".history")):
        visit(page, site, **state)
        page.locator(f"{events} summary").press("Enter")
        shown = " ".join(page.locator(events).all_inner_texts())
        assert (shown.count("Details of its FLOPs changed"), RAW.findall(shown)) == (1, [])


@pytest.mark.browser
def test_a_record_without_a_revision_links_to_the_current_files_and_claims_no_commit(page, site):
    visit(page, site, model="a/b")
    links = page.locator(".sources a").evaluate_all("links => links.map((link) => link.href)")
    files = ("blob/main/config.json", "blob/main/README.md", "tree/main")
    assert links == [f"https://huggingface.co/a/b/{file}" for file in files]
    assert "the Hub's current files" in text(page.locator(".sources + .note"))
    assert "were read" not in text(page.locator(".sources + .note"))
    visit(page, site, model="a/read")
    assert "revision 0123456, at which the files were read" in text(page.locator(".sources + .note"))
