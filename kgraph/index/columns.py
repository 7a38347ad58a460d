"""Arrays that grow at the end."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float32]
#: The rows in a block: 200 MB of the default vectors.
BLOCK = 1 << 18


class Columns:
    """Named arrays of one length. An array taken from here is valid until the next `extend`."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self._arrays = dict(arrays)
        self._length = len(next(iter(arrays.values())))

    @classmethod
    def of(cls, types: Mapping[str, str]) -> "Columns":
        return cls({name: np.zeros(0, kind) for name, kind in types.items()})

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._arrays[name][: self._length]

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: self[name] for name in self._arrays}

    def extend(self, count: int) -> int:
        """Add rows of zeros, and return the place of the first."""
        start, end = self._length, self._length + count
        for name, old in self._arrays.items():
            if end > len(old):
                self._arrays[name] = np.zeros((end + end // 2, *old.shape[1:]), old.dtype)
                self._arrays[name][:start] = old[:start]
        self._length = end
        return start


class Blocks:
    """A matrix that is too large to copy whole when it grows at the end."""

    def __init__(self, parts: Sequence[NDArray[Any]]) -> None:
        """From what `parts` gave, or from one empty matrix."""
        self._blocks = [Columns({"rows": part}) for part in parts]

    def append(self, rows: NDArray[Any]) -> None:
        while len(rows):
            if len(self._blocks[-1]) == BLOCK:
                self._blocks.append(Columns({"rows": rows[:0].copy()}))
            last = self._blocks[-1]
            count = min(len(rows), BLOCK - len(last))
            start = last.extend(count)
            last["rows"][start:], rows = rows[:count], rows[count:]

    def parts(self, start: int = 0) -> list[NDArray[Any]]:
        """The rows from `start` on, without copying them. They are valid until the next `append`."""
        return [block["rows"][max(0, start - n * BLOCK) :] for n, block in enumerate(self._blocks)]

    def take(self, places: Rows) -> NDArray[Any]:
        found = self._blocks[0]["rows"].take(places, axis=0, mode="clip")
        for n, block in enumerate(self._blocks[1:], 1):
            here = places // BLOCK == n
            found[here] = block["rows"].take(places[here] - n * BLOCK, axis=0)
        return found


def best(scores: NDArray[Any], count: int) -> Rows:
    """The places of the highest scores, highest first."""
    places = np.argpartition(-scores, count)[:count] if count < len(scores) else np.arange(len(scores))
    places.sort()
    return places[np.argsort(-scores[places], kind="stable")]
