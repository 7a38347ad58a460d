"""Putting the rows of one batch into a transaction, by the rules of `memories.reconcile`."""

from array import array
from collections.abc import Sequence
from typing import Self

from msgspec.structs import replace

from kgraph.ingest import import_history, mentions, renames, retraction
from kgraph.ingest.edge_loader import EdgeLoader
from kgraph.ingest.endpoints import check_namespace
from kgraph.ingest.import_history import Past, row_name
from kgraph.ingest.placing import Placing, stated, winners_first
from kgraph.ingest.records import Batch, MemoryRow, Name
from kgraph.ingest.sources import Sources
from kgraph.memories import reconcile, writing
from kgraph.model import DEFAULT_NAMESPACE, Memory, has_expired, is_mention
from kgraph.store.catalog_filters import Filter

_MEMORY_FIELDS = (
    *("kind", "tags", "metadata", "source", "agent", "session", "tier", "confidence"),
    *("occurred_at", "expires_at", "ttl"),
)


def _is_bare(row: MemoryRow) -> bool:
    """Whether it says no more than that something of this name exists."""
    return row.kind == "entity" and not (row.value or row.tags or row.metadata or row.embedding)


class RowLoader(Placing):
    """What users have deleted since the last import comes back, unless this one is routine."""

    def __init__(self, sources: Sources, batch: Batch) -> None:
        super().__init__(sources, batch)
        #: The memories that rows stood for and left as they were.
        self.unchanged: list[Memory] = []
        self.edge_loader = EdgeLoader(self)
        self._revised: set[str] = set()

    def run(self) -> Self:
        tx, batch, mirror = self.tx, self.batch, self.mirror
        start = tx.position
        if mirror:
            mirror.set_apart(self.ends)
            if mirror.is_outdated():
                self.memories["unchanged"] += len(batch.memories)
                return self
            self._revised = mirror.follow_renames()
            self.ends.has_aliases |= bool(self._revised)
        self.place_memories(batch.memories)
        self.edge_loader.place(batch.edges)
        self.edges["removed"] += retraction.revise(tx, batch, self.placed_ids)
        if batch.format == "git":
            mentions.join(tx)
        for name in batch.deletions:
            self._delete(name)
        if mirror:
            if self.problems:  # What is missing from a source that had faults may not have been dropped.
                self.rows.update(self.before | self.rows)
            else:
                retraction.retract(tx, batch, mirror, self.memories, self.edges)
            if mirror.before.cursors and not mirror.before.name:
                self._date_commits()
            mirror.keep(changed=tx.position > start)
        return self

    def place_memories(self, rows: Sequence[MemoryRow]) -> None:
        """All the rows of one key must come in one call."""
        tx, batch = self.tx, self.batch
        rows = winners_first(rows, lambda row: (row.namespace or batch.namespace, row.key), lambda _: None)
        tx.expect(key for row in rows for key in (row.key, f"{row.namespace or batch.namespace}:{row.key}"))
        if batch.format == "git":  # Its files and issues come first, for its messages to mention.
            self._place_entities(rows)
        self.each([row for row in rows if not _is_bare(row)], self._place_memory, "memories")
        if batch.format != "git":
            self._place_entities(rows)

    def forget(self) -> None:
        """Let go of the rows so far. No later one names their memory or edge."""
        self.unchanged.clear()
        self.placed_ids.clear()
        self.ends.forget()

    def _place_entities(self, rows: Sequence[MemoryRow]) -> None:
        renames.move(self.tx, self.batch, self.ends)
        self.each([row for row in rows if _is_bare(row)], self._place_entity, "entities")
        renames.leave_aliases(self.tx, self.batch, self.ends)

    def placed(self) -> list[Memory]:
        return [*filter(None, (self.tx.memory(each) for each in sorted(self.placed_ids) if each[0] == "m"))]

    def _date_commits(self) -> None:
        """Format 1 gave the edges of commits no start, and those commits are not read again."""
        tx, known = self.tx, set(self.batch.known)
        inside = tx.store.catalog.matching(Filter(namespaces=[self.batch.namespace]))
        dates = {memory.id: memory.occurred_at for memory in inside if memory.key in known}
        for stored in tx.store.catalog.edges_of(*dates):
            edge = tx.edge(stored.source, stored.relation, stored.target)
            if not edge or edge.valid_from or edge.valid_to:
                continue
            if edge.source in dates and import_history.is_from_commit(edge):
                tx.put(replace(edge, valid_from=dates[edge.source]))

    def _compose(self, row: MemoryRow) -> tuple[Memory | None, Memory]:
        given = {"source": self.batch.source_of(row.place), **stated(row, _MEMORY_FIELDS)}
        namespace = row.namespace or self.batch.namespace
        old, new = writing.compose(self.tx, row.key, row.value, namespace=namespace, **given)
        if old and old.value and row.kind == "entity" and not row.value:  # A node without text erases none.
            occurred_at = new.occurred_at if row.occurred_at else old.occurred_at
            new = replace(new, value=old.value, digest=old.digest, kind=old.kind, occurred_at=occurred_at)
        return old, new

    def _place_memory(self, row: MemoryRow) -> None:
        old, new = self._compose(row)
        if old and old.id in self.placed_ids:
            self.passed_over["repeated"] += 1
        elif old and reconcile.is_live(old, self.tx.now):
            self._update(row, old, new)
        elif survivor := self.removals.survivor(self.tx, new):
            self.memories["unchanged"] += 1
            self.hold(row.key)
            self.ends.offer(survivor, row.key)
        elif reason := self._reason_to_leave_out(new):
            self.absent[row.key] = reason
            self.passed_over[reason] += 1
        elif old and self._belongs_elsewhere(old, new):
            self._save(row, None, replace(new, id=self.tx.new_id(Memory)), "added")
        else:
            self._save(row, old, new, "added")

    def _reason_to_leave_out(self, new: Memory) -> str | None:
        earlier = self.hold(new.key)
        if self.removals.is_purged(new.namespace, new.key, earlier):
            return "purged"
        if has_expired(new, self.tx.now):
            return "expired"
        return "deleted" if earlier and self.routine else None

    def _update(self, row: MemoryRow, old: Memory, new: Memory) -> None:
        fields = ["digest", *stated(row, _MEMORY_FIELDS)]
        if reconcile.supplants(new, old, fields, import_history.since_import(self.tx, old)):
            self._save(row, old, new, "updated")
            self.keep_feedback(row, new)
            return
        if self.remembers:
            old = self._keep_up(old, new)
        if row.embedding and old.digest == new.digest:
            self._supply(row, old, unless_kept=True)
        self.unchanged.append(old)
        self._count(row, old, "updated" if old.id in self._revised else "unchanged")

    def _keep_up(self, old: Memory, new: Memory) -> Memory:
        """An unchanged document may have moved with its folder, or have come back."""
        kept = old
        if import_history.file_in(old.source) not in (None, import_history.file_in(new.source)):
            kept = replace(kept, source=new.source)
        if old.metadata.get("status") in (retraction.WITHDRAWN, retraction.RETIRED):
            kept = replace(kept, metadata=new.metadata)
            self._revised.add(old.id)
        if kept != old:
            self.tx.put(replace(kept, witness_id=None))
        return kept

    def _save(self, row: MemoryRow, old: Memory | None, new: Memory, outcome: str) -> None:
        check_namespace(self.batch, new.namespace)
        self._supply(row, new)
        writing.save(self.tx, old, new, row.links)
        self._count(row, new, outcome)

    def _count(self, row: MemoryRow, memory: Memory, outcome: str) -> None:
        self.memories[outcome] += 1
        self.placed_ids.add(memory.id)
        if self.remembers:
            self.rows[row_name(row.key)] = memory.id
        self.ends.offer(memory, row.key)

    def _belongs_elsewhere(self, old: Memory, new: Memory) -> bool:
        """Filling in another namespace's entity would bring its edges into the one that the user named."""
        is_foreign = old.namespace not in (new.namespace, DEFAULT_NAMESPACE)
        return self.batch.confined and is_foreign and not is_mention(old)

    def _supply(self, row: MemoryRow, memory: Memory, *, unless_kept: bool = False) -> None:
        if row.embedding is not None:
            self.tx.supply_embedding(memory, array("f", row.embedding))
            given = self.tx.embeddings[-1]
            if unless_kept and self.tx.store.journal.embeddings([given[:2]]) == [given]:
                self.tx.embeddings.pop()

    def _place_entity(self, row: MemoryRow) -> None:
        if self.is_purged(row.namespace, row.key):
            self.passed_over["purged"] += 1
        else:
            self.ends.offer(self.ends.entity((row.namespace, row.key), row.source or row.place), row.key)

    def _delete(self, name: Name) -> None:
        tx = self.tx
        memory = tx.find(name[0] or self.batch.namespace, name[1])
        if memory and memory.version and memory.id not in self.placed_ids and not Past(tx, memory).is_edited:
            writing.remove(tx, memory)
            self.memories["removed"] += 1
