"""Filling an empty Kùzu with a whole graph, in as few COPY statements as memory allows."""

import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from kgraph.model import Edge, Memory
from kgraph.store.database import cypher_file
from kgraph.store.kuzu_tables import edge_table, is_unused, memory_table, occurrence_table
from kgraph.store.kuzu_writer import BUFFER_POOL, KuzuWriter, largest_pool
from kgraph.store.views import Snapshot

#: Each further COPY into a table rewrites much of it, so as much as fits goes into one.
_COPY_BYTES = 160 << 20
#: The buffer pool that one COPY of edges needs, for each of their bytes in Arrow.
_POOL_PER_BYTE = 2.2
#: A path that COPY takes for neither a pattern nor the end of a text.
_PLAIN_PATH = re.compile(r"[\w ./@+-]+")
_ADDED_COLUMN = re.compile(r"ALTER TABLE Link ADD (\w+)")


class Loader:
    def __init__(self, writer: KuzuWriter) -> None:
        self._writer = writer
        #: The statements that add Link's optional columns. Those that no edge uses are added after the COPY.
        self._missing: dict[str, str] = {}

    def run(self, snapshot: Snapshot) -> None:
        writer = self._writer
        for statement in cypher_file("kuzu", "schema").split(";")[:-1]:
            if added := _ADDED_COLUMN.search(statement):
                self._missing[added[1]] = statement
            else:
                writer.execute(statement)
        numbers: list[pa.Array] = []

        def memories() -> Iterator[pa.Table]:
            for page in map(memory_table, snapshot.lines(Memory)):
                numbers.append(page["n"])
                yield page

        self._copy("Memory", self._counted(memories()))
        edges = _between(numbers, map(edge_table, snapshot.lines(Edge)))
        self._copy_edges(self._adding_columns(self._counted(edges)))
        for statement in self._missing.values():
            writer.execute(statement)
        self._copy("Occurrence", self._counted(map(occurrence_table, snapshot.occurrences())))
        if writer.folder and writer.live > _COPY_BYTES // 8:
            writer.reopen()
        else:
            pa.default_memory_pool().release_unused()

    def _counted(self, pages: Iterable[pa.Table]) -> Iterator[pa.Table]:
        for page in pages:
            self._writer.count(page)
            yield page

    def _adding_columns(self, edges: Iterable[pa.Table]) -> Iterator[pa.Table]:
        for page in edges:
            for name in [name for name in self._missing if not is_unused(page, name)]:
                self._writer.execute(self._missing.pop(name))
            yield page

    def _columns(self, table: str, names: Iterable[str]) -> list[str]:
        return [name for name in names if table != "Link" or name not in self._missing]

    def _copy(self, table: str, pages: Iterator[pa.Table]) -> None:
        while held := _one_copy(pages):
            rows = pa.concat_tables(held).select(self._columns(table, held[0].column_names)).combine_chunks()
            held.clear()
            self._writer.copy(table, rows)
            del rows

    def _copy_edges(self, pages: Iterator[pa.Table]) -> None:
        """Very many wait in a file, so that one COPY can take them all."""
        first, folder = _one_copy(pages), self._writer.folder
        are_few = sum(page.nbytes for page in first) <= _COPY_BYTES
        names = first[0].column_names if first else []
        pages = chain((first.pop(0) for _ in range(len(first))), pages)
        if are_few or not folder or not _PLAIN_PATH.fullmatch(str(folder)):
            self._copy("Link", pages)
            return
        whole, used = folder / "all-columns.parquet", folder / "edges.parquet"
        _write(whole, pages)
        names = self._columns("Link", names)
        size = _write(used, _read(whole, names))
        whole.unlink()
        if not self._copy_file(used, names, size):
            self._copy("Link", _read(used, names))
        used.unlink()

    def _copy_file(self, path: Path, names: list[str], size: int) -> bool:
        """False if that takes more memory than it may have."""
        pool = max(BUFFER_POOL, int(size * _POOL_PER_BYTE))
        if pool > largest_pool():
            return False
        self._writer.reopen(buffer_pool_size=pool)
        try:
            self._writer.execute(f"COPY Link({', '.join(names[2:])}) FROM '{path}'")
        except RuntimeError as error:
            if "buffer pool is full" not in str(error):
                raise
            self._writer.reopen()
            return False
        return True


def _between(memories: list[pa.Array], pages: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Only the edges between these memories. The others were written during the load, and come as changes."""
    known = np.concatenate([np.zeros(0, np.int64), *(page.to_numpy() for page in memories)])
    for page in pages:
        ends = np.stack([page["source_n"].to_numpy(), page["target_n"].to_numpy()])
        if (kept := np.isin(ends, known).all(axis=0)).any():
            yield page if kept.all() else page.filter(kept)


def _one_copy(pages: Iterator[pa.Table]) -> list[pa.Table]:
    held: list[pa.Table] = []
    size = 0
    while size <= _COPY_BYTES and (page := next(pages, None)) is not None:
        held.append(page)
        size += page.nbytes
    return held


def _write(path: Path, pages: Iterable[pa.Table]) -> int:
    """Gives their size in Arrow."""
    from pyarrow.parquet import ParquetWriter

    with ExitStack() as closing:
        writer, size = None, 0
        for page in pages:
            writer = writer or closing.enter_context(ParquetWriter(path, page.schema))
            writer.write_table(page)
            size += page.nbytes
    return size


def _read(path: Path, names: list[str]) -> Iterator[pa.Table]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            yield file.read_row_group(group, names, use_threads=False)
