"""What a reader hands to the loader: plain data, which may cross to another process.

A field that is None is one that the source says nothing about. A memory or an edge that exists keeps it.
"""

import hashlib
from datetime import datetime
from pathlib import PurePath
from typing import Any, Literal

import msgspec

from kgraph.ingest.report import TableReport
from kgraph.memories.entities import Links
from kgraph.model import DEFAULT_NAMESPACE, Gap
from kgraph.spool import Piece

#: The number of a line or row of the batch's origin, or any other place in words.
Place = int | str
#: The place of an entity that is the same for every repository: a tracker's ticket, or another project's issue.
ELSEWHERE = "git:elsewhere"
#: A namespace, or None for the batch's own, and a key.
Name = tuple[str | None, str]
MARKDOWN = (".md", ".markdown", ".mdx")
#: What a decision record may be written in.
DOCUMENTS = (*MARKDOWN, ".rst", ".adoc", ".asciidoc")


class MemoryRow(msgspec.Struct, kw_only=True, array_like=True, gc=False):
    """`source` defaults to the row's place, and `embedding` is little-endian float32."""

    place: Place
    key: str
    value: str
    namespace: str | None = None
    kind: str | None = None
    tags: list[str] | None = None
    metadata: dict[str, Any] | None = None
    source: str | None = None
    agent: str | None = None
    session: str | None = None
    tier: str | None = None
    confidence: float | None = None
    occurred_at: datetime | None = None
    expires_at: datetime | None = None
    ttl: float | None = None
    embedding: bytes | None = None
    links: Links | None = None

    def edge(self, source: str, relation: str, target: str, **fields: Any) -> "EdgeRow":
        """An edge that this row states, and that holds from its date."""
        fields |= {"place": self.place, "last_reinforced": self.occurred_at, "valid_from": self.occurred_at}
        return EdgeRow(source=source, relation=relation, target=target, **fields)


class EdgeRow(msgspec.Struct, kw_only=True, array_like=True, gc=False):
    """An end that names no memory becomes an entity, unless the edge is `optional`: then it is passed over.

    A row that `occurs` tells of one time that the edge was seen, as a line of a table of edges does. Any other is a
    standing statement, as in a document, whose evidence and date may be corrected.
    """

    place: Place
    source: str
    relation: str = "caused"
    target: str
    source_namespace: str | None = None
    target_namespace: str | None = None
    confidence: float | None = None
    decay: float | None = None
    last_reinforced: datetime | None = None
    valid_from: datetime | None = None
    valid_to: datetime | None = None
    gaps: list[Gap] | None = None
    evidence: str | None = None
    metadata: dict[str, Any] | None = None
    optional: bool = False
    occurs: bool = False
    #: Only until the whole table has shown whether its weights are confidences.
    weight: float | None = None


class Page(msgspec.Struct):
    """Some rows of a long table, as compressed columns. See `pages.py`."""

    rows: int
    fields: list[str]
    size: int
    piece: Piece


class Problem(msgspec.Struct, frozen=True):
    place: Place
    text: str


class Site(msgspec.Struct, omit_defaults=True):
    """Where a source lies. In a repository it has a path `inside`, and digests of some commits and of the origin."""

    path: str = ""
    inside: str | None = None
    marks: list[str] = []
    remote: str | None = None

    def overlaps(self, other: "Site") -> bool:
        """Whether they lie in one tree of folders, and not in two repositories."""
        if self.remote and other.remote and self.remote != other.remote:
            return False
        if self.marks and other.marks:
            return self.path == other.path
        one, two = (PurePath(site.path) for site in (self, other))
        one, two = (path.parent if is_document(path) else path for path in (one, two))
        return one.is_relative_to(two) or two.is_relative_to(one)


class Earlier(msgspec.Struct, kw_only=True):
    """A source that the store has a ledger of. Only one of the format and namespace asked about has its `files`.

    A repository has the commits that were not seen whole, or may not have been: for each, what was `unseen`, and
    how many files it was taken to have touched.
    """

    name: str
    site: Site
    is_alike: bool
    is_legacy: bool
    files: list[str]
    cursors: list[str]
    incomplete: dict[str, tuple[str | None, int]] = {}
    digest: str = ""


class Survey(msgspec.Struct, kw_only=True):
    """What a reader sees of its own source, and of the earlier ones.

    Attributes:
        name: What to call the source, if its keys have to be told from another's.
        related: The earlier sources that lie in the same repository, with their paths in it.
        gone: Those that are no longer where they were, and may have moved here.
        worktrees: Those that were last read in another checkout of the repository, which still exists.
        missing: The files read before that have been deleted or renamed.
        elsewhere: Those that are absent only because they are on another branch.
        digest: Of a source that is read again only when it has changed, a digest of its files.
    """

    site: Site
    name: str
    related: dict[str, str] = {}
    gone: list[str] = []
    worktrees: list[str] = []
    missing: set[str] = set()
    elsewhere: set[str] = set()
    digest: str = ""


def is_markdown(path: PurePath) -> bool:
    return path.suffix.lower() in MARKDOWN


def is_document(path: PurePath) -> bool:
    return path.suffix.lower() in DOCUMENTS


def concealed(path: str) -> str:
    """A site's path. A single document's name is its key, which must not outlive a purge, so it becomes a digest."""
    file = PurePath(path)
    if not is_document(file):
        return path
    return str(file.with_name(f"{hashlib.sha256(file.name.encode()).hexdigest()[:16]}.md"))


class Batch(msgspec.Struct, kw_only=True, omit_defaults=True):
    """Everything read from one file, folder or table.

    Attributes:
        origin: Names what was read, in messages and in each memory's `source`.
        format: The reader's name.
        namespace: Where rows go that name none.
        unit: What a numeric place counts.
        confined: Whether the ends of edges are looked for in that namespace alone.
        lenient: Whether an end that is a key in several namespaces becomes an entity here, not a problem.
        memory_pages: The memories of a long table, which then has none in `memories`.
        edge_pages: Likewise, its edges.
        problems: The rows that could not be read.
        passed_over: How many rows were left out on purpose, by reason.
        known: Keys that the reader did not read again, because the store has them.
        tool_calls: Of a transcript, what the agent did, in order. They are learned from, not loaded.
        renames: Old and new keys of entities, in the order in which they changed.
        revised: Commits that are read again. Their earlier edges to files go, unless the batch has them too.
        projects: The names that a repository has on its forge, such as `acme/shop`.
        deletions: Memories that the source marks as deleted.
        tables: How its columns were read.
        survey: Of a source whose rows are remembered from one import to the next.
        retracts: What goes when a mirrored source drops it. `untouched` spares what users edited or linked.
    """

    origin: str
    format: str
    namespace: str = DEFAULT_NAMESPACE
    unit: str = "line"
    confined: bool = False
    lenient: bool = False
    memories: list[MemoryRow] = []
    edges: list[EdgeRow] = []
    memory_pages: list[Page] = []
    edge_pages: list[Page] = []
    problems: list[Problem] = []
    passed_over: dict[str, int] = {}
    known: list[str] = []
    tool_calls: list[dict[str, Any]] = []
    renames: list[tuple[str, str]] = []
    revised: list[str] = []
    projects: list[str] = []
    deletions: list[Name] = []
    tables: list[TableReport] = []
    survey: Survey | None = None
    retracts: Literal["nothing", "edges", "untouched", "all"] = "nothing"

    @property
    def is_paged(self) -> bool:
        return bool(self.memory_pages or self.edge_pages)

    @property
    def has_memories(self) -> bool:
        return bool(self.memories or self.memory_pages)

    @property
    def rows(self) -> int:
        paged = sum(page.rows for page in (*self.memory_pages, *self.edge_pages))
        return len(self.memories) + len(self.edges) + paged

    def refuse(self, place: Place, fault: object) -> None:
        self.problems.append(Problem(place, str(fault)))

    def refuse_file(self, name: str, fault: object) -> None:
        self.refuse(name, str(fault).removeprefix(f"{name} "))

    def pass_over(self, reason: str) -> None:
        self.passed_over[reason] = self.passed_over.get(reason, 0) + 1

    def describe(self, place: Place) -> str:
        return place if isinstance(place, str) else f"{self.origin}, {self.unit} {place}"

    def source_of(self, place: Place) -> str:
        return place if isinstance(place, str) else f"{self.origin}:{place}"


def pack(batches: list[Batch]) -> bytes:
    """As dicts of JSON, a large import would take several times the memory on both sides."""
    return msgspec.msgpack.encode(batches)


def unpack(packed: bytes) -> list[Batch]:
    return msgspec.msgpack.decode(packed, type=list[Batch])
