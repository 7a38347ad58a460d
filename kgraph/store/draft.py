"""A large write, drafted beside the store so that small ones go on meanwhile, and still committed whole or not at all.

A draft works on its own copy of the catalogue. It spills its changes into that copy, and into batches that wait in a
spool. Its commit chains those batches onto the journal, and puts the copy in the catalogue's place. If a write that
came between has touched the same records, it is drafted again.
"""

import contextlib
import sqlite3
from array import array
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import repeat
from typing import Any, TypeVar, cast

from kgraph import calls
from kgraph.errors import Unavailable
from kgraph.model import Edge, Memory, Stored, is_mention, number
from kgraph.spool import Piece, Spool
from kgraph.store import batches, occurrence_notes, unembedded
from kgraph.store.chain import Staged
from kgraph.store.changes import ORDERS, Embedding, Head, JournalChange
from kgraph.store.journal import Commit
from kgraph.store.sqlite_journal import SqliteJournal
from kgraph.store.store import Store
from kgraph.store.transaction import Transaction, run, write
from kgraph.store.views import Delta

T = TypeVar("T")
#: A write is drafted if it has this many rows, and one for every so many changes that the store has. Copying the
#: catalogue takes about as long as writing that many.
DRAFT_FROM, _CHANGES_PER_ROW = 2_000, 300
#: After this many drafts were overtaken, the next one makes other writers wait.
_ATTEMPTS = 2
#: Writes that come between take their ids from this many below the draft's, so that later records have greater ones.
_IDS_LEFT = 1 << 22
_INDEXED_AT_ONCE, _PACKED_BEHIND = 2_000, 4
#: A `batches.Packed` with its body in the spool.
_Batch = tuple[int, bytes, Piece]


class _Overtaken(Exception):
    pass


class Draft(Transaction):
    """Close it, whether or not it was committed."""

    spills = True

    def __init__(self, store: Store, journal: SqliteJournal) -> None:
        self._journal, self._spool = journal, Spool()
        journal.drop_staged()
        with store.writer:
            self._folder = store.catalog_follower.folder_for_copy()
            super().__init__(store, journal.head(), "draft", store.catalog.copy(self._folder))
            store.ids_from = self._last_number
        self._start = self._head.number
        self._last_number = self._below = self._last_number + _IDS_LEFT
        self._batches: list[_Batch] = []
        #: Another thread packs them, mostly while this one is inside SQLite.
        self._packer, self._packing = ThreadPoolExecutor(1), deque[Future[list[_Batch]]]()
        #: The ids of the stored records that it has changed, and the vectors that it has for stored memories.
        self._touched: set[str] = set()
        self._new_vectors: list[Embedding] = []
        #: For the search indexes: the numbers of the memories that it has put, and those that it has deleted.
        self._put, self._deleted = array("q"), list[Memory]()
        self._is_unembedded = False
        self._reply = b""

    def spill(self, new: Sequence[Stored] = ()) -> None:
        numbers = range(self.position + 1, self.position + 1 + len(new))
        changes = [*self.changes, *map(JournalChange, numbers, repeat(self.now), repeat(self.request), new)]
        self._packing.append(self._packer.submit(self._pack, changes))
        if len(self._packing) > _PACKED_BEHIND:
            self._batches += self._packing.popleft().result()
        delta = Delta.of(changes)
        self.catalog.apply(delta)
        self._touched.update(each.record.id for each in self.changes if not self._is_own(each.record.id))
        self._put.extend(number(memory.id) for memory in delta.memories)
        self._deleted += delta.deleted_memories
        self._is_unembedded = self._is_unembedded or self._lacks_vectors(delta.memories)
        self._new_vectors += [each for each in self.embeddings if not self._is_own(each.memory)]
        self._journal.stage([each for each in self.embeddings if self._is_own(each.memory)], self._below)
        self._head = self._head._replace(number=self._head.number + len(changes))
        self._forget()

    def _pack(self, changes: list[JournalChange]) -> list[_Batch]:
        packed = batches.pack(changes, self._journal.codec)
        return [(count, digest, self._spool.put(body)) for count, digest, body in packed]

    def _lacks_vectors(self, memories: list[Memory]) -> bool:
        given = {each.memory for each in self.embeddings}
        wanting = [each for each in memories if each.id not in given and not is_mention(each)]
        return len(wanting) > len(unembedded.in_spans(self.catalog, wanting))

    def adding_edges(self, count: int) -> contextlib.AbstractContextManager[None]:
        if count < self.catalog.total(Edge):
            return contextlib.nullcontext()
        return self.catalog.without_edge_indexes()

    def _is_own(self, record_id: str) -> bool:
        return number(record_id) > self._below

    def _wrote(self, *records: Stored | None) -> bool:
        return any(each.id in self._touched or self._is_own(each.id) for each in records if each)

    def _has_deleted(self, memories: Sequence[str]) -> bool:
        return any(each in self._touched and not self.catalog.memory(each) for each in memories)

    def _clashes(self, change: JournalChange) -> bool:
        """Whether another write's change and this draft cannot both stand."""
        record, known = change.record, self.catalog
        if self._wrote(record):
            return True
        if isinstance(record, Memory):
            if change.deleted and self._wrote(*known.edges_of(record.id), *known.notes_about(record.id)):
                return True
            return self._wrote(*known.named(record.key))
        if isinstance(record, Edge):
            rivals = [
                known.edge(record.source, record.relation, record.target),
                *known.occurrence_notes(record.id),
            ]
            if record.relation == "supersedes":  # Together they could close a circle.
                rivals += [edge for edges in known.successions.values() for edge in edges]
            return self._wrote(*rivals) or self._has_deleted([record.source, record.target])
        if record.topic in ORDERS:
            return True
        if any(occurrence_notes.edge_of(each) in self._touched for each in occurrence_notes.among([record])):
            return True
        return self._wrote(known.note(record.topic, record.name)) or self._has_deleted(record.memories)

    def finish(self, work: Callable[[Transaction], object]) -> None:
        self._reply = run(self, work)
        self.spill()
        self.catalog.save()
        self._batches += [batch for packing in self._packing for batch in packing.result()]

    def commit(self, last: Callable[[Transaction], None], head: Head, request: str) -> Commit:
        """Hold the writer's lock. Raises `_Overtaken`."""
        count = self._head.number - self._start
        between = self.store.changes(self._start, head.number)
        if len(between) < head.number - self._start or any(map(self._clashes, between)):
            raise _Overtaken
        self.catalog.apply(Delta.of(between))
        self._head = head._replace(number=head.number + count)
        ending = Transaction(self.store, self._head, request, self.catalog)
        if count:
            last(ending)
        packed = (batches.Packed(changes, digest, piece.read()) for changes, digest, piece in self._batches)
        staged = Staged(
            count,
            packed,
            ending.now,
            request,
            self._is_unembedded,
            self.adopt,
            self.update_search,
        )
        return Commit(ending.changes, self._new_vectors, self._reply, staged if count else None)

    def adopt(self) -> None:
        position = self._head.number
        for follower in self.store.eager:
            follower.skip(self.store.acknowledged, position)
        self.store.catalog_follower.adopt(self.catalog, self._folder, position)

    def update_search(self) -> None:
        for follower in self.store.eager:
            follower.make_up(self._deltas())

    def _deltas(self) -> Iterator[Callable[[], Delta]]:
        def current(numbers: Sequence[int]) -> Delta:
            return Delta(self.store.catalog.numbered(numbers), [], [], [], [], [])

        def deleted() -> Delta:
            back = self.store.catalog.by_id(Memory, [each.id for each in self._deleted])
            return Delta([], [], [], [each for each in self._deleted if each.id not in back], [], [])

        yield deleted
        for start in range(0, len(self._put), _INDEXED_AT_ONCE):
            yield partial(current, self._put[start : start + _INDEXED_AT_ONCE].tolist())
            calls.progress("Indexing", min(start + _INDEXED_AT_ONCE, len(self._put)), len(self._put))

    def close(self) -> None:
        self.store.ids_from = None
        self._packer.shutdown(cancel_futures=True)
        self._spool.close()
        for follower in self.store.eager:
            follower.discard_if_lacking()
        if not self.store.catalog_follower.holds(self.catalog):
            self.catalog.close()
        with contextlib.suppress(Unavailable):  # The next draft or the next opening tries again.
            self._journal.drop_staged()


def _journal_to_draft_for(store: Store, rows: int) -> SqliteJournal | None:
    """On a shared journal, the graph itself has to be written under the lock."""
    is_large = rows >= max(DRAFT_FROM, store.acknowledged // _CHANGES_PER_ROW) and not store.read_only
    return store.journal if is_large and isinstance(store.journal, SqliteJournal) else None


@contextlib.contextmanager
def _one_at_a_time(store: Store) -> Iterator[None]:
    with store.drafting:
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            raise Unavailable(
                f"Cannot write in {store.folder}: {error}. The disk may be full. Nothing of this call was stored, "
                "and earlier writes are safe. Make room and try again."
            ) from error
        finally:
            store.catalog_follower.remove_copy()


@contextlib.contextmanager
def trial(store: Store, rows: int) -> Iterator[Transaction]:
    """A transaction for about so many rows, which is never committed."""
    if journal := _journal_to_draft_for(store, rows):
        with _one_at_a_time(store), contextlib.closing(Draft(store, journal)) as draft:
            yield draft
    else:
        yield Transaction(store, store.journal.head(), "trial")


def write_rows(
    store: Store,
    rows: int,
    work: Callable[[Transaction], T],
    last: Callable[[Transaction], None],
    returns: Any,
) -> T:
    """Like `write`, for work on about so many rows. If it changes anything, `last` follows, at the commit's time."""

    def whole(tx: Transaction) -> T:
        result = work(tx)
        if tx.changes:
            last(tx)
        return result

    journal = _journal_to_draft_for(store, rows)
    if not journal:
        return write(store, whole, returns)
    with _one_at_a_time(store), contextlib.ExitStack() as drafts:

        def drafted() -> Draft:
            drafts.close()
            draft = drafts.enter_context(contextlib.closing(Draft(store, journal)))
            draft.finish(work)
            return draft

        for _ in range(_ATTEMPTS):
            try:
                return cast(T, store.commit(partial(drafted().commit, last), returns))
            except _Overtaken:
                calls.current().writes -= (
                    1  # A retry of this call must find the commit under the same request id.
                )
        return cast(T, store.commit(lambda head, request: drafted().commit(last, head, request), returns))
