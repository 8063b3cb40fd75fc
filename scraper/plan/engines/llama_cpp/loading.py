"""Whether llama.cpp has code for a model and for the tensor types in its files."""

from collections.abc import Sequence
from functools import cache

from scraper.common.text import printable
from scraper.plan.engines.support import Support, architecture_name, fork_type, loading_of, table
from scraper.schema.loading import Loading
from scraper.schema.record import Record

_TABLE = table("llama.cpp")
_ENGINE = f"llama.cpp (as in {_TABLE['package']} {_TABLE['version']})"


def llama_cpp_support(record: Record, paths: Sequence[str] = (), *, is_published: bool = False) -> Support:
    """`paths` are the GGUF files to load, if they are known."""
    loading = loading_of(record)
    if paths and (kind := _fork_type(paths[0], loading)):
        return Support("none", f"{_ENGINE} has no tensor type {kind}, so this file needs a fork or another version.")
    architecture = loading.gguf_architecture
    if architecture and architecture not in _TABLE["architectures"]:
        return Support("none", f"{_ENGINE} has no code for the architecture {printable(architecture, 100)}.")
    converted = [_TABLE["converts"][name] for name in loading.architectures if name in _TABLE["converts"]]
    if not (architecture or converted):
        lack = f"{_ENGINE} has no converter for {architecture_name(loading)}."
        # For a model with encoders, the converter goes by the language model's class, which a record doesn't have.
        is_wrapper = record.structure is not None and record.structure.towers
        if is_published or is_wrapper or not loading.architectures:
            return Support("fallback", f"{lack} It may run a GGUF file of the language model all the same.")
        return Support("none", lack)
    return _native(architecture or converted[0])


@cache
def _native(architecture: str) -> Support:
    return Support(
        keeps_windows=architecture in _TABLE["with_windows"], keeps_latent=architecture not in _TABLE["expand_latent"]
    )


def _fork_type(path: str, loading: Loading) -> str | None:
    known = _TABLE["tensor_types"]
    if numbers := [each for each in loading.gguf_unknown_types.get(path, ()) if each not in known.values()]:
        return f"number {min(numbers)}"
    return fork_type(path)
