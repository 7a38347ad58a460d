"""The store: one way in through the journal, and the views that follow it."""

import threading
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec
from msgspec.structs import replace

from kgraph import calls
from kgraph.clock import Clock, parse_time
from kgraph.config import Settings
from kgraph.errors import Refused, Unavailable
from kgraph.kinds import installed
from kgraph.model import Edge, Embedder, Memory, Ref, from_plain, has_expired, show_edge, status_of
from kgraph.relations import Relation, Relations
from kgraph.store import catalog_tables, references, usage
from kgraph.store.catalog import Catalog, CatalogSnapshot
from kgraph.store.chain import Staged
from kgraph.store.changes import Head, JournalChange, decode
from kgraph.store.journal import Commit, Journal, Prepare
from kgraph.store.recent import Recent
from kgraph.store.successors import Successors
from kgraph.store.viewpoint import NOWHERE, Viewpoint
from kgraph.store.views import Follower, Moved, Snapshot, V

T = TypeVar("T")
_PROGRESS_STEP = 10_000
#: Up to this many changes of other processes are fetched once for all the views; more, by each view in pages.
_FETCHED_ONCE = 100_000


class Store:
    """What operations work on. Safe to use from any thread.

    With `until`, it is a read-only replay of the journal up to that change.
    """

    def __init__(
        self,
        folder: Path | None,
        settings: Settings,
        journal: Journal,
        clock: Clock,
        embedder: Embedder,
        *,
        keep_views: bool = True,
        until: int | None = None,
    ) -> None:
        self.folder, self.settings, self.journal, self.embedder = folder, settings, journal, embedder
        self.relations = Relations(installed("kgraph.relations", Relation) | (settings.relations or {}))
        self.read_only = until is not None
        #: Where views keep their files; None if they must live in memory.
        self.views = folder / "views" if folder and keep_views else None
        self.acknowledged = journal.head().number if until is None else until
        #: Set while the list of changes is out of reach, so that reads do not answer from a stale copy.
        self.outage: str | None = None
        self.closing = False
        #: Rises when the views are discarded. Whatever was cached under an earlier one may hold erased text.
        self.generation = 0
        self.followers: dict[str, Follower[Any]] = {}
        #: Gives what the caller's checkout makes of the graph.
        self.viewpoint: Callable[[], Viewpoint] = lambda: NOWHERE
        self._clock = clock
        self.eager: list[Follower[Any]] = []
        self._listeners: list[Callable[[Commit], None]] = []
        self._recent = Recent()
        self.writer = threading.RLock()
        #: Held while a large write is drafted. Until it is committed, other writes take their ids from `ids_from` on.
        self.drafting = threading.Lock()
        self.ids_from: int | None = None
        self._news = threading.Condition()
        self.catalog_follower = Follower(
            self, Catalog, self.views and self.views / "catalog", catalog_tables.SIGNATURE, None
        )
        self.catalog_follower.remove_copy()  # A kill may have left one.
        self.followers["catalog"] = self.catalog_follower
        self._succession = threading.Lock()
        self._successors = Successors(self.catalog, self.now())
        self._successors_in: object = None
        limit = 0 if self.read_only else settings.usage_limit
        self.usage = usage.UsageLog(folder and folder / usage.FILE_NAME, journal.codec, limit)

    def now(self) -> datetime:
        return parse_time(self._clock(), "clock")

    # Reading

    @property
    def catalog(self) -> Catalog:
        return self.catalog_follower.current()

    def resolve(self, ref: Ref, namespace: str | None = None, *, expired: bool = False) -> Memory:
        """The memory that a reference means, as stored. Only with `expired` is an expired one found."""
        now = self.now()
        if memory := references.lookup(self.catalog, ref, namespace, now, expired=expired):
            return memory
        raise references.not_found(self.catalog, ref, namespace, now)

    def successor(self, memory: str, at: datetime) -> Memory | None:
        """What stands in a superseded memory's place, at the end of its line of successors."""
        if memory not in (known := self.catalog).successions:
            return None
        absent = self.viewpoint().absent
        state = (known, self.catalog_follower.position, absent)
        with self._succession:
            if self._successors_in != state or not self._successors.hold_at(at):
                self._successors_in, self._successors = state, Successors(known, at, absent)
            return self._successors.of(memory)

    def show(self, memory: Memory, at: datetime | None = None) -> Memory:
        """A memory as callers see it: with its status and its successor at `at`, and emptied if it has expired."""
        if memory.expires_at and has_expired(memory, self.now()):
            memory = replace(memory, value="", tags=[], metadata={}, expired=True)
        if memory.metadata and (status := status_of(memory)):
            memory = replace(memory, status=status)
        if memory.id in self.catalog.successions and (
            successor := self.successor(memory.id, at or self.now())
        ):
            memory = replace(memory, superseded_by=successor.key)
        return self.viewpoint().show(memory)

    def memories(self, ids: Sequence[str], at: datetime | None = None) -> list[Memory]:
        """Fill in the ids that a view gave, as callers see them."""
        return [self.show(memory, at) for memory in _in_order(self.catalog.by_id(Memory, ids), ids)]

    def edges(self, ids: Sequence[str], at: datetime) -> list[Edge]:
        return self.show_edges(_in_order(self.catalog.by_id(Edge, ids), ids), at)

    def show_edges(self, edges: Sequence[Edge], at: datetime) -> list[Edge]:
        names = self.catalog.names({end for edge in edges for end in (edge.source, edge.target)})
        for file, key in self.viewpoint().keys.items():
            if file in names:
                names[file] = (names[file][0], key)
        unknown, seen = ("", ""), self.catalog.shown_occurrences
        return [
            show_edge(
                edge, at, names.get(edge.source, unknown), names.get(edge.target, unknown), seen(edge.id)
            )
            for edge in edges
        ]

    def record_usage(
        self,
        kind: str,
        memories: Iterable[Memory] = (),
        *,
        edges: Iterable[Edge] = (),
        scope: str | None = None,
        data: Any = None,
    ) -> None:
        """Add to the usage log, which costs microseconds."""
        versions = [(memory.id, memory.version) for memory in memories]
        request, ids = calls.current().request, [edge.id for edge in edges]
        self.usage.record(
            usage.Usage(kind, self.now(), self.catalog_follower.position, request, scope, versions, ids, data)
        )

    # Writing

    def check_writable(self) -> None:
        if self.read_only:
            raise Refused(
                "This graph shows the past and cannot be changed. Write to the graph that `as_of` came from."
            )

    def commit(self, make: Callable[[Head, str], Commit], returns: Any) -> Any:
        """Commit what `make` makes of the journal's head and a request id. See `transaction.write`."""
        self.check_writable()
        call = calls.current()
        call.writes += 1
        request = f"{call.request}.{call.writes}"
        if request in call.replies:
            return _deliver(call.replies[request], returns, call)
        reply, followed = b"", False

        def prepare(head: Head, earlier: bytes | None) -> Commit:
            nonlocal reply, followed
            followed |= self._take_in(head.number)
            if earlier is not None:
                reply = earlier
                return Commit()
            made = make(head, request)
            reply = made.reply or b""
            return made if call.retryable or self.journal.shared else made._replace(reply=None)

        try:
            commit = self._append(request, prepare)
        finally:
            if followed:  # Not from `prepare`: a listener may wait for the locks that are held there.
                self._tell(Commit())
        call.replies[request] = reply
        if commit.staged:
            commit.staged.update_search()
        result = _deliver(reply, returns, call)
        self._tell(commit)
        return result

    def _append(self, request: str, prepare: Prepare) -> Commit:
        with self.writer:
            try:
                commit = self.journal.commit(request, prepare)
                if commit.staged:
                    self._adopt(commit.staged)
                # A retry that found its first attempt committed has followed those changes already.
                if commit.changes and commit.changes[-1].number > self.acknowledged:
                    self._recent.add(commit.changes)
                    self._publish(commit.changes[-1].number)
            except KeyboardInterrupt:
                if not self.journal.shared:  # If the write got in, the user's next look must show it.
                    self._acknowledge(self.journal.head().number)
                raise
        return commit

    def _adopt(self, staged: Staged) -> None:
        self._recent.clear()
        try:
            staged.adopt()
        except Exception as error:  # noqa: BLE001 (the write is committed, and the views can be rebuilt)
            calls.log.warning("The views are rebuilt after %s", type(error).__name__)
            self.discard_views()
        self.ids_from = None
        self._acknowledge(self.acknowledged + staged.changes)

    def follow(self, number: int) -> None:
        """Take in what other processes have appended to a shared journal, up to that change."""
        if number > self.acknowledged:
            with self.writer:
                followed = self._take_in(number)
            if followed:
                self._tell(Commit())

    def refresh(self) -> None:
        """Follow a shared journal to its end now. Hold no view's lock."""
        if self.journal.shared and not self.read_only:
            self.follow(self.journal.head().number)

    def _take_in(self, number: int) -> bool:
        if number <= self.acknowledged:
            return False
        if number - self.acknowledged <= _FETCHED_ONCE:
            self._recent.add(self.changes(self.acknowledged, number))
        self._publish(number)
        return True

    def _publish(self, number: int) -> None:
        try:
            for follower in (self.catalog_follower, *self.eager):
                if follower.loaded:
                    _catch_up_visibly(follower, number)
        except Exception as error:  # noqa: BLE001 (the write is committed; the next reader tries the view again)
            calls.log.warning("A view fell behind the journal with %s", type(error).__name__)
        finally:
            self._acknowledge(number)

    def _acknowledge(self, number: int) -> None:
        self._recent.trim()
        with self._news:
            self.acknowledged = number
            self._news.notify_all()

    def _tell(self, commit: Commit) -> None:
        for listener in self._listeners:
            try:
                try:
                    listener(commit)
                except Moved:  # A purge discarded the view that it was reading.
                    listener(commit)
            except Exception as error:  # noqa: BLE001 (nothing that follows a commit may fail it)
                calls.notice("index-behind", f"Stored, but not fully indexed yet: {error}", warning=True)

    # Following

    def changes(self, after: int, until: int) -> Sequence[JournalChange]:
        """The changes numbered in (after, until] that have not been erased."""
        if (found := self._recent.between(after, until)) is not None:
            return found
        return list(decode(self.journal.entries(after, until)))

    def fingerprint(self, number: int) -> str | None:
        """The hash of the block that holds a change."""
        blocks = list(self.journal.blocks(number - 1, number)) if number else []
        return blocks[0].head.hash.hex() if blocks else None

    def wait_for_change(self, after: int, timeout: float) -> None:
        with self._news:
            self._news.wait_for(lambda: self.acknowledged > after or self.closing, timeout)

    def begin_closing(self) -> None:
        """End the waits of calls in progress."""
        with self._news:
            self.closing = True
            self._news.notify_all()

    def follower(
        self,
        name: str,
        make: Callable[[Path | None], V],
        signature: str | None = None,
        *,
        eager: bool = False,
    ) -> Follower[V]:
        """Attach a view. Without a `signature` it lives in memory alone.

        Once open, an `eager` one takes in each write before it is acknowledged, so its readers never wait for an
        import. Any other catches up when it is read.
        """
        folder = self.views / name if self.views and signature else None
        follower = self.followers[name] = Follower(self, make, folder, signature or "", self._snapshot)
        if eager:
            self.eager = [*self.eager, follower]
        return follower

    def _snapshot(self) -> tuple[int, Snapshot]:
        known = self.catalog
        return self.catalog_follower.position, CatalogSnapshot(known)

    def on_commit(self, listener: Callable[[Commit], None]) -> None:
        """Call this in the writer's thread before it replies; with an empty commit for other processes' writes."""
        self._listeners = [*self._listeners, listener]

    def discard_views(self) -> None:
        """Drop every view, in memory and on disk. Each is rebuilt from the journal when next needed."""
        with self.writer:
            self._recent.clear()
            for follower in list(self.followers.values()):
                follower.discard()
            self.generation += 1

    def check_reachable(self) -> None:
        if self.outage:
            raise Unavailable(self.outage)

    def replay(self, until: int, time: datetime) -> Self:
        """What this store held after that change, with its clock stopped at `time`."""
        return type(self)(None, self.settings, self.journal, lambda: time, self.embedder, until=until)

    def abandon(self) -> None:
        """Write no more views: the folder has gone, and another store may stand in its place."""
        self.views = None
        for follower in list(self.followers.values()):
            follower.files = None

    def close(self) -> None:
        with self.writer:
            for follower in reversed(list(self.followers.values())):
                follower.close()
            self.usage.close()
            if not self.read_only:
                self.journal.close()


def _deliver(reply: bytes, returns: Any, call: calls.Call) -> Any:
    """Decoding also gives the caller records of its own, which share no list with those that the views hold."""
    result, notices = msgspec.json.decode(reply, type=tuple[msgspec.Raw, list[calls.Event]])
    for event in notices:
        call.listener(event)
    if returns == Memory | Edge:
        return from_plain(msgspec.json.decode(result), returns)
    return msgspec.json.decode(result, type=returns)


def _catch_up_visibly(follower: Follower[Any], number: int) -> None:
    start = follower.position
    for position in range(start + _PROGRESS_STEP, number, _PROGRESS_STEP):
        follower.catch_up(position)
        calls.progress("Indexing", position - start, number - start)
    follower.catch_up(number)


def _in_order(found: dict[str, T], ids: Sequence[str]) -> list[T]:
    try:
        return [found[each] for each in ids]
    except KeyError:
        raise Moved from None
