"""The projection's nodes, and the number of the memory that each stands for."""

import numpy as np
from numpy.typing import NDArray

from kgraph.algorithms.adjacency import with_room
from kgraph.algorithms.engine import Nodes

Numbers = NDArray[np.int64]


class Numbering:
    """A deleted memory keeps its node, and gets it back if it is restored."""

    def __init__(self) -> None:
        self.count = 0
        self.numbers: Numbers = np.zeros(1, np.int64)
        self.alive: NDArray[np.bool_] = np.zeros(1, np.bool_)
        #: The nodes by rising number.
        self._order: Nodes = np.zeros(1, np.int64)

    def _places(self, numbers: Numbers) -> Nodes:
        return self.numbers[: self.count].searchsorted(numbers, sorter=self._order[: self.count])

    def find(self, numbers: Numbers) -> tuple[Nodes, NDArray[np.bool_]]:
        """The nodes of these numbers, and which of them have one. The node given for any other means nothing."""
        nodes = self._order.take(self._places(numbers), mode="clip")
        return nodes, self.numbers.take(nodes) == numbers

    def add(self, numbers: Numbers) -> Nodes:
        """The nodes of these numbers, which are made or brought back where need be."""
        distinct, places = np.unique(numbers, return_inverse=True)
        nodes, known = self.find(distinct)
        if not self.count:
            known[:] = False
        if not known.all():
            nodes[~known] = self._append(distinct[~known])
        self.alive[nodes] = True
        return nodes[places]

    def _append(self, rising: Numbers) -> Nodes:
        start, end = self.count, self.count + len(rising)
        nodes, places = np.arange(start, end), self._places(rising)
        self.numbers = with_room(self.numbers, end)
        self.alive = with_room(self.alive, end)
        self._order = with_room(self._order, end)
        self.numbers[start:end] = rising
        first = places[0]  # Usually the end, since a new memory has the greatest number.
        self._order[first:end] = np.insert(self._order[first:start], places - first, nodes)
        self.count = end
        return nodes

    def remove(self, numbers: Numbers) -> None:
        nodes, known = self.find(numbers)
        self.alive[nodes[known]] = False

    def living(self) -> Nodes:
        return np.flatnonzero(self.alive[: self.count])
