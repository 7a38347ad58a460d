"""PageRank's matrix, laid out to be changed in place and solved again from its last solution.

It solves `rank = 1 + what the edges carry in`, whose solution is PageRank times a constant. The rows are sorted by
their number of edges and padded into rectangular blocks, which NumPy sums faster than a list of edges.
Each block uses the new ranks of those before it (Gauss-Seidel), which takes fewer rounds.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kgraph.algorithms.adjacency import Adjacency
from kgraph.algorithms.engine import DAMPING, Nodes, Scores, shares
from kgraph.algorithms.projection import Places

#: The most that the ranks, as shares of their sum, may differ from their limit (L1).
_TOLERANCE = 6e-8
#: The last round must also have moved each rank by less than this share of itself.
_SETTLED = 1e-5
#: A change is passed on from node to node while it is more than this share of a node's rank.
_WORTH_PUSHING = 3e-5
#: A round of pushing takes as long as so many more edges would.
_ROUND_COST = 500
_MOST_ROUNDS = 200
#: The lengths that rows are padded to.
_WIDTHS = np.unique(np.concatenate([[0], 1.25 ** np.arange(100)]).astype(np.int64))
#: A block of so many entries stays in the processor's cache.
_BLOCK = 32_000


class Block(NamedTuple):
    """Some rows, with a column for each: the rows of its edges' sources, and the shares of their ranks that it gets."""

    rows: slice
    sources: Nodes
    shares: Scores


def _block_bounds(widths: Nodes) -> list[int]:
    """Where each block starts among rows that are sorted by width, and where the last one ends."""
    changes = [0, *(np.flatnonzero(np.diff(widths)) + 1).tolist(), len(widths)]
    starts: list[int] = []
    for start, stop in pairwise(changes):
        starts += range(start, stop, 1 + _BLOCK // max(1, int(widths[start])))
    return [*starts, len(widths)]


class RankMatrix:
    """Every edge carries nothing until it is weighed. Those added later are kept in a list beside the blocks."""

    def __init__(self, sources: Nodes, targets: Nodes, nodes: int) -> None:
        degrees = np.bincount(targets, minlength=nodes)
        widths = _WIDTHS[_WIDTHS.searchsorted(degrees)]
        order = np.argsort(-widths, kind="stable")
        #: Each node's row. That of a node that is added later is the node itself.
        self._rows = np.empty(nodes, np.int64)
        self._rows[order] = np.arange(nodes)
        self._ranks = np.ones(nodes)
        #: The share of each row's rank that no edge carries away.
        self._leaks = np.ones(nodes)

        self._laid, room = len(targets), 100 + len(targets) // 20
        origins = np.zeros(widths.sum(), np.int64)
        self._shares = np.zeros(len(origins) + room)
        self._later_shares = self._shares[len(origins) :]
        first_slots, strides = np.empty(nodes, np.int64), np.empty(nodes, np.int64)
        self._blocks, used = [], 0
        for start, stop in pairwise(_block_bounds(widths[order])):
            members, size = order[start:stop], stop - start
            first_slots[members], strides[members] = np.arange(used, used + size), size
            span = slice(used, used + size * int(widths[members[0]]))
            block = Block(
                slice(start, stop), origins[span].reshape(-1, size), self._shares[span].reshape(-1, size)
            )
            self._blocks.append(block)
            used = span.stop

        by_target = targets.argsort()
        turns = np.arange(len(targets)) - (degrees.cumsum() - degrees).repeat(degrees)
        #: Each edge's place among the shares, also of those that are yet to be added.
        self._slots = np.arange(len(origins) - self._laid, len(self._shares))
        self._slots[by_target] = first_slots.repeat(degrees) + turns * strides.repeat(degrees)
        origins[self._slots[: self._laid]] = self._rows.take(sources)
        self._later_sources, self._later_targets = np.zeros(0, np.int64), np.zeros(0, np.int64)

    def fits(self, edges: int) -> bool:
        """Whether so few edges have been added that it need not be laid out anew."""
        return edges <= len(self._slots)

    def extend(self, sources: Nodes, targets: Nodes, nodes: int) -> None:
        """Take in the nodes and the edges that are new among these."""
        if new := nodes - len(self._rows):
            self._rows = np.append(self._rows, np.arange(nodes - new, nodes))
            self._ranks = np.append(self._ranks, np.ones(new))
            self._leaks = np.append(self._leaks, np.ones(new))
        later = slice(self._laid, None)
        self._later_sources, self._later_targets = self._rows[sources[later]], self._rows[targets[later]]

    def weigh(self, nodes: Nodes, owners: Places, places: Places | slice, weights: Scores) -> None:
        """Set all the edges out of these nodes. `owners` has the place among them of each edge's source."""
        passing = DAMPING * shares(np.bincount(owners, weights, len(nodes)).astype(np.float64))
        self._leaks[self._rows.take(nodes)] = np.where(passing > 0, 1 - DAMPING, 1.0)
        self._shares[self._slots[places]] = weights * passing.take(owners)

    def reweigh(self, outgoing: Adjacency, nodes: Nodes, weights_of: Callable[[Places], Scores]) -> None:
        """Set the edges out of a few nodes, and push the change onwards while it is large and reaches few others.

        That only gives `solve` a better start.
        """
        owners, ends, places = outgoing.gather(nodes)
        before = self._shares[self._slots[places]]
        self.weigh(nodes, owners, places, weights_of(places))
        ranks, unpushed = self._ranks, np.zeros(len(self._ranks))
        arriving = (self._shares[self._slots[places]] - before) * ranks[self._rows[nodes]][owners]
        budget = self._laid // 8
        while len(ends):
            rows = self._rows.take(ends)
            np.add.at(ranks, rows, arriving)
            np.add.at(unpushed, rows, arriving)
            nodes = np.unique(ends[np.abs(unpushed.take(rows)) > _WORTH_PUSHING * ranks.take(rows)])
            budget -= _ROUND_COST + outgoing.degree(nodes)
            if budget < 0:
                break
            rows = self._rows.take(nodes)
            owners, ends, places = outgoing.gather(nodes)
            arriving = unpushed.take(rows).take(owners) * self._shares.take(self._slots.take(places))
            unpushed[rows] = 0
        np.maximum(
            ranks, 1.0, out=ranks
        )  # No rank is less, but a decrease may have got ahead of an increase.

    def solve(self, strangers: int) -> Scores | None:
        """Each node's rank, or None if they do not settle. So many nodes have no edges, and are no part of the walk.

        The test for having settled looks only at the matrix as it is now, so errors do not add up from call to call.
        """
        ranks, moved = self._ranks, np.empty(len(self._ranks))
        leaked = np.einsum("i,i", ranks, self._leaks)
        for _ in range(_MOST_ROUNDS):
            # In the solution, as much leaks away as the ones bring in. Without this the sum would settle slowly.
            ranks *= len(ranks) / leaked
            moved[:] = ranks
            self._advance(moved)
            np.abs(np.subtract(moved, ranks, out=moved), out=moved)
            leaked = np.einsum("i,i", ranks, self._leaks)
            # The first term bounds what the equations still lack. Scaling the ranks to a sum of 1 adds the second.
            error = (DAMPING * moved.sum() + abs(len(ranks) - leaked)) / (1 - DAMPING)
            if error < _TOLERANCE * (ranks.sum() - strangers) and (moved / ranks).max() < _SETTLED:
                return ranks.take(self._rows)
        return None

    def _advance(self, before: Scores) -> None:
        ranks, inflow = self._ranks, np.ones(len(before))
        later = before.take(self._later_sources) * self._later_shares[: len(self._later_sources)]
        np.add.at(inflow, self._later_targets, later)
        for rows, sources, carried in self._blocks:
            arriving = np.einsum("kn,kn->n", ranks.take(sources, mode="wrap"), carried)
            np.add(arriving, inflow[rows], out=ranks[rows])
        added = slice(self._blocks[-1].rows.stop, None)
        ranks[added] = inflow[added]
