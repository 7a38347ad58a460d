"""A certificate as one self-contained page."""

from collections import Counter
from collections.abc import Callable, Sequence
from html import escape
from importlib.resources import files
from typing import TypeVar

from . import charts, text
from .findings import STATUSES, Json, gravest_first
from .metrics import METRICS
from .state import LateReference
from .values import write_time

ROWS = 200
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_SHARES = {
    "uptake": "used in time",
    "read_uptake": "read in time",
    "vuf": "verified",
    "puf": "with provenance",
    "fraction_uncorrected_within_horizon": "failures uncorrected",
}
_Row = TypeVar("_Row")


def page(certificate: Json, late: Sequence[LateReference]) -> str:
    status, style = certificate["status"], files(__package__).joinpath("report.css").read_text()
    settings = ", ".join(
        f"{name} {value}" for name, value in certificate["config"].items() if value is not None
    )
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f"<title>MemoryFlow audit: {status}</title><style>{style}</style></head><body>"
        f"<h1>MemoryFlow audit {_badge(status)}</h1>"
        f"<p>Profile {certificate['profile']}: {STATUSES[status]}."
        f" {certificate['validation']['kept_event_count']:,} events,"
        f" {len(certificate['entries']):,} entries.</p>"
        f"<main>{''.join(_sections(certificate, late))}</main>"
        f'<p class="quiet">{escape(settings)}<br>Input SHA-256 {certificate["input_sha256"] or "unknown"},'
        f" judged by {escape(certificate['tool_version'])}</p></body></html>\n"
    )


def _sections(certificate: Json, late: Sequence[LateReference]) -> list[str]:
    metrics = {metric["name"]: metric for metric in certificate["metrics"]}
    found = gravest_first(certificate["diagnostics"])
    states = Counter(entry["state"].lower() for entry in certificate["entries"])
    duties = Counter(one["status"].lower().replace("_", " ") for one in certificate["obligations"])
    late_table = _table(("Entry", "Was", "Reads", "Uses", "Longest delay", "Last time"), late, _late)
    codes = charts.tally(Counter(one["code"] for one in found).most_common())
    diagnostics = _table(("Line", "Severity", "Code", "Message"), found, _diagnostic)
    legend = _table(("Status", "Meaning"), list(STATUSES), lambda status: (_badge(status), STATUSES[status]))
    return [
        _card("Events over time", charts.timeline(certificate["validation"]["events"]), wide=True),
        _card(
            "Shares", charts.bars(_share(label, metrics[name]["value"]) for name, label in _SHARES.items())
        ),
        _card("Entries at the end", charts.tally(states.most_common())),
        _card("Verification of versions", charts.tally(duties.most_common())),
        _card("From failure to correction", charts.histogram(metrics["correction_latency"]["value"] or [])),
        _card("From deletion to a read or use", charts.histogram(metrics["zombie_delay"]["value"] or [])),
        _card(
            "From replacement to a read or use",
            charts.histogram(metrics["supersedence_delay"]["value"] or []),
        ),
        _card("Still read or used when stale, deleted or superseded", late_table, wide=True),
        _card("Metrics", _table(("Metric", "Status", "Value"), certificate["metrics"], _metric), wide=True),
        _card("Diagnostics", f"{codes}<br>{diagnostics}" if found else diagnostics, wide=True),
        _card("Statuses", legend, wide=True),
    ]


def _card(title: str, body: str, *, wide: bool = False) -> str:
    opening = '<section class="wide">' if wide else "<section>"
    return f"{opening}<h2>{title}</h2>{body}</section>\n"


def _table(heads: Sequence[str], rows: Sequence[_Row], cells: Callable[[_Row], Sequence[object]]) -> str:
    if not rows:
        return '<p class="quiet">None.</p>'
    head = "".join(f"<th>{name}</th>" for name in heads)
    body = "".join(
        "<tr>" + "".join(f"<td>{cell}</td>" for cell in cells(row)) + "</tr>" for row in rows[:ROWS]
    )
    rest = f'<p class="quiet">... and {len(rows) - ROWS:,} more.</p>' if len(rows) > ROWS else ""
    return f"<table><tr>{head}</tr>{body}</table>{rest}"


def _badge(word: str) -> str:
    return f'<span class="badge {word}">{word}</span>'


def _share(label: str, value: Json | None) -> tuple[str, float, str]:
    share = 0.0 if value is None else float(text.approximate(value))
    return label, share, "n/a" if value is None else f"{share:.1%}"


def _late(one: LateReference) -> Sequence[object]:
    delay = text.duration(one.delay_ms)
    return escape(one.entry_id), one.reason, one.reads, one.uses, delay, write_time(one.last_ms)


def _metric(metric: Json) -> Sequence[object]:
    name = f'{metric["name"]}<br><span class="quiet">{METRICS[metric["name"]][1]}</span>'
    unit = metric.get("unit", "") if metric["value"] else ""
    notes = "<br>".join(filter(None, [unit, *map(escape, metric.get("reasons", ()))]))
    return name, _badge(metric["status"]), f'{text.value(metric["value"])} <span class="quiet">{notes}</span>'


def _diagnostic(one: Json) -> Sequence[object]:
    return one.get("line", ""), _badge(one["severity"]), one["code"], escape(one["message"])
