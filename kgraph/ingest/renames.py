"""A renamed file keeps its past: the entity takes the new key, and the old key goes on resolving."""

from collections.abc import Sequence

from msgspec.structs import replace

from kgraph.ingest.ends import Ends
from kgraph.ingest.records import Batch
from kgraph.model import Edge, Memory, is_mention, is_placeholder
from kgraph.store.references import ALIAS, alias_name
from kgraph.store.transaction import Transaction


def move(tx: Transaction, batch: Batch, ends: Ends) -> None:
    """Apply the batch's renames to what the store already has."""
    for old, new in batch.renames:
        there = ends.at_home(batch.namespace, old, aliases=False)
        named = [each for each in tx.named(old) if is_mention(each) or (not there and not batch.confined)]
        for memory in [there, *named] if there else named:
            if is_placeholder(memory) and not is_mention(memory) and not tx.named(new):
                tx.put(replace(memory, key=new))
            else:
                _merge(tx, memory, ends.entity((None, new), "git"))
    ends.forget()


def _merge(tx: Transaction, old: Memory, new: Memory) -> None:
    """A memory that somebody stored under the old path stays, and gives up only the file's commits."""
    for edge in tx.edges_of(old.id):
        if is_placeholder(old) or (edge.relation == "changed" and edge.target == old.id):
            tx.delete(edge)
            source, target = (new.id if end == old.id else end for end in (edge.source, edge.target))
            if source != target and not tx.edge(source, edge.relation, target):
                tx.put(replace(edge, id=tx.new_id(Edge), source=source, target=target, witness_id=None))
    if is_placeholder(old):
        for note in tx.notes_about(old.id):
            if note.topic == ALIAS:
                tx.put_note(ALIAS, note.name, note.data, [new.id])
        tx.delete(old)


def leave_aliases(tx: Transaction, batch: Batch, ends: Ends) -> None:
    for old, final in _final_names(batch.renames).items():
        if old != final and (memory := ends.find((None, final), "target")):
            for namespace in (batch.namespace, None):
                tx.put_note(ALIAS, alias_name(old, namespace), None, [memory.id])


def _final_names(renames: Sequence[tuple[str, str]]) -> dict[str, str]:
    """For each old key, where the last file to have it ended up."""
    onward: dict[str, str] = {}
    last: dict[str, str] = {}
    for old, new in reversed(renames):
        onward[old] = onward.get(new, new)
        last.setdefault(old, onward[old])
    return last
