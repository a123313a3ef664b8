"""Answers that only read: figures, why a job waits, timelines and advice."""
