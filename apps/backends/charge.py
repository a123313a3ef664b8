"""The mark on a cluster that says which console manages it."""

from typing import NamedTuple, Protocol


class Manager(NamedTuple):
    token: str
    """Only that console's database has it."""
    where: str
    """How a person can find that console."""
    since_s: float
    """When the token was written."""
    version: str = ""


class NoAccess(Exception):
    """The console may not read or write the mark. The message says how to allow it."""


class Charge(Protocol):
    how_to_clear: str
    """The command with which an admin removes the mark."""

    def read(self) -> Manager | None: ...

    def write(self, manager: Manager, replacing: Manager | None) -> None:
        """Write the mark, unless it has changed since `replacing` was read."""
