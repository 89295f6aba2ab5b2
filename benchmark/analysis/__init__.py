"""Selecting and comparing records, and auditing reported scores."""
