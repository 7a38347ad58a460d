"""Witnesses, verification and erasure."""
