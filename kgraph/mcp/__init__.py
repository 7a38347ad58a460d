"""The Model Context Protocol door. Importing the SDK is slow, so only `server` does it."""
