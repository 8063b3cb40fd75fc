"""The record of a model to size: from a dataset if it is there, and else made afresh."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from scraper.common.errors import BadInputError, CensusError, NotALanguageModelError, OfflineError, UsageError
from scraper.common.ids import key_of
from scraper.common.text import printable
from scraper.dataset.locate import open_dataset
from scraper.dataset.paths import DATASET, local_dataset, named_by_environment
from scraper.estimate.structure import restore_architecture
from scraper.lookup.ollama_names import OLLAMA_NAME, find_ollama_name
from scraper.lookup.single import derive_one, locate
from scraper.plan.weights.published import Relatives
from scraper.records.derive import Derived
from scraper.records.headline import pick_reference
from scraper.schema.record import Dataset, Record

_SUGGESTIONS = 3
_LONGEST_NAME = 200
_Dataset = str | Path | Dataset | None


@dataclass(frozen=True, slots=True)
class Found:
    """A model, with its quantised copies in the dataset and the folder that it was read from."""

    record: Record
    relatives: Sequence[Record] = ()
    folder: str | None = None
    matched_name: str | None = None  # the part of its name that was given in place of its id


def find_model(
    model: str | Path | Record, dataset: _Dataset, *, with_relatives: bool, announce: Callable[[str], None]
) -> Found:
    if isinstance(model, Record):
        return Found(model, Relatives(_records(dataset, announce) if with_relatives else ()).of(model))
    try:
        place = locate(model)
    except UsageError as error:
        # Part of a name, or the id of a record that was made from a folder, need not be an id that the Hub allows.
        records, found = _in_dataset(str(model), dataset, announce)
        if found is None and OLLAMA_NAME.fullmatch(str(model)):
            lack = f"No model in the dataset is like Ollama's '{model}', so give its Hub id."
            raise CensusError(lack + _suggest(str(model), records)) from None
        if found is None:
            raise UsageError(f"{error}{_suggest(str(model), records)}") from None
        return found
    if isinstance(place, Path):
        # A folder's name says too little to match it with the default dataset's copies.
        record = _fresh(model, dataset, announce)
        relatives = Relatives(_records(dataset, announce) if dataset and with_relatives else ()).of(record)
        return Found(record, relatives, str(place if place.is_dir() else place.parent))

    records, found = _in_dataset(place, dataset, announce)
    if found:
        return found
    try:
        record = _fresh(model, dataset, announce)
    except (BadInputError, NotALanguageModelError):
        raise
    except OfflineError as error:
        raise _not_in_dataset(place, records, error) from None
    except CensusError as error:  # the Hub lacks the name, or can't be asked
        near = _suggest(place, records)
        is_part = near and "/" not in place
        error.args = (f"'{printable(place)}' does not name one model.{near}" if is_part else f"{error}{near}",)
        raise
    return Found(record, Relatives(records).of(record))


def explain_model(
    model: str | Path, *, verify_weights: bool, overrides: Path | None, announce: Callable[[str], None]
) -> Derived:
    """A fresh record, or the stored one when the Hub can't be reached."""
    try:
        return derive_one(
            model, verify_weights=verify_weights, dataset=local_dataset(), overrides=overrides, announce=announce
        )
    except OfflineError as error:
        if verify_weights or overrides:
            raise
        name = str(locate(model))
        records, found = _in_dataset(name, None, announce)
        if found is None:
            raise _not_in_dataset(name, records, error) from None
    announce("The Hub can't be reached, so this is the stored record.")
    structure = found.record.structure
    return Derived(found.record, restore_architecture(structure) if structure else None)


def _not_in_dataset(name: str, records: list[Record], offline: OfflineError) -> CensusError:
    near = _suggest(name, records)
    fault = "does not name one model in the dataset" if near and "/" not in name else "is not in the dataset"
    return CensusError(f"'{printable(name)}' {fault}.{near} {offline}")


def _in_dataset(name: str, dataset: _Dataset, announce: Callable[[str], None]) -> tuple[list[Record], Found | None]:
    """The dataset's age is announced only if the model is taken from it."""
    about_dataset: list[str] = []
    records = _records(dataset, about_dataset.append)
    recorded = _recorded(name, records)
    if (record := recorded or _only_match(name, records)) is None:
        return records, None
    for line in about_dataset:
        announce(line)
    return records, Found(record, Relatives(records).of(record), matched_name=None if recorded else name)


def _records(dataset: _Dataset, announce: Callable[[str], None]) -> list[Record]:
    if isinstance(dataset, Dataset):
        return dataset.models
    try:
        return open_dataset(dataset, announce).models
    except CensusError:
        if dataset or named_by_environment() or DATASET.exists():
            raise
        return []


def _recorded(model_id: str, records: list[Record]) -> Record | None:
    found = (record for record in records if key_of(model_id) in map(key_of, [record.id, *record.aliases]))
    return next((each for each in found if pick_reference(each.counts) or each.provenance.origin == "override"), None)


def _only_match(name: str, records: list[Record]) -> Record | None:
    """The one model of that name, or else the one whose name has its words. A quantised copy yields to its original."""
    if "/" in name or len(name) > _LONGEST_NAME or not (words := re.findall(r"[^\W_]", name)):
        return None
    within = re.compile(rf"(?<![a-z0-9.]){'[-_. ]?'.join(words)}(?![a-z0-9.])", re.IGNORECASE)
    sized = [record for record in records if pick_reference(record.counts)]
    if OLLAMA_NAME.fullmatch(name):
        return find_ollama_name(name, sized)
    names = [(record, record.id.rpartition("/")[2]) for record in sized]
    found = [record for record, own in names if within.fullmatch(own)]
    found = found or [record for record, own in names if within.search(own)]
    originals = [record for record in found if record.base_model_relation != "quantized"] or found
    return originals[0] if len(originals) == 1 else None


def _fresh(model: str | Path, dataset: _Dataset, announce: Callable[[str], None]) -> Record:
    """With the overrides that lie beside the dataset, if that is on this machine."""
    path = local_dataset() if dataset is None or isinstance(dataset, Dataset) else Path(dataset)
    path = path / DATASET.name if path.is_dir() else path
    return derive_one(model, verify_weights=False, dataset=path, overrides=None, announce=announce).record


def _suggest(asked: str, records: list[Record]) -> str:
    """Names that contain what was typed or are part of it, and then the nearest misspellings."""
    wanted = _bare(asked[-_LONGEST_NAME:])
    ids: dict[str, list[str]] = {}
    for record in sorted(records, key=lambda record: -(record.downloads or 0)):
        if key_of(record.id) != key_of(asked):
            ids.setdefault(_bare(record.id), []).append(record.id)
    overlapping = [name for name in ids if min(len(wanted), len(name)) > 3 and (wanted in name or name in wanted)]
    overlapping.sort(key=lambda name: abs(len(name) - len(wanted)))
    near = dict.fromkeys([*overlapping, *get_close_matches(wanted, ids, _SUGGESTIONS, cutoff=0.8)])
    found = [printable(model_id, _LONGEST_NAME) for name in near for model_id in ids[name]][:_SUGGESTIONS]
    return f" Did you mean {' or '.join(found)}?" if found else ""


def _bare(model_id: str) -> str:
    return re.sub(r"[\W_]", "", key_of(model_id).rpartition("/")[2])
