"""A report's tables as CSV."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence

from django.utils.text import slugify

from apps.errors import Invalid
from apps.reports.models import CLASSES, LOSSES
from apps.reports.periods import DATES
from apps.reports.selectors import Report
from apps.reports.usage import Usage

Table = Iterator[Sequence[str | float | None]]

FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # Some spreadsheets run the full-width forms too.
ACTIVITY_HEADINGS = ["measured_gpu_hours", "idle_gpu_hours"]
USAGE_HEADINGS = [
    *(f"{name}_gpu_hours" for name in ("installed", *CLASSES, *LOSSES)),
    "usable_ratio",
    "fragmentation",
]
USED_HEADINGS = [f"{name}_gpu_hours" for name in ("working", "split", *LOSSES)]


def as_csv(table: Table) -> str:
    """Return a table as CSV. Text is always quoted, so that a semicolon in a name cannot start a cell."""
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows([_safe(cell) for cell in row] for row in table)
    return text.getvalue()


def file_name(report: Report, table: str) -> str:
    scope = f"{slugify(report.gpu_type)}-" if report.gpu_type else ""
    period = f"{report.since:%Y-%m-%d}-to" if report.period.name == DATES else report.period.name
    return f"rackconsole-{scope}{table}-{period}-{report.last_day}.csv"


def _safe(cell: str | float | None) -> str | float:
    if cell is None:
        return ""
    if not isinstance(cell, str):
        return round(cell, 4)
    return f"'{cell}" if cell.lstrip().startswith(FORMULA_STARTS) or cell[:1].isspace() else cell


def _usage(it: Usage) -> list[float]:
    return [it.installed, *it.hours.values(), it.restart, it.lost, it.usable_ratio, it.fragmentation]


def _activity(it: Usage) -> list[float | None]:
    return [it.measured, it.idle]


def _used(it: Usage) -> list[float]:
    return [it.hours["working"], it.hours["split"], it.restart, it.lost]


def _totals(report: Report) -> Table:
    yield ["since", "until", *USAGE_HEADINGS, *ACTIVITY_HEADINGS]
    yield [
        report.since.isoformat(),
        report.until.isoformat(),
        *_usage(report.fleet),
        *_activity(report.fleet),
    ]


def _over_time(report: Report) -> Table:
    yield ["start", *USAGE_HEADINGS, *ACTIVITY_HEADINGS]
    for start, usage in report.over_time.items():
        yield [start.isoformat(), *_usage(usage), *_activity(usage)]


def _racks(report: Report) -> Table:
    yield ["rack", *USAGE_HEADINGS]
    for rack, usage in report.racks:
        yield [rack.name, *_usage(usage)]


def _racks_over_time(report: Report) -> Table:
    grid = report.rack_grid
    names = {rack.id: rack.name for rack in grid.racks}
    yield ["rack", "start", *USAGE_HEADINGS]
    for rack_id, start in sorted(grid.cells):
        yield [names[rack_id], start.isoformat(), *_usage(grid.cells[rack_id, start])]


def _require_whole_fleet(report: Report) -> None:
    if report.gpu_type:
        raise Invalid("gpu_type", "teams, users, idle time and waits are kept only for the whole fleet")


def _teams(report: Report) -> Table:
    _require_whole_fleet(report)
    yield [
        "team",
        *USED_HEADINGS,
        "share",
        "reserved_idle_gpu_hours",
        "observed_gpu_hours",
        *ACTIVITY_HEADINGS,
    ]
    for team, usage, share, idle in report.teams:
        yield [team, *_used(usage), share, idle, usage.observed, *_activity(usage)]


def _users(report: Report) -> Table:
    _require_whole_fleet(report)
    yield ["user", *USED_HEADINGS, "share", "observed_gpu_hours", *ACTIVITY_HEADINGS]
    for user, usage, share in report.users:
        yield [user, *_used(usage), share, usage.observed, *_activity(usage)]


def _idle_jobs(report: Report) -> Table:
    _require_whole_fleet(report)
    yield ["job", "name", "team", "user", "idle_gpu_hours", "share"]
    for job, idle, share in report.idle_jobs:
        yield [job.id, job.name, job.team.name if job.team else "", job.owner_name, idle, share]


def _waits(report: Report) -> Table:
    _require_whole_fleet(report)
    yield ["size", "jobs", "median_s", "p95_s", "longest_s"]
    yield from report.waits


TABLES: dict[str, Callable[[Report], Table]] = {
    "totals": _totals,
    "fleet": _over_time,
    "racks": _racks,
    "racks-over-time": _racks_over_time,
    "teams": _teams,
    "users": _users,
    "waits": _waits,
    "idle-jobs": _idle_jobs,
}
