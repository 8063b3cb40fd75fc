"""Brings one repository's entry in the ledger up to date, with no request where its listing is enough."""

from scraper.common.errors import InvalidTokenError
from scraper.common.ids import key_of
from scraper.common.text import printable
from scraper.lookup.examine import Examination, Examiner
from scraper.lookup.fingerprint import with_listed_relatives
from scraper.records.derive import Derived, Rejection
from scraper.refresh.ledger import Ledger
from scraper.refresh.request import Request
from scraper.refresh.selection import Selection, headline_count, skip_of
from scraper.refresh.standing import (
    as_unconfirmed,
    changed,
    is_current,
    is_locked,
    is_shipped,
    was_read_with_access,
    why_worse,
    with_listing,
)
from scraper.schema.evidence import Repository
from scraper.schema.record import Record
from scraper.schema.skips import Skip


class Updater:
    def __init__(
        self,
        examiner: Examiner,
        ledger: Ledger,
        request: Request,
        selection: Selection,
        *,
        has_token: bool,
        saw_all_listings: bool,
    ) -> None:
        self._examiner = examiner
        self._ledger = ledger
        self._request = request
        self._selection = selection
        self._has_token = has_token
        self._saw_all_listings = saw_all_listings
        self.settled = 0  # repositories with a definite outcome
        self.failures: dict[str, str] = {}
        self.postponed: list[Repository] = []  # not tried in full, because the Hub seemed to be down

    def settle_from_listing(self, repository: Repository) -> bool:
        """Update the ledger without a request if that can be done, and say whether it could."""
        last = self._ledger.counted(repository.id)
        if self._ledger.exclusion_of(repository.id):
            pass
        elif repository.disabled:
            self._ledger.skip(skip_of(repository, "disabled", "the Hub has disabled the repository"), repository)
        elif last is None and (rejection := self._selection.reject_by_listing(repository)):
            self._ledger.skip(rejection, repository)
        elif self._request.full or not self._let_stand(repository, last):
            return False
        self.settled += 1
        return True

    async def update(self, repository: Repository) -> None:
        last = self._ledger.counted(repository.id)
        verify = self._request.verify_weights or bool(last and last.provenance.verified)
        self.failures.pop(repository.id, None)
        try:
            examination = await self._examiner.examine(repository, "weights" if verify else "usual")
        except InvalidTokenError:
            raise
        except Exception as error:  # a fault of ours on one model must not cost all the others their week
            self._fail(repository, f"model-census failed on it with {type(error).__name__}; please report this")
            return
        if any(gap.cause == "postponed" for gap in examination.evidence.gaps()):
            self.postponed.append(repository)
        verdict = self._judge(examination, last)
        # Incomplete evidence can give a model its first record, but can neither replace one nor rule one out.
        if not examination.failure or (isinstance(verdict, Record) and not last):
            self._enter(verdict, examination, last)
            self.settled += 1
        if examination.failure:
            self._fail(repository, examination.failure)

    def _let_stand(self, repository: Repository, last: Record | None) -> bool:
        """Keep the last run's record or skip, if reading the repository again could not change it."""
        listed, skip = self._examiner.listed, self._ledger.skips.get(key_of(repository.id))
        was_locked = is_locked(last) if last else skip and skip.locked
        if was_locked and (self._has_token or repository.gated is False):
            return False
        consulted = with_listed_relatives(repository, listed) if was_locked else [repository]
        if last:
            wants_more = self._request.verify_weights and not last.provenance.verified
            if wants_more or not is_current(last.provenance, consulted, listed.get(key_of(last.base_model or ""))):
                return False
            self._ledger.keep(changed(with_listing(last, repository), stale=None))
            return True
        if not skip or not is_current(skip, consulted) or self._request.verify_weights:
            return False
        reason = self._selection.reject_by_size(skip.id, skip.parameters) if skip.code == "size" else skip.reason
        if reason:
            self._ledger.skip(skip.model_copy(update={"reason": reason}), repository)
        return bool(reason)

    def _judge(self, examination: Examination, last: Record | None) -> Record | Skip:
        evidence, outcome = examination.evidence, examination.outcome
        if isinstance(outcome, Rejection):
            return skip_of(evidence.repository, outcome.code, outcome.reason)
        if last and (reason := why_worse(outcome.record, last, evidence, saw_all_listings=self._saw_all_listings)):
            return skip_of(evidence.repository, "no_size", reason)
        parameters = headline_count(outcome.record)
        if (self._request.prune or not last) and (
            reason := self._selection.reject_by_size(outcome.record.id, parameters)
        ):
            return skip_of(evidence.repository, "size", reason).model_copy(update={"parameters": parameters})
        return outcome.record

    def _enter(self, verdict: Record | Skip, examination: Examination, last: Record | None) -> None:
        evidence, outcome = examination.evidence, examination.outcome
        key, repository = key_of(verdict.id), evidence.repository
        if isinstance(verdict, Record):
            self._ledger.put(verdict)
            return
        if last and verdict.code == "size":
            self._ledger.remove(key, f"pruned: {verdict.reason}")
            last = None
        elif last and verdict.code == "not_a_language_model" and is_shipped(last, repository):
            self._ledger.remove(key, verdict.reason)
            last = None
        # A verdict that may rest on the last record is reached anew on every run.
        made = {} if last else self._examiner.fingerprints(evidence)
        self._ledger.skip(verdict.model_copy(update={**made, "locked": evidence.is_locked}), repository)
        if last and evidence.is_locked and not was_read_with_access(last):
            new = outcome.record if isinstance(outcome, Derived) and last.revision is None else None
            self._ledger.records[key] = as_unconfirmed(with_listing(last, repository), new)
        elif last and is_shipped(last, repository):  # no run has read it better, so none has fallen behind
            self._ledger.records[key] = changed(self._ledger.records[key], stale=None)

    def _fail(self, repository: Repository, reason: str) -> None:
        self.failures[repository.id] = printable(reason)
        self._ledger.keep_stale(key_of(repository.id), reason, repository)
