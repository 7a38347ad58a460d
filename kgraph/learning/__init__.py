"""Lessons from what agents do."""
