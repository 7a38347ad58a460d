"""The journal and the views that follow it."""
