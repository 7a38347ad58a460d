"""Readers of users' files, and the loader that stores what they read."""
