"""One job's ranks, drawn on the racks that they are in."""

from dataclasses import dataclass

from apps.engine.model import Health, Job, Node, Rack

MEANINGS = {
    "own": "this job",
    "next": "promised to it",
    "other": "other jobs",
    "idle": "idle",
    "held": "held",
    "failed": "failed",
    "unknown": "unknown",
}
MOST_RACKS_WITH_NAMES = 8


@dataclass(frozen=True, slots=True)
class Tray:
    node: Node
    look: str
    rank: int | None
    opens_slice: bool

    @property
    def meaning(self) -> str:
        return MEANINGS[self.look]


@dataclass(frozen=True, slots=True)
class Cabinet:
    rack: Rack
    slices: list[int]
    """Numbered from 1. A slice that was split is in each of its racks."""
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
