"""Paths, causes, effects and rank."""
