"""A lock for many readers or one writer, which a Ctrl-C during the wait leaves in order."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class ReadWriteLock:
    """A thread that holds it may take it again, except to write while it reads. New readers wait for writers."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._readers: list[int] = []
        #: The first may write once the readers are gone.
        self._writers: list[int] = []

    def is_reader(self) -> bool:
        return threading.get_ident() in self._readers

    @contextmanager
    def reading(self) -> Iterator[None]:
        me = threading.get_ident()
        with self._changed:
            while self._writers and me not in self._readers and me != self._writers[0]:
                self._changed.wait()
            self._readers.append(me)
        try:
            yield
        finally:
            with self._changed:
                self._readers.remove(me)
                if self._writers:
                    self._changed.notify_all()

    @contextmanager
    def writing(self) -> Iterator[None]:
        me = threading.get_ident()
        if me in self._writers:
            yield
            return
        if me in self._readers:
            raise RuntimeError("A reader cannot become a writer.")
        try:
            with self._changed:
                self._writers.append(me)
                self._changed.wait_for(lambda: me == self._writers[0] and not self._readers)
            yield
        finally:
            with self._changed:
                if me in self._writers:
                    self._writers.remove(me)
                self._changed.notify_all()
