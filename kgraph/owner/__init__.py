"""One process owns a store and serves the others."""
