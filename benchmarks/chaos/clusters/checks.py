"""Checks on a run's evidence. Each yields a line for every breach, and none uses the product's code."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from benchmarks.chaos.clusters.cluster import rack_of
from benchmarks.chaos.clusters.evidence import Evidence, Outage

BACK_WITHIN_S = 30


def no_job_lost(seen: Evidence) -> Iterator[str]:
    for job in sorted(seen.accepted - seen.records.keys()):
        yield f"the cluster has no record of job {job}"
    for job, record in seen.records.items():
        if record.state != "completed":
            yield f"job {job} is {record.state}"


def no_job_doubled(seen: Evidence) -> Iterator[str]:
    for job, record in seen.records.items():
        if len(record.completed_s) > 1:
            yield f"job {job} was completed {len(record.completed_s)} times"
    for note in seen.notes:
        completed_s = seen.records[note.job].completed_s if note.job in seen.records else ()
        if note.what == "doubled":
            yield f"rank {note.rank} of job {note.job} ran twice at once"
        elif note.what == "started" and completed_s and note.at_s >= completed_s[0] + 1:
            yield f"rank {note.rank} of job {note.job} started after the job was complete"


def no_job_finished_early(seen: Evidence) -> Iterator[str]:
    last = {(note.job, note.rank): note.what for note in seen.notes}
    for job, record in seen.records.items():
        for rank in range(record.ranks) if record.state == "completed" else ():
            if last.get((job, rank)) != "done":
                yield f"job {job} is complete, but the last run of rank {rank} did not do its work"


def nothing_left_gated_suspended_or_held(seen: Evidence) -> Iterator[str]:
    yield from seen.leftovers


def no_job_stopped_without_cause(seen: Evidence) -> Iterator[str]:
    starts = Counter((note.job, note.rank) for note in seen.notes if note.what == "started")
    for job, record in seen.records.items():
        restarts = max(starts[job, rank] for rank in range(record.ranks)) - 1
        outages = _outages_under(seen, job)
        moves = seen.moves.get(job, 0) if record.is_movable else 0
        if restarts > len(outages) + moves:
            yield f"job {job} started again {restarts} times, for {len(outages)} failures and {moves} moves"
        if record.failed_pods > (deaths := sum(outage.has_died for outage in outages)):
            yield f"job {job} has {record.failed_pods} failed pods, but {deaths} of its nodes died"


def no_gang_split(seen: Evidence) -> Iterator[str]:
    """Every job fits one rack. A rank that did its work ran from its last start until then."""
    started_s, spans = {}, defaultdict(list)
    for note in seen.notes:
        if note.what == "started":
            started_s[note.job, note.rank] = note.at_s
        elif note.what == "done":
            spans[note.job].append((started_s[note.job, note.rank], note.at_s, rack_of(note.node)))
    for job, runs in spans.items():
        if any(a[0] < b[1] and b[0] < a[1] and a[2] != b[2] for a in runs for b in runs):
            yield f"job {job} ran in two racks at once"


def console_agrees_with_the_cluster(seen: Evidence) -> Iterator[str]:
    shown = defaultdict(list)
    for job, origin, state in seen.shown:
        shown[job].append(f"{origin} and {state}")
    for job, record in seen.records.items():
        if record.state == "completed" and shown[job] != ["steered and succeeded"]:
            yield f"job {job} is complete, and the console shows {shown[job] or 'nothing'}"


def console_back_in_time(seen: Evidence) -> Iterator[str]:
    for number, fault in enumerate(seen.faults, start=1):
        if fault.back_after_s > BACK_WITHIN_S:
            yield f"after fault {number} ({fault.kind}) the console took {fault.back_after_s:.1f} s"


def _outages_under(seen: Evidence, job: str) -> set[Outage]:
    return {
        outage
        for stay in seen.stays
        if stay.job == job
        for outage in seen.outages
        if outage.node == stay.node and outage.since_s <= stay.until_s and stay.since_s <= outage.until_s
    }


CHECKS = [
    no_job_lost,
    no_job_doubled,
    no_job_finished_early,
    nothing_left_gated_suspended_or_held,
    no_job_stopped_without_cause,
    no_gang_split,
    console_agrees_with_the_cluster,
    console_back_in_time,
]


def breaches(seen: Evidence) -> dict[str, list[str]]:
    return {check.__name__: list(check(seen)) for check in CHECKS}
