"""Plays a scenario against a scheduler in virtual time. Start at world.py."""
