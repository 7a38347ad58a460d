"""Witnesses' key files, and the list of the keys that a store trusts."""

import os
import re
from contextlib import ExitStack
from datetime import datetime
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from kgraph.errors import Ambiguous, Conflict, InvalidInput, NotFound
from kgraph.memories import fields
from kgraph.model import Note, Record
from kgraph.store.store import Store
from kgraph.store.transaction import Transaction
from kgraph.store.witnesses import KEY, witness_id

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

_HEX_KEY = re.compile(r"[0-9a-fA-F]{64}")
_LARGEST_KEY_FILE = 1 << 16


class Witness(Record, frozen=True):
    """A key that signs.

    Attributes:
        id: The `witness_id` that what it signs carries: the start of the public key's SHA-256.
        public_key: The Ed25519 public key, as hex.
        name: What you call it.
        trusted_at: When it was put on the list of trusted keys.
        revoked_at: When it was revoked. From then on nothing that it ever signed counts.
    """

    id: str
    public_key: str
    name: str | None = None
    trusted_at: datetime | None = None
    revoked_at: datetime | None = None


def keygen(path: str | os.PathLike[str]) -> Witness:
    """Make a witness: an Ed25519 private key in `path`, which only you can read, and its public key in `path.pub`."""
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    key, name = Ed25519PrivateKey.generate(), os.path.expanduser(path)
    private = key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.PKCS8, forms.NoEncryption())
    public = key.public_key().public_bytes(forms.Encoding.PEM, forms.PublicFormat.SubjectPublicKeyInfo)
    with ExitStack() as undo:  # Both files or neither, since half a pair would block the next try.
        _create(name, private, 0o600, undo)
        _create(f"{name}.pub", public, 0o666, undo)
        undo.pop_all()
    raw = key.public_key().public_bytes_raw()
    return Witness(witness_id(raw), raw.hex())


def _create(name: str, data: bytes, mode: int, undo: ExitStack) -> None:
    try:
        with open(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            undo.callback(os.unlink, name)
            file.write(data)
    except FileExistsError:
        raise Conflict(f"{name} exists, and a key is never overwritten. Choose another file.") from None
    except OSError as error:
        raise InvalidInput(f"Cannot write {name}: {error.strerror}. Choose another file.") from None


def private_key_in(path: str | os.PathLike[str]) -> "Ed25519PrivateKey":
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    try:
        with open(os.path.expanduser(path), "rb") as file:
            key = load_pem_private_key(file.read(_LARGEST_KEY_FILE), None)
        if isinstance(key, Ed25519PrivateKey):
            return key
    except OSError as error:
        raise InvalidInput(f"private_key: cannot read {path}: {error.strerror}.") from None
    except (ValueError, TypeError, UnsupportedAlgorithm):
        pass
    raise InvalidInput(
        f"private_key: {path} is no unencrypted Ed25519 private key. Make one with `kgraph witness keygen`."
    )


def _raw(public_key: str) -> bytes:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
    from cryptography.hazmat.primitives.serialization import load_pem_public_key

    if _HEX_KEY.fullmatch(text := public_key.removeprefix("\ufeff").strip()):
        return bytes.fromhex(text)
    try:
        if isinstance(key := load_pem_public_key(text.encode()), Ed25519PublicKey):
            return key.public_bytes_raw()
    except (ValueError, UnsupportedAlgorithm):
        pass
    raise InvalidInput(
        "public_key: give an Ed25519 public key, as 64 hex digits or as the text of its .pub file."
    )


def _witness(note: Note) -> Witness:
    return msgspec.convert({"id": note.name, **note.data}, Witness)


def _put(tx: Transaction, witness: Witness) -> Witness:
    data = msgspec.to_builtins(witness)
    tx.put_note(KEY, data.pop("id"), data)
    return witness


def trust(tx: Transaction, public_key: str, *, name: str | None = None) -> Witness:
    """Put a key on the list of trusted witnesses. Trusting a revoked key again lifts the revocation.

    Args:
        public_key: The Ed25519 public key, as hex or as the text of its `.pub` file.
        name: What to call it.
    """
    raw = _raw(public_key)
    note = tx.note(KEY, witness_id(raw))
    known = _witness(note) if note else Witness(witness_id(raw), raw.hex())
    since = tx.now if known.revoked_at else known.trusted_at or tx.now
    return _put(
        tx,
        replace(known, name=fields.optional(name, "name") or known.name, trusted_at=since, revoked_at=None),
    )


def revoke(tx: Transaction, witness: str) -> Witness:
    """Withdraw trust from a witness. Nothing that it ever signed counts any more.

    Args:
        witness: Its id, its name or its public key.
    """
    named = [each for each in witnesses(tx.store) if witness in (each.id, each.name)]
    if len(named) > 1:
        raise Ambiguous(
            f"Several witnesses are called {witness!r}. Say which: {', '.join(each.id for each in named)}"
        )
    if not named and not (_HEX_KEY.fullmatch(witness.strip()) or "-----BEGIN" in witness):
        raise NotFound(
            f"There is no witness {witness[:80]!r} on the list. Give its id, its name or its public key."
        )
    known = named[0] if named else trust(tx.trial(), witness)
    return _put(tx, replace(known, revoked_at=known.revoked_at or tx.now))


def witnesses(store: Store) -> list[Witness]:
    """The keys that this store trusts or has revoked."""
    return [_witness(note) for note in store.catalog.notes(KEY)]
