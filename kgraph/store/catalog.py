"""The catalogue: the current records by id and by key.

A look-up takes microseconds here and a millisecond in the graph database, so writes are validated against
this view, and results are filled in from it. It is the same on every back end.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import msgspec

from kgraph.clock import from_micros, micros
from kgraph.model import (
    ANCHORED,
    STATED_IN,
    Edge,
    Memory,
    Note,
    Occurrence,
    edge_id,
    memory_id,
    number,
)
from kgraph.relations import STRUCTURAL
from kgraph.store.catalog_filters import EdgeFilter, Filter, all_of, one_of, order_columns, within
from kgraph.store.catalog_rows import EDGE_JSON
from kgraph.store.catalog_tables import (
    AMONG,
    DECODERS,
    FILE_NAME,
    HAS_GAPS,
    IS_NOTE,
    R,
    Tables,
    as_json,
    json_numbers,
)
from kgraph.store.occurrence_notes import SHOWN, from_note
from kgraph.store.paging import Window

_LATEST_LINKS = f"""
SELECT group_concat({EDGE_JSON}) FROM (
    SELECT * FROM (SELECT * FROM edges WHERE source = ? AND relation NOT IN ('mentions', 'anchored-to')
        ORDER BY target DESC LIMIT ?)
    UNION ALL SELECT * FROM (SELECT * FROM edges WHERE target = ? ORDER BY n DESC LIMIT ?)
)"""


class Sizes(NamedTuple):
    """A namespace's memories: how many, the bytes of their values, and the first and last time one was stored."""

    memories: int
    bytes: int
    oldest: datetime
    newest: datetime


class Catalog(Tables):
    """Returns records as they are stored: expired ones too, and without the fields worked out on reading.

    Lists are in the order in which the records were first stored, unless a query says otherwise.
    """

    # Any kind of record

    def by_id(self, kind: type[R], ids: Iterable[str]) -> dict[str, R]:
        """Those of the records that exist."""
        wanted = list(ids)
        return {
            record.id: record
            for start in range(0, len(wanted), 500)
            for record in self._few(kind, f"n {AMONG}", json_numbers(wanted[start : start + 500]))
        }

    def pages(self, kind: type[R]) -> Iterator[list[R]]:
        return self._pages(kind)

    def every(self, kind: type[R]) -> Iterator[R]:
        return (record for page in self._pages(kind) for record in page)

    def total(self, kind: type[R]) -> int:
        return self._count(kind)

    def listed(
        self, kind: type[R], chosen: Filter | EdgeFilter, window: Window, limit: int | None, offset: int = 0
    ) -> list[R]:
        """The first records of a window, in no particular order."""
        way = " DESC" if window.descending else ""
        order = ", ".join(column + way for column in order_columns(window))
        with self._lock:
            return self._records(
                kind, self._numbers(kind, *within(chosen, window), limit=limit, offset=offset, order=order)
            )

    def count_within(self, kind: type[R], chosen: Filter | EdgeFilter, window: Window) -> int:
        return self._count(kind, *within(chosen, window))

    def witnessed(self) -> list[Memory | Edge]:
        """The records that name a witness."""
        where = "json_extract(rest, '$.witness_id') IS NOT NULL"
        return [*self._select(Memory, where), *self._select(Edge, where)]

    # Memories

    def memory(self, wanted: str) -> Memory | None:
        return self._one(Memory, "n = ?", number(wanted))

    def find(self, namespace: str, key: str) -> Memory | None:
        return self._one(Memory, "key = ? AND namespace = ?", key, namespace)

    def named(self, key: str) -> list[Memory]:
        """The memories with this key, in any namespace."""
        return self._few(Memory, "key = ?", key)

    def all_named(self, keys: Iterable[str]) -> dict[str, list[Memory]]:
        """`named` for many keys. It leaves out those with a NUL, at which SQLite's JSON functions would cut them."""
        found: dict[str, list[Memory]] = {key: [] for key in keys if "\0" not in key}
        for memory in self._few(Memory, f"key {AMONG}", as_json(list(found))):
            found[memory.key].append(memory)
        return found

    def entities(self, key: str) -> list[Memory]:
        """Like `named`, without reading a key that thousands of namespaces share."""
        return self._few(Memory, "key = ? AND kind = 'entity'", key)

    def commits(self, prefix: str) -> list[Memory]:
        """The memories whose key is a whole hash that starts so."""
        whole = "length(key) IN (40, 64) AND key NOT GLOB '*[^0-9a-f]*'"
        return self._few(Memory, f"key > ? AND key < ? AND {whole}", prefix, f"{prefix}g")

    def commit_ids(self, namespace: str) -> dict[str, str]:
        """The ids of a namespace's commits, by their hashes."""
        whole = "length(key) IN (40, 64) AND key NOT GLOB '*[^0-9a-f]*' AND kind != 'entity'"
        query = f"SELECT json_group_object(key, printf('m%016x', n)) FROM memories WHERE namespace = ? AND {whole}"
        return msgspec.json.decode(self._rows(query, namespace)[0][0], type=dict[str, str])

    def with_metadata(self, namespace: str, name: str) -> list[Memory]:
        where = "namespace = ? AND json_extract(rest, ?) IS NOT NULL"
        return self._select(Memory, where, namespace, f"$.metadata.{name}")

    def only_adding(self, namespace: str) -> list[Memory]:
        """The commits whose every edge to a file says that they added it."""
        adding = "min(json_extract(rest, '$.evidence') LIKE 'commit ____________ added %')"
        sources = f"SELECT source FROM edges WHERE relation = 'changed' GROUP BY source HAVING {adding}"
        return self._select(Memory, f"namespace = ? AND n IN ({sources})", namespace)

    def occurred_with(self, memory: Memory) -> list[Memory]:
        """The memories of its namespace, kind and tier that occurred at the same moment."""
        where = "namespace = ? AND kind = ? AND tier = ? AND mention = 0 AND occurred = ?"
        return self._few(
            Memory, where, memory.namespace, memory.kind, memory.tier, micros(memory.occurred_at)
        )

    def files(self, name: str) -> list[Memory]:
        """The files of imported repositories that have this name, in any folder but the top one."""
        is_changed = "EXISTS (SELECT 1 FROM edges WHERE target = memories.n AND relation = 'changed')"
        is_file = f"(memories.source GLOB 'git:*' OR {is_changed})"
        return self._few(Memory, f"instr(key, '/') AND {FILE_NAME} = ? AND {is_file}", name)

    def entity_keys(self) -> set[str]:
        ((keys,),) = self._rows("SELECT json_group_array(key) FROM memories WHERE kind = 'entity'")
        return msgspec.json.decode(keys, type=set[str])

    def documents_named(self, stem: str) -> list[Memory]:
        """The memories whose key is a path that ends in this name, in lower case, or in it and more words."""
        where = f"{IS_NOTE} AND lower({FILE_NAME}) >= ? AND lower({FILE_NAME}) < ?"
        return self._select(Memory, where, stem, f"{stem}0", limit=100)

    def numbered(self, numbers: Sequence[int]) -> list[Memory]:
        return self._select(Memory, f"n {AMONG}", as_json(numbers))

    def numbered_between(self, first: int, last: int) -> list[Memory]:
        return self._select(Memory, "n BETWEEN ? AND ?", first, last)

    def matching(self, chosen: Filter, limit: int | None = None) -> list[Memory]:
        return self._select(Memory, *chosen.sql(), limit=limit)

    def scan(self, chosen: Filter) -> Iterator[Memory]:
        """Like `matching`, for more memories than should be held at once."""
        return (memory for page in self._pages(Memory, *chosen.sql()) for memory in page)

    def count(self, chosen: Filter) -> int:
        return self._count(Memory, *chosen.sql())

    def latest(self, chosen: Filter, limit: int) -> list[Memory]:
        """Those that occurred last, latest first."""
        window = Window("occurred", descending=True)
        return window.select(self.listed(Memory, chosen, window, limit))

    def last_written(self, chosen: Filter, limit: int, besides: Sequence[str]) -> list[Memory]:
        """Those last stored or updated, latest first, without entities and these namespaces."""
        terms = [chosen.sql(), (f"kind != 'entity' AND NOT {one_of('namespace', besides)}", *besides)]
        numbers = self._numbers(Memory, *all_of(terms), limit=limit, order="updated DESC, n DESC")
        return Window("updated", descending=True).select(self.numbered(numbers))

    def counts(self, chosen: Filter) -> list[tuple[str, str, int]]:
        """How many there are of each namespace and kind."""
        where, *values = chosen.sql()
        return self._rows(
            f"SELECT namespace, kind, count(*) FROM memories WHERE {where} GROUP BY 1, 2", *values
        )

    def last_linked(self, chosen: Filter) -> Memory | None:
        """The target of the latest edge that is no mention, or else the latest memory."""
        where, *values = chosen.sql()
        linked = (
            "SELECT target FROM edges CROSS JOIN memories ON memories.n = target "
            f"WHERE relation NOT IN {STRUCTURAL}"
        )
        latest = f"SELECT n FROM memories WHERE {where} ORDER BY n DESC LIMIT 1"
        first = f"coalesce(({linked} AND {where} ORDER BY edges.n DESC LIMIT 1), ({latest}))"
        return self._one(Memory, f"n = {first}", *values, *values)

    def sizes(self, chosen: Filter) -> dict[str, Sizes]:
        where, *values = chosen.sql()
        columns = "namespace, count(*), sum(bytes), min(created), max(created)"
        rows = self._rows(f"SELECT {columns} FROM memories WHERE {where} GROUP BY 1 ORDER BY 1", *values)
        return {name: Sizes(count, size, *map(from_micros, times)) for name, count, size, *times in rows}

    def expired(self, now: datetime) -> list[int]:
        """The numbers of the memories that have expired."""
        return self._numbers(Memory, "n IN (SELECT n FROM memories WHERE expires <= ?)", micros(now))

    def mentioned(self) -> list[int]:
        """The numbers of the entities that exist only because some text names them."""
        return self._numbers(Memory, "mention")

    def short_lived_with_notes(self, now: datetime) -> list[Memory]:
        where = "expires > ? AND tier != 'semantic' AND n IN (SELECT memory FROM subjects)"
        return self._select(Memory, where, micros(now))

    def without_text(self, namespace: str) -> list[Memory]:
        return self._select(Memory, "namespace = ? AND bytes = 0", namespace)

    def backdated(self) -> Iterator[list[Memory]]:
        """In pages, the memories that did not occur when they were first stored."""
        return self._pages(Memory, "occurred != created")

    def names(self, ids: Iterable[str]) -> dict[str, tuple[str, str]]:
        """The namespace and key of each of these memories, deleted ones too."""
        both = " UNION ALL ".join(
            f"SELECT n, namespace, key FROM {table} WHERE n {AMONG}" for table in ("memories", "deleted")
        )
        numbers = json_numbers(ids)
        return {memory_id(n): (space, key) for n, space, key in self._rows(both, numbers, numbers)}

    def stored_keys(self, namespace: str) -> set[str]:
        """A namespace's keys, without those that were only linked to or mentioned."""
        where = "namespace = ? AND json_extract(rest, '$.version') IS NOT 0"
        ((keys,),) = self._rows(f"SELECT json_group_array(key) FROM memories WHERE {where}", namespace)
        return msgspec.json.decode(keys, type=set[str])

    def all_keys(self) -> list[str]:
        """Those of every namespace, without the entities that texts merely mention."""
        ((keys,),) = self._rows("SELECT json_group_array(key) FROM memories WHERE NOT mention")
        return msgspec.json.decode(keys, type=list[str])

    def keys_like(self, text: str, now: datetime, limit: int) -> list[str]:
        """Keys that may be what was mistyped. One typing mistake leaves the start or the end intact."""
        third = max(1, len(text) // 3)
        query = (
            "SELECT key FROM memories WHERE (instr(lower(key), ?) OR instr(lower(key), ?)) AND length(key) <= 300 "
            "AND (expires IS NULL OR expires > ?) ORDER BY instr(lower(key), ?) = 0, abs(length(key) - ?) LIMIT ?"
        )
        rows = self._rows(query, text[:third], text[-third:], micros(now), text, len(text), limit)
        return [key for (key,) in rows]

    def deleted(self, key: str) -> list[tuple[str, str]]:
        """The id and namespace of each deleted memory that had this key, oldest first."""
        rows = self._rows("SELECT n, namespace FROM deleted WHERE key = ? ORDER BY n", key)
        return [(memory_id(n), namespace) for n, namespace in rows]

    # Edges

    def edge(self, source: str, relation: str, target: str) -> Edge | None:
        return self._one(
            Edge, "source = ? AND target = ? AND relation = ?", number(source), number(target), relation
        )

    def edges_of(self, *memories: str) -> list[Edge]:
        """The edges into and out of these memories."""
        numbers = json_numbers(memories)
        return self._select(Edge, f"source {AMONG} OR target {AMONG}", numbers, numbers)

    def edges_between(self, one: str, other: str) -> list[Edge]:
        """In either direction."""
        ends = (number(one), number(other))
        return self._select(Edge, "source IN (?, ?) AND target IN (?, ?)", *ends, *ends)

    def edges(self, chosen: EdgeFilter, limit: int | None = None) -> list[Edge]:
        return self._select(Edge, *chosen.sql(), limit=limit)

    def edge_ends(self) -> Iterator[tuple[str, list[Sequence[int]]]]:
        """Every edge, in pages of one relation: that, and the numbers of the edges, their sources and their targets."""
        page = "SELECT n, source, target, relation FROM edges WHERE n > ? ORDER BY n LIMIT 100000"
        lists = ", ".join(f"json_group_array({column})" for column in ("n", "source", "target"))
        last = -1
        while rows := self._rows(f"SELECT max(n), relation, {lists} FROM ({page}) GROUP BY relation", last):
            last = max(row[0] for row in rows)
            for _, relation, *columns in rows:
                yield relation, list(map(msgspec.json.decode, columns))

    def has_edge_metadata(self, name: str) -> bool:
        """Whether any edge may have this name in its metadata. It reads every edge."""
        return bool(self._numbers(Edge, "instr(rest, ?)", f"{as_json(name)}:", limit=1))

    def anchors(self) -> list[Edge]:
        return self._select(Edge, f"relation = '{ANCHORED}'")

    def edge_ids(self, chosen: EdgeFilter) -> list[str]:
        return [edge_id(n) for n in self._numbers(Edge, *chosen.sql())]

    def count_edges_of(self, memories: Sequence[str], besides: Sequence[str]) -> int:
        where = f"(source {AMONG} OR target {AMONG}) AND printf('e%016x', n) NOT {AMONG}"
        return self._count(Edge, where, json_numbers(memories), json_numbers(memories), as_json(besides))

    def latest_links(self, memory: str, limit: int) -> list[Edge]:
        """The newest edges out of a memory and into it, but not those to what it mentions. A hub is no slower."""
        ((text,),) = self._rows(_LATEST_LINKS, number(memory), limit, number(memory), limit)
        return DECODERS[Edge].decode(f"[{text}]") if text else []

    def edges_stated_in(self, memories: Iterable[str]) -> list[Edge]:
        """It reads every edge."""
        where = f"json_extract(rest, '$.metadata.{STATED_IN}') {AMONG}"
        return self._select(Edge, where, as_json([*memories]))

    def bounded_edges(self) -> Iterator[list[Edge]]:
        """In pages, the edges whose validity has a start or an end."""
        has_ends = "json_extract(rest, '$.valid_from', '$.valid_to') != '[null,null]'"
        return self._pages(Edge, f"({has_ends} OR {HAS_GAPS})")

    def in_gap(self, at: datetime) -> list[int]:
        """The numbers of the edges that are between two of their periods at that time."""
        return [n for n, gaps in self.gaps.items() if any(gap.start <= at < gap.end for gap in gaps)]

    def relations(self) -> frozenset[str]:
        """The relation of every edge, as stored. That of a deleted edge may linger."""
        with self._lock:
            if self._relations is None:
                self._relations = frozenset(
                    name for (name,) in self._rows("SELECT DISTINCT relation FROM edges")
                )
            return self._relations

    # Occurrences

    def occurrence_notes(self, edge: str, limit: int | None = None) -> list[Note]:
        """All of an edge's, or the latest so many, oldest first."""
        if edge not in self.occurrence_counts:
            return []
        latest = "n IN (SELECT n FROM occurrences WHERE edge = ? ORDER BY at DESC, n DESC LIMIT ?)"
        notes = self._select(Note, latest, edge, limit or -1)
        return sorted(notes, key=lambda note: from_note(note).occurred_at)

    def occurrence_with(self, edge: str, part: str, value: str) -> Note | None:
        """One whose name has this `time` or this `evidence`."""
        if edge not in self.occurrence_counts:
            return None
        return self._one(Note, f"n = (SELECT n FROM occurrences WHERE edge = ? AND {part} = ?)", edge, value)

    def shown_occurrences(self, edge: str) -> tuple[int, list[Occurrence]]:
        """What `show_edge` needs."""
        if edge not in self.occurrence_counts:
            return 0, []
        return self.occurrence_counts.get(edge, 0), [
            from_note(note) for note in self.occurrence_notes(edge, SHOWN)
        ]

    def occurrence_pages(self) -> Iterator[list[Note]]:
        return self._pages(Note, "n IN (SELECT n FROM occurrences)")

    # Notes

    def note(self, topic: str, name: str) -> Note | None:
        return self._one(Note, "topic = ? AND name = ?", topic, name)

    def notes(self, topic: str, limit: int | None = None) -> list[Note]:
        return self._select(Note, "topic = ?", topic, limit=limit)

    def notes_starting(self, topic: str, starts: Iterable[str]) -> list[Note]:
        """Those whose name is one of these texts and then some ASCII."""
        each = "json_each(?) CROSS JOIN notes ON topic = ? AND name > value AND name < value || char(127)"
        return self._select(Note, f"n IN (SELECT n FROM {each})", as_json([*starts]), topic)

    def count_notes(self, *topics: str) -> int:
        return self._count(Note, one_of("topic", topics), *topics)

    def notes_about(self, memory: str) -> list[Note]:
        return self._select(Note, "n IN (SELECT note FROM subjects WHERE memory = ?)", number(memory))


def _as_list(lines: bytes) -> bytes:
    return b"[%s]" % lines.replace(b"\n", b",")


class CatalogSnapshot:
    """A `Snapshot` taken while writes go on. It may be ahead of its position, which later deltas make good."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._seen: set[str] = set()

    def lines(self, kind: type[Memory | Edge]) -> Iterator[bytes]:
        return self._catalog.lines(kind)  # type: ignore[type-var]

    def occurrences(self) -> Iterator[list[Note]]:
        return self._catalog.occurrence_pages()

    def memories(self) -> Iterator[list[Memory]]:
        for page in map(DECODERS[Memory].decode, map(_as_list, self._catalog.lines(Memory))):
            self._seen.update(memory.id for memory in page)
            yield page

    def edges(self) -> Iterator[list[Edge]]:
        for page in self._catalog.pages(Edge):
            if kept := [edge for edge in page if edge.source in self._seen and edge.target in self._seen]:
                yield kept
