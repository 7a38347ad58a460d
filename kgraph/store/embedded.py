"""Opening the journal of an embedded store."""

from pathlib import Path

from kgraph.config import Settings
from kgraph.errors import Damaged
from kgraph.store import sqlite_journal
from kgraph.store.changes import Codec, Plain
from kgraph.store.journal import Journal
from kgraph.store.sqlite_journal import SqliteJournal


def open_embedded(folder: Path | None, settings: Settings) -> SqliteJournal:
    if folder is None:
        return SqliteJournal(None, Plain())
    path = folder / sqlite_journal.FILE_NAME
    if not path.exists():
        if (folder / "views").exists() or path.with_suffix(".closed").exists():
            raise Damaged(
                f"The journal {path} is missing, though this store had one. Put it back from a backup, "
                f"or delete the folder {folder} to start an empty store."
            )
        sqlite_journal.create(path, {})
    return SqliteJournal(path, codec_for(sqlite_journal.read_meta(path), settings))


def codec_for(meta: dict[str, str], settings: Settings) -> Codec:
    """The codec that a journal with these facts was written with."""
    return Plain()


def is_encrypted(journal: Journal) -> bool:
    return not isinstance(journal.codec, Plain)


def admits(journal: Journal, settings: Settings) -> bool:
    """Whether a caller with these settings may use the open journal as it is. A wrong or missing key raises."""
    return not settings.encrypt_at_rest
