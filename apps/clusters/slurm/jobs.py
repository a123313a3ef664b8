"""What a record of `squeue --json` says of a job: its seats, its owner, why it waits and how it ended."""

import re
from collections.abc import Iterator, Mapping, Sequence

from apps.clusters.commands import SLURM
from apps.clusters.slurm.records import (
    GPUS_IF_UNKNOWN,
    Record,
    gpus_in,
    node_names,
    number,
    states,
    text,
    words_in,
)
from apps.clusters.view import Ending
from apps.engine.model import Outcome
from apps.engine.others import About, OtherJob
from apps.formats.fleet.gpu_types import gpu_type_named

Seats = Sequence[tuple[str, int]]

_RUNS = frozenset({"RUNNING", "SUSPENDED", "CONFIGURING"})
# Beside one of the ends below, these say that the job will run again.
_WAITS = frozenset({"PENDING", "REQUEUED", "REQUEUE_HOLD", "REQUEUE_FED", "SPECIAL_EXIT", "RESV_DEL_HOLD"})
_ENDS = {
    "COMPLETED": (Outcome.SUCCEEDED, ""),
    "CANCELLED": (Outcome.CANCELLED, "it was cancelled in Slurm"),
    "PREEMPTED": (Outcome.CANCELLED, "Slurm preempted it"),
    "FAILED": (Outcome.FAILED, "it failed"),
    "TIMEOUT": (Outcome.FAILED, "it reached its time limit"),
    "DEADLINE": (Outcome.FAILED, "it missed its deadline"),
    "OUT_OF_MEMORY": (Outcome.FAILED, "it ran out of memory"),
    "NODE_FAIL": (Outcome.FAILED, "it lost a node"),
    "BOOT_FAIL": (Outcome.FAILED, "a node did not boot"),
}
# Slurm has many reasons. These are about nodes, or mean that it has not looked at the job yet.
_FOR_NODES = re.compile(r"$|None|SchedDefer|Resources|Priority|ReqNodeNotAvail|NodeDown|Nodes required")
_DEFERRED = ("JobHeld", "Dependency", "BeginTime")
_CAUSES = {
    "Held|Hold": "it is held",
    "^Dependency": "it depends on another job",
    "^BeginTime": "its start time has not come",
    "Limit|Max|Grp": "it is at a limit",
}
_TRES_GPUS = re.compile(r"(?:^|,)gres/gpu=([0-9]{1,9})")
_WHOLE_TASK_LIST = re.compile(r"([0-9]+(?:[,:-][0-9]+){0,15})(?:%[0-9]+)?")


def uid(job: Record) -> str:
    """Return what neither a requeue nor `scontrol update` changes, as they do its submit time and its name.

    An array's pending tasks share one record, which the last of them to start takes over.
    """
    return f"slurm/{text(job, 'cluster')}/{number(job, 'job_id')}/{number(job, 'user_id')}"


def job_id_in(its_uid: str) -> str:
    """Return the plain job id in a `uid`, which even an array's task has. Nothing if it is not Slurm's."""
    return its_uid.split("/")[-2] if its_uid.startswith("slurm/") else ""


def label(job: Record) -> str:
    return f"{number(job, 'job_id')} {text(job, 'name')}".rstrip()


def is_running(job: Record) -> bool:
    return bool(states(job, "job_state") & _RUNS)


def is_completing(job: Record) -> bool:
    """Return whether it has ended or been requeued, but still has processes or an epilog on its nodes."""
    return "COMPLETING" in states(job, "job_state")


def has_blocks_to_itself(job: Record) -> bool:
    """Return whether it runs with `--exclusive=topo`."""
    return "topo" in words_in(job, "shared") + words_in(job, "exclusive")


def seats(job: Record, installed: Mapping[str, int]) -> Iterator[tuple[str, int]]:
    """Yield each node that the job has or last had, with the GPUs that it keeps from others there."""
    names, details = node_names(job), words_in(job, "gres_detail")
    wanted = 0 if len(details) == len(names) else gpus_wanted(job)
    for position, name in enumerate(names):
        if len(details) == len(names):
            yield name, gpus_in(details[position])
        else:
            yield name, min(-(-wanted // len(names)), installed.get(name, GPUS_IF_UNKNOWN))


def unfinished(job: Record, its_seats: Seats) -> OtherJob | None:
    """Return the job if it runs on GPUs or waits for some."""
    if is_running(job):
        return _other_job(job, its_seats) if its_seats else None
    return _other_job(job, (), _waits_on(job)) if states(job, "job_state") & _WAITS else None


def ending(job: Record, its_seats: Seats) -> Ending | None:
    """Return how the job ended, if it has and is not about to run again."""
    state = states(job, "job_state")
    if state & _WAITS or not (end := next((end for end in _ENDS if end in state), None)):
        return None
    outcome, why = _ENDS[end]
    if end == "NODE_FAIL" and (node := text(job, "failed_node")):
        why = f"it lost node {node}"
    elif end == "FAILED" and (code := _exit_code(job)):
        why = f"it exited with code {code}"
    # While it completes, Slurm lists only the nodes that it has yet to leave.
    last_run = None if is_completing(job) else _other_job(job, its_seats)
    return Ending(outcome, number(job, "end_time"), why, last_run)


def _other_job(job: Record, its_seats: Seats, waits_on: str = "") -> OtherJob | None:
    with_gpus = tuple(seat for seat in its_seats if seat[1])
    if its_seats:
        size, gpus, since = len(with_gpus), sum(gpus for _, gpus in with_gpus), "start_time"
    else:
        size, gpus, since = max(1, number(job, "node_count")), gpus_wanted(job), "submit_time"
    if not gpus:
        return None
    user = text(job, "user_name") or str(number(job, "user_id"))
    about = About(
        uid=uid(job),
        kind=SLURM,
        external_name=_id_as_typed(job),
        title=text(job, "name"),
        team=text(job, "account") or user,
        user=user,
        submitted_s=number(job, "submit_time"),
        restarts=number(job, "restart_cnt"),
        counts_every_restart=True,
        waits_on=waits_on,
        gpu_type=type_wanted(job),
        can_requeue=all(job.get(key, True) for key in ("requeue", "batch_flag")),
        is_deferred=bool(waits_on) and text(job, "state_reason").startswith(_DEFERRED),
        locality_is_guessed=size > 1 and "segment_size" not in job,
    )
    segment = number(job, "segment_size") or None
    return OtherJob(label(job), user, size, gpus, segment, with_gpus, number(job, since), about)


def _id_as_typed(job: Record) -> str:
    """Return `7`, `7_3` for an array's task, `7_[4-99]` for its pending ones, or `7+1` for a job's part."""
    if array := number(job, "array_job_id"):
        if not (tasks := text(job, "array_task_string")):
            return f"{array}_{number(job, 'array_task_id')}"
        return f"{array}_[{whole[1]}]" if (whole := _WHOLE_TASK_LIST.fullmatch(tasks)) else str(array)
    if leader := number(job, "het_job_id"):
        return f"{leader}+{number(job, 'het_job_offset')}"
    return str(number(job, "job_id"))


def _waits_on(job: Record) -> str:
    return "" if _FOR_NODES.match(reason := text(job, "state_reason")) else reason_in_words(reason)


def reason_in_words(reason: str) -> str:
    cause = next((words for pattern, words in _CAUSES.items() if re.search(pattern, reason)), "")
    return f"{cause or 'it does not wait for nodes'} (Slurm says {reason})"


def _exit_code(job: Record) -> int:
    code = job.get("exit_code")
    return number(code, "return_code") if isinstance(code, dict) else 0


def type_wanted(job: Record) -> str:
    asked = (text(job, key) for key in ("tres_req_str", "tres_per_job", "tres_per_node", "tres_per_task"))
    named = re.search(r"\bgpu:([A-Za-z][^:=,]*)", ",".join(asked))
    return gpu_type_named(named[1]) if named else ""


def gpus_wanted(job: Record) -> int:
    """Count a job's GPUs from its totals or its request, as only some clusters account for GPUs."""
    for key in "tres_alloc_str", "tres_req_str":
        if total := _TRES_GPUS.search(text(job, key)):
            return int(total[1])
    return (
        gpus_in(text(job, "tres_per_job"))
        or gpus_in(text(job, "tres_per_node")) * max(1, number(job, "node_count"))
        or gpus_in(text(job, "tres_per_task")) * max(1, number(job, "tasks"))
    )
