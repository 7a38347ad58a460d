// The edges out of some memories as numbers, for the adjacency arrays of the projection, which loads them in pages.
//
// $start = 0                    the least `n` of a source
// $stop = 9223372036854775807   the `n` at which the next page starts
MATCH (a:Memory)-[e:Link]->() WHERE a.n >= $start AND a.n < $stop
RETURN e.n AS edge, e.source_n AS source, e.target_n AS target, e.relation AS relation,
       e.confidence AS confidence, e.decay AS decay,
       e.reinforced_us AS reinforced_us, e.from_us AS from_us, e.to_us AS to_us
