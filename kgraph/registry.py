"""Every operation of the graph, under its public name. One whose name starts with `_` is offered by no door."""

from datetime import datetime

from kgraph import overview
from kgraph.algorithms import (
    batched,
    causes,
    communities,
    decisions,
    paths,
    queries,
    ranking,
    recurring,
    suspects,
)
from kgraph.audit import flow
from kgraph.codebase import account, anchors, cochange, lineages
from kgraph.codebase.suspects import suspect_commits
from kgraph.ingest import import_history, loader, project, writers
from kgraph.learning import extraction, hook_handler, review, transcripts
from kgraph.lifecycle import agents, compact, consolidation, doctor, feedback, patterns
from kgraph.memories import (
    batch,
    feed,
    history,
    links,
    merging,
    neighbourhood,
    proposals,
    reading,
    sessions,
    updating,
    upkeep,
    writing,
)
from kgraph.memories.backup import export
from kgraph.migrations import exports
from kgraph.operation import Operation, Routing, operation
from kgraph.retrieval import context, search
from kgraph.retrieval.updates import note_replaceable
from kgraph.store.store import Store
from kgraph.team import sharing
from kgraph.trust import keys, signing, verification

_KEYED = Routing(key="key")
_RECORDS = Routing(merge="records")
#: A write that only changes or removes what is there is no reason to make a store.
_AMENDING = Routing(missing="empty")
#: An empty answer would be saved over a file, or be taken for a clean bill of health.
_WHOLE = Routing(missing="error")


def _ready(store: Store) -> None:
    """Does nothing, so that only a store that cannot be opened fails it."""


def _now(store: Store) -> datetime:
    """The store's own clock, which stands still in a view of the past."""
    return store.now()


class Operations:
    """The methods that `Graph` inherits. Each sends its call to wherever the store is open."""

    # Memories and edges
    store = operation(
        writing.store,
        routing=_KEYED,
        afterwards=lambda runtime, memory: note_replaceable(runtime.indexes, memory),
    )
    update = operation(updating.update, routing=_AMENDING)
    get = operation(reading.get)
    delete = operation(
        writing.delete,
        routing=Routing(deleted="purge", missing="empty"),
        afterwards=lambda runtime, memory: sharing.note_file_stays(runtime.team, memory),
    )
    memories = operation(reading.memories, routing=_RECORDS)
    link = operation(links.link)
    unlink = operation(links.unlink, routing=_AMENDING)
    reinforce = operation(links.reinforce, routing=_AMENDING)
    merge = operation(merging.merge, routing=_AMENDING)
    share = operation(sharing.share, writes=True, routing=_AMENDING)
    edges = operation(reading.edges, routing=_RECORDS)
    occurrences = operation(reading.occurrences)
    _edge_by_id = operation(neighbourhood.edge_by_id)
    _count_edges = operation(neighbourhood.count_edges)
    _total_edges = operation(neighbourhood.total_edges)
    _relations = operation(neighbourhood.relations)
    _stored_names = operation(neighbourhood.stored_names)
    neighbourhood = operation(neighbourhood.neighbourhood)
    batch = operation(batch.batch, routing=Routing(steps=batch.STEPS))
    changes = operation(feed.changes)
    history = operation(history.history, routing=Routing(deleted=True))
    stats = operation(upkeep.stats)
    overview = operation(overview.overview)
    position = operation(feed.position)
    cleanup = operation(upkeep.cleanup, routing=_AMENDING)
    end_session = operation(sessions.end_session, writes=True, routing=_AMENDING)
    _memories_by_id = operation(reading.memories_by_id, routing=_RECORDS)
    _has_id = operation(reading.has_id)
    _edges_around = operation(reading.edges_around, routing=_RECORDS)
    _now = operation(_now)
    _ready = operation(_ready)

    # Causal reasoning
    path = operation(paths.path)
    paths = operation(paths.paths)
    why = operation(
        causes.why, instead=lambda runtime, given: account.why(runtime.checkouts, runtime.engines, given)
    )
    impact = operation(
        causes.impact,
        instead=lambda runtime, given: cochange.impact(runtime.checkouts, runtime.engines, given),
    )
    _why_each = operation(batched.for_each(why), catches_up=True)
    _impact_each = operation(batched.for_each(impact), catches_up=True)
    _history_each = operation(batched.for_each(history), routing=Routing(deleted=True))
    lineage = operation(lineages.lineage)
    common_causes = operation(causes.common_causes)
    pagerank = operation(ranking.pagerank)
    suspects = operation(
        suspects.suspects, instead=lambda runtime, given: suspect_commits(runtime.checkouts, given)
    )
    recurring_causes = operation(recurring.recurring_causes)
    communities = operation(communities.communities)
    cypher = operation(queries.cypher)
    decide = operation(
        decisions.decide,
        writes=True,
        routing=_KEYED,
        afterwards=lambda runtime, decision: note_replaceable(runtime.indexes, decision.memory),
    )

    # Retrieval
    recall = operation(search.recall, routing=Routing(merge="hits", with_global=True))
    wait_until_indexed = operation(search.wait_until_indexed)
    search = operation(search.search, routing=Routing(merge="hits", with_global="include_global"))
    context_details = operation(context.context_details, routing=Routing(merge="context", with_global=True))
    _context_draft = operation(context.draft, catches_up=True)
    _context_used = operation(context.used)
    context = operation(context.context, routing=Routing(merge="prompt", with_global=True))

    # Patterns, feedback and upkeep
    store_pattern = operation(patterns.store_pattern, routing=_KEYED)
    search_patterns = operation(patterns.search_patterns)
    feedback = operation(feedback.feedback, writes=True)
    route = operation(agents.route)
    consolidate = operation(consolidation.consolidate, routing=_AMENDING)
    compact = operation(compact.compact, writes=True, routing=_WHOLE)
    _examine = operation(doctor.examine)

    # Memories whose code has changed
    stale = operation(anchors.stale)
    confirm = operation(anchors.confirm, routing=_AMENDING)
    retire = operation(review.retire, writes=True, routing=_AMENDING)

    # Lessons
    lessons = operation(review.lessons)
    accept_lesson = operation(review.accept_lesson, writes=True, routing=_AMENDING)
    reject_lesson = operation(review.reject_lesson, writes=True, routing=_AMENDING)
    reflect = operation(review.reflect, writes=True, routing=_AMENDING)
    _hook = operation(hook_handler.answer, writes=True, catches_up=True)
    _learn_from_transcripts = operation(transcripts.learn, writes=True)

    # Causes that a model reads out of prose
    extract = operation(extraction.extract, writes=True, routing=_AMENDING)
    accept_proposal = operation(proposals.accept_proposal, routing=_AMENDING)
    reject_proposal = operation(proposals.reject_proposal, routing=_AMENDING)
    proposals = operation(proposals.proposals)

    # Importing and backup
    export_document = operation(export.export_document, routing=_WHOLE)
    import_document = operation(exports.import_document, catches_up=False)
    _export_text = operation(export.export_text, routing=_WHOLE)
    _import_text = operation(exports.import_text)
    _load_batches = operation(loader.load_packed, writes=True)
    _rehearse_batches = operation(loader.rehearse)
    _refuse_batches = operation(loader.refuse, routing=Routing(missing="quiet"))
    _unknown_keys = operation(loader.unknown)
    _earlier_imports = operation(import_history.earlier)
    _ingest_project = operation(project.sync, writes=True)
    _file_key = operation(project.file_key, catches_up=True)
    _contents = operation(writers.contents, routing=_WHOLE)

    # Trust and audit
    trust = operation(keys.trust)
    revoke = operation(keys.revoke)
    witnesses = operation(keys.witnesses)
    verify = operation(verification.verify, routing=_WHOLE)
    _verify_text = operation(verification.verify_text, routing=Routing(missing="quiet"))
    _add_signatures = operation(signing.add_signatures, routing=_AMENDING)
    flow_export = operation(flow.flow_export, routing=_WHOLE)
    flow_audit = operation(flow.flow_audit, routing=_WHOLE)
    _flow_report = operation(flow.flow_report, routing=_WHOLE)


def _named() -> dict[str, Operation]:
    methods = {name: method for name, method in vars(Operations).items() if hasattr(method, "operation")}
    for name, method in methods.items():
        method.operation.name = method.__name__ = name
        if method.operation.catches_up is None:
            method.operation.catches_up = not name.startswith("_")
        method.__qualname__ = f"Graph.{name}"
    return {name: method.operation for name, method in methods.items()}


OPERATIONS = _named()
