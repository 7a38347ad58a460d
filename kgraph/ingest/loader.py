"""The store's side of an import: batches go in as one transaction, whole or not at all."""

import heapq
from collections import Counter
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from kgraph import calls
from kgraph.bulk import uncollected
from kgraph.errors import InvalidInput
from kgraph.index.indexes import Indexes
from kgraph.ingest import anchoring, import_history, look_alikes, pages, twins
from kgraph.ingest.records import Batch, Problem, unpack
from kgraph.ingest.report import IngestCounts, IngestReport
from kgraph.ingest.row_loader import RowLoader
from kgraph.ingest.sources import Sources
from kgraph.memories import reconcile, stated_causes
from kgraph.model import Edge, Memory, is_mention
from kgraph.store import draft, unembedded
from kgraph.store.catalog_filters import Filter
from kgraph.store.changes import not_embedded
from kgraph.store.store import Store
from kgraph.store.transaction import Transaction, write

#: This note exists once any import has been told not to embed. Until then there are no marks to lift.
_UNEMBEDDED = ("ingest.unembedded", "")
_LOOK_ALIKES_KEPT = 100
_PROBLEMS_SHOWN, _PROBLEMS_KEPT = 10, 100


@uncollected()
def load(
    indexes: Indexes,
    batches: list[Batch],
    *,
    embed: bool = True,
    skip_invalid: bool = False,
    routine: bool = False,
) -> IngestReport:
    """Load what readers have read. A `routine` import, which no user asked for, overrules no user's deletion."""
    store = indexes.store
    #: The ids of the memories that an earlier import may have marked as not to be embedded.
    seen: list[str] = []

    def work(tx: Transaction) -> IngestReport:
        may_be_marked = embed and not routine and tx.note(*_UNEMBEDDED)

        def before_spill(loaders: Sequence[RowLoader]) -> None:
            if not embed:
                _mark_unembedded(tx)
            elif may_be_marked:
                seen.extend(memory.id for each in loaders for memory in (*each.unchanged, *each.ends.all()))

        loaders = _place(tx, batches, before_spill, routine=routine)
        report = _report(loaders)
        if report.refused and not skip_invalid:
            raise InvalidInput(_refusal(report))
        anchoring.anchor(tx, loaders)
        before_spill(loaders)
        return report if routine else _with_look_alikes(tx, report, loaders)

    report = draft.write_rows(store, _rows(batches), work, import_history.mark_run, IngestReport)
    if embed and not routine and store.catalog.note(*_UNEMBEDDED):
        _lift_marks(indexes, [*seen, *(memory.id for batch in batches for memory in _known(store, batch))])
    return report


def _rows(batches: Sequence[Batch]) -> int:
    return sum(batch.rows for batch in batches)


def _with_look_alikes(tx: Transaction, report: IngestReport, loaders: Sequence[RowLoader]) -> IngestReport:
    found = look_alikes.find(tx, [loader.batch for loader in loaders])
    if len(found) > _LOOK_ALIKES_KEPT:
        text = f"{len(found):,} pairs of keys look alike. The report has the first {_LOOK_ALIKES_KEPT}."
        calls.notice("limit", text, count=len(found) - _LOOK_ALIKES_KEPT)
    return replace(report, look_alikes=found[:_LOOK_ALIKES_KEPT])


def load_packed(indexes: Indexes, packed: bytes, *, embed: bool, skip_invalid: bool) -> IngestReport:
    return load(indexes, unpack(packed), embed=embed, skip_invalid=skip_invalid)


def rehearse(store: Store, packed: bytes) -> IngestReport:
    """What loading would do. Nothing is committed."""
    batches = unpack(packed)
    with uncollected(), draft.trial(store, _rows(batches)) as tx:
        return _report(_place(tx, batches, lambda _: None, routine=False))


def refuse(store: Store, packed: bytes) -> None:
    """Name every bad row of an import that has some. As this is no write, it makes no store."""
    raise InvalidInput(_refusal(rehearse(store, packed)))


def _place(
    tx: Transaction,
    batches: Sequence[Batch],
    before_spill: Callable[[Sequence[RowLoader]], None],
    *,
    routine: bool,
) -> list[RowLoader]:
    sources, loaders = Sources(tx, routine=routine), list[RowLoader]()
    unsettled: list[str] = []

    def spill(new: Sequence[Edge] = ()) -> None:
        if tx.spills:
            before_spill(loaders[-1:])
            unsettled.extend(stated_causes.unsettled(tx, loaders[-1].unchanged))
            loaders[-1].forget()
        tx.spill(new)

    for batch in batches:
        loaders.append(RowLoader(sources, batch).run())
        if batch.is_paged:
            from kgraph.ingest.page_loader import PageLoader

            PageLoader(tx, loaders[-1], spill).run()
    for loader in loaders:
        if not routine or loader.memories["added"]:
            twins.remove(tx, loader.batch)
            loader.edges["removed"] += twins.remove_misread(tx, loader.batch, loader.ends)
    unchanged = [] if routine else [each for loader in loaders for each in loader.unchanged]
    stated = stated_causes.settle(tx, unchanged)
    unsettled = list(dict.fromkeys(unsettled))
    for start in range(0, len(unsettled), pages.PAGE_ROWS):
        before_spill(())
        tx.spill()
        stated += stated_causes.settle(tx, (), unsettled[start : start + pages.PAGE_ROWS])
    if loaders:
        loaders[-1].edges += stated
    return loaders


def unknown(store: Store, keys: Sequence[str], namespace: str) -> dict[str, str]:
    """Those of the keys that the namespace does not have, each `new`, `deleted` or `purged`."""
    stored = store.catalog.stored_keys(namespace)
    removals, found = reconcile.Removals(store), {}
    for key in keys:
        if key in stored:
            continue
        if removals.is_purged(namespace, key):
            found[key] = "purged"
        elif not removals.lives(namespace, key):
            found[key] = "new"
        elif not reconcile.merged_into(store.catalog, namespace, key):
            found[key] = "deleted"
    return found


def _known(store: Store, batch: Batch) -> list[Memory]:
    """The memories that the reader skipped, and the entities beside them."""
    keys = set(batch.known)
    inside = store.catalog.matching(Filter(namespaces=[batch.namespace])) if keys else []
    return [memory for memory in inside if memory.key in keys or (memory.source or "").startswith("git:")]


def _mark_unembedded(tx: Transaction) -> None:
    supplied = {each.memory for each in tx.embeddings if each.vectors}
    written = {change.record.id: None for change in tx.changes if isinstance(change.record, Memory)}
    memories = filter(None, (tx.memory(each) for each in written if each not in supplied))
    if wanting := [memory for memory in memories if not is_mention(memory)]:
        unembedded.mark(tx, wanting)
        tx.put_note(*_UNEMBEDDED)


def _lift_marks(indexes: Indexes, ids: list[str]) -> None:
    store = indexes.store
    lifted = write(store, lambda tx: unembedded.lift_spans(tx, set(ids)), list[str])
    for start in range(0, len(ids), pages.PAGE_ROWS):
        memories = store.catalog.by_id(Memory, ids[start : start + pages.PAGE_ROWS]).values()
        if marks := store.journal.embeddings([not_embedded(memory)[:2] for memory in memories]):
            store.journal.forget_embeddings([mark[:2] for mark in marks])
            lifted += [mark.memory for mark in marks]
    for start in range(0, len(lifted), pages.PAGE_ROWS):
        indexes.enqueue(list(store.catalog.by_id(Memory, lifted[start : start + pages.PAGE_ROWS]).values()))


def _report(loaders: Sequence[RowLoader]) -> IngestReport:
    memories, edges, passed_over = (
        sum((getattr(loader, name) for loader in loaders), Counter[str]())
        for name in ("memories", "edges", "passed_over")
    )
    edge_loaders = [loader.edge_loader for loader in loaders]
    unfollowed = sum((each.unfollowed for each in edge_loaders), Counter[str]())
    # A batch of documents may be there only to tell of those that were deleted.
    batches = [loader.batch for loader in loaders]
    read = [
        batch
        for batch in batches
        if batch.format not in ("adr", "markdown") or batch.memories or batch.problems
    ]
    problems = [
        f"{loader.batch.describe(problem.place)}: {problem.text}"
        for loader in loaders
        for problem in heapq.nsmallest(_PROBLEMS_KEPT, loader.problems, key=_position)
    ]
    return IngestReport(
        **{name: memories[name] + edges[name] for name in IngestCounts.__struct_fields__},
        refused=sum(len(loader.problems) for loader in loaders),
        self_links=passed_over.pop("self-link", 0),
        memories=IngestCounts(**memories),
        edges=IngestCounts(**edges),
        entities=sum(loader.ends.created for loader in loaders),
        passed_over=dict(passed_over),
        unfollowed=dict(unfollowed.most_common()),
        late_causes=sum(each.late_causes for each in edge_loaders),
        occurrences=sum(each.repeats.added for each in edge_loaders),
        look_alikes=[],
        problems=problems[:_PROBLEMS_KEPT],
        formats=list(dict.fromkeys(batch.format for batch in read or batches)),
        tables=[table for batch in batches for table in batch.tables],
    )


def _position(problem: Problem) -> tuple[int, str]:
    return (problem.place, "") if isinstance(problem.place, int) else (0, problem.place)


def _refusal(report: IngestReport) -> str:
    lines = report.problems[:_PROBLEMS_SHOWN]
    if report.refused > len(lines):
        lines.append(f"... and {report.refused - len(lines):,} more.")
    these = "this" if report.refused == 1 else "these"
    return "\n".join([*lines, f"Nothing was written. Mend {these}, or load the rest with --skip-invalid."])
