"""Connections to other tools: Claude Code's settings, and the stores of agent frameworks."""
