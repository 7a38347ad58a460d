"""Making, confirming and removing edges."""

from collections.abc import Callable
from datetime import time
from typing import Any

from msgspec.structs import replace

from kgraph import calls
from kgraph.clock import micros, parse_time
from kgraph.errors import Conflict, InvalidInput, NotFound
from kgraph.kinds import kind
from kgraph.memories import entities, fields, occurrences, validity
from kgraph.model import (
    DEFAULT_NAMESPACE,
    SECONDS_PER_DAY,
    Edge,
    Memory,
    Ref,
    Time,
    holds,
    is_mention,
    is_placeholder,
    number,
)
from kgraph.store import references
from kgraph.store.database import ALWAYS, NEVER
from kgraph.store.outline import is_dated
from kgraph.store.transaction import Transaction

CHECKS: dict[str, Callable[[Any, str], Any]] = {
    "confidence": fields.fraction,
    "decay": lambda value, _: fields.decay(value),
    **dict.fromkeys(("last_reinforced", "valid_from", "valid_to"), parse_time),
    "gaps": validity.gaps,
    "witness_id": fields.optional,
    "evidence": lambda value, name: fields.optional(value, name, fields.MAX_VALUE_BYTES),
    "metadata": lambda value, _: fields.metadata(value),
}


def end(tx: Transaction, ref: Ref, field: str, namespace: str | None = None) -> Memory:
    """The memory at one end of a new edge: one in `namespace` first, then any other, else a new entity there."""
    text = fields.key(ref if isinstance(ref, str) else ref.id, field)
    memory = (namespace and tx.lookup(text, namespace)) or tx.lookup(text, expired=True)
    if memory and is_mention(memory):
        memory = replace(memory, source=None)  # It now has a part of its own in the graph.
        tx.put(memory)
    if memory:
        return memory
    if references.is_id(text):
        raise NotFound(f"{field}: there is no memory with the id {text}. It may have been deleted.")
    calls.notice("entity-created", f"There was no memory {text!r}, so it was created as an entity.")
    return entities.placeholder(tx, text, fields.name(namespace or DEFAULT_NAMESPACE, "namespace"))


def _find(tx: Transaction, source: Memory, relation: str, target: Memory) -> Edge | None:
    """The edge under the relation's usual name, or else an older one that is stored under another spelling."""
    usual = tx.edge(source.id, relation, target.id)
    if usual or number(max(source.id, target.id)) > tx.store.catalog.last_number:
        return usual
    for edge in tx.store.catalog.edges_between(source.id, target.id):
        means_it = tx.store.relations.read(edge.relation) == (relation, edge.source != source.id)
        if means_it and (standing := tx.edge(edge.source, edge.relation, edge.target)):
            return standing
    return None


def time_as_cause(memory: Memory) -> int:
    """In microseconds, when it happened if that is known."""
    return micros(memory.occurred_at) if is_dated(memory) else ALWAYS


def latest_cause(memory: Memory) -> int:
    """The last moment for a cause of it. Without a date of its own, it may be older than its storing, but not newer."""
    if is_placeholder(memory) or not kind(memory.kind).happens:
        return NEVER
    is_whole_day = memory.occurred_at.time() == time.min
    return micros(memory.occurred_at) + (SECONDS_PER_DAY * 1_000_000 - 1 if is_whole_day else 0)


def late_cause(tx: Transaction, edge: Edge, one: Memory, other: Memory) -> tuple[Memory, Memory] | None:
    """The cause and the effect among an edge's two ends, if the cause is dated after the effect."""
    side = tx.store.relations.cause(edge.relation)
    if side is None:
        return None
    cause, effect = (one, other) if one.id == getattr(edge, side) else (other, one)
    return (cause, effect) if time_as_cause(cause) > latest_cause(effect) else None


def compose_edge(
    tx: Transaction, source: Memory, relation: str, target: Memory, **given: Any
) -> tuple[Edge | None, Edge]:
    """The edge as it is, if it exists, and as it would be with these options of `link`. Puts nothing."""
    relation, reverse = tx.store.relations.read(relation)
    if reverse:
        source, target = target, source
    if source.id == target.id:
        raise InvalidInput(
            f"target: {source.key!r} is also the source, and a memory cannot be linked to itself."
        )
    old = _find(tx, source, relation, target)
    base = old or Edge(
        id=tx.new_id(Edge),
        source=source.id,
        relation=relation,
        target=target.id,
        decay=tx.store.relations.decay(relation),
        last_reinforced=tx.now,
    )
    checked = {name: CHECKS[name](value, name) for name, value in given.items() if value is not None}
    new = replace(base, **{"last_reinforced": tx.now, **checked})
    if "gaps" in checked:
        validity.check_inside(new)
    elif old and checked.keys() & {"valid_from", "valid_to"}:
        held = validity.restated(validity.periods(old), checked.get("valid_from"), checked.get("valid_to"))
        new = validity.with_periods(new, held)
    check_validity(tx, old, new, source, target)
    return old, new


def check_validity(tx: Transaction, old: Edge | None, new: Edge, source: Memory, target: Memory) -> None:
    fields.validity(new.valid_from, new.valid_to)
    if succeeds(tx, new) and not (old and succeeds(tx, old)):
        refuse_circle(tx, source, target)


def succeeds(tx: Transaction, edge: Edge) -> bool:
    """Whether it is a `supersedes` that has not ended."""
    return edge.relation == "supersedes" and (edge.valid_to is None or tx.now < edge.valid_to)


def refuse_circle(tx: Transaction, newer: Memory, older: Memory) -> None:
    if not any(edge.source == older.id and succeeds(tx, edge) for edge in tx.edges_of(older.id)):
        return  # This spares an import of a long line of successors a walk along it for each row.
    waiting, seen = [newer.id], {newer.id}
    while waiting:
        current = waiting.pop()
        for edge in tx.edges_of(current):
            if edge.target == current and edge.source not in seen and succeeds(tx, edge):
                seen.add(edge.source)
                waiting.append(edge.source)
    if older.id in seen:
        raise Conflict(
            f"{older.key!r} already supersedes {newer.key!r}, so neither would be left standing. "
            "Unlink that edge first, or record the reversal as a new decision."
        )


def link(
    tx: Transaction,
    source: Ref,
    relation: str,
    target: Ref,
    *,
    confidence: float | None = None,
    decay: float | None = None,
    last_reinforced: Time | None = None,
    valid_from: Time | None = None,
    valid_to: Time | None = None,
    witness_id: str | None = None,
    evidence: str | None = None,
    metadata: dict[str, Any] | None = None,
) -> Edge:
    """Join two memories. A key that does not exist becomes an entity, which storing that key later fills in.

    Linking the same three again reinforces the edge and changes only the fields given. With new evidence or a
    new `last_reinforced` it is also one more occurrence of the edge, and the earlier ones are kept. With a
    `valid_from` after the edge has ended it holds again, and its earlier periods are kept.

    Args:
        source: The memory that the edge starts at.
        relation: Any text. `why` and `impact` follow caused, preceded, supports and changed (the source is the
            cause) and depends-on, derived-from, fixes, reverts, amends and supersedes (the target is). Everyday
            spellings such as `led to` and `due to` are stored as one of these.
        target: The memory that the edge ends at.
        confidence: From 0 to 1; by default 1.
        decay: The rate of fading per day; by default 0.001, and 0 for supersedes.
        last_reinforced: When it was seen or last confirmed; by default now.
        valid_from: When it began to hold.
        valid_to: When it ceased to hold.
        witness_id: Who vouches for it. Counts only with that witness's signature.
        evidence: What shows that it is true.
        metadata: Any other JSON data.
    """
    start, finish = end(tx, source, "source"), end(tx, target, "target")
    old, edge = compose_edge(
        tx,
        start,
        relation,
        finish,
        confidence=confidence,
        decay=decay,
        last_reinforced=last_reinforced,
        valid_from=valid_from,
        valid_to=valid_to,
        witness_id=witness_id,
        evidence=evidence,
        metadata=metadata,
    )
    date = None
    if last_reinforced is not None:
        date = edge.last_reinforced
    elif evidence and valid_from is not None and not (old and old.evidence == edge.evidence):
        date = parse_time(valid_from, "valid_from")
    seen = [*occurrences.unrecorded(tx, old), *occurrences.stated(evidence and edge.evidence, date, tx.now)]
    if occurrences.record(tx, edge, seen) and old and evidence:  # An earlier occurrence makes no edge older.
        edge = replace(edge, last_reinforced=max(old.last_reinforced, edge.last_reinforced))
    tx.put(edge)
    if (
        old
        and (valid_from, valid_to) == (None, None)
        and (edge.valid_to or edge.gaps)
        and not holds(edge, tx.now)
    ):
        calls.notice("not-holding", "This edge does not hold now. Give valid_from to say since when it does.")
    if late := late_cause(tx, edge, start, finish):
        cause, effect = (f"{each.key!r} ({each.occurred_at:%Y-%m-%d %H:%M:%S})" for each in late)
        text = f"The cause {cause} is dated after its effect {effect}."
        calls.notice("cause-after-effect", f"{text} Check the dates and the edge's direction.")
    return tx.show(edge)


def existing(tx: Transaction, source: Ref, relation: str, target: Ref) -> Edge:
    relation, reverse = tx.store.relations.read(relation)
    refs = (target, source) if reverse else (source, target)
    start, finish = (tx.resolve(ref, expired=True) for ref in refs)
    if edge := _find(tx, start, relation, finish):
        return edge
    keys = {start.id: start.key, finish.id: finish.key}
    others = [
        f"{keys[edge.source]!r} {edge.relation} {keys[edge.target]!r}"
        for edge in tx.edges_of(start.id)
        if edge.source in keys and edge.target in keys
    ]
    hint = f" There is: {'; '.join(others[:5])}." if others else ""
    raise NotFound(f"There is no edge {start.key!r} {relation} {finish.key!r}.{hint}")


def unlink(tx: Transaction, source: Ref, relation: str, target: Ref, *, evidence: str | None = None) -> Edge:
    """Remove an edge with all its occurrences, and return it.

    Args:
        source: The memory that the edge starts at.
        relation: Its relation.
        target: The memory that it ends at.
        evidence: Remove only the occurrences with this evidence. The edge goes with its last one.
    """
    edge = existing(tx, source, relation, target)
    if evidence is not None and (rest := occurrences.remove(tx, edge, evidence)):
        return tx.show(rest)
    shown = tx.show(edge)
    tx.delete(edge)
    entities.drop_if_unused(tx, edge.target)
    return shown


def reinforce(
    tx: Transaction, source: Ref, relation: str, target: Ref, *, confidence: float | None = None
) -> Edge:
    """Confirm an edge, so that it fades from now on.

    Args:
        source: The memory that the edge starts at.
        relation: Its relation.
        target: The memory that it ends at.
        confidence: A new confidence; by default it stays.
    """
    old = existing(tx, source, relation, target)
    edge = replace(old, last_reinforced=max(tx.now, old.last_reinforced))
    if confidence is not None:
        edge = replace(edge, confidence=fields.fraction(confidence, "confidence"))
    occurrences.put_confirmed(tx, old, edge)
    return tx.show(edge)
