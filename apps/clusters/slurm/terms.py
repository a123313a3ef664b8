"""The terms on which one Slurm job is steered: its shape, its options and its nodes."""

import re
from dataclasses import dataclass

from apps.clusters.slurm import jobs as squeue
from apps.clusters.slurm.constraints import CannotSteer, Pool, Request, names_in
from apps.clusters.slurm.marks import Mark
from apps.clusters.slurm.records import Record, number, text, words_in
from apps.clusters.steering import Steering
from apps.engine.sizing import Hardware
from apps.words import count

OPTIONS = "rackconsole:slice=N, rackconsole:movable and rackconsole:preemptible"
FOR_NODES = re.compile(
    r"$|None|SchedDefer|Resources|Priority|ReqNode|Node|BadConstraints|BeginTime|PartitionDown"
)
"""How Slurm's reasons begin when other nodes might do, or it has not looked at the job since we moved it."""


@dataclass(frozen=True, slots=True)
class Options:
    slice_nodes: int = 0
    movable: bool = False
    preemptible: bool = False
    mistake: str = ""


def options_of(job: Record) -> Options:
    words = re.findall(r"(?<![^\s,;])rackconsole:([^\s,;]*)", text(job, "comment"))
    slice_nodes, mistake = 0, ""
    for word in words:
        if size := re.fullmatch(r"slice=([1-9][0-9]{0,3})", word):
            slice_nodes = int(size[1])
        elif word not in ("movable", "preemptible"):
            mistake = f"bad option rackconsole:{word[:40]} in its comment; there are {OPTIONS}"
    return Options(slice_nodes, "movable" in words, "preemptible" in words, mistake)


def can_requeue(job: Record) -> bool:
    return bool(job.get("requeue") and job.get("batch_flag"))


def is_exclusive(job: Record) -> bool:
    return "none" in words_in(job, "shared") or "true" in words_in(job, "exclusive")


def as_asked(job: Record, mark: Mark, hardware: Hardware) -> Record:
    """Return the record with its whole size, and with the GPUs that `--exclusive` gives it unasked."""
    # While it completes, Slurm counts only the nodes that it has yet to leave.
    if mark.nodes and mark.is_pinned:
        job = {**job, "node_count": mark.nodes}
    if is_exclusive(job) and not squeue.gpus_wanted(job):
        job = {**job, "tres_per_node": f"gres/gpu:{hardware.gpus_per_node}"}
    return job


def steering_of(job: Record, mark: Mark, hardware: Hardware, pool: Pool, kill_wait_s: int) -> Steering:
    """Return the job's terms, or raise `CannotSteer`. Here it waits only on a bad option."""
    gpus, options = squeue.gpus_wanted(job), options_of(job)
    if mark.is_pinned and mark.nodes:
        nodes, slice_nodes, mistake = mark.nodes, mark.slice_nodes or 1, ""
    else:
        nodes = max(1, number(job, "node_count"), -(-gpus // hardware.gpus_per_node))
        _check_steerable(job, nodes, gpus)
        slice_nodes, mistake = _slice_nodes(job, mark, nodes, options, hardware)
    request = Request(
        text(job, "features"),
        text(job, "required_nodes"),
        text(job, "excluded_nodes") if mark.exclude is None else mark.exclude,
        squeue.type_wanted(job),
        number(job, "minimum_cpus_per_node"),
        number(job, "memory_per_node"),
    )
    return Steering(
        nodes=nodes,
        slice_nodes=slice_nodes,
        gpus=gpus,
        shares_node=nodes == 1 and gpus < hardware.gpus_per_node and not is_exclusive(job),
        waits_on=mistake,
        only_nodes=pool.allowed(request),
        can_stop=can_requeue(job),
        movable=options.movable,
        preemptible=options.preemptible,
        turn=(-number(job, "priority"), number(job, "array_job_id") or number(job, "job_id"), task_of(job)),
        grace_s=kill_wait_s,
        time_limit_s=60 * number(job, "time_limit") or None,
    )


def task_of(job: Record) -> int:
    return number(job, "array_task_id")


def _check_steerable(job: Record, nodes: int, gpus: int) -> None:
    reasons = {
        "it is a heterogeneous job": number(job, "het_job_id"),
        "it asks for no GPUs": not gpus,
        "it names other partitions too": "," in text(job, "partition"),
        "it runs in a reservation": text(job, "resv_name"),
        "it asks for contiguous nodes": job.get("contiguous"),
        "it asks for whole blocks": squeue.has_blocks_to_itself(job),
        "its node list names only some of its nodes": 0 < len(names_in(text(job, "required_nodes"))) < nodes,
    }
    if why := next((why for why, applies in reasons.items() if applies), ""):
        raise CannotSteer(why)


def _slice_nodes(
    job: Record, mark: Mark, nodes: int, options: Options, hardware: Hardware
) -> tuple[int, str]:
    """Return the slice size, and what is wrong with the job's options, if anything."""
    rack, segment = hardware.largest_rack, number(job, "segment_size")
    wanted = segment or options.slice_nodes
    named = f"--segment={segment}" if segment else f"rackconsole:slice={wanted}"
    if options.mistake:
        return 1, options.mistake
    if wanted > rack:
        return 1, f"bad option {named}: the largest rack has {count(rack, 'node')}"
    if wanted and nodes % wanted:
        return 1, f"bad option {named}: it does not divide the job's {count(nodes, 'node')}"
    # Without --segment, which Slurm may not report, it starts a job on the fewest blocks that can hold it.
    was_refused = bool(mark.refused and FOR_NODES.match(mark.refused))
    tight = nodes // -(-nodes // rack) if nodes % -(-nodes // rack) == 0 else 0
    usual = hardware.slice_nodes if nodes > rack and nodes % hardware.slice_nodes == 0 else 0
    if size := segment or (was_refused and tight) or wanted or usual or tight:
        return size, ""
    raise CannotSteer(f"its {nodes} nodes make no equal slices; rackconsole:slice=N would name some")
