"""Anchoring what was written before it reached the store, at the commit where it was written."""

from collections.abc import Iterable, Sequence

from kgraph import calls
from kgraph.code import anchors, checkout, git, names
from kgraph.code.blobs import Blobs
from kgraph.code.checkout import Checkout
from kgraph.code.names import Sources
from kgraph.errors import InvalidInput, Unavailable
from kgraph.ingest import import_history
from kgraph.ingest.row_loader import RowLoader
from kgraph.memories import anchoring
from kgraph.model import LESSONS, Memory
from kgraph.store.catalog_filters import Filter
from kgraph.store.transaction import Transaction

#: Such a note is named by a memory's id, and holds the digest of the text that was searched for names.
_TOPIC = "anchored"
#: How many of the memories that a store has before its first repository are anchored then.
_MOST_EARLIER = 200


def anchor(tx: Transaction, loaders: Sequence[RowLoader]) -> None:
    """Decision records, the auto-memory that comes with a repository, and what the store had before that."""
    sites = {each.batch.format: each.batch.survey.site for each in loaders if each.batch.survey}
    site = sites.get("git") or sites.get("adr")
    if not site or site.inside is None:
        return
    formats = ("adr", "claude") if "git" in sites else ("adr",)
    memories = [memory for each in loaders if each.batch.format in formats for memory in each.placed()]
    if "git" in sites and not import_history.has_repository(tx.store):
        memories += _earlier(tx)
    try:
        if memories and (here := checkout.at(site.path)):
            with Blobs(here.root) as blobs:
                for memory in memories:
                    _anchor(tx, here, blobs, memory)
    except (InvalidInput, Unavailable) as error:
        calls.notice("git", f"Not every record was tied to the code that it names: {error}")


def _earlier(tx: Transaction) -> Iterable[Memory]:
    latest = tx.store.catalog.latest(Filter(tx.now, kinds=["memory", "decision", "lesson"]), _MOST_EARLIER)
    own = (each for each in latest if not each.source or each.namespace == LESSONS)
    return [each for each in own if tx.memory(each.id) == each and not anchoring.anchors_of(tx, each)]


def _anchor(tx: Transaction, here: Checkout, blobs: Blobs, memory: Memory) -> None:
    note = tx.note(_TOPIC, memory.id)
    if note and note.data == memory.digest:
        return
    words = names.words_in(memory.value)
    if not (words.paths or words.names or note):
        return
    found = [each for each in anchoring.anchors_of(tx, memory).values() if each.given]
    if commit := _written_at(here, memory):
        sources = Sources(here) if commit == here.head else Sources(here, commit, blobs)
        named = (anchors.drop(sources, each, given=False) for each in names.named(sources, words))
        found += [each for each in named if each.digests]  # Other documents and pictures are no code.
    anchoring.replace_all(tx, memory, [(here, each) for each in found], memory.occurred_at)
    tx.put_note(_TOPIC, memory.id, memory.digest, [memory.id])


def _written_at(here: Checkout, memory: Memory) -> str | None:
    """The commit that last changed the memory's file, or else the one that was checked out at its time."""
    path = import_history.file_in(memory.source)
    file = Sources(here).file(path) if path else None
    if file is None:
        return git.last_before(here.root, here.head, memory.occurred_at)
    blob = here.tree.files.get(file.path, "")
    contents = (file.content, file.content.replace(b"\r\n", b"\n"))
    is_committed = blob in (git.blob_id(each, like=here.head) for each in contents)
    return (is_committed and git.last_edit(here.root, here.head, file.path)) or here.head
