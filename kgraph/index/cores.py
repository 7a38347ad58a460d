"""How much of the machine background work may take, and spreading work over that."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
MOST_THREADS = 4


def usable_cpus() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def background_threads(cores: int) -> int:
    """One core is left to the user, unless it is the only one."""
    return max(1, min(MOST_THREADS, cores - 1))


def map_on_threads(work: Callable[[T], R], items: Sequence[T], threads: int) -> list[R]:
    """This thread counts as one. A `ThreadPoolExecutor` would refuse work once a program's main thread has ended."""
    results: list[Future[R]] = [Future() for _ in items]
    waiting: SimpleQueue[tuple[T, Future[R]]] = SimpleQueue()
    for pair in zip(items, results, strict=True):
        waiting.put(pair)

    def serve() -> None:
        while True:
            try:
                item, result = waiting.get_nowait()
            except Empty:
                return
            try:
                result.set_result(work(item))
            except Exception as error:  # noqa: BLE001 (`result` raises it in the caller's thread)
                result.set_exception(error)

    others = [threading.Thread(target=serve, name="kgraph-model", daemon=True) for _ in range(threads - 1)]
    for thread in others:
        thread.start()
    serve()
    for thread in others:
        thread.join()
    return [result.result() for result in results]
