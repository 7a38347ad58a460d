import subprocess
import sys
import threading

import numpy as np
import pytest

import kgraph
from kgraph.index import columns
from kgraph.index import vectors as module
from kgraph.index.compression import METHODS, RaBitQ
from kgraph.index.vectors import Vectors

WIDTH = 96


def clustered(count, seed=0, width=WIDTH):
    random = np.random.default_rng(seed)
    centres = np.random.default_rng(99).standard_normal((30, width))
    points = 0.5 + centres[random.integers(30, size=count)] + 0.7 * random.standard_normal((count, width))
    return (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)


def filled(name, points):
    method = METHODS[name](WIDTH, {})
    index = Vectors(
        METHODS[name](WIDTH, method.learn(points[:600])), lambda rows: dict(enumerate(points[rows, None]))
    )
    index.make_room(len(points))
    index.add(list(range(len(points))), ["stamp"] * len(points), list(points[:, None]))
    return index


def recall(index, points, allowed):
    shares = []
    for query in clustered(20, seed=1):
        rows, similarities = index.nearest(query, 10, allowed)
        assert allowed[rows].all()
        assert len(set(rows.tolist())) == 10
        assert similarities == pytest.approx(points[rows] @ query, abs=2e-3)
        shares.append(np.isin(np.argsort(np.where(allowed, -points @ query, 9))[:10], rows).mean())
    return np.mean(shares)


@pytest.mark.parametrize("name", METHODS)
def test_every_compression_finds_the_nearest(name):
    points = clustered(1_000)
    assert recall(filled(name, points), points, np.ones(1_000, bool)) >= 0.93


@pytest.mark.parametrize("name", ["f16", "i8", "rabitq"])
def test_the_graph_agrees_with_a_scan_while_it_grows_and_after_a_restart(name, monkeypatch, tmp_path):
    monkeypatch.setattr(module, "GRAPH_FROM", 1_000)
    monkeypatch.setattr(module, "_SCAN_RATIO", 2)
    monkeypatch.setattr(module, "_STRIDE", 400)
    monkeypatch.setattr(columns, "BLOCK", 700)
    points = clustered(2_100)
    index, everything = filled(name, points), np.ones(len(points), bool)
    for _ in range(3):
        index.grow(threading.RLock())
    assert index.unlinked
    assert recall(index, points, everything) >= 0.93
    index.save(tmp_path)
    index = Vectors.restore(tmp_path, METHODS[name], WIDTH, index._originals)
    while index.unlinked:
        index.grow(threading.RLock())
    assert index._walk(points[0], 10, everything) is not None
    assert index.nearest(points[-1], 1, everything)[0].tolist() == [len(points) - 1]
    far_from_the_queries = points @ clustered(20, seed=1).mean(axis=0) < 0.15
    for allowed in (
        everything,
        np.arange(len(points)) % 2 == 0,
        np.arange(len(points)) < 12,
        far_from_the_queries,
    ):
        assert recall(index, points, allowed) >= 0.93


def test_growing_copies_no_full_block(monkeypatch):
    monkeypatch.setattr(columns, "BLOCK", 8)
    numbers = np.arange(120).reshape(60, 2)
    blocks = columns.Blocks([numbers[:8], numbers[8:16], numbers[16:19]])
    for start, end in ((19, 20), (20, 24), (24, 25), (25, 60)):
        blocks.append(numbers[start:end])
        places = np.random.default_rng(0).permutation(end)
        assert np.array_equal(blocks.take(places), numbers[places])
        assert np.array_equal(np.concatenate(blocks.parts(11)), numbers[11:end])
    assert [np.shares_memory(part, numbers) for part in blocks.parts()] == [True] * 2 + [False] * 6


def test_rabitq_takes_a_bit_a_dimension_and_has_no_bias():
    points, query = clustered(2_000, width=384), clustered(1, seed=3, width=384)[0]
    method = RaBitQ(384, RaBitQ(384, {}).learn(points))
    codes = method.encode(points)
    errors = method.estimate(query, codes) - points @ query
    assert method.in_graph(codes).nbytes * 32 == points.nbytes
    assert abs(errors.mean()) < 0.01
    assert errors.std() < 0.05


def test_a_change_of_compression_embeds_nothing_again(tmp_path, embedder, monkeypatch):
    sizes = {}
    for name in METHODS:
        monkeypatch.setenv("KGRAPH_COMPRESSION", name)
        with kgraph.open(tmp_path, embedder=embedder) as graph:
            graph.ingest({"key": str(n), "value": f"alpha{n} beta{n % 7} gamma{n % 11}"} for n in range(320))
            assert graph.wait_until_indexed() == 0
            (hit,) = graph.search("alpha12 beta5 gamma1", type="semantic", limit=1)
            assert (hit.memory.key, hit.similarity) == ("12", pytest.approx(1, abs=1e-3))
            sizes[name] = graph.stats().index_bytes
    assert embedder.embedded.count("alpha13 beta6 gamma2") == 1
    assert max(sizes["rabitq"], sizes["pq"]) * 4 < sizes["i8"] < sizes["f16"]


def test_a_row_is_as_near_as_its_best_piece_and_replaced_vectors_do_not_count(monkeypatch):
    monkeypatch.setattr(module, "GRAPH_FROM", 100)
    monkeypatch.setattr(module, "_SCAN_RATIO", 1)
    points, index = clustered(601), Vectors(METHODS["f16"](WIDTH, {}), None)
    index.make_room(200)
    index.add(list(range(200)), ["stamp"] * 200, list(points[:600].reshape(200, 3, WIDTH)))
    index.add([199], ["stamp"], [points[600:]])
    for _ in ("scanned", "through the graph"):
        for piece, row in ((4, 1), (600, 199)):
            rows, similarities = index.nearest(points[piece], 5, np.ones(200, bool))
            assert (rows[0], len(set(rows)), similarities[0]) == (row, 5, pytest.approx(1, abs=1e-3))
        assert index.nearest(points[598], 5, np.ones(200, bool))[1][0] < 0.95
        while index.unlinked:
            index.grow(threading.RLock())


def test_the_models_runtime_can_be_loaded_after_a_graph():
    script = """
from kgraph.index.compression import Half
from kgraph.index.vectors import Vectors
Vectors(Half(8, {}), None)._empty_graph()
import fastembed, kuzu, pyarrow, scipy.sparse
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
