"""The view that searches read: the table, the keywords and the vectors, kept in step by row."""

import io
import threading
import zlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from kgraph.clock import micros
from kgraph.index import table
from kgraph.index.calibration import Calibration, Scale
from kgraph.index.columns import Columns, Floats, Mask, Rows
from kgraph.index.compression import METHODS
from kgraph.index.keywords import Keywords, Matches, average_length
from kgraph.index.search_filter import SearchFilter
from kgraph.index.table import FilterTable
from kgraph.index.vectors import Vectors
from kgraph.model import Memory, bounds, is_mention
from kgraph.store import unembedded
from kgraph.store.changes import Embedding, not_embedded, stamp
from kgraph.store.store import Store
from kgraph.store.views import Delta, Snapshot, View

T = TypeVar("T")
_TABLE = "table.npz.z"
_REMEMBERED = 256
#: Links fade, so even without a write an answer is kept for no longer than this many microseconds.
_FRESH_FOR = 60_000_000
_LEARN_FROM, _LEARN_UNTIL = 300, 8_000


def kept_embeddings(store: Store, memories: Sequence[Memory]) -> dict[str, Embedding]:
    """What the journal has for these texts, by memory id: vectors, or else the mark that none are wanted."""
    journal, ids = store.journal, [memory.id for memory in memories]
    held = journal.embedded(ids) if ids else set()
    wanted = [(memory.id, stamp(store.embedder.name, memory)) for memory in memories if memory.id in held]
    found = {each.memory: each for each in journal.embeddings(wanted)}
    rest = [memory for memory in memories if memory.id not in found]
    marks = [not_embedded(memory)[:2] for memory in rest if memory.id in held]
    found |= {each.memory: each for each in journal.embeddings(marks)}
    return found | {each: Embedding(each, "", b"") for each in unembedded.in_spans(store.catalog, rest)}


class SearchView(View):
    """Hold `lock` to read it. Everything derived from users' text is kept here, so it goes when the view does."""

    batch = 500
    is_quick_to_load = False

    def __init__(self, store: Store, folder: Path | None) -> None:
        self._store, self._folder = store, folder
        self.lock = threading.RLock()
        #: The vectors of recent queries; None for one that the model cannot read.
        self.queries: dict[str, Floats | None] = {}
        #: `Indexes` sets it before it gives out a vector to search with.
        self.calibration = Calibration()
        #: Whether the journal may hold vectors for any of the waiting rows.
        self.unchecked = True
        self._answers: dict[Hashable, Any] = {}
        self._answers_hold = range(0)
        self._vectors: Vectors | None = None
        # A replay of the past may not write to the journal, so it has no originals to rescore with.
        self._compression = "f16" if store.read_only else store.settings.compression
        self._changed = not (folder and (folder / _TABLE).exists())
        if folder and not self._changed:
            self._restore(folder)
        else:
            self.table, self.keywords = FilterTable(Columns.of(table.TYPES)), Keywords({})

    def _restore(self, folder: Path) -> None:
        with np.load(io.BytesIO(zlib.decompress((folder / _TABLE).read_bytes()))) as saved:
            self.table = FilterTable(Columns(dict(saved)))
        postings = (folder / "keywords.bin").read_bytes()
        self.keywords = Keywords(msgspec.msgpack.decode(postings, type=dict[str, bytearray]))
        model, compression, width = msgspec.json.decode((folder / "vectors.json").read_bytes())
        if (model, compression) != (self._store.embedder.name, self._compression):
            columns, self._changed = self.table.columns, True
            columns["waiting"][:] = columns["alive"] & ~columns["mention"]
        elif width:
            self._vectors = Vectors.restore(folder, METHODS[compression], width, self._originals)

    def save(self) -> None:
        with self.lock:
            if self._vectors and self._folder:
                self._vectors.save_graph(self._folder)
            if self._changed and (folder := self._folder):
                self._changed = False
                self.table.order_sessions()
                arrays = io.BytesIO()
                np.savez(arrays, allow_pickle=False, **self.table.columns.arrays())
                (folder / _TABLE).write_bytes(zlib.compress(arrays.getbuffer(), 1))
                (folder / "keywords.bin").write_bytes(msgspec.msgpack.encode(self.keywords.postings))
                width = self._vectors and self._vectors.method.width
                made_by = [self._store.embedder.name, self._compression, width]
                (folder / "vectors.json").write_bytes(msgspec.json.encode(made_by))
                if self._vectors:
                    self._vectors.save(folder)
                else:
                    for name in ("vectors.npz", "graph.usearch"):
                        (folder / name).unlink(missing_ok=True)

    def close(self) -> None:
        with self.lock:
            self.queries.clear()
            self._answers.clear()

    # Following the journal

    def load(self, snapshot: Snapshot) -> None:
        for memories in snapshot.memories():
            self.apply(Delta(memories, [], [], [], [], []))
        self.unchecked = False

    def apply(self, delta: Delta) -> None:
        wanting = [memory for memory in delta.memories if not is_mention(memory)]
        kept = kept_embeddings(self._store, wanting)
        with self.lock:
            self._answers.clear()
            if delta.memories or delta.deleted_memories:
                self._changed = True
                for memory in delta.deleted_memories:
                    self.table.remove(memory)
                fresh = self.table.put(delta.memories)
                columns, rows = self.table.columns, [row for row, _ in fresh]
                columns["length"][rows] = self.keywords.add(rows, [memory for _, memory in fresh])
                columns["waiting"][rows] = ~columns["mention"][rows]
                if self._vectors:
                    self._vectors.make_room(len(columns))
                self.attach((memory, kept[memory.id]) for memory in wanting if memory.id in kept)

    def attach(self, embedded: Iterable[tuple[Memory, Embedding]], *, replace: bool = False) -> None:
        """Take in vectors, unless their text has changed since. Only with `replace` do they displace others."""
        with self.lock:
            rows, stamps, matrices = [], [], []
            for memory, embedding in embedded:
                if (row := self.table.row_with_text(memory)) is None:
                    continue
                self.table.columns["waiting"][row] = False
                self._changed = True
                if embedding.vectors:
                    vectors = self._vectors or self._start_vectors()
                    matrix = np.frombuffer(embedding.vectors, "<f4").reshape(-1, vectors.method.width)
                    if not vectors.rows["count"][row] or (replace and not vectors.holds(row, matrix)):
                        rows.append(row)
                        stamps.append(embedding.stamp)
                        matrices.append(matrix)
            if rows and self._vectors:
                self._vectors.add(rows, stamps, matrices)
                self._answers.clear()

    def _start_vectors(self) -> Vectors:
        self._vectors = Vectors(METHODS[self._compression](self._store.embedder.width, {}), self._originals)
        self._vectors.make_room(len(self.table.columns))
        return self._vectors

    def _originals(self, rows: Rows) -> dict[int, Floats]:
        with self.lock:
            assert self._vectors
            ids, width = self.table.ids(rows), self._vectors.method.width
            stamps = self._vectors.rows["stamp"][rows].astype(str).tolist()
        wanted = [pair for pair in zip(ids, stamps, strict=True) if pair[1]]
        kept = {
            each.memory: np.frombuffer(each.vectors, "<f4").reshape(-1, width)
            for each in self._store.journal.embeddings(wanted)
        }
        return {place: kept[memory] for place, memory in enumerate(ids) if memory in kept}

    def worn(self) -> bool:
        return len(self.table.columns) > 2 * len(self.table.rows) + 5_000

    def shrink(self) -> bool:
        """Linking the vectors anew takes long, so it is not rebuilt for a few dead rows."""
        return len(self.table.columns) <= 1.05 * len(self.table.rows)

    # Work for the background

    def enqueue(self, memories: Iterable[Memory]) -> None:
        with self.lock:
            rows = [row for memory in memories if (row := self.table.row_with_text(memory)) is not None]
            self.table.columns["waiting"][rows] = True
            self.table.backlog.reset()
            self._answers.clear()
            self._changed = self.unchecked = True

    def backlog(self, without: Iterable[str] = ()) -> int:
        with self.lock:
            waiting = self.table.columns["waiting"]
            rows = [row for each in without if (row := self.table.row(each)) is not None]
            return int(np.count_nonzero(waiting) - np.count_nonzero(waiting[rows]))

    def waiting(self, limit: int | None = None) -> list[str]:
        """The ids of the memories that lack their vectors, most urgent first."""
        with self.lock:
            return self.table.ids(self.table.backlog.first(limit))

    @property
    def untuned(self) -> bool:
        """Whether `tune` has work to do."""
        unlinked = bool(self._vectors and self._vectors.unlinked)
        return self._should_learn() or (unlinked and not self._store.read_only)

    def linked(self) -> tuple[int, int]:
        """How many vectors are in the graph, and how many there are."""
        vectors = self._vectors
        return (len(vectors.slots) - vectors.unlinked, len(vectors.slots)) if vectors else (0, 0)

    def _should_learn(self) -> bool:
        vectors = self._vectors
        if not vectors or not vectors.method.learns or vectors.learned_from >= _LEARN_UNTIL:
            return False
        return len(vectors.slots) >= max(_LEARN_FROM, 4 * vectors.learned_from)

    def tune(self) -> None:
        """Take one step towards faster or smaller vectors. Searches go on meanwhile."""
        assert self._vectors
        if self._should_learn():
            self._relearn(self._vectors)
        else:
            self._vectors.grow(self.lock)

    def _relearn(self, old: Vectors) -> None:
        with self.lock:
            seen, rows = len(old.slots), np.flatnonzero(self.table.columns["alive"] & (old.rows["count"] > 0))
        sample = list(self._originals(rows[:: len(rows) // _LEARN_UNTIL + 1]).values())
        if sum(map(len, sample)) < _LEARN_FROM:
            old.learned_from = seen // 2
            return
        points = np.concatenate(sample)
        state = old.method.learn(points[:: len(points) // (2 * _LEARN_UNTIL) + 1])
        new = Vectors(type(old.method)(old.method.width, state), self._originals)
        new.learned_from = seen
        for start in range(0, len(rows), 2_000):
            self._recode(old, new, rows[start : start + 2_000])
        with self.lock:
            self._recode(old, new, np.unique(old.slots["row"][seen:]))
            self._vectors, self._changed = new, True
            self._answers.clear()

    def _recode(self, old: Vectors, new: Vectors, rows: Rows) -> None:
        kept = self._originals(rows)
        rows = rows[list(kept)]
        with self.lock:
            new.make_room(len(self.table.columns))
            stamps = old.rows["stamp"][rows].astype(str).tolist()
        if kept:
            new.add(rows.tolist(), stamps, list(kept.values()))

    # Reading

    def remember(self, question: Hashable, now: datetime, work: Callable[[], T]) -> T:
        """The result of `work`, kept until a write, an expiry or a change of successors could alter it."""
        moment = micros(now)
        if not self._answers or moment not in self._answers_hold or len(self._answers) > _REMEMBERED:
            self._answers.clear()
            self._answers_hold = range(moment, self._next_event(moment))
            self._answers[None] = None
        if question not in self._answers:
            self._answers[question] = work()
        return self._answers[question]  # type: ignore[no-any-return]

    def _next_event(self, moment: int) -> int:
        expiries = self.table.columns["expires"]
        expiries = expiries[expiries < moment + _FRESH_FOR]
        edges = (edge for edges in self._store.catalog.successions.values() for edge in edges)
        times = [micros(time) for edge in edges for time in bounds(edge)]
        soonest = int(expiries.min(where=expiries > moment, initial=moment + _FRESH_FOR))
        return min([soonest, *(time for time in times if time > moment)])

    def visible(self, now: datetime) -> Mask:
        return self.remember("visible", now, lambda: self.table.visible(now))

    def placeholders(self, now: datetime) -> Rows:
        """The visible entities without text."""
        flags = self.table.columns["placeholder"]
        return self.remember("placeholders", now, lambda: np.flatnonzero(flags & self.visible(now)))

    def within(self, scope: SearchFilter, now: datetime) -> Mask:
        def work() -> Mask:
            mask = self.table.within(scope, self.visible(now))
            for tag in scope.tags:
                tagged = np.zeros(len(mask), bool)
                tagged[self.keywords.tagged(tag)] = True
                mask &= tagged
            return mask

        return self.remember(scope, now, work)

    def match(self, query: str, now: datetime) -> Matches:
        counted = self.within(SearchFilter(), now)
        lengths = self.table.columns["length"]
        average = self.remember("average length", now, lambda: average_length(lengths, counted))
        return self.keywords.match(query, counted, lengths, average)

    def nearest(self, query: Floats, count: int, allowed: Mask) -> tuple[Rows, Floats]:
        """The most similar rows that the model can read, best first."""
        if not self._vectors:
            return np.zeros(0, np.intp), np.zeros(0, np.float32)
        # Unreadable rows come near only by chance, so whatever lies behind many of them is no match either.
        for asked in (count, 4 * count, 16 * count):
            rows, cosines = self._vectors.nearest(query, asked, allowed)
            kept = np.flatnonzero(self.readable(rows))[:count]
            if len(kept) == count or len(rows) < asked:
                break
        return rows[kept], self.calibration.queries.similarity(cosines[kept])

    def similarity(self, query: Floats | None, rows: Rows, scale: Scale | None = None) -> Floats:
        """NaN where the query or the row has no vector, or the model cannot read the row."""
        if not self._vectors or query is None or not len(rows):
            return np.full(len(rows), np.nan, np.float32)
        found = (scale or self.calibration.queries).similarity(self._vectors.similarity(query, rows))
        found[~self.readable(rows)] = np.nan
        return found

    def readable(self, rows: Rows) -> Mask:
        return self.calibration.memories.readable(self.leading(rows))

    def leading(self, rows: Rows) -> Floats:
        """A vector for each row; zeros where it has none."""
        return self._vectors.leading(rows) if self._vectors else np.zeros((len(rows), 1), np.float32)

    def size(self) -> int:
        with self.lock:
            postings = self.keywords.postings
            keywords = sum(map(len, postings)) + sum(map(len, postings.values()))
            return keywords + (self._vectors.size() if self._vectors else 0)
