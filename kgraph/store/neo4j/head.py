"""The head node: the end of a graph's list of changes, and the lock that all its writers take."""

import os
from typing import Any, NamedTuple

from kgraph.errors import Refused, Unavailable
from kgraph.store.changes import FORMAT_VERSION, UPGRADE_FROM, Block, Head
from kgraph.store.database import cypher_file
from kgraph.store.journal import REPLIES_KEPT
from kgraph.store.neo4j.connection import Neo4jConnection, Run

#: A change node `c` as the fields of a `Block`.
ENTRY = f"[{', '.join(f'c.{name}' for name in Block._fields)}]"
_HEAD = "MATCH (h:KgraphState {graph: $graph, name: 'head'}) USING INDEX h:KgraphState(graph, name)"
_LOCK = f"{_HEAD} SET h.writes = h.writes + 1"
_STATE = f"""
WITH h, h.number AS number
OPTIONAL MATCH (seen:KgraphChange {{graph: $graph, number: $seen}}) USING INDEX seen:KgraphChange(graph, number)
WITH h, number, seen
OPTIONAL MATCH (c:KgraphChange {{graph: $graph, number: number}}) USING INDEX c:KgraphChange(graph, number)
RETURN h {{.identity, .format, .moving, .newest_edge, .writes}}, number, {ENTRY.replace("c.body", "null")}, seen.digest
"""
_ADVANCE = f"""
{_HEAD} SET h.number = $number, h.newest_edge = $edge
WITH h WHERE $reply IS NOT NULL
MERGE (r:KgraphState {{graph: $graph, name: $slot}}) SET r += $reply
"""
_CREATE = """
MERGE (h:KgraphState {graph: $graph, name: 'head'})
ON CREATE SET h.identity = $identity, h.format = $format, h.number = 0, h.newest_edge = -1, h.writes = 0
MERGE (id:KgraphState {graph: $graph, name: 'meta id'}) ON CREATE SET id.value = h.identity
RETURN h.identity
"""

_OLDER = f"{_HEAD} WHERE h.format < $format"
_RAISE_VERSION = f"""
{_LOCK} WITH h WHERE h.format < $format
MERGE (s:KgraphState {{graph: $graph, name: 'meta {UPGRADE_FROM}'}}) ON CREATE SET s.value = toString(h.format)
SET h.format = $format
"""

#: A request and its answer.
Reply = tuple[str, bytes]


class State(NamedTuple):
    head: Head
    #: No edge in the graph has a greater number.
    newest_edge: int
    #: How often the lock has been taken.
    writes: int


def identity_of(connection: Neo4jConnection) -> str | None:
    """What tells this graph from any other of the same name; None if it has not been created."""
    rows = connection.probe("MATCH (h:KgraphState {graph: $graph, name: 'head'}) RETURN h.identity")
    return rows[0][0] if rows else None


def create(connection: Neo4jConnection) -> str:
    """Make the constraints and indexes that the database lacks, and an empty graph. Returns its identity."""
    _complete_schema(connection)
    return str(connection.write(_CREATE, identity=os.urandom(16).hex(), format=FORMAT_VERSION)[0][0])


def _complete_schema(connection: Neo4jConnection) -> None:
    present = {
        name
        for (name,) in connection.write("SHOW INDEXES YIELD name, state WHERE state = 'ONLINE' RETURN name")
    }
    for statement in cypher_file("neo4j", "schema").split(";")[:-1]:
        if (name := statement.partition(" IF NOT EXISTS")[0].split()[-1]) not in present:
            try:
                connection.write(statement)
            except Unavailable:
                connection.write(
                    statement
                )  # IF NOT EXISTS does not cover a server that creates it at the same time.
            connection.write("CALL db.awaitIndex($name)", name=name)


class HeadNode:
    """Each reading makes sure that the graph is still the one that this process has followed so far."""

    def __init__(self, connection: Neo4jConnection, identity: str, *, moving: bool) -> None:
        self._connection, self._identity, self._moving = connection, identity, moving
        self._seen: tuple[int, bytes | None] = (0, None)

    def raise_version(self) -> None:
        """From here on servers of an earlier release refuse the graph, so that they cannot undo the upgrade."""
        if self._connection.probe(f"{_OLDER} RETURN true", format=FORMAT_VERSION):
            _complete_schema(self._connection)
            self._connection.write(_RAISE_VERSION, format=FORMAT_VERSION)

    def read(self, run: Run) -> State:
        return self._state(run, _HEAD)

    def lock(self, run: Run) -> State:
        """Other writers wait from here until the transaction ends."""
        return self._state(run, _LOCK)

    def advance(self, run: Run, state: State, number: int, newest_edge: int, reply: Reply | None) -> None:
        slot = f"reply {state.writes % REPLIES_KEPT}"
        kept = reply and {"request": reply[0], "body": reply[1], "after": state.head.number}
        run(_ADVANCE, number=number, edge=newest_edge, slot=slot, reply=kept)

    def committed(self, last: Block) -> None:
        self._seen = max(self._seen, (last.number, last.digest), key=lambda seen: seen[0])

    def begin_moving(self, number: int) -> bool:
        """Close the graph to all but a migration, unless it has gone on from that change."""
        statement = f"{_LOCK} WITH h WHERE h.number = $number SET h.moving = true RETURN true"
        return bool(self._connection.write(statement, number=number))

    def end_moving(self) -> None:
        self._connection.write(f"{_HEAD} REMOVE h.moving")

    def _state(self, run: Run, start: str) -> State:
        seen, digest = self._seen
        rows = run(start + _STATE, seen=seen)
        if not rows or rows[0][0]["identity"] != self._identity or rows[0][3] != digest:
            raise Refused(
                f"Changes that this process has seen are gone from {self._connection.name}: it was deleted, replaced "
                "or restored from a backup. Restart kgraph (`kgraph stop`) to go on from what it holds now."
            )
        facts, number, fields, _ = rows[0]
        self._check(facts)
        last = Block._make(fields)
        if number and last.number is None:
            raise Overtaken
        if number:
            self.committed(last)
        return State(last.head if number else Head(), facts["newest_edge"], facts["writes"])

    def _check(self, facts: dict[str, Any]) -> None:
        name = self._connection.name
        if facts["format"] > FORMAT_VERSION:
            raise Refused(
                f"The format of {name} is version {facts['format']}, and this kgraph reads up to version "
                f"{FORMAT_VERSION}. Upgrade kgraph; the graph has not been touched."
            )
        if facts["moving"] and not self._moving:
            raise Unavailable(
                f"A store is being moved into {name}. Wait for `kgraph migrate --to neo4j`, or run it again if it "
                "was interrupted."
            )


class Overtaken(Exception):
    """A change that the head counts was not found. Neo4j shows a commit's nodes a moment before it indexes them."""
