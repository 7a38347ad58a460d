"""Moving a store between its folder and Neo4j.

The copy is hidden until it has been compared with the original, so an interruption leaves the store where it was.
The next run goes on from the copy's last change.
"""

import os
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from kgraph import config, location, wire
from kgraph.config import Settings
from kgraph.errors import Conflict, Damaged, Refused
from kgraph.model import Note, Record
from kgraph.owner.owner import Owner
from kgraph.store import files, journal_copy, placement, sqlite_journal
from kgraph.store.chain import entries_of
from kgraph.store.changes import ERASURE, Block, Plain, decode
from kgraph.store.embedded import is_encrypted, open_embedded
from kgraph.store.journal import Journal
from kgraph.store.sqlite_journal import SqliteJournal

if TYPE_CHECKING:
    from kgraph.store.neo4j.journal import Neo4jJournal

#: The embedded journal while it is being filled.
ARRIVING = "arriving.db"


class Migration(Record, kw_only=True, frozen=True):
    """A finished move. Every count and digest was found to be the same on both sides.

    Attributes:
        source: Where the store was. That copy is left as it is, and is no longer kept up to date by this folder.
        target: Where it is now.
        resumed_after: How many changes were there already.
        changes: The length of its history.
        memories: Its memories, with entities and expired ones.
        edges: Its edges.
        embeddings: Its embedded texts.
        chain: The hash of the last change, which covers all before it.
        contents: A digest of the present records and the embeddings.
    """

    source: str
    target: str
    resumed_after: int
    changes: int
    memories: int
    edges: int
    embeddings: int
    chain: str
    contents: str


def migrate(folder: Path, to: str) -> Migration:
    """`to` is `neo4j` or `embedded`. Other calls on the store wait meanwhile."""
    settings = config.load(folder, os.environ)
    if not placement.exists(folder, os.environ) or (to == "neo4j" and not location.is_store(folder)):
        raise Refused(
            f"There is no store at {folder}, so there is nothing to move. Check the path and the Neo4j settings."
        )
    with _alone(folder):
        return _to_neo4j(folder, settings) if to == "neo4j" else _to_embedded(folder, settings)


@contextmanager
def _alone(folder: Path) -> Iterator[None]:
    deadline = time.monotonic() + wire.DEFAULT_TIMEOUT
    while (lock := wire.take_lock(str(folder))) is None:
        owner = wire.find(str(folder))
        if (owner and not owner["background"]) or time.monotonic() > deadline:
            raise Refused(
                f"Process {owner['pid'] if owner else 'unknown'} has the store {folder} open. Close the graph "
                "there, or end it, and migrate again."
            )
        wire.stop(owner) if owner else time.sleep(0.05)
    with closing(Owner(folder, lock, background=False)) as holder:
        holder.hold()
        yield


def _to_neo4j(folder: Path, settings: Settings) -> Migration:
    if not placement.holds_changes(folder):
        state = "is on Neo4j already" if (folder / placement.MARK).exists() else "is empty"
        raise Refused(f"The store {folder} {state}, so there is nothing to move.")
    path = folder / sqlite_journal.FILE_NAME
    with closing(placement.connect(settings, None, moving=True)) as target:
        with closing(open_embedded(folder, settings)) as source:
            if is_encrypted(source):
                raise Refused(f"The store {folder} is encrypted, and Neo4j would hold it in the clear.")
            head, name = target.head(), target.connection.name
            if not journal_copy.continues(source, head) or not target.head_node.begin_moving(head.number):
                raise Conflict(
                    f"There are changes in {name} that this store does not have, so nothing was moved. Set "
                    "KGRAPH_NEO4J_GRAPH to a new name. Or, to merge the two, `kgraph memory export` here and "
                    "`kgraph memory import` from a folder that uses Neo4j."
                )
            tally = _copy(source, target, sqlite_journal.read_meta(path), target)
        target.head_node.end_moving()
        placement.write_mark(folder, target)
    files.rename_database(path, folder / placement.LEFT)
    shutil.rmtree(folder / "views" / "graph", ignore_errors=True)
    return Migration(
        source=str(folder / placement.LEFT), target=name, resumed_after=head.number, **tally._asdict()
    )


def _to_embedded(folder: Path, settings: Settings) -> Migration:
    if placement.holds_changes(folder):
        raise Refused(
            f"The store {folder} holds an embedded graph already. To copy Neo4j's, use an empty folder."
        )
    path, arriving = folder / sqlite_journal.FILE_NAME, folder / ARRIVING
    with closing(placement.connect(settings, folder, create=False)) as source:
        if arriving.exists():
            with closing(SqliteJournal(arriving, Plain())) as earlier:
                usable = journal_copy.continues(source, earlier.head())
            if not usable:
                files.remove_database(arriving)  # It is the start of another graph.
        if not arriving.exists():
            sqlite_journal.create(arriving, {})
        with closing(SqliteJournal(arriving, Plain())) as target:
            start = target.head().number
            tally = _copy(source, target, source.facts(), source)
    files.rename_database(arriving, path)
    (folder / placement.MARK).unlink(missing_ok=True)
    return Migration(source=source.connection.name, target=str(path), resumed_after=start, **tally._asdict())


def _copy(
    source: Journal, target: journal_copy.Movable, facts: Mapping[str, str], shared: "Neo4jJournal"
) -> journal_copy.JournalCounts:
    """`shared` is whichever of the two is in Neo4j."""
    resumed, head = target.head().number, source.head()

    def erase(batch: Sequence[Block]) -> None:
        """What has been purged since an earlier run must not stay in that run's part of the copy."""
        entries = (entry for block in batch if resumed for entry in entries_of(block, source.codec))
        for change in decode(entry for entry in entries if entry.action == "note.put"):
            if isinstance(note := change.record, Note) and note.topic == ERASURE:
                target.erase(note.data["memories"], note.data["until"])

    journal_copy.copy_changes(source, target, erase)
    journal_copy.copy_embeddings(source, target)
    for name, value in facts.items():
        target.set_meta(name, value)
    original, copy = journal_copy.tally(source), journal_copy.tally(target)
    if source.head() != head or (source is shared and original.embeddings != copy.embeddings):
        raise Conflict(
            f"Other servers are writing to {shared.connection.name}. Stop them and migrate again; it goes on "
            "from where it is."
        )
    if target is shared:
        nodes, relationships = shared.counts()
        copy = copy._replace(memories=nodes, edges=relationships)
    differences = [
        f"{name}: {theirs} instead of {ours}"
        for name, ours, theirs in zip(original._fields, original, copy, strict=True)
        if ours != theirs
    ]
    if differences:
        raise Damaged(
            f"The copy differs from the original ({'; '.join(differences)}). The store has not moved."
        )
    return copy
