"""When the last record is kept: if nothing has changed, or if the new one lacks a file that could not be read."""

from scraper.lookup.fingerprint import listing_fingerprint, logic_fingerprint
from scraper.records.abilities import with_template_of
from scraper.records.build import GATED, HOW_TO_GET_ACCESS, LISTED_KEYS, UNCONFIRMED
from scraper.records.card_facts import BROKEN_METADATA, SEVERAL_LICENSES, license_warnings
from scraper.records.chat import TEMPLATE_FILES
from scraper.records.derive import GATED_REASON
from scraper.records.headline import pick_reference
from scraper.records.licenses import terms_of
from scraper.records.lineage import find_license, find_licenses
from scraper.schema.evidence import CARD_FILE, Evidence, Repository, Unread
from scraper.schema.hosted import Hosting
from scraper.schema.record import Notice, Provenance, Record
from scraper.schema.skips import Skip

_UNCONFIRMED = Notice(
    code=UNCONFIRMED,
    message=f"The repository is gated, so these figures are not from the Hub; to confirm them, {HOW_TO_GET_ACCESS}.",
)


def is_current(made: Provenance | Skip, consulted: list[Repository], base: Repository | None = None) -> bool:
    """It may have been made with `base` or without."""
    fingerprints = (listing_fingerprint(*consulted, *more) for more in ([], [base] if base else []))
    return made.logic == logic_fingerprint() and made.listing is not None and made.listing in fingerprints


def is_locked(record: Record) -> bool:
    return _warns(record, GATED) or _warns(record, UNCONFIRMED)


def was_read_with_access(record: Record) -> bool:
    """Unlike the shipped records, which have no commit, and those whose shapes are another repository's."""
    return record.provenance.origin == "hub" and record.revision is not None and not is_locked(record)


def is_shipped(record: Record, repository: Repository) -> bool:
    """Whether it was made from public copies of the Hub's files, which name no commit."""
    return record.provenance.origin == "hub" and record.revision is None and repository.revision is not None


def why_worse(record: Record, last: Record, evidence: Evidence, *, saw_all_listings: bool) -> str | None:
    """Why the new record knows less than the last, unless that is what the publisher meant."""
    has_lost_shapes = last.hidden_size is not None and record.hidden_size is None
    if last.revision and _warns(last, UNCONFIRMED) and not last.provenance.config_file:
        # Another repository's shapes hold only for the count that they were matched to, and while it has them.
        may_have_missed_it = not saw_all_listings or any(gap.cause == "refused" for gap in evidence.gaps())
        has_lost_shapes &= may_have_missed_it and record.counts.safetensors == last.counts.safetensors
    if has_lost_shapes and record.provenance.config_file is None:
        return GATED_REASON if evidence.is_locked else "its config has disappeared"
    if last.provenance.config_file and evidence.is_locked:
        return GATED_REASON
    if pick_reference(last.counts) and not pick_reference(record.counts):
        return "the Hub gives no count to check its card against"
    lost = _facts(last) - _facts(record)
    if _warns(record, BROKEN_METADATA) and lost & {"licence", "base model"}:
        return "its card's metadata is not valid YAML"
    for name, answers in (("card", [evidence.files.get(CARD_FILE)]), ("headers", evidence.headers.values())):
        if name in lost and any(isinstance(gap, Unread) and gap.cause == "locked" for gap in answers):
            return GATED_REASON
    for gap in map(evidence.files.get, TEMPLATE_FILES if "template" in lost else ()):
        if isinstance(gap, Unread) and gap.cause != "absent":
            return f"its chat template: {gap.reason}"
    # Where the tree is refused, the weights' size can be estimated, but nothing can stand in for the variants.
    if isinstance(evidence.tree, Unread) and ("variants" in lost or (evidence.tree.is_failure and "sizes" in lost)):
        return f"its file tree: {evidence.tree.reason}"
    return None


def with_listing(record: Record, repository: Repository) -> Record:
    """The record with the listing's latest figures. What the listing leaves out stays."""
    news = latest_listed(repository, record)
    if record.license is None or record.provenance.origin in ("override", "folder"):
        license_id, name = find_license(repository, repository.card_data)
        if license_id:
            record = with_licenses(record, license_id, name, find_licenses(repository, repository.card_data))
    return changed(record, **news)


def latest_listed(new: Record | Repository, last: Record) -> dict[str, object]:
    """The values of `LISTED_KEYS`. What `new` leaves out stays, as do prices, which only a listing has."""
    values = {key: getattr(last if getattr(new, key) is None else new, key) for key in LISTED_KEYS}
    if new.hosted and last.hosted:
        known = {each.provider: each for each in last.hosted}
        values["hosted"] = [
            known.get(each.provider, each) if each == Hosting(provider=each.provider) else each for each in new.hosted
        ]
    return values


def with_licenses(record: Record, license_id: str | None, name: str | None, licenses: list[str]) -> Record:
    warnings = [*(each for each in record.warnings if each.code != SEVERAL_LICENSES), *license_warnings(licenses)]
    terms = terms_of([license_id, *licenses], name)._asdict()
    return changed(record, license=license_id, license_name=name, licenses=licenses, warnings=warnings, **terms)


def as_unconfirmed(record: Record, new: Record | None) -> Record:
    """For a gated model that was counted from a copy. As stale, it would fail every run that has no token.

    `new` lacks the config, but has what can be seen from outside the gate.
    """
    if new and new.license:
        record = with_licenses(record, new.license, new.license_name, new.licenses)
    record = with_template_of(record, new) if new and new.chat_template else record
    return changed(record, stale=None, warnings=[*record.warnings, *([] if is_locked(record) else [_UNCONFIRMED])])


def changed(record: Record, **values: object) -> Record:
    """The very same object if nothing differs, which spares memory and comparisons."""
    news = {key: value for key, value in values.items() if value != getattr(record, key)}
    return record.model_copy(update=news) if news else record


def _warns(record: Record, code: str) -> bool:
    return any(warning.code == code for warning in record.warnings)


def _facts(record: Record) -> set[str]:
    weights = record.counts.safetensors
    facts = {
        "licence": record.license,
        "base model": record.base_model,
        "card": record.counts.stated,
        "headers": weights and weights.via == "headers",
        "template": record.chat_template and not record.provenance.borrowed,
        "variants": record.variants,
        "sizes": record.memory.weight_bytes_source == "files",
    }
    return {name for name, value in facts.items() if value}
