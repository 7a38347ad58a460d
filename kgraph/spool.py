"""Holding more bytes than should be kept in memory, for the length of one piece of work."""

import contextlib
import os
import tempfile
from typing import IO, TYPE_CHECKING

import msgspec

from kgraph.errors import Unavailable

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

IN_MEMORY_BYTES = 32 << 20


def _cipher(key: bytes) -> "AESGCM":
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    return AESGCM(key)


class Piece(msgspec.Struct, frozen=True, omit_defaults=True):
    """Some bytes, or else where they are. Any process of this user can read them while their spool is open."""

    data: bytes = b""
    file: str = ""
    start: int = 0
    size: int = 0
    key: bytes = b""

    def read(self) -> bytes:
        if not self.file:
            return self.data
        try:
            with open(self.file, "rb") as file:
                sealed = os.pread(file.fileno(), self.size, self.start)
        except OSError as error:
            raise Unavailable(
                f"Cannot read the temporary file {self.file}: {error.strerror}. Nothing was stored. If the store's "
                "owner has another temporary folder, run `kgraph stop` and try again."
            ) from None
        return _cipher(self.key).decrypt(self.start.to_bytes(12), sealed, None)


class Spool:
    """What does not fit in memory goes to a temporary file, encrypted with a key that is never written down."""

    def __init__(self) -> None:
        self._held = 0
        self._key = os.urandom(32)
        self._file: IO[bytes] | None = None

    def put(self, data: bytes) -> Piece:
        self._held += len(data)
        if self._held <= IN_MEMORY_BYTES:
            return Piece(data)
        try:
            self._file = self._file or tempfile.NamedTemporaryFile(prefix="kgraph-")  # noqa: SIM115
            start = self._file.tell()
            size = self._file.write(_cipher(self._key).encrypt(start.to_bytes(12), data, None))
            self._file.flush()
        except OSError as error:
            raise Unavailable(
                f"Cannot write in the temporary folder {tempfile.gettempdir()}: {error.strerror}. Nothing was "
                "stored. Make room there, or set TMPDIR to another."
            ) from None
        return Piece(b"", self._file.name, start, size, self._key)

    def close(self) -> None:
        if self._file:
            with contextlib.suppress(OSError):  # After a full disk, closing tries the failed write again.
                self._file.close()
