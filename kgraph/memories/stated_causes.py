"""Keeping the edges that sentences state in step with the texts, and with the memories that they name.

A text that names a cause leaves a note under that name, so that a memory which is stored later finds it.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from kgraph import calls
from kgraph.memories import causal_wording as wording
from kgraph.memories import cited, fields
from kgraph.memories.claims import ITSELF, Claim, Topic, claims
from kgraph.model import (
    EXPERIENCE,
    FEEDBACK,
    LESSONS,
    STATED_IN,
    Edge,
    Memory,
    has_expired,
    is_mention,
    is_placeholder,
)
from kgraph.relations import SECTION_OF
from kgraph.store.outline import is_dated
from kgraph.store.transaction import Transaction

#: The field of `metadata` that says which part of a write-up a memory is.
WRITE_UP = "write_up"
#: One note for each text that has stated an edge, named by its id, with a list of `Made`.
MADE = "stated-edges"
#: One note for each name in such a sentence, named by the name's handle, a line end and the text's id.
_NAMED = "stated-name"
#: What kgraph has captured or learned by itself is nobody's statement.
CAPTURED = (LESSONS, EXPERIENCE, FEEDBACK)


class Made(NamedTuple):
    """An edge that a text states. `mark` is of the edge as written here, or empty if it was another's."""

    source: str
    relation: str
    target: str
    mark: str


def _mark(edge: Edge) -> str:
    """It changes when a user links or reinforces the edge, which makes it theirs."""
    return fields.digest(f"{edge.last_reinforced.isoformat()} {edge.evidence}")[:16]


def _made(tx: Transaction, holder: str) -> list[Made]:
    note = tx.note(MADE, holder)
    return msgspec.convert(note.data, list[Made]) if note else []


def _merged(tx: Transaction, made: Made) -> Made:
    """With the memories that its ends have been merged into."""
    source, target = (tx.lookup(end, expired=True) for end in (made.source, made.target))
    return made._replace(source=source.id, target=target.id) if source and target else made


def _own_edge(tx: Transaction, made: Made) -> Edge | None:
    edge = tx.edge(*made[:3])
    is_own = edge and _mark(edge) == made.mark and not tx.occurrences.count(edge.id)
    return edge if is_own else None


def is_stated(tx: Transaction, edge: Edge) -> bool:
    """Whether only a text's sentence made it, and no user has made it their own."""
    holder = edge.metadata.get(STATED_IN)
    return isinstance(holder, str) and edge in (_own_edge(tx, made) for made in _made(tx, holder))


def release(tx: Transaction, edge: Edge) -> None:
    """Make an edge the user's own, so that the text which stated it no longer changes or removes it."""
    holder = edge.metadata.get(STATED_IN)
    if not isinstance(holder, str) or not tx.note(MADE, holder):
        return
    listed = []
    for made in _made(tx, holder):
        if _own_edge(tx, _merged(tx, made)) == edge:
            made = made._replace(mark="edited")
        listed.append(list(made))
    tx.put_note(MADE, holder, listed, [holder])


def subject_of(tx: Transaction, memory: Memory) -> Memory:
    """What a text speaks for: a section speaks for its write-up."""
    if memory.metadata.get(WRITE_UP) in ("cause", "fix", "section"):
        for edge in tx.edges_of(memory.id):
            if edge.relation == SECTION_OF and edge.source == memory.id:
                return tx.memory(edge.target) or memory
    return memory


def sections_of(tx: Transaction, memory: str) -> list[Memory]:
    """The sections that belong to a write-up, and theirs."""
    found: dict[str, Memory] = {}
    waiting = [memory]
    while waiting:
        whole = waiting.pop()
        for edge in tx.edges_of(whole):
            section = tx.memory(edge.source) if (edge.relation, edge.target) == (SECTION_OF, whole) else None
            if section and WRITE_UP in section.metadata and section.id not in (memory, *found):
                found[section.id] = section
                waiting.append(section.id)
    return list(found.values())


def _topic(holder: Memory, subject: Memory) -> Topic:
    if cited.is_commit(holder) or "changelog" in holder.tags:
        return Topic("", "commit")
    title = subject.key.rpartition("/")[2]
    if subject is not holder:
        title += " " + subject.value[:200].partition("\n")[0]
    part = holder.metadata.get(WRITE_UP)
    return Topic(title, part if isinstance(part, str) else None)


class _Update:
    """What one transaction's texts and new memories do to the stated edges."""

    def __init__(self, tx: Transaction, written: list[Memory]) -> None:
        self._tx, self._names = tx, cited.Names(tx, written)
        self.added: list[Edge] = []
        self.removed: list[Edge] = []
        self.updated = 0

    def restate(self, holder: Memory) -> None:
        tx = self._tx
        if holder.namespace in CAPTURED or has_expired(holder, tx.now):
            return
        subject = subject_of(tx, holder)
        stated = claims(holder.value, _topic(holder, subject))
        if not stated and tx.is_new(holder.id):
            return
        self._leave_names(holder, stated)
        before = {each[:3]: each for each in (_merged(tx, made) for made in _made(tx, holder.id))}
        after: dict[tuple[str, str, str], Made] = {}
        for claim in stated:
            for ends in self._edges(claim, holder, subject):
                if ends not in after:
                    after[ends] = self._put(ends, claim, holder, before.pop(ends, None))
        for edge in filter(None, (_own_edge(tx, made) for made in before.values())):
            tx.delete(edge)
            self.removed.append(edge)
        if after:
            tx.put_note(MADE, holder.id, [list(made) for made in after.values()], [holder.id])
        elif note := tx.note(MADE, holder.id):
            tx.delete(note)

    def _leave_names(self, holder: Memory, stated: list[Claim]) -> None:
        tx = self._tx
        names = {name for claim in stated for name in (claim.cause, claim.effect) if name != ITSELF}
        wanted = {f"{cited.handle(name)}\n{holder.id}" for name in names}
        for note in tx.notes_about(holder.id):
            if note.topic == _NAMED and note.name not in wanted:
                tx.delete(note)
        for name in sorted(wanted):
            tx.put_note(_NAMED, name, None, [holder.id])

    def _edges(self, claim: Claim, holder: Memory, subject: Memory) -> Iterator[tuple[str, str, str]]:
        tx = self._tx
        cause, effect = (
            subject if name == ITSELF else self._names.find(name, holder)
            for name in (claim.cause, claim.effect)
        )
        if not cause or not effect or cause.id in (effect.id, subject_of(tx, effect).id):
            return
        if claim.relation == "caused":
            yield cause.id, "caused", effect.id
            return
        if not tx.edge(effect.id, "reverts", cause.id):
            yield effect.id, "fixes", cause.id
        # "Fixes #12, a regression from 3f2a91c" also says where #12 came from.
        fixed = [edge.target for edge in tx.edges_of(effect.id) if edge.relation == "fixes"]
        issues = [each for each in map(tx.memory, fixed) if each and each.id not in (effect.id, cause.id)]
        issues = [each for each in issues if not cited.is_commit(each)]
        if len(issues) == 1 and cited.is_commit(cause) and cited.is_commit(effect):
            yield cause.id, "caused", issues[0].id

    def _put(self, ends: tuple[str, str, str], claim: Claim, holder: Memory, before: Made | None) -> Made:
        """An edge that is another's is left as it is, and one that a user has removed stays away."""
        tx = self._tx
        old = tx.edge(*ends)
        as_written = ({STATED_IN: holder.id}, claim.sentence, holder.occurred_at)
        if old and not before and (old.metadata, old.evidence, old.last_reinforced) == as_written:
            before = Made(*ends, _mark(old))  # It came from an export, without its note.
        if old and not (before and _own_edge(tx, before)):
            return Made(*ends, "")
        if not old and before and before.mark:
            return before
        source, relation, target = ends
        edge = old or Edge(
            id=tx.new_id(Edge),
            source=source,
            relation=relation,
            target=target,
            decay=tx.store.relations.decay(relation),
            last_reinforced=holder.occurred_at,
            metadata={STATED_IN: holder.id},
        )
        edge = replace(
            edge,
            evidence=claim.sentence,
            last_reinforced=holder.occurred_at,
            valid_from=holder.occurred_at if is_dated(holder) else None,
        )
        if edge != old:
            tx.put(replace(edge, witness_id=None))
        if not old:
            self.added.append(edge)
        elif edge != old:
            self.updated += 1
        return Made(*ends, _mark(edge))

    def restate_those_naming(self, memories: Iterable[Memory], besides: set[str]) -> None:
        tx = self._tx
        if not tx.store.catalog.notes(_NAMED, limit=1):
            return
        starts = {f"{handle}\n" for memory in memories for handle in cited.handles(memory)}
        holders = {each for note in tx.store.catalog.notes_starting(_NAMED, starts) for each in note.memories}
        for holder in filter(None, map(tx.memory, sorted(holders - besides))):
            self.restate(holder)

    def hand_over(self, edges: list[Edge]) -> None:
        """Another text may state an edge that one has dropped."""
        ends = dict.fromkeys(end for edge in edges for end in (edge.source, edge.target))
        memories = list(filter(None, map(self._tx.memory, ends)))
        self.restate_those_naming(memories, set())


def _is_news(tx: Transaction, memory: Memory) -> bool:
    """Whether its name has only now come to mean something."""
    before = None if tx.is_new(memory.id) else tx.store.catalog.memory(memory.id)
    if not before or is_placeholder(before) or has_expired(before, tx.now):
        return True
    return cited.handles(before) != cited.handles(memory)


def _may_state(memory: Memory) -> bool:
    return WRITE_UP in memory.metadata or wording.may_state(memory.value)


def _is_unread(tx: Transaction, memory: Memory) -> bool:
    """Whether it may state a cause, and was stored before texts were read for that."""
    return _may_state(memory) and not any(note.topic == _NAMED for note in tx.notes_about(memory.id))


def _settle(tx: Transaction, unchanged: Iterable[Memory], spilled: Sequence[str] = ()) -> _Update:
    tx.before_commit.discard(_settle_and_tell)
    ids = dict.fromkeys(each.record.id for each in tx.changes if isinstance(each.record, Memory))
    ids |= dict.fromkeys(spilled)
    dropped = [each.record for each in tx.changes if each.deleted and isinstance(each.record, Edge)]
    written = [memory for memory in map(tx.memory, ids) if memory and not is_mention(memory)]
    update = _Update(tx, written)
    unread = (tx.memory(each.id) for each in unchanged if each.id not in ids and _is_unread(tx, each))
    for memory in (*written, *filter(None, unread)):
        if not is_placeholder(memory):
            update.restate(memory)
    update.restate_those_naming((each for each in written if _is_news(tx, each)), set(ids))
    update.hand_over([*update.removed, *(edge for edge in dropped if STATED_IN in edge.metadata)])
    return update


def _settle_and_tell(tx: Transaction) -> None:
    added = _settle(tx, ()).added
    for edge in map(tx.show, added[:3]):
        text = f"Linked as the text states it: {edge.source_key!r} {edge.relation} {edge.target_key!r}."
        calls.notice("stated-edge", text)
    if len(added) > 3:
        calls.notice("stated-edge", f"{len(added) - 3:,} more edges were stated.", count=len(added) - 3)


def follow(tx: Transaction) -> None:
    """Have the stated edges follow this transaction's texts, once all of its memories and edges are in."""
    tx.before_commit.add(_settle_and_tell)


def unsettled(tx: Transaction, unchanged: Iterable[Memory]) -> list[str]:
    """Before a draft spills: the ids of the memories that `settle` will have to look at."""
    written = [each.record for each in tx.changes if isinstance(each.record, Memory)]
    if not tx.store.catalog.notes(
        _NAMED, limit=1
    ):  # Or an earlier text may be waiting for any of their names.
        written = [each for each in written if _may_state(each) or not tx.is_new(each.id)]
    return [each.id for each in (*written, *(each for each in unchanged if _is_unread(tx, each)))]


def settle(tx: Transaction, unchanged: Iterable[Memory], spilled: Sequence[str] = ()) -> Counter[str]:
    """Do so now, for an import, and count the edges. `unchanged` texts may never have been read for causes."""
    update = _settle(tx, unchanged, spilled)
    return Counter(added=len(update.added), updated=update.updated, removed=len(update.removed))


def retract(tx: Transaction, holder: Memory) -> None:
    """Remove the edges that a text stated, before it goes."""
    for edge in filter(None, (_own_edge(tx, _merged(tx, made)) for made in _made(tx, holder.id))):
        tx.delete(edge)
        follow(tx)


def unquote(tx: Transaction, purged: Sequence[Memory]) -> None:
    """An edge that a user has made their own outlasts a purge, without the words of these versions."""
    texts = [" ".join(memory.value.split()) for memory in purged]

    def is_quoted(evidence: str | None) -> bool:
        return bool(evidence) and any(" ".join(str(evidence).split()) in text for text in texts)

    def unmarked(data: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in data.items() if name != STATED_IN}

    for stored in tx.store.catalog.edges_stated_in({memory.id for memory in purged}):
        if edge := tx.edge(stored.source, stored.relation, stored.target):
            evidence = None if is_quoted(edge.evidence) else edge.evidence
            tx.put(replace(edge, evidence=evidence, metadata=unmarked(edge.metadata), witness_id=None))
            for note in tx.occurrences.notes(edge.id):
                if is_quoted(note.data["evidence"]):
                    tx.delete(note)
                else:
                    tx.put(replace(note, data=unmarked(note.data)))
