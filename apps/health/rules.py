from dataclasses import dataclass

ACTOR = "health"


@dataclass(frozen=True, slots=True)
class Rules:
    """The part of the policy that health goes by. Control keeps it, and passes it down."""

    paused: bool = False
    not_ready_s: int = 120
    gather_s: int = 5
    brake_nodes: int = 5
    brake_percent: int = 2
    brake_window_s: int = 300
    flag_failures: int = 3
    flag_days: int = 7
