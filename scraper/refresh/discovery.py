"""Which repositories a run covers, and what became of recorded ones that the listings no longer show."""

from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import product

from scraper.common.errors import CensusError, FetchError, NotFoundError, OutageError
from scraper.common.ids import is_model_id, key_of, publisher_of
from scraper.fetch.cached_hub import CachedHub
from scraper.fetch.folder import Folders
from scraper.fetch.retries import TransientError
from scraper.fetch.source import Source
from scraper.fetch.tasks import for_each
from scraper.lookup.fingerprint import logic_fingerprint
from scraper.refresh.ledger import Ledger
from scraper.refresh.popular import ORDERS, TASKS, is_popular
from scraper.refresh.request import Request
from scraper.schema.evidence import Repository
from scraper.schema.record import Record

OTHER_PUBLISHERS = "other publishers"
EMPTY_LISTING = "it came back empty, as it does when the name is misspelt"


@dataclass
class Discovery:
    """The first four go by `key_of` an id. The others hold the id as it was asked for."""

    repositories: dict[str, Repository] = field(default_factory=dict)
    named: set[str] = field(default_factory=set)  # asked for one by one, so the settings' filters pass them
    asked_for: frozenset[str] = frozenset()  # the same, as the settings and flags spell them, before any rename
    listed_copies: dict[str, Repository] = field(default_factory=dict)  # all that the `quantizers` accounts hold
    renamed: dict[str, str] = field(default_factory=dict)  # to the key of the present id
    gone: set[str] = field(default_factory=set)
    unreachable: dict[str, FetchError] = field(default_factory=dict)
    failed_listings: dict[str, FetchError] = field(default_factory=dict)
    empty_listings: list[str] = field(default_factory=list)  # of publishers that never had a record
    listed_whole: set[str] = field(default_factory=set)  # publishers, in lower case
    bad_ids: dict[str, str] = field(default_factory=dict)  # of repositories that are left out for them, to the reason


async def discover_folders(folders: Folders, request: Request) -> Discovery:
    if not folders.ids:
        raise CensusError(f"{request.from_dir} holds no <publisher>/<name>/ folders; check the path.")
    found = Discovery()
    for model_id in [*filter(request.covers, folders.ids), *request.models]:
        await _look_up(folders, found, model_id, named=True)
    found.bad_ids = {model_id: reason for model_id, reason in folders.bad_ids.items() if request.covers(model_id)}
    for author in request.authors:
        if key_of(author) not in map(publisher_of, folders.ids):
            found.failed_listings[author] = FetchError("no folder has that name")
    return found


async def discover_on_hub(hub: CachedHub, request: Request, ledger: Ledger, unrecorded: list[str]) -> Discovery:
    """`unrecorded` are further ids to account for, as if they had records."""
    asked_for = frozenset(map(key_of, [*request.settings.pinned, *request.models]))
    found = Discovery(named=set(asked_for), asked_for=asked_for)
    at_once = request.settings.concurrency
    publishers = {publisher.lower() for publisher in request.publishers}
    # A named model of a listed publisher costs no request of its own if the listing shows it.
    deferred = [model_id for model_id in request.named if publisher_of(model_id) in publishers]
    jobs: list[Callable[[], Awaitable[None]]] = [
        *(partial(_look_up, hub, found, name, named=True) for name in request.named if name not in deferred),
        *(partial(_list, hub, found, publisher) for publisher in request.publishers),
    ]
    await for_each(jobs, lambda job: job(), at_once=at_once)
    missing_popular = await _add_popular(hub, found, request, ledger) if request.settings.popular else []
    recorded_ids = [*(record.id for record in ledger.on_hub()), *unrecorded]
    _doubt_empty_listings(found, set(map(publisher_of, recorded_ids)))

    failures = [*found.failed_listings.values(), *found.unreachable.values()]
    if found.repositories or found.gone or any(error.status for error in failures):
        vanished = [model_id for model_id in recorded_ids if publisher_of(model_id) in found.listed_whole]
        unseen = {
            key_of(name): name
            for name in [*vanished, *missing_popular, *deferred]
            if key_of(name) not in found.repositories
        }
        await for_each(
            unseen.values(), lambda name: _look_up(hub, found, name, named=key_of(name) in found.named), at_once=at_once
        )
    await _believe_bare_absences(hub, found)
    if found.repositories and not request.is_narrowed:
        former_ids = _possible_former_ids(found, ledger, publishers, unrecorded)
        await for_each(former_ids, partial(_trace, hub, found), at_once=at_once)
    return found


async def _add_popular(hub: CachedHub, found: Discovery, request: Request, ledger: Ledger) -> list[str]:
    """Returns the ids of the models that were once popular, and that no listing shows now."""
    ledger.popular |= {key for key, repository in found.repositories.items() if is_popular(repository)}
    if request.is_narrowed:
        return []
    listed_apart, at_once = set(map(key_of, [*request.publishers, *request.quantizers])), request.settings.concurrency

    async def list_leading(query: tuple[str, str]) -> None:
        try:
            repositories = await hub.list_leading(*query)
        except FetchError as error:
            found.failed_listings[OTHER_PUBLISHERS] = error
            return
        for each in repositories:
            is_candidate = is_model_id(each.id) and not each.private and publisher_of(each.id) not in listed_apart
            if is_candidate and is_popular(each):
                found.repositories[key_of(each.id)] = each
                ledger.popular.add(key_of(each.id))

    def missing(records: dict[str, Record]) -> list[str]:
        unseen = (ledger.popular & records.keys()) - found.repositories.keys()
        publishers = set(map(key_of, request.publishers))
        return sorted(records[key].id for key in unseen if publisher_of(key) not in publishers)

    async def list_former(publisher: str) -> None:
        """One request serves all its models, and only a listing has prices. If it fails, each is asked for by name."""
        with suppress(FetchError):
            async for each in hub.list_models(publisher):
                if key_of(each.id) in ledger.popular and not each.private:
                    found.repositories[key_of(each.id)] = each

    await for_each(product(TASKS, ORDERS), list_leading, at_once=at_once)
    # One that was private or excluded for a while comes back too.
    former = missing(ledger.absent | ledger.records)
    await for_each({name.partition("/")[0] for name in former}, list_former, at_once=at_once)
    return missing(ledger.records)


async def _list(hub: CachedHub, found: Discovery, publisher: str) -> None:
    is_empty = True
    try:
        async for repository in hub.list_models(publisher):
            # A token's owner sees private repositories, whose very names must stay out of a public file.
            if repository.private:
                continue
            if is_model_id(repository.id):
                found.repositories[key_of(repository.id)] = repository
                is_empty = False
            else:
                found.bad_ids[repository.id] = "its id is not one that can safely be put in a request"
    except FetchError as error:
        found.failed_listings[publisher] = error
    else:
        found.listed_whole.add(publisher.lower())
        found.empty_listings += [publisher] if is_empty else []


def _doubt_empty_listings(found: Discovery, recorded_publishers: set[str]) -> None:
    """An empty listing is no proof of deletion. It is a failure if there is anything to lose, or nothing else."""
    for publisher in list(found.empty_listings):
        if publisher.lower() in recorded_publishers or not found.repositories:
            found.empty_listings.remove(publisher)
            found.listed_whole.discard(publisher.lower())
            found.failed_listings[publisher] = FetchError(EMPTY_LISTING, status=200)


def _possible_former_ids(found: Discovery, ledger: Ledger, publishers: set[str], unrecorded: list[str]) -> list[str]:
    """Ids that no listing accounts for, but under which we may know a listed model."""
    marks = _marks_of(found.repositories.values())
    dates = dict.fromkeys(unrecorded) | {record.id: record.created_at for record in ledger.on_hub()}
    former = {
        key_of(name): name
        for name, created_at in dates.items()
        if publisher_of(name) not in publishers and marks & {created_at, name.partition("/")[2]}
    }
    newcomers = [repository for key, repository in found.repositories.items() if not _is_known(key, ledger)]
    # A model can be renamed while it is private.
    new_marks = _marks_of(newcomers)
    for key, absent in ledger.absent.items():
        if new_marks & {absent.created_at, absent.id.partition("/")[2]}:
            former[key] = absent.id
    for key, override in ledger.overrides.items():
        # A record that an entry added has had its look-up, unless that failed, or its model was not yet to be seen.
        record = ledger.records.get(key)
        if record is None or (record.huggingface_url is None and (record.stale or newcomers)):
            former[key] = (record or ledger.skips.get(key) or ledger.absent.get(key) or override).id
    asked = set(map(key_of, [*found.repositories, *found.renamed, *found.gone, *found.unreachable]))
    failed = set(map(str.lower, found.failed_listings))
    return [name for key, name in former.items() if key not in asked and publisher_of(key) not in failed]


def _marks_of(repositories: Iterable[Repository]) -> set[str]:
    """A repository that is renamed keeps its date, and one that moves to another publisher usually its name too."""
    return {mark for each in repositories for mark in (each.created_at, each.id.partition("/")[2]) if mark}


def _is_known(key: str, ledger: Ledger) -> bool:
    """Whether a run of this version has dealt with the repository."""
    record = ledger.records.get(key)
    return key in ledger.skips or (record is not None and record.provenance.logic == logic_fingerprint())


async def _trace(hub: CachedHub, found: Discovery, model_id: str) -> None:
    """Note a rename to a model that the run covers. The id itself is not the run's business."""
    try:
        key = key_of((await hub.look_up(model_id)).id)
    except FetchError as error:
        if isinstance(error, TransientError | OutageError):
            found.unreachable[model_id] = error
    else:
        if key in found.repositories:
            found.renamed[model_id] = key


async def _look_up(source: Source, found: Discovery, model_id: str, *, named: bool) -> None:
    try:
        repository = await source.look_up(model_id)
    except FetchError as error:
        if isinstance(error, NotFoundError) and error.code == "RepoNotFound":
            found.gone.add(model_id)
        else:
            found.unreachable[model_id] = error
        return
    key = key_of(repository.id)
    # Only a token shows a private repository's present name, so that very name must have been asked for.
    if repository.private and key not in found.asked_for:
        found.gone.add(model_id)
        return
    found.repositories[key] = repository
    if named:
        found.named.add(key)
    if key != key_of(model_id):
        found.renamed[model_id] = key


async def _believe_bare_absences(hub: CachedHub, found: Discovery) -> None:
    """A 401 or 404 with no error code means "gone" only from a server that does answer for a model that exists."""
    absent = {model_id for model_id, error in found.unreachable.items() if isinstance(error, NotFoundError)}
    if not absent or not found.repositories:
        return
    try:
        await hub.look_up(next(iter(found.repositories.values())).id)
    except FetchError:
        return
    found.gone |= absent
    found.unreachable = {name: error for name, error in found.unreachable.items() if name not in absent}
