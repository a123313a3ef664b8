"""Readers of the jobs that a site ran, from sacct or a CSV."""
