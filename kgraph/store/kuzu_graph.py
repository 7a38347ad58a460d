"""The view that holds the graph in Kùzu, or in its fork Ladybug."""

from pathlib import Path
from types import ModuleType

import msgspec
import pyarrow as pa

from kgraph.model import Note, number
from kgraph.store import files, occurrence_notes
from kgraph.store.kuzu_loading import Loader
from kgraph.store.kuzu_tables import edge_table, memory_table, occurrence_table
from kgraph.store.kuzu_writer import KuzuWriter, properties
from kgraph.store.views import MANY_DELETED, Delta, Snapshot, View

#: From this many records on, one statement that scans the table beats one statement for each.
_BULK = 40
#: A COPY costs by what the table holds already: for this many bytes, about as much as inserting one row.
_COPIED_PER_INSERT, _MOST_INSERTS = 50_000, 3_000
#: Kùzu never gives space back. It is rebuilt once it is this many times the size of what it holds, plus the slack.
_WEAR, _SLACK = 3, 48 << 20
#: Deleting makes its file grow, so it is also rebuilt when this share of it goes at once.
_DELETED_SHARE = 0.01
_WEIGHT = "weight.json"
_lines = msgspec.json.Encoder().encode_lines


class KuzuGraph(KuzuWriter, View):
    batch = 50_000

    def __init__(self, engine: ModuleType, folder: Path | None, checkpoint_bytes: int) -> None:
        super().__init__(engine, folder, checkpoint_bytes)
        weight = files.read_mark(folder / _WEIGHT) if folder else {}
        self.last, self.live = weight.get("last", 0), weight.get("live", 0)
        #: The bytes of the records that were overwritten or deleted.
        self._stale: int = weight.get("stale", 0)
        #: Bytes on disk: when it was built, and now.
        self._built: int = weight.get("built", 0)
        self._size = 0
        self._is_hollow = False
        self._is_changed = not weight

    def load(self, snapshot: Snapshot) -> None:
        Loader(self).run(snapshot)
        self._built = self._measure()

    def _measure(self) -> int:
        return files.size_of(self.folder) if self.folder else 0

    def apply(self, delta: Delta) -> None:
        last, live, self._is_changed = self.last, self.live, True
        if gone := [edge for edge in (*delta.deleted_edges, *delta.edges) if number(edge.id) <= last]:
            one = "MATCH (:Memory {id: $source})-[e:Link]->() WHERE e.n = $n DELETE e"
            many = "MATCH ()-[e:Link]->() WHERE e.n = n DELETE e"
            self._delete(edge_table(_lines(gone)), ["source", "n"], one, many)
        if deleted := [memory for memory in delta.deleted_memories if number(memory.id) <= last]:
            one = "MATCH (m:Memory {id: $id}) DETACH DELETE m"
            many = "MATCH (m:Memory) WHERE m.n = n DETACH DELETE m"
            self._delete(memory_table(_lines(deleted)), ["id"], one, many)
        is_many = len(delta.deleted_memories) + len(delta.deleted_edges) >= MANY_DELETED
        self._is_hollow |= is_many and live - self.live > live * _DELETED_SHARE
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

    def _insert(self, table: str, rows: pa.Table, statement: str) -> None:
        is_bulk = len(rows) >= _BULK + min(self.live // _COPIED_PER_INSERT, _MOST_INSERTS)
        self.count(rows)
        if is_bulk:
            self.copy(table, rows)
        else:
            self.execute_each(
                statement % ", ".join(f"{name}: ${name}" for name in properties(table, rows)), rows
            )

    def _merge(self, table: str, rows: pa.Table) -> None:
        self._stale += rows.nbytes
        settings = ", ".join(f"m.{name} = ${name}" for name in rows.column_names[1:])
        if len(rows) < _BULK:
            self.execute_each(f"MERGE (m:{table} {{id: $id}}) SET {settings}", rows)
        else:
            merge = f"LOAD FROM $rows MERGE (m:{table} {{id: id}}) SET {settings.replace('$', '')}"
            self.execute(merge, {"rows": rows})

    def _delete(self, rows: pa.Table, keys: list[str], one: str, many: str) -> None:
        self.live = max(0, self.live - rows.nbytes)
        self._stale += rows.nbytes
        if len(rows) < _BULK:
            self.execute_each(one, rows.select(keys))
        else:
            self.execute(f"LOAD FROM $rows {many}", {"rows": rows.select(["n"])})

    def worn(self) -> bool:
        grown = self._size > max(self.live * _WEAR, self._built * 2) + _SLACK
        return self._is_hollow or grown or self._stale > self.live + _SLACK // _WEAR

    def shrink(self) -> bool:
        return not self._stale and self._measure() <= self._built * 1.05

    def save(self) -> None:
        assert self.folder
        if self._is_changed:
            self.execute("CHECKPOINT")
            self._is_changed = False
        weight = {"last": self.last, "live": self.live, "stale": self._stale, "built": self._built}
        if weight != files.read_mark(self.folder / _WEIGHT):
            files.write_mark(self.folder / _WEIGHT, weight)
