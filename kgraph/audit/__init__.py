"""The store's own behaviour as a MemoryFlow stream."""
