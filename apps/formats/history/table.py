"""A job history from a table. `sacct -P` and a plain CSV differ only in headings and a few spellings."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

from apps.formats.cells import whole_number, yes_or_no
from apps.formats.errors import FormatError
from apps.formats.history import sacct
from apps.formats.history.past_jobs import History, PastJob, Skip
from apps.formats.table import NoHeader, Row, Table, heading_key
from apps.formats.text import error_at, excerpt
from apps.formats.times import UNITS_S, Clock, duration_s
from apps.words import listing

T = TypeVar("T")

_MOMENTS = {
    "submit": ["submit", "submit time", "submitted", "submitted at", "submission time", "arrival"],
    "eligible": ["eligible"],
    "start": ["start", "start time", "started", "started at"],
    "end": ["end", "end time", "ended", "ended at", "finished", "finished at"],
}
_DURATIONS = {
    "run_time": ["ElapsedRaw", "run time", "elapsed", "duration", "work"],
    "limit": [
        "TimelimitRaw",
        "time limit",
        "limit",
        "wall time limit",
        "wall limit",
        "requested time",
        "req time",
        "wall time",
    ],
}
_TIMES = _MOMENTS | _DURATIONS
_UNITLESS_HEADINGS = {heading_key(name) for names in _TIMES.values() for name in names}
_SUFFIXES_S = {"": 1, **UNITS_S}
_UNIT_S_OF_HEADING = {
    heading_key(name + suffix): unit_s
    for names in _TIMES.values()
    for name in names
    for suffix, unit_s in _SUFFIXES_S.items()
} | {"timelimitraw": 60}
_COLUMNS = {
    "id": ["JobID", "JobIDRaw", "id", "job"],
    "nodes": [
        "NNodes",
        "AllocNodes",
        "nodes",
        "num nodes",
        "node num",
        "node count",
        "number of nodes",
        "ReqNodes",
    ],
    "gpus": ["gpus", "gpu", "num gpus", "gpu num", "gpu count", "number of gpus", "ngpus"],
    "AllocTRES": ["AllocTRES"],
    "state": ["state"],
    "slice_nodes": ["slice nodes", "SegmentSize", "segment", "slice"],
    "movable": ["movable", "moveable"],
    "preemptible": ["preemptible", "preemptable"],
} | {column: [name + suffix for name in names for suffix in _SUFFIXES_S] for column, names in _TIMES.items()}
_REQUIRED = [
    ["submit"],
    ["nodes", "gpus", "AllocTRES"],
    ["run_time", "start"],
    ["run_time", "end"],
]
_SACCT_HEADINGS = {"nnodes", "allocnodes", "reqnodes", "alloctres", "elapsedraw", "timelimitraw"}
_NO_VALUE = {"", "-", "unknown", "none", "null", "n/a", "na", "nan", "nat"}
_NO_LIMIT = {"unlimited", "partition_limit", "invalid", "infinite"}
_SACCT_ROW = re.compile(r"^[0-9][0-9_+]*(?:\.\w+)?\|", re.MULTILINE)
_MINUTES_AND_SECONDS = re.compile(r"[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?")
# A spreadsheet's count of days, from the year 2009 to 2036, and a date written as 20250331.
_DATE_AS_NUMBER = re.compile(r"4[0-9]{4}[.,][0-9]+|20[0-9]{2}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])")
_SPREADSHEET_DAY = re.compile(r"4[0-9]{4}")


def read_history_table(text: str, day_first: bool | None) -> History:
    try:
        table = Table(text, _COLUMNS, _REQUIRED, sacct.FREE_TEXT, sacct.chosen_delimiter(text))
    except FormatError as refusal:
        if isinstance(refusal, NoHeader) and _SACCT_ROW.search(text):
            raise FormatError(
                f"this looks like sacct's output without its header; run: {sacct.COMMAND}"
            ) from None
        raise FormatError(f"{refusal}. For a history from Slurm, run: {sacct.COMMAND}") from None
    return _Reader(table, day_first).read()


class _Reader:
    def __init__(self, table: Table, day_first: bool | None) -> None:
        self.table = table
        keys = {column: heading_key(heading) for column, heading in table.heading_of.items()}
        self.is_sacct = not _SACCT_HEADINGS.isdisjoint(keys.values()) or (
            table.is_unquoted and keys.get("id") == "jobid"
        )
        self.is_raw_sacct = self.is_sacct and table.is_unquoted
        # Where the comma is the decimal mark, it does not also part the cells.
        self.point_is_decimal = table.delimiter == ","
        all_moments = (row.get(column) for row in table for column in _MOMENTS)
        self.clock = Clock(day_first, all_moments, self.point_is_decimal)
        self.units_s = {column: _UNIT_S_OF_HEADING.get(key, 1) for column, key in keys.items()}
        self.unitless = {column for column, key in keys.items() if key in _UNITLESS_HEADINGS}
        self.assumed_seconds: set[str] = set()

    def read(self) -> History:
        if self.is_raw_sacct and "id" not in self.table.positions:
            cause = f"without JobID, steps cannot be told from jobs; run: {sacct.COMMAND}"
            raise error_at(self.table.header_line, cause)
        self._refuse_dates_as_numbers()
        history = History()
        for row in self.table:
            history.add(self._job(row))
        if not history.jobs and history.skipped.keys() == {Skip.STEP}:
            cause = "every id has a point, as a step's does; if they are jobs, write 12 for 12.0"
            raise error_at(self.table.header_line, cause)
        if self.table.commented_lines:
            history.skipped[Skip.COMMENTED] = len(self.table.commented_lines)
        history.remarks += self._remarks()
        return history

    def _job(self, row: Row) -> PastJob | Skip:
        if self.is_sacct and sacct.STEP_ID.fullmatch(row.get("id")):
            return Skip.STEP
        start_s, end_s = self._moment(row, "start"), self._moment(row, "end")
        run_s = self._duration(row, "run_time")
        if run_s is None and "start" not in self.table.positions:
            return Skip.NO_RUN_TIME
        if run_s is None and start_s is not None:
            if end_s is None:
                return Skip.NO_RUN_TIME
            if (run_s := end_s - start_s) < 0:
                raise row.error("end", "the job ends before it starts")
        if not run_s:
            return Skip.NEVER_RAN
        if (submit_s := self._moment(row, "submit")) is None:
            raise row.error("submit", "the job ran, but has no time of submission")
        nodes, gpus = self._size(row)
        return PastJob(
            row.get("id") or f"line-{row.line}",
            submit_s,
            run_s,
            nodes,
            gpus,
            start_s=start_s,
            eligible_s=self._moment(row, "eligible"),
            limit_s=self._duration(row, "limit") or None,
            slice_nodes=_value(row, "slice_nodes", whole_number) or None,
            movable=_value(row, "movable", yes_or_no),
            preemptible=_value(row, "preemptible", yes_or_no),
            is_unfinished=row.get("state").upper() in sacct.UNFINISHED_STATES,
        )

    def _size(self, row: Row) -> tuple[int | None, int | None]:
        nodes, gpus = _value(row, "AllocTRES", sacct.nodes_and_gpus) or (None, None)
        nodes = nodes or _value(row, "nodes", sacct.quantity if self.is_sacct else whole_number)
        if gpus is None:
            gpus = _value(row, "gpus", whole_number)
        if nodes is None and gpus is None:
            column = next(
                column for column in ("nodes", "gpus", "AllocTRES") if column in self.table.positions
            )
            raise row.error(column, "the job ran, but has no size")
        return nodes, gpus

    def _moment(self, row: Row, column: str) -> int | None:
        if column not in self.units_s:
            return None
        return _value(row, column, partial(self.clock.seconds, unit_s=self.units_s[column]))

    def _duration(self, row: Row, column: str) -> int | None:
        if column == "limit" and row.get(column).casefold() in _NO_LIMIT:
            return None
        return _value(row, column, partial(self._duration_s, column))

    def _duration_s(self, column: str, cell: str) -> int:
        if cell.isdigit() and column in self.unitless:
            self.assumed_seconds.add(column)
        elif self.is_raw_sacct and _MINUTES_AND_SECONDS.fullmatch(cell):
            cell = f"00:{cell}"
        return duration_s(cell, self.units_s[column], point_is_decimal=self.point_is_decimal)

    def _refuse_dates_as_numbers(self) -> None:
        """Refuse submit times that look like day numbers: as seconds they would squeeze a year to minutes."""
        if "submit" not in self.unitless:
            return
        suspect = None
        for row in self.table:
            cell = row.get("submit")
            if _DATE_AS_NUMBER.fullmatch(cell):
                suspect = suspect or row
            elif cell and not _SPREADSHEET_DAY.fullmatch(cell):
                return
        if suspect:
            advice = "write dates as 2025-03-31T14:00:00, or head the column submit_s if these are seconds"
            raise suspect.error(
                "submit", f"{excerpt(suspect.get('submit'))} may be a date as a number; {advice}"
            )

    def _remarks(self) -> Iterator[str]:
        table = self.table
        for heading in sorted(table.heading_of[column] for column in self.assumed_seconds):
            if heading_key(heading) not in _SACCT_HEADINGS:
                yield f"Plain numbers under {excerpt(heading)} are read as seconds."
        if heading_key(limit := table.heading_of.get("limit", "")).startswith("walltime"):
            yield f"{excerpt(limit)} is read as the time limit, not as the time that a job ran."
        if self.clock.kind == Clock.LOCAL:
            yield "The dates name no time zone, so they are read as one clock that never changes."
        if self.clock.day_first is not None:
            first = "day" if self.clock.day_first else "month"
            yield f"Dates such as 01/02/2025 are read with the {first} first."
        used = set(table.positions.values())
        unused = [
            name.strip() for place, name in enumerate(table.headings) if place not in used and name.strip()
        ]
        if unused:
            yield f"Columns that are not used: {listing([excerpt(name) for name in unused])}."


def _value(row: Row, column: str, parse: Callable[[str], T]) -> T | None:
    return None if row.get(column).casefold() in _NO_VALUE else row.required(column, parse)
