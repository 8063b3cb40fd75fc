import pytest

from scraper.common.units import to_billions
from scraper.records.headline import find_mismatches, pick_headline
from scraper.schema.counts import Counts, Estimated, Safetensors, Stated
from scraper.schema.gguf import Gguf
from tests.resolve.configs import LONGCAT, count


def estimate(total, active=None, exact=True):
    return Estimated(total=total, language=total, active=active or total, exact=exact, breakdown={"mlp": total})


def card(total, active=None):
    return Stated(total=total, active=active, line=1, text=str(total))


def weights(total, via):
    return Safetensors(total=total, via=via)


@pytest.mark.parametrize(
    ("counts", "total", "source"),
    [
        (Counts(estimated=estimate(100), safetensors=weights(110, "headers")), 110, "safetensors"),
        (Counts(estimated=estimate(100), safetensors=weights(110, "hub")), 100, "estimated"),
        (Counts(estimated=estimate(100, exact=False), safetensors=weights(110, "hub")), 110, "safetensors"),
        (Counts(estimated=estimate(100, exact=False), gguf=Gguf(total=110)), 110, "gguf"),
        (Counts(estimated=estimate(100, exact=False)), 100, "estimated"),
        (Counts(estimated=estimate(100), stated=card(105)), 105, "stated"),
        (Counts(estimated=estimate(100), stated=card(106)), 100, "estimated"),
        (Counts(estimated=estimate(100, exact=False), stated=card(500)), 500, "stated"),
        (Counts(safetensors=weights(100, "hub"), stated=card(500)), 100, "safetensors"),
        (Counts(stated=card(500)), 500, "stated"),
    ],
)
def test_the_headline(counts, total, source):
    headline = pick_headline(counts)
    assert (headline.total, headline.source) == (total, source)


@pytest.mark.parametrize(
    ("counts", "active"),
    [
        (Counts(estimated=estimate(1000, 100), stated=card(1000, 96)), 96),
        (Counts(estimated=estimate(1000, 100), stated=card(1000, 90)), 100),
        (Counts(estimated=estimate(1000, 100, exact=False), stated=card(1000, 60)), 60),
        (Counts(estimated=estimate(1000), stated=card(970)), 970),
        (Counts(estimated=estimate(1000), stated=card(9000, 500)), 1000),
        (Counts(safetensors=weights(1000, "hub"), stated=card(9000, 500)), None),
        (Counts(safetensors=weights(1000, "hub"), stated=card(1000, 170)), 170),
        # A card's active count above the total is not believed.
        (Counts(safetensors=weights(1000, "hub"), stated=card(None, 1200)), None),
        (Counts(estimated=estimate(1000, 100, exact=False), stated=card(None, 1200)), 100),
    ],
)
def test_the_active_figure(counts, active):
    assert pick_headline(counts).active == active


@pytest.mark.parametrize(
    ("counts", "codes"),
    [
        (Counts(estimated=estimate(100), stated=card(130)), []),
        (Counts(estimated=estimate(100), stated=card(131)), ["stated_mismatch"]),
        (Counts(estimated=estimate(100, exact=False), stated=card(69)), ["stated_mismatch"]),
        (Counts(estimated=estimate(100, 10), stated=card(100, 20)), ["stated_mismatch"]),
        (Counts(estimated=estimate(100), safetensors=weights(200, "hub")), ["summary_mismatch"]),
    ],
)
def test_mismatches_are_raised_whichever_figure_wins(counts, codes):
    assert [notice.code for notice in find_mismatches(counts)] == codes


@pytest.mark.parametrize(
    ("parameters", "billions"),
    [
        (1_026_408_209_408, 1026.4),
        (32_763_876_352, 32.8),
        (9_996_000_000, 10.0),
        (7_615_616_512, 7.62),
        (1_005_000_000, 1.01),
        (124_439_808, 0.124),
        (1_836_288, 0.00184),
    ],
)
def test_published_rounding(parameters, billions):
    assert to_billions(parameters) == billions


def mixture(exact=True, lookup=0, **breakdown):
    return Estimated(total=1000, language=1000, active=200, lookup=lookup, exact=exact, breakdown=breakdown)


@pytest.mark.parametrize(("stated", "active"), [(None, 200), (170, 170), (140, 140), (155, 200), (100, 200)])
def test_a_cards_active_figure_may_omit_the_embedding_or_the_head_too(stated, active):
    counts = Counts(estimated=mixture(embedding=30, head=30), stated=card(1000, stated))
    assert pick_headline(counts).active == active


def test_the_headline_leaves_lookup_tables_out_of_the_active_figure():
    estimated = mixture(lookup=150, embedding=160)
    assert pick_headline(Counts(estimated=estimated)).active == 50
    assert find_mismatches(Counts(estimated=estimated, stated=card(1000, 45))) == []


@pytest.mark.parametrize(
    ("counts", "active"),
    [
        (Counts(estimated=mixture(exact=False), safetensors=weights(950, "hub")), 200),
        (Counts(estimated=mixture(exact=False), safetensors=weights(700, "hub")), None),
        (Counts(estimated=mixture(exact=False), safetensors=weights(700, "headers"), stated=card(700, 90)), 90),
        (Counts(estimated=mixture(exact=False, tower=0), safetensors=weights(1300, "headers")), 200),
        (Counts(estimated=estimate(1000, exact=False), safetensors=weights(600, "headers")), 600),
        # So many more weights than a dense config explains are likely to be experts.
        (Counts(estimated=estimate(1000, exact=False), safetensors=weights(8000, "headers")), None),
    ],
)
def test_no_active_figure_comes_from_a_rejected_estimate(counts, active):
    assert pick_headline(counts).active == active


def test_gpt_oss_keeps_its_cards_active_figure():
    counts = Counts(estimated=count({"model_type": "gpt_oss"}), stated=card(117 * 10**9, 5_100_000_000))
    assert (pick_headline(counts).active, find_mismatches(counts)) == (5_100_000_000, [])


def test_longcat_flash_lite_is_active_within_its_cards_range():
    sizes = {"hidden_size": 3072, "ffn_hidden_size": 6144, "expert_ffn_hidden_size": 1024, "num_layers": 14}
    sizes |= {"num_attention_heads": 32, "n_routed_experts": 256, "zero_expert_num": 128, "ngram_vocab_size_ratio": 78}
    estimated = count(LONGCAT | sizes)
    assert 2.9e9 <= pick_headline(Counts(estimated=estimated)).active <= 4.5e9 < 35e9 < estimated.active
