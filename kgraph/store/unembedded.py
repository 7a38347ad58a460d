"""Which memories their writer wants no model to embed.

Most have a `not_embedded` mark among the embeddings. The new memories of a large import share notes instead, each with
a span of ids and their `updated_at`, so that an edit takes a memory out of it.
"""

from collections.abc import Collection, Sequence

from kgraph.clock import from_micros, micros
from kgraph.model import Memory, Note, is_mention, number
from kgraph.store.catalog import Catalog
from kgraph.store.changes import not_embedded
from kgraph.store.store import Store
from kgraph.store.transaction import Transaction

_SPAN = "unembedded"
#: Every write reads the spans, so fewer memories than this get none.
SPAN_FROM = 250


def mark(tx: Transaction, memories: Sequence[Memory]) -> None:
    """These are written by the transaction. Any others that it has put must have vectors, or be mere mentions."""
    new = {each.id for each in memories if each.updated_at == tx.now and tx.is_pending(each.id)}
    if len(new) < SPAN_FROM:
        new = set()
    if new:
        tx.put_note(_SPAN, min(new), [max(new), micros(tx.now)])
    tx.embeddings += [not_embedded(each) for each in memories if each.id not in new]


def _covered(span: Note, memories: Sequence[Memory]) -> list[Memory]:
    first, last, time = span.name, span.data[0], from_micros(span.data[1])
    return [
        each
        for each in memories
        if first <= each.id <= last and each.updated_at == time and not is_mention(each)
    ]


def _spans(notes: list[Note], ids: Collection[str]) -> list[Note]:
    first, last = min(ids, default=""), max(ids, default="")
    return [span for span in notes if span.name <= last and first <= span.data[0]]


def in_spans(catalog: Catalog, memories: Sequence[Memory]) -> set[str]:
    spans = _spans(catalog.notes(_SPAN), [memory.id for memory in memories]) if memories else []
    return {memory.id for span in spans for memory in _covered(span, memories)}


def among(store: Store, memories: Sequence[Memory]) -> set[str]:
    """The ids of those that are marked, in either way."""
    marks = store.journal.embeddings([not_embedded(memory)[:2] for memory in memories])
    return in_spans(store.catalog, memories).union(mark.memory for mark in marks)


def lift_spans(tx: Transaction, ids: set[str]) -> list[str]:
    """Take these memories out of their spans, and give those that were in one. The others get marks of their own."""
    lifted = []
    for span in _spans(tx.catalog.notes(_SPAN), ids):
        between = tx.catalog.numbered_between(number(span.name), number(span.data[0]))
        covered = _covered(span, between)
        if inside := [memory.id for memory in covered if memory.id in ids]:
            tx.delete(span)
            tx.embeddings += [not_embedded(memory) for memory in covered if memory.id not in ids]
            lifted += inside
    return lifted
