"""The refusals that services raise, and that pages, routes and commands each show in their own way."""


class Refused(Exception):
    """A request that was turned down and changed nothing. The message is one line for a person."""


class Invalid(Refused):
    """The input is wrong, whatever the state of the fleet."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(f"{field}: {problem}")
        self.field = field
        self.problem = problem


class Conflict(Refused):
    """The request is well formed, but the current state does not allow it."""


class Forbidden(Refused):
    """The caller's role or team does not allow it."""
