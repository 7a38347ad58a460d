"""The keyword index: BM25 over postings that NumPy scores a whole term at a time."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from kgraph.index.columns import Floats, Mask, Rows
from kgraph.index.pieces import heading
from kgraph.index.terms import Analyzer
from kgraph.model import Memory

K1, B = 1.2, 0.6
#: A posting is four bytes: the row, then the term's count in this many bits.
_COUNT_BITS = 5
_MOST = (1 << _COUNT_BITS) - 1
#: Of a longer query, only this many of the rarest terms are scored.
_QUERY_TERMS = 64
#: No term has a space, so tags to filter by can share the postings.
_TAG = "tag "


class Matches(NamedTuple):
    """How well each row matches a query, by two measures that do not depend on the size of the store."""

    #: BM25, as a share of what an average text that has each term once would score.
    scores: Floats
    #: The terms that some row has, each with its share of the query and its rows.
    terms: list[tuple[str, float, Rows]]


class Keywords:
    def __init__(self, postings: dict[str, bytearray]) -> None:
        self.postings = defaultdict(bytearray, postings)
        self.analyzer = Analyzer()

    def add(self, row: int, memory: Memory) -> int:
        """Index a memory under a new row, and return its length in terms. A heading counts twice."""
        counts = self.analyzer.counts(
            " ".join([memory.key, *memory.tags, heading(memory.value), memory.value])
        )
        postings, base = self.postings, row << _COUNT_BITS
        once = (base + 1).to_bytes(4, "little")
        for term, count in counts.items():
            postings[term] += once if count == 1 else (base + min(count, _MOST)).to_bytes(4, "little")
        for tag in memory.tags:
            postings[_TAG + tag] += once
        return counts.total()

    def _read(self, term: str) -> tuple[Rows, Floats]:
        packed = np.frombuffer(bytes(self.postings.get(term, b"")), "<u4")
        return (packed >> _COUNT_BITS).astype(np.intp), (packed & _MOST).astype(np.float32)

    def tagged(self, tag: str) -> Rows:
        return self._read(_TAG + tag)[0]

    def match(self, query: str, counted: Mask, norms: Floats) -> Matches:
        """Score every row. Only `counted` rows make a term common; `norms` comes from `length_norms`."""
        weights = self.analyzer.query(query)
        if len(weights) > _QUERY_TERMS:
            known = sorted((len(self.postings[term]), term) for term in weights if term in self.postings)
            share = _QUERY_TERMS * len(known) // len(weights) + 1
            unknown = [term for term in weights if term not in self.postings][: _QUERY_TERMS - share]
            weights = {term: weights[term] for term in [term for _, term in known[:share]] + unknown}
        scores = np.zeros(len(counted), np.float32)
        size, total, found = int(np.count_nonzero(counted)), 0.0, []
        for term, weight in weights.items():
            rows, counts = self._read(term)
            having = int(np.count_nonzero(counted[rows]))
            weight *= float(np.log1p((size - having + 0.5 + 1) / (max(having, 1) + 0.5)))
            total += weight
            if len(rows):
                scores[rows] += weight * (K1 + 1) * counts / (counts + norms[rows])
                found.append((term, weight, rows))
        scores /= total or 1
        return Matches(scores, [(term, weight / total, rows) for term, weight, rows in found])


def length_norms(lengths: Floats, counted: Mask) -> Floats:
    average = max(1.0, float(lengths[counted].mean())) if counted.any() else 1.0
    return K1 * (1 - B + B / average * lengths)
