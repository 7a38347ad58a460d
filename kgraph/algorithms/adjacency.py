"""Adjacency arrays that take one more edge in constant time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kgraph.algorithms.engine import Nodes

#: Python adds up so many numbers in the time that NumPy takes to start.
_FEW = 100


def with_room(array: NDArray[Any], length: int) -> NDArray[Any]:
    """The array itself if it has that many rows, else a copy with rows of zeros to spare."""
    if length <= len(array):
        return array
    grown = np.zeros((length + length // 4 + 16, *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown


class Adjacency:
    """For each node, the edges that have it at one end, as a run of slots within one pool.

    A run that is full moves to the end of the pool, with twice the room.
    """

    def __init__(self, near: Nodes, far: Nodes, nodes: int) -> None:
        counts = np.bincount(near, minlength=nodes)
        self._counts = with_room(counts, nodes + 1)
        self._room = self._counts.copy()
        self._starts = with_room(counts.cumsum() - counts, nodes + 1)
        self._used = len(near)
        #: For each slot, its edge's place in the projection, and the node at the edge's other end.
        self.places: NDArray[np.int32] = with_room(near.argsort().astype(np.int32), self._used + 1)
        self.far: Nodes = np.zeros(len(self.places), np.int64)
        self.far[: self._used] = far[self.places[: self._used]]

    def extend(self, nodes: int) -> None:
        self._counts = with_room(self._counts, nodes)
        self._room = with_room(self._room, nodes)
        self._starts = with_room(self._starts, nodes)

    def add(self, node: int, far: int, place: int) -> None:
        count = int(self._counts[node])
        if count == self._room[node]:
            room = 2 * count + 2
            self.places = with_room(self.places, self._used + room)
            self.far = with_room(self.far, self._used + room)
            for pool in (self.places, self.far):
                pool[self._used : self._used + count] = pool[self.run(node)]
            self._starts[node], self._room[node] = self._used, room
            self._used += room
        slot = self._starts[node] + count
        self.places[slot], self.far[slot] = place, far
        self._counts[node] += 1

    def run(self, node: int) -> slice:
        start = self._starts.item(node)
        return slice(start, start + self._counts.item(node))

    def degree(self, nodes: Nodes) -> int:
        if len(nodes) == 1:
            return self._counts.item(nodes.item())  # type: ignore[no-any-return]
        counts = self._counts.take(nodes)
        return sum(counts.tolist()) if len(nodes) < _FEW else int(counts.sum())

    def gather(self, nodes: Nodes) -> tuple[Nodes, Nodes, NDArray[np.int32]]:
        """For each edge of these nodes: the place of its node among `nodes`, its far end, and its own place."""
        if len(nodes) == 1:
            run = self.run(nodes.item())
            return np.zeros(run.stop - run.start, np.int64), self.far[run], self.places[run]
        counts = self._counts.take(nodes)
        owners = np.arange(len(nodes)).repeat(counts)
        shifts = self._starts.take(nodes) - np.add.accumulate(counts) + counts
        slots = shifts.take(owners) + np.arange(len(owners))
        return owners, self.far.take(slots), self.places.take(slots)
