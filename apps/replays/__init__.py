"""Replays of this cluster's own jobs and faults, to show what steering would have gained."""
