// The number of every memory, for PageRank and for the projection. No parameters of its own.
MATCH (m:KgraphMemory {graph: $graph}) WHERE m.n <= $newest
RETURN collect(m.n) AS node
