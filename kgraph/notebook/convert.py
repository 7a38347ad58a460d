"""Results as DataFrames and NetworkX graphs."""

from collections import Counter
from collections.abc import Collection
from typing import Any

from kgraph.model import Memory
from kgraph.notebook.contents import contents
from kgraph.notebook.extra import require
from kgraph.notebook.rows import Row, edge_row, memory_row, rows

_ENDS = ("source", "target", "source_namespace", "target_namespace")


def to_pandas(value: Any) -> Any:
    pandas = require("pandas", "to_pandas()")
    return pandas.DataFrame(rows(value))


def to_networkx(value: Any) -> Any:
    drawn = require("networkx", "to_networkx()").MultiDiGraph()
    found = contents(value)
    names = _names(found.memories.values())
    drawn.add_nodes_from((names[each.id], _present(memory_row(each))) for each in found.memories.values())
    for item in value if isinstance(value, list) else [value]:
        if isinstance(memory := getattr(item, "memory", None), Memory) and hasattr(item, "score"):
            drawn.nodes[names[memory.id]]["score"] = item.score
    for edge in found.edges:
        ends = (names.get(end, end) for end in (edge.source, edge.target))
        row = {name: cell for name, cell in edge_row(edge, found).items() if name not in _ENDS}
        drawn.add_edge(*ends, key=edge.relation, **_present(row))
    return drawn


def _names(memories: Collection[Memory]) -> dict[str, str]:
    """Each memory's key, or where that is not unique `namespace:key`, or where even that is not, its id."""
    names = {memory.id: memory.key for memory in memories}
    for longer in (lambda memory: f"{memory.namespace}:{memory.key}", lambda memory: memory.id):
        uses = Counter(names.values())
        names |= {memory.id: longer(memory) for memory in memories if uses[names[memory.id]] > 1}
    return names


def _present(row: Row) -> Row:
    return {name: cell for name, cell in row.items() if cell is not None}
