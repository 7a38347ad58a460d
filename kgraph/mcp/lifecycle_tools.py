"""Tools for patterns, tiers and feedback."""

# ruff: noqa: N803
from typing import Annotated

from kgraph.graph import Graph
from kgraph.mcp import replies
from kgraph.mcp.tool import Limit, Query, Reply, Session, TaskId, Tier, Value, about, tool

Fraction = Annotated[float | None, about("From 0 to 1")]


@tool("agentdb_pattern-store", "writes")
def pattern_store(
    graph: Graph,
    pattern: Value,
    type: Annotated[str | None, about("What kind it is, such as retry")] = None,
    confidence: Fraction = None,
) -> Reply:
    """Store an approach that worked, to be used again."""
    return replies.written(graph.store_pattern(pattern, type=type, confidence=confidence))


@tool("agentdb_pattern-search", "reads")
def pattern_search(
    graph: Graph, query: Query, topK: Limit = 5, minConfidence: Fraction = None, taskId: TaskId = None
) -> Reply:
    """Find approaches that worked before."""
    return replies.hits(
        graph.search_patterns(query, limit=topK, min_confidence=minConfidence, task_id=taskId)
    )


@tool("agentdb_hierarchical-store", "writes")
def hierarchical_store(
    graph: Graph, key: str, value: Value, tier: Tier = "working", session: Session = None
) -> Reply:
    """Store a memory in a tier, which sets how long it is kept."""
    return replies.written(graph.store(key, value, tier=tier, session=session))


@tool("agentdb_hierarchical-recall", "reads")
def hierarchical_recall(
    graph: Graph, query: Query, tier: Tier = None, topK: Limit = 5, session: Session = None
) -> Reply:
    """Search one tier, or all."""
    return replies.hits(graph.search(query, tier=tier, limit=topK))


@tool("agentdb_feedback", "writes")
def feedback(
    graph: Graph,
    taskId: Annotated[str, about("The name given to the searches for this task")],
    success: bool = True,
    quality: Fraction = None,
    agent: Annotated[str | None, about("Who did the task")] = None,
    memories: Annotated[
        list[str] | None, about("Keys of what was used; default: what those searches gave")
    ] = None,
) -> Reply:
    """Say how a task went, which strengthens or weakens the memories and edges that it used."""
    done = graph.feedback(taskId, success=success, quality=quality, agent=agent, memories=memories)
    adjusted = [
        {"name": each.name, "before": replies.figure(each.before), "after": replies.figure(each.after)}
        for each in done.adjusted
    ]
    return {"summary": done.summary, "adjusted": adjusted}
