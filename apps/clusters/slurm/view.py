"""A Slurm cluster's nodes and jobs, from `scontrol --json show nodes` and `squeue --json`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from apps.clusters.slurm import jobs as squeue
from apps.clusters.slurm.marks import mark_of
from apps.clusters.slurm.records import (
    GPUS_IF_UNKNOWN,
    Record,
    gpu_type_in,
    gpus_in,
    records,
    states,
    text,
    words_in,
)
from apps.clusters.slurm.steered import Steered, may_be_revived
from apps.clusters.view import ClusterView, Condition, Ending, NodeView
from apps.engine.others import OtherJob
from apps.engine.sizing import NVL72_GPUS_PER_NODE, NVL72_NODES
from apps.formats.errors import FormatError
from apps.formats.fleet.inventory import Inventory, NodeEntry, RackEntry
from apps.words import count, listing

NODES_COMMAND = "scontrol --json show nodes"
JOBS_COMMAND = "squeue --json"
MAX_SEATS = 1_000_000
_NO_BLOCK = RackEntry("", ())

DOWN_STATES = frozenset({"DOWN", "FAIL", "ERROR"})
BUSY_STATES = frozenset({"ALLOCATED", "MIXED", "COMPLETING"})
_NOT_READY_STATES = frozenset({"NOT_RESPONDING", "UNKNOWN", "FUTURE", "INVALID_REG", "REBOOT_ISSUED"})
_POWER_SAVING_STATES = frozenset({"POWERED_DOWN", "POWERING_UP", "POWERING_DOWN"})
_NVL72_TYPES = frozenset({"GB200", "GB300"})
_HIDDEN = "allocated to a Slurm job that we cannot see"


def view_of(
    topology: Inventory,
    nodes: Record | None,
    jobs: Record | None,
    *,
    pool: str = "",
    own_drains: str = "",
    is_ours: Callable[[Record], bool] = lambda job: False,
    steered: Steered | None = None,
) -> ClusterView:
    """Return the cluster's view. A drain is someone else's unless its reason starts with `own_drains`."""
    if nodes is None:
        entries = [node for rack in topology.racks for node in rack.nodes]
        node_records: list[Record] = [
            {"name": node.name, "gres": f"gpu:{node.gpus or GPUS_IF_UNKNOWN}"}
            for node in (*entries, *map(NodeEntry, topology.nodes_in_no_rack))
        ]
        pool = ""
    else:
        node_records = records(nodes, "nodes", NODES_COMMAND)
    gres = {text(node, "name"): text(node, "gres") for node in node_records}
    installed = {name: gpus_in(gres[name]) for name in gres}
    not_racks = dict(_blocks_that_are_not_racks(topology, gres, installed))
    blocks = {node.name: rack for rack in topology.racks if rack.name not in not_racks for node in rack.nodes}

    queue = _Queue(installed, blocks)
    for job in [] if jobs is None else records(jobs, "jobs", JOBS_COMMAND):
        if steered:
            queue.add(
                steered.records.get(squeue.uid(job), job), is_ours(job), is_placed=bool(mark_of(job).pin)
            )
        else:
            queue.add(job, is_ours(job))

    views = [
        NodeView(
            name,
            block.name or None,
            installed[name],
            _condition(states(node, "state")),
            _closed_by(node, pool, own_drains) or queue.in_the_way(node),
            gpu_type=gpu_type_in(gres[name]) or block.gpu_type or "",
            spine=block.spine or "",
            alias=block.alias or "",
        )
        for node in node_records
        if (block := blocks.get(name := text(node, "name"), _NO_BLOCK)).name or installed[name]
    ]
    warnings = [f"Block {name} is not a rack: {why}." for name, why in not_racks.items()]
    if jobs is not None and (hidden := [view.name for view in views if view.blocked_by == _HIDDEN]):
        warnings.append(
            f"Jobs that squeue does not show are on {count(len(hidden), 'node')}, which we count as held: "
            f"{listing(hidden)}. Under PrivateData=jobs, only a Slurm operator sees every job."
        )
    steering = steered.steering if steered else {}
    return ClusterView(tuple(views), tuple(queue.others), tuple(warnings), queue.endings, steering)


class _Queue:
    """Sorts the jobs into other people's and endings, and tells which nodes they keep from new work."""

    def __init__(self, installed: Mapping[str, int], blocks: Mapping[str, RackEntry]) -> None:
        self.others: list[OtherJob] = []
        self.endings: dict[str, Ending] = {}
        self._installed, self._blocks, self._room = installed, blocks, MAX_SEATS
        self._gpus_seen: Counter[str] = Counter()
        self._without_gpus: defaultdict[str, list[str]] = defaultdict(list)
        self._completing: defaultdict[str, list[str]] = defaultdict(list)
        self._sole_job_of_block: dict[str, str] = {}

    def add(self, job: Record, is_ours: bool, *, is_placed: bool = False) -> None:
        """Add a job. One that we placed has claims on its nodes until it has left them, so it closes none."""
        seats = list(squeue.seats(job, self._installed))
        self._room -= len(seats)
        if self._room < 0:
            raise FormatError(f"the jobs' node lists add up to more than {MAX_SEATS:,} nodes")
        if squeue.is_running(job) or squeue.is_completing(job):
            self._take_nodes(job, seats, is_ours or is_placed)
        if is_ours:
            return
        if other := squeue.unfinished(job, seats):
            self.others.append(other)
        elif ending := squeue.ending(job, seats):
            self.endings[squeue.uid(job)] = replace(
                ending, was_placed=is_placed, can_be_undone=is_placed and may_be_revived(job)
            )

    def in_the_way(self, node: Record) -> str:
        """Say what keeps new work off the node, other than the GPUs of the jobs that we list."""
        name, state = text(node, "name"), states(node, "state")
        if name in self._without_gpus:
            return f"in use without GPUs by Slurm job {listing(self._without_gpus[name])}"
        if name in self._completing:
            return f"still in use by Slurm job {listing(self._completing[name])}, which is ending"
        is_seen = name in self._gpus_seen
        if gpus_in(text(node, "gres_used")) > self._gpus_seen[name] or (state & BUSY_STATES and not is_seen):
            return _HIDDEN
        # Slurm's JSON has BLOCKED only from 25.11, so the job that causes it is looked for too.
        if (
            not is_seen
            and name in self._blocks
            and (job := self._sole_job_of_block.get(self._blocks[name].name))
        ):
            return f"kept idle for Slurm job {job}, which has its block to itself"
        return "kept idle for a Slurm job that has its block to itself" if "BLOCKED" in state else ""

    def _take_nodes(self, job: Record, seats: Sequence[tuple[str, int]], is_ours: bool) -> None:
        label, is_completing = squeue.label(job), squeue.is_completing(job)
        is_alone = squeue.has_blocks_to_itself(job)
        for name, gpus in seats:
            self._gpus_seen[name] += self._installed.get(name, 0) if is_ours else gpus
            if is_alone and name in self._blocks:
                self._sole_job_of_block[self._blocks[name].name] = label
            if not is_ours and (is_completing or not gpus):
                (self._completing if is_completing else self._without_gpus)[name].append(label)


def _blocks_that_are_not_racks(
    topology: Inventory, gres: Mapping[str, str], installed: Mapping[str, int]
) -> Iterator[tuple[str, str]]:
    """Yield each block whose nodes cannot be one NVLink domain, and why."""
    has_gpus = any(installed.values())
    nvl72 = [NVL72_GPUS_PER_NODE] * NVL72_NODES
    has_an_nvl72 = any([installed.get(node.name) for node in rack.nodes] == nvl72 for rack in topology.racks)
    for rack in topology.racks:
        names = [node.name for node in rack.nodes if node.name in installed]
        gpus = sum(installed[name] for name in names)
        types = {gpu_type_in(gres[name]) for name in names}
        # Where GRES names no type, trays beside an NVL72 are taken to be of its kind.
        is_alike = has_an_nvl72 and types == {""} and gpus == len(names) * NVL72_GPUS_PER_NODE
        if names and has_gpus and not gpus:
            yield rack.name, "none of its nodes has GPUs"
        elif gpus > sum(nvl72) and (is_alike or types & _NVL72_TYPES):
            yield rack.name, f"its {gpus:,} GPUs cannot be one NVL72, so its nodes are of unknown domain"


def _condition(state: frozenset[str]) -> Condition:
    if state & DOWN_STATES:
        return Condition.DOWN
    # Slurm starts a sleeping node for whichever job is given it.
    if state & _NOT_READY_STATES and not state & _POWER_SAVING_STATES:
        return Condition.NOT_READY
    return Condition.READY


def _closed_by(node: Record, pool: str, own_drains: str) -> str:
    state, reason = states(node, "state"), text(node, "reason")
    if "DRAIN" in state and not (own_drains and reason.startswith(own_drains)):
        return f"drained in Slurm: {reason}" if reason else "drained in Slurm"
    if "MAINTENANCE" in state:
        return "under maintenance in Slurm"
    if "RESERVED" in state:
        return f"in Slurm reservation {text(node, 'reservation')}".rstrip()
    if "REBOOT_REQUESTED" in state:
        return "waiting for Slurm to reboot it"
    if pool and pool not in words_in(node, "partitions"):
        return f"not in partition {pool}"
    return ""
