"""Reading what is left of a damaged journal, without changing it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from kgraph.config import Settings
from kgraph.errors import Damaged
from kgraph.store import sqlite_journal
from kgraph.store.chain import entries_of
from kgraph.store.changes import UPGRADE_FROM, Block, Codec, JournalChange, decode
from kgraph.store.embedded import codec_for

#: After this many unreadable changes in a row, the rest of the file is taken to be lost.
_HOPELESS = 100_000


def _readable(db: sqlite3.Connection, codec: Codec) -> tuple[list[JournalChange], int]:
    """The changes that match their digests, and how many at least do not."""
    saved: list[JournalChange] = []
    good = last_good = 0
    number = 1
    while number - last_good < _HOPELESS:
        try:
            row = db.execute("SELECT * FROM changes WHERE number >= ? LIMIT 1", (number,)).fetchone()
            if row is None:
                return saved, number - 1 - good
            if (block := Block._make(row)).first == number:
                saved += decode(entries_of(block, codec))
                good += block.number - number + 1
                number = last_good = block.number
        except (
            sqlite3.DatabaseError,
            Damaged,
            ValueError,
            KeyError,
            TypeError,
            AttributeError,
            OverflowError,
        ):
            pass  # It counts as lost.
        number += 1
    return saved, last_good + 1 - good


def remains(folder: Path, settings: Settings) -> tuple[list[JournalChange], int, int]:
    """The sound changes, how many at least were lost, and the format of their records."""
    path = folder / sqlite_journal.FILE_NAME
    try:
        with closing(sqlite_journal.read_only(path)) as db:
            db.execute("PRAGMA writable_schema = ON")  # Lets SQLite read a file that is shorter than it says.
            meta = dict(db.execute("SELECT name, value FROM meta"))
            version = meta.get(UPGRADE_FROM) or db.execute("PRAGMA user_version").fetchone()[0]
            saved, lost = _readable(db, codec_for(meta, settings))
    except sqlite3.Error as error:
        raise Damaged(f"Nothing can be read from {path} ({error}). Restore it from a backup.") from None
    if not saved:
        raise Damaged(f"No change can be read from {path}, so nothing was written. Restore it from a backup.")
    return saved, lost, int(version)
