"""Unlabelled pictures, from files to files."""
