"""What a run leaves to be judged: the cluster's own records, and a journal that the ranks write."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple


class Record(NamedTuple):
    """What the cluster says of a job."""

    ranks: int
    is_movable: bool
    state: str
    """`completed` and `failed` are ends. Any other is the cluster's own word."""
    completed_s: tuple[float, ...] = ()
    """Each time at which the cluster recorded it as complete, rounded down to a second."""
    failed_pods: int = 0

    @property
    def has_ended(self) -> bool:
        return self.state in ("completed", "failed")


class Stay(NamedTuple):
    """A node that the cluster gave a job, from when that run began to wait until it ended."""

    job: str
    node: str
    since_s: float
    until_s: float


class Outage(NamedTuple):
    node: str
    since_s: float
    until_s: float
    has_died: bool
    """Its ranks were killed without warning. Otherwise a GPU's error was reported to the console."""


class Note(NamedTuple):
    what: str
    at_s: float
    job: str
    rank: int
    node: str


class Fault(NamedTuple):
    kind: str
    during: frozenset[str]
    back_after_s: float
    """From the end of the fault until the console had read the cluster again. Infinite if it never did."""


@dataclass
class Evidence:
    """Jobs go by the cluster's name for them."""

    accepted: set[str] = field(default_factory=set)
    outages: list[Outage] = field(default_factory=list)
    plans: int = 0
    faults: list[Fault] = field(default_factory=list)
    records: dict[str, Record] = field(default_factory=dict)
    stays: list[Stay] = field(default_factory=list)
    leftovers: list[str] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    shown: list[tuple[str, str, str]] = field(default_factory=list)
    """The name, origin and state of each job in the console."""
    moves: dict[str, int] = field(default_factory=dict)
    """How often the console says that it moved each job."""


class Journal:
    """A folder that every rank can write to, with the program that they run."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        folder.chmod(0o777)
        self._file = folder / "journal"
        self._file.touch()
        self._file.chmod(0o666)
        program = shutil.copy(Path(__file__).with_name("rank.sh"), folder)
        Path(program).chmod(0o755)
        self.command = f"{program} {folder}"

    def notes(self) -> list[Note]:
        lines = map(str.split, self._file.read_text().splitlines())
        return [Note(what, float(at_s), job, int(rank), node) for what, at_s, job, rank, node in lines]
