"""The readers, by format, and how to tell which one a source needs.

A reader is a function from a `Source` to `Batch`es. It knows nothing of the store, and loads when first used.
"""

import codecs
import dataclasses
import importlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kgraph import calls
from kgraph.bulk import uncollected
from kgraph.errors import InvalidInput
from kgraph.ingest.readers.source import (
    Source,
    label,
    markdown_files,
    printable,
    reading,
    shared_files,
    unpacked,
)
from kgraph.ingest.records import DOCUMENTS, Batch, is_document, is_markdown

_HERE = "kgraph.ingest.readers"
READERS = {
    "jsonl": f"{_HERE}.json_file:read_lines",
    "json": f"{_HERE}.json_file:read_list",
    "csv": f"{_HERE}.csv_file:read",
    "xlsx": f"{_HERE}.workbook:read",
    "parquet": f"{_HERE}.parquet:read",
    "graphml": f"{_HERE}.graphml:read",
    "adr": f"{_HERE}.decisions:read",
    "git": f"{_HERE}.git:read",
    "markdown": f"{_HERE}.notes:read",
    "claude": f"{_HERE}.claude:read",
    "ruflo": f"{_HERE}.ruflo:read",
    "mcp-memory": f"{_HERE}.mcp_memory:read",
    "transcript": f"{_HERE}.transcripts:read",
    "dataframe": f"{_HERE}.objects:read_frame",
    "networkx": f"{_HERE}.objects:read_networkx",
    "rows": f"{_HERE}.objects:read_rows",
}
_WITH_COLUMNS = {"jsonl", "json", "csv", "xlsx", "parquet", "graphml", "dataframe", "networkx", "rows"}
_FOR_OBJECTS = ("dataframe", "networkx", "rows")
FILE_FORMATS = [name for name in READERS if name not in _FOR_OBJECTS]
_OTHER_NAMES = {
    "ndjson": "jsonl",
    "tsv": "csv",
    "excel": "xlsx",
    "md": "markdown",
    "notes": "markdown",
    "decisions": "adr",
    "swarm": "ruflo",
    "mcp": "mcp-memory",
    "claude-memory": "claude",
    "auto-memory": "claude",
    "transcripts": "transcript",
}
_TRANSCRIPT = (
    rb'(?m)^\{(?:[^\n]*"(?:leafUuid|isSnapshotUpdate)"\s*:'
    rb'|(?=[^\n]*"sessionId"\s*:)(?=[^\n]*"message"\s*:\s*\{)[^\n]*"type"\s*:\s*"(?:user|assistant)")'
)
#: Its first object is an entity or a relation, which may lie in an array, or in `entities` or `relations`.
_IN_OBJECT = rb'(?:[^"{}]|"(?:[^"\\]|\\.)*+")*?'
_MCP_MEMORY = (
    rb'\A(?:\[\s*|\{%b"(?:entities|relations)"\s*:\s*\[\s*)?\{' % _IN_OBJECT
    + rb'(?=%b"(?:name|from)"\s*:)%b"(?:observations"\s*:\s*\[|relationType"\s*:)' % (_IN_OBJECT, _IN_OBJECT)
)
#: What the start of a file gives away, whatever it is named. The first that matches counts.
_SIGNATURES = [
    (rb"\APAR1[\x00-\x1f]", "parquet"),
    (rb"\A(SQLite format 3\x00|RFE1)", "ruflo"),
    (rb'"schema"\s*:\s*"ruflo-memory-export/|"hasEmbedding"\s*:', "ruflo"),
    (rb'\A\{[^\[]*"format"\s*:\s*"kgraph', "export"),
    (_MCP_MEMORY, "mcp-memory"),
    (_TRANSCRIPT, "transcript"),
    (rb"(?s)\A<.*<graphml\b", "graphml"),
    (rb"\A(\{[^\n]*\}[ \t\r]*\n\s*\{|\[[^\n]*\][ \t\r]*\n\s*\[)", "jsonl"),
    (rb"\A(\[\s*[\[{\]]|\{\s*\n)", "json"),
]
_SUFFIXES = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json", ".graphml": "graphml"}
_SUFFIXES |= dict.fromkeys((".csv", ".tsv", ".tab"), "csv")
_SUFFIXES |= {".xlsx": "xlsx", ".xlsm": "xlsx", ".parquet": "parquet"}
_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
_ARCHIVES = (".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z")
_PEEK = 64 << 10


@uncollected()
def read(source: Source, format: str | None) -> list[Batch]:
    if _is_paths(source.data):
        return [
            batch for each in source.data for batch in read(dataclasses.replace(source, data=each), format)
        ]
    if source.all_projects:
        format = format or "claude"
    name = _known(format) if format else None
    if isinstance(source.data, str | os.PathLike):
        source = dataclasses.replace(source, data=existing(source.data))
    if not name:
        name, source = detect(source.data, bool(source.columns)), dataclasses.replace(source, detected=True)
        if name == "tables":
            batches = read(dataclasses.replace(source, data=_tables_in(source.path)), None)
            return sorted(batches, key=lambda batch: not batch.has_memories)
        if name == "adr" and source.was_read("markdown", "notes"):
            name = "markdown"  # That reader finds the records too, and takes back the notes that they were.
    if source.columns and name not in _WITH_COLUMNS:
        raise InvalidInput(f"columns: the format {name} has no columns to map.")
    if source.all_projects and name != "claude":
        raise InvalidInput(f"all_projects: this is for Claude Code's auto-memory, not for {name}.")
    module, function = READERS[name].split(":")
    reader: Callable[[Source], list[Batch]] = getattr(importlib.import_module(module), function)
    return reader(source)


def _is_paths(data: Any) -> bool:
    is_list = isinstance(data, list | tuple) and bool(data)
    return is_list and all(isinstance(each, str | os.PathLike) for each in data)


def _known(format: str) -> str:
    name = format.strip().lower().replace("_", "-")
    name = _OTHER_NAMES.get(name, name)
    if name not in READERS:
        raise InvalidInput(f"format: there is no format {format!r}. Choose from {', '.join(FILE_FORMATS)}.")
    return name


def existing(name: str | os.PathLike[str]) -> Path:
    typed = os.fspath(name)
    path = Path(os.path.expanduser(typed))
    if not typed or not os.path.exists(path):
        raise InvalidInput(f"There is no file or folder {printable(typed[:300])!r}.")
    if not (path.is_file() or path.is_dir()):
        raise InvalidInput(f"{printable(typed)} is a pipe or a device. Save what it gives to a file first.")
    return path.resolve()


def detect(data: Any, has_columns: bool = False) -> str:
    if hasattr(data, "itertuples"):
        return "dataframe"
    if not isinstance(data, Path):
        return "networkx" if hasattr(data, "is_multigraph") else "rows"
    with reading(data):
        name = _detect_folder(data) if data.is_dir() else _detect_file(data, has_columns)
    if name == "export":
        raise InvalidInput(
            f"{label(data)} is a kgraph export. Restore it with `kgraph memory import --input`."
        )
    if name in (None, "markdown") and data.is_dir() and (tables := _tables_in(data)):
        if name is None and not any(
            _suffix(file) == ".json" for file in tables
        ):  # That may be any program's.
            return "tables"
        advice = f"Tables in this folder, such as {printable(tables[0].name)}, are not read. Ingest each by its name."
        if name is None:
            raise InvalidInput(f"{label(data)}: {advice}")
        calls.notice("tables-left", advice)
    if name is None:
        raise InvalidInput(
            f"{label(data)} is of no kind that kgraph reads. If it is one of {', '.join(FILE_FORMATS)}, "
            "say which with --as."
        )
    return name


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _tables_in(folder: Path) -> list[Path]:
    """Without the lock file that Excel keeps beside a workbook while it is open."""
    files = (file for file in folder.glob("*.*") if not file.name.startswith((".", "~$")))
    return sorted(file for file in files if _suffix(file) in _SUFFIXES and file.is_file())


def _detect_file(path: Path, has_columns: bool) -> str | None:
    if is_document(path):
        return _detect_markdown(path)
    with unpacked(path) as file:
        start = file.read(_PEEK).removeprefix(codecs.BOM_UTF8).lstrip()
    suffix = _suffix(path)
    if suffix in _OTHER_WORKBOOKS:
        raise InvalidInput(
            f"{label(path)} is a kind of workbook that is not read. Save it as .xlsx or as CSV UTF-8."
        )
    if suffix in _ARCHIVES or start.startswith(b"\x1f\x8b"):
        raise InvalidInput(
            f"{label(path)} is an archive. Unpack it first; only a file that ends in .gz is unpacked for you."
        )
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InvalidInput(
            f"{label(path)} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, as CSV UTF-8)."
        )
    if not start and path.stat().st_size < _PEEK:
        raise InvalidInput(f"{label(path)} is empty.")
    signed = next((name for pattern, name in _SIGNATURES if re.search(pattern, start)), None)
    if name := signed or _SUFFIXES.get(suffix):
        return name
    if start.startswith(b"{"):
        return "jsonl"
    has_header = re.search(rb"(?im)^(?=.*[,;|\t])(?=.*\b(key|source)\b).*\b(value|target)\b", start[:1000])
    return "csv" if has_columns or has_header else None


def _detect_folder(path: Path) -> str | None:
    if (path / ".git").exists() or ((path / "HEAD").is_file() and (path / "objects").is_dir()):
        return "git"
    if (path / "memory.db").is_file() or (path / "agentdb-memory.db").is_file():
        return "ruflo"
    if "MEMORY.md" in os.listdir(path) or (path.name == "memory" and path.parent.parent.name == "projects"):
        return "claude"
    for name in sorted(filter(Path.is_file, path.glob("*.jsonl")))[:3]:
        with name.open("rb") as file:
            if re.search(_TRANSCRIPT, file.read(_PEEK)):
                return "transcript"
    return _detect_markdown(path)


def _detect_markdown(path: Path) -> str | None:
    from kgraph.ingest.readers.decisions import among, are_records

    files = shared_files(path, DOCUMENTS)
    if are_records(path, files):
        return "adr"
    has_notes = any(map(is_markdown, markdown_files(path)))
    return "markdown" if has_notes or (path.is_dir() and among(files)) else None
