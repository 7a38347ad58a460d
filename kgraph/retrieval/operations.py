"""The graph's methods for finding memories."""

from kgraph.operation import Operations, operation
from kgraph.retrieval import context as _context
from kgraph.retrieval import search as _search


class Retrieval(Operations):
    search = operation(_search.search)
    recall = operation(_search.recall)
    context = operation(_context.context)
    context_details = operation(_context.context_details)
    wait_until_indexed = operation(_search.wait_until_indexed)
    _context_draft = operation(_context.draft)
    _context_used = operation(_context.used)
