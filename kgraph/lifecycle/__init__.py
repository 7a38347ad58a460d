"""Patterns, feedback, routing of tasks and consolidation."""
