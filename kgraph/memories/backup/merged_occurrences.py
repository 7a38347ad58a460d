"""The occurrences of a document's edges, added to those that the store has."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from kgraph.memories import occurrences, reconcile
from kgraph.memories.backup.document import Document
from kgraph.model import Edge, Note
from kgraph.store.changes import decode
from kgraph.store.occurrence_notes import OCCURRENCE, among, edge_of, from_note
from kgraph.store.transaction import Transaction


class MergedOccurrences:
    """`past` has the document's earlier versions of each record. With `exact` its notes are taken as they are."""

    def __init__(
        self, tx: Transaction, document: Document, past: Mapping[str, Sequence[Any]], *, exact: bool
    ) -> None:
        self._tx, self._past, self._exact = tx, past, exact
        self._notes: dict[str, list[Note]] = {}
        for note in among(document.notes):
            self._notes.setdefault(edge_of(note), []).append(note)

    def take(self, ours: Edge | None, theirs: Edge) -> None:
        """Call this once the edge has been merged. `ours` is what the store had before."""
        tx, notes = self._tx, self._notes.get(theirs.id, [])
        if not notes and (not ours or self._exact):
            return
        edge = tx.edge(theirs.source, theirs.relation, theirs.target)
        assert edge
        if self._exact:
            for note in notes:
                tx.put_note(OCCURRENCE, _renamed(note, edge), note.data, [edge.source, edge.target])
        elif ours and not notes and self._is_a_version(ours, theirs):
            if ours.evidence == edge.evidence:  # The file may have reinforced it.
                occurrences.record(tx, edge, occurrences.unrecorded(tx, ours))
        else:
            kept = [note for note in notes if not (ours and self._was_removed(_renamed(note, edge)))]
            if kept or not notes:
                occurrences.record(tx, edge, occurrences.of_both(tx, ours, theirs, map(from_note, kept)))

    def _is_a_version(self, ours: Edge, theirs: Edge) -> bool:
        """Whether one side has only gone on from the other's evidence."""
        if ours.evidence == theirs.evidence:
            return True
        if any(each.evidence == ours.evidence for each in self._past.get(theirs.id, ())):
            return True
        return any(each.evidence == theirs.evidence for each in reconcile.versions(self._tx.store, ours.id))

    def _was_removed(self, name: str) -> bool:
        return not self._tx.note(OCCURRENCE, name) and name in self._deleted_names

    @cached_property
    def _deleted_names(self) -> set[str]:
        """It reads the whole journal."""
        journal = self._tx.store.journal
        deletions = decode(entry for entry in journal.entries() if entry.action == "note.delete")
        return {change.record.name for change in deletions if isinstance(change.record, Note)}


def _renamed(note: Note, edge: Edge) -> str:
    """The note's name, with the store's id of its edge."""
    return note.name.replace(edge_of(note), edge.id)
