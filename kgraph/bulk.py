"""Making very many records at once."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uncollected() -> Iterator[None]:
    """Pause the cycle collector. Records form no cycles, and walking them again and again is a quarter of a load."""
    # Only whoever finds it running may pause it: another thread's pause could end between the look and the call.
    if enabled := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
