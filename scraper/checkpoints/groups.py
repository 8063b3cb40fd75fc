"""The bit width of a packed compressed-tensors weight, from the config's groups."""

from dataclasses import dataclass
from functools import cached_property

from scraper.checkpoints.header import Tensor
from scraper.checkpoints.patterns import Patterns
from scraper.checkpoints.quantization import weight_groups
from scraper.common.errors import BadInputError
from scraper.common.jsonio import Json

_MAX_GROUPS = 64


@dataclass
class Group:
    bits: int
    size: int | None
    """How many weights share a scale, if that is fixed."""
    targets: frozenset[str]

    def fits(self, packed: Tensor, scale: Tensor | None) -> bool:
        """Whether a weight of this width would have that many scales."""
        if self.size is None or scale is None or not scale.shape or not scale.elements:
            return True
        rows = scale.elements // scale.shape[-1]
        columns = packed.bytes * 8 // self.bits // rows
        return -(-columns // self.size) == scale.shape[-1]

    def names(self, module: str) -> bool:
        return module in self.targets or self._patterns.match(module)

    @cached_property
    def _patterns(self) -> Patterns:
        return Patterns(target[3:] for target in self.targets if target.startswith("re:"))


def read_groups(settings: Json) -> list[Group]:
    groups = weight_groups(settings)
    if len(groups) > _MAX_GROUPS:
        raise BadInputError(f"quantization_config has more than {_MAX_GROUPS} groups")
    return [_group(group) for group in groups]


def packed_bits(groups: list[Group], module: str, packed: Tensor, scale: Tensor | None) -> int | None:
    """Shapes decide where they can, since targets name the loaded model's modules and a file's names may differ."""
    if len({group.bits for group in groups}) > 1:
        groups = [group for group in groups if group.fits(packed, scale)]
    if len({group.bits for group in groups}) > 1:
        groups = (
            [group for group in groups if module in group.targets]
            or [group for group in groups if group.names(module)]
            or [group for group in groups if "Linear" in group.targets]
        )
    widths = {group.bits for group in groups}
    return widths.pop() if len(widths) == 1 else None


def _group(group: Json) -> Group:
    size, targets = group["weights"].get("group_size"), group.get("targets")
    return Group(
        bits=group["weights"]["num_bits"],
        size=size if type(size) is int and size > 0 else None,
        targets=frozenset(name for name in targets if isinstance(name, str)) if type(targets) is list else frozenset(),
    )
