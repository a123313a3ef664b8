"""Watches a Slurm cluster through its commands, and runs each attempt as one exclusive allocation."""

from apps.backends.slurm.backend import SlurmBackend

__all__ = ["SlurmBackend"]
