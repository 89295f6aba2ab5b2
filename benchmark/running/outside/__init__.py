"""Predictions that were made elsewhere, scored under the same protocol."""
