"""What searches filter by, with a row for each text that a memory has had."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np
import xxhash

from kgraph.clock import micros
from kgraph.index.backlog import Backlog
from kgraph.index.columns import Columns, Mask, Rows
from kgraph.index.search_filter import SearchFilter
from kgraph.model import (
    EXPERIENCE,
    FEEDBACK,
    Memory,
    is_history,
    is_mention,
    is_placeholder,
    memory_id,
    number,
    status_of,
)

NEVER = np.iinfo(np.int64).max
TYPES = {
    **dict.fromkeys(("number", "text", "namespace", "kind", "tier", "session", "occurred", "expires"), "i8"),
    **dict.fromkeys(("digest", "status"), "i8"),
    **dict.fromkeys(("alive", "mention", "placeholder", "history", "waiting", "asks"), "?"),
    "confidence": "f8",
    "length": "f4",
    "before": "i4",
    "after": "i4",
}


def code(text: str | None) -> int:
    """A text as a number to compare; 0 for none."""
    return 0 if text is None else xxhash.xxh3_64_intdigest(text.encode()) >> 1 | 1


def text_code(memory: Memory) -> int:
    return code(repr((memory.key, memory.tags, memory.digest)))


class FilterTable:
    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        alive = np.flatnonzero(columns["alive"])
        #: The current row of each memory, by the number of its id.
        self.rows: dict[int, int] = dict(zip(columns["number"][alive].tolist(), alive.tolist(), strict=True))
        self.backlog = Backlog(columns, code("decision"))
        self._unordered: set[int] = set()

    def row(self, memory: str) -> int | None:
        return self.rows.get(number(memory))

    def ids(self, rows: Rows) -> list[str]:
        return [memory_id(n) for n in self.columns["number"][rows].tolist()]

    def row_with_text(self, memory: Memory) -> int | None:
        """The memory's row, if that holds this very text."""
        row = self.row(memory.id)
        return row if row is not None and self.columns["text"][row] == text_code(memory) else None

    def remove(self, memory: Memory) -> None:
        if (row := self.rows.pop(number(memory.id), None)) is not None:
            self.columns["alive"][row] = self.columns["waiting"][row] = False
            self._unordered.add(int(self.columns["session"][row]))

    def put(self, memories: Sequence[Memory]) -> list[tuple[int, Memory]]:
        """Returns those that got a new row, because their text is new."""
        fresh: list[tuple[int, Memory]] = []
        rows, texts = [], [text_code(memory) for memory in memories]
        texts_held, mentions = self.columns["text"], self.columns["mention"]
        for memory, text in zip(memories, texts, strict=True):
            row = self.row(memory.id)
            if row is None or texts_held[row] != text or mentions[row] != is_mention(memory):
                self.remove(memory)
                row = self.rows[number(memory.id)] = len(self.columns) + len(fresh)
                fresh.append((row, memory))
            rows.append(row)
        self.columns.extend(len(fresh))
        self._unordered.update(self.columns["session"][rows].tolist())
        values = {
            "number": [number(memory.id) for memory in memories],
            "text": texts,
            "occurred": [micros(memory.occurred_at) for memory in memories],
            "expires": [micros(memory.expires_at) if memory.expires_at else NEVER for memory in memories],
            "digest": [code(memory.digest if memory.value else memory.id) for memory in memories],
            "status": [code(status_of(memory)) for memory in memories],
            "confidence": [memory.confidence for memory in memories],
            "mention": [is_mention(memory) for memory in memories],
            "placeholder": [is_placeholder(memory) for memory in memories],
            "history": [is_history(memory) for memory in memories],
            "asks": ["?" in memory.value or "？" in memory.value for memory in memories],
            "alive": True,
        }
        for name in ("namespace", "kind", "tier", "session"):
            values[name] = [code(getattr(memory, name)) for memory in memories]
        for name, column in values.items():
            self.columns[name][rows] = column
        self._unordered.update(self.columns["session"][rows].tolist())
        return fresh

    def order_sessions(self) -> None:
        """Bring `before` and `after` up to date: the rows next to each row in its session, or the row itself.

        They mean nothing for a row without a session.
        """
        changed, columns = list(self._unordered - {0}), self.columns
        self._unordered.clear()
        if changed:
            turns = columns["alive"] & ~columns["placeholder"]
            rows = np.flatnonzero(turns & np.isin(columns["session"], changed))
            rows = rows[np.lexsort([columns[name][rows] for name in ("number", "occurred", "session")])]
            together = columns["session"][rows[1:]] == columns["session"][rows[:-1]]
            columns["before"][rows] = columns["after"][rows] = rows
            columns["before"][rows[1:][together]] = rows[:-1][together]
            columns["after"][rows[:-1][together]] = rows[1:][together]

    def visible(self, now: datetime) -> Mask:
        return np.asarray(self.columns["alive"] & (self.columns["expires"] > micros(now)))

    def within(self, scope: SearchFilter, visible: Mask) -> Mask:
        """The visible rows that meet everything in the scope but its tags."""
        columns = self.columns
        mask = visible.copy() if "entity" in scope.kinds else visible & ~columns["mention"]
        if not scope.namespaces and "observation" not in scope.kinds:
            mask &= columns["namespace"] != code(EXPERIENCE)
        if not scope.namespaces and scope.knowledge and "task" not in scope.kinds:
            mask &= columns["namespace"] != code(FEEDBACK)
        for name, wanted in (("namespace", scope.namespaces), ("kind", scope.kinds), ("tier", scope.tiers)):
            if wanted:
                mask &= np.isin(columns[name], [code(each) for each in wanted])
        if scope.history is not None:
            mask &= columns["history"] == scope.history
        if scope.session is not None:
            mask &= columns["session"] == code(scope.session)
        if scope.since:
            mask &= columns["occurred"] >= micros(scope.since)
        if scope.until:
            mask &= columns["occurred"] <= micros(scope.until)
        if scope.min_confidence:
            mask &= columns["confidence"] >= scope.min_confidence
        return mask
