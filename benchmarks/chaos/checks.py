"""Checks on a run's evidence. Each yields a line for every breach, and none uses the product's code."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from math import inf
from typing import Any

from benchmarks.chaos.evidence import Evidence

BACK_WITHIN_S = 30
PROMPT_S = 3
NODE_OUT_WITHIN_S = 5


def no_accepted_job_lost(seen: Evidence) -> Iterator[str]:
    done = {(note.job, note.attempt, note.rank) for note in seen.notes if note.what == "done"}
    for job_id, name in seen.asked.accepted.items():
        job = seen.jobs.get(job_id)
        if job is None or job.name != name:
            yield f"job {job_id} is not in the database"
        elif job.state == "succeeded":
            if any((job_id, job.attempt, rank) not in done for rank in range(job.nodes)):
                yield f"job {job_id} succeeded, but not all its ranks did their work"
        elif not (
            (job.state == "cancelled" and job_id in seen.asked.cancelled)
            or (job.state == "failed" and _is_out_of_time(job))
        ):
            yield f"job {job_id} is {job.state}: {job.reason}"


def no_launch_twice(seen: Evidence) -> Iterator[str]:
    starts = [note for note in seen.notes if note.what == "started"]
    for launch_id, times in Counter(note.launch for note in starts).items():
        if times > 1 or launch_id not in seen.launches:
            yield f"launch {launch_id} started {times} times, for {int(launch_id in seen.launches)} row"
    last: dict[tuple[int, int], int] = {}
    for note in starts:
        before = seen.launches.get(last.get((note.job, note.rank), 0))
        if before and before.attempt == note.attempt and not before.cause:
            yield f"rank {note.rank} of job {note.job} started again, though nothing had stopped it"
        last[note.job, note.rank] = note.launch


def no_gpu_shared(seen: Evidence) -> Iterator[str]:
    yield from sorted(seen.shared_gpus)
    # A rank that was killed wrote no end, so only the database knows it.
    ends_s = {launch.id: launch.gone_s or inf for launch in seen.launches.values()}
    ends_s |= {note.launch: note.at_s for note in seen.notes if note.what != "started"}
    last: dict[tuple[str, str], int] = {}
    for note in (note for note in seen.notes if note.what == "started"):
        for gpu in note.gpus:
            if (before := last.get((note.node, gpu))) and ends_s.get(before, inf) > note.at_s:
                yield f"launches {before} and {note.launch} both ran on GPU {gpu} of {note.node}"
            last[note.node, gpu] = note.launch


def no_running_job_harmed(seen: Evidence) -> Iterator[str]:
    done = {note.launch for note in seen.notes if note.what == "done"}
    for launch in seen.launches.values():
        if launch.cause and not _is_explained(seen, launch):
            yield f"launch {launch.id} of job {launch.job} was stopped for a {launch.cause} that never was"
        elif not launch.cause and (launch.id not in done or launch.exit_code != 0):
            yield f"launch {launch.id} of job {launch.job} was cut short, with exit code {launch.exit_code}"


def no_grace_cut_short(seen: Evidence) -> Iterator[str]:
    """A rank needs half a second to stop, so one that wrote no end was killed."""
    ended = {note.launch for note in seen.notes if note.what != "started"}
    for note in seen.notes:
        if note.launch not in ended and (launch := seen.launches.get(note.launch)) and launch.grace_s:
            yield f"launch {launch.id} of job {launch.job} was killed, with a grace of {launch.grace_s} s"


def no_time_limit_early(seen: Evidence) -> Iterator[str]:
    """The job's own `ran_s` goes by a clock that steps, so this adds up its attempts in true time."""
    spans_s: defaultdict[int, dict[int, float]] = defaultdict(dict)
    for launch in seen.launches.values():
        span_s = (launch.gone_s or inf) - launch.since_s
        spans_s[launch.job][launch.attempt] = max(span_s, spans_s[launch.job].get(launch.attempt, 0))
    for job_id in sorted({launch.job for launch in seen.launches.values() if launch.cause == "time_limit"}):
        ran_s, limit_s = sum(spans_s[job_id].values()), seen.jobs[job_id].time_limit_s
        if limit_s and ran_s < limit_s:
            yield f"job {job_id} was stopped after {ran_s:.1f} s of its {limit_s} s"


def loops_back_in_time(seen: Evidence) -> Iterator[str]:
    for number, fault in enumerate(seen.faults, start=1):
        if fault.back_after_s is None or fault.back_after_s > BACK_WITHIN_S:
            yield f"after fault {number} ({fault.kind}) the loops took {fault.back_after_s or inf:.1f} s"


def submits_accepted_without_redis(seen: Evidence) -> Iterator[str]:
    for fault in seen.faults:
        if fault.submit_s is not None and fault.submit_s > PROMPT_S:
            yield f"a submit took {fault.submit_s:.1f} s"


def broken_nodes_out_in_time(seen: Evidence) -> Iterator[str]:
    for number, fault in enumerate(seen.faults, start=1):
        if fault.node_out_s is not None and fault.node_out_s > NODE_OUT_WITHIN_S:
            yield f"in fault {number} ({fault.kind}) the node took {fault.node_out_s:.1f} s"


def false_alarms_braked(seen: Evidence) -> Iterator[str]:
    for number, fault in enumerate(seen.faults, start=1):
        if fault.is_braked is False:
            yield f"in fault {number} the brake did not engage"


def each_alert_stored_once(seen: Evidence) -> Iterator[str]:
    if seen.alerts != seen.asked.alerts:
        yield f"{seen.asked.alerts} alerts were sent, and {seen.alerts} are stored"


def jobs_over_quota_waited(seen: Evidence) -> Iterator[str]:
    if seen.never_started != seen.asked.over_quota:
        yield f"of {seen.asked.over_quota} jobs over quota, {seen.never_started} waited to the end"


def nothing_crashed(seen: Evidence) -> Iterator[str]:
    yield from seen.asked.crashes
    yield from seen.tracebacks


def no_process_gave_up(seen: Evidence) -> Iterator[str]:
    for name in seen.died:
        yield f"{name} ended by itself"


def _is_out_of_time(job: Any) -> bool:
    return job.time_limit_s is not None and job.ran_s >= job.time_limit_s


def _is_explained(seen: Evidence, launch: Any) -> bool:
    job = seen.jobs[launch.job]
    match launch.cause:
        case "cancel":
            return job.id in seen.asked.cancelled
        case "time_limit":
            return _is_out_of_time(job)
        case "move":
            return job.movable and (job.id, launch.attempt) in seen.moves
        case "fault":
            # A stop marks the whole attempt, even a rank that had finished before its peer's node failed.
            peers = [it for it in seen.launches.values() if (it.job, it.attempt) == (job.id, launch.attempt)]
            nodes, gone_s = {peer.node for peer in peers}, max(peer.gone_s or inf for peer in peers)
            return any(
                node in nodes and since_s <= gone_s and until_s >= launch.since_s
                for node, since_s, until_s in seen.asked.outages
            )
    return False


CHECKS = [
    no_accepted_job_lost,
    no_launch_twice,
    no_gpu_shared,
    no_running_job_harmed,
    no_grace_cut_short,
    no_time_limit_early,
    loops_back_in_time,
    submits_accepted_without_redis,
    broken_nodes_out_in_time,
    false_alarms_braked,
    each_alert_stored_once,
    jobs_over_quota_waited,
    nothing_crashed,
    no_process_gave_up,
]


def breaches(seen: Evidence) -> dict[str, list[str]]:
    return {check.__name__: list(check(seen)) for check in CHECKS}
