"""Kùzu, Ladybug and Neo4j side by side, and what a server holds for each memory.

Each back end runs in a process of its own, one after the other, through the public API on a new store. Neo4j is the
server of the tests: it is started on loopback with a 2 GB heap and only Java's quick compiler, and shares this
machine's cores with kgraph. With KGRAPH_NEO4J_URI that server is used instead, under graph names of its own.

- Loading Bitcoin OTC counts from the first `ingest` until Cypher has counted its edges. Nothing is embedded.
- The other times are medians. Writes bring their own vectors, so that the model's time does not hide the store's.
- Searchable: from the moment that `store` returns in this process until a default search on another, a background
  owner with its own folder, has the memory first. Both use the real model.
- Bytes per memory: a new folder catches up with a graph on Neo4j; a second process opens it, searches and asks `why`.
  The figure is the growth of its resident memory between two sizes of graph. A memory has about 200 characters, a
  vector of 384 numbers and two edges. The rows for millions of memories multiply that figure; they were not run.

`compare` or `capacity` as an argument runs only that part. `loading CHECKOUT` instead loads Bitcoin OTC into Neo4j with
this kgraph and with that in another folder, which has a `.venv` of its own. Each load gets a newly started server.
"""

import json
import os
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

import kgraph
from benchmarks import graphs
from benchmarks.measuring import print_table, resident_bytes, seconds
from kgraph import wire
from kgraph.owner.connection import attach
from kgraph.store.files import size_of

T = TypeVar("T")
Figures = dict[str, float]
BACKENDS = {"kuzu": "Kùzu", "ladybug": "Ladybug", "neo4j": "Neo4j"}
SIZES = (5_000, 25_000)
LOAD = "Load Bitcoin OTC (s)"
_WIDTH, _CHUNK = 384, 5_000
#: It runs on earlier releases too.
_LOADING = """
import sys, time, kgraph
from benchmarks import graphs
sample = graphs.bitcoin()
with kgraph.open(sys.argv[1]) as graph:
    start = time.perf_counter()
    graphs.fill(graph, sample)
    assert graph.cypher("MATCH (:Memory)-[e]->() RETURN count(e) AS edges")[0]["edges"] == len(sample.source)
    print(time.perf_counter() - start)
"""


def _median_ms(call: Callable[[T], object], inputs: Iterable[T]) -> float:
    return 1000 * statistics.median(seconds(call, each) for each in inputs)


def speeds(folder: str) -> Figures:
    sample = graphs.bitcoin()
    pairs, at = sample.pairs(300), sample.at
    vectors = np.random.default_rng(1).normal(size=(100, _WIDTH))
    with kgraph.open(folder) as graph:
        start = time.perf_counter()
        graphs.fill(graph, sample)
        counted = graph.cypher("MATCH (:Memory)-[e]->() RETURN count(e) AS edges")[0]["edges"]
        figures = {LOAD: time.perf_counter() - start}
        assert counted >= len(sample.source)
        graph.path(*pairs[0], at=at, engine="projection")
        questions: dict[str, tuple[Callable[[Any], object], Iterable[Any]]] = {
            "path, projection": (lambda pair: graph.path(*pair, at=at, engine="projection"), pairs),
            "why, projection": (lambda pair: graph.why(pair[0], limit=10, at=at, engine="projection"), pairs),
            "pagerank, projection": (
                lambda pair: graph.pagerank(limit=10, personalize=pair, at=at),
                pairs[:20],
            ),
            "path, Cypher": (lambda pair: graph.path(*pair, at=at, engine="cypher"), pairs[:30]),
            "why, Cypher": (lambda pair: graph.why(pair[0], limit=10, at=at, engine="cypher"), pairs[:20]),
            "search by keyword": (lambda n: graph.search(f"event {n}", type="keyword"), range(100)),
            "store": (lambda n: graph.store(f"new-{n}", "A new event", embedding=vectors[n]), range(100)),
            "link": (lambda pair: graph.link(pair[0], "supports", pair[1]), pairs[:100]),
        }
        return figures | {f"{name} (ms)": _median_ms(*question) for name, question in questions.items()}


def delays(folder: str) -> Figures:
    """Seconds until a write is found on another server."""
    found, other = [], f"{folder}-other"
    with kgraph.open(folder) as writer, attach(other) as reader:
        try:
            for turn in range(21):
                word = secrets.token_hex(6)
                time.sleep(turn * 0.037 % 0.2)  # So that writes fall at every point between two polls.
                writer.store(word, f"The incident {word} began after a deploy")
                start = time.perf_counter()
                while [hit.memory.key for hit in reader.search(f"incident {word}", limit=1)] != [word]:
                    assert time.perf_counter() - start < 60
                    time.sleep(0.01)
                found.append(time.perf_counter() - start)
        finally:
            if owner := wire.find(other):
                wire.stop(owner)
    return {"median": statistics.median(found[1:]), "slowest": max(found[1:])}  # The first loads the model.


def grow(folder: str, size: str) -> Figures:
    """Add memories up to that number: words drawn as in natural text, and two causes among the earlier ones."""
    random = np.random.default_rng(int(size))
    with kgraph.open(folder) as graph:
        for start in range(graph.stats().entries, int(size), _CHUNK):
            rows = [
                {
                    "key": f"event {n}",
                    "value": " ".join(f"word{rank}" for rank in random.zipf(1.2, 28) % 50_000),
                    "embedding": random.normal(size=_WIDTH),
                    "caused_by": [f"event {cause}" for cause in random.choice(n, 2, replace=False)]
                    if n > 1
                    else [],
                }
                for n in range(start, min(start + _CHUNK, int(size)))
            ]
            graph.ingest(rows)
    return {}


def held(folder: str) -> Figures:
    start = time.perf_counter()
    with kgraph.open(folder) as graph:
        graph.wait_until_indexed()
        graph.search("word1", type="keyword")
        graph.why("event 100", engine="projection")
        elapsed = time.perf_counter() - start
    return {"disk": size_of(Path(folder)), "seconds": elapsed}


def resident(folder: str) -> Figures:
    with kgraph.open(folder) as graph:
        graph.wait_until_indexed()
        graph.search("word1")
        graph.why("event 100", engine="projection")
        return {"memory": resident_bytes(os.getpid())}


STEPS: dict[str, Callable[..., Figures]] = {
    each.__name__: each for each in (speeds, delays, grow, held, resident)
}


def _apart(step: str, variables: dict[str, str], *arguments: object) -> Figures:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("KGRAPH_NEO4J")}
    command = [sys.executable, "-m", "benchmarks.backends", step, *map(str, arguments)]
    return json.loads(subprocess.check_output(command, env=environment | variables))  # type: ignore[no-any-return]


@contextmanager
def _variables(backend: str) -> Iterator[dict[str, str]]:
    with ExitStack() as stack:
        settings = stack.enter_context(_servers().neo4j_graph()) if backend == "neo4j" else {}
        yield {"KGRAPH_BACKEND": backend} | {f"KGRAPH_NEO4J_{k.upper()}": v for k, v in settings.items()}


def _servers() -> Any:
    return import_module("tests.backends.fresh")  # The tests have no types.


def compare(root: Path) -> None:
    columns = {}
    for backend in BACKENDS:
        with _variables(backend) as variables:
            columns[backend] = _apart("speeds", variables, root / backend)
    rows = []
    for name, embedded in columns["kuzu"].items():
        ratio = columns["neo4j"][name] / embedded
        target = "Neo4j under 30" if name == LOAD else "ratio at most 2" if "projection" in name else ""
        rows.append([name, *(f"{column[name]:.3g}" for column in columns.values()), f"{ratio:.2f}", target])
    print_table(["Bitcoin OTC", *BACKENDS.values(), "Neo4j / Kùzu", "Target"], rows)
    with _variables("neo4j") as variables:
        delay = _apart("delays", variables, root / "delays")
    row = [
        "Until a write is searchable on the other",
        f"{delay['median']:.2f}",
        f"{delay['slowest']:.2f}",
        "within 1",
    ]
    print_table(["Two servers (s)", "Median", "Slowest of 20", "Target"], [row])


def loading(checkout: str) -> None:
    times: dict[Path, list[float]] = {Path(__file__).resolve().parents[1]: [], Path(checkout).resolve(): []}
    for folder in [*times] * 2:
        with (
            import_module("tests.backends.server").running() as server,
            tempfile.TemporaryDirectory() as store,
        ):
            variables = {f"KGRAPH_NEO4J_{name.upper()}": value for name, value in server.settings.items()}
            command = [str(folder / ".venv/bin/python"), "-c", _LOADING, store]
            environment = os.environ | variables | {"PYTHONPATH": str(folder)}
            times[folder].append(float(subprocess.check_output(command, cwd=folder, env=environment)))
    ours, theirs = map(min, times.values())
    row = [f"{ours:.1f} s", f"{theirs:.1f} s", f"{theirs / ours:.1f}", "3 or more"]
    print_table(["Bitcoin OTC into Neo4j", "The other checkout", "Times faster", "Target"], [row])


def capacity(root: Path) -> None:
    figures = []
    with _variables("neo4j") as variables:
        for size in SIZES:
            _apart("grow", variables, root / "writer", size)
            folder = root / f"server-{size}"
            figures.append(_apart("held", variables, folder) | _apart("resident", variables, folder))
    small, large = figures
    each = {name: (large[name] - small[name]) / (SIZES[1] - SIZES[0]) for name in large}
    rows = [
        [
            "Each further memory",
            f"{each['memory']:,.0f} B",
            f"{each['disk']:,.0f} B",
            f"{each['seconds'] * 1e3:.2f} ms",
        ]
    ]
    for count in (SIZES[1], 10**6, 10**7, 10**8):
        total = {name: large[name] + (count - SIZES[1]) * each[name] for name in each}
        sizes = (f"{total[name] / 1e9:,.2f} GB" for name in ("memory", "disk"))
        rows.append([f"{count:,} memories", *sizes, f"{total['seconds'] / 60:,.1f} min"])
    print_table(["One server", "Resident memory", "Its folder", "First catching up"], rows)


def main() -> None:
    if sys.argv[1:2] and sys.argv[1] in STEPS:
        print(json.dumps(STEPS[sys.argv[1]](*sys.argv[2:])))
        return
    if sys.argv[1:2] == ["loading"]:
        loading(sys.argv[2])
        return
    with _servers().resources, tempfile.TemporaryDirectory() as root:
        for part in (compare, capacity):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(Path(root))


if __name__ == "__main__":
    main()
