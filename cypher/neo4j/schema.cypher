// What kgraph adds to a database. Each node has a label of kgraph's own and the name of its `graph`, so that
// nothing here constrains or reads other data. No parameters.
//
// KgraphMemory     a memory, also labelled Memory. `n` is its id as a number, and metadata is JSON text. An edge is
//                  a relationship typed by its relation, which repeats its times as microseconds since 1970.
// KgraphOccurrence one time that an edge was seen, also labelled Occurrence. Its `edge` is the relationship's `id`.
// KgraphChange     the list of changes, each node with one or a batch of them
// KgraphSubjects   says that the batch of a `number` changes the records whose numbers run from `low` to `high`
// KgraphEmbedding  the vectors of one text under one model
// KgraphState      the head, facts about the store, leases, and the replies to recent writes
CREATE CONSTRAINT kgraph_memory IF NOT EXISTS FOR (m:KgraphMemory) REQUIRE (m.graph, m.n) IS UNIQUE;
CREATE CONSTRAINT kgraph_occurrence IF NOT EXISTS FOR (o:KgraphOccurrence) REQUIRE (o.graph, o.n) IS UNIQUE;
CREATE INDEX kgraph_occurrence_edge IF NOT EXISTS FOR (o:KgraphOccurrence) ON (o.graph, o.edge);
CREATE CONSTRAINT kgraph_change IF NOT EXISTS FOR (c:KgraphChange) REQUIRE (c.graph, c.number) IS UNIQUE;
CREATE INDEX kgraph_change_subject IF NOT EXISTS FOR (c:KgraphChange) ON (c.graph, c.subject);
CREATE INDEX kgraph_subjects IF NOT EXISTS FOR (s:KgraphSubjects) ON (s.graph, s.low);
CREATE CONSTRAINT kgraph_embedding IF NOT EXISTS FOR (v:KgraphEmbedding) REQUIRE (v.graph, v.memory, v.stamp) IS UNIQUE;
CREATE CONSTRAINT kgraph_state IF NOT EXISTS FOR (s:KgraphState) REQUIRE (s.graph, s.name) IS UNIQUE;
CREATE INDEX kgraph_state_request IF NOT EXISTS FOR (s:KgraphState) ON (s.graph, s.request);
