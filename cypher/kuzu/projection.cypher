// Every edge as numbers, for the adjacency arrays of the projection. No parameters.
MATCH ()-[e:Link]->()
RETURN e.n AS edge, e.source_n AS source, e.target_n AS target, e.relation AS relation,
       e.confidence AS confidence, e.decay AS decay,
       e.reinforced_us AS reinforced_us, e.from_us AS from_us, e.to_us AS to_us
