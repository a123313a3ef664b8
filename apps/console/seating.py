"""One job's ranks, drawn on the racks that they are in."""

from dataclasses import dataclass

from apps.engine.model import Health, Job, Node, Rack
from apps.fleet import models as fleet
from apps.jobs import models as jobs

MEANINGS = {
    "own": "this job",
    "left": "left early",
    "next": "promised to it",
    "other": "other jobs",
    "idle": "no job",
    "held": "held",
    "failed": "failed",
    "unknown": "unknown",
}
MOST_RACKS_WITH_NAMES = 8


@dataclass(frozen=True, slots=True)
class Tray:
    node: Node | fleet.Node
    look: str
    rank: int | None
    opens_slice: bool

    @property
    def meaning(self) -> str:
        return MEANINGS[self.look]


@dataclass(frozen=True, slots=True)
class Cabinet:
    rack: Rack | fleet.Rack
    slices: list[int]
    """The job's slices in this rack, numbered from 1. A slice that was split is in each of its racks."""
    trays: list[Tray]


@dataclass(frozen=True, slots=True)
class Seating:
    cabinets: list[Cabinet]

    @property
    def names_nodes(self) -> bool:
        return len(self.cabinets) <= MOST_RACKS_WITH_NAMES

    @property
    def legend(self) -> dict[str, str]:
        looks = {tray.look for cabinet in self.cabinets for tray in cabinet.trays}
        return {look: meaning for look, meaning in MEANINGS.items() if look in looks}


def seating(job: Job) -> Seating:
    """Lay out a job's ranks by rack. In a handover, a rank is drawn both where it is and where it goes."""
    ranks = {node: rank for seats in (job.seats, job.next_seats) for rank, (node, _) in sorted(seats.items())}
    cabinets = []
    for rack in dict.fromkeys(node.rack for node in ranks):
        slices = sorted({ranks[node] // job.slice_nodes + 1 for node in rack.nodes if node in ranks})
        later_firsts = {(number - 1) * job.slice_nodes for number in slices[1:]}
        trays = [
            Tray(node, _look(job, node), ranks.get(node), ranks.get(node) in later_firsts)
            for node in rack.nodes
        ]
        cabinets.append(Cabinet(rack, slices, trays))
    return Seating(cabinets)


def past_seating(job: jobs.Job, attempt: int) -> Seating:
    """Lay out the nodes that an attempt was launched on, by the racks that they were in at the time."""
    launches = jobs.Launch.objects.filter(attempt__job=job, attempt__number=attempt).order_by("rank", "id")
    in_order = list(launches.select_related("node", "rack"))
    last_of_rank = {launch.rank: launch for launch in in_order}
    by_rack: dict[fleet.Rack, list[jobs.Launch]] = {}
    for launch in in_order:
        by_rack.setdefault(launch.rack, []).append(launch)
    cabinets = []
    for rack, there in by_rack.items():
        slices = [launch.rank // job.slice_nodes + 1 for launch in there]
        trays = [
            Tray(it.node, "own" if it is last_of_rank[it.rank] else "left", it.rank, number != previous)
            for it, number, previous in zip(there, slices, slices[:1] + slices, strict=False)
        ]
        cabinets.append(Cabinet(rack, sorted(set(slices)), trays))
    return Seating(cabinets)


def _look(job: Job, node: Node) -> str:
    if node.health in (Health.FAILED, Health.UNKNOWN):
        return node.health.value
    if job in node.owners:
        return "own"
    if job in node.next_owners:
        return "next"
    if node.owners or node.next_owners:
        return "other"
    return "idle" if node.takes_work else "held"
