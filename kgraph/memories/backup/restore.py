"""Importing an export document: merging it into a store, or making the store equal to it."""

from typing import Any

import msgspec
from msgspec.structs import replace

from kgraph import calls
from kgraph.errors import Conflict, InvalidInput
from kgraph.memories import entities, history, links, writing
from kgraph.memories.backup import vetting
from kgraph.memories.backup.document import Document, in_namespace, parse
from kgraph.model import Edge, Memory, Note, Record, Stored, is_placeholder
from kgraph.store import witnesses
from kgraph.store.changes import ERASURE, Change, Embedding, memories_of, not_embedded, stamp
from kgraph.store.transaction import Transaction

_SAID = ("value", "kind", "tags", "metadata", "tier", "confidence", "expires_at")
_CLAIMED = ("confidence", "decay", "valid_from", "valid_to", "evidence", "metadata")


class Clash(Record, frozen=True):
    """A memory or edge that the store and the file had in different versions.

    Attributes:
        name: The memory as `namespace:key`, or the edge as its ends and relation.
        kept: `store` or `file`: whichever was newer.
    """

    name: str
    kept: str


class Imported(Record, frozen=True):
    """What an import changed. The counts cover memories and edges together.

    Attributes:
        added: Those that were missing or had been deleted.
        updated: Those that now have the file's version.
        unchanged: Those that stay as they were.
        removed: Those that `replace` deleted because the file does not have them.
        conflicts: Those that differed, and which version was kept.
    """

    added: int
    updated: int
    unchanged: int
    removed: int
    conflicts: list[Clash]


def _differ(ours: Stored, theirs: Stored, names: tuple[str, ...]) -> bool:
    return any(getattr(ours, name) != getattr(theirs, name) for name in names)


def _replay(tx: Transaction, document: Document) -> None:
    """Give a new store the file's whole history with its times, so that `as_of` answers as it did there."""
    present: dict[str, Stored] = {record.id: record for record in document.records}
    live: dict[str, Stored] = {}
    for step in document.history:
        if step.action == "delete":
            if (record := live.pop(step.id, None)) and _holder(tx, record):
                tx.delete(record, time=step.time)
        elif record := step.record or present.get(step.id):
            # Where some of the history was erased or filtered out, what rested on it is passed over.
            holder, earlier = _holder(tx, record), live.get(record.id)
            moved = isinstance(record, Edge) and earlier is not None and holder is None
            rests = isinstance(record, Memory) or all(each in live for each in memories_of(record))
            if rests and not moved and (holder is None or holder.id == record.id):
                tx.put(record, time=step.time)
                live[record.id] = record


def _holder(tx: Transaction, record: Stored) -> Stored | None:
    """The record that has this one's unique name."""
    if isinstance(record, Memory):
        return tx.find(record.namespace, record.key)
    return (
        tx.edge(record.source, record.relation, record.target)
        if isinstance(record, Edge)
        else tx.note(record.topic, record.name)
    )


class _Merge:
    def __init__(self, tx: Transaction, document: Document, exact: bool) -> None:
        self.tx, self.document, self.exact = tx, document, exact
        self.conflicts: list[Clash] = []
        #: The store's memory for each id in the file.
        self.ours: dict[str, Memory] = {}
        self._listed = {memory.id for memory in document.memories}
        self._past: dict[str, list[Change]] = {}
        for step in document.history:
            if step.memory:
                self._past.setdefault(step.id, []).append(Change(0, step.time, "", step.memory))

    def _in_scope(self, memory: Memory) -> bool:
        return self.exact and self.document.namespace in (None, memory.namespace)

    def clear(self) -> None:
        """Delete what the file does not have."""
        tx, document, catalog = self.tx, self.document, self.tx.store.catalog
        keys = {memory.id: memory.key for memory in document.memories}
        made = [change.record for change in tx.changes]
        for memory in (*catalog.select(Memory, "1"), *(each for each in made if isinstance(each, Memory))):
            held = tx.memory(memory.id)
            if held and self._in_scope(held) and keys.get(held.id) != held.key:
                writing.remove(tx, held)
        wanted = {record.id for record in document.records}
        others = [each for each in made if not isinstance(each, Memory)]
        for record in (
            *catalog.select(Edge, "1"),
            *catalog.select(Note, "topic != ?", ERASURE),
            *others,
        ):
            about = memories_of(record)
            covered = document.namespace is None or (about and all(each in keys for each in about))
            if (
                covered
                and record.id not in wanted
                and (held_record := _holder(tx, record))
                and held_record.id == record.id
            ):
                tx.delete(held_record)

    def _counterpart(self, theirs: Memory) -> Memory | None:
        same = self.tx.memory(theirs.id)
        if found := self.tx.find(theirs.namespace, theirs.key):
            return found
        # An entity that has been filled in on one side only may have changed its namespace.
        if same and same.key == theirs.key and (is_placeholder(same) or is_placeholder(theirs) or self.exact):
            return same
        named = self.tx.named(theirs.key)
        if is_placeholder(theirs):
            return (
                named[0] if len(named) == 1 and not self.exact and named[0].id not in self._listed else None
            )
        return next((each for each in named if is_placeholder(each) and each.id not in self._listed), None)

    def memories(self) -> None:
        for theirs in self.document.memories:
            ours = self._counterpart(theirs)
            if ours is None or (self._in_scope(theirs) and ours != theirs) or self._file_wins(ours, theirs):
                ours = self._take(ours, theirs)
            elif (
                theirs.witness_id and not ours.witness_id and witnesses.claim(ours) == witnesses.claim(theirs)
            ):
                self.tx.put(ours := replace(ours, witness_id=theirs.witness_id))
            self.ours[theirs.id] = ours

    def _file_wins(self, ours: Memory, theirs: Memory) -> bool:
        if is_placeholder(ours) or is_placeholder(theirs):
            return not is_placeholder(theirs)
        if not _differ(ours, theirs, _SAID):
            return False
        wins = (theirs.updated_at, theirs.version) > (ours.updated_at, ours.version)
        self.conflicts.append(Clash(f"{ours.namespace}:{ours.key}", "file" if wins else "store"))
        return wins

    def _take(self, ours: Memory | None, theirs: Memory) -> Memory:
        tx = self.tx
        identity = ours.id if ours else tx.new_id(Memory) if tx.memory(theirs.id) else theirs.id
        versions = history.versions([*self._past.get(theirs.id, ()), Change(0, tx.now, "", theirs)])
        if ours and not self._in_scope(theirs):
            newer = [each for each in versions[:-1] if each.updated_at > ours.updated_at] + versions[-1:]
            shift = max(0, ours.version + 1 - newer[0].version)
            versions = [replace(each, version=each.version + shift) for each in newer]
        for version in versions:
            memory = replace(version, id=identity, namespace=theirs.namespace, key=theirs.key)
            tx.put(memory)
        if ours and not self.exact:
            entities.update_mentions(tx, ours, memory)
        return memory

    def edges(self) -> None:
        digests = {memory.id: memory.digest for memory in self.document.memories}
        taken = self.tx.store.catalog.by_id(Edge, (edge.id for edge in self.document.edges))
        for listed in self.document.edges:
            source, target = self.ours[listed.source], self.ours[listed.target]
            outdated = listed.evidence == entities.NAMED_IN_TEXT and source.digest != digests[listed.source]
            if outdated or source.id == target.id or not self.tx.memory(target.id):
                continue
            theirs = replace(listed, source=source.id, target=target.id)
            ours = self.tx.edge(source.id, theirs.relation, target.id)
            if ours is None:
                other = taken.get(theirs.id)
                in_use = other is not None and _holder(self.tx, other) is not None
                self._add_edge(replace(theirs, id=self.tx.new_id(Edge)) if in_use else theirs, source, target)
            elif ours != (theirs := replace(theirs, id=ours.id)):
                wins = self.exact or theirs.last_reinforced > ours.last_reinforced
                if not self.exact and _differ(ours, theirs, _CLAIMED):
                    self.conflicts.append(
                        Clash(f"{source.key} {ours.relation} {target.key}", "file" if wins else "store")
                    )
                if wins:
                    self.tx.put(theirs)
                elif theirs.witness_id and not ours.witness_id and not _differ(ours, theirs, _CLAIMED):
                    self.tx.put(replace(ours, witness_id=theirs.witness_id))

    def _add_edge(self, edge: Edge, source: Memory, target: Memory) -> None:
        try:
            if edge.relation == "supersedes" and not self.exact and edge.valid_to is None:
                links.refuse_circle(self.tx, source, target)
        except Conflict:
            self.conflicts.append(Clash(f"{source.key} {edge.relation} {target.key}", "store"))
        else:
            self.tx.put(edge)

    def notes(self) -> None:
        for note in self.document.notes:
            ends = [self.ours[each].id for each in note.memories]
            signature = witnesses.signature_in(note) if note.topic == witnesses.SIGNATURE else None
            # Where the store kept its own version, the file's signature is for something that it never held.
            if signature and not self.exact:
                subject = witnesses.signed(self.tx, ends, signature.relation)
                if not subject or witnesses.covered(subject) != signature.covers:
                    continue
            mends = signature is not None and signature.name == note.name and signature.authentic
            if self.exact or mends or self.tx.note(note.topic, note.name) is None:
                self.tx.put_note(note.topic, note.name, note.data, ends)

    def drop_unused_entities(self) -> None:
        for memory in () if self.exact else self.ours.values():
            entities.drop_if_unused(self.tx, memory.id)

    def embeddings(self) -> None:
        """A stamp names the text, so a vector can never end up on a version that it was not made from."""
        tx, vectors, embedder = self.tx, self.document.vectors, self.tx.store.embedder
        written = {change.record.id for change in tx.changes}
        listed = {memory.id: replace(memory, id=self.ours[memory.id].id) for memory in self.document.memories}
        skipped = (listed[each] for each in self.document.not_embedded if each in listed)
        tx.embeddings += [not_embedded(memory) for memory in skipped if memory.id in written]
        if vectors and vectors.model != embedder.name:
            text = f"The file's vectors are from {vectors.model}, so the texts are embedded again with {embedder.name}."
            calls.notice("other-model", text)
        elif vectors:
            for identity, data in vectors.embeddings.items():
                if (memory := listed.get(identity)) and memory.id in written:
                    _check_vectors(data, embedder.width, memory)
                    tx.embeddings.append(Embedding(memory.id, stamp(embedder.name, memory), data))


def _check_vectors(data: bytes, width: int, memory: Memory) -> None:
    import numpy as np

    if not data or len(data) % (4 * width) or not np.isfinite(np.frombuffer(data, "<f4")).all():
        raise InvalidInput(
            f"vectors: those of {memory.key!r} are not rows of {width} finite numbers. Nothing was imported."
        )


def restore(tx: Transaction, document: Document, exact: bool) -> Imported:
    if fresh := tx.position == 0:
        _replay(tx, document)
    merge = _Merge(tx, document, exact or fresh)
    if merge.exact:
        merge.clear()
    for step in (merge.memories, merge.edges, merge.notes, merge.drop_unused_entities, merge.embeddings):
        step()
    last = {change.record.id: change for change in tx.changes if not isinstance(change.record, Note)}
    catalog = tx.store.catalog
    before = {
        *catalog.by_id(Memory, (each for each in last if each[0] == "m")),
        *catalog.by_id(Edge, (each for each in last if each[0] == "e")),
    }
    put = {identity for identity, change in last.items() if not change.deleted}
    unchanged = max(0, len(document.memories) + len(document.edges) - len(put))
    return Imported(len(put - before), len(put & before), unchanged, len(before - put), merge.conflicts)


def import_text(
    tx: Transaction, text: str, origin: str, namespace: str | None, replace: bool, trusted: bool
) -> Imported:
    document, keys = parse(text, origin), tx.store.catalog.notes(witnesses.KEY)
    if namespace is not None:
        document = in_namespace(document, namespace)
    if trusted:
        document = vetting.signed_part(document, keys)
    return restore(tx, vetting.with_keys(document, keys, restoring=replace and not trusted), replace)


def import_document(
    tx: Transaction,
    document: dict[str, Any],
    *,
    namespace: str | None = None,
    replace: bool = False,
    trusted: bool = False,
) -> Imported:
    """Import the JSON document of an export file, whole or not at all.

    It restores what is missing or was deleted, keeps the newer of two versions, and reports conflicts.

    Args:
        document: What `export_document` returned.
        namespace: Only this namespace.
        replace: Make the store, or the namespace, exactly what the document holds, deleting all else.
        trusted: Import only what a trusted witness has signed.
    """
    return import_text(
        tx, msgspec.json.encode(document).decode(), "The document", namespace, replace, trusted
    )
