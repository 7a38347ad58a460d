"""The files of a view, which are believed only if they match the checksums that they were saved with."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kgraph.calls import log
from kgraph.errors import Error
from kgraph.store import files

_MARK = "saved.json"
#: Files of this size are copied while they are saved, so that a kill just then costs no rebuild.
_SPARE_BYTES = 32 << 20


def _state(path: Path) -> tuple[int, int]:
    try:
        status = path.stat()
    except FileNotFoundError:
        return 0, 0
    return status.st_size, status.st_mtime_ns


class ViewFiles:
    """Files that were written under another `signature` (the view's layout and settings) are not opened.

    `fingerprint` tells this journal's change of some number from any other journal's.
    """

    def __init__(self, folder: Path, signature: str, fingerprint: Callable[[int], str | None]) -> None:
        self.folder, self._signature, self._fingerprint = folder, signature, fingerprint
        self._spare, self.draft = folder.with_suffix(".spare"), folder.with_suffix(".draft")
        #: The position that was saved, how long saving took, and the files' sizes and times after it.
        self.position: int | None = None
        self.seconds = 0.0
        self._saved: dict[Path, tuple[int, int]] = {}

    def open(self) -> int | None:
        """The position that the files were saved at. Else None, and the folder is left empty."""
        if not self._check() and self._spare.is_dir():
            shutil.rmtree(self.folder, ignore_errors=True)
            self._spare.rename(self.folder)
            self._check()
        if self.position is None:
            self.remove()
            self.folder.parent.mkdir(0o700, exist_ok=True)
            self.folder.mkdir(0o700)
        for scratch in set(self.folder.iterdir()) - {*self._saved, self.folder / _MARK}:
            scratch.unlink()
        self._remove_spare()
        return self.position

    def _facts(self, paths: list[Path], position: int) -> dict[str, object]:
        change, sums = self._fingerprint(position), files.checksums(paths)
        return {"signature": self._signature, "position": position, "change": change, "files": sums}

    def _check(self) -> bool:
        mark, self.position, self._saved = files.read_mark(self.folder / _MARK), None, {}
        position, names, seconds = mark.get("position"), mark.get("files"), mark.pop("seconds", None)
        if isinstance(position, int) and isinstance(names, dict) and isinstance(seconds, float):
            paths = [path for path in self.folder.iterdir() if path.name in names]
            if mark == self._facts(paths, position):
                self.position, self.seconds = position, seconds
                self._saved = {path: _state(path) for path in paths}
        return self.position is not None

    @property
    def altered(self) -> bool:
        return any(_state(path) != state for path, state in self._saved.items())

    @contextmanager
    def spared(self) -> Iterator[None]:
        """Keep a copy of what was saved, for as long as it is being overwritten."""
        try:
            if sum(size for size, _ in self._saved.values()) >= _SPARE_BYTES and not self.altered:
                self._spare.mkdir(0o700)
                for path in (*self._saved, self.folder / _MARK):
                    shutil.copy(path, self._spare)
        except OSError as error:
            log.info("A view is saved without a spare copy: %s", error)
            self._remove_spare()
        try:
            yield
        finally:
            self._remove_spare()

    def mark(self, position: int, seconds: float) -> None:
        """Vouch for the files as they are now."""
        try:
            paths = [path for path in self.folder.iterdir() if path.name != _MARK and path.stat().st_size]
            states = {path: _state(path) for path in paths}
            if (position, states) != (self.position, self._saved):
                self.position, self.seconds, self._saved = position, seconds, states
                for path in paths:
                    path.chmod(0o600)
                files.write_mark(self.folder / _MARK, self._facts(paths, position) | {"seconds": seconds})
        except (OSError, Error) as error:
            self.position = None
            log.info("A view will be rebuilt when it is next opened: %s", error)

    def adopt_draft(self) -> None:
        self.remove()
        self.draft.rename(self.folder)

    def remove_draft(self) -> None:
        if self.draft.exists():
            shutil.rmtree(self.draft, ignore_errors=True)

    def _remove_spare(self) -> None:
        if self._spare.exists():
            shutil.rmtree(self._spare, ignore_errors=True)

    def remove(self) -> None:
        self.position, self.seconds, self._saved = None, 0.0, {}
        self._remove_spare()
        shutil.rmtree(self.folder, ignore_errors=True)
