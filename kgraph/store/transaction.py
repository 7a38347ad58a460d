"""One write in the making: it sees its own changes, and is committed whole or not at all."""

import dataclasses
import random
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from typing import Any, TypeVar

import msgspec

from kgraph import calls
from kgraph.clock import micros
from kgraph.errors import InvalidInput
from kgraph.model import Edge, Memory, Note, Ref, Stored, is_placeholder, number, show_edge
from kgraph.store import references
from kgraph.store.catalog import Catalog
from kgraph.store.catalog_filters import EdgeFilter
from kgraph.store.changes import Embedding, Head, JournalChange, stamp
from kgraph.store.journal import Commit
from kgraph.store.occurrence_notes import OCCURRENCE
from kgraph.store.pending_occurrences import PendingOccurrences
from kgraph.store.store import Store

T = TypeVar("T")
R = TypeVar("R", bound=Stored)
_random = random.SystemRandom()


class Transaction:
    """Collects changes. The function given one may be run again, so it should have no other effects.

    It checks nothing but the graph's shape: `kgraph.memories` holds the rules for users' input.
    """

    #: Whether `spill` moves anything.
    spills = False

    def __init__(self, store: Store, head: Head, request: str, catalog: Catalog | None = None) -> None:
        self.store = store
        self.now = store.now()
        #: Work that needs to see all of the changes. `write` runs it last.
        self.before_commit: set[Callable[[Transaction], None]] = set()
        #: What it starts from. That of a draft also has what the draft has spilled.
        self.catalog = catalog or store.catalog
        self._head, self.request = head, request
        self._last_stored = self.catalog.last_number
        # Milliseconds, then 20 bits that start at random: ids rise, and two stores rarely share one.
        start = (max(0, micros(self.now)) // 1000 << 20) + _random.getrandbits(19)
        self._last_number = max(self._last_stored, store.ids_from or start % (1 << 62))
        self._forget()

    def _forget(self) -> None:
        self.changes: list[JournalChange] = []
        self.embeddings: list[Embedding] = []
        self._records: dict[str, Any] = {}
        self._keys: dict[str, dict[str, None]] = {}
        self._placeholders: dict[str, dict[str, None]] = {}
        self._files: dict[str, dict[str, None]] = {}
        self._names: dict[tuple[str, str], str] = {}
        self._triples: dict[tuple[str, str, str], str] = {}
        self._notes: dict[tuple[str, str], str] = {}
        self._attached: dict[str, list[str]] = {}
        #: The ids of the edges that stand, for the memories that `has_edges` was asked about.
        self._standing: dict[str, set[str]] = {}
        #: The catalogue's memories under the keys that are expected.
        self._expected: dict[str, list[Memory]] = {}
        self.occurrences = PendingOccurrences(self.catalog, self._records)

    def spill(self, new: Sequence[Stored] = ()) -> None:
        """Put these new records. A draft then moves all of its `changes` and `embeddings` out of memory."""
        for record in new:
            self.put(record)

    def adding_edges(self, count: int) -> AbstractContextManager[None]:
        """For a block that only spills so many new edges, and looks up none."""
        return nullcontext()

    def trial(self) -> "Transaction":
        """A transaction from the same starting point that is never committed, for a dry run."""
        return Transaction(self.store, self._head, self.request)

    def new_id(self, kind: type[Stored]) -> str:
        return self.new_ids(kind, 1)[0]

    def new_ids(self, kind: type[Stored], count: int) -> list[str]:
        letter, first = kind.__name__[0].lower(), self._last_number + 1
        self._last_number += count
        return [f"{letter}{n:016x}" for n in range(first, first + count)]

    def is_new(self, record_id: str) -> bool:
        return number(record_id) > self._last_stored

    def is_pending(self, record_id: str) -> bool:
        """Whether the catalogue cannot know of it."""
        return number(record_id) > self.catalog.last_number

    def expect(self, keys: Iterable[str]) -> None:
        """Look up all at once the keys that will be asked about next."""
        self._expected = self.catalog.all_named(keys)

    def _overlaid(self, stored: Sequence[R], ids: Sequence[str] | dict[str, None]) -> list[R]:
        if not ids and not (stored and self._records):
            return list(stored)
        records = {record.id: record for record in stored}
        merged = (self._records.get(each, records.get(each)) for each in {**records, **dict.fromkeys(ids)})
        return [record for record in merged if record is not None]

    def memory(self, wanted: str) -> Memory | None:
        return self._records[wanted] if wanted in self._records else self.catalog.memory(wanted)

    def named(self, key: str) -> list[Memory]:
        """The memories with this key in any namespace, expired or not."""
        stored = self._expected[key] if key in self._expected else self.catalog.named(key)
        return [memory for memory in self._overlaid(stored, self._keys.get(key, ())) if memory.key == key]

    def find(self, namespace: str, key: str) -> Memory | None:
        stored = self._expected.get(key)
        if stored is None:
            stored = [*filter(None, [self.catalog.find(namespace, key)])]
        mine = self._names.get((namespace, key))
        for each in self._overlaid(stored, [mine] if mine else ()):
            if each.namespace == namespace and each.key == key:
                return each
        return None

    def commits(self, prefix: str) -> list[Memory]:
        return self._overlaid(self.catalog.commits(prefix), ())

    def files(self, name: str) -> list[Memory]:
        return self._overlaid(self.catalog.files(name), self._files.get(name, ()))

    def entity_keys(self) -> set[str]:
        """Some may have been given up meanwhile."""
        return self.catalog.entity_keys().union(self._placeholders)

    def placeholder(self, key: str) -> Memory | None:
        """The entity that storing this key would fill in, in whichever namespace."""
        stored = self._expected[key] if key in self._expected else self.catalog.entities(key)
        for each in self._overlaid(stored, self._placeholders.get(key, ())):
            if each.key == key and is_placeholder(each):
                return each
        return None

    def lookup(self, ref: Ref, namespace: str | None = None, *, expired: bool = False) -> Memory | None:
        """The memory that a reference means. Only with `expired` is an expired one found."""
        return references.lookup(self, ref, namespace, self.now, expired=expired)

    def resolve(self, ref: Ref, namespace: str | None = None, *, expired: bool = False) -> Memory:
        if memory := self.lookup(ref, namespace, expired=expired):
            return memory
        raise references.not_found(self.catalog, ref, namespace, self.now)

    def edge(self, source: str, relation: str, target: str) -> Edge | None:
        if known := self._triples.get((source, relation, target)):
            return self._records[known]  # type: ignore[no-any-return]
        if self.is_pending(source) or self.is_pending(target):
            return None
        return self.catalog.edge(source, relation, target)

    def edge_with_id(self, wanted: str) -> Edge | None:
        found = self._overlaid([*self.catalog.by_id(Edge, [wanted]).values()], [wanted])
        return next(iter(found), None)

    def show(self, edge: Edge) -> Edge:
        source, target = (self.resolve(end, expired=True) for end in (edge.source, edge.target))
        names = (source.namespace, source.key), (target.namespace, target.key)
        return show_edge(edge, self.now, *names, self.occurrences.shown(edge.id))

    def edges_of(self, memory: str) -> list[Edge]:
        stored = [] if self.is_pending(memory) else self.catalog.edges_of(memory)
        return self._overlaid(stored, [each for each in self._attached.get(memory, ()) if each[0] == "e"])

    def has_edges(self, memory: str) -> bool:
        """Like `edges_of`, but cheap to ask of a hub after each of its edges is deleted."""
        if memory not in self._standing:
            stored = self.catalog.edge_ids(EdgeFilter(memory=memory))
            mine = [each for each in self._attached.get(memory, ()) if each[0] == "e"]
            ids = (*stored, *mine)
            self._standing[memory] = {each for each in ids if self._records.get(each, True)}
        return bool(self._standing[memory])

    def note(self, topic: str, name: str) -> Note | None:
        known = self._notes.get((topic, name))
        return self._records[known] if known else self.catalog.note(topic, name)

    def notes_about(self, memory: str) -> list[Note]:
        mine = [each for each in self._attached.get(memory, ()) if each[0] == "n"]
        return [
            note for note in self._overlaid(self.catalog.notes_about(memory), mine) if memory in note.memories
        ]

    def put(self, record: Stored, *, time: datetime | None = None) -> None:
        """Add a record or replace the one with its id. An edge's ends must exist and never change.

        `time` backdates the change.
        """
        self._record(record, deleted=False, time=time)

    def put_note(self, topic: str, name: str, data: Any = None, memories: Sequence[str] = ()) -> None:
        """Set a note, unless it is so already."""
        old = self.note(topic, name)
        note = Note(
            id=old.id if old else self.new_id(Note), topic=topic, name=name, data=data, memories=[*memories]
        )
        if note != old:
            self.put(note)

    @property
    def position(self) -> int:
        """The number of the last change so far."""
        return self._head.number + len(self.changes)

    def delete(self, record: Stored, *, time: datetime | None = None) -> None:
        """Delete a record; a memory takes its edges and notes along, and an edge its occurrences."""
        if isinstance(record, Memory):
            attached: list[Stored] = [*self.edges_of(record.id), *self.notes_about(record.id)]
            for each in attached:
                self._record(each, deleted=True, time=time)
        elif isinstance(record, Edge):
            for note in self.occurrences.notes(record.id):
                self._record(note, deleted=True, time=time)
        self._record(record, deleted=True, time=time)

    def _record(self, record: Stored, *, deleted: bool, time: datetime | None) -> None:
        ends: Sequence[str] = ()
        if isinstance(record, Edge):
            self._triples[record.source, record.relation, record.target] = record.id
            ends = (record.source, record.target)
            for standing in (self._standing[end] for end in ends if end in self._standing):
                (standing.discard if deleted else standing.add)(record.id)
        elif isinstance(record, Memory):
            self._keys.setdefault(record.key, {})[record.id] = None
            if not deleted:
                self._names[record.namespace, record.key] = record.id
            if is_placeholder(record):
                self._placeholders.setdefault(record.key, {})[record.id] = None
                if (record.source or "").startswith("git:"):
                    self._files.setdefault(record.key.rpartition("/")[2], {})[record.id] = None
        else:
            if record.topic == OCCURRENCE:
                existed = self.note(record.topic, record.name) is not None
                self.occurrences.track(record, (not deleted) - existed)
            self._notes[record.topic, record.name] = record.id
            ends = record.memories
        for end in ends:
            self._attached.setdefault(end, []).append(record.id)
        self._records[record.id] = None if deleted else record
        self._last_number = max(self._last_number, number(record.id))
        time = min(time, self.now) if time else self.now
        self.changes.append(JournalChange(self.position + 1, time, self.request, record, deleted))

    def supply_embedding(self, memory: Memory, vector: Sequence[float], field: str = "embedding") -> None:
        """Use the writer's own vector for this text of the memory."""
        import numpy as np

        embedder = self.store.embedder
        row = np.asarray(vector, dtype=np.float64)
        if row.shape != (embedder.width,):
            raise InvalidInput(
                f"{field}: this store's model, {embedder.name}, makes vectors of {embedder.width} numbers, "
                f"not {len(row)}."
            )
        largest = float(np.abs(row).max())
        if not 0 < largest < np.inf:
            raise InvalidInput(f"{field}: a vector must hold finite numbers that are not all zero.")
        row = row / largest
        unit = (row / np.linalg.norm(row)).astype("<f4")
        self.embeddings.append(Embedding(memory.id, stamp(embedder.name, memory), unit.tobytes()))


def write(store: Store, work: Callable[[Transaction], T], returns: Any) -> T:
    """Run `work` against everything committed, and commit what it did.

    `returns` is the type of its result, which is kept with the changes in case the caller has to ask again.
    """

    def prepare(head: Head, request: str) -> Commit:
        transaction = Transaction(store, head, request)
        reply = run(transaction, work)
        return Commit(transaction.changes, transaction.embeddings, reply)

    result: T = store.commit(prepare, returns)
    return result


def run(transaction: Transaction, work: Callable[[Transaction], object]) -> bytes:
    """Gives the reply: the result with the notices, which are held back because the work may never be committed."""
    call = calls.current()
    notices: list[calls.Event] = []

    def listen(event: calls.Event) -> None:
        (notices.append if "notice" in event else call.listener)(event)

    with calls.serving(dataclasses.replace(call, listener=listen)):
        result = work(transaction)
        while transaction.before_commit:
            transaction.before_commit.pop()(transaction)
        return msgspec.json.encode((result, notices))
