"""The list of `fit` for a task: what each model can do, its licence, and whether it can be downloaded."""

import pytest

import scraper
from scraper.cli.views.fit import shortlist_lines
from scraper.common.errors import UsageError
from scraper.schema.copies import Copy
from scraper.schema.gguf import Variant
from tests.plan.samples import LLAMA_8B
from tests.site.samples import dataset

CHAT = {"conversational": True, "tool_calling": False, "reasoning": False}
SEES = CHAT | {"input_modalities": ["text", "image"]}


def model(name, projector_bytes=None, **keys):
    file = Variant(name="Q4_K_M", bytes=4.9e9, files=[f"{name}-Q4_K_M.gguf"])
    copy = Copy(id=f"fan/{name}-GGUF", format="gguf", variants=[file], projector_bytes=projector_bytes)
    return LLAMA_8B.model_copy(update={"id": f"acme/{name}", "max_seq_length": 65_536, "copies": [copy]} | keys)


MODELS = dataset(
    [
        model("coder-vision-thinking", **CHAT, commercial_use="no"),  # only its name says so
        model("agent", **CHAT | {"tool_calling": True}, commercial_use="yes"),
        model("short-agent", **CHAT | {"tool_calling": True}, max_seq_length=8192),
        model("programmer", **CHAT, tuned_for_code=True, commercial_use="conditional"),
        model("completer", **CHAT | {"conversational": False}, tuned_for_code=True),
        model("thinker", **CHAT | {"reasoning": True}),
        model("seer", 8 * 10**8, **SEES),
        model("no-projector", **SEES),
        model("unpublished", **CHAT, copies=[]),
    ]
)


def fit(**options):
    return scraper.fit("M4 Max 64GB", dataset=MODELS, **options)


def names(shortlist):
    return {row.id.removeprefix("acme/") for row in shortlist.models}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"task": "coding"}, {"agent", "programmer"}),
        ({"task": "Coding", "context": "8k"}, {"agent", "short-agent", "programmer"}),
        ({"task": "tools"}, {"agent", "short-agent"}),
        ({"task": "reasoning"}, {"thinker"}),
        ({"task": "vision"}, {"seer"}),
        ({"commercial": True}, {"agent", "programmer"}),
        ({"task": "tools", "commercial": True}, {"agent"}),
    ],
)
def test_the_filters_go_by_the_records_keys(options, expected):
    shortlist = fit(**options)
    assert names(shortlist) == expected
    assert len(expected) + sum(shortlist.left_out.values()) == len(MODELS.models)


def test_coding_is_planned_at_32k_unless_a_length_is_given():
    assert "--ctx-size 32768 " in fit(task="coding").command
    assert fit(task="coding", input_tokens=40_000, output_tokens=1000).context == 41_000


def test_a_base_model_says_that_it_wont_follow_instructions():
    assert names(fit()) - names(fit(task="chat")) == {"completer"}
    warned = [row.id for row in fit().models if "won't follow instructions" in " ".join(row.warnings)]
    assert warned == ["acme/completer"]


def test_weights_that_must_be_made_are_counted_and_listed_only_by_name():
    assert ("unpublished" in names(fit()), fit().left_out) == (False, {"no_download": 1})
    assert "unpublished" in names(fit(quant="Q4_K_M"))


def test_the_table_shows_abilities_and_conditions():
    lines = list(shortlist_lines(fit()))
    rows = {line.split()[0].removeprefix("acme/"): line for line in lines if line.startswith("acme/")}
    cells = {"agent": "chat T", "thinker": "chat R", "seer": "chat V", "no-projector": "chat", "completer": "base C"}
    assert [name for name, cell in cells.items() if f"  {cell}  " not in rows[name]] == []
    assert [name for name, row in rows.items() if " + " in row] == ["programmer"]
    assert any("1 with no known download" in line for line in lines)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"task": "poems"}, "one of chat, coding"), ({"task": "vision", "text_only": True}, "--text-only")],
)
def test_a_task_that_cannot_be_meant_is_refused(options, message):
    with pytest.raises(UsageError, match=message):
        fit(**options)
