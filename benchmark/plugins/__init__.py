"""Users' functions as methods."""
