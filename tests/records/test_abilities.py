"""What a model can do, from its listing's row and its files."""

import json
from dataclasses import replace

import pytest

from scraper.fetch.listing import read_row
from scraper.plan.engines.vllm.parsers import BY_FORMAT, parsers_for
from scraper.records.abilities import with_borrowed_of, with_template_of_copies
from scraper.records.chat_template import FORMATS, MAX_TEMPLATE_CHARS, read_template
from scraper.records.derive import derive
from scraper.schema.copies import Copy
from scraper.schema.evidence import Evidence, Needs, TreeEntry, Unread
from scripts.support_table.__main__ import TABLE
from scripts.support_table.vllm import missing_parsers
from tests.records.templates import DROPS_THINKING, HERMES, HYBRID, PLAIN, SWITCH, listed, template
from tests.samples import SEVEN_B, encoded, llama, summary

VISION = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 128}
LOCKED = Unread("locked", "it is gated")


def read(name="whale", *, shapes=None, files=None, **row):
    """The record, and the files besides the config that were asked for."""
    files = {"config.json": shapes if shapes is LOCKED else encoded(shapes or llama())} | (files or {})
    row = {"pipeline_tag": "text-generation", "safetensors": summary(SEVEN_B)} | row
    repository = read_row({"id": f"acme/{name}", "siblings": [{"rfilename": path} for path in files], **row})
    evidence = Evidence(repository, tree=dict.fromkeys(files, TreeEntry(1)))
    while isinstance(outcome := derive(evidence), Needs):
        assert outcome.files
        evidence = replace(evidence, files={**evidence.files, **{path: files[path] for path in outcome.files}})
    return outcome.record, sorted(set(evidence.files) - {"config.json"})


def chat(record):
    return record.conversational, record.tool_calling, record.reasoning


def flags(record):
    return " ".join(word for option in parsers_for(record).flags for word in option)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("whale", PLAIN, (True, False, False)),
        ("whale", template(extra="You have no tools, so think before you answer."), (True, False, False)),
        ("whale", HERMES, (True, True, False)),
        ("whale", template("CALL(...)"), (True, True, False)),
        ("whale", HYBRID, (True, True, True)),
        ("whale", template(prompt="<think>\\n"), (True, False, True)),
        ("whale", template(prompt="<think>\\n\\n</think>"), (True, False, None)),
        ("whale", template(extra=DROPS_THINKING), (True, False, None)),
        ("whale-Thinking", template(extra=DROPS_THINKING), (True, False, True)),
        ("whale-non-reasoning", PLAIN, (True, False, False)),
        (
            "whale",
            [{"name": "default", "template": PLAIN}, {"name": "tool_use", "template": HERMES}],
            (True, True, False),
        ),
        ("whale-Base", HYBRID, (False, False, False)),
        ("whale", None, (False, None, None)),
        ("whale", [3, {"template": {}}], (False, None, None)),
    ],
)
def test_what_a_template_shows(name, text, expected):
    assert chat(read(name, config=listed(text))[0]) == expected


def test_a_model_that_never_learnt_its_templates_stop_is_a_base_model():
    carried = {"config": listed(HERMES, "<|endoftext|>"), "tags": ["conversational"]}
    assert chat(read(**carried)[0]) == (False, False, False)
    assert flags(read(**carried)[0]) == ""
    assert chat(read("whale-Instruct", **carried)[0]) == (True, True, False)


@pytest.mark.parametrize(("text", "eos", "is_chat"), [(HERMES, 1, False), (HERMES, 2, True), (HYBRID, 1, True)])
def test_the_config_stands_in_for_the_tokenizer(text, eos, is_chat):
    record, _ = read(shapes=llama(bos_token_id=1, eos_token_id=eos), files={"chat_template.jinja": text.encode()})
    assert record.conversational is is_chat


def test_a_tag_for_reasoning_yields_to_a_template_without_it():
    assert read(tags=["reasoning"])[0].reasoning is True
    assert read(tags=["reasoning"], config=listed(PLAIN))[0].reasoning is False


JINJA, TOKENIZER, TOOL_USE = "chat_template.jinja", "tokenizer_config.json", "additional_chat_templates/tool_use.jinja"
CONTENTS = {JINJA: HERMES.encode(), TOKENIZER: encoded({"chat_template": HERMES}), TOOL_USE: HERMES.encode()}


@pytest.mark.parametrize(
    ("paths", "row", "asked", "tool_calling"),
    [
        ([JINJA, TOKENIZER, TOOL_USE], {"config": listed(HERMES)}, [], True),
        ([JINJA, TOKENIZER], {"tags": ["conversational"]}, [JINJA], True),
        ([TOKENIZER], {"tags": ["conversational"]}, [TOKENIZER], True),
        ([TOKENIZER], {}, [], None),
        ([JINJA, TOOL_USE], {"config": listed(PLAIN)}, [TOOL_USE], True),
        ([JINJA], {"name": "whale-base"}, [], False),
        ([JINJA], {"shapes": LOCKED}, [], None),
        ([JINJA], {"shapes": LOCKED, "config": listed(HERMES)}, [], True),
    ],
)
def test_a_file_is_asked_for_only_if_it_may_help(paths, row, asked, tool_calling):
    record, were_asked = read(files={path: CONTENTS[path] for path in paths}, **row)
    assert (were_asked, record.tool_calling) == (asked, tool_calling)


@pytest.mark.parametrize("content", [b"{", b"[]", Unread("too_large", "it is too large")])
def test_a_bad_template_file_costs_only_the_abilities(content):
    record, _ = read(files={TOKENIZER: content}, tags=["conversational"])
    assert (record.parameters_billion, chat(record)) == (6.74, (True, None, None))


def test_a_row_keeps_no_text_and_an_overlong_template_is_unknown():
    assert "tojson" not in repr(read_row({"id": "acme/whale", "config": listed(HERMES)}))
    assert read_template(HERMES.ljust(MAX_TEMPLATE_CHARS)).has_tools
    assert read_template(HERMES.ljust(MAX_TEMPLATE_CHARS + 1)) is None


def wrapped(**keys):
    return {"model_type": "acme_multi", "text_config": llama()} | keys


@pytest.mark.parametrize(
    ("shapes", "task", "expected"),
    [
        (llama(), "text-generation", ["text"]),
        (llama(), "image-text-to-text", ["text"]),
        (wrapped(vision_config=VISION), "text-generation", ["text", "image"]),
        (wrapped(vision_config=VISION, video_token_id=5), "any-to-any", ["text", "image", "video"]),
        (wrapped(audio_config=VISION, talker_config=VISION), "any-to-any", ["text", "audio"]),
        (wrapped(vision_config=VISION, language_model_only=True), "image-text-to-text", ["text"]),
        (wrapped(model_type="llava"), "text-generation", ["text"]),
        (wrapped(model_type="llava"), "image-text-to-text", None),
        (LOCKED, "image-text-to-text", ["text", "image"]),
        (LOCKED, "text-generation", ["text"]),
        (LOCKED, "any-to-any", None),
    ],
)
def test_input_modalities(shapes, task, expected):
    assert read(shapes=shapes, pipeline_tag=task)[0].input_modalities == expected


@pytest.mark.parametrize(
    ("name", "tags", "expected"),
    [
        ("Whale-Coder-7B", [], True),
        ("codewhale", [], True),
        ("whale", ["code-generation"], True),
        ("whale", ["code", "custom_code"], False),
        ("whale-decoder-codec", [], False),
        ("whale-dev", [], False),
    ],
)
def test_tuned_for_code(name, tags, expected):
    assert read(name, tags=tags)[0].tuned_for_code is expected


OPT_IN = "{% if not thinking is defined %}{% set thinking = false %}{% endif %}{% if thinking %}<think>{% endif %}"
DEEPSEEK = template("<｜tool▁calls▁begin｜>```json", prompt="<think>")
TOOL_FLAGS = "--enable-auto-tool-choice --tool-call-parser"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (PLAIN, ""),
        (HERMES, f"{TOOL_FLAGS} hermes"),
        (HYBRID, f"{TOOL_FLAGS} hermes --reasoning-parser qwen3"),
        (template("<tool_call>", OPT_IN), f"{TOOL_FLAGS} hermes --reasoning-parser deepseek_v3"),
        (template("<tool_call><function=f>"), f"{TOOL_FLAGS} qwen3_coder"),
        (template("<tool_call>f<arg_key>", SWITCH), f"{TOOL_FLAGS} glm45 --reasoning-parser glm45"),
        (template("[TOOL_CALLS]"), f"{TOOL_FLAGS} mistral"),
        (DEEPSEEK, "--reasoning-parser deepseek_r1"),  # a Llama lacks the tokens of these tool calls
    ],
)
def test_any_fine_tune_gets_the_parsers_of_its_format(text, expected):
    record, _ = read(config=listed(text))
    assert (flags(record), parsers_for(record).notes) == (expected, ())


def test_a_format_keeps_its_tools_in_its_own_family():
    record, _ = read(shapes=LOCKED, config=listed(DEEPSEEK) | {"model_type": "deepseek_v3"})
    assert flags(record) == f"{TOOL_FLAGS} deepseek_v3 --reasoning-parser deepseek_r1"


def test_an_unknown_format_gets_no_parser_and_says_so():
    record, _ = read("whale-thinking", config=listed(template("CALL(...)")))
    tools, reasoning = parsers_for(record).notes
    assert (flags(record), "tool calls" in tools, "reasoning" in reasoning) == ("", True, True)


def test_every_format_can_be_found_and_has_parsers_that_vllm_registers():
    assert [name for name, markers in FORMATS.items() if read_template(" ".join(markers)).format != name] == []
    assert BY_FORMAT.keys() == FORMATS.keys()
    assert missing_parsers(json.loads(TABLE.read_text())["vllm"]) == []


COPY = "packer/whale-GGUF"


def with_copy(record):
    return record.model_copy(update={"copies": [Copy(id=COPY, format="gguf")]})


def rows_with(text):
    return [read_row({"id": COPY, "gguf": {"total": SEVEN_B, "chat_template": text}})]


def test_what_a_gguf_copy_lends_comes_off_again():
    own = with_copy(read()[0])
    lent = with_template_of_copies(own, rows_with(HYBRID))
    assert (chat(lent), lent.chat_template.source) == ((True, True, True), COPY)
    assert with_template_of_copies(lent, rows_with(PLAIN)) == with_template_of_copies(own, rows_with(PLAIN))
    assert with_template_of_copies(lent, rows_with(None)) == own
    assert with_template_of_copies(lent.model_copy(update={"copies": []}), rows_with(HYBRID)) == read()[0]


def test_it_lasts_through_a_run_that_does_not_list_the_copy():
    own = with_copy(read("whale-thinking")[0])
    lent = with_template_of_copies(own, rows_with(HERMES))
    assert chat(lent) == (True, True, True)
    assert with_template_of_copies(with_borrowed_of(own, lent), []) == lent


@pytest.mark.parametrize("row", [{"config": listed(PLAIN)}, {"name": "whale-base"}])
def test_a_copy_never_overrules_the_model_itself(row):
    own = with_copy(read(**row)[0])
    assert with_template_of_copies(own, rows_with(HYBRID)) is own
