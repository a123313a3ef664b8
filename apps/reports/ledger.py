"""Gathers amounts in memory, then adds them to the stored history in a few statements."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Model

from apps.activity.selectors import Credited
from apps.engine.capacity import GpuClass, RackCapacity, measure_rack
from apps.engine.model import Job, job_by_gpu
from apps.engine.state import State
from apps.insight.losses import losses
from apps.jobs.models import Attempt
from apps.reports import waits
from apps.reports.models import (
    COLUMNS,
    FleetSample,
    IdleJobSample,
    RackSample,
    TeamSample,
    UserSample,
    WaitSample,
)
from apps.reports.tiers import TIERS

Gpus = Counter[str]
"""A number of GPUs for each column of a sample."""
Rows = defaultdict[tuple[int, int, object], list[int]]
Cuts = list[tuple[int, int, int]]
"""The length, start and seconds covered of each kept interval that a period touches."""
PLACE = {column: place for place, column in enumerate(COLUMNS)}


class Account(NamedTuple):
    """Whom a job's GPU-time is counted for. Each name is empty if there is none."""

    team: str
    user: str


class Ledger:
    def __init__(self, began_s: int, now_s: int, slice_nodes: int) -> None:
        self.began_s, self.now_s, self.slice_nodes = began_s, now_s, slice_nodes
        self.fleet: Rows = defaultdict(_zero_row)
        self.racks: Rows = defaultdict(_zero_row)
        self.teams: Rows = defaultdict(_zero_row)
        self.users: Rows = defaultdict(_zero_row)
        self.idle_jobs: Counter[tuple[int, int, int]] = Counter()
        self.waits: Counter[tuple[int, int, int, int]] = Counter()

    def add_state(self, state: State, account_of: Callable[[Job], Account], from_s: int, to_s: int) -> None:
        """Count each GPU in its present class for the whole of this period."""
        racks: dict[int, Gpus] = {}
        teams: defaultdict[str, Gpus] = defaultdict(Counter)
        users: defaultdict[str, Gpus] = defaultdict(Counter)
        for rack in state.racks:
            measured = measure_rack(rack, self.slice_nodes, state.policy)
            racks[rack.id] = Counter({name.value: gpus for name, gpus in measured.figures.gpus.items()})
            for (job, name), gpus in _gpus_in_use(measured).items():
                team, user = account_of(job)
                teams[team][name] += gpus
                users[user][name] += gpus
                if job.is_observed and name is GpuClass.WORKING:
                    for book in racks[rack.id], teams[team], users[user]:
                        book["observed"] += gpus
            for node in rack.nodes:
                # A node that is also failed, held or cordoned is of no use to the team, and is not its cost.
                if node.reserved_for and node.takes_work:
                    teams[node.reserved_for][GpuClass.HELD] += node.free_gpus.bit_count()
        self._add(racks, teams, users, from_s, to_s)

    def add_unknown(self, state: State, from_s: int, to_s: int) -> None:
        """Count every GPU as unknown for a period that was not sampled."""
        installed = {rack.id: sum(node.gpus for node in rack.nodes) for rack in state.racks}
        self._add({rack: Counter(unknown=gpus) for rack, gpus in installed.items()}, {}, {}, from_s, to_s)

    def add_losses(
        self, attempt: Attempt, account: Account, gpus_by_rack: Mapping[int, int], *, since_s: int
    ) -> None:
        """Count an attempt's restart and lost work, at the times when they were spent.

        An early end may disprove a restart, so it is counted only once its assumed time or the attempt is
        over. If that time was over by `since_s`, it has been counted already.
        """
        now = datetime.fromtimestamp(self.now_s, attempt.started_at.tzinfo)
        spent = losses(attempt, now)
        start_s, end_s = int(attempt.started_at.timestamp()), int((attempt.ended_at or now).timestamp())
        over_s = start_s + attempt.restart_s
        is_due = since_s < over_s and (over_s <= self.now_s or attempt.ended_at is not None)
        for column, from_s, to_s in [
            ("restart", start_s, start_s + round(spent.restart_s) if is_due else start_s),
            ("lost", end_s - round(spent.lost_s), end_s),
        ]:
            racks = {rack: Counter({column: gpus}) for rack, gpus in gpus_by_rack.items()}
            whole = Counter({column: sum(gpus_by_rack.values())})
            self._add(racks, {account.team: whole}, {account.user: whole}, from_s, to_s)

    def add_activity(self, credited: Credited, accounts: Mapping[int, Account]) -> None:
        """Count a round's measured and idle GPU-time, for the jobs that `accounts` has by id.

        A round does not say which of a job's GPUs were idle, so racks get none of it.
        """
        span_s = credited.end_s - credited.start_s
        cuts = self._cuts(credited.start_s, credited.end_s)
        fleet: Gpus = Counter()
        teams: defaultdict[str, Gpus] = defaultdict(Counter)
        users: defaultdict[str, Gpus] = defaultdict(Counter)
        for job_id, measured_gpu_s, idle_gpu_s in credited.jobs:
            if job_id not in accounts:
                continue
            team, user = accounts[job_id]
            gpus = {"measured": measured_gpu_s // span_s, "idle": idle_gpu_s // span_s}
            for book in fleet, teams[team], users[user]:
                book.update(gpus)
            if gpus["idle"]:
                for length_s, start_s, seconds in cuts:
                    self.idle_jobs[length_s, start_s, job_id] += gpus["idle"] * seconds
        _enter(self.fleet, {self.slice_nodes: fleet} if fleet else {}, cuts)
        _enter(self.teams, teams, cuts)
        _enter(self.users, users, cuts)

    def add_wait(self, nodes: int, submitted_at: datetime, started_at: datetime) -> None:
        wait_s = waits.rounded_s((started_at - submitted_at).total_seconds())
        at_s = int(started_at.timestamp())
        for tier in TIERS:
            for start_s, _ in tier.cut(at_s, at_s + 1, self.now_s):
                self.waits[tier.length_s, start_s, waits.size_of(nodes), wait_s] += 1

    def save(self) -> None:
        for model, subject, rows in [
            (FleetSample, "slice_nodes", self.fleet),
            (RackSample, "rack_id", self.racks),
            (TeamSample, "team", self.teams),
            (UserSample, "username", self.users),
        ]:
            _add_rows(model, [subject], COLUMNS, ((*key, *amounts) for key, amounts in rows.items()))
        _add_rows(WaitSample, ["nodes", "wait_s"], ["jobs"], ((*key, n) for key, n in self.waits.items()))
        _add_rows(IdleJobSample, ["job_id"], ["idle"], ((*key, n) for key, n in self.idle_jobs.items()))

    def _cuts(self, from_s: int, to_s: int) -> Cuts:
        from_s, to_s = max(from_s, self.began_s), min(to_s, self.now_s)
        return [(tier.length_s, *cut) for tier in TIERS for cut in tier.cut(from_s, to_s, self.now_s)]

    def _add(
        self,
        racks: Mapping[int, Gpus],
        teams: Mapping[str, Gpus],
        users: Mapping[str, Gpus],
        from_s: int,
        to_s: int,
    ) -> None:
        cuts = self._cuts(from_s, to_s)
        fleet: Gpus = Counter()
        for gpus in racks.values():
            fleet.update(gpus)
        _enter(self.fleet, {self.slice_nodes: fleet}, cuts)
        _enter(self.racks, racks, cuts)
        _enter(self.teams, teams, cuts)
        _enter(self.users, users, cuts)


def _enter(rows: Rows, subjects: Mapping[Any, Gpus], cuts: Cuts) -> None:
    for subject, gpus in subjects.items():
        for length_s, start_s, seconds in cuts:
            row = rows[length_s, start_s, subject]
            for column, number in gpus.items():
                row[PLACE[column]] += number * seconds


def _gpus_in_use(measured: RackCapacity) -> Counter[tuple[Job, GpuClass]]:
    return Counter(
        (job, classes[index])
        for node, classes in measured.classes.items()
        for index, job in job_by_gpu(node.owners).items()
        if index < node.gpus and classes[index] in (GpuClass.WORKING, GpuClass.SPLIT)
    )


def _zero_row() -> list[int]:
    return [0] * len(COLUMNS)


def _add_rows(
    model: type[Model], subject: Sequence[str], amounts: Sequence[str], rows: Iterable[Sequence[object]]
) -> None:
    """Insert rows, or add their amounts to the stored ones. The ORM's upsert can only overwrite."""
    table, key = model._meta.db_table, ["length_s", "start_s", *subject]
    statement = (
        f"INSERT INTO {table} ({', '.join([*key, *amounts])}) "
        f"VALUES ({', '.join(['%s'] * (len(key) + len(amounts)))}) ON CONFLICT ({', '.join(key)}) "
        f"DO UPDATE SET {', '.join(f'{name} = {table}.{name} + excluded.{name}' for name in amounts)}"
    )
    with connection.cursor() as cursor:
        cursor.executemany(statement, list(rows))  # type: ignore[arg-type]
