// The graph: each memory is a Memory node and each edge a Link. No parameters.
// An edge that was seen more than once has an Occurrence node for each time, whose `edge` is the Link's `id`.
// Times are UTC, and metadata is JSON text. `n` is the id as a number, for joins. A Link repeats the numbers
// of its ends, and its times as microseconds since 1970, so that a traversal reads nothing but Links.
// `gaps_us` has the start and the end of each gap in turn: a time is in a gap if an odd number of them are not after it.
CREATE NODE TABLE Memory (
    id STRING PRIMARY KEY, namespace STRING, key STRING, value STRING, kind STRING, tags STRING[],
    metadata STRING, source STRING, agent STRING, session STRING, tier STRING, confidence DOUBLE,
    occurred_at TIMESTAMP, created_at TIMESTAMP, updated_at TIMESTAMP, expires_at TIMESTAMP,
    version INT64, digest STRING, witness_id STRING,
    n INT64
);
CREATE REL TABLE Link (
    FROM Memory TO Memory,
    id STRING, relation STRING, confidence DOUBLE, decay DOUBLE, last_reinforced TIMESTAMP,
    n INT64, source_n INT64, target_n INT64, reinforced_us INT64, from_us INT64, to_us INT64
);
CREATE NODE TABLE Occurrence (
    id STRING PRIMARY KEY, edge STRING, occurred_at TIMESTAMP, evidence STRING, dated BOOLEAN,
    n INT64, edge_n INT64, occurred_us INT64
);
// A bulk load adds each of these only once an edge needs it, or at its end: COPY is slowest on a column of nulls.
ALTER TABLE Link ADD valid_from TIMESTAMP;
ALTER TABLE Link ADD valid_to TIMESTAMP;
ALTER TABLE Link ADD witness_id STRING;
ALTER TABLE Link ADD evidence STRING;
ALTER TABLE Link ADD metadata STRING DEFAULT '{}';
ALTER TABLE Link ADD gaps_us INT64[] DEFAULT [];
