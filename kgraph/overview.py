"""A store at a glance. It opens no search index and asks no graph question, so it is quick in a store of any size."""

from collections import Counter

from kgraph.codebase import anchors
from kgraph.learning import review
from kgraph.learning.learner import Learner
from kgraph.memories import fields, proposals
from kgraph.model import EXPERIENCE, FEEDBACK, Edge, Memory, Record
from kgraph.store.catalog_filters import Filter


class Count(Record, frozen=True):
    """The size of a kind or a namespace.

    Attributes:
        name: The kind or namespace.
        count: How many entries it has.
    """

    name: str
    count: int


class ReviewCounts(Record, frozen=True):
    """How much waits for a person's verdict.

    Attributes:
        lessons: Lessons that are unproven.
        stale: Memories whose code has changed.
        proposals: Edges that a model has proposed.
        total: All three together.
    """

    lessons: int
    stale: int
    proposals: int
    total: int


class Overview(Record, kw_only=True, frozen=True):
    """A store at a glance.

    Attributes:
        position: The number of the latest change when this was asked.
        entries: Memories that have not expired, apart from the entities that texts merely mention.
        edges: Edges in the whole store.
        kinds: The entries of each kind, largest first.
        namespaces: The entries in each namespace, largest first.
        decision_count: How many decisions are in force.
        decisions: The latest of those.
        recent: The memories last stored or updated, latest first, without entities and what kgraph logs by itself.
        review: How much waits for review.
    """

    position: int
    entries: int
    edges: int
    kinds: list[Count]
    namespaces: list[Count]
    decision_count: int
    decisions: list[Memory]
    recent: list[Memory]
    review: ReviewCounts


def overview(learner: Learner, *, limit: int = 10) -> Overview:
    """Totals, kinds and namespaces, the decisions in force, recent changes, and how much waits for review.

    Args:
        limit: The most decisions and recent memories to list.
    """
    fields.count(limit, "limit")
    store = learner.store
    waiting = (
        len(review.lessons(learner, status="unproven")),
        len(anchors.stale(store)),
        len(proposals.proposals(store)),
    )
    position, now = store.acknowledged, store.now()
    kinds: Counter[str] = Counter()
    namespaces: Counter[str] = Counter()
    for namespace, kind, count in store.catalog.counts(Filter(now)):
        kinds[kind] += count
        namespaces[namespace] += count
    decisions = [store.show(each) for each in store.catalog.matching(Filter(now, kinds=["decision"]))]
    standing = [each for each in decisions if not each.status and not each.superseded_by]
    standing.sort(key=lambda each: (each.occurred_at, each.id), reverse=True)
    recent = store.catalog.last_written(Filter(now), limit, besides=(EXPERIENCE, FEEDBACK))
    return Overview(
        position=position,
        entries=kinds.total(),
        edges=store.catalog.total(Edge),
        kinds=[Count(*each) for each in kinds.most_common()],
        namespaces=[Count(*each) for each in namespaces.most_common()],
        decision_count=len(standing),
        decisions=standing[:limit],
        recent=[store.show(each) for each in recent],
        review=ReviewCounts(*waiting, sum(waiting)),
    )
