"""The Python API. Bad input raises ValueError, with a message that names the cause."""
