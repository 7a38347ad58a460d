"""The order in which memories are embedded."""

import numpy as np

from kgraph.index.columns import Columns, Rows

#: A class of memories outranks the next by more than any two dates differ, in microseconds.
_CLASS = 1 << 60


class Backlog:
    """The table's waiting rows: decisions, other notes, commits, and then entities without text, each newest first.

    A row is sorted in once, so finding the next few costs the same however many wait.
    """

    def __init__(self, columns: Columns, decision: int) -> None:
        """`decision` is that kind's code in the table."""
        self._columns, self._decision = columns, decision
        self.reset()

    def reset(self) -> None:
        """New rows are noticed. Call this when older ones have begun to wait again."""
        #: The most urgent are last. Some may have stopped waiting.
        self._rows: Rows = np.zeros(0, np.intp)
        self._urgency = np.zeros(0, np.int64)
        self._seen = 0

    def first(self, limit: int | None = None) -> Rows:
        self._take_in_new_rows()
        limit = len(self._rows) if limit is None else limit
        reach = limit
        while self._drop_done(reach) < min(limit, len(self._rows)):
            reach *= 2
        return self._rows[::-1][:limit].copy()

    def _take_in_new_rows(self) -> None:
        columns = self._columns
        rows = self._seen + np.flatnonzero(columns["waiting"][self._seen :])
        self._seen = len(columns)
        if not len(rows):
            return
        classes = [
            columns["placeholder"][rows],
            columns["history"][rows],
            columns["kind"][rows] == self._decision,
        ]
        urgency = np.select(classes, [0, 1, 3], default=2) * _CLASS + columns["occurred"][rows]
        order = np.argsort(urgency, kind="stable")
        places = np.searchsorted(self._urgency, urgency[order], side="right")
        self._rows = np.insert(self._rows, places, rows[order])
        self._urgency = np.insert(self._urgency, places, urgency[order])

    def _drop_done(self, reach: int) -> int:
        """Among so many of the most urgent, forget those that no longer wait. Returns how many still do."""
        start = max(0, len(self._rows) - reach)
        kept = start + np.flatnonzero(self._columns["waiting"][self._rows[start:]])
        end = start + len(kept)
        self._rows[start:end], self._urgency[start:end] = self._rows[kept], self._urgency[kept]
        self._rows, self._urgency = self._rows[:end], self._urgency[:end]
        return len(kept)
