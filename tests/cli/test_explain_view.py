import re
from math import prod

import pytest

from scraper.cli.views.explain import render_explanation
from scraper.resolve import resolve
from scraper.schema.architecture import Kind
from scraper.schema.counts import Counts, Safetensors, Stated
from scraper.schema.record import Notice
from tests.estimate import samples
from tests.estimate.samples import attention, matrix, model, printed, record_of, shapeless_record

TOY = model(attention(10), assumptions=("The head is taken to be tied.",))


def shown(architecture, encoding="utf-8", **fields):
    return printed(render_explanation(record_of(architecture, **fields), architecture), encoding)


def number(text):
    return int(text.replace(",", ""))


@pytest.mark.parametrize(
    ("config", "total"),
    [
        (samples.GPT2, 124_439_808),
        (samples.DEEPSEEK_V3, 671_026_404_352),
        (samples.QWEN3_NEXT_80B, 79_674_391_296),
    ],
)
def test_the_working_can_be_checked_by_hand(config, total):
    working = shown(resolve(config)).partition("\nCount ")[2].partition("\nTotal ")[0]
    rows = re.findall(r"  ([\d,]+(?: x [\d,]+)*) +([\d,]+)(?: +(\S+%).*)?$", working, re.MULTILINE)
    for formula, parameters, _ in rows:
        assert prod(map(number, formula.split(" x "))) == number(parameters)
    assert sum(number(parameters) for _, parameters, share in rows if share) == total


def test_it_names_config_keys_and_sizes_the_weights():
    text = shown(resolve(samples.GPT2))
    assert re.search(r"hidden_size +768 +n_embd\n", text)
    assert re.search(r"498 MB +249 MB +124 MB +62\.2 MB", text)
    assert "tied" in text


def test_the_active_count_is_worked_from_the_total():
    text = shown(model(matrix(Kind.EXPERTS, 10, 100, copies=8, used=2), matrix(Kind.ENCODER, 10, 50)))
    assert re.search(r"8,500\n +less encoders +-500\n +less idle experts +6 of 8 +-6,000\nActive .* 2,000\n", text)


def test_a_trillion_parameters_fit_beside_a_long_name():
    text = shown(model(matrix(Kind.EXPERTS, 7168, 6144, "experts " * 9, repeat=60, copies=384, used=8)))
    assert re.search(r"60 x 384 x 7,168 x 6,144 +1,014,686,023,680", text)
    assert text.count("experts") >= 9


@pytest.mark.parametrize(
    ("stated", "winner", "why"), [(101_000, "stated", "within 5%"), (671_000, "safetensors", "more than 5% off")]
)
def test_sources_stand_side_by_side_with_the_winner_and_why(stated, winner, why):
    counts = Counts(
        estimated=record_of(TOY).counts.estimated,
        stated=Stated(total=stated, line=12, text="some"),
        safetensors=Safetensors(total=100_002, via="headers"),
    )
    text = shown(TOY, counts=counts, param_source=winner)
    assert re.search(rf"stated +{stated:,} .*line 12\n.*estimated +100,000 .*\n.*safetensors +100,002", text)
    assert f"* {winner}" in text
    assert why in text
    assert "The head is taken to be tied." in text


def test_an_override_outranks_the_sources():
    text = shown(TOY, param_source="manual_override", parameters_billion=7, notes="From the paper.")
    assert "overrides file sets the headline" in text
    assert "* estimated" not in text


def test_a_model_with_nothing_known_still_explains_itself():
    record = shapeless_record(Counts(), warnings=[Notice(code="gated", message="The repository is gated.")])
    text = printed(render_explanation(record, None))
    assert "No source gives a count." in text
    assert "The repository is gated." in text


@pytest.mark.parametrize("encoding", ["utf-8", "ascii", "cp1252"])
def test_hub_text_stays_text_in_any_encoding(encoding):
    hostile = "[/b]\x1b:fire:亿"
    architecture = model(matrix(Kind.MLP, 2, 2, hostile), assumptions=(hostile,))
    counts = Counts(stated=Stated(total=4, line=1, text=hostile))
    text = shown(architecture, encoding, id=hostile, counts=counts, warnings=[Notice(code="odd", message=hostile)])
    assert text.count("[/b] :fire:") == 5
    assert "\x1b" not in text
