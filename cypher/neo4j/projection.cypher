// The edges out of some memories as numbers, for the adjacency arrays of the projection, which loads them in pages.
// There is a row for each source, so that the server never holds the whole result, and one if there is none.
//
// $start = 0                    the least `n` of a source
// $stop = 9223372036854775807   the `n` at which the next page starts
OPTIONAL MATCH (a:KgraphMemory {graph: $graph}) WHERE a.n >= $start AND a.n < $stop AND a.n <= $newest
CALL (a) {
    MATCH (a)-[e]->(b) WHERE e.n <= $newest AND e.to_us IS NOT NULL
    RETURN collect(e.n) AS edge, collect(a.n) AS source, collect(b.n) AS target, collect(e.relation) AS relation,
           collect(e.confidence) AS confidence, collect(e.decay) AS decay,
           collect(e.reinforced_us) AS reinforced_us, collect(e.from_us) AS from_us, collect(e.to_us) AS to_us
}
RETURN edge, source, target, relation, confidence, decay, reinforced_us, from_us, to_us
