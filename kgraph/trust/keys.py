"""Witnesses' key files, and the list of the keys that a store trusts."""

import os
import re
from datetime import datetime
from pathlib import Path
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

    key, public_path = Ed25519PrivateKey.generate(), Path(f"{os.fspath(path)}.pub")
    if taken := next((each for each in (path, public_path) if os.path.lexists(each)), None):
        raise Conflict(f"{taken} exists, and a key is never overwritten. Choose another file.")
    try:
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.PKCS8, forms.NoEncryption()))
        public_path.write_bytes(
            key.public_key().public_bytes(forms.Encoding.PEM, forms.PublicFormat.SubjectPublicKeyInfo)
        )
    except OSError as error:
        raise InvalidInput(f"Cannot write {error.filename}: {error.strerror}. Choose another file.") from None
    raw = key.public_key().public_bytes_raw()
    return Witness(witness_id(raw), raw.hex())


def private_key_in(path: str | os.PathLike[str]) -> "Ed25519PrivateKey":
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    try:
        if isinstance(key := load_pem_private_key(Path(path).read_bytes(), None), Ed25519PrivateKey):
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

    if _HEX_KEY.fullmatch(text := public_key.strip()):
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
