"""What a CSV file and a worksheet share: a header somewhere near the top, and totals among the rows."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from kgraph import calls
from kgraph.errors import InvalidInput
from kgraph.ingest import spreadsheet
from kgraph.ingest.readers import cells
from kgraph.ingest.readers.cells import is_filled
from kgraph.ingest.readers.columns import Header, misfit
from kgraph.ingest.readers.layout import Layout, field_name
from kgraph.ingest.readers.names import ENDS
from kgraph.ingest.readers.rows import Table
from kgraph.ingest.records import Batch

#: How far down the header may be, below titles and empty rows.
HEADER_WITHIN = 30
_TOTAL = re.compile(r"(?i:(?:grand |sub-? ?)?totals?|sum|summe|gesamt)(?: ?\(.{1,30}\))?:?|.{1,60} Total")
#: These are totals only beside figures, in a row without a text.
_STATISTIC = re.compile(
    r"(?i)(?:average|avg|mean|median|count|totals? (?:min(?:ute)?s|hours|downtime|cost|\w+s)):?"
)
#: A quick first test: each of those labels has one of these.
_SUMMING = re.compile("(?i)total|sum|gesamt|av|me|count")
_FIGURE = re.compile(r"[-+$€£ ]*(\d[\d.,: ]*)?(%|[$€£]|(?<=[\d ])[A-Za-z]{1,12})?")


def distinct(names: Iterable[object]) -> list[str]:
    """A name that comes again gets a number, as in pandas: `Labels`, `Labels.1`."""
    found: dict[str, None] = {}
    uses: dict[str, int] = {}
    for position, each in enumerate(names, 1):
        name = base = str(each) if is_filled(each) else f"column_{position}"
        while name in found:
            uses[base] = uses.get(base, 0) + 1
            name = f"{base}.{uses[base]}"
        found[name] = None
    return list(found)


def find_header(candidates: Sequence[list[str]], layout: Layout, origin: str) -> int:
    """The widest that fits, since a title block above a table may have names like `Name` and `Description` too."""
    widths = [sum(map(bool, names)) for names in candidates]
    order = sorted(range(len(candidates)), key=lambda position: -widths[position])
    for position in order:
        if Header(dict.fromkeys(candidates[position]), layout).fits():
            return position
    if not any(widths):
        raise InvalidInput(f"{origin} is empty.")
    raise InvalidInput(
        f"{misfit(origin, candidates[order[0]], layout)} If it has no header, name its columns in order, like "
        "--columns source,target,rating,last_reinforced."
    )


def add_rows(
    batch: Batch,
    layout: Layout,
    names: list[str],
    rows: Iterable[tuple[int, Sequence[Any]]],
    total: int | None = None,
) -> Batch:
    """A row may be shorter than the header."""
    header = distinct(names)
    if names != spreadsheet.COLUMNS:
        texts = [header.index(column) for column in Header(header, layout).text_columns()]
        rows = _without_totals(batch, texts, rows)
    return Table(batch, layout).add_all(rows, total, header)


def _without_totals(
    batch: Batch, texts: list[int], rows: Iterable[tuple[int, Sequence[Any]]]
) -> Iterator[tuple[int, Sequence[Any]]]:
    """`texts` are the places of the columns that may hold a row's text."""

    def text_of(row: Sequence[Any]) -> Any:
        return next((row[column] for column in texts if column < len(row) and is_filled(row[column])), None)

    count, total, left_out, above = 0, 0.0, [], math.inf
    for place, row in rows:
        if place > above + 1 and _is_header(row):
            raise InvalidInput(
                f"{batch.describe(place)} starts a second table. Give each its own file or sheet."
            )
        above = place
        label = next(filter(is_filled, row), None)
        if isinstance(label, str) and _SUMMING.search(label) and _is_total(row, text_of(row), (count, total)):
            left_out.append(place)
        else:
            count += 1
            if not math.isnan(total):
                total += _amount(text_of(row))
            yield place, row
    if left_out:
        more = f", as were {len(left_out) - 1:,} more" if left_out[1:] else ""
        text = f"{batch.describe(left_out[0])} is a total, and was left out{more}."
        calls.notice("total-row", text, count=len(left_out))


def _is_header(row: Sequence[Any]) -> bool:
    found = [field_name(str(cell)[:40]) for cell in row if is_filled(cell)]
    return any(one in found and other in found for one, other in (("key", "value"), *ENDS))


def _is_total(row: Sequence[Any], text: Any, sums: tuple[int, float]) -> bool:
    """A label such as `Total`, and figures. For a text it has at most the count or sum of those above."""
    filled = filter(is_filled, row)
    label = next(filled)
    is_statistic = text is None and _STATISTIC.fullmatch(label.strip())
    if not (is_statistic or _TOTAL.fullmatch(label.strip())):
        return False
    figures = list(filled)
    if (is_statistic and not figures) or not all(_FIGURE.fullmatch(str(cell)[:100]) for cell in figures):
        return False
    if text is None or text == label or not any(map(str.isdigit, str(text))):
        return True
    figure = _amount(str(text).split()[0])
    return not label.islower() and any(math.isclose(figure, each) for each in sums)


def _amount(cell: Any) -> float:
    try:
        return cells.number(cell, "")
    except InvalidInput:
        return math.nan
