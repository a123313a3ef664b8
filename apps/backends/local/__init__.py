"""Runs each rank as a detached process on this host. All of its state is in files, none in memory."""

from apps.backends.local.backend import LocalBackend

__all__ = ["LocalBackend"]
