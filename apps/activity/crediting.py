"""Credits one round of readings to the jobs that held the GPUs. It knows nothing of Prometheus."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter

from django.db import transaction

from apps import bulk
from apps.activity import spells
from apps.activity.attribution import IDLE_BELOW_PERCENT, Holder, Reading, share_out
from apps.activity.chart import Chart
from apps.activity.models import FRESH_S, JobActivity, Meter, Round, Status
from apps.fleet.models import Node

Share = tuple[Holder, list[float] | None]
COLUMNS = [field.attname for field in JobActivity._meta.concrete_fields]


def credit(readings: Iterable[Reading], holders: Sequence[Holder], start_s: int, end_s: int) -> Round | None:
    """Record each GPU's mean activity from `start_s` to `end_s`, and return the round.

    A GPU with no reading is unknown, never idle. `holders` are those who held the GPUs at `end_s`.
    Rounds go forward in time: one that overlaps an earlier one is dropped, and gives None.
    """
    read_s = Meter.objects.defer("nodes").get_or_create(id=1)[0].read_s
    if not read_s <= start_s < end_s:
        return None
    sizes = dict(Node.objects.values_list("id", "gpu_count"))
    by_node: defaultdict[int, list[Reading]] = defaultdict(list)
    for reading in readings:
        if reading.gpu < sizes.get(reading.node_id, 0):
            by_node[reading.node_id].append(reading)

    shares = _shares(by_node, holders, sizes)
    known = JobActivity.objects.in_bulk(shares)
    rows, done = [], Round(start_s=start_s, end_s=end_s, jobs=[])
    for job_id, own in shares.items():
        rows.append(known.get(job_id) or JobActivity(job_id=job_id))
        _advance(rows[-1], own, done)
    nodes = {node_id: _by_index(found, sizes[node_id]) for node_id, found in by_node.items()}
    with transaction.atomic():
        # Of two rounds that began from one place, only the first gets past this.
        if not Meter.objects.filter(read_s=read_s).update(read_s=end_s, nodes=nodes):
            return None
        JobActivity.objects.filter(job__in=list(known)).delete()
        bulk.insert(JobActivity, COLUMNS, map(attrgetter(*COLUMNS), rows))
        done.save(force_insert=True)
        Round.objects.filter(end_s__lt=end_s - Round.KEPT_S).delete()
        spells.follow(end_s)
    return done


def _shares(
    readings: dict[int, list[Reading]], holders: Sequence[Holder], sizes: dict[int, int]
) -> dict[int, list[Share]]:
    by_node: defaultdict[int, list[Holder]] = defaultdict(list)
    for holder in holders:
        by_node[holder.node_id].append(holder)
    by_job: defaultdict[int, list[Share]] = defaultdict(list)
    for node_id, here in by_node.items():
        for share in zip(
            here, share_out(readings.get(node_id, []), here, sizes.get(node_id, 0)), strict=True
        ):
            by_job[share[0].job_id].append(share)
    return by_job


def _by_index(readings: list[Reading], node_gpus: int) -> list[float | None]:
    # Rounded down, so that a GPU is on the same side of the idle line here as it was for its job.
    percents = {it.gpu: int(it.percent * 10) / 10 for it in readings}
    return [percents.get(index) for index in range(node_gpus)]


def _advance(row: JobActivity, shares: list[Share], done: Round) -> None:
    """Add the round to a job's row, and the job's GPU-time to the round."""
    ranks: list[float | None] = [None] * (max(holder.rank for holder, _ in shares) + 1)
    measured: list[float] = []
    for holder, percents in shares:
        # The mean of a rank that began within the round is partly of whatever ran there before.
        if percents and holder.since_s <= done.start_s:
            ranks[holder.rank] = sum(percents) / len(percents)
            measured += percents
    idle = sum(percent < IDLE_BELOW_PERCENT for percent in measured)
    if idle < len(measured):
        row.status = Status.ACTIVE
    elif measured and idle == sum(holder.gpus for holder, _ in shares):
        row.status = Status.IDLE
    else:
        row.status = Status.SHARED if any(percents is None for _, percents in shares) else Status.UNKNOWN
    row.percent = sum(measured) / len(measured) if measured else None

    span_s = done.end_s - done.start_s
    row.measured_gpu_s += len(measured) * span_s
    row.idle_gpu_s += idle * span_s
    if measured:
        done.jobs.append([row.job_id, len(measured) * span_s, idle * span_s])
    _follow_spell(row, shares[0][0].attempt, idle * span_s, done)
    chart = Chart.unpack(bytes(row.chart)) if row.chart else Chart(done.start_s)
    chart.add(done.start_s, done.end_s, ranks)
    row.chart, row.read_s = chart.pack(), done.end_s


def _follow_spell(row: JobActivity, attempt: int, idle_gpu_s: int, done: Round) -> None:
    """Begin, lengthen or end the idle spell. A long gap in the readings ends it, as it may hide work."""
    is_over = row.status == Status.ACTIVE or attempt != row.attempt
    if is_over or (row.spell_seen_s and done.start_s - row.spell_seen_s > FRESH_S):
        row.spell_began_s, row.spell_seen_s, row.spell_gpu_s = None, None, 0
    row.attempt, row.is_announced = attempt, row.is_announced and not is_over
    if row.status == Status.IDLE:
        row.spell_began_s, row.spell_seen_s = row.spell_began_s or done.start_s, done.end_s
        row.spell_gpu_s += idle_gpu_s
