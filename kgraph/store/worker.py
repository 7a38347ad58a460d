"""Background threads, and ending them before the interpreter does.

A daemon thread that comes back from C++ while Python shuts down aborts the whole process.
"""

import atexit
import contextlib
import threading
import time
import weakref
from collections.abc import Callable, Iterator

from kgraph.calls import log
from kgraph.errors import Unavailable

_workers: "weakref.WeakSet[Worker]" = weakref.WeakSet()
_busy: list[threading.Thread] = []
_exiting = threading.Event()


@contextlib.contextmanager
def delaying_exit() -> Iterator[None]:
    """For native code on any thread: the process waits for it to end, and starts no more once it is exiting."""
    thread = threading.current_thread()
    _busy.append(thread)
    try:
        if _exiting.is_set() and thread.daemon:
            raise Unavailable("The process is exiting.")
        yield
    finally:
        _busy.remove(thread)


@atexit.register
def _finish() -> None:
    """Stores in folders have been closed by now, but not those in memory, nor the threads of their callers."""
    _exiting.set()
    for worker in list(_workers):
        worker.close()
    while any(thread.is_alive() for thread in _busy.copy()):  # After a fork, the parent's threads are not.
        time.sleep(0.01)


class Worker:
    """Runs `job` `delay` seconds after a `wake`, so that a burst of wakes is served once.

    Its thread begins at `start` or the first `wake`. With `every`, it also runs that often unasked.
    A job that fails is logged and runs again next time.
    """

    def __init__(
        self, name: str, job: Callable[[], object], *, delay: float = 0, every: float | None = None
    ) -> None:
        self._job, self._delay, self._every = job, delay, every
        self._woken, self._hurried = threading.Event(), threading.Event()
        #: Long jobs should return soon after this is set.
        self.stopping = threading.Event()
        #: What went wrong the last time, if anything.
        self.fault: str | None = None
        self._thread = threading.Thread(target=self._run, name=f"kgraph-{name}", daemon=True)
        self._starting = threading.Lock()

    @property
    def started(self) -> bool:
        return self._thread.ident is not None

    def start(self) -> None:
        with self._starting:
            if not self.started and not self.stopping.is_set():
                self._thread.start()
                _workers.add(self)

    def wake(self, *, at_once: bool = False) -> None:
        if at_once:
            self._hurried.set()
        self._woken.set()
        if not self.started:
            self.start()

    def _run(self) -> None:
        while True:
            self._woken.wait(self._every)
            self._hurried.wait(self._delay)
            self._woken.clear()
            self._hurried.clear()
            try:
                if not self.stopping.is_set():
                    self._job()
                self.fault = None
            except Exception as error:  # noqa: BLE001 (nobody is waiting to be told; `doctor` shows it)
                fault, self.fault = self.fault, f"{type(error).__name__}: {error}"[:300]
                if fault != self.fault:
                    # Only the type is logged: a message may quote text that an encrypted store keeps off the disk.
                    log.warning(
                        "%s failed with %s; see `kgraph doctor`", self._thread.name, type(error).__name__
                    )
            if self.stopping.is_set():
                return

    def close(self) -> None:
        with self._starting:
            self.stopping.set()
        self._woken.set()
        self._hurried.set()
        if self.started and self._thread is not threading.current_thread():
            self._thread.join()
