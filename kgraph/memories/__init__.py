"""Storing, linking, listing and backing up memories."""
