"""What earlier imports did, which tells a change in the source from a change that a user made in the store."""

import hashlib
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from kgraph.ingest.records import Batch
from kgraph.model import Edge, Memory
from kgraph.store.changes import Change, unseal
from kgraph.store.store import Store
from kgraph.store.transaction import Transaction

#: One note for each import that wrote anything, named by its time, with its request.
_RUNS = "ingest.run"
#: One note for each mirrored source, with a `Ledger`.
_MIRRORS = "ingest.mirror"
_CURSORS_KEPT = 20


class Version(NamedTuple):
    record: Any
    imported: bool


class Ledger(msgspec.Struct, omit_defaults=True):
    """The ids that a source's rows were given, by a digest of their names, so that it outlives a purge."""

    rows: dict[str, str] = {}
    cursors: list[str] = []


def mark_run(tx: Transaction) -> None:
    if tx.changes:
        name, request = tx.changes[-1].time.isoformat(), tx.changes[-1].request
        same_time = tx.note(_RUNS, name)
        tx.put_note(_RUNS, name, [*(same_time.data if same_time else ()), request])


def _is_imported(tx: Transaction, change: Change) -> bool:
    """The request tells writes at one instant apart. Restoring a backup keeps only the times."""
    run = tx.note(_RUNS, change.time.isoformat())
    if not run or change.request in run.data:
        return run is not None
    return all(entry.request not in run.data for entry in tx.store.journal.about(run.id))


def versions(tx: Transaction, record: Memory | Edge) -> list[Version]:
    journal = tx.store.journal
    changes = unseal(journal.about(record.id), journal.codec)
    return [Version(each.record, _is_imported(tx, each)) for each in changes if not each.deleted]


def since_import(history: list[Version]) -> list[Any]:
    """The record as the last import left it, and as users have made it since. A row like any of these is no news."""
    last = max((position for position, version in enumerate(history) if version.imported), default=0)
    return [version.record for version in history[last:]]


def reinforcements(history: list[Version]) -> list[datetime]:
    """The dates that users gave an edge."""
    dates = [version.record.last_reinforced for version in history]
    return [
        date
        for date, before, version in zip(dates, [None, *dates], history, strict=False)
        if date != before and not version.imported
    ]


def is_edited(tx: Transaction, memory: Memory) -> bool:
    history = versions(tx, memory)
    return (
        not any(version.imported for version in history) or since_import(history)[0].version != memory.version
    )


def row_name(*parts: str) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:16]


def _note_name(batch: Batch) -> str:
    return msgspec.json.encode([batch.format, batch.namespace, batch.mirror]).decode()


def ledger(tx: Transaction, batch: Batch) -> Ledger:
    note = tx.note(_MIRRORS, _note_name(batch)) if batch.mirror else None
    return msgspec.convert(note.data, Ledger) if note else Ledger()


def keep_ledger(tx: Transaction, batch: Batch, before: Ledger, rows: dict[str, str]) -> None:
    cursors = [*before.cursors, batch.cursor][-_CURSORS_KEPT:] if batch.cursor else before.cursors
    if (after := Ledger(rows, cursors)) != before:
        tx.put_note(_MIRRORS, _note_name(batch), msgspec.to_builtins(after))


def earlier(store: Store, format: str, namespace: str) -> dict[str, list[str]]:
    """The mirrored sources of a format that have been loaded into a namespace, each with its cursors."""
    named = ((msgspec.json.decode(note.name), note) for note in store.catalog.notes(_MIRRORS))
    return {
        name[2]: note.data.get("cursors", [])
        for name, note in named
        if name[:2] == [format, namespace] and note.data
    }
