"""The one way from evidence to a record."""

from dataclasses import dataclass, replace

from scraper.common.errors import BadInputError, NotALanguageModelError
from scraper.records.build import HOW_TO_GET_ACCESS, build_record
from scraper.records.gated import borrow_shapes
from scraper.records.gguf import Base, GgufFindings, examine_gguf
from scraper.records.headline import pick_headline, pick_reference
from scraper.records.reading import MoreNeededError, base_in
from scraper.records.relevance import NO_TASK_OR_CONFIG, is_known_generator, why_irrelevant
from scraper.records.sources import Sources
from scraper.schema.architecture import Architecture
from scraper.schema.evidence import CONFIG_FILES, Evidence, Needs, Unread
from scraper.schema.gguf import Inherited
from scraper.schema.record import Record
from scraper.schema.skips import SkipCode

GATED_REASON = f"it is gated; {HOW_TO_GET_ACCESS}"


@dataclass(frozen=True)
class Derived:
    record: Record
    architecture: Architecture | None


@dataclass(frozen=True)
class Rejection:
    code: SkipCode
    reason: str


def derive(evidence: Evidence) -> Derived | Rejection | Needs:
    """The best record that the evidence allows, or why it allows none, or else what to add to it first."""
    try:
        return _derive(Sources(evidence))
    except MoreNeededError as stop:
        return stop.needs
    except NotALanguageModelError as error:
        return Rejection("not_a_language_model", str(error))
    except BadInputError as error:
        return Rejection("bad_input", str(error))


def _derive(sources: Sources) -> Derived | Rejection:
    evidence, repository = sources.evidence, sources.repository
    if sources.config_file is None:
        for answer in map(evidence.files.get, CONFIG_FILES):
            if isinstance(answer, Unread) and answer.is_failure:
                return Rejection("no_size", answer.reason)
        if not is_known_generator(repository):
            is_locked = evidence.is_locked
            return (
                Rejection("no_size", GATED_REASON)
                if is_locked
                else Rejection("not_a_language_model", NO_TASK_OR_CONFIG)
            )
    if repository.is_gguf_only:
        found = examine_gguf(sources, lambda: _base_of(sources))
    elif evidence.is_locked and (borrowed := borrow_shapes(sources, _shapes_of)):
        found = GgufFindings(sources.gguf_files, shapes_from=borrowed[0], architecture=borrowed[1])
    else:
        found = GgufFindings(sources.gguf_files, architecture=sources.architecture, uncounted=sources.uncounted)
    record = build_record(sources, found)
    # A folder was put there on purpose, so even a lone active figure is worth its record.
    if record.parameters_billion is None and not (record.counts.stated and repository.origin == "folder"):
        lack = f"{found.uncounted or 'it has no config'}, and there is no size in its card or weights"
        return Rejection("no_size", GATED_REASON if evidence.is_locked else lack)
    return Derived(record, found.architecture)


def _shapes_of(evidence: Evidence) -> Architecture | None:
    outcome = derive(evidence)
    return outcome.architecture if isinstance(outcome, Derived) else None


def _base_of(sources: Sources) -> Base | None:
    """The model that GGUF files are said to be converted from, as far as it can be read."""
    base_id, relation = sources.base_model
    if base_id is None or relation not in ("quantized", "finetune"):
        return None
    evidence = base_in(sources.evidence, base_id)
    if evidence is None or why_irrelevant(evidence.repository) or not isinstance(base := derive(evidence), Derived):
        return None
    reference, headline = pick_reference(base.record.counts), pick_headline(base.record.counts)
    if reference is None or headline is None or reference.approximate:
        return None
    shapes = replace(base.architecture, encoders=()) if base.architecture else None
    total = shapes.parameters if shapes and shapes.exact else reference.total
    count = Inherited(id=base.record.id, total=total, active=headline.active and min(headline.active, total))
    return Base(count, shapes)
