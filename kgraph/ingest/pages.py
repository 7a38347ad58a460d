"""The rows of a long table, which are kept as pages of compressed columns and are never all in memory."""

import contextlib
import operator
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, TypeVar

import msgspec

from kgraph.ingest.records import Batch, EdgeRow, MemoryRow, Page
from kgraph.model import Gap
from kgraph.spool import Piece, Spool

Row = TypeVar("Row", MemoryRow, EdgeRow)
#: The rows' values by field. A field that is None in every row is left out.
Columns = dict[str, Sequence[Any]]
#: A page ends at this many rows, or characters of text.
PAGE_ROWS, PAGE_CHARACTERS = 10_000, 16 << 20

_spool: ContextVar[Spool | None] = ContextVar("spool", default=None)


@contextlib.contextmanager
def spooling() -> Iterator[None]:
    """The pages that are made inside may go to a temporary file, and last until the end."""
    with contextlib.closing(Spool()) as spool:
        token = _spool.set(spool)
        try:
            yield
        finally:
            _spool.reset(token)


def make(columns: Columns) -> Page:
    import pyarrow as pa

    data = msgspec.msgpack.encode(columns)
    compressed, spool = pa.compress(data, "zstd", asbytes=True), _spool.get()
    return Page(
        len(columns["place"]), list(columns), len(data), spool.put(compressed) if spool else Piece(compressed)
    )


def read(page: Page) -> Columns:
    import pyarrow as pa

    columns: Columns = msgspec.msgpack.decode(pa.decompress(page.piece.read(), page.size, "zstd"))
    if "gaps" in columns:
        columns["gaps"] = msgspec.convert(columns["gaps"], list[list[Gap] | None])
    return columns


def as_columns(rows: Sequence[Row]) -> Columns:
    columns = zip(*map(msgspec.structs.astuple, rows), strict=True)
    named = zip(rows[0].__struct_fields__, columns, strict=True)
    return {name: column for name, column in named if column.count(None) < len(column)}


def as_rows(kind: type[Row], columns: Columns, chosen: Sequence[int] | None = None) -> list[Row]:
    """All of the rows, or those at some places."""
    cells = columns.values() if chosen is None else ([each[at] for at in chosen] for each in columns.values())
    return [kind(**dict(zip(columns, row, strict=True))) for row in zip(*cells, strict=True)]


def _parts(batch: Batch, kind: type[Row]) -> tuple[list[Page], list[Any]]:
    return (batch.memory_pages, batch.memories) if kind is MemoryRow else (batch.edge_pages, batch.edges)


def turn(batch: Batch) -> None:
    """Move the batch's loose rows into pages."""
    for pages, rows in (_parts(batch, MemoryRow), _parts(batch, EdgeRow)):
        pages += [
            make(as_columns(rows[start : start + PAGE_ROWS])) for start in range(0, len(rows), PAGE_ROWS)
        ]
        rows.clear()


def rows(batch: Batch, kind: type[Row]) -> Iterator[Row]:
    pages, loose = _parts(batch, kind)
    for page in pages:
        yield from as_rows(kind, read(page))
    yield from loose


def values(batch: Batch, kind: type[Row], *fields: str) -> Iterator[Sequence[Any]]:
    """In several lists, all values of these fields. Some or all of the Nones are missing."""
    pages, loose = _parts(batch, kind)
    for page in pages:
        if wanted := [field for field in fields if field in page.fields]:
            yield from map(read(page).__getitem__, wanted)
    for field in fields:
        yield list(map(operator.attrgetter(field), loose))


def rewrite(batch: Batch, kind: type[Row], edit: Callable[[Row], bool | None]) -> None:
    """`edit` changes a row in place, or returns False to drop it."""
    pages, loose = _parts(batch, kind)
    edited = ([row for row in as_rows(kind, read(page)) if edit(row) is not False] for page in pages)
    pages[:] = [make(as_columns(kept)) for kept in edited if kept]
    loose[:] = [row for row in loose if edit(row) is not False]
