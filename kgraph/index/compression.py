"""The ways of holding a unit vector in fewer bytes."""

import warnings
from typing import Any, ClassVar

import numkong
import numpy as np
from numpy.typing import NDArray

from kgraph.errors import Unavailable
from kgraph.index.columns import Floats

Codes = NDArray[Any]
State = dict[str, NDArray[Any]]


def _measure(query: Codes, codes: Codes, metric: Any) -> Floats:
    if not len(codes):
        return np.zeros(0, np.float32)
    return np.asarray(numkong.cdist(query[None], codes, metric), dtype=np.float32).ravel()


class Half:
    """Two bytes a dimension, which moves a cosine by less than 0.001. The others derive from it.

    `state` is what a method has learned from the vectors, and is empty at first.
    """

    #: The metric and scalar type of a USearch graph over the codes, if there can be one.
    graph: ClassVar[tuple[str, str] | None] = ("ip", "i8")
    #: How many more candidates than are wanted are rescored with the original vectors; 0 if estimates are good enough.
    rescored: ClassVar[int] = 0
    #: How many times as many candidates are taken from the graph as are rescored.
    widened: ClassVar[int] = 1
    learns: ClassVar[bool] = False

    def __init__(self, width: int, state: State) -> None:
        self.width, self.state = width, state

    def learn(self, sample: Floats) -> State:
        return {}

    def encode(self, vectors: Floats) -> Codes:
        return vectors.astype(np.float16)

    def in_graph(self, codes: Codes) -> Codes:
        """What the graph compares. It only has to find candidates, and in bytes it is built twice as fast.

        The range is ten standard deviations of a unit vector's component.
        """
        scale = 127 * max(1, self.width**0.5 / 10)
        return np.rint(codes.astype(np.float32) * scale).clip(-127, 127).astype(np.int8)

    def estimate(self, query: Floats, codes: Codes) -> Floats:
        """The cosine between the query and each coded vector."""
        return _measure(query.astype(np.float16), codes, "dot")


class Byte(Half):
    """One byte a dimension. Each vector is scaled to the whole range, which a cosine does not see."""

    graph = ("cos", "i8")
    rescored = 10

    def encode(self, vectors: Floats) -> Codes:
        return np.asarray(np.rint(vectors * (127 / np.abs(vectors).max(axis=1, keepdims=True))), np.int8)

    def in_graph(self, codes: Codes) -> Codes:
        return codes

    def estimate(self, query: Floats, codes: Codes) -> Floats:
        return 1 - _measure(self.encode(query[None])[0], codes, "angular")


class RaBitQ(Half):
    """One bit a dimension (Gao and Long, 2024), and two numbers a vector.

    A vector's offset r from the centre is turned by a random rotation, and only its signs s are kept. For any
    rotated y, <s, y> * |r|^2 / <s, r> estimates <r, y> without bias. The two numbers are that factor and
    <r, centre>.
    """

    graph = ("hamming", "b1")
    rescored = 90
    widened = 4
    learns = True

    def __init__(self, width: int, state: State) -> None:
        if not state:
            rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((width, width)))[0]
            state = {"rotation": rotation.astype(np.float32), "centre": np.zeros(width, np.float32)}
        super().__init__(width, state)

    def learn(self, sample: Floats) -> State:
        return {**self.state, "centre": sample.mean(axis=0)}

    def encode(self, vectors: Floats) -> Codes:
        offsets = vectors - self.state["centre"]
        turned = offsets @ self.state["rotation"]
        factors = np.square(turned).sum(axis=1) / np.maximum(np.abs(turned).sum(axis=1), 1e-9)
        numbers = np.stack([factors, offsets @ self.state["centre"]], axis=1).astype("<f2")
        return np.hstack([np.packbits(turned > 0, axis=1), numbers.view(np.uint8)])

    def in_graph(self, codes: Codes) -> Codes:
        return np.ascontiguousarray(codes[:, :-4])

    def estimate(self, query: Floats, codes: Codes) -> Floats:
        centre = self.state["centre"]
        turned = (query - centre) @ self.state["rotation"]
        signs = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1) * np.float32(2) - 1
        by_byte = np.pad(turned, (0, -self.width % 8)).reshape(-1, 8) @ signs.T
        factors, along = np.ascontiguousarray(codes[:, -4:]).view("<f2").astype(np.float32).T
        return _looked_up(by_byte, codes[:, :-4]) * factors + along + query @ centre  # type: ignore[no-any-return]


class Product(Half):
    """Product quantisation by nanopq: a byte for every eight dimensions. It is `Half` until it has learned."""

    graph = None
    rescored = 200
    learns = True

    def __init__(self, width: int, state: State) -> None:
        super().__init__(width, state)
        try:
            import nanopq
        except ImportError:
            raise Unavailable(
                "`compression: pq` needs an extra. In kgraph's clone, pip install '.[pq]'."
            ) from None
        step = next(step for step in (8, 6, 5, 4, 3, 2, 1) if width % step == 0)
        self._quantiser = nanopq.PQ(M=width // step, Ks=256, verbose=False)
        self._quantiser.codewords, self._quantiser.Ds = state.get("codewords"), step

    def learn(self, sample: Floats) -> State:
        quantiser = Product(self.width, {})._quantiser
        # Equal vectors leave clusters empty, which wastes a code and harms nothing.
        warnings.filterwarnings("ignore", "One of the clusters is empty")
        return {"codewords": quantiser.fit(sample, iter=8).codewords}

    def encode(self, vectors: Floats) -> Codes:
        return self._quantiser.encode(vectors) if self.state else super().encode(vectors)

    def estimate(self, query: Floats, codes: Codes) -> Floats:
        if not self.state:
            return super().estimate(query, codes)
        codewords = self.state["codewords"]
        return _looked_up(np.einsum("mkd,md->mk", codewords, query.reshape(len(codewords), -1)), codes)


def _looked_up(tables: Floats, codes: Codes) -> Floats:
    """For each row of bytes, the sum of what each byte selects in its own table."""
    flat, offsets = tables.ravel(), np.arange(len(tables)) * 256
    ones, total = np.ones(len(tables), np.float32), np.zeros(len(codes), np.float32)
    for start in range(0, len(codes), 1_024):
        total[start : start + 1_024] = flat.take(codes[start : start + 1_024] + offsets) @ ones
    return total


METHODS: dict[str, type[Half]] = {"f16": Half, "i8": Byte, "rabitq": RaBitQ, "pq": Product}
