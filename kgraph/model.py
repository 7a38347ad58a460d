"""The records that every layer speaks in."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

import msgspec

from kgraph.errors import Unavailable
from kgraph.kinds import kind

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

T = TypeVar("T")
#: The default of a field that takes no room in a stored record, and is filled in before any caller sees it.
NOT_STORED: Any = msgspec.UNSET

DEFAULT_NAMESPACE = "default"
#: The route of whatever is kept in the store itself.
DURABLE = "durable"
DEFAULT_DECAY = 0.001
SECONDS_PER_DAY = 86_400
#: How far the time in an id may run ahead of the clock, in a write of millions of records.
_ID_DRIFT_SECONDS = 0.1
#: How long each tier keeps a memory, in seconds.
TIERS = {"working": 3_600, "episodic": 7 * SECONDS_PER_DAY, "semantic": None}
#: The `source` of an entity that exists only because some text names it.
MENTION = "mention"
#: The relation from a memory to the code that it is about.
ANCHORED = "anchored-to"
#: The namespaces of what kgraph learns by itself. Search passes over the second unless it is asked for.
LESSONS, EXPERIENCE = "learned-lessons", "learned-experience"
#: The namespace of the outcomes of tasks.
FEEDBACK = "feedback"
#: The topic of the notes that hold, for a memory or an edge, what each task's feedback did to it.
TRACK_RECORD = "track-record"
#: The topic of the notes that say when imports wrote. Each is named by such a time, and holds the requests.
IMPORT_RUN = "ingest.run"
#: The field of an edge's `metadata` with the id of the memory whose text states it.
STATED_IN = "stated_in"

#: The words of a `status` for what is in force, what was in force once, and what has not been adopted.
ADOPTED = ("accepted", "approved", "adopted", "active", "final", "implemented", "decided", "agreed")
RETIRED = ("superseded", "superceded", "deprecated", "obsolete", "replaced", "retired")
UNADOPTED = (
    *("proposed", "proposal", "draft", "wip", "rfc", "pending", "in review", "under review", "in discussion"),
    *("deferred", "postponed", "on hold", "stagnant"),
    *("rejected", "declined", "not accepted", "withdrawn", "abandoned", "cancelled", "canceled"),
)
_STATUS = re.compile(rf"[\W_]*({'|'.join(RETIRED + UNADOPTED)})(?![a-z])")
#: Also in force: a status that only names other records, as in "Amends 4" or "Partly superseded".
_IN_FORCE = re.compile(
    r"(?!.*\b(?:not|never|until|awaiting|needs|be)\b)"
    rf".*?\b(?:(?:{'|'.join(ADOPTED)}|done|completed?|current|in (?:force|use|effect))\b|supersed|amend|replac)"
)


class Formatters(NamedTuple):
    """The functions behind the methods of `Displayed`."""

    to_pandas: Callable[[Displayed], Any]
    to_networkx: Callable[[Displayed], Any]
    decay_curves: Callable[[Displayed, Time | None, Time | None], Any]
    draw: Callable[[Displayed, int], Any]
    timeline: Callable[[Displayed, int], Any]
    mimebundle: Callable[[Displayed], dict[str, Any]]


_registered: Formatters | None = None


def register_formatters(formatters: Formatters) -> None:
    """Called by the notebook package, which no record may import."""
    global _registered
    _registered = formatters


def _formatters() -> Formatters:
    if _registered is None:
        raise Unavailable("Results can be converted once this process has called kgraph.open().")
    return _registered


class Displayed:
    """Shows itself in a notebook and converts to the usual data tools (the `notebook` extra)."""

    __slots__ = ()

    def to_pandas(self) -> Any:
        """This result as a pandas DataFrame."""
        return _formatters().to_pandas(self)

    def to_networkx(self) -> Any:
        """The memories and edges of this result as a NetworkX MultiDiGraph."""
        return _formatters().to_networkx(self)

    def draw(self, limit: int = 32) -> Any:
        """A diagram of the memories and edges of this result.

        Args:
            limit: The most edges to draw, up to 200, and the most memories that have none.
        """
        return _formatters().draw(self, limit)

    def timeline(self, limit: int = 24) -> Any:
        """The memories, commits or occurrences of this result by date, as a picture.

        Args:
            limit: The most to list, up to 1,000. The axis above the list marks them all.
        """
        return _formatters().timeline(self, limit)

    def decay_curves(self, since: Time | None = None, until: Time | None = None) -> Any:
        """A chart of how the edges of this result fade, with `.to_pandas()` for its numbers.

        Args:
            since: Where the chart starts; by default at the earliest `last_reinforced`.
            until: Where it ends; by default two typical half-lives after the latest.
        """
        return _formatters().decay_curves(self, since, until)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        return _registered.mimebundle(self) if _registered else {}


class Record(msgspec.Struct, Displayed, frozen=True):
    """An immutable result. Its `Attributes` section also describes its fields in GraphQL."""


class Memory(Record, kw_only=True, frozen=True):
    """One node of the graph.

    Attributes:
        id: Names this memory for good; never reused.
        namespace: The group that the key is unique in.
        key: The name that the writer gave it.
        value: The text.
        kind: memory, pattern, decision, entity, task, observation or lesson.
        tags: Labels to filter by.
        metadata: Any other JSON data.
        source: Where it came from, such as a file and line.
        agent: Who wrote it.
        session: The conversation or run that it belongs to.
        tier: working (kept an hour), episodic (a week) or semantic (for good).
        confidence: How sure the writer was, from 0 to 1.
        occurred_at: When the thing happened; by default, when it was first stored.
        created_at: When it was first stored.
        updated_at: When this version was stored.
        expires_at: When it becomes invisible, if ever.
        version: How often the key has been stored; 0 for an entity that has only been linked to or mentioned.
        digest: The SHA-256 of the value.
        witness_id: The witness that signed it, if any.
        expired: Whether it has expired. A chain still shows its key, without its value.
        superseded_by: The key of the memory that now stands in its place, if any.
        status: Why it is not in force, such as `proposed` or `rejected`, if `metadata.status` says so. Of a commit,
            why it is not in your checkout: it starts with `unmerged` or `abandoned`, or is `not in this checkout`.
        stale: What happened to the code that it is about, with the commit, if your checkout has deleted or really
            changed that code since it was written.
        route: Where it is kept: `durable`, `session`, or the name of another store.
    """

    id: str
    namespace: str = DEFAULT_NAMESPACE
    key: str
    value: str = ""
    kind: str = "memory"
    tags: list[str] = []
    metadata: dict[str, Any] = {}
    source: str | None = None
    agent: str | None = None
    session: str | None = None
    tier: str = "semantic"
    confidence: float = 1.0
    occurred_at: datetime
    created_at: datetime
    updated_at: datetime
    expires_at: datetime | None = None
    version: int = 1
    digest: str
    witness_id: str | None = None
    # Worked out when read, never stored:
    expired: bool = False
    superseded_by: str | None = None
    status: str | None = None
    stale: str | None = None
    route: str = DURABLE

    def __hash__(self) -> int:
        return hash((self.id, self.version))


class Occurrence(Record, frozen=True, gc=False):
    """One time that an edge was seen.

    Attributes:
        occurred_at: When it happened.
        evidence: What shows it.
        dated: Whether the writer gave that time. If not, it is when the occurrence was recorded.
    """

    occurred_at: datetime
    evidence: str | None = None
    dated: bool = True


class Gap(Record, frozen=True, gc=False):
    """A time between two periods in which an edge holds.

    Attributes:
        start: When it ceased to hold.
        end: When it began to hold again.
    """

    start: datetime
    end: datetime


class Edge(Record, kw_only=True, frozen=True, eq=False):
    """A directed relation between two memories, whose strength fades with time.

    Attributes:
        id: Names this edge for good; never reused.
        source: The memory that it starts at.
        relation: What the source is to the target, such as `caused`.
        target: The memory that it ends at.
        confidence: How sure the writer was, from 0 to 1.
        decay: The rate at which strength fades, per day.
        last_reinforced: When it was last confirmed.
        valid_from: When it first began to hold; open if absent.
        valid_to: When it last ceased to hold; open if absent.
        gaps: The times between those two in which it did not hold, in order.
        witness_id: The witness that signed it, if any.
        evidence: What shows that it is true.
        metadata: Any other JSON data.
        strength: confidence * exp(-decay * days since last reinforced), at the time asked about.
        source_key: The key of the memory that it starts at.
        target_key: The key of the memory that it ends at.
        source_namespace: The namespace of the memory that it starts at.
        target_namespace: The namespace of the memory that it ends at.
        occurrence_count: How often it was seen.
        occurrences: The latest ten of those times, oldest first. The call `occurrences` lists them all.
    """

    id: str
    source: str
    relation: str
    target: str
    confidence: float = 1.0
    decay: float = DEFAULT_DECAY
    last_reinforced: datetime
    valid_from: datetime | None = None
    valid_to: datetime | None = None
    gaps: list[Gap] = []
    witness_id: str | None = None
    evidence: str | None = None
    metadata: dict[str, Any] = {}
    # Worked out when read, never stored, and no part of equality:
    strength: float = 0.0
    source_key: str = NOT_STORED
    target_key: str = NOT_STORED
    source_namespace: str = NOT_STORED
    target_namespace: str = NOT_STORED
    occurrence_count: int = NOT_STORED
    occurrences: list[Occurrence] = NOT_STORED

    def __eq__(self, other: object) -> bool:
        fields = msgspec.structs.astuple
        return isinstance(other, Edge) and fields(self)[:-7] == fields(other)[:-7]

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.id)


class Note(msgspec.Struct, kw_only=True, frozen=True):
    """Journalled state that is neither node nor edge, such as a signature or an importer's place.

    It is unique by topic and name, and is deleted along with any of the `memories` it is about.
    """

    id: str
    topic: str
    name: str
    data: Any = None
    memories: list[str] = []


class Reason(Record, frozen=True):
    """One part of a hit's score.

    Attributes:
        signal: What contributed, such as `keyword`, `vector` or `link`.
        score: How much it contributed.
        detail: The particulars, such as the key of the neighbour that lent it.
    """

    signal: str
    score: float
    detail: str | None = None


class Hit(Record, frozen=True, gc=False):
    """A memory with its place in a ranking.

    Attributes:
        memory: The memory found.
        score: What the ranking is sorted by, highest first.
        algorithm: What gave the score, such as `search` or `pagerank`.
        similarity: Similarity to the query, on the scale of the default model's cosine. None if the model cannot
            read the text.
        store: Which store it came from, where several were asked.
        reasons: The parts of the score.
        duplicates: The other memories found with the same text, as `namespace:key`.
    """

    memory: Memory
    score: float
    algorithm: str = "search"
    similarity: float | None = None
    store: str | None = None
    reasons: list[Reason] = []
    duplicates: list[str] = []


class Notice(Record, frozen=True):
    """Something that a call wants its caller to know beside the result.

    Attributes:
        code: Names the kind of notice for programs.
        text: The notice in words.
        count: How many things it is about, such as the results that a limit left out.
        warning: Whether the call did less than it usually does.
    """

    code: str
    text: str
    count: int | None = None
    warning: bool = False


class Results(list[T], Displayed):
    """A list of results. `notices` says what was left out, or why there are none."""

    def __init__(self, items: Iterable[T] = (), notices: Sequence[Notice] = ()) -> None:
        super().__init__(items)
        self.notices = list(notices)


class Embedder(Protocol):
    """Turns texts into vectors. `name` tells its vectors from those of any other model.

    It may also have `embed_queries(texts)`, if queries need a prefix of their own, and `fits(text)`, which says
    whether the model reads all of a text.
    """

    @property
    def name(self) -> str: ...

    @property
    def width(self) -> int: ...

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One row of unit length for each text."""


Stored = Memory | Edge | Note
#: An id, a key, `namespace:key`, or a memory that an earlier call returned.
Ref = str | Memory
#: A datetime, text such as `2026-03-01 14:30`, or Unix seconds. Without a zone it is UTC.
Time = datetime | str | float
#: Seconds, or text such as `90m` or `7d`.
Duration = timedelta | str | float
#: Several texts, or just one.
Texts = Sequence[str] | str
Refs = Sequence[Ref] | Ref


def from_plain(data: Any, kind: Any) -> Any:
    """A result from plain data. msgspec cannot tell a memory from an edge, but their ids do."""
    if kind == Memory | Edge:
        kind = Edge if data["id"].startswith("e") else Memory
    return msgspec.convert(data, kind)


def decayed(confidence: Any, decay: Any, days: Any, exp: Callable[[Any], Any] = math.exp) -> Any:
    """The decay formula. It takes numbers, or arrays with NumPy's `exp`."""
    elapsed = (days + abs(days)) / 2  # max(0, days), for both
    return confidence * exp(-decay * elapsed)


def strength(edge: Edge, at: datetime) -> float:
    days = (at - edge.last_reinforced).total_seconds() / SECONDS_PER_DAY
    return float(decayed(edge.confidence, edge.decay, days))


def own_occurrence(edge: Edge) -> Occurrence:
    """The occurrence of an edge that was seen once. cypher/*/incidents.cypher dates it in the same way."""
    made = (number(edge.id) >> 20) / 1000  # An id starts with the millisecond in which it was given.
    if edge.last_reinforced.timestamp() < made - _ID_DRIFT_SECONDS:
        return Occurrence(edge.last_reinforced, edge.evidence)
    if edge.valid_from:
        return Occurrence(edge.valid_from, edge.evidence)
    return Occurrence(edge.last_reinforced, edge.evidence, dated=False)


def show_edge(
    edge: Edge,
    at: datetime,
    source: tuple[str, str],
    target: tuple[str, str],
    seen: tuple[int, list[Occurrence]],
) -> Edge:
    """An edge as callers see it: with its strength at that time, and the namespace and key of each end.

    `seen` is the number of its stored occurrences, and the latest of them.
    """
    count, latest = seen
    return msgspec.structs.replace(
        edge,
        strength=strength(edge, at),
        source_namespace=source[0],
        source_key=source[1],
        target_namespace=target[0],
        target_key=target[1],
        occurrence_count=count or 1,
        occurrences=latest or [own_occurrence(edge)],
    )


def holds(edge: Edge, at: datetime) -> bool:
    """Whether `at` lies in [valid_from, valid_to), and in no gap."""
    if (edge.valid_from and at < edge.valid_from) or (edge.valid_to and edge.valid_to <= at):
        return False
    return not any(gap.start <= at < gap.end for gap in edge.gaps)


def bounds(edge: Edge) -> list[datetime]:
    """The times at which it begins or ceases to hold."""
    between = (time for gap in edge.gaps for time in (gap.start, gap.end))
    return [time for time in (edge.valid_from, *between, edge.valid_to) if time]


def has_expired(memory: Memory, at: datetime) -> bool:
    return memory.expires_at is not None and memory.expires_at <= at


def status_of(memory: Memory) -> str | None:
    """The words by which its `status` says that it is not in force."""
    stated = memory.metadata.get("status", memory.metadata.get("Status"))
    if not isinstance(stated, str) or not kind(memory.kind).adopted:
        return None
    text = stated[:100].lower().replace("_", " ").replace("-", " ")
    if known := _STATUS.match(text):
        return known[1]
    if kind(memory.kind).needs_approval and not _IN_FORCE.match(text):
        return " ".join(re.findall(r"[^\W\d]+(?:'t)?", text)[:3]) or None
    return None


def is_adopted(memory: Memory) -> bool:
    """Whether it is in force or once was, and so can supersede another."""
    return status_of(memory) in (None, *RETIRED)


def is_placeholder(memory: Memory) -> bool:
    """Whether it is an entity that was linked to or mentioned, and never stored."""
    return memory.version == 0


def is_mention(memory: Memory) -> bool:
    return memory.kind == "entity" and memory.source == MENTION


def is_history(memory: Memory) -> bool:
    """Whether it is a commit, an entry of a changelog, or a file, symbol or issue that was imported with them."""
    if is_placeholder(memory):
        return (memory.source or "").startswith("git:")
    if "changelog" in memory.tags and memory.key.startswith("changelog/"):
        return True
    return (
        "commit" in memory.tags and len(memory.key) in (40, 64) and not memory.key.strip("0123456789abcdef")
    )


def is_unproven(memory: Memory) -> bool:
    """Whether kgraph learned it by itself and cannot yet vouch for it, so that it is no fact for a prompt."""
    return memory.namespace == EXPERIENCE or (memory.namespace == LESSONS and "proven" not in memory.tags)


#: The pattern of a memory's or an edge's id.
RECORD_ID = "[me][0-7][0-9a-f]{15}"


def number(record_id: str) -> int:
    """An id as the INT64 that indexes and joins use. Later records have greater numbers."""
    return int(record_id[1:], 16)


def numbers_of(ids: Iterable[str]) -> list[int]:
    """`number` for many ids, in a third of the time."""
    digits = bytes.fromhex("".join([each[1:] for each in ids]))
    return list(struct.unpack(f">{len(digits) // 8}Q", digits))


def memory_id(n: int) -> str:
    return f"m{n:016x}"


def edge_id(n: int) -> str:
    return f"e{n:016x}"
