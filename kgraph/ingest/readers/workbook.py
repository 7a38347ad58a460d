"""Excel workbooks. Each visible sheet that holds memories or edges is a table."""

import itertools
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import openpyxl
from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.utils.escape import unescape

from kgraph import calls
from kgraph.errors import InvalidInput
from kgraph.ingest.readers import grid
from kgraph.ingest.readers.cells import is_filled
from kgraph.ingest.readers.layout import FIELDS, Layout, field_name
from kgraph.ingest.readers.rows import check_length
from kgraph.ingest.readers.source import Source, binary, check_unpacked, label
from kgraph.ingest.records import Batch

#: openpyxl has no error of its own: a damaged file fails wherever it is first noticed.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    OSError,
    EOFError,
    SyntaxError,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
    RuntimeError,
)
Rows = Iterator[tuple[int, list[Any]]]


def read(source: Source) -> list[Batch]:
    origin, layout = label(source.path), Layout(source.columns)
    with binary(source.path) as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # They are about styles that it would not save.
        with _opening(origin):
            check_unpacked(source.path, sum(part.file_size for part in zipfile.ZipFile(file).infolist()))
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            formulas = openpyxl.load_workbook(file, read_only=True, keep_links=False)
        with closing(book), closing(formulas):
            return _read_sheets(book.worksheets, formulas, origin, layout)


@contextmanager
def _opening(origin: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput:
        raise
    except _DAMAGE as error:
        raise InvalidInput(
            f"{origin} is cut off, has a password, or is no .xlsx workbook ({error}). Save it again, or as CSV UTF-8."
        ) from None


def _read_sheets(sheets: Sequence[Any], formulas: Any, origin: str, layout: Layout) -> list[Batch]:
    batches, faults = [], {}
    for sheet in sheets:
        batch = Batch(origin=f"{origin}[{sheet.title}]" if sheets[1:] else origin, format="xlsx", unit="row")
        rows = _rows(sheet, formulas[sheet.title], batch.origin)
        top = list(itertools.islice(rows, grid.HEADER_WITHIN))
        if not top:
            continue
        try:
            if sheet.sheet_state != "visible":
                raise InvalidInput(f"{batch.origin} is hidden.")
            names, start = _header([row for _, row in top], layout, batch.origin)
        except InvalidInput as error:
            faults[sheet.title] = error
            continue
        below = itertools.chain(top[start:], rows)
        batches.append(grid.add_rows(batch, layout, names, _under(names, below, batch)))
    if not batches:
        raise next(iter(faults.values()), InvalidInput(f"{origin} is empty."))
    if faults:
        text = f"{origin}: sheets that are hidden, or have no columns for memories or edges, were not read"
        calls.notice("sheets-left", f"{text}: {', '.join(faults)}.", count=len(faults))
    return sorted(batches, key=lambda batch: not batch.has_memories)


def _rows(sheet: Any, formulas: Any, origin: str) -> Rows:
    """openpyxl gives either results or formulas. The latter are read only as far as a cell lacks a result."""
    sheet.reset_dimensions()  # Some programs state the wrong size, and the rest would be lost.
    formulas.reset_dimensions()
    written = enumerate(formulas.iter_rows(), 1)
    uncalculated: list[str] = []
    with _opening(origin):
        for number, row in enumerate(sheet.iter_rows(), 1):
            check_length(origin, number)
            if any(map(_lacks_result, row)):
                pairs = zip(row, next(each for place, each in written if place == number), strict=True)
                uncalculated += [a.coordinate for a, b in pairs if b.data_type == "f" and _lacks_result(a)]
            cells = [
                unescape(cell.value).strip() if isinstance(cell.value, str) else cell.value for cell in row
            ]
            while cells and not is_filled(cells[-1]):
                cells.pop()
            if cells:
                yield number, cells
    if uncalculated:
        more = f", as were {len(uncalculated) - 1:,} more" if uncalculated[1:] else ""
        text = (
            f"{origin}, cell {uncalculated[0]} has a formula that was never calculated, and was read as empty{more}. "
            "Open the workbook in a spreadsheet program, save it, and import it again."
        )
        calls.notice("uncalculated", text, count=len(uncalculated), warning=True)


def _lacks_result(cell: Any) -> bool:
    """A formula whose result is an empty text has the type `str`."""
    return cell.value is None and cell is not EMPTY_CELL and cell.data_type != "str"


def _header(top: list[list[Any]], layout: Layout, origin: str) -> tuple[list[str], int]:
    """The names of the columns, and how many of the top rows are not data."""
    candidates = [[str(cell) if is_filled(cell) else "" for cell in row] for row in top]
    if layout.header:
        grid.find_header([layout.header], layout, origin)
        return layout.header, int(sum(field_name(cell) in FIELDS for cell in candidates[0]) >= 2)
    position = grid.find_header(candidates, layout, origin)
    return candidates[position], position + 1


def _under(names: list[str], rows: Rows, batch: Batch) -> Rows:
    """A workbook does not keep the empty cells at the end of a row."""
    for number, row in rows:
        if len(row) > len(names):
            batch.refuse(number, f"column {len(row)} has a value, but no name in the header.")
        elif [cell or "" for cell in row] != names:
            yield number, ["" if cell is None else cell for cell in row] + [""] * (len(names) - len(row))
