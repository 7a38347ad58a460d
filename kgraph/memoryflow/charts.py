"""The report's charts, as HTML and SVG with no script."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from html import escape

from .events import TYPES
from .printing import Rows
from .text import duration
from .values import write_time

_SLOTS = 60
_DELAYS = (10, 100, 1000, 10_000, 60_000, 600_000, 3_600_000, 86_400_000)


def bars(rows: Iterable[tuple[str, float, str]]) -> str:
    """One bar per row of label, share from 0 to 1, and caption."""
    drawn = "".join(
        f'<span>{escape(label)}</span><span class="track"><i style="width:{share:.1%}"></i></span>'
        f"<b>{escape(caption)}</b>"
        for label, share, caption in rows
    )
    return f'<div class="bars">{drawn}</div>' if drawn else '<p class="quiet">None.</p>'


def tally(counts: Iterable[tuple[str, int]]) -> str:
    rows = list(counts)
    most = max((count for _, count in rows), default=1)
    return bars((label, count / most, f"{count:,}") for label, count in rows)


def histogram(delays: list[int]) -> str:
    counts = Counter(bisect_left(_DELAYS, delay) for delay in delays)
    labels = [f"up to {duration(limit)}" for limit in _DELAYS] + [f"over {duration(_DELAYS[-1])}"]
    return tally((labels[i], counts[i]) for i in range(min(counts, default=0), max(counts, default=-1) + 1))


def timeline(events: Rows) -> str:
    """Events over time, stacked by type."""
    if not events:
        return '<p class="quiet">None.</p>'
    first, last = events[0]["order_key"][0], events[-1]["order_key"][0]
    width = (last - first) // _SLOTS + 1
    slots: list[Counter[str]] = [Counter() for _ in range((last - first) // width + 1)]
    for event in events:
        slots[(event["order_key"][0] - first) // width][event["event_type"]] += 1
    tallest = max(slot.total() for slot in slots)
    columns = "".join(_column(x, slot, tallest) for x, slot in enumerate(slots))
    totals = sum(slots, Counter[str]())
    legend = "".join(
        f'<span><i class="t{i}"></i>{kind} {totals[kind]:,}</span>' for i, kind in enumerate(TYPES)
    )
    return (
        f'<svg viewBox="0 0 {len(slots)} 100" preserveAspectRatio="none" role="img"'
        f' aria-label="Events over time">{columns}</svg>'
        f'<p class="axis"><span>{write_time(first)}</span>'
        f"<span>each column is {duration(width)}; the tallest holds {tallest:,}</span>"
        f'<span>{write_time(last)}</span></p><p class="legend">{legend}</p>'
    )


def _column(x: int, slot: Counter[str], tallest: int) -> str:
    top, parts = 100.0, []
    for index, kind in enumerate(TYPES):
        if count := slot[kind]:
            height = 100 * count / tallest
            top -= height
            parts.append(
                f'<rect class="t{index}" x="{x}.08" y="{top:.2f}" width=".84" height="{height:.2f}">'
                f"<title>{kind}: {count:,}</title></rect>"
            )
    return "".join(parts)
