"""The last table of `benchmarks.algorithms`: paths by this kgraph and by another checkout's, in turns."""

import json
import os
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.graphs import Sample
from benchmarks.measuring import print_table

HERE = Path(__file__).resolve().parents[1]
ROUNDS, PAIRS_IN_A_ROUND, WRITES = 10, 100, 21
PATH, WHOLE, WRITTEN, LATER = "path", "whole", "written", "later"
Requests = list[dict[str, Any]]


def _turns(sample: Sample) -> Iterator[tuple[str | None, Requests]]:
    """What is measured in each turn, if anything, and its requests."""
    pairs = [{"source": a, "target": b} for a, b in sample.pairs(ROUNDS * PAIRS_IN_A_ROUND)]
    for start in range(0, len(pairs), PAIRS_IN_A_ROUND):
        yield PATH, pairs[start : start + PAIRS_IN_A_ROUND]
    ranked = [pair | {"algorithm": "highest-impact"} for pair in pairs[:WRITES]]
    yield None, ranked[:1]
    for turn, (request, link) in enumerate(zip(ranked, sample.pairs(WRITES, seed=2), strict=True)):
        yield WRITTEN, [request | {"link": link, "later": 600 * turn}]
        yield WHOLE, [request | {"limit": 2, "later": 600 * turn}]
        yield LATER, [request | {"later": 600 * (turn + 1)}]


def _start(checkout: Path, sample: Sample) -> "subprocess.Popen[str]":
    script = HERE / "benchmarks" / "path_timer.py"
    command = [f"{checkout}/.venv/bin/python", "-P", str(script), sample.name, str(sample.nodes)]
    environment = {**os.environ, "PYTHONPATH": str(checkout)}
    return subprocess.Popen(
        command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )


def _ask(timer: "subprocess.Popen[str]", requests: Requests) -> list[tuple[float, list[str]]]:
    assert timer.stdin
    assert timer.stdout
    print(json.dumps(requests), file=timer.stdin, flush=True)
    answers: list[tuple[float, list[str]]] = json.loads(timer.stdout.readline())
    return answers


def measure(sample: Sample, checkouts: list[Path]) -> list[dict[str, float]]:
    """For each checkout, the median seconds of each measure."""
    times: list[dict[str, list[float]]] = [defaultdict(list) for _ in checkouts]
    with ExitStack() as stack:
        timers = [stack.enter_context(_start(checkout, sample)) for checkout in checkouts]
        for timer in timers:
            _ask(timer, [])  # It answers once its store is open.
        for what, requests in _turns(sample):
            answers = [_ask(timer, requests) for timer in timers]
            for own, answered in zip(times, answers, strict=True):
                if [keys for _, keys in answered] != [keys for _, keys in answers[0]]:
                    raise SystemExit(f"The checkouts found different paths for {requests}.")
                if what:
                    own[what] += [seconds for seconds, _ in answered]
    return [{what: median(seconds) for what, seconds in own.items()} for own in times]


def report(sample: Sample, baseline: Path | None) -> None:
    own, *others = measure(sample, [HERE, baseline.resolve()] if baseline else [HERE])
    labels = {
        PATH: "A 5-hop path (0.5 of the baseline)",
        WRITTEN: "highest-impact after a write to an edge (0.2 of either)",
        LATER: "highest-impact ten minutes later",
    }
    headers = [sample.name, "Time", f"Of a whole PageRank, {own[WHOLE] * 1e3:.3g} ms"]
    rows = []
    for what, label in labels.items():
        row = [label, f"{own[what] * 1e3:.3g} ms", "" if what == PATH else f"{own[what] / own[WHOLE]:.2f}"]
        rows.append(
            row + [f"{own[what] / other[what]:.2f} of {other[what] * 1e3:.3g} ms" for other in others]
        )
    print_table(headers + ["Of the baseline" for _ in others], rows)
