// The number of every memory, for PageRank and for the projection. No parameters.
MATCH (m:Memory) RETURN m.n AS node
