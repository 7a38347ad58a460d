"""The list of changes in Neo4j. Each commit also brings the graph up to date, in the same transaction."""

import contextlib
import functools
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from kgraph import calls
from kgraph.errors import Conflict, Damaged, Error, Unavailable
from kgraph.model import number
from kgraph.store import batches
from kgraph.store.chain import entries_of, seal
from kgraph.store.changes import BATCH, Block, Codec, Embedding, Head, Plain, decode
from kgraph.store.journal import Commit, Journal, Prepare
from kgraph.store.neo4j.connection import PAGE, Neo4jConnection, Run, Unconfirmed
from kgraph.store.neo4j.graph import COUNTS, GraphWriter, in_pages
from kgraph.store.neo4j.head import ENTRY, HeadNode, Overtaken, State
from kgraph.store.views import Delta

T = TypeVar("T")
#: How long a very large commit may stay half visible.
INDEXING_SECONDS = 60
_EMBEDDINGS_PAGE = 500

_PROPERTIES = ", ".join(f"{name}: row[{at}]" for at, name in enumerate(Block._fields))
_APPEND = f"UNWIND $rows AS row CREATE (:KgraphChange {{graph: $graph, {_PROPERTIES}}})"
_BETWEEN = """
MATCH (c:KgraphChange {graph: $graph}) USING INDEX c:KgraphChange(graph, number)
WHERE $after < c.number <= $until
"""
#: The number of a block's first change.
_FIRST = f"CASE c.action WHEN '{BATCH}' THEN c.number - toInteger(c.subject) + 1 ELSE c.number END"
_ADD_SUBJECTS = (
    "UNWIND $rows AS row CREATE (:KgraphSubjects {graph: $graph, low: row[0], high: row[1], number: row[2]})"
)
_NUMBERED = "MATCH (c:KgraphChange {graph: $graph, number: number}) USING INDEX c:KgraphChange(graph, number)"
_ABOUT = f"""
CALL {{
    MATCH (c:KgraphChange {{graph: $graph, subject: $subject}}) USING INDEX c:KgraphChange(graph, subject) RETURN c
    UNION
    MATCH (s:KgraphSubjects {{graph: $graph}}) USING INDEX s:KgraphSubjects(graph, low)
    WHERE $n - {batches.MOST_CHANGES} <= s.low <= $n AND s.high >= $n
    WITH s.number AS number {_NUMBERED} RETURN c
}}
RETURN {ENTRY} ORDER BY c.number
"""
_STATE = "(s:KgraphState {graph: $graph, name: $name})"
_FIND_STATE = f"MATCH {_STATE} USING INDEX s:KgraphState(graph, name)"
_STATES = (
    "MATCH (s:KgraphState {graph: $graph}) USING INDEX s:KgraphState(graph, name) WHERE s.name STARTS WITH"
)
_REPLY = """
MATCH (r:KgraphState {graph: $graph, request: $request}) USING INDEX r:KgraphState(graph, request) RETURN r.body
"""
_ERASE_REPLIES = f"{_STATES} 'reply ' AND s.after <= $until REMOVE s.body"
# The first SET takes the node's lock, so that the holder is read after any rival has committed.
_LEASE = f"""
MERGE {_STATE} SET s.asked = timestamp()
WITH s WHERE s.holder IS NULL OR s.holder = $holder OR s.until < timestamp()
SET s.holder = $holder, s.until = timestamp() + $milliseconds RETURN true
"""
_EMBEDDING = "(v:KgraphEmbedding {graph: $graph, memory: row[0], stamp: row[1]})"
_BY_INDEX = "USING INDEX v:KgraphEmbedding(graph, memory, stamp)"
_OF_MEMORIES = (
    f"MATCH (v:KgraphEmbedding {{graph: $graph}}) {_BY_INDEX} WHERE v.stamp IS NOT NULL AND v.memory"
)
_SAVE_EMBEDDINGS = f"UNWIND $rows AS row MERGE {_EMBEDDING} SET v.vectors = row[2]"


class Neo4jJournal(Journal):
    """With `moving` it belongs to a migration, which may use a graph that is closed to others."""

    shared = True

    def __init__(self, connection: Neo4jConnection, identity: str, *, moving: bool = False) -> None:
        self.codec: Codec = Plain()
        self.connection, self.identity = connection, identity
        self.head_node = HeadNode(connection, identity, moving=moving)
        self.head_node.raise_version()
        self._graph = GraphWriter()
        self._holder = os.urandom(12).hex()
        self._leases: set[str] = set()

    def _patiently(self, read: Callable[[], T]) -> T:
        deadline = time.monotonic() + INDEXING_SECONDS
        while time.monotonic() < deadline:
            with contextlib.suppress(Overtaken):
                return read()
            time.sleep(0.01)
        raise self._incomplete()

    def _incomplete(self) -> Damaged:
        return Damaged(
            f"Changes are missing from {self.connection.name}: KgraphChange nodes were deleted by something other "
            "than kgraph. Restore the database from a backup."
        )

    def head(self) -> Head:
        return self._patiently(lambda: self.head_node.read(self.connection.read)).head

    def probe(self) -> Head:
        """The head, without retries, and even during an outage. An empty one while a commit is half visible."""
        try:
            return self.head_node.read(self.connection.probe).head
        except Overtaken:
            return Head()

    # Writing

    def commit(self, request: str, prepare: Prepare) -> Commit:
        commit = Commit()

        def work(run: Run) -> list[Block]:
            nonlocal commit
            state, earlier = self.head_node.lock(run), self._earlier_reply(run, request)
            prepared = prepare(state.head, earlier)
            if earlier is not None:
                return []  # If an attempt of this call stored it, `commit` is that attempt's.
            commit, blocks = prepared, list(seal(prepared.changes, state.head, self.codec, prepared.staged))
            if blocks or commit.embeddings:
                self._insert(run, state, blocks, commit, request)
            return blocks

        if blocks := self._exactly_once(work):
            self.head_node.committed(blocks[-1])
        return commit

    def _exactly_once(self, work: Callable[[Run], T]) -> T:
        """The driver does not repeat a commit that went unanswered. Here the request's reply makes that safe."""
        try:
            return self.connection.transaction(work)
        except Overtaken:
            raise self._incomplete() from None  # Under the lock, no commit can be half visible.
        except Unconfirmed:
            try:
                return self.connection.transaction(work)
            except Unavailable as error:
                raise Unavailable(
                    f"{error} The connection broke as this write was committed, so it was stored either whole or "
                    "not at all. Look before you repeat it."
                ) from None

    def _earlier_reply(self, run: Run, request: str) -> bytes | None:
        rows = run(_REPLY, request=request)
        if rows and rows[0][0] is None:
            raise Conflict(
                "This call was carried out already, and a purge or `compact` has since erased its reply."
            )
        return rows[0][0] if rows else None

    def append(self, blocks: Iterable[Block], embeddings: Iterable[Embedding] = ()) -> None:
        """Add blocks that are sealed already, as when a store is moved."""
        sealed, vectors = list(blocks), list(embeddings)
        changes = list(decode(entry for block in sealed for entry in entries_of(block, self.codec)))

        def work(run: Run) -> None:
            state = self.head_node.lock(run)
            if sealed and sealed[0].previous != state.head.hash:
                raise Conflict(f"Something else has written to {self.connection.name} meanwhile.")
            self._graph.make_ends(run, changes)
            self._insert(run, state, sealed, Commit(changes, vectors))

        self.connection.transaction(work)

    def _insert(self, run: Run, state: State, blocks: list[Block], commit: Commit, request: str = "") -> None:
        in_pages(run, _APPEND, [list(block) for block in blocks])
        batched = (block for block in blocks if block.action == BATCH)
        runs = [[*each, block.number] for block in batched for each in batches.subjects(block, self.codec)]
        in_pages(run, _ADD_SUBJECTS, runs)
        delta = Delta.of(commit.changes)
        self._graph.apply(run, delta, state.newest_edge)
        in_pages(run, _SAVE_EMBEDDINGS, [list(each) for each in commit.embeddings])
        newest = max([state.newest_edge, *(number(edge.id) for edge in delta.edges)])
        reply = None if commit.reply is None else (request, commit.reply)
        self.head_node.advance(run, state, blocks[-1].number if blocks else state.head.number, newest, reply)

    def rewrite(self, numbers: Sequence[int], edit: Callable[[Block], bytes | None]) -> None:
        def work(run: Run, page: list[int]) -> None:
            self.head_node.lock(run)
            rows = run(f"UNWIND $numbers AS number {_NUMBERED} RETURN {ENTRY}", numbers=page)
            bodies = [[fields[0], edit(Block._make(fields))] for (fields,) in rows]
            run(
                f"UNWIND $rows AS row WITH row[0] AS number, row {_NUMBERED} SET c.body = row[1]", rows=bodies
            )

        for start in range(0, len(numbers), PAGE):
            self.connection.transaction(functools.partial(work, page=list(numbers[start : start + PAGE])))

    def erase(self, memories: Sequence[str], until: int) -> None:
        def work(run: Run) -> None:
            run(f"{_OF_MEMORIES} IN $memories DELETE v", memories=list(memories))
            if is_first:
                about = "any(memory IN split(c.memories, ' ') WHERE memory IN $memories)"
                run(f"{_BETWEEN} AND {about} REMOVE c.body", after=0, **erasure)
                run(_ERASE_REPLIES, until=until)
                run(f"MERGE {_STATE} SET s.memories = $memories", **erasure)

        erasure: dict[str, Any] = {"name": f"erased {until}", "memories": list(memories), "until": until}
        # Every server carries out every erasure, but only the first has to go through the whole list.
        is_first = not self.connection.read(f"{_FIND_STATE} WHERE s.memories = $memories RETURN 1", **erasure)
        if is_first:
            self._erase_from_batches(memories, until)
        self._opened.cache_clear()
        self.connection.transaction(work)

    # Reading

    def blocks(
        self, after: int = 0, until: int | None = None, *, only_batches: bool = False
    ) -> Iterator[Block]:
        until = self.head().number if until is None else until
        after = max(after, 0)
        while after < until and (page := self._page(after, min(after + PAGE, until))):
            yield from (block for block in page if block.action == BATCH or not only_batches)
            after = page[-1].number

    def _page(self, after: int, until: int) -> list[Block]:
        query = f"{_BETWEEN} AND {_FIRST} <= $last WITH c ORDER BY c.number RETURN collect({ENTRY})"

        def read() -> list[Block]:
            nonlocal until
            while True:
                span: dict[str, Any] = {"after": after, "until": until + batches.MOST_CHANGES, "last": until}
                page = list(map(Block._make, self.connection.read(query, **span)[0][0]))
                held = sum(min(block.number, until) - max(block.first - 1, after) for block in page)
                if held >= until - after:
                    return page
                if (last := self.head().number) >= until:
                    raise Overtaken
                until = last

        return self._patiently(read)

    def blocks_about(self, subject: str) -> list[Block]:
        rows = self.connection.read(_ABOUT, subject=subject, n=number(subject))
        return [Block._make(fields) for (fields,) in rows]

    def number_at(self, time: int) -> int:
        head = self.head().number
        first = self.connection.read(
            f"{_BETWEEN} AND c.time <= $time RETURN c.time", after=0, until=1, time=time
        )
        span: dict[str, Any] = {"until": head, "time": time, "first": first[0][0] if first else -1 << 62}
        ((last,),) = self.connection.read(
            f"{_BETWEEN} AND $first <= c.time <= $time RETURN max(c.number)", after=0, **span
        )
        ((later,),) = self.connection.read(
            f"{_BETWEEN} AND c.time > $time RETURN min({_FIRST})", after=last or 0, **span
        )
        return later - 1 if later else head

    def reply(self, request: str) -> bytes:
        rows = self.connection.read(_REPLY, request=request)
        return (rows[0][0] or b"") if rows else b""

    def forget_replies(self, until: int) -> None:
        self.connection.write(_ERASE_REPLIES, until=until - 1)

    def counts(self) -> tuple[int, int]:
        """How many memories and edges the graph holds."""
        memories, edges = self.connection.read(COUNTS)[0]
        return memories, edges

    # Embeddings

    def _embeddings(self, match: str, **parameters: Any) -> list[Embedding]:
        rows = self.connection.read(f"{match} RETURN collect([v.memory, v.stamp, v.vectors])", **parameters)
        return list(map(Embedding._make, rows[0][0]))

    def embeddings(self, wanted: Sequence[tuple[str, str]]) -> list[Embedding]:
        match = f"UNWIND $rows AS row MATCH {_EMBEDDING} {_BY_INDEX}"
        pages = (wanted[start : start + PAGE] for start in range(0, len(wanted), PAGE))
        return [each for page in pages for each in self._embeddings(match, rows=list(map(list, page)))]

    def embedded(self, memories: Sequence[str]) -> set[str]:
        query = f"{_OF_MEMORIES} IN $memories RETURN collect(v.memory)"
        return set(self.connection.read(query, memories=list(memories))[0][0])

    def all_embeddings(self) -> Iterator[Embedding]:
        match = f"""{_OF_MEMORIES} >= $memory AND (v.memory > $memory OR v.stamp > $stamp)
            WITH v ORDER BY v.graph, v.memory, v.stamp LIMIT {_EMBEDDINGS_PAGE}"""
        last = Embedding("", "", b"")
        while page := self._embeddings(match, memory=last.memory, stamp=last.stamp):
            last = page[-1]
            yield from page

    def save_embeddings(self, embeddings: Iterable[Embedding]) -> None:
        rows = [list(each) for each in embeddings]
        self.connection.transaction(lambda run: in_pages(run, _SAVE_EMBEDDINGS, rows))

    def forget_embeddings(self, unwanted: Sequence[tuple[str, str]]) -> None:
        statement, rows = (
            f"UNWIND $rows AS row MATCH {_EMBEDDING} {_BY_INDEX} DELETE v",
            list(map(list, unwanted)),
        )
        self.connection.transaction(lambda run: in_pages(run, statement, rows))

    # The store as a whole

    def facts(self) -> dict[str, str]:
        """Every `meta` there is."""
        query = f"{_STATES} 'meta ' RETURN s.name, s.value"
        return {name.removeprefix("meta "): value for name, value in self.connection.read(query)}

    def meta(self, name: str) -> str | None:
        return self.facts().get(name)

    def set_meta(self, name: str, value: str) -> None:
        self.connection.write(f"MERGE {_STATE} SET s.value = $value", name=f"meta {name}", value=value)

    def lease(self, name: str, seconds: float) -> bool:
        self._leases.add(name := f"lease {name}")
        return bool(
            self.connection.write(_LEASE, name=name, holder=self._holder, milliseconds=seconds * 1000)
        )

    def shrink(self) -> None:
        """Neo4j uses the space again by itself."""

    def size(self) -> int:
        return 0

    def close(self) -> None:
        try:
            for name in self._leases:
                release = (
                    f"{_FIND_STATE} SET s.asked = timestamp() WITH s WHERE s.holder = $holder REMOVE s.holder"
                )
                self.connection.write(release, name=name, holder=self._holder)
        except Error as error:
            calls.log.info("A lease is left to run out: %s", error)
        finally:
            self.connection.close()
