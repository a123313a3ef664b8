"""Which Slurm jobs are steered, and what each waits on other than nodes."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from apps.clusters.slurm import jobs as squeue
from apps.clusters.slurm.constraints import CannotSteer, Pool
from apps.clusters.slurm.marks import Mark, mark_of
from apps.clusters.slurm.records import Record, number, states, text
from apps.clusters.slurm.terms import FOR_NODES, as_asked, can_requeue, options_of, steering_of
from apps.clusters.steering import Steering
from apps.engine.sizing import Hardware

RETRY_NODES_S = 30
RETRY_LIMIT_S = 300
"""A job at a limit is also tried again as soon as one that may share the limit has ended."""
TASKS_WAIT = "its tasks are steered a few at a time, as they are needed"
_SHARED_LIMIT = re.compile("Licenses|Grp|MaxJobs|Per(User|Account)")


@dataclass(frozen=True, slots=True)
class Intake:
    partition: str
    pool: str
    kill_wait_s: int
    now_s: float


@dataclass(slots=True)
class Steered:
    steering: dict[str, Steering] = field(default_factory=dict)
    unsteerable: dict[str, str] = field(default_factory=dict)
    """By uid, why each of these goes to the pool as it is."""
    records: dict[str, Record] = field(default_factory=dict)
    """The record of each job in `steering`, with the whole size that it asked for."""


def is_pending(job: Record) -> bool:
    return "PENDING" in states(job, "job_state")


def is_in(job: Record, partition: str) -> bool:
    return partition in text(job, "partition").split(",")


def is_held(job: Record) -> bool:
    return is_pending(job) and (bool(job.get("hold")) or not number(job, "priority"))


def is_held_by_us(job: Record) -> bool:
    """Return whether our `requeuehold` holds it. Slurm calls that a user's hold, unlike `scontrol hold`."""
    return is_held(job) and bool(mark_of(job).stopping) and text(job, "state_reason") != "JobHeldAdmin"


def was_requeued(job: Record, mark: Mark) -> bool:
    return mark.is_pinned and number(job, "restart_cnt") > mark.restarts


def may_be_revived(job: Record) -> bool:
    """Return whether it has failed, and is to be requeued if one of its nodes turns out to be at fault."""
    is_failed = "FAILED" in states(job, "job_state")
    return is_failed and bool(mark_of(job).pin) and can_requeue(job) and options_of(job).movable


def deferral(job: Record, now_s: float) -> str:
    """Say what keeps a pending job out of line. Slurm's reason can be stale, so its fields are read."""
    reason = text(job, "state_reason")
    if is_held(job) and not is_held_by_us(job):
        return f"it is held (Slurm says {reason})"
    if text(job, "dependency"):
        said = reason if reason.startswith("Dependency") else "Dependency"
        return f"it depends on another job (Slurm says {said})"
    if number(job, "eligible_time") > now_s and not was_requeued(job, mark_of(job)):
        return "its start time has not come (Slurm says BeginTime)"
    return ""


def refusal_words(reason: str) -> str:
    if FOR_NODES.match(reason):
        return f"Slurm did not start it on the nodes that we chose (Slurm says {reason})"
    return squeue.reason_in_words(reason)


def read_steered(
    jobs: Sequence[Record], nodes: Sequence[Record], hardware: Hardware, intake: Intake
) -> Steered:
    found, pool = Steered(), Pool(nodes)
    for job in jobs:
        mark = mark_of(job)
        is_waiting = is_pending(job) and is_in(job, intake.partition)
        is_alive = is_pending(job) or squeue.is_running(job)
        if is_waiting or (mark.pin and mark.is_pinned and is_alive and is_in(job, intake.pool)):
            uid, asked = squeue.uid(job), as_asked(job, mark, hardware)
            try:
                found.steering[uid] = steering_of(asked, mark, hardware, pool, intake.kill_wait_s)
                found.records[uid] = asked
            except CannotSteer as obstacle:
                found.unsteerable |= {uid: str(obstacle)} if is_waiting else {}
    waiting = {uid: job for uid, job in found.records.items() if is_pending(job)}
    refusals, room = _Refusals(jobs, found, intake.now_s), _room_in_arrays(jobs, intake.partition)
    for uid in sorted(waiting, key=lambda uid: found.steering[uid].turn or ()):
        job, steering = waiting[uid], found.steering[uid]
        why = steering.waits_on or deferral(job, intake.now_s)
        if not mark_of(job).is_pinned:
            why = why or refusals.of(uid) or _throttle(job, room)
        if why:
            found.steering[uid] = replace(steering, waits_on=why)
    return found


def _room_in_arrays(jobs: Sequence[Record], intake: str) -> Counter[int]:
    """Return, negated, how many tasks of each array run or are about to."""
    room: Counter[int] = Counter()
    for job in jobs:
        if array := number(job, "array_job_id"):
            is_placed = is_pending(job) and not is_in(job, intake) and not text(job, "array_task_string")
            room[array] -= squeue.is_running(job) or is_placed
    return room


def _throttle(job: Record, room: Counter[int]) -> str:
    if text(job, "array_task_string"):
        return TASKS_WAIT
    array, most = number(job, "array_job_id"), number(job, "array_max_tasks")
    if most and most + room[array] <= 0:
        return squeue.reason_in_words("JobArrayTaskLimit")
    room[array] -= 1
    return ""


class _Refusals:
    """The jobs that Slurm would not start lately. A limit shows only in the pool, so we have to try."""

    def __init__(self, jobs: Sequence[Record], steered: Steered, now_s: float) -> None:
        self._steered, self._own = steered, dict[str, str]()
        self._shared: dict[tuple[object, ...], tuple[int, str]] = {}
        marks = {uid: mark for uid, job in steered.records.items() if (mark := mark_of(job)).refused}
        ended_s: defaultdict[str, int] = defaultdict(int)
        for job in jobs if marks else ():
            if not (is_pending(job) or squeue.is_running(job)):
                for group in _groups(job):
                    ended_s[group] = max(ended_s[group], number(job, "end_time"))
        for uid, mark in marks.items():
            job, is_shared = steered.records[uid], _SHARED_LIMIT.search(mark.refused)
            has_eased = is_shared and any(ended_s[group] >= mark.at_s for group in _groups(job))
            if now_s < mark.at_s + (RETRY_LIMIT_S if is_shared else RETRY_NODES_S) and not has_eased:
                self._own[uid] = mark.refused
                if is_shared:
                    found = (steered.steering[uid].gpus, mark.refused)
                    self._shared[_likeness(job)] = min(found, self._shared.get(_likeness(job), found))

    def of(self, uid: str) -> str:
        """Say why Slurm refused this job, or one like it that was no larger."""
        if uid in self._own:
            return refusal_words(self._own[uid])
        gpus, reason = self._shared.get(_likeness(self._steered.records[uid]), (0, ""))
        return refusal_words(reason) if reason and gpus <= self._steered.steering[uid].gpus else ""


def _groups(job: Record) -> list[str]:
    named = [f"{key} {text(job, key)}" for key in ("account", "qos") if text(job, key)]
    return [f"user {number(job, 'user_id')}", *named, *(["licences"] if text(job, "licenses") else [])]


def _likeness(job: Record) -> tuple[object, ...]:
    return (*_groups(job), text(job, "licenses"), number(job, "time_limit"))
