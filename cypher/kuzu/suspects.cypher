// The memories that happened within a span of time, as candidates for `suspects`.
//
// $since = 1780268400000000     the start, in microseconds since 1970
// $until = 1780272000000000     the end; both are widened to whole milliseconds
MATCH (m:Memory)
WHERE to_epoch_ms(m.occurred_at) >= $since / 1000 - 1 AND to_epoch_ms(m.occurred_at) <= $until / 1000 + 1
RETURN m.n AS node
