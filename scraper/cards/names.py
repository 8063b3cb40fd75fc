"""Whether a name in a card means the card's own model."""

import re
from collections.abc import Iterable
from enum import IntEnum
from itertools import pairwise

_WORD = re.compile(r"v(?=\d)|(\d++x[\d.]++b|(?:(?<![a-z])[ae])?\d++(?:\.\d++)?[bmt](?![a-z])|\d++(?:\.\d++)*+|[a-z]++)")
_DECIMAL_UNDERSCORE = re.compile(r"_(?<=\d_)(?=\d(?![\db]))")
_SIZE = re.compile(r"(?P<kind>[ae]?)(?P<number>\d{1,6}(?:\.\d{1,6})?)(?P<unit>[bmt])")
_EXPERT_COUNT = re.compile(r"(?<=b)[-x]\d{1,4}e(?![a-z])")
# Tuning, number formats and file formats: they make another repository, but not another size.
_SAME_SIZE = re.compile(
    r"""moe(?![a-z])|(?<![a-z0-9])
        (?: instruct(?:ed)?|inst|chat|base|it|pt|sft|dpo|rl|think(?:ing)?|reasoning|pretrained|dense|models?|ours
          | hf|gguf|mlx|onnx|litert|openvino|coreml|unsloth|awq|gptq|bnb|hqq|exl\d|autoround|imatrix|qat|quantized
          | dynamic|block|(?:nv|mx)?fp\d{1,2}|bf16|nf4|int\d(?:mix)?|w\d{1,2}a\d{1,2}|\d{1,2}-?bits?|[\d.]{1,5}bpw
          | q\d(?:_[0kmsl]){0,2}|\d{1,4}k)(?![a-z0-9])""",
    re.VERBOSE,
)
_RELEASE = re.compile(r"\d{4}(?:\d\d){0,2}|0\d|0\.\d|preview|exp|beta")
_BRANDED = re.compile(r"(?P<brand>\w+)-(?P<word>[a-z]{4,}(?=-)|[a-uw-z]\d)")
_RESIZING = ("distil", "prun", "shear", "reap", "baby", "big", "giant", "vision", "vl", "omni", "moe", "draft")
_UNITS = {"m": 10**6, "b": 10**9, "t": 10**12}
_MAX_NAME_LENGTH = 200
# Two figures this close are one size, rounded differently.
_ROUNDING = 0.1
TIERS = frozenset(
    {"air", "flash", "large", "lite", "max", "medium", "micro", "mini", "nano", "plus", "pro", "small", "tiny", "ultra"}
)


class Kinship(IntEnum):
    """How surely a statement is about the card's model."""

    OTHER = 0
    """It is about another model, or a part of this one."""
    FAMILY = 1
    """It gives part of the name, which siblings share."""
    SHORT = 2
    """It gives only a word of the name, as a card that is about one model may: Heron for Heron-Small-2507."""
    UNNAMED = 3
    """It names no model."""
    VARIANT = 4
    """It gives a short form of the name, or says "this model"."""
    SELF = 5
    """It gives the name, apart from words that don't change the size."""
    EXACT = 6
    """It gives the very name."""


class Identity:
    """What a model's id says: the words of its name, and the sizes among them."""

    def __init__(self, model_id: str) -> None:
        publisher, _, name = model_id.lower().rpartition("/")
        if match := re.fullmatch(r"([a-z0-9-]+)_([a-z]+[\d.]*-.+)", name):  # A copy named publisher_model.
            publisher, name = match.groups()
        self._publisher = set(_words(publisher))
        self._words = _words(name)
        self._letters = _letters(name)
        lengths = [int(word[:-1]) for word in re.split(r"[-_]", name) if word[:-1].isdecimal() and word[-1] == "k"]
        self.length = 1000 * lengths[0] if lengths else None
        self._essential = _essential(_words(_without_brand(name, publisher)))
        sizes = {
            size["kind"]: float(size["number"]) * _UNITS[size["unit"]]
            for word in reversed(self._words)
            if (size := _SIZE.fullmatch(word))
        }
        self.total, self.active = sizes.get(""), sizes.get("a")
        self.has_size = bool(sizes)
        # Foo-Mini and Tiny-Foo are other sizes of a Foo. Where there is a Foo-Small, there is seldom a plain Foo.
        self.is_resized = any(_resizes(word) or word in TIERS - {"small", "medium", "large"} for word in self._words)
        if _EXPERT_COUNT.search(name):  # 17B-16E gives the active size.
            self.total, self.active = None, self.total
        self._first_words = tuple(self._words[:1] + self._essential[:1])

    def is_of_family(self, word: str) -> bool:
        """Whether a name that starts with this word starts as this model's does."""
        word = word.lower().rpartition("/")[2]
        return word.startswith(self._first_words) and next(iter(_words(word)), "") in self._first_words

    def covers(self, name: str) -> bool:
        """Whether the name has no word that the id lacks."""
        return set(_words(name)) <= set(self._words)

    def tiers_missing_from(self, name: str) -> frozenset[str]:
        return TIERS.intersection(self._words).difference(_words(name))

    def kinship(self, name: str) -> Kinship:
        if _letters(name.rpartition("/")[2]) == self._letters:
            return Kinship.EXACT
        # Prose puts a brand that the id lacks before the name: "Acme Cloud Foo 2".
        words = name.split(" ")
        for count, brand in enumerate(words[:-1][:2], 1):
            if not (brand.isalpha() and brand[0].isupper()) or brand.lower() in TIERS or _resizes(brand):
                break
            if self._kinship(" ".join(words[count:])) is Kinship.SELF:
                return max(self._kinship(name), Kinship.VARIANT)
        return self._kinship(name)

    def goes_by_short_name(self, headings: Iterable[str], text: str) -> bool:
        """Whether a card is headed with this model, and never says anything of it under its full name."""
        if self.has_size or self.is_resized:
            return False
        is_titled = any(
            set(_words(title)) & set(self._words) and not self.tiers_missing_from(title) for title in headings
        )
        full_name = r"[\W_]{0,3}v?".join(map(re.escape, self._essential))
        return is_titled and not re.search(rf"{full_name}\S{{0,40}}\s(?:is|has|was|uses)\s", text.lower())

    def _kinship(self, name: str) -> Kinship:
        words = self._spelled_as_in_id(_words(name))
        words = words[2:] if "".join(words[:2]) in self._publisher.difference(self._words) else words  # "Acme Labs Foo"
        words = [word for word in words if word in self._words or word not in self._publisher]
        missing = [word for word in self._essential if word not in words]
        if not words:
            return Kinship.OTHER
        if extra := [word for word in words if word not in self._words]:
            return Kinship.FAMILY if self._may_also_go_by(extra, missing) else Kinship.OTHER
        if sorted(words) == sorted(self._words):
            return Kinship.SELF
        if not missing:
            return Kinship.VARIANT if len(set(words)) == len(words) else Kinship.FAMILY
        # A column is often headed by the name's last words alone: "H Small", "31B".
        if self._essential[-len(words) :] == words and (_SIZE.fullmatch(words[0]) or TIERS.intersection(words)):
            return Kinship.VARIANT
        # Foo-7B is the whole name of a model, and that model is not Foo-Vision-7B.
        is_whole = any(map(_SIZE.fullmatch, words)) and not _SIZE.fullmatch(words[0])
        return Kinship.OTHER if is_whole else Kinship.SHORT if "".join(words).isalpha() else Kinship.FAMILY

    def _spelled_as_in_id(self, words: list[str]) -> list[str]:
        """Sea-Heron and SeaHeron are one name."""
        apart = {first + second: [first, second] for first, second in pairwise(self._words) if second.isalpha()}
        spelled: list[str] = []
        for word in words:
            if spelled and word.isalpha() and spelled[-1] + word in self._words:
                spelled[-1] += word
            else:
                spelled += apart.get(word, [word])
        return spelled

    def _may_also_go_by(self, extra: list[str], missing: list[str]) -> bool:
        """Whether a name adds only what the id is silent on: a size, or a version."""
        if not all(map(_SIZE.fullmatch, missing)):
            return False
        if all(map(_SIZE.fullmatch, extra)):
            return not missing and (self.total is None or (self.active is None and extra[0].startswith("a")))
        return all(map(_is_version, extra)) and not any(map(_is_version, self._essential))


def _words(name: str) -> list[str]:
    """The words of a name that bear on its size, however they are joined: Foo-v2_5-7B-Chat gives foo, 2.5, 7b."""
    name = _SAME_SIZE.sub(" ", _EXPERT_COUNT.sub("", name[:_MAX_NAME_LENGTH].lower().replace("+", " plus ")))
    return [word.removesuffix(".0") for word in _WORD.findall(_DECIMAL_UNDERSCORE.sub(".", name)) if word]


def goes_by(count: int, size: float | None) -> bool:
    """Whether a count could go by this size, as 30.5B goes by 30B and 1.23B by 1B."""
    return size is not None and (abs(count - size) <= _ROUNDING * size or round(count, -9) == size)


def _letters(name: str) -> str:
    return "".join(letter for letter in name[:_MAX_NAME_LENGTH].lower() if letter not in "-_ ")


def _resizes(word: str) -> bool:
    return word.lower().startswith(_RESIZING)


def _is_version(word: str) -> bool:
    return word.replace(".", "").isdigit()


def _without_brand(name: str, publisher: str) -> str:
    """Acme-Heron-2 and Acme-H2 go by Heron 2 and H2, but Acme-V2 and Acme-Small don't go by V2 and Small."""
    match = _BRANDED.match(name)
    is_branded = match and publisher.startswith(match["brand"]) and match["word"] not in TIERS
    return name[match.start("word") :] if match and is_branded else name


def _essential(words: list[str]) -> list[str]:
    """The words that no short form of a name drops: Foo-2-30B-A3B-v1-2507 is still Foo 2 30B."""
    essential: list[str] = []
    for word in words:
        follows_size = bool(essential and _SIZE.fullmatch(essential[-1]))
        if not (_RELEASE.fullmatch(word) or (follows_size and (_is_version(word) or _SIZE.fullmatch(word)))):
            essential.append(word)
    return essential
