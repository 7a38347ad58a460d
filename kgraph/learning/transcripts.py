"""Learning from the tool calls of saved transcripts, as from those that hooks report."""

from collections import Counter

import msgspec

from kgraph import calls
from kgraph.index.indexes import Indexes
from kgraph.ingest.records import Batch, unpack
from kgraph.ingest.report import IngestCounts, IngestReport
from kgraph.learning import observed
from kgraph.learning.episodes import Trail
from kgraph.learning.events import ToolCall, distil
from kgraph.model import ANCHORED
from kgraph.store.catalog_filters import Filter


def learn(indexes: Indexes, packed: bytes) -> IngestReport:
    """Each lesson is a write of its own, and learning from a transcript again changes nothing.

    Args:
        packed: The batches that the transcript reader made.
    """
    store = indexes.store
    batches, last = unpack(packed), store.catalog.last_number
    outcomes: Counter[str] = Counter()
    for done, batch in enumerate(batches):
        if len(batches) > 10:
            calls.progress("Learning", done, len(batches))
        with calls.serving(calls.Call()):
            outcomes.update(_learn(indexes, batch))
    passed_over = sum((Counter(batch.passed_over) for batch in batches), Counter[str]())
    passed_over += Counter({"a fix that the gate refused": outcomes["refused"]})
    sessions = {batch.origin for batch in batches}
    ids = [memory.id for memory in store.catalog.scan(Filter(after=last)) if memory.session in sessions]
    edges = [edge for edge in store.catalog.edges_of(*ids) if edge.relation not in ("mentions", ANCHORED)]
    return IngestReport(
        added=len(ids) + len(edges),
        updated=outcomes["supported"],
        unchanged=outcomes["unchanged"],
        removed=0,
        refused=0,
        self_links=0,
        memories=IngestCounts(len(ids), outcomes["supported"], outcomes["unchanged"]),
        edges=IngestCounts(len(edges)),
        entities=0,
        passed_over=dict(passed_over),
        problems=[],
        formats=["transcript"],
    )


def _learn(indexes: Indexes, batch: Batch) -> list[observed.Outcome]:
    trail = Trail()
    shown = [memory for key in batch.known for memory in indexes.store.catalog.named(key)]
    secrets: set[str] = set()
    events = (distil(call, secrets) for call in msgspec.convert(batch.tool_calls, list[ToolCall]))
    episodes = [episode for event in events if event for episode in trail.follow(event)]
    return [observed.learn(indexes, batch.origin, episode, shown) for episode in episodes]
