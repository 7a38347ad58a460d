"""Making very many records at once."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

#: Each call into SQLite, Arrow or the model gives up the GIL. By default, getting it back from busy work takes 5 ms.
SWITCH_SECONDS = 0.0005


@contextmanager
def uncollected() -> Iterator[None]:
    """Pause the cycle collector. Records form no cycles, and walking them again and again is a quarter of a load.

    Other threads also get their turns sooner meanwhile.
    """
    # Only whoever finds it running may pause it: another thread's pause could end between the look and the call.
    if enabled := gc.isenabled():
        gc.disable()
        interval = sys.getswitchinterval()
        sys.setswitchinterval(min(interval, SWITCH_SECONDS))
    try:
        yield
    finally:
        if enabled:
            sys.setswitchinterval(interval)
            gc.enable()
