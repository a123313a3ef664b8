"""Every scheduling rule, in plain Python with no Django, clock, I/O or global randomness.

Start at cycle.py. docs/concepts.md defines the words.
"""
