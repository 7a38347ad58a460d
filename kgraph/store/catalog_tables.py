"""The catalogue's SQLite tables: keeping them up with the journal, and the SQL that its queries are made of."""

import sqlite3
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec

from kgraph.clock import micros
from kgraph.model import Edge, Gap, Memory, Note, number
from kgraph.store import files, occurrence_notes
from kgraph.store.catalog_rows import EDGE_JSON, MEMORY_JSON, edge_rows, memory_rows
from kgraph.store.views import Delta, Moved, View

SIGNATURE = "catalog 8"
#: What follows the last slash of a key.
FILE_NAME = "substr(key, length(rtrim(key, replace(key, '/', ''))) + 1)"
_SETTINGS = """
PRAGMA page_size = 16384; PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -48000;
"""
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS memories (
    n INTEGER PRIMARY KEY, namespace TEXT, key TEXT, kind TEXT, tier TEXT, session TEXT, mention INTEGER,
    occurred INTEGER, created INTEGER, expires INTEGER, bytes INTEGER, updated INTEGER, agent TEXT, source TEXT,
    facets TEXT, rest TEXT, digest BLOB, UNIQUE (key, namespace)
);
-- It holds what filters and orders read, so that a list is found and counted without reading the records.
CREATE INDEX IF NOT EXISTS memories_by_namespace ON memories (
    namespace, kind, tier, mention, occurred, expires, updated, agent, key, facets
);
CREATE INDEX IF NOT EXISTS memories_by_session ON memories (session) WHERE session IS NOT NULL;
CREATE INDEX IF NOT EXISTS memories_by_expiry ON memories (expires) WHERE expires IS NOT NULL;
CREATE INDEX IF NOT EXISTS memories_mentioned ON memories (n) WHERE mention;
CREATE INDEX IF NOT EXISTS entities_by_key ON memories (key) WHERE kind = 'entity';
CREATE INDEX IF NOT EXISTS paths_by_name ON memories ({FILE_NAME}) WHERE instr(key, '/');
CREATE TABLE IF NOT EXISTS tags (tag TEXT, n INTEGER, PRIMARY KEY (tag, n)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS tags_by_memory ON tags (n);
CREATE TABLE IF NOT EXISTS deleted (n INTEGER PRIMARY KEY, namespace TEXT, key TEXT);
CREATE INDEX IF NOT EXISTS deleted_by_key ON deleted (key);
CREATE TABLE IF NOT EXISTS edges (
    n INTEGER PRIMARY KEY, source INTEGER, target INTEGER, other_relation TEXT, confidence TEXT, reinforced INTEGER,
    rest TEXT, relation TEXT AS (coalesce(other_relation, 'caused'))
);
CREATE TABLE IF NOT EXISTS notes (n INTEGER PRIMARY KEY, topic TEXT, name TEXT, record TEXT, UNIQUE (topic, name));
CREATE TABLE IF NOT EXISTS subjects (memory INTEGER, note INTEGER, PRIMARY KEY (memory, note)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS subjects_by_note ON subjects (note);
CREATE TABLE IF NOT EXISTS occurrences (n INTEGER PRIMARY KEY, edge TEXT, time TEXT, evidence TEXT, at INTEGER);
CREATE INDEX IF NOT EXISTS occurrences_in_order ON occurrences (edge, at);
CREATE INDEX IF NOT EXISTS occurrences_by_time ON occurrences (edge, time);
CREATE INDEX IF NOT EXISTS occurrences_by_evidence ON occurrences (edge, evidence);
CREATE TABLE IF NOT EXISTS counter (last INTEGER);
"""
#: Whether a memory may be a document that is keyed by its path.
IS_NOTE = "kind != 'entity' AND instr(key, '/') AND NOT instr(key, '#')"
#: Whether an edge may have gaps.
HAS_GAPS = """instr(rest, '"gaps":[{')"""
#: Made once the journal has been replayed: sorting is much quicker than inserting at random places.
_LATE_INDEXES = f"""
CREATE INDEX IF NOT EXISTS notes_by_file ON memories (lower({FILE_NAME})) WHERE {IS_NOTE};
CREATE INDEX IF NOT EXISTS edges_by_source ON edges (source, target);
CREATE INDEX IF NOT EXISTS edges_by_target ON edges (target);
CREATE INDEX IF NOT EXISTS successions ON edges (n) WHERE relation = 'supersedes';
CREATE INDEX IF NOT EXISTS edges_with_gaps ON edges (n) WHERE {HAS_GAPS};
CREATE INDEX IF NOT EXISTS anchors ON edges (n) WHERE relation = 'anchored-to';
"""
AMONG = "IN (SELECT value FROM json_each(?))"
_PAGE = 2_000
_ID = attrgetter("id")
#: JSON is read for a view in pages of about this size.
_PAGE_BYTES = 8 << 20
DECODERS: dict[type, msgspec.json.Decoder[Any]] = {
    Memory: msgspec.json.Decoder(list[Memory]),
    Edge: msgspec.json.Decoder(list[Edge]),
    Note: msgspec.json.Decoder(list[Note]),
}
_TABLES = {Memory: "memories", Edge: "edges", Note: "notes"}
_JSON = {Memory: MEMORY_JSON, Edge: EDGE_JSON, Note: "record"}
R = TypeVar("R", Memory, Edge, Note)


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def json_numbers(ids: Iterable[str]) -> str:
    return as_json([number(each) for each in ids])


class Tables(View):
    def __init__(self, folder: Path | None, original: sqlite3.Connection | None = None) -> None:
        self._lock = threading.RLock()
        self._db = sqlite3.connect(folder / "catalog.db" if folder else ":memory:", check_same_thread=False)
        self._db.executescript(_SETTINGS)
        if original:
            original.backup(self._db)
        self._db.executescript(_SCHEMA)
        #: The greatest number that any id has ever had.
        self.last_number: int = self._rows("SELECT coalesce(max(last), 0) FROM counter")[0][0]
        self._relations: frozenset[str] | None = None
        #: The `supersedes` edges, by the id of the memory that they replace.
        self.successions: dict[str, list[Edge]] = {}
        self._apply_successions(self._select(Edge, "relation = 'supersedes'"), [])
        #: The gaps of the edges that have any, by their numbers.
        self.gaps: dict[int, list[Gap]] = {}
        self._apply_gaps(self._select(Edge, HAS_GAPS), [])
        #: How many occurrences are stored as notes, for the edges that have any.
        self.occurrence_counts: dict[str, int] = dict(
            self._rows("SELECT edge, count(*) FROM occurrences GROUP BY edge")
        )

    def ready(self) -> None:
        with self._lock:
            self._db.executescript(_LATE_INDEXES)

    def copy(self, folder: Path | None) -> Self:
        with self._lock:
            self.save()
            return type(self)(folder, self._db)

    @contextmanager
    def without_edge_indexes(self) -> Iterator[None]:
        self._db.executescript("DROP INDEX edges_by_source; DROP INDEX edges_by_target")
        yield
        self.ready()

    def apply(self, delta: Delta) -> None:
        with self._lock:
            self._apply_memories(delta.memories, delta.deleted_memories)
            self._apply_edges(delta.edges, delta.deleted_edges)
            self._apply_notes(delta.notes, delta.deleted_notes)
            newest = (
                max(map(_ID, part)) for part in delta if part
            )  # Ids of one kind sort as their numbers do.
            self.last_number = max([self.last_number, *map(number, newest)])

    def _apply_memories(self, put: list[Memory], deleted: list[Memory]) -> None:
        if not put and not deleted:
            return
        touched = json_numbers(memory.id for memory in (*put, *deleted))
        for table in ("memories", "tags", "deleted"):
            self._db.execute(f"DELETE FROM {table} WHERE n {AMONG}", (touched,))
        files.insert(
            self._db, "deleted", [(number(memory.id), memory.namespace, memory.key) for memory in deleted]
        )
        files.insert(self._db, "memories", memory_rows(put))
        files.insert(self._db, "tags", [(tag, number(memory.id)) for memory in put for tag in memory.tags])

    def _apply_edges(self, put: list[Edge], deleted: list[Edge]) -> None:
        self._db.executemany("DELETE FROM edges WHERE n = ?", [(number(edge.id),) for edge in deleted])
        files.insert(self._db, "edges", edge_rows(put))
        self._apply_successions(put, deleted)
        self._apply_gaps(put, deleted)
        if self._relations is not None:
            self._relations |= {edge.relation for edge in put}

    def _apply_successions(self, put: list[Edge], deleted: list[Edge]) -> None:
        touched = {edge.id: edge.target for edge in (*put, *deleted) if edge.relation == "supersedes"}
        if not touched:
            return
        successions = dict(self.successions)  # Readers hold no lock.
        for target in set(touched.values()):
            if kept := [edge for edge in successions.pop(target, ()) if edge.id not in touched]:
                successions[target] = kept
        for edge in put:
            if edge.id in touched:
                successions.setdefault(edge.target, []).append(edge)
        self.successions = successions

    def _apply_gaps(self, put: list[Edge], deleted: list[Edge]) -> None:
        new = {number(edge.id): edge.gaps for edge in put if edge.gaps}
        if self.gaps or new:
            touched = {number(edge.id) for edge in (*put, *deleted)}
            if new or self.gaps.keys() & touched:  # Readers hold no lock.
                self.gaps = {n: gaps for n, gaps in self.gaps.items() if n not in touched} | new

    def _apply_notes(self, put: list[Note], deleted: list[Note]) -> None:
        if not put and not deleted:
            return
        touched = [(number(note.id),) for note in (*put, *deleted)]
        self._db.executemany("DELETE FROM notes WHERE n = ?", touched)
        self._db.executemany("DELETE FROM subjects WHERE note = ?", touched)
        files.insert(
            self._db, "notes", [(number(note.id), note.topic, note.name, as_json(note)) for note in put]
        )
        files.insert(
            self._db,
            "subjects",
            [(number(memory), number(note.id)) for note in put for memory in note.memories],
        )
        self._apply_occurrences(occurrence_notes.among(put), occurrence_notes.among(deleted))

    def _apply_occurrences(self, put: list[Note], deleted: list[Note]) -> None:
        if not put and not deleted:
            return
        touched = json_numbers(note.id for note in (*put, *deleted))
        gained = Counter(map(occurrence_notes.edge_of, put))
        gained.subtract(
            edge for (edge,) in self._rows(f"SELECT edge FROM occurrences WHERE n {AMONG}", touched)
        )
        self._db.execute(f"DELETE FROM occurrences WHERE n {AMONG}", (touched,))
        rows = [
            (number(note.id), *note.name.split(), micros(occurrence_notes.from_note(note).occurred_at))
            for note in put
        ]
        files.insert(self._db, "occurrences", rows)
        for edge, change in gained.items():
            self.occurrence_counts[edge] = self.occurrence_counts.get(edge, 0) + change
            if not self.occurrence_counts[edge]:
                del self.occurrence_counts[edge]

    def shrink(self) -> bool:
        with self._lock:
            self._db.executescript("VACUUM")
        return True

    def save(self) -> None:
        """The only commit. In between, the file changes only when the cache overflows."""
        with self._lock:
            self._db.execute(
                "INSERT OR REPLACE INTO counter (rowid, last) VALUES (1, ?)", (self.last_number,)
            )
            self._db.commit()

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def _rows(self, query: str, *parameters: object) -> list[Any]:
        """Use plain `?` placeholders: early releases of Python 3.12 warn of numbered ones."""
        with self._lock:
            try:
                return self._db.execute(query, parameters).fetchall()
            except sqlite3.ProgrammingError as error:
                if "closed" not in str(error):
                    raise
                raise Moved from error

    def _select(self, kind: type[R], where: str, *parameters: object, limit: int | None = None) -> list[R]:
        """The records that match a condition on their table, by rising id."""
        with self._lock:
            return self._records(kind, self._numbers(kind, where, *parameters, limit=limit))

    def _records(self, kind: type[R], numbers: list[int]) -> list[R]:
        found: list[R] = []
        # One row per page: each row fetched would give up the GIL, and wait for it while an import runs.
        rows = f"SELECT {_JSON[kind]} AS record FROM {_TABLES[kind]} WHERE n {AMONG} ORDER BY n"
        query = f"SELECT group_concat(record) FROM ({rows})"
        for start in range(0, len(numbers), 500):
            found += DECODERS[kind].decode(
                f"[{self._rows(query, as_json(numbers[start : start + 500]))[0][0]}]"
            )
        return found

    def _numbers(
        self,
        kind: type[R],
        where: str,
        *parameters: object,
        limit: int | None = None,
        offset: int = 0,
        order: str = "n",
    ) -> list[int]:
        """Like `_select`, but only the numbers of the ids."""
        rows = f"SELECT n FROM {_TABLES[kind]} WHERE {where} ORDER BY {order} LIMIT ? OFFSET ?"
        ((text,),) = self._rows(
            f"SELECT json_group_array(n) FROM ({rows})", *parameters, -1 if limit is None else limit, offset
        )
        return msgspec.json.decode(text, type=list[int])

    def _few(self, kind: type[R], where: str, *parameters: object) -> list[R]:
        """`_select` in one query, for a look-up that can only match a handful."""
        if not self.last_number:  # A first import looks up each of its keys several times.
            return []
        query = f"SELECT group_concat({_JSON[kind]}) FROM {_TABLES[kind]} WHERE {where}"
        ((text,),) = self._rows(query, *parameters)
        return DECODERS[kind].decode(f"[{text}]") if text else []

    def _one(self, kind: type[R], where: str, *parameters: object) -> R | None:
        return next(iter(self._few(kind, where, *parameters)), None)

    def _pages(self, kind: type[R], where: str = "1", *parameters: object) -> Iterator[list[R]]:
        """Like `_select`, but letting others use the catalogue between pages."""
        last = -1
        while page := self._select(kind, f"n > ? AND {where}", last, *parameters, limit=_PAGE):
            last = number(page[-1].id)
            yield page

    def lines(self, kind: type[R]) -> Iterator[bytes]:
        """Every record as it is kept, in pages of JSON with one on each line."""
        page = f"SELECT n, {_JSON[kind]} AS record FROM {_TABLES[kind]} WHERE n > ? ORDER BY n LIMIT ?"
        query = f"SELECT max(n), CAST(group_concat(record, char(10)) AS BLOB) FROM ({page})"
        last, count = -1, 500
        while (row := self._rows(query, last, count)[0])[1]:
            last, count = row[0], min(20_000, 2 * count, 1 + count * _PAGE_BYTES // len(row[1]))
            yield row[1]

    def _count(self, kind: type[R], where: str = "1", *parameters: object) -> int:
        return int(self._rows(f"SELECT count(*) FROM {_TABLES[kind]} WHERE {where}", *parameters)[0][0])
