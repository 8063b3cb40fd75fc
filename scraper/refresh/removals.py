"""The only ways in which a record leaves the dataset, and the guard against losing many at once."""

from collections.abc import Iterable

from scraper.common.errors import CensusError
from scraper.common.ids import key_of, publisher_of
from scraper.refresh.discovery import Discovery
from scraper.refresh.ledger import Ledger
from scraper.refresh.request import Request
from scraper.refresh.selection import Selection, headline_count, skip_of
from scraper.refresh.standing import changed
from scraper.schema.evidence import Repository
from scraper.schema.record import Record
from scraper.schema.skips import Skip

_HANDFUL = 5
_SHARE = 0.1


def apply_removals(ledger: Ledger, found: Discovery, request: Request, selection: Selection) -> None:
    """Follow renames and drop what must go."""
    _follow_ids(ledger, found)
    for key in sorted(ledger.records.keys() | ledger.skips.keys() | found.repositories.keys()):
        if (override := ledger.exclusion_of(key)) and (request.covers(key) or key in found.repositories):
            reason = "the overrides file excludes it"
            ledger.set_aside(key, reason)
            if repository := found.repositories.get(key):
                ledger.skip(skip_of(repository, "excluded", override.notes or reason), repository)
    if request.prune:
        _prune(ledger, found, request, selection)
    for key in [key for key in ledger.skips if publisher_of(key) in found.listed_whole]:
        if key not in found.repositories and not ledger.counted(key):
            del ledger.skips[key]
    _replace_bad_ids(ledger, found, request)


def _replace_bad_ids(ledger: Ledger, found: Discovery, request: Request) -> None:
    def was_looked_for(model_id: str) -> bool:
        return request.covers(model_id) if request.from_dir else publisher_of(model_id) in found.listed_whole

    reasons = {skip.id: skip.reason for skip in ledger.bad_ids if not was_looked_for(skip.id)} | found.bad_ids
    ledger.bad_ids = [Skip(id=model_id, code="bad_id", reason=reason) for model_id, reason in reasons.items()]


def _follow_ids(ledger: Ledger, found: Discovery) -> None:
    for key in map(key_of, found.gone):
        ledger.set_aside(key, "the Hub confirms that it is gone")
    for old_id, new_key in sorted(found.renamed.items()):
        ledger.follow(old_id, found.repositories[new_key].id)
    for repository in found.repositories.values():
        ledger.follow(repository.id, repository.id)  # its case may have changed
    for key, former_ids in ledger.aliases.items():
        # A name that is in use again belongs to its new owner.
        ledger.aliases[key] = [name for name in former_ids if key_of(name) not in found.repositories]
    ledger.match_overrides()


def keep_the_unconfirmed(ledger: Ledger, found: Discovery, request: Request) -> None:
    """Mark as stale the records of which the Hub should have told us, and did not."""
    failed = {publisher.lower(): error for publisher, error in found.failed_listings.items()}
    reasons = {
        key_of(record.id): f"its publisher's listing failed: {failed[publisher_of(record.id)]}"
        for record in ledger.on_hub()
        if publisher_of(record.id) in failed
    } | {key_of(model_id): str(error) for model_id, error in found.unreachable.items()}
    for key in ledger.records.keys() - found.repositories.keys():
        if key in reasons:
            ledger.keep_stale(key, reasons[key])
        elif not (request.is_narrowed or request.from_dir):
            # The settings omit it, so no run will ever confirm it, and none has failed to.
            ledger.records[key] = changed(ledger.records[key], stale=None)


def refuse_mass_removal(before: list[Record], after: Iterable[Record], renamed: dict[str, str]) -> None:
    old_keys, new_keys = ({key_of(record.id) for record in records} for records in (before, after))
    left = old_keys - new_keys
    moved = {new_key for old_id, new_key in renamed.items() if key_of(old_id) in left} & new_keys
    refuse_to_lose(len(left) - len(moved), len(old_keys), "records")


def refuse_to_lose(lost: int, total: int, what: str) -> None:
    if lost > max(_HANDFUL, _SHARE * total):
        raise CensusError(
            f"Refusing to remove {lost} of the {total} {what}, so none was removed; "
            "see them with --dry-run --allow-removals, and pass --allow-removals if that is meant."
        )


def _prune(ledger: Ledger, found: Discovery, request: Request, selection: Selection) -> None:
    publishers = {publisher.lower() for publisher in request.publishers}
    named, unreachable = set(map(key_of, request.named)), set(map(key_of, found.unreachable))

    def is_selected(key: str) -> bool:
        # A named model that didn't answer may have been renamed to this one.
        may_be_named = key in named or not named.isdisjoint(unreachable)
        return not request.from_dir and (may_be_named or publisher_of(key) in publishers)

    for key in sorted(ledger.records.keys() | ledger.skips.keys()):
        repository, record = found.repositories.get(key), ledger.counted(key)
        if repository and record and (skip := _rejection(record, repository, ledger.skips.get(key), selection)):
            ledger.remove(key, f"pruned: {skip.reason}")
            ledger.skip(skip, repository)
        elif not repository and request.covers(key) and key not in unreachable and not is_selected(key):
            ledger.remove(key, f"pruned: {'the folder lacks it' if request.from_dir else 'the settings omit it'}")


def _rejection(record: Record, repository: Repository, last: Skip | None, selection: Selection) -> Skip | None:
    if last and last.code in ("not_a_language_model", "disabled") and last.revision == repository.revision:
        return last
    by_listing = selection.reject_by_listing(repository)
    if by_listing and by_listing.code != "size":
        return by_listing
    parameters = headline_count(record)
    if reason := selection.reject_by_size(record.id, parameters):
        made = record.provenance.model_dump(include={"logic", "listing"})
        return Skip(id=record.id, code="size", reason=reason, revision=record.revision, parameters=parameters, **made)
    return None
