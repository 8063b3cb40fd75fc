"""What a model can do, as a record's keys and the reason for each."""

import re
from collections.abc import Iterable
from typing import Any

from scraper.records.chat import as_stored, by_template, describe_chat
from scraper.records.findings import Finding
from scraper.records.gguf import GgufFindings
from scraper.records.modalities import find_modalities
from scraper.records.sources import Sources
from scraper.schema.evidence import Repository
from scraper.schema.loading import Loading
from scraper.schema.record import Record

_CODE_NAME = re.compile(r"(?<!en)(?<!de)(?<!uni)(?<!vo)cod(?:e(?!c)|ing)|(?<![a-z])(?:dev(?!il)|swe(?![a-z]))")
# Not `code`, which the Hub takes for a language, and many general models list among theirs.
_CODE_TAGS = ("coding", "coder", "code-generation", "code-instruct", "agentic-coding", "coding-agent")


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
    """The record, with what it lacks for want of a chat template taken from the first of its copies that has one.

    `rows` are the listing's rows of its `copies`, in their order. What it borrowed before comes off first.
    """
    own = _without_borrowed(record)
    is_lacking = own.chat_template is None and own.tool_calling is None  # a base model's is false
    copy = next((row for row in rows if row.is_gguf_only and row.template), None) if is_lacking else None
    if copy is None or copy.template is None:
        return own
    reasons = own.provenance.reasons or {}
    known = {key: Finding(getattr(own, key), reason) for key, reason in reasons.items()}
    shown = by_template(copy.template, copy.id, own.loading or Loading(), known)
    findings = {key: each for key, each in shown.items() if key not in known}
    reasons = dict(sorted((reasons | {key: finding.reason for key, finding in findings.items()}).items()))
    values = {key: finding.value for key, finding in findings.items()}
    values["chat_template"] = as_stored(copy.template, copy.id)
    provenance = own.provenance.model_copy(update={"reasons": reasons, "borrowed": sorted(values)})
    borrower = own.model_copy(update=values | {"provenance": provenance})
    return record if borrower == record else borrower


def _without_borrowed(record: Record) -> Record:
    if not (borrowed := record.provenance.borrowed):
        return record
    reasons = {key: reason for key, reason in (record.provenance.reasons or {}).items() if key not in borrowed}
    provenance = record.provenance.model_copy(update={"reasons": reasons, "borrowed": []})
    defaults = {key: Record.model_fields[key].default for key in borrowed}
    return record.model_copy(update=defaults | {"provenance": provenance})
