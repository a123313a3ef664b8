"""Reads history back. Each part of a report is one query over samples; only idle jobs are looked up."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from django.db.models import F, QuerySet, Sum

from apps.errors import Conflict
from apps.fleet.models import Rack
from apps.fleet.selectors import find_gpu_type, hardware_by_type
from apps.jobs.models import Job
from apps.reports import waits
from apps.reports.models import (
    COLUMNS,
    Cursor,
    FleetSample,
    IdleJobSample,
    Interval,
    RackSample,
    TeamSample,
    UserSample,
    WaitSample,
)
from apps.reports.periods import Period
from apps.reports.tiers import DAILY, HOUR_S
from apps.reports.usage import Usage

S = TypeVar("S", bound=Interval)
SUMS = {f"{column}_s": Sum(column) for column in COLUMNS}
MOST_IDLE_JOBS = 100


class RackUsage(NamedTuple):
    rack: Rack
    usage: Usage


class TeamUsage(NamedTuple):
    team: str
    usage: Usage
    share: float
    """Its share of all the teams' GPU-hours."""
    reserved_idle: float
    """The GPU-hours that were kept for it and that nobody used. They are not part of `usage` or `share`."""


class UserUsage(NamedTuple):
    user: str
    usage: Usage
    share: float
    """Their share of all the users' GPU-hours."""


class IdleJob(NamedTuple):
    job: Job
    idle: float
    """In GPU-hours."""
    share: float
    """Its share of the fleet's idle GPU-hours."""


class Waits(NamedTuple):
    size: str
    jobs: int
    median_s: int
    p95_s: int
    longest_s: int


class RackGrid(NamedTuple):
    step_s: int
    racks: list[Rack]
    cells: dict[tuple[int, datetime], Usage]
    """By rack id and the start of the step."""


@dataclass(frozen=True)
class Report:
    """The figures of a period, as far as history has been written."""

    period: Period
    began_s: int
    sampled_s: int
    gpu_type: str = ""
    """If set, only this type's racks count. Teams, users, idle time and waits are not kept by type."""
    most_cells: int | None = None
    """If set, the steps of `rack_grid` are lengthened to keep within it."""

    @property
    def until_s(self) -> int:
        return self.period.end_s(self.sampled_s)

    @property
    def sampled(self) -> datetime:
        return _moment(self.sampled_s)

    @property
    def last_day(self) -> date:
        return _moment(self.until_s - 1).date()

    @property
    def since(self) -> datetime:
        return _moment(max(self.began_s, self.period.totals_from(self.until_s)[1]))

    @property
    def until(self) -> datetime:
        return _moment(self.until_s)

    @cached_property
    def fleet(self) -> Usage:
        sums = self._totals(self._summed).aggregate(**SUMS)
        return Usage([amount or 0 for amount in sums.values()])

    @cached_property
    def slice_sizes(self) -> list[int]:
        """Return the slice sizes sampled at: several only if the fleet's default changed in the period."""
        sizes = self._totals(FleetSample.objects.all()).values_list("slice_nodes", flat=True)
        return list(sizes.order_by("slice_nodes").distinct())

    @cached_property
    def over_time(self) -> dict[datetime, Usage]:
        rows = self._steps(self._summed, self.period.step_s).values_list("step_s")
        return {_moment(step_s): Usage(sums) for step_s, *sums in rows.annotate(**SUMS).order_by("step_s")}

    def hours_of_step(self, start: datetime) -> float:
        """Return the hours that were sampled in a step. The first and the current step may be short."""
        start_s = start.timestamp()
        return (min(start_s + self.period.step_s, self.until_s) - max(start_s, self.began_s)) / HOUR_S

    @cached_property
    def racks(self) -> list[RackUsage]:
        """Return each rack's usage, the most fragmented first."""
        rows = self._totals(self._of_racks).values_list("rack").annotate(**SUMS)
        racks = [RackUsage(self._racks[rack_id], Usage(sums)) for rack_id, *sums in rows]
        return sorted(racks, key=lambda each: (-each.usage.fragmentation, each.rack.id))

    @cached_property
    def teams(self) -> list[TeamUsage]:
        """Return each team's usage, the largest first."""
        rows = self._totals(self._untyped(TeamSample.objects.all())).values_list("team").annotate(**SUMS)
        usages, idle = {}, {}
        for team, *sums in rows:
            by_column = dict(zip(COLUMNS, sums, strict=True))
            idle[team] = int(by_column["held"]) / HOUR_S
            usages[team] = Usage(list((by_column | {"held": 0}).values()))
        whole = sum(usage.installed for usage in usages.values()) or 1
        teams = [
            TeamUsage(team, it, it.installed / whole, idle[team])
            for team, it in usages.items()
            if it.installed or idle[team]
        ]
        return sorted(teams, key=lambda each: (-each.share, each.team))

    @cached_property
    def users(self) -> list[UserUsage]:
        """Return each owner's usage, the largest first."""
        rows = self._totals(self._untyped(UserSample.objects.all())).values_list("username").annotate(**SUMS)
        usages = {user: Usage(sums) for user, *sums in rows}
        whole = sum(usage.in_use for usage in usages.values())
        users = [UserUsage(user, it, it.in_use / whole) for user, it in usages.items() if it.in_use]
        return sorted(users, key=lambda each: (-each.share, each.user))

    @property
    def hours_before_users(self) -> float:
        """Return the GPU-hours that jobs had before history was kept by user."""
        return round(self.fleet.in_use - sum(each.usage.in_use for each in self.users), 6)

    @cached_property
    def idle_jobs(self) -> list[IdleJob]:
        """Return the jobs that left the most GPU-hours idle, the largest first."""
        if not self.fleet.idle:
            return []
        rows = self._totals(self._untyped(IdleJobSample.objects.all())).values_list("job")
        most = rows.annotate(idle_s=Sum("idle")).order_by("-idle_s", "job_id")[:MOST_IDLE_JOBS]
        hours = {job_id: int(idle_s) / HOUR_S for job_id, idle_s in most}
        jobs = Job.objects.select_related("team", "owner").defer("seen").in_bulk(hours)
        # A job may have been pruned between the two queries.
        whole = max(self.fleet.idle, sum(hours.values()))
        return [IdleJob(jobs[it], idle, idle / whole) for it, idle in hours.items() if it in jobs]

    @cached_property
    def waits(self) -> list[Waits]:
        """Return the waits for each size of job that started, and then for all jobs."""
        rows = (
            self._totals(self._untyped(WaitSample.objects.all()))
            .values_list("nodes", "wait_s")
            .annotate(Sum("jobs"))
        )
        by_size: defaultdict[str, Counter[int]] = defaultdict(Counter)
        for nodes, wait_s, jobs in sorted(rows):
            by_size[waits.SIZES[nodes]][wait_s] = int(jobs)
        if by_size:
            by_size["All jobs"] = sum(by_size.values(), Counter())
        return [
            Waits(size, jobs.total(), *(waits.percentile_s(jobs, percent) for percent in (50, 95, 100)))
            for size, jobs in by_size.items()
        ]

    @cached_property
    def rack_grid(self) -> RackGrid:
        """Return usage by rack and step."""
        racks = sorted((each.rack for each in self.racks), key=lambda rack: rack.id)
        cells = len(racks) * len(self.over_time)
        step_s = self.period.step_s * max(1, -(-cells // (self.most_cells or cells or 1)))
        rows = self._steps(self._of_racks, step_s).values_list("rack", "step_s").annotate(**SUMS)
        return RackGrid(step_s, racks, {(rack, _moment(at_s)): Usage(sums) for rack, at_s, *sums in rows})

    @cached_property
    def _racks(self) -> dict[int, Rack]:
        return Rack.with_retired.in_bulk()

    @property
    def _of_racks(self) -> QuerySet[RackSample]:
        samples = RackSample.objects.all()
        return samples.filter(rack__gpu_type=self.gpu_type) if self.gpu_type else samples

    @property
    def _summed(self) -> QuerySet[Any]:
        return self._of_racks if self.gpu_type else FleetSample.objects.all()

    def _untyped(self, samples: QuerySet[S]) -> QuerySet[S]:
        return samples.none() if self.gpu_type else samples

    def _totals(self, samples: QuerySet[S]) -> QuerySet[S]:
        tier, from_s = self.period.totals_from(self.until_s)
        return samples.filter(length_s=tier.length_s, start_s__gte=from_s, start_s__lt=self.until_s)

    def _steps(self, samples: QuerySet[S], step_s: int) -> QuerySet[Any]:
        from_s = self.period.first_step_s(self.until_s)
        within = samples.filter(length_s=self.period.tier.length_s, start_s__range=(from_s, self.until_s - 1))
        return within.annotate(step_s=F("start_s") - (F("start_s") - from_s) % step_s)


def report(period: Period, gpu_type: str = "") -> Report | None:
    """Return the period's report, or None until some time has been sampled."""
    gpu_type = gpu_type and find_gpu_type(gpu_type, hardware_by_type())
    times = Cursor.objects.filter(sampled_s__gt=F("began_s")).values_list("began_s", "sampled_s").first()
    if times is None:
        return None
    began_s, sampled_s = times
    if max(began_s, period.totals_from(sampled_s)[1]) >= period.end_s(sampled_s):
        first, last = _moment(max(began_s, DAILY.oldest_s(sampled_s))).date(), _moment(sampled_s).date()
        raise Conflict(f"there is no history for those days: it runs from {first} to {last}")
    return Report(period, began_s, sampled_s, gpu_type)


def _moment(time_s: int) -> datetime:
    return datetime.fromtimestamp(time_s, UTC)
