"""Rows of a table that name the same edge. Each that has its own evidence or date is an occurrence of it."""

from collections.abc import Callable, Sequence
from datetime import datetime

from msgspec.structs import replace

from kgraph.ingest.import_history import Past
from kgraph.ingest.records import EdgeRow
from kgraph.memories import occurrences, validity
from kgraph.model import Edge
from kgraph.store.transaction import Transaction

EdgeName = tuple[str | None, str, str, str | None, str]


def edge_name(row: EdgeRow) -> EdgeName:
    return row.source_namespace, row.source, row.relation, row.target_namespace, row.target


def date_of(row: EdgeRow) -> datetime | None:
    return row.last_reinforced or row.valid_from


def _groups(rows: Sequence[EdgeRow]) -> dict[EdgeName, list[EdgeRow]]:
    """For each edge that several rows tell of, one row for each distinct evidence and date, in the file's order."""
    first: dict[EdgeName, EdgeRow] = {}
    found: dict[EdgeName, list[EdgeRow]] = {}
    for row in rows:
        if row.occurs and (row.evidence or date_of(row)):
            name = edge_name(row)
            earlier = first.setdefault(name, row)
            if earlier is not row:
                found.setdefault(name, [earlier]).append(row)
    return {
        name: list({(row.evidence, date_of(row), row.valid_to): row for row in group}.values())
        for name, group in found.items()
    }


def _spanning(row: EdgeRow, rows: Sequence[EdgeRow]) -> EdgeRow:
    """The row, starting with the first of the occurrences."""
    starts = [each.valid_from for each in rows if each.valid_from]
    if len(rows) < 2 or not starts:
        return row
    return replace(row, valid_from=min(starts))


def _onto(tx: Transaction, row: EdgeRow, old: Edge, *, is_new: bool) -> EdgeRow:
    """What a row says of an edge with several occurrences. An earlier one can only move its start back."""
    start = old.valid_from and min(old.valid_from, row.valid_from or old.valid_from)
    date = date_of(row)
    is_latest = (is_new or row.evidence in (None, old.evidence)) and (not date or date >= old.last_reinforced)
    if not is_latest:
        return EdgeRow(
            place=row.place, source=row.source, relation=row.relation, target=row.target, valid_from=start
        )
    if is_new and not date:
        return replace(row, valid_from=start, last_reinforced=max(tx.now, old.last_reinforced))
    return replace(row, valid_from=start)


def periods_after(rows: Sequence[EdgeRow], old: Edge | None, first: datetime | None) -> list[validity.Period]:
    """An edge's periods with those of its rows, or none if neither has an end.

    A row with a start alone may be one more occurrence in a period. Then `first` is where the rows have the edge begin.
    """
    if not any(each.valid_to or each.gaps for each in (*rows, old) if each):
        return []
    dated = [row for row in rows if row.valid_from or row.valid_to or row.gaps]
    stated = validity.union(period for row in dated for period in validity.periods(row))
    if not old or any(row.gaps for row in rows):
        return stated
    held = validity.periods(old)
    for start, end in stated:
        if end != validity.NEVER:
            held = validity.restated(held, None if start == validity.ALWAYS else start, end)
        elif not any(since <= start < until for since, until in held):
            held = validity.restated(held, start, None)
        elif first and first < held[0][1]:
            held = validity.restated(held, first, None)
    return held


class Repeats:
    """The first row to place an edge brings the occurrences of all its rows along."""

    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self.expect(())
        #: How many occurrences were added, beside the first of each edge.
        self.added = 0

    def expect(self, rows: Sequence[EdgeRow]) -> None:
        self._groups = _groups(rows)
        self._taken: set[int] = set()

    def is_taken(self, row: EdgeRow) -> bool:
        return id(row) in self._taken

    def is_alone(self, row: EdgeRow) -> bool:
        return not self._groups or edge_name(row) not in self._groups

    def take(self, row: EdgeRow, is_sound: Callable[[EdgeRow], bool]) -> list[EdgeRow]:
        """The sound rows of this one's edge. The others are refused when their turn comes."""
        if self.is_alone(row):
            return [row]
        sound = list(filter(is_sound, self._groups.pop(edge_name(row))))
        self._taken.update(map(id, sound))
        return sound

    def as_corrected(self, row: EdgeRow, edge: Edge) -> EdgeRow:
        """Without evidence that a user has corrected, which would pass for a further occurrence."""
        if (
            row.occurs
            and not self._tx.is_new(edge.id)
            and occurrences.is_corrected(self._tx, edge, row.evidence)
        ):
            return replace(row, evidence=None)
        return row

    def _record(self, rows: list[EdgeRow], old: Edge | None, new: Edge) -> bool:
        seen = occurrences.unrecorded(self._tx, old)
        for row in rows:
            seen += occurrences.stated(row.evidence, date_of(row), self._tx.now)
        added = occurrences.record(self._tx, new, seen)
        self.added += added
        return added > 0

    def add_to(self, edge: Edge, row: EdgeRow, rows: list[EdgeRow]) -> bool:
        """For an edge whose other fields are settled. Returns whether it gained an occurrence."""
        if not row.occurs or not self._record(rows, edge, edge):
            return False
        start = _spanning(row, rows).valid_from
        if start and edge.valid_from and start < edge.valid_from:
            self._tx.put(replace(edge, valid_from=start))
        return True

    def record(self, row: EdgeRow, rows: list[EdgeRow], old: Edge | None, new: Edge) -> tuple[EdgeRow, bool]:
        """Returns what is left for the row to say of the edge itself, and whether that gained an occurrence."""
        row = _spanning(row, rows)
        if len(rows) < 2 and not self._is_occurrence(row, old):
            return row, False
        gained = self._record(rows, old, replace(new, valid_from=row.valid_from or new.valid_from))
        if old and self._tx.occurrences.count(old.id) > 1:
            row = _onto(self._tx, row, old, is_new=gained)
        return row, gained

    def _is_occurrence(self, row: EdgeRow, old: Edge | None) -> bool:
        if not old:  # It is the edge's own, unless its date could pass for that of the import.
            return row.occurs and row.last_reinforced is not None and row.last_reinforced >= self._tx.now
        has_other_evidence = row.evidence not in (None, old.evidence)
        if not row.occurs:  # A document corrects what it said before, and adds to what a user has seen.
            return has_other_evidence and not self._tx.is_new(old.id) and not Past(self._tx, old).imported
        if has_other_evidence or row.last_reinforced not in (None, old.last_reinforced):
            return True
        return self._tx.occurrences.count(old.id) > 1 and row.valid_from not in (None, old.valid_from)
