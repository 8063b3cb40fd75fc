"""The records, skips and former ids of a run in progress, each by `key_of` the model's id."""

from collections.abc import Iterable, Iterator

from scraper.common.ids import key_of
from scraper.common.text import printable
from scraper.dataset.overrides import Override, follow_aliases, without_override
from scraper.records.abilities import with_borrowed_of
from scraper.records.build import names_of
from scraper.records.originals import link_to_originals, without_link_to_original
from scraper.refresh.request import Request
from scraper.refresh.standing import changed, latest_listed, with_licenses, with_listing
from scraper.schema.evidence import Repository
from scraper.schema.hardware import Compute
from scraper.schema.record import Record
from scraper.schema.skips import Skip

_TYPED_IN_KEYS = {"parameters_billion", "active_parameters_billion", "param_source"}
_BULKY_KEYS = ("counts", "memory", "compute", "structure")


class Ledger:
    """Holds the records in the run's scope without their overrides, which `publish` lays on again."""

    def __init__(
        self, request: Request, records: Iterable[Record], skips: list[Skip], absent: Iterable[Record]
    ) -> None:
        self._request = request
        self._out_of_scope = {key_of(record.id): record for record in records}
        self.skips = {key_of(skip.id): skip for skip in skips if skip.code != "bad_id"}
        # Apart from the others, since such an id can have the key of a record.
        self.bad_ids = [skip for skip in skips if skip.code == "bad_id"]
        self.absent = {key_of(record.id): record for record in absent}
        self.returned: set[str] = set()  # absent until this run
        entries: dict[str, Record | Skip] = {**self.absent, **self.skips, **self._out_of_scope}
        self.aliases = {key: entry.aliases for key, entry in entries.items() if entry.aliases}
        # Apart from the records, which are made anew in several ways.
        self._own_keys = {key: record.model_extra for key, record in self._out_of_scope.items() if record.model_extra}
        self.popular = {key for key, record in (self.absent | self._out_of_scope).items() if record.provenance.popular}
        self.records: dict[str, Record] = {}
        self._computes: dict[str, Compute] = {}
        self.removal_reasons: dict[str, str] = {}
        self.overrides: dict[str, Override] = {}
        self.patterns = [entry for entry in request.overrides.values() if entry.is_pattern]
        for key in list(filter(request.covers, self._out_of_scope)):
            self._bring_into_scope(key)
        self.match_overrides()

    def match_overrides(self) -> None:
        """Call this after the aliases have changed."""
        entries = {key: entry for key, entry in self._request.overrides.items() if not entry.is_pattern}
        self.overrides = follow_aliases(entries, self.aliases)

    def exclusion_of(self, model_id: str) -> Override | None:
        """The entry that excludes the model. Its own `exclude`, true or false, comes before any pattern."""
        own = self.overrides.get(key_of(model_id))
        if own and "exclude" in own.model_fields_set:
            return own if own.exclude else None
        return next((pattern for pattern in self.patterns if pattern.matches(model_id)), None)

    def present_keys(self) -> dict[str, str]:
        """The key of each renamed model's present id, by that of a former one."""
        return {key_of(name): key for key, names in self.aliases.items() for name in names}

    def counted(self, model_id: str) -> Record | None:
        """The model's record, unless an override is all there is to it."""
        record = self.records.get(key_of(model_id))
        return None if record is None or record.provenance.origin == "override" else record

    def on_hub(self) -> list[Record]:
        """All but the records that a person typed in: that the Hub lacks those means nothing."""
        return [record for record in self.records.values() if not _was_typed_in(record)]

    def put(self, record: Record) -> None:
        # Fine-tunes of one model hold their matrices once.
        compute = self._computes.setdefault(record.compute.model_dump_json(), record.compute)
        record, last = record.model_copy(update={"compute": compute}), self.counted(record.id)
        self.keep(_with_what_only_the_last_one_knew(record, last) if last else record)

    def keep(self, record: Record) -> None:
        self.records[key_of(record.id)] = record
        self.skips.pop(key_of(record.id), None)

    def keep_stale(self, key: str, reason: str, repository: Repository | None = None) -> None:
        if record := self.records.get(key):
            self.records[key] = changed(
                with_listing(record, repository) if repository else record, stale=printable(reason)
            )

    def skip(self, skip: Skip, repository: Repository) -> None:
        """Leave the repository out at this revision. A count from an earlier one stays, as stale."""
        self.skips[key_of(skip.id)] = skip
        if self.counted(skip.id):
            self.keep_stale(key_of(skip.id), skip.reason, repository)

    def remove(self, key: str, reason: str) -> None:
        self.records.pop(key, None)
        self.skips.pop(key, None)
        self.removal_reasons[key] = reason

    def set_aside(self, key: str, reason: str) -> None:
        """Remove a model, but remember all about it, since it may come back."""
        if (record := self.records.get(key)) and not (key in self.absent and _was_typed_in(record)):
            self.absent[key] = record.model_copy(update=self._own_keys.get(key))
        self.remove(key, reason)

    def follow(self, old_id: str, new_id: str) -> None:
        """File everything under the repository's present id, which may lie outside the run's scope."""
        old_key, new_key = key_of(old_id), key_of(new_id)
        self._bring_into_scope(new_key)
        self._bring_back(old_key, new_key)
        record = self.records.get(old_key)
        if old_key != new_key:
            self.remove(old_key, f"it was renamed to {new_id}")
            if old_key in self.popular:
                self.popular.add(new_key)
            former = [*self.aliases.pop(old_key, []), old_id, *self.aliases.get(new_key, [])]
            self.aliases[new_key] = list({key_of(name): name for name in former}.values())
            self._own_keys[new_key] = self._own_keys.pop(old_key, {}) | self._own_keys.get(new_key, {})
        if record and record.id != new_id and (old_key == new_key or not self.counted(new_id)):
            self.records[new_key] = record.model_copy(update={"id": new_id, **names_of(new_id)})

    def publish(self) -> list[Record]:
        """Every record as it is to be written."""
        # A record outside the run's scope can be an original, but gains and loses no link itself.
        linked = link_to_originals([*self._out_of_scope.values(), *self._with_overrides()])
        return [self._out_of_scope.get(key_of(record.id), record) for record in linked]

    def _with_overrides(self) -> Iterator[Record]:
        for key, bare in self.records.items():
            record = changed(bare, aliases=self.aliases.get(key, []))
            if (own_keys := self._own_keys.get(key)) and own_keys != record.model_extra:
                record = record.model_copy(update=own_keys)
            if key in self.popular and not record.provenance.popular:
                record = changed(record, provenance=record.provenance.model_copy(update={"popular": True}))
            yield self.overrides[key].apply(record) if key in self.overrides else record

    def publish_skips(self) -> Iterator[Skip]:
        for key, skip in self.skips.items():
            yield skip.model_copy(update={"aliases": self.aliases.get(key) or None})
        yield from self.bad_ids

    def publish_absent(self) -> list[Record]:
        return [changed(record, aliases=self.aliases.get(key, [])) for key, record in self.absent.items()]

    def _bring_back(self, key: str, present_key: str) -> None:
        if (record := self.absent.pop(key, None)) and not self.counted(key):
            self.records[key] = record
            self._own_keys[key] = (record.model_extra or {}) | self._own_keys.get(key, {})
            self.returned.add(present_key)

    def _bring_into_scope(self, key: str) -> None:
        if record := self._out_of_scope.pop(key, None):
            self.records[key] = without_link_to_original(without_override(record))


def _was_typed_in(record: Record) -> bool:
    if record.provenance.origin == "override":
        return record.huggingface_url is None
    return record.provenance.origin == "upgrade" and record.param_source == "manual_override"


def _with_what_only_the_last_one_knew(record: Record, last: Record) -> Record:
    record = with_borrowed_of(record, last)
    known = latest_listed(record, last) | {"notes": record.notes or last.notes}
    known["copies"] = last.copies  # they come from other accounts' listings, later in the run
    if record.provenance.origin == "folder" and record.license is None:
        record = with_licenses(record, last.license, last.license_name, last.licenses)
    # The last run's records stay in memory for the diff, so their bulky parts are shared where nothing changed.
    known |= {key: part for key in _BULKY_KEYS if (part := getattr(last, key)) == getattr(record, key)}
    typed_in = last.model_dump(include=_TYPED_IN_KEYS) if _was_typed_in(last) else {}
    provenance = record.provenance.model_copy(update={"unrecognised": last.provenance.unrecognised | typed_in})
    return record.model_copy(update={**known, "provenance": provenance})
