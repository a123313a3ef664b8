"""What a replay found, as it is stored and sent, and as a table for the page, the report and the terminal."""

from collections.abc import Callable
from enum import StrEnum
from typing import TypedDict

from apps.simulator.summary import duration
from apps.words import count

HEADINGS = ("What happened", "Block rule, replayed", "rackconsole, replayed")


class Verdict(StrEnum):
    GAINED = "gained"
    NOTHING = "nothing"
    TOO_SHORT = "too_short"


class Waits(TypedDict):
    size: str
    jobs: int
    mean_s: int
    p95_s: int


class Column(TypedDict):
    waited_gpu_hours: float
    split_gpu_hours: float
    recoveries: int
    recovery_s: int | None
    moves: int
    waits: list[Waits]


class Findings(TypedDict):
    verdict: str
    sentence: str
    gained_gpu_hours: float
    is_rough: bool
    control: str
    """How near the model came to what happened, in a sentence."""
    jobs: int
    faults: int
    real: Column
    block: Column
    rackconsole: Column
    notes: list[str]


def table_of(findings: Findings) -> list[list[str]]:
    """Return each figure's label, followed by a cell for each of `HEADINGS`."""
    columns = (findings["real"], findings["block"], findings["rackconsole"])

    def row(label: str, show: Callable[[Column], str]) -> list[str]:
        return [label, *map(show, columns)]

    return [
        row("GPU-hours spent waiting", lambda column: f"{column['waited_gpu_hours']:,.0f}"),
        *(
            [
                f"Mean wait, {same_size[0]['size']} ({count(same_size[0]['jobs'], 'job')})",
                *(duration(waits["mean_s"]) for waits in same_size),
            ]
            for same_size in zip(*(column["waits"] for column in columns), strict=True)
        ),
        row("GPU-hours that ran split", lambda column: f"{column['split_gpu_hours']:,.0f}"),
        row("Times that a fault stopped a job", lambda column: f"{column['recoveries']:,}"),
        row(
            "Mean time from fault to running",
            lambda it: "–" if (s := it["recovery_s"]) is None else duration(s),
        ),
        row("Moves", lambda column: f"{column['moves']:,}"),
    ]
