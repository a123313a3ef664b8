"""Readers of the files that say which nodes are in which rack."""
