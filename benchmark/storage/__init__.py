"""The stored formats, and how they are written and read."""
