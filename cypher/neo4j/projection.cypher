// Every edge as numbers, for the adjacency arrays of the projection. No parameters of its own.
// There is a row for each source, so that the server never holds the whole result, and one if there is none.
OPTIONAL MATCH (a:KgraphMemory {graph: $graph}) WHERE a.n <= $newest
CALL (a) {
    MATCH (a)-[e]->(b) WHERE e.n <= $newest AND e.to_us IS NOT NULL
    RETURN collect(e.n) AS edge, collect(a.n) AS source, collect(b.n) AS target, collect(e.relation) AS relation,
           collect(e.confidence) AS confidence, collect(e.decay) AS decay,
           collect(e.reinforced_us) AS reinforced_us, collect(e.from_us) AS from_us, collect(e.to_us) AS to_us
}
RETURN edge, source, target, relation, confidence, decay, reinforced_us, from_us, to_us
