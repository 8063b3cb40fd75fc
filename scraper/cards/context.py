"""The context length that a card states for its own model."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from scraper.cards.blocks import Passage, Table, read_card
from scraper.cards.cues import may_label_length, may_state_length
from scraper.cards.figures import find_figures
from scraper.cards.grids import Cell
from scraper.cards.labels import FLAGS
from scraper.cards.lengths import LABEL, Kind, Length, find_lengths, is_near, up_to_end_of_clause
from scraper.cards.markup import plain
from scraper.cards.names import Identity, Kinship, goes_by
from scraper.cards.sentences import sentences
from scraper.cards.tables import as_passages, entries, text_of
from scraper.schema.context import Context

_HEAD = re.compile(rf"\W{{0,4}}{LABEL}(?:\s?\([\w\s]{{1,20}}\))?\W{{0,2}}", FLAGS)
# A length that was used for something, or that is advised, is not what the model supports.
_A_USE = re.compile(
    r"""(?<![a-z])
        (?: (?:pre-?)?train|fine-?tuning|tuned\s(?:with|at)|sft\b|stage|phase|batch|epoch|calibrat          # training
          | eval|benchmark|experiment|scor(?:e|ing)|test|result|performance|perplexity|throughput|speed     # measuring
          | recommend|advis|consider|reduc|exampl|if\b|you\b|paper                                          # advice
          | command|launch|deploy|serving|fit\b|gpu|vram|memory|hardware|output\scontext)                   # running
      | 训练|评测|测试|显存|推荐|建议""",
    FLAGS,
)
# A list of a model's features may say "Trained with a 128k context window".
_TRAINED_ITEM = re.compile(r"(?:[^:]{0,40}:)?\W*trained\s(?:with|on|at|for|to)\b(?=.*\bcontext)", FLAGS)
_NEXT_FEATURE = re.compile(r"[,;]\s(?:and\s)?(?:an?\s)?\Z", FLAGS)  # as in "Open weights, 40 layers, 128k context"
_CAPABILITY = re.compile(
    r"""\b(?:support|has\b|have\b|is\b|with\b|handl|featur|offer|uses|accept|achiev|exten|expan|increas|native)
      | :|支持|具[有备]|拥有|扩展|为""",
    FLAGS,
)


class _Claim(NamedTuple):
    kinship: Kinship
    length: Length
    line: int


def find_context(model_id: str, card: bytes) -> Context | None:
    """The native and the extended length that the card gives this very model, or None when in doubt."""
    identity = Identity(model_id)
    claims = [
        claim
        for block in read_card(card).blocks
        for claim in (_in_table(block, identity) if isinstance(block, Table) else _in_prose(block, identity))
        if _is_credible(claim, identity)
    ]
    native, unqualified, scaled, trained = (
        [claim for claim in claims if claim.length.kind is kind]
        for kind in (Kind.NATIVE, Kind.PLAIN, Kind.EXTENDED, Kind.TRAINED)
    )
    unscaled = [claim for claim in unqualified if not any(_same(claim, other) for other in scaled)]
    stated = _agreed(native) or _agreed(unscaled)
    if not native and not unscaled:
        stated = _agreed(trained)
    # Beside a native length, a greater one is reached by scaling, whether or not its own sentence says so.
    candidates = scaled or (unqualified if native else [])
    extended = _agreed([claim for claim in candidates if not stated or _exceeds(claim, stated)])
    if (shown := stated or extended) is None:
        return None
    return Context(
        stated=stated.length.tokens if stated else None,
        extended=extended.length.tokens if extended else None,
        line=shown.line,
    )


def _is_credible(claim: _Claim, identity: Identity) -> bool:
    # A model named for its length, as Foo-128K is, has at least that. Anything less is its base's.
    if claim.length.tokens < 0.9 * (identity.length or 0):
        return False
    return claim.kinship > (Kinship.SHORT if identity.is_resized else Kinship.OTHER)


def _same(claim: _Claim, other: _Claim) -> bool:
    return is_near(claim.length.tokens, other.length.tokens)


def _exceeds(claim: _Claim, other: _Claim) -> bool:
    return claim.length.tokens > other.length.tokens and not _same(claim, other)


def _agreed(claims: list[_Claim]) -> _Claim | None:
    """The most precise of the claims, if they agree, or if those that are most surely about this model do."""
    closest = max((claim.kinship for claim in claims), default=None)
    own = [claim for claim in claims if claim.kinship >= Kinship.UNNAMED]
    for group in (claims, own, [claim for claim in claims if claim.kinship is closest]):
        if group and all(_same(claim, group[0]) for claim in group):
            return min(group, key=lambda claim: (claim.length.is_rounded, claim.kinship < Kinship.UNNAMED))
    return None


def _in_prose(passage: Passage, identity: Identity) -> Iterator[_Claim]:
    passage = _with_label(passage)
    if not may_state_length(passage.text):
        return
    for sentence in sentences(passage, identity, partial(_stated_lengths, is_item=passage.is_item)):
        ends = [length.start for length in sentence.figures[1:]] + [len(sentence.text)]
        plain_lengths = {length.tokens for length in sentence.figures if length.kind is Kind.PLAIN}
        for length, end in zip(sentence.figures, ends, strict=True):
            kinship, mention = sentence.owner(length), sentence.last_mention(length)
            name = sentence.text[mention.start : mention.end] if mention and mention.is_name else ""
            if kinship is Kinship.FAMILY and not identity.covers(name):
                continue  # A size in the id can bear out a count under a longer name, but not a length.
            if len(plain_lengths) > 1:  # "128K for the 4B and 12B sizes, and 32K for the 1B"
                is_own_size = _has_own_size(sentence.text[length.end : end], identity)
                kinship = Kinship.VARIANT if kinship and is_own_size else min(kinship, Kinship.FAMILY)
            if length.kind in (Kind.NATIVE, Kind.EXTENDED) or not _is_about_a_use(passage.titles):
                yield _Claim(kinship, length, sentence.line_of(length))


def _with_label(passage: Passage) -> Passage:
    """An item such as "128K tokens" takes the label that it stands under."""
    label = plain(passage.titles[0]).strip("#: \n") if passage.is_item and passage.titles else ""
    if not _HEAD.fullmatch(label) or may_label_length(passage.text):
        return passage
    return passage._replace(text=f"{' '.join(label.split())}: {passage.text}")


def _stated_lengths(sentence: str, *, is_item: bool) -> list[Length]:
    """The lengths in a sentence that says what a model is capable of."""
    stated: list[Length] = []
    trained = _TRAINED_ITEM.match(sentence) if is_item else None
    after_trained = trained.end() if trained else 0
    for length in find_lengths(sentence):
        words = up_to_end_of_clause(sentence, length)
        # In "is trained on code and supports 128K", only what follows "and" bears on the length.
        last_verb = max(words.rfind(" and supp", 0, length.start), words.rfind(" and has", 0, length.start), 0)
        is_field = len(words[: length.start].split()) <= 5 or (is_item and _NEXT_FEATURE.search(words, 0, length.start))
        is_announced = length.is_labelled or (length.kind is not Kind.PLAIN and "token" in words[length.end :])
        # After a context length comes another, unless it is a bare number, which may be a year or a width.
        is_next = stated and (length.is_rounded or length.kind is not Kind.PLAIN or "token" in words[length.end :])
        is_capability = is_next or (is_announced and (is_field or _CAPABILITY.search(words)))
        if is_capability and length.kind is not Kind.OTHER and not _A_USE.search(words, max(last_verb, after_trained)):
            is_trained = trained and not last_verb and length.kind is Kind.PLAIN
            stated.append(length._replace(kind=Kind.TRAINED) if is_trained else length)
    return stated


def _in_table(table: Table, identity: Identity) -> Iterator[_Claim]:
    is_about_a_use = _is_about_a_use(table.titles)
    for entry in entries(table, identity, _heads):
        kinship = entry.kinship
        if kinship is Kinship.FAMILY:  # The family's row is this model's only if it has its size.
            is_own = any(_has_own_size(text_of(cell), identity) for cell in entry.cells)
            kinship = Kinship.VARIANT if is_own else Kinship.OTHER
        for head, _, cell in entry.fields:
            if is_about_a_use and not (entry.is_named and "context" in head.lower()):
                continue
            text = f"{head}: {plain(cell.text)}"
            for length in find_lengths(text):
                if length.kind is not Kind.OTHER:
                    yield _Claim(kinship, length, cell.line + text.count("\n", 0, length.start))
    for passage in as_passages(table, may_state_length):
        yield from _in_prose(passage, identity)


def _heads(cells: list[Cell]) -> dict[int, str]:
    if not may_label_length("".join(cell.text for cell in cells)):
        return {}
    texts = {place: text_of(cell) for place, cell in enumerate(cells) if may_label_length(cell.text)}
    return {place: text for place, text in texts.items() if _HEAD.fullmatch(text) and not _A_USE.search(text)}


def _is_about_a_use(titles: tuple[str, ...]) -> bool:
    """By the nearest heading, and by the line that introduces the list."""
    for title in titles:
        is_heading = title.startswith("#")
        if (is_heading or title.rstrip("*_ ").endswith(":")) and _A_USE.search(plain(title).rpartition(". ")[2]):
            return True
        if is_heading:
            break
    return False


def _has_own_size(text: str, identity: Identity) -> bool:
    return any(goes_by(figure.value, identity.total) for figure in find_figures(text))
