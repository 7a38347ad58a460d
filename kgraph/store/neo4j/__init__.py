"""The Neo4j back end: one list of changes and one graph, shared by any number of kgraph processes."""
