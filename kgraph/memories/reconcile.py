"""The one policy for a record from outside, be it a row of an import or a record of a backup.

- Two versions differ: `supplants` says which stands, unless one is expired or has no text yet. Then `rank` does.
- Feedback is no edit. It is applied again to whichever version stands (`add_feedback`).
- The store lacks the record: it is added, unless `Removals` knows that it was purged, merged or unlinked.
- Two memories become one: `moved` gives each edge its new end.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

from msgspec.structs import replace

from kgraph.errors import Conflict
from kgraph.memories import links, validity
from kgraph.memories.tombstones import Tombstones
from kgraph.model import TRACK_RECORD, Edge, Memory, has_expired, is_mention, is_placeholder, strength
from kgraph.store.changes import ERASURE, decode, memories_of
from kgraph.store.references import ALIAS, Lookup, alias_name, merged_by
from kgraph.store.store import Store
from kgraph.store.transaction import Transaction

R = TypeVar("R", Memory, Edge)
#: A track record: by the id of each task, its success, its quality and how far it moved the confidence.
Tasks = Mapping[str, Sequence[Any]]

#: The share of the way to 1, or to 0, that the best or the worst result moves a confidence.
RATE = 0.2
TASKS_KEPT = 50


def versions(store: Store, identity: str) -> list[Any]:
    """Every state that a record has had in the store, unless it was purged."""
    changes = decode(store.journal.about(identity))
    return [change.record for change in changes if not change.deleted]


def _field(record: Any, name: str) -> Any:
    if name != "ttl":
        return getattr(record, name)
    return record.expires_at and round((record.expires_at - record.updated_at).total_seconds())


def agree(ours: R, theirs: R, fields: Iterable[str]) -> bool:
    """Besides a record's own fields, `ttl` compares how long two memories were given to live."""
    return all(_field(ours, name) == _field(theirs, name) for name in fields)


def is_live(memory: Memory, now: datetime) -> bool:
    return not is_placeholder(memory) and not has_expired(memory, now)


def rank(memory: Memory, now: datetime) -> int:
    """Whatever their dates, a stored memory beats an entity, that beats an expired one, and that a mere mention."""
    if is_mention(memory):
        return 0
    if has_expired(memory, now):
        return 1
    return 2 if is_placeholder(memory) else 3


def _date(record: Memory | Edge) -> tuple[datetime, int]:
    if isinstance(record, Edge):
        return record.last_reinforced, 0
    return record.updated_at, record.version


def supplants(
    theirs: R,
    ours: R,
    fields: Sequence[str],
    our_past: Iterable[R],
    their_past: Iterable[R] | None = None,
) -> bool:
    """Of two versions, one that the other side has moved on from loses. Otherwise the newer one wins.

    A row of an import has no `their_past`, and counts as newer. So it overrules an edit only once it has changed.
    """
    if agree(ours, theirs, fields):
        return False
    we_moved_on = any(agree(each, theirs, fields) for each in our_past)
    if their_past is None:
        return not we_moved_on
    they_moved_on = any(agree(each, ours, fields) for each in their_past)
    if we_moved_on != they_moved_on:
        return they_moved_on
    return _date(theirs) > _date(ours)


def track_record(tx: Transaction, record: R) -> Tasks:
    note = tx.note(TRACK_RECORD, record.id)
    return note.data if note else {}


def feedback_step(confidence: float, success: bool, quality: float | None) -> float:
    """How far one task's result moves a confidence."""
    if success:
        return RATE * (1.0 if quality is None else quality) * (1 - confidence)
    return -RATE * (1 - (quality or 0) / 2) * confidence


def stated_confidence(confidence: float, tasks: Tasks) -> float:
    """What the writer gave, before any feedback."""
    return round(confidence - float(sum(moved for _, _, moved in tasks.values())), 4)


def add_feedback(tx: Transaction, record: R, own: Tasks, other: Tasks, *, signed: bool = False) -> R:
    """The record, whose confidence counts its `own` tasks, with the `other` tasks too. Puts its track record."""
    if not own and not other:
        return record
    confidence = record.confidence
    tasks = dict(own)
    for task, (success, quality, _) in other.items():
        *result, undone = tasks.get(task, (None, None, 0.0))
        forgotten = len(own) >= TASKS_KEPT and task < min(own)
        if result == [success, quality] or forgotten:
            continue
        base = min(1.0, max(0.0, confidence - undone))
        if not signed:
            confidence = round(base + feedback_step(base, success, quality), 6)
        tasks[task] = [success, quality, confidence - base]
    if len(tasks) > TASKS_KEPT:
        tasks = dict(sorted(tasks.items())[-TASKS_KEPT:])
    tx.put_note(TRACK_RECORD, record.id, tasks, memories_of(record))
    return replace(record, confidence=confidence)


def makes_circle(tx: Transaction, edge: Edge) -> bool:
    if not links.succeeds(tx, edge):
        return False
    try:
        links.refuse_circle(tx, tx.resolve(edge.source, expired=True), tx.resolve(edge.target, expired=True))
    except Conflict:
        return True
    return False


def moved(tx: Transaction, edge: Edge, old: str, new: str) -> Edge | None:
    """The edge with another memory at one end, unless that is its other end.

    Where both memories have the edge, the stronger stays, with the evidence and the periods of both.
    """
    source, target = (new if end == old else end for end in (edge.source, edge.target))
    if source == target:
        return None
    edge = replace(edge, id=tx.new_id(Edge), source=source, target=target, witness_id=None)
    there = tx.edge(source, edge.relation, target)
    if not there:
        return edge
    weaker, stronger = sorted((edge, there), key=lambda each: strength(each, tx.now))
    evidence = "; ".join(dict.fromkeys(filter(None, (there.evidence, edge.evidence))))
    both = replace(
        stronger, id=there.id, evidence=evidence or None, metadata=weaker.metadata | stronger.metadata
    )
    return validity.with_periods(both, [*validity.periods(there), *validity.periods(edge)])


def merged_into(state: Lookup, namespace: str, key: str) -> Memory | None:
    """The memory that a user merged the key's into."""
    alias = state.note(ALIAS, alias_name(key, namespace))
    return state.memory(alias.memories[0]) if alias and merged_by(alias) else None


class Removals:
    """What users have taken out of a store. What they only deleted comes back when they import it again."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.tombstones = Tombstones(store.catalog)
        self.erased = {each for note in store.catalog.notes(ERASURE) for each in note.data["memories"]}
        self._has_aliases = bool(store.catalog.notes(ALIAS, limit=1))

    def lives(self, namespace: str, key: str) -> list[str]:
        """The ids that a key had before it was deleted or merged away, oldest first."""
        return [identity for identity, where in self._store.catalog.deleted(key) if where == namespace]

    def is_purged(self, namespace: str, key: str, identity: str | None = None) -> bool:
        """Known by its key or its id. A memory that a user has stored under the key since is another one."""
        is_marked = identity in self.erased or self.tombstones.cover(namespace, key)
        return is_marked and identity not in self.lives(namespace, key)

    def survivor(self, tx: Transaction, theirs: Memory) -> Memory | None:
        """The memory that this one was renamed to; or merged into, unless it has a text that the store never held."""
        alias = tx.note(ALIAS, alias_name(theirs.key, theirs.namespace)) if self._has_aliases else None
        if not alias:
            return None
        lives = self.lives(theirs.namespace, theirs.key)
        texts = {version.value for identity in lives for version in versions(self._store, identity)}
        is_same = theirs.id in alias.memories or not theirs.value or theirs.value in texts
        return tx.memory(alias.memories[0]) if is_same else None

    @cached_property
    def unlinked(self) -> dict[tuple[str, str, str], datetime]:
        return _unlinked(self._store)


def _unlinked(store: Store) -> dict[tuple[str, str, str], datetime]:
    """When each edge was removed for its own sake, and not along with one of its ends. It reads the whole journal."""
    deletions = (
        entry for entry in store.journal.entries() if entry.action in ("edge.delete", "memory.delete")
    )
    removed: dict[tuple[str, str, str], datetime] = {}
    write, attached = None, dict[str, list[tuple[str, str, str]]]()
    for change in decode(deletions):
        if (change.request, change.time) != write:
            write, attached = (change.request, change.time), {}
        record = change.record
        if isinstance(record, Edge):
            name = (record.source, record.relation, record.target)
            removed[name] = change.time
            for end in (record.source, record.target):
                attached.setdefault(end, []).append(name)
        elif isinstance(record, Memory) and not is_mention(record):
            for name in attached.get(record.id, ()):
                removed.pop(name, None)
    return removed
