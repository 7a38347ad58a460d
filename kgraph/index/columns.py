"""Arrays that grow at the end."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float32]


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


def best(scores: NDArray[Any], count: int) -> Rows:
    """The places of the highest scores, highest first."""
    places = np.argpartition(-scores, count)[:count] if count < len(scores) else np.arange(len(scores))
    places.sort()
    return places[np.argsort(-scores[places], kind="stable")]
