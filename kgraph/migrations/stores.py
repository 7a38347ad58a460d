"""Bringing a store of an earlier format up to date when it is first opened."""

from msgspec.structs import replace

from kgraph import calls
from kgraph.migrations import lessons, upkeep
from kgraph.model import Edge, Memory
from kgraph.store.changes import UPGRADE_FROM, decode
from kgraph.store.store import Store
from kgraph.store.transaction import Transaction, write

#: Its changes carry this request id, which shows that it has been done if a kill came before that was noted.
_REQUEST = "upgrade-to-2"


def upgrade(store: Store) -> None:
    """Each step can be run again, so a kill half-way is harmless."""
    if store.journal.meta(UPGRADE_FROM):
        with calls.serving(calls.Call(request=_REQUEST)):
            write(store, _from_format_1, None)
        lessons.scrub(store)
        store.journal.set_meta(UPGRADE_FROM, "")


def _from_format_1(tx: Transaction) -> None:
    journal = tx.store.journal
    seen = {(entry.block.request.startswith(_REQUEST), entry.action) for entry in journal.entries()}
    if any(done for done, _ in seen):
        return
    if any(action.endswith(".delete") for _, action in seen):
        _undo_upkeep(tx)
    edges = {edge.id: edge for edge in tx.store.catalog.every(Edge)}
    for change in tx.changes:
        if isinstance(change.record, Edge):
            edges[change.record.id] = change.record
            if change.deleted:
                del edges[change.record.id]
    for old, new in upkeep.respelled(list(edges.values())):
        tx.delete(old)
        tx.put(replace(new, id=tx.new_id(Edge)))


def _undo_upkeep(tx: Transaction) -> None:
    journal = tx.store.journal

    def by_user(request: str) -> bool:
        reply = journal.reply(request)
        return bool(reply) and not reply.startswith(b'[{"removed":')

    unwanted, missing = upkeep.repairs(list(decode(journal.entries())), by_user)
    for record in unwanted:
        tx.delete(record)
    for record in missing:
        tx.put(record)
    if missing:
        counts = (sum(isinstance(record, kind) for record in missing) for kind in (Memory, Edge))
        calls.log.info("Restored %d memories and %d edges that upkeep had folded or retired", *counts)
