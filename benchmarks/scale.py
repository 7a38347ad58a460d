"""A large import and what follows it: `python -m benchmarks.scale [import] [million]`.

Every figure is from a process of its own. "The answers" are a search, a `why` and a Cypher query that counts the edges.

- import: two CSV files with 100,000 memories and 500,000 edges, which are not embedded. The baseline copies the same
  files into Kùzu and SQLite's full-text index, makes both durable, and asks each a question. The importing process then
  makes 300 small writes and is killed. The next start is the recovery, and the one after that the clean start.
  Last, the files go into a new store while another thread makes small writes.
- million: one import of memories with vectors, bred as in `benchmarks.vectors`, and five edges for each, at a tenth of
  the size and at the whole. What their texts mention adds more. Searches are timed once the vectors are linked.
"""

import csv
import functools
import itertools
import multiprocessing
import os
import shutil
import signal
import sqlite3
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import Any

import kgraph
from benchmarks import graphs, tables
from benchmarks.corpora import CachedModel, locomo
from benchmarks.measuring import apart, each_timed, peak_bytes, print_table, seconds
from benchmarks.retrieval import embedding_and_search
from benchmarks.vectors import bred_in_parts
from kgraph.store.files import size_of

Figures = dict[str, float]
MEMORIES, MILLION = 100_000, 1_000_000
_VECTOR = [1.0] * 384


def bare_engines(memories: Path, edges: Path, word: str) -> float:
    start = time.perf_counter()
    import kuzu

    with tempfile.TemporaryDirectory() as folder, closing(sqlite3.connect(f"{folder}/text")) as text:
        graph: Any = kuzu.Connection(kuzu.Database(f"{folder}/graph"))
        graph.execute("CREATE NODE TABLE Memory (key STRING PRIMARY KEY, value STRING)")
        graph.execute("CREATE REL TABLE Link (FROM Memory TO Memory, confidence DOUBLE)")
        graph.execute(f"COPY Memory FROM '{memories}' (header = true)")
        graph.execute(f"COPY Link FROM '{edges}' (header = true)")
        graph.execute("CHECKPOINT")
        text.execute("CREATE VIRTUAL TABLE words USING fts5 (key, value, tokenize = porter)")
        with text, memories.open() as file:
            text.executemany("INSERT INTO words VALUES (?, ?)", csv.reader(file))
        text.execute("SELECT key FROM words WHERE words MATCH ? ORDER BY rank LIMIT 10", (word,)).fetchall()
        graph.execute("MATCH (a)-[*1..3]->(:Memory {key: 'n5'}) RETURN DISTINCT a.key").get_all()
        graph.execute("MATCH ()-[e]->() RETURN count(e)").get_all()
        return time.perf_counter() - start


def answer(graph: kgraph.Graph, query: str, search: Any, edges: int) -> None:
    found, causes = graph.search(query, type=search), graph.why("n5")
    counted = graph.cypher("MATCH (:Memory)-[e]->() RETURN count(e) AS edges")[0]["edges"]
    if not found or not causes or counted < edges:
        raise SystemExit(f"{len(found)} hits, {len(causes)} causes and {counted:,} of {edges:,} edges")


def start_up(folder: Path, *question: Any) -> Figures:
    start = time.perf_counter()
    with kgraph.open(folder) as graph:
        answer(graph, *question)
        return {"seconds": time.perf_counter() - start, "peak": peak_bytes()}


def _import_and_die(report: Any, folder: Path, source: Callable[[], Any], question: tuple[Any, ...]) -> None:
    rows, start = source(), time.perf_counter()
    graph = kgraph.open(folder)
    graph.ingest(rows, embed=question[1] != "keyword")
    answer(graph, *question)
    figures = {"seconds": time.perf_counter() - start, "disk": size_of(folder)}
    if question[1] != "keyword":
        figures["linking"] = seconds(graph.wait_until_indexed)
    for n in range(300):
        graph.store(f"later-{n}", f"A small write, number {n}", caused_by=f"n{n}", embedding=_VECTOR)
    report.send(figures | {"peak": peak_bytes()})
    os.kill(os.getpid(), signal.SIGKILL)


def import_and_die(*arguments: Any) -> Figures:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_import_and_die, args=(theirs, *arguments))
    process.start()
    theirs.close()
    figures: Figures = ours.recv()
    process.join()
    return figures


def _csv_files() -> list[Path]:
    return tables.csv_files(MEMORIES)


def writes_meanwhile(folder: Path) -> tuple[float, list[float]]:
    """The usual time of a small write, and the times of those that are made during the import."""
    with kgraph.open(folder) as graph:
        keys = (f"small-{n}" for n in itertools.count())

        def write() -> None:
            graph.store(next(keys), "A small write", embedding=_VECTOR)

        write()
        graph.search("small", type="keyword")
        usual, times = median(each_timed(write, [()] * 50)), []
        importing = threading.Thread(target=graph.ingest, args=[_csv_files()], kwargs={"embed": False})
        importing.start()
        while importing.is_alive():
            times.append(seconds(write))
            time.sleep(0.1)
        return usual, times


def large_import(folder: Path) -> None:
    files, question = _csv_files(), (tables.vocabulary()[50], "keyword", 5 * MEMORIES)
    bare = median(apart(bare_engines, *files, question[0]) for _ in range(3))
    imported = import_and_die(folder, _csv_files, question)
    recovery, clean = (apart(start_up, folder, *question)["seconds"] for _ in range(2))
    size, disk, took = sum(path.stat().st_size for path in files), imported["disk"], imported["seconds"]
    shutil.rmtree(folder)
    usual, times = apart(writes_meanwhile, folder)
    waits = f"median {median(times) * 1e3:.0f} ms, worst {max(times) * 1e3:.0f} ms"
    rows = [
        ["Import, until the answers", f"{took:.1f} s", f"{bare:.1f} s", f"{took / bare:.1f}", "6"],
        ["On disk", f"{disk / 1e6:.0f} MB", f"{size / 1e6:.1f} MB of CSV", f"{disk / size:.1f}", "12"],
        ["The answers after a kill", f"{recovery:.1f} s", f"{clean:.1f} s", f"{recovery / clean:.2f}", "2"],
        ["A small write during the import", waits, f"{usual * 1e3:.0f} ms", "", ""],
    ]
    print_table(
        [f"{MEMORIES:,} memories and {5 * MEMORIES:,} edges", "Measured", "Baseline", "Ratio", "Target"], rows
    )


def rows_with_vectors(size: int) -> Iterator[dict[str, Any]]:
    keys = (f"n{n}" for n in itertools.count())
    for values, vectors in bred_in_parts(CachedModel(), size, 10_000):
        for value, vector in zip(values, vectors, strict=True):
            yield {"key": next(keys), "value": value, "embedding": vector}
    with tables.csv_files(size)[1].open() as file:
        yield from csv.DictReader(file)


def serve(folder: Path, size: int, questions: list[str]) -> Figures:
    pairs = graphs.pairs(size, 300)
    with kgraph.open(folder) as graph:
        graph.wait_until_indexed()
        graph.path(*pairs[0], engine="projection")
        embedding, search = embedding_and_search(graph, questions)
        path = median(each_timed(graph.path, pairs))
        edges = graph.stats().edges
        return {"embedding": embedding, "search": search, "path": path, "peak": peak_bytes(), "edges": edges}


def at_size(folder: Path, size: int) -> Figures:
    questions = [question.text for corpus in locomo() for question in corpus.questions][::5]
    question = (questions[0], "hybrid", 5 * size)
    apart(tables.csv_files, size)
    imported = import_and_die(folder, functools.partial(rows_with_vectors, size), question)
    recovery, clean = (apart(start_up, folder, *question) for _ in range(2))
    served = apart(serve, folder, size, questions[1:])
    disk = size_of(folder)
    shutil.rmtree(folder)
    return {
        "Edges, with mentions (millions)": served["edges"] / 1e6,
        "Import, until the answers (s)": imported["seconds"],
        "Linking the vectors afterwards (s)": imported["linking"],
        "The answers after a clean start (s)": clean["seconds"],
        "The answers after a kill (s)": recovery["seconds"],
        "A 5-hop path (ms)": served["path"] * 1e3,
        "A search (ms)": served["search"] * 1e3,
        "A search over a query's embedding": served["search"] / served["embedding"],
        "Peak memory, importing (GB)": imported["peak"] / 1e9,
        "Peak memory, serving (GB)": max(each["peak"] for each in (recovery, clean, served)) / 1e9,
        "On disk (GB)": disk / 1e9,
    }


def million(folder: Path) -> None:
    tenth, whole = (at_size(folder, size) for size in (MILLION // 10, MILLION))
    targets = ["", "ratio 12", "", "ratio 12", "ratio 12", "ratio 3", "", "2.5", "6", "6", ""]
    rows = [
        [name, f"{tenth[name]:.3g}", f"{whole[name]:.3g}", f"{whole[name] / tenth[name]:.1f}", target]
        for name, target in zip(tenth, targets, strict=True)
    ]
    print_table(
        ["Memories with vectors", f"{MILLION // 10:,}", f"{MILLION:,}", "Ratio", "Target, at most"], rows
    )


def main() -> None:
    parts = {"import": large_import, "million": million}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as parent:
            parts[name](Path(parent) / "store")


if __name__ == "__main__":
    main()
