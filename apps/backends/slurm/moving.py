"""Moves people's jobs between the intake and the pool. A crash between any two commands loses nothing."""

import re
import time
from collections.abc import Collection
from dataclasses import replace

from apps.backends.base import BackendUnavailable
from apps.backends.slurm import commands
from apps.clusters.slurm import jobs as squeue
from apps.clusters.slurm.constraints import names_in
from apps.clusters.slurm.marks import Mark, mark_of
from apps.clusters.slurm.records import Record, number, text
from apps.clusters.slurm.steered import is_held_by_us, is_in, is_pending, was_requeued
from apps.formats.hostlist import fold

TRIES = 30
LONGEST_REQUEUE_DELAY_S = 130
"""Slurm's default, and a little. A later start time is taken for its user's own."""


def address(job: Record) -> str:
    """Return the id that names this record alone. An array's own id would name all its tasks."""
    if array := number(job, "array_job_id"):
        if not text(job, "array_task_string"):
            return f"{array}_{number(job, 'array_task_id')}"
        listed = (
            f"{it[0]}-{it[-1]}" if it.step == 1 else ",".join(map(str, it)) for it in pending_tasks(job)
        )
        return f"{array}_[{','.join(listed)}]"
    if leader := number(job, "het_job_id"):
        return f"{leader}+{number(job, 'het_job_offset')}"
    return str(number(job, "job_id"))


def pending_tasks(job: Record) -> list[range]:
    """Return the tasks of an array that still share one record."""
    spans = re.findall(
        r"([0-9]+)(?:-([0-9]+))?(?::([0-9]+))?", text(job, "array_task_string").partition("%")[0]
    )
    return [range(int(first), int(last or first) + 1, int(step or 1)) for first, last, step in spans]


def update(job_id: str, *changes: str) -> None:
    """Change a job. Without accounting, Slurm refuses a new partition at random, so that is tried again."""
    for tries_left in reversed(range(TRIES)):
        try:
            commands.run("scontrol", "update", f"JobId={job_id}", *changes)
        except BackendUnavailable as trouble:
            if "temporarily unavailable" not in str(trouble):
                raise
            if not tries_left:
                raise commands.CommandFailed(str(trouble)) from None
        else:
            return


def write_mark(job: Record, mark: Mark) -> Record:
    """Write the mark unless the job has it already, and return the job as it then is."""
    if str(mark) != text(job, "admin_comment"):
        update(address(job), f"AdminComment={mark}")
    return {**job, "admin_comment": str(mark)}


def pin(job: Record, pool: str, excluded: str) -> None:
    """Let the job start on all but the excluded nodes. Its mark must already have its user's own."""
    update(address(job), f"Partition={pool}", f"ExcNodeList={excluded}")


def requeue(job: Record) -> None:
    """Stop the job and hold it. A signal would let it exit 0, and so start the jobs that depend on it."""
    write_mark(job, replace(mark_of(job), stopping=1))
    # Without `Incomplete`, a job that has just finished would run again.
    commands.run("scontrol", "requeuehold", "Incomplete", address(job))


def revive(job: Record) -> None:
    """Requeue a job that has failed. Slurm lets us mark no finished job, so a hold would not show as ours."""
    commands.run("scontrol", "requeue", address(job))


def take_back(job: Record, partition: str, then: Mark) -> Record:
    """Put a pending job in the partition with its user's own exclusions, and free of our hold."""
    mark, changes = mark_of(job), []
    if partition != text(job, "partition"):
        changes.append(f"Partition={partition}")
    if mark.exclude is not None:
        excluded = _own_exclusions(job, mark.exclude)
        if names_in(excluded) != names_in(text(job, "excluded_nodes")):
            changes.append(f"ExcNodeList={excluded}")
    delay_s = number(job, "eligible_time") - number(job, "submit_time")
    is_to_do = bool(changes) or number(job, "eligible_time") > time.time()
    if is_to_do and was_requeued(job, mark) and delay_s <= LONGEST_REQUEUE_DELAY_S:
        changes.append("StartTime=now")
    if changes:
        update(address(job), *changes)
    if is_held_by_us(job):
        commands.run("scontrol", "release", address(job))
    return write_mark(job, then)


def send_on(job: Record, *, intake: str, pool: str, note: str) -> None:
    """Send a waiting job on to the pool as its user sent it, and lift any hold of ours."""
    partitions = (pool if name == intake else name for name in text(job, "partition").split(","))
    take_back(job, ",".join(dict.fromkeys(partitions)), mark_of(job).cleared(note))


def waits_for_us(job: Record, intake: str) -> bool:
    """Return whether it is pending in the intake, on nodes that we chose, or under our hold."""
    return is_pending(job) and (is_in(job, intake) or mark_of(job).is_pinned)


def is_leaving_its_nodes(job: Record) -> bool:
    """Return whether it was requeued and still has processes. Slurm sets its start time after them."""
    return is_pending(job) and squeue.is_completing(job)


def all_but(names: Collection[str], every: Collection[str]) -> str:
    return fold(name for name in every if name not in names)


def every_node() -> set[str]:
    return names_in(",".join(commands.run("sinfo", "--all", "--noheader", "--format=%N").split()))


def _own_exclusions(job: Record, excluded: str) -> str:
    """Return what its user excluded. To Slurm, a node list longer than the job excludes all the rest."""
    required = names_in(text(job, "required_nodes"))
    if len(required) > max(number(job, "node_count"), number(job, "max_nodes")):
        return all_but(required - names_in(excluded), every_node())
    return excluded
