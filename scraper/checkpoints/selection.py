"""A quantisation config's list of modules: names, globs and `re:` patterns."""

import re
from collections import defaultdict
from collections.abc import Iterable

from scraper.checkpoints.modules import LOOKALIKES, Module
from scraper.checkpoints.patterns import Budget, Patterns
from scraper.schema.architecture import Kind

_WRAPPERS = re.compile(r"(?:(?:model|language_model|text_model|llm|thinker|transformer|backbone|gpt_neox)\.){0,8}")
_LAYER = re.compile(r"(?:decoder\.)?(?:layers|h|blocks)(?:\.([0-9]{1,6}|\*))?(?:\.|$)")
# A pattern that only spells out a name, as quantisers write one for each module.
_SPELT_OUT = re.compile(r"\^?(?:\.\*)?((?:\w|\\?\.(?!\*))++)(?:\.\*)?\$?")
_ENCODER = re.compile(r"visual|vision|audio|\bvit\b|\bvpm\b")
_MTP = re.compile(r"(?:re:)?[\^.*]*(?:model\\?\.)?mtp(?:\\?\.layers(?:\\?\.0)?)?[\\.*$]*")
_NUMBERS = re.compile(r"[0-9]|\\[dD]")
# What may stand before a layer's number, by the word that a pattern would have if it meant that.
_STACKS = {
    "": ("model.layers", "layers"),
    "language_model": ("model.language_model.layers", "language_model.model.layers"),
    "thinker": ("thinker.model.layers",),
    "backbone": ("backbone.layers",),
    "transformer": ("transformer.h",),
}


class Selection:
    """Wrappers such as `model.language_model` differ between a file and the loaded model, so they are not compared."""

    def __init__(self, entries: Iterable[str], budget: Budget) -> None:
        self._anywhere: set[str] = set()
        self._outside: set[str] = set()
        self._by_layer: dict[int | None, set[str]] = defaultdict(set)  # None is every layer
        self._names_encoders = self.names_mtp = False
        patterns = {pattern for entry in set(entries) if entry and (pattern := self._add(entry))}
        self._patterns = Patterns(patterns, budget) if patterns else None
        self._stacks = [stack for word, of in _STACKS.items() if any(word in p for p in patterns) for stack in of]
        self._unmeant = [word for word in LOOKALIKES if not any(word in pattern for pattern in patterns)]
        self._tells_layers_apart = any(map(_NUMBERS.search, patterns))
        self._matched: dict[tuple[Module, int | None], bool] = {}

    def has(self, module: Module, layer: int | None) -> bool:
        if module.kind is Kind.ENCODER:
            return self._names_encoders
        if layer is None:
            is_named = not self._outside.isdisjoint(module.beginnings)
        else:
            is_named = any(not module.beginnings.isdisjoint(self._by_layer.get(key, ())) for key in (layer, None))
        return is_named or not self._anywhere.isdisjoint(module.stretches) or self._matches(module, layer)

    def _add(self, entry: str) -> str | None:
        """Files a name, or returns the pattern that the entry needs."""
        self.names_mtp |= len(entry) < 100 and bool(_MTP.fullmatch(entry))
        if _ENCODER.search(entry) and not {"|", "!"} & set(entry):
            self._names_encoders = True
            return None
        if entry.startswith("re:"):
            self._names_encoders |= bool(_ENCODER.search(entry))
            spelt = _SPELT_OUT.fullmatch(entry[3:])
            name = spelt[1].replace("\\", "") if spelt else ""
            layer = _LAYER.match(_unwrapped(name))
            if not (layer and layer[1] and layer[0].endswith(".")):
                return entry[3:]
            entry = name
        name = _unwrapped(entry).removesuffix(".weight")
        # ModelOpt ends a parent's name with a star, and adds a dot first where the star could take in more layers.
        stem = name.rstrip(".*")
        layer = _LAYER.match(stem)
        rest = stem[layer.end() :] if layer else stem
        if "*" in rest or not stem:
            return ".*" + ".*".join(map(re.escape, name.split("*"))) + r"(?:\.|$)"
        if layer:
            self._by_layer[int(layer[1]) if layer[1] and layer[1] != "*" else None].add(rest)
        else:
            (self._anywhere if entry.startswith(name) else self._outside).add(rest)
        return None

    def _matches(self, module: Module, layer: int | None) -> bool:
        if self._patterns is None:
            return False
        key = module, layer if layer is None or self._tells_layers_apart else 0
        if key not in self._matched:
            if layer is None:
                prefixes = {"", *(stack.rpartition(".")[0] + "." for stack in self._stacks if "." in stack)}
            else:
                prefixes = {f"{stack}.{layer}." for stack in self._stacks}
            names = [name for name in module.names if not any(word in name for word in self._unmeant)]
            self._matched[key] = self._patterns.match("\n".join(start + name for start in prefixes for name in names))
        return self._matched[key]


def _unwrapped(name: str) -> str:
    return _WRAPPERS.sub("", name, count=1)
