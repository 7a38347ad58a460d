"""Speed, memory and recall, each against a baseline from the same run."""
