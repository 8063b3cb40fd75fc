"""The record of one model that a person names: a folder, a config or GGUF file, a Hub id or a Hub URL."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from scraper.checkpoints.variants import is_gguf
from scraper.common.errors import (
    BadInputError,
    CensusError,
    CertificateError,
    FetchError,
    NotALanguageModelError,
    NotFoundError,
    OfflineError,
    UsageError,
)
from scraper.common.ids import key_of, parse_model_id
from scraper.dataset.overrides import Override, follow_aliases, load_overrides
from scraper.dataset.read import read_dataset
from scraper.fetch.folder import Folders
from scraper.lookup.examine import Examiner
from scraper.records.derive import Derived, Rejection
from scraper.records.gated import choose_open_copies
from scraper.records.relevance import why_irrelevant
from scraper.schema.evidence import Depth, Repository
from scraper.settings.load import load_settings

T = TypeVar("T")


def locate(model: str | Path) -> Path | str:
    """The path that `model` names if there is one, else its Hub id."""
    with suppress(OSError, ValueError):
        if model and Path(model).exists():
            return Path(model)
    with suppress(ValueError):
        # Some repositories are named like a GGUF file.
        is_mistyped_file = is_gguf(str(model)) and Path(model).parent.is_dir()
        if isinstance(model, str) and not (is_mistyped_file or (model_id := parse_model_id(model)).endswith(".json")):
            return model_id
    raise UsageError(f"{model} is not a file, a folder, a Hub id such as Qwen/Qwen3-32B, or a Hub URL.")


def derive_one(
    model: str | Path, *, verify_weights: bool, dataset: Path, overrides: Path | None, announce: Callable[[str], None]
) -> Derived:
    """The record that a refresh of `dataset` would make, with its override."""
    corrections, place = load_overrides(overrides, beside=dataset), locate(model)
    depth: Depth = "weights" if verify_weights else "usual"
    try:
        derived = _run(_derive_folder(place) if isinstance(place, Path) else _derive_on_hub(place, depth, announce))
    except OfflineError:
        raise
    except NotFoundError as error:
        raise NotFoundError(f"Can't find {place}: {error}; check the id, or set HF_TOKEN if it is private.") from None
    except CertificateError as error:
        raise CertificateError(f"Can't read {place}: {error}.") from None
    except FetchError as error:
        raise FetchError(f"Can't read {place}: {error}; check the name and your access, then try again.") from None
    except (BadInputError, NotALanguageModelError) as error:
        raise type(error)(f"Can't count {place}: {error}.") from None
    correction = _find_override(corrections, derived.record.id, str(place), dataset)
    return replace(derived, record=correction.apply(derived.record)) if correction else derived


def _find_override(overrides: dict[str, Override], model_id: str, asked_as: str, dataset: Path) -> Override | None:
    key, former_ids = key_of(model_id), [asked_as]
    if overrides and key not in overrides:
        with suppress(CensusError):  # without a dataset, no former id is known
            records = read_dataset(dataset).models
            former_ids += [name for record in records if key_of(record.id) == key for name in record.aliases]
    return follow_aliases(overrides, {key: former_ids}).get(key)


async def _derive_folder(path: Path) -> Derived:
    folders = Folders.of_one(path)
    return await _derive(Examiner(folders, {}), await folders.look_up(folders.ids[0]), "usual")


async def _derive_on_hub(model_id: str, depth: Depth, announce: Callable[[str], None]) -> Derived:
    # Imported here because work on a folder shouldn't wait for the HTTP libraries to load.
    from scraper.lookup.connection import connect, list_trusted_derivatives

    settings = load_settings()
    async with connect(settings, announce, waits_for_network=False) as hub:
        repository, copies = await hub.look_up(model_id), {}
        if repository.gated:
            copies = {key_of(each.id): each for each in await list_trusted_derivatives(hub, repository, settings)}
            repository = replace(repository, open_copies=choose_open_copies(repository, copies.values()))
        return await _derive(Examiner(hub, copies), repository, depth)


async def _derive(examiner: Examiner, repository: Repository, depth: Depth) -> Derived:
    if reason := why_irrelevant(repository):
        raise NotALanguageModelError(reason)
    examination = await examiner.examine(repository, depth)
    if examination.failure and not examination.lacks_only_its_base:
        raise FetchError(examination.failure)
    if isinstance(outcome := examination.outcome, Rejection):
        raise (NotALanguageModelError if outcome.code == "not_a_language_model" else BadInputError)(outcome.reason)
    return outcome


def _run(work: Coroutine[None, None, T]) -> T:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:  # as in a notebook
            return thread.submit(asyncio.run, work).result()
    return asyncio.run(work)
