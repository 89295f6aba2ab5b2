"""`benchmark study`: everything that results/study holds."""
