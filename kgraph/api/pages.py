"""Cursor connections. A cursor is an id, so a page stays in place while others write."""

from collections.abc import Sequence
from typing import Any

from kgraph.errors import InvalidInput
from kgraph.model import Edge, Memory, Record

DEFAULT_PAGE = 100
MAX_PAGE = 10_000


class PageInfo(Record, frozen=True):
    """Where a page lies in its list.

    Attributes:
        has_next_page: Whether more follow.
        has_previous_page: Whether this page was asked for after a cursor.
        start_cursor: The cursor of the page's first item.
        end_cursor: The cursor of its last item. Pass it as `after` for the next page.
    """

    has_next_page: bool
    has_previous_page: bool
    start_cursor: str | None
    end_cursor: str | None


class MemoryItem(Record, frozen=True):
    """A memory with its place in a list.

    Attributes:
        cursor: Pass it as `after` for what follows.
        node: The memory.
    """

    cursor: str
    node: Memory


class EdgeItem(Record, frozen=True):
    """An edge with its place in a list.

    Attributes:
        cursor: Pass it as `after` for what follows.
        node: The edge.
    """

    cursor: str
    node: Edge


class MemoryConnection(Record, frozen=True):
    """One page of memories.

    Attributes:
        nodes: The memories.
        edges: The same memories, each with its cursor, as Relay clients expect. These are not the graph's edges.
        page_info: How to go on.
        total_count: How many match, on all pages together.
    """

    nodes: list[Memory]
    edges: list[MemoryItem]
    page_info: PageInfo
    total_count: int


class EdgeConnection(Record, frozen=True):
    """One page of edges.

    Attributes:
        nodes: The edges.
        edges: The same edges, each with its cursor, as Relay clients expect.
        page_info: How to go on.
        total_count: How many match, on all pages together.
    """

    nodes: list[Edge]
    edges: list[EdgeItem]
    page_info: PageInfo
    total_count: int


CONNECTIONS: dict[type, tuple[Any, Any]] = {
    Memory: (MemoryConnection, MemoryItem),
    Edge: (EdgeConnection, EdgeItem),
}


def check_size(first: int) -> int:
    if not 0 <= first <= MAX_PAGE:
        raise InvalidInput(
            f"first: must be from 0 to {MAX_PAGE:,}, not {first}. Use `after` for further pages."
        )
    return first


def page(kind: type, following: Sequence[Memory | Edge], first: int, after: str | None, total: int) -> Any:
    """The first of the records that follow a cursor."""
    connection, item = CONNECTIONS[kind]
    nodes = list(following[:first])
    ends = (nodes[0].id, nodes[-1].id) if nodes else (None, None)
    info = PageInfo(len(following) > first, after is not None, *ends)
    return connection(nodes, [item(node.id, node) for node in nodes], info, total)
