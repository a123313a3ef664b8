"""Made-up readings of GPU activity, which are credited as those from Prometheus are."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import inf, sin

from django.db.models import Q
from django.utils import timezone

from apps.activity import holders
from apps.activity.attribution import Holder, Reading
from apps.activity.crediting import credit
from apps.activity.models import FRESH_S, Meter
from apps.activity.selectors import Credited
from apps.control.decider.job_rows import moment
from apps.demo import workload
from apps.engine.model import gpu_indexes
from apps.fleet.models import Node, Rack
from apps.jobs.models import Attempt, Job, Launch
from apps.reports.ledger import Account, Ledger
from apps.reports.tiers import DAY_S, HOUR_S, MINUTE_S

ROUND_S = 30
RECENT_S = 3 * HOUR_S
HUNG_FOR_S = 100 * MINUTE_S
LAGGING_RANK = 2
MODEST_NODES = 8
SMALL_NODES = 4
WASTEFUL_ONE_IN = 7
"""One in this many small jobs is wasteful, and uses only the first GPU of each node."""


class Exporter:
    """Says what each GPU does. Most work, but one job has hung, and the largest has a slow rank."""

    def __init__(self) -> None:
        self.hung_job = self.lagging_job = self.hung_s = 0

    def cast(self, hung_s: int) -> None:
        """Pick the jobs that misbehave, unless those picked before still run."""
        running = Attempt.objects.filter(ended_at=None).order_by("-job__nodes", "started_at", "id")
        jobs = list(running.values_list("job", "job__nodes", "started_at"))
        ids = {job for job, _, _ in jobs}
        if jobs and self.lagging_job not in ids:
            self.lagging_job = jobs[0][0]
        others = [
            (nodes > MODEST_NODES, at.timestamp() > hung_s, job)
            for job, nodes, at in jobs
            if job != self.lagging_job
        ]
        if others and self.hung_job not in ids:
            # The largest of the modest jobs that were running by then.
            self.hung_job, self.hung_s = min(others, key=lambda other: other[:2])[2], hung_s

    def read(self, holding: Sequence[Holder], node_gpus: dict[int, int], at_s: int) -> Iterator[Reading]:
        sizes = Counter(holder.job_id for holder in holding)
        percents: dict[tuple[int, int], float] = {}
        for holder in holding:
            gpus = gpu_indexes(holder.mask) if holder.mask else range(holder.gpus)
            is_wasteful = sizes[holder.job_id] <= SMALL_NODES and holder.job_id % WASTEFUL_ONE_IN == 0
            percent = self._percent(holder, at_s)
            percents.update(((holder.node_id, gpu), percent) for gpu in (gpus[:1] if is_wasteful else gpus))
        for node_id, installed in node_gpus.items():
            for gpu in range(installed):
                yield Reading(node_id, gpu, percents.get((node_id, gpu), 0))

    def _percent(self, holder: Holder, at_s: int) -> float:
        job = holder.job_id
        if job == self.hung_job and at_s >= self.hung_s:
            return 0
        percent = 70 + job * 7 % 23 + 4 * sin(job + at_s / 1500) + sin(holder.rank + at_s / 400)
        return 0.4 * percent if (job, holder.rank) == (self.lagging_job, LAGGING_RANK) else percent


exporter = Exporter()


def play_the_last_day(ledger: Ledger) -> None:
    """Credit the day before the ledger's present. A week of rounds would hold up the demo's start."""
    global exporter
    exporter, now_s = Exporter(), ledger.now_s
    exporter.cast(now_s - HUNG_FOR_S)
    stretch = round(workload.stretch(Rack.objects.count()))
    recent_s = range(now_s - RECENT_S, now_s, min(10 * MINUTE_S * stretch, HOUR_S))
    times_s = [*range(now_s - DAY_S, now_s - RECENT_S, HOUR_S * stretch), *recent_s, now_s]
    stints, node_gpus = list(_stints_since(times_s[0])), _node_gpus()
    jobs = Job.objects.filter(id__in={holder.job_id for holder, _ in stints}).select_related("team", "owner")
    accounts = {job.id: Account(str(job.team), job.owner_name) for job in jobs}
    for start_s, end_s in pairwise(times_s):
        holding = [holder for holder, until_s in stints if holder.since_s < end_s <= until_s]
        if done := credit(exporter.read(holding, node_gpus, start_s), holding, start_s, end_s):
            ledger.add_activity(Credited.of(done), accounts)


def read_if_due() -> None:
    now_s = int(timezone.now().timestamp())
    read_s = Meter.objects.values_list("read_s", flat=True).first() or 0
    if now_s - read_s >= ROUND_S:
        start_s, holding = max(read_s, now_s - FRESH_S), holders.current()
        exporter.cast(now_s)
        credit(exporter.read(holding, _node_gpus(), start_s), holding, start_s, now_s)


def _node_gpus() -> dict[int, int]:
    return dict(Node.objects.values_list("id", "gpu_count"))


def _stints_since(time_s: int) -> Iterator[tuple[Holder, float]]:
    """Yield each rank that has run since then, and when it ended. Every past rank had a whole node."""
    attempts = Attempt.objects.filter(Q(ended_at=None) | Q(ended_at__gt=moment(time_s)))
    nodes = {node.name: node for node in Node.objects.all()}
    launched_on: defaultdict[int, list[str]] = defaultdict(list)
    for attempt_id, name in (
        Launch.objects.filter(attempt__in=attempts).order_by("rank").values_list("attempt", "node__name")
    ):
        launched_on[attempt_id].append(name)
    for attempt in attempts:
        since_s = attempt.started_at.timestamp()
        until_s = attempt.ended_at.timestamp() if attempt.ended_at else inf
        for rank, name in enumerate(launched_on[attempt.id] or [name for name, _ in attempt.seen_on]):
            yield (
                Holder(attempt.job_id, rank, nodes[name].id, nodes[name].gpu_count, since_s, attempt.number),
                until_s,
            )
