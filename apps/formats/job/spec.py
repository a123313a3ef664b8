"""What a submission may say. The API, the console's form, job files and `submit` are built from this."""

import re
import shlex
from dataclasses import dataclass, field, fields
from enum import Enum, auto
from typing import Any, NamedTuple

from apps.errors import Invalid

LARGEST_NODES = 100_000
LONGEST_COMMAND_BYTES = 130_000
"""`setup` and `run` reach a rank quoted, in one argument, and Linux allows an argument 128 KiB."""
DAY_S = 24 * 3600
VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Kind(Enum):
    NUMBER = auto()
    NUMBERS = auto()
    SECONDS = auto()
    TEXT = auto()
    SCRIPT = auto()
    FLAG = auto()
    CHOICE = auto()
    VARIABLES = auto()
    NAMES = auto()


class JobField(NamedTuple):
    kind: Kind
    meaning: str
    least: int = 0
    most: int = 0
    """The largest number, or the most characters or names. For scripts and variables, the most bytes."""
    choices: tuple[str, ...] = ()
    is_private: bool = False
    """Only the job's team and operators may read it."""


def _field(default: Any, *about: Any, **limits: Any) -> Any:
    metadata = {"about": JobField(*about, **limits)}
    if callable(default):
        return field(default_factory=default, metadata=metadata)
    return field(default=default, metadata=metadata)


@dataclass(frozen=True, slots=True, kw_only=True)
class JobSpec:
    nodes: int | None = _field(None, Kind.NUMBER, "Whole nodes.", 1, LARGEST_NODES)
    gpus: int | None = _field(
        None, Kind.NUMBER, "Part of one node, or a multiple of a node's GPUs.", 1, 8 * LARGEST_NODES
    )
    slice_nodes: int | None = _field(
        None, Kind.NUMBER, "Consecutive ranks that must share a rack.", 1, LARGEST_NODES
    )
    gpu_type: str = _field(
        "", Kind.TEXT, "Such as GB300. Without it, any one type, which it then keeps.", most=100
    )
    same_spine: bool = _field(False, Kind.FLAG, "It waits until all its racks can share a spine.")
    name: str = _field("", Kind.TEXT, "Shown in the console.", most=200)
    team: str = _field("", Kind.TEXT, "Whose quota and share it uses.", most=100)
    setup: str = _field("", Kind.SCRIPT, "Runs first, at every attempt.", most=50_000, is_private=True)
    run: str = _field(
        "",
        Kind.SCRIPT,
        "Runs on every rank. Without it, the job only holds its nodes.",
        most=50_000,
        is_private=True,
    )
    env: dict[str, str] = _field(dict, Kind.VARIABLES, "Its variables.", most=100_000, is_private=True)
    workdir: str = _field("", Kind.TEXT, "A folder on the nodes.", most=1000, is_private=True)
    image: str = _field("", Kind.TEXT, "A container image.", most=500, is_private=True)
    profile: str = _field("", Kind.TEXT, "An admin's settings for the cluster.", most=50)
    secrets: list[str] = _field(list, Kind.NAMES, "Names that the profile allows.", most=100, is_private=True)
    time_limit_s: int | None = _field(None, Kind.SECONDS, "Seconds over all attempts.", 1, 3650 * DAY_S)
    priority: int = _field(0, Kind.NUMBER, "Higher goes first.", -1_000_000, 1_000_000)
    movable: bool = _field(
        False, Kind.FLAG, "It resumes from its checkpoint, so it may be moved to open a rack."
    )
    preemptible: bool = _field(
        False, Kind.FLAG, "It runs on what nobody else needs, and gives way at short notice."
    )
    grace_s: int = _field(120, Kind.SECONDS, "Seconds to save, from TERM to KILL.", 0, DAY_S)
    retries: int = _field(0, Kind.NUMBER, "Restarts after its own errors.", 0, 1000)
    recover_on_exit_codes: list[int] = _field(
        list, Kind.NUMBERS, "Exit codes that restart it without using a retry.", 1, 255
    )
    recovery: str = _field(
        "restart", Kind.CHOICE, "What to do when a node fails.", choices=("restart", "replace", "none")
    )

    def __post_init__(self) -> None:
        for name in JOB_FIELDS:
            check_field(name, getattr(self, name))
        if len((shlex.quote(self.setup) + shlex.quote(self.run)).encode()) > LONGEST_COMMAND_BYTES:
            problem = f"with setup, is longer than {LONGEST_COMMAND_BYTES:,} bytes once quoted for the shell"
            raise Invalid("run", f"{problem}; put the script in a file")


JOB_FIELDS: dict[str, JobField] = {each.name: each.metadata["about"] for each in fields(JobSpec)}


def check_field(name: str, value: Any) -> None:
    about = JOB_FIELDS[name]
    match about.kind:
        case Kind.NUMBER | Kind.SECONDS if value is not None and not about.least <= value <= about.most:
            raise Invalid(name, f"must be from {about.least:,} to {about.most:,}")
        case Kind.NUMBERS if not all(about.least <= number <= about.most for number in value):
            raise Invalid(name, f"each must be from {about.least:,} to {about.most:,}")
        case Kind.NUMBERS if len(set(value)) < len(value):
            raise Invalid(name, "has the same number twice")
        case Kind.CHOICE if value not in about.choices:
            raise Invalid(name, f"must be one of {', '.join(about.choices)}")
        case Kind.TEXT:
            _check_storable(name, value)
            if len(value) > about.most:
                raise Invalid(name, f"is longer than {about.most:,} characters")
        case Kind.SCRIPT:
            _check_bytes(name, value, about.most)
        case Kind.VARIABLES:
            for variable in value:
                if not VARIABLE_NAME.fullmatch(variable):
                    raise Invalid(name, f"{variable[:50]!r} is not a variable name")
            _check_bytes(name, "".join([*value, *value.values()]), about.most)


def _check_bytes(name: str, text: str, most: int) -> None:
    """Check text that a process will be given, which the kernel measures in bytes."""
    _check_storable(name, text)
    if (size := len(text.encode())) > most:
        raise Invalid(name, f"is longer than {most:,} bytes: it has {size:,} as UTF-8")


def _check_storable(name: str, text: str) -> None:
    if UNSTORABLE.search(text):
        raise Invalid(name, "has a NUL or a broken character")
