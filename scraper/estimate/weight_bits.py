"""The bits of every weight in a model, and the bytes that they add up to."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from scraper.schema.architecture import Architecture, Block, Weight

HALF_BITS = 16


@dataclass(eq=False)
class WeightBits:
    """Bits for each weight of one architecture, scales included."""

    architecture: Architecture
    of: Callable[[Block, Weight, int | None], float]  # a weight in its block and layer, which is None outside them
    # One for each layer, equal where layers are treated alike. Empty if all are.
    treatments: Sequence[Hashable] = ()
    # The bits and the factor that these are the product of, if they were stretched evenly.
    stretched: "tuple[WeightBits, float] | None" = None

    @classmethod
    def uniform(cls, architecture: Architecture, bits: float) -> "WeightBits":
        return cls(architecture, lambda block, weight, layer: bits)

    @cached_property
    def layer_groups(self) -> list[list[int]]:
        """The layers' numbers, in groups whose members have the same blocks at the same bits."""
        groups: dict[Hashable, list[int]] = defaultdict(list)
        identities = map(id, self.architecture.layers)
        keys = zip(identities, self.treatments, strict=True) if self.treatments else identities
        for number, key in enumerate(keys):
            groups[key].append(number)
        return list(groups.values())

    @property
    def total_bytes(self) -> int:
        return round(sum(self._narrow_and_wide_bytes))

    def fitted(self, total_bytes: int, *, evenly: bool = False) -> "WeightBits":
        """The same, stretched to a known size. The doubt is in the quantised weights, so they give way if they can."""
        narrow, wide = self._narrow_and_wide_bytes
        if narrow + wide == 0 or round(narrow + wide) == total_bytes:
            return self
        if narrow and not evenly and 0.5 <= (share := (total_bytes - wide) / narrow) <= 2:
            narrow_scale, wide_scale = share, 1.0
        else:
            narrow_scale = wide_scale = total_bytes / (narrow + wide)

        def bits(block: Block, weight: Weight, layer: int | None) -> float:
            usual = self.of(block, weight, layer)
            return usual * (narrow_scale if usual < HALF_BITS else wide_scale)

        stretched = (self, narrow_scale) if narrow_scale == wide_scale else None
        return WeightBits(self.architecture, bits, self.treatments, stretched)

    @cached_property
    def _narrow_and_wide_bytes(self) -> tuple[float, float]:
        narrow = wide = 0.0
        for block, layer, count in self._places():
            times = count * block.repeat * block.copies
            for weight in block.weights:
                bits = self.of(block, weight, layer)
                if bits < HALF_BITS:
                    narrow += times * weight.parameters * bits
                else:
                    wide += times * weight.parameters * bits
        return narrow / 8, wide / 8

    def _places(self) -> Iterator[tuple[Block, int | None, int]]:
        """Each block, a layer that stands for its group, and how many layers that is."""
        architecture = self.architecture
        for block in (*architecture.before, *architecture.after, *architecture.encoders):
            yield block, None, 1
        for group in self.layer_groups:
            for block in architecture.layers[group[0]]:
                yield block, group[0], len(group)
