"""What glibc's allocator has to be told. With another C library, these do nothing."""

import ctypes
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_libc = ctypes.CDLL(None)
#: With this setting, new memory is filled with the complement of the given byte.
_M_PERTURB = -6
_lock = threading.Lock()
_zeroing = 0


def release_memory() -> None:
    """Give back what bulk work has freed. glibc would keep gigabytes of it for the threads that had it."""
    if trim := getattr(_libc, "malloc_trim", None):
        trim(0)


def _count_zeroing(change: int) -> None:
    global _zeroing
    with _lock:
        _zeroing += change
        if mallopt := getattr(_libc, "mallopt", None):
            mallopt(_M_PERTURB, 0xFF if _zeroing else int(os.environ.get("MALLOC_PERTURB_") or 0))


@contextmanager
def zeroed_memory() -> Iterator[None]:
    """Meanwhile, memory that any thread allocates holds zeros, and not what was there before."""
    _count_zeroing(1)
    try:
        yield
    finally:
        _count_zeroing(-1)
