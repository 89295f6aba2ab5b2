"""Whether reported scores are possible on a database (Kovács and Fazekas, arXiv:2111.03853)."""
