"""The graph's methods for the MemoryFlow audit."""

from kgraph.audit import flow
from kgraph.operation import Operations, operation


class Auditing(Operations):
    flow_export = operation(flow.flow_export)
    flow_audit = operation(flow.flow_audit)
    _flow_report = operation(flow.flow_report)
