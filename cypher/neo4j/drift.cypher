// How soon time alone changes the graph, which tells how long a PageRank may be kept: the fastest decay, and
// the next moment at which an edge begins or ceases to hold. Empty if there is no edge left to hold.
//
// $at = 1780272000000000        now, in microseconds since 1970
MATCH (a:KgraphMemory {graph: $graph})-[e]->() WHERE a.n <= $newest AND e.n <= $newest AND $at < e.to_us
WITH count(*) AS edges, max(e.decay) AS decay,
     min(CASE WHEN $at < e.from_us THEN e.from_us ELSE e.to_us END) AS change_us
WHERE edges > 0
RETURN collect(decay) AS decay, collect(change_us) AS change_us
