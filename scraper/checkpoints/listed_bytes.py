"""A checkpoint's size from its row in the Hub's listing, which spares the request for its file tree."""

from typing import NamedTuple

from scraper.checkpoints.files import unindexed_copies
from scraper.checkpoints.header import NARROW_FLOATS, WEIGHTLESS, WIDE_FLOATS
from scraper.checkpoints.summary import trusted_summary
from scraper.schema.evidence import Repository

_UNPACKED_BITS = WIDE_FLOATS | NARROW_FLOATS | WEIGHTLESS
# Room for scales, buffers and the files' headers.
_AGREEMENT = 0.01


class CheckpointBytes(NamedTuple):
    size: int
    is_of_files: bool = True  # and not the sum of its tensors, which lacks the files' headers


def listed_bytes(repository: Repository, parameters: int | None, *, quantized: bool) -> CheckpointBytes | None:
    """None where only the tree can tell. `parameters` is our own count, which the Hub's must agree with."""
    if not _has_one_checkpoint(repository):
        return None
    by_dtype = repository.parameters_by_dtype
    counted = trusted_summary(by_dtype, repository.summary_total, quantized)
    # The few integers beside unpacked weights are position ids and routing tables.
    tensor_bytes = sum(count * _UNPACKED_BITS.get(dtype, 64) for dtype, count in by_dtype.items()) // 8
    if size := repository.summary_bytes:
        is_plausible = _agree(size, tensor_bytes) if counted else 8 * size >= (parameters or 0)
        return CheckpointBytes(size) if is_plausible else None
    if counted and parameters and _agree(counted, parameters):
        return CheckpointBytes(tensor_bytes, is_of_files=False)
    return None


def _has_one_checkpoint(repository: Repository) -> bool:
    """The Hub sums up `model.safetensors` or its shards, and not a further part beside them, such as an encoder."""
    names = {name for name in repository.files or () if name.endswith(".safetensors") and "/" not in name}
    names = {name for name in names if not name.startswith("consolidated")}  # Mistral's second copy
    return repository.files is None or sorted(names) in unindexed_copies(names, "safetensors")


def _agree(one: int, other: int) -> bool:
    return abs(one - other) <= _AGREEMENT * other
