"""What earlier imports did, which tells a change in the source from a change that a user made in the store."""

import hashlib
import re
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any, Generic

import msgspec
from msgspec.structs import replace

from kgraph.ingest.records import Batch, Earlier, Site, concealed
from kgraph.memories import reconcile
from kgraph.memories.reconcile import R
from kgraph.model import IMPORT_RUN, Edge, Memory
from kgraph.store.catalog_filters import Filter
from kgraph.store.changes import JournalChange, decode
from kgraph.store.store import Store
from kgraph.store.transaction import Transaction

#: One note for each mirrored source, with a `Ledger`.
_MIRRORS = "ingest.mirror"
_FILE = re.compile(r"(.*\.(?:md|markdown|mdx|rst|adoc|asciidoc))(?::\d+)?|(.*):\d+", re.I | re.S)
_FROM_COMMIT = re.compile(r"commit [0-9a-f]{12}[ :]")


class Ledger(msgspec.Struct, omit_defaults=True):
    """The ids that a source's rows were given, by a digest of their names, so that it outlives a purge.

    Format 1 wrote no `name` and no `site`, and only it wrote `cursors`: the last commit of each import.
    `seen` has, for each checkout of a repository, a digest of what was last read there.
    """

    rows: dict[str, str] = {}
    cursors: list[str] = []
    name: str = ""
    site: Site = msgspec.field(default_factory=Site)
    seen: dict[str, str] = {}
    digest: str = ""


def mark_run(tx: Transaction) -> None:
    name = tx.now.isoformat()
    same_time = tx.note(IMPORT_RUN, name)
    tx.put_note(IMPORT_RUN, name, [*(same_time.data if same_time else ()), tx.request])


def _is_imported(tx: Transaction, change: JournalChange) -> bool:
    """The request tells writes at one instant apart. Restoring a backup keeps only the times."""
    run = tx.note(IMPORT_RUN, change.time.isoformat())
    if not run or change.request in run.data:
        return run is not None
    return all(entry.block.request not in run.data for entry in tx.store.journal.about(run.id))


class Past(Generic[R]):
    """A record's history, as imports and users have made it.

    Attributes:
        imported: The versions that imports wrote.
        since_import: The record as the last import stated it, and then each edit by a user.
        reinforced: The dates that users gave an edge.
    """

    def __init__(self, tx: Transaction, record: R) -> None:
        self.imported: list[R] = []
        self.since_import: list[R] = []
        self.reinforced: list[datetime] = []
        last = None
        for change in decode(tx.store.journal.about(record.id)):
            if not change.deleted:
                self._add(tx, change, last)
                last = change

    def _add(self, tx: Transaction, change: JournalChange, last: JournalChange | None) -> None:
        version: Any = change.record
        if last and _is_upkeep(last, change):
            if isinstance(version, Edge):
                undated: list[Any] = self.since_import
                self.since_import = [
                    replace(each, valid_from=each.valid_from or version.valid_from) for each in undated
                ]
        elif _is_imported(tx, change):
            self.imported.append(version)
            self.since_import = [version]
        else:
            self.since_import.append(version)
            before: Any = last and last.record
            if isinstance(version, Edge) and not (
                before and before.last_reinforced == version.last_reinforced
            ):
                self.reinforced.append(version.last_reinforced)

    @property
    def is_edited(self) -> bool:
        return not self.imported or len(self.since_import) > 1


def _is_upkeep(last: JournalChange, change: JournalChange) -> bool:
    """Renaming or marking a memory is no new version. Nor is an edge's start, or feedback that an import kept."""
    before, after = last.record, change.record
    if isinstance(before, Memory) and isinstance(after, Memory):
        return bool(after.version) and (after.version, after.digest) == (before.version, before.digest)
    if not (isinstance(before, Edge) and isinstance(after, Edge)):
        return False
    if (last.request, last.time) == (change.request, change.time) and before.confidence != after.confidence:
        return replace(after, confidence=before.confidence) == before
    return bool(after.valid_from) and replace(after, valid_from=None) == before


def since_import(tx: Transaction, record: R) -> Iterator[R]:
    """Reads the journal only if it is iterated over."""
    yield from Past(tx, record).since_import


def last_imported(tx: Transaction, memory: Memory) -> Memory:
    return next(since_import(tx, memory), memory)


def row_name(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:16]


def file_in(source: str | None) -> str | None:
    match = _FILE.fullmatch(source or "")
    return match[1] or match[2] if match else None


def file_of(store: Store, memory: Memory) -> str | None:
    """The document that it was read from. A user's edit takes its `source` away."""
    if file := file_in(memory.source):
        return file
    files = (file_in(each.source) for each in reversed(reconcile.versions(store, memory.id)))
    return next(filter(None, files), None)


def is_from_commit(edge: Edge) -> bool:
    return _FROM_COMMIT.match(edge.evidence or "") is not None


def ledger_name(batch: Batch, site: Site, taken: Collection[str]) -> str:
    parts = [batch.format, batch.namespace, site.path]
    while msgspec.json.encode(parts).decode() in taken:
        parts.append(site.remote or "")
    return msgspec.json.encode(parts).decode()


def is_alike(name: str, format: str, namespace: str) -> bool:
    return bool(msgspec.json.decode(name)[:2] == [format, namespace])


def ledgers(store: Store) -> dict[str, Ledger]:
    """By the names of their notes, oldest first."""
    found = {note.name: msgspec.convert(note.data or {}, Ledger) for note in store.catalog.notes(_MIRRORS)}
    for name, ledger in found.items():
        ledger.site.path = ledger.site.path or concealed(msgspec.json.decode(name)[2])
    return found


def has_repository(store: Store) -> bool:
    """Whether one has been imported since format 1."""
    return any(each.name and msgspec.json.decode(name)[0] == "git" for name, each in ledgers(store).items())


def keep_ledger(tx: Transaction, name: str, ledger: Ledger) -> None:
    tx.put_note(_MIRRORS, name, msgspec.to_builtins(ledger))


def forgotten(store: Store, format: str, namespace: str) -> list[Memory]:
    """Format 1 took a record out of its ledger when its file was renamed or deleted, and left it standing."""
    if format != "adr":
        return []
    held = {identity for ledger in ledgers(store).values() for identity in ledger.rows.values()}
    records = store.catalog.matching(Filter(namespaces=[namespace], kinds=["decision"]))
    return [each for each in records if each.id not in held and "number" in each.metadata]


def incomplete(store: Store, namespace: str, is_legacy: bool = False) -> dict[str, tuple[str | None, int]]:
    """See `Earlier`. Format 1 did not mark a shallow clone's boundary, which only seemed to add files."""
    commits = store.catalog.with_metadata(namespace, "unseen")
    if is_legacy:
        commits += store.catalog.only_adding(namespace)
    return {each.key: (each.metadata.get("unseen"), each.metadata.get("files", 0)) for each in commits}


def earlier(store: Store, format: str, namespace: str) -> list[Earlier]:
    """Every source that has a ledger."""
    found = []
    for name, ledger in ledgers(store).items():
        alike = is_alike(name, format, namespace)
        ids = [each for each in ledger.rows.values() if alike and each[0] == "m"]
        memories = list(store.catalog.by_id(Memory, ids).values())
        if alike and not ledger.name:
            memories += forgotten(store, format, namespace)
        files = {file_of(store, memory) for memory in memories}
        found.append(
            Earlier(
                name=name,
                site=ledger.site,
                is_alike=alike,
                is_legacy=not ledger.name,
                files=sorted(filter(None, files)),
                cursors=ledger.cursors,
                incomplete=incomplete(store, namespace, not ledger.name) if alike and format == "git" else {},
                digest=ledger.digest,
            )
        )
    return found
