"""The graph's methods for memories and edges."""

import os
from pathlib import Path

from kgraph.errors import InvalidInput
from kgraph.memories import batch, feed, history, links, neighbourhood, reading, sessions, upkeep, writing
from kgraph.memories.backup import export, restore
from kgraph.operation import Operations, operation
from kgraph.store.files import write_whole


class Memories(Operations):
    store = operation(writing.store)
    get = operation(reading.get)
    delete = operation(writing.delete)
    memories = operation(reading.memories)
    link = operation(links.link)
    unlink = operation(links.unlink)
    reinforce = operation(links.reinforce)
    edges = operation(reading.edges)
    neighbourhood = operation(neighbourhood.neighbourhood)
    batch = operation(batch.batch)
    changes = operation(feed.changes)
    history = operation(history.history)
    stats = operation(upkeep.stats)
    cleanup = operation(upkeep.cleanup)
    end_session = operation(sessions.end_session, writes=True)
    _memories_by_id = operation(reading.memories_by_id)
    _edges_around = operation(reading.edges_around)
    export_document = operation(export.export_document)
    import_document = operation(restore.import_document)
    _export_text = operation(export.export_text)
    _import_text = operation(restore.import_text)

    def export_file(
        self, path: str | os.PathLike[str], *, namespace: str | None = None, include_vectors: bool = False
    ) -> export.Exported:
        """Back up everything, history included, to one JSON file. It is consistent even while others write.

        Args:
            path: The file. It is replaced in one step, and only you can read it.
            namespace: Only this namespace.
            include_vectors: Include the embeddings, which spares the importing machine computing them.
        """
        text, exported = self._export_text(namespace, include_vectors)
        write_export(path, text)
        return exported

    def import_file(
        self,
        path: str | os.PathLike[str],
        *,
        namespace: str | None = None,
        replace: bool = False,
        trusted: bool = False,
    ) -> restore.Imported:
        """Import an export file, whole or not at all.

        It restores what is missing or was deleted, keeps the newer of two versions, and reports conflicts.

        Args:
            path: The file.
            namespace: Only this namespace.
            replace: Make the store, or the namespace, exactly what the file holds, deleting all else.
            trusted: Import only what a trusted witness has signed.
        """
        return self._import_text(read_export(path), os.fspath(path), namespace, replace, trusted)


def read_export(path: str | os.PathLike[str]) -> str:
    try:
        return Path(os.path.expanduser(path)).read_text("utf-8-sig")
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InvalidInput(
            f"{path} is not UTF-8 text. Save it as UTF-8, as `kgraph memory export` does."
        ) from None


def write_export(path: str | os.PathLike[str], text: str) -> None:
    try:
        write_whole(Path(os.path.expanduser(path)), text.encode())
    except OSError as error:
        raise InvalidInput(f"Cannot write {path}: {error.strerror}. Choose another file.") from None
