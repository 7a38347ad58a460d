"""The vector index at 100,000 memories: `python -m benchmarks.vectors [f16] [i8] [rabitq] [pq]`.

Embedding that many texts takes an hour, so the memories are bred from the 5,263 of locomo and gitbugs. Each joins the
text of two of them, and its vector mixes theirs with noise that has the covariance of real vectors. The queries are
the real questions. Recall@10 is against NumPy's exact float32 search, which is also the baseline for time. The vector
step is the index's own look-up, rescoring included; the whole search goes through the public API and the real model.

The first run builds a store for each compression, which takes some minutes; later runs read benchmarks/.cache.
"""

import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import mean, median
from typing import Any
from unittest import mock

import numpy as np
from numpy.typing import NDArray

import kgraph
from benchmarks import CACHE
from benchmarks.corpora import CachedModel, gitbugs, locomo
from benchmarks.measuring import print_table, seconds
from benchmarks.retrieval import against_embedding
from kgraph.graph import Graph
from kgraph.index.search_filter import SearchFilter

SIZE = 100_000
TARGETS = {"f16": "0.98 at 20 times", "i8": "", "rabitq": "0.95", "pq": ""}
Vectors = NDArray[np.float32]


def bred_in_parts(model: CachedModel, size: int, at_once: int) -> Iterator[tuple[list[str], Vectors]]:
    texts = [memory["value"] for corpus in (*locomo(), *gitbugs()) for memory in corpus.memories]
    real, random = model.embed(texts), np.random.default_rng(0)
    spread = np.linalg.cholesky(np.cov(real.T) + 1e-9 * np.eye(real.shape[1])).astype(np.float32)
    for _ in range(size // at_once):
        first, second = random.integers(len(texts), size=(2, at_once))
        noise = random.standard_normal((at_once, real.shape[1]), dtype=np.float32) @ spread.T
        vectors = 0.8 * real[first] + 0.4 * real[second] + 0.45 * noise
        values = [f"{texts[a][:200]} {texts[b][:100]}" for a, b in zip(first, second, strict=True)]
        yield values, vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def bred(model: CachedModel) -> tuple[list[str], Vectors]:
    return next(bred_in_parts(model, SIZE, SIZE))


@contextmanager
def opened(compression: str, values: list[str], vectors: Vectors) -> Iterator[Graph]:
    folder, plain = CACHE / f"vectors-{compression}", CACHE / "vectors-f16"
    if not folder.exists() and plain.exists():
        shutil.copytree(plain, folder)
    with mock.patch.dict(os.environ, KGRAPH_COMPRESSION=compression), kgraph.open(folder) as graph:
        if not graph.memories(limit=1):
            graph.ingest({"key": str(n), "value": values[n], "embedding": vectors[n]} for n in range(SIZE))
        graph.wait_until_indexed()
        yield graph


def vector_step(graph: Graph, vectors: Vectors, queries: Vectors) -> list[str]:
    connection: Any = graph._connection
    store, view = connection.service.runtime.store, connection.service.runtime.indexes.view()

    def nearest(query: Vectors) -> list[str]:
        with view.lock:
            rows, _ = view.nearest(query, 10, view.within(SearchFilter(), store.now()))
            return list(view.table.ids(rows))

    exact, brute, shares, times = [], [], [], []
    for query in queries:
        start = time.perf_counter()
        exact.append(set(np.argpartition(-(vectors @ query), 10)[:10].tolist()))
        brute.append(time.perf_counter() - start)
    for query in queries:
        times.append(seconds(nearest, query))
    for query, truth in zip(queries, exact, strict=True):
        found = store.memories(nearest(query))
        shares.append(len(truth & {int(memory.key) for memory in found}) / 10)
    speed = f"{median(times) * 1e3:.2f} ms, {median(brute) / median(times):.1f} times ({median(brute) * 1e3:.1f} ms)"
    return [f"{mean(shares):.3f}", speed, f"{graph.stats().index_bytes / 1e6:.0f} MB"]


def main(compressions: list[str]) -> None:
    model = CachedModel()
    values, vectors = bred(model)
    questions = [question.text for corpus in (*locomo(), *gitbugs()) for question in corpus.questions][::3]
    steps, searches = [], []
    for compression in compressions:
        with opened(compression, values, vectors) as graph:
            steps.append(
                [compression, *vector_step(graph, vectors, model.embed(questions)), TARGETS[compression]]
            )
            target = "at most 3 times" if compression == "f16" else ""
            searches.append(against_embedding(graph, questions[::2], compression, target))
    print_table(["Vector step at 100,000", "Recall@10", "Against NumPy", "Both indexes", "Target"], steps)
    print_table(["Search at 100,000", "Measured", "Target"], searches)


if __name__ == "__main__":
    main(sys.argv[1:] or list(TARGETS))
