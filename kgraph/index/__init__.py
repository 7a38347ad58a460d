"""The embedder, and the vector and keyword indexes."""
