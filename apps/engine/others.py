"""Other people's work on a shared cluster. The engine counts it, and never acts on it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from apps.engine.capacity import is_split
from apps.engine.model import Job, Node, Origin, Rack, Seat, Team, gpu_indexes, gpu_mask
from apps.engine.sizing import NVL72_GPUS_PER_NODE, NVL72_NODES, Hardware, commonest, default_slice_nodes

_NESTED = ("seats", "together")


@dataclass(frozen=True, slots=True)
class About:
    """What a cluster says of a job beyond its size and place. None of its commands or environment."""

    uid: str = ""
    """Outlives its pods and its requeues, and is never another job's."""
    kind: str = ""
    """Such as `Job`, `JobSet`, `Pod` or `Slurm`."""
    external_name: str = ""
    """`namespace/name`, or Slurm's job id."""
    title: str = ""
    team: str = ""
    """Its namespace, or its Slurm account, or else its user."""
    user: str = ""
    submitted_s: float = 0
    restarts: int = 0
    """How often the cluster says that it has started the whole job again."""
    counts_every_restart: bool = False
    """`submitted_s` changes only once `restarts` has risen. If it does otherwise, a new job has this uid."""
    waits_on: str = ""
    """The cluster's reason, if it waits for something other than nodes, such as a limit or a hold."""
    can_requeue: bool = True
    """Its owner could stop it and have it start again elsewhere."""
    is_deferred: bool = False
    """It is not yet in line: it is held, or waits for another job or for its start time."""
    locality_is_guessed: bool = False
    """It declares nothing that we can see, so whether it is split is our guess."""
    uid_may_be_reused: bool = False
    """The cluster shows no uid, so this one is made of its name, which a later job may have too."""
    awaits_pods: bool = False
    """Its workload exists, and has no pods."""
    gpu_type: str = ""
    """The type that it asks for, if it names one."""


@dataclass(frozen=True, slots=True)
class OtherJob:
    name: str
    """Unique, and as its owner would look it up: `namespace/name`, or Slurm's id and name."""
    owner: str
    nodes: int
    gpus: int
    slice_nodes: int | None = None
    """None where the job declares none."""
    seats: tuple[tuple[str, int], ...] = ()
    """Each node's name and the GPUs used there, in rank order if that is known. Empty while it is pending."""
    since_s: float = 0
    """When it started or, while it is pending, was submitted."""
    about: About = field(default=About(), compare=False)
    together: tuple[tuple[str, ...], ...] = ()
    """The nodes of each slice, where they are unequal or leave some out. `slice_nodes` divides them all."""

    @property
    def uid(self) -> str:
        return self.about.uid or self.name

    def as_data(self) -> dict[str, Any]:
        return asdict(self) | {key: [list(each) for each in getattr(self, key)] for key in _NESTED}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> OtherJob:
        nested: dict[str, Any] = {key: tuple(map(tuple, data.get(key, ()))) for key in _NESTED}
        nested["about"] = About(**data["about"])
        return cls(**data | nested)


def hardware_of(racks: Sequence[Rack]) -> Hardware:
    sizes = [len(rack.nodes) for rack in racks if not rack.is_placeholder]
    gpus = commonest((node.gpus for rack in racks for node in rack.nodes), NVL72_GPUS_PER_NODE)
    return Hardware(max(sizes, default=NVL72_NODES), default_slice_nodes(sizes), gpus)


def as_jobs(
    others: Mapping[int, OtherJob], nodes: Mapping[str, Node], hardware: Hardware, *, for_advice: bool
) -> list[Job]:
    """Make engine jobs of these, by id. For advice they count as movable, and pending ones queue."""
    teams: dict[str, Team] = {}  # With no quota, and using none of ours: we did not admit these jobs.
    jobs = []
    taken = dict.fromkeys(nodes.values(), 0)
    for job_id, other in others.items():
        known = [(nodes[name], gpus) for name, gpus in other.seats if name in nodes]
        if not known and (other.seats or other.about.waits_on or not for_advice):
            continue
        size = len(known) or max(1, other.nodes)
        team = teams.setdefault(other.about.team, Team(other.about.team))
        job = Job(job_id, size, slice_nodes_of(other, size, hardware), other.gpus, team)
        job.origin, job.external_name, job.submitted_s = Origin.OBSERVED, other.name, other.since_s
        job.shares_node = size == 1 and other.gpus < hardware.gpus_per_node
        if known:
            job.seats = {rank: _seat(node, gpus, taken) for rank, (node, gpus) in enumerate(known)}
            job.uneven_slices = tuple(
                tuple(nodes[name] for name in names if name in nodes) for names in other.together
            )
            job.running, job.attempt, job.started_s = True, 1, other.since_s
        fills_its_nodes = all(seat == seat.node.whole for seat in job.seats.values())
        is_in_racks = not any(node.rack.is_placeholder for node, _ in known)
        if is_split(job):  # It can be gathered only if we see all of it, on one type of GPU.
            is_in_racks &= size == other.nodes and len({rack.gpu_type for rack in job.racks}) == 1
        can_be_placed_again = other.about.can_requeue and not other.together
        job.movable = (
            for_advice and can_be_placed_again and (job.shares_node or fills_its_nodes) and is_in_racks
        )
        jobs.append(job)
    return jobs


def slice_nodes_of(other: OtherJob, size: int, hardware: Hardware) -> int:
    """Return the slice size. With none declared, a job that fits a rack is one slice."""
    if other.slice_nodes and size % other.slice_nodes == 0:
        return other.slice_nodes
    if size <= hardware.largest_rack:
        return size
    return hardware.slice_nodes if not other.seats and size % hardware.slice_nodes == 0 else 1


def _seat(node: Node, gpus: int, taken: dict[Node, int]) -> Seat:
    """Pick GPUs from the last, as ours count from the first. A cluster says how many, but not which."""
    mask = gpu_mask(gpu_indexes(node.whole.gpus & ~taken[node])[::-1][:gpus])
    taken[node] |= mask
    return Seat(node, mask)
