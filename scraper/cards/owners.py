"""Which models a sentence or a title speaks of."""

import re
from collections.abc import Collection
from typing import NamedTuple

from scraper.cards.labels import FLAGS
from scraper.cards.markup import plain
from scraper.cards.names import TIERS, Identity, Kinship

PART = {"vision", "audio", "text", "language", "llm", "decoder", "embedding", "embeddings", "expert", "experts"}
"""Keys whose value is a component's size."""
# The second form is as in "The tokenizer has".
COMPONENT = re.compile(
    r"""\b(?:(?:vision|visual|image|audio|speech|video|text)[-\s](?:encoder|decoder|tower|head|transformer)
          | (?<!-)encoder(?![-\s](?:only|decoder|model))|vit|projector|connector|adapter|lora|mtp|module|backbone
          | (?:each|per|every|single)\s(?:expert|layer|block)|draft\smodel|embedding\s(?:layer|table|matrix)
          | (?:language(?:\smodel)?|llm)\s(?:component|part|tower)|(?:reward|proxy|judge)\smodel)s?\b
      | ^\s?(?:the|its)\s(?:(?!model|network|architecture|context)(?-i:[a-z]+)\s){1,2}(?:has|contains)\b
      | 编码器|视觉部分|每个专家|模块|适配器""",
    FLAGS,
)
_COMPARISON = r"""compar(?:ed|able|ison)|than|unlike|versus|vs|outperform\w*|surpass\w*|beat(?:s|ing)?|rival\w*
    | match(?:es|ing)?|exceed\w*|competit\w+|on\spar|相比|相较|对比|超越|超过|媲美|优于|接近"""
_RELATIVE = r"""teachers?|predecessors?|previous|earlier|siblings?|upcoming|roadmap|(?:distill\w+|pruned)\sfrom
    | (?:larger|smaller|bigger|other|original|parent|reference|(?<!open.)source|(?:its|the)\sbase)
      \s(?:[\w-]+\s)?(?:model|version|variant)s?
    | base\smodel(?=:|\Z)|also\s(?:releas|offer|provid|train|availab)\w*|教师|上一代|前代|蒸馏自"""
_SOURCE = r"""(?:based|built|builds|building)\s(?:up)?on(?:\stop\sof)?|(?:version|variant|fine-?tune)\sof
    | successor\s(?:of|to)|(?:tuned|derived|initiali[sz]ed|trained|upcycled|continued)\sfrom"""
_THIS = r"this\s(?:is|(?:[\w-]+\s)?(?:model|checkpoint|repo\w*|release))|our\smodel|本模型|该模型"
# Pronouns, and words that go on about the subject after an aside: "Foo is based on Bar-7B and has 8B parameters".
_SUBJECT = r"""it|the\smodel|它|(?P<second_verb>and|but|yet)\s(?:has|features|contains|comprises|activates|supports)
    | (?:while|despite)\s(?:us|hav|activat)ing|(?P<boast>with\s(?:only|just))|(?<=\d[bm]\s)with\sa\stotal"""
# "With only 3B parameters" is said of the winner.
_DEFEATS = (" loses ", " trails ", " lags ", " behind ", "beaten by", "outperformed by", "surpassed by")
_CUE = re.compile(
    rf"""(?<![a-z])(?=\w)(?:(?P<other>{_COMPARISON}|{_RELATIVE})|(?P<source>{_SOURCE})|(?P<this>{_THIS})|{_SUBJECT})
         (?:(?<![a-z])|(?![a-z]))""",
    FLAGS,
)
_WORD = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9_+-]|[./](?=[A-Za-z0-9])){0,99}+")
_NAME_SHAPED = re.compile(r"[A-Za-z][^\d/]*\d|[A-Z].*[a-z-][A-Z]|[A-Z]{3}|[\w-]+/\w+-")
_NOT_A_NAME = re.compile(
    r"""the|this|these|that|it|its|there|here|we|our|an?|each|which|what|with|and|total|size|count|number|note
      | (?:\w+-)*(?:models?|param\w+|architectures?|moe|experts?|transformers?|[sm]?[lv]lms?|slm|ai|based|only)
      | \w+-of-\w+|large|small|dense|language|multimodal
      | series|family|card|overview|(?:nv|mx)?[bf][fp]\d+|int\d|gqa|mla|ssm|yarn|rope""",
    FLAGS,
)
_VERB_OR_SIZE = re.compile(
    r"""\s(?:is|was|has|had|have|contains|comprises|features|uses|activates|consists|supports)\b|\s?(?:是|拥有|具有)
      | (?:\s?\(|,\swith\s)~?[\d.]{1,8}\s?[bmt亿万]""",
    FLAGS,
)
_MAKER = re.compile(r"(?:(?:developed|trained|built|created|released|sourced)\sby|由)\s?\Z")
_DESCRIPTION = re.compile(r"(?:\smodel)?(?:\s?\(~?\d|,\s(?:an?|which|with)\b|'s\b|\swith\b|:\s|\s[-–—]\s|\s?的)")
# In a title, a capital letter doesn't make a word part of a name.
_TITLE_CASE = re.compile(r"(?<= )[A-Z][a-z]+\b(?![-\d]| \d)")
_GROUPS = ("series", "family", "collection", "系列", "家族")
_OPENING_PHRASE = re.compile(r"\s?(?:Unlike|Built|[A-Z][a-z]{2,12}(?:ing|ed))\s(?!is\b|has\b)")
_QUALITIES = ("design", "ity", "ncy", "ance", "tion", "ture")  # "Ultra-Sparse Design"
_KINDS = ("large language", "small language", "reasoning model")
_MAX_WORDS = 6


class Mention(NamedTuple):
    """A place where a sentence turns to some model."""

    start: int
    end: int
    kinship: Kinship | None
    """None for a pronoun, which returns to the subject."""
    is_name: bool = False


def mentions(sentence: str, identity: Identity, counts_at: Collection[int] = ()) -> list[Mention]:
    """The models that a sentence brings up, in order. No name runs on into a count that starts at `counts_at`."""
    names = _names(sentence, identity, counts_at)
    starts = {name.start for name in names}
    cues = []
    for cue in _CUE.finditer(sentence):
        if cue["second_verb"] and " which " in sentence[: cue.start()]:
            continue
        if cue["boast"] and any(defeat in sentence[: cue.start()][-80:] for defeat in _DEFEATS):
            continue
        if not cue["source"]:
            kinship = Kinship.OTHER if cue["other"] else Kinship.VARIANT if cue["this"] else None
            cues.append(Mention(*cue.span(), kinship))
        elif (source := _source_at(sentence, cue.end())) is not None and source not in {*starts, *counts_at}:
            cues.append(Mention(*cue.span(), Kinship.OTHER))
    return sorted(names + cues, key=lambda mention: mention.start)


def subject_among(found: list[Mention], sentence: str) -> Mention:
    """The first, but "Unlike Bar, Foo is small" is about Foo."""
    if found[0].kinship is Kinship.OTHER and _OPENING_PHRASE.match(sentence):
        return next((mention for mention in found if sentence.endswith(", ", 0, mention.start)), found[0])
    return found[0]


def kinship_under(titles: tuple[str, ...], identity: Identity) -> Kinship:
    """Whether the headings and lines above a figure give it to another model, or to a component."""
    for title in (plain(title).strip() for title in titles):
        if len(title.split()) > _MAX_WORDS and not title.endswith(":") and not title.startswith("#"):
            continue
        words = _TITLE_CASE.sub(lambda word: word[0].lower(), title.rpartition(". ")[2])
        if COMPONENT.search(words):
            return Kinship.OTHER
        if named := [mention for mention in mentions(words, identity) if mention.kinship is not None]:
            subject = subject_among(named, words)
            return _kinship_of_title(words[subject.start : subject.end], subject, identity)
    return Kinship.UNNAMED


def _kinship_of_title(name: str, mention: Mention, identity: Identity) -> Kinship:
    """Titles shorten names freely, but the section on Foo is not about Foo-Mini."""
    if mention.kinship is Kinship.OTHER and not (mention.is_name and identity.covers(name)):
        return Kinship.OTHER
    is_partial = mention.kinship in (Kinship.OTHER, Kinship.FAMILY, Kinship.SHORT)
    return Kinship.FAMILY if is_partial and identity.tiers_missing_from(name) else Kinship.UNNAMED


def _source_at(sentence: str, position: int) -> int | None:
    """Where the name starts, if "based on" is followed by a model and not by "a sparse architecture"."""
    for word in _WORD.finditer(sentence, position, position + 60):
        if word[0].lower() not in ("the", "our", "a", "an"):
            return word.start() if _could_be_name(word[0]) else None
    return None


def _could_be_name(word: str) -> bool:
    return bool(not word[0].islower() or _NAME_SHAPED.match(word)) and not _NOT_A_NAME.fullmatch(word)


def _names(sentence: str, identity: Identity, counts_at: Collection[int]) -> list[Mention]:
    names: list[Mention] = []
    for word in _WORD.finditer(sentence):
        if names and word.start() <= names[-1].end + 2 and sentence[names[-1].end : word.start()] in ("", "(", " ("):
            continue  # More of the last name, or another name for the same model.
        is_related = identity.is_of_family(word[0])
        if is_related or (word[0][0].isalpha() and _could_be_name(word[0])):
            end = _name_end(sentence, word.end(), identity, counts_at)
            if names and sentence[end : end + 12].lstrip().startswith(_GROUPS):
                continue
            if is_related or _is_spoken_of(sentence, word.start(), end):
                names.append(Mention(word.start(), end, identity.kinship(sentence[word.start() : end]), is_name=True))
    return names


def _is_spoken_of(sentence: str, start: int, end: int) -> bool:
    """Capitalised words are a model's name if they are a verb's subject, or are described as a model is."""
    is_maker = _MAKER.search(sentence, max(0, start - 16), start)
    is_quality = " " in sentence[start:end] and sentence[start:end].lower().endswith(_QUALITIES)
    if (is_maker or is_quality) and not any(map(str.isdigit, sentence[start : end + 3 if is_maker else end])):
        return False
    is_described = _DESCRIPTION.match(sentence, end) and _NAME_SHAPED.match(sentence, start, end)
    return bool(is_described or _VERB_OR_SIZE.match(sentence, end) or sentence.endswith("version of ", 0, start))


def _name_end(sentence: str, end: int, identity: Identity, counts_at: Collection[int]) -> int:
    for _ in range(_MAX_WORDS):
        word = _WORD.match(sentence, end + 1) if sentence[end : end + 1].isspace() else None
        if not word or word.start() in counts_at or sentence[word.start() :][:16].lower().startswith(_KINDS):
            break
        if not (_could_be_name(word[0]) or word[0].lower() in TIERS or identity.covers(word[0])):
            break
        end = word.end()
    return end
