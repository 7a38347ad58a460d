"""How long imports take, and how much memory they need.

Each case runs in a process of its own, on a new store on disk, with `embed=False`. It is timed from opening the
store until a keyword search has answered, and then run again, when it must change nothing. The baseline beside it
is the least that any importer must do with the same input: parsing the file and inserting its rows into SQLite
with one index, or having git print the log with the files that each commit touched.

Bitcoin OTC is the raw public file. The repository and the large table are made up, from a fixed seed: commits of
one to six files with renames, issue references and a sweep of 300 files in every 500; memories of twelve
words, and edges between random pairs of them.
"""

import csv
import json
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import kgraph
from benchmarks import CACHE, DATA
from benchmarks.measuring import apart, peak_bytes, print_table, seconds, timed

BITCOIN = DATA / "bitcoin" / "soc-sign-bitcoinotc.csv"
COMMITS, MEMORIES, EDGES = 5_000, 100_000, 500_000
WORDS = [
    f"{a}{b}{c}"
    for a in ("ba", "ko", "mi", "tu", "re", "sa")
    for b in "lmnprstvz"
    for c in ("an", "el", "or")
]


class Case(NamedTuple):
    name: str
    target: str
    source: Callable[[], Path]
    baseline: Callable[[Path], None]
    query: str
    columns: str | None = None


def _history(rng: random.Random) -> Iterator[str]:
    """The repository, in the language of `git fast-import`."""
    files = [f"src/part{n % 40}/module{n}.py" for n in range(1_500)]
    written: set[str] = set()
    for n in range(COMMITS):
        message = " ".join(rng.choices(WORDS, k=rng.randint(4, 40))) + (
            f"\n\nFixes #{n}" if n % 10 == 0 else ""
        )
        yield f"commit refs/heads/main\ncommitter bench <bench@example.com> {1_600_000_000 + n * 20_000} +0000\n"
        yield f"data {len(message)}\n{message}\n"
        if n % 50 == 49 and files[place := rng.randrange(len(files))] in written:
            yield f"R {files[place]} src/moved/module{n}.py\n"
            files[place] = f"src/moved/module{n}.py"
            continue
        for name in rng.sample(files, 300 if n % 500 == 250 else rng.randint(1, 6)):
            written.add(name)
            text = "".join(f"{name} line {line}\n" for line in range(30)) + f"edit {n}\n"
            yield f"M 644 inline {name}\ndata {len(text)}\n{text}\n"


def repository() -> Path:
    path = CACHE / f"ingest-{COMMITS}-commits"
    if not (path / ".git" / "refs" / "heads" / "main").exists():
        subprocess.run(["git", "init", "-q", "-b", "main", str(path)], check=True)
        stream = "".join(_history(random.Random(1))).encode()
        subprocess.run(["git", "-C", str(path), "fast-import", "--quiet"], input=stream, check=True)
    return path


def table() -> Path:
    path, rng = CACHE / f"ingest-{MEMORIES}-{EDGES}.jsonl", random.Random(1)
    if not path.exists():
        with path.with_suffix(".partial").open("w") as file:
            for n in range(MEMORIES):
                print(
                    json.dumps({"key": f"note-{n}", "value": " ".join(rng.choices(WORDS, k=12))}), file=file
                )
            for _ in range(EDGES):
                source, target = (f"note-{n}" for n in rng.sample(range(MEMORIES), 2))
                print(json.dumps({"source": source, "target": target, "confidence": rng.random()}), file=file)
        path.with_suffix(".partial").rename(path)
    return path


def into_sqlite(path: Path) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(sqlite3.connect(f"{folder}/db")) as db,
        path.open() as file,
    ):
        rows = (
            csv.reader(file) if path.suffix == ".csv" else (list(json.loads(line).values()) for line in file)
        )
        db.executescript("CREATE TABLE rows (a, b, whole); CREATE INDEX ends ON rows (a, b)")
        with db:
            db.executemany(
                "INSERT INTO rows VALUES (?, ?, ?)", ((row[0], row[1], json.dumps(row)) for row in rows)
            )


def git_log(path: Path) -> None:
    subprocess.run(["git", "-C", str(path), "log", "--name-status", "-M"], check=True, capture_output=True)


CASES = {
    "bitcoin": Case(
        "Bitcoin OTC", "10 s", lambda: BITCOIN, into_sqlite, "35", "source,target,rating,last_reinforced"
    ),
    "git": Case(f"{COMMITS:,} commits", "30 s", repository, git_log, WORDS[0]),
    "table": Case(f"{MEMORIES:,} memories, {EDGES:,} edges", "", table, into_sqlite, WORDS[0]),
}


def measure(name: str, source: Path) -> list[str]:
    case = CASES[name]
    baseline = seconds(case.baseline, source)
    with tempfile.TemporaryDirectory() as folder:
        start, cpu = time.perf_counter(), time.process_time()
        with kgraph.open(folder) as graph:
            report = graph.ingest(source, columns=case.columns, embed=False)
            hits = graph.search(case.query, type="keyword")
            first, cpu = time.perf_counter() - start, time.process_time() - cpu
            peak = peak_bytes()
            second, again = timed(lambda: graph.ingest(source, columns=case.columns, embed=False))
    if not hits or again.added or again.updated:
        raise SystemExit(f"{case.name}: {len(hits)} hits, and the second run gave {again}")
    figures = [
        f"{first:.1f} s",
        f"{cpu:.1f} s",
        f"{first / baseline:.0f}x",
        f"{peak / 1e6:,.0f} MB",
        f"{second:.2f} s",
    ]
    return [case.name, f"{report.added:,}", *figures, case.target]


def main() -> None:
    CACHE.mkdir(exist_ok=True)
    headers = [
        "Import",
        "Rows",
        "Until searchable",
        "CPU",
        "Of the baseline",
        "Peak memory",
        "Run again",
        "Target",
    ]
    print_table(headers, [apart(measure, name, CASES[name].source()) for name in sys.argv[1:] or CASES])


if __name__ == "__main__":
    main()
