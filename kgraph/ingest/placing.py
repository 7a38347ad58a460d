"""What placing the memories and the edges of one batch share: the counts, the ends and the source's ledger."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar

from msgspec.structs import replace

from kgraph import calls
from kgraph.errors import Ambiguous, Conflict, InvalidInput, NotFound, Refused
from kgraph.ingest.endpoints import Endpoints
from kgraph.ingest.import_history import row_name
from kgraph.ingest.records import Batch, EdgeRow, MemoryRow, Problem
from kgraph.ingest.sources import Mirror, Sources
from kgraph.memories import reconcile

Row = TypeVar("Row", bound=MemoryRow | EdgeRow)
BAD_ROW = (InvalidInput, Ambiguous, NotFound, Conflict, Refused)
_REPORT_EVERY = 2_000
_UNDATED = datetime.min.replace(tzinfo=UTC)


def stated(row: MemoryRow | EdgeRow, names: Sequence[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(row, name)) is not None}


def winners_first(
    rows: Sequence[Row], name: Callable[[Row], Hashable], date: Callable[[Row], datetime | None]
) -> list[Row]:
    """Of the rows that share a name, the latest counts, and then the last. The others follow, to be checked."""
    winners: dict[Hashable, Row] = {}
    losers: list[Row] = []
    for row in rows:
        each = name(row)
        first = winners.setdefault(each, row)
        if first is not row:
            loses = (date(row) or _UNDATED) < (date(first) or _UNDATED)
            losers.append(row if loses else first)
            winners[each] = first if loses else row
    return [*winners.values(), *reversed(losers)]


class Placing:
    def __init__(self, sources: Sources, batch: Batch) -> None:
        tx, batch = sources.tx, replace(batch)  # Keys may change, and a transaction may be run again.
        self.tx, self.batch, self.routine, self.removals = tx, batch, sources.routine, sources.removals
        self.memories: Counter[str] = Counter(unchanged=len(batch.known))
        self.edges: Counter[str] = Counter()
        self.passed_over: Counter[str] = Counter(batch.passed_over)
        self.problems = list(batch.problems)
        self.ends = Endpoints(tx, batch)
        self.mirror = Mirror(sources, batch, batch.survey) if batch.survey else None
        #: The source's ledger as the last import left it, and as this one leaves it.
        self.before = self.mirror.before.rows if self.mirror else {}
        self.rows = self.mirror.rows if self.mirror else {}
        self.remembers = batch.retracts != "nothing"
        self.placed_ids: set[str] = set()
        #: The keys whose rows were left out, with the reasons.
        self.absent: dict[str, str] = {}

    def each(self, rows: Sequence[Row], place: Callable[[Row], None], unit: str) -> None:
        for count, row in enumerate(rows, 1):
            try:
                place(row)
            except BAD_ROW as error:
                self.problems.append(Problem(row.place, str(error)))
            if (
                len(rows) > _REPORT_EVERY
                and not self.batch.is_paged
                and (count % _REPORT_EVERY == 0 or count == len(rows))
            ):
                calls.progress(f"Loading {unit}", count, len(rows))

    def hold(self, *name: str) -> str | None:
        """Keep a row in the ledger as it is, and give its id."""
        identity = self.before.get(row_name(*name)) if self.before else None
        if identity:
            self.rows[row_name(*name)] = identity
        return identity

    def is_purged(self, namespace: str | None, key: str) -> bool:
        namespace = namespace or self.batch.namespace
        return self.removals.is_purged(namespace, key) and not self.tx.find(namespace, key)

    def keep_feedback(self, row: MemoryRow | EdgeRow, record: reconcile.R) -> None:
        """A change of its own, so that the next import finds in the history what this one stated."""
        if row.confidence is not None and (tasks := reconcile.track_record(self.tx, record)):
            self.tx.put(reconcile.add_feedback(self.tx, record, {}, tasks))
