"""The graphs that benchmarks run on, each as arrays and as a store that is built once and kept.

The generated graph draws both ends of each edge with weight rank^-0.6, so that a few hubs have thousands of edges.
Its memories are keyed `n0`, `n1` and so on, and are not embedded.
"""

import csv
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import kgraph
from benchmarks import CACHE, DATA
from kgraph import config
from kgraph.model import DEFAULT_DECAY, SECONDS_PER_DAY

_CHUNK = 50_000


class Sample(NamedTuple):
    """A graph of `caused` edges between the nodes 0 to `nodes` - 1. `reinforced` is in Unix seconds."""

    name: str
    nodes: int
    at: datetime
    source: NDArray[np.int64]
    target: NDArray[np.int64]
    confidence: NDArray[np.float64]
    decay: NDArray[np.float64]
    reinforced: NDArray[np.float64]

    def strength(self) -> NDArray[np.float64]:
        days = np.maximum(0, self.at.timestamp() - self.reinforced) / SECONDS_PER_DAY
        return self.confidence * np.exp(-self.decay * days)

    def pairs(self, count: int, seed: int = 1) -> list[tuple[str, str]]:
        return pairs(self.nodes, count, seed)

    def hubs(self) -> tuple[str, str]:
        first, second = np.bincount(np.concatenate([self.source, self.target])).argsort()[:-3:-1]
        return f"n{first}", f"n{second}"


def pairs(nodes: int, count: int, seed: int = 1) -> list[tuple[str, str]]:
    """The keys of two different nodes, each drawn uniformly."""
    random = np.random.default_rng(seed)
    drawn = (random.choice(nodes, 2, replace=False) for _ in range(count))
    return [(f"n{source}", f"n{target}") for source, target in drawn]


def generated(nodes: int = 100_000) -> Sample:
    """Five edges for each node, up to a year old, with confidence from 0.1 to 1 and decay up to 0.01."""
    random, count = np.random.default_rng(7), 5 * nodes
    weights = random.permutation(np.arange(1, nodes + 1) ** -0.6)
    ends = random.choice(nodes, (count + count // 10, 2), p=weights / weights.sum())
    ends = random.permutation(np.unique(ends[ends[:, 0] != ends[:, 1]], axis=0))[:count]
    at = datetime(2026, 1, 1, tzinfo=UTC)
    reinforced = np.round(at.timestamp() - random.uniform(0, 365 * SECONDS_PER_DAY, count))
    facts = random.uniform(0.1, 1, count), random.uniform(0, 0.01, count), reinforced
    return Sample(f"generated-{nodes}", nodes, at, ends[:, 0], ends[:, 1], *facts)


def bitcoin() -> Sample:
    """The positive ratings of SNAP's Bitcoin OTC (Kumar et al. 2016), with confidence = rating / 10."""
    with (DATA / "bitcoin" / "soc-sign-bitcoinotc.csv").open() as file:
        rows = np.array([row for row in csv.reader(file) if int(row[2]) > 0], np.float64)
    users, ends = np.unique(rows[:, :2], return_inverse=True)
    facts = rows[:, 2] / 10, np.full(len(rows), DEFAULT_DECAY), rows[:, 3]
    return Sample("bitcoin", len(users), datetime(2016, 2, 1, tzinfo=UTC), ends[:, 0], ends[:, 1], *facts)


def rows_of(sample: Sample) -> Iterator[list[dict[str, Any]]]:
    for start in range(0, sample.nodes, _CHUNK):
        numbers = range(start, min(start + _CHUNK, sample.nodes))
        yield [{"key": f"n{each}", "value": f"Event {each} of the sample graph"} for each in numbers]
    for start in range(0, len(sample.source), _CHUNK):
        columns = (column[start : start + _CHUNK].tolist() for column in sample[3:])
        yield [
            {
                "source": f"n{a}",
                "target": f"n{b}",
                "confidence": sure,
                "decay": decay,
                "last_reinforced": time,
            }
            for a, b, sure, decay, time in zip(*columns, strict=True)
        ]


def fill(graph: kgraph.Graph, sample: Sample) -> None:
    for rows in rows_of(sample):
        graph.ingest(rows, embed=False)


def cached_store(sample: Sample) -> Path:
    """The folder of a store with this graph, on the back end that the `KGRAPH_*` settings choose. Only read it."""
    folder = CACHE / f"{sample.name}-{config.load(None, os.environ).engine}"
    if not folder.exists():
        unfinished = folder.with_suffix(".new")
        shutil.rmtree(unfinished, ignore_errors=True)
        CACHE.mkdir(exist_ok=True)
        with kgraph.open(unfinished) as graph:
            fill(graph, sample)
        unfinished.rename(folder)
    return folder


@contextmanager
def scratch_store(sample: Sample) -> Iterator[Path]:
    """A copy of `cached_store`, to write to."""
    original = cached_store(sample)
    with tempfile.TemporaryDirectory() as parent:
        yield Path(shutil.copytree(original, Path(parent) / "store"))
