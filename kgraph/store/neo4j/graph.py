"""Keeping the graph in Neo4j: Memory and Occurrence nodes, and relationships typed by their relation."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any

import msgspec

from kgraph.clock import micros
from kgraph.model import Edge, Memory, Note, number
from kgraph.store import occurrence_notes
from kgraph.store.changes import JournalChange
from kgraph.store.database import edge_times, gap_times
from kgraph.store.neo4j.connection import PAGE, Run
from kgraph.store.views import Delta

#: The type of a relationship whose relation would make a poor one. Its `relation` property is exact either way.
OTHER_TYPE = "RELATED"
#: A database has room for only so many types, shared with its other data, and never frees one.
MAX_TYPES = 10_000
_MANY = 250
_PLAIN_RELATION = re.compile(r"[\w-]{1,64}")
_TIMES = {
    *("occurred_at", "created_at", "updated_at", "expires_at"),
    *("last_reinforced", "valid_from", "valid_to"),
}
_MEMORY = (
    *("id", "namespace", "key", "value", "kind", "tags", "metadata", "source", "agent", "session", "tier"),
    *("confidence", "occurred_at", "created_at", "updated_at", "expires_at"),
    *("version", "digest", "witness_id"),
)
_EDGE = (
    *("id", "relation", "confidence", "decay", "last_reinforced", "valid_from", "valid_to"),
    *("witness_id", "evidence", "metadata"),
)


def _properties(names: Sequence[str], start: int) -> str:
    """Rows travel as lists, which the driver packs twice as fast as maps."""
    return ", ".join(
        f"{name}: datetime(row[{place}])" if name in _TIMES else f"{name}: row[{place}]"
        for place, name in enumerate(names, start)
    )


# Without the hints, a plan made while the graph was empty scans it for every row of the first import.
_DELETE_EDGES = """
UNWIND $rows AS row
MATCH (a:KgraphMemory {graph: $graph, n: row[0]}) USING INDEX a:KgraphMemory(graph, n)
WITH row, a
MATCH (b:KgraphMemory {graph: $graph, n: row[1]}) USING INDEX b:KgraphMemory(graph, n)
WITH row, a, b MATCH (a)-[e]->(b) WHERE e.n = row[2] DELETE e
"""
# A page's rows name their ends by their places in `$ends`, so that each node is looked up once.
_CREATE_EDGES = f"""
WITH [n IN $ends | COLLECT {{
    MATCH (m:KgraphMemory {{graph: $graph, n: n}}) USING INDEX m:KgraphMemory(graph, n) RETURN m
}}[0]] AS ends
UNWIND $rows AS row
WITH row, ends[row[0]] AS a, ends[row[1]] AS b WHERE a IS NOT NULL AND b IS NOT NULL
CREATE (a)-[:$(row[2]) {{{_properties(("n", "reinforced_us", "from_us", "to_us", "gaps_us", *_EDGE), 3)}}}]->(b)
"""
_DELETE_MEMORIES = """
UNWIND $rows AS n
MATCH (m:KgraphMemory {graph: $graph, n: n}) USING INDEX m:KgraphMemory(graph, n)
DETACH DELETE m
"""
# Neo4j Browser captions a node with its `name`.
_PUT_MEMORIES = f"""
UNWIND $rows AS row
MERGE (m:KgraphMemory {{graph: $graph, n: row[0]}})
SET m:Memory, m += {{{_properties(("name", *_MEMORY), 1)}}}
"""
_CREATE_MEMORIES = f"""
UNWIND $rows AS row
CREATE (:KgraphMemory:Memory {{graph: $graph, n: row[0], {_properties(("name", *_MEMORY), 1)}}})
"""
_NEWEST_MEMORY = """
MATCH (m:KgraphMemory {graph: $graph}) USING INDEX m:KgraphMemory(graph, n) WHERE m.n IS NOT NULL
RETURN m.n ORDER BY m.graph DESC, m.n DESC LIMIT 1
"""
_DELETE_OCCURRENCES = """
UNWIND $rows AS n
MATCH (o:KgraphOccurrence {graph: $graph, n: n}) USING INDEX o:KgraphOccurrence(graph, n)
DETACH DELETE o
"""
_PUT_OCCURRENCES = f"""
UNWIND $rows AS row
MERGE (o:KgraphOccurrence {{graph: $graph, n: row[0]}})
SET o:Occurrence, o += {{{_properties(("id", "edge", "occurred_at", "evidence", "dated", "occurred_us"), 1)}}}
"""
COUNTS = """
MATCH (m:KgraphMemory {graph: $graph}) WHERE m.n IS NOT NULL
RETURN count(m), sum(COUNT { (m)-[e]->(:KgraphMemory) WHERE e.to_us IS NOT NULL })
"""


def _values(record: Memory | Edge, names: Sequence[str]) -> list[Any]:
    plain = msgspec.to_builtins(record)
    plain["metadata"] = msgspec.json.encode(record.metadata).decode()
    return [plain[name] for name in names]


def _edge_row(edge: Edge, kind: str) -> list[Any]:
    return [kind, number(edge.id), *edge_times(edge), gap_times(edge.gaps) or None, *_values(edge, _EDGE)]


def _occurrence_row(note: Note) -> list[Any]:
    seen, edge = occurrence_notes.from_note(note), occurrence_notes.edge_of(note)
    time = seen.occurred_at
    return [number(note.id), note.id, edge, time.isoformat(), seen.evidence, seen.dated, micros(time)]


def in_pages(run: Run, statement: str, rows: Sequence[Any]) -> None:
    for start in range(0, len(rows), PAGE):
        run(statement, rows=rows[start : start + PAGE])


def _put_memories(run: Run, memories: Sequence[Memory]) -> None:
    """Creating a node takes half the time of merging it, which for many is worth asking which are new."""
    rows: list[list[Any]] = [[number(each.id), each.key, *_values(each, _MEMORY)] for each in memories]
    newest = max((n for (n,) in run(_NEWEST_MEMORY)), default=-1) if len(rows) >= _MANY else math.inf
    in_pages(run, _PUT_MEMORIES, [row for row in rows if row[0] <= newest])
    in_pages(run, _CREATE_MEMORIES, [row for row in rows if row[0] > newest])


def _create_edges(run: Run, edges: Sequence[Edge], types: Mapping[str, str]) -> None:
    for start in range(0, len(edges), PAGE):
        places: defaultdict[str, int] = defaultdict(count().__next__)
        rows = [
            [places[edge.source], places[edge.target], *_edge_row(edge, types.get(edge.relation, OTHER_TYPE))]
            for edge in edges[start : start + PAGE]
        ]
        run(_CREATE_EDGES, ends=list(map(number, places)), rows=rows)


class GraphWriter:
    """Used only under the head's lock."""

    def __init__(self) -> None:
        self._types: set[str] = set()

    def _types_of(self, run: Run, edges: Sequence[Edge]) -> dict[str, str]:
        wanted = {
            relation: relation.upper().replace("-", "_")
            for relation in dict.fromkeys(edge.relation for edge in edges)
            if _PLAIN_RELATION.fullmatch(relation)
        }
        if not self._types.issuperset(wanted.values()):
            self._types.update(name for (name,) in run("CALL db.relationshipTypes()"))
            new = [name for name in wanted.values() if name not in self._types]
            self._types.update(new[: max(0, MAX_TYPES - len(self._types))])
        return {relation: name for relation, name in wanted.items() if name in self._types}

    def make_ends(self, run: Run, changes: Iterable[JournalChange]) -> None:
        """In a compacted journal, an edge may come before the one version of a memory that is left."""
        edges = [each.record for each in changes if isinstance(each.record, Edge) and not each.deleted]
        ends = {number(end) for edge in edges for end in (edge.source, edge.target)}
        in_pages(run, "UNWIND $rows AS n MERGE (:KgraphMemory {graph: $graph, n: n})", sorted(ends))

    def apply(self, run: Run, delta: Delta, newest_edge: int) -> None:
        """No edge in the graph has a greater number than `newest_edge`."""
        old = [edge for edge in (*delta.deleted_edges, *delta.edges) if number(edge.id) <= newest_edge]
        in_pages(run, _DELETE_EDGES, [[number(e.source), number(e.target), number(e.id)] for e in old])
        in_pages(run, _DELETE_MEMORIES, [number(memory.id) for memory in delta.deleted_memories])
        _put_memories(run, delta.memories)
        _create_edges(run, delta.edges, self._types_of(run, delta.edges))
        gone = occurrence_notes.among(delta.deleted_notes)
        in_pages(run, _DELETE_OCCURRENCES, [number(note.id) for note in gone])
        in_pages(
            run, _PUT_OCCURRENCES, [_occurrence_row(note) for note in occurrence_notes.among(delta.notes)]
        )
