#!/bin/sh
# What `make demo` runs: load two small sources into a temporary store, and ask it some questions.
set -eu
cd "$(dirname "$0")/.."
KGRAPH_STORE=$(mktemp -d)
export KGRAPH_STORE
trap 'kgraph stop >/dev/null; rm -rf "$KGRAPH_STORE"' EXIT

say() { printf '\n# %s\n' "$1"; }
run() {
    printf '$ %s\n' "$1"
    eval "$1"
}

say "A made-up incident at an online shop, and kgraph's own decision records. The first run downloads the model (90 MB)."
run 'kgraph ingest ingest/incident-memories.jsonl'
run 'kgraph ingest ingest/incident-edges.csv'
run 'kgraph ingest docs/decisions'

say "Search by meaning and by keyword."
run 'kgraph memory search --query "why could customers not pay?" --limit 3'

say "Ask why."
run 'kgraph why checkout-outage'
run 'kgraph why 0003-look-records-up-in-a-catalogue'

say "The same graph in GraphQL."
run "kgraph graphql '{ path(source: \"deploy-41\", target: \"checkout-outage\") { score nodes { key } } }'"
