"""The schema and every algorithm, as Cypher files."""
