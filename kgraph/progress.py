"""Progress reports as bars on standard error."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Bars:
    """One bar at a time. Work that ends within half a second shows none."""

    def __init__(self) -> None:
        self._label: str | None = None
        self._bar: Any = None

    def show(self, label: str, done: int, total: int | None, unit: str) -> None:
        if label != self._label:
            from tqdm import tqdm

            self.close()
            self._label = label
            pause = 0.1 if sys.stderr.isatty() else 2  # A log keeps every redrawing.
            self._bar = tqdm(
                desc=label,
                total=total,
                unit=unit,
                unit_scale=unit == "B",
                delay=0.5,
                leave=False,
                mininterval=pause,
            )
        self._bar.total = total
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._label = self._bar = None
