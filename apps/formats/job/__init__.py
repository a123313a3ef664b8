"""Readers of job files: our own, and SkyPilot's tasks."""
