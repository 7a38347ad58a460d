"""Export files: one JSON document that restores everything."""
