"""Opening the journal of an embedded store, and encrypting it or changing its key on the way if the settings ask."""

import hmac
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from kgraph import calls, wire
from kgraph.config import Settings
from kgraph.errors import Damaged, Refused
from kgraph.store import files, sqlite_journal, usage
from kgraph.store.chain import verify
from kgraph.store.changes import Block, Codec, Plain
from kgraph.store.journal import Journal
from kgraph.store.sqlite_journal import SqliteJournal

#: Holds a folder with a journal for each session.
SESSIONS = "sessions"
_ENCRYPTION = ("encryption", "salt", "key_check")


def open_embedded(folder: Path | None, settings: Settings) -> SqliteJournal:
    if folder is None:
        return SqliteJournal(None, Plain())
    path = folder / sqlite_journal.FILE_NAME
    if not path.exists():
        _check_unused(folder, path)
        sqlite_journal.create(path, _new_codec(settings)[1] if settings.encrypt_at_rest else {})
    meta = sqlite_journal.read_meta(path)
    codec, outdated = _codec(meta, settings)
    if outdated:
        _convert(folder, codec, meta, settings)
        codec = codec_for(sqlite_journal.read_meta(path), settings)
    return SqliteJournal(path, codec)


def _check_unused(folder: Path, journal: Path) -> None:
    if (folder / "views" / "catalog" / "catalog.db").exists() or journal.with_suffix(".closed").exists():
        raise Damaged(
            f"The journal {journal} is missing, though this store had one. Put it back from a backup, "
            f"or delete the folder {folder} to start an empty store."
        )
    if (folder / "views").exists():  # kgraph deletes whatever is in there whenever it sees fit.
        raise Refused(
            f"{folder} is no store, and has a `views` of its own. Choose a new folder, such as {folder / '.kgraph'}."
        )


def _new_codec(settings: Settings) -> tuple[Codec, dict[str, str]]:
    from kgraph.store.encryption import Encrypted

    if not settings.encryption_key:
        raise Refused(
            "encrypt_at_rest needs KGRAPH_ENCRYPTION_KEY. Make a key with `openssl rand -hex 32`, and keep it safe."
        )
    codec = Encrypted(settings.encryption_key, os.urandom(16).hex())
    return codec, codec.meta


def _codec(meta: Mapping[str, str], settings: Settings) -> tuple[Codec, bool]:
    """The codec that a journal was written with, and whether the settings ask for another."""
    if "encryption" not in meta:
        return Plain(), settings.encrypt_at_rest and bool(_new_codec(settings))
    from kgraph.store.encryption import Encrypted

    if not settings.encryption_key:
        raise Refused("This store is encrypted. Set KGRAPH_ENCRYPTION_KEY to its key.")
    keys = {
        "KGRAPH_ENCRYPTION_KEY": settings.encryption_key,
        "KGRAPH_PREVIOUS_ENCRYPTION_KEY": settings.previous_encryption_key,
    }
    for place, (variable, key) in enumerate(keys.items()):
        codec = key and Encrypted(key, meta.get("salt", ""), variable)
        if codec and hmac.compare_digest(
            codec.meta["key_check"].encode(), meta.get("key_check", "").encode()
        ):
            return codec, place > 0
    raise Refused(
        "KGRAPH_ENCRYPTION_KEY is not this store's key. Set the right one; or, to change the key, "
        "also set KGRAPH_PREVIOUS_ENCRYPTION_KEY to the one that it has now."
    )


def codec_for(meta: Mapping[str, str], settings: Settings) -> Codec:
    """The codec that a journal with these facts was written with."""
    return _codec(meta, settings)[0]


def is_encrypted(journal: Journal) -> bool:
    return not isinstance(journal.codec, Plain)


def admits(journal: Journal, settings: Settings) -> bool:
    """Whether a caller with these settings may use the open journal as it is. A wrong or missing key raises."""
    meta = {name: journal.meta(name) or "" for name in _ENCRYPTION} if is_encrypted(journal) else {}
    return not _codec(meta, settings)[1]


def _convert(folder: Path, old: Codec, meta: dict[str, str], settings: Settings) -> None:
    """Write the journal anew beside itself, and change over in one step. Until that step, a kill changes nothing."""
    path, fresh = folder / sqlite_journal.FILE_NAME, folder / "converted.db"
    new, facts = _new_codec(settings)
    files.remove_database(fresh)
    sqlite_journal.create(fresh, meta | facts)
    try:
        with closing(SqliteJournal(path, old)) as source, closing(SqliteJournal(fresh, new)) as target:
            target.append(_recoded(source, new), source.all_embeddings(), source.replies())
            if verify(target.blocks(), new) != source.head():
                raise sqlite_journal.damaged(path, "its encrypted copy came out different")
        for session in folder.glob(f"{SESSIONS}/*/{sqlite_journal.FILE_NAME}"):
            open_embedded(session.parent, replace(settings, encrypt_at_rest=True)).close()
        usage.recode(folder / usage.FILE_NAME, old, new, settings.usage_limit)
        for leftover in (folder / "views", *folder.glob(f"{wire.LOG_FILE}*")):
            shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink(missing_ok=True)
        files.rename_database(fresh, path)
    finally:
        files.remove_database(fresh)


def _recoded(source: SqliteJournal, new: Codec) -> Iterator[Block]:
    total = source.head().number
    for count, block in enumerate(source.blocks(), 1):
        if count % 5_000 == 0:
            calls.progress("Encrypting", block.number, total)
        yield block._replace(body=block.body and new.encode(source.codec.decode(block.body)))
