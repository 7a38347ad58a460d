"""Writing files and SQLite databases safely, and checksums that tell whether they are as they were left."""

import fcntl
import hashlib
import itertools
import json
import os
import sqlite3
import sys
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import xxhash

#: On macOS a plain fsync leaves the data in the drive's cache. Elsewhere these change nothing.
FULL_SYNC = "PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON;"
_ROWS_AT_ONCE = 1_000


def sync(descriptor: int) -> None:
    """Return once a file or folder is on the disk itself."""
    if sys.platform == "darwin":
        fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    else:
        os.fsync(descriptor)


def checksums(paths: Iterable[Path]) -> dict[str, str]:
    sums = {}
    for path in paths:
        with path.open("rb") as file:
            sums[path.name] = hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
    return sums


def write_whole(path: Path, data: bytes) -> None:
    """Replace a file in one step, with one that only its user can read."""
    if path.exists() and not path.is_file():  # A pipe or a device is written to, never replaced.
        path.write_bytes(data)
        return
    path = path.resolve()
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            sync(file.fileno())
        os.replace(name, path)
    except BaseException:
        os.unlink(name)
        raise


def read_mark(path: Path) -> dict[str, Any]:
    """What a clean close recorded; nothing if there was none, or if the mark itself is unreadable."""
    try:
        mark = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return mark if isinstance(mark, dict) else {}


def write_mark(path: Path, mark: dict[str, Any]) -> None:
    write_whole(path, json.dumps(mark).encode())


def size_of(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            try:
                total += os.stat(os.path.join(parent, name)).st_size
            except FileNotFoundError:
                continue  # A view replaced it meanwhile.
    return total


def insert(db: sqlite3.Connection, table: str, rows: Sequence[Sequence[Any]]) -> None:
    """Insert or replace rows, many to a statement. Each statement gives up the GIL, and may wait to get it back."""
    if not rows:
        return
    statement, marks = f"INSERT OR REPLACE INTO {table} VALUES ", f"({','.join('?' * len(rows[0]))})"
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        some = rows[start : start + _ROWS_AT_ONCE]
        db.execute(statement + ",".join([marks] * len(some)), list(itertools.chain.from_iterable(some)))


def rename_database(database: Path, name: Path) -> None:
    """Move a SQLite file that nothing has open, in one step, in place of any other of that name."""
    for each in filter(Path.exists, (database, name)):
        with closing(sqlite3.connect(each)) as db:
            db.executescript(f"{FULL_SYNC} PRAGMA wal_checkpoint(TRUNCATE)")  # So that one file holds it all.
    _remove_companions(name)
    database.replace(name)
    _remove_companions(database)
    folder = os.open(name.parent, os.O_RDONLY)
    try:
        sync(folder)
    finally:
        os.close(folder)


def remove_database(database: Path) -> None:
    _remove_companions(database)
    database.unlink(missing_ok=True)


def _remove_companions(database: Path) -> None:
    for path in (database.with_suffix(".closed"), Path(f"{database}-shm"), Path(f"{database}-wal")):
        path.unlink(missing_ok=True)
