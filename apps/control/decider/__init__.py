"""Loads the state, lets the engine decide, and commits what it decided."""
