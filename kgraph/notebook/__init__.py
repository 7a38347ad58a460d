"""Results in Jupyter."""
