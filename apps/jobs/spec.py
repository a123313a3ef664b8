"""What a submission may say. The REST API and the console's form both check it here."""

import re
from dataclasses import dataclass, field

from apps.engine.model import Recovery
from apps.errors import Invalid

LARGEST_NODES = 100_000
YEAR_S = 365 * 24 * 3600
RANGES = {
    "nodes": (1, LARGEST_NODES),
    "gpus": (1, 8 * LARGEST_NODES),
    "slice_nodes": (1, LARGEST_NODES),
    "time_limit_s": (1, 10 * YEAR_S),
    "priority": (-1_000_000, 1_000_000),
    "grace_s": (0, 24 * 3600),
    "retries": (0, 1000),
}
LENGTHS = {
    "name": 200,
    "team": 100,
    "setup": 50_000,
    "run": 50_000,
    "workdir": 1000,
    "image": 500,
    "profile": 50,
}
ENV_LENGTH = 100_000
VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
UNSTORABLE = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True, slots=True, kw_only=True)
class JobSpec:
    nodes: int | None = None
    gpus: int | None = None
    slice_nodes: int | None = None
    name: str = ""
    team: str = ""
    setup: str = ""
    run: str = ""
    env: dict[str, str] = field(default_factory=dict)
    workdir: str = ""
    image: str = ""
    profile: str = ""
    secrets: list[str] = field(default_factory=list)
    time_limit_s: int | None = None
    priority: int = 0
    movable: bool = False
    preemptible: bool = False
    grace_s: int = 120
    retries: int = 0
    recovery: str = Recovery.RESTART

    def __post_init__(self) -> None:
        for name in RANGES:
            check_range(name, getattr(self, name))
        for name, longest in LENGTHS.items():
            _check_text(name, getattr(self, name), longest)
        for variable in self.env:
            if not VARIABLE_NAME.fullmatch(variable):
                raise Invalid("env", f"{variable[:50]!r} is not a variable name")
        _check_text("env", "".join([*self.env, *self.env.values()]), ENV_LENGTH)
        if self.recovery not in list(Recovery):
            raise Invalid("recovery", f"must be one of {', '.join(Recovery)}")


def check_range(name: str, value: int | None) -> None:
    lowest, highest = RANGES[name]
    if value is not None and not lowest <= value <= highest:
        raise Invalid(name, f"must be from {lowest:,} to {highest:,}")


def _check_text(name: str, text: str, longest: int) -> None:
    if len(text) > longest:
        raise Invalid(name, f"is longer than {longest:,} characters")
    if UNSTORABLE.search(text):
        raise Invalid(name, "has a NUL or a broken character")
