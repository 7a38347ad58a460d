"""Opening Kùzu, or its fork Ladybug, and running the statements that change it."""

import errno
import functools
import importlib.util  # noqa: F401 (Kùzu uses it to recognise an Arrow table, without importing it)
import os
import resource
import shutil
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import pyarrow as pa

from kgraph.heap import release_memory, zeroed_memory
from kgraph.store.kuzu_reader import KuzuReader

BUFFER_POOL = 512 << 20
_MAPPING = 1 << 36
_ROOM = 16 << 20


def _mapping() -> int:
    """The address space to reserve: a power of two, and well within `ulimit -v`."""
    allowed = resource.getrlimit(resource.RLIMIT_AS)[0]
    if allowed == resource.RLIM_INFINITY:
        return _MAPPING
    return min(_MAPPING, 1 << (allowed // 4).bit_length() - 1)


def largest_pool() -> int:
    return min(_mapping(), os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")) // 2


def properties(table: str, rows: pa.Table) -> list[str]:
    """An edge's first two columns are its ends."""
    return list(rows.column_names[2 if table == "Link" else 0 :])


class KuzuWriter(KuzuReader):
    """Kùzu writes some pages to its file whole, without clearing the part that it does not use.

    They would hold whatever this process had in that memory: a purged text, or one of an encrypted store. So all that
    may end in a checkpoint runs with `zeroed_memory`.
    """

    def __init__(self, engine: ModuleType, folder: Path | None, checkpoint_bytes: int) -> None:
        self.folder = folder
        #: No record here has a greater number, so one that has is new.
        self.last = 0
        #: The bytes of the records that are held.
        self.live = 0
        self._open = functools.partial(
            zeroed_memory()(engine.Database),
            folder / "graph.db" if folder else ":memory:",
            # In memory, the pool is the only home that the graph has.
            buffer_pool_size=min(BUFFER_POOL, _mapping()) if folder else largest_pool(),
            max_db_size=_mapping(),
            checkpoint_threshold=checkpoint_bytes,
        )
        super().__init__(engine, self._open())
        if folder is None:
            self.execute("CALL spill_to_disk = false")  # The store may be encrypted.

    @contextmanager
    def _writing(self) -> Iterator[Any]:
        """Kùzu aborts the whole process if the disk fills during a checkpoint, which may rewrite much of it."""
        if self.folder and shutil.disk_usage(self.folder).free < self.live + _ROOM:
            raise OSError(errno.ENOSPC, "Too little room on the disk for the graph database")
        with zeroed_memory(), self._connected() as connection:
            yield connection

    def execute(self, statement: str, parameters: Mapping[str, Any] | None = None) -> None:
        with self._writing() as connection:
            connection.execute(statement, dict(parameters or {})).close()

    def execute_each(self, statement: str, rows: pa.Table) -> None:
        with self._writing() as connection:
            connection.execute("BEGIN TRANSACTION").close()
            prepared = self._engine.PreparedStatement(connection, statement)
            for row in rows.to_pylist():
                connection.execute(prepared, row).close()
            connection.execute("COMMIT").close()

    def count(self, rows: pa.Table) -> None:
        self.last = max(self.last, int(rows["n"].to_numpy().max()))
        self.live += rows.nbytes

    def copy(self, table: str, rows: pa.Table) -> None:
        self.execute(f"COPY {table}({', '.join(properties(table, rows))}) FROM $rows", {"rows": rows})

    def reopen(self, **options: int) -> None:
        """Only closing gives back the memory that COPY took."""
        self.execute("CHECKPOINT")
        self.close()
        self._database = self._open(**options)
        pa.default_memory_pool().release_unused()
        release_memory()

    def close(self) -> None:
        """Without a checkpoint, since `_writing` has not looked for room."""
        with closing(self._database), self._connected() as connection:
            connection.execute("CALL force_checkpoint_on_close = false").close()
