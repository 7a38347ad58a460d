"""Commands for patterns, feedback, routing tasks, consolidation and compaction."""

from argparse import ArgumentTypeError
from typing import Any

from kgraph.algorithms.definitions import SEARCH, TRACK_RECORD
from kgraph.cli import chains, text
from kgraph.cli.command import Invocation, call
from kgraph.cli.commands.memory import stored
from kgraph.cli.options import AS_OF, option

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@call(
    "pattern store",
    "store_pattern",
    option("--pattern", bare=True),
    example='kgraph pattern store "Retry with exponential backoff and jitter" --type retry --confidence 0.9',
)
def store(cli: Invocation, memory: dict[str, Any]) -> str:
    """Store a pattern in the namespace `patterns`."""
    return stored(memory)


def _pattern(hit: dict[str, Any]) -> dict[str, str]:
    memory = hit["memory"]
    return {
        SEARCH.label: f"{hit['score']:.2f}",
        "confidence": f"{memory['confidence']:.2f}",
        "type": memory["metadata"].get("type", "-"),
        "key": memory["key"][:12] + "…" if memory["key"] == memory["digest"] else memory["key"],
        "pattern": memory["value"],
    }


@call(
    "pattern search",
    "search_patterns",
    option("--query", "-q", bare=True),
    AS_OF,
    example='kgraph pattern search "flaky network calls" --min-confidence 0.7',
)
def search(cli: Invocation, hits: list[dict[str, Any]]) -> str:
    """Search the namespace `patterns`."""
    return text.records(map(_pattern, hits)) or "No patterns found."


def _truth(word: str) -> bool:
    if word.lower() not in _TRUTHS:
        raise ArgumentTypeError(f"say true or false, not {word!r}")
    return _TRUTHS[word.lower()]


@call(
    "feedback",
    "feedback",
    option("--success", action="store", type=_truth, nargs="?", const=True, metavar="true|false"),
    option("--memory", dest="memories"),
    option("--edge", dest="edges", metavar="ID"),
    example="kgraph feedback --task-id task-7 --agent coder --success true --quality 0.9",
)
def feedback(cli: Invocation, done: dict[str, Any]) -> str:
    """Record how a task went, and strengthen or weaken what it used.

    That is the memories and edges named here, or else those that search and context returned under its --task-id.
    """
    rows = [(f"{each['before']:.2f} → {each['after']:.2f}", each["name"]) for each in done["adjusted"]]
    return text.paragraphs(done["summary"], text.table(rows, ("confidence", "of")))


def _standing(candidate: dict[str, Any]) -> str:
    record = f"{candidate['successes']} of {text.counted(candidate['tasks'], 'similar task')} succeeded"
    agent = text.line(candidate["agent"])
    lines = [f"{candidate['score']:.2f}  {agent}: {record}, mean result {candidate['average']:.2f}"]
    for past in candidate["evidence"]:
        result = "succeeded" if past["success"] else "failed"
        if past["quality"] is not None:
            result += f" {past['quality']:.2f}"
        line = f"{past['task_id']}, {result}, similarity {past['similarity']:.2f}: {past['task']}"
        lines.append(text.line(line, text.width() - 6))
    return "\n      ".join(lines)


@call("route", "route", option("task"), AS_OF, example='kgraph route "add an index to the orders table"')
def route(cli: Invocation, ranked: list[dict[str, Any]]) -> str:
    """Rank agents for a task by their results on similar ones."""
    return text.paragraphs(*map(_standing, ranked), chains.legend(TRACK_RECORD) if ranked else "")


@call("consolidate", "consolidate", example="kgraph consolidate --dry-run")
def consolidate(cli: Invocation, report: dict[str, Any]) -> str:
    """Remove what has expired, promote what is useful and report likely duplicates."""
    remove, empty, promote = "Removed", "Emptied", "Promoted"
    if report["dry_run"]:
        remove, empty, promote = "Would remove", "Would empty", "Would promote"
    lines = text.listed(f"{remove}, expired: {name}" for name in report["removed"])
    lines += text.listed(f"{empty}, expired: {name}" for name in report["emptied"])
    lines += text.listed(f"{promote}: {each['name']} to {each['tier']}" for each in report["promoted"])
    lines += text.listed(f"Likely duplicates: {', '.join(each['names'])}" for each in report["duplicates"])
    if report["duplicates"]:
        lines.append("Where two of those are one thing, join them: kgraph merge KEEP OTHER")
    return "\n".join(lines) or "Nothing to consolidate."


@call("compact", "compact", example="kgraph compact --before 2026-01-01")
def compact(cli: Invocation, report: dict[str, Any]) -> str:
    """Give unused disk space back and, only with --before, drop the history up to a date."""
    before, after = report["bytes_before"], report["bytes_after"]
    if after > before * 0.99:  # It can even grow, since embedding and other writers go on meanwhile.
        return f"The store takes {text.size(after)}, and has no more space to give back."
    return f"The store took {text.size(before)}, and now takes {text.size(after)}."
