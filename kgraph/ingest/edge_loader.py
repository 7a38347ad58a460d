"""Putting a batch's rows of edges into a transaction."""

from collections import Counter
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

from msgspec.structs import replace

from kgraph.ingest import repeats
from kgraph.ingest.import_history import Past, row_name
from kgraph.ingest.placing import BAD_ROW, Placing, stated, winners_first
from kgraph.ingest.records import EdgeRow
from kgraph.memories import links, reconcile, validity
from kgraph.model import Edge, Memory
from kgraph.relations import STRUCTURAL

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


def says_nothing_new(row: EdgeRow, edge: Edge) -> bool:
    """Whether all that the row says is so already: a quick test that settles most rows of a second run."""
    pairs = zip(_EDGE_VALUES(row), _EDGE_VALUES(edge), strict=True)
    return all(said is None or said == held for said, held in pairs)


class EdgeLoader:
    def __init__(self, placing: Placing) -> None:
        self._placing, self._tx = placing, placing.tx
        #: How many edges have each relation that `why` does not follow, and how many a cause after its effect.
        self.unfollowed: Counter[str] = Counter()
        self.late_causes = 0
        self.repeats = repeats.Repeats(self._tx)
        self._stored: dict[tuple[str, str, str], Edge] = {}
        times: dict[str, Any] = dict.fromkeys(("occurred_at", "created_at", "updated_at"), self._tx.now)
        self._stand_ins = [Memory(id=self._tx.new_id(Memory), key="", digest="", **times) for _ in range(2)]

    def place(self, rows: Sequence[EdgeRow], stored: Iterable[Edge] | None = None) -> None:
        """All the rows of one edge must come in one call. Some of their edges may be given, to spare look-ups."""
        stored = self._stored_edges(len(rows)) if stored is None else stored
        self.repeats.expect(rows)
        self._tx.expect({key for row in rows for key in (row.source, row.target)})
        self._stored = {(edge.source, edge.relation, edge.target): edge for edge in stored}
        self._placing.each(winners_first(rows, repeats.edge_name, repeats.date_of), self._place_edge, "edges")
        self._stored = {}

    def _stored_edges(self, rows: int) -> list[Edge]:
        """The edges that the transaction has not touched, if reading all is quicker than looking up so many rows'."""
        catalog = self._tx.catalog
        if not rows or catalog.total(Edge) > _LOOK_UP_COST * rows:
            return []
        touched = {change.record.id for change in self._tx.changes}
        return [edge for edge in catalog.every(Edge) if edge.id not in touched]

    def ends_of(self, row: EdgeRow) -> tuple[Memory, Memory] | str:
        """The row's source and target, which are made if need be; or else the reason to pass it over."""
        ends = self._placing.ends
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
            self._placing.passed_over[found] += 1
            return
        source, target = found
        start, end = (target, source) if reverse else (source, target)
        stored = self._stored and self._stored.get((start.id, relation, end.id))
        if (
            stored
            and self.repeats.is_alone(row)
            and stored.id not in self._placing.placed_ids
            and says_nothing_new(row, stored)
        ):
            self._count_edge(stored, "unchanged")
            self._remark(stored, start, end)
            return
        old, new = self._compose_edge(row, source, target)
        rows = self.repeats.take(row, self._is_sound)
        if old:
            row, *rows = (self.repeats.as_corrected(each, old) for each in (row, *rows))
            if row.evidence is None:
                new = replace(new, evidence=old.evidence)
        if old and old.id in self._placing.placed_ids:
            if not self.repeats.add_to(old, row, rows):
                self._placing.passed_over["repeated"] += 1
        elif self._placing.routine and not old and self._placing.hold(new.source, new.relation, new.target):
            self._placing.passed_over["deleted"] += 1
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
            memory.key != key and self._placing.ends.merged(namespace or self._placing.batch.namespace, key)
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
            checked = {name: getattr(new, name) for name in stated(said, _EDGE_FIELDS)}
            new = replace(old or new, **checked | stated(said, ("last_reinforced", "valid_from")))
        held = repeats.periods_after(rows, old, new.valid_from)
        if held:
            new = validity.with_periods(new, held)
            said = replace(said, valid_from=new.valid_from, valid_to=new.valid_to, gaps=new.gaps)
        if not old or self._tx.is_new(old.id):
            self._tx.put(new)
            self._count_edge(new, "added")
        elif self._update_edge(said, old, new) or gained:
            self._count_edge(new, "updated")
        else:
            self._count_edge(new, "unchanged")

    def _update_edge(self, row: EdgeRow, old: Edge, new: Edge) -> bool:
        """Whether the row was news. No import takes back a user's reinforcement."""
        tx, fields = self._tx, stated(row, _EDGE_FIELDS)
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
            self._placing.keep_feedback(row, new)
            return True
        if gains_start:
            tx.put(replace(old, valid_from=new.valid_from))
        return gains_start

    def _count_edge(self, edge: Edge, outcome: str, *, placed: bool = True) -> None:
        self._placing.edges[outcome] += 1
        if placed:
            self._placing.placed_ids.add(edge.id)
        if self._placing.remembers:
            self._placing.rows[row_name(edge.source, edge.relation, edge.target)] = edge.id

    def _reason_to_pass_over(self, row: EdgeRow, source: Memory | None, target: Memory | None) -> str | None:
        spaces = {
            row.source_namespace or self._placing.batch.namespace,
            row.target_namespace or self._placing.batch.namespace,
        }
        is_one_name = row.source == row.target and len(spaces) == 1
        if (source and target) or (is_one_name and not source and not target):
            return "self-link"
        ends = ((source, row.source_namespace, row.source), (target, row.target_namespace, row.target))
        for end, namespace, key in ends:
            if not end and key in self._placing.absent:
                return self._placing.absent[key]
            if not end and self._placing.is_purged(namespace, key):
                return "purged"
        return "unknown end" if row.optional else None
