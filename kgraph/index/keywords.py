"""The keyword index: BM25 over postings that NumPy scores a whole term at a time."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import accumulate, chain, count, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kgraph.index.columns import Floats, Mask, Rows, best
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
#: So many rows that have a query's weightiest terms show what score the best rows must reach.
_SAMPLE = 4_096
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
    #: For each term, the rows that have it, rising.
    having: list[Rows]

    def bits(self, rows: Rows) -> NDArray[np.uint64]:
        """Bit i says that the row has term i."""
        bits = np.zeros(rows.shape, np.uint64)
        for place, having in enumerate(self.having):
            bits[having.take(having.searchsorted(rows), mode="clip") == rows] |= np.uint64(1 << place)
        return bits

    def best(self, count: int, wanted: Callable[[Rows], Mask]) -> Rows:
        """The wanted rows that match best, best first. `wanted` is asked about few of the matches, if many are."""
        least = np.finfo(np.float32).tiny
        for place in np.argsort(-self.shares)[:3]:
            sample = self.having[place][-_SAMPLE:]
            scores = self.scores[sample[wanted(sample)]]
            if len(scores) >= count:
                least = max(least, np.partition(scores, -count)[-count])
        rows = np.flatnonzero(self.scores >= least)
        rows = rows[wanted(rows)]
        return rows[best(self.scores[rows], count)]

    def coverage(self, bits: NDArray[np.uint64]) -> Floats:
        """The share of the query that each of these sets of terms makes up."""
        having = bits[:, None] >> np.arange(len(self.terms), dtype=np.uint64) & np.uint64(1)
        return having.astype(np.float32) @ self.shares

    def terms_of(self, rows: Rows) -> list[tuple[str, ...]]:
        return [
            tuple(term for place, term in enumerate(self.terms) if bits >> place & 1)
            for bits in self.bits(rows).tolist()
        ]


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

    def match(self, query: str, counted: Mask, lengths: Floats, average: float) -> Matches:
        """Only `counted` rows make a term common, and `average` is the mean of their `lengths`."""
        scores, size = np.zeros(len(counted), np.float32), int(np.count_nonzero(counted))
        weights = dict(self._weights(query))
        postings = {term: self._read(term) for term in weights}
        for term, (rows, _) in postings.items():
            having = int(np.count_nonzero(counted.take(rows)))
            weights[term] *= math.log1p((size - having + 1.5) / (max(having, 1) + 0.5))
        total = sum(weights.values()) or 1
        shares = {term: weight / total for term, weight in weights.items() if len(postings[term][0])}
        for term, share in shares.items():
            rows, counts = postings[term]
            saturated = counts / (counts + K1 * (1 - B) + K1 * B / average * lengths.take(rows))
            np.add.at(scores, rows, share * PRESENCE + share * (1 - PRESENCE) * (K1 + 1) * saturated)
        having_each = [postings[term][0] for term in shares]
        return Matches(scores, list(shares), np.array(list(shares.values()), np.float32), having_each)


def average_length(lengths: Floats, counted: Mask) -> float:
    """Most rows count, so it is quicker to take away the others."""
    total = lengths.sum(dtype=np.float64) - lengths[~counted].sum(dtype=np.float64)
    return max(1.0, float(total) / max(1, int(np.count_nonzero(counted))))
