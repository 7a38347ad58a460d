"""Architecture decision records: one memory each, and the links by which they replace or amend each other."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from kgraph.errors import InvalidInput
from kgraph.ingest.readers import markdown
from kgraph.ingest.readers.decision_links import Claim, Shelf, claims, number_of
from kgraph.ingest.readers.markdown import LINK, Document
from kgraph.ingest.readers.source import Source, label, markdown_files, printable
from kgraph.ingest.records import Batch, EdgeRow, MemoryRow

NAMESPACE = "decisions"
_FOLDER = re.compile(r"(.*[-_ ])?(m?adrs?|decisions?|decision[-_ ]?(records|log))", re.I)
_NOT_A_RECORD = re.compile(r"[\W\d_]*((m?adr|decision|record)[\W\d_]*)*(template|index|readme)[\W\d_]*", re.I)
_LOOKS_LIKE_ONE = re.compile(
    rb"(?im)^#+ *(\d[^\w\n]*)?(decision( outcome)?|considered options|consequences) *\r?$"
)
_NEVER_ADOPTED = re.compile(r"rejected|withdrawn|abandoned", re.I)


def is_record(path: Path) -> bool:
    return number_of(path.stem) is not None and not _NOT_A_RECORD.fullmatch(path.stem)


def are_records(path: Path, files: Sequence[Path]) -> bool:
    """Whether a file, or a folder with these files, is decision records rather than notes."""
    numbered = [file for file in files if is_record(file)]
    if not numbered:
        return False
    if _FOLDER.fullmatch(path.name if path.is_dir() else path.parent.name):
        return True
    others = [file for file in files if not is_record(file) and not _NOT_A_RECORD.fullmatch(file.stem)]
    return not others and 2 * sum(map(_looks_like_one, numbered[:20])) > len(numbered[:20])


def _looks_like_one(path: Path) -> bool:
    with path.open("rb") as file:
        return path.name.lower().startswith("adr") or bool(_LOOKS_LIKE_ONE.search(file.read(64 << 10)))


def among(files: Sequence[Path]) -> list[Path]:
    """The decision records in a larger collection of Markdown files."""
    folders: dict[Path, list[Path]] = {}
    for file in files:
        folders.setdefault(file.parent, []).append(file)
    return [
        file
        for folder, inside in folders.items()
        if _FOLDER.fullmatch(folder.parent.name) or are_records(folder, inside)
        for file in inside
        if is_record(file)
    ]


def read(source: Source) -> list[Batch]:
    path = source.path
    files = [file for file in markdown_files(path) if is_record(file)]
    if not files:
        raise InvalidInput(
            f"{label(path)} holds no decision records, which are Markdown files with a number in the name, "
            "like 0001-use-postgres.md."
        )
    beside = [] if path.is_dir() else [file for file in sorted(path.parent.glob("*.md")) if is_record(file)]
    return [read_records(path, files, beside=beside)]


def read_records(root: Path, files: Sequence[Path], *, beside: Sequence[Path] = ()) -> Batch:
    """`beside` are records that may be linked to without being read."""
    batch = Batch(
        origin=label(root), format="adr", namespace=NAMESPACE, mirror=printable(str(root)), retracts="edges"
    )
    paths = list(dict.fromkeys([*files, *beside]))
    uses = Counter(file.stem for file in paths)
    keys = {
        file: printable(file.stem) if uses[file.stem] == 1 else label(file.with_suffix("")) for file in paths
    }
    shelf, rows, stated = Shelf(paths), {}, []
    for file in files:
        try:
            document = markdown.parse(file)
            rows[file] = _memory(document, keys[file])
        except InvalidInput as error:
            batch.refuse_file(label(file), error)
            continue
        status = _fact(document, "status") or ""
        stated += [
            claim
            for claim in claims(document, status, shelf)
            if not (claim.newer == file and _NEVER_ADOPTED.match(status))
        ]
    batch.memories = list(rows.values())
    for claim in _agreed(stated):
        dated = rows.get(claim.newer) or rows[claim.older]
        batch.edges.append(
            EdgeRow(
                place=claim.place,
                source=keys[claim.newer],
                relation="amends" if claim.partly else "supersedes",
                target=keys[claim.older],
                source_namespace=NAMESPACE,
                target_namespace=NAMESPACE,
                last_reinforced=dated.occurred_at,
                evidence=claim.evidence,
                optional=True,
            )
        )
    return batch


def _agreed(stated: list[Claim]) -> list[Claim]:
    """One claim for each pair. If either end says that the old record still stands in part, it does."""
    by_pair: dict[tuple[Path, Path], Claim] = {}
    for claim in sorted(stated, key=lambda claim: (claim.in_passing, not claim.partly)):
        by_pair.setdefault((claim.newer, claim.older), claim)
    return list(by_pair.values())


def _memory(document: Document, key: str) -> MemoryRow:
    facts = {
        "title": document.title,
        "status": _fact(document, "status"),
        "number": number_of(document.path.stem),
    }
    front = {name: value for name, value in document.front.items() if name not in ("tags", "date")}
    return MemoryRow(
        place=document.label,
        key=key,
        value=document.body,
        kind="decision",
        tags=document.tags,
        metadata={**front, **{name: value for name, value in facts.items() if value is not None}},
        occurred_at=markdown.date_of(document, _fact(document, "date")),
    )


def _fact(document: Document, name: str) -> str | None:
    """The status or the date: from front matter, a section of that name, or a line or bullet near the top."""
    if isinstance(value := document.front.get(name), str):
        return value
    for position, section in enumerate(document.sections):
        texts = [LINK.sub(r"\1", prose.text) for prose in section.prose]
        if texts and section.headings and section.headings[-1].lower().rstrip(":") == name:
            return " ".join(texts[0].split())
        for text in [*section.headings[-1:], *texts] if position < 3 else ():
            if line := re.search(rf"(?im)^(?:decision )?{name} ?: *(?!(?:status|date) *(?::|$))(\S.*)", text):
                return line[1].strip()
    return None
