"""The keyword index: BM25 over postings that NumPy scores a whole term at a time."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, chain, count, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kgraph.index.columns import Floats, Mask, Rows
from kgraph.index.pieces import heading
from kgraph.index.terms import Analyzer
from kgraph.model import Memory

K1, B = 0.8, 0.4
#: The share of a term's score that merely having it earns, however long the text (BM25+).
PRESENCE = 0.4
#: A posting is four bytes: the row, then the term's count in this many bits.
_COUNT_BITS = 5
_MOST = (1 << _COUNT_BITS) - 1
#: Of a longer query, only this many of the rarest terms are scored.
_QUERY_TERMS = 64
#: No term has a space, so tags and speakers can share the postings.
_TAG, _SPEAKER = "tag ", "speaker "
_TURN = re.compile(r"([^\W\d_]{2,30}(?: [^\W\d_]{2,30})?): ")


class Matches(NamedTuple):
    """How well each row matches a query."""

    #: 1 for a text of average length that has each term once, whatever the query and the store.
    scores: Floats
    #: The terms that some row has, and the share of the query's weight that each carries.
    terms: list[str]
    shares: Floats
    #: Bit i says that the row has term i.
    bits: NDArray[np.uint64]

    def coverage(self, bits: NDArray[np.uint64]) -> Floats:
        """The share of the query that each of these sets of terms makes up."""
        having = bits[:, None] >> np.arange(len(self.terms), dtype=np.uint64) & np.uint64(1)
        return having.astype(np.float32) @ self.shares

    def terms_of(self, row: int) -> tuple[str, ...]:
        bits = int(self.bits[row])
        return tuple(term for place, term in enumerate(self.terms) if bits >> place & 1)


class Keywords:
    def __init__(self, postings: dict[str, bytearray]) -> None:
        self.postings = defaultdict(bytearray, postings)
        self.analyzer = Analyzer()

    def add(self, rows: Sequence[int], memories: Sequence[Memory]) -> list[int]:
        """Index memories under new, rising rows, and return their lengths in terms. A heading counts twice."""
        texts = [
            self.analyzer.terms(" ".join([each.key, *each.tags, heading(each.value), each.value]))
            for each in memories
        ]
        lengths = list(map(len, texts))
        for terms, memory in zip(texts, memories, strict=True):
            terms += [_TAG + tag for tag in memory.tags]
            if memory.session is not None and (turn := _TURN.match(memory.value)):
                terms += [_SPEAKER + term for term in self.analyzer.terms(turn[1])]
        self._post(rows, texts)
        return lengths

    def _post(self, rows: Sequence[int], texts: list[list[str]]) -> None:
        places: defaultdict[str, int] = defaultdict(count().__next__)
        terms = np.fromiter(map(places.__getitem__, chain.from_iterable(texts)), np.int64)
        owners = np.repeat(np.array(rows, np.int64), list(map(len, texts)))
        pairs, counts = np.unique(terms << 32 | owners, return_counts=True)
        packed = (pairs << _COUNT_BITS | np.minimum(counts, _MOST)).astype("<u4").tobytes()
        bounds = accumulate((4 * np.bincount(pairs >> 32)).tolist(), initial=0)
        for term, (start, end) in zip(places, pairwise(bounds), strict=True):
            self.postings[term] += packed[start:end]

    def _read(self, term: str) -> tuple[Rows, Floats]:
        packed = np.frombuffer(bytes(self.postings.get(term, b"")), "<u4")
        return (packed >> _COUNT_BITS).astype(np.intp), (packed & _MOST).astype(np.float32)

    def tagged(self, tag: str) -> Rows:
        return self._read(_TAG + tag)[0]

    def spoken_by(self, terms: Sequence[str], rows: Rows) -> Mask:
        """Which of the rows are turns of a conversation whose speaker is one of the terms."""
        found = np.zeros(len(rows), bool)
        for term in terms:
            if _SPEAKER + term in self.postings:
                spoken = self._read(_SPEAKER + term)[0]
                found |= spoken[np.searchsorted(spoken, rows) % len(spoken)] == rows
        return found

    def frequency(self, term: str) -> int:
        """About how many texts have the term."""
        return len(self.postings.get(term, b"")) // 4

    def _weights(self, query: str) -> dict[str, float]:
        weights = self.analyzer.query(query)
        if len(weights) <= _QUERY_TERMS:
            return weights
        known = sorted(filter(self.frequency, weights), key=self.frequency)
        unknown = [term for term in weights if not self.frequency(term)]
        kept = known[:_QUERY_TERMS]
        kept += unknown[: len(unknown) * len(kept) // max(1, len(known))]
        return {term: weights[term] for term in kept}

    def match(self, query: str, counted: Mask, norms: Floats) -> Matches:
        """Score every row. Only `counted` rows make a term common; `norms` comes from `length_norms`."""
        scores, bits = np.zeros(len(counted), np.float32), np.zeros(len(counted), np.uint64)
        size, total = int(np.count_nonzero(counted)), 0.0
        found: dict[str, float] = {}
        for term, weight in self._weights(query).items():
            rows, counts = self._read(term)
            having = int(np.count_nonzero(counted[rows]))
            weight *= math.log1p((size - having + 1.5) / (max(having, 1) + 0.5))
            total += weight
            if len(rows):
                saturated = counts / (counts + norms[rows])
                scores[rows] += weight * PRESENCE + weight * (1 - PRESENCE) * (K1 + 1) * saturated
                bits[rows] |= np.uint64(1 << len(found))
                found[term] = weight
        scores /= total or 1
        return Matches(scores, list(found), np.array(list(found.values()), np.float32) / (total or 1), bits)


def length_norms(lengths: Floats, counted: Mask) -> Floats:
    average = max(1.0, float(lengths[counted].mean())) if counted.any() else 1.0
    return (K1 * (1 - B + B / average * lengths)).astype(np.float32)
