"""Answers that only read: figures, why a job waits, timelines, downtime and advice."""
