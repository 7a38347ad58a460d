"""The vector index: compressed vectors that are scanned exactly, and a USearch graph once there are many."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kgraph.index.columns import Blocks, Columns, Floats, Mask, Rows, best
from kgraph.index.compression import Half
from kgraph.index.cores import background_threads, usable_cpus
from kgraph.store.worker import delaying_exit

if TYPE_CHECKING:
    from usearch.index import Index

#: Up to this many vectors, a scan takes about as long as a walk through the graph, and is exact.
#: USearch's own exact search takes two to three times the scan's CPU time, and 0.15 s to import.
GRAPH_FROM = 8_000
#: Vectors join the graph this many at a time. Until then they are scanned.
_STEP = 256
#: When this many wait, as after a rebuild, they join together, on all cores but one.
_STRIDE = 2_048
#: Finding one candidate in the graph costs as much as scanning this many vectors.
_SCAN_RATIO = 20
_CONNECTIVITY, _EXPANSION_ADD, _EXPANSION_SEARCH = 16, 64, 96
#: Candidates beyond those needed, since some will be old versions or fail the filter.
_SPARE = 20
_BY_ROW = {"first": "i8", "count": "i4", "stamp": "S32"}

#: The vectors of some rows as the model made them, by the row's place among those. Some may not be kept.
Originals = Callable[[Rows], dict[int, Floats]]


class Vectors:
    """A row of the table owns a run of slots, one for each piece of its text.

    A slot is the key in the graph, and is never removed or used again: USearch does not survive that.
    All but `grow` need the caller's lock.
    """

    def __init__(self, method: Half, originals: Originals) -> None:
        self.method, self._originals = method, originals
        self.rows = Columns.of(_BY_ROW)
        self.slots = Columns.of({"row": "i8"})
        #: The compressed vector in each slot.
        self._codes = Blocks([method.encode(np.ones((1, method.width), np.float32))[:0]])
        #: How many vectors there were when the method last learned from them.
        self.learned_from = 0
        self._graph: Index | None = None
        self._linked = 0
        self._graph_lock = threading.Lock()
        self._graph_saved = False

    def make_room(self, rows: int) -> None:
        self.rows.extend(max(0, rows - len(self.rows)))

    def add(self, rows: Sequence[int], stamps: Sequence[str], matrices: Sequence[Floats]) -> None:
        """Give vectors to rows, in the place of any that they had."""
        counts = np.array([len(matrix) for matrix in matrices])
        codes = self.method.encode(np.concatenate(matrices))
        start = self.slots.extend(len(codes))
        self.slots["row"][start:] = np.repeat(rows, counts)
        self._codes.append(codes)
        self.rows["first"][rows] = start + np.cumsum(counts) - counts
        self.rows["count"][rows], self.rows["stamp"][rows] = counts, stamps

    def holds(self, row: int, matrix: Floats) -> bool:
        first = self.rows["first"][row]
        codes = self._codes.take(first + np.arange(self.rows["count"][row]))
        return np.array_equal(codes, self.method.encode(matrix))

    def similarity(self, query: Floats, rows: Rows) -> Floats:
        """The cosine between the query and each row's best piece; NaN for a row without vectors."""
        found = self._estimate(query, rows)
        if self.method.rescored:
            for place, matrix in self._originals(rows).items():
                found[place] = (matrix @ query).max()
        return np.clip(found, -1, 1)

    def _estimate(self, query: Floats, rows: Rows) -> Floats:
        found = np.full(len(rows), np.nan, np.float32)
        having = np.flatnonzero(self.rows["count"][rows])
        if len(having):
            counts = self.rows["count"][rows[having]]
            starts = np.cumsum(counts) - counts
            slots = np.repeat(self.rows["first"][rows[having]] - starts, counts) + np.arange(counts.sum())
            by_slot = self.method.estimate(query, self._codes.take(slots))
            found[having] = np.maximum.reduceat(by_slot, starts)
        return found

    def _estimate_from(self, query: Floats, start: int) -> Floats:
        """For every slot from this one on."""
        return np.concatenate(
            [self.method.estimate(query, part) for part in self._codes.parts(start) if len(part)]
        )

    def leading(self, rows: Rows) -> Floats:
        """The vector of each row's first piece, or zeros."""
        found = np.zeros((len(rows), self.method.width), np.float32)
        if self.method.rescored:
            for place, matrix in self._originals(rows).items():
                found[place] = matrix[0]
        else:
            having = self.rows["count"][rows] > 0
            found[having] = self._codes.take(self.rows["first"][rows[having]])
        return found

    def nearest(self, query: Floats, count: int, allowed: Mask) -> tuple[Rows, Floats]:
        """The most similar of the allowed rows, best first: `count` of them, if so many have vectors."""
        wanted = count * 3 // 2 + self.method.rescored if self.method.rescored else count
        rows, similarities = self._walk(query, wanted, allowed) or self._scan(query, wanted, allowed)
        if self.method.rescored:
            similarities = self.similarity(query, rows)
            order = best(similarities, count)
            rows, similarities = rows[order], similarities[order]
        return rows, np.minimum(similarities, 1)

    def _scan(self, query: Floats, count: int, allowed: Mask) -> tuple[Rows, Floats]:
        rows = np.flatnonzero(allowed & (self.rows["count"] > 0))
        if len(rows) * 3 < len(self.slots) or not len(rows):
            scores = self._estimate(query, rows)
        else:
            # A run of slots ends where another row's begins, or the same row's newer vectors.
            starts = np.diff(self.slots["row"], prepend=-1) != 0
            firsts = self.rows["first"][rows]
            starts[firsts] = True
            by_first = np.zeros(len(starts), np.float32)
            by_slot = self._estimate_from(query, 0)
            by_first[starts] = np.maximum.reduceat(by_slot, np.flatnonzero(starts))
            scores = by_first[firsts]
        order = best(scores, count)
        return rows[order], scores[order]

    def _walk(self, query: Floats, count: int, allowed: Mask) -> tuple[Rows, Floats] | None:
        """None when a scan is the better way: the graph is unfinished or busy, or the filter is narrow."""
        if self._graph is None or self._linked * 2 < len(self.slots):
            return None
        slots_per_row = max(1, len(self.slots) / max(1, int(np.count_nonzero(allowed))))
        reach = int(1.25 * count * self.method.widened * slots_per_row) + _SPARE
        if reach * _SCAN_RATIO > self._linked or not self._graph_lock.acquire(blocking=False):
            return None
        try:
            code = self.method.in_graph(self.method.encode(query[None]))[0]
            with delaying_exit():
                found, linked = self._graph.search(code, reach, threads=1), self._linked
        finally:
            self._graph_lock.release()
        slots, owners = found.keys.astype(np.intp), self.slots["row"]
        if np.count_nonzero(allowed[owners[slots]]) < count:
            return None
        scores = self.method.estimate(query, self._codes.take(slots))
        if linked < len(owners):
            slots = np.concatenate([slots, np.arange(linked, len(owners))])
            scores = np.concatenate([scores, self._estimate_from(query, linked)])
        order = (-scores).argsort(kind="stable")
        slots, rows = slots[order], owners[slots[order]]
        places: dict[int, int] = {}
        for place in np.flatnonzero(allowed[rows] & (slots >= self.rows["first"][rows])).tolist():
            places.setdefault(rows[place], place)
            if len(places) == count:
                chosen = list(places.values())
                return rows[chosen], scores[order[chosen]]
        return None

    @property
    def unlinked(self) -> int:
        """How many vectors `grow` has yet to put into the graph."""
        waiting = len(self.slots) - self._linked
        return waiting if self.method.graph and len(self.slots) >= GRAPH_FROM and waiting >= _STEP else 0

    def _empty_graph(self) -> "Index":
        from usearch.index import Index

        assert self.method.graph
        metric, scalar = self.method.graph
        width = self.method.width + (-self.method.width % 8 if scalar == "b1" else 0)
        effort: dict[str, Any] = {"expansion_add": _EXPANSION_ADD, "expansion_search": _EXPANSION_SEARCH}
        return Index(ndim=width, metric=metric, dtype=scalar, connectivity=_CONNECTIVITY, **effort)

    def grow(self, lock: threading.RLock) -> None:
        """Put some more vectors into the graph, holding the caller's lock only to copy them."""
        with lock:
            start = self._linked
            count, threads = _STEP, 1
            if self.unlinked >= _STRIDE:
                count, threads = _STRIDE, background_threads(usable_cpus())
            codes = self._codes.take(np.arange(start, min(start + count, len(self.slots))))
        with self._graph_lock:
            graph = self._empty_graph() if self._graph is None else self._graph
            graph.add(np.arange(start, start + len(codes)), self.method.in_graph(codes), threads=threads)
            self._graph, self._linked, self._graph_saved = graph, start + len(codes), False

    def size(self) -> int:
        with self._graph_lock:
            codes = sum(part.nbytes for part in self._codes.parts())
            return codes + (0 if self._graph is None else self._graph.serialized_length)

    def save(self, folder: Path) -> None:
        arrays = {f"rows.{name}": array for name, array in self.rows.arrays().items()}
        arrays |= {f"slots.{name}": array for name, array in self.slots.arrays().items()}
        arrays |= {f"codes.{n}": part for n, part in enumerate(self._codes.parts())}
        arrays |= {f"state.{name}": array for name, array in self.method.state.items()}
        np.savez(folder / "vectors.npz", learned_from=self.learned_from, allow_pickle=False, **arrays)

    def save_graph(self, folder: Path) -> None:
        with self._graph_lock:
            if self._graph is None:
                (folder / "graph.usearch").unlink(missing_ok=True)
            elif not self._graph_saved:
                self._graph.save(folder / "graph.usearch")
                self._graph_saved = True

    @classmethod
    def restore(cls, folder: Path, kind: type[Half], width: int, originals: Originals) -> "Vectors":
        with np.load(folder / "vectors.npz") as saved:
            groups = {
                group: {name.partition(".")[2]: saved[name] for name in saved if name.startswith(f"{group}.")}
                for group in ("rows", "slots", "codes", "state")
            }
            vectors = cls(kind(width, groups["state"]), originals)
            vectors.learned_from = int(saved["learned_from"])
        vectors._codes = Blocks(list(groups["codes"].values()))
        vectors.rows, vectors.slots = Columns(groups["rows"]), Columns(groups["slots"])
        if (folder / "graph.usearch").exists():
            graph = vectors._empty_graph()
            graph.load(folder / "graph.usearch")
            graph.expansion_add, graph.expansion_search = _EXPANSION_ADD, _EXPANSION_SEARCH  # type: ignore[misc]
            vectors._graph, vectors._linked, vectors._graph_saved = graph, len(graph), True
        return vectors
