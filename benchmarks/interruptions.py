"""Kill a process at a random moment of a long job, and check what the next one finds. `benchmarks.kills` runs this.

Each kill has a new copy of a small store. Pages, drafts and savings are set so small that the jobs go through all of
their steps within a second. A job must be there whole or not at all, and whole if it was answered. Every small write
that was answered must be there, all views must agree, and the chain must verify.
"""

import contextlib
import multiprocessing
import os
import random
import shutil
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from numpy.typing import NDArray

import kgraph
from kgraph.ingest import pages
from kgraph.store import draft, view_files, views

FORMAT_1 = Path(__file__).resolve().parents[1] / "tests" / "promises" / "format-1"
#: The key of the encrypted store there.
_KEY = "0123456789abcdef" * 4
_MEMORIES = 300
_PRELOADED = ("kgraph.library", "kgraph.index.view", "kgraph.store.kuzu_graph", "kuzu", "pandas")
#: The memories by key, with their texts and versions, and the edges.
State = tuple[dict[str, tuple[str, int]], list[tuple[str, str, str]]]
Say = Callable[[str], None]


class _Lengths:
    """An embedder that takes no time."""

    name, width = "test/words", 384

    def embed(self, texts: Any) -> NDArray[np.float32]:
        return np.eye(self.width, dtype=np.float32)[[len(text) % self.width for text in texts]]


def _open(folder: Path, day: int = 3) -> kgraph.Graph:
    return kgraph.open(folder, clock=lambda: datetime(2026, 6, day, tzinfo=UTC), embedder=_Lengths())


def _rows(prefix: str, text: str) -> list[dict[str, Any]]:
    keys = [f"{prefix}{n}" for n in range(_MEMORIES)]
    memories = [{"key": key, "value": f"{text} {key}", "embedding": np.ones(384, np.float32)} for key in keys]
    return [*memories, *({"source": keys[n // 2], "target": keys[n]} for n in range(1, _MEMORIES))]


def _fill(folder: Path) -> None:
    for day, text in ((1, "first"), (2, "second")):
        with _open(folder, day) as graph:
            graph.ingest(_rows("old", text))
            graph.batch([{"delete": {"ref": f"old{n}"}} for n in range(day, _MEMORIES, 5)])
            _state(graph)


def _small_write(graph: kgraph.Graph, say: Say, n: int, cause: str | None = "old0") -> None:
    graph.store(f"small{n}", f"small write {n}", caused_by=cause)
    say(f"small{n}")


def _import(graph: kgraph.Graph, say: Say) -> None:
    def ingest() -> None:
        graph.ingest(_rows("new", "imported") + _rows("old", "third"))
        say("done")

    importing = threading.Thread(target=ingest)
    graph.search("first", type="keyword")
    importing.start()
    for n in range(1_000):
        if not importing.is_alive():
            break
        _small_write(graph, say, n, cause=None)
        time.sleep(0.02)
    _state(graph)


def _save(graph: kgraph.Graph, say: Say) -> None:
    for n in range(4):
        _small_write(graph, say, n)
        graph.search("small", type="keyword")
        graph.cypher("RETURN 1")


def _compact(graph: kgraph.Graph, say: Say) -> None:
    _small_write(graph, say, 0)
    graph.compact("2026-06-02T12:00")
    say("done")


def _migrate(graph: kgraph.Graph, say: Say) -> None:
    say("done")


JOBS = {"importing": _import, "saving views": _save, "compacting": _compact, "migrating": _migrate}


def _work(folder: Path, job: str, report: Connection) -> None:
    pages.PAGE_ROWS, draft.DRAFT_FROM = 100, 100
    if job == "saving views":
        views._SAVE_RATIO = views._SAVE_SECONDS = view_files._SPARE_BYTES = 0
    lock = threading.Lock()

    def say(what: str) -> None:
        with lock:
            report.send(what)

    say("starting")
    with _open(folder) as graph:
        JOBS[job](graph, say)
    say("closed")


def _state(graph: kgraph.Graph) -> State:
    """Raises `AssertionError` if the views disagree or the chain is broken."""
    memories, edges = graph.memories(), graph.edges()
    held = graph.cypher("MATCH (:Memory)-[e]->(:Memory) RETURN e.id AS id")
    texts = {
        row["id"]: row["text"] for row in graph.cypher("MATCH (m:Memory) RETURN m.id AS id, m.value AS text")
    }
    if sorted(row["id"] for row in held) != sorted(edge.id for edge in edges):
        raise AssertionError("the database has other edges than the catalogue")
    if any(texts.get(memory.id) != memory.value for memory in memories):
        raise AssertionError("the database has other memories than the catalogue")
    for word in ("small", "imported", "third", "second"):
        found = {hit.memory.id for hit in graph.search(word, type="keyword", limit=1_000)}
        expected = {memory.id for memory in memories if word in memory.value.split()}
        if not found >= expected:
            raise AssertionError(f"a search for {word!r} finds {len(found)} of {len(expected)}")
    if faults := graph.verify().faults:
        raise AssertionError(faults[0])
    named = sorted((edge.source_key, edge.relation, edge.target_key) for edge in edges)
    return {f"{each.namespace}:{each.key}": (each.value, each.version) for each in memories}, named


def _audit(folder: Path, report: Connection) -> None:
    try:
        with _open(folder) as graph:
            report.send(_state(graph))
    except (kgraph.Error, AssertionError) as error:
        report.send(str(error))


def _split(state: State) -> tuple[State, set[str]]:
    """Without the small writes, and their keys."""
    small = {name.partition(":")[2] for name in state[0] if ":small" in name}
    memories = {name: each for name, each in state[0].items() if ":small" not in name}
    return (memories, [edge for edge in state[1] if edge[2] not in small]), small


class _Lane:
    """Runs one process at a time, forked from one that has the libraries loaded."""

    def __init__(self, parent: Path) -> None:
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload([__name__, *_PRELOADED])
        #: When the last process said its first word.
        self.began = 0.0
        self.folder = parent / "store"

    def run(self, work: Callable[..., None], *arguments: Any, seconds: float | None = None) -> list[Any]:
        """What the process said. With `seconds`, it is killed so long after its first word."""
        ours, theirs = self._context.Pipe(duplex=False)
        process = self._context.Process(target=work, args=(self.folder, *arguments, theirs))
        process.start()
        theirs.close()
        said = [ours.recv()]
        self.began = time.perf_counter()
        process.join(seconds)
        process.kill()
        process.join()
        with contextlib.suppress(EOFError):
            while True:
                said.append(ours.recv())
        return said

    def restore(self, original: Path) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        if original.is_dir():
            shutil.copytree(original, self.folder)
        else:
            self.folder.mkdir()
            shutil.copyfile(original, self.folder / "journal.db")


def _fill_and_say(folder: Path, report: Connection) -> None:
    _fill(folder)
    report.send("done")


def run(kills: int, seed: int = 0) -> tuple[Counter[str], int, list[str]]:
    """So many kills, spread evenly over the jobs. Gives them by job, the writes that were answered, and the faults."""
    draw, moments, answered, faults = random.Random(seed), Counter[str](), 0, []
    with tempfile.TemporaryDirectory() as parent, mock.patch.dict(os.environ, KGRAPH_ENCRYPTION_KEY=_KEY):
        lane = _Lane(Path(parent))
        lane.run(_fill_and_say)
        filled = lane.folder.rename(Path(parent, "filled"))
        cases = [(job, filled) for job in JOBS if job != "migrating" for _ in range(3)]
        cases += [("migrating", FORMAT_1 / f"{name}.db") for name in ("plain", "encrypted", "folded")]
        known: dict[tuple[str, Path], tuple[State, State, float]] = {}
        while moments.total() < kills:
            job, original = case = cases[moments.total() * 5 % len(cases)]
            if case not in known:
                lane.restore(original)
                (before,) = lane.run(_audit)
                lane.restore(original)
                lane.run(_work, job)
                took = time.perf_counter() - lane.began
                known[case] = before, _split(*lane.run(_audit))[0], took
            before, after, took = known[case]
            lane.restore(original)
            said = lane.run(_work, job, seconds=draw.uniform(0, took))
            if "closed" in said:
                continue
            moments[job] += 1
            answered += len(said) - 1
            (found,) = lane.run(_audit)
            if fault := found if isinstance(found, str) else _fault(found, said, before, after):
                faults.append(f"while {job}: {fault}")
    return moments, answered, faults


def _fault(found: State, said: list[str], before: State, after: State) -> str | None:
    state, small = _split(found)
    if lost := {each for each in said if each.startswith("small")} - small:
        return f"{len(lost)} small writes are lost"
    if state != after and ("done" in said or state != before):
        return "the job is lost" if state == before else "half of the job is there"
    return None
