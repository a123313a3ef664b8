"""Reads racks, nodes and holds into the engine's, and marks what keeps work off each node."""

from collections.abc import Collection
from datetime import datetime
from math import inf
from operator import attrgetter
from typing import NamedTuple

from django.db.models import Q

from apps import bulk
from apps.control.decider.basis import Basis
from apps.engine import holds
from apps.engine import model as engine
from apps.engine.model import Health
from apps.engine.state import State
from apps.fleet.models import Condition, Hold, Node, Rack
from apps.health.models import NodeCheck, Verdict
from apps.jobs.models import Launch
from apps.queries import compiled_rows

Nodes = dict[int, engine.Node]
HEALTHS = {health.value: health for health in Health}  # Calling an enum is slow.
_marks = attrgetter("health", "blocked_by", "held", "flagged", "stuck", "opened", "vacate_s", "reservations")
_checks = compiled_rows(
    lambda: NodeCheck.objects.filter(job__isnull=False, job__finished_at=None).values_list(
        "job", "node", "verdict", "node__condition", "node__rack__health"
    )
)
_stuck = compiled_rows(
    lambda: Launch.objects.filter(released=True, gone_at=None).order_by().values_list("node")
)


class NodeRow(NamedTuple):
    name: str
    rack_id: int
    gpu_count: int
    health: str
    blocked_by: str
    flagged: bool

    @property
    def hardware(self) -> tuple[str, int, int]:
        return self.name, self.rack_id, self.gpu_count


class Check(NamedTuple):
    """A node check whose job has not ended."""

    job_id: int
    node_id: int
    verdict: str
    condition: str
    rack_health: str


def read_rows(ids: Collection[int] | None = None) -> dict[int, NodeRow]:
    nodes = Node.objects.all() if ids is None else Node.objects.filter(id__in=ids)
    rows = nodes.annotate(flagged=~Q(failing_jobs=[])).values_list("id", *NodeRow._fields)
    return {row[0]: NodeRow._make(row[1:]) for row in bulk.read(rows)}


def reread_rows(rows: dict[int, NodeRow], ids: set[int]) -> bool:
    """Read these nodes' rows again. Returns False if a node has come, gone or become another."""
    fresh = read_rows(ids) if ids else {}
    before = {node_id: rows[node_id].hardware for node_id in ids if node_id in rows}
    rows |= fresh
    return before == {node_id: row.hardware for node_id, row in fresh.items()}


def build_fleet(basis: Basis, rows: dict[int, NodeRow]) -> tuple[list[engine.Rack], Nodes]:
    racks = {
        rack_id: engine.Rack(rack_id, name, name == Rack.NONE, gpu_type, spine, alias)
        for rack_id, name, _, gpu_type, spine, alias in basis.racks
    }
    nodes = {key: engine.Node(key, row.name, racks[row.rack_id], row.gpu_count) for key, row in rows.items()}
    return list(racks.values()), nodes


def load_holds(racks: list[engine.Rack], nodes: Nodes, now: datetime) -> dict[int, holds.Hold]:
    return {
        row.id: engine_hold(row, racks, nodes) for row in Hold.objects.standing(now).select_related("team")
    }


def engine_hold(row: Hold, racks: list[engine.Rack], nodes: Nodes) -> holds.Hold:
    if row.node_id:
        held = [nodes[row.node_id]] if row.node_id in nodes else []
    else:
        held = next((rack.nodes for rack in racks if rack.id == row.rack_id), [])
    ends_s = row.ends_at.timestamp() if row.ends_at else inf
    team = row.team.name if row.team else ""
    return holds.Hold(frozenset(held), row.starts_at.timestamp(), ends_s, team, row.drains, row.evicts)


def read_checks() -> list[Check]:
    return list(map(Check._make, _checks()))


def pin_checks(checks: list[Check], jobs: dict[int, engine.Job], nodes: Nodes) -> None:
    """Tie each check among the jobs to its node. One that has left the fleet gets a failed stand-in."""
    for check in checks:
        if job := jobs.get(check.job_id):
            stand_in = engine.Node(check.node_id, "", engine.Rack(0, ""), 0, Health.FAILED)
            job.checked_node, job.only_nodes = nodes.get(check.node_id, stand_in), None


def mark_nodes(
    state: State,
    basis: Basis,
    nodes: Nodes,
    rows: dict[int, NodeRow],
    ids: Collection[int],
    checks: list[Check],
) -> bool:
    """Work out the health and holds of these nodes, and of any that is or was stuck, opened or under check.

    Call it once the state has its jobs and plans. Returns True if any node has changed.
    """
    stuck = {node_id for (node_id,) in _stuck()}
    opened = {node.id for plan in state.plans if plan.for_job is None for node in plan.room}
    checked = {check.node_id for check in checks if _may_run(check, state, nodes)}
    marked = [
        node.id for node in nodes.values() if node.stuck or node.opened or node.health is Health.SUSPECT
    ]
    before = {
        nodes[key]: _marks(nodes[key]) for key in nodes.keys() & {*ids, *stuck, *opened, *checked, *marked}
    }

    failed_racks = {rack_id for rack_id, _, health, *_ in basis.racks if health == Health.FAILED}
    for node in before:
        row = rows[node.id]
        health = Health.FAILED if row.rack_id in failed_racks else HEALTHS[row.health]
        if node.id in checked:  # So it takes no other work, and recovery leaves the check alone.
            health = Health.SUSPECT
        node.health = Health.UNKNOWN if basis.is_stale and health is not Health.FAILED else health
        node.blocked_by, node.held, node.flagged = row.blocked_by, bool(row.blocked_by), bool(row.flagged)
        node.stuck, node.opened = node.id in stuck, node.id in opened
    if before:
        among = frozenset(before)
        holds.apply([hold._replace(nodes=hold.nodes & among) for hold in state.holds], state.now_s)
    changed = [node for node, marks in before.items() if marks != _marks(node)]
    if changed:
        state.nodes_changed(changed)
    return bool(changed)


def _may_run(check: Check, state: State, nodes: Nodes) -> bool:
    """Return whether the node is fit for its check. Recovery must see it as failed while a job is on it."""
    job, node = state.jobs.get(check.job_id), nodes.get(check.node_id)
    if not (job and node) or check.verdict != Verdict.PENDING or check.rack_health == Health.FAILED:
        return False
    # As for any job, a moment's silence does not stop it. Slurm reports one after each undrain.
    is_up = check.condition == Condition.READY or (check.condition == Condition.NOT_READY and bool(job.seats))
    return is_up and all(owner is job or owner.is_observed for owner in node.owners)
