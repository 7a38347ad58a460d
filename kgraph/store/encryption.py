"""The codec of an encrypted store: AES-256-GCM with a fresh nonce for each record."""

import base64
import binascii
import hmac
import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from kgraph.errors import Damaged, InvalidInput

_KEY_BYTES, _NONCE_BYTES = 32, 12


def _decoded(key: str, variable: str) -> bytes:
    text = key.strip()
    try:
        if len(text) == 2 * _KEY_BYTES:
            return bytes.fromhex(text)
        if len(raw := base64.b64decode(text.rstrip("=") + "=", altchars=b"-_", validate=True)) == _KEY_BYTES:
            return raw
    except (ValueError, binascii.Error):
        pass
    raise InvalidInput(
        f"{variable}: a key is 32 bytes, as hex or base64. Make one with `openssl rand -hex 32`."
    )


class Encrypted:
    """The user's key and the journal's own salt give one key to encrypt with, one to look up by, and a check."""

    def __init__(self, key: str, salt: str, variable: str = "KGRAPH_ENCRYPTION_KEY") -> None:
        derived = HKDF(SHA256(), 3 * _KEY_BYTES, salt.encode(), b"kgraph journal 1").derive(
            _decoded(key, variable)
        )
        self._cipher = AESGCM(derived[:_KEY_BYTES])
        self._lookup_key = derived[_KEY_BYTES : 2 * _KEY_BYTES]
        #: What a journal records, so that a wrong key is told from damage.
        self.meta = {"encryption": "aes-256-gcm", "salt": salt, "key_check": derived[2 * _KEY_BYTES :].hex()}

    def encode(self, data: bytes) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, data, None)

    def decode(self, data: bytes) -> bytes:
        try:
            return self._cipher.decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], None)
        except (InvalidTag, ValueError):
            raise Damaged("a record does not decrypt") from None

    def blind(self, text: str) -> bytes:
        return hmac.digest(self._lookup_key, text.encode(), "sha256")[:16]
