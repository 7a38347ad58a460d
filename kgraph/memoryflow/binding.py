"""Keeping a version beside the content it names, so that a later read can say what it saw."""

import sqlite3
from collections.abc import Mapping
from typing import Any, NamedTuple

from .digests import digest

_KEYS = ("memoryflow_entry_id", "memoryflow_update_id", "memoryflow_content_digest")
_TABLE = """
    CREATE TABLE IF NOT EXISTS memoryflow_versions (
        table_name TEXT NOT NULL COLLATE NOCASE, row_key NOT NULL,
        entry_id TEXT NOT NULL, update_id TEXT NOT NULL, content_digest TEXT NOT NULL,
        PRIMARY KEY (table_name, row_key))"""


class Version(NamedTuple):
    """One version of one entry."""

    entry_id: str
    update_id: str
    content_digest: str

    def holding(self, content: object) -> "Version":
        """This version with the digest of what was really found: an audit then sees undeclared edits."""
        return self._replace(content_digest=digest(content))


def bind_metadata(version: Version, metadata: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """A copy of a vector's metadata with the version in three flat string fields."""
    return {**(metadata or {}), **dict(zip(_KEYS, version, strict=True))}


def metadata_version(metadata: Mapping[str, Any] | None) -> Version | None:
    """The version that `bind_metadata` put there, if it did."""
    parts = [part for key in _KEYS if isinstance(part := (metadata or {}).get(key), str) and part]
    return Version(*parts) if len(parts) == len(_KEYS) else None


def bind_row(connection: sqlite3.Connection, table: str, key: str | int | bytes, version: Version) -> None:
    """Note a row's version in the table `memoryflow_versions`, as part of the caller's transaction."""
    connection.execute(_TABLE)
    connection.execute("REPLACE INTO memoryflow_versions VALUES (?, ?, ?, ?, ?)", (table, key, *version))


def row_version(connection: sqlite3.Connection, table: str, key: str | int | bytes) -> Version | None:
    """The version that `bind_row` last noted for a row, if any."""
    cursor = connection.cursor()
    cursor.row_factory = None
    if not cursor.execute("SELECT 1 FROM sqlite_master WHERE name = 'memoryflow_versions'").fetchall():
        return None
    rows = cursor.execute(
        "SELECT entry_id, update_id, content_digest FROM memoryflow_versions"
        " WHERE table_name = ? AND row_key = ?",
        (table, key),
    ).fetchall()
    return Version(*rows[0]) if rows else None
