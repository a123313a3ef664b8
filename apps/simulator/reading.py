"""Reads a scenario folder. Every refusal is one line that names the file, the line and the cause."""

import json
from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import TypeVar

from apps.formats.cells import whole_number, yes_or_no
from apps.formats.errors import FormatError
from apps.formats.fleet.builder import MAX_NODES
from apps.formats.table import Row, Table
from apps.formats.text import error_at, excerpt, text_of
from apps.simulator.scenario import Fault, Scenario, Submission
from apps.words import count

T = TypeVar("T")

SETTINGS_FILE, JOBS_FILE, FAULTS_FILE = FILES = ("scenario.json", "jobs.csv", "faults.csv")
JOB_COLUMNS = [field.name for field in fields(Submission)]
FAULT_COLUMNS = [field.name for field in fields(Fault)]

MAX_SETTINGS_BYTES = 2**20
MAX_TABLE_BYTES = 256 * 2**20
LONGEST_S = 100 * 365 * 86_400
# The least that each may be. A save takes time, or a job could be stopped in the second that it started.
TIMES = {"warmup_s": 0, "horizon_s": 1, "startup_s": 0, "save_s": 1}
SETTINGS = ["racks", "nodes_per_rack", "rack_sizes", *TIMES, "spill_speed"]


def read_scenario(folder: Path) -> Scenario:
    """Return the scenario in a folder. Raises `FormatError`."""
    empty = _read(folder / SETTINGS_FILE, lambda text: _Settings(text).scenario(folder.resolve().name))
    return replace(
        empty,
        jobs=_read(folder / JOBS_FILE, lambda text: tuple(_jobs(text, empty.rack_sizes))),
        faults=_read(folder / FAULTS_FILE, lambda text: tuple(_faults(text, sum(empty.rack_sizes)))),
    )


def _read(path: Path, parse: Callable[[str], T]) -> T:
    max_bytes = MAX_SETTINGS_BYTES if path.name == SETTINGS_FILE else MAX_TABLE_BYTES
    try:
        with path.open("rb") as file:
            return parse(text_of(file.read(max_bytes + 1), max_bytes))
    except OSError as error:
        raise FormatError(f"{path}: {error.strerror}") from None
    except FormatError as error:
        raise FormatError(f"{path}: {error}") from None


class _Settings:
    def __init__(self, text: str) -> None:
        self.text = text
        try:
            self.values = json.loads(text)
        except json.JSONDecodeError as error:
            raise error_at(error.lineno, f"this is not JSON: {error.msg}") from None
        except (ValueError, RecursionError):
            raise FormatError("a value is too long or too deeply nested") from None
        if not isinstance(self.values, dict):
            raise error_at(1, "expected a JSON object")

    def scenario(self, name: str) -> Scenario:
        # A misspelt key would silently leave its default in force.
        for key in self.values:
            if key not in SETTINGS:
                raise self._error(key, f"is unknown; the keys are {', '.join(SETTINGS)}")
        times = {
            key: self._whole(key, least, LONGEST_S)
            for key, least in TIMES.items()
            if key in self.values or key == "horizon_s"
        }
        for key, seconds in times.items():
            if key != "horizon_s" and seconds >= times["horizon_s"]:
                raise self._error(key, f"must be less than horizon_s, {times['horizon_s']}")
        scenario = Scenario(name, self._rack_sizes(), (), (), **times)
        speed = self.values.get("spill_speed", scenario.spill_speed)
        if type(speed) not in (int, float) or not 0.01 <= speed <= 1:
            raise self._error("spill_speed", f"must be a number from 0.01 to 1, not {_shown(speed)}")
        return replace(scenario, spill_speed=speed)

    def _rack_sizes(self) -> tuple[int, ...]:
        if "rack_sizes" not in self.values:
            size = self._whole("nodes_per_rack", 1, MAX_NODES)
            return (size,) * self._whole("racks", 1, MAX_NODES // size)
        if self.values.keys() & {"racks", "nodes_per_rack"}:
            raise self._error("rack_sizes", "takes the place of racks and nodes_per_rack; give one form only")
        sizes = self.values["rack_sizes"]
        if not isinstance(sizes, list) or not all(type(size) is int and size >= 0 for size in sizes):
            raise self._error("rack_sizes", "must list each rack's number of nodes")
        if not 1 <= sum(sizes) <= MAX_NODES:
            raise self._error("rack_sizes", f"must add up to between 1 and {MAX_NODES:,} nodes")
        return tuple(sizes)

    def _whole(self, key: str, least: int, most: int) -> int:
        if key not in self.values:
            raise FormatError(f"{key} is missing")
        value = self.values[key]
        if type(value) not in (int, float) or not least <= value <= most or value % 1:
            raise self._error(key, f"must be a whole number from {least} to {most:,}, not {_shown(value)}")
        return int(value)

    def _error(self, key: str, cause: str) -> FormatError:
        before, _, _ = self.text.rpartition(json.dumps(key, ensure_ascii=False))
        return error_at(before.count("\n") + 1, f"{excerpt(key)} {cause}")


def _shown(value: object) -> str:
    return excerpt(json.dumps(value))


def _jobs(text: str, rack_sizes: tuple[int, ...]) -> Iterator[Submission]:
    line_of: dict[str, int] = {}
    installed, largest_rack = sum(rack_sizes), max(rack_sizes)
    for row in _rows(text, JOB_COLUMNS):
        job = Submission(
            id=row.required("id", str),
            submit_s=row.required("submit_s", whole_number),
            nodes=_positive(row, "nodes"),
            slice_nodes=_positive(row, "slice_nodes"),
            work_s=_positive(row, "work_s"),
            limit_s=row.required("limit_s", whole_number),
            checkpoint_s=_positive(row, "checkpoint_s"),
            movable=row.required("movable", yes_or_no),
            preemptible=row.required("preemptible", yes_or_no),
        )
        if line_of.setdefault(job.id, row.line) != row.line:
            raise row.error("id", f"{excerpt(job.id)} is already on line {line_of[job.id]}")
        if job.nodes > installed:
            raise row.error("nodes", f"{job.nodes} is more than the fleet's {installed}")
        if job.nodes % job.slice_nodes:
            raise row.error("slice_nodes", f"{job.slice_nodes} does not divide {count(job.nodes, 'node')}")
        if job.slice_nodes > largest_rack:
            raise row.error("slice_nodes", f"{job.slice_nodes} fits no rack; the largest has {largest_rack}")
        if job.limit_s < job.work_s:
            raise row.error("limit_s", f"{job.limit_s} is below work_s, {job.work_s}")
        yield job
    if not line_of:
        raise FormatError("there are no jobs under the header")


def _faults(text: str, installed: int) -> Iterator[Fault]:
    for row in _rows(text, FAULT_COLUMNS):
        fault = Fault(*(row.required(column, whole_number) for column in FAULT_COLUMNS))
        if fault.node >= installed:
            raise row.error("node", f"there is no node {fault.node}; they run from 0 to {installed - 1}")
        if fault.up_s <= fault.down_s:
            raise row.error("up_s", f"{fault.up_s} is not after down_s, {fault.down_s}")
        yield fault


def _rows(text: str, columns: list[str]) -> Iterator[Row]:
    table = Table(text, {name: [name] for name in columns}, required=[[name] for name in columns])
    yield from table
    # An id such as #12, or a spreadsheet's #REF!, would otherwise vanish as a comment.
    if lines := table.commented_lines:
        raise error_at(min(lines), "this row begins like a comment; delete it, or quote its first cell")


def _positive(row: Row, column: str) -> int:
    if not (number := row.required(column, whole_number)):
        raise row.error(column, "must be at least 1")
    return number
