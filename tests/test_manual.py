import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from scraper.plan.answers import Sizing
from scraper.plan.options import OPTIONS, flag_of
from scripts.doc_examples import excerpt, pages, run, with_current_output

CHECKOUT = Path(__file__).parent.parent
PAGES = [*CHECKOUT.glob("*.md"), *sorted((CHECKOUT / "docs").rglob("*.md"))]


def read(name):
    return (CHECKOUT / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("page", pages(), ids=lambda page: page.name)
def test_the_examples_show_what_the_commands_print(page):
    assert read(page) == with_current_output(read(page)), "run python -m scripts.doc_examples"


def test_the_readme_and_each_guide_have_an_example():
    assert {"README.md", "my-machine.md", "my-service.md", "my-site.md"} <= {page.name for page in pages()}


def test_outdated_output_is_replaced_and_the_rest_is_kept():
    page = "Before\n\n```console\n$ echo one \\\n  two\n{}\n```\n\nAfter\n"
    assert with_current_output(page.format("old\n\noutput")) == page.format("one two")


def test_an_excerpt_marks_what_it_leaves_out():
    assert excerpt("a\n\nb\n\nc\n\nMemory 1\nrow  \n\ne\n", ["1", "Memory"]) == "a\n...\nMemory 1\nrow\n..."
    with pytest.raises(ValueError, match="No paragraph is called Room"):
        excerpt("a\n\nb\n", ["Room"])


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("model-census fit", "depend on this machine"),
        ("model-census size gpt2 --gpu auto", "depend on this machine"),
        ("model-census size gpt2 --gpu cpu", "depend on this machine"),
        ("model-census size --no-such-option", "Exit code 2"),
    ],
)
def test_an_example_that_fails_or_depends_on_the_machine_is_refused(command, reason):
    with pytest.raises(ValueError, match=reason):
        run(command)


def anchors(page):
    tokens = MarkdownIt().parse(read(page))
    titles = (tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_the_readme_links_to_every_page():
    assert [page.name for page in PAGES if page.name != "README.md" and f"{page.name})" not in read("README.md")] == []


def test_the_readmes_errors_in_speed_are_those_of_the_page_on_accuracy():
    medians = dict(re.findall(r"^\| ([^|]+) \| \d+ \| ([\d.]+x) \|", read("docs/accuracy.md"), re.M))
    expected = [medians["llama.cpp, decoding"], medians["Serving, each user's decoding"]]
    assert re.findall(r"\d\.\d+x", read("README.md")) == expected


def test_the_reference_names_every_option_and_every_key_of_an_answer():
    flags = set(re.findall(r"--[a-z-]+", read("docs/commands.md")))
    assert {flag_of(name) for name in OPTIONS} - flags == set()
    assert set(Sizing.model_fields) - set(re.findall(r"`(\w+)`", read("docs/json.md"))) == set()
