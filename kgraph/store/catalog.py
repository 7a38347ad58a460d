"""The catalogue: the current records by id and by key.

A look-up takes microseconds here and a millisecond in the graph database, so writes are validated against
this view, and results are filled in from it. It is the same on every back end.
"""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from datetime import datetime
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from kgraph.clock import micros
from kgraph.model import Edge, Memory, Note, is_mention, memory_id, number
from kgraph.store.views import Delta, Moved, View

SIGNATURE = "catalog 2"
_SCHEMA = """
PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA locking_mode = EXCLUSIVE;
PRAGMA temp_store = MEMORY; PRAGMA cache_size = -48000;
CREATE TABLE IF NOT EXISTS memories (
    n INTEGER PRIMARY KEY, namespace TEXT, key TEXT, kind TEXT, tier TEXT, session TEXT, mention INTEGER,
    occurred INTEGER, created INTEGER, expires INTEGER, bytes INTEGER, record TEXT, UNIQUE (key, namespace)
);
CREATE INDEX IF NOT EXISTS memories_by_namespace ON memories (namespace, kind, tier, mention, occurred, expires);
CREATE INDEX IF NOT EXISTS memories_by_session ON memories (session) WHERE session IS NOT NULL;
CREATE INDEX IF NOT EXISTS memories_by_expiry ON memories (expires) WHERE expires IS NOT NULL;
CREATE INDEX IF NOT EXISTS memories_mentioned ON memories (n) WHERE mention;
CREATE INDEX IF NOT EXISTS entities_by_key ON memories (key) WHERE kind = 'entity';
CREATE TABLE IF NOT EXISTS tags (tag TEXT, n INTEGER, PRIMARY KEY (tag, n)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS tags_by_memory ON tags (n);
CREATE TABLE IF NOT EXISTS deleted (n INTEGER PRIMARY KEY, namespace TEXT, key TEXT);
CREATE INDEX IF NOT EXISTS deleted_by_key ON deleted (key);
CREATE TABLE IF NOT EXISTS edges (n INTEGER PRIMARY KEY, source INTEGER, target INTEGER, relation TEXT, record TEXT);
CREATE TABLE IF NOT EXISTS notes (n INTEGER PRIMARY KEY, topic TEXT, name TEXT, record TEXT, UNIQUE (topic, name));
CREATE TABLE IF NOT EXISTS subjects (memory INTEGER, note INTEGER, PRIMARY KEY (memory, note)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS subjects_by_note ON subjects (note);
CREATE TABLE IF NOT EXISTS counter (last INTEGER);
"""
#: Made once the journal has been replayed: sorting is much quicker than inserting at random places.
_LATE_INDEXES = """
CREATE INDEX IF NOT EXISTS edges_by_source ON edges (source, target, relation);
CREATE INDEX IF NOT EXISTS edges_by_target ON edges (target);
CREATE INDEX IF NOT EXISTS successions ON edges (n) WHERE relation = 'supersedes';
"""
_AMONG = "IN (SELECT value FROM json_each(?))"
_PAGE = 2_000
_ID = attrgetter("id")
#: JSON is read for a view in pages of about this size.
_PAGE_BYTES = 8 << 20
_DECODERS: dict[type, msgspec.json.Decoder[Any]] = {
    Memory: msgspec.json.Decoder(list[Memory]),
    Edge: msgspec.json.Decoder(list[Edge]),
    Note: msgspec.json.Decoder(list[Note]),
}
_TABLES = {Memory: "memories", Edge: "edges", Note: "notes"}
R = TypeVar("R", Memory, Edge, Note)


class Filter(NamedTuple):
    """Which memories are meant. A memory needs all of the tags; `since` and `until` bound `occurred_at`."""

    #: Leave out what has expired by then.
    visible_at: datetime | None = None
    namespaces: Sequence[str] = ()
    kinds: Sequence[str] = ()
    tiers: Sequence[str] = ()
    tags: Sequence[str] = ()
    session: str | None = None
    prefix: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    #: Whether to include entities that exist only because some text names them.
    mentions: bool = False

    def sql(self) -> tuple[str, list[Any]]:
        terms: list[tuple[Any, ...]] = [("mention <= ?", self.mentions)]
        for column, values in (("namespace", self.namespaces), ("kind", self.kinds), ("tier", self.tiers)):
            if values:
                terms.append((one_of(column, values), *values))
        if tags := set(self.tags):
            having = f"{one_of('tag', [*tags])} GROUP BY n HAVING count(*) = {len(tags)}"
            terms.append((f"n IN (SELECT n FROM tags WHERE {having})", *tags))
        if self.session is not None:
            terms.append(("session = ?", self.session))
        if self.prefix:
            terms += [("key >= ?", self.prefix), ("key < CAST(? AS TEXT)", self.prefix.encode() + b"\xff")]
        times = (
            ("(expires IS NULL OR expires > ?)", self.visible_at),
            ("occurred >= ?", self.since),
            ("occurred <= ?", self.until),
        )
        terms += [(term, micros(time)) for term, time in times if time]
        return " AND ".join(term[0] for term in terms), [value for term in terms for value in term[1:]]


def one_of(column: str, texts: Sequence[str]) -> str:
    """A condition with a parameter for each text. SQLite's JSON functions would cut a text at a NUL."""
    return f"{column} IN ({','.join('?' * len(texts))})"


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _numbers(ids: Iterable[str]) -> str:
    return _json([number(each) for each in ids])


def _memory_row(memory: Memory) -> tuple[Any, ...]:
    return (
        *(number(memory.id), memory.namespace, memory.key, memory.kind, memory.tier, memory.session),
        *(is_mention(memory), micros(memory.occurred_at), micros(memory.created_at)),
        *(memory.expires_at and micros(memory.expires_at), len(memory.value.encode()), _json(memory)),
    )


class Catalog(View):
    """Returns records as they are stored: expired ones too, and without the fields worked out on reading."""

    def __init__(self, folder: Path | None) -> None:
        self._lock = threading.RLock()
        self._db = sqlite3.connect(folder / "catalog.db" if folder else ":memory:", check_same_thread=False)
        self._db.executescript(_SCHEMA)
        #: The greatest number that any id has ever had.
        self.last_number: int = self.rows("SELECT coalesce(max(last), 0) FROM counter")[0][0]
        #: The `supersedes` edges, by the id of the memory that they replace.
        self.successions: dict[str, list[Edge]] = {}
        self._apply_successions(self.select(Edge, "relation = 'supersedes'"), [])

    def ready(self) -> None:
        with self._lock:
            self._db.executescript(_LATE_INDEXES)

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
        touched = [(number(memory.id),) for memory in (*put, *deleted)]
        for table in ("memories", "tags", "deleted"):
            self._db.executemany(f"DELETE FROM {table} WHERE n = ?", touched)
        names = [(number(memory.id), memory.namespace, memory.key) for memory in deleted]
        self._db.executemany("INSERT INTO deleted VALUES (?, ?, ?)", names)
        self._db.executemany(
            f"INSERT OR REPLACE INTO memories VALUES ({','.join('?' * 12)})", map(_memory_row, put)
        )
        tags = [(tag, number(memory.id)) for memory in put for tag in memory.tags]
        self._db.executemany("INSERT OR IGNORE INTO tags VALUES (?, ?)", tags)

    def _apply_edges(self, put: list[Edge], deleted: list[Edge]) -> None:
        self._db.executemany("DELETE FROM edges WHERE n = ?", [(number(edge.id),) for edge in deleted])
        rows = [(number(e.id), number(e.source), number(e.target), e.relation, _json(e)) for e in put]
        self._db.executemany("INSERT OR REPLACE INTO edges VALUES (?, ?, ?, ?, ?)", rows)
        self._apply_successions(put, deleted)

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

    def _apply_notes(self, put: list[Note], deleted: list[Note]) -> None:
        if not put and not deleted:
            return
        touched = [(number(note.id),) for note in (*put, *deleted)]
        self._db.executemany("DELETE FROM notes WHERE n = ?", touched)
        self._db.executemany("DELETE FROM subjects WHERE note = ?", touched)
        rows = [(number(note.id), note.topic, note.name, _json(note)) for note in put]
        self._db.executemany("INSERT OR REPLACE INTO notes VALUES (?, ?, ?, ?)", rows)
        subjects = [(number(memory), number(note.id)) for note in put for memory in note.memories]
        self._db.executemany("INSERT OR IGNORE INTO subjects VALUES (?, ?)", subjects)

    def close(self, *, save: bool) -> None:
        with self._lock, closing(self._db):
            if save:  # The one commit: after a kill the file is not opened, and each would rewrite the indexes' pages.
                self._db.execute(
                    "INSERT OR REPLACE INTO counter (rowid, last) VALUES (1, ?)", (self.last_number,)
                )
                self._db.commit()

    def rows(self, query: str, *parameters: object) -> list[Any]:
        """Use plain `?` placeholders: early releases of Python 3.12 warn of numbered ones."""
        with self._lock:
            try:
                return self._db.execute(query, parameters).fetchall()
            except sqlite3.ProgrammingError as error:
                if "closed" not in str(error):
                    raise
                raise Moved from error

    def select(self, kind: type[R], where: str, *parameters: object, limit: int | None = None) -> list[R]:
        """The records that match a condition on their table, by rising id."""
        found: list[R] = []
        # One row per page: each row fetched would give up the GIL, and wait for it while an import runs.
        query = f"SELECT group_concat(record) FROM (SELECT record FROM {_TABLES[kind]} WHERE n {_AMONG} ORDER BY n)"
        with self._lock:
            numbers = self.numbers(kind, where, *parameters, limit=limit)
            for start in range(0, len(numbers), 500):
                found += _DECODERS[kind].decode(
                    f"[{self.rows(query, _json(numbers[start : start + 500]))[0][0]}]"
                )
        return found

    def numbers(self, kind: type[R], where: str, *parameters: object, limit: int | None = None) -> list[int]:
        """Like `select`, but only the numbers of the ids."""
        query = f"SELECT json_group_array(n) FROM (SELECT n FROM {_TABLES[kind]} WHERE {where} ORDER BY n LIMIT ?)"
        return msgspec.json.decode(
            self.rows(query, *parameters, -1 if limit is None else limit)[0][0], type=list[int]
        )

    def _few(self, kind: type[R], where: str, *parameters: object) -> list[R]:
        """`select` in one query, for a look-up that can only match a handful."""
        text = self.rows(f"SELECT group_concat(record) FROM {_TABLES[kind]} WHERE {where}", *parameters)[0][0]
        return _DECODERS[kind].decode(f"[{text}]") if text else []

    def _one(self, kind: type[R], where: str, *parameters: object) -> R | None:
        return next(iter(self._few(kind, where, *parameters)), None)

    def by_id(self, kind: type[R], ids: Iterable[str]) -> dict[str, R]:
        """Those of the records that exist."""
        wanted = list(ids)
        return {
            record.id: record
            for start in range(0, len(wanted), 500)
            for record in self._few(kind, f"n {_AMONG}", _numbers(wanted[start : start + 500]))
        }

    def pages(self, kind: type[R], where: str = "1", *parameters: object) -> Iterator[list[R]]:
        """Like `select`, but letting others use the catalogue between pages."""
        last = -1
        while page := self.select(kind, f"n > ? AND {where}", last, *parameters, limit=_PAGE):
            last = number(page[-1].id)
            yield page

    def lines(self, kind: type[R]) -> Iterator[bytes]:
        """Every record as it is kept, in pages of JSON with one on each line."""
        page = f"SELECT n, record FROM {_TABLES[kind]} WHERE n > ? ORDER BY n LIMIT ?"
        query = f"SELECT max(n), CAST(group_concat(record, char(10)) AS BLOB) FROM ({page})"
        last, count = -1, 500
        while (row := self.rows(query, last, count)[0])[1]:
            last, count = row[0], min(20_000, 2 * count, 1 + count * _PAGE_BYTES // len(row[1]))
            yield row[1]

    def count(self, kind: type[R], where: str = "1", *parameters: object) -> int:
        return int(self.rows(f"SELECT count(*) FROM {_TABLES[kind]} WHERE {where}", *parameters)[0][0])

    def memory(self, wanted: str) -> Memory | None:
        return self._one(Memory, "n = ?", number(wanted))

    def find(self, namespace: str, key: str) -> Memory | None:
        return self._one(Memory, "key = ? AND namespace = ?", key, namespace)

    def named(self, key: str) -> list[Memory]:
        """The memories with this key, in any namespace."""
        return self._few(Memory, "key = ?", key)

    def entities(self, key: str) -> list[Memory]:
        """Like `named`, without reading a key that thousands of namespaces share."""
        return self._few(Memory, "key = ? AND kind = 'entity'", key)

    def commits(self, prefix: str) -> list[Memory]:
        """The memories whose key is a whole hash that starts so."""
        whole = "length(key) IN (40, 64) AND key NOT GLOB '*[^0-9a-f]*'"
        return self._few(Memory, f"key > ? AND key < ? AND {whole}", prefix, f"{prefix}g")

    def matching(self, chosen: Filter, limit: int | None = None) -> list[Memory]:
        where, parameters = chosen.sql()
        return self.select(Memory, where, *parameters, limit=limit)

    def deleted(self, key: str) -> list[tuple[str, str]]:
        """The id and namespace of each deleted memory that had this key, oldest first."""
        rows = self.rows("SELECT n, namespace FROM deleted WHERE key = ? ORDER BY n", key)
        return [(memory_id(n), namespace) for n, namespace in rows]

    def edge(self, source: str, relation: str, target: str) -> Edge | None:
        return self._one(
            Edge, "source = ? AND target = ? AND relation = ?", number(source), number(target), relation
        )

    def edges_of(self, *memories: str) -> list[Edge]:
        """The edges into and out of these memories."""
        numbers = _numbers(memories)
        return self.select(Edge, f"source {_AMONG} OR target {_AMONG}", numbers, numbers)

    def note(self, topic: str, name: str) -> Note | None:
        return self._one(Note, "topic = ? AND name = ?", topic, name)

    def notes(self, topic: str) -> list[Note]:
        return self.select(Note, "topic = ?", topic)

    def notes_about(self, memory: str) -> list[Note]:
        return self.select(Note, "n IN (SELECT note FROM subjects WHERE memory = ?)", number(memory))


class CatalogSnapshot:
    """A `Snapshot` taken while writes go on. It may be ahead of its position, which later deltas make good."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._seen: set[str] = set()

    def lines(self, kind: type[Memory | Edge]) -> Iterator[bytes]:
        return self._catalog.lines(kind)  # type: ignore[type-var]

    def memories(self) -> Iterator[list[Memory]]:
        for page in self._catalog.pages(Memory):
            self._seen.update(memory.id for memory in page)
            yield page

    def edges(self) -> Iterator[list[Edge]]:
        for page in self._catalog.pages(Edge):
            if kept := [edge for edge in page if edge.source in self._seen and edge.target in self._seen]:
                yield kept
