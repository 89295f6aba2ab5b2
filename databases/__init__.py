"""Files on disk to samples. Knows nothing of methods or scores."""
