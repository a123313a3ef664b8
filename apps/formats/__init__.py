"""Readers of the files that users bring: fleets, jobs and histories."""
