"""Turns files on disk into samples. Knows nothing of methods or scores."""
