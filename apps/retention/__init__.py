"""Deleting what has outlived its use."""
