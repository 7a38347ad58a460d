// The memories that happened within a span of time, as candidates for `suspects`.
//
// $since = 1780268400000000     the start, in microseconds since 1970
// $until = 1780272000000000     the end; both are widened to whole milliseconds
MATCH (m:KgraphMemory {graph: $graph})
WHERE m.n <= $newest AND $since / 1000 - 1 <= m.occurred_at.epochMillis <= $until / 1000 + 1
RETURN collect(m.n) AS node
