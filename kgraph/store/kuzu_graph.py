"""The view that holds the graph in Kùzu, or in its fork Ladybug."""

import errno
import functools
import importlib.util  # noqa: F401 (Kùzu uses it to recognise an Arrow table, without importing it)
import os
import re
import resource
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from kgraph.bulk import release_memory
from kgraph.model import Edge, Memory, Note, number
from kgraph.store import files, occurrence_notes
from kgraph.store.database import cypher_file
from kgraph.store.kuzu_edge_file import EdgeFile
from kgraph.store.kuzu_reader import KuzuReader
from kgraph.store.kuzu_tables import edge_table, is_unused, memory_table, occurrence_table
from kgraph.store.views import MANY_DELETED, Delta, Snapshot, View

_BUFFER_POOL = 512 << 20
_MAPPING = 1 << 36
#: From this many records on, one statement that scans the table beats one statement for each.
_BULK = 40
#: A COPY costs by what the table holds already: for this many bytes, about as much as inserting one row.
_COPIED_PER_INSERT, _MOST_INSERTS = 50_000, 3_000
#: Each further COPY into a table rewrites much of it, so as much as fits goes into one.
_COPY_BYTES = 160 << 20
#: The buffer pool that one COPY of edges needs, for each of their bytes in Arrow.
_POOL_PER_BYTE = 2.2
#: A path that COPY takes for neither a pattern nor the end of a text.
_PLAIN_PATH = re.compile(r"[\w ./@+-]+")
#: Kùzu never gives space back. It is rebuilt once it is this many times the size of what it holds, plus the slack.
_WEAR, _SLACK = 3, 48 << 20
#: Deleting makes its file grow, so it is also rebuilt when this share of it goes at once.
_DELETED_SHARE = 0.01
_ROOM = 16 << 20
_WEIGHT = "weight.json"
_ADDED_COLUMN = re.compile(r"ALTER TABLE Link ADD (\w+)")
_lines = msgspec.json.Encoder().encode_lines


def _mapping() -> int:
    """The address space to reserve: a power of two, and well within `ulimit -v`."""
    allowed = resource.getrlimit(resource.RLIMIT_AS)[0]
    if allowed == resource.RLIM_INFINITY:
        return _MAPPING
    return min(_MAPPING, 1 << (allowed // 4).bit_length() - 1)


def _machine() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def _between(memories: list[pa.Array], pages: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Only the edges between these memories. The others were written during the load, and come as changes."""
    known = np.concatenate([np.zeros(0, np.int64), *(page.to_numpy() for page in memories)])
    for page in pages:
        ends = np.stack([page["source_n"].to_numpy(), page["target_n"].to_numpy()])
        if (kept := np.isin(ends, known).all(axis=0)).any():
            yield page if kept.all() else page.filter(kept)


class KuzuGraph(View, KuzuReader):
    batch = 50_000

    def __init__(self, engine: ModuleType, folder: Path | None, checkpoint_bytes: int) -> None:
        self._folder = folder
        mapping = _mapping()
        self._open = functools.partial(
            engine.Database,
            folder / "graph.db" if folder else ":memory:",
            # In memory, the pool is the only home that the graph has.
            buffer_pool_size=min(_BUFFER_POOL, mapping) if folder else min(mapping, _machine()) // 2,
            max_db_size=mapping,
            checkpoint_threshold=checkpoint_bytes,
        )
        KuzuReader.__init__(self, engine, self._open())
        if folder is None:
            self._execute("CALL spill_to_disk = false")  # The store may be encrypted.
        weight = files.read_mark(folder / _WEIGHT) if folder else {}
        #: No record here has a greater number, so one that has is new.
        self._last: int = weight.get("last", 0)
        #: Bytes of records: those held, and those overwritten or deleted.
        self._live: int = weight.get("live", 0)
        self._stale: int = weight.get("stale", 0)
        #: Bytes on disk: when it was built, and now.
        self._built: int = weight.get("built", 0)
        self._size = 0
        self._is_hollow = False
        self._is_changed = not weight
        #: During a load, the statements that add the columns which Link does not have yet.
        self._missing: dict[str, str] = {}

    def _check_room(self) -> None:
        """Kùzu aborts the whole process if the disk fills during a checkpoint, which may rewrite much of it."""
        if self._folder and shutil.disk_usage(self._folder).free < self._live + _ROOM:
            raise OSError(errno.ENOSPC, "Too little room on the disk for the graph database")

    def _execute(self, statement: str, parameters: Mapping[str, Any] | None = None) -> None:
        self._check_room()
        with self._connected() as connection:
            connection.execute(statement, dict(parameters or {})).close()

    def load(self, snapshot: Snapshot) -> None:
        for statement in cypher_file("kuzu", "schema").split(";")[:-1]:
            if added := _ADDED_COLUMN.search(statement):
                self._missing[added[1]] = statement
            else:
                self._execute(statement)
        numbers: list[pa.Array] = []

        def memories() -> Iterator[pa.Table]:
            for page in map(memory_table, snapshot.lines(Memory)):
                numbers.append(page["n"])
                yield page

        self._copy("Memory", memories())
        self._load_edges(_between(numbers, map(edge_table, snapshot.lines(Edge))))
        self._add_columns(list(self._missing))
        self._copy("Occurrence", map(occurrence_table, snapshot.occurrences()))
        if self._folder and self._live > _COPY_BYTES // 8:
            self._reopen()  # Only closing gives back the memory that COPY took.
        pa.default_memory_pool().release_unused()
        self._built = self._measure()

    def _reopen(self, **options: int) -> None:
        self._execute("CHECKPOINT")
        self.close()
        self._database = self._open(**options)
        pa.default_memory_pool().release_unused()
        release_memory()

    def _load_edges(self, pages: Iterator[pa.Table]) -> None:
        """Very many wait in a file, so that one COPY can take them all."""
        first: list[pa.Table] = []
        size = 0
        while size <= _COPY_BYTES and (page := next(pages, None)) is not None:
            first.append(page)
            size += page.nbytes
        pages = chain((first.pop(0) for _ in range(len(first))), pages)
        if size <= _COPY_BYTES or not self._folder or not _PLAIN_PATH.fullmatch(str(self._folder)):
            self._copy("Link", pages)
            return
        with closing(EdgeFile(self._folder, pages, list(self._missing))) as file:
            self._add_columns(file.used)
            if not self._copy_file(file):
                self._copy("Link", file.pages())

    def _copy_file(self, file: EdgeFile) -> bool:
        """False if that takes more memory than it may have."""
        pool = max(_BUFFER_POOL, int(file.bytes * _POOL_PER_BYTE))
        if pool > min(_mapping(), _machine()) // 2:
            return False
        self._reopen(buffer_pool_size=pool)
        live, self._live = self._live, self._live + file.bytes
        try:
            self._execute(f"COPY Link({', '.join(file.names[2:])}) FROM '{file.path}'")
        except RuntimeError as error:
            if "buffer pool is full" not in str(error):
                raise
            self._live = live
            self._reopen()
            return False
        self._last = max(self._last, file.last)
        return True

    def _add_columns(self, names: Iterable[str]) -> None:
        for name in names:
            self._execute(self._missing.pop(name))

    def _measure(self) -> int:
        return files.size_of(self._folder) if self._folder else 0

    def _copy(self, table: str, pages: Iterable[pa.Table]) -> None:
        held: list[pa.Table] = []
        size = 0

        def flush() -> None:
            rows = pa.concat_tables(held).combine_chunks()
            held.clear()
            if table == "Link":
                missing = [name for name in self._missing if name in rows.column_names]
                self._add_columns([name for name in missing if not is_unused(rows, name)])
                rows = rows.drop_columns([name for name in missing if name in self._missing])
            names = ", ".join(rows.column_names[2 if table == "Link" else 0 :])
            self._execute(f"COPY {table}({names}) FROM $rows", {"rows": rows})

        for page in pages:
            self._count(page)
            held.append(page)
            size += page.nbytes
            if size > _COPY_BYTES:
                flush()
                size = 0
        if held:
            flush()

    def _count(self, rows: pa.Table) -> None:
        self._last = max(self._last, int(rows["n"].to_numpy().max()))
        self._live += rows.nbytes

    def apply(self, delta: Delta) -> None:
        last, live, self._is_changed = self._last, self._live, True
        if gone := [edge for edge in (*delta.deleted_edges, *delta.edges) if number(edge.id) <= last]:
            one = "MATCH (:Memory {id: $source})-[e:Link]->() WHERE e.n = $n DELETE e"
            many = "MATCH ()-[e:Link]->() WHERE e.n = n DELETE e"
            self._delete(edge_table(_lines(gone)), ["source", "n"], one, many)
        if deleted := [memory for memory in delta.deleted_memories if number(memory.id) <= last]:
            one = "MATCH (m:Memory {id: $id}) DETACH DELETE m"
            many = "MATCH (m:Memory) WHERE m.n = n DETACH DELETE m"
            self._delete(memory_table(_lines(deleted)), ["id"], one, many)
        is_many = len(delta.deleted_memories) + len(delta.deleted_edges) >= MANY_DELETED
        self._is_hollow |= is_many and live - self._live > live * _DELETED_SHARE
        if changed := [memory for memory in delta.memories if number(memory.id) <= last]:
            self._merge("Memory", memory_table(_lines(changed)))
        if new := [memory for memory in delta.memories if number(memory.id) > last]:
            self._insert("Memory", memory_table(_lines(new)), "CREATE (:Memory {%s})")
        if delta.edges:
            ends = "MATCH (a:Memory {id: $source}), (b:Memory {id: $target})"
            self._insert("Link", edge_table(_lines(delta.edges)), ends + " CREATE (a)-[:Link {%s}]->(b)")
        self._apply_occurrences(
            occurrence_notes.among(delta.notes), occurrence_notes.among(delta.deleted_notes), last
        )
        self._size = self._measure()

    def _apply_occurrences(self, put: list[Note], deleted: list[Note], last: int) -> None:
        if gone := [note.id for note in deleted if number(note.id) <= last]:
            one = "MATCH (o:Occurrence {id: $id}) DELETE o"
            many = "MATCH (o:Occurrence) WHERE o.n = n DELETE o"
            self._delete(pa.table({"id": gone, "n": list(map(number, gone))}), ["id"], one, many)
        if changed := [note for note in put if number(note.id) <= last]:
            self._merge("Occurrence", occurrence_table(changed))
        if new := [note for note in put if number(note.id) > last]:
            self._insert("Occurrence", occurrence_table(new), "CREATE (:Occurrence {%s})")

    def _each(self, statement: str, rows: pa.Table) -> None:
        self._check_room()
        with self._connected() as connection:
            connection.execute("BEGIN TRANSACTION").close()
            prepared = self._engine.PreparedStatement(connection, statement)
            for row in rows.to_pylist():
                connection.execute(prepared, row).close()
            connection.execute("COMMIT").close()

    def _insert(self, table: str, rows: pa.Table, statement: str) -> None:
        if len(rows) >= _BULK + min(self._live // _COPIED_PER_INSERT, _MOST_INSERTS):
            self._copy(table, [rows])
        else:
            self._count(rows)
            names = rows.column_names[2 if table == "Link" else 0 :]
            self._each(statement % ", ".join(f"{name}: ${name}" for name in names), rows)

    def _merge(self, table: str, rows: pa.Table) -> None:
        self._stale += rows.nbytes
        settings = ", ".join(f"m.{name} = ${name}" for name in rows.column_names[1:])
        if len(rows) < _BULK:
            self._each(f"MERGE (m:{table} {{id: $id}}) SET {settings}", rows)
        else:
            merge = f"LOAD FROM $rows MERGE (m:{table} {{id: id}}) SET {settings.replace('$', '')}"
            self._execute(merge, {"rows": rows})

    def _delete(self, rows: pa.Table, keys: list[str], one: str, many: str) -> None:
        self._live = max(0, self._live - rows.nbytes)
        self._stale += rows.nbytes
        if len(rows) < _BULK:
            self._each(one, rows.select(keys))
        else:
            self._execute(f"LOAD FROM $rows {many}", {"rows": rows.select(["n"])})

    def worn(self) -> bool:
        grown = self._size > max(self._live * _WEAR, self._built * 2) + _SLACK
        return self._is_hollow or grown or self._stale > self._live + _SLACK // _WEAR

    def shrink(self) -> bool:
        return not self._stale and self._measure() <= self._built * 1.05

    def save(self) -> None:
        assert self._folder
        if self._is_changed:
            self._execute("CHECKPOINT")
            self._is_changed = False
        weight = {"last": self._last, "live": self._live, "stale": self._stale, "built": self._built}
        if weight != files.read_mark(self._folder / _WEIGHT):
            files.write_mark(self._folder / _WEIGHT, weight)

    def close(self) -> None:
        with closing(self._database), self._connected() as connection:
            connection.execute(
                "CALL force_checkpoint_on_close = false"
            ).close()  # Only `save` looks for room.
