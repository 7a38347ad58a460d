"""Search, recall and context for prompts."""
