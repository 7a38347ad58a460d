"""The journal of an embedded store: one SQLite file, and the only one that has to survive."""

import itertools
import json
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from kgraph.calls import log
from kgraph.errors import Conflict, Damaged, Error, Refused, Unavailable
from kgraph.model import memory_id, number
from kgraph.store import batches, files
from kgraph.store.chain import seal, verify
from kgraph.store.changes import BATCH, FORMAT_VERSION, UPGRADE_FROM, Block, Codec, Embedding, Head
from kgraph.store.journal import REPLIES_KEPT, Commit, Journal, Prepare

FILE_NAME = "journal.db"
_APPLICATION_ID = int.from_bytes(b"kgph")
#: Which batches hold changes to the records whose numbers run from `low` to `high`. Format 1 had none.
_BATCH_SUBJECTS = """CREATE TABLE IF NOT EXISTS batch_subjects (
    low INTEGER, high INTEGER, number INTEGER, PRIMARY KEY (low, number)
) WITHOUT ROWID"""
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE changes (
    number INTEGER PRIMARY KEY, time INTEGER NOT NULL, request TEXT NOT NULL, action TEXT NOT NULL,
    subject TEXT NOT NULL, memories TEXT NOT NULL, digest BLOB NOT NULL, previous BLOB NOT NULL, body BLOB
);
CREATE INDEX changes_by_subject ON changes (subject);
CREATE TABLE embeddings (memory TEXT NOT NULL, lookup BLOB NOT NULL, body BLOB NOT NULL, UNIQUE (memory, lookup));
CREATE TABLE replies (n INTEGER PRIMARY KEY, request TEXT NOT NULL UNIQUE, body BLOB NOT NULL);
INSERT INTO meta VALUES ('id', lower(hex(randomblob(16))));
"""
_PAGE, _LOOKED_UP = 2_000, 250
_STAMP_BYTES = 32
#: A larger journal is not read whole after a kill, and VACUUM does not copy it into memory.
_LARGE = 256 << 20
#: The `meta` with the span of the ids whose embeddings belong to a draft that has not been committed.
_STAGED = "staged"
_HEADER = ", ".join(Block._fields[:-1])


def damaged(path: Path | None, fault: object) -> Damaged:
    return Damaged(
        f"The journal {path} is damaged ({fault}) and has been left as it is. Restore it from a backup, or run "
        "`kgraph doctor --salvage saved.json` to export what can still be read and import that into a new store."
    )


def read_only(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)


def read_meta(path: Path) -> dict[str, str]:
    """The facts about a journal that is not open yet. Refuses a damaged or newer one."""
    with _translated(path), closing(read_only(path)) as db:
        if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise damaged(path, "it is empty or not a kgraph journal")
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise Refused(
                f"The store {path.parent} has format version {version}, and this kgraph reads up to version "
                f"{FORMAT_VERSION}. Upgrade kgraph; the store has not been touched."
            )
        meta = dict(db.execute("SELECT name, value FROM meta"))
    return meta if version == FORMAT_VERSION else {UPGRADE_FROM: str(version)} | meta


def create(path: Path, meta: dict[str, str]) -> None:
    """Make an empty journal under another name first, so that a journal without its tables is always damage."""
    fresh = path.with_suffix(".new")
    for leftover in path.parent.glob(f"{fresh.name}*"):
        leftover.unlink()
    fresh.touch(0o600)
    with _translated(path), closing(sqlite3.connect(fresh)) as db:
        db.executescript(f"{files.FULL_SYNC} BEGIN; {_SCHEMA}")
        db.executemany("INSERT OR REPLACE INTO meta VALUES (?, ?)", meta.items())
        db.commit()
        db.execute("PRAGMA journal_mode = WAL")
    files.rename_database(fresh, path)


@contextmanager
def _translated(path: Path | None) -> Iterator[None]:
    try:
        yield
    except sqlite3.ProgrammingError as error:
        raise Unavailable(f"The store has been closed ({error}). Open it again.") from error
    except sqlite3.Error as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(
            ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_BUSY")
        ):
            raise Unavailable(
                f"Cannot write to the journal {path}: {error}. The disk may be full or read-only. Nothing of this "
                "call was stored, and earlier writes are safe. Make room and try again."
            ) from error
        raise damaged(path, error) from error


def _check_pages(path: Path) -> None:
    with closing(read_only(path)) as db:
        # Most of a large journal is vectors, whose pages SQLite checks as it reads them.
        scope = "changes" if path.stat().st_size > _LARGE else "1"
        verdict = db.execute(f"PRAGMA quick_check({scope})").fetchone()[0]
    if verdict != "ok":
        raise damaged(path, verdict.splitlines()[-1])


class SqliteJournal(Journal):
    """Without a path it lives in memory."""

    shared = False

    def __init__(self, path: Path | None, codec: Codec) -> None:
        self.path = path
        self.codec = codec
        if path:
            self._check(path)
        self._write_lock = threading.RLock()
        with _translated(path):
            self._writer = self._connect()
            if path is None:
                self._writer.executescript(_SCHEMA)
            # On disk, readers have a connection of their own, so that a long commit does not hold them up.
            self._reader = self._connect() if path else self._writer
        self._read_lock = threading.RLock() if path else self._write_lock
        self._raise_version()
        with _translated(path):
            self._writer.execute(_BATCH_SUBJECTS)
        try:
            self.drop_staged()
        except Unavailable as error:  # A full disk must not stop reads.
            log.info("What an interrupted import left is removed later: %s", error)

    def _raise_version(self) -> None:
        """From here on an earlier release refuses the store, so that it cannot undo the upgrade."""
        if (version := self._rows("PRAGMA user_version")[0][0]) < FORMAT_VERSION:
            with self._transaction() as db:
                db.execute("INSERT OR IGNORE INTO meta VALUES (?, ?)", (UPGRADE_FROM, str(version)))
                db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(self.path or ":memory:", isolation_level=None, check_same_thread=False)
        db.executescript(
            "PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 8388608;"
        )
        db.executescript(files.FULL_SYNC)
        return db

    def _check(self, path: Path) -> None:
        """Unless the file is just as the last clean close left it, read all of it before trusting any of it."""
        log_file = Path(f"{path}-wal")
        mark = files.read_mark(path.with_suffix(".closed"))
        if not (log_file.exists() and log_file.stat().st_size) and mark.get("files") == files.checksums(
            [path]
        ):
            return
        with _translated(path), closing(read_only(path)) as db, ThreadPoolExecutor(1) as beside:
            pages = beside.submit(_check_pages, path)
            try:
                rows = db.execute("SELECT * FROM changes ORDER BY number")
                verify(map(Block._make, rows), self.codec, open_batches=False)
            except Damaged as error:
                raise damaged(path, error) from None
            finally:
                pages.result()

    def _rows(self, query: str, *parameters: object) -> list[Any]:
        with self._read_lock, _translated(self.path):
            return self._reader.execute(query, parameters).fetchall()

    @contextmanager
    def _transaction(self, *, durable: bool = True) -> Iterator[sqlite3.Connection]:
        with self._write_lock, _translated(self.path):
            self._writer.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            with self._writer:
                self._writer.execute("BEGIN IMMEDIATE")
                yield self._writer

    def head(self) -> Head:
        rows = self._rows(f"SELECT {_HEADER}, NULL FROM changes ORDER BY number DESC LIMIT 1")
        return Block._make(rows[0]).head if rows else Head()

    def commit(self, request: str, prepare: Prepare) -> Commit:
        # The store lets one thread write at a time, so the head cannot move while the commit is prepared.
        head = self.head()
        commit = prepare(head, self._earlier_reply(request))
        if commit.changes or commit.embeddings or commit.staged:
            with self._transaction() as db:
                self._insert(seal(commit.changes, head, self.codec, commit.staged), commit.embeddings)
                if commit.staged:
                    db.execute("DELETE FROM meta WHERE name = ?", (_STAGED,))
                if commit.reply is not None:
                    row = (request, self.codec.encode(commit.reply))
                    last = db.execute("INSERT INTO replies (request, body) VALUES (?, ?)", row).lastrowid
                    db.execute("DELETE FROM replies WHERE n <= ? - ?", (last, REPLIES_KEPT))
        if commit.staged:  # The write-ahead log is as large as the import.
            with self._write_lock, suppress(sqlite3.OperationalError):
                self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return commit

    def _earlier_reply(self, request: str) -> bytes | None:
        rows = self._rows("SELECT body FROM replies WHERE request = ?", request)
        if rows and not rows[0][0]:
            raise Conflict(
                "This call was carried out already, and a purge or `compact` has since erased its reply."
            )
        return self.codec.decode(rows[0][0]) if rows else None

    def append(
        self,
        blocks: Iterable[Block],
        embeddings: Iterable[Embedding] = (),
        replies: Iterable[tuple[str, bytes]] = (),
    ) -> None:
        """Add blocks that are sealed already, as when a store is moved or encrypted."""
        with self._transaction() as db:
            self._insert(blocks, embeddings)
            rows = ((request, reply and self.codec.encode(reply)) for request, reply in replies)
            db.executemany("INSERT INTO replies (request, body) VALUES (?, ?)", rows)

    def reply(self, request: str) -> bytes:
        rows = self._rows("SELECT body FROM replies WHERE request = ? AND body != x''", request)
        return self.codec.decode(rows[0][0]) if rows else b""

    def forget_replies(self, until: int) -> None:
        with self._transaction() as db:
            old = "SELECT request FROM changes WHERE number <= ?"
            db.execute(f"UPDATE replies SET body = x'' WHERE request IN ({old})", (until,))

    def replies(self) -> list[tuple[str, bytes]]:
        rows = self._rows("SELECT request, body FROM replies ORDER BY n")
        return [(request, body and self.codec.decode(body)) for request, body in rows]

    def _insert(self, blocks: Iterable[Block], embeddings: Iterable[Embedding]) -> None:
        for block in blocks:
            self._writer.execute("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", block)
            if block.action == BATCH:
                runs = [(*run, block.number) for run in batches.subjects(block, self.codec)]
                self._writer.executemany("INSERT INTO batch_subjects VALUES (?, ?, ?)", runs)
        rows = (
            (memory, self.codec.blind(stamp), self.codec.encode(stamp.encode() + vectors))
            for memory, stamp, vectors in embeddings
        )
        while page := list(itertools.islice(rows, _PAGE)):
            files.insert(self._writer, "embeddings", page)

    def blocks(
        self, after: int = 0, until: int | None = None, *, only_batches: bool = False
    ) -> Iterator[Block]:
        until = self.head().number if until is None else until
        query = "SELECT * FROM changes WHERE number > ? AND number <= ? AND (action = ? OR ?) ORDER BY number"
        for start in range(after, until, _PAGE):
            rows = self._rows(query, start, min(start + _PAGE, until), BATCH, not only_batches)
            yield from map(Block._make, rows)
        if after < until:  # The last of them may be in the middle of a batch.
            following = self._rows("SELECT * FROM changes WHERE number >= ? ORDER BY number LIMIT 1", until)
            yield from (block for block in map(Block._make, following) if block.first <= until < block.number)

    def blocks_about(self, subject: str) -> list[Block]:
        batched = "SELECT number FROM batch_subjects WHERE low BETWEEN ? AND ? AND high >= ?"
        query = f"SELECT * FROM changes WHERE subject = ? OR number IN ({batched}) ORDER BY number"
        n = number(subject)
        return list(map(Block._make, self._rows(query, subject, n - batches.MOST_CHANGES, n, n)))

    def rewrite(self, numbers: Sequence[int], edit: Callable[[Block], bytes | None]) -> None:
        with self._transaction() as db:
            for each in numbers:
                block = Block._make(db.execute("SELECT * FROM changes WHERE number = ?", (each,)).fetchone())
                db.execute("UPDATE changes SET body = ? WHERE number = ?", (edit(block), each))

    def number_at(self, time: int) -> int:
        first = "(SELECT coalesce(max(time), -1 << 62) FROM changes WHERE number = 1 AND time <= ?)"
        last = f"SELECT number FROM changes WHERE time BETWEEN {first} AND ? ORDER BY number DESC LIMIT 1"
        later = (
            f"SELECT * FROM changes WHERE number > coalesce(({last}), 0) AND time > ? ORDER BY number LIMIT 1"
        )
        rows = self._rows(later, time, time, time)
        return Block._make(rows[0]).first - 1 if rows else self.head().number

    def _embedding(self, memory: str, body: bytes) -> Embedding:
        data = self.codec.decode(body)
        return Embedding(memory, data[:_STAMP_BYTES].decode(), data[_STAMP_BYTES:])

    def embeddings(self, wanted: Sequence[tuple[str, str]]) -> list[Embedding]:
        found: list[Embedding] = []
        for start in range(0, len(wanted), _LOOKED_UP):
            page = wanted[start : start + _LOOKED_UP]
            pairs = f"(VALUES {','.join(['(?, ?)'] * len(page))})"
            query = f"SELECT memory, body FROM {pairs} CROSS JOIN embeddings ON memory = column1 AND lookup = column2"
            values = [value for memory, stamp in page for value in (memory, self.codec.blind(stamp))]
            found += (self._embedding(*row) for row in self._rows(query, *values))
        return found

    def embedded(self, memories: Sequence[str]) -> set[str]:
        query = "SELECT group_concat(memory, ' ') FROM embeddings WHERE memory IN (SELECT value FROM json_each(?))"
        return set((self._rows(query, json.dumps(memories))[0][0] or "").split())

    def all_embeddings(self) -> Iterator[Embedding]:
        query, last = "SELECT rowid, memory, body FROM embeddings WHERE rowid > ? ORDER BY rowid LIMIT ?", 0
        while rows := self._rows(query, last, _PAGE):
            last = rows[-1][0]
            yield from (self._embedding(memory, body) for _, memory, body in rows)

    def save_embeddings(self, embeddings: Iterable[Embedding]) -> None:
        with self._transaction(durable=False):
            self._insert((), embeddings)

    def stage(self, embeddings: Sequence[Embedding], after: int) -> None:
        """Keep the embeddings of a draft's new memories, whose numbers come `after` this, until its commit."""
        if embeddings:
            last = max([*(self.meta(_STAGED) or "").split(), *(each.memory for each in embeddings)])
            with self._transaction(durable=False) as db:
                db.execute(
                    "INSERT OR REPLACE INTO meta VALUES (?, ?)", (_STAGED, f"{memory_id(after)} {last}")
                )
                self._insert((), embeddings)

    def drop_staged(self) -> None:
        if span := self.meta(_STAGED):
            with self._transaction() as db:
                db.execute("DELETE FROM embeddings WHERE memory > ? AND memory <= ?", span.split())
                db.execute("DELETE FROM meta WHERE name = ?", (_STAGED,))

    def forget_embeddings(self, unwanted: Sequence[tuple[str, str]]) -> None:
        rows = [(memory, self.codec.blind(stamp)) for memory, stamp in unwanted]
        with self._transaction() as db:
            db.executemany("DELETE FROM embeddings WHERE memory = ? AND lookup = ?", rows)

    def erase(self, memories: Sequence[str], until: int) -> None:
        self._erase_from_batches(memories, until)
        self._opened.cache_clear()
        with self._transaction() as db:
            for memory in memories:
                db.execute(
                    "UPDATE changes SET body = NULL WHERE number <= ? AND instr(memories, ?)", (until, memory)
                )
                db.execute("DELETE FROM embeddings WHERE memory = ?", (memory,))
            db.execute(
                "UPDATE replies SET body = x''"
            )  # The request ids stay, so that no retry applies twice.
        self.shrink()  # Page splits leave copies of rows in unused space, and the write-ahead log holds old pages.

    def shrink(self) -> None:
        with self._write_lock, self._read_lock, _translated(self.path):
            self._writer.execute(f"PRAGMA temp_store = {'FILE' if self.size() > _LARGE else 'MEMORY'}")
            self._writer.execute("VACUUM")
            self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def meta(self, name: str) -> str | None:
        rows = self._rows("SELECT value FROM meta WHERE name = ?", name)
        return rows[0][0] if rows else None

    def set_meta(self, name: str, value: str) -> None:
        with self._transaction() as db:
            db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (name, value))

    def lease(self, name: str, seconds: float) -> bool:
        return True

    def size(self) -> int:
        return (
            sum(path.stat().st_size for path in self.path.parent.glob(f"{self.path.name}*"))
            if self.path
            else 0
        )

    def close(self) -> None:
        with self._write_lock, self._read_lock:
            self._reader.close()
            self._writer.close()
        if self.path and self.path.exists():
            try:
                files.write_mark(self.path.with_suffix(".closed"), {"files": files.checksums([self.path])})
            except (OSError, Error) as error:
                log.info("The journal will be checked in full when it is next opened: %s", error)
