"""The graph's methods for memories and edges."""

from kgraph.memories import batch, history, links, reading, upkeep, writing
from kgraph.operation import Operations, operation


class Memories(Operations):
    store = operation(writing.store)
    get = operation(reading.get)
    delete = operation(writing.delete)
    memories = operation(reading.memories)
    link = operation(links.link)
    unlink = operation(links.unlink)
    reinforce = operation(links.reinforce)
    edges = operation(reading.edges)
    batch = operation(batch.batch)
    changes = operation(history.changes)
    history = operation(history.history)
    stats = operation(upkeep.stats)
    cleanup = operation(upkeep.cleanup)
    _memories_by_id = operation(reading.memories_by_id)
    _edges_around = operation(reading.edges_around)
