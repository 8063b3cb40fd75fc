"""What a model can do, as a record's keys and the reason for each."""

import re
from collections.abc import Iterable
from typing import Any

from scraper.common.ids import key_of
from scraper.records.chat import as_stored, by_template, describe_chat
from scraper.records.findings import Finding
from scraper.records.gguf import GgufFindings
from scraper.records.modalities import find_modalities
from scraper.records.sources import Sources
from scraper.schema.chat import ChatTemplate
from scraper.schema.evidence import Repository
from scraper.schema.loading import Loading
from scraper.schema.record import Record

_CODE_NAME = re.compile(r"(?<!en)(?<!de)(?<!uni)(?<!vo)cod(?:e(?!c)|ing)|(?<![a-z])(?:dev(?!il|ice|$)|swe(?![a-z]))")
# Not `code`, which the Hub takes for a language, and many general models list among theirs.
_CODE_TAGS = ("coding", "coder", "code-generation", "code-instruct", "agentic-coding", "coding-agent")
_BY_TEMPLATE = ("chat_template", "conversational", "tool_calling", "reasoning")


def describe_abilities(
    sources: Sources, found: GgufFindings, loading: Loading
) -> tuple[dict[str, Any], dict[str, str]]:
    """The record's fields, and `provenance.reasons`."""
    template, findings = describe_chat(sources, loading)
    if modalities := find_modalities(sources, found):
        findings["input_modalities"] = modalities
    findings["tuned_for_code"] = _find_code_tuning(sources.repository)
    fields = {key: finding.value for key, finding in findings.items()}
    return fields | {"chat_template": template}, {key: finding.reason for key, finding in sorted(findings.items())}


def _find_code_tuning(repository: Repository) -> Finding:
    if _CODE_NAME.search(repository.id.rpartition("/")[2].lower()):
        return Finding(True, "its name says so")
    if tag := next((tag for tag in _CODE_TAGS if tag in repository.tags), None):
        return Finding(True, f"it is tagged {tag}")
    return Finding(False, "neither its name nor its tags say so")


def with_template_of_copies(record: Record, rows: Iterable[Repository]) -> Record:
    """The record with the template of the first of its `copies` that has one, in place of any that it had borrowed.

    `rows` are those of the copies that this run has seen. One that it has not still lends what it lent before.
    """
    own, seen = _without_borrowed(record), {key_of(row.id): row for row in rows}
    lender = record.chat_template.source if record.chat_template else None
    for copy in record.copies if _may_borrow(own) else ():
        row = seen.get(key_of(copy.id))
        if row is None and copy.id == lender:
            return record
        if row and row.template and row.is_gguf_only:
            findings = by_template(row.template, row.id, own.loading or Loading(), _findings_of(own))
            borrower = _borrow(own, as_stored(row.template, row.id), findings)
            return record if borrower == record else borrower
    return own


def with_borrowed_of(record: Record, last: Record) -> Record:
    """A record that was just made, with what the last one had borrowed. That stands until the copies are listed."""
    if not (last.provenance.borrowed and last.chat_template and _may_borrow(record)):
        return record
    findings = {key: each for key, each in _findings_of(last).items() if key in last.provenance.borrowed}
    return _borrow(record, last.chat_template, findings)


def with_template_of(record: Record, other: Record) -> Record:
    """The record with what the chat template of another record of the same model shows."""
    own, values = _without_borrowed(record), {key: getattr(other, key) for key in _BY_TEMPLATE}
    reasons = {key: each.reason for key, each in _findings_of(other).items() if key in values}
    reasons = dict(sorted(((own.provenance.reasons or {}) | reasons).items()))
    return own.model_copy(update=values | {"provenance": own.provenance.model_copy(update={"reasons": reasons})})


def _may_borrow(own: Record) -> bool:
    """A base model may not, and its `tool_calling` is false."""
    return own.provenance.reasons is not None and own.chat_template is None and own.tool_calling is None


def _findings_of(record: Record) -> dict[str, Finding]:
    return {key: Finding(getattr(record, key, None), why) for key, why in (record.provenance.reasons or {}).items()}


def _borrow(own: Record, template: ChatTemplate, findings: dict[str, Finding]) -> Record:
    known = _findings_of(own)
    values = {key: each.value for key, each in findings.items() if key not in known} | {"chat_template": template}
    reasons = {key: each.reason for key, each in sorted((findings | known).items())}
    provenance = own.provenance.model_copy(update={"reasons": reasons, "borrowed": sorted(values)})
    return own.model_copy(update=values | {"provenance": provenance})


def _without_borrowed(record: Record) -> Record:
    if not (borrowed := record.provenance.borrowed):
        return record
    reasons = {key: reason for key, reason in (record.provenance.reasons or {}).items() if key not in borrowed}
    provenance = record.provenance.model_copy(update={"reasons": reasons, "borrowed": []})
    defaults = {key: field.default for key, field in Record.model_fields.items() if key in borrowed}
    return record.model_copy(update=defaults | {"provenance": provenance})
