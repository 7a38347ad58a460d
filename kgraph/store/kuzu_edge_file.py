"""Edges in a Parquet file, on their way into Kùzu."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa

from kgraph.store.kuzu_tables import is_unused


class EdgeFile:
    """Of the `optional` columns, it has only those that some edge has `used`."""

    def __init__(self, folder: Path, pages: Iterable[pa.Table], optional: Sequence[str]) -> None:
        self.path, whole = folder / "edges.parquet", folder / "all-columns.parquet"
        self.used: list[str] = []
        #: Their size in Arrow, and the greatest of their numbers.
        self.bytes = self.last = 0
        self.names: list[str] = []

        def noted() -> Iterator[pa.Table]:
            for page in pages:
                self.used += [
                    name for name in optional if name not in self.used and not is_unused(page, name)
                ]
                self.names = [name for name in page.column_names if name in self.used or name not in optional]
                yield page

        def counted() -> Iterator[pa.Table]:
            for page in _read(whole, self.names):
                self.bytes += page.nbytes
                self.last = max(self.last, int(page["n"].to_numpy().max()))
                yield page

        _write(whole, noted())
        _write(self.path, counted())
        whole.unlink()

    def pages(self) -> Iterator[pa.Table]:
        return _read(self.path, self.names)

    def close(self) -> None:
        self.path.unlink()


def _write(path: Path, pages: Iterable[pa.Table]) -> None:
    from pyarrow.parquet import ParquetWriter

    with ExitStack() as closing:
        writer = None
        for page in pages:
            writer = writer or closing.enter_context(ParquetWriter(path, page.schema))
            writer.write_table(page)


def _read(path: Path, names: list[str]) -> Iterator[pa.Table]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            yield file.read_row_group(group, names, use_threads=False)
