"""Checks on a run's evidence. Each yields a line for every breach, and none uses the product's code."""

from collections import Counter
from collections.abc import Iterator
from math import inf
from typing import Any

from benchmarks.chaos.evidence import Evidence

BACK_WITHIN_S = 30
PROMPT_S = 3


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


def loops_back_in_time(seen: Evidence) -> Iterator[str]:
    for number, fault in enumerate(seen.faults, start=1):
        if fault.back_after_s is None or fault.back_after_s > BACK_WITHIN_S:
            yield f"after fault {number} ({fault.kind}) the loops took {fault.back_after_s or inf:.1f} s"


def submits_accepted_without_redis(seen: Evidence) -> Iterator[str]:
    for fault in seen.faults:
        if fault.submit_s is not None and fault.submit_s > PROMPT_S:
            yield f"a submit took {fault.submit_s:.1f} s"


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
    loops_back_in_time,
    submits_accepted_without_redis,
    no_process_gave_up,
]


def breaches(seen: Evidence) -> dict[str, list[str]]:
    return {check.__name__: list(check(seen)) for check in CHECKS}
