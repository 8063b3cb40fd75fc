"""Feeding `derive` what it asks for, until it has an answer. Every command's record is made here."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace

from scraper.common.ids import key_of
from scraper.fetch.gather import attempt, with_files, with_headers, with_tree
from scraper.fetch.source import Source
from scraper.fetch.tasks import stepping_aside
from scraper.lookup.fingerprint import listing_fingerprint, logic_fingerprint, with_listed_relatives
from scraper.records.derive import Derived, Rejection, derive
from scraper.schema.evidence import CARD_FILE, Depth, Evidence, Needs, Repository, Unread


@dataclass(frozen=True)
class Examination:
    evidence: Evidence
    outcome: Derived | Rejection

    @property
    def failure(self) -> str | None:
        """Why the evidence is incomplete, if it is. The tree is missed only where it gives GGUF variants."""
        gaps = self.evidence.gaps(with_tree=self.evidence.repository.has_gguf)
        return next((gap.reason for gap in gaps if gap.is_failure), None)

    @property
    def lacks_only_its_base(self) -> bool:
        """Whether the model's own files were read, and gave its shapes."""
        has_shapes = isinstance(self.outcome, Derived) and self.outcome.architecture is not None
        return has_shapes and not replace(self, evidence=replace(self.evidence, base=None)).failure


class Examiner:
    def __init__(self, source: Source, listed: Mapping[str, Repository]) -> None:
        """`listed` holds, by `key_of` their id, the repositories that need no request to look up."""
        self._source = source
        self.listed = listed
        self._looked_up: dict[str, Repository | Unread] = {}

    async def examine(self, repository: Repository, depth: Depth) -> Examination:
        return await self._complete(Evidence(await self._without_private_bases(repository), depth=depth))

    def fingerprints(self, evidence: Evidence) -> dict[str, str | None]:
        repository = self.listed.get(key_of(evidence.repository.id), evidence.repository)
        consulted = with_listed_relatives(repository, self.listed) if evidence.is_locked else [repository]
        consulted += [evidence.base.repository] if isinstance(evidence.base, Evidence) else []
        listing = listing_fingerprint(*consulted) if _is_repeatable(evidence) else None
        return {"logic": logic_fingerprint(), "listing": listing}

    async def _complete(self, evidence: Evidence) -> Examination:
        while isinstance(outcome := derive(evidence), Needs):
            if outcome.base:
                evidence = replace(evidence, base=await self._examine_base(outcome.base))
            elif name := outcome.open_relative:
                relatives = {**evidence.open_relatives, name: await self._examine_open_relative(name)}
                evidence = replace(evidence, open_relatives=relatives)
            elif outcome.tree:
                async with stepping_aside() if evidence.repository.origin == "hub" else nullcontext():
                    evidence = await with_tree(self._source, evidence)
            elif outcome.headers:
                evidence = await with_headers(self._source, evidence, outcome.headers)
            else:
                evidence = await with_files(self._source, evidence, outcome.files)
        if isinstance(outcome, Derived):
            provenance = outcome.record.provenance.model_copy(update=self.fingerprints(evidence))
            outcome = replace(outcome, record=outcome.record.model_copy(update={"provenance": provenance}))
        return Examination(evidence, outcome)

    async def _without_private_bases(self, repository: Repository) -> Repository:
        """To a token's owner, the Hub may give the present name of a base model that has been made private."""
        if not self._source.has_token:
            return repository
        written = set(map(key_of, repository.tagged_bases))
        public = [
            base_id
            for base_id in repository.base_ids
            if key_of(base_id) in written or isinstance(await self._find_public(base_id), Repository)
        ]
        return replace(repository, base_ids=tuple(public))

    async def _examine_base(self, base_id: str) -> Evidence | Unread:
        base = await self._find_public(base_id)
        return base if isinstance(base, Unread) else (await self.examine(base, "shapes")).evidence

    async def _examine_open_relative(self, model_id: str) -> Evidence | Unread:
        found = await self._find_public(model_id)
        if isinstance(found, Unread):
            return found
        # GGUF files give their shapes only through a header, or through the very model that is gated.
        depth: Depth = "usual" if found.is_gguf_only else "shapes"
        return (await self._complete(Evidence(found, depth=depth, base=Unread("locked", "it is gated")))).evidence

    async def _find_public(self, model_id: str) -> Repository | Unread:
        key = key_of(model_id)
        found = self.listed.get(key) or self._looked_up.get(key)
        if found is None:
            found = await attempt(self._source.look_up(model_id), optional=True)
            if not (isinstance(found, Unread) and found.is_failure):
                self._looked_up[key] = found
        return Unread("absent", "it is private") if isinstance(found, Repository) and found.private else found


def _is_repeatable(evidence: Evidence) -> bool:
    """Whether the same listing would lead to the same evidence. Access is the one thing that is tried apart."""
    causes = {gap.cause for gap in evidence.gaps()}
    lacks_only_access = evidence.is_locked and causes == {"locked"}
    has_card = not isinstance(evidence.files.get(CARD_FILE), Unread)
    base = evidence.base
    has_steady_base = base is None or (isinstance(base, Evidence) and not any(base.gaps()))
    return has_steady_base and (not causes or (lacks_only_access and has_card))
