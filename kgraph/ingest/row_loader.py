"""Putting the rows of one batch into a transaction, by the rules of `memories.reconcile`."""

from array import array
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any, Self, TypeVar

from msgspec.structs import replace

from kgraph import calls
from kgraph.errors import Ambiguous, Conflict, InvalidInput, NotFound, Refused
from kgraph.ingest import import_history, mentions, renames, repeats, retraction
from kgraph.ingest.endpoints import Endpoints, check_namespace
from kgraph.ingest.import_history import Past, row_name
from kgraph.ingest.records import Batch, EdgeRow, MemoryRow, Name, Problem
from kgraph.ingest.sources import Mirror, Sources
from kgraph.memories import links, reconcile, validity, writing
from kgraph.model import DEFAULT_NAMESPACE, Edge, Memory, has_expired, is_mention, number
from kgraph.relations import STRUCTURAL
from kgraph.store.catalog_filters import Filter

Row = TypeVar("Row", bound=MemoryRow | EdgeRow)
BAD_ROW = (InvalidInput, Ambiguous, NotFound, Conflict, Refused)
_REPORT_EVERY = 2_000
_UNDATED = datetime.min.replace(tzinfo=UTC)
_MEMORY_FIELDS = (
    *("kind", "tags", "metadata", "source", "agent", "session", "tier", "confidence"),
    *("occurred_at", "expires_at", "ttl"),
)
_EDGE_FIELDS = (
    "confidence",
    "decay",
    "last_reinforced",
    "valid_from",
    "valid_to",
    "gaps",
    "evidence",
    "metadata",
)
_EDGE_VALUES = attrgetter(*_EDGE_FIELDS)
#: About how many edges can be read in bulk in the time that looking one up takes.
_LOOK_UP_COST = 3


def _stated(row: MemoryRow | EdgeRow, names: Sequence[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(row, name)) is not None}


def _is_bare(row: MemoryRow) -> bool:
    """Whether it says no more than that something of this name exists."""
    return row.kind == "entity" and not (row.value or row.tags or row.metadata or row.embedding)


def _repeats(row: EdgeRow, edge: Edge) -> bool:
    """Whether all that the row says is so already: a quick test that settles most rows of a second run."""
    pairs = zip(_EDGE_VALUES(row), _EDGE_VALUES(edge), strict=True)
    return all(said is None or said == held for said, held in pairs)


def _winners_first(
    rows: Sequence[Row], name: Callable[[Row], Hashable], date: Callable[[Row], datetime | None]
) -> list[Row]:
    """Of the rows that share a name, the latest counts, and then the last. The others follow, to be checked."""
    winners: dict[Hashable, Row] = {}
    losers: list[Row] = []
    for row in rows:
        each = name(row)
        first = winners.setdefault(each, row)
        if first is not row:
            loses = (date(row) or _UNDATED) < (date(first) or _UNDATED)
            losers.append(row if loses else first)
            winners[each] = first if loses else row
    return [*winners.values(), *reversed(losers)]


class RowLoader:
    """Counts what it does. What users have deleted since the last import comes back, unless this one is routine."""

    def __init__(self, sources: Sources, batch: Batch) -> None:
        tx, batch = sources.tx, replace(batch)  # Keys may change, and a transaction may be run again.
        self._tx, self.batch, self._routine, self._removals = tx, batch, sources.routine, sources.removals
        self.memories: Counter[str] = Counter(unchanged=len(batch.known))
        self.edges: Counter[str] = Counter()
        self.passed_over: Counter[str] = Counter(batch.passed_over)
        self.problems = list(batch.problems)
        #: The memories that rows stood for and left as they were.
        self.unchanged: list[Memory] = []
        self.ends = Endpoints(tx, batch)
        #: How many edges have each relation that `why` does not follow, and how many a cause after its effect.
        self.unfollowed: Counter[str] = Counter()
        self.late_causes = 0
        self.repeats = repeats.Repeats(tx)
        self._mirror = Mirror(sources, batch, batch.survey) if batch.survey else None
        #: The source's ledger as the last import left it, and as this one leaves it.
        self._before = self._mirror.before.rows if self._mirror else {}
        self._rows = self._mirror.rows if self._mirror else {}
        self._remembers = batch.retracts != "nothing"
        self._placed: set[str] = set()
        self._revised: set[str] = set()
        self._absent: dict[str, str] = {}
        self._stored: dict[tuple[str, str, str], Edge] = {}
        self._last_stored = tx.store.catalog.last_number
        times: dict[str, Any] = dict.fromkeys(("occurred_at", "created_at", "updated_at"), tx.now)
        self._stand_ins = [Memory(id=tx.new_id(Memory), key="", digest="", **times) for _ in range(2)]

    def run(self) -> Self:
        tx, batch, mirror = self._tx, self.batch, self._mirror
        start = tx.position
        if mirror:
            mirror.set_apart(self.ends)
            if mirror.is_outdated():
                self.memories["unchanged"] += len(batch.memories)
                return self
            self._revised = mirror.follow_renames()
            self.ends.has_aliases |= bool(self._revised)
        self.place_memories(batch.memories)
        self.place_edges(batch.edges, self._stored_edges(len(batch.edges)))
        self.edges["removed"] += retraction.revise(tx, batch, self._placed)
        if batch.format == "git":
            mentions.join(tx)
        for name in batch.deletions:
            self._delete(name)
        if mirror:
            if self.problems:  # What is missing from a source that had faults may not have been dropped.
                self._rows.update(self._before | self._rows)
            else:
                retraction.retract(tx, batch, mirror, self.memories, self.edges)
            if mirror.before.cursors and not mirror.before.name:
                self._date_commits()
            mirror.keep(changed=tx.position > start)
        return self

    def place_memories(self, rows: Sequence[MemoryRow]) -> None:
        """All the rows of one key must come in one call."""
        tx, batch = self._tx, self.batch
        rows = _winners_first(rows, lambda row: (row.namespace or batch.namespace, row.key), lambda _: None)
        tx.expect(key for row in rows for key in (row.key, f"{row.namespace or batch.namespace}:{row.key}"))
        if batch.format == "git":  # Its files and issues come first, for its messages to mention.
            self._place_entities(rows)
        self._each([row for row in rows if not _is_bare(row)], self._place_memory, "memories")
        if batch.format != "git":
            self._place_entities(rows)

    def place_edges(self, rows: Sequence[EdgeRow], stored: Iterable[Edge]) -> None:
        """All the rows of one edge must come in one call. Some of their edges may be given, to spare look-ups."""
        self.repeats.expect(rows)
        self._tx.expect({key for row in rows for key in (row.source, row.target)})
        self._stored = {(edge.source, edge.relation, edge.target): edge for edge in stored}
        self._each(_winners_first(rows, repeats.edge_name, repeats.date_of), self._place_edge, "edges")
        self._stored = {}

    def forget(self) -> None:
        """Let go of the rows so far. No later one names their memory or edge."""
        self.unchanged.clear()
        self._placed.clear()
        self.ends.forget()

    def _place_entities(self, rows: Sequence[MemoryRow]) -> None:
        renames.move(self._tx, self.batch, self.ends)
        self._each([row for row in rows if _is_bare(row)], self._place_entity, "entities")
        renames.leave_aliases(self._tx, self.batch, self.ends)

    def placed(self) -> list[Memory]:
        return [*filter(None, (self._tx.memory(each) for each in sorted(self._placed) if each[0] == "m"))]

    def _stored_edges(self, rows: int) -> list[Edge]:
        """The edges that the transaction has not touched, if reading all is quicker than looking up so many rows'."""
        catalog = self._tx.catalog
        if not rows or catalog.total(Edge) > _LOOK_UP_COST * rows:
            return []
        touched = {change.record.id for change in self._tx.changes}
        return [edge for edge in catalog.every(Edge) if edge.id not in touched]

    def _date_commits(self) -> None:
        """Format 1 gave the edges of commits no start, and those commits are not read again."""
        tx, known = self._tx, set(self.batch.known)
        inside = tx.store.catalog.matching(Filter(namespaces=[self.batch.namespace]))
        dates = {memory.id: memory.occurred_at for memory in inside if memory.key in known}
        for stored in tx.store.catalog.edges_of(*dates):
            edge = tx.edge(stored.source, stored.relation, stored.target)
            if not edge or edge.valid_from or edge.valid_to:
                continue
            if edge.source in dates and import_history.is_from_commit(edge):
                tx.put(replace(edge, valid_from=dates[edge.source]))

    def _each(self, rows: Sequence[Row], place: Callable[[Row], None], unit: str) -> None:
        for count, row in enumerate(rows, 1):
            try:
                place(row)
            except BAD_ROW as error:
                self.problems.append(Problem(row.place, str(error)))
            if (
                len(rows) > _REPORT_EVERY
                and not self.batch.is_paged
                and (count % _REPORT_EVERY == 0 or count == len(rows))
            ):
                calls.progress(f"Loading {unit}", count, len(rows))

    def _hold(self, *name: str) -> str | None:
        """Keep a row in the ledger as it is, and give its id."""
        identity = self._before.get(row_name(*name)) if self._before else None
        if identity:
            self._rows[row_name(*name)] = identity
        return identity

    def _compose(self, row: MemoryRow) -> tuple[Memory | None, Memory]:
        given = {"source": self.batch.source_of(row.place), **_stated(row, _MEMORY_FIELDS)}
        namespace = row.namespace or self.batch.namespace
        old, new = writing.compose(self._tx, row.key, row.value, namespace=namespace, **given)
        if old and old.value and row.kind == "entity" and not row.value:  # A node without text erases none.
            occurred_at = new.occurred_at if row.occurred_at else old.occurred_at
            new = replace(new, value=old.value, digest=old.digest, kind=old.kind, occurred_at=occurred_at)
        return old, new

    def _place_memory(self, row: MemoryRow) -> None:
        old, new = self._compose(row)
        if old and old.id in self._placed:
            self.passed_over["repeated"] += 1
        elif old and reconcile.is_live(old, self._tx.now):
            self._update(row, old, new)
        elif survivor := self._removals.survivor(self._tx, new):
            self.memories["unchanged"] += 1
            self._hold(row.key)
            self.ends.offer(survivor, row.key)
        elif reason := self._reason_to_leave_out(new):
            self._absent[row.key] = reason
            self.passed_over[reason] += 1
        elif old and self._belongs_elsewhere(old, new):
            self._save(row, None, replace(new, id=self._tx.new_id(Memory)), "added")
        else:
            self._save(row, old, new, "added")

    def _reason_to_leave_out(self, new: Memory) -> str | None:
        earlier = self._hold(new.key)
        if self._removals.is_purged(new.namespace, new.key, earlier):
            return "purged"
        if has_expired(new, self._tx.now):
            return "expired"
        return "deleted" if earlier and self._routine else None

    def _update(self, row: MemoryRow, old: Memory, new: Memory) -> None:
        fields = ["digest", *_stated(row, _MEMORY_FIELDS)]
        if reconcile.supplants(new, old, fields, import_history.since_import(self._tx, old)):
            self._save(row, old, new, "updated")
            self._keep_feedback(row, new)
            return
        if self._remembers:
            old = self._keep_up(old, new)
        if row.embedding and old.digest == new.digest:
            self._supply(row, old, unless_kept=True)
        self.unchanged.append(old)
        self._count(row, old, "updated" if old.id in self._revised else "unchanged")

    def _keep_feedback(self, row: MemoryRow | EdgeRow, record: reconcile.R) -> None:
        """A change of its own, so that the next import finds in the history what this one stated."""
        if row.confidence is not None and (tasks := reconcile.track_record(self._tx, record)):
            self._tx.put(reconcile.add_feedback(self._tx, record, {}, tasks))

    def _keep_up(self, old: Memory, new: Memory) -> Memory:
        """An unchanged document may have moved with its folder, or have come back."""
        kept = old
        if import_history.file_in(old.source) not in (None, import_history.file_in(new.source)):
            kept = replace(kept, source=new.source)
        if old.metadata.get("status") in (retraction.WITHDRAWN, retraction.RETIRED):
            kept = replace(kept, metadata=new.metadata)
            self._revised.add(old.id)
        if kept != old:
            self._tx.put(replace(kept, witness_id=None))
        return kept

    def _save(self, row: MemoryRow, old: Memory | None, new: Memory, outcome: str) -> None:
        check_namespace(self.batch, new.namespace)
        self._supply(row, new)
        writing.save(self._tx, old, new, row.links)
        self._count(row, new, outcome)

    def _count(self, row: MemoryRow, memory: Memory, outcome: str) -> None:
        self.memories[outcome] += 1
        self._placed.add(memory.id)
        if self._remembers:
            self._rows[row_name(row.key)] = memory.id
        self.ends.offer(memory, row.key)

    def _belongs_elsewhere(self, old: Memory, new: Memory) -> bool:
        """Filling in another namespace's entity would bring its edges into the one that the user named."""
        is_foreign = old.namespace not in (new.namespace, DEFAULT_NAMESPACE)
        return self.batch.confined and is_foreign and not is_mention(old)

    def _supply(self, row: MemoryRow, memory: Memory, *, unless_kept: bool = False) -> None:
        if row.embedding is not None:
            self._tx.supply_embedding(memory, array("f", row.embedding))
            given = self._tx.embeddings[-1]
            if unless_kept and self._tx.store.journal.embeddings([given[:2]]) == [given]:
                self._tx.embeddings.pop()

    def _place_entity(self, row: MemoryRow) -> None:
        if self._is_purged(row.namespace, row.key):
            self.passed_over["purged"] += 1
        else:
            self.ends.offer(self.ends.entity((row.namespace, row.key), row.source or row.place), row.key)

    def _is_purged(self, namespace: str | None, key: str) -> bool:
        namespace = namespace or self.batch.namespace
        return self._removals.is_purged(namespace, key) and not self._tx.find(namespace, key)

    def ends_of(self, row: EdgeRow) -> tuple[Memory, Memory] | str:
        """The row's source and target, which are made if need be; or else the reason to pass it over."""
        ends = self.ends
        source = ends.find((row.source_namespace, row.source), "source")
        target = ends.find((row.target_namespace, row.target), "target")
        if source and target and source.id != target.id:
            return source, target
        if reason := self._reason_to_pass_over(row, source, target):
            return reason
        self._compose_edge(row, *self._stand_ins)  # A row that is refused must leave no entity behind.
        source = source or ends.create((row.source_namespace, row.source), row.place)
        return source, target or ends.create((row.target_namespace, row.target), row.place)

    def _place_edge(self, row: EdgeRow) -> None:
        if self.repeats.is_taken(row):
            return
        relation, reverse = self._tx.store.relations.read(row.relation)
        found = self.ends_of(row)
        if isinstance(found, str):
            self.passed_over[found] += 1
            return
        source, target = found
        start, end = (target, source) if reverse else (source, target)
        stored = self._stored and self._stored.get((start.id, relation, end.id))
        if stored and self.repeats.is_alone(row) and stored.id not in self._placed and _repeats(row, stored):
            self._count_edge(stored, "unchanged")
            self._remark(stored, start, end)
            return
        old, new = self._compose_edge(row, source, target)
        rows = self.repeats.take(row, self._is_sound)
        if old:
            row, *rows = (self.repeats.as_corrected(each, old) for each in (row, *rows))
            if row.evidence is None:
                new = replace(new, evidence=old.evidence)
        if old and old.id in self._placed:
            if not self.repeats.add_to(old, row, rows):
                self.passed_over["repeated"] += 1
        elif self._routine and not old and self._hold(new.source, new.relation, new.target):
            self.passed_over["deleted"] += 1
        elif old and self._names_a_merged_key(row, source, target):
            outcome = "updated" if self.repeats.add_to(old, row, rows) else "unchanged"
            self._count_edge(old, outcome, placed=False)
        else:
            self._put_edge(row, rows, old, new)
            self._remark(new, start, end)

    def _is_sound(self, row: EdgeRow) -> bool:
        try:
            self._compose_edge(row, *self._stand_ins)
        except BAD_ROW:
            return False
        return True

    def _compose_edge(self, row: EdgeRow, source: Memory, target: Memory) -> tuple[Edge | None, Edge]:
        return links.compose_edge(
            self._tx,
            source,
            row.relation,
            target,
            confidence=row.confidence,
            decay=row.decay,
            last_reinforced=row.last_reinforced,
            valid_from=row.valid_from,
            valid_to=row.valid_to,
            gaps=row.gaps,
            evidence=row.evidence,
            metadata=row.metadata,
        )

    def _names_a_merged_key(self, row: EdgeRow, source: Memory, target: Memory) -> bool:
        """The merge settled which of two like edges counts, and the survivor's own row may still update it."""
        ends = ((row.source_namespace, row.source, source), (row.target_namespace, row.target, target))
        return any(
            memory.key != key and self.ends.merged(namespace or self.batch.namespace, key)
            for namespace, key, memory in ends
        )

    def _remark(self, edge: Edge, one: Memory, other: Memory) -> None:
        """Count what the user may not expect of an edge."""
        # Most edges of a large import have an entity at one end, and that has no date.
        if one.version and other.version and links.late_cause(self._tx, edge, one, other):
            self.late_causes += 1
        else:
            self.count_unfollowed(edge.relation, 1)

    def count_unfollowed(self, relation: str, edges: int) -> None:
        if relation not in STRUCTURAL and relation not in self._tx.store.relations.causal:
            self.unfollowed[relation] += edges

    def _put_edge(self, row: EdgeRow, rows: list[EdgeRow], old: Edge | None, new: Edge) -> None:
        if old and not row.last_reinforced:
            new = replace(new, last_reinforced=old.last_reinforced)
        said, gained = self.repeats.record(row, rows, old, new)
        if said is not row:
            checked = {name: getattr(new, name) for name in _stated(said, _EDGE_FIELDS)}
            new = replace(old or new, **checked | _stated(said, ("last_reinforced", "valid_from")))
        held = repeats.periods_after(rows, old, new.valid_from)
        if held:
            new = validity.with_periods(new, held)
            said = replace(said, valid_from=new.valid_from, valid_to=new.valid_to, gaps=new.gaps)
        if not old or number(old.id) > self._last_stored:
            self._tx.put(new)
            self._count_edge(new, "added")
        elif self._update_edge(said, old, new) or gained:
            self._count_edge(new, "updated")
        else:
            self._count_edge(new, "unchanged")

    def _update_edge(self, row: EdgeRow, old: Edge, new: Edge) -> bool:
        """Whether the row was news. No import takes back a user's reinforcement."""
        tx, fields = self._tx, _stated(row, _EDGE_FIELDS)
        if new == old:
            return False
        if row.gaps is not None:  # Then an open end is news too.
            fields["valid_to"] = row.valid_to
        past = Past(tx, old)
        had_start = any(each.valid_from for each in (old, *past.since_import))
        gains_start = bool(row.valid_from and not had_start)
        if gains_start:  # A start alone overrules no edit of a user's.
            del fields["valid_from"]
        later = [date for date in past.reinforced if row.last_reinforced and date > new.last_reinforced]
        ours, *our_past = (
            replace(each, last_reinforced=new.last_reinforced) if each.last_reinforced in later else each
            for each in (old, *past.since_import)
        )
        if reconcile.supplants(new, ours, list(fields), our_past):
            new = replace(new, last_reinforced=max(later, default=new.last_reinforced))
            tx.put(new)
            self._keep_feedback(row, new)
            return True
        if gains_start:
            tx.put(replace(old, valid_from=new.valid_from))
        return gains_start

    def _count_edge(self, edge: Edge, outcome: str, *, placed: bool = True) -> None:
        self.edges[outcome] += 1
        if placed:
            self._placed.add(edge.id)
        if self._remembers:
            self._rows[row_name(edge.source, edge.relation, edge.target)] = edge.id

    def _reason_to_pass_over(self, row: EdgeRow, source: Memory | None, target: Memory | None) -> str | None:
        spaces = {row.source_namespace or self.batch.namespace, row.target_namespace or self.batch.namespace}
        is_one_name = row.source == row.target and len(spaces) == 1
        if (source and target) or (is_one_name and not source and not target):
            return "self-link"
        ends = ((source, row.source_namespace, row.source), (target, row.target_namespace, row.target))
        for end, namespace, key in ends:
            if not end and key in self._absent:
                return self._absent[key]
            if not end and self._is_purged(namespace, key):
                return "purged"
        return "unknown end" if row.optional else None

    def _delete(self, name: Name) -> None:
        tx = self._tx
        memory = tx.find(name[0] or self.batch.namespace, name[1])
        if memory and memory.version and memory.id not in self._placed and not Past(tx, memory).is_edited:
            writing.remove(tx, memory)
            self.memories["removed"] += 1
