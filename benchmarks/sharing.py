"""One store and many processes: `python -m benchmarks.sharing [calls] [crowd] [large]`.

calls: a whole `kgraph memory search` process on 1,000 memories against `python -c "import json, socket"`, and a
durable `store` against embedding the same text, each pair taking turns; and searches while another client imports.
crowd: 16 processes for 60 s, each call a store (one in four), a search, a `why` or a `get`, on a background owner.
large: the generated graph of 100,000 memories and 500,000 edges, with the texts and vectors of `benchmarks.vectors`.
A start is timed from before the process starts until its answer is printed, with the files in the page cache.
"""

import multiprocessing
import random
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median, quantiles

import kgraph
from benchmarks import CACHE, graphs
from benchmarks.corpora import CachedModel, locomo, real_model
from benchmarks.measuring import KGRAPH, print_table, resident_bytes, run, seconds
from benchmarks.vectors import bred, opened
from kgraph import wire

CLIENTS, SECONDS = 16, 60


def turns() -> list[str]:
    return [memory["value"] for corpus in locomo() for memory in corpus.memories]


def questions() -> list[str]:
    return [question.text for corpus in locomo() for question in corpus.questions]


@contextmanager
def served() -> Iterator[Path]:
    """A store of 1,000 memories with a background owner."""
    texts = turns()[:1_000]
    with tempfile.TemporaryDirectory() as parent:
        with kgraph.open(folder := Path(parent, "store")) as graph:
            vectors = CachedModel().embed(texts)
            graph.ingest(
                {"key": f"t{n}", "value": text, "embedding": vectors[n]} for n, text in enumerate(texts)
            )
        run(KGRAPH, "--store", folder, "memory", "search", "--query", "warm up")
        try:
            yield folder
        finally:
            run(KGRAPH, "--store", folder, "stop")


def _ms(time: float) -> str:
    return f"{time * 1e3:.1f} ms"


def _import_rows(folder: Path) -> None:
    with kgraph.open(folder) as graph:
        graph.ingest(({"key": f"row-{n}", "value": f"Imported row {n}"} for n in range(100_000)), embed=False)


def calls() -> list[list[str]]:
    asked, model = questions(), real_model()
    with served() as folder:
        search = partial(run, KGRAPH, "--store", folder, "memory", "search", "--query")
        pairs = [
            (seconds(search, each), seconds(run, sys.executable, "-c", "import json, socket"))
            for each in asked[:40]
        ]
        command, bare = map(median, zip(*pairs, strict=True))
        importer = multiprocessing.get_context("spawn").Process(target=_import_rows, args=(folder,))
        with kgraph.open(folder) as graph:
            quiet = [seconds(graph.search, each) for each in asked[40:140]]
            busy: list[float] = []
            importer.start()
            while importer.is_alive():
                busy.append(seconds(graph.search, f"{random.choice(asked)} {len(busy)}"))
                time.sleep(0.02)
    with tempfile.TemporaryDirectory() as parent, kgraph.open(parent) as graph:
        texts = enumerate(turns()[1_000:1_300])
        pairs = [(seconds(graph.store, f"k{n}", text), seconds(model.embed, [text])) for n, text in texts]
        stored, embedded = map(median, zip(*pairs, strict=True))
    return [
        [
            "`kgraph memory search`, whole process",
            f"{command / bare:.1f} times: {_ms(command)} against {_ms(bare)}",
            "5 times",
        ],
        [
            "A durable `store`",
            f"{_ms(stored - embedded)} more: {_ms(stored)} against {_ms(embedded)}",
            "5 ms more",
        ],
        [
            "A search while another client imports 100,000 rows",
            f"median {_ms(median(busy))}, worst {_ms(max(busy))}; {_ms(median(quiet))} otherwise",
            "",
        ],
    ]


def _client(folder: Path, client: int, start: float) -> tuple[list[float], int]:
    draw, texts, asked, times, stored = random.Random(client), turns(), questions(), [], 1
    with kgraph.open(folder) as graph:
        graph.store(f"c{client}-0", "start")
        time.sleep(max(0, start - time.time()))
        while time.time() < start + SECONDS:
            choice, own = draw.randrange(4), f"c{client}-{stored - 1}"
            if choice == 0:
                times.append(
                    seconds(partial(graph.store, caused_by=own), f"c{client}-{stored}", draw.choice(texts))
                )
                stored += 1
            elif choice == 1:
                times.append(seconds(graph.search, draw.choice(asked)))
            else:
                times.append(seconds(graph.why if choice == 2 else graph.get, own))
    return times, stored


def crowd() -> list[list[str]]:
    with served() as folder, ProcessPoolExecutor(CLIENTS, multiprocessing.get_context("spawn")) as pool:
        start, pid, sizes = time.time() + 15, (wire.find(str(folder)) or {})["pid"], []
        clients = [pool.submit(_client, folder, n, start) for n in range(CLIENTS)]
        for share in (1 / 3, 2 / 3, 1):
            threading.Event().wait(start + share * SECONDS - time.time())
            sizes.append(f"{resident_bytes(pid) / 1e6:.0f}")
        results = [client.result() for client in clients]  # A client's error is raised here.
        with kgraph.open(folder) as graph:
            held = {memory.key for memory in graph.memories(prefix="c") if memory.version == 1}
    times = [each for client, _ in results for each in client]
    lost = {f"c{client}-{n}" for client, (_, count) in enumerate(results) for n in range(count)} - held
    figure = (
        f"no error, {len(lost)} of {len(held) + len(lost):,} writes lost; {len(times) / SECONDS:.0f} calls a second, "
        f"median {_ms(median(times))}, p99 {_ms(quantiles(times, n=100)[-1])}; "
        f"owner {', '.join(sizes)} MB after 20, 40, 60 s"
    )
    return [["16 clients for 60 s", figure, "no error, nothing lost, memory flat"]]


def large_store() -> Path:
    folder = CACHE / "whole-100000"
    if not folder.exists():
        shutil.rmtree(unfinished := folder.with_suffix(".new"), ignore_errors=True)
        with opened("f16", *bred(CachedModel())):
            pass
        with kgraph.open(shutil.copytree(CACHE / "vectors-f16", unfinished)) as graph:
            for rows in graphs.rows_of(graphs.generated()):
                if "source" in rows[0]:
                    ends = ({"source": row["source"][1:], "target": row["target"][1:]} for row in rows)
                    graph.ingest(row | keys for row, keys in zip(rows, ends, strict=True))
        unfinished.rename(folder)
    return folder


def large() -> list[list[str]]:
    search, why = ("memory", "search", "--query", questions()[0]), ("why", "7", "--engine", "cypher")
    with tempfile.TemporaryDirectory() as parent:
        command = partial(
            run, KGRAPH, "--store", folder := shutil.copytree(large_store(), Path(parent, "store"))
        )
        starts = []
        for words in (search, search, why):  # The first brings views of an earlier layout up to date.
            starts.append(seconds(command, *words))
            command("stop")
        shutil.rmtree(folder / "views")
        (folder / "journal.closed").unlink()  # So that the journal is checked first.
        begun = time.perf_counter()
        command(*search)
        searched = time.perf_counter() - begun
        command(*why)
        answered = time.perf_counter() - begun
        with kgraph.open(folder) as graph:
            graph.wait_until_indexed()
        tuned = time.perf_counter() - begun
        command("stop")
    rebuilt = (
        f"a search after {searched:.0f} s, Cypher after {answered:.0f} s, the whole HNSW after {tuned:.0f} s"
    )
    return [
        [
            "First answer after a clean start, 100,000 memories",
            f"a search {starts[1]:.1f} s, `why` {starts[2]:.1f} s",
            "5 s",
        ],
        ["Full rebuild of that store", rebuilt, "60 s"],
    ]


def main() -> None:
    parts = {"calls": calls, "crowd": crowd, "large": large}
    print_table(["", "Measured", "Target"], [row for name in sys.argv[1:] or parts for row in parts[name]()])


if __name__ == "__main__":
    main()
