"""Sends every job that waits for us on to the pool, as its user sent it."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from apps.backends.slurm import commands, moving
from apps.backends.slurm.steerer import AT_ONCE
from apps.backends.unsteering import Did, Step
from apps.clusters.slurm import jobs as squeue
from apps.clusters.slurm.marks import mark_of
from apps.clusters.slurm.records import Record
from apps.words import count, listing

NOTE = "not steered: an admin ran rackconsole unsteer"
POLL_S = 1
STUCK_AFTER_S = 300
"""How long a requeued job's old processes are waited for."""


def unsteer(*, intake: str, pool: str, dry_run: bool) -> Iterator[Step]:
    partitions = commands.run("sinfo", "--all", "--noheader", "--format=%R").split()
    if unknown := [name for name in (intake, pool) if name not in partitions]:
        yield Step(Did.FAILED, f"Slurm has no partition {unknown[0]}, so nothing was changed.")
        return
    with commands.reading_output():
        if dry_run:
            yield from (Step(Did.RELEASED, _name(job)) for job in _waiting(intake))
        else:
            yield from _release_all(intake, pool)
        pinned = [job for job in commands.list_jobs() if squeue.is_running(job) and mark_of(job).is_pinned]
    if pinned:
        yield Step(
            Did.WARNED,
            f"Slurm cannot lift our exclusions from {count(len(pinned), 'running job')}: "
            f"{listing([moving.address(job) for job in pinned])}. "
            "One that is requeued waits for its old nodes until you run this again.",
        )
    yield Step(Did.WARNED, f"New jobs in {intake} still wait. Send them to {pool}, or set {intake} UP.")


def _release_all(intake: str, pool: str) -> Iterator[Step]:
    refusals: dict[str, str] = {}
    """By uid, for each job that was tried. Empty if Slurm agreed."""
    announced: set[str] = set()
    deadline_s = time.monotonic() + STUCK_AFTER_S
    while True:
        waiting = _waiting(intake)
        untried = [job for job in waiting if squeue.uid(job) not in refusals]
        ready = [job for job in untried if not moving.is_leaving_its_nodes(job)]
        with ThreadPoolExecutor(AT_ONCE) as threads:
            for job, refusal in zip(ready, threads.map(partial(_release, intake, pool), ready), strict=True):
                refusals[squeue.uid(job)] = refusal
                if not refusal:
                    yield Step(Did.RELEASED, _name(job))
        if ready:
            continue
        if not untried or time.monotonic() > deadline_s:
            break
        for name in sorted({*map(_name, untried)} - announced):
            announced.add(name)
            yield Step(Did.WAITING, f"Waiting for the old processes of {name} to stop.")
        time.sleep(POLL_S)
    for job in waiting:  # A refusal is no failure if the job has started or ended meanwhile.
        why = refusals.get(squeue.uid(job), "Its old processes have not stopped.") or "It came back."
        yield Step(Did.FAILED, f"Could not release {_name(job)}. {why}")


def _release(intake: str, pool: str, job: Record) -> str:
    """Send the job on, and return Slurm's refusal, if any."""
    try:
        moving.send_on(job, intake=intake, pool=pool, note=NOTE)
    except commands.CommandFailed as refusal:
        return f"Slurm refused: {refusal}"
    return ""


def _waiting(intake: str) -> list[Record]:
    return [job for job in commands.list_jobs() if moving.waits_for_us(job, intake)]


def _name(job: Record) -> str:
    return f"job {moving.address(job)}"
